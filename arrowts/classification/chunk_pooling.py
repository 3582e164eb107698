"""Pooling the verdicts on the chunks of a long recording, by their length-weighted median score."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit

from arrowts._utils.text import format_count
from arrowts.classification.timeline import attach_timeline, has_both_directions, set_segment_bounds
from arrowts.classification.verdict import Cue, Direction, ReasonCode, Verdict, format_direction_counts
from arrowts.reversibility.pipeline import ChunkResult


def pool_chunk_verdicts(chunks: Iterable[ChunkResult[Verdict]]) -> Verdict:
    """Pool overall and per channel. The parts are the channels, or the segments if the direction changes."""
    segments = [segment for chunk in chunks for segment in _list_segments(*chunk)]
    if not segments:
        reason = "Nearly all samples of the recording are missing."
        return Verdict(Direction.UNDECIDED, 0.0, reason, reason_code=ReasonCode.DEGENERATE_INPUT)
    overall = _pool_by_weighted_median(segments)
    if has_both_directions(segments):
        return attach_timeline(overall, segments)
    segments_by_channel = [
        [
            set_segment_bounds(part, "samples", segment.start or 0, segment.stop or 0)
            for part, segment in zip(channel_parts, segments, strict=True)
        ]
        for channel_parts in zip(*(segment.parts for segment in segments), strict=False)
    ]
    parts = [
        replace(attach_timeline(_pool_by_weighted_median(timeline), timeline), name=first.name)
        for timeline, first in zip(segments_by_channel, segments[0].parts, strict=False)
    ]
    return replace(overall, parts=tuple(parts or segments))


def _list_segments(verdict: Verdict, start: int, stop: int) -> list[Verdict]:
    """Return a chunk's verdict, or those between its change points, with bounds in the recording's samples.

    The cues of the channels are dropped: a day's recording would hold a million of them.
    """
    is_split = bool(verdict.parts) and verdict.parts[0].start is not None
    return [
        set_segment_bounds(
            replace(
                segment,
                evidence_map=None,
                parts=tuple(replace(part, cues=(), evidence_map=None) for part in segment.parts),
            ),
            "samples",
            start + (segment.start or 0),
            start + segment.stop if segment.stop else stop,
        )
        for segment in (verdict.parts if is_split else [verdict])
    ]


def _pool_by_weighted_median(segments: Sequence[Verdict]) -> Verdict:
    """Take the median of the nonzero scores, and decide only if over half of their length agrees with it.

    Chunk errors are correlated, so scores are pooled by the median, not summed.
    """
    ranked = sorted((segment for segment in segments if segment.score), key=lambda segment: segment.score)
    ranked = ranked or list(segments[:1])
    lengths = np.array([(segment.stop or 0) - (segment.start or 0) for segment in ranked])
    doubled_cumulative = 2 * np.cumsum(lengths)
    medians = [ranked[np.searchsorted(doubled_cumulative, lengths.sum(), side)] for side in ("left", "right")]
    score = (medians[0].score + medians[1].score) / 2
    direction = Direction.of(score)
    agrees = np.array([segment.direction == direction != Direction.UNDECIDED for segment in ranked])
    is_decided = 2 * lengths[agrees].sum() > lengths.sum()
    counts = format_direction_counts([segment.direction for segment in segments])
    median = next((each for each in medians if (each.direction == direction) == is_decided), medians[0])
    total = format_count(len(segments), "chunk")
    reason = f"Of {total} ({counts}), the one with the median score says: {median.reason}"
    reason_code = median.reason_code
    if not is_decided and median.direction != Direction.UNDECIDED:
        reason, reason_code = f"Too few of its {total} agree ({counts}).", ReasonCode.LOW_CONFIDENCE
    return Verdict(
        direction if is_decided else Direction.UNDECIDED,
        score,
        reason,
        None if median.probability is None else float(expit(score)),
        details={**median.details, "pieces": len(segments)},
        cues=_average_cues(*medians),
        reason_code=reason_code,
    )


def _average_cues(first: Verdict, second: Verdict) -> tuple[Cue, ...]:
    cues: dict[str, Cue] = {}
    for name, family, z, contribution in (*first.cues, *second.cues):
        total = cues.get(name, Cue(name, family, 0.0, 0.0))
        cues[name] = Cue(name, family, total.z + z / 2, total.share + contribution / 2)
    return tuple(sorted(cues.values(), key=lambda cue: -abs(cue.share)))
