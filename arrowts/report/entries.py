"""The results and figures of one input of a report."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import arrowts
from arrowts import plot, studies
from arrowts._utils.errors import InputError
from arrowts._utils.text import format_count
from arrowts.classification.verdict import Verdict
from arrowts.io.channels.sensors import has_positions
from arrowts.io.clip import Video
from arrowts.io.conversion import load_signals
from arrowts.io.recording import Recording
from arrowts.io.selection import Selection
from arrowts.plot.verdicts import has_timeline
from arrowts.report.media import EmbeddedAnimation, EmbeddedFigure, embed_animation, embed_figure
from arrowts.reversibility.result import Irreversibility
from arrowts.studies.residual_tables import MAX_EXCERPT_SAMPLES

PlotSpec = tuple[Callable[..., Any], str]  # a plotting function and its caption


class Illustrated:
    """A section of the page, with its figures and the error messages of those that failed."""

    pictures: list[EmbeddedFigure]
    omissions: list[str]

    def attempt(self, work: Callable[[], Any]) -> Any:
        """Return ``work()``. If it raises, add the message to `omissions` and return None."""
        try:
            return work()
        except Exception as error:
            message = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
            if message not in self.omissions:
                self.omissions.append(message)
            return None

    def embed_figures(self, plot_specs: Iterable[PlotSpec]) -> None:
        """Render each figure, and add it to `pictures`, or its error to `omissions`."""
        self.pictures += [
            figure for spec in plot_specs if (figure := self.attempt(partial(embed_figure, *spec)))
        ]


@dataclass
class Entry(Illustrated):
    """The results of one input of a report, as :func:`write` returns them.

    Attributes
    ----------
    name : str
    verdict : Verdict or None
        None if the input failed.
    test : Irreversibility or None
        For a series, the test of irreversibility.
    error : str or None
        The error message, if the input failed.
    about : str
        A description of the input's size.
    pictures : list
        The embedded figures.
    film : object or None
        For a video, the embedded animation.
    omissions : list of str
        The error messages of the figures and tests that failed.

    Examples
    --------
    >>> import arrowts
    >>> entry = arrowts.report.Entry("absent.csv", error="no such file or directory")
    >>> entry.verdict is None
    True
    """

    name: str
    verdict: Verdict | None = None
    test: Irreversibility | None = None
    error: str | None = None
    about: str = ""
    pictures: list[EmbeddedFigure] = field(default_factory=list, repr=False)
    film: EmbeddedAnimation | None = field(default=None, repr=False)
    omissions: list[str] = field(default_factory=list)


class ReportInput(NamedTuple):
    """An input of `direction`, its name on the page, and whether figures are drawn for it."""

    name: str
    data: Any
    is_illustrated: bool


def build_entry(
    selection: Selection,
    method: Any,
    options: dict[str, Any],
    test_options: dict[str, Any],
    montage: Any,
    item: ReportInput,
) -> Entry:
    """Read and classify an input, and render the figures that explain its verdict."""
    source, plot_specs = load_signals(item.data, selection), list[PlotSpec]()
    if isinstance(source, Video):
        moment = studies.telling_moment(source, method, **options) if item.is_illustrated else None
        verdict = moment.verdict if moment else arrowts.direction(source, method, **options)
        about = f"A video of {source.width} x {source.height}, at {source.fps:.4g} frames a second"
        entry = Entry(item.name, verdict, about=about)
        if moment:
            entry.film = (
                entry.attempt(partial(embed_animation, source, moment.frames))
                if moment.evidence.any()
                else None
            )
            plot_specs = [*_iter_verdict_plots(verdict), *_iter_video_plots(source, moment)]
    else:
        channel_indices = list(range(len(source.channels)))  # keeps an explicitly selected trigger channel
        verdict = arrowts.direction(source, method, channels=channel_indices, **options)
        max_length = max(channel.size for channel in source.channels)
        entry = Entry(
            item.name,
            verdict,
            about=f"{format_count(len(channel_indices), 'channel')} of {format_count(max_length, 'sample')}",
        )
        shared_options = {key: options[key] for key in ("threads", "keep_mains") if key in options}
        entry.test = entry.attempt(
            partial(
                arrowts.irreversibility, source, channels=channel_indices, **test_options | shared_options
            )
        )
        if item.is_illustrated:
            plot_specs = [*_iter_series_plots(source, verdict, entry.test, options.get("order"), montage)]
    entry.embed_figures(plot_specs)
    return entry


def _iter_verdict_plots(verdict: Verdict) -> Iterator[PlotSpec]:
    if len(verdict.parts) > 1 and has_timeline(verdict):
        yield partial(plot.timeline, verdict), "Each stretch of time, judged alone."
    elif len(verdict.parts) > 1:
        yield partial(plot.parts, verdict), "Each part, judged alone."
    if len(verdict.cues) > 1:
        yield partial(plot.cues, verdict), "What each family of cues adds to the score."
    if verdict.evidence_map is not None:
        yield partial(plot.scales, verdict), "The time scales and the moments that carry the evidence."


def _iter_video_plots(clip: Video, moment: studies.Moment) -> Iterator[PlotSpec]:
    if moment.evidence.any():
        yield partial(plot.evidence, moment), "The cues of the method auto, added up frame by frame."
        middle_frame = moment.frames[(len(moment.frames) - 1) // 2]
        yield partial(plot.flow, clip, middle_frame), "How the picture moves, in the middle of that moment."
    else:
        yield partial(plot.frames, clip), "The first, the middle and the last frame."


def _iter_series_plots(
    signals: Recording, verdict: Verdict, test: Irreversibility | None, order: Any, montage: Any
) -> Iterator[PlotSpec]:
    yield partial(plot.series, signals, range(len(signals.channels))), "The input, as it was read."
    yield from _iter_verdict_plots(verdict)
    if test is not None and len(list(test.leaves())) > 1:
        parts = "channel" if len(signals.channels) > 1 else "part"
        caption = f"How different each {parts} looks backwards, whichever way it runs."
        yield test.plot, caption
        if montage is not None or has_positions([channel.name for channel in signals.channels]):
            yield partial(plot.topomap, test, montage=montage), "Scalp maps of the same effect sizes."
    scores = [0.0] if has_timeline(verdict) else [abs(part.score) for part in verdict.parts] or [0.0]
    channel = signals.channels[scores.index(max(scores))]
    suffix = f" Channel {channel.name}." * (len(signals.channels) > 1)
    suffix += f" An excerpt of {MAX_EXCERPT_SAMPLES:,} samples." * (channel.size > MAX_EXCERPT_SAMPLES)
    yield (
        partial(plot.residuals, channel, order=order),
        f"Read the wrong way, a linear process has residuals that are closer to Gaussian.{suffix}",
    )
    yield (
        partial(plot.residual_lags, channel, order=order),
        f"Read the right way, a linear process has residuals independent of the sample before.{suffix}",
    )
    yield partial(plot.lag_plot, channel), f"A reversible series is symmetric about the diagonal.{suffix}"
