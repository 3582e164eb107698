"""The layout of every plot, and the data that it draws."""

from itertools import combinations

import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy import ndimage

import arrowts
from arrowts import InputError, plot, simulate, studies
from tests.support import gallery
from tests.support.helpers import make_ball_frames, make_shaky_frames, run_python

PHONE_WIDTH = 360  # CSS pixels


def iter_visible_texts(figure):
    """Yield the titles, labels, legends and ticks that are shown."""
    for ax in [*figure.axes, *(child for parent in figure.axes for child in parent.child_axes)]:
        yield from (ax.title, ax._left_title, *(ax.get_legend().texts if ax.get_legend() else ()))
        for axis in (ax.xaxis, ax.yaxis) if ax.axison else ():
            low, high = sorted(axis.get_view_interval())
            yield axis.label
            for tick in axis.get_major_ticks()[: len(axis.get_majorticklocs())]:
                yield from (tick.label1, tick.label2) if low <= tick.get_loc() <= high else ()


@pytest.mark.parametrize("name", gallery.PLOTS)
@pytest.mark.filterwarnings("error::UserWarning")
def test_labels_are_unclipped_disjoint_and_legible_at_phone_width(name):
    figure = gallery.draw_figure(name)
    FigureCanvasAgg(figure).draw()
    labels = [
        (text, text.get_window_extent())
        for text in iter_visible_texts(figure)
        if text.get_text() and text.get_visible()
    ]
    page = figure.bbox.padded(1)
    assert [text for text, box in labels if not (page.contains(*box.min) and page.contains(*box.max))] == []
    assert [
        (a, b) for (a, p), (b, q) in combinations(labels, 2) if p.padded(-0.5).overlaps(q.padded(-0.5))
    ] == []
    assert min(text.get_fontsize() for text, _ in labels) / 72 * PHONE_WIDTH / figure.get_figwidth() >= 7.5
    for axis in ("x", "y"):  # panels may share one label
        axes_with_ticks = [ax for ax in figure.axes if ax.axison and getattr(ax, f"get_{axis}ticklabels")()]
        assert not axes_with_ticks or any(getattr(ax, f"get_{axis}label")() for ax in axes_with_ticks)
    assert not pyplot.get_fignums()


def test_direction_colours_are_distinct_under_protanopia_and_deuteranopia():
    """Machado, Oliveira and Fernandes (2009), at full severity, on linear light."""
    from matplotlib.colors import to_rgb

    from arrowts.plot.canvas import DIRECTION_COLOURS

    protan = [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]]
    deutan = [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]]
    for matrix in (protan, deutan):
        perceived = [
            np.clip(np.dot(matrix, np.power(to_rgb(c), 2.2)), 0, 1) ** (1 / 2.2)
            for c in DIRECTION_COLOURS.values()
        ]
        assert min(np.linalg.norm(a - b) for a, b in combinations(perceived, 2)) > 0.25


def test_ax_accepts_none_an_axes_or_a_list():
    x = simulate.ar(0.6, 200)
    assert plot.lag_plot(x).figure is pyplot.gcf()
    figure = Figure(figsize=(9, 3))
    left, middle, right = figure.subplots(1, 3)
    assert plot.residuals(x, ax=left) is left
    assert plot.residual_lags(x, ax=[left, middle]) == [left, middle]
    assert all(ax.get_position().x0 > 0.6 for ax in plot.residual_lags(x, ax=right))
    assert (len(figure.axes), figure.get_figwidth()) == (4, 9)
    with pytest.raises(InputError, match="list of 2 Axes"):
        plot.residual_lags(x, ax=[left])


def test_special_characters_in_labels_are_escaped():
    labels = plot.parts(
        arrowts.direction(gallery.make_special_character_recording(), "mmd")
    ).get_yticklabels()
    parsed = [label._preprocess_math(label.get_text()) for label in labels[:5]]
    assert parsed == [(name, False) for name in ("<b>x</b>", "=1+1", "$x_$", r"a\x1b[31m\nb", r"_$\frac$")]


def test_envelope_of_a_long_series_preserves_a_spike():
    x = simulate.noise("uniform", 1_000_000)
    x[123_457] = 50
    indices, y = plot.series(x).lines[0].get_data()
    assert (len(y), y.max(), indices[y.argmax()]) == (2000, 50, 123_000)
    indices, y = plot.series(np.r_[x[200_000:], np.zeros(2_000_000), x]).lines[0].get_data()  # read in chunks
    assert len(y) < 2020
    assert 0 <= 2_923_457 - indices[y.argmax()] < 3800
    assert len(plot.lag_plot(x).collections[0].get_offsets()) <= 4000


def test_a_lag_plot_spans_no_gap():
    x = np.arange(30.0)
    x[10] = np.nan
    points = plot.lag_plot(x, 3).collections[0].get_offsets()
    assert points.tolist() == [[t, t + 3] for t in (*range(7), *range(11, 27))]


def test_bars_and_maps_show_the_values_of_the_result():
    verdict = arrowts.direction("data/sunspots.csv")
    assert sum(bar.get_width() for bar in verdict.plot("cues").patches) == pytest.approx(verdict.score)
    network_score = verdict.score - verdict.details["families"]["residuals"]
    assert verdict.plot().collections[0].get_array().sum() == pytest.approx(network_score)
    bars = arrowts.direction(gallery.make_series_with_reversed_segment()).plot().patches
    assert [(bar.get_x(), bar.get_height() > 0) for bar in bars] == [(0, True), (2000, False), (4000, True)]
    test = arrowts.irreversibility(gallery.EDF, window=10, band=["alpha", "beta"])
    expected = (
        test.to_frame().query("band == 'beta'").pivot(index="channel", columns="start", values="effect")
    )
    assert_allclose(test.plot(band="beta").images[0].get_array(), expected)
    ax = arrowts.lead_lag(simulate.var([[0.5, 0], [0.4, 0.5]], 2000)).plot()
    assert ax.images[0].get_array()[0, 1] > 0
    assert ax.get_ylabel() == "Leading channel"


def test_a_sweep_is_drawn_in_order_of_its_parameter():
    table = studies.accuracy_by_r([2.0, 1.0, 1.4], methods="mmd", runs=10)
    assert_allclose(plot.sweep(table).lines[0].get_xydata(), table.sort_values("r")[["r", "accuracy"]])


def test_flow_masks_and_tracks_match_the_true_motion():
    frames = [np.roll(make_shaky_frames()[0], (-t, 2 * t), (0, 1)) for t in range(5)]
    arrows = plot.flow(np.array(frames), 1).collections[0]
    assert_allclose([np.median(arrows.U), np.median(arrows.V)], [2, -1], atol=0.05)
    scene = simulate.rolling_balls(20, (90, 120), balls=1)
    regions = plot.masks(scene, [4])[1].images[1].get_array()
    assert_allclose(ndimage.center_of_mass(~regions.mask)[::-1], scene.tracks[3:5, 0].mean(axis=0), atol=2)
    paths = [p for p in plot.tracks(scene, 2, 12).collections[0].get_segments() if len(p) == 12]
    assert min(np.abs(np.diff(p - scene.tracks[2:14, 0], axis=0)).max() for p in paths) < 0.5


def test_glyph_arrows_point_in_the_flow_direction():
    arrows = plot.glyph(arrowts.video.motion_descriptors(np.full((24, 24, 2), [-2.0, 0]))[0][0]).collections[
        0
    ]
    assert_allclose([arrows.U, arrows.V], [[-0.5] * 16, [0] * 16], atol=1e-9)


def test_an_explanation_shows_every_occurrence():
    explanation = arrowts.load_model("flow-words").explain(make_ball_frames(0))
    histogram = explanation.plot(make_ball_frames(0))[1]
    assert sum(bar.get_height() for bar in histogram.patches) == sum(len(w.frames) for w in explanation.words)
    with pytest.raises(InputError, match="over its clip"):
        explanation.plot()


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: arrowts.direction(gallery.EDF, "mmd").plot("cues"), "no cues"),
        (lambda: arrowts.direction(gallery.EDF, "mmd").plot("timeline"), "no time intervals"),
        (lambda: arrowts.direction(gallery.EDF, "mmd").plot("pie"), "kind must be one of"),
        (lambda: plot.cues(np.ones(5)), "type Verdict"),
        (lambda: plot.result([]), "no plot is defined for type list"),
        (lambda: plot.flow(gallery.EDF), "needs a video"),
        (lambda: plot.flow(make_shaky_frames(), 39), "at most 38"),
        (lambda: plot.frames(make_shaky_frames(), [40]), "from 0 to 39"),
        (lambda: plot.track_residuals(make_shaky_frames()), "for 50 frames"),
        (lambda: plot.sweep(studies.cumulant_optima()), "no column 'method'"),
        (lambda: plot.glyph([1, 2]), "128 entries"),
        (lambda: plot.lag_plot(np.arange(30), 30), "lag must be"),
    ],
)
def test_invalid_plot_input_raises_a_specific_error(draw, message):
    with pytest.raises(InputError, match=message):
        draw()


def test_direction_does_not_import_matplotlib():
    code = "import sys, arrowts; arrowts.direction('data/sunspots.csv', 'mmd'), arrowts.plot, arrowts.report"
    assert run_python(f"{code}; print('matplotlib' in sys.modules)") == "False"
