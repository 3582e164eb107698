"""Scalp maps, through MNE."""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import FigureBase
from matplotlib.ticker import MaxNLocator

from arrowts._utils.errors import InputError, check_choice
from arrowts.io.channels.sensors import SensorLayout, locate_sensors
from arrowts.plot.canvas import (
    BLUE,
    DIVERGING_COLOURMAP,
    SMALL_FONT_SIZE,
    WIDE_FIGURE_WIDTH,
    AxesLike,
    escape_label,
    make_panels,
)
from arrowts.reversibility.groups.result import CORRECTIONS, Comparison
from arrowts.reversibility.measures import get_measure
from arrowts.reversibility.result import SIGNIFICANCE_LEVEL, Irreversibility

MAX_COLUMNS = 3
SEQUENTIAL_COLOURMAP = LinearSegmentedColormap.from_list(
    "arrowts-effect", ["white", BLUE]
)  # black sensors stay visible
PANEL_SIZE, COLOUR_BAR_HEIGHT, MIN_WIDTH = 1.9, 1.0, 3.4  # inches
POSITION_JITTER = 1e-6  # metres
COMPARISON_LABELS = {"effect_size": "Hedges' g", "statistic": "t", "difference": "Difference"}


class _ScalpData(NamedTuple):
    """A table with `band`, `channel`, `number` and `is_marked`; and the centre of a diverging scale."""

    table: Any
    label: str
    centre: float | None
    mark_label: str | None = None


def topomap(
    result: Any,
    quantity: str | None = None,
    *,
    band: str | None = None,
    montage: Any = None,
    ax: AxesLike = None,
) -> Axes | list[Axes]:
    """Plot a scalp map for each band, on one colour scale, with the significant channels marked.

    It needs MNE. Channels without a position are omitted, and the label counts them.

    Parameters
    ----------
    result : Irreversibility, Comparison, InsideOut or DataFrame
        A result with several channels, or a result table. Windows, lags and subjects are averaged, and such
        a mean has no marks.
    quantity : str, optional
        Of a test or a table, "effect" (the default) or "value". Of a comparison, "effect_size" (the default),
        "statistic" or "difference".
    band : str, optional
        The one band to plot.
    montage : str, path or MNE object, optional
        The sensors' positions: the name of a montage in MNE, a file of positions, a recording that has them,
        or an MNE montage, ``Info`` or ``Raw``. By default, the channels' names in the 10-05 system.
    ax : Axes, Figure or list of Axes, optional
        The drawing target. The default is a new figure.

    Returns
    -------
    matplotlib.axes.Axes, or a list of them
        The axes of each band, if there are several.

    Examples
    --------
    >>> import pandas as pd, arrowts
    >>> names = ["Fz", "C3", "C4", "Pz", "Oz"]
    >>> series = [arrowts.simulate.ar(0.6, 500, noise="gamma", rng=seed) for seed in range(5)]
    >>> eeg = pd.DataFrame(dict(zip(names, series)))
    >>> len(arrowts.plot.topomap(arrowts.irreversibility(eeg, "skewness")).images)
    1
    """
    data = _extract_data(result, quantity)
    table = data.table.dropna(subset=["channel", "number"])
    if table.empty:
        raise InputError("a scalp map needs a result for each channel; this one has none")
    bands = list(dict.fromkeys(table.band.fillna("")))
    if band is not None:
        check_choice("band", band, bands)
    bands = bands if band is None else [band]
    rows = [table[table.band.fillna("") == name] for name in bands]
    layouts = [locate_sensors(part.channel.tolist(), montage) for part in rows]
    omitted_count = max(len(part) - len(layout.indices) for part, layout in zip(rows, layouts, strict=True))
    rows = [part.iloc[layout.indices] for part, layout in zip(rows, layouts, strict=True)]
    numbers = np.concatenate([part.number for part in rows])
    if data.centre is None:
        style = {"cmap": SEQUENTIAL_COLOURMAP, "vlim": (0.0, max(numbers.max(), 0.0) or 1.0)}
    else:
        radius = np.abs(numbers - data.centre).max() or 1.0
        style = {"cmap": DIVERGING_COLOURMAP, "vlim": (data.centre - radius, data.centre + radius)}
    panels = _make_map_panels(ax, len(bands))
    for panel, name, part, layout in zip(panels, bands, rows, layouts, strict=True):
        image = _draw_map(panel, part, layout, style)
        panel.set_title(escape_label(name, 18), fontsize="medium", fontweight="bold")
    lines = [data.label]
    lines += [f"White dots: {data.mark_label} \N{LESS-THAN OR EQUAL TO} {SIGNIFICANCE_LEVEL}"] * bool(
        data.mark_label
    )
    lines += [f"Channels without a position: {omitted_count}"] * bool(omitted_count)
    colour_bar = panels[0].figure.colorbar(
        image, ax=panels, location="bottom", shrink=0.7, aspect=25, ticks=MaxNLocator(4)
    )
    colour_bar.set_label("\n".join(lines), fontsize=SMALL_FONT_SIZE)
    colour_bar.ax.tick_params(labelsize=SMALL_FONT_SIZE)
    return panels[0] if len(panels) == 1 else panels


def _make_map_panels(ax: AxesLike, count: int) -> list[Axes]:
    if not (ax is None or isinstance(ax, Axes | FigureBase)):
        return make_panels(ax, (1, count))
    row_count = math.ceil(count / MAX_COLUMNS)
    column_count = math.ceil(count / row_count)
    width = min(max(PANEL_SIZE * column_count, MIN_WIDTH), WIDE_FIGURE_WIDTH)
    height = row_count * min(width / column_count + 0.1, 2.6) + COLOUR_BAR_HEIGHT
    panels = make_panels(ax, (row_count, column_count), (width, height))
    for unused in panels[count:]:
        unused.set_axis_off()
    return panels[:count]


def _draw_map(ax: Axes, rows: Any, layout: SensorLayout, style: dict[str, Any]) -> Any:
    import mne
    from scipy.spatial import QhullError

    marker_size = float(np.clip(36 / len(rows) ** 0.5, 2.5, 6))
    marker = {
        "marker": "o",
        "markerfacecolor": "white",
        "markeredgecolor": "black",
        "markersize": marker_size,
    }
    draw = partial(
        mne.viz.plot_topomap,
        rows.number.to_numpy(float),
        mask=rows.is_marked.to_numpy(bool),
        mask_params=marker | {"linewidth": 0, "markeredgewidth": marker_size / 7},
        contours=0,
        res=128,
        axes=ax,
        show=False,
        **style,
    )
    with mne.use_log_level("error"):
        try:
            return draw(layout.info)[0]
        except QhullError:  # sensors on one circle, such as Fz, C3, C4 and Pz, have no unique triangulation
            info, rng = layout.info.copy(), np.random.default_rng(0)
            for channel in info["chs"]:
                channel["loc"][:3] += rng.normal(0, POSITION_JITTER, 3)
            return draw(info)[0]


def _extract_data(result: Any, quantity: str | None) -> _ScalpData:
    if isinstance(result, Comparison):
        check_choice("quantity", quantity := quantity or "effect_size", COMPARISON_LABELS)
        table = result.to_frame()
        table = table.assign(number=table[quantity], is_marked=table.corrected_pvalue <= SIGNIFICANCE_LEVEL)
        names = " \N{MINUS SIGN} ".join(escape_label(name, 14) for name in result.names)
        columns = ["band", "channel", "number", "is_marked"]
        return _ScalpData(
            table.reindex(columns=columns),
            f"{COMPARISON_LABELS[quantity]}, {names}",
            0.0,
            CORRECTIONS[result.correction],
        )
    if not (hasattr(result, "columns") or hasattr(result, "to_frame")):
        raise InputError(
            f"result must be a test, a comparison or a result table; got {type(result).__name__}"
        )
    table = result if hasattr(result, "columns") else result.to_frame()
    if not (available := [name for name in ("effect", "value") if name in table]):
        raise InputError(
            f"a scalp map needs an effect or a value for each channel; {type(result).__name__} has none"
        )
    check_choice("quantity", quantity := quantity or available[0], available)
    method = str(table.method.dropna().iloc[0]) if "method" in table and table.method.notna().any() else ""
    measure = get_measure(method := getattr(result, "method", "") if table is not result else method)
    table = table.reindex(columns=["band", "channel", "subject", "samples", "qvalue", quantity])
    table = table[(table.samples != 0) & np.isfinite(table[quantity].astype(float))].dropna(subset="channel")
    is_single_test = isinstance(result, Irreversibility) and not table.duplicated(["band", "channel"]).any()
    # Each subject has equal weight, however many runs it has.
    keys = {"sort": False, "dropna": False, "as_index": False}
    means = table.groupby(["band", "channel", "subject"], **keys)[[quantity, "qvalue"]].mean()
    means = means.groupby(["band", "channel"], **keys)[[quantity, "qvalue"]].mean().astype({"band": object})
    means = means.assign(
        number=means[quantity], is_marked=is_single_test & (means.qvalue <= SIGNIFICANCE_LEVEL)
    )
    label = "Effect size" if quantity == "effect" else f"{escape_label(method)} value".strip().capitalize()
    centre = (
        measure.reversible_value
        if quantity == "value" and (measure.signed or means.number.min() < 0)
        else None
    )
    return _ScalpData(
        means, label if is_single_test else f"Mean {label.lower()}", centre, "q" if is_single_test else None
    )
