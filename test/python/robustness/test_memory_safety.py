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
from helpers.guard_pages import SIDES, fenced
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
