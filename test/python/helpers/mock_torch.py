"""PyTorch's CUDA tensors in the memory of the mock driver, for a process that runs on it.

The tensors are real, so Dynamo, DLPack and the launcher treat them as they would on a GPU. No op
of PyTorch's can run on them. Importing this replaces PyTorch's allocator, its streams and its
current GPU.
"""

import ctypes
import math
import weakref
from contextlib import contextmanager
from types import SimpleNamespace

import torch

from helpers.fake_cuda import let_autograd_do_without_a_gpu

driver = ctypes.CDLL("libcuda.so.1")
ARENA_BYTES = 64 << 20


class Gpu:
    """Its tensors are pieces of one block, whose number is one more than the GPU's."""

    def __init__(self, index):
        context, self.stream, self.next = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_uint64()
        driver.cuInit(0)
        driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), index)
        driver.cuCtxPushCurrent_v2(context)
        driver.cuStreamCreate(ctypes.byref(self.stream), 0)
        driver.cuMemAlloc_v2(ctypes.byref(self.next), ctypes.c_size_t(ARENA_BYTES))
        self.end = self.next.value + ARENA_BYTES

    def take(self, size):
        address = self.next.value
        if address + size > self.end:
            raise torch.OutOfMemoryError("the mock's arena is full")
        self.next.value += size + -size % 512
        return address


GPUS = [Gpu(0), Gpu(1)]
current = [0]
"""The last is the current GPU."""
live = weakref.WeakSet()
"""The storages that PyTorch's allocator has handed out."""
_empty, _empty_strided = torch.empty, torch.empty_strided


def empty_strided(shape, strides, *, dtype=torch.float32, device=None, **how):
    is_traced = torch._C._get_dispatch_mode(torch._C._TorchDispatchModeKey.FAKE)
    if is_traced or torch.device(device or "cpu").type != "cuda":
        return _empty_strided(shape, strides, dtype=dtype, device=device, **how)
    device, size = torch.device(device), math.prod(shape) * dtype.itemsize
    address = GPUS[device.index].take(size)
    storage = torch._C._construct_storage_from_data_pointer(address, device, size)
    live.add(storage)
    layout = {"size": shape, "stride": strides, "storage_offset": 0}
    facts = {"nbytes": size, "data_ptr": address, "dtype": dtype, "device": device}
    return torch._C._construct_CUDA_Tensor_From_Storage_And_Metadata(layout | facts, storage)


def empty(*shape, dtype=torch.float32, device="cuda:0"):
    strides = [math.prod(shape[dim + 1 :]) for dim in range(len(shape))]
    return empty_strided(shape, strides, dtype=dtype, device=device)


@contextmanager
def _using(device):
    current.append(torch.device(device).index)
    yield
    current.pop()


def _get_stream(device=None):
    index = current[-1] if device is None else torch.device(device).index
    return SimpleNamespace(cuda_stream=GPUS[index].stream.value)


@contextmanager
def capturing():
    """As `torch.cuda.graph` does. The mock captures for the whole process."""
    assert driver.cuStreamBeginCapture_v2(None, 0) == 0
    try:
        yield
    finally:
        driver.cuStreamEndCapture(None, None)


def _allocate(*args, **how):
    is_bytes = how.get("dtype") == torch.uint8 and how.get("device", "cpu") != "cpu"
    return (empty if is_bytes else _empty)(*args, **how)


let_autograd_do_without_a_gpu()
torch.empty, torch.empty_strided = _allocate, empty_strided
torch.cuda.current_device = lambda: current[-1]
torch.cuda.current_stream = torch.cuda.default_stream = _get_stream
torch.cuda.device = _using
torch.cuda.get_device_capability = lambda device=None: (9, 0)
