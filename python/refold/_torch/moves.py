"""Ops that only move elements: views, padding, concatenation and gathers."""

from collections.abc import Sequence
from typing import TypeAlias, TypeVar

import sympy
import torch
from torch.fx.experimental.symbolic_shapes import statically_known_true
from torch.utils._sympy.functions import Max

from .function import Body, Extent, Function, Index, Tensor, extent_of
from .pointwise import check_filling, convert
from .scalars import Number, Scalar, UnsupportedError
from .table import Context, Kind, aten, rule

Size: TypeAlias = int | torch.SymInt
T = TypeVar("T")


def put(items: Sequence[T], position: int, *new: T) -> tuple[T, ...]:
    """`items` with `new` in place of one."""
    return (*items[:position], *new, *items[position + 1 :])


def laid_out_as(x: torch.Tensor, result: torch.Tensor) -> torch.Tensor:
    """For a decomposition: `result`, with its dimensions in the order of those of `x`."""
    copy: torch.Tensor = aten.copy.default(torch.empty_like(x, dtype=result.dtype), result)
    return copy


def transpose(function: Function, x: Tensor, order: Sequence[int]) -> Tensor:
    shape = tuple(x.shape[dim] for dim in order)
    if [dim for dim in order if dim in x.dims] == x.dims:
        return Tensor(x.name, shape, x.dtype)
    return function.move(x, shape, lambda at: (at[order.index(dim)] for dim in sorted(order)))


@rule(
    Kind.VIEW,
    aten.view.default,
    aten._unsafe_view,
    aten.squeeze,
    aten.unsqueeze,
    aten.alias,
    aten.detach,
)
def reshape(context: Context, x: Tensor, *_: object) -> Tensor:
    return context.function.reshape(x, context.shape)


@rule(Kind.VIEW, aten.unfold.default)
def unfold(context: Context, x: Tensor, dim: int, size: int, step: int) -> Tensor:
    if not x.shape:
        return reshape(context, x)
    dim %= len(x.shape)
    return context.function.move(
        x, context.shape, lambda at: put(at[:-1], dim, at[dim] * extent_of(step) + at[-1])
    )


@rule(Kind.VIEW, aten.permute)
def permute(context: Context, x: Tensor, order: Sequence[int]) -> Tensor:
    return transpose(context.function, x, [dim % len(order) for dim in order])


@rule(Kind.VIEW, aten.expand)
def expand(context: Context, x: Tensor, *_: object, **__: object) -> Tensor:
    return x if x.shape == context.shape else context.function.move(x, context.shape, tuple)


def _wrap(position: Size, extent: Extent) -> sympy.Expr:
    """A negative position counts from the end."""
    start = extent_of(position)
    if statically_known_true(position >= 0):
        return start
    if statically_known_true(position < 0):
        return start + extent
    raise UnsupportedError("its position may count from either end")


@rule(Kind.VIEW, aten.slice.Tensor)
def slice_(
    context: Context,
    x: Tensor,
    dim: int = 0,
    start: Size | None = 0,
    end: object = None,
    step: Size = 1,
) -> Tensor:
    dim %= len(x.shape)
    if context.shape == x.shape and extent_of(step) == 1:
        return x
    first = _wrap(0 if start is None else start, x.shape[dim])
    first = first if first.is_nonnegative else Max(0, first)
    return context.function.move(
        x, context.shape, lambda at: put(at, dim, first + extent_of(step) * at[dim])
    )


@rule(Kind.VIEW, aten.select.int)
def select(context: Context, x: Tensor, dim: int, position: Size) -> Tensor:
    dim %= len(x.shape)
    if dim not in x.dims:
        return reshape(context, x)
    chosen = _wrap(position, x.shape[dim])
    return context.function.move(x, context.shape, lambda at: (*at[:dim], chosen, *at[dim:]))


@rule(Kind.VIEW, aten.diagonal.default)
def diagonal(
    context: Context, x: Tensor, offset: int = 0, rows: int = 0, columns: int = 1
) -> Tensor:
    rank = len(x.shape)
    starts = {rows % rank: max(0, -offset), columns % rank: max(0, offset)}

    def position(at: Index) -> list[sympy.Expr]:
        others = iter(at)
        return [at[-1] + starts[dim] if dim in starts else next(others) for dim in range(rank)]

    return context.function.move(x, context.shape, position)


@rule(Kind.MAP, aten.diagonal_scatter.default)
def diagonal_scatter(
    context: Context, x: Tensor, line: Tensor, offset: int = 0, rows: int = 0, columns: int = 1
) -> Tensor:
    rows, columns = rows % len(x.shape), columns % len(x.shape)
    array = context.function.keep(line, [len(line.shape) - 1])

    def read(body: Body, at: Index) -> Scalar:
        others = (i for dim, i in enumerate(at) if dim not in (rows, columns))
        new = body.load(array, [*others, at[rows if offset >= 0 else columns]], 0)
        is_on_it = body.number(at[columns]).compare("eq", body.number(at[rows] + offset))
        return is_on_it.select(new.to(x.dtype), body.load(x, at))

    return context.function.map(x.shape, read)


@rule(Kind.MAP, aten.flip)
def flip(context: Context, x: Tensor, dims: Sequence[int]) -> Tensor:
    flipped = {dim % max(1, len(x.shape)) for dim in dims}
    return context.function.move(
        x, x.shape, lambda at: (x.shape[d] - 1 - i if d in flipped else i for d, i in enumerate(at))
    )


@rule(Kind.MAP, aten.constant_pad_nd)
def pad(context: Context, x: Tensor, widths: Sequence[Size], value: Number = 0) -> Tensor:
    check_filling(context, value)
    before = dict(zip(reversed(range(len(x.shape))), map(extent_of, widths[::2]), strict=False))
    array = context.function.keep(x, before)

    def read(body: Body, at: Index) -> Scalar:
        return body.load(array, [i - before.get(dim, 0) for dim, i in enumerate(at)], value)

    return context.function.map(context.shape, read)


def _interleave(function: Function, x: Tensor, piece: Tensor, dim: int, phase: Extent) -> Tensor:
    """Cuts `x` into a run for each element of `piece`, so that no access needs a division."""
    runs = piece.shape[dim], x.shape[dim] // piece.shape[dim]
    split = function.reshape(x, (*x.shape[:dim], *runs, *x.shape[dim + 1 :]))

    def read(body: Body, at: Index) -> Scalar:
        is_chosen = body.number(at[dim + 1]).compare("eq", int(phase))
        new = body.load(piece, (*at[: dim + 1], *at[dim + 2 :]))
        return is_chosen.select(new.to(x.dtype), body.load(split, at))

    return function.reshape(function.map(split.shape, read), x.shape)


@rule(Kind.MAP, aten.slice_scatter)
def slice_scatter(
    context: Context,
    x: Tensor,
    piece: Tensor,
    dim: int = 0,
    start: Size | None = 0,
    end: object = None,
    step: Size = 1,
) -> Tensor:
    dim, stride = dim % len(x.shape), extent_of(step)
    if piece.shape == x.shape and piece.dtype == x.dtype:
        return piece
    first = Max(0, _wrap(0 if start is None else start, x.shape[dim]))
    is_static = all(n.is_Integer for n in (first, stride, x.shape[dim]))
    if is_static and stride > 1 and first < stride and piece.shape[dim] * stride == x.shape[dim]:
        return _interleave(context.function, x, piece, dim, first)
    array = context.function.keep(piece, [dim])

    def read(body: Body, at: Index) -> Scalar:
        own, end = body.number(at[dim] - first), body.number(piece.shape[dim] * stride)
        inside = own.compare("ge", 0).binary("and", own.compare("lt", end))
        if stride == 1:
            new = body.load(array, put(at, dim, at[dim] - first), 0)
        else:
            position = inside.select(own, 0).binary("div", body.number(stride))
            inside &= (position * body.number(stride)).compare("eq", own)
            new = body.load(piece, put(at, dim, position))
        return inside.select(new.to(x.dtype), body.load(x, at))

    return context.function.map(x.shape, read)


@rule(Kind.MAP, aten.select_scatter.default)
def select_scatter(context: Context, x: Tensor, row: Tensor, dim: int, position: Size) -> Tensor:
    dim %= len(x.shape)
    chosen = _wrap(position, x.shape[dim])

    def read(body: Body, at: Index) -> Scalar:
        is_chosen = body.number(at[dim]).compare("eq", body.number(chosen))
        return is_chosen.select(body.load(row, put(at, dim)).to(x.dtype), body.load(x, at))

    return context.function.map(x.shape, read)


@rule(Kind.MAP, aten.cat)
def concatenate(context: Context, pieces: Sequence[Tensor], dim: int = 0) -> Tensor:
    if len(pieces) == 1:
        return convert(context, pieces[0])
    if any(piece.dtype != context.dtype for piece in pieces):
        raise UnsupportedError("its pieces differ in type")
    dim %= len(context.shape)
    # Equal sizes may be spelt differently.
    pieces = [context.function.reshape(x, put(context.shape, dim, x.shape[dim])) for x in pieces]
    return context.function.concatenate(pieces, dim, context.shape)


@rule(Kind.MAP, aten.index_select)
def index_select(context: Context, x: Tensor, dim: int, indices: Tensor) -> Tensor:
    if not x.shape or not indices.shape:
        raise UnsupportedError("an operand has rank 0")
    return _gather(context, x, [*[None] * (dim % len(x.shape)), indices], wraps=False)


@rule(Kind.MAP, aten.embedding)
def embedding(context: Context, table: Tensor, indices: Tensor, *_: object) -> Tensor:
    return _gather(context, table, [indices], wraps=False)


@rule(Kind.MAP, aten.index.Tensor, aten._unsafe_index.Tensor)
def index(context: Context, x: Tensor, indices: Sequence[Tensor | None]) -> Tensor:
    if any(given and given.dtype in (torch.bool, torch.uint8) for given in indices):
        raise UnsupportedError("it selects by a mask")
    return _gather(context, x, indices, wraps=True)


def _gather(context: Context, x: Tensor, indices: Sequence[Tensor | None], wraps: bool) -> Tensor:
    """The indices' dimensions take the place of those that they index if they adjoin, or lead."""
    given = {dim: tensor for dim, tensor in enumerate(indices) if tensor}
    array = context.function.keep(x, given)
    first = min(given) if max(given) - min(given) < len(given) else 0
    last = first + len(context.shape) - len(x.shape) + len(given)

    def read(body: Body, at: Index) -> Scalar:
        plain = iter(at[:first] + at[last:])

        def position(dim: int) -> sympy.Expr | Scalar:
            if dim not in given:
                return next(plain)
            value = body.load(given[dim], at[:last]).to(torch.int64)
            if wraps:
                value = value.compare("lt", 0).select(value + body.number(x.shape[dim]), value)
            return value

        return body.load(array, list(map(position, range(len(x.shape)))))

    return context.function.map(context.shape, read)


@rule(Kind.MAP, aten.gather)
def gather(
    context: Context, x: Tensor, dim: int, indices: Tensor, sparse_grad: bool = False
) -> Tensor:
    if not x.shape or not indices.shape:
        raise UnsupportedError("an operand has rank 0")
    dim %= len(x.shape)
    array = context.function.keep(x, [dim])
    return context.function.map(
        context.shape, lambda body, at: body.load(array, put(at, dim, body.load(indices, at)))
    )
