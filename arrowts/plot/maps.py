"""Plots of irreversibility tests: by channel, band and window, and between channels."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from arrowts._utils.errors import InputError
from arrowts.plot.canvas import (
    BLUE,
    DIVERGING_COLOURMAP,
    FIGURE_SIZE,
    GREY,
    INTERVAL_ALPHA,
    MAX_ROWS,
    SMALL_FONT_SIZE,
    AxesLike,
    add_colour_bar,
    draw_reference_line,
    escape_label,
    get_axes,
    get_line_style,
    get_size_for_rows,
    require_type,
    set_heading,
    set_named_ticks,
)
from arrowts.reversibility.lead_lag_matrix import LeadLag
from arrowts.reversibility.result import SIGNIFICANCE_LEVEL, Irreversibility

SIGNIFICANT_LABEL = f"q \N{LESS-THAN OR EQUAL TO} {SIGNIFICANCE_LEVEL}"
MAX_MARKED_CELLS = 64  # cells per side; the markers would cover smaller cells
EFFECT_LABEL = "Effect size"


def effects(test: Irreversibility, *, joint: bool = False, ax: AxesLike = None) -> Axes:
    """Plot each effect size with its 95% interval; of more than 24, the largest 24.

    Parameters
    ----------
    test : Irreversibility
        From :func:`arrowts.irreversibility`.
    joint : bool
        Plot the joint tests over all channels. Windows then form a curve against time.
    ax : Axes or Figure, optional
        The drawing target. The default is a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes. Filled markers have a q-value of at most 0.05.

    Examples
    --------
    >>> import arrowts
    >>> arrowts.plot.effects(arrowts.irreversibility("data/simulated.edf")).get_ylabel()
    'Channel'
    """
    require_type(test, Irreversibility, "test")
    leaves = list(test.leaves(joint=joint))
    if leaves[0].start is not None and (joint or len({leaf.channel for leaf in leaves}) == 1):
        return _draw_effects_over_time(leaves, get_axes(ax))
    selected = [
        leaves[i] for i in np.sort(np.argsort([-leaf.effect for leaf in leaves], stable=True)[:MAX_ROWS])
    ]
    names = [
        " ".join(filter(None, (leaf.band, _format_time_range(leaf), leaf.channel))) or "all"
        for leaf in selected
    ]
    rows = [(leaf.effect, leaf.interval, leaf.qvalue <= SIGNIFICANCE_LEVEL) for leaf in selected]
    title = (
        "Irreversibility"
        if len(selected) == len(leaves)
        else f"The largest {len(selected)} of {len(leaves)} effects"
    )
    ax = draw_intervals(ax, names, rows, title, SIGNIFICANT_LABEL)
    ax.set(
        xlabel=f"{EFFECT_LABEL}, with 95% interval", ylabel="Channel" if selected[0].band is None else "Band"
    )
    return ax


def draw_intervals(
    ax: AxesLike,
    names: list[str],
    rows: list[tuple[float, tuple[float, float], bool]],
    title: str,
    mark_label: str,
) -> Axes:
    """Draw a forest plot. Each of `rows` is an estimate, its interval, and whether it is significant."""
    ax = get_axes(ax, get_size_for_rows(len(rows)))
    for index, (estimate, interval, is_significant) in enumerate(rows):
        colour = BLUE if is_significant else GREY
        ax.plot(interval, (index, index), color=colour)
        ax.plot(estimate, index, "o", color=colour, markerfacecolor=colour if is_significant else "white")
    set_named_ticks(ax.yaxis, names, fontsize=SMALL_FONT_SIZE)
    draw_reference_line(ax, x=0)
    ax.set_ylim(len(rows) - 0.4, -0.6)
    legend = {
        mark_label: _make_legend_marker(BLUE, BLUE),
        "not significant": _make_legend_marker(GREY, "white"),
    }
    set_heading(ax, title, legend)
    return ax


def _draw_effects_over_time(leaves: list[Irreversibility], ax: Axes) -> Axes:
    legend = {}
    for index, band in enumerate(dict.fromkeys(leaf.band for leaf in leaves)):
        rows = [
            (_get_centre_time(leaf), leaf.effect, *leaf.interval, leaf.qvalue)
            for leaf in leaves
            if leaf.band == band
        ]
        time, effect, low, high, qvalue = np.array(rows).T
        style = get_line_style(index)
        ax.fill_between(time, low, high, color=style["color"], alpha=INTERVAL_ALPHA, linewidth=0)
        (line,) = ax.plot(time, effect, markevery=(qvalue <= SIGNIFICANCE_LEVEL).tolist(), **style)
        legend[escape_label(band or "all frequencies")] = line
    draw_reference_line(ax, y=0)
    ax.set(xlabel="Time (s, or samples without a rate)", ylabel=f"{EFFECT_LABEL}, with 95% interval")
    set_heading(ax, f"Irreversibility; marked where {SIGNIFICANT_LABEL}", legend if leaves[0].band else None)
    return ax


def channel_map(test: Irreversibility, band: str | None = None, *, ax: AxesLike = None) -> Axes:
    """Plot a heat map of effect size by channel and time, or by channel and band if there are no windows.

    Parameters
    ----------
    test : Irreversibility
        Computed with ``window=``, ``epochs=`` or ``band=``.
    band : str, optional
        The band whose windows are plotted. The default is the first.
    ax : Axes or Figure, optional
        The drawing target. The default is a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes. Up to 64 cells per side, those with a q-value of at most 0.05 are marked.

    Examples
    --------
    >>> import arrowts
    >>> test = arrowts.irreversibility("data/simulated.edf", window=5)
    >>> arrowts.plot.channel_map(test).images[0].get_array().shape
    (4, 4)
    """
    require_type(test, Irreversibility, "test")
    columns = list(test.leaves(joint=True))
    bands, has_windows = list(dict.fromkeys(column.band for column in columns)), columns[0].start is not None
    if band is not None and band not in bands:
        raise InputError(f"test has no band {band!r}; it has {', '.join(filter(None, bands)) or 'none'}")
    if has_windows or band:
        columns = [column for column in columns if column.band == (band or bands[0])]
    cells = [column.parts or (column,) for column in columns]
    effect = np.array([[leaf.effect if leaf.samples else np.nan for leaf in column] for column in cells]).T
    ax = get_axes(ax, (FIGURE_SIZE[0], get_size_for_rows(len(effect))[1] + 0.3))
    image = ax.imshow(
        effect, "cividis", aspect="auto", interpolation="nearest", vmin=0, vmax=_get_colour_limit(effect)
    )
    legend = _mark_significant_cells(
        ax, np.array([[leaf.qvalue <= SIGNIFICANCE_LEVEL for leaf in column] for column in cells]).T
    )
    set_named_ticks(
        ax.yaxis, [leaf.channel or "all" for leaf in cells[0]], max_length=14, fontsize=SMALL_FONT_SIZE
    )
    names = [f"{column.start:.6g}" if has_windows else column.band or "all" for column in columns]
    set_named_ticks(ax.xaxis, names, 6, max_length=10, fontsize=SMALL_FONT_SIZE)
    ax.set(xlabel="Start (s, or samples without a rate)" if has_windows else "Band", ylabel="Channel")
    add_colour_bar(ax, image, EFFECT_LABEL)
    set_heading(
        ax,
        "Irreversibility" + (f", {escape_label(columns[0].band)}" if has_windows and bands[0] else ""),
        legend,
    )
    return ax


def lead_lag(result: LeadLag, *, ax: AxesLike = None) -> Axes:
    """Plot the lead-lag matrix. A positive cell means that its row's channel leads its column's.

    Parameters
    ----------
    result : LeadLag
        From :func:`arrowts.lead_lag`.
    ax : Axes or Figure, optional
        The drawing target. The default is a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes. Up to 64 channels, pairs with a q-value of at most 0.05 are marked.

    Examples
    --------
    >>> import arrowts
    >>> result = arrowts.lead_lag(arrowts.simulate.var([[0.5, 0], [-0.4, 0.5]], 2000))
    >>> arrowts.plot.lead_lag(result).images[0].get_array().shape
    (2, 2)
    """
    require_type(result, LeadLag, "result")
    ax, limit = get_axes(ax, (FIGURE_SIZE[0], 4.2)), _get_colour_limit(np.abs(result.lead))
    image = ax.imshow(
        result.lead, DIVERGING_COLOURMAP, aspect="auto", interpolation="nearest", vmin=-limit, vmax=limit
    )
    legend = _mark_significant_cells(ax, result.qvalue <= SIGNIFICANCE_LEVEL)
    set_named_ticks(ax.yaxis, result.channels, 20, max_length=12, fontsize=SMALL_FONT_SIZE)
    set_named_ticks(ax.xaxis, result.channels, 20, max_length=12, fontsize=SMALL_FONT_SIZE, rotation=90)
    ax.set(xlabel="Following channel", ylabel="Leading channel")
    add_colour_bar(ax, image, "Lead of the row over the column")
    set_heading(ax, "Lead and lag", legend)
    return ax


def _mark_significant_cells(ax: Axes, significant_mask: Any) -> dict[str, Any] | None:
    if max(significant_mask.shape) > MAX_MARKED_CELLS:
        return None
    y, x = np.nonzero(significant_mask)
    marker_size = float(np.clip(100 / max(significant_mask.shape), 2, 5))
    ax.plot(
        x,
        y,
        "o",
        markersize=marker_size,
        markerfacecolor="white",
        color="black",
        markeredgewidth=marker_size / 7,
    )
    return {SIGNIFICANT_LABEL: _make_legend_marker("black", "white")}


def _make_legend_marker(edge: str, face: str) -> Line2D:
    return Line2D([], [], linestyle="", marker="o", markersize=5, color=edge, markerfacecolor=face)


def _get_colour_limit(values: Any) -> float:
    return float(np.nanmax(values, initial=0.0)) or 1.0


def _get_centre_time(test: Irreversibility) -> float:
    return ((test.start or 0.0) + (test.stop or 0.0)) / 2


def _format_time_range(test: Irreversibility) -> str:
    return "" if test.start is None else f"{test.start:g}-{test.stop:g}"
