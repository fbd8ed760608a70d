"""Views that name elements by their place in memory."""

import math
from collections.abc import Callable, Sequence

import sympy
from torch.fx.experimental.symbolic_shapes import statically_known_true

from .function import Body, Extent, Index, Tensor, extent_of
from .moves import Size, reshape, transpose
from .nodes import dense_strides, kind_of, long_dims, memory_order, value_of
from .scalars import Scalar, UnsupportedError
from .scatters import Places
from .table import Context, Kind, aten, rule


def _list_runs(shape: Sequence[Extent], strides: Sequence[Size]) -> list[tuple[Extent, Extent]]:
    """The extents and strides, once each dimension that continues the next is merged with it."""
    runs: list[tuple[Extent, Extent]] = []
    for extent, stride in zip(shape, map(extent_of, strides), strict=True):
        if extent != 1:
            continues = runs and runs[-1][1] == extent * stride
            runs.append((runs.pop()[0] * extent if continues else extent, stride))
    return runs


def _locate(
    context: Context, sizes: Sequence[Size], strides: Sequence[Size], offset: Size | None
) -> Callable[[Index], sympy.Expr]:
    """Where each element of the view lies among those of the op's first operand, in memory."""
    source = context.node.args[0]
    value = value_of(source)
    dense = dense_strides(value.shape, long_dims(value))
    if not all(statically_known_true(value.stride(dim) == n) for dim, n in dense.items()):
        raise UnsupportedError("its operand has gaps or repeats")
    while kind_of(source) == Kind.VIEW:
        source = source.args[0]
    # Dynamo has no guard for where an input starts.
    leads = source.op == "call_function" and statically_known_true(value.storage_offset() == 0)
    if offset is not None and not leads:
        raise UnsupportedError("its operand may start anywhere in its storage")
    first = 0 if offset is None else offset
    last = first + sum((size - 1) * stride for size, stride in zip(sizes, strides, strict=True))
    if not statically_known_true(first >= 0) or not statically_known_true(last < value.numel()):
        raise UnsupportedError("it may reach beyond its operand")
    steps = list(map(extent_of, strides))
    return lambda at: extent_of(first) + sum(i * step for i, step in zip(at, steps, strict=True))


def _flatten(context: Context, x: Tensor) -> tuple[Tensor, Tensor]:
    """`x` in the order of its memory, and that as one row."""
    stored = transpose(context.function, x, memory_order(value_of(context.node.args[0])))
    return stored, context.function.reshape(stored, (math.prod(x.shape, start=sympy.S.One),))


@rule(Kind.VIEW, aten.as_strided.default)
def restride(
    context: Context,
    x: Tensor,
    sizes: Sequence[Size],
    strides: Sequence[Size],
    offset: Size | None = None,
) -> Tensor:
    # PyTorch uses it to reshape, and to choose the strides of dimensions with one element.
    own = value_of(context.node.args[0]).stride()
    if offset is None and _list_runs(x.shape, own) == _list_runs(context.shape, strides):
        return reshape(context, x)
    place = _locate(context, sizes, strides, offset)
    return context.function.move(_flatten(context, x)[1], context.shape, lambda at: [place(at)])


@rule(Kind.REDUCTION, aten.as_strided_scatter.default)
def write_restrided(
    context: Context,
    x: Tensor,
    values: Tensor,
    sizes: Sequence[Size],
    strides: Sequence[Size],
    offset: Size | None = None,
) -> Tensor:
    function, place = context.function, _locate(context, sizes, strides, offset)
    stored, row = _flatten(context, x)

    def value(body: Body, _: object, at: Index) -> Scalar:
        return body.load(values, at)

    places = Places([], [0], values.shape, lambda body, _, at: body.number(place(at)))
    result = function.reshape(places.scatter(function, row, value, None), stored.shape)
    order = memory_order(value_of(context.node.args[0]))
    return transpose(function, result, [order.index(dim) for dim in sorted(order)])
