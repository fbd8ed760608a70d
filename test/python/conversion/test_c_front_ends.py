"""What a C front end puts around its loops: linkage, a target triple and calls of <math.h>."""

import ctypes
from functools import partial

import numpy as np
import pytest

import refold
from helpers.arrays import assert_close, random

SOURCE = """
module attributes {{llvm.target_triple = "x86_64-unknown-linux-gnu"}} {{
  func.func private @{callee}(f32) -> f32 attributes {{llvm.linkage = #llvm.linkage<external>}}
  func.func @f(%x: memref<40xf32>, %y: memref<40xf32>)
      attributes {{llvm.linkage = #llvm.linkage<{linkage}>}} {{
    affine.for %i = 0 to 40 {{
      %v = affine.load %x[%i] : memref<40xf32>
      %e = func.call @{callee}(%v) : (f32) -> f32
      affine.store %e, %y[%i] : memref<40xf32>
    }}
    return
  }}
}}"""


@pytest.mark.every_target
@pytest.mark.parametrize("linkage", ["external", "internal", "linkonce_odr"])
def test_an_entry_of_any_linkage_runs(linkage):
    kernel, x = refold.compile(SOURCE.format(callee="expf", linkage=linkage)), random(40)
    assert "memref" not in kernel.ir("formulas")
    assert_close(kernel(x, x), np.exp(x))


@pytest.mark.every_target
def test_a_linkage_does_not_make_a_declaration_callable():
    with pytest.raises(refold.CompileError, match="cannot call 'outside'"):
        refold.compile(SOURCE.format(callee="outside", linkage="external"))


UNARY = """acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp2 expm1 fabs floor
    log log10 log1p log2 nearbyint rint round sin sinh sqrt tan tanh trunc"""
BINARY = "atan2 copysign fmax fmin fmod pow"
ARITIES = dict.fromkeys(UNARY.split(), 1) | dict.fromkeys(BINARY.split(), 2) | {"fma": 3}


@pytest.mark.parametrize(
    ("element", "suffix", "c_type"), [("f32", "f", ctypes.c_float), ("f64", "", ctypes.c_double)]
)
def test_math_calls_agree_with_the_c_library(element, suffix, c_type):
    library, declarations, calls, oracles = ctypes.CDLL("libm.so.6"), [], [], []
    for name, arity in ARITIES.items():
        type = f"({', '.join([element] * arity)}) -> {element}"
        operands = ", ".join(["%x", "%y", "%z"][:arity])
        declarations.append(f"func.func private @{name}{suffix}{type}")
        calls.append(f"%{name} = call @{name}{suffix}({operands}) : {type}")
        oracles.append(ctypes.CFUNCTYPE(*[c_type] * (arity + 1))((name + suffix, library)))
    types = ", ".join([element] * len(ARITIES))
    header = f"func.func @f(%x: {element}, %y: {element}, %z: {element}) -> ({types}) {{"
    results = ", ".join(f"%{name}" for name in ARITIES)
    text = "\n".join([*declarations, header, *calls, f"return {results} : {types} }}"])

    for run in refold.compile(text), partial(refold.reference, text):
        for point in (0.5, 3, 1), (-2.5, 2, 0.25), (1.75, np.nan, 1), (3.5, -2, 1):
            want = [f(*point[:n]) for f, n in zip(oracles, ARITIES.values(), strict=True)]
            np.testing.assert_allclose(run(*np.array(point, c_type)), want, rtol=1e-6)
