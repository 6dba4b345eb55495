"""The limits of `docs/limits.md`, tried in processes whose memory or files are capped."""

import json
import subprocess
import sys
import textwrap

import pytest
from PIL import Image

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces RLIMIT_AS.")

CAP = """
import json, resource, psutil
def cap(size):
    resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + size, -1))
"""

ENTRANCES = """
import numpy as np, scipy.sparse as sp
import sc_estimators as sc

ANY = {
    "graph": lambda X, y: sc.epsilon_graph(X, 1.0),
    "cosine graph": lambda X, y: sc.epsilon_graph([[1.0]], 1.0, Y=X, metric="cosine"),
    "fit": sc.EpsilonClusterer().fit,
    "partial_fit": sc.EpsilonClusterer().partial_fit,
    "sweep": sc.EpsilonClusterer().sweep,
    "selector": sc.CoresetSelector().fit,
    "classifier": sc.CoresetClassifier().fit,
    "compare_splits": lambda X, y: sc.compare_splits(X, X, y, y),
    "conflicts": sc.find_conflicts,
    "make_splits": sc.make_splits,
    "folds": lambda X, y: list(sc.LeakFreeKFold().split(X, y)),
    "saturation": sc.measure_saturation,
}
TRAINING = {
    "scorer": sc.JSOverlapScorer().fit,
    "probe": sc.CapacityProbe().fit,
    "check_budget": sc.check_budget,
    "hard": sc.rank_hard_samples,
}

def rows(n, d):
    # Reading them all would take hours, or find a NaN.
    return np.broadcast_to(np.float32("nan"), (n, d)), np.broadcast_to(0, n)

def classes(n, d, k):
    return rows(n, d)[0], np.arange(n) % k

CASES = {
    "rows, past the limit": (ANY | TRAINING, rows(2**31, 512)),
    "rows need a max_memory|rows, needs at least": (ANY | TRAINING, rows(10**8, 512)),
    "columns, past the limit": (ANY | TRAINING, rows(10**5, 2**22 + 1)),
    "once dense|columns, needs at least": (
        ANY | TRAINING, (sp.eye(10**4, 10**5, format="csr"), np.arange(10**4) % 2)
    ),
    "columns, needs at least": (TRAINING, classes(10**5, 150_528, 2)),
    "5,001 classes": (TRAINING, classes(10**5, 512, 5001)),
    "4,000 classes in 400,000 rows": (TRAINING, classes(400_000, 8, 4000)),
}
cap(2**28)
found = []
for expected, (entrances, arguments) in CASES.items():
    for name, entrance in entrances.items():
        try:
            found.append((expected, name, repr(entrance(*arguments))))
        except ValueError as error:
            found.append((expected, name, str(error)))
print(json.dumps(found))
"""


def run(program, *arguments):
    command = [sys.executable, "-c", CAP + textwrap.dedent(program), *map(str, arguments)]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, timeout=300)
    return json.loads(done.stdout)


def test_every_entrance_refuses_what_is_too_large_before_it_reads_a_value():
    found = run(ENTRANCES)
    assert len(found) == 4 * 16 + 3 * 4
    assert [row for row in found if not any(text in row[2] for text in row[0].split("|"))] == []


def test_the_limits_lie_above_what_users_bring(monkeypatch):
    from sc_estimators import _resources, _validation

    monkeypatch.setattr(_resources, "free_memory", lambda: 64 * 2**30)
    _validation.check_size((100_000_000, 512), "X", 32 * 2**30)
    _validation.check_size((10_000, 1024 * 1024 * 3), "X", 32 * 2**30)
    _validation.check_training_size((1_281_167, 2048), 1_281_167, 1000, "ImageNet")
    with pytest.raises(ValueError, match="needs at least"):
        _validation.check_training_size((1_281_167, 150_528), 1_281_167, 1000, "Its pixels")


def test_large_photos_are_embedded_or_named_under_a_cap(tmp_path):
    sizes = {"photo.jpg": 10_000, "scan.png": 10_000, "past.png": 13_400, "small.png": 2_000}
    for name, side in sizes.items():
        Image.new("1", (side, side), 1).save(tmp_path / name, compress_level=1)
    program = """
    import sys, warnings
    from sc_estimators.embedding import ImageEmbedder
    warnings.simplefilter("ignore")
    cap(2**28)
    (batch,) = ImageEmbedder("pixels", n_jobs=1).batches(sys.argv[1:])
    print(json.dumps([batch.indices, float(batch.vectors.min()), batch.failures]))
    """
    embedded, least, failures = run(program, *(tmp_path / name for name in sizes))
    assert (embedded, least) == ([0, 3], 1.0)
    assert "10,000 × 10,000 pixels needs at least" in failures["1"]
    assert "exceeds limit of 178956970 pixels" in failures["2"]


def test_a_kernel_runs_when_its_cache_cannot_be_written_and_is_cached_once_it_can(tmp_path):
    source = "from sc_estimators._jit import kernel\n@kernel\ndef double(x):\n    return 2 * x\n"
    (tmp_path / "doubling.py").write_text(source)
    program = """
    import importlib, sys
    sys.path.append(sys.argv[1])
    import doubling
    found = []
    for size in (0, 2000, -1, -1):
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, -1))
        double = importlib.reload(doubling).double
        found.append((double(21), len(double.stats.cache_hits)))
    print(json.dumps(found))
    """
    assert run(program, tmp_path) == [[42, 0], [42, 0], [42, 0], [42, 1]]
