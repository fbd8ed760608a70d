"""Ops that fold axes away or along: sums, scans, products of matrices, convolutions and pools."""

import math
from collections.abc import Sequence
from functools import partial

import sympy
import torch

from .factors import Index, flatten, join, whole
from .function import Body, Tensor
from .moves import as_array, put
from .pointwise import convert, elementwise
from .products import WIDE_PRODUCT
from .scalars import Number, Scalar, UnsupportedError, widened
from .table import Context, Kind, agree, aten, rule


def combiner(kind: str, dtype: torch.dtype) -> tuple[str, Number]:
    """A combiner with its identity."""
    if kind in ("add", "mul") or dtype == torch.bool:
        return kind, int(kind in ("mul", "min"))
    if dtype.is_floating_point:
        return kind, -math.inf if kind == "max" else math.inf
    return kind, torch.iinfo(dtype).min if kind == "max" else torch.iinfo(dtype).max


def reduce(
    kind: str,
    context: Context,
    x: Tensor,
    dim: int | Sequence[int] | None = None,
    keepdim: bool = False,
    dtype: object = None,
) -> Tensor:
    rank, wide = len(x.dims), widened(context.dtype)
    given = [dim] if isinstance(dim, int) else dim or range(rank)
    reduced = sorted({d % rank for d in given}) if rank else []

    def term(body: Body, at: Index, over: Index) -> Scalar:
        along = dict(zip(reduced, over, strict=True))
        element = x.read(body, tuple(along.get(d, own) for d, own in enumerate(at)))
        return element.to(context.dtype).to(wide)

    dims = tuple(() if d in reduced else own for d, own in enumerate(x.dims))
    total = context.function.reduce(dims, (x.dims[d] for d in reduced), term, combiner(kind, wide))
    kept = (own for d, own in enumerate(dims) if keepdim or d not in reduced)
    return convert(context, context.function.regroup(total, kept))


for op, op_kind in {aten.sum: "add", aten.prod: "mul", aten.amax: "max", aten.amin: "min"}.items():
    rule(Kind.REDUCTION, op)(partial(reduce, op_kind))


@rule(Kind.REDUCTION, aten.any)
def any_(
    context: Context, x: Tensor, dim: int | Sequence[int] | None = None, keepdim: bool = False
) -> Tensor:
    if context.dtype != torch.bool or dim == []:
        raise UnsupportedError("it is a legacy form")
    return reduce("max", context, x, dim, keepdim)


def scan(kind: str, context: Context, x: Tensor, dim: int, dtype: object = None) -> Tensor:
    if not x.dims:
        return convert(context, x)
    dim %= len(x.dims)
    x, wide = context.unfactored(x, [dim]), widened(context.dtype)
    terms = context.function.map(
        x.dims, lambda body, at: x.read(body, at).to(context.dtype).to(wide)
    )
    return convert(context, context.function.scan(terms, dim, combiner(kind, wide)))


rule(Kind.REDUCTION, aten.cumsum.default)(partial(scan, "add"))
rule(Kind.REDUCTION, aten.cumprod.default)(partial(scan, "mul"))


def _multiply(context: Context, a: Tensor, b: Tensor) -> Tensor:
    """The products of the last two dimensions, before they are rounded."""
    batch = {d: agree([a.dims[d], b.dims[d]]) for d in range(len(a.dims) - 2)}
    depth, wide = agree([a.dims[-1], b.dims[-2]]), widened(context.dtype)
    a, b = context.with_dims(a, {**batch, -1: depth}), context.with_dims(b, {**batch, -2: depth})

    def term(body: Body, at: Index, over: Index) -> Scalar:
        left, right = a.read(body, (*at[:-1], *over)), b.read(body, (*at[:-2], *over, at[-1]))
        return left.to(wide) * right.to(wide)

    return context.function.reduce((*a.dims[:-1], b.dims[-1]), [depth], term)


@rule(Kind.CONTRACTION, aten.mm.default, aten.bmm.default, WIDE_PRODUCT)
def matmul(context: Context, a: Tensor, b: Tensor) -> Tensor:
    return convert(context, _multiply(context, a, b))


@rule(Kind.CONTRACTION, aten.addmm.default)
def addmm(
    context: Context, bias: Tensor, a: Tensor, b: Tensor, beta: Number = 1, alpha: Number = 1
) -> Tensor:
    def combine(product: Scalar, term: Scalar) -> Scalar:
        product = product if alpha == 1 else product * alpha
        # A bias that counts for nothing may hold NaN.
        return product if beta == 0 else product + (term if beta == 1 else term * beta)

    return elementwise(context, combine, [_multiply(context, a, b), bias], widened(context.dtype))


class Window:
    """Where the taps of a convolution or a pool lie, along the last dimensions."""

    def __init__(
        self, rank: int, stride: Sequence[int], padding: Sequence[int], dilation: Sequence[int]
    ) -> None:
        self.steps = list(
            zip(*(_per_dim(given, rank) for given in (stride, padding, dilation)), strict=True)
        )

    def locate(self, outputs: Sequence[sympy.Expr], taps: Sequence[sympy.Expr]) -> list[sympy.Expr]:
        return [
            output * stride + tap * dilation - padding
            for output, tap, (stride, padding, dilation) in zip(
                outputs, taps, self.steps, strict=True
            )
        ]


def _per_dim(given: Sequence[int], rank: int) -> list[int]:
    if not all(isinstance(number, int) for number in given):
        raise UnsupportedError("its window is dynamic")
    return list(given) * (rank // len(given))


@rule(Kind.CONTRACTION, aten.convolution.default)
def convolution(
    context: Context,
    x: Tensor,
    filters: Tensor,
    bias: Tensor | None,
    stride: Sequence[int],
    padding: Sequence[int],
    dilation: Sequence[int],
    transposed: bool,
    _: object,
    groups: int,
) -> Tensor:
    if transposed or not all(extent.is_number for extent in filters.shape):
        raise UnsupportedError("it is transposed" if transposed else "its filter is dynamic")
    function, wide = context.function, widened(context.dtype)
    window = Window(len(x.dims) - 2, stride, padding, dilation)
    array, channels = as_array(context, x), flatten(whole(groups, filters.shape[0] // groups))
    filters = context.with_dims(context.unfactored(filters), {0: channels})
    dims = put(context.dims, 1, channels)

    def term(body: Body, at: Index, over: Index) -> Scalar:
        image, _, *outputs = map(join, at, dims)
        channel, *taps = map(join, over, filters.dims[1:])
        channel += at[1][0] * filters.shape[1] if groups > 1 else 0
        positions = [image, channel, *window.locate(outputs, taps)]
        element = body.load(array, positions, 0 if any(padding) else None)
        return element.to(wide) * filters.read(body, (at[1], *over)).to(wide)

    total = function.reduce(dims, filters.dims[1:], term)
    if not bias:
        return convert(context, total)
    column = function.regroup(bias, (channels, *[()] * (len(dims) - 2)))
    return elementwise(context, lambda a, b: a + b, [total, column], wide)


def _pool(context: Context, x: Tensor, size: Sequence[int], window: Window, kind: str) -> Tensor:
    array, dims, wide = as_array(context, x), context.dims, widened(context.dtype)
    taps, (_, identity) = whole(*_per_dim(size, 2)), combiner(kind, wide)

    def term(body: Body, at: Index, over: Index) -> Scalar:
        *leading, row, column = map(join, at, dims)
        positions = [*leading, *window.locate([row, column], list(map(join, over, taps)))]
        return body.load(array, positions, identity).to(wide)

    return context.function.reduce(dims, taps, term, (kind, identity))


@rule(Kind.REDUCTION, aten.max_pool2d.default)
def max_pool(
    context: Context,
    x: Tensor,
    size: Sequence[int],
    stride: Sequence[int] = (),
    padding: Sequence[int] = (0,),
    dilation: Sequence[int] = (1,),
    ceil_mode: bool = False,
) -> Tensor:
    return convert(
        context, _pool(context, x, size, Window(2, stride or size, padding, dilation), "max")
    )


@rule(Kind.REDUCTION, aten.avg_pool2d.default)
def average_pool(
    context: Context,
    x: Tensor,
    size: Sequence[int],
    stride: Sequence[int] = (),
    padding: Sequence[int] = (0,),
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Tensor:
    if not divisor_override and (ceil_mode or (any(padding) and not count_include_pad)):
        raise UnsupportedError("its windows differ in size")
    total = _pool(context, x, size, Window(2, stride or size, padding, [1]), "add")
    divisor = divisor_override or math.prod(_per_dim(size, 2))
    return elementwise(context, lambda a: a / divisor, [total], None)
