"""Dividing a joint graph so that no matrix of scores is saved for the backward pass."""

import math
from typing import Any

import torch
from torch._functorch.partitioners import min_cut_rematerialization_partition
from torch.fx import Graph, GraphModule, Node
from torch.fx.experimental.symbolic_shapes import guard_or_false
from torch.utils.checkpoint import CheckpointPolicy

from .nodes import hint, is_tensor, kind_of, tensor_inputs, value_of
from .products import WIDE_PRODUCT
from .table import Kind, aten

MARK, REPEATED, ORIGIN = "refold_recomputed", "refold_repeated", "refold_origin"
GROWTH = 1024
"""The first call is often a short one, so a dynamic size counts as this many times its value."""


def is_recomputed(node: Node) -> bool:
    return MARK in node.meta


def is_repeated(node: Node) -> bool:
    """Whether the other pass computes it too."""
    return REPEATED in node.meta


def _grown(size: int | torch.SymInt) -> int:
    if isinstance(size, int) or not size.node.has_hint():
        return hint(size)
    values, extent = size.node.shape_env.backed_var_to_val, size.node.expr
    grown = extent.xreplace({symbol: values[symbol] * GROWTH for symbol in extent.free_symbols})
    return max(hint(size), int(grown))


def _outgrows_operands(product: Node) -> bool:
    """For a product whose depth may grow too. A guard compiles again once this comes true."""
    (rows, columns), depth = (
        value_of(product).shape[-2:],
        value_of(tensor_inputs(product)[0]).shape[-1],
    )
    size = rows * columns
    return isinstance(size, torch.SymInt) and guard_or_false(size > depth * (rows + columns))


def _may_be_derived(node: Node) -> bool:
    """Whether the tier may compute it by another algorithm, and so round it otherwise.

    A pin would forbid that. So the backward pass gets the forward's result, even under a
    checkpoint. That is a statistic of each row, or the product of a matrix that is never stored.
    """
    if kind_of(node) == Kind.CONTRACTION:
        return any(map(is_recomputed, tensor_inputs(node)))
    return kind_of(node) == Kind.REDUCTION and value_of(node).is_floating_point()


def _mark_repeats(forward: Graph, backward: Graph) -> None:
    """Marks what both passes compute."""
    again = {
        node.meta.get(ORIGIN): node for node in backward.nodes if kind_of(node) and is_tensor(node)
    }
    for node in forward.nodes:
        if kind_of(node) not in (None, Kind.VIEW) and (twin := again.get(node.meta.get(ORIGIN))):
            node.meta[REPEATED] = twin.meta[REPEATED] = True


def divide(joint: GraphModule, inputs: Any, **how: Any) -> tuple[GraphModule, GraphModule]:
    """Marks what is far larger than what it is made of, and leaves the rest to PyTorch."""
    placeholders = joint.graph.find_nodes(op="placeholder")
    weights = {placeholders[n] for n in how.get("static_lifetime_input_indices") or ()}
    sizes: dict[Node, int] = {}
    stored: dict[Node, int] = {}
    sources: dict[Node, set[Node]] = {}
    """What is read to compute a marked node again."""
    for node in filter(is_tensor, joint.graph.nodes):
        node.meta[ORIGIN] = node.name
        kind, operands = kind_of(node), tensor_inputs(node)
        size = sizes[node] = math.prod(map(_grown, value_of(node).shape))
        made_of = sum(stored[x] for x in operands)
        read = set().union(*(sources.get(x, {x}) for x in operands))
        if kind in (Kind.VIEW, Kind.MAP):
            marks = any(map(is_recomputed, operands)) and size >= max(sizes[x] for x in operands)
            marks |= kind == Kind.MAP and size > 4 * max(1, made_of)
            if operands and weights.issuperset(operands):
                weights.add(node)
        elif node.target in (aten.mm.default, aten.bmm.default, WIDE_PRODUCT):
            # A layer's wide activations would cost more to recompute than they take to keep.
            marks = weights.isdisjoint(operands) and (size > made_of or _outgrows_operands(node))
        else:
            # Such as the distances between all pairs.
            marks = node.target == aten.sum.dim_IntList and size > 4 * sum(stored[x] for x in read)
        stored[node] = min(made_of, size) if kind == Kind.VIEW else size
        if marks and node.meta.get("recompute") != CheckpointPolicy.MUST_SAVE:
            node.meta |= {MARK: True, "recompute": CheckpointPolicy.MUST_RECOMPUTE}
            sources[node] = read
        elif _may_be_derived(node):
            node.meta["recompute"] = CheckpointPolicy.MUST_SAVE
    forward, backward = min_cut_rematerialization_partition(joint, inputs, **how)
    _mark_repeats(forward.graph, backward.graph)
    return forward, backward
