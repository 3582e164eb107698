"""Plots of a verdict's evidence: by cue, by part, and over time."""

import textwrap
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from arrowts._utils.errors import InputError, check_count
from arrowts.classification.verdict import Direction, Verdict
from arrowts.plot.canvas import (
    DIRECTION_COLOURS,
    DIVERGING_COLOURMAP,
    FIGURE_SIZE,
    GREY,
    MARGIN_HEIGHT,
    MAX_ROWS,
    ROW_HEIGHT,
    SMALL_FONT_SIZE,
    AxesLike,
    add_colour_bar,
    draw_reference_line,
    get_axes,
    get_size_for_rows,
    require_type,
    set_heading,
    set_named_ticks,
)
from arrowts.studies.evidence_timeline import Moment

DIRECTION_LABEL = "\N{LEFTWARDS ARROW} backward    forward \N{RIGHTWARDS ARROW}"
LABEL_WIDTH = 26  # characters
WRAPPED_ROW_HEIGHT = 0.34  # inches
MAX_OUTLINED_BARS = 59  # outlines would cover narrower bars


def cues(verdict: Verdict, top: int | None = None, *, ax: AxesLike = None) -> Axes:
    """Plot the contribution of each cue family to the score of `auto`.

    Parameters
    ----------
    verdict : Verdict
        From :func:`arrowts.direction`.
    top : int, optional
        Plot this many individual cues instead, the largest first. At most 24.
    ax : Axes or Figure, optional
        The drawing target. The default is a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes, with a bar for each family or cue.

    Examples
    --------
    >>> import arrowts
    >>> len(arrowts.plot.cues(arrowts.direction("data/sunspots.csv"), top=8).patches)
    8
    """
    require_type(verdict, Verdict, "verdict")
    if not verdict.cues:
        raise InputError("this verdict has no cues: only method='auto' gives them, if it could compute any")
    totals: dict[str, float] = defaultdict(float)
    for cue in verdict.cues:
        totals[cue.family] += cue.share
    contributions = dict(sorted(totals.items(), key=lambda item: -item[1] * np.sign(verdict.score)))
    if top is not None:
        contributions = {cue.name: cue.share for cue in verdict.cues[: check_count("top", top, 1, MAX_ROWS)]}
    names = [textwrap.fill(name, LABEL_WIDTH) for name in contributions]
    row_height = WRAPPED_ROW_HEIGHT if any("\n" in name for name in names) else ROW_HEIGHT
    ax = get_axes(ax, (FIGURE_SIZE[0], MARGIN_HEIGHT + row_height * len(names)))
    _draw_bars(
        ax,
        list(contributions.values()),
        [Direction.of(contribution) for contribution in contributions.values()],
    )
    ax.set_yticks(range(len(names)), names, fontsize=SMALL_FONT_SIZE, linespacing=1.0)
    ax.set(
        xlabel=f"Contribution to the log odds\n{DIRECTION_LABEL}",
        ylabel="Cue family" if top is None else "Cue",
    )
    set_heading(ax, "Evidence by cue")
    return ax


def parts(verdict: Verdict, *, ax: AxesLike = None) -> Axes:
    """Plot the score of each channel, shot or track; of more than 24, the 24 largest in magnitude.

    Parameters
    ----------
    verdict : Verdict
        From :func:`arrowts.direction`.
    ax : Axes or Figure, optional
        The drawing target. The default is a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes, with a bar for each part, coloured by its direction.

    Examples
    --------
    >>> import arrowts
    >>> len(arrowts.plot.parts(arrowts.direction("data/simulated.edf")).patches)
    4
    """
    require_type(verdict, Verdict, "verdict")
    all_parts = verdict.parts or (verdict,)
    indices = np.argsort([-abs(part.score) for part in all_parts], stable=True)[:MAX_ROWS]
    selected = [all_parts[index] for index in np.sort(indices)]
    ax = get_axes(ax, get_size_for_rows(len(selected) + 1))
    _draw_bars(ax, [part.score for part in selected], [part.direction for part in selected])
    set_named_ticks(ax.yaxis, [part.name or "all" for part in selected], fontsize=SMALL_FONT_SIZE)
    ax.set(xlabel=f"Score ({verdict.method})\n{DIRECTION_LABEL}", ylabel="Part")
    title = (
        "Score by part"
        if len(selected) == len(all_parts)
        else f"The strongest {len(selected)} of {len(all_parts)} parts"
    )
    set_heading(ax, title, _make_direction_legend(selected), column_count=2)
    return ax


def scales(verdict: Verdict, *, ax: AxesLike = None) -> Axes:
    """Plot the evidence of `auto` on a series, by time scale and by time.

    Parameters
    ----------
    verdict : Verdict
        From :func:`arrowts.direction`, or one of its parts.
    ax : Axes or Figure, optional
        The drawing target. The default is a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes, with a row for each scale. The cells sum to the network's part of the score.

    Examples
    --------
    >>> import arrowts
    >>> arrowts.plot.scales(arrowts.direction("data/sunspots.csv")).get_xlabel()
    'Sample'
    """
    require_type(verdict, Verdict, "verdict")
    if verdict.evidence_map is None:
        raise InputError(
            "this verdict has no evidence_map: method='auto' gives one for a series that fits in one chunk"
        )
    contributions, row_scales, length = verdict.evidence_map
    row_count = 1 + np.flatnonzero(contributions.any(axis=1)).max(initial=0)
    ax, limit = get_axes(ax, (FIGURE_SIZE[0], 2.8)), np.abs(contributions).max() or 1.0
    edges = np.linspace(0, length, contributions.shape[1] + 1), np.arange(row_count + 1) - 0.5
    mesh = ax.pcolormesh(*edges, contributions[:row_count], cmap=DIVERGING_COLOURMAP, vmin=-limit, vmax=limit)
    set_named_ticks(ax.yaxis, row_scales[:row_count])
    ax.set(xlabel="Sample", ylabel="Scale (samples)")
    add_colour_bar(ax, mesh, "Log odds of forward")
    set_heading(ax, "Evidence by scale and time")
    return ax


def has_timeline(verdict: Verdict) -> bool:
    """Return whether the verdict's parts are time intervals."""
    return bool(verdict.parts) and verdict.parts[0].start is not None


def timeline(verdict: Verdict, *, ax: AxesLike = None) -> Axes:
    """Plot the score of each time interval: a clip's shots, or the segments between change points.

    Parameters
    ----------
    verdict : Verdict
        From :func:`arrowts.direction`. Its parts must have a start and a stop.
    ax : Axes or Figure, optional
        The drawing target. The default is a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes, with a bar for each interval, coloured by its direction.

    Examples
    --------
    >>> import numpy as np, arrowts
    >>> x = arrowts.simulate.ar(0.6, 4000, noise="exponential")
    >>> verdict = arrowts.direction(np.r_[x[:2000], x[:1999:-1]])
    >>> len(arrowts.plot.timeline(verdict).patches)
    2
    """
    require_type(verdict, Verdict, "verdict")
    if not has_timeline(verdict):
        raise InputError("this verdict has no time intervals; irreversibility(window=...) makes a timeline")
    ax, intervals = get_axes(ax, (FIGURE_SIZE[0], 2.6)), verdict.parts
    starts, stops, scores = np.array([(part.start, part.stop, part.score) for part in intervals]).T
    colours = [DIRECTION_COLOURS[part.direction] for part in intervals]
    edge_width = 0.8 if len(intervals) <= MAX_OUTLINED_BARS else 0.0
    ax.bar(
        starts, scores, stops - starts, align="edge", color=colours, edgecolor="white", linewidth=edge_width
    )
    draw_reference_line(ax, y=0, linestyle="-")
    limit = 1.1 * np.abs(scores).max() or 1.0
    unit = "Frame" if intervals[0].name.startswith("frames") else "Sample"
    ax.set(xlabel=unit, ylabel="Score (up is forward)", ylim=(-limit, limit))
    set_heading(ax, "Timeline", _make_direction_legend(intervals))
    return ax


def evidence(moment: Moment, *, ax: AxesLike = None) -> Axes:
    """Plot a clip's cumulative evidence by frame, and shade the interval that contributes most.

    Parameters
    ----------
    moment : Moment
        From :func:`arrowts.studies.telling_moment`.
    ax : Axes or Figure, optional
        The drawing target. The default is a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes. A rising curve favours forward.

    Examples
    --------
    >>> import arrowts
    >>> arrowts.plot.evidence(arrowts.studies.telling_moment("data/shaky.mp4")).get_xlabel()
    'Frame'
    """
    require_type(moment, Moment, "moment")
    ax, cumulative = get_axes(ax, (FIGURE_SIZE[0], 2.8)), np.cumsum(moment.evidence)
    ax.plot(cumulative, color=DIRECTION_COLOURS[moment.verdict.direction])
    span = ax.axvspan(moment.frames[0], moment.frames[-1], facecolor=f"{GREY}33", edgecolor=f"{GREY}66")
    draw_reference_line(ax, y=0)
    ax.set(xlabel="Frame", ylabel="Cumulative evidence\n(up is forward)")
    set_heading(ax, "Evidence over time", {"most informative interval": span})
    return ax


def _draw_bars(ax: Axes, values: list[float], directions: list[Direction]) -> None:
    ax.barh(range(len(values)), values, 0.7, color=[DIRECTION_COLOURS[direction] for direction in directions])
    draw_reference_line(ax, x=0, linestyle="-")
    limit = 1.05 * max(map(abs, values)) or 1.0
    ax.set(xlim=(-limit, limit), ylim=(len(values) - 0.4, -0.6))


def _make_direction_legend(verdicts: Sequence[Verdict]) -> dict[str, Any]:
    present = {part.direction for part in verdicts}
    return {
        direction: Patch(color=colour)
        for direction, colour in DIRECTION_COLOURS.items()
        if direction in present
    }
