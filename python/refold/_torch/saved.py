"""Inputs that the backward pass reads, though they may have changed by then.

Eager PyTorch saves a mask, where a compiled graph saves the counter that the mask was made from.
If the program goes on to advance that counter, the backward pass needs a copy.
"""

import torch
from torch._functorch._aot_autograd.schemas import ViewAndMutationMeta
from torch.fx import Graph, Node

from .crossing import is_offered
from .nodes import is_tensor, kind_of, size_of, tensor_inputs, value_of
from .table import Kind, aten

LARGEST_CHEAP_COPY = 4096


def _storage_of(node: Node) -> int:
    """Views share this number. It is 0 for what has no storage."""
    is_strided = is_tensor(node) and value_of(node).layout == torch.strided
    return value_of(node).untyped_storage()._cdata if is_strided else 0


def _find_changing(graph: Graph, facts: ViewAndMutationMeta) -> set[int]:
    """The storages that the graph writes, and small ones such as a counter's."""
    placeholders = graph.find_nodes(op="placeholder")[len(facts.tokens) :]
    return {
        _storage_of(node)
        for node, info in zip(placeholders, facts.input_info, strict=False)
        if _storage_of(node)
        and (info.mutates_data or not (info.requires_grad or size_of(node) > LARGEST_CHEAP_COPY))
    }


def copy_what_may_change(forward: Graph, facts: ViewAndMutationMeta) -> None:
    """The last results of `forward` are what it saves."""
    changing, output = _find_changing(forward, facts), forward.output_node()
    results, first = output.args[0], facts.num_forward
    # The caller may write to a result, unless eager PyTorch would have saved it too.
    offered = {_storage_of(x) for x in forward.nodes if is_offered(x)}
    changing |= offered & {_storage_of(x) for x in results[:first] if x}

    def copy(node: Node) -> Node:
        if _storage_of(node) not in changing:
            return node
        # A view may be far larger than its base. Only `as_strided` cannot be taken of a copy.
        views, base = [], node
        while kind_of(base) == Kind.VIEW and base.target != aten.as_strided.default:
            views.append(base)
            base = tensor_inputs(base)[0]
        with forward.inserting_before(output):
            copies = {base: forward.call_function(aten.clone.default, (base,))}
            copies[base].meta["val"] = value_of(base).clone()
            for view in reversed(views):
                copies[view] = forward.node_copy(view, lambda x: copies.get(x, x))
        return copies[node]

    output.args = ((*results[:first], *map(copy, results[first:])),)
