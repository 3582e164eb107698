"""Plots against the lag, and of the INSIDEOUT matrix."""

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from arrowts._utils.errors import InputError
from arrowts.plot.canvas import (
    BLUE,
    FIGURE_SIZE,
    GREY,
    SMALL_FONT_SIZE,
    AxesLike,
    add_colour_bar,
    draw_reference_line,
    escape_label,
    get_axes,
    get_line_style,
    require_type,
    set_heading,
    set_named_ticks,
)
from arrowts.reversibility.measures import get_measure
from arrowts.reversibility.result import SIGNIFICANCE_LEVEL
from arrowts.studies.bicovariance import RamseyRothman
from arrowts.studies.lag_profiles import LagProfile
from arrowts.studies.networks import InsideOut

NULL_BAND_ALPHA = 0.25


def lag_profile(profile: LagProfile, *, ax: AxesLike = None) -> Axes:
    """Plot a measure against its lag, over the band of a reversible series.

    Parameters
    ----------
    profile : LagProfile
        From :func:`arrowts.studies.lag_profile`.
    ax : Axes or Figure, optional
        The drawing target. The default is a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes. Filled markers are significant after the correction for all lags.

    Examples
    --------
    >>> from arrowts import plot, studies
    >>> plot.lag_profile(studies.lag_profile("data/sunspots.csv")).get_xlabel()
    'Lag (samples)'
    """
    require_type(profile, LagProfile, "profile")
    ax, measure = get_axes(ax), get_measure(profile.method)
    lags, is_significant = profile.lags, profile.corrected_pvalue <= SIGNIFICANCE_LEVEL
    band = ax.fill_between(
        lags, profile.null_low, profile.null_high, color=GREY, alpha=NULL_BAND_ALPHA, linewidth=0
    )
    ax.plot(lags, profile.statistic, "o-", color=BLUE, markersize=4, markerfacecolor="white")
    (marked,) = ax.plot(
        lags[is_significant], profile.statistic[is_significant], "o", color=BLUE, markersize=4
    )
    draw_reference_line(ax, y=measure.reversible_value)
    ax.set(xlabel="Lag (samples)", ylabel=escape_label(profile.method) + " (%)" * measure.percentage)
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    legend = {"95% null band": band, f"corrected p \N{LESS-THAN OR EQUAL TO} {SIGNIFICANCE_LEVEL}": marked}
    set_heading(ax, "Irreversibility by lag", legend)
    return ax


def bicovariances(result: RamseyRothman, *, ax: AxesLike = None) -> Axes:
    """Plot the standardised bicovariances of a series and of its ARMA residuals.

    Parameters
    ----------
    result : RamseyRothman
        From :func:`arrowts.studies.ramsey_rothman`.
    ax : Axes or Figure, optional
        The drawing target. The default is a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes, with the portmanteau p-values in the legend and lines at two standard deviations.

    Examples
    --------
    >>> from arrowts import plot, simulate, studies
    >>> plot.bicovariances(studies.ramsey_rothman(simulate.ar(0.6, 300), resamples=99)).get_xlabel()
    'Lag (samples)'
    """
    require_type(result, RamseyRothman, "result")
    ax = get_axes(ax)
    curves = {
        f"series, p = {result.pvalue:.2g}": result.z,
        f"residuals, p = {result.residual_pvalue:.2g}": result.residual_z,
    }
    legend = {
        label: ax.plot(result.lags, z, **get_line_style(i))[0] for i, (label, z) in enumerate(curves.items())
    }
    for limit in (-2, 2):
        draw_reference_line(ax, y=limit)
    ax.set(xlabel="Lag (samples)", ylabel="Bicovariance / its standard deviation")
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    set_heading(ax, f"Ramsey-Rothman test, ARMA{result.order}", legend)
    return ax


def insideout(result: InsideOut, lag: int | None = None, *, ax: AxesLike = None) -> Axes:
    """Plot the INSIDEOUT matrix at one lag.

    Parameters
    ----------
    result : InsideOut
        From :func:`arrowts.studies.insideout`.
    lag : int, optional
        By default, the lag with the largest value.
    ax : Axes or Figure, optional
        The drawing target. The default is a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes.

    Examples
    --------
    >>> from arrowts import plot, studies
    >>> plot.insideout(studies.insideout("data/simulated.edf", 3), lag=2).get_title("left")
    'INSIDEOUT at lag 2'
    """
    require_type(result, InsideOut, "result")
    if lag is not None and lag not in result.lags:
        raise InputError(f"lag must be one of {result.lags.tolist()}; got {lag!r}")
    index = int(result.values.argmax()) if lag is None else result.lags.tolist().index(lag)
    ax = get_axes(ax, (FIGURE_SIZE[0], 4.0))
    image = ax.imshow(result.matrices[index], "cividis", aspect="auto", interpolation="nearest", vmin=0)
    set_named_ticks(ax.yaxis, result.channels, 16, max_length=12, fontsize=SMALL_FONT_SIZE)
    set_named_ticks(ax.xaxis, result.channels, 16, max_length=12, fontsize=SMALL_FONT_SIZE, rotation=90)
    ax.set(xlabel="Channel", ylabel="Channel")
    add_colour_bar(ax, image, "Squared difference in information")
    set_heading(ax, f"INSIDEOUT at lag {result.lags[index]}")
    return ax
