"""Inputs that the backward pass reads, though they may have changed by then.

Eager PyTorch saves a mask, where a compiled graph saves the counter that the mask was made from.
If the program goes on to advance that counter, the backward pass needs a copy.
"""

from torch._functorch._aot_autograd.schemas import ViewAndMutationMeta
from torch.fx import Graph, Node

from .nodes import is_tensor, kind_of, size_of, tensor_inputs, value_of
from .table import Kind, aten

LARGEST_CHEAP_COPY = 4096


def _find_changing(graph: Graph, facts: ViewAndMutationMeta) -> set[Node]:
    """Those that the graph writes, and the small ones, such as counters, that its caller might."""
    placeholders = graph.find_nodes(op="placeholder")[len(facts.tokens) :]
    return {
        node
        for node, info in zip(placeholders, facts.input_info, strict=False)
        if is_tensor(node)
        and (info.mutates_data or not (info.requires_grad or size_of(node) > LARGEST_CHEAP_COPY))
    }


def copy_what_may_change(forward: Graph, facts: ViewAndMutationMeta) -> None:
    """The last results of `forward` are what it saves."""
    changing, output = _find_changing(forward, facts), forward.output_node()

    def copy(node: Node) -> Node:
        views, base = [], node
        while kind_of(base) == Kind.VIEW:
            views.append(base)
            base = tensor_inputs(base)[0]
        if base not in changing:
            return node
        with forward.inserting_before(output):
            copies = {base: forward.call_function(aten.clone.default, (base,))}
            copies[base].meta["val"] = value_of(base).clone()
            for view in reversed(views):
                copies[view] = forward.node_copy(view, lambda x: copies.get(x, x))
        return copies[node]

    results, first = output.args[0], facts.num_forward
    output.args = ((*results[:first], *map(copy, results[first:])),)
