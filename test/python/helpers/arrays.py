"""Inputs for the value tests, and the comparison of results."""

import math

import ml_dtypes
import numpy as np

bfloat16 = ml_dtypes.bfloat16

# The error allowed in a result of each type, relative to its largest finite element. Each
# leaves room for summing in source order.
TOLERANCES = {np.float64: 1e-12, np.float32: 3e-5, np.float16: 1e-2, bfloat16: 4e-2}


def is_float(dtype):
    return np.dtype(dtype).type in TOLERANCES


def random(shape, dtype=np.float32, seed=0):
    """Normal floats, small integers or fair booleans."""
    generator = np.random.default_rng(seed)
    if is_float(dtype):
        return generator.standard_normal(shape).astype(dtype)
    if np.dtype(dtype) == np.bool_:
        return np.asarray(generator.random(shape) < 0.5)
    return generator.integers(-100, 100, shape).astype(dtype)


def weights(*shape):
    """Irregular values for stored programs. NumPy may change what a seed gives."""
    return np.cos(np.arange(math.prod(shape)) ** 2).reshape(shape).astype(np.float32)


def widen(array):
    return array.astype(np.float64) if is_float(array.dtype) else array


def as_tuple(results):
    return tuple(results) if isinstance(results, tuple | list) else (results,)


def assert_close(got, want):
    """Floats agree up to rounding in `got`'s type; all else, NaN and infinity too, exactly."""
    want = widen(np.asarray(want))
    assert got.shape == want.shape
    if not is_float(got.dtype):
        np.testing.assert_array_equal(got, want)
        return
    largest = np.abs(want[np.isfinite(want)]).max(initial=0)
    np.testing.assert_allclose(widen(got), want, rtol=0, atol=TOLERANCES[got.dtype.type] * largest)


def assert_same_bits(got, want):
    bits = f"u{want.itemsize}"
    assert got.dtype == want.dtype
    np.testing.assert_array_equal(got.view(bits), want.view(bits), strict=True)
