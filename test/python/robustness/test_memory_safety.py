"""Guard pages, leaks and huge sizes. `Program.check` also runs each kernel against guards."""

import ctypes
import signal
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest

import refold
from cases.attention import VARIANTS
from cases.scans import CHUNKED
from cases.small import ASSERTING, MATMUL
from helpers.arrays import assert_close, assert_same_bits, random
from helpers.guard_pages import SIDES, also_fenced, fenced
from helpers.libraries import Loaded
from helpers.paths import TESTS
from helpers.programs import each, lower


def with_buffer(allocation, shape):
    """Writes a buffer at 0, 1, 3, 7 and so on up to `%last`, in a loop that stays a loop."""
    buffer, at = f"memref<{shape}xf32>", ", ".join(["%at"] * len(shape.split("x")))
    return f"""
    func.func @f(%sizes: tensor<?xindex>, %n: index, %last: index, %x: f32) -> f32 {{
      %zero = arith.constant 0 : index
      %data = tensor.extract %sizes[%zero] : tensor<?xindex>
      %buffer = memref.{allocation} : {buffer}
      %at = scf.while (%at = %zero) : (index) -> index {{
        memref.store %x, %buffer[{at}] : {buffer}
        %goes_on = arith.cmpi ult, %at, %last : index
        scf.condition(%goes_on) %at : index
      }} do {{
      ^bb0(%at: index):
        %next = affine.apply affine_map<(i) -> (2 * i + 1)>(%at)
        scf.yield %next : index
      }}
      %y = memref.load %buffer[{at}] : {buffer}
      return %y : f32
    }}"""


@pytest.mark.parametrize(("side", "offset"), [("start", -1), ("end", 5)])
def test_a_guard_page_faults(side, offset):
    script = (
        "import ctypes, numpy\n"
        "from helpers import guard_pages\n"
        f"x = guard_pages.fenced(numpy.ones(5, 'i1'), '{side}')\n"
        f"ctypes.string_at(x.ctypes.data + {offset}, 1)"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=TESTS, env={})
    assert done.returncode == -signal.SIGSEGV


@each({"attention": VARIANTS["causal"], "scan": next(iter(CHUNKED.values()))})
def test_the_scratch_is_as_large_as_the_plan_says(program, tmp_path):
    library = Loaded(program.text, tmp_path / "libf.so")
    inputs, (want,) = program.inputs[0], program.expected[0]
    for side in SIDES:
        y = np.empty(want.shape, np.float32)
        scratch = fenced(library.scratch(inputs, [y]), side)
        assert scratch.size > 0
        assert library(inputs, [y], scratch) is None
        assert_close(y, want)


def picked_product(x, picks, table, y, picker):
    """y[m, n] += x[m, k] * table[picks[picker], ..., k], for operands of these shapes."""
    x, picks = f"tensor<{x}xf32>", f"tensor<{picks}xi64>"
    table, y = f"tensor<{table}xf32>", f"tensor<{y}xf32>"
    maps = (f"affine_map<(m, n, k) -> ({at})>" for at in ("m, k", picker, "m, n"))
    return refold.compile(f"""
    func.func @f(%x: {x}, %picks: {picks}, %table: {table}, %init: {y}) -> {y} {{
      %y = linalg.generic {{indexing_maps = [{", ".join(maps)}],
                           iterator_types = ["parallel", "parallel", "reduction"]}}
          ins(%x, %picks : {x}, {picks}) outs(%init : {y}) {{
      ^bb0(%a: f32, %pick: i64, %sum: f32):
        %row = arith.index_cast %pick : i64 to index
        %n = linalg.index 1 : index
        %k = linalg.index 2 : index
        %b = tensor.extract %table[%row, {"%n, " if picker == "m" else ""}%k] : {table}
        %product = arith.mulf %a, %b : f32
        %next = arith.addf %sum, %product : f32
        linalg.yield %next : f32
      }} -> {y}
      return %y : {y}
    }}""")


@pytest.mark.parametrize("rows", [1, 3])
def test_a_thin_product_reads_no_index_ahead(rows):
    kernel = picked_product(f"{rows}x256", "64", "100x256", f"{rows}x64", picker="n")
    x, picks, table = random((rows, 256)), np.arange(64) * 7 % 100, random((100, 256), seed=1)
    (y,) = also_fenced(kernel)(x, picks, table, np.zeros((rows, 64), np.float32))
    assert_close(y, x.astype(np.float64) @ table[picks].T)


@pytest.mark.parametrize(
    ("types", "picker", "shapes"),
    [
        (("?x64", "64", "4x64", "?x64"), "n", [(0, 64), (4, 64), (0, 64)]),
        (("64x?", "64", "4x32x?", "64x32"), "m", [(64, 0), (4, 32, 0), (64, 32)]),
    ],
    ids=["packed", "sorted"],
)
def test_an_empty_product_checks_the_indices_that_it_uses(types, picker, shapes):
    kernel, (x, table, init) = picked_product(*types, picker), map(random, shapes)
    assert_same_bits(kernel(x, np.arange(64) % 4, table, init), init)
    with pytest.raises(ValueError, match="out of bounds"):
        kernel(x, np.full(64, 2**30), table, init)


def bytes_in_use():
    class Statistics(ctypes.Structure):
        _fields_ = (("counts", ctypes.c_size_t * 10),)

    mallinfo2 = ctypes.CDLL(None).mallinfo2
    mallinfo2.restype = Statistics
    counts = mallinfo2().counts
    mapped, allocated = counts[4], counts[7]
    return mapped + allocated + 16 * sys.getallocatedblocks()


def test_calls_leak_nothing():
    matmul, asserting = refold.compile(MATMUL, threads=2), refold.compile(ASSERTING)
    on_heap = refold.compile(with_buffer("alloc(%data)", "?"))
    a, out, sizes, negative = random((9, 9)), random((9, 9)), np.int64([99]), -np.ones(4, "f4")

    def call(rounds):
        for _ in range(rounds):
            matmul(a, a)
            matmul(a.T, a[::-1], out=out)
            on_heap(sizes, 0, 7, 1.0)
            with suppress(ValueError):
                asserting(negative)
        return bytes_in_use(), sys.getrefcount(a), sys.getrefcount(out)

    before, after = call(100), call(25_000)
    assert after[0] - before[0] < 25_000
    assert after[1:] == before[1:]


def test_vector_code_reaches_past_32_bits():
    """Untouched pages of the buffer take no memory."""
    memory = np.memmap("/dev/zero", np.float32, "c", shape=2**31 + 64)
    a, b = np.ndarray((33, 40), np.float32, memory, strides=(2**28, 4)), np.eye(40, dtype="f4")
    a[...] = random(a.shape)
    kernel = refold.compile(MATMUL)
    assert_same_bits(kernel(a, b), a.copy())
    assert_same_bits(kernel(b[:33, :33].copy(), a), a.copy())


def test_vector_code_writes_past_32_bits():
    """A result has to be dense, so this one takes 2 GiB."""
    a, b = random(2**11 + 3, np.int8), random(2**20 + 5, np.int8, seed=1)
    y = refold.compile(lower(lambda a, b: a[:, None] + b, a, b), threads=2)(a, b)
    ends = np.r_[:4, -4:0]
    assert_same_bits(y[ends], a[ends, None] + b)
    assert_same_bits(y[:, ends], a[:, None] + b[ends])


@pytest.mark.parametrize(
    ("allocation", "shape", "size", "error"),
    [
        ("alloc(%n, %n)", "?x?", 2**32, MemoryError),
        ("alloc(%n)", "?", -1, MemoryError),
        ("alloca(%n)", "?", 2**45, MemoryError),
        ("alloc(%data, %data)", "?x?", 2**32, ValueError),
        ("alloc(%data)", "?", 2**45, ValueError),
    ],
    ids=["wraps", "negative", "stack", "wraps-on-the-heap", "heap"],
)
def test_a_buffer_too_large_for_memory(allocation, shape, size, error):
    kernel = refold.compile(with_buffer(allocation, shape))
    assert kernel(np.int64([8]), 8, 7, 2.5) == 2.5
    with pytest.raises(error, match="no memory"):
        kernel(np.int64([size]), size, 7, 2.5)


def test_a_large_buffer_is_not_on_the_stack():
    kernel = refold.compile(with_buffer("alloca()", str(2**24)))
    inputs = np.int64([0]), 0, 2**24 - 1, 2.5
    assert kernel.scratch_bytes(*inputs) == 2**26
    assert kernel(*inputs) == 2.5
