"""Ops that fold axes away or along: sums, scans and products of matrices."""

import math
from collections.abc import Sequence
from functools import partial

import sympy
import torch

from .function import Body, Function, Index, Shape, Tensor
from .parts import RUNNING_EXTREMES
from .pointwise import convert, elementwise
from .products import GIVEN_PRODUCT, WIDE_PRODUCT, ZERO_AT_ONES
from .scalars import Number, Scalar, UnsupportedError, widened
from .table import Context, Kind, aten, rule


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
    rank, wide = len(x.shape), widened(context.dtype)
    given = [dim] if isinstance(dim, int) else dim or range(rank)
    reduced = sorted({d % rank for d in given}) if rank else []

    def term(body: Body, at: Index, over: Index) -> Scalar:
        along = dict(zip(reduced, over, strict=True))
        element = body.load(x, [along.get(d, own) for d, own in enumerate(at)])
        return element.to(context.dtype).to(wide)

    shape = tuple(sympy.S.One if d in reduced else n for d, n in enumerate(x.shape))
    total = context.function.reduce(
        shape, (x.shape[d] for d in reduced), term, combiner(kind, wide)
    )
    return convert(context, context.function.reshape(total, context.shape))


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
    wide = widened(context.dtype)
    terms = context.function.map(
        x.shape, lambda body, at: body.load(x, at).to(context.dtype).to(wide)
    )
    dim %= max(1, len(x.shape))
    return convert(context, context.function.scan(terms, dim, combiner(kind, wide)))


rule(Kind.REDUCTION, aten.cumsum.default)(partial(scan, "add"))
rule(Kind.REDUCTION, aten.cumprod.default)(partial(scan, "mul"))


def extreme_positions(kind: str, context: Context, x: Tensor, dim: int) -> Tensor:
    """The last position so far that has the extreme, or a NaN."""
    function, dim = context.function, dim % max(1, len(x.shape))
    extremes = function.scan(x, dim, combiner(kind, x.dtype))

    def position(body: Body, at: Index) -> Scalar:
        own, index = body.load(x, at), body.number(at[dim] if at else sympy.S.Zero)
        counts = own.compare("eq", body.load(extremes, at)).binary("or", own.compare("ne", own))
        return counts.select(index, 0)

    return function.scan(function.map(x.shape, position), dim, ("max", 0))


for op, op_kind in {aten.cummax.default: "max", aten.cummin.default: "min"}.items():
    rule(Kind.REDUCTION, RUNNING_EXTREMES[op][0])(partial(scan, op_kind))
    rule(Kind.REDUCTION, RUNNING_EXTREMES[op][1])(partial(extreme_positions, op_kind))


def _add_exponentials(totals: Sequence[Scalar], terms: Sequence[Scalar]) -> list[Scalar]:
    larger, smaller = (totals[0].binary(kind, terms[0]) for kind in ("max", "min"))
    # Two equal infinities have no difference.
    gap = larger.compare("eq", smaller).select(larger.like(0), smaller - larger)
    return [larger + gap.math("exp").math("log1p")]


@rule(Kind.REDUCTION, aten.logcumsumexp.default)
def log_cumulative_sum(context: Context, x: Tensor, dim: int) -> Tensor:
    """In f32, a long sum would absorb its later terms."""
    function, dim = context.function, dim % max(1, len(x.shape))
    terms = function.map(x.shape, lambda body, at: body.load(x, at).to(torch.float64))
    return convert(context, function.scan(terms, dim, (_add_exponentials, -math.inf)))


def _multiply(function: Function, a: Tensor, b: Tensor, shape: Shape) -> Tensor:
    """The products of the last two dimensions, before they are rounded."""
    wide = widened(a.dtype)

    def term(body: Body, at: Index, over: Index) -> Scalar:
        left, right = body.load(a, (*at[:-1], *over)), body.load(b, (*at[:-2], *over, at[-1]))
        return left.to(wide) * right.to(wide)

    return function.reduce(shape, a.shape[-1:], term)


@rule(Kind.CONTRACTION, aten.mm.default, aten.bmm.default, WIDE_PRODUCT)
def matmul(context: Context, a: Tensor, b: Tensor) -> Tensor:
    return convert(context, _multiply(context.function, a, b, context.shape))


@rule(Kind.MAP, GIVEN_PRODUCT)
def given_product(context: Context, x: Tensor, a: Tensor, b: Tensor, product: Tensor) -> Tensor:
    function = context.function
    formula = _multiply(function, a, b, product.shape)
    saved = function.map(product.shape, lambda body, at: body.load(product, at).to(formula.dtype))
    function.lines.append(
        f"refold.assume_equal {formula.name}, {saved.name} : {formula.type}, {saved.type}"
    )
    return x


@rule(Kind.MAP, ZERO_AT_ONES)
def zero_at_ones(context: Context, x: Tensor, weights: Tensor) -> Tensor:
    def combine(element: Scalar, weight: Scalar) -> Scalar:
        return element * weight.compare("ne", 1).to(element.dtype)

    return elementwise(context, combine, [x, weights], context.dtype)


@rule(Kind.CONTRACTION, aten.addmm.default)
def addmm(
    context: Context, bias: Tensor, a: Tensor, b: Tensor, beta: Number = 1, alpha: Number = 1
) -> Tensor:
    def combine(product: Scalar, term: Scalar) -> Scalar:
        product = product if alpha == 1 else product * alpha
        # A bias that counts for nothing may hold NaN.
        return product if beta == 0 else product + (term if beta == 1 else term * beta)

    return elementwise(
        context,
        combine,
        [_multiply(context.function, a, b, context.shape), bias],
        widened(context.dtype),
    )
