"""Augmentations, changes of class, networks, the attack, and their comparison."""

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import ImageOps
from scipy.stats import spearmanr
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from torch import nn
from torchvision.transforms import v2

from sc_estimators import CapacityProbe, EpsilonClusterer, JSOverlapScorer, studies
from sc_estimators.plots._axes import off_screen

X, y = load_digits(n_class=4, return_X_y=True)
IMAGES = (X.reshape(-1, 8, 8) * 15).astype(np.uint8)
GRIDS = {"forest_sizes": (1, 4), "mlp_widths": (8,)}


@pytest.fixture(scope="module")
def lenet():
    return studies.train_lenet(IMAGES[:500], np.array(list("abcd"))[y[:500]], steps=60)


@pytest.mark.parametrize("name", studies.AUGMENTATIONS)
def test_an_augmentation_repeats_by_seed_and_leaves_the_images_and_the_generator(name):
    images = torch.rand(1, 3, 16, 24).repeat(20, 1, 1, 1)
    before, state = images.clone(), torch.get_rng_state()
    changed = studies.augment(images, name)
    assert torch.equal(images, before) and torch.equal(torch.get_rng_state(), state)
    assert changed.shape == images.shape and 0 <= changed.min() <= changed.max() <= 1
    assert len(changed.unique(dim=0)) > 1  # Each image has a draw of its own.
    assert torch.equal(changed, studies.augment(images, name))
    assert not torch.equal(changed, studies.augment(images, name, random_state=1))


def test_any_callable_and_any_layout_of_pixels():
    colour = np.random.default_rng(0).integers(256, size=(4, 6, 5, 3), dtype=np.uint8)
    floats = torch.tensor(colour).permute(0, 3, 1, 2) / 255
    for images in (colour, list(colour), colour / 255, floats):
        for invert in (
            lambda image: image.neg_().add_(1),
            lambda image: 1 - image.permute(1, 2, 0).numpy(),
            lambda image: ImageOps.invert(v2.ToPILImage()((image * 255).round().byte())),
        ):
            assert torch.allclose(studies.augment(images, invert), 1 - floats, atol=1e-6)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: studies.augment(IMAGES, "blur"), "one of crop, flip"),
        (lambda: studies.augment(X, "flip"), r"of shape \(n, height, width\)"),
        (lambda: studies.augment(IMAGES * 1.0, "flip"), "from 0 to 1, but run from 0 to 240"),
        (lambda: studies.augment([IMAGES[0], IMAGES[0, :4]], "flip"), "one size"),
        (lambda: studies.augment(IMAGES, v2.Normalize([0.5], [0.2])), "normalise inside"),
        (lambda: studies.augment(IMAGES, v2.RandomResize(4, 9)), "of one shape"),
        (lambda: studies.merge_classes(X, y, [[0, 1], [1, 2]]), "'1' is in two groups"),
        (lambda: studies.merge_classes(X, y, [0, 1]), "must be a list of classes"),
        (lambda: studies.merge_classes(X, y, [[0, 7]]), "no class 7"),
        (lambda: studies.drop_classes(X, y, range(4)), "every class"),
        (lambda: studies.compare_variants({"a": X}), "'a' must be a tuple"),
        (lambda: studies.compare_variants({"a": (X, y), "b": (X[:, :9], y)}), "one feature space"),
        (lambda: studies.compare_variants({"a": (X, None), "b": (X, y[1:])}), "The variant 'b'"),
        (lambda: studies.pgd(IMAGES, y + 9, nn.Flatten(), radius=0), "radius must be"),
        (lambda: studies.pgd(IMAGES, y + 63, nn.Flatten()), "none of the network's 64"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


def test_merging_keeps_the_unlabelled_and_a_class_of_the_merged_name_apart():
    labels = ["a", "b", None, "a + b"]
    assert studies.merge_classes(X[:4], labels, [["b", "a"]]).y.tolist() == [
        *("a + b'", "a + b'", None, "a + b")
    ]
    assert studies.drop_classes(X[:4], labels, ["a"]).y == labels[1:]


@settings(max_examples=25)
@given(st.floats(1e-6, 2), st.integers(1, 3), st.integers(0, 99))
def test_pgd_stays_within_its_radius_and_the_pixel_range(radius, steps, seed):
    images = torch.tensor(IMAGES[seed : seed + 5, None] / 240).float()
    network = nn.Sequential(nn.Flatten(), nn.Linear(64, 4))
    attacked = studies.pgd(images, y[:5], network, radius=radius, steps=steps, random_state=seed)
    assert 0 < (attacked.double() - images.double()).abs().max() <= radius
    assert 0 <= attacked.min() <= attacked.max() <= 1


def test_pgd_lowers_accuracy_far_more_than_noise_and_leaves_the_network(lenet):
    images, labels = IMAGES[500:], np.array(list("abcd"))[y[500:]]

    def accuracy(pixels):
        return np.mean(studies.embed(pixels, labels, lenet).logits.idxmax(axis=1) == labels)

    lenet.head.train()
    before = {name: value.clone() for name, value in lenet.state_dict().items()}
    with torch.no_grad():
        attacked = studies.pgd(images, labels, lenet, radius=0.2)
    noisy = studies.augment(images, lambda image: image + 0.2 * torch.randn_like(image).sign())
    assert accuracy(attacked) < 0.4 and accuracy(noisy) > 0.75 and accuracy(images) > 0.85
    assert all(torch.equal(value, before[name]) for name, value in lenet.state_dict().items())
    assert lenet.head.training and not lenet.body.training
    assert all(weight.grad is None for weight in lenet.parameters())
    lenet.eval()


def test_the_spaces(lenet):
    assert np.allclose(studies.embed(IMAGES).X, X * 15 / 255)
    assert np.allclose(np.linalg.norm(studies.embed(IMAGES, y, lenet).X, axis=1), 1)
    own = studies.embed(IMAGES, y, nn.AvgPool2d(4))
    assert (
        np.allclose(own.X[:, 0], IMAGES[:, :4, :4].mean(axis=(1, 2)) / 255) and own.logits is None
    )
    mapped = studies.tsne({"a": (X[:60], y[:60]), "b": (X[60:150], y[60:150])})
    nearest = np.linalg.norm(mapped["b"].X[:, None] - mapped["a"].X, axis=2).argmin(axis=1)
    assert mapped["b"].X.shape == (90, 2) and np.mean(y[nearest] == mapped["b"].y) > 0.9


def test_each_row_is_what_the_estimators_find_at_the_first_variants_eps():
    noisy = X + np.random.default_rng(0).normal(0, 2, X.shape)
    variants = {
        "$x$": (X, y),
        "noisy": (noisy, y),
        "one class": studies.merge_classes(X, y, [range(4)]),
        "own logits": (X, y, 5 * np.eye(4)[(y + 1) % 4]),
    }
    found = studies.compare_variants(variants, critic="linear", **GRIDS)
    assert found.eps == EpsilonClusterer().fit(X, y).eps_
    clusterer, row = EpsilonClusterer(found.eps).fit(noisy, y), found.table.loc["noisy"]
    assert (row.clusters, row.lower_bound) == (clusterer.n_clusters_, clusterer.lower_bound_)
    assert row.clusters > found.table.loc["$x$", "clusters"]
    assert row.tree_nodes == CapacityProbe(**GRIDS).fit(noisy, y).tree_nodes_
    assert row.max_overlap == JSOverlapScorer("linear").fit(noisy, y).pairs()["overlap"].max()
    assert np.isnan(found.table.loc["one class", "tree_nodes"])
    assert found.table.loc["own logits", "loss"] == pytest.approx(np.log(np.exp(5) + 3))
    assert found.notes[0].startswith("own logits: For some classes these logits")
    with off_screen():
        display = found.plot()
    display.figure_.draw_without_rendering()
    assert [bar.get_width() for bar in display.ax_["clusters"].patches] == [*found.table.clusters]
    assert display.ax_["clusters"].get_yticklabels()[0].get_text() == "$x$"
    assert len(display.ax_["forest"].lines) == 3


def test_the_correlations_interval_holds_the_truth_about_as_often_as_it_says():
    rng, held = np.random.default_rng(0), []
    truth = 6 / np.pi * np.arcsin(0.6 / 2)  # Spearman's, of Gaussians that correlate by 0.6.
    for _ in range(300):
        values = rng.multivariate_normal([0, 0], [[1, 0.6], [0.6, 1]], 12)
        table = pd.DataFrame(values, columns=["clusters", "tree_nodes"])
        rho, low, high = studies.VariantComparison(table, None, 1, []).correlation()
        assert rho == pytest.approx(spearmanr(values).statistic)
        held.append(low <= truth <= high)
    assert 0.92 < np.mean(held) < 0.99


def test_a_critics_warnings_become_notes_once():
    found = studies.compare_variants({"a": (X, y)}, critic=LogisticRegression(max_iter=1), **GRIDS)
    assert sum("failed to converge" in note for note in found.notes) == 1


def test_training_and_the_attack_work_under_a_callers_inference_mode():
    def attacked():
        network = studies.train_lenet(IMAGES[:50], y[:50], steps=3, device="cpu")
        return studies.pgd(IMAGES[:5], y[:5], network, steps=2)

    expected = attacked()
    with torch.inference_mode():
        assert torch.equal(attacked(), expected)


def test_an_augmentation_may_return_a_flipped_view():
    flipped = studies.augment(IMAGES[:3], lambda image: image.numpy()[..., ::-1])
    assert flipped[:, 0].numpy() == pytest.approx(IMAGES[:3, :, ::-1] / 255)


def test_training_refuses_an_unknown_device():
    with pytest.raises(ValueError, match="device must be one of"):
        studies.train_lenet(IMAGES, y, device="cuda:1")
