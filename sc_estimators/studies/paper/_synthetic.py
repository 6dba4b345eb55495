"""The experiments on drawn data: the paper's Figure 1, and the lecture's trade-off curve."""

from __future__ import annotations

from functools import partial

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from ... import EpsilonClusterer, theory
from ...plots._axes import fit_scale, new_axes
from ._lab import Lab
from ._section import Section

_BLOBS, _POINTS, _SPREAD, _FIELD, _EPS = 16, 20, 0.25, 10, 1.5
_ROWS, _COLUMNS, _DELTA = 10_000, 256, 0.1


def figure_1(lab: Lab) -> Section:
    """Figure 1: an SVM on the dominating samples"""
    draws, rows = 4 * lab.size.seeds, []
    for seed in reversed(range(draws)):
        rng = np.random.default_rng(seed)
        centres = rng.uniform(0, _FIELD, (_BLOBS, 2))
        centres[:, 0] += np.arange(_BLOBS) % 2 * _FIELD * 0.8  # The classes share a strip.
        centres, y = centres.repeat(_POINTS, axis=0), (np.arange(_BLOBS) % 2).repeat(_POINTS)
        X, test = (rng.normal(centres, _SPREAD * scale) for scale in (1, 2**0.5))
        kept = EpsilonClusterer(_EPS).fit(X, y).dominating_indices_
        models = {"all": SVC().fit(X, y), "dominating": SVC().fit(X[kept], y[kept])}
        rows += [(n, m.shape_fit_[0], 100 * m.score(test, y)) for n, m in models.items()]
    runs = pd.DataFrame(rows, columns=["Trained on", "Samples", "Accuracy, %"])
    table = runs.groupby("Trained on").mean()
    table["Its standard error"] = runs.groupby("Trained on")["Accuracy, %"].sem()

    ax = new_axes(7, 4)
    ax.scatter(*X.T, s=6, c=np.array(["tab:orange", "tab:purple"])[y])
    ax.scatter(*X[kept].T, s=30, c="black", label="Dominating samples")
    grid = np.meshgrid(*np.linspace(X.min(axis=0), X.max(axis=0), 200).T)
    for (name, model), style in zip(models.items(), ("-", "--"), strict=True):
        margins = model.decision_function(np.reshape(grid, (2, -1)).T).reshape(grid[0].shape)
        ax.contour(*grid, margins, [0], colors="0.3", linestyles=style)
        ax.plot([], [], style, color="0.3", label=f"The SVM on {name}")
    ax.figure.legend(loc="outside upper center", ncols=3)
    return [
        "The paper finds that the central points give an accuracy comparable to all points'. Here "
        f"two classes are {_BLOBS} Gaussian clusters of {_POINTS} points, with twice the variance "
        f"at test time, and ε = {_EPS}. The figures are means of {draws} draws.",
        table,
        ax.figure,
    ]


def tradeoff(lab: Lab) -> Section:
    """The lecture's trade-off curve"""
    rng, y = np.random.default_rng(0), np.arange(_ROWS) % 2
    means = np.outer(2 * y - 1, 0.5 / np.sqrt(np.arange(1, _COLUMNS + 1)))
    X, test = rng.normal(means), rng.normal(means)
    widths, errors = 2 ** np.arange(_COLUMNS.bit_length()), []
    for width in widths:
        model = LogisticRegression().fit(X[:, :width], y)
        errors.append([1 - model.score(rows[:, :width], y) for rows in (X, test)])
    train_errors, test_errors = np.transpose(errors)
    dimensions = list(map(theory.linear_vc_dimension, widths.tolist()))
    curve = theory.tradeoff_curve(_ROWS, dimensions, train_errors, _DELTA)
    names = {"train_error": "Training error", "error_bar": "Error bar", "bound": "Their sum"}
    table = curve.set_index("vc_dimension")[list(names)].rename(columns=names)
    table = table.assign(**{"Test error": test_errors}).rename_axis("VC dimension")

    ax = new_axes(6, 4)
    ax.plot(table, "o-", markersize=3, label=list(table))
    fit_scale(ax, "x", dimensions[0], dimensions[-1])
    ax.set(xlabel=table.index.name, ylabel="Error", ylim=(0, 1))
    ax.legend()
    size = partial(theory.vc_sample_size, 3, 0.1, _DELTA)
    worked = {
        "Samples for d = 3, after one step": (size(steps=1), "21,193"),
        "The same, at the fixed point": (size(), "about 30,000"),
        "The error bar for d = 1, N = 100": (theory.vc_error_bar(100, 1, _DELTA), "0.848"),
        "The same, N = 1,000": (theory.vc_error_bar(1000, 1, _DELTA), "0.301"),
    }
    return [
        f"Logistic regression on the first columns of {_ROWS:,} rows from two Gaussians, at "
        f"δ = {_DELTA}. The lecture sketches a sum that falls and then rises.",
        table,
        ax.figure,
        pd.DataFrame.from_dict(worked, "index", object, ["Ours", "The lecture's"]),
    ]
