"""Plots of an entropy production rate: its currents, its parts, and the entropy along time."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.patches import FancyArrowPatch

from arrowts._utils.errors import InputError
from arrowts.plot import canvas
from arrowts.plot.canvas import BLUE, GREY, SKY, SMALL_FONT_SIZE, AxesLike
from arrowts.reversibility.dissipation.currents import CurrentField
from arrowts.reversibility.dissipation.result import EntropyProduction

MAX_GRAPH_STATES, MAX_ARROWS = 32, 96
MIN_RELATIVE_FLUX = 0.03  # of the largest; smaller arrows are not drawn
MAX_NODE_AREA, MAX_ARROW_WIDTH = 700, 4.0  # square points, and points
MAX_CURVE_POINTS = 4000
SQUARE_FIGURE_SIZE = (4.6, 4.0)


def currents(result: EntropyProduction, *, ax: AxesLike = None) -> Axes:
    """Plot the probability currents, which vanish at equilibrium.

    Parameters
    ----------
    result : EntropyProduction
        For several continuous channels, arrows over the density of the pair that contributes most. For
        states, or the levels of one channel, a graph of the net flux; above 32 states, its matrix.
    ax : Axes or Figure, optional
        Where to draw.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import arrowts
    >>> result = arrowts.entropy_production(arrowts.simulate.flashing_ratchet(1.5, 5000))
    >>> arrowts.plot.currents(result).get_title("left")
    'Net probability flux'
    """
    _require_estimate(result)
    axes = canvas.get_axes(ax, SQUARE_FIGURE_SIZE)
    if result.currents:
        _draw_field(axes, result.currents)
    elif len(result.states) <= MAX_GRAPH_STATES:
        _draw_graph(axes, result)
    else:
        _draw_matrix(axes, result.flux, result.states, f"net flux, {_get_time_unit(result)}")
        axes.set(xlabel="to state", ylabel="from state")
    canvas.set_heading(axes, "Probability current" if result.currents else "Net probability flux")
    return axes


def contributions(result: EntropyProduction, *, ax: AxesLike = None) -> Axes:
    """Plot the part of the rate that each pair of channels, or of states, contributes.

    Parameters
    ----------
    result : EntropyProduction
        The cells of the matrix sum to its value.
    ax : Axes or Figure, optional
        Where to draw.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import arrowts
    >>> result = arrowts.entropy_production(arrowts.simulate.bead_spring([9, 5, 1], 20_000))
    >>> arrowts.plot.contributions(result).get_xlabel()
    'channel'
    """
    _require_estimate(result)
    axes = canvas.get_axes(ax, SQUARE_FIGURE_SIZE)
    noun, labels = (
        ("state", result.states) if result.method == "markov" else ("channel", (*result.contributions,))
    )
    _draw_matrix(axes, result.pairs, labels, result.units)
    axes.set(xlabel=noun, ylabel=noun)
    canvas.set_heading(axes, "Entropy production by pair")
    return axes


def entropy(result: EntropyProduction, *, ax: AxesLike = None) -> Axes:
    """Plot the entropy produced since the first sample. A steady state gives a straight line, with noise.

    Parameters
    ----------
    result : EntropyProduction
        The slope of the dotted line is its value.
    ax : Axes or Figure, optional
        Where to draw.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import arrowts
    >>> result = arrowts.entropy_production(arrowts.simulate.driven_ring(5, 1000))
    >>> arrowts.plot.entropy(result).get_ylabel()
    'entropy (nats)'
    """
    _require_estimate(result)
    axes, stride = canvas.get_axes(ax), -(-len(result.times) // MAX_CURVE_POINTS)
    axes.plot(result.times[::stride], result.entropy[::stride], color=BLUE, linewidth=1.2)
    axes.plot(result.times[[0, -1]], result.entropy[[0, -1]], ":", color=GREY, linewidth=1, zorder=1)
    axes.set(xlabel=_get_time_label(result), ylabel="entropy (nats)")
    canvas.set_heading(axes, "Cumulative entropy")
    return axes


def rates(result: EntropyProduction, *, ax: AxesLike = None) -> Axes:
    """Plot the rate of each window, epoch or band, with its 95% interval.

    Parameters
    ----------
    result : EntropyProduction
        With windows or epochs, each band is a curve along time.
    ax : Axes or Figure, optional
        Where to draw.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import arrowts
    >>> result = arrowts.entropy_production(arrowts.simulate.bead_spring([10, 1], 20_000), window=50)
    >>> arrowts.plot.rates(result).get_xlabel()
    'time (s)'
    """
    canvas.require_type(result, EntropyProduction, "result")
    axes, leaves, legend = canvas.get_axes(ax), list(result.leaves()), {}
    has_times = bool(result.parts) and leaves[0].start is not None
    for index, band in enumerate(dict.fromkeys(leaf.band for leaf in leaves)):
        parts, style = [leaf for leaf in leaves if leaf.band == band], canvas.get_line_style(index)
        x = [((part.start or 0) + (part.stop or 0)) / 2 if has_times else index for part in parts]
        (line,) = axes.plot(x, [part.value for part in parts], linewidth=1, **style)
        segments = [
            [(at, part.interval[0]), (at, part.interval[1])] for at, part in zip(x, parts, strict=True)
        ]
        axes.add_collection(LineCollection(segments, colors=style["color"], linewidths=1.5, alpha=0.5))
        if band and has_times:
            legend[canvas.escape_label(band)] = line
    if not has_times:
        canvas.set_named_ticks(axes.xaxis, [leaf.band or "all" for leaf in leaves])
        axes.set_xlim(-0.5, len(leaves) - 0.5)
    canvas.draw_reference_line(axes, y=0)
    axes.set(xlabel=_get_time_label(result) if has_times else "band", ylabel=f"rate ({result.units})")
    canvas.set_heading(axes, "Entropy production", legend)
    return axes


def _require_estimate(result: EntropyProduction) -> None:
    canvas.require_type(result, EntropyProduction, "result")
    if not result.samples:
        raise InputError(f"this part has no estimate to plot. {result.reason}")


def _get_time_label(result: EntropyProduction) -> str:
    return "time (s)" if result.units == "nats/s" else "time (samples)"


def _get_time_unit(result: EntropyProduction) -> str:
    return "per second" if result.units == "nats/s" else "per step"


def _format_state(state: Any) -> str:
    if isinstance(state, tuple):
        return ",".join(map(_format_state, state))
    return f"{state:.3g}" if isinstance(state, float) else str(state)


def _draw_field(axes: Axes, field: CurrentField) -> None:
    mesh = axes.contourf(field.x, field.y, field.density.T, 8, cmap="Blues")
    # In cells, so that arrows follow the flow whatever the units of the two channels.
    cell_sizes = np.array([field.x[1] - field.x[0], field.y[1] - field.y[0]])
    longest = np.linalg.norm(field.current / cell_sizes, axis=-1).max()
    if longest > 0:
        arrows = 1.4 * field.current.T / longest
        axes.quiver(
            field.x, field.y, *arrows, angles="xy", scale_units="xy", scale=1, pivot="middle", minlength=0
        )
    mesh.set_clim(0, 1.6 * field.density.max())  # light enough for black arrows
    canvas.add_colour_bar(axes, mesh, "probability density")
    x_label, y_label = (
        f"channel {name}" if name.isdigit() else canvas.escape_label(name) for name in field.channels
    )
    axes.set(xlabel=x_label, ylabel=y_label)


def _draw_graph(axes: Axes, result: EntropyProduction) -> None:
    """Put the states on a circle, clockwise from the top. A node's area is its probability."""
    count, flux = len(result.states), result.flux
    angles = 2 * np.pi * np.arange(count) / count
    points = np.c_[np.sin(angles), np.cos(angles)]
    areas = MAX_NODE_AREA * min(1, (8 / count) ** 2) * result.probabilities / result.probabilities.max()
    axes.scatter(points[:, 0], points[:, 1], s=areas, color=SKY, zorder=2)
    for state, (x, y) in zip(result.states, points * 1.3, strict=True):
        label = canvas.escape_label(_format_state(state), 12)
        axes.text(x, y, label, ha="center", va="center", fontsize=SMALL_FONT_SIZE)
    for index in np.argsort(-flux, axis=None)[:MAX_ARROWS]:
        source, target = divmod(int(index), count)
        if flux[source, target] > MIN_RELATIVE_FLUX * flux.max():
            width = MAX_ARROW_WIDTH * min(1, 12 / count) * flux[source, target] / flux.max()
            shrink_source, shrink_target = np.sqrt(areas[[source, target]]) / 2 + 1
            style = {"arrowstyle": "-|>", "mutation_scale": 7 + 2 * width, "linewidth": width, "color": BLUE}
            axes.add_patch(
                FancyArrowPatch(
                    points[source],
                    points[target],
                    shrinkA=shrink_source,
                    shrinkB=shrink_target,
                    joinstyle="miter",
                    **style,
                )
            )
    axes.set(xlim=(-1.5, 1.5), ylim=(-1.45, 1.45), aspect="equal", xticks=[], yticks=[])
    axes.set(
        xlabel=f"widest arrow: {flux.max():.2g} {_get_time_unit(result)}", ylabel="disc area: probability"
    )
    axes.spines[:].set_visible(False)


def _draw_matrix(axes: Axes, matrix: np.ndarray, labels: tuple[Any, ...], unit: str) -> None:
    limit = np.abs(matrix).max() or 1.0
    image = axes.imshow(matrix, cmap=canvas.DIVERGING_COLOURMAP, vmin=-limit, vmax=limit, aspect="auto")
    names = list(map(_format_state, labels))
    canvas.set_named_ticks(axes.xaxis, names, 16, rotation=90 if max(map(len, names)) > 2 else 0)
    canvas.set_named_ticks(axes.yaxis, names, 16)
    canvas.add_colour_bar(axes, image, unit)
