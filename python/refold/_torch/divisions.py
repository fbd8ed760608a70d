"""Quotients, also those that are rounded to whole numbers, and remainders."""

from collections.abc import Callable
from functools import partial

import torch

from .checks import require
from .function import Tensor, extent_of
from .nodes import size_of, value_of
from .pointwise import Operand, arithmetic, check_fits, keeps_digits
from .scalars import Scalar, UnsupportedError
from .table import Context, Kind, aten, rule

MOST_DOUBLES = 1024


def _signs_differ(rest: Scalar, b: Scalar) -> Scalar:
    """Whether rounding down and rounding towards zero give different quotients."""
    return rest.compare("ne", 0) & (rest.compare("lt", 0) ^ b.compare("lt", 0))


def _floor_remainder(a: Scalar, b: Scalar) -> Scalar:
    rest = a.binary("rem", b)
    return _signs_differ(rest, b).select(rest + b, rest)


def _floor_quotient(narrow: Callable[[Scalar], Scalar], a: Scalar, b: Scalar) -> Scalar:
    """Python's `//` for floats. `floor(a / b)` is too large where `a / b` has been rounded up."""
    rest, plain = a.binary("rem", b), a / b
    near = narrow(narrow(a - rest) / b)
    near = _signs_differ(rest, b).select(narrow(near - 1), near)
    whole = near.math("floor")
    whole = (near - whole).compare("gt", 0.5).select(whole + 1, whole)
    signed = near.compare("ne", 0).select(whole, near.like(0).math("copysign", plain))
    return b.compare("eq", 0).select(plain, signed)


def _check_speed(context: Context) -> None:
    """A CPU's kernel calls the C library for each remainder of f64, where PyTorch has vectors."""
    value = value_of(context.node)
    if value.is_cpu and value.dtype == torch.float64 and size_of(context.node) > MOST_DOUBLES:
        raise UnsupportedError("PyTorch finds many remainders of f64 faster")


def _divide_integers(kind: str, context: Context, x: Operand, y: Operand) -> Tensor:
    """`kind` is "div" or "floordiv", or "rem" or "floorrem" for what those leave over."""

    def compute(a: Scalar, b: Scalar) -> Scalar:
        return a - a.binary("floordiv", b) * b if kind == "floorrem" else a.binary(kind, b)

    def compute_safely(a: Scalar, b: Scalar) -> Scalar:
        """The processor traps on a divisor of 0, and on the least number divided by -1."""
        is_zero = b.compare("eq", 0)
        if not b.dtype.is_signed:
            return compute(a, is_zero.select(b.like(1), b))
        negates = b.compare("eq", -1)
        result = compute(a, is_zero.binary("or", negates).select(b.like(1), b))
        return result if kind.endswith("rem") else negates.select(-a, result)

    if isinstance(y, Tensor):
        require(
            context.function,
            y.shape,
            lambda body, at: body.load(y, at).to(context.dtype).compare("ne", 0),
            "an integer is divided by zero",
        )
        return arithmetic(compute_safely, context, x, y)
    check_fits(context, y)
    if not isinstance(y, int | torch.SymInt) or not extent_of(y).is_nonzero:
        raise UnsupportedError("its divisor may be zero")
    return arithmetic(compute if extent_of(y).is_positive else compute_safely, context, x, y)


@rule(Kind.MAP, aten.div, aten.true_divide)
def divide(context: Context, x: Operand, y: Operand, rounding_mode: str | None = None) -> Tensor:
    def narrow(value: Scalar) -> Scalar:
        """A CPU rounds each step to halves, unless the divisor is a single number."""
        return value if keeps_digits(context, 1, y) else value.to(context.dtype).to(value.dtype)

    if not rounding_mode:
        return arithmetic(Scalar.__truediv__, context, x, y)
    if not context.dtype.is_floating_point:
        return _divide_integers("floordiv" if rounding_mode == "floor" else "div", context, x, y)
    if rounding_mode == "floor":
        _check_speed(context)
        return arithmetic(partial(_floor_quotient, narrow), context, x, y)
    return arithmetic(lambda a, b: narrow(a / b).math("trunc"), context, x, y)


@rule(Kind.MAP, aten.remainder)
def remainder(context: Context, x: Operand, y: Operand) -> Tensor:
    if context.dtype.is_floating_point:
        _check_speed(context)
        return arithmetic(_floor_remainder, context, x, y)
    return _divide_integers("floorrem", context, x, y)


@rule(Kind.MAP, aten.fmod)
def truncated_remainder(context: Context, x: Operand, y: Operand) -> Tensor:
    if context.dtype.is_floating_point:
        _check_speed(context)
        return arithmetic(lambda a, b: a.binary("rem", b), context, x, y)
    return _divide_integers("rem", context, x, y)
