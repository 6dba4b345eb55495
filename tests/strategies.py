"""Data that strains a quantised search."""

import numpy as np
from hypothesis import strategies as st

from sc_estimators.neighbors._codes import Shortener, contraction

SHAPES = ("noise", "lattice", "low rank", "far clusters", "outliers", "copies", "uneven columns")


def make_rows(rng, shape, rows, columns):
    X = rng.normal(size=(rows, columns))
    if shape == "lattice":
        return rng.integers(1, 4, (rows, columns)).astype(float)
    if shape == "low rank":
        return rng.normal(size=(rows, 3)) @ rng.normal(size=(3, columns)) + 0.01 * X
    if shape == "far clusters":
        return X + 1e6 * rng.normal(size=(3, columns))[rng.integers(3, size=rows)]
    if shape == "outliers":
        return X * np.where(rng.random((rows, 1)) < 0.1, 10.0 ** rng.integers(3, 18), 1)
    if shape == "copies":
        noise = rng.choice([0, 1e-12, 1e-6], (rows, 1)) * rng.normal(size=X.shape)
        return X[rng.integers(max(rows // 4, 1), size=rows)] + noise
    if shape == "uneven columns":
        return X * 10.0 ** rng.integers(-6, 6, columns)
    return X


@st.composite
def matrices(draw, max_rows=150, widths=(1, 2, 3, 5, 17, 64, 130, 1041, 2049, 5000)):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    columns = draw(st.sampled_from(widths))
    rows = draw(st.integers(1, max_rows if columns < 1000 else 40))
    X = make_rows(rng, draw(st.sampled_from(SHAPES)), rows, columns)
    X = X + draw(st.sampled_from([0, 0, 1e3, 1e9, 2.0**50]))
    if draw(st.booleans()):
        return (X * draw(st.sampled_from([1, 1e-15, 1e15]))).astype(np.float32)
    return X * draw(st.sampled_from([1, 0.1, 1e-50, 1e50]))


def draw_eps(data, all_distances):
    """A radius that some pair lies at exactly, or one bit to either side of it."""
    positive = np.unique(all_distances[all_distances > 0])
    if not len(positive):
        return 1.0
    share = data.draw(st.sampled_from([0, 0.001, 0.02, 0.2, 0.6, 1]))
    tie = positive[int(share * (len(positive) - 1))]
    return float(data.draw(st.sampled_from([tie, np.nextafter(tie, np.inf), np.nextafter(tie, 0)])))


def forced_plan(X, length, power):
    """A `plan_codes` that projects on `length` directions, with a step of 2**power radii."""
    # The directions of the rows themselves lose the least, so they leave the bound no slack.
    directions = np.linalg.svd(X - X[0].astype(float), full_matrices=False)[2][:length].T

    def plan(points, frame, *sizes):
        step = (frame.outer + 2.0**-50) * 2.0**power
        return Shortener(contraction(directions), directions.shape[1], step)

    return plan
