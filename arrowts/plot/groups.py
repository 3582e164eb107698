"""Plots of a comparison between two groups."""

import numpy as np
from matplotlib.axes import Axes

from arrowts.plot.canvas import (
    GREY,
    MAX_ROWS,
    AxesLike,
    draw_reference_line,
    escape_label,
    get_axes,
    get_line_style,
    require_type,
    set_heading,
    set_named_ticks,
)
from arrowts.plot.maps import EFFECT_LABEL, draw_intervals
from arrowts.reversibility.groups.result import CORRECTIONS, Comparison
from arrowts.reversibility.measures import get_measure
from arrowts.reversibility.result import SIGNIFICANCE_LEVEL

JITTER = 0.15  # the maximum horizontal offset of a subject within a group
MEAN_HALF_WIDTH = 0.25


def comparison(
    result: Comparison,
    names: tuple[str, str] | None = None,
    *,
    paired: bool | None = None,
    ax: AxesLike = None,
) -> Axes:
    """Plot each subject's effect size or value in the two groups, and each group's mean.

    Parameters
    ----------
    result : Comparison
        From :func:`arrowts.compare`; or one of its ``parts``, ``bands`` or ``channels``.
    names : (str, str), optional
        The group labels. By default, those of the result.
    paired : bool, optional
        Join each subject's two points with a line. By default, if the comparison is paired.
    ax : Axes or Figure, optional
        The drawing target. The default is a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes, with the p-value and the AUC in the title.

    Examples
    --------
    >>> from arrowts import compare, plot, simulate
    >>> names = "gamma", "gaussian"
    >>> a, b = ([simulate.ar(0.6, 300, noise=name, rng=k) for k in range(5)] for name in names)
    >>> plot.comparison(compare(a, b, "skewness"), ("skewed", "Gaussian")).get_xlabel()
    'Group'
    """
    require_type(result, Comparison, "result")
    ax, points = get_axes(ax, (3.8, 3.2)), []
    for index, group in enumerate((result.a, result.b)):
        offsets = np.linspace(-JITTER, JITTER, len(group))
        points.append(
            {subject: (index + x, group[subject]) for subject, x in zip(group, offsets, strict=True)}
        )
        ax.plot(*zip(*points[-1].values(), strict=True), linestyle="", alpha=0.8, **get_line_style(index))
        ax.hlines(np.mean(list(group.values())), index - MEAN_HALF_WIDTH, index + MEAN_HALF_WIDTH, "black")
    if result.paired if paired is None else paired:
        for subject in filter(points[1].__contains__, points[0]):
            ax.plot(
                *zip(points[0][subject], points[1][subject], strict=True), color=GREY, linewidth=0.5, zorder=1
            )
    set_named_ticks(ax.xaxis, names or result.names)
    label, measure = EFFECT_LABEL, get_measure(result.method)
    if result.quantity == "value":
        label = f"{escape_label(result.method, 16)} value".strip().capitalize() + " (%)" * measure.percentage
        if measure.signed:
            draw_reference_line(ax, y=measure.reversible_value)
    ax.set(xlim=(-0.5, 1.5), xlabel="Group", ylabel=f"{label} of each subject")
    title = f"p = {result.pvalue:.2g}, AUC {result.auc:.2f}"
    if result.name:
        pvalue_name = CORRECTIONS[result.correction]
        title = f"{escape_label(result.name, 14)}: {pvalue_name} = {result.corrected_pvalue:.2g}"
    set_heading(ax, title)
    return ax


def differences(result: Comparison, by: str | None = None, *, ax: AxesLike = None) -> Axes:
    """Plot Hedges' g with its 95% interval in each band and channel; of more than 24, the largest 24.

    Parameters
    ----------
    result : Comparison
        From :func:`arrowts.compare`.
    by : {"band", "channel"}, optional
        Plot each band, or each channel, instead of each combination.
    ax : Axes or Figure, optional
        The drawing target. The default is a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes. Filled markers are significant after the comparison's correction.

    Examples
    --------
    >>> from arrowts import compare, plot
    >>> plot.differences(compare([3.1, 2.8, 3.5], [2.0, 2.4, 1.7])).get_xlabel()
    "Hedges' g, with 95% interval"
    """
    require_type(result, Comparison, "result")
    parts = result.get_parts(by)
    largest = np.argsort([-abs(part.effect_size) for part in parts], stable=True)[:MAX_ROWS]
    selected = [parts[index] for index in np.sort(largest)]
    title = " \N{MINUS SIGN} ".join(escape_label(name, 12) for name in result.names)
    ax = draw_intervals(
        ax,
        [part.name or "all" for part in selected],
        [(part.effect_size, part.effect_interval, part.is_significant) for part in selected],
        title if len(selected) == len(parts) else f"{title}: {len(selected)} of {len(parts)}",
        f"{CORRECTIONS[parts[0].correction]} \N{LESS-THAN OR EQUAL TO} {SIGNIFICANCE_LEVEL}",
    )
    ax.set(xlabel="Hedges' g, with 95% interval", ylabel="Channel" if parts[0].band is None else "Band")
    return ax
