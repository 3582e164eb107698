"""Running a residual rule over a recording: on each channel and pooled, or on all channels jointly."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import qr

from arrowts._utils.arrays import Floats, mask_complete_rows, standardise
from arrowts._utils.errors import InputError
from arrowts._utils.text import format_count, format_sentence, summarize_remarks
from arrowts._utils.threads import ordered_map
from arrowts.classification.options import Options
from arrowts.classification.rules.bidirectional_fit import BidirectionalFit, fit_bidirectional
from arrowts.classification.rules.preprocessing import preprocess_series
from arrowts.classification.verdict import Direction, ReasonCode, Verdict, format_direction_counts
from arrowts.io.recording import Channel, Recording
from arrowts.linear.input_checks import MIN_SAMPLES, DegenerateInputError, require_length

MAX_NAMED_CHANNELS = 3
MIN_ROWS_PER_CHANNEL = 5  # for a VAR
COLLINEARITY_TOLERANCE = 1e-4  # a channel's standard deviation, given the channels before it
INDEPENDENT_SAMPLES_REASON = "The selected model has order 0, and independent samples have no arrow of time"


@dataclass(frozen=True)
class ChannelResult[Evidence]:
    """One channel's verdict, with its evidence and the remarks of the preprocessing."""

    verdict: Verdict
    evidence: Evidence | None = None
    is_autocorrelated: bool = False
    remarks: Sequence[str] = ()


@dataclass(frozen=True)
class ResidualRule[Evidence]:
    """A direction rule for series.

    `compute_evidence` reduces one fit to its statistics. `classify_evidence` pools those of one or more
    channels. Its reason has no full stop, so that remarks can be appended.
    """

    compute_evidence: Callable[[BidirectionalFit], Evidence]
    classify_evidence: Callable[[Sequence[Evidence]], Verdict]

    def __call__(self, recording: Recording, options: Options) -> Verdict:
        """Classify a recording."""
        channels = recording.channels
        require_length([channel.values for channel in channels])
        if options.joint and len(channels) > 1:
            indices: list[int] = []
            result = self._fit_and_classify(
                lambda remarks: _build_joint_series(channels, remarks, indices), options
            )
            return replace(result.verdict, details={**result.verdict.details, "joint_channels": indices})

        threads = min(options.threads, len(channels))
        results = list(
            ordered_map(lambda channel: self.classify_channel(channel, options), channels, threads)
        )
        parts = tuple(
            replace(result.verdict, name=c.name) for result, c in zip(results, channels, strict=True)
        )
        if len(parts) == 1:
            return replace(results[0].verdict, parts=parts)
        remarks = describe_channel_verdicts(parts, results)
        return replace(self.pool(results, remarks), parts=parts)

    def classify_channel(self, channel: Channel, options: Options) -> ChannelResult[Evidence]:
        """Fit a univariate model to one channel, and classify it."""
        return self._fit_and_classify(
            lambda remarks: preprocess_series(channel.values, remarks)[:, None], options
        )

    def _fit_and_classify(
        self, preprocess: Callable[[list[str]], Floats], options: Options
    ) -> ChannelResult[Evidence]:
        remarks: list[str] = []
        try:
            fit = fit_bidirectional(preprocess(remarks), options)
        except DegenerateInputError as error:
            reason = format_sentence(str(error), remarks)
            verdict = Verdict(Direction.UNDECIDED, 0.0, reason, reason_code=ReasonCode.DEGENERATE_INPUT)
            return ChannelResult(verdict, remarks=remarks)
        return self.classify_fit(fit, remarks)

    def classify_fit(self, fit: BidirectionalFit, remarks: Sequence[str] = ()) -> ChannelResult[Evidence]:
        """Classify an existing fit, which several rules can reuse."""
        evidence = self.compute_evidence(fit)
        verdict = self.classify_evidence([evidence])
        if not fit.is_autocorrelated:
            verdict = verdict.abstain(ReasonCode.INDEPENDENT_SAMPLES, INDEPENDENT_SAMPLES_REASON)
        details = {"order": fit.order, **verdict.details}
        verdict = replace(verdict, reason=format_sentence(verdict.reason, remarks), details=details)
        return ChannelResult(verdict, evidence, fit.is_autocorrelated, remarks)

    def pool(self, results: Sequence[ChannelResult[Evidence]], remarks: Sequence[str]) -> Verdict:
        """Pool the evidence of the autocorrelated channels into one verdict."""
        if evidence := [
            result.evidence for result in results if result.evidence is not None and result.is_autocorrelated
        ]:
            verdict = self.classify_evidence(evidence)
            return replace(verdict, reason=format_sentence(verdict.reason, remarks))
        reason = format_sentence(
            "Every channel is constant, deterministic, too short or serially independent", remarks
        )
        score = float(np.mean([result.verdict.score for result in results]))
        is_white = any(result.evidence is not None for result in results)
        code = ReasonCode.INDEPENDENT_SAMPLES if is_white else ReasonCode.DEGENERATE_INPUT
        return Verdict(Direction.UNDECIDED, score, reason, reason_code=code)


def describe_channel_verdicts[Evidence](
    parts: Sequence[Verdict], results: Sequence[ChannelResult[Evidence]]
) -> list[str]:
    """Count the channels' verdicts, and name the decided channels if they are few."""
    decided_names = [part.name for part in parts if part.direction != Direction.UNDECIDED]
    is_minority = 0 < len(decided_names) <= min(MAX_NAMED_CHANNELS, len(parts) / 2)
    return [
        f"{len(parts)} channels: {format_direction_counts([part.direction for part in parts])}",
        *([f"decided in {', '.join(decided_names)} only"] if is_minority else []),
        *summarize_remarks(result.remarks for result in results),
    ]


def _build_joint_series(channels: Sequence[Channel], remarks: list[str], indices: list[int]) -> Floats:
    """Return time x channels, and append their `indices`. Empty and collinear channels are left out."""
    if len({(len(channel.values), channel.rate) for channel in channels}) > 1:
        raise InputError("joint=True needs channels of one rate and length; choose them with channels=")
    columns, column_indices = [], []
    for index, channel in enumerate(channels):
        channel_remarks: list[str] = []
        try:
            columns.append(preprocess_series(channel.values, channel_remarks))
        except DegenerateInputError:
            continue
        column_indices.append(index)
        remarks += [remark for remark in channel_remarks if remark not in remarks]
    if not columns:
        raise DegenerateInputError("Every channel is constant, deterministic or too short")
    # Differencing shifts a channel by half a sample, so if one is differenced then all are.
    min_length = min(map(len, columns))
    z = np.column_stack([column if len(column) == min_length else np.diff(column) for column in columns])
    complete_rows = z[mask_complete_rows(z)]
    if len(complete_rows) < max(MIN_SAMPLES, MIN_ROWS_PER_CHANNEL * z.shape[1]):
        row_count = format_count(len(complete_rows), "complete row")
        raise DegenerateInputError(f"{row_count} cannot identify a VAR of {z.shape[1]} channels")
    r_factor = qr(complete_rows - complete_rows.mean(axis=0), mode="r")[0]
    independent_mask = np.abs(r_factor.diagonal()) > COLLINEARITY_TOLERANCE * np.sqrt(len(complete_rows))
    if not independent_mask.any():
        raise DegenerateInputError("The channels are constant in the rows without missing values")
    indices += np.compress(independent_mask, column_indices).tolist()
    remarks.insert(0, f"one VAR of {independent_mask.sum()} of {len(channels)} channels")
    return standardise(z[:, independent_mask])
