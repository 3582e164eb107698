"""One estimate from the chunks of a recording that does not fit in memory."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from arrowts._utils.arrays import Floats
from arrowts.linear.input_checks import DegenerateInputError
from arrowts.reversibility.dissipation.analysis import Analysis
from arrowts.reversibility.pipeline import ChunkResult


def pool_chunks(chunks: Sequence[ChunkResult[Analysis | None]]) -> Analysis:
    """Average the chunks by their sample counts. A current field is that of the largest chunk."""
    usable = [(chunk.start, chunk.result) for chunk in chunks if chunk.result]
    if not usable:
        raise DegenerateInputError("No chunk of the recording has enough usable samples")
    analyses = [analysis for _, analysis in usable]
    estimates = [analysis.estimate for analysis in analyses]
    weights = np.array([np.count_nonzero(analysis.valid_mask) for analysis in analyses], float)
    weights /= weights.sum()
    main = analyses[np.argmax(weights)]
    valid_mask, increments = np.zeros(chunks[-1].stop, bool), np.zeros(chunks[-1].stop - 1)
    contributions: Counter[str] = Counter()
    for weight, (start, analysis) in zip(weights, usable, strict=True):
        valid_mask[start : start + len(analysis.valid_mask)] = analysis.valid_mask
        increments[start : start + len(analysis.estimate.increments)] = analysis.estimate.increments
        contributions.update({name: weight * share for name, share in analysis.contributions.items()})
    labels = tuple(dict.fromkeys(label for analysis in analyses for label in analysis.labels))
    labels = tuple(sorted(labels)) if main.method == "markov" else labels

    def average(arrays: list[Floats]) -> Floats:
        total, positions = np.zeros((len(labels),) * arrays[0].ndim), {key: i for i, key in enumerate(labels)}
        for weight, analysis, array in zip(weights, analyses, arrays, strict=True):
            total[np.ix_(*[[positions[label] for label in analysis.labels]] * array.ndim)] += weight * array
        return total

    values, biases, scales, shortfalls = np.array(
        [(e.value, e.bias, e.scale, e.shortfall) for e in estimates]
    ).T
    plug_ins = weights * np.maximum(values + biases, scales)
    estimate = replace(
        main.estimate,
        value=float(weights @ values),
        bias=float(weights @ biases),
        scale=float(plug_ins @ (weights * scales) / plug_ins.sum()) if plug_ins.any() else 0.0,
        block_count=sum(e.block_count for e in estimates),
        pairs=average([e.pairs for e in estimates]),
        increments=increments,
        is_lower_bound=any(e.is_lower_bound for e in estimates),
        shortfall=float(weights @ shortfalls),
    )
    fields: dict[str, Any] = main.fields
    if main.method == "markov":
        fields = {key: average([item.fields[key] for item in analyses]) for key in ("probabilities", "flux")}
        fields["states"] = labels
    notes = list(dict.fromkeys(note for analysis in analyses for note in analysis.notes))
    remarks = [*main.remarks, f"the mean of {len(analyses)} chunks"]
    return Analysis(main.method, estimate, valid_mask, labels, dict(contributions), fields, remarks, notes)
