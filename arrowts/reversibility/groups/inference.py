"""From a table of measurements to the subjects' means, their tests, and the corrections."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from arrowts._utils.arrays import Floats, Indices
from arrowts._utils.errors import InputError
from arrowts._utils.text import format_count
from arrowts.io.channels.matching import format_names
from arrowts.io.channels.sensors import locate_sensors
from arrowts.reversibility.groups.checks import check_study
from arrowts.reversibility.groups.methods_text import describe_comparison
from arrowts.reversibility.groups.result import Comparison
from arrowts.reversibility.groups.sources import GROUP, SUBJECT, Study
from arrowts.reversibility.result import SIGNIFICANCE_LEVEL
from arrowts.stats.familywise_error import compute_cluster_pvalues, compute_max_t_pvalues
from arrowts.stats.multiple_testing import compute_qvalues
from arrowts.stats.two_sample import MIN_GROUP_SIZE, PermutationTest

Location = tuple[str | None, str | None]  # band and channel


@dataclass(frozen=True)
class Inference:
    """The settings of the tests. See :func:`arrowts.compare`."""

    paired: bool
    correction: str
    montage: Any
    resamples: int
    seed: int


class _Means(NamedTuple):
    """For each group, its subjects, and their quantity and effect as subjects x locations."""

    locations: list[Location]
    subjects: list[list[Hashable]]
    values: list[Floats]
    effects: list[Floats]


def compare_study(
    study: Study, method_name: str | None, quantity: str | None, inference: Inference
) -> Comparison:
    """Compare the groups overall, by band, by channel, and by both."""
    table, method_name, quantity, notes = check_study(study, method_name, quantity)
    common = {"method": method_name, "quantity": quantity, "names": study.names, "paired": inference.paired}

    def compare_by(*keys: str) -> tuple[Comparison, ...]:
        return _compare_locations(
            _average_by_subject(table, keys, quantity, inference.paired), inference, common, notes
        )

    if not (overall_tests := compare_by()):
        hint = ", and a paired test needs them in both" if inference.paired else ""
        message = f"each group needs at least {MIN_GROUP_SIZE} subjects with a usable channel{hint}."
        raise InputError(
            " ".join(
                [
                    message,
                    *study.notes,
                ]
            )
        )
    (overall,) = overall_tests
    subject_count = len(study.table.drop_duplicates([GROUP, SUBJECT]))
    if excluded_count := subject_count - len(overall.a) - len(overall.b):
        excluded = format_count(excluded_count, "subject")
        notes.append(f"Left out, with no usable channel or no paired recording: {excluded}.")
    has_bands, has_channels = (table[key].nunique() > 1 for key in ("band", "channel"))
    parts = compare_by("band", "channel") if has_bands or has_channels else ()
    bands, channels = parts * has_bands, parts * has_channels
    if has_bands and has_channels:
        bands, channels = compare_by("band"), compare_by("channel")
    if inference.correction == "cluster" and not has_channels:
        notes.append("Clusters need several channels, so the correction is max-T.")
    result = replace(
        overall,
        parts=parts,
        bands=bands,
        channels=channels,
        correction=parts[0].correction if parts else overall.correction,
        notes=tuple(dict.fromkeys([*study.notes, *notes])),
    )
    return replace(result, methods_text=describe_comparison(result, table, inference.resamples))


def _average_by_subject(table: pd.DataFrame, keys: tuple[str, ...], quantity: str, paired: bool) -> _Means:
    """Average each subject's rows at each location, weighted by samples. Keep the testable locations."""
    columns = [table[key] if key in keys else [None] * len(table) for key in ("band", "channel")]
    location_codes, locations = _encode_keys(list(zip(*columns, strict=True)))
    weights, subjects, means = table.samples.to_numpy(), [], []
    for group in (0, 1):
        mask = (table[GROUP] == group).to_numpy()
        subject_codes, group_subjects = _encode_keys(table[SUBJECT][mask].tolist())
        shape = (len(group_subjects), len(locations))
        cells = subject_codes * len(locations) + location_codes[mask]
        total, *sums = (
            np.bincount(cells, (weights * x)[mask], shape[0] * shape[1]).reshape(shape)
            for x in (1, table[quantity].to_numpy(), table.effect.to_numpy())
        )
        subjects.append(group_subjects)
        means.append(np.array(sums) / np.where(total > 0, total, np.nan))
    if paired:
        rows = [{subject: index for index, subject in enumerate(group)} for group in subjects]
        subjects = [[subject for subject in rows[0] if subject in rows[1]]] * 2
        means = [x[:, [row[subject] for subject in subjects[0]]] for x, row in zip(means, rows, strict=True)]
        is_incomplete = np.isnan(means[0][0] + means[1][0])
        means = [np.where(is_incomplete, np.nan, x) for x in means]
    is_testable = np.all([np.count_nonzero(~np.isnan(x[0]), axis=0) >= MIN_GROUP_SIZE for x in means], axis=0)
    return _Means(
        [location for location, is_kept in zip(locations, is_testable, strict=True) if is_kept],
        subjects,
        [x[0][:, is_testable] for x in means],
        [x[1][:, is_testable] for x in means],
    )


def _encode_keys(keys: list[Any]) -> tuple[Indices, list[Any]]:
    """Return a code for each key, and the distinct keys in order of first appearance."""
    codes: dict[Any, int] = {}
    return np.array([codes.setdefault(key, len(codes)) for key in keys], np.intp), list(codes)


def _compare_locations(
    means: _Means, inference: Inference, common: dict[str, Any], notes: list[str]
) -> tuple[Comparison, ...]:
    """Test each location, and correct them as one family."""
    if not means.locations:
        return ()
    a, b = means.values
    test = PermutationTest(a, b, inference.paired, inference.resamples, inference.seed)
    differences, pvalues = test.compute_differences(), test.compute_pvalues()
    qvalues, correction, clusters = (
        compute_qvalues(pvalues),
        inference.correction,
        np.zeros(len(pvalues), int),
    )
    if correction == "cluster" and len({channel for _, channel in means.locations}) > 1:
        counts = np.count_nonzero(~np.isnan(a if inference.paired else np.vstack([a, b])), axis=0)
        edges = _connect_locations(means.locations, inference.montage, notes)
        corrected, clusters = compute_cluster_pvalues(
            test, edges, counts - (1.0 if inference.paired else 2.0)
        )
    elif correction in ("cluster", "max-t"):
        corrected, correction = compute_max_t_pvalues(test), "max-t"
    else:
        corrected = qvalues if correction == "fdr" else pvalues
    parts = []
    for index, (band, channel) in enumerate(means.locations):
        values, effects = (
            [
                {
                    subject: x
                    for subject, x, is_missing in zip(
                        subjects, group[:, index].tolist(), np.isnan(mask[:, index]), strict=True
                    )
                    if not is_missing
                }
                for subjects, group, mask in zip(means.subjects, arrays, means.values, strict=True)
            ]
            for arrays in (means.values, means.effects)
        )
        fields: dict[str, Any] = {
            name: tuple(x[:, index].tolist()) if x.ndim == 2 else float(x[index])
            for name, x in differences._asdict().items()
        }
        part = Comparison(
            **fields,
            **common,
            pvalue=float(pvalues[index]),
            reason="",
            a=values[0],
            b=values[1],
            qvalue=float(qvalues[index]),
            band=band,
            channel=channel,
            effects=dict(zip("ab", effects, strict=True)),
            correction=correction,
            corrected_pvalue=float(corrected[index]),
            cluster=int(clusters[index]) or None,
        )
        parts.append(replace(part, reason=_describe_difference(part)))
    return tuple(parts)


def _connect_locations(locations: list[Location], montage: Any, notes: list[str]) -> Indices:
    """Return the pairs of locations that are neighbouring channels in one band."""
    names = list(dict.fromkeys(channel for _, channel in locations if channel is not None))
    layout = locate_sensors(names, montage)
    if unplaced := [name for index, name in enumerate(names) if index not in layout.indices]:
        notes.append(f"Without a position, and so without neighbours: {format_names(unplaced)}.")
    indices, channel_edges = {location: i for i, location in enumerate(locations)}, layout.compute_edges()
    edges = [
        (indices[band, names[i]], indices[band, names[j]])
        for band in dict.fromkeys(band for band, _ in locations)
        for i, j in channel_edges
        if (band, names[i]) in indices and (band, names[j]) in indices
    ]
    return np.array(edges, np.intp).reshape(-1, 2)


def _describe_difference(result: Comparison) -> str:
    higher, lower = result.names if result.difference > 0 else result.names[::-1]
    if result.corrected_pvalue > SIGNIFICANCE_LEVEL:
        finding = "The groups do not differ clearly"
    elif result.quantity == "effect":
        finding = f"Group {higher} is more irreversible than {lower}"
    else:  # Porta indices of 60 and 40 are equally irreversible
        finding = f"Group {higher} has a higher {f'{result.method} value'.lstrip()} than {lower}"
    means = [np.mean(list(group.values())) for group in (result.a, result.b)]
    means_text = f"the means are {means[0]:.4g} and {means[1]:.4g}; " * (result.quantity == "value")
    sizes = (
        format_count(len(result.a), "pair")
        if result.paired
        else f"{len(result.a)} and {len(result.b)} subjects"
    )
    low, high = result.interval
    difference_text = (
        f"{' less '.join(result.names)} is {result.difference:.2g}, from {low:.2g} to {high:.2g}"
    )
    return f"{finding}: {means_text}{difference_text} ({sizes})."
