"""Random numbers as a function of a seed and the indices, so that they can be computed again.

Each op draws one seed from PyTorch's generator. The seed and a row's number give that row a key of
64 bits, and the key and a column's number give an element 32 bits. All distributions start there.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeAlias

import sympy
import torch
from torch.fx.experimental.symbolic_shapes import guard_or_false

from .function import Body, Index, Tensor, flat_position
from .nodes import hint, memory_order
from .scalars import TYPES, Scalar, widened
from .table import Context, Kind, aten, rule

Word: TypeAlias = Any
"""Integers that wrap around: a `Scalar` of a kernel, or a tensor of PyTorch's."""

LONGEST_ROW = 2**32


# The generator


def _fold(x: Word, count: int) -> Word:
    """Adds the high bits to the low ones, which a product never does."""
    return x ^ ((x >> count) & ((1 << (8 * x.dtype.itemsize - count)) - 1))


def _key(seed: Word, row: Word) -> Word:
    """Number `row` of the sequence SplitMix64 (Steele, Lea and Flood, 2014)."""
    x = seed + row * (0x9E3779B97F4A7C15 - 2**64)
    x = _fold(x, 30) * (0xBF58476D1CE4E5B9 - 2**64)
    x = _fold(x, 27) * (0x94D049BB133111EB - 2**64)
    return _fold(x, 31)


def _element(low: Word, high: Word, column: Word) -> Word:
    """The multipliers are from Wellons's search for hashes of 32 bits with little bias.

    Without the last sum this would be a permutation, and a long row would repeat too few values.
    """
    first = _fold(column + low, 16) * 0x21F0AAAD
    second = _fold(first + high, 15) * 0x735A2D97
    return _fold(second, 15) * 0x21F0AAAD + first


def _draw_seed(device: torch.device) -> torch.Tensor:
    return torch.randint(-(2**63), 2**63 - 1, (), device=device)


def _compute_bits(seed: torch.Tensor, size: Sequence[int]) -> torch.Tensor:
    """For a graph that PyTorch has to run."""
    *rows, columns = size or [1]
    key = _key(seed, torch.arange(math.prod(rows), device=seed.device)[:, None])
    column = torch.arange(columns, device=seed.device).int()
    return _element(key.int(), (key >> 32).int(), column).view(size)


_library = torch.library.Library("refold", "FRAGMENT")
_library.define("seed(Device device) -> Tensor", tags=[torch.Tag.nondeterministic_seeded])
_library.impl("seed", _draw_seed, "CompositeExplicitAutograd")
_library.define("random_bits(Tensor seed, SymInt[] size) -> Tensor")
_library.impl("random_bits", _compute_bits, "CompositeExplicitAutograd")
SEED, RANDOM_BITS = torch.ops.refold.seed.default, torch.ops.refold.random_bits.default
torch.library.register_fake(SEED, lambda device: torch.empty((), dtype=torch.int64, device=device))
torch.library.register_fake(RANDOM_BITS, lambda seed, size: seed.new_empty(size, dtype=torch.int32))


@rule(Kind.MAP, RANDOM_BITS)
def random_bits(context: Context, seed: Tensor, _: object) -> Tensor:
    """The keys are stored as halves, since reading 64 bits would halve an element's lanes."""
    function, rows = context.function, context.shape[:-1]

    def half(shift: int, body: Body, at: Index) -> Scalar:
        key: Scalar = _key(body.load(seed, ()), body.number(flat_position(at, rows)))
        return (key >> shift).to(torch.int32)

    low, high = (function.map(rows, partial(half, shift)) for shift in (0, 32))

    def element(body: Body, at: Index) -> Scalar:
        column = body.number(at[-1] if at else sympy.S.Zero, torch.int32)
        bits: Scalar = _element(body.load(low, at[:-1]), body.load(high, at[:-1]), column)
        return bits

    return function.map(context.shape, element)


# Distributions. Each takes a tensor whose shape, type and device its result is to have, and leaves
# parameters that are out of range to PyTorch, which raises the error.


def _bits(like: torch.Tensor) -> torch.Tensor:
    bits: torch.Tensor = RANDOM_BITS(SEED(like.device), like.shape)
    return bits


def _digits(dtype: torch.dtype) -> int:
    return 1 - int(math.log2(torch.finfo(dtype).eps))


def _integers(like: torch.Tensor, digits: int) -> torch.Tensor:
    """Uniform below 2^digits."""
    if digits < 32:
        return (_bits(like) >> (32 - digits)) & (2**digits - 1)
    return ((_bits(like).long() << 32) + _bits(like)) & (2**digits - 1)


def _fraction(like: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
    """Uniform in [0, 1), and exact in `dtype`."""
    fraction: torch.Tensor = _integers(like, _digits(dtype)).to(widened(dtype))
    return fraction * 2.0 ** -_digits(dtype)


def _decay(like: torch.Tensor) -> torch.Tensor:
    """Exponential with mean 1, and never 0. The extra digits lengthen the tail."""
    dtype = widened(like.dtype)
    digits = 8 * dtype.itemsize - 1
    fraction = (_integers(like, digits).to(dtype) + 0.5) * 2.0**-digits
    return -fraction.clamp(max=1 - 2.0 ** -_digits(dtype)).log()


def _sine(angle: torch.Tensor) -> torch.Tensor:
    """Within a quarter turn, six terms of the series are all that f32 can hold.

    The series is part of the generator. A library's sine would give other bits on each target.
    """
    if angle.dtype == torch.float64:
        return angle.sin()
    square, series = angle * angle, 0.0
    for n in reversed(range(6)):
        series = series * square + (-1) ** n / math.factorial(2 * n + 1)
    return angle * series


def _chance(like: torch.Tensor, p: float) -> torch.Tensor:
    count = round(p * 2**32)
    if count == 2**32:
        return torch.ones(like.shape, dtype=torch.bool, device=like.device)
    return _bits(like) < count - 2**31


def bernoulli(like: torch.Tensor, p: Any = None) -> Any:
    p = like if p is None else p
    if not torch.is_tensor(p):
        return _chance(like, p) if 0 <= p <= 1 else NotImplemented
    if not p.is_floating_point() or p.device != like.device:
        return NotImplemented
    return _fraction(like, widened(p.dtype)) < p


def uniform(like: torch.Tensor, low: float = 0, high: float = 1) -> Any:
    if not like.is_floating_point():
        return NotImplemented
    if not (low <= high and max(-low, high, high - low) <= torch.finfo(like.dtype).max):
        return NotImplemented
    fraction = _fraction(like, like.dtype)
    if (low, high) == (0, 1):
        return fraction
    value = (fraction * (high - low) + low).to(like.dtype)
    return value.where(value < high, low)


def normal(like: torch.Tensor, mean: Any = 0, std: float = 1) -> Any:
    """Box and Muller's transform, over half a turn."""
    if not like.is_floating_point() or not std >= 0:
        return NotImplemented
    angle = (_fraction(like, widened(like.dtype)) - 0.5) * math.pi
    return (2 * _decay(like)).sqrt() * _sine(angle) * std + mean


def exponential(like: torch.Tensor, lambd: float = 1) -> Any:
    return _decay(like) / lambd if like.is_floating_point() and lambd > 0 else NotImplemented


def integer(like: torch.Tensor, *bounds: Any) -> Any:
    """A remainder of 63 bits favours no value by more than 2^-23."""
    low, high = (0, *bounds)[-2:]
    if like.is_floating_point():
        least, most = -(2 ** _digits(like.dtype)), 2 ** _digits(like.dtype)
    elif like.dtype == torch.bool:
        least, most = 0, 1
    else:
        least, most = torch.iinfo(like.dtype).min, torch.iinfo(like.dtype).max
    fits = (least <= low) & (low < high) & (high - 1 <= most) & (high - low <= 2**40)
    return _integers(like, 63).fmod(high - low) + low if guard_or_false(fits) else NotImplemented


# ATen's ops


def _suits(x: torch.Tensor) -> bool:
    return (
        x.dtype in TYPES
        and x.layout == torch.strided
        and x.device.type in ("cpu", "cuda")
        and all(guard_or_false(n <= LONGEST_ROW) for n in x.shape[-1:] if hint(n))
    )


def _fill(
    draw: Callable[..., Any], x: torch.Tensor, *args: Any, generator: Any = None, **how: Any
) -> Any:
    """The values follow the indices, and the strides follow `x`."""
    values = draw(x, *args, **how) if generator is None and _suits(x) else NotImplemented
    if values is NotImplemented:
        return NotImplemented
    values, order = values.to(x.dtype), memory_order(torch.empty_like(x))
    if order == sorted(order):
        return values.contiguous()
    return values.permute(order).contiguous().movedim(tuple(range(x.ndim)), order).clone()


def _create_like(
    draw: Callable[..., Any], x: torch.Tensor, *args: Any, generator: Any = None, **how: Any
) -> Any:
    if how.get("pin_memory"):
        return NotImplemented
    return _fill(draw, torch.empty_like(x, **how), *args, generator=generator)


def _create(draw: Callable[..., Any], *args: Any, generator: Any = None, **how: Any) -> Any:
    """The last argument is the size."""
    if how.get("pin_memory"):
        return NotImplemented
    return _fill(draw, torch.empty(args[-1], **how), *args[:-1], generator=generator)


def dropout(x: torch.Tensor, p: float, train: bool | None) -> Any:
    if train is False or not (0 <= p <= 1 and x.is_floating_point() and _suits(x)):
        return NotImplemented
    kept, wide = _chance(x, 1 - p), widened(x.dtype)
    factor = kept.to(wide) * (1 / (1 - p) if p < 1 else 0)
    return (x.to(wide) * factor).to(x.dtype), kept


DISTRIBUTIONS: dict[Any, Callable[..., Any]] = {
    aten.bernoulli.default: partial(_fill, bernoulli),
    aten.bernoulli.p: partial(_fill, bernoulli),
    aten.bernoulli.Tensor: partial(_fill, bernoulli),
    aten.exponential.default: partial(_fill, exponential),
    aten.native_dropout.default: dropout,
    aten.normal.float_float: partial(_create, normal),
    aten.normal.Tensor_float: lambda mean, *args, **how: _fill(normal, mean, mean, *args, **how),
    aten.normal_functional.default: partial(_fill, normal),
    aten.rand.default: partial(_create, uniform),
    aten.rand_like.default: partial(_create_like, uniform),
    aten.randint.default: partial(_create, integer, dtype=torch.int64),
    aten.randint.low: partial(_create, integer, dtype=torch.int64),
    aten.randint_like.default: partial(_create_like, integer),
    aten.randint_like.low_dtype: partial(_create_like, integer),
    aten.randn.default: partial(_create, normal),
    aten.randn_like.default: partial(_create_like, normal),
    aten.uniform.default: partial(_fill, uniform),
}
