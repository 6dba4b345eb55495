"""A run's saved views and sidebar group."""

import fiftyone as fo

import fiftyone_sample_complexity as fosc
from tests.datasets import snapshot


def analyze(samples, **options):
    return fosc.analyze(samples, None, "vectors", verbose=False, **options)


def sidebar(dataset):
    dataset.reload()
    return {group.name: group.paths for group in dataset.app_config.sidebar_groups or ()}


def test_each_run_has_views_and_a_group_that_go_with_it(dataset):
    before = snapshot(dataset)
    analyze(dataset, eps=10)
    first, second = analyze(dataset, eps=30), analyze(dataset.limit(50), key="few")
    assert sorted(dataset.list_saved_views()) == [
        *("few: dominating", "few: redundant", "sc: dominating", "sc: redundant")
    ]
    assert len(dataset.load_saved_view("sc: dominating")) == first.n_clusters
    assert len(dataset.load_saved_view("few: redundant")) == 50 - second.n_clusters
    assert sidebar(dataset)["sample complexity: sc"] == list(first.config.fields.values())
    dataset.delete_run("sc")
    assert [name for name, paths in sidebar(dataset).items() if paths] == ["sample complexity: few"]
    dataset.rename_run("few", "renamed")
    dataset.delete_run("renamed")
    assert snapshot(dataset) == before


def test_the_users_views_and_groups_are_never_touched(dataset):
    dataset.save_view("SC dominating", dataset.limit(3))
    groups = fo.DatasetAppConfig.default_sidebar_groups(dataset)
    theirs = fo.SidebarGroupDocument(name="sample complexity: sc", expanded=False)
    dataset.app_config.sidebar_groups = [theirs, *groups]
    dataset.save()
    before = snapshot(dataset)
    results = analyze(dataset)
    assert len(dataset.load_saved_view("sc: dominating 2")) == results.n_clusters
    assert sidebar(dataset)["sample complexity: sc"] == []
    dataset.delete_run("sc")
    assert snapshot(dataset) == before and len(dataset.load_saved_view("SC dominating")) == 3


def test_what_the_user_takes_over_stays_through_a_rerun_and_a_deletion(dataset):
    analyze(dataset)
    dataset.save_view("sc: redundant", dataset.limit(3), overwrite=True)
    dataset.app_config.sidebar_groups[-1].paths.append("filepath")
    dataset.save()
    analyze(dataset, eps=30)
    dataset.delete_run("sc")
    assert dataset.list_saved_views() == ["sc: redundant"]
    assert len(dataset.load_saved_view("sc: redundant")) == 3
    assert sidebar(dataset)["sample complexity: sc"] == ["filepath"]


def test_a_field_that_the_user_has_deleted_is_not_listed_again(dataset):
    before = snapshot(dataset)
    analyze(dataset)
    dataset.delete_sample_field("sc_distance")
    fosc.rank_hard_samples(dataset, verbose=False)
    assert "sc_distance" not in sidebar(dataset)["sample complexity: sc"]
    dataset.delete_run("sc")
    assert snapshot(dataset) == before
