"""The torch sampler."""

import numpy as np
import pytest
import torch
from torch.utils.data import DataLoader, TensorDataset

from sc_estimators import ClusterSampler, EpsilonClusterer

CLUSTERS = np.array([0] * 90 + [1] * 7 + [2, -1, -1])


def test_each_pass_visits_each_cluster_once_and_every_member_in_time():
    draws = np.array(list(ClusterSampler(CLUSTERS, 5000)))
    units = np.where(CLUSTERS < 0, np.arange(100), CLUSTERS)[draws].reshape(-1, 5)
    assert (np.sort(units) == [0, 1, 2, 98, 99]).all()
    assert set(draws) == set(range(100))


def test_epochs_differ_repeat_and_share_a_pass():
    first, second = (ClusterSampler(np.arange(100), 50) for _ in range(2))
    epochs = [list(first), list(first)]
    assert epochs == [list(second), list(second)]
    assert sorted(epochs[0] + epochs[1]) == list(range(100))


def test_losses_draw_more_but_starve_none():
    sampler = ClusterSampler(CLUSTERS, 20_000)
    sampler.update(torch.arange(100), (torch.arange(100) == 97) * torch.ones(1, requires_grad=True))
    chances = sampler.probabilities()
    assert chances[97] == pytest.approx(0.6) and chances[99] == pytest.approx(0.1)
    assert np.abs(np.bincount(list(sampler)) / 20_000 - chances).max() < 0.01


def test_in_a_data_loader_with_updates():
    rows = torch.arange(12.0)[:, None]
    sampler = ClusterSampler(EpsilonClusterer(1.5).fit(rows))
    loader = DataLoader(TensorDataset(rows, torch.arange(12)), batch_size=4, sampler=sampler)
    for x, indices in loader:
        sampler.update(indices, x[:, 0])
    assert len(loader) == 3 and sampler.probabilities()[0] < sampler.probabilities()[11]


@pytest.mark.parametrize(
    ("indices", "losses", "cause"),
    [([0, 1], 0.5, "one loss"), ([100], [1], "below 100"), ([0], [np.nan], "finite")],
)
def test_bad_updates_are_named(indices, losses, cause):
    with pytest.raises(ValueError, match=cause):
        ClusterSampler(CLUSTERS).update(indices, losses)
