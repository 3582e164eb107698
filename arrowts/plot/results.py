"""Dispatch from a result's type to its plot function. ``.plot()`` calls this."""

from collections.abc import Callable
from typing import Any

from arrowts import plot
from arrowts._utils.errors import InputError, check_choice
from arrowts.plot import curves, dissipation, groups, maps, scalp, verdicts, words


def result(result: Any, kind: Any = None, **settings: Any) -> Any:
    """Plot a result. ``result.plot(kind, ax=...)`` is the same call.

    Parameters
    ----------
    result : Verdict, Irreversibility, LeadLag, Comparison, Evaluation or Explanation
        The result to plot; or one from ``studies``, such as a Moment or a LagProfile.
    kind : str, optional
        For a Verdict, "timeline", "parts", "cues" or "scales"; for an Irreversibility, "effects",
        "channel_map" or "topomap"; for a Comparison, "comparison", "differences" or "topomap"; for an
        Evaluation, "coverage" or "reliability". The default depends on the result's contents. An
        Explanation takes its clip here. For an EntropyProduction, "currents", "contributions", "entropy" or
        "rates".
    **settings
        For the function of that name, such as ``ax``.

    Returns
    -------
    matplotlib.axes.Axes, or a list of them
        The return value of that function.

    Examples
    --------
    >>> import arrowts
    >>> verdict = arrowts.direction("data/simulated.edf")
    >>> verdict.plot().get_title("left"), verdict.plot("cues").get_title("left")
    ('Score by part', 'Evidence by cue')
    """
    if type(result).__name__ == "Explanation":
        if (clip := settings.pop("clip", kind)) is None:
            raise InputError("an explanation is drawn over its clip: pass that, as in explanation.plot(clip)")
        return words.flow_words(clip, result, **settings)
    plot_functions = {function.__name__: function for function in _list_plot_functions(result)}
    check_choice("kind", kind := next(iter(plot_functions)) if kind is None else kind, plot_functions)
    return plot_functions[kind](result, **settings)


def _list_plot_functions(result: Any) -> list[Callable[..., Any]]:
    """Return the plot functions that accept `result`, with the default first."""
    # Match the type's name, so that plotting a verdict does not import the estimator.
    match type(result).__name__:
        case "Verdict":
            default = verdicts.cues if result.cues and len(result.parts) < 2 else verdicts.parts
            if default is verdicts.cues and result.evidence_map is not None:
                default = verdicts.scales
            has_intervals = verdicts.has_timeline(result) and len(result.parts) > 1
            return [
                verdicts.timeline if has_intervals else default,
                verdicts.cues,
                verdicts.parts,
                verdicts.timeline,
                verdicts.scales,
            ]
        case "Irreversibility":
            columns = list(result.leaves(joint=True))
            is_grid = len(columns) > 1 and len(columns[0].parts) > 1
            return [
                maps.channel_map if is_grid else maps.effects,
                maps.effects,
                maps.channel_map,
                scalp.topomap,
            ]
        case "EntropyProduction":
            kinds = [dissipation.currents, dissipation.contributions, dissipation.entropy, dissipation.rates]
            return kinds[::-1] if result.parts else kinds
        case "Evaluation":
            return [curves.coverage, curves.reliability]
        case "LeadLag":
            return [maps.lead_lag]
        case "Comparison":
            return [groups.comparison, groups.differences, scalp.topomap]
        case "LagProfile":
            return [plot.lag_profile]
        case "RamseyRothman":
            return [plot.bicovariances]
        case "InsideOut":
            return [plot.insideout, scalp.topomap]
        case "Moment":
            return [verdicts.evidence]
    raise InputError(f"no plot is defined for type {type(result).__name__}; for a table, see plot.sweep")
