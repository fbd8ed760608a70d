"""Floats of 8 bits in MLIR programs, against ml_dtypes."""

import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest
import torch

import refold
from helpers.libraries import Loaded
from helpers.programs import lower

KINDS = ["E4M3FN", "E4M3FNUZ", "E5M2", "E5M2FNUZ", "E8M0FNU"]
WIDE = {"f16": np.float16, "bf16": ml_dtypes.bfloat16, "f32": np.float32, "f64": np.float64}
RUNNERS = {
    "host": lambda text: refold.compile(text),
    "haswell": lambda text: refold.compile(text, arch="haswell"),
    "gpu": lambda text: refold.compile(text, target="cuda-sim"),
    "reference": lambda text: lambda *x: refold.reference(text, *x, widen=False),
}
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def all_codes(kind):
    return np.arange(256, dtype=np.uint8).view(getattr(ml_dtypes, f"float8_{kind.lower()}"))


def assert_identical(got, expected):
    """Zeros have to agree in sign, and NaNs in nothing more."""
    assert got.dtype == expected.dtype
    got, expected = got.astype(np.float64), expected.astype(np.float64)
    np.testing.assert_array_equal(got, expected)
    assert (np.signbit(got) == np.signbit(expected))[~np.isnan(got)].all()


def casts(op, sources, results, size):
    """A function with one cast for each pair of types."""
    sources, results = ([f"tensor<{size}x{x}>" for x in types] for types in (sources, results))
    pairs = list(enumerate(zip(sources, results, strict=True)))
    return f"""
      func.func @f({", ".join(f"%x{n}: {x}" for n, (x, _) in pairs)}) -> ({", ".join(results)}) {{
        {" ".join(f"%y{n} = arith.{op} %x{n} : {x} to {y}" for n, (x, y) in pairs)}
        return {", ".join(f"%y{n}" for n, _ in pairs)} : {", ".join(results)}
      }}"""


def near_edges(kind, dtype):
    """Each number and each tie, with their neighbours in `dtype`, and what is out of range."""
    numbers = np.unique(all_codes(kind).astype(np.float64))
    numbers = numbers[np.isfinite(numbers)]
    numbers = np.append(numbers, [2 * numbers[-1] - numbers[-2], 2 * numbers[-1]])
    points = np.concatenate([numbers, (numbers[1:] + numbers[:-1]) / 2, [0, 1e30, np.inf]])
    bits = np.abs(points).astype(dtype).view(f"i{np.dtype(dtype).itemsize}")
    sizes = np.concatenate([bits - 1, bits, bits + 1]).view(dtype)
    return np.resize(np.concatenate([sizes, -sizes]), 3203)


@pytest.mark.parametrize("runner", RUNNERS)
def test_each_code_widens(runner):
    pairs = [(kind, wide) for kind in KINDS for wide in WIDE]
    text = casts("extf", [f"f8{kind}" for kind, _ in pairs], [wide for _, wide in pairs], 259)
    inputs = [np.resize(all_codes(kind), 259) for kind, _ in pairs]
    for got, x, (_, wide) in zip(RUNNERS[runner](text)(*inputs), inputs, pairs, strict=True):
        assert_identical(got, x.astype(np.float64).astype(WIDE[wide]))


@pytest.mark.parametrize("runner", RUNNERS)
def test_narrowing_at_each_edge(runner):
    pairs = [(kind, wide) for kind in KINDS for wide in ("bf16", "f32", "f64")]
    text = casts("truncf", [wide for _, wide in pairs], [f"f8{kind}" for kind, _ in pairs], 3203)
    inputs = [near_edges(kind, WIDE[wide]) for kind, wide in pairs]
    for got, x, (kind, _) in zip(RUNNERS[runner](text)(*inputs), inputs, pairs, strict=True):
        assert_identical(got, x.astype(np.float64).astype(all_codes(kind).dtype))


@pytest.mark.parametrize("runner", ["host", "reference"])
@pytest.mark.parametrize("kind", ["E4M3FN", "E5M2FNUZ"])
def test_arithmetic_rounds_each_step(kind, runner):
    def formula(x, y):
        return x * y + x, jnp.where(x < y, -x, y), jnp.pad(x, (1, 2)), y[:100].max()

    x = all_codes(kind)
    y = np.roll(x, 127)
    for got, expected in zip(
        RUNNERS[runner](lower(formula, x, y))(x, y), formula(x, y), strict=True
    ):
        assert_identical(got, np.asarray(expected))


@pytest.mark.parametrize("runner", ["host", "gpu"])
@pytest.mark.parametrize("rows", [1, 70])
def test_a_product_with_small_weights(rows, runner):
    def formula(x, w):
        return x @ w.astype(jnp.float32).T

    random = np.random.default_rng(0)
    x = random.standard_normal((rows, 130), np.float32)
    w = random.standard_normal((75, 130)).astype(ml_dtypes.float8_e4m3fn)
    got = RUNNERS[runner](lower(formula, x, w))(x, w)
    np.testing.assert_allclose(got, x @ w.astype(np.float64).T, atol=1e-4)


def test_no_factor_crosses_a_narrowing():
    """An online softmax would round the weights before it has divided them."""

    def formula(scores, v):
        weights = jnp.exp(scores - scores.max(-1, keepdims=True))
        weights = weights / weights.sum(-1, keepdims=True)
        return weights.astype(jnp.float8_e4m3fn).astype(jnp.float32) @ v

    scores, v = np.zeros((64, 2000), np.float32), np.ones((2000, 16), np.float32)
    assert not refold.compile(lower(formula, scores, v))(scores, v).any()


def test_arrays_of_each_framework():
    kernel = refold.compile(casts("extf", ["f8E4M3FN"], ["f32"], 256))
    x = all_codes("E4M3FN")
    tensor = torch.arange(256, dtype=torch.uint8).view(torch.float8_e4m3fn)
    for given in jnp.asarray(x), tensor, x[::-1].copy()[::-1]:
        assert_identical(kernel(given), x.astype(np.float32))
    for wrong in all_codes("E5M2"), tensor.view(torch.float8_e5m2), x.view(np.uint8):
        with pytest.raises(TypeError, match="wrong element type"):
            kernel(wrong)


def test_an_emitted_library(tmp_path):
    library = Loaded(casts("extf", ["f8E4M3FN"], ["f32"], 256), tmp_path / "libwiden.so")
    x, y = all_codes("E4M3FN"), np.empty(256, np.float32)
    assert library([x], [y]) is None
    assert_identical(y, x.astype(np.float32))


def test_a_directed_rounding_is_refused():
    text = casts("truncf", ["f32"], ["f8E4M3FN"], 8).replace("%x0 :", "%x0 upward :")
    with pytest.raises(refold.CompileError, match="only to the nearest even"):
        refold.compile(text)
