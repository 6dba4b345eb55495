"""Run the GPU tests, then time the ε-graph against torch and the fits against the CPU.

It writes the figures to a file. It needs a CUDA GPU, the `gpu` extra, pytest and hypothesis; no
FiftyOne, data or network.

    python -m benchmarks.gpu [FILE]
"""

import json
import subprocess
import sys
import time
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import torch

from sc_estimators import (
    CapacityProbe,
    CoresetSelector,
    EpsilonClusterer,
    JSOverlapScorer,
    epsilon_graph,
)
from sc_estimators._backends import describe_backends

ROWS, COLUMNS, DEGREE, CPU_ROWS = 1_000_000, 512, 2, 200_000
LABELLED_ROWS, CLASSES = (1000, 50_000), 10
TILE = 16_384
TESTS = "tests/gpu", "tests/test_cugraph.py", "tests/test_export.py", "tests/test_torch_devices.py"
TEST_SECONDS = 330


def embeddings(rows, device):
    """Unit rows with a CNN's kind of spectrum, in groups of about 30."""
    generator = torch.Generator(device).manual_seed(0)

    def normal(*shape):
        return torch.randn(shape, generator=generator, device=device)

    groups = normal(rows // 30 + 1, COLUMNS).repeat(30, 1)[:rows]
    X = groups + normal(rows, 1).sigmoid() * normal(rows, COLUMNS)
    X *= torch.arange(1, COLUMNS + 1, device=device) ** -0.6
    return torch.nn.functional.normalize(X @ torch.linalg.qr(normal(COLUMNS, COLUMNS))[0])


def eps_for_degree(X):
    distances = torch.cdist(X[:: len(X) // 500][:500], X)
    return float(distances.topk(64, largest=False)[0].ravel().kthvalue(500 * (DEGREE + 1))[0])


def tiled(X, is_close):
    """A peer at its best: only the lower triangle, with the pairs left on the GPU."""
    pairs = []
    for top in range(0, len(X), TILE):
        for left in range(0, top + 1, TILE):
            close = is_close(slice(top, top + TILE), slice(left, left + TILE))
            pairs.append((close.tril(-1) if left == top else close).nonzero())
    return 2 * sum(map(len, pairs))


def with_cdist(X, eps):
    return tiled(X, lambda i, j: torch.cdist(X[i], X[j]) < eps)


def with_doubles(X, eps):
    return with_cdist(X.double(), eps)


def with_halves(X, eps):
    """The rows are unit vectors, so one threshold on the product serves. It is not exact."""
    halves = X.half()
    return tiled(X, lambda i, j: halves[i] @ halves[j].T > 1 - eps**2 / 2)


def timed(function, repeats):
    """Every function here ends by reading a result, so the GPU has finished when it returns."""
    times = []
    for _ in range(repeats):
        start, result = time.perf_counter(), function()
        times.append(time.perf_counter() - start)
    return min(times), result


def measure(X, cpu_rows):
    eps = eps_for_degree(X)
    seconds, graph = timed(lambda: epsilon_graph(X, eps), 3)
    figures = {"shape": list(X.shape), "eps": eps, "entries": graph.nnz, "graph_seconds": seconds}
    for peer, repeats in ((with_doubles, 1), (with_cdist, 1), (with_halves, 2)):
        peer(X[:TILE], eps)
        theirs, entries = timed(lambda peer=peer: peer(X, eps), repeats)
        figures[peer.__name__] = {"seconds": theirs, "ratio": theirs / seconds, "entries": entries}
    figures["fit_seconds"] = timed(lambda: EpsilonClusterer().fit(X), 2)[0]
    host = X.cpu().numpy()
    figures["graph_from_host_seconds"] = timed(lambda: epsilon_graph(host, eps), 2)[0]
    figures["graph_on_cpu_seconds"], on_cpu = timed(
        lambda: epsilon_graph(host, eps, device="cpu"), 2
    )
    figures["edges_equal_the_cpus"] = (graph != on_cpu).nnz == 0

    part = X[:cpu_rows]
    ours, theirs = (EpsilonClusterer(device=device).fit(part) for device in ("auto", "cpu"))
    names = "eps_", "labels_", "dominating_indices_", "distances_", "component_labels_"
    same = (np.array_equal(getattr(ours, name), getattr(theirs, name)) for name in names)
    figures["clusters_equal_the_cpus"] = all(same)
    return figures


def training(rows):
    """Whole fits of the estimators that train networks, from NumPy arrays."""
    X = embeddings(rows, "cuda").cpu().numpy()
    y = (X @ np.random.default_rng(0).normal(size=(COLUMNS, CLASSES))).argmax(axis=1)
    return {
        kind.__name__: {
            device: timed(partial(kind(device=device).fit, X, y), 1 + (rows < 10**4))[0]
            for device in ("cuda", "cpu")
        }
        for kind in (JSOverlapScorer, CapacityProbe, CoresetSelector)
    }


def run_tests():
    command = [sys.executable, "-m", "pytest", "-q", *TESTS]
    command += ["--numprocesses", "auto", "--maxprocesses", "8"] if find_spec("xdist") else []
    try:
        return subprocess.run(command, timeout=TEST_SECONDS).returncode == 0
    except subprocess.TimeoutExpired:
        return False


def main(path="gpu-figures.json"):
    epsilon_graph([[0.0]], 1.0, device="cuda")  # Says what is missing, if anything is.
    figures = {"backends": describe_backends()[0], "tests_passed": run_tests()}
    try:
        figures |= measure(embeddings(ROWS, "cuda"), CPU_ROWS)
        figures["training_seconds"] = {rows: training(rows) for rows in LABELLED_ROWS}
    finally:
        Path(path).write_text(text := json.dumps(figures, indent=2))
        print(text)
    checks = "tests_passed", "clusters_equal_the_cpus", "edges_equal_the_cpus"
    return not all(figures[name] for name in checks)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
