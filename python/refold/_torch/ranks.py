"""The greatest or least elements along a dimension, and their positions.

Values and positions are separate ops, so that the unused one is dropped. Where both are used, the
compiler finds that one reduction holds the other, and keeps only that.
"""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import sympy
import torch
from torch.fx.experimental.symbolic_shapes import guard_or_false

from .function import Body, Index, Shape, Tensor, flat_position
from .moves import put
from .pointwise import convert
from .reductions import combiner
from .scalars import TYPES, Scalar, widened
from .table import Context, Kind, aten, rule

MOST_RANKS = 16
"""More would not stay in registers."""


def _comparable(dtype: torch.dtype) -> torch.dtype:
    """A type of 32 or 64 bits that holds each value."""
    return widened(dtype) if dtype.is_floating_point or dtype.itemsize >= 4 else torch.int32


def position_type(context: Context, dims: Sequence[int]) -> torch.dtype:
    sizes = context.node.all_input_nodes[0].meta["val"].shape
    is_short = guard_or_false(math.prod(sizes[dim] for dim in dims) < 2**31)
    return torch.int32 if is_short else torch.int64


def _without(shape: Shape, dims: Sequence[int]) -> Shape:
    return tuple(sympy.S.One if dim in dims else n for dim, n in enumerate(shape))


def _keep_extreme(kind: str, totals: Sequence[Scalar], terms: Sequence[Scalar]) -> list[Scalar]:
    """The combiner that Combiners.cpp knows. NaN wins, and so does the first of equals."""
    (best, at), (value, position) = totals, terms

    def holds_against(x: Scalar, y: Scalar) -> Scalar:
        holds = x.compare("ge" if kind == "max" else "le", y)
        return holds.binary("or", x.compare("ne", x)) if x.dtype.is_floating_point else holds

    unless_beaten = holds_against(value, best).select(at.binary("min", position), at)
    return [best.binary(kind, value), holds_against(best, value).select(unless_beaten, position)]


def position_of_extreme(
    kind: str, context: Context, x: Tensor, dim: int | None = None, keepdim: bool = False
) -> Tensor:
    rank, function = len(x.shape), context.function
    dims = list(range(rank)) if dim is None or not rank else [dim % rank]
    extents, counter = [x.shape[d] for d in dims], position_type(context, dims)
    wide = _comparable(x.dtype)

    def terms(body: Body, at: Index, over: Index) -> list[Scalar]:
        along = dict(zip(dims, over, strict=True))
        value = body.load(x, [along.get(d, own) for d, own in enumerate(at)]).to(wide)
        return [value, body.number(flat_position(over, extents), counter)]

    starts = [combiner(kind, wide)[1], torch.iinfo(counter).max]
    _, positions = function.reduce_tuples(
        _without(x.shape, dims), extents, terms, starts, partial(_keep_extreme, kind)
    )
    return convert(context, function.reshape(positions, context.shape))


rule(Kind.REDUCTION, aten.argmax.default)(partial(position_of_extreme, "max"))
rule(Kind.REDUCTION, aten.argmin.default)(partial(position_of_extreme, "min"))


def _reflect_negatives(bits: Scalar) -> Scalar:
    """Takes the bits of floats to integers in the same order, and back."""
    sign: int = 8 * bits.dtype.itemsize - 1
    return bits ^ ((bits >> sign) & ((1 << sign) - 1))


def _key_type(dtype: torch.dtype) -> torch.dtype:
    return torch.int64 if dtype.itemsize == 8 else torch.int32


def key_of(x: Scalar) -> Scalar:
    """An integer that sorts as `x` does. NaN is greatest, and no float has an extreme key."""
    dtype = _key_type(x.dtype)
    if not x.dtype.is_floating_point:
        return x.to(dtype)
    x = x.to(widened(x.dtype))
    return x.compare("eq", x).select(_reflect_negatives(x.view(dtype)), torch.iinfo(dtype).max - 1)


def _value(key: Scalar, dtype: torch.dtype) -> Scalar:
    value = _reflect_negatives(key).view(widened(dtype)) if dtype.is_floating_point else key
    return value.to(dtype)


def _insert_key(largest: bool, keys: Sequence[Scalar], key: Scalar) -> list[Scalar]:
    """Each place takes the new key, the key of the place before it, or keeps its own."""
    better, worse = ("max", "min") if largest else ("min", "max")
    offers = [key, *(before.binary(worse, key) for before in keys[:-1])]
    return [own.binary(better, offer) for own, offer in zip(keys, offers, strict=True)]


def _insert_position(
    positions: Sequence[Scalar], position: Scalar, is_beaten: Sequence[Scalar]
) -> list[Scalar]:
    pairs = zip(is_beaten, positions[:-1], strict=False)
    offers = [position, *(moves.select(before, position) for moves, before in pairs)]
    return [c.select(new, own) for c, new, own in zip(is_beaten, offers, positions, strict=True)]


def top(of_positions: bool, context: Context, x: Tensor, k: int, dim: int, largest: bool) -> Tensor:
    """One reduction, which carries the best `k` so far, in order."""
    function, counter = context.function, position_type(context, [dim])
    worst = combiner("max" if largest else "min", _key_type(x.dtype))[1]
    # An integer may be as bad as the key of an empty place, and still has to take that place.
    may_be_worst = x.dtype == _key_type(x.dtype)

    def terms(body: Body, at: Index, over: Index) -> list[Scalar]:
        key = key_of(body.load(x, put(at, dim, *over)))
        return [key] * k + [body.number(over[0], counter)] * (k * of_positions)

    def insert(totals: Sequence[Scalar], new: Sequence[Scalar]) -> list[Scalar]:
        keys, positions = totals[:k], totals[k:]
        inserted = _insert_key(largest, keys, new[0])
        if not positions:
            return inserted
        is_beaten = [new[0].compare("gt" if largest else "lt", own) for own in keys]
        if may_be_worst:
            is_empty = (own.compare("lt", 0) for own in positions)
            is_beaten = [a.binary("or", b) for a, b in zip(is_beaten, is_empty, strict=True)]
        return inserted + _insert_position(positions, new[k], is_beaten)

    starts = [worst] * k + [-1] * (k * of_positions)
    places = function.reduce_tuples(
        _without(x.shape, [dim]), [x.shape[dim]], terms, starts, insert
    )[-k:]

    def gather(body: Body, at: Index) -> Scalar:
        chosen, rank = body.load(places[-1], at), body.number(at[dim])
        for number, place in reversed(list(enumerate(places[:-1]))):
            chosen = rank.compare("le", number).select(body.load(place, at), chosen)
        return chosen.to(context.dtype) if of_positions else _value(chosen, context.dtype)

    return function.map(context.shape, gather)


def _define_top(name: str, of_positions: bool) -> Any:
    """One of the two results of `topk`."""

    def compute(x: torch.Tensor, k: int, dim: int, largest: bool) -> torch.Tensor:
        return x.topk(k, dim, largest)[of_positions].contiguous()

    op = torch.library.custom_op(f"refold::{name}", compute, mutates_args=())
    op.register_fake(compute)
    overload = getattr(torch.ops.refold, name).default
    rule(Kind.REDUCTION, overload)(partial(top, of_positions))
    return overload


TOP_VALUES, TOP_POSITIONS = _define_top("top_values", False), _define_top("top_positions", True)


def topk(x: torch.Tensor, k: Any, dim: int = -1, largest: bool = True, sorted: bool = True) -> Any:
    if not x.ndim or x.dtype not in TYPES or x.dtype == torch.bool:
        return NotImplemented
    if not guard_or_false((k >= 1) & (k <= MOST_RANKS) & (k <= x.shape[dim])):
        return NotImplemented
    arguments = x, int(k), dim % x.ndim, largest
    return TOP_VALUES(*arguments), TOP_POSITIONS(*arguments)


def extreme(reduce: Any, locate: Any, x: torch.Tensor, dim: int, keepdim: bool = False) -> Any:
    """`max` and `min` take booleans, which `argmax` and `argmin` refuse."""
    numbers = x.to(torch.uint8) if x.dtype == torch.bool else x
    return reduce(x, dim, keepdim), locate(numbers, dim, keepdim)


RANKINGS: dict[Any, Any] = {
    aten.max.dim: partial(extreme, torch.amax, torch.argmax),
    aten.min.dim: partial(extreme, torch.amin, torch.argmin),
    aten.topk.default: topk,
}
