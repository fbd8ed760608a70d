"""Calls an emitted library through ctypes."""

import ctypes
from ctypes import POINTER, c_char_p, c_int64, c_void_p

import numpy as np

import refold


class Tensor(ctypes.Structure):
    _fields_ = ("data", c_void_p), ("extents", POINTER(c_int64)), ("strides", POINTER(c_int64))


def words(numbers):
    return ctypes.cast((c_int64 * len(numbers))(*numbers), POINTER(c_int64))


def tensors(*arrays):
    def describe(array):
        strides = [stride // array.itemsize for stride in array.strides]
        return Tensor(array.ctypes.data, words(array.shape), words(strides))

    return (Tensor * len(arrays))(*map(describe, arrays))


def aligned(size):
    memory = np.empty(size + 64, np.uint8)
    return memory[-memory.ctypes.data % 64 :][:size]


class Loaded:
    def __init__(self, text, path, **flags):
        library = refold.emit_library(text, path, **flags)
        handle = ctypes.CDLL(str(path))
        self.version, self.plan, self.run = (
            handle[f"{library.name}_{function}"] for function in ("version", "plan", "run")
        )
        self.plan.argtypes = c_void_p, c_void_p, POINTER(c_int64), c_int64
        self.run.argtypes = c_void_p, c_void_p, c_void_p, c_int64, c_int64
        self.plan.restype = self.run.restype = c_char_p

    def scratch(self, inputs, outputs, threads=2):
        size = c_int64()
        assert self.plan(tensors(*inputs), tensors(*outputs), size, threads) is None
        return aligned(size.value)

    def __call__(self, inputs, outputs, scratch=None, threads=2):
        """Returns the message, if there is one."""
        scratch = aligned(1 << 24) if scratch is None else scratch
        memory = scratch.ctypes.data, scratch.size
        message = self.run(tensors(*inputs), tensors(*outputs), *memory, threads)
        return message and message.decode()
