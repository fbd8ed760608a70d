"""Ops that only move elements: views, padding, concatenation and gathers."""

from collections.abc import Sequence
from typing import TypeAlias, TypeVar

import sympy
import torch
from torch.fx.experimental.symbolic_shapes import statically_known_true
from torch.utils._sympy.functions import Max

from .factors import Extent, Index, extent_of, flatten, group, join, product, refine, whole
from .function import Body, Tensor
from .pointwise import check_filling, convert
from .scalars import Number, Scalar, UnsupportedError
from .table import Context, Kind, agree, aten, rule

Size: TypeAlias = int | torch.SymInt
T = TypeVar("T")


def put(items: Sequence[T], position: int, *new: T) -> tuple[T, ...]:
    """`items` with `new` in place of one."""
    return (*items[:position], *new, *items[position + 1 :])


def as_array(context: Context, tensor: Tensor) -> Tensor:
    """A stored tensor with exactly one factor for each dimension, even where that is 1."""
    flat = context.unfactored(tensor)
    if not all(flat.dims):
        units = flat.dims
        flat = flat.view(
            (factors or (sympy.S.One,) for factors in units),
            lambda at: (own if factors else () for own, factors in zip(at, units, strict=True)),
        )
    return context.function.store(flat)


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
    common = refine(flatten(x.dims), flatten(context.dims))
    dims = common and group(common, [product(factors) for factors in context.dims])
    return context.function.regroup(x, dims or context.dims)


@rule(Kind.VIEW, aten.as_strided.default)
def restride(
    context: Context, x: Tensor, _: object, strides: Sequence[Size], offset: Size | None = None
) -> Tensor:
    """PyTorch uses it to choose the strides of dimensions that have one element."""
    own = context.node.all_input_nodes[0].meta["val"].stride()
    if (
        offset is not None
        or whole(*x.shape) != context.dims
        or any(
            factors and extent_of(a) != extent_of(b)
            for factors, a, b in zip(x.dims, own, strides, strict=True)
        )
    ):
        raise UnsupportedError("it moves elements")
    return x


@rule(Kind.VIEW, aten.permute)
def permute(_: Context | None, x: Tensor, order: Sequence[int]) -> Tensor:
    order = [dim % len(order) for dim in order]
    if order == sorted(order):
        return x
    return x.view(
        (x.dims[d] for d in order), lambda at: (at[order.index(d)] for d in sorted(order))
    )


@rule(Kind.VIEW, aten.expand)
def expand(context: Context, x: Tensor, *_: object, **__: object) -> Tensor:
    own, dims = range(-len(x.dims), 0), list(context.dims)
    for dim in own:
        dims[dim] = x.dims[dim] or dims[dim]
    if tuple(dims) == x.dims:
        return x
    return x.view(dims, lambda at: (at[dim] if x.dims[dim] else () for dim in own))


def _wrap(position: Size, extent: Extent) -> sympy.Expr:
    """A negative position counts from the end."""
    start = extent_of(position)
    if statically_known_true(position >= 0):
        return start
    if statically_known_true(position < 0):
        return start + extent
    raise UnsupportedError("its position may count from either end")


def _window(context: Context, x: Tensor, dim: int, start: sympy.Expr, step: sympy.Expr) -> Tensor:
    """The elements from `start` on, as many as the result has."""
    x, factors = context.unfactored(x, [dim]), context.dims[dim]
    return x.view(
        put(x.dims, dim, factors),
        lambda at: put(at, dim, (start + step * join(at[dim], factors),) if x.dims[dim] else ()),
    )


@rule(Kind.VIEW, aten.slice.Tensor)
def slice_(
    context: Context,
    x: Tensor,
    dim: int = 0,
    start: Size | None = 0,
    end: object = None,
    step: Size = 1,
) -> Tensor:
    dim %= len(x.dims)
    if product(context.dims[dim]) == x.shape[dim] and extent_of(step) == 1:
        return x
    first = _wrap(0 if start is None else start, x.shape[dim])
    return _window(
        context, x, dim, first if first.is_nonnegative else Max(0, first), extent_of(step)
    )


@rule(Kind.VIEW, aten.select.int)
def select(context: Context, x: Tensor, dim: int, position: Size) -> Tensor:
    dim %= len(x.dims)
    x = context.unfactored(x, [dim])
    own = (_wrap(position, x.shape[dim]),) if x.dims[dim] else ()
    return x.view(put(x.dims, dim), lambda at: (*at[:dim], own, *at[dim:]))


@rule(Kind.MAP, aten.flip)
def flip(_: Context, x: Tensor, dims: Sequence[int]) -> Tensor:
    flipped = {dim % max(1, len(x.dims)) for dim in dims}
    return x.view(
        x.dims,
        lambda at: (
            tuple(n - 1 - i for i, n in zip(own, x.dims[dim], strict=True))
            if dim in flipped
            else own
            for dim, own in enumerate(at)
        ),
    )


@rule(Kind.MAP, aten.constant_pad_nd)
def pad(context: Context, x: Tensor, widths: Sequence[Size], value: Number = 0) -> Tensor:
    check_filling(context, value)
    array, dims = as_array(context, x), context.dims
    before = [0] * (len(dims) - len(widths) // 2) + list(widths[-2::-2])

    def read(body: Body, at: Index) -> Scalar:
        shifted = (i - extent_of(n) for i, n in zip(map(join, at, dims), before, strict=True))
        return body.load(array, list(shifted), value)

    return context.function.map(dims, read)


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
    if extent_of(step) != 1:
        raise UnsupportedError("it has a step")
    dim %= len(x.dims)
    first = Max(0, _wrap(0 if start is None else start, x.shape[dim]))
    x, array = context.unfactored(x), as_array(context, piece)

    def read(body: Body, at: Index) -> Scalar:
        positions = list(map(join, at, x.dims))
        positions[dim] -= first
        own, end = body.number(positions[dim]), body.number(piece.shape[dim])
        inside = own.compare("ge", 0).binary("and", own.compare("lt", end))
        return inside.select(body.load(array, positions, 0).to(x.dtype), x.read(body, at))

    return context.function.map(x.dims, read)


@rule(Kind.MAP, aten.select_scatter.default)
def select_scatter(context: Context, x: Tensor, row: Tensor, dim: int, position: Size) -> Tensor:
    dim %= len(x.dims)
    x, chosen = context.unfactored(x, [dim]), _wrap(position, x.shape[dim])
    row = context.with_dims(row, dict(enumerate(put(x.dims, dim))))

    def read(body: Body, at: Index) -> Scalar:
        is_chosen = body.number(join(at[dim], x.dims[dim])).compare("eq", body.number(chosen))
        return is_chosen.select(row.read(body, put(at, dim)).to(x.dtype), x.read(body, at))

    return context.function.map(x.dims, read)


@rule(Kind.MAP, aten.cat)
def concatenate(context: Context, pieces: Sequence[Tensor], dim: int = 0) -> Tensor:
    if len(pieces) == 1:
        return convert(context, pieces[0])
    if any(piece.dtype != context.dtype for piece in pieces):
        raise UnsupportedError("its pieces differ in type")
    dim %= len(context.dims)
    others = {d: agree([p.dims[d] for p in pieces]) for d in range(len(context.dims)) if d != dim}
    pieces = [context.with_dims(p, {**others, dim: whole(p.shape[dim])[0]}) for p in pieces]
    return context.function.concatenate(pieces, dim, put(pieces[0].dims, dim, context.dims[dim]))


@rule(Kind.MAP, aten.index_select)
def index_select(context: Context, x: Tensor, dim: int, indices: Tensor) -> Tensor:
    if not x.dims or not indices.dims:
        raise UnsupportedError("an operand has rank 0")
    return _gather(context, x, [*[None] * (dim % len(x.dims)), indices], wraps=False)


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
    array, dims = as_array(context, x), context.dims
    given = {dim: context.unfactored(tensor) for dim, tensor in enumerate(indices) if tensor}
    first = min(given) if max(given) - min(given) < len(given) else 0
    last = first + len(dims) - len(x.dims) + len(given)

    def read(body: Body, at: Index) -> Scalar:
        plain = iter(map(join, at[:first] + at[last:], dims[:first] + dims[last:]))

        def position(dim: int) -> sympy.Expr | Scalar:
            if dim not in given:
                return next(plain)
            tensor = given[dim]
            own = zip(at[last - len(tensor.dims) : last], tensor.dims, strict=True)
            value = tensor.read(body, tuple(i if n else () for i, n in own)).to(torch.int64)
            if wraps:
                value = value.compare("lt", 0).select(value + body.number(x.shape[dim]), value)
            return value

        return body.load(array, list(map(position, range(len(x.dims)))))

    return context.function.map(dims, read)


@rule(Kind.MAP, aten.gather)
def gather(
    context: Context, x: Tensor, dim: int, indices: Tensor, sparse_grad: bool = False
) -> Tensor:
    if not x.dims or not indices.dims:
        raise UnsupportedError("an operand has rank 0")
    dim %= len(x.dims)
    # Where the two agree along the other dimensions, those keep their factors.
    if put(x.shape, dim) == put(indices.shape, dim) and x.dims[dim]:
        x = context.function.store(context.unfactored(x, [dim]))
        indices = context.with_dims(indices, {d: own for d, own in enumerate(x.dims) if d != dim})
        return context.function.map(
            indices.dims,
            lambda body, at: body.load(x, flatten(put(at, dim, (indices.read(body, at),)))),
        )
    array, flat = as_array(context, x), context.unfactored(indices)
    return context.function.map(
        flat.dims,
        lambda body, at: body.load(
            array, put(list(map(join, at, flat.dims)), dim, flat.read(body, at))
        ),
    )
