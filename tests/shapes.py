"""Classes drawn from known densities, so that their true overlap is known too."""

import numpy as np


def gaussians(separation, sizes=(2000, 2000), columns=2, seed=0):
    y = np.repeat(np.arange(len(sizes)), sizes)
    X = np.random.default_rng(seed).normal(size=(len(y), columns))
    X[:, 0] += separation * y
    return X, y


def _shape(draw):
    """`draw(noise, y, rng)` gives rows, and the log of class 1's density over class 0's there."""

    def sample(columns, seed=0):
        def rows(count, seed):
            noise, y = gaussians(0, (count, count), columns, seed)
            return *draw(noise, y, np.random.default_rng([seed, 1])), y

        _, log_ratio, y = rows(4_000_000 // columns**2 + 20_000, 10**6)
        truth = np.logaddexp(0, log_ratio * (1 - 2 * y)).mean() / np.log(2)
        X, _, y = rows(2000, seed)
        return X, y, truth

    return sample


@_shape
def _rings(X, y, rng):
    radii, angles = 2 + y + 0.4 * X[:, 0], rng.uniform(0, 2 * np.pi, len(y))
    X[:, 0], X[:, 1] = radii * np.cos(angles), radii * np.sin(angles)
    return X, (radii - 2.5) / 0.4**2


@_shape
def _xor(X, y, rng):
    signs = rng.choice([-1.5, 1.5], len(y))
    X[:, 0] += signs
    X[:, 1] += signs * (2 * y - 1)
    return X, np.log(np.cosh(1.5 * (X[:, 0] + X[:, 1])) / np.cosh(1.5 * (X[:, 0] - X[:, 1])))


@_shape
def _spread(X, y, rng):
    ratio = 1 + 2 / np.sqrt(X.shape[1])
    X[y == 1] *= ratio
    return X, (X**2).sum(axis=1) / 2 * (1 - ratio**-2) - X.shape[1] * np.log(ratio)


SHAPES = {"rings": _rings, "XOR": _xor, "unequal spread": _spread}
