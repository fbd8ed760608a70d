"""An op for each result of an op that has several, so that each node is one tensor."""

import operator
from typing import Any

import torch
from torch.fx import Graph, Node

from .nodes import value_of
from .table import aten

_library = torch.library.Library("refold", "FRAGMENT")


def _define(name: str, whole: Any, number: int) -> Any:
    """An op with the arguments of `whole`, and only one of its results."""
    arguments = str(whole._schema).partition("(")[2].rpartition(") ->")[0]
    _library.define(f"{name}({arguments}) -> Tensor")
    _library.impl(name, lambda *args: whole(*args)[number], "CompositeExplicitAutograd")
    return getattr(torch.ops.refold, name).default


CONVOLUTION_BACKWARD = aten.convolution_backward.default
POOL_2D, POOL_3D = aten.max_pool2d_with_indices.default, aten.max_pool3d_with_indices.default

INPUT_GRADIENT = _define("convolution_input_gradient", CONVOLUTION_BACKWARD, 0)
FILTER_GRADIENT = _define("convolution_filter_gradient", CONVOLUTION_BACKWARD, 1)
POOL_2D_INDICES = _define("max_pool2d_indices", POOL_2D, 1)
POOL_3D_INDICES = _define("max_pool3d_indices", POOL_3D, 1)
RUNNING_EXTREMES = {
    whole: (_define(f"{name}_values", whole, 0), _define(f"{name}_indices", whole, 1))
    for name, whole in {"cummax": aten.cummax.default, "cummin": aten.cummin.default}.items()
}


def _find_part(whole: Node, number: int) -> tuple[Any, tuple[Any, ...]]:
    """The op and the arguments that give one result."""
    if whole.target is POOL_2D:
        return (aten.max_pool2d.default, POOL_2D_INDICES)[number], whole.args
    if whole.target is POOL_3D:
        return (aten.max_pool3d.default, POOL_3D_INDICES)[number], whole.args
    if whole.target in RUNNING_EXTREMES:
        return RUNNING_EXTREMES[whole.target][number], whole.args
    if number < 2:
        wanted = [n == number for n in range(3)]
        return (INPUT_GRADIENT, FILTER_GRADIENT)[number], (*whole.args[:-1], wanted)
    gradient = whole.args[0]
    return aten.sum.dim_IntList, (gradient, [0, *range(2, value_of(gradient).ndim)])


def split_results(graph: Graph) -> None:
    for target in CONVOLUTION_BACKWARD, POOL_2D, POOL_3D, *RUNNING_EXTREMES:
        for whole in graph.find_nodes(op="call_function", target=target):
            for user in list(whole.users):
                assert user.target is operator.getitem
                # A gradient that nothing needs is returned as None.
                if value_of(whole)[user.args[1]] is None:
                    user.args = ((None,), 0)
                else:
                    user.target, user.args = _find_part(whole, user.args[1])
            graph.erase_node(whole)
