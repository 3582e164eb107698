"""`auto` for series: from each channel's evidence to verdicts on the channels, the whole and its segments."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import reduce
from itertools import pairwise, zip_longest
from typing import NamedTuple, Protocol

import numpy as np

from arrowts._utils.arrays import Floats, count_valid, standardise
from arrowts._utils.threads import ordered_map
from arrowts.classification.options import Options
from arrowts.classification.rules.likelihood_override import FitDiagnostics
from arrowts.classification.rules.residual_rule import ChannelResult, ResidualRule, describe_channel_verdicts
from arrowts.classification.timeline import attach_timeline, set_segment_bounds
from arrowts.classification.verdict import Direction, ReasonCode, Verdict
from arrowts.io.recording import Channel, Recording
from arrowts.linear.alignment import centre_on_symmetry_axis
from arrowts.linear.cycles import remove_symmetric_cycles
from arrowts.linear.dropouts import mask_dropouts
from arrowts.linear.input_checks import (
    DegenerateInputError,
    mask_unusable_samples,
    require_length,
    require_variation,
)
from arrowts.stats.binning import compute_bin_edges
from arrowts.stats.change_points import search_block_gram

MIN_SEGMENT_SAMPLES, MIN_SEGMENT_BINS = 100, 3
MIN_SEGMENTED_SAMPLES = 3 * MIN_SEGMENT_SAMPLES  # a shorter recording is not searched for change points
CHANGE_POINT_MARGIN = 1.4  # there are several searches, so each has a stricter threshold
OVERRULING_SEARCH_COUNT = 2  # later searches also respond to trends and to changes of regime
REVERSIBLE_PROCESS_CODES = (ReasonCode.GAUSSIAN_RESIDUALS, ReasonCode.INDEPENDENT_SAMPLES)
MIN_THREADED_SAMPLES = 4000  # shorter channels run mostly in Python, where threads contend for the GIL


class ScoredChannel[Evidence](NamedTuple):
    """A channel, its linear fit, and its evidence unless it is degenerate."""

    channel: Channel
    linear: ChannelResult[FitDiagnostics]
    evidence: Evidence | None


class SeriesScorer[Evidence](Protocol):
    """The steps that depend on the type of model."""

    @property
    def linear_rule(self) -> ResidualRule[FitDiagnostics]:
        """The likelihood rule, with the diagnostics that the model was fitted with."""

    def compute_evidence(self, values: Floats, diagnostics: FitDiagnostics | None, /) -> Evidence | None:
        """Measure a channel. `diagnostics` is None if no linear model could be fitted."""

    def compute_search_grams(self, evidence: Evidence) -> Sequence[Floats]:
        """Return the `compute_block_gram` of each search for change points, in the order of the searches."""

    def compute_timeline(self, evidence: Evidence) -> Floats:
        """Return the terms of the z-test."""

    def make_verdict(
        self,
        channels: Sequence[Evidence],
        timelines: Sequence[Floats],
        linear: Verdict,
        remarks: Sequence[str],
        confidence: float,
    ) -> Verdict:
        """Pool one or more channels with the linear model's verdict on them."""


def score_channels[Evidence](
    linear_rule: ResidualRule[FitDiagnostics],
    compute_evidence: Callable[[Floats, FitDiagnostics | None], Evidence | None],
    recording: Recording,
    options: Options,
) -> list[ScoredChannel[Evidence]]:
    """Fit the linear model to each channel, and compute its evidence."""
    require_length([channel.values for channel in recording.channels])

    def score_channel(channel: Channel) -> ScoredChannel[Evidence]:
        linear = linear_rule.classify_channel(channel, options)
        try:
            return ScoredChannel(
                channel, linear, compute_evidence(mask_unusable_samples(channel.values, []), linear.evidence)
            )
        except DegenerateInputError:
            return ScoredChannel(channel, linear, None)

    long_channel_count = sum(len(channel.values) >= MIN_THREADED_SAMPLES for channel in recording.channels)
    return list(
        ordered_map(score_channel, recording.channels, min(options.threads, max(long_channel_count, 1)))
    )


def classify_series[Evidence](
    scorer: SeriesScorer[Evidence], channels: Sequence[ScoredChannel[Evidence]], options: Options
) -> Verdict:
    """Classify the recording. If its evidence has change points, classify each segment too."""
    overall_verdict = _classify_segment(scorer, channels, options)
    length = max(len(channel.values) for channel, _, _ in channels)
    evidence = [item for _, _, item in channels if item is not None]
    is_explained = (
        overall_verdict.direction != Direction.UNDECIDED
        or overall_verdict.reason_code in REVERSIBLE_PROCESS_CODES
    )
    search_count = OVERRULING_SEARCH_COUNT if is_explained else None
    bounds = _find_segment_bounds(scorer, evidence, length, search_count)
    segment_verdicts = []
    for start, stop in pairwise(bounds if len(bounds) > 2 else ()):
        segment = [
            replace(c, values=c.values[start * len(c.values) // length : stop * len(c.values) // length])
            for c, _, _ in channels
        ]
        if max(count_valid(channel.values) for channel in segment) < MIN_SEGMENT_SAMPLES:
            return overall_verdict
        scored_segment = score_channels(
            scorer.linear_rule, scorer.compute_evidence, Recording(segment), options
        )
        verdict = _classify_segment(scorer, scored_segment, options)
        segment_verdicts.append(set_segment_bounds(verdict, "samples", start, stop))
    if not segment_verdicts:
        return overall_verdict
    return attach_timeline(overall_verdict, segment_verdicts, bounds[1:-1])


def _find_segment_bounds[Evidence](
    scorer: SeriesScorer[Evidence], channels: Sequence[Evidence], length: int, search_count: int | None
) -> list[int]:
    """Return the sample indices of the start, the change points and the end."""
    if not channels or length < MIN_SEGMENTED_SAMPLES:
        return []
    grams = reduce(_add_grams, (np.array(scorer.compute_search_grams(item)) for item in channels))
    for gram in grams[:search_count]:
        edges = np.arange(len(gram) + 1)
        if change_points := search_block_gram(gram, edges, MIN_SEGMENT_BINS, CHANGE_POINT_MARGIN):
            return compute_bin_edges(length, len(gram))[[0, *change_points, len(gram)]].tolist()
    return []


def _add_grams(first: Floats, second: Floats) -> Floats:
    """Add two arrays of searches x bins x bins, at the coarser of their resolutions."""
    fine, coarse = sorted((first, second), key=np.size, reverse=True)
    if fine.size > coarse.size:
        starts = compute_bin_edges(fine.shape[1], coarse.shape[1])[:-1]
        fine = np.add.reduceat(np.add.reduceat(fine, starts, axis=1), starts, axis=2)
    return fine + coarse


def _classify_segment[Evidence](
    scorer: SeriesScorer[Evidence], channels: Sequence[ScoredChannel[Evidence]], options: Options
) -> Verdict:
    timelines = [
        None if evidence is None else scorer.compute_timeline(evidence) for _, _, evidence in channels
    ]
    verdict = _classify_channels(scorer, channels, timelines, options)
    # A retest is slow, so only the channels that a verdict rests on get one.
    is_decided = verdict.reason_code == ReasonCode.LEARNED_FEATURES
    retested = [
        _retest_if_phase_locked(scorer, channel, timeline, len(channels))
        if timeline is not None and (is_decided or part.reason_code == ReasonCode.LEARNED_FEATURES)
        else timeline
        for channel, timeline, part in zip(channels, timelines, verdict.parts, strict=True)
    ]
    if all(new is old for new, old in zip(retested, timelines, strict=True)):
        return verdict
    parts = [
        part if new is old else None
        for part, new, old in zip(verdict.parts, retested, timelines, strict=True)
    ]
    return _classify_channels(scorer, channels, retested, options, None if is_decided else timelines, parts)


def _retest_if_phase_locked[Evidence](
    scorer: SeriesScorer[Evidence], scored: ScoredChannel[Evidence], timeline: Floats, channel_count: int
) -> Floats:
    """Recompute the z-test's terms without any cycle that is phase-locked to the sampling grid.

    Such a cycle biases every cue slightly, and the bias accumulates over channels. The score is unchanged,
    since the weights were fitted to unfiltered series.
    """
    residuals, frequencies = remove_symmetric_cycles(
        standardise(mask_dropouts(scored.channel.values)), channel_count
    )
    centred = centre_on_symmetry_axis(residuals)
    if not frequencies and len(centred) == scored.channel.size:
        return timeline
    try:
        require_variation(centred)
        evidence = scorer.compute_evidence(centred, scored.linear.evidence)
    except DegenerateInputError:
        evidence = None
    return np.zeros_like(timeline) if evidence is None else scorer.compute_timeline(evidence)


def _classify_channels[Evidence](
    scorer: SeriesScorer[Evidence],
    channels: Sequence[ScoredChannel[Evidence]],
    timelines: Sequence[Floats | None],
    options: Options,
    pooled_timelines: Sequence[Floats | None] | None = None,
    known_parts: Iterable[Verdict | None] = (),
) -> Verdict:
    """Classify each channel by `timelines`, and the whole by `pooled_timelines` if those differ.

    A channel that has a verdict in `known_parts` keeps it.
    """

    def combine(
        indices: Sequence[int], linear: Verdict, remarks: Sequence[str], timelines: Sequence[Floats | None]
    ) -> Verdict:
        evidence = [item for i in indices if (item := channels[i].evidence) is not None]
        if not evidence:
            code = (
                linear.reason_code if linear.direction == Direction.UNDECIDED else ReasonCode.DEGENERATE_INPUT
            )
            return Verdict(Direction.UNDECIDED, 0.0, linear.reason, 0.5, reason_code=code)
        valid_timelines = [timeline for i in indices if (timeline := timelines[i]) is not None]
        verdict = scorer.make_verdict(
            evidence, valid_timelines, linear, remarks, options.get_min_probability("series")
        )
        if (
            verdict.reason_code == ReasonCode.NOT_SIGNIFICANT
            and linear.reason_code in REVERSIBLE_PROCESS_CODES
        ):
            verdict = replace(verdict, reason=linear.reason, reason_code=linear.reason_code)
        return replace(verdict, details={**linear.details, **verdict.details, "theory": linear.reason})

    parts = [
        replace(combine([index], linear.verdict, linear.remarks, timelines), name=channel.name)
        if known is None
        else known
        for index, ((channel, linear, _), known) in enumerate(zip_longest(channels, known_parts))
    ]
    if len(parts) == 1:
        return replace(parts[0], name="", parts=tuple(parts))
    linear_results = [scored.linear for scored in channels]
    remarks = describe_channel_verdicts(parts, linear_results)
    linear_verdict = (
        scorer.linear_rule(Recording([scored.channel for scored in channels]), options)
        if options.joint
        else scorer.linear_rule.pool(linear_results, remarks)
    )
    # A VAR that decides is pooled with the channels that it was fitted to, so a redundant one adds nothing.
    is_joint = options.joint and linear_verdict.direction != Direction.UNDECIDED
    indices = linear_verdict.details["joint_channels"] if is_joint else range(len(channels))
    verdict = combine(indices, linear_verdict, remarks, pooled_timelines or timelines)
    return replace(verdict, parts=tuple(parts))
