"""What a user would run instead of each feature, on arrays."""

import numpy as np
import torch
from apricot import FacilityLocationSelection
from scipy.sparse.csgraph import connected_components
from sklearn.cluster import DBSCAN
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.manifold import TSNE
from sklearn.metrics import euclidean_distances
from sklearn.model_selection import (
    StratifiedGroupKFold,
    cross_val_predict,
    learning_curve,
    train_test_split,
)
from sklearn.neighbors import NearestNeighbors, radius_neighbors_graph
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler

from sc_estimators import CapacityProbe
from sc_estimators.curation._budget import BUDGETS
from sc_estimators.curation._saturation import _SHARES


def _mlp(width=100):
    return MLPClassifier(width, early_stopping=True)


def graph(X, eps):
    return radius_neighbors_graph(X, eps, mode="distance", n_jobs=-1)


def dbscan(X, eps, **options):
    return DBSCAN(eps, min_samples=1, n_jobs=-1, **options).fit(X)


def dbscan_by_class(X, y, eps):
    return [dbscan(X[y == label], eps) for label in np.unique(y)]


def sweep(X, y, eps_values):
    """One search of each class serves every ε."""
    for label in np.unique(y):
        distances = graph(X[y == label], max(eps_values))
        for eps in eps_values:
            dbscan(distances, eps, metric="precomputed")


def saturation(X, y, eps):
    """The rows are in random order."""
    for share in (*_SHARES, 1):
        dbscan_by_class(X[: int(share * len(X))], y[: int(share * len(X))], eps)


def held_out_losses(X, y):
    scaled = StandardScaler().fit_transform(X)
    return cross_val_predict(_mlp(), scaled, y, method="predict_proba", n_jobs=-1)


def capacity(X, y):
    train, test, known, truth = train_test_split(
        StandardScaler().fit_transform(X), y, test_size=0.2
    )
    grids = CapacityProbe()
    forests = [RandomForestClassifier(size, n_jobs=-1) for size in grids.forest_sizes]
    for model in (*forests, *map(_mlp, grids.mlp_widths)):
        model.fit(train, known).score(test, truth)


def facility_location(X, count):
    """apricot's Euclidean similarity, from a matrix product, which is faster than it makes it."""
    squares = euclidean_distances(X, squared=True).astype(float)
    selection = FacilityLocationSelection(count, "precomputed", optimizer="lazy")
    return selection.fit(squares.max() - squares).ranking


def coreset(X, y):
    return [facility_location(X[y == label], (y == label).sum() // 10) for label in np.unique(y)]


def budget_curve(X, y):
    """Of random subsets only, which is half of the job. The smallest are too few to stop early."""
    sizes = np.minimum(np.array(BUDGETS) / 0.8, 1)
    model = MLPClassifier(128, early_stopping=len(X) > 20_000)
    return learning_curve(model, StandardScaler().fit_transform(X), y, train_sizes=sizes, n_jobs=-1)


def nearest_both_ways(train, test):
    sides = (train, test), (test, train)
    return [NearestNeighbors(n_neighbors=1, n_jobs=-1).fit(a).kneighbors(b) for a, b in sides]


def group_folds(X, y, near_copies):
    groups = connected_components(near_copies)[1]
    return next(StratifiedGroupKFold(shuffle=True).split(X, y, groups))


def ten_nearest(X):
    return NearestNeighbors(n_neighbors=10, n_jobs=-1).fit(X).kneighbors()


def layout(X):
    """As Brain's `compute_visualization` does with t-SNE, but on only as many points as ours."""
    return TSNE().fit_transform(PCA(50).fit_transform(X[:3000]))


def weighted_epoch(clusters):
    weights = 1 / np.bincount(clusters)[clusters]
    return list(torch.utils.data.WeightedRandomSampler(weights, len(weights)))
