"""What follows each call of a program for inference."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch._functorch._aot_autograd import runtime_wrappers

from .tracing import Trace
from .writer import Boxed, boxed

_mark_dynamic = getattr(runtime_wrappers, "mark_dynamo_propagated_dynamic_indices", None) or (
    runtime_wrappers.maybe_mark_dynamic_helper
)
"""Tells the graph that gets a tensor next to leave these dimensions dynamic."""


def count_writes(function: Boxed, written: Sequence[int]) -> Boxed:
    """Tells autograd and `freeze` of the writes to these inputs, even if the call fails midway."""

    def call(arguments: list[Any]) -> Any:
        tensors = [arguments[n] for n in written]
        try:
            return function(arguments)
        finally:
            torch.autograd.graph.increment_version(tensors)

    return boxed(call) if written else function


def add_epilogue(program: Boxed, traced: Trace) -> Callable[..., Any]:
    """Does what AOTAutograd would, for a graph that it has not traced."""
    written, passed, dynamic = traced.written, traced.passed, traced.dynamic
    function = count_writes(program, written)

    def call(*arguments: Any) -> Any:
        results = list(function(list(arguments)))
        for position, new in zip(written, results, strict=False):
            if new is not arguments[position]:
                arguments[position].copy_(new)
        del results[: len(written)]
        for position, given in passed.items():
            results[position] = arguments[given]
        for position, dims in dynamic.items():
            _mark_dynamic(results[position], dims)
        return results

    return call
