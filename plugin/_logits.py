"""A model's logits from a field, with each column's class."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import fiftyone as fo
import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from ._database import dataset_of, read_field
from ._inputs import Inputs
from ._items import locate, place_of
from ._places import label_type
from ._vectors import field_vectors

_SUSPICIOUS_GAIN = 0.03


def read_logits(
    inputs: Inputs, field: str, classes: Sequence[Any] | None, verbose: bool
) -> np.ndarray | pd.DataFrame:
    """A row for each of the inputs, with the columns named if their classes are known."""
    dataset, labels = dataset_of(inputs.samples), np.asarray(inputs.labels)
    path = locate(inputs.samples, field) or field
    parent = path.removesuffix(".logits")
    is_prediction = label_type(inputs.samples.get_field(parent)) is fo.Classification
    path = f"{parent}.logits" if is_prediction else path
    found = field_vectors(inputs.samples, inputs.ids.tolist(), path, verbose)
    found.leave_out(~np.isfinite(found.values).all(axis=1), "NaN or infinity")
    is_missing = np.isin(inputs.ids, list(found.left_out))
    if len(needed := inputs.ids[is_missing & pd.notna(labels)]):
        raise ValueError(
            f"{len(needed):,} labelled samples have no finite logits in {field!r} (first: "
            f"{needed[0]}). Score a view of those that do."
        )
    values, present = np.where(is_missing[:, None], 0, found.values), sorted({*labels} - {None})

    width = values.shape[1]
    place = place_of(inputs.samples)
    owner = parent if place.field else place.in_dataset(parent)
    orders = [dataset.get_classes(owner), present, range(width)] if classes is None else [classes]
    texts = (list(map(str, order)) for order in orders if order is not None)
    names = next((t for t in texts if len(t) == width and {*map(str, present)} <= {*t}), None)
    advice = f"Pass classes, or set dataset.classes[{owner!r}], with the class of each logit."
    if names is None:
        raise ValueError(f"The {width:,} logits in {field!r} do not match the labels. {advice}")
    if classes is None:
        if is_prediction:
            predicted = dict(read_field(inputs.samples, f"{parent}.label"))
            labels = np.array(list(map(predicted.get, inputs.ids.tolist())))
        if _fits_another_order(values[~is_missing], names, labels[~is_missing]):
            raise ValueError(f"The logits in {field!r} are not in the order {names[:5]}. {advice}")
    return pd.DataFrame(values, columns=names)


def _fits_another_order(logits: np.ndarray, names: list[str], labels: np.ndarray) -> bool:
    """Whether the largest logit would be the label's clearly more often in some other order."""
    likeliest, texts = np.array(names)[logits.argmax(axis=1)], labels.astype(str)
    counts = pd.crosstab(likeliest, texts).filter(names).to_numpy()
    best = counts[linear_sum_assignment(counts, maximize=True)].sum()
    return best - (likeliest == texts).sum() > _SUSPICIOUS_GAIN * len(labels)
