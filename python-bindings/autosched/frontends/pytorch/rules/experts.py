"""Products whose groups of rows each have a matrix of their own, as experts do."""

from __future__ import annotations

from torch.utils._sympy.functions import FloorDiv, Min

from ..._nn import UnsupportedError, Value, is_static
from ..._nn.indexing import scan, take_slices
from ..._nn.products import multiply
from .sorting import search
from .table import Call, rule

# The rows of a tile: enough for matrix instructions, and for their full speed.
_LEAST_HEIGHT, _MOST_HEIGHT = 16, 128


def _take(x: Value, index: Value) -> Value:
    return take_slices(x, index, clamp=True)


def _multiply_tiles(
    call: Call, x: Value, matrices: Value, ends: Value, owners: Value, height: int
) -> Value:
    """Pads each group to whole tiles, which makes this a batch of products."""
    graph, rows, groups = call.graph, x.shape[0], ends.shape[0]
    starts = ends.pad((1,), (0,)).slice(0, 0, groups)
    counts = (ends - starts + (height - 1)) / height
    tile_ends = scan(counts, "add", 0)
    shifts = (tile_ends - counts) * height - starts

    # Spare tiles repeat the last, and so read no matrix that was not chosen.
    most = Min(rows, FloorDiv(rows + groups * (height - 1), height))
    tiles = graph.iota(call.sizes.simplify(most))
    tiles = tiles.map("min", tile_ends.slice(0, groups - 1, 1) - 1)
    chosen = search(tile_ends, tiles, right=True)
    firsts = tiles * height - _take(shifts, chosen)
    padded = _take(x, firsts.unsqueeze(1) + graph.iota(height))
    products = multiply(padded, _take(matrices, chosen), call.dtype)

    places = (graph.iota(rows) + _take(shifts, owners)).unsqueeze(1)
    columns = graph.iota(call.shape[1], 1, 2)
    return products.cast(call.dtype).gather(
        [places / height, places.map("rem", height), columns], clamp=True
    )


@rule("_grouped_mm transformers::grouped_mm_fallback")
def _multiply_groups(
    call: Call,
    x: Value,
    matrices: Value,
    offsets: Value | None,
    bias: None = None,
    dtype: object = None,
) -> Value:
    if offsets is None and bias is None:
        return multiply(x, matrices, call.dtype)
    if offsets is None or bias is not None or (x.rank, matrices.rank) != (2, 3):
        raise UnsupportedError("its groups must be of rows, and have no bias")
    ends, rows = offsets.cast("int64"), call.graph.iota(x.shape[0])
    owners = search(ends, rows, right=True)
    usual, groups = map(call.sizes.get_usual, (x.shape[0], ends.shape[0]))
    if is_static(x.shape) and usual <= groups:
        products = multiply(x.unsqueeze(1), _take(matrices, owners), call.dtype)
    else:
        height = 2 ** (usual // groups).bit_length() // 2
        height = min(max(height, _LEAST_HEIGHT), _MOST_HEIGHT)
        products = _multiply_tiles(call, x, matrices, ends, owners, height)
    is_grouped = rows < ends.slice(0, ends.shape[0] - 1, 1)
    return is_grouped.unsqueeze(1).select(products.reshape(call.shape), 0)
