"""What we assume of the private parts of numba, scikit-learn, joblib, torch and timm."""

import errno
import os
import subprocess
import sys
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numba.core.errors import NumbaError

from sc_estimators import EpsilonClusterer, _device, _jit
from sc_estimators._indexing import take_rows
from sc_estimators._resources import Resources
from tests.private_names import private_names

ROOT = Path(__file__).parents[1]


def test_each_private_name_of_another_library_is_in_one_file():
    found = private_names([ROOT / "sc_estimators", ROOT / "plugin"])
    homes = {name: [path.relative_to(ROOT).as_posix() for path in found[name]] for name in found}
    elsewhere = {name: paths for name, paths in homes.items() if paths != ["plugin/_database.py"]}
    numbas = ("numba.core", "_cache", "_cache_file", "_nrt", "_source_stamp")
    assert elsewhere == {
        **{name: ["sc_estimators/_jit.py"] for name in numbas},
        "_safe_indexing": ["sc_estimators/_indexing.py"],
        "_n_features_out": ["sc_estimators/_clusterer.py"],
    }


def zeros(count):
    return np.zeros(count).sum()


def test_only_an_ordinary_kernel_has_numbas_runtime():
    assert _jit.kernel(zeros)(3) == 0
    for lean in (_jit.lean_kernel, _jit.unordered_kernel):
        compiled = lean(zeros)
        compiled._cache.disable()  # numba's cache does not tell options apart.
        with pytest.raises(NumbaError, match="Only accept returning of array passed"):
            compiled(3)


def test_the_instructions_built_with_cgutils_are_right():
    @_jit.njit
    def bits(word, address):
        _jit.prefetch(address)
        return _jit.lowest_bit(word), _jit.count_bits(word)

    words = [0, 1, 0b101000, 2**63, 2**64 - 1]
    assert [bits(np.uint64(w), 0) for w in words] == [(64, 0), (0, 1), (3, 2), (63, 1), (0, 64)]


def test_a_cached_kernel_is_reused_until_its_callee_in_another_file_changes(tmp_path):
    def write(name, body):
        (tmp_path / f"{name}.py").write_text(f"from _jit import kernel\n{body}\n")

    def call():
        program = "from caller import f; print(f(), f.stats.cache_hits.total())"
        command = [sys.executable, "-B", "-c", program]
        return subprocess.check_output(command, cwd=tmp_path, text=True).split()

    (tmp_path / "_jit.py").write_bytes(Path(_jit.__file__).read_bytes())
    write("caller", "from callee import g\n@kernel\ndef f(): return g()")
    write("callee", "@kernel\ndef g(): return 1")
    assert (call(), call()) == (["1", "0"], ["1", "1"])
    write("callee", "@kernel\ndef g(): return 2")
    assert call() == ["2", "0"]


def test_a_kernel_runs_when_its_code_cannot_be_saved(tmp_path, monkeypatch):
    def fill_disk(*arguments):
        refused.append(arguments)
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    refused = []
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    compiled = _jit.kernel(zeros)
    monkeypatch.setattr(compiled._cache._cache_file, "_save_data", fill_disk)
    assert compiled(3) == 0 and len(refused) == 1
    assert compiled._cache._cache_file._load_index() == {}


@pytest.mark.parametrize(
    ("features", "has_avx", "expected"),
    [("+avx2,-avx512f", True, {"avx2"}), (None, False, set())],
)
def test_numbas_settings_narrow_the_instruction_sets(monkeypatch, features, has_avx, expected):
    monkeypatch.setattr("numba.config.CPU_FEATURES", features)
    monkeypatch.setattr("numba.config.ENABLE_AVX", has_avx)
    assert _device._cpu_features.__wrapped__() == expected


def test_rows_are_taken_by_position_and_keep_their_kind():
    X, rows = np.arange(8).reshape(4, 2), np.array([3, 0])
    frame = pd.DataFrame(X, index=[3, 2, 1, 0])
    assert take_rows(None, rows) is None
    assert take_rows(X, rows).tolist() == take_rows(X.tolist(), rows) == [[6, 7], [0, 1]]
    assert take_rows(sp.coo_matrix(X), rows).toarray().tolist() == [[6, 7], [0, 1]]
    pd.testing.assert_frame_equal(take_rows(frame, rows), frame.iloc[rows])
    pd.testing.assert_series_equal(take_rows(frame[0], rows), frame[0].iloc[rows])


def test_scikit_learn_names_a_column_for_each_cluster():
    names = EpsilonClusterer(eps=1).fit([[0.0], [0.5], [9.0]]).get_feature_names_out()
    assert names.tolist() == ["epsilonclusterer0", "epsilonclusterer1"]


@pytest.mark.parametrize("backend", ["loky", "multiprocessing", "threading", "sequential"])
def test_joblibs_own_back_ends_are_not_taken_for_a_cluster(backend):
    with joblib.parallel_config(backend=backend):
        assert Resources.of(1).cluster is None


def test_our_step_of_adam_is_the_optimisers():
    import torch

    from sc_estimators.critic._training import _adam

    gradients = torch.randn(5, 40, generator=torch.Generator().manual_seed(0))
    ours, theirs = torch.ones(40), torch.ones(40)
    descend, optimiser = _adam(ours, 0.1), torch.optim.Adam([theirs], lr=0.1)
    for gradient in gradients:
        theirs.grad = gradient
        optimiser.step()
        descend(gradient)
    torch.testing.assert_close(ours, theirs)


def test_timms_attention_heeds_our_switch_and_passes_its_keys_through_our_hook():
    import torch
    from timm.models.vision_transformer import VisionTransformer

    from sc_estimators.embedding._networks import _prepare_for_bfloat16

    network = VisionTransformer(img_size=16, patch_size=4, embed_dim=16, depth=1, num_heads=2)
    _prepare_for_bfloat16(network.eval())
    attention, seen = network.blocks[0].attn, {}
    for name in ("k_norm", "attn_drop"):  # The fused kernel calls no dropout module.
        getattr(attention, name).register_forward_hook(
            lambda _, __, output, name=name: seen.update({name: output.float()})
        )
    with torch.no_grad(), torch.autocast("cpu", torch.bfloat16):
        network(torch.linspace(0, 1, 3 * 16 * 16).view(1, 3, 16, 16))
    keys = seen["k_norm"]
    assert keys.shape == (1, 2, 17, 8) and seen["attn_drop"].shape == (1, 2, 17, 17)
    assert keys.mean(2).abs().max() < 0.02 * keys.abs().max()
