"""Programs under test: linalg text, the inputs to try, and an oracle that is not Refold."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import NamedTuple

import jax
import numpy as np
import pytest
from jaxlib.mlir.dialects import stablehlo
from jaxlib.mlir.passmanager import PassManager

import refold
from helpers.arrays import as_tuple, assert_close, bfloat16, random, widen
from helpers.guard_pages import also_fenced
from helpers.paths import INPUTS

ELEMENT_TYPES = {
    "f64": np.float64,
    "f32": np.float32,
    "f16": np.float16,
    "bf16": bfloat16,
    "i64": np.int64,
    "i32": np.int32,
    "i16": np.int16,
    "i8": np.int8,
    "ui32": np.uint32,
    "ui8": np.uint8,
    "i1": np.bool_,
}

stablehlo.register_stablehlo_passes()


class Type(NamedTuple):
    """A tensor, a buffer or a scalar. A dynamic extent is None."""

    shape: tuple
    element: str

    @property
    def dtype(self):
        return ELEMENT_TYPES[self.element]

    @property
    def size(self):
        return None if None in self.shape else math.prod(self.shape)


def types_in(text):
    pattern = r"(?:(?:tensor|memref)<|\b)((?:[\d?]+x)*)(b?f\d+|u?i\d+)\b"
    return [
        Type(tuple(None if n == "?" else int(n) for n in shape.split("x")[:-1]), element)
        for shape, element in re.findall(pattern, text)
    ]


def signature(text):
    """The argument types and the result types of the first function."""
    arguments, results = re.search(r"func\.func [^(]*\((.*?)\)\s+->(.*?) \{\n", text, re.S).groups()
    return types_in(arguments), types_in(results)


def lower(formula, *arrays):
    """A JAX function as linalg on tensors."""
    with jax.enable_x64(any(array.dtype.itemsize == 8 for array in arrays)):
        specs = [jax.ShapeDtypeStruct(array.shape, array.dtype) for array in arrays]
        module = jax.jit(formula, keep_unused=True).lower(*specs).compiler_ir()
    passes = "func.func(chlo-legalize-to-stablehlo),stablehlo-legalize-to-linalg"
    with module.context:
        PassManager.parse(f"builtin.module({passes})").run(module.operation)
    return str(module)


def draw(inputs, dtypes):
    """Replaces each shape among `inputs` with a random array."""
    return [
        random(given, dtype, seed) if isinstance(given, tuple) else np.asarray(given)
        for seed, (given, dtype) in enumerate(zip(inputs, dtypes, strict=True))
    ]


@dataclass(frozen=True)
class Program:
    """Nothing is lowered or computed until a test asks for it."""

    make_text: Callable
    oracle: Callable
    """Gives the expected results from the inputs, with floats widened to f64."""
    calls: tuple = ()
    """Lists of inputs, each an array or a shape. With none, the signature gives the shapes."""

    @cached_property
    def text(self):
        return self.make_text()

    @cached_property
    def inputs(self):
        arguments, _ = signature(self.text)
        calls = self.calls or [[argument.shape for argument in arguments]]
        return [draw(call, [argument.dtype for argument in arguments]) for call in calls]

    @cached_property
    def expected(self):
        with np.errstate(all="ignore"):
            return [as_tuple(self.oracle(*map(widen, inputs))) for inputs in self.inputs]

    def on(self, *calls):
        return replace(self, calls=calls)

    def giving(self, *results):
        return replace(self, oracle=lambda *inputs: results)

    def check_runner(self, run):
        """Checks the types, shapes and values that `run` returns for each call."""
        _, types = signature(self.text)
        for inputs, expected in zip(self.inputs, self.expected, strict=True):
            for got, want, declared in zip(as_tuple(run(*inputs)), expected, types, strict=True):
                assert got.dtype == declared.dtype
                assert_close(got, want)

    def check(self, profile="balanced", threads=2, options=None):
        """Compiles the program, checks its results, and returns the kernel."""
        kernel = refold.compile(self.text, profile, threads=threads, options=options or {})
        self.check_runner(also_fenced(kernel) if kernel.target == "cpu" else kernel)
        return kernel


def traced(formula, *inputs, dtype=np.float32):
    """A JAX function, expected to give what JAX computes in f64. Shapes get `dtype`."""
    arrays = cache(lambda: draw(inputs, [dtype] * len(inputs)))

    def oracle(*wide):
        with jax.enable_x64():
            return jax.jit(formula)(*wide)

    return Program(lambda: lower(formula, *arrays()), oracle, (inputs,))


def written(name, oracle=None):
    """The function `name` from one of the files in Inputs/linalg."""

    def find():
        files = (INPUTS / "linalg").glob("*.mlir")
        pieces = (piece for file in files for piece in file.read_text().split("// -----"))
        (text,) = (piece for piece in pieces if f"func.func @{name}(" in piece)
        return text

    return Program(find, oracle)


def from_torch(name, oracle=None):
    """What torch-mlir made of the function `name` in regenerate_torch_inputs.py."""
    return Program((INPUTS / "torch" / f"{name}.mlir").read_text, oracle)


def each(*tables):
    """Runs a test for each `program` in tables of named ones."""
    cases = [pytest.param(program, id=name) for table in tables for name, program in table.items()]
    return pytest.mark.parametrize("program", cases)
