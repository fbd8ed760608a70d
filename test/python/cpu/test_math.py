"""Vector math functions, over the whole range of each type and at its special values."""

import math
import platform

import jax
import ml_dtypes
import numpy as np
import pytest

import refold
from helpers.arrays import assert_same_bits, bfloat16, widen
from helpers.programs import ELEMENT_TYPES, lower

pytestmark = pytest.mark.every_target

# The error allowed, in units of the type's epsilon relative to the exact result.
EPSILONS = 4

FUNCTIONS = {
    "exp": np.exp,
    "exp2": np.exp2,
    "expm1": np.expm1,
    "log": np.log,
    "log2": np.log2,
    "log1p": np.log1p,
    "tanh": np.tanh,
    "erf": np.vectorize(math.erf),
    "sqrt": np.sqrt,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "sin": np.sin,
    "cos": np.cos,
    "atan": np.arctan,
    "floor": np.floor,
    "roundeven": np.rint,
}


def compile_map(op, element, arity=1, **settings):
    tensor = f"tensor<?x{element}>"
    names = [f"%x{n}" for n in range(arity)]
    text = f"""
        func.func @map({", ".join(f"{name}: {tensor}" for name in names)}) -> {tensor} {{
          %y = linalg.map {{ {op} }} ins({", ".join(names)} : {", ".join([tensor] * arity)})
              outs(%x0 : {tensor})
          return %y : {tensor}
        }}"""
    return refold.compile(text, **settings)


def special_values(dtype):
    info = ml_dtypes.finfo(dtype)
    values = [0, info.smallest_subnormal, info.tiny, 0.5, 1, 2, 3, 9, info.max, np.inf, np.nan]
    return np.concatenate([np.array(values, dtype), -np.array(values, dtype)])


def sweep(dtype):
    """Evenly spaced bit patterns, and a closer look at where exp and exp2 neither vanish nor overflow."""
    size, info = np.dtype(dtype).itemsize, ml_dtypes.finfo(dtype)
    patterns = (np.arange(2**16, dtype=f"u{size}") * (2 ** (8 * size) // (2**16 - 1))).view(dtype)
    near = np.linspace(info.minexp - info.nmant - 2, info.maxexp + 2, 50_021).astype(dtype)
    return np.concatenate([patterns, near, near / dtype(64), special_values(dtype)])


def assert_accurate(got, oracle, *inputs, floor=0):
    """Denormal results may be off by two steps, or by `floor`. Exact zeros keep their sign."""
    info = ml_dtypes.finfo(got.dtype)
    with np.errstate(all="ignore"):
        exact = oracle(*map(widen, inputs))
        want = np.where(np.isinf(exact.astype(got.dtype)), exact * np.inf, exact)
        got = widen(got)
    np.testing.assert_allclose(
        got,
        want,
        rtol=EPSILONS * float(info.eps),
        atol=max(2 * float(info.smallest_subnormal), floor),
    )
    np.testing.assert_array_equal(np.signbit(got[want == 0]), np.signbit(want[want == 0]))


@pytest.mark.parametrize(
    ("name", "element"),
    [(name, "f32") for name in FUNCTIONS]
    + [(name, element) for name in ("exp", "log", "tanh") for element in ("f64", "f16", "bf16")],
)
def test_function(name, element):
    x = sweep(ELEMENT_TYPES[element])
    assert_accurate(compile_map(f"math.{name}", element)(x), FUNCTIONS[name], x)


@pytest.mark.parametrize("name", ["exp", "tanh"])
def test_function_on_512_bit_vectors(name):
    x = sweep(np.float32)
    kernel = compile_map(f"math.{name}", "f32", options={"vector-bits": 512})
    assert_accurate(kernel(x), FUNCTIONS[name], x)


def test_sigmoid():
    """JAX writes 1 / (1 + exp(-x)), which overflows to zero where the result is denormal."""
    x = sweep(np.float32)
    y = refold.compile(lower(jax.nn.sigmoid, x))(x)
    assert_accurate(y, lambda x: 1 / (1 + np.exp(-x)), x, floor=np.finfo(np.float32).tiny)


def pairs(values):
    return [grid.ravel() for grid in np.meshgrid(values, values)]


def test_power():
    x, y = pairs(np.concatenate([special_values(np.float32), np.linspace(-40, 40, 321, dtype="f")]))
    assert_accurate(compile_map("math.powf", "f32", 2)(x, y), np.power, x, y)


@pytest.mark.parametrize(
    ("op", "oracle"),
    [("maximumf", np.maximum), ("minimumf", np.minimum), ("maxnumf", np.fmax), ("divf", np.divide)],
)
def test_arithmetic_on_special_values(op, oracle):
    x, y = pairs(special_values(np.float32))
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(compile_map(f"arith.{op}", "f32", 2)(x, y), oracle(x, y))


def check_remainder(**settings):
    bits = np.random.default_rng(0).integers(2**32, size=600, dtype=np.uint32)
    small = np.arange(-20, 20, dtype=np.float32) / 3
    x, y = pairs(np.concatenate([special_values(np.float32), small, bits.view(np.float32)]))
    with np.errstate(all="ignore"):
        got, expected = compile_map("arith.remf", "f32", 2, **settings)(x, y), np.fmod(x, y)
    np.testing.assert_array_equal(np.isnan(got), np.isnan(expected))
    assert_same_bits(got[~np.isnan(got)], expected[~np.isnan(got)])


def test_the_remainder_is_exact():
    check_remainder()


@pytest.mark.cpu_only
@pytest.mark.skipif(platform.machine() != "x86_64", reason="it runs x86 code")
def test_the_remainder_needs_no_fma_instruction():
    check_remainder(arch="nehalem")


@pytest.mark.parametrize("dtype", [np.float16, bfloat16])
def test_narrowing_rounds_to_nearest_even(dtype):
    ties = (np.arange(2**20, dtype=np.uint32) << 12).view(np.float32)
    x = np.concatenate([ties, sweep(np.float32)])
    y = refold.compile(lower(lambda x: x.astype(dtype), x))(x)
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(np.isnan(y), np.isnan(x))
        assert_same_bits(y[~np.isnan(x)], x[~np.isnan(x)].astype(dtype))
