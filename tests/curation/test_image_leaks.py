"""The default model and radius find copies of real photographs."""

from itertools import cycle, product

import numpy as np
from PIL import Image
from skimage import data
from sklearn.datasets import load_sample_images

from sc_estimators import compare_splits
from sc_estimators.embedding import ImageEmbedder

SIDE, COPIES = 100, 30


def test_reencoded_and_resized_copies_leak_and_other_tiles_do_not(tmp_path):
    photos = [data.astronaut(), data.chelsea(), data.coffee(), data.camera(), data.rocket()]
    tiles = [
        Image.fromarray(photo[top : top + SIDE, left : left + SIDE])
        for photo in [*photos, *load_sample_images().images]
        for top, left in product(*(range(0, size - SIDE + 1, SIDE) for size in photo.shape[:2]))
    ]
    tiles = [tile for tile in tiles if np.asarray(tile.convert("L")).std() > 20]
    np.random.default_rng(0).shuffle(tiles)

    def embed(images, suffix):
        paths = [str(tmp_path / f"{number}.{suffix}") for number in range(len(images))]
        for image, path in zip(images, paths, strict=True):
            image.save(path, quality=90)
        return np.concatenate([b.vectors for b in ImageEmbedder(size=112).batches(paths)])

    sides = cycle([SIDE, 80, 200])
    copies = [tile.resize((next(sides),) * 2) for tile in tiles[:COPIES]]
    train, test = embed(tiles[:-COPIES], "png"), embed([*copies, *tiles[-COPIES:]], "jpg")
    found = compare_splits(train, test)
    # Tiles of one photograph are alike, so some copies lie beyond the nearest clean tile.
    is_separable = found.distances[:COPIES] < 0.8 * found.distances[COPIES:].min()
    assert is_separable.mean() > 0.6 and found.leaked[:COPIES][is_separable].all()
    assert not found.leaked[COPIES:].any()
    assert found.nearest[:COPIES].tolist() == list(range(COPIES))
