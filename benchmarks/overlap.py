"""How right overlap, the losses and dispersity are, beside cleanlab and CSG.

Needs `pip install cleanlab` and `pip install --no-deps spectral-metric`.
"""

import numpy as np
from cleanlab.count import compute_confident_joint
from cleanlab.rank import get_label_quality_scores
from scipy.stats import spearmanr
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from spectral_metric.estimator import CumulativeGradientEstimator

from benchmarks import datasets
from benchmarks.timing import print_row
from sc_estimators import JSOverlapScorer
from tests.shapes import SHAPES, gaussians

SEEDS = range(5)
MODELS = {"DINOv2": datasets.DINO, "ResNet-34": datasets.RESNET_34, "ResNet-18": datasets.RESNET}


def known_densities():
    def errors(draw):
        found = [
            JSOverlapScorer().fit(X, y).overlap_[0, 1] - true for X, y, true in map(draw, SEEDS)
        ]
        return f"{np.mean(found):+.3f} ({max(found, key=abs):+.3f})"

    widths = (2, 16, 64, 512)
    print_row("Classes", *(f"{d}-d" for d in widths), header=True)
    for gap, truth in ((0, 1), (1, 0.839), (2, 0.513), (4, 0.087)):
        cells = (
            errors(lambda seed, d=d, g=gap, t=truth: (*gaussians(g, columns=d, seed=seed), t))
            for d in widths
        )
        print_row(f"Gaussians {gap} apart", *cells)
    for name, shape in SHAPES.items():
        print_row(name, *(errors(lambda seed, d=d, s=shape: s(d, seed)) for d in widths))


def logistic_chances(X, y):
    """Held-out probabilities at scikit-learn's default C, and at the C that suits unit vectors."""
    folds = StratifiedKFold(shuffle=True, random_state=0)
    models = (LogisticRegression(C=C, max_iter=1000) for C in (1, 10))
    return [cross_val_predict(model, X, y, cv=folds, method="predict_proba") for model in models]


def coded(model, splits):
    X, names = datasets.cifar10(model, splits)
    return X, np.unique(names, return_inverse=True)[1]


def ranking():
    confusion, pairs = datasets.cifar10_confusion().to_numpy(), np.triu_indices(10, 1)

    def agreement(matrix):
        return spearmanr((matrix + matrix.T)[pairs], (confusion + confusion.T)[pairs]).statistic

    print_row("Vectors", "Images", "Ours", "Over 5 seeds", "cleanlab", "CSG", header=True)
    for name, model in MODELS.items():
        for splits in (("test", "train"), ("test",)):
            X, y = coded(model, splits)
            ours = [agreement(JSOverlapScorer(random_state=s).fit(X, y).overlap_) for s in SEEDS]
            cleanlab = max(agreement(compute_confident_joint(y, p)) for p in logistic_chances(X, y))
            csg = np.mean([agreement(CumulativeGradientEstimator().fit(X, y).W) for _ in range(3)])
            cells = f"{ours[0]:.3f}", f"{min(ours):.3f} to {max(ours):.3f}"
            print_row(name, f"{len(X):,}", *cells, f"{cleanlab:.3f}", f"{csg:.3f}")


def flipped_labels():
    print_row("Vectors", "Our AUROC", "cleanlab's", "Our precision", "cleanlab's", header=True)
    for name, model in MODELS.items():
        X, truth = coded(model, ["test"])
        rng = np.random.default_rng(0)
        is_flipped = rng.random(len(X)) < 0.1
        y = (truth + is_flipped * rng.integers(1, 10, len(X))) % 10
        ours = JSOverlapScorer().fit(X, y).sample_loss_
        peers = [
            -get_label_quality_scores(y, chances, method=method)
            for chances in logistic_chances(X, y)
            for method in ("self_confidence", "normalized_margin")
        ]
        cells = [
            f"{max(measure(is_flipped, scores) for scores in side):.4f}"
            for measure in (roc_auc_score, average_precision_score)
            for side in ([ours], peers)
        ]
        print_row(name, *cells)


def dispersity():
    """The paper's Table 3: five classes of 1,000 rows, merged from ten or kept from them."""
    print_row("Vectors", "Merge 5", "Keep 5", "Merge 5, by loss", "Keep 5, by loss", header=True)
    for name, model in MODELS.items():
        X, y = coded(model, ["test"])
        fits = JSOverlapScorer().fit(X[::2], y[::2] // 2), JSOverlapScorer().fit(X[y < 5], y[y < 5])
        means = [getattr(s, a).mean() for a in ("dispersity_", "loss_dispersity_") for s in fits]
        print_row(name, *(f"{mean:.2f}" for mean in means))
    print()
    rng, y = np.random.default_rng(0), np.arange(100).repeat(1000)
    draws = {"Gaussian": rng.normal, "Uniform": rng.uniform, "Exponential": rng.exponential}
    draws["Log-normal"] = rng.lognormal
    for gap in (3, 4, 6):
        draws[f"Modes {gap}σ apart"] = lambda size, gap=gap: (
            rng.normal(size=size) + gap * rng.integers(2, size=(size[0], 1)) / np.sqrt(size[1])
        )
    widths = (1, 2, 64, 512)
    print_row("Class", *(f"{d}-d" for d in widths), header=True)
    for name, draw in draws.items():
        found = [
            JSOverlapScorer("linear").fit(draw(size=(len(y), d)), y).dispersity_ for d in widths
        ]
        print_row(name, *(f"{f.mean():.2f} ({np.count_nonzero(f)})" for f in found))


if __name__ == "__main__":
    for table in (known_densities, ranking, flipped_labels, dispersity):
        table()
        print()
