import fiftyone.operators as foo
import pytest

URI = "@sc/sample-complexity/analyze"


def test_the_operator_analyzes_the_current_view(dataset):
    params = {
        "embeddings": "vectors",
        "model": "left in the form",
        "label_field": "$none",
        "eps": 1,
    }
    foo.execute_operator(URI, {"view": dataset.match_tags("odd"), "params": params})
    assert dataset.match_tags("dominating").values("id") == dataset.match_tags("odd").values("id")
    assert dataset.get_run_info("sc").config.label_field is None


def test_the_sidebars_filters_apply_within_a_saved_view(dataset):
    dataset.save_view("odd", dataset.match_tags("odd"))
    filters = {"ground_truth.label": {"values": ["one"], "exclude": False, "isMatching": True}}
    context = {"dataset": dataset, "view_name": "odd", "filters": filters}
    foo.execute_operator(URI, {**context, "params": {"embeddings": "vectors"}})
    shown = dataset.match_tags("odd").match({"ground_truth.label": "one"})
    assert dataset.exists("sc_cluster").values("id") == shown.values("id")


@pytest.mark.parametrize(
    ("params", "message"), [({"eps": -1}, "positive"), ({"embeddings": "nope"}, "no field 'nope'")]
)
def test_the_operators_errors_reach_the_caller(dataset, params, message):
    with pytest.raises(Exception, match=message):
        foo.execute_operator(URI, {"dataset": dataset, "params": params})
    assert dataset.list_runs() == []
