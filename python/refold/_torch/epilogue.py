"""What AOTAutograd does around each call, for a graph that it has not traced."""

from collections.abc import Callable
from typing import Any

import torch
from torch._functorch._aot_autograd import runtime_wrappers

from .tracing import Trace
from .writer import Boxed

_mark_dynamic = getattr(runtime_wrappers, "mark_dynamo_propagated_dynamic_indices", None) or (
    runtime_wrappers.maybe_mark_dynamic_helper
)
"""Tells the graph that gets a tensor next to leave these dimensions dynamic."""


def add_epilogue(function: Boxed, traced: Trace) -> Callable[..., Any]:
    written, passed, dynamic = traced.written, traced.passed, traced.dynamic

    def call(*arguments: Any) -> Any:
        results = list(function(list(arguments)))
        if written:
            olds = [arguments[n] for n in written]
            for old, new in zip(olds, results, strict=False):
                if new is not old:
                    old.copy_(new)
            torch.autograd.graph.increment_version(olds)
            del results[: len(written)]
        for position, given in passed.items():
            results[position] = arguments[given]
        for position, dims in dynamic.items():
            _mark_dynamic(results[position], dims)
        return results

    return call
