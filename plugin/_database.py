"""Every private API of FiftyOne that we use, and the form in which it stores vectors.

FiftyOne's public calls are several times slower than a cursor and a merge.
"""

from __future__ import annotations

import io
import zlib
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from hashlib import blake2b
from itertools import islice
from typing import Any

import bson
import fiftyone as fo
import numpy as np
from bson import json_util
from fiftyone.core.odm import create_field
from fiftyone.core.stages import ViewStage

Stages = list[dict[str, Any]]
# Keys of a stored document: its kind of media, and for a patch, frame or clip, its sample's ID.
MEDIA_TYPE, SAMPLE_ID = "_media_type", "_sample_id"
# A projection of the ID as text. An ObjectId takes longer to decode than the rest of a row.
TEXT_ID = {"_id": {"$toString": "$_id"}}
_MAX_VIEW_CHARACTERS = 8_000_000  # A record holds its view, and MongoDB allows it 16 MB.
_READ_AHEAD = 2000
_GENERATORS = {"ToPatches", "ToEvaluationPatches", "ToClips", "ToTrajectories", "ToFrames"}
# What `items_of` may append to the view that the user gave.
_TO_ITEMS = {"Flatten", "SelectGroupSlices", *_GENERATORS}
# These are documents of their own, which change without the dataset's.
_RECORDS = ("runs", "brain_methods", "evaluations", "annotation_runs", "saved_views", "workspaces")
# By dataset, as of its last full reload: a digest of its stored document, and its fields' paths.
_reloaded: dict[bson.ObjectId, tuple[bytes, list[str]]] = {}


def dataset_of(samples: Any) -> fo.Dataset:
    """`root_dataset`, for a collection that the user gave."""
    if not isinstance(samples, fo.Dataset | fo.DatasetView):
        raise TypeError(f"Expected a FiftyOne dataset or view, got {type(samples).__name__}.")
    return root_dataset(samples)


def root_dataset(samples: Any) -> fo.Dataset:
    """The dataset that holds a collection's runs."""
    return samples._root_dataset


def backing_dataset(samples: Any) -> fo.Dataset:
    """The dataset that holds a collection's samples: for patches, frames or clips, a copy."""
    return samples._dataset


def source_of(samples: Any) -> Any:
    """The samples that a view of patches, frames or clips came from; else the collection."""
    while samples._is_generated:
        samples = samples._source_collection
    return samples


def slice_on_show(samples: Any) -> str | None:
    """The slice on which a view's first stages act, which need not be its dataset's."""
    own = source_of(samples).view()._DatasetView__group_slice
    return own or root_dataset(samples).group_slice


def select_slices(dataset: fo.Dataset, slices: list[str] | None) -> Any:
    """The samples of these slices, or of all, even if their kinds of media differ."""
    return dataset.select_group_slices(slices, _allow_mixed=True)


def ungrouped(samples: Any) -> Any:
    """The samples of a view that `group_by` made; else the collection."""
    return samples.flatten() if samples._is_dynamic_groups else samples


def stages_of(samples: Any) -> Stages:
    return samples.view()._serialize(include_uuids=False)


def run_stages(dataset: fo.Dataset, key: str) -> Stages:
    return list(map(json_util.loads, dataset._doc.runs[key].view_stages or ()))


def generators(stages: Stages) -> list[tuple[str, dict[str, Any]]]:
    """The name and arguments of each stage that makes a copy, such as `ToPatches`."""
    return [(_name(s), dict(s["kwargs"])) for s in stages if _name(s) in _GENERATORS]


def leads_to(samples: Any, stages: Stages) -> bool:
    """Whether these stages are those of this view, or of items in it."""
    count = len(stages_of(samples))
    is_start = view_definition(samples) == _definition(stages[:count])
    return is_start and _TO_ITEMS.issuperset(map(_name, stages[count:]))


def _name(stage: dict[str, Any]) -> str:
    return stage["_cls"].rpartition(".")[2]


def copies_of(dataset: fo.Dataset, stages: Stages, frames: bool) -> list[fo.Dataset]:
    """The copies of samples' contents, or of `frames`, that these stages made and that remain."""
    states = (arguments["_state"] or {} for _, arguments in generators(stages))
    # The runs of a cloned dataset name the copies of the original.
    names = {s["name"] for s in states if s.get("dataset_id") == str(dataset._doc.id)}
    copies = map(fo.load_dataset, filter(fo.dataset_exists, sorted(names)))
    return [copy for copy in copies if copy._is_frames == frames]


def view_definition(samples: Any) -> str:
    """The stages of a view as text, equal for equal views; "[]" for a whole dataset."""
    return _definition(stages_of(samples))


def _definition(stages: Stages) -> str:
    return json_util.dumps(list(map(_stateless, stages)))


def build_view(dataset: fo.Dataset, stages: Stages, group_slice: str | None) -> Any:
    """A view of the dataset as it is now, whatever copy its stages once made."""
    view = dataset.view()
    if group_slice in (dataset.group_slices or ()):
        view.group_slice = group_slice
    for stage in stages:
        # A similarity search keeps its state: run anew, it would overwrite its `dist_field`.
        is_copy = _name(stage) in _GENERATORS
        view = view.add_stage(ViewStage._from_dict(_stateless(stage) if is_copy else stage))
    return view


def _stateless(stage: dict[str, Any]) -> dict[str, Any]:
    return {**stage, "kwargs": [pair for pair in stage["kwargs"] if pair[0] != "_state"]}


def saved_view_stages(dataset: fo.Dataset, name: str) -> Stages:
    """A saved view's stages, as the App sends a view's."""
    return dataset.load_saved_view(name)._serialize()


def frame_path(dataset: fo.Dataset, path: str) -> str | None:
    """A frame field's path within a frame; None for a sample's field."""
    within, is_frame_field = dataset._handle_frame_field(path)
    return within if is_frame_field else None


def add_fields(dataset: fo.Dataset, fields: dict[str, tuple[type, dict[str, Any]]]) -> None:
    """Declare fields, each by its path, kind and options, in one write instead of one each."""
    of_samples: dict[str, Any] = {}
    of_frames: dict[str, Any] = {}
    for path, (kind, options) in fields.items():
        schema = of_samples if (within := frame_path(dataset, path)) is None else of_frames
        schema[within or path] = create_field(path.rpartition(".")[2], kind, **options)
    if of_samples:
        dataset._merge_sample_field_schema(of_samples)
    if of_frames:
        dataset._merge_frame_field_schema(of_frames)


def documents_of(dataset: fo.Dataset, frames: bool) -> Any:
    """The MongoDB collection of all samples, in every slice, or of all frames."""
    return dataset._frame_collection if frames else dataset._sample_collection


def reload_documents(dataset: fo.Dataset, frames: bool, ids: Sequence[Any]) -> None:
    """Bring the Sample or Frame objects that the program holds up to date."""
    if frames:
        fo.Frame._reload_docs(dataset._frame_collection_name, frame_ids=ids)
    else:
        fo.Sample._reload_docs(dataset._sample_collection_name, sample_ids=ids)


def add_run(samples: Any, results: Any) -> None:
    """Store a run under a key that no run has."""
    # FiftyOne would set the key of any earlier results, which the user may hold, to None.
    forget_results(dataset := root_dataset(samples), results.key)
    holder = samples if _storable_stages(samples) else dataset
    holder.register_run(results.key, results.config, results, overwrite=True, cleanup=False)


def rewrite_run(samples: Any, results: Any) -> None:
    """Replace a run's record in one write. FiftyOne deletes the old one first, so may lose both."""
    document = (dataset := root_dataset(samples))._doc.runs[results.key]
    document.view_stages = _storable_stages(samples)
    document.config, document.version = results.config.serialize(), fo.__version__
    document.timestamp = datetime.now(UTC).replace(tzinfo=None)
    replace_results(dataset, results)


def _storable_stages(samples: Any) -> list[str]:
    """None, if too large: each stage that makes a copy repeats those before it in its state."""
    stages = list(map(json_util.dumps, stages_of(samples)))
    return stages if sum(map(len, stages)) < _MAX_VIEW_CHARACTERS else []


def replace_results(dataset: fo.Dataset, results: Any) -> None:
    """Store a run's results anew. FiftyOne deletes the old ones first, so a kill loses both."""
    document = dataset._doc.runs[results.key]
    old, document.results = document.results, None
    dataset.save_run_results(results.key, results)
    old.fs.delete(old.grid_id)


def results_version(dataset: fo.Dataset, key: str) -> str:
    """Changes whenever a run's results are stored anew."""
    return str(dataset._doc.runs[key].results.grid_id)


def with_samples(results: Any, samples: Any) -> Any:
    """A run's results, which from now on belong to this view of its samples."""
    results._samples = samples
    return results


def project(samples: Any, expressions: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """These MongoDB expressions for each sample, with its `_id` as text."""
    return _read_ahead(samples._aggregate(pipeline=[{"$project": TEXT_ID | expressions}]))


def _read_ahead(cursor: Any) -> Iterator[dict[str, Any]]:
    """A cursor's documents. The server finds the next batch while the caller works on this one."""

    def fetch() -> list[dict[str, Any]]:
        return list(islice(cursor, _READ_AHEAD))

    with cursor.batch_size(_READ_AHEAD), ThreadPoolExecutor(1) as pool:
        batch = fetch()
        while batch:
            coming = pool.submit(fetch)
            yield from batch
            batch = coming.result()


def read_field(samples: Any, path: str) -> Iterator[tuple[str, Any]]:
    """Yield the ID and the stored, undecoded value of each sample that has one."""
    for document in project(samples, {"value": f"${path}"}):
        if document.get("value") is not None:
            yield document["_id"], document["value"]


def pack_vector(vector: np.ndarray, stamp: bytes) -> bytes:
    """A vector as FiftyOne stores one, a compressed .npy file, with `stamp` after the array.

    NumPy reads no further than the array, so FiftyOne sees an ordinary vector. The stamp is
    written with it, lasts as long, and goes if anything else writes the vector.
    """
    file = io.BytesIO()
    np.save(file, vector)
    return zlib.compress(file.getvalue() + stamp, 1)


def unpack_vectors(values: Iterable[tuple[str, Any]]) -> Iterator[tuple[str, np.ndarray, bytes]]:
    """From `read_field`: each sample's ID, its vector, and its stamp or else nothing."""
    # Parsing a header costs more than the data, so it is done only when the header changes.
    header, like = b"?", np.empty(0)
    for sample_id, stored in values:
        if not isinstance(stored, bytes):
            yield sample_id, np.array(stored, float), b""
        elif (saved := zlib.decompress(stored)).startswith(header):
            vector = np.frombuffer(saved, like.dtype, like.size, len(header))
            yield sample_id, vector, saved[len(header) + like.nbytes :]
        else:
            vector = np.load(file := io.BytesIO(saved))
            if vector.flags.c_contiguous:
                header, like = saved[: file.tell() - vector.nbytes], vector
            yield sample_id, vector.ravel(), file.read()


def forget_results(dataset: fo.Dataset, key: str) -> None:
    """Drop the results that FiftyOne has cached, which it does before they are safely stored."""
    dataset._run_cache.pop(key, None)


def drop_run(dataset: fo.Dataset, key: str) -> None:
    """Delete a run's record, the reference first: a stop then leaves none that dangles."""
    document = dataset._doc.runs[key]
    del dataset._doc.runs[key]
    dataset.save()
    if (results := dataset._run_cache.pop(key, None)) is not None:
        results._key = None
    document.delete()  # With its results.


def drop_saved_view(dataset: fo.Dataset, name: str) -> None:
    """As `drop_run`. Past a dangling reference, FiftyOne's next deletion takes the wrong view."""
    dataset._doc.reload("saved_views")
    dataset._doc.saved_views.remove(document := dataset._get_saved_view_doc(name))
    dataset.save()
    document.delete()


def stored_schema(dataset: fo.Dataset) -> Any:
    """The fields as the database has them now: far cheaper than a reload, to tell if one is due."""
    shown = {"sample_fields": True, "frame_fields": True}
    return dataset._doc._get_collection().find_one({"_id": dataset._doc.id}, shown)


def reload_dataset(dataset: fo.Dataset) -> None:
    """`dataset.reload()`, but its classes of samples are built again only if it has changed."""
    document = dataset._doc
    stored = document._get_collection().find_one({"_id": document.id}, {"last_loaded_at": False})
    # `last_modified_at` is in it, so a change that was undone since counts too.
    digest = blake2b(bson.encode(stored or {})).digest()
    if _reloaded.get(document.id) != (digest, _field_paths(dataset)):
        dataset.reload()
        _reloaded[document.id] = digest, _field_paths(dataset)
        return
    for name in _RECORDS:  # As bare references, which are followed when they are next used.
        field = document._fields[name]
        document._data[name] = field.to_python(stored.get(name, field.default()))
    dataset._reload_docs(hard=True)


def _field_paths(dataset: fo.Dataset) -> list[str]:
    """The fields in memory, which a failed write can leave unlike the stored ones."""
    frames = dataset.get_frame_field_schema(flat=True) or {}
    return [*dataset.get_field_schema(flat=True), *(f"frames.{path}" for path in frames)]
