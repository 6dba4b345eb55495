"""Cut a search into pairs of blocks that fit the memory, for the CPU, a GPU or a cluster."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from .._resources import Resources
from .._threads import blocks
from . import gpu
from ._bounds import STRIP, Bounds, is_worth_bounding
from ._cascade import SHORT_ROW, Block, Plan, pairs_below, search_blocks, search_directly
from ._edges import Edges
from ._frame import Frame, Points
from ._narrow import is_narrow, search_narrow
from ._plan import close_share, plan_codes
from ._products import CHUNK
from ._remote import remote_side, search_remotely
from ._screen import best_screen

# Below about a second of one core's work, sending the rows away costs more than it saves.
LEAST_REMOTE_PAIRS = 2**31
_MOST_DIRECT_WORK = 2**22  # About what planning and quantising cost for the fewest rows.
_MOST_CLOSE_ON_GPU = 0.001
_BAND_BYTES = 1.5  # For each pair of an open band: three entries a word, and two copies of them.


def find_edges(
    a: Points,
    b: Points | None,
    cosine: bool,
    eps: float,
    resources: Resources,
    start: int,
    in_bands: bool,
) -> Iterator[Edges]:
    """`Metric.edges` for Euclidean or cosine distance."""
    columns, below = (a, start) if b is None else (b, b.size)
    rows = a.take(slice(start, None)) if start else a
    if not rows.size:
        return
    is_square, pairs = b is None and not start, max(pairs_below(rows.size, columns.size, below), 1)
    if is_narrow(rows, cosine, eps):
        narrow = search_narrow(rows, rows if is_square else columns, below, eps, resources.threads)
        yield from (batch.moved(start, 0) for batch in narrow)
        return
    if pairs * (rows.values.shape[1] + 64) <= _MOST_DIRECT_WORK:
        yield search_directly(rows, columns, below, cosine, eps).moved(start, 0)
        return
    larger = rows if rows.size > columns.size else columns
    frame = Frame.around(larger, cosine, eps)
    encoded = rows.size + (0 if is_square else columns.size)
    cluster = resources.cluster if pairs >= LEAST_REMOTE_PAIRS else None
    on_gpu = suits_a_gpu(larger, pairs, cosine, eps, resources)
    cost = gpu.PRODUCT_COST if on_gpu else best_screen().product_cost
    plan = Plan(eps, frame, plan_codes(larger, frame, pairs, encoded, cost, resources.memory // 2))
    if on_gpu:
        left, right, search = Block(rows, None), Block(columns, None), gpu.search_blocks
        room = gpu.block_rows(plan, rows, columns)
    else:
        left, right = _sides(rows, rows if is_square else columns, frame, resources.threads)
        room = resources.memory // 3 // _row_bytes(plan, rows, columns, cluster is not None)
        search = search_blocks
    height = width = max(rows.size, columns.size) if encoded <= room else room // 2
    if cluster is not None:
        height = width = min(width, remote_side(pairs, close_share(larger, frame), resources))
    if in_bands and (cluster is not None or width < columns.size):
        height = min(height, int(resources.memory / 4 / _BAND_BYTES / columns.size))

    def cut(size: int, most: int) -> list[slice]:
        return blocks(size, size if most >= size else max(most // STRIP, 1) * STRIP)

    places = [
        (i, j)
        for i in cut(rows.size, height)
        for j in cut(columns.size, width)
        if j.start < i.stop + below
    ]

    def job(i: slice, j: slice) -> tuple[Block, Block, int] | None:
        x = left.take(i)
        y = x if is_square and i == j else right.take(j)
        if x.bounds and y.bounds and x.bounds.is_apart(y.bounds, frame):
            return None
        return x, y, below + i.start - j.start

    found: Iterator[Iterable[Edges]]
    jobs = (job(i, j) for i, j in places)
    if cluster is None:
        found = (search(plan, *work, resources.threads) if work else () for work in jobs)
    else:
        found = search_remotely(plan, jobs, resources)
    for (i, j), batches in zip(places, found, strict=True):
        share = pairs_below(i.stop - i.start, j.stop - j.start, below + i.start - j.start) / pairs
        is_last, unreported = j.stop >= min(i.stop + below, columns.size), 1.0
        for batch in batches:
            unreported -= batch.share
            # Rows are complete only in a band's last block, and bands need them complete together.
            done = batch.done if is_last and not j.start else 0
            batch = batch._replace(share=batch.share * share, done=done)
            yield batch.moved(start + i.start, j.start)
        yield Edges.join([], max(unreported, 0) * share, start + (i.stop if is_last else i.start))


def suits_a_gpu(points: Points, pairs: int, cosine: bool, eps: float, resources: Resources) -> bool:
    """Whether to search there. The CPU settles an edge faster, so edges must be rare."""
    if not gpu.is_worth_a_gpu(points, pairs, resources):
        return False
    return close_share(points, Frame.around(points, cosine, eps)) <= _MOST_CLOSE_ON_GPU


def _sides(rows: Points, columns: Points, frame: Frame, threads: int) -> tuple[Block, Block]:
    """Both sides as one block each, with bounds if those pay."""
    if is_worth_bounding(min(rows.size, columns.size), len(frame.centre)):
        left = Bounds.of(rows, frame, threads)
        right = left if columns is rows else Bounds.of(columns, frame, threads)
        if left.is_useful(right, frame):
            return Block(rows, left), Block(columns, right)
    return Block(rows, None), Block(columns, None)


def _row_bytes(plan: Plan, rows: Points, columns: Points, is_sent: bool) -> int:
    """What a row of a block takes: its codes and terms, and any copy of it."""
    dimensions = len(plan.frame.centre)
    in_place = not is_sent and dimensions > SHORT_ROW
    copy = 0 if in_place else (8 + max(rows.values.itemsize, columns.values.itemsize)) * dimensions
    return dimensions + CHUNK + 2 * plan.shortener.length + 80 + copy
