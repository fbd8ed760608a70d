"""Arrays that touch a page which faults, so that a stray access ends the process."""

import ctypes
import mmap

import numpy as np

from helpers.arrays import as_tuple, assert_same_bits

SIDES = "start", "end"
MAX_BYTES = 1 << 26


def fenced(array, side):
    """A copy between two guard pages, of which it touches the one at `side`."""
    pages = -(-array.nbytes // mmap.PAGESIZE)
    memory = np.frombuffer(mmap.mmap(-1, (pages + 2) * mmap.PAGESIZE, mmap.MAP_PRIVATE), np.uint8)
    for page in memory[: mmap.PAGESIZE], memory[-mmap.PAGESIZE :]:
        assert ctypes.CDLL(None).mprotect(page.ctypes, ctypes.c_size_t(page.size), 0) == 0
    slack = pages * mmap.PAGESIZE - array.nbytes if side == "end" else 0
    copy = np.ndarray(array.shape, array.dtype, memory, mmap.PAGESIZE + slack)
    copy[...] = array
    return copy


def also_fenced(kernel):
    """Repeats each call with its tensors against each guard, and expects the same bits."""

    def run(*inputs):
        results = as_tuple(kernel(*inputs))
        if all(x.flags.c_contiguous and x.nbytes < MAX_BYTES for x in (*inputs, *results)):
            for side in SIDES:
                out = tuple(fenced(np.ones_like(y), side) for y in results)
                kernel(*(fenced(x, side) for x in inputs), out=out)
                for got, want in zip(out, results, strict=True):
                    assert_same_bits(got, want)
        return results

    return run
