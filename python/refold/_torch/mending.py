"""Undoing changes that PyTorch's tracing makes to a program before any backend compiles it."""

from collections.abc import Callable
from typing import Any

import torch
from torch.fx import Node

from .nodes import long_dims
from .scalars import widened

# Tracing replaces each of these methods with a function whose result is always row-major.
LOSE_STRIDES = {
    *("addbmm_", "addmm_", "baddbmm_", "cumprod_", "cumsum_", "renorm_", "tril_", "triu_"),
    *("index_add_", "index_copy_", "index_reduce_", "masked_fill_", "masked_scatter_"),
    *("scatter_", "scatter_add_", "scatter_reduce_"),
}


def _write_through(name: str, x: torch.Tensor, *args: Any, **kwargs: Any) -> torch.Tensor:
    return x.copy_(getattr(x.clone(), name)(*args, **kwargs))


def keep_strides(node: Node) -> None:
    """A view of the tensor may follow."""
    if node.op == "call_method" and node.target in LOSE_STRIDES:
        order = long_dims(node.meta["example_value"])
        if order != sorted(order):
            node.op, node.target, node.args = (
                "call_function",
                _write_through,
                (node.target, *node.args),
            )


def _widen(function: Callable[..., Any], *args: Any) -> Any:
    return function(*(x.float() if torch.is_tensor(x) else x for x in args))


def _narrow(dtype: torch.dtype, function: Callable[..., Any], *args: Any) -> Any:
    return function(*args).to(dtype)


def _calls(node: Any, *targets: Any) -> bool:
    return isinstance(node, Node) and node.target in targets and not node.kwargs


def _multiply_add(a: Any, b: Any, c: Any) -> Any:
    return a * b + c


def spell_out_fma(node: Node) -> None:
    """Dynamo uses this op of Inductor's where a tensor scales a term, as a learning rate does."""
    if str(node.target) == "prims.fma.default":
        node.target = _multiply_add


def join_halves(node: Node) -> None:
    """Dynamo splits `addcmul_` and `addcdiv`, whose parts may overflow in f16 where they do not."""
    if _calls(node, torch.add) and _calls(node.args[1], torch.mul):
        parts = [node.args[1].args[0], node.args[1]]
        is_split = _calls(parts[0], torch.div)
    elif node.target is _multiply_add:
        parts = [node.args[0]]
        is_split = _calls(parts[0], torch.mul, torch.div)
    else:
        return
    dtype = node.meta["example_value"].dtype
    if is_split and widened(dtype) != dtype and all(len(part.users) == 1 for part in parts):
        parts[0].target, parts[0].args = _widen, (parts[0].target, *parts[0].args)
        node.target, node.args = _narrow, (dtype, node.target, *node.args)
