"""`direction`: from any input to a verdict."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Protocol, runtime_checkable

from arrowts._utils.errors import InputError, check_choice
from arrowts._utils.threads import limit_blas_threads, resolve_thread_count
from arrowts.classification.options import Options
from arrowts.classification.registry import METHODS, Predictor
from arrowts.classification.verdict import Verdict
from arrowts.io.conversion import load_signals, prefix_errors_with_path
from arrowts.io.recording import Channel, Recording
from arrowts.io.selection import Channels, Missing, Selection, TimeLike


class Model(Protocol):
    """The part of a fitted model that `direction` uses."""

    @property
    def method_name(self) -> str:
        """The method's key in the registry."""

    def get_predictor(self, kind: str) -> Predictor | None:
        """Return the predictor for "series" or "video", or None if the model is for the other kind."""


@runtime_checkable
class Classifier(Protocol):
    """The part of a fitted ArrowClassifier that `direction` uses."""

    def get_model(self) -> Model | str:
        """Return the fitted model, or the method's name if there are no fitted parameters."""


type DirectionMethod = str | Classifier | Callable[..., Any]


def direction(
    data: Any,
    method: DirectionMethod = "auto",
    *,
    confidence: float | None = None,
    cues: str = "all",
    channels: Channels = None,
    axis: int | None = None,
    start: TimeLike = None,
    stop: TimeLike = None,
    rate: float | None = None,
    missing: Missing = None,
    sheet: str | None = None,
    model: str = "ar",
    order: int | tuple[int, int] | None = None,
    max_order: int = 20,
    joint: bool = False,
    delta: float = 0.1,
    least_tracks: int = 4,
    keep_mains: bool = False,
    threads: int | None = None,
) -> Verdict:
    """Classify a series or a video as running forward or backward, or abstain with a reason.

    Parameters
    ----------
    data : array_like, pandas or MNE object, path, Recording or Video
        A 2-D array is time x channels, and a 3-D or 4-D uint8 array is a video. NaN marks a gap.
    method : str, ArrowClassifier or callable
        "auto" combines many features into a calibrated probability. The single rules for series are
        "likelihood", "hsic", "cumulant", "kl", "mmd" and "prediction"; for video, "rolling-shutter",
        "flow-words", "causation", "ar-tracks" and "soe". Or pass a fitted classifier; or a function of a 1-D
        array that is larger on forward input, which gives the score ``f(x) - f(x[::-1])``.
    confidence : float, optional
        For "auto": the minimum probability, of either direction, that gives a verdict. The default is
        0.82 for a series and 0.9 for a video.
    cues : {"all", "physical"}
        For "auto" on a video: "physical" weighs only the motion in the scene, and leaves out the traces of
        the camera and of earlier processing.
    channels : sequence of str or int, optional
        Names, types such as "eog", glob patterns, or indices from 0. The default is the channels of the
        recording's main data type, without time, index, trigger and status channels.
    axis : {0, 1}, optional
        The time axis of a 2-D array.
    start, stop, rate, missing, sheet : optional
        As for :func:`read`. They apply to data in memory too.
    model : {"ar", "arma"}
        The linear model of a series.
    order : int or (int, int), optional
        Its order; a pair means ARMA. By default, both directions choose one order together, by BIC.
    max_order : int
        The highest order to try.
    joint : bool
        Fit one VAR to all channels, instead of pooling a model of each.
    delta, least_tracks : float, int
        For "ar-tracks": the margin by which a track's larger p-value must exceed 0.05, and the minimum
        number of tracks that vote.
    keep_mains : bool
        Keep lines at 50 or 60 Hz and their harmonics. By default they are removed with zero phase where the
        rate is known and they are present, and a note says so.
    threads : int, optional
        Threads over channels or frames; by default one per core, up to eight. The result does not depend
        on it.

    Returns
    -------
    Verdict
        With ``direction``, ``score``, ``reason``, ``probability`` and ``parts``.

    Raises
    ------
    InputError
        If the input cannot be used. Input that merely holds no evidence is "undecided".

    See Also
    --------
    irreversibility : Test the null hypothesis of time reversibility.

    Notes
    -----
    The score is antisymmetric: ``score(x[::-1]) == -score(x)``. A long recording is classified in chunks, and
    its score is the median of theirs, weighted by length.

    Examples
    --------
    >>> import arrowts
    >>> x = arrowts.simulate.ar(0.6, 1000, noise="uniform")
    >>> arrowts.direction(x).direction, arrowts.direction(x[::-1]).direction
    ('forward', 'backward')
    >>> arrowts.direction(arrowts.simulate.ar(0.6, 1000)).reason
    'The residuals look Gaussian, and a Gaussian linear process has no arrow of time.'
    """
    check_method(method)
    options = Options(
        model, order, max_order, joint, resolve_thread_count(threads), delta, least_tracks, confidence, cues
    )
    source = load_signals(data, Selection(channels, axis, start, stop, rate, missing, sheet))
    kind = "series" if isinstance(source, Recording) else "video"
    with prefix_errors_with_path(data), limit_blas_threads():
        name, predictor = _resolve_predictor(method, kind)
        if predictor is None:
            supported = ", ".join(other for other, row in METHODS.items() if getattr(row, kind))
            raise InputError(f"method {name!r} does not take a {kind}; these do: {supported}")
        if not isinstance(source, Recording):
            return replace(_set_method_name(predictor(source, options), name), notes=source.notes)
        return _set_method_name(_classify_recording(predictor, source, options, keep_mains), name)


def check_method(method: DirectionMethod) -> None:
    """Raise InputError unless `method` is a method's name, a classifier or a function of one series."""
    if isinstance(method, Classifier):
        return
    if callable(method):
        from arrowts.reversibility.measures.user_function import check_signature

        check_signature(method, {})
    else:
        check_choice("method", method, METHODS)


def _resolve_predictor(method: DirectionMethod, kind: str) -> tuple[str, Predictor | None]:
    if not isinstance(method, str | Classifier):
        from arrowts.classification.rules.user_function import classify_with_function
        from arrowts.reversibility.measures.user_function import get_function_name

        name = get_function_name(method)
        predictor = partial(classify_with_function, method) if kind == "series" else None
        return f"{name} (function)" if name in METHODS else name, predictor
    model = method if isinstance(method, str) else method.get_model()
    if isinstance(model, str):
        return model, METHODS[model].get_predictor(kind)
    return model.method_name, model.get_predictor(kind)


def _classify_recording(
    classify: Predictor, recording: Recording, options: Options, keep_mains: bool
) -> Verdict:
    from arrowts.classification.chunk_pooling import pool_chunk_verdicts
    from arrowts.reversibility.pipeline import Pipeline

    def classify_channels(channels: Sequence[Channel]) -> Verdict:
        return classify(Recording(channels), options)

    pipeline = Pipeline(recording, keep_mains=keep_mains)
    verdict = pipeline.run_analysis(
        pipeline.channels, classify_channels, pool_chunk_verdicts, skip_empty_chunks=True
    )
    return pipeline.attach_notes(verdict)


def _set_method_name(verdict: Verdict, method: str) -> Verdict:
    return replace(
        verdict, method=method, parts=tuple(_set_method_name(part, method) for part in verdict.parts)
    )
