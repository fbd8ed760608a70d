"""Memory for large results.

malloc maps a large block anew each time, and touching its pages takes longer than many a kernel.
So the storage of a result that nobody holds any more serves the next result of its size. It stays
PyTorch's own storage, because one that wrapped Refold's memory could not be resized.

Smaller blocks come from malloc's heap, which shrinks and grows again as a network's layers pass.
So the tensors that only pass between kernels have storages of their own. Nobody sees those, and any
that is large enough will do.
"""

import ctypes
import math
import mmap
import sys
import threading
import weakref
from collections.abc import Sequence
from typing import Any

import torch
from torch._C._dynamo.guards import _empty_strided_cpu

LARGE_BYTES = 32 << 20
"""malloc itself can keep the pages of smaller blocks."""
LARGE_PRIVATE_BYTES = 2 << 20
MOST_BYTES = 256 << 20

_madvise = ctypes.CDLL(None).madvise
_madvise.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int]


def _count_references(items: Sequence[Any], position: int) -> int:
    return sys.getrefcount(items[position])


_OF_A_LIST_ALONE = _count_references([object()], 0)


def _allocate_on_huge_pages(size: int) -> torch.UntypedStorage:
    storage = torch.UntypedStorage(size, device="cpu")
    skipped = -storage.data_ptr() % mmap.PAGESIZE
    _madvise(storage.data_ptr() + skipped, max(0, size - skipped), mmap.MADV_HUGEPAGE)
    return storage


def least_bytes(is_private: bool) -> int:
    return LARGE_PRIVATE_BYTES if is_private else LARGE_BYTES


class Storages:
    """Those of the latest large results, whether or not they are still in use."""

    def __init__(self, is_private: bool) -> None:
        self._is_private = is_private
        self._storages: list[torch.UntypedStorage] = []
        self._lock = threading.Lock()

    def empty(
        self, shape: Sequence[int], strides: Sequence[int], dtype: torch.dtype
    ) -> torch.Tensor:
        """The strides leave no gaps."""
        size = math.prod(shape) * dtype.itemsize
        if size < least_bytes(self._is_private):
            return _empty_strided_cpu(shape, strides, dtype)
        return _empty_strided_cpu((0,), (1,), dtype).set_(self._take(size), 0, shape, strides)

    def _take(self, size: int) -> torch.UntypedStorage:
        # Nobody waits for the lock, so it does no harm if a fork leaves it held.
        if size > MOST_BYTES or not self._lock.acquire(blocking=False):
            return _allocate_on_huge_pages(size)
        try:
            return self._reuse(size) or self._add(size)
        finally:
            self._lock.release()

    def _is_idle(self, position: int) -> bool:
        return (
            _count_references(self._storages, position) == _OF_A_LIST_ALONE
            and torch._C._storage_Use_Count(self._storages[position]._cdata) == 1
        )

    def _reuse(self, size: int) -> torch.UntypedStorage | None:
        for position in filter(self._is_idle, range(len(self._storages))):
            storage = self._storages[position]
            if self._is_private and storage.nbytes() >= size:
                return storage
            # Its last owner may have resized it, or lent it to NumPy or to another process.
            if storage.nbytes() == size and storage.resizable() and not storage.is_shared():
                return storage
        return None

    def _add(self, size: int) -> torch.UntypedStorage:
        """The idle ones go first, so that they never add to the new one."""
        busy = [n for n in range(len(self._storages)) if not self._is_idle(n)]
        self._storages = [self._storages[n] for n in busy]
        self._storages.append(_allocate_on_huge_pages(size))
        while sum(storage.nbytes() for storage in self._storages) > MOST_BYTES:
            del self._storages[0]
        return self._storages[-1]


_shared: weakref.WeakValueDictionary[bool, Storages] = weakref.WeakValueDictionary()


def share_storages(is_private: bool) -> Storages:
    """All programs with large results hold the same ones, which go with the last such program."""
    return _shared.setdefault(is_private, Storages(is_private))
