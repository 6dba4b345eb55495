"""The displays draw the data they are given, and users' names as written."""

import io
import pickle
import subprocess
import sys

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits
from sklearn.exceptions import NotFittedError

from sc_estimators import CapacityProbe, EpsilonClusterer, JSOverlapScorer
from sc_estimators.plots import (
    CapacityDisplay,
    ClusterSizeDisplay,
    EpsilonCurveDisplay,
    OverlapDisplay,
    SaturationDisplay,
)

matplotlib.use("Agg")
# Whether a font has 猫 depends on the machine.
pytestmark = pytest.mark.filterwarnings("error::UserWarning", "ignore:Glyph 29483")

NAMES = ["a.b", "$x$", r"$\frac$", "<b>x</b>", "_x", "=1+1", "猫"]
X, y = (part[:400] for part in load_digits(return_X_y=True))


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def texts(artists):
    return [artist.get_text() for artist in artists]


def assert_fits(figure):
    figure.savefig(io.BytesIO(), format="raw")
    drawn, page = figure.get_tightbbox(), figure.bbox_inches.padded(0.01)
    assert page.contains(*drawn.min) and page.contains(*drawn.max)


def band(collection, x):
    vertices = collection.get_paths()[0].vertices
    heights = vertices[vertices[:, 0] == x, 1]
    return heights.min(), heights.max()


def scores(n, top=0.9):
    accuracy = top - 0.3 / np.arange(1, n + 1)
    return {"accuracy": accuracy, "low": accuracy - 0.02, "high": accuracy + 0.01}


def curves(grids, top=0.9):
    return pd.concat(
        pd.DataFrame({"family": family, "capacity": grid, **scores(len(grid), top)})
        for family, grid in grids.items()
    )


def test_import_loads_neither_matplotlib_nor_torch():
    code = "import sys, sc_estimators.plots; assert not {'matplotlib', 'torch'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("display", "estimator"),
    [
        (OverlapDisplay, JSOverlapScorer()),
        (ClusterSizeDisplay, EpsilonClusterer()),
        (CapacityDisplay, CapacityProbe()),
    ],
)
def test_unfitted_estimator_raises(display, estimator):
    with pytest.raises(NotFittedError):
        display.from_estimator(estimator)


@pytest.mark.parametrize(
    ("display", "message"),
    [
        (OverlapDisplay(np.eye(3), ["a", "b"]), r"\(3, 3\) for 2 classes"),
        (OverlapDisplay(np.ones((2, 3)), ["a", "b"]), "square"),
        (ClusterSizeDisplay([]), "not empty"),
        (ClusterSizeDisplay([[1, 2]]), "one-dimensional"),
        (ClusterSizeDisplay([1, 0]), "one is 0"),
        (ClusterSizeDisplay([1, np.nan]), "one is nan"),
        (EpsilonCurveDisplay([1, 2], [5, 4], [5]), "one length"),
        (CapacityDisplay(curves({"mlp": [1]}).drop(columns="low")), r"lacks \['low'\]"),
        (CapacityDisplay(curves({"mlp": [1]}), None, scores(2)), r"lacks \['n_train'\]"),
        (CapacityDisplay(curves({"mlp": [1]}), {"mlp": 3}), "'mlp' is 3"),
        (CapacityDisplay([]), "empty"),
    ],
)
def test_wrong_data_raises_before_a_figure_opens(display, message):
    with pytest.raises(ValueError, match=message):
        display.plot()
    assert not plt.get_fignums()


@pytest.mark.parametrize(
    "display",
    [
        OverlapDisplay([[1, 0.3], [0.3, 1]], ["a", "b"]),
        ClusterSizeDisplay([1]),
        EpsilonCurveDisplay([1], [2], [2]),
        CapacityDisplay(curves({"mlp": [1]})),
    ],
)
def test_draws_on_the_axes_given(display):
    figure, ax = plt.subplots()
    assert display.plot(ax) is display
    assert np.ravel(display.ax_).tolist() == [ax] and display.figure_ is figure
    assert len(plt.get_fignums()) == 1


def test_overlap_is_scaled_and_printed_without_its_diagonal():
    scorer = JSOverlapScorer()
    scorer.classes_ = np.array(["a", "b", "c"])
    scorer.overlap_ = np.array([[1, 0.26, np.nan], [0.26, 1, np.nan], [np.nan] * 3])
    display = OverlapDisplay.from_estimator(scorer)
    assert_array_equal(display.image_.get_array().filled(np.nan), scorer.overlap_)
    assert display.image_.get_clim() == (0, 0.3)
    assert {at: t.get_text() for at, t in display.texts_.items()} == {
        (0, 1): "0.26",
        (1, 0): "0.26",
    }
    assert display.ax_.patches[0].get_hatch()
    assert display.ax_.get_xlabel() == "Unscored classes (hatched): 1"
    assert_fits(display.figure_)


def test_of_many_classes_those_that_overlap_most_are_shown():
    overlap = np.eye(1000)
    for a, b, value in [(900, 7, 0.5), (30, 31, 0.4), (1, 2, 0.1)]:
        overlap[a, b] = overlap[b, a] = value
    overlap[0] = overlap[:, 0] = np.nan
    display = OverlapDisplay(overlap, range(1000)).plot(max_classes=4)
    assert texts(display.ax_.get_yticklabels()) == ["7", "30", "31", "900"]
    assert display.image_.get_array()[0, 3] == 0.5
    assert "4 of 1,000" in display.ax_.get_title()
    assert display.ax_.get_xlabel() == "Unscored classes (not shown): 1"

    display.plot(max_classes=None)
    assert display.image_.get_array().shape == (1000, 1000)
    assert len(display.ax_.get_xticks()) <= 50 and not display.texts_
    with pytest.raises(ValueError, match="max_classes"):
        display.plot(max_classes=0)


def test_class_names_stay_text_and_long_ones_fit():
    display = OverlapDisplay(np.eye(8), [*NAMES, "start" + "W\n" * 500 + "end"]).plot()
    assert_fits(display.figure_)
    for labels in (display.ax_.get_xticklabels(), display.ax_.get_yticklabels()):
        *names, long = texts(labels)
        assert names == NAMES and not any(label.get_parse_math() for label in labels)
        assert long.startswith("start") and long.endswith("end")
    assert display.ax_.get_position().width > 0.4


def test_a_character_that_the_font_lacks_comes_from_another():
    # Of matplotlib's own fonts, only STIX has this script g. A missing glyph warns.
    assert_fits(OverlapDisplay(np.eye(2), ["\N{SCRIPT SMALL G}", "b"]).plot().figure_)


def test_cluster_sizes_are_counted():
    clusterer = EpsilonClusterer(eps=3.0).fit([[0], [1], [2], [10], [20]])
    display = ClusterSizeDisplay.from_estimator(clusterer)
    assert display.markers_.get_xydata().tolist() == [[1, 2], [3, 1]]
    assert display.ax_.get_xscale() == "linear"


def test_a_million_heavy_tailed_sizes_get_log_axes():
    display = ClusterSizeDisplay(np.repeat([1, 2, 5000], [900_000, 99_999, 1])).plot()
    assert display.markers_.get_xydata().tolist() == [[1, 900_000], [2, 99_999], [5000, 1]]
    assert display.ax_.get_xscale() == display.ax_.get_yscale() == "log"
    assert display.ax_.get_ylim()[0] < 1
    assert_fits(display.figure_)


def test_epsilon_curve_is_sorted_and_bracketed():
    display = EpsilonCurveDisplay([3, 1, 2], [20, 90, 50], [15, 90, 48], chosen_eps=1.5).plot()
    assert display.line_.get_xydata().tolist() == [[1, 90], [2, 50], [3, 20]]
    assert band(display.bracket_, 3) == (15, 20)
    assert display.chosen_line_.get_xdata()[0] == 1.5
    assert display.ax_.get_ylim()[0] == 0
    assert_fits(display.figure_)


@pytest.mark.parametrize("is_fitted", [False, True])
@pytest.mark.parametrize("params", [{}, {"eps": 21.0}, {"n_clusters": 200}])
def test_epsilon_curve_matches_fits_and_leaves_the_clusterer_alone(params, is_fitted):
    clusterer = EpsilonClusterer(**params)
    before = pickle.dumps(clusterer.fit(X, y) if is_fitted else clusterer)
    display = EpsilonCurveDisplay.from_estimator(clusterer, X, y, eps_values=[30, 20])
    assert pickle.dumps(clusterer) == before
    fits = [EpsilonClusterer(eps).fit(X, y) for eps in (20, 30)]
    assert display.line_.get_ydata().tolist() == [fit.n_clusters_ for fit in fits]
    assert display.lower_bounds.tolist() == [fit.lower_bound_ for fit in fits]
    assert display.chosen_eps == clusterer.fit(X, y).eps_


def test_capacity_has_a_panel_for_each_family_and_the_learning_curve():
    grids = {"mlp": [2, 16, 128], "forest": [1, 2, 4]}
    learning = {"n_train": [10, 100], **scores(2)}
    display = CapacityDisplay(curves(grids), {"mlp": 16, "forest": 4}, learning).plot()
    assert [ax.get_xlabel() for ax in display.ax_] == ["Hidden width", "Trees", "Training samples"]
    assert_allclose(display.lines_[0].get_xydata(), [[2, 0.6], [16, 0.75], [128, 0.8]])
    assert_allclose(band(display.intervals_[0], 16), [0.73, 0.76])
    assert_allclose(display.markers_[0].get_xydata(), [[16, 0.75]])
    assert display.markers_[2] is None
    assert len({ax.get_ylim() for ax in display.ax_}) == 1
    assert_fits(display.figure_)
    assert len(CapacityDisplay(curves(grids), None, pd.DataFrame()).plot().ax_) == 2


@pytest.mark.parametrize(
    ("grid", "ticks"),
    [
        ([2, 8, None], ["2", "8", "None"]),
        ([10.0, 0.1, 0.001], ["10", "0.1", "0.001"]),
        ([(8,), (64,), (64, 64)], ["(8,)", "(64,)", "(64, 64)"]),
        (NAMES, NAMES),
    ],
)
def test_other_grids_are_spaced_evenly_in_their_order(grid, ticks):
    display = CapacityDisplay(curves({r"$\frac$": grid}), {r"$\frac$": grid[-1]}).plot()
    assert_fits(display.figure_)
    assert texts(display.ax_[0].get_xticklabels()) == ticks
    assert display.ax_[0].get_xlabel() == r"$\frac$"
    assert display.markers_[0].get_xdata().tolist() == [len(grid) - 1]


def test_probes_overlay_with_their_names_as_written():
    axes, colors = plt.subplots(1, 2)[1], set()
    for i, name in enumerate(NAMES):
        grids = {"C": [1e-3, 1, 10.0 ** (i + 1)], "depth": ["low", "high"]}
        display = CapacityDisplay(curves(grids, top=0.9 - i / 20), {"C": 1}).plot(axes, name=name)
        assert display.lines_[0].get_color() == display.lines_[1].get_color()
        colors.add(display.lines_[0].get_color())
    display.figure_.canvas.draw()
    assert len(colors) == len(NAMES)
    assert texts(axes[0].get_legend().texts) == ["Chosen capacity", *NAMES]
    assert axes[0].get_xscale() == "log"
    low, high = axes[1].get_ylim()
    assert axes[0].get_ylim() == (low, high) and low < 0.28 and high > 0.81


@pytest.mark.parametrize(
    ("grids", "message"),
    [
        ({"forest": [1, 2]}, "'Trees' over 'depth'"),
        ({"depth": [2, 4]}, "the same in both"),
        ({"depth": [2, None], "mlp": [1]}, "holds 1 axes"),
    ],
)
def test_an_overlay_that_would_mislead_raises(grids, message):
    first = CapacityDisplay(curves({"depth": [2, None]})).plot()
    with pytest.raises(ValueError, match=message):
        CapacityDisplay(curves(grids)).plot(first.ax_)


def test_capacity_from_a_probe():
    probe = CapacityProbe(forest_sizes=[1, 4], mlp_widths=[]).fit(*load_digits(return_X_y=True))
    forest, learning = CapacityDisplay.from_estimator(probe).ax_
    assert forest.lines[0].get_ydata().tolist() == probe.curves_["accuracy"].tolist()
    assert learning.lines[0].get_xdata().tolist() == probe.learning_curve_["n_train"].tolist()


def test_saturation_names_the_ten_steepest_classes_as_written():
    names = [*NAMES, None, *range(4)]
    points = [(name, 20, 20 - place) for place, name in enumerate(names)]
    display = SaturationDisplay(
        pd.DataFrame(points, columns=["class", "samples", "clusters"])
    ).plot()
    display.figure_.savefig(io.BytesIO())
    assert texts(display.ax_.get_legend().texts) == [*NAMES, "(no label)", "0", "1"]
    assert [line.get_ydata()[-1] for line in display.lines_] == list(range(20, 8, -1))
