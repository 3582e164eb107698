"""`entropy_production`: the size of the arrow of time, in physical units."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from arrowts._utils.arrays import Seed, as_seed
from arrowts._utils.errors import InputError
from arrowts._utils.threads import limit_blas_threads, ordered_map, resolve_thread_count
from arrowts.io.channels.matching import format_names
from arrowts.io.conversion import prefix_errors_with_path
from arrowts.io.recording import Channel, Recording
from arrowts.io.selection import Channels, Missing, Selection, TimeLike
from arrowts.linear.input_checks import DegenerateInputError
from arrowts.reversibility.bands import Band, as_bands, require_below_nyquist
from arrowts.reversibility.dissipation.analysis import (
    Analysis,
    Periods,
    Settings,
    analyze_channels,
    build_missing_result,
    build_result,
    find_complete_times,
)
from arrowts.reversibility.dissipation.inputs import load_trajectories
from arrowts.reversibility.dissipation.labels import LabelCodes
from arrowts.reversibility.dissipation.pooling import pool_chunks
from arrowts.reversibility.dissipation.result import EntropyProduction, thin_entropy
from arrowts.reversibility.dissipation.states import encode_states, is_discrete
from arrowts.reversibility.pipeline import Pipeline
from arrowts.reversibility.segments import (
    Epochs,
    Segment,
    check_window,
    make_windows,
    mask_outside_segments,
    select_epochs,
)

# One fit is more precise than the mean of several, so more is held in memory than a test holds.
MAX_JOINT_SAMPLES, MAX_JOINT_LENGTH = 2**26, 2**24
PROBE_SAMPLES = 2**22  # over all channels, to tell whether they are discrete


def entropy_production(
    data: Any,
    method: str = "auto",
    *,
    rate: float | None = None,
    memory: int | None = None,
    period: Periods = None,
    channels: Channels = None,
    axis: int | None = None,
    start: TimeLike = None,
    stop: TimeLike = None,
    missing: Missing = None,
    sheet: str | None = None,
    window: float | None = None,
    step: float | None = None,
    cover: bool = False,
    epochs: Epochs = False,
    band: Any = None,
    keep_mains: bool = False,
    rng: Seed = 0,
    threads: int | None = None,
) -> EntropyProduction:
    """Estimate the rate at which a stationary system produces entropy.

    Parameters
    ----------
    data : array_like, pandas or MNE object, path, Recording, or many trajectories
        As for :func:`direction`; discrete states may also be strings. Trajectories are a list of series,
        or an array of trajectories x time x channels. Every channel must be even under time reversal, as a
        position is and a velocity is not.
    method : {"auto", "markov", "gaussian", "variational"}
        "auto" takes "markov" for discrete states. It takes "gaussian" if the residuals are Gaussian, perhaps
        after a monotonic map of each channel, and no nonlinear current is detected; otherwise "variational".
    rate : float, optional
        Samples a second, if the input has no rate. Without one, the result is in nats a step.
    memory : int, optional
        The order of the Markov chain or the VAR, or the steps in a variational path. By default it is
        chosen from the data, and partly observed states may get a hidden Markov model.
    period : float, or dict from channel name to float, optional
        The period of an angle, or of a position in a periodic potential. It is detected where the values
        wrap around, so only an unwrapped one needs it.
    channels, axis, start, stop, missing, sheet, keep_mains : optional
        As for :func:`direction`.
    window, step, cover, epochs : optional
        As for :func:`irreversibility`. Parts use the estimator of the whole. A trajectory is an epoch.
    band : (low, high), str, or a list or mapping of those, optional
        As for :func:`irreversibility`. For several channels, the part of the Gaussian rate that these
        frequencies carry. With several bands, `value` is the sum of those that do not overlap.
    rng : int or numpy.random.Generator
        The seed of a hidden Markov model's starting points. No other estimator is random.
    threads : int, optional
        Threads over windows. The result does not depend on it.

    Returns
    -------
    EntropyProduction
        With ``value``, ``interval``, ``is_lower_bound``, ``contributions``, ``pairs``, ``entropy``, ``flux``,
        ``parts`` and ``plot()``.

    Raises
    ------
    InputError
        If the input or an option is invalid, or there are too few samples for the number of channels.

    Notes
    -----
    The rate is the Kullback-Leibler divergence between the distributions of a long path and of its reversal,
    per unit of time (Kawai, Parrondo and Van den Broeck 2007, Phys. Rev. Lett. 98). In nats a step::

        markov       sum(p[i, j] log(p[i, j] / p[j, i]))      p is the joint distribution of two states
        gaussian     trace(inv(G) R G R - I) / 2              G is the covariance of two samples; R swaps them
        variational  max over f of mean(f + 1 - exp(-f))      f(x, y) = -f(y, x) is linear in its features

    ``docs/entropy-production.md`` gives the forms with longer memory, and the accuracy of each.

    Examples
    --------
    >>> import arrowts
    >>> beads = arrowts.simulate.bead_spring([10, 1], 200_000)
    >>> result = arrowts.entropy_production(beads.data, rate=100)
    >>> result.method, result.interval[0] < beads.entropy_production < result.interval[1]
    ('gaussian', True)
    >>> arrowts.entropy_production(list("abc" * 20 + "cba" * 10)).states
    ('a', 'b', 'c')
    """
    check_window(window, step, cover)
    all_settings = _list_settings(method, memory, period, band, as_seed(rng))
    thread_count = resolve_thread_count(threads)
    selection = Selection(channels, axis, start, stop, rate, missing, sheet)
    recording, codes = load_trajectories(data, selection, thread_count)
    with prefix_errors_with_path(data), limit_blas_threads():
        epoch_segments = select_epochs(recording, epochs) if epochs else []
        segments = epoch_segments
        if window:
            segments, notes = make_windows(recording.channels, epoch_segments, window, step or window, cover)
            recording = recording.with_channels(recording.channels, *notes)
        results = [
            _analyze_band(recording, codes, settings, keep_mains, epoch_segments, segments, thread_count)
            for settings in all_settings
        ]
    return results[0] if len(results) == 1 else _combine_bands(results, as_bands(band))


def check_options(arguments: Mapping[str, Any]) -> None:
    """Raise InputError for `arguments` of `entropy_production` that are invalid whatever the input."""
    check_window(arguments["window"], arguments["step"], arguments["cover"])
    _list_settings(*(arguments[name] for name in ("method", "memory", "period", "band", "rng")))


def _list_settings(method: str, memory: int | None, period: Periods, band: Any, seed: int) -> list[Settings]:
    bands: Sequence[Band | None] = [None] if band is None else as_bands(band)
    return [Settings(method, memory, period, item, seed) for item in bands]


def _resolve_settings(recording: Recording, codes: LabelCodes, settings: Settings) -> Settings:
    """Check the settings against the input, and choose "markov" if it is discrete."""
    names, first = [channel.name for channel in recording.channels], recording.channels[0]
    if isinstance(settings.period, Mapping) and (
        unknown := [key for key in settings.period if key not in names]
    ):
        raise InputError(f"period names no channel {unknown[0]!r}; the channels are {format_names(names)}")
    if settings.band:
        require_below_nyquist(recording.channels, settings.band)
    if codes.channel_names.intersection(names):
        if settings.method not in ("auto", "markov"):
            raise InputError(f"states that are strings need method='markov'; got {settings.method!r}")
        return replace(settings, method="markov")
    if settings.method != "auto" or settings.band or settings.period:
        return settings
    margin = max(first.size - PROBE_SAMPLES // len(names), 0) // 2
    probes = [channel[margin : first.size - margin].values for channel in recording.channels]
    valid_mask = find_complete_times(probes)
    states = encode_states(probes, valid_mask) if valid_mask.any() else None
    return replace(settings, method="markov") if states and is_discrete(states) else settings


def _analyze_band(
    recording: Recording,
    codes: LabelCodes,
    settings: Settings,
    keep_mains: bool,
    epoch_segments: Sequence[Segment],
    segments: Sequence[Segment],
    threads: int,
) -> EntropyProduction:
    """Analyse the recording, or only its `epoch_segments`, in one band; and each of `segments` as a part."""
    settings, rate = _resolve_settings(recording, codes, settings), recording.channels[0].rate
    is_unfiltered = keep_mains or settings.method == "markov" or bool(settings.period)
    pipeline = Pipeline(recording, keep_mains=is_unfiltered, band=settings.band)
    channels, band_name = pipeline.channels, settings.band and settings.band.name
    masked = [mask_outside_segments(c, epoch_segments) for c in channels] if epoch_segments else channels
    try:
        result = build_result(_run_pipeline(pipeline, masked, settings, codes), rate)
    except DegenerateInputError as error:
        raise InputError(f"{str(error)[0].lower()}{str(error)[1:]}") from None
    part_settings = replace(settings, method=result.method)

    def analyze_segment(segment: Segment) -> EntropyProduction:
        try:
            analysis = _run_pipeline(pipeline, segment.slice_channels(channels), part_settings, codes)
            part = thin_entropy(build_result(analysis, rate))
        except DegenerateInputError as error:
            part = build_missing_result(error, result.method, rate)
        return replace(part, times=part.times + max(segment.start, 0), band=band_name, **segment._asdict())

    # The threads of a long recording would contend for its file.
    parts = tuple(
        ordered_map(analyze_segment, segments, threads if segments and not recording.is_long else 1)
    )
    return pipeline.attach_notes(replace(result, parts=parts, band=band_name), *result.notes)


def _run_pipeline(
    pipeline: Pipeline, channels: Sequence[Channel], settings: Settings, codes: LabelCodes
) -> Analysis:
    if channels[0].size <= min(MAX_JOINT_LENGTH, MAX_JOINT_SAMPLES // len(channels)):
        return analyze_channels(pipeline.load_channels(channels), settings, codes)

    def analyze_chunk(chunk: Sequence[Channel]) -> Analysis | None:
        try:
            return analyze_channels(chunk, settings, codes)
        except DegenerateInputError:
            return None

    pooled = pipeline.run_analysis(channels, analyze_chunk, lambda chunks: pool_chunks(list(chunks)))
    assert pooled is not None
    return pooled


def _combine_bands(results: list[EntropyProduction], bands: list[Band]) -> EntropyProduction:
    """Add up disjoint bands, the largest rate first. Their errors are independent."""
    kept: list[tuple[EntropyProduction, Band]] = []
    for result, band in sorted(zip(results, bands, strict=True), key=lambda item: -item[0].value):
        # Variational bounds do not add, so only the largest is kept.
        is_additive = not kept or result.method == "gaussian"
        if is_additive and all(band.low >= other.high or band.high <= other.low for _, other in kept):
            kept.append((result, band))
    terms = [result for result, _ in kept]
    value = sum(term.value for term in terms)
    below, above = (math.hypot(*(term.interval[side] - term.value for term in terms)) for side in (0, 1))
    # Clipping each band at zero biases the sum, so it is above zero only if some band is.
    low = max(value - below, 0.0) if any(term.interval[0] > 0 for term in terms) else 0.0
    names = ", ".join(band.name for band in bands if any(band is other for _, other in kept))
    return replace(
        terms[0],
        value=value,
        interval=(low, value + above),
        reason=f"The sum over {names}; the largest part is in {terms[0].band}.",
        contributions={
            name: sum(term.contributions[name] for term in terms) for name in terms[0].contributions
        },
        pairs=np.sum([term.pairs for term in terms], axis=0),
        entropy=np.sum([term.entropy for term in terms], axis=0),
        band=None,
        parts=tuple(replace(result, notes=()) for result in results),
    )
