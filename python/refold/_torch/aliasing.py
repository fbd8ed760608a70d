"""Calls in which an argument that the graph writes shares memory with another.

A traced graph takes its arguments to overlap exactly as they did while it was traced, and Dynamo
has no guard for that. It could read old elements where eager PyTorch reads new ones.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch

from .._arrays import count_spanned_bytes
from .launch import HOST
from .nodes import PLAIN_TENSORS, hint


def _find_overlaps(
    arguments: Sequence[Any], written: dict[int, bool], locate: Callable[[torch.Tensor], int]
) -> Iterator[object]:
    """Describes each pair whose bytes meet, if one of the two is written."""
    unfinished: list[tuple[int, int]] = []
    for start, n in sorted([(locate(arguments[n]), n) for n in written]):
        unfinished = [(end, m) for end, m in unfinished if end > start]
        for _, m in unfinished:
            if written[m] or written[n]:
                a, b = arguments[m], arguments[n]
                shares = a.untyped_storage() is b.untyped_storage()
                yield m, n, shares, hint(a.storage_offset()), hint(b.storage_offset())
        unfinished.append((start + hint(count_spanned_bytes(arguments[n])), n))


def _locate_in_trace(tensor: torch.Tensor) -> int:
    """Tracing takes two storages to be far apart, even if they wrap the same memory."""
    storage: int = tensor.untyped_storage()._cdata
    return (storage << 64) + hint(tensor.storage_offset() * tensor.itemsize)


def guard_aliasing(
    compiled: Callable[..., Any],
    eager: Callable[..., Any],
    examples: Sequence[Any],
    mutated: Sequence[bool],
) -> Callable[..., Any]:
    """Runs `eager` in place of `compiled` if the arguments overlap otherwise than the examples."""
    # Where AOTAutograd has merged or unpacked arguments, any of them may be the written one.
    is_known = len(mutated) == len(examples)
    written = {
        n: not is_known or mutated[n]
        for n, x in enumerate(examples)
        if type(x) in PLAIN_TENSORS and x.layout == torch.strided and not x.is_meta
    }
    if not any(mutated) or len(written) < 2:
        return compiled
    traced = set(_find_overlaps(examples, written, _locate_in_trace))
    flags = list(written.items())

    def call(*arguments: Any) -> Any:
        if not traced and not HOST.may_overlap(arguments, flags):
            return compiled(*arguments)
        overlaps = set(_find_overlaps(arguments, written, torch.Tensor.data_ptr))
        return (compiled if overlaps == traced else eager)(*arguments)

    return call
