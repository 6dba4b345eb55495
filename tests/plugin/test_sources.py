"""Where labels and vectors come from."""

import json

import fiftyone as fo
import fiftyone.brain as fob
import fiftyone.utils.torch as fout
import numpy as np
import pytest
import torch

import fiftyone_sample_complexity as fosc
from fiftyone_sample_complexity._resuming import Source, resume
from sc_estimators import EpsilonClusterer
from tests import kinds
from tests.datasets import snapshot
from tests.kinds import COUNT, NAMES, PICTURES, X, y

EXPECTED = EpsilonClusterer(30).fit_predict(X).tolist()
SETTINGS = {"embeddings_layer": "2", "image_size": [16, 16], "device": "cpu"}


def cluster(samples, label_field=None, **options):
    return fosc.analyze(samples, label_field, **{"eps": 30, "verbose": False, **options})


def inputs_of(dataset, key="sc", embeddings=None, model=None):
    source = Source(dataset, embeddings=embeddings, model=model, key=key)
    return resume(source, EpsilonClusterer(), None, False)[0]


def network(seed=0):
    torch.manual_seed(seed)
    return torch.nn.Sequential(torch.nn.Flatten(), torch.nn.ReLU(), torch.nn.Linear(768, 5))


def torch_model(seed=0, **settings):
    config = {"entrypoint_fcn": network, "entrypoint_args": {"seed": seed}, **SETTINGS, **settings}
    return fout.TorchImageModel(fout.TorchImageModelConfig(config))


@pytest.fixture
def images(tmp_path):
    return kinds.images(tmp_path).dataset


@pytest.mark.parametrize("field", ["meta.animal", "meta.code", "ground_truth.name", "one_each"])
def test_labels_and_vectors_in_nested_fields(images, field):
    for sample, name, code in zip(images.iter_samples(autosave=True), NAMES, y, strict=True):
        animal, vector = fo.Classification(label=name), sample.vectors
        sample["meta"] = fo.DynamicEmbeddedDocument(animal=animal, code=int(code), v=vector)
        sample.ground_truth["name"] = str(name)
        sample["one_each"] = fo.Classifications(classifications=[fo.Classification(label=name)])
    images.add_dynamic_sample_fields()
    results = cluster(images, field, embeddings="meta.v")
    labels = y if field == "meta.code" else NAMES
    assert images.values("sc_cluster") == EpsilonClusterer(30).fit_predict(X, labels).tolist()
    assert results.items().values(results.label_path()) == labels.tolist() and results.overlap


def test_several_labels_are_clustered_by_combination_and_overlap_is_named_as_missing(images):
    sets = [[name, "odd"][: 1 + row % 2] for row, name in enumerate(NAMES)]
    sets[0], sets[1] = [], sets[1][::-1]
    images.delete_sample_field("ground_truth")
    labels = [[fo.Classification(label=name) for name in names] for names in sets]
    images.set_values("topics", [fo.Classifications(classifications=c) for c in labels])
    results = cluster(images, "auto", embeddings="vectors", capacity=True)
    combinations = [" + ".join(sorted(names)) or None for names in sets]
    assert images.values("sc_label") == combinations and results.n_unlabelled == 1
    expected = EpsilonClusterer(30).fit_predict(X, np.array(combinations, object))
    assert images.values("sc_cluster") == expected.tolist()
    assert results.overlap is results.capacity is None
    assert "18 samples have several labels in 'topics'" in str(results)
    with pytest.raises(ValueError, match="several labels"):
        fosc.score_overlap(images)


def test_whole_images_with_objects_say_how_to_score_the_objects(tmp_path):
    dataset = kinds.patches(tmp_path).dataset
    assert "classes in 'objects'" in str(cluster(dataset, "auto", model="pixels"))
    assert cluster(dataset, "objects", model="pixels").classes == ["one + two + zero"]


def test_a_similarity_index_gives_the_vectors_that_it_has(images):
    index = fob.compute_similarity(images.skip(1), embeddings=X[1:], brain_key="near")
    for embeddings in ("near", index):
        results = cluster(images.sort_by("site"), embeddings=embeddings)
        assert results.left_out == {images.first().id: "not in the similarity index"}
        assert np.array_equal(inputs_of(images, embeddings=embeddings).X, X[1:])
    assert "vectors from near" in str(results) and len(inputs_of(images).X) == COUNT - 1
    images.delete_run("sc")
    assert images.load_brain_results("near", cache=False).total_index_size == COUNT - 1


def test_a_similarity_index_of_patches(tmp_path):
    dataset = kinds.patches(tmp_path).dataset
    fob.compute_similarity(dataset, "objects", embeddings="vectors", brain_key="near")
    with pytest.raises(ValueError, match="of the patches in 'objects'"):
        cluster(dataset, embeddings="near")
    cluster(dataset, patches_field="objects", embeddings="near")
    assert dataset.values("objects.detections.sc_cluster", unwind=True) == EXPECTED


def test_a_models_vectors_are_reused_only_for_that_model(images, monkeypatch):
    before = snapshot(images)
    field = cluster(images, model=torch_model(), key="sc").config.embeddings_field
    expected = images.compute_embeddings(torch_model(), num_workers=0)
    assert np.array(images.values(field)) == pytest.approx(expected, abs=1e-5)
    others = [torch_model(seed=1), torch_model(image_mean=[0.5] * 3, image_std=[0.5] * 3)]
    fields = {cluster(images, model=model, key="b").config.embeddings_field for model in others}
    assert len(fields | {field}) == 3 and sum(map(images.has_field, fields)) == 1
    with pytest.raises(ValueError, match="other vectors"):
        inputs_of(images, model=others[0])
    monkeypatch.setattr("fiftyone_sample_complexity._models.open_image", None)
    assert cluster(images, model=torch_model(), key="sc").config.embeddings_field == field
    assert inputs_of(images).digest == inputs_of(images, model=torch_model()).digest
    with pytest.raises(ValueError, match="gives no embeddings"):
        cluster(images, model=torch_model(embeddings_layer=None))
    images.delete_runs()
    assert snapshot(images) == before


def test_a_zoo_model_by_name_embeds_crops(tmp_path, monkeypatch):
    config = {"entrypoint_fcn": f"{__name__}.network", **SETTINGS}
    deployment = {"type": "fiftyone.utils.torch.TorchImageModel", "config": config}
    entry = {"base_name": "tiny-torch", "default_deployment_config_dict": deployment}
    (tmp_path / "manifest.json").write_text(json.dumps({"models": [entry]}))
    monkeypatch.setattr(fo.config, "model_zoo_manifest_paths", [str(tmp_path / "manifest.json")])
    monkeypatch.setattr(fo.config, "model_zoo_manifest_cache_enabled", False)
    dataset = kinds.patches(tmp_path).dataset
    cluster(dataset, patches_field="objects", model="tiny-torch")
    found = [d.embedding_tiny_torch for s in dataset.limit(6) for d in s.objects.detections]
    with (model := torch_model()):
        assert np.array(found) == pytest.approx(model.embed_all(list(PICTURES)), abs=1e-5)


def test_an_index_that_was_made_on_a_view_of_patches(tmp_path):
    view = kinds.patches_view(tmp_path).samples
    fob.compute_similarity(view, embeddings=X, brain_key="near")
    assert cluster(view, embeddings="near").read()["cluster"].tolist() == EXPECTED


def test_patches_in_the_result_of_a_similarity_search(tmp_path):
    dataset = kinds.patches(tmp_path).dataset
    fob.compute_similarity(dataset, embeddings=X[:7], brain_key="images")
    fob.compute_similarity(dataset, "objects", embeddings="vectors", brain_key="objects")
    first, patches = dataset.first(), dataset.to_patches("objects")
    views = {
        6: dataset.sort_by_similarity(first.id, k=1, dist_field="mine", brain_key="images"),
        9: patches.sort_by_similarity(patches.first().id, k=9, brain_key="objects"),
    }
    dataset.set_values("mine", [5.0] * 7)
    before = snapshot(dataset)
    for count, view in views.items():
        assert cluster(view, patches_field="objects", embeddings="vectors").n_samples == count
        assert fosc.update_run(dataset).last_update["kept"] == count
        dataset.delete_run("sc")
        assert snapshot(dataset) == before


def test_classes_that_a_view_has_renamed_are_those_of_the_run(images):
    view = images.map_labels("ground_truth", {"one": "more", "two": "more"})
    results = cluster(view, "ground_truth", embeddings="vectors")
    assert results.items().values(results.label_path()) == view.values("ground_truth.label")
    assert len(fosc.confusion_view(results, "zero", "more")) == COUNT
    assert "label" not in cluster(images.limit(3), "site", embeddings="vectors").config.fields
