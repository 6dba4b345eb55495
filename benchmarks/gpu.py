"""Run the GPU tests, then time the ε-graph against torch, and write the figures to a file.

It needs a CUDA GPU, the `gpu` extra, pytest and hypothesis; no FiftyOne, data or network.

    python -m benchmarks.gpu [FILE]
"""

import json
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import torch

from sc_estimators import EpsilonClusterer, epsilon_graph
from sc_estimators._backends import describe_backends

ROWS, COLUMNS, DEGREE, CPU_ROWS = 1_000_000, 512, 2, 200_000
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
    for peer in (with_cdist, with_halves):
        theirs, entries = timed(lambda peer=peer: peer(X, eps), 2)
        figures[peer.__name__] = {"seconds": theirs, "ratio": theirs / seconds, "entries": entries}
    figures["fit_seconds"] = timed(lambda: EpsilonClusterer(eps).fit(X), 1)[0]

    part = X[:cpu_rows]
    ours, theirs = (EpsilonClusterer(device=device).fit(part) for device in ("auto", "cpu"))
    names = "eps_", "labels_", "dominating_indices_", "distances_", "component_labels_"
    same = (np.array_equal(getattr(ours, name), getattr(theirs, name)) for name in names)
    figures["clusters_equal_the_cpus"] = all(same)
    on_cpu = epsilon_graph(part, eps, device="cpu")
    figures["edges_equal_the_cpus"] = (graph[:cpu_rows, :cpu_rows] != on_cpu).nnz == 0
    return figures


def run_tests():
    command = [sys.executable, "-m", "pytest", "-q", *TESTS]
    try:
        return subprocess.run(command, timeout=TEST_SECONDS).returncode == 0
    except subprocess.TimeoutExpired:
        return False


def main(path="gpu-figures.json"):
    epsilon_graph([[0.0]], 1.0, device="cuda")  # Says what is missing, if anything is.
    figures = {"backends": describe_backends()[0], "tests_passed": run_tests()}
    try:
        figures |= measure(embeddings(ROWS, "cuda"), CPU_ROWS)
    finally:
        Path(path).write_text(text := json.dumps(figures, indent=2))
        print(text)
    checks = "tests_passed", "clusters_equal_the_cpus", "edges_equal_the_cpus"
    return not all(figures[name] for name in checks)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
