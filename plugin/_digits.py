"""The demo's images."""

from __future__ import annotations

from pathlib import Path

import fiftyone as fo
import numpy as np
from PIL import Image
from sklearn.datasets import load_digits


def write_digits() -> Path:
    """Save scikit-learn's 1,797 digits among FiftyOne's datasets, a subfolder for each class."""
    root = Path(fo.config.default_dataset_dir, "sample-complexity-digits")
    digits = load_digits()
    for index, (levels, label) in enumerate(zip(digits.images, digits.target, strict=True)):
        path = root / str(label) / f"{index:04}.png"
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            image = Image.fromarray(np.rint(levels * 255 / 16).astype(np.uint8))
            image.resize((16, 16), Image.Resampling.NEAREST).save(path)
    return root
