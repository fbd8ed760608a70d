"""The cheap forms of maps that feed products of halves keep the source's values."""

from functools import cache

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import refold
from helpers.arrays import assert_same_bits, bfloat16, random, widen
from helpers.programs import lower

LENGTH, DEPTH, SCALE = 200, 16, np.float32(0.3)
BLOCKS = {"recompute-block": 64, "online-softmax-block": 64}
HALVES = pytest.mark.parametrize("dtype", [np.float16, bfloat16], ids=["f16", "bf16"])


def dot(a, b):
    return jnp.matmul(a, b, preferred_element_type=jnp.promote_types(a.dtype, jnp.float32))


def scores(q, k):
    return jnp.where(jnp.tri(LENGTH, dtype=bool), dot(q, k.T) * SCALE, -jnp.inf)


def forward(q, k, v):
    s = scores(q, k)
    m = s.max(1, keepdims=True)
    e = jnp.exp(s - m)
    total, live = e.sum(1, keepdims=True), (s != -jnp.inf).any(1, keepdims=True)
    return dot(jnp.where(live, e / total, 0).astype(v.dtype), v), m, total, live


def backward(q, k, v, dy, m, total, dead, d):
    p = jnp.where(dead[:, None], 0, jnp.exp(scores(q, k) - m[:, None]) / total[:, None])
    ds = jnp.tril(dot(dy, v.T) * p - p * d[:, None]).astype(q.dtype)
    return dot(p.astype(q.dtype).T, dy), dot(ds, k), dot(ds.T, q)


def draw(dtype, size):
    """Scores of small integers are exact in any order, so a row's maximum can be given."""
    q, k, v, dy = (random((LENGTH, DEPTH), np.float32, seed) for seed in range(4))
    return [x.astype(dtype) for x in (np.round(q * 4) * size / 4, np.round(k * 4) / 4, v, dy)]


def with_statistics(q, k, v, dy):
    _, m, total, _ = (np.array(x).squeeze() for x in forward(q, k, v))
    return [q, k, v, dy, m, total, np.zeros(LENGTH, bool), random(LENGTH, np.float32)]


@cache
def compile_backward(dtype):
    text = lower(backward, *with_statistics(*draw(dtype, 1)))
    kernel = refold.compile(text, target="cuda-sim", options=BLOCKS)
    assert "math.exp " not in kernel.ir("tiles")
    return kernel


def assert_near(got, expected, dtype):
    """The two may round a factor to neighbouring halves."""
    for ours, theirs in zip(got, expected, strict=True):
        theirs = widen(np.asarray(theirs)).astype(np.float64)
        scale = np.abs(theirs[np.isfinite(theirs)]).max(initial=0)
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=float(jnp.finfo(dtype).eps) * scale)


@HALVES
@pytest.mark.parametrize("size", [1, 32, 2048])
def test_gradients_at_any_size_of_scores(dtype, size):
    inputs = with_statistics(*draw(dtype, size))
    assert_near(compile_backward(dtype)(*inputs), backward(*inputs), dtype)


def test_gradients_of_huge_scores():
    inputs = with_statistics(*draw(bfloat16, 2.0**70))
    assert_near(compile_backward(bfloat16)(*inputs), backward(*inputs), bfloat16)


@HALVES
def test_a_negative_divisor_keeps_its_sign(dtype):
    inputs = with_statistics(*draw(dtype, 1))
    inputs[5][::3] *= -1
    assert_near(compile_backward(dtype)(*inputs), backward(*inputs), dtype)


@HALVES
def test_a_flag_clears_a_row_of_nans(dtype):
    q, _, _, _, m, total, dead, _ = inputs = with_statistics(*draw(dtype, 1))
    q[150], m[[70, 150]], total[[70, 150]], dead[[70, 150]] = np.nan, -np.inf, 0, True
    got = compile_backward(dtype)(*inputs)
    assert np.isfinite(got[:2]).all()
    assert_near(got[:2], backward(*inputs)[:2], dtype)


@pytest.mark.parametrize("spoilt", [0, 4, 5], ids=["scores", "shift", "divisor"])
def test_a_nan_reaches_the_gradients(spoilt):
    inputs = with_statistics(*draw(bfloat16, 1))
    inputs[spoilt][-1] = np.nan
    got = compile_backward(bfloat16)(*inputs)
    assert np.isnan(got[0]).all()
    assert_near(got, backward(*inputs), bfloat16)


def test_a_rare_row_changes_no_bit_of_another():
    inputs = with_statistics(*draw(bfloat16, 8))
    before = compile_backward(bfloat16)(*inputs)[1]
    inputs[4][0] = 1e9
    assert_same_bits(compile_backward(bfloat16)(*inputs)[1][1:], before[1:])


@pytest.mark.parametrize("size", [1, 2048, 2.0**70])
def test_the_scale_moves_into_the_exponent(size):
    q, k, v, _ = draw(bfloat16, size)
    q[100] = np.nan
    k[:, 0], q[120], q[120, 0] = 1, 0, -np.inf
    kernel = refold.compile(lower(forward, q, k, v), target="cuda-sim", options=BLOCKS)
    (y, m, total, live), expected = kernel(q, k, v), forward(q, k, v)
    np.testing.assert_array_equal(m, np.asarray(scores(q, k)).max(1, keepdims=True))
    np.testing.assert_array_equal(live, expected[3])
    assert not live[120]
    assert_near([y, total], [expected[0], expected[2]], bfloat16)


def with_one_nan(x):
    """No rounding promises the payload of a NaN."""
    with np.errstate(invalid="ignore"):
        return np.where(np.isnan(x), x.dtype.type(np.nan), x)


def every_half(dtype):
    return with_one_nan(np.arange(1 << 16, dtype=np.uint16).view(dtype))


@HALVES
@pytest.mark.parametrize("divisor", [128**0.5, 30, 49, 1.1])
def test_a_quotient_of_halves_is_rounded_once(dtype, divisor):
    def formula(x):
        return (x.astype(np.float32) / np.float32(divisor)).astype(dtype)

    x = every_half(dtype)
    kernel = refold.compile(lower(formula, x), target="cuda-sim")
    assert_same_bits(with_one_nan(kernel(x)), formula(x))


@pytest.mark.parametrize(("dtype", "is_corrected"), [(bfloat16, False), (np.float16, True)])
def test_only_a_reciprocal_that_misses_a_quotient_is_corrected(dtype, is_corrected):
    text = lower(lambda x: (x.astype(np.float32) / 128**0.5).astype(dtype), every_half(dtype))
    assert ("fma." in refold.emit(text, "ptx", target="cuda", arch="sm_80").text) == is_corrected


def test_a_round_trip_through_bf16_takes_one_instruction():
    def formula(x):
        return x.astype(bfloat16).astype(np.float32)

    x = with_one_nan((np.arange(1 << 18, dtype=np.uint32) << 14).view(np.float32))
    kernel = refold.compile(lower(formula, x), target="cuda-sim")
    assert "cvt.rn.bf16.f32" not in kernel.ir("ptx")
    assert_same_bits(with_one_nan(kernel(x)), formula(x))


@pytest.mark.parametrize(
    ("dtype", "profile", "is_native"),
    [
        (bfloat16, "balanced", True),
        (bfloat16, "reproducible", False),
        (np.float16, "balanced", False),
    ],
)
def test_the_tanh_of_a_bf16_is_the_hardwares(dtype, profile, is_native):
    x = every_half(dtype)
    text = lower(lambda x: jax.lax.tanh(x.astype(np.float32)).astype(dtype), x)
    kernel = refold.compile(text, profile, target="cuda-sim")
    assert ("tanh.approx" in kernel.ir("ptx")) == is_native
    expected = np.tanh(widen(x))
    precision = jnp.finfo(dtype)
    np.testing.assert_allclose(
        widen(kernel(x)), expected, rtol=float(precision.eps), atol=float(precision.tiny)
    )
