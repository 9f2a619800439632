"""Sorts and searches. Equal elements keep their order, and NaNs are the greatest."""

from __future__ import annotations

from typing import Any

from ..._nn import Extent, UnsupportedError, Value, is_complex, widen
from ..._nn.indexing import check, scan, take_along
from .table import Call, as_vector, get_common_dtype, rule, wrap

# Comparing this many pairs takes less time than the launches of a sort.
_FEW_PAIRS = 1 << 24


def sort(
    x: Value, dim: int, descending: bool = False, kept: Extent = None
) -> list[Value]:
    """Returns the first `kept` elements in order, and their positions."""
    if is_complex(x.dtype):
        raise UnsupportedError("its input must be real")
    x, dim = as_vector(x.cast(widen(x.dtype))), wrap(dim, x.rank)
    count = x.shape[dim]
    shape = (*x.shape[:dim], count if kept is None else kept, *x.shape[dim + 1 :])
    if count == 1:
        return [x, x.graph.full(shape, 0, "int64")]
    if kept == 1 and descending:
        return [each.unsqueeze(dim) for each in x.find("max", dim)]
    attributes = {"dim": dim, "descending": descending}
    return x.graph.add_several(
        "sort", [x], shape, [x.dtype, "int64"], [count], attributes
    )


def search(rows: Value, x: Value, right: bool = False) -> Value:
    """Counts the elements of a sorted row that are less, or not greater."""
    if rows.shape[-1] == 0:
        return x.graph.full(x.shape, 0, "int64")
    elements = as_vector(x)
    rows = rows.place(elements.rank - rows.rank, elements.rank)
    found = x.graph.add(
        "search",
        [rows, elements],
        elements.shape,
        "int64",
        [rows.shape[-1]],
        right=right,
    )
    return found.reshape(x.shape)


rule("sort.default")(lambda call, x, dim, descending: sort(x, dim, descending))
rule("sort.stable")(lambda call, x, stable, dim, descending: sort(x, dim, descending))
rule("topk")(lambda call, x, k, dim, largest, is_sorted: sort(x, dim, largest, k))


@rule("kthvalue")
def _kthvalue(call: Call, x: Value, k: Extent, dim: int, keep: bool) -> list[Value]:
    return [each.slice(wrap(dim, x.rank), k - 1, 1) for each in sort(x, dim, kept=k)]


def _median(x: Value, dim: int | None, skips_nans: bool) -> list[Value]:
    """The lower of the two in the middle, or else the first NaN."""
    if dim is None or x.rank == 0:
        x, dim = x.reshape((x.count,)), 0
    if x.shape[dim] == 0:
        raise UnsupportedError("it has no element to choose from")
    x, dim = x.cast(widen(x.dtype)), wrap(dim, x.rank)
    numbers = x.map("eq", x).cast("int64").reduce("add", [dim], keep=True)
    place = (numbers - 1).map("max", 0).map("shr", 1)
    if not skips_nans:
        place = (numbers < x.graph.integer(x.shape[dim])).select(numbers, place)
    return [take_along(each, dim, place, clamp=True) for each in sort(x, dim)]


rule("median.default")(lambda call, x: _median(x, None, skips_nans=False)[0])
rule("median.dim")(lambda call, x, dim, keep: _median(x, dim, skips_nans=False))
rule("nanmedian.default")(lambda call, x: _median(x, None, skips_nans=True)[0])
rule("nanmedian.dim")(lambda call, x, dim, keep: _median(x, dim, skips_nans=True))


@rule("mode")
def _mode(call: Call, x: Value, dim: int, keep: bool) -> list[Value]:
    """The least of the most frequent, at its last position."""
    (values, positions), dim = sort(x, dim), wrap(dim, x.rank)
    index = call.graph.iota(values.shape[dim], dim, values.rank).broadcast(values.shape)
    is_new = values.map("ne", take_along(values, dim, index - 1, clamp=True))
    repeats = index - scan(is_new.select(index, 0), "max", dim)
    place = repeats.find("max", dim)[1].unsqueeze(dim)
    return [take_along(each, dim, place, clamp=True) for each in (values, positions)]


def _quantile(
    call: Call, x: Value, share: Any, dim: int | None, method: str, skips_nans: bool
) -> Value:
    if dim is None or x.rank == 0:
        x, dim = x.reshape((x.count,)), 0
    dim = wrap(dim, x.rank)
    x = x.permute([*range(dim), *range(dim + 1, x.rank), dim])
    last, count = x.rank - 1, call.graph.integer(x.shape[-1])
    share = as_vector(call.convert(share, x.dtype))
    share = check(share, (share >= 0) & (share <= 1), "a quantile is not from 0 to 1")
    numbers = x.map("eq", x).cast("int64").reduce("add", [last], keep=True)
    place = share * (numbers - 1).map("max", 0).cast(x.dtype)
    if not skips_nans:
        place = (numbers < count).select((count - 1).cast(x.dtype), place)
    values = sort(x, last)[0]

    def take(rounding: str) -> Value:
        return take_along(values, last, place.map(rounding).cast("int64"), clamp=True)

    if rounding := {"lower": "floor", "higher": "ceil", "nearest": "round"}.get(method):
        result = take(rounding)
    else:
        low, high, weight = take("floor"), take("ceil"), place - place.map("floor")
        if method == "midpoint":
            weight = call.graph.constant(0.5, x.dtype)
        result = (weight < 0.5).select(
            low + (high - low) * weight, high - (high - low) * (1 - weight)
        )
    return result.permute([last, *range(last)])


rule("quantile")(lambda call, x, q, dim, _, how: _quantile(call, x, q, dim, how, False))
rule("nanquantile")(
    lambda call, x, q, dim, _, how: _quantile(call, x, q, dim, how, True)
)


@rule("searchsorted")
def _searchsorted(
    call: Call,
    rows: Value,
    x: Any,
    is_narrow: bool,
    right: bool,
    side: str | None = None,
    order: Value | None = None,
) -> Value:
    if order is not None and 0 not in order.shape:
        rows = take_along(rows, -1, order)
    dtype = get_common_dtype(rows, x)
    rows, x = (call.convert(each, dtype).cast(widen(dtype)) for each in (rows, x))
    return search(rows, x, right or side == "right")


rule("bucketize")(
    lambda call, x, rows, is_narrow, right: _searchsorted(
        call, rows, x, is_narrow, right
    )
)


@rule("histc")
def _histc(call: Call, x: Value, bins: int, least: Any, most: Any) -> Value:
    x = x.reshape((x.count,))
    if 0 in x.shape:
        return call.graph.full(call.shape, 0, call.dtype)
    x = x.cast("float64" if "int" in x.dtype else widen(x.dtype))
    low, high = (call.convert(each, x.dtype) for each in (least, most))
    if least == most:
        low, high = x.reduce("min", [0]), x.reduce("max", [0])
        margin = low.map("eq", high).cast(x.dtype)
        low = check(low, (high - low).map("mul", 0).map("eq", 0), "a range is infinite")
        low, high = low - margin, high + margin
    place = ((x - low) * bins / (high - low)).cast("int32").map("min", bins - 1)
    place = ((low <= x) & (x <= high)).select(place, -1)
    each = call.graph.iota(bins).cast("int32")
    if bins * call.sizes.get_usual(x.count) <= _FEW_PAIRS:
        return each.unsqueeze(1).map("eq", place).cast("int32").reduce("add", [1])
    ordered = sort(place, 0)[0]
    return search(ordered, each, right=True) - search(ordered, each)


@rule("repeat_interleave.Tensor")
def _repeat_interleave(call: Call, repeats: Value, count: Extent) -> Value:
    repeats = check(repeats, repeats >= 0, "a number of repeats is negative")
    ends = scan(repeats.cast("int64"), "add", 0)
    is_whole = ends.slice(0, ends.shape[0] - 1, 1).map("eq", call.graph.integer(count))
    index = search(ends, call.graph.iota(count), right=True)
    return check(index, is_whole, "the repeats do not add up to output_size")


@rule("nonzero_static")
def _nonzero_static(call: Call, x: Value, count: Extent, fill: int) -> Value:
    graph = call.graph
    if 0 in x.shape:
        return graph.full(call.shape, fill, "int64")
    seen = scan(x.cast("bool").cast("int64").reshape((x.count,)), "add", 0)
    place = search(seen, graph.iota(count), right=True).unsqueeze(1)
    is_found, indices = place < graph.integer(x.count), []
    for extent in map(graph.integer, reversed(x.shape)):
        indices.append(place.map("rem", extent))
        place /= extent
    return is_found.select(graph.concat(indices[::-1], 1), fill)
