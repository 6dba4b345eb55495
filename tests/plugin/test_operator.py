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


def test_measures_are_added_to_the_chosen_run_whatever_the_view(dataset):
    def execute(name, view, **params):
        foo.execute_operator(URI.replace("analyze", name), {"view": view, "params": params})
        return dataset.load_run_results("sc", cache=False)

    first = execute(
        "probe_capacity", dataset.match_tags("odd"), embeddings="vectors", tolerance=0.5
    )
    assert first.n_samples == 75 and first.capacity["min_capacity"]["forest"] == 1
    params = {"run": "sc", "critic": "linear", "logits": "$none", "group_field": "$none"}
    second = execute("score_overlap", dataset.limit(3), **params)
    assert second.overlap_options["critic"] == "linear" and second.capacity == first.capacity
    assert dataset.list_runs() == ["sc"]
