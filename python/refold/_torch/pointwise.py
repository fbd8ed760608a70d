"""Ops that compute each element from the same element of their operands."""

import math
from collections.abc import Callable, Collection, Sequence
from functools import partial, reduce
from operator import mul
from typing import Any, TypeAlias

import torch
from torch.fx import Node
from torch.fx.experimental.symbolic_shapes import statically_known_true
from torch.fx.node import map_arg

from .function import Body, Index, Tensor, extent_of
from .nodes import value_of
from .scalars import Number, Scalar, UnsupportedError, rounded, widened
from .table import Context, Kind, aten, prims, rule

Operand: TypeAlias = Tensor | Number | torch.SymInt | torch.SymFloat


def elementwise(
    context: Context,
    compute: Callable[..., Scalar],
    operands: Sequence[Operand],
    dtype: torch.dtype | None,
    rounds: Collection[int] = (),
) -> Tensor:
    """Broadcasts the operands, and computes in `dtype`, or else in each one's own type.

    The operands at the positions `rounds` are first rounded to the result's type.
    """

    def read(body: Body, at: Index, operand: Operand) -> Scalar:
        if isinstance(operand, torch.SymInt):
            return body.number(extent_of(operand))
        if isinstance(operand, torch.SymFloat):
            return Scalar(body, context.function.real(operand.node.expr), torch.float64)
        if isinstance(operand, Tensor):
            return body.load(operand, at)
        return body.constant(operand, dtype or context.dtype)

    def term(body: Body, at: Index) -> Scalar:
        scalars = [read(body, at, operand) for operand in operands]
        scalars = [x.to(context.dtype) if n in rounds else x for n, x in enumerate(scalars)]
        return compute(*(x.to(dtype or x.dtype) for x in scalars)).to(context.dtype)

    return context.function.map(context.shape, term)


def keeps_digits(context: Context, position: int, operand: Operand) -> bool:
    """Whether eager PyTorch leaves an operand in f32, where the result is a half."""
    op = getattr(context.node.target, "overloadpacket", None)
    scales = op in (aten.mul, aten.div, aten.true_divide)
    if context.node.meta["val"].is_cpu:
        is_single = not isinstance(operand, Tensor) or not operand.dims
        return scales and position == 1 and is_single
    given = context.node.args[position] if position < len(context.node.args) else None
    is_number = not isinstance(operand, Tensor) or (
        isinstance(given, Node) and value_of(given).is_cpu
    )
    return (scales or op in (aten.add, aten.sub)) and is_number


def arithmetic(compute: Callable[..., Scalar], context: Context, *operands: Operand) -> Tensor:
    """On halves it computes in f32, but most operands are first rounded to the result's type."""
    dtype, wide = context.dtype, widened(context.dtype)
    rounds = [
        n for n, x in enumerate(operands) if wide != dtype and not keeps_digits(context, n, x)
    ]
    given = [
        rounded(x, dtype) if n in rounds and isinstance(x, Number) else x
        for n, x in enumerate(operands)
    ]
    return elementwise(context, compute, given, wide, rounds)


def predicate(compute: Callable[..., Scalar], context: Context, *operands: Operand) -> Tensor:
    values = map_arg(context.node.args, lambda node: node.meta["val"])
    numbers = [{torch.SymInt: 1, torch.SymFloat: 1.0}.get(type(x), x) for x in values]
    return elementwise(context, compute, operands, torch.result_type(numbers[0], numbers[-1]))


def logical(compute: Callable[..., Scalar], context: Context, *operands: Operand) -> Tensor:
    return elementwise(context, compute, operands, torch.bool)


def _binary(kind: str) -> Callable[[Scalar, Scalar], Scalar]:
    return lambda x, y: x.binary(kind, y)


def _compare(kind: str) -> Callable[[Scalar, Scalar], Scalar]:
    return lambda x, y: x.compare(kind, y)


def _math(function: str) -> Callable[..., Scalar]:
    """An integer reaches only the functions that round."""
    return lambda x, *others: x.math(function, *others) if x.dtype.is_floating_point else x


def _shift(kind: str) -> Callable[[Scalar, Scalar], Scalar]:
    """A count that is negative or too large shifts all the bits out."""

    def shift(x: Scalar, count: Scalar) -> Scalar:
        most = 8 * x.dtype.itemsize - 1
        fits = count.compare("ge", 0).binary("and", count.compare("le", most))
        shifted = x.binary(kind, fits.select(count, most))
        return shifted if kind == "shr" and x.dtype.is_signed else fits.select(shifted, 0)

    return shift


def _has_sign(x: Scalar) -> Scalar:
    integers = {2: torch.int16, 4: torch.int32, 8: torch.int64}
    return (x.view(integers[x.dtype.itemsize]) if x.dtype.is_floating_point else x).compare("lt", 0)


def _hypotenuse(x: Scalar, y: Scalar) -> Scalar:
    """No square overflows or vanishes. An infinity wins even against a NaN."""
    a, b = (side.to(torch.float64).math("absf") for side in (x, y))
    if x.dtype == torch.float64:
        longer = a.binary("max", b)
        ratio = a.binary("min", b) / longer.compare("eq", 0).select(a.like(1), longer)
        length = longer * (ratio * ratio + 1).math("sqrt")
    else:
        length = (a * a + b * b).math("sqrt")
    is_infinite = a.compare("eq", math.inf).binary("or", b.compare("eq", math.inf))
    return is_infinite.select(a.like(math.inf), length).to(x.dtype)


FUNCTIONS = (
    "acos acosh asin asinh atan atan2 atanh ceil copysign cos cosh erf erfc exp exp2 expm1 floor "
    "log log10 log1p log2 rsqrt sin sinh sqrt tan tanh trunc"
)
ARITHMETIC: dict[Any, Callable[..., Scalar]] = {
    **{getattr(aten, name): _math(name) for name in FUNCTIONS.split()},
    **{getattr(aten, f"bitwise_{kind}"): _binary(kind) for kind in ("and", "or", "xor")},
    **dict.fromkeys([aten.bitwise_left_shift, aten.__lshift__], _shift("shl")),
    **dict.fromkeys([aten.bitwise_right_shift, aten.__rshift__], _shift("shr")),
    aten.abs: lambda x: (
        x.math("absf") if x.dtype.is_floating_point else x.compare("lt", 0).select(-x, x)
    ),
    aten.bitwise_not: lambda x: x.binary("xor", -1),
    aten.fmax: _binary("maxnum"),
    aten.fmin: _binary("minnum"),
    aten.hypot: _hypotenuse,
    aten.maximum: _binary("max"),
    aten.minimum: _binary("min"),
    aten.mul: _binary("mul"),
    aten.neg: lambda x: -x,
    aten.reciprocal: lambda x: x.like(1) / x,
    aten.relu: lambda x: x.binary("max", 0),
    aten.round.default: _math("roundeven"),
    aten.sigmoid: lambda x: x.like(1) / ((-x).math("exp") + 1),
    aten.sign: lambda x: x.compare("gt", 0).select(
        x.like(1), x.compare("lt", 0).select(x.like(-1), 0)
    ),
}
PREDICATES: dict[Any, Callable[..., Scalar]] = {
    **{getattr(aten, kind): _compare(kind) for kind in ("eq", "ne", "lt", "le", "gt", "ge")},
    aten.isnan: lambda x: x.compare("ne", x),
    aten.signbit: _has_sign,
}
LOGICAL: dict[Any, Callable[..., Scalar]] = {
    **{getattr(aten, f"logical_{kind}"): _binary(kind) for kind in ("and", "or", "xor")},
    aten.logical_not: lambda x: x.binary("xor", True),
}
for promote, ops in (arithmetic, ARITHMETIC), (predicate, PREDICATES), (logical, LOGICAL):
    for op, scalar_function in ops.items():
        rule(Kind.MAP, op)(partial(promote, scalar_function))


@rule(Kind.MAP, aten.add, aten.sub)
def add(context: Context, x: Operand, y: Operand, alpha: Operand = 1) -> Tensor:
    combine = _binary("sub" if "sub" in str(context.node.target) else "add")
    if isinstance(alpha, int | float) and alpha == 1:
        return arithmetic(combine, context, x, y)
    check_fits(context, alpha)
    return arithmetic(lambda a, b, scale: combine(a, b * scale), context, x, y, alpha)


def check_fits(context: Context, number: Operand | None) -> None:
    """PyTorch raises an error for some numbers that would wrap around, so it gets them all."""
    if context.dtype.is_floating_point or not isinstance(number, int | torch.SymInt):
        return
    if context.dtype not in (torch.bool, torch.int64):
        limits = torch.iinfo(context.dtype)
        if not statically_known_true((limits.min <= number) & (number <= limits.max)):
            raise UnsupportedError(f"{number} may not fit in {context.dtype}")


def check_filling(context: Context, value: Operand) -> None:
    """A size is taken to fit, so that it cuts no kernel."""
    if isinstance(value, int | float) and math.isfinite(value):
        check_fits(context, int(value))


def _raise(exponent: int, x: Scalar) -> Scalar:
    if exponent == 1:
        return x
    even = _raise(exponent // 2, x * x)
    return even * x if exponent % 2 else even


@rule(Kind.MAP, aten.round.decimals)
def round_to_decimals(context: Context, x: Tensor, decimals: int) -> Tensor:
    if not x.dtype.is_floating_point or abs(decimals) > 22:
        raise UnsupportedError("its power of ten is not exact")
    scale = 10.0 ** abs(decimals)
    if decimals < 0:
        return arithmetic(lambda a: (a / scale).math("roundeven") * scale, context, x)
    return arithmetic(lambda a: (a * scale).math("roundeven") / scale, context, x)


@rule(Kind.MAP, aten.pow)
def power(context: Context, base: Operand, exponent: Operand) -> Tensor:
    if isinstance(exponent, int | float) and exponent in (1, 2, 3):
        return arithmetic(lambda x: reduce(mul, [x] * int(exponent)), context, base)
    if not context.dtype.is_floating_point:
        if type(exponent) is not int or exponent < 1:
            raise UnsupportedError("it is a power of integers, whose exponent may not be positive")
        return arithmetic(partial(_raise, exponent), context, base)
    if isinstance(exponent, float) and abs(exponent) == 0.5:
        return arithmetic(_math("sqrt" if exponent > 0 else "rsqrt"), context, base)
    return arithmetic(_math("powf"), context, base, exponent)


def scales_exactly(x: Tensor | torch.Tensor, exponent: Tensor | torch.Tensor) -> bool:
    """Whether eager `ldexp` adds to the exponent of `x`. Otherwise it multiplies by a power."""
    is_whole = not (exponent.dtype.is_floating_point or exponent.dtype.is_complex)
    return bool(x.dtype.is_floating_point and is_whole)


@rule(Kind.MAP, aten.ldexp.Tensor)
def load_exponent(context: Context, x: Tensor, exponent: Tensor) -> Tensor:
    """x * 2^n, where 2^n itself may be out of range. So it is applied as three normal powers.

    The largest share of n comes last, so that only one product rounds.
    """
    if x.dtype.itemsize == 1 or exponent.dtype == torch.bool or not scales_exactly(x, exponent):
        raise UnsupportedError(f"it takes {x.dtype} and {exponent.dtype}")
    wide = widened(x.dtype)
    bits, digits, bias = (
        (torch.int64, 52, 1023) if wide == torch.float64 else (torch.int32, 23, 127)
    )

    def scale(value: Scalar, n: Scalar) -> Scalar:
        # Eager PyTorch takes the low 32 bits too.
        value, rest, shares = value.to(wide), n.to(torch.int32), []
        for _ in range(3):
            shares.append(rest.binary("max", 1 - bias).binary("min", bias))
            rest = rest - shares[-1]
        for share in reversed(shares):
            value = value * (share + bias).to(bits).binary("shl", digits).view(wide)
        return value

    return elementwise(context, scale, [x, exponent], None)


@rule(Kind.MAP, aten.clamp)
def clamp(
    context: Context, x: Tensor, min: Operand | None = None, max: Operand | None = None
) -> Tensor:
    for kind, bound in ("max", min), ("min", max):
        check_fits(context, bound)
        x = x if bound is None else arithmetic(_binary(kind), context, x, bound)
    return x


@rule(Kind.MAP, aten.where.self)
def where(context: Context, *operands: Tensor) -> Tensor:
    dtype = context.dtype
    return elementwise(context, lambda c, x, y: c.select(x.to(dtype), y.to(dtype)), operands, None)


@rule(Kind.MAP, aten.clone, aten._to_copy, aten.lift_fresh_copy, prims.convert_element_type)
def convert(context: Context, x: Tensor, *_: object, **__: object) -> Tensor:
    return x if x.dtype == context.dtype else elementwise(context, lambda a: a, [x], None)


@rule(Kind.MAP, aten.copy.default)
def copy(context: Context, _: Tensor, source: Operand, non_blocking: bool = False) -> Tensor:
    return elementwise(context, lambda a: a, [source], None)


@rule(Kind.MAP, aten.scalar_tensor)
def fill(context: Context, value: Operand, **_: object) -> Tensor:
    check_filling(context, value)
    return elementwise(context, lambda a: a, [value], None)


@rule(Kind.MAP, aten.full, aten.full_like)
def full(context: Context, _: object, value: Operand, **__: object) -> Tensor:
    return fill(context, value)


@rule(Kind.MAP, prims.iota)
def iota(context: Context, _: object, *, start: int, step: int, **__: object) -> Tensor:
    def read(body: Body, at: Index) -> Scalar:
        return body.number(at[0] * extent_of(step) + extent_of(start)).to(context.dtype)

    return context.function.map(context.shape, read)


@rule(
    Kind.MAP,
    aten.empty.memory_format,
    aten.empty_permuted.default,
    aten.empty_strided.default,
    aten.new_empty_strided.default,
)
def empty(context: Context, *_: object, **__: object) -> Tensor:
    """A loop may fill it slice by slice."""
    return fill(context, 0)
