"""Matrix products and `Einsum`. Their sums, with any bias, are rounded once."""

from __future__ import annotations

import string
from collections import Counter
from collections.abc import Mapping, Sequence

from ..._nn import Extent, UnsupportedError, Value, format_map, widen
from ..._nn.products import multiply
from .._node import Node
from .._tensor import Tensor
from .table import replace_at, rule, wide


def matmul(
    node: Node, x: Value, y: Value, dtype: str, transposed: bool = False
) -> Value:
    """Checks the shapes for `multiply`."""
    if not (x.rank and y.rank):
        raise UnsupportedError("it cannot multiply a scalar")
    summed = y.rank - 1 if transposed else max(y.rank - 2, 0)
    depth = node.sizes.unify(x.shape[-1], y.shape[summed], "inner extents")
    batch = node.sizes.broadcast(x.shape[:-2], y.shape[:-2])
    x = node.rename(x, (*x.shape[:-1], depth))
    y = node.rename(y, replace_at(y.shape, summed, depth))
    x, y = (node.fit(each, batch + each.shape[-2:]) for each in (x, y))
    return multiply(x, y, dtype, transposed)


rule("MatMul")(lambda node, x, y: matmul(node, x, y, x.dtype))


@rule("Gemm")
def _gemm(
    node: Node,
    a: Tensor,
    b: Tensor,
    bias: Tensor | None,
    *,
    alpha: float,
    beta: float,
    transA: int,
    transB: int,
) -> Value:
    if b.rank != 2:
        raise UnsupportedError("its second factor must be a matrix")
    order = list(range(a.rank))
    order[-2:] = order[-2:][:: -1 if transA else 1]
    y = matmul(node, a.permute(order), b, a.dtype, bool(transB))
    if "int" in y.dtype and (alpha, beta) != (1, 1):
        y = y.cast("float64")
    y = y if alpha == 1 else y * alpha
    if bias is None or beta == 0:
        return y
    term = node.fit(bias, y.shape).cast(y.dtype)
    return y + (term if beta == 1 else term * beta)


def _parse(equation: str, ranks: Sequence[int]) -> tuple[list[str], str]:
    """Returns a letter for each axis. Those that "..." stands for are digits."""
    left, arrow, result = equation.replace(" ", "").partition("->")
    terms = left.split(",")
    pairs = list(zip(terms, ranks, strict=True))
    counts = [rank - len(term) + 3 if "..." in term else 0 for term, rank in pairs]
    dots = string.digits[: max(counts)]
    terms = [
        term.replace("...", dots[len(dots) - count :])
        for term, count in zip(terms, counts, strict=True)
    ]
    if not arrow:
        once = [letter for letter, n in Counter(left).items() if n == 1]
        result = "..." + "".join(sorted(filter(str.isalpha, once)))
    result, letters = result.replace("...", dots), "".join(terms)
    if (
        list(map(len, terms)) != list(ranks)
        or not set(result) <= set(letters) <= set(string.ascii_letters + dots)
        or len(set(result)) < len(result)
    ):
        raise UnsupportedError(f"its equation '{equation}' does not suit its inputs")
    return terms, result


def _read(
    node: Node, x: Value, term: str, extents: Mapping[str, Extent]
) -> tuple[Value, str]:
    """Takes diagonals, and drops the extents of 1 that are broadcast."""
    x = node.fit(x, tuple(extents[letter] for letter in term))
    is_full = [n == extents[letter] for letter, n in zip(term, x.shape, strict=True)]
    pairs = list(zip(term, is_full, strict=True))
    kept = "".join(dict.fromkeys(letter for letter, full in pairs if full))
    if kept == term:
        return x, term
    indices = [f"d{kept.index(letter)}" if full else 0 for letter, full in pairs]
    return x.view(tuple(extents[letter] for letter in kept), indices), kept


def _sum_away(x: Value, term: str, needed: str) -> tuple[Value, str]:
    dims = [dim for dim, letter in enumerate(term) if letter not in needed]
    kept = "".join(letter for letter in term if letter in needed)
    return (wide(x).reduce("add", dims) if dims else x), kept


@rule("Einsum")
def _einsum(node: Node, *operands: Tensor, equation: str) -> Value:
    terms, result = _parse(equation, [x.rank for x in operands])
    extents: dict[str, Extent] = {}
    for x, term in zip(operands, terms, strict=True):
        for letter, extent in zip(term, x.shape, strict=True):
            [extents[letter]] = node.sizes.broadcast(
                (extents.get(letter, 1),), (extent,)
            )
    factors = [
        _read(node, *each, extents) for each in zip(operands, terms, strict=True)
    ]

    product, left = factors.pop(0)
    while factors:
        factor, right = factors.pop(0)
        later = result + "".join(term for _, term in factors)
        product, left = _sum_away(product, left, right + later)
        factor, right = _sum_away(factor, right, left + later)
        kept = "".join(x for x in dict.fromkeys(later) if x in left + right)
        loops = "".join(dict.fromkeys(kept + left + right))
        maps = [
            format_map(len(loops), [f"d{loops.index(letter)}" for letter in term])
            for term in (left, right, kept)
        ]
        product, left = (
            node.graph.add(
                "contract",
                [product, factor],
                tuple(extents[letter] for letter in kept),
                widen(factor.dtype),
                maps=f"[{', '.join(maps)}]",
            ),
            kept,
        )
    product, left = _sum_away(product, left, result)
    return product.permute([left.index(letter) for letter in result])
