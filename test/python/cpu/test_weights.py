"""Work on weights alone happens once, and keeps the values."""

import ctypes
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from ctypes import c_char_p, c_int64, c_void_p

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import refold
from helpers.arrays import assert_close, assert_same_bits, bfloat16, random
from helpers.guard_pages import also_fenced
from helpers.libraries import Loaded, aligned, tensors
from helpers.programs import lower, traced


def marked(text):
    """All arguments but the first are weights."""
    return re.sub(r"(%arg[1-9]: tensor<[^>]*>)", r"\1 {refold.weight}", text)


def check(formula, *inputs, dtype=np.float32, profile="balanced", **options):
    """Checks a plain call and two with bound weights. Returns the bytes that were prepared."""
    program = traced(formula, *inputs, dtype=dtype)
    kernel = refold.compile(marked(program.text), profile, threads=2, options=options)
    program.check_runner(also_fenced(kernel))
    x, *weights = program.inputs[0]
    bound = kernel.bind(*weights)
    for _ in range(2):
        assert_same_bits(bound(x), kernel(x, *weights))
    return bound.prepared_bytes


def linear(x, w):
    return jnp.einsum("ik,jk->ij", x, w, preferred_element_type=jnp.promote_types(x.dtype, "f"))


def conv(x, w):
    return jax.lax.conv(x, w, (1, 1), "SAME")


@pytest.mark.parametrize(
    ("rows", "terms", "columns"), [(40, 1100, 640), (9, 300, 192), (70, 130, 1001), (33, 7, 50)]
)
def test_a_reused_weight_is_packed_once(rows, terms, columns):
    size = 4 * terms * columns
    assert size <= check(linear, (rows, terms), (columns, terms)) < 1.5 * size


@pytest.mark.parametrize("terms", [2300, 131])
def test_halves_are_paired_once_if_the_pairs_are_whole(terms):
    prepared = check(linear, (40, terms), (192, terms), dtype=bfloat16, **{"dot-terms": 2})
    assert prepared == 2 * 192 * terms or terms % 2


def test_a_product_of_few_rows_reads_its_weight_where_it_lies():
    assert check(linear, (2, 512), (256, 512)) == 0


@pytest.mark.parametrize("rows", [1, 64])
def test_a_narrow_weight_is_never_stored_wide(rows):
    def dequantized(x, codes, scales):
        return x @ (codes.astype(x.dtype) * scales[:, None]).T

    codes = np.random.default_rng(0).integers(-128, 128, (256, 512), np.int8)
    assert check(dequantized, (rows, 512), codes, (256,)) == 0


def test_bytes_are_joined_into_words_once():
    def product(x, w):
        return jnp.einsum("ik,jk->ij", x, w, preferred_element_type=jnp.int32)

    x, w = (np.random.default_rng(n).integers(-128, 128, (n, 640), np.int8) for n in (40, 128))
    text = marked(lower(product, x, w))
    assert_same_bits(refold.compile(text).bind(w)(x), x.astype(np.int32) @ w.T)
    loops = refold.emit(text, "loops", arch="znver4").text
    assert "memref<2x160x64xi32> {refold.prepared}" in loops


def test_a_normalized_weight_is_stored_once_and_packed():
    def normalized(x, w, gain):
        return x @ (w * (gain / jnp.sqrt((w * w).sum(-1)))[:, None]).T

    prepared = check(normalized, (32, 200), (128, 200), (128,))
    assert 4 * 128 * 200 <= prepared <= 4 * 128 * 201


def test_winograd_transforms_a_weight_once():
    prepared = check(
        conv, (2, 32, 17, 20), (64, 32, 3, 3), **{"winograd": True, "winograd-tile": 2}
    )
    assert prepared == 4 * 16 * 32 * 64


def test_padding_is_skipped_only_for_the_weights_that_are_finite():
    x, w = random((2, 80, 5, 6)), random((48, 80, 3, 3))
    kernel, odd = refold.compile(marked(lower(conv, x, w))), w.copy()
    odd[40, 79, 2, 1] = np.inf
    assert "memref<i1> {refold.prepared}" in kernel.ir("loops")
    assert_close(kernel.bind(w)(x), np.asarray(conv(x, w), np.float64))
    assert np.isnan(kernel.bind(odd)(x)[:, 40, -1]).all()


@pytest.fixture(scope="module")
def layer():
    """Its source, its inputs and its result."""
    x, w, bias = random((24, 100)), random((128, 100), seed=1), random((128,), seed=2)
    text = marked(lower(lambda x, w, bias: x @ w.T + bias, x, w, bias))
    return text, (x, w, bias), x.astype(np.float64) @ w.T + bias


def test_only_a_bound_kernel_keeps_what_it_prepares(layer):
    text, (x, w, bias), expected = layer
    kernel, w = refold.compile(text), w.copy()
    assert kernel.weights == (1, 2)
    bound = kernel.bind(w, bias)
    with ThreadPoolExecutor(4) as pool:
        for y in pool.map(bound, [x] * 8):
            assert_close(y, expected)
    assert bound.prepared_bytes == w.nbytes
    w[:] = 0
    assert_close(bound(x), expected)
    assert_close(kernel(x, w, bias), np.broadcast_to(bias, expected.shape))


def test_weights_and_inputs_may_be_strided(layer):
    text, (x, w, bias), expected = layer
    bound = refold.compile(text).bind(np.asfortranarray(w), bias)
    assert_close(bound(x), expected)
    assert_close(bound(np.asfortranarray(x)), expected)


def test_a_bound_kernel_checks_its_arguments(layer):
    text, (x, w, bias), _ = layer
    kernel = refold.compile(text)
    with pytest.raises(TypeError, match="expected 2 weights, but got 1"):
        kernel.bind(w)
    with pytest.raises(TypeError, match="expected 1 inputs beside the weights, but got 3"):
        kernel.bind(w, bias)(x, w, bias)
    with pytest.raises(ValueError, match="input 1 has the wrong shape"):
        kernel.bind(w[1:], bias)(x)


UNDER_A_LIMIT = """
import resource, sys
import numpy as np
import refold

x, w, bias = (np.ones(shape, np.float32) for shape in [(24, 100), (128, 100), 128])
bound = refold.compile(sys.stdin.read(), threads=1).bind(w, bias)
size = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (size + (200 << 20), resource.RLIM_INFINITY))
print(bound(x).min(), bound(x).max(), bound.prepared_bytes)
"""


def test_with_little_memory_left_the_weights_are_read_as_they_lie(layer):
    command = [sys.executable, "-c", UNDER_A_LIMIT]
    assert subprocess.check_output(command, input=layer[0], text=True) == "101.0 101.0 0\n"


def test_a_gpu_takes_weights_as_they_are(layer):
    text, (x, *weights), expected = layer
    bound = refold.compile(text, target="cuda-sim").bind(*weights)
    assert_close(bound(x), expected)
    assert bound.prepared_bytes == 0


def test_the_tiles_of_a_program_with_a_preparing_function_are_a_program():
    x, w = random((8, 64)), random((64,))
    text = marked(lower(lambda x, w: x * jnp.exp(w), x, w))
    tiles = refold.emit(text, "tiles").text
    assert "call @prepare" in tiles
    assert_close(refold.compile(tiles)(x, w), refold.reference(text, x, w))


def test_a_library_prepares_into_a_block_that_can_move(layer, tmp_path):
    text, (x, w, bias), expected = layer
    library, y = Loaded(text, tmp_path / "liblayer.so"), np.empty((24, 128), np.float32)
    assert library.version() == 1
    assert library([x, w, bias], [y]) is None
    assert_close(y, expected)
    header = (tmp_path / "liblayer.h").read_text()
    assert "tensor<128x100xf32>, a weight that the block replaces\n" in header

    handle = ctypes.CDLL(str(tmp_path / "liblayer.so"))
    prepare, run = handle.layer_prepare, handle.layer_run_prepared
    prepare.argtypes = c_void_p, c_void_p, c_int64
    run.argtypes = c_void_p, c_void_p, c_void_p, c_void_p, c_int64, c_int64
    prepare.restype = run.restype = c_char_p
    first, second = (aligned(handle.layer_prepared_bytes()) for _ in range(2))
    inputs = tensors(x, w, bias)
    inputs[0].data = inputs[0].extents = None
    assert prepare(inputs, None, 2) == b"the prepared block is a null pointer"
    assert prepare(inputs, first.ctypes.data + 4, 2).endswith(b"is not aligned to 64 bytes")
    assert b"dimension 0 of input 1" in prepare(tensors(x, w[1:], bias), first.ctypes.data, 2)
    assert prepare(inputs, first.ctypes.data, 2) is None
    second[:], first[:], y[:] = first, 0, 0

    inputs, scratch = tensors(x, w, bias), library.scratch([x, w, bias], [y])
    inputs[1].data = None
    rest = tensors(y), scratch.ctypes.data, scratch.size, 2
    assert run(inputs, second.ctypes.data, *rest) is None
    assert_close(y, expected)
    assert library.run(inputs, *rest) == b"input 1 is a null pointer"
    inputs[2].data = None
    assert run(inputs, second.ctypes.data, *rest) == b"input 2 is a null pointer"


def test_a_large_constant_is_packed_behind_the_first_interface(tmp_path):
    x, w = random((24, 200)), random((128, 200), seed=1)
    text, expected = lower(lambda x: linear(x, w), x), x.astype(np.float64) @ w.T
    assert "refold_prepare_run" in refold.emit(text, "llvm").text
    library = Loaded(text, tmp_path / "libconstant.so")
    for _ in range(2):
        y = np.empty((24, 128), np.float32)
        assert library([x], [y]) is None
        assert_close(y, expected)
