"""Small literals, whose values are compiled in."""

import torch
from torch.fx import GraphModule, Node

from .nodes import is_tensor, size_of, value_of
from .scalars import TYPES

LARGEST_LITERAL = 1024


def _suits(node: Node) -> bool:
    """A mask with many elements stays an input, or an expression of indices."""
    value = value_of(node)
    return (
        value.dtype in TYPES
        and (value.dtype != torch.bool or size_of(node) == 1)
        and size_of(node) > 0
        and value.layout == torch.strided
        and not value.is_meta
    )


def find_literals(module: GraphModule) -> dict[Node, torch.Tensor]:
    return {
        node: getattr(module, str(node.target))
        for node in module.graph.find_nodes(op="get_attr")
        if is_tensor(node) and _suits(node) and size_of(node) <= LARGEST_LITERAL
    }
