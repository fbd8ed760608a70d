"""The formulas that the CPU's benchmark and the GPU's share. JAX and PyTorch can trace each."""

from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType
from typing import Any, TypeAlias

# Takes a `Library`, and then that library's arrays.
Formula: TypeAlias = Callable[..., Any]


@dataclass(frozen=True)
class Library:
    """Where a formula finds its functions."""

    array: ModuleType
    nn: ModuleType
    logsumexp: Callable[..., Any]
    count: Callable[[Any, int], Any]
    """The indices along one axis of an array."""
    product: Callable[[Any, Any], Any]
    """A matrix product that is summed and returned in at least f32."""
    to_index: Callable[[Any], Any]
    cast_like: Callable[[Any, Any], Any]
    convolve: Callable[[Any, Any, int], Any]
    """NCHW images with filters at a stride, padded by half a filter."""


def causal(i: Any, j: Any) -> Any:
    return j <= i


def soft_cap(lib: Library, s: Any) -> Any:
    return 30 * lib.array.tanh(s / 30)


def softmax(lib: Library, x: Any) -> Any:
    return lib.nn.softmax(x, -1)


def masked_sum(lib: Library, x: Any) -> Any:
    j = lib.count(x, -1)
    return x @ lib.cast_like(j[:, None] <= j[None, :], x)
