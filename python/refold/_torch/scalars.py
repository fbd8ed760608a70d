"""Scalar arithmetic with PyTorch's meaning, written as MLIR."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cache
from typing import TypeAlias

import numpy as np
import torch
from torch.utils._python_dispatch import _disable_current_modes

from .._arrays import EXTRA_FLOATS, dtype_of

Number: TypeAlias = bool | int | float

TYPES = {
    torch.bool: "i1",
    torch.uint8: "i8",
    torch.int8: "i8",
    torch.int16: "i16",
    torch.int32: "i32",
    torch.int64: "i64",
    **{getattr(torch, name): element for element, name in EXTRA_FLOATS.items()},
    torch.float16: "f16",
    torch.float32: "f32",
    torch.float64: "f64",
}
POWERS = torch.float8_e8m0fnu
"""The small float that has only an exponent."""

# An op for floats, one for signed integers, one for unsigned ones, and one for truths.
BINARY = {
    "add": ("addf", "addi", "addi", "ori"),
    "sub": ("subf", "subi", "subi", None),
    "mul": ("mulf", "muli", "muli", "andi"),
    "div": ("divf", "divsi", "divui", None),
    "floordiv": (None, "floordivsi", "divui", None),
    "rem": ("remf", "remsi", "remui", None),
    "maxnum": ("maxnumf", "maxsi", "maxui", "ori"),
    "minnum": ("minnumf", "minsi", "minui", "andi"),
    "max": ("maximumf", "maxsi", "maxui", "ori"),
    "min": ("minimumf", "minsi", "minui", "andi"),
    "and": (None, "andi", "andi", "andi"),
    "or": (None, "ori", "ori", "ori"),
    "xor": (None, "xori", "xori", "xori"),
    "shl": (None, "shli", "shli", None),
    "shr": (None, "shrsi", "shrui", None),
}
PREDICATES = {
    "eq": ("oeq", "eq", "eq", "eq"),
    "ne": ("une", "ne", "ne", "ne"),
    **{name: (f"o{name}", f"s{name}", f"u{name}", f"u{name}") for name in ("lt", "le", "gt", "ge")},
}


class UnsupportedError(Exception):
    """An op has to run in PyTorch. The message says why."""


def is_small_float(dtype: torch.dtype) -> bool:
    return bool(dtype.is_floating_point and dtype.itemsize == 1)


def widened(dtype: torch.dtype) -> torch.dtype:
    """The type in which PyTorch computes on `dtype`."""
    return torch.float32 if dtype.is_floating_point and dtype.itemsize < 4 else dtype


@cache
def _rounded_eagerly(value: float, dtype: torch.dtype) -> float:
    """PyTorch's releases differ in how they round to a small float, so this one is asked."""
    with _disable_current_modes():
        return float(torch.tensor(value, dtype=torch.float64, device="cpu").to(dtype).double())


def rounded(value: Number, dtype: torch.dtype) -> float:
    """The nearest narrow float, as PyTorch finds it: by way of f32."""
    with np.errstate(over="ignore"):
        return float(np.float32(value).astype(dtype_of(TYPES[dtype])))


def literal(value: Number, dtype: torch.dtype) -> str:
    """`value` as a typed attribute."""
    if dtype == torch.bool:
        return "true" if value else "false"
    if not dtype.is_floating_point:
        half = 1 << (8 * dtype.itemsize - 1)
        return f"{(int(value) + half) % (2 * half) - half} : {TYPES[dtype]}"
    if is_small_float(dtype):
        if value and math.isnan(rounded(value, dtype)) and not math.isnan(value):
            raise UnsupportedError(f"{value} does not fit in {dtype}")
        value = value and _rounded_eagerly(value, dtype)
    if math.isfinite(value):
        return f"{float(value):.17e} : {TYPES[dtype]}"
    # MLIR reads an infinity or a NaN only as its bits.
    special = np.array(math.nan if math.isnan(value) else value, dtype_of(TYPES[dtype]))
    return f"{special.view(f'u{dtype.itemsize}').item():#x} : {TYPES[dtype]}"


def _column(dtype: torch.dtype) -> int:
    return 0 if dtype.is_floating_point else {torch.uint8: 2, torch.bool: 3}.get(dtype, 1)


class Block:
    """A list of ops, whose results are named by `prefix` and a number."""

    def __init__(self, prefix: str) -> None:
        self.prefix = prefix
        self.lines: list[str] = []

    def let(self, text: str) -> str:
        name = f"%{self.prefix}{len(self.lines)}"
        self.lines.append(f"{name} = {text}")
        return name

    def constant(self, value: Number, dtype: torch.dtype) -> Scalar:
        return Scalar(self, self.let(f"arith.constant {literal(value, dtype)}"), dtype)


@dataclass(frozen=True)
class Scalar:
    block: Block
    name: str
    dtype: torch.dtype

    @property
    def type(self) -> str:
        return TYPES[self.dtype]

    def _new(self, text: str, dtype: torch.dtype | None = None) -> Scalar:
        return Scalar(self.block, self.block.let(text), dtype or self.dtype)

    def like(self, other: Scalar | Number) -> Scalar:
        return other if isinstance(other, Scalar) else self.block.constant(other, self.dtype)

    def binary(self, kind: str, other: Scalar | Number) -> Scalar:
        op = BINARY[kind][_column(self.dtype)]
        if not op:
            raise UnsupportedError(f"it takes {self.dtype}")
        return self._new(f"arith.{op} {self.name}, {self.like(other).name} : {self.type}")

    def __add__(self, other: Scalar | Number) -> Scalar:
        return self.binary("add", other)

    def __sub__(self, other: Scalar | Number) -> Scalar:
        return self.binary("sub", other)

    def __mul__(self, other: Scalar | Number) -> Scalar:
        return self.binary("mul", other)

    def __truediv__(self, other: Scalar | Number) -> Scalar:
        return self.binary("div", other)

    def __and__(self, other: Scalar | Number) -> Scalar:
        return self.binary("and", other)

    def __xor__(self, other: Scalar | Number) -> Scalar:
        return self.binary("xor", other)

    def __rshift__(self, other: Scalar | Number) -> Scalar:
        return self.binary("shr", other)

    def __neg__(self) -> Scalar:
        if self.dtype.is_floating_point:
            return self._new(f"arith.negf {self.name} : {self.type}")
        return self.like(0) - self

    def compare(self, kind: str, other: Scalar | Number) -> Scalar:
        op = "cmpf" if self.dtype.is_floating_point else "cmpi"
        predicate, right = PREDICATES[kind][_column(self.dtype)], self.like(other).name
        return self._new(f"arith.{op} {predicate}, {self.name}, {right} : {self.type}", torch.bool)

    def select(self, if_true: Scalar, if_false: Scalar | Number) -> Scalar:
        arms = f"{if_true.name}, {if_true.like(if_false).name}"
        return self._new(f"arith.select {self.name}, {arms} : {if_true.type}", if_true.dtype)

    def math(self, function: str, *others: Scalar) -> Scalar:
        operands = ", ".join(scalar.name for scalar in (self, *others))
        return self._new(f"math.{function} {operands} : {self.type}")

    def view(self, dtype: torch.dtype) -> Scalar:
        if self.dtype == torch.bool and dtype != torch.bool:
            return self.to(torch.uint8).view(dtype)
        if TYPES[dtype] == self.type:
            return Scalar(self.block, self.name, dtype)
        return self._new(f"arith.bitcast {self.name} : {self.type} to {TYPES[dtype]}", dtype)

    def as_index(self) -> str:
        return self.block.let(f"arith.index_cast {self.to(torch.int64).name} : i64 to index")

    def to(self, dtype: torch.dtype) -> Scalar:
        source = self.dtype
        if dtype == source:
            return self
        if is_small_float(dtype):
            return self._narrow(dtype)
        # An f16 does not hold each power of two that a small float may be.
        is_exact = dtype.is_floating_point and (source, dtype) != (POWERS, torch.float16)
        if is_small_float(source) and not is_exact:
            return self.to(torch.float32).to(dtype)
        if dtype == torch.bool:
            return self.compare("ne", 0)
        is_unsigned = source in (torch.bool, torch.uint8)
        if source.is_floating_point and dtype.is_floating_point:
            if source.itemsize == dtype.itemsize:
                return self.to(torch.float32).to(dtype)
            op = "extf" if source.itemsize < dtype.itemsize else "truncf"
        elif source.is_floating_point:
            if dtype.itemsize < 4:
                return self.to(torch.int32).to(dtype)
            op = "fptosi"
        elif dtype.is_floating_point:
            op = "uitofp" if is_unsigned else "sitofp"
        elif TYPES[dtype] == self.type:
            return Scalar(self.block, self.name, dtype)
        elif source.itemsize > dtype.itemsize:
            op = "trunci"
        else:
            op = "extui" if is_unsigned else "extsi"
        return self._new(f"arith.{op} {self.name} : {self.type} to {TYPES[dtype]}", dtype)

    def _narrow(self, dtype: torch.dtype) -> Scalar:
        """PyTorch gives a number in some places where `arith.truncf` gives NaN."""
        limits, x = torch.finfo(dtype), self
        # Rounded to f32 first, this would be a tie between 1 and the next small float.
        rounds_once = _rounded_eagerly(1.0625 + 2**-40, torch.float8_e4m3fn) > 1
        if x.dtype != torch.float64 or not rounds_once:
            x = x.to(torch.float32)
        if dtype == POWERS:
            x = x.math("absf").binary("max", limits.min)
            if _rounded_eagerly(1.25 * limits.min, dtype) > limits.min:
                x = x.compare("gt", limits.min).select(x.binary("max", 2 * limits.min), x)
        elif math.isfinite(_rounded_eagerly(math.inf, dtype)):
            x = x.binary("min", limits.max).binary("max", limits.min)
        return x._new(f"arith.truncf {x.name} : {x.type} to {TYPES[dtype]}", dtype)
