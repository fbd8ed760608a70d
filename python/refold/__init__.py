"""Refold derives a better algorithm from a tensor formula, and compiles it."""

from ._accuracy import Agreement, compare
from ._arrays import DeviceArray, TensorType
from ._compiler import BoundKernel, Kernel, Listing, compile, describe, emit, reference
from ._core import CompileError, DeviceError
from ._explanation import Explanation, Finding, StoredTensor, explain
from ._gpu import Simulator
from ._library import Library, emit_library
from ._remarks import Remark
from ._tools import PLUGIN

__all__ = [
    "PLUGIN",
    "Agreement",
    "BoundKernel",
    "CompileError",
    "DeviceArray",
    "DeviceError",
    "Explanation",
    "Finding",
    "Kernel",
    "Library",
    "Listing",
    "Remark",
    "Simulator",
    "StoredTensor",
    "TensorType",
    "compare",
    "compile",
    "describe",
    "emit",
    "emit_library",
    "explain",
    "reference",
]
