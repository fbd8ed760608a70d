"""Ops that write at positions which are data. The gradient of each gather is one."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import TypeAlias

import sympy
import torch
from torch.fx import Node

from .function import Body, Function, Index, Shape, Tensor, extent_of
from .moves import put, transpose
from .nodes import value_of
from .pointwise import Operand, check_filling, convert
from .reductions import combiner
from .scalars import Number, Scalar, UnsupportedError, widened
from .table import Context, Kind, aten, prims, rule

Reader: TypeAlias = Callable[[Body, dict[int, sympy.Expr], Index], Scalar]
"""Takes the positions along the dimensions that are not indexed, and then among the indices."""

INDEX_TYPES = torch.int32, torch.int64
COMBINERS = {
    **dict.fromkeys(["add", "sum", "mean"], "add"),
    **dict.fromkeys(["multiply", "prod"], "mul"),
    "amax": "max",
    "amin": "min",
}


@dataclass(frozen=True)
class Places:
    """Where values go. The dimensions that it does not name are the columns of each value."""

    batch: Sequence[int]
    """The dimensions along which the indices may vary."""
    indexed: Sequence[int]
    shape: Shape
    """That of the indices, for one member of the batch."""
    row: Reader
    """The position among the elements of the indexed dimensions, in row-major order."""

    def scatter(self, function: Function, x: Tensor, value: Reader, kind: str | None) -> Tensor:
        """Brings the operands to the form of `refold.scatter`, and its result back."""
        rest = [dim for dim in range(len(x.shape)) if dim not in (*self.batch, *self.indexed)]
        batch, indexed, columns = (
            tuple(x.shape[dim] for dim in dims) for dims in (self.batch, self.indexed, rest)
        )
        first, last = len(batch), len(batch) + len(self.shape)

        def tabulate(read: Reader, columns: Shape) -> Tensor:
            def element(body: Body, at: Index) -> Scalar:
                plain = zip((*self.batch, *rest), at[:first] + at[last:], strict=False)
                return read(body, dict(plain), at[first:last])

            return function.map(batch + self.shape + columns, element)

        def merge(tensor: Tensor, *runs: Shape) -> Tensor:
            sizes = (math.prod(run, start=sympy.S.One) for run in runs)
            return function.reshape(tensor, (*batch, *sizes))

        order = [*self.batch, *self.indexed, *rest]
        dest = transpose(function, x, order)
        result = function.scatter(
            merge(dest, indexed, columns),
            merge(tabulate(self.row, ()), self.shape),
            merge(tabulate(lambda *where: value(*where).to(x.dtype), columns), self.shape, columns),
            kind,
        )
        back = [order.index(dim) for dim in sorted(order)]
        return transpose(function, function.reshape(result, dest.shape), back)


def _combine(
    context: Context, x: Tensor, places: Places, value: Reader, kind: str | None
) -> Tensor:
    """Halves are combined in f32."""
    if kind and widened(x.dtype) != x.dtype:
        x = _convert(context.function, x, widened(x.dtype))
    return places.scatter(context.function, x, value, kind)


def _convert(function: Function, x: Tensor, dtype: torch.dtype) -> Tensor:
    return function.map(x.shape, lambda body, at: body.load(x, at).to(dtype))


def _read(context: Context, body: Body, source: Operand, at: Sequence[sympy.Expr]) -> Scalar:
    if isinstance(source, Tensor):
        return body.load(source, at)
    if isinstance(source, torch.SymInt):
        return body.number(extent_of(source)).to(context.dtype)
    check_filling(context, source)
    return body.constant(source, context.dtype)


def _insert(plain: dict[int, sympy.Expr], dim: int, among: Index, rank: int) -> Index:
    """A position in a tensor of `rank` dimensions, with `among` in the place of one."""
    return put([plain.get(d, sympy.S.Zero) for d in range(rank)], dim, *among)


def _wrap(body: Body, index: Scalar, extent: sympy.Expr) -> Scalar:
    """A negative index counts from the end."""
    return index.compare("lt", 0).select(index + body.number(extent), index)


# One index for each element


def _paste(function: Function, corner: Tensor, x: Tensor) -> Tensor:
    """`x`, with `corner` in the place of its first elements."""
    short = [dim for dim, extent in enumerate(x.shape) if corner.shape[dim] != extent]
    array = function.keep(corner, short)

    def read(body: Body, at: Index) -> Scalar:
        tests = (body.number(at[d]).compare("lt", body.number(corner.shape[d])) for d in short)
        inside = reduce(lambda a, b: a.binary("and", b), tests)
        return inside.select(body.load(array, at, 0), body.load(x, at))

    return function.map(x.shape, read) if short else corner


@rule(Kind.REDUCTION, aten.scatter, aten.scatter_reduce)
def scatter(
    context: Context,
    x: Tensor,
    dim: int,
    indices: Tensor,
    source: Operand,
    reduce: str | None = None,
    include_self: bool = True,
) -> Tensor:
    function, rank = context.function, len(x.shape)
    if not rank or len(indices.shape) != rank:
        raise UnsupportedError("an operand has rank 0")
    if reduce == "mean" and not x.dtype.is_floating_point:
        raise UnsupportedError("it is a mean of integers")
    dim, kind = dim % rank, COMBINERS[reduce] if reduce else None
    # Indices that are broadcast along the last dimensions move whole rows.
    strides = value_of(context.node.args[2]).stride()
    batch = [d for d in range(rank) if d < dim or (d > dim and extent_of(strides[d]) != 0)]

    def reader(tensor: Operand) -> Reader:
        return lambda body, plain, at: _read(context, body, tensor, _insert(plain, dim, at, rank))

    places = Places(batch, [dim], indices.shape[dim : dim + 1], reader(indices))
    shape = put(indices.shape, dim, x.shape[dim])
    corner = x if shape == x.shape else function.move(x, shape, tuple)
    if kind and not include_self:
        _, identity = combiner(kind, x.dtype)
        corner = places.scatter(function, corner, reader(identity), None)
    result = _combine(context, corner, places, reader(source), kind)
    if reduce == "mean":
        start = function.map(shape, lambda body, _: body.constant(include_self, torch.int64))
        totals, counts = result, places.scatter(function, start, reader(1), "add")
        result = function.map(
            shape,
            lambda body, at: (
                body.load(totals, at) / body.load(counts, at).binary("max", 1).to(totals.dtype)
            ),
        )
    return _paste(function, _convert(function, result, x.dtype), x)


@rule(Kind.REDUCTION, aten.scatter_add)
def scatter_add(context: Context, x: Tensor, dim: int, indices: Tensor, source: Tensor) -> Tensor:
    return scatter(context, x, dim, indices, source, "add")


# One index for each slice


def _write_slices(
    context: Context, x: Tensor, dim: int, indices: Tensor, source: Operand, kind: str | None
) -> Tensor:
    """A number fills each slice. Only then may an index count from the end."""
    rank, fills = len(x.shape), not isinstance(source, Tensor) or not source.shape
    if not rank or len(indices.shape) != 1:
        raise UnsupportedError("an operand has rank 0")
    if indices.dtype not in INDEX_TYPES:
        raise UnsupportedError(f"its indices are {indices.dtype}")
    dim %= rank

    def row(body: Body, _: object, at: Index) -> Scalar:
        index = body.load(indices, at).to(torch.int64)
        return _wrap(body, index, x.shape[dim]) if fills else index

    def value(body: Body, plain: dict[int, sympy.Expr], at: Index) -> Scalar:
        return _read(context, body, source, _insert(plain, dim, at, rank))

    places = Places(range(dim), [dim], indices.shape, row)
    return convert(context, _combine(context, x, places, value, kind))


def _check_slices(x: Tensor, dim: int, indices: Tensor, source: Tensor) -> None:
    """Tracing would broadcast and convert, where eager PyTorch raises an error."""
    if not x.shape or source.shape != put(x.shape, dim % len(x.shape), *indices.shape):
        raise UnsupportedError("its source is no whole slices")
    if source.dtype != x.dtype:
        raise UnsupportedError("its source has another type")


@rule(Kind.REDUCTION, aten.index_add.default)
def index_add(
    context: Context, x: Tensor, dim: int, indices: Tensor, source: Tensor, alpha: Number = 1
) -> Tensor:
    _check_slices(x, dim, indices, source)
    check_filling(context, alpha)
    terms, wide = source, widened(x.dtype)
    if alpha != 1:
        terms = context.function.map(
            source.shape, lambda body, at: body.load(source, at).to(wide) * alpha
        )
    return _write_slices(context, x, dim, indices, terms, "add")


@rule(Kind.REDUCTION, aten.index_copy.default)
def index_copy(context: Context, x: Tensor, dim: int, indices: Tensor, source: Tensor) -> Tensor:
    _check_slices(x, dim, indices, source)
    return _write_slices(context, x, dim, indices, source, None)


@rule(Kind.REDUCTION, aten.index_fill.int_Scalar, aten.index_fill.int_Tensor)
def index_fill(context: Context, x: Tensor, dim: int, indices: Tensor, value: Operand) -> Tensor:
    return _write_slices(context, x, dim, indices, value, None)


def _broadcast(shapes: Sequence[Shape]) -> Shape:
    rank = max(map(len, shapes))
    padded = ((sympy.S.One,) * (rank - len(shape)) + shape for shape in shapes)
    return tuple(max(sizes, key=lambda size: size != 1) for sizes in zip(*padded, strict=True))


def _counts_along(node: Node, extent: sympy.Expr) -> int | None:
    """If `node` is `arange(extent)` along one of its dimensions, that one, counted from the end."""
    shape = [extent_of(size) for size in value_of(node).shape]
    while node.target in (aten.unsqueeze.default, aten.view.default):
        node = node.args[0]
    if node.target is not prims.iota.default:
        return None
    start, step = node.kwargs["start"], node.kwargs["step"]
    if (start, step) != (0, 1) or [size for size in shape if size != 1] != [extent]:
        return None
    return shape.index(extent) - len(shape)


@rule(Kind.REDUCTION, aten.index_put.default, aten._unsafe_index_put.default)
def index_put(
    context: Context,
    x: Tensor,
    indices: Sequence[Tensor | None],
    values: Tensor,
    accumulate: bool = False,
) -> Tensor:
    given = {dim: tensor for dim, tensor in enumerate(indices) if tensor}
    if any(tensor.dtype not in INDEX_TYPES for tensor in given.values()):
        raise UnsupportedError("it selects by a mask")
    shape = _broadcast([tensor.shape for tensor in given.values()])
    # As in a gather, the indices' dimensions take the place of those that they index, or lead.
    first = min(given) if max(given) - min(given) < len(given) else 0
    plain = [dim for dim in range(len(x.shape)) if dim not in given]
    whole = (*(x.shape[d] for d in plain[:first]), *shape, *(x.shape[d] for d in plain[first:]))
    if values.dtype != x.dtype or _broadcast([values.shape, whole])[-len(whole) :] != whole:
        raise UnsupportedError("its values do not fit")

    # In `x[arange(n), labels]`, each row has indices of its own. So the rows are a batch.
    counts = {_counts_along(context.node.args[1][dim], x.shape[dim]): dim for dim in given}
    batches = [counts.get(place) for place in range(-len(shape), 0)]
    indexed = [dim for dim in given if dim not in batches]

    def among(positions: dict[int, sympy.Expr], at: Index) -> Index:
        rest = iter(at)
        return tuple(next(rest) if dim is None else positions[dim] for dim in batches)

    def row(body: Body, positions: dict[int, sympy.Expr], at: Index) -> Scalar:
        """One index that is out of bounds must not carry into the next."""
        flat, fits = body.constant(0, torch.int64), body.constant(True, torch.bool)
        for dim in indexed:
            extent, index = body.number(x.shape[dim]), body.load(given[dim], among(positions, at))
            index = _wrap(body, index.to(torch.int64), x.shape[dim])
            for test in index.compare("ge", 0), index.compare("lt", extent):
                fits = fits.binary("and", test)
            flat = flat * extent + index
        return fits.select(flat, -1)

    def value(body: Body, positions: dict[int, sympy.Expr], at: Index) -> Scalar:
        others = [positions[dim] for dim in plain]
        return body.load(values, (*others[:first], *among(positions, at), *others[first:]))

    batch = [dim for dim in range(len(x.shape)) if dim < min(given) or dim in batches]
    each = tuple(size for size, dim in zip(shape, batches, strict=True) if dim is None)
    places = Places(batch, indexed, each, row)
    return convert(context, _combine(context, x, places, value, "add" if accumulate else None))
