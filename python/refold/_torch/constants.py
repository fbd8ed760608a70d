"""Tensors whose values are compiled in: small literals, and weights that the user has frozen."""

import torch
from torch.fx import GraphModule, Node
from torch.fx.node import map_arg

from .lowering import Constants
from .nodes import is_tensor, kind_of, size_of, value_of
from .scalars import TYPES
from .table import Kind

LARGEST_LITERAL = 1024


def suits(node: Node) -> bool:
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
        if is_tensor(node) and suits(node) and size_of(node) <= LARGEST_LITERAL
    }


def fold(module: GraphModule, weights: Constants) -> dict[Node, torch.Tensor]:
    """Adds what follows from `weights` alone, and is no larger than they are."""
    known = dict(weights)
    for node in module.graph.nodes:
        sources = node.all_input_nodes
        if (
            kind_of(node) in (Kind.VIEW, Kind.MAP)
            and sources
            and all(source in known for source in sources)
            and suits(node)
            and size_of(node) <= max(map(size_of, sources))
        ):
            args, kwargs = map_arg((node.args, node.kwargs), known.__getitem__)
            known[node] = node.target(*args, **kwargs)
    return known
