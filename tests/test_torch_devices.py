"""The critic, the probe's MLPs and the embeddings on a GPU: a pretended one, and a real one."""

import pickle
from collections import Counter

import numpy as np
import pytest
import timm
import torch
import torchvision
from PIL import Image
from sklearn.datasets import load_digits, load_sample_image
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

from sc_estimators import CapacityProbe, JSOverlapScorer, _capacity
from sc_estimators.critic import _critics, _training
from sc_estimators.embedding import ImageEmbedder, _embedder, _networks

X, y = (part[:450] for part in load_digits(return_X_y=True))
WIDE = np.tile(X, 2)  # Enough columns for bfloat16, where the CPU has it.
CUDA = torch.device("cuda", 0)


def tensors_in(*values):
    return [value for value in tree_leaves(values) if isinstance(value, torch.Tensor)]


def is_marked(tensor):
    return hasattr(tensor.untyped_storage(), "is_on_gpu")


class PretendGpu(TorchFunctionMode):
    """Poses as "cuda" by marking host storage, and refuses what would go wrong there.

    It is stricter than CUDA, which lets host scalars and indices mix in. `calls` counts the ops
    on marked tensors, and `waits` the times that the host would stall until the GPU is done.
    """

    READS = frozenset(
        {"__bool__", "__float__", "__index__", "__int__", "item", "tolist", "nonzero"}
    )
    UNORDERED = frozenset({"index_add", "index_add_", "bincount", "cumsum"})

    def __init__(self):
        super().__init__()
        self.calls, self.waits = Counter(), 0

    def __torch_function__(self, function, types, args=(), kwargs=None):
        name, kwargs = function.__name__, dict(kwargs or {})
        if name == "__get__":
            attribute = function.__self__.__name__
            answers = {"device": CUDA, "is_cuda": True, "is_cpu": False}
            is_asked = attribute in answers and is_marked(args[0])
            return answers[attribute] if is_asked else function(*args)
        if name in ("__set__", "_parse_to", "_has_compatible_shallow_copy_type", "device"):
            return function(*args, **kwargs)
        if name in ("to", "cpu"):
            return self._move(args[0], *(args[1:] if name == "to" else ["cpu"]), **kwargs)

        places = {is_marked(tensor) for tensor in tensors_in(args, kwargs)}
        assert len(places) < 2, f"{name} mixes devices."
        on_gpu = True in places
        if kwargs.get("device") is not None:
            on_gpu, kwargs["device"] = torch.device(kwargs["device"]).type == "cuda", "cpu"
        if not on_gpu:
            return function(*args, **kwargs)
        assert name not in ("numpy", "__array__"), "NumPy cannot read a CUDA tensor."
        assert kwargs.get("generator") is None, "A host generator cannot fill a CUDA tensor."
        assert name not in self.UNORDERED, f"On CUDA, {name} differs from run to run."
        self.calls[name] += 1
        self.waits += name in self.READS
        return self._mark(function(*args, **kwargs))

    def _move(self, tensor, *args, copy=False, **kwargs):
        if args and isinstance(args[0], torch.Tensor):
            args = CUDA if is_marked(args[0]) else "cpu", args[0].dtype
        device, dtype, non_blocking, _ = torch._C._nn._parse_to(*args, **kwargs)
        on_gpu = is_marked(tensor) if device is None else device.type == "cuda"
        crosses = on_gpu != is_marked(tensor)
        assert on_gpu or not (crosses and non_blocking), "The host would read this too soon."
        self.waits += crosses and not non_blocking
        moved = tensor.to(dtype or tensor.dtype, copy=copy or crosses)
        return self._mark(moved) if on_gpu else moved

    def _mark(self, result):
        for tensor in tensors_in(result):
            assert tensor.dtype != torch.bfloat16, "Not every GPU has bfloat16."
            tensor.untyped_storage().is_on_gpu = True
        return result


@pytest.fixture(params=["pretend", "gpu"])
def on_gpu(request, monkeypatch):
    """Calls a function with torch's work, and no other, sent to the GPU whatever `device` says.

    The CPU is held to float32 for comparison, and claims bfloat16 while the GPU works.
    """
    if request.param == "gpu" and not torch.cuda.is_available():
        pytest.skip("There is no CUDA GPU.")

    for module in (_training, _networks):
        monkeypatch.setattr(module, "has_bfloat16", lambda: False)

    def run(function):
        with monkeypatch.context() as patch:
            for module in (_critics, _capacity, _embedder):
                patch.setattr(module, "torch_device", lambda device: "cuda")
            for module in (_training, _networks):
                patch.setattr(module, "has_bfloat16", lambda: True)
            if request.param == "pretend":
                with PretendGpu() as gpu:
                    result = function()
                assert gpu.calls
            else:
                before = torch.cuda.memory_stats().get("allocation.all.allocated", 0)
                result = function()
                assert torch.cuda.memory_stats()["allocation.all.allocated"] > before
        return result

    return run


@pytest.mark.parametrize(
    "mistake",
    [
        lambda x: x + torch.ones(3),
        lambda x: torch.cat([torch.ones(3), x[:2]]),
        lambda x: (2 * x).numpy(),
        lambda x: x.normal_(generator=torch.Generator()),
        lambda x: x.to(torch.bfloat16),
        lambda x: x.index_add_(0, torch.zeros(3, dtype=torch.long, device=x.device), x.clone()),
        lambda x: torch.nn.Linear(3, 1)(x),
    ],
)
def test_the_pretended_gpu_refuses_mistakes(mistake):
    with PretendGpu():
        x = torch.ones(3).to("cuda")
        assert x.is_cuda and x.cpu().numpy().tolist() == [1, 1, 1]
        with pytest.raises(AssertionError):
            mistake(x)


@pytest.mark.parametrize("critic", ["linear", "auto"])
def test_the_critic_agrees_with_the_cpu_and_with_itself(on_gpu, critic):
    def fit():
        scorer = JSOverlapScorer(critic=critic, device="cpu", n_jobs=1).fit(WIDE, y)
        return scorer, scorer.predict_logits(WIDE), pickle.dumps(scorer)

    (found, logits, pickled), (expected, expected_logits, _) = on_gpu(fit), fit()
    assert found.overlap_ == pytest.approx(expected.overlap_, abs=0.02)
    assert np.abs(np.exp(logits) - np.exp(expected_logits)).mean() < 0.005
    assert np.array_equal(on_gpu(fit)[0].logits_, found.logits_)
    assert pickle.loads(pickled).predict_logits(WIDE) == pytest.approx(logits, abs=0.01)


def test_a_critic_from_the_gpu_unpickles_on_the_host(on_gpu):
    def devices():
        networks = _training.Networks([4], 3, 2)
        moved = networks.like(networks.values.to("cuda"))
        return moved.weights.device.type, moved.__reduce__()[1][-1].device.type

    assert on_gpu(devices) == ("cuda", "cpu")


def test_the_probes_mlps_agree_with_the_cpu(on_gpu):
    def accuracies():
        probe = CapacityProbe(forest_sizes=[1], mlp_widths=[8, 32], device="cpu", n_jobs=1)
        return probe.fit(WIDE, y).curves_.query("family == 'mlp'").accuracy.to_numpy()

    assert on_gpu(accuracies) == pytest.approx(accuracies(), abs=0.04)


@pytest.mark.parametrize("model", ["torchvision/resnet18", "dinov2-small"])
def test_embeddings_agree_with_the_cpu(on_gpu, model, tmp_path, monkeypatch):
    """With random weights, so that nothing is downloaded."""
    build, create = torchvision.models.get_model, timm.create_model
    monkeypatch.setattr(torchvision.models, "get_model", lambda name, weights: build(name))
    monkeypatch.setattr(
        timm,
        "create_model",
        lambda name, pretrained, **rest: create(name, depth=2, init_values=1, **rest),
    )
    paths = []
    for name in ("china.jpg", "flower.jpg"):
        paths.append(str(tmp_path / name))
        Image.fromarray(load_sample_image(name)).save(paths[-1])

    def vectors():
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(0)
            return next(ImageEmbedder(model, size=56, device="cpu").batches(paths)).vectors

    found = on_gpu(vectors)
    assert found.dtype == np.float32
    assert np.linalg.norm(found - vectors(), axis=1).max() < 0.01  # cuDNN convolves in TF32.


@pytest.mark.parametrize("as_critic", [False, True])
def test_training_steps_never_wait_for_the_gpu(as_critic):
    with PretendGpu() as gpu, torch.inference_mode():
        arrays = X.astype(np.float32), y, np.ones((2, len(X)), bool), np.zeros((2, 10), np.float32)
        inputs = [torch.from_numpy(array).to("cuda") for array in arrays]
        checks = _training.train([4, 4], *inputs, as_critic, 0, lambda share: None)
        next(checks)
        waits = gpu.waits
        assert next(checks)[0] > 8 and gpu.waits == waits


def test_the_callers_default_device_does_not_matter():
    expected = JSOverlapScorer(device="cpu", n_jobs=1).fit(X, y).logits_
    with torch.device("meta"):
        assert np.array_equal(JSOverlapScorer(device="cpu", n_jobs=1).fit(X, y).logits_, expected)


def test_the_callers_default_type_and_autocast_do_not_matter():
    def fit():
        probe = CapacityProbe(forest_sizes=[1], mlp_widths=[8]).fit(X, y)
        return JSOverlapScorer().fit(X, y).logits_.tolist(), probe.curves_.accuracy.tolist()

    expected = fit()
    with torch.autocast("cuda" if torch.cuda.is_available() else "cpu", torch.bfloat16):
        assert fit() == expected
    torch.set_default_dtype(torch.float64)
    try:
        assert fit() == expected
    finally:
        torch.set_default_dtype(torch.float32)
