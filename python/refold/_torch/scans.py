"""Making PyTorch's `scan` of some nodes of Dynamo's graph, and of an `associative_scan`."""

import logging
import operator
from collections.abc import Callable, Mapping, Sequence
from itertools import count, takewhile
from typing import Any

import torch
from torch._higher_order_ops.utils import first_slice_copy, materialize_as_graph
from torch.fx import Graph, GraphModule, Node
from torch.fx.node import map_arg

from .control import SCAN
from .nodes import memory_order, place_of, reach
from .table import aten

ASSOCIATIVE_SCAN = torch.ops.higher_order.associative_scan

# Some versions leave this at DEBUG, and print the graphs of each loop that is trained.
logging.getLogger("torch._higher_order_ops.partitioner").setLevel(logging.NOTSET)


def with_order(x: torch.Tensor, order: Sequence[int]) -> torch.Tensor:
    """A dense copy, whose dimensions are in `order` from the slowest to the fastest."""
    copy = x.permute(order).clone(memory_format=torch.contiguous_format)
    return copy.movedim(tuple(range(x.ndim)), tuple(order))


class _Contiguous(torch.autograd.Function):  # type: ignore[misc]
    """A contiguous copy, whose gradient is one too."""

    @staticmethod
    def forward(_: object, x: torch.Tensor) -> torch.Tensor:
        return x.clone(memory_format=torch.contiguous_format)

    backward = forward


def run_scan(
    step: Callable[..., Any], inits: Sequence[Any], series: Sequence[Any], constants: Sequence[Any]
) -> list[torch.Tensor]:
    """Meets the demands of PyTorch's scan.

    A state and its gradient have the same strides in each step. A result is a tensor of its own.
    Each dynamic size is an argument. And there is an output, which gives the gradient its length.
    """
    tensors = list(filter(torch.is_tensor, [*inits, *series, *constants]))
    sizes = {n.node.expr: n for x in tensors for n in x.shape if isinstance(n, torch.SymInt)}
    trains = torch.is_grad_enabled() and any(x.requires_grad for x in tensors)
    device = series[0].device.type
    dtype, casts = torch.get_autocast_dtype(device), torch.is_autocast_enabled(device)
    if trains:
        # Some versions pass no gradient from step to step through a state that starts without one.
        inits = [
            x if x.requires_grad or not x.is_floating_point() else x.detach().requires_grad_()
            for x in inits
        ]
    if casts and not trains:
        # The scan would take an op such as einsum apart where autocast no longer applies.
        step = materialize_as_graph(step, (*inits, *map(first_slice_copy, series), *constants))

    def dense(states: Sequence[torch.Tensor]) -> list[torch.Tensor]:
        if trains:
            return list(map(_Contiguous.apply, states[: len(inits)]))
        return list(map(with_order, states, map(memory_order, inits)))

    def advance(*arguments: Any) -> list[torch.Tensor]:
        with torch.autocast(device, dtype, casts and trains, cache_enabled=False):
            results = step(*dense(arguments), *arguments[len(inits) : len(arguments) - len(sizes)])
        outputs = [x.clone() for x in results[len(inits) :]]
        return [*dense(results), *(outputs or [results[0].new_zeros(())])]

    # It runs the traced step again, whose ops have been cast already, or were meant not to be.
    with torch.autocast(device, enabled=False):
        results = SCAN(advance, dense(inits), list(series), (*constants, *sizes.values()))
    return [*dense(results), *results[len(inits) :]]


def adapt_scan(node: Node) -> None:
    if node.target is SCAN and not node.kwargs:
        node.target = run_scan


def attach(root: GraphModule, body: Graph) -> Node:
    """Returns a node of the root's graph that names `body`."""
    name = next(f"step{n}" for n in count() if not hasattr(root, f"step{n}"))
    root.add_submodule(name, GraphModule(torch.nn.Module(), body))
    return root.graph.get_attr(name)


def extract(
    nodes: Sequence[Node], parameters: Sequence[Node], results: Sequence[Node]
) -> tuple[Graph, list[Node]]:
    """A graph of `nodes`, and the other nodes that it takes after `parameters`."""
    body, known = Graph(), {*nodes, *parameters}
    read = (x for node in nodes for x in node.all_input_nodes)
    constants = [x for x in dict.fromkeys([*read, *results]) if x not in known]
    copies = {x: body.placeholder(x.name) for x in [*parameters, *constants]}
    for node in nodes:
        copies[node] = body.node_copy(node, copies.__getitem__)
    body.output(map_arg(list(results), copies.__getitem__))
    return body, constants


def _run_associative(
    combine: Callable[..., Any],
    leaves: Sequence[torch.Tensor],
    constants: Sequence[Any],
    kept: Sequence[int],
) -> Mapping[int, torch.Tensor]:
    """The first step takes its terms as they are. Only the leaves in `kept` get totals."""

    def step(*arguments: Any) -> list[torch.Tensor]:
        totals, (is_first, *rest) = dict(zip(kept, arguments, strict=False)), arguments[len(kept) :]
        terms = rest[: len(leaves)]
        combined = combine(*(totals.get(n, x) for n, x in enumerate(terms)), *rest)
        return 2 * [terms[n].where(is_first, combined[n]) for n in kept]

    is_first = torch.arange(leaves[0].shape[0], device=leaves[0].device) == 0
    inits = [leaves[n][0].detach().contiguous() for n in kept]
    results = run_scan(step, inits, [is_first, *leaves], constants)
    return dict(zip(kept, results[len(kept) :], strict=True))


def _is_used(node: Node) -> bool:
    """PyTorch puts the dimensions of each result back, whether or not it is used."""
    return any(x.target not in (torch.movedim, "flip") or _is_used(x) for x in node.users)


def _replace_associative(
    name: Node,
    combine: Graph,
    leaves: Sequence[Node],
    constants: Sequence[Node],
    results: Mapping[int, Node],
) -> None:
    """A total that nothing needs, such as the product of all decays, would cost a gradient."""
    totals, outputs = combine.find_nodes(op="placeholder"), combine.output_node().args[0]

    def needed_by(leaf: int) -> list[int]:
        sources = reach([outputs[leaf]], lambda x: x.all_input_nodes)
        return [n for n in range(len(leaves)) if totals[n] in sources]

    kept = sorted(reach((n for n, x in results.items() if _is_used(x)), needed_by))
    graph = name.graph
    if kept:
        scan = graph.call_function(_run_associative, (name, leaves, constants, kept))
        scan.meta["stack_trace"] = next(iter(results.values())).meta.get("stack_trace")
    for n, old in results.items():
        old.replace_all_uses_with(
            graph.call_function(operator.getitem, (scan, n)) if n in kept else leaves[n]
        )


def _is_named(node: Node, name: str) -> bool:
    return getattr(node.target, "__name__", None) == name


def _replace_tree(root: GraphModule, nodes: Sequence[Node]) -> None:
    """Dynamo inlines the mode "generic" as a tree, which starts with `nodes` if it is one."""
    place = place_of(nodes[0])
    if "stack_trace" not in nodes[0].meta or place_of(nodes[0].prev) != place:
        return
    tree: list[Node] = []
    depth = 0
    for node in nodes:
        if depth == 0 and node.target in (torch.movedim, "flip"):
            break
        depth += _is_named(node, "_vmap_increment_nesting")
        # The user's own code would have frames of its own.
        if depth == 0 and node.users and place_of(node) != place:
            return
        depth -= _is_named(node, "_vmap_decrement_nesting")
        tree.append(node)

    leaves = [x.args[0] for x in takewhile(_starts_tree, tree)]
    first = list(takewhile(lambda x: not _is_named(x, "_vmap_decrement_nesting"), tree))
    parameters = [x for x in first if _is_named(x, "_add_batch_dim")]
    exits = [x for x in first if _is_named(x, "_remove_batch_dim")]
    readers = nodes[len(tree) : len(tree) + len(leaves)]
    results = {n: x.args[0] for n, x in enumerate(readers) if x.args[0] in tree}
    if not len(parameters) == 2 * len(leaves) == 2 * len(exits) == 2 * len(results):
        return
    body = first[first.index(parameters[-1]) + 1 : first.index(exits[0])]
    combine, constants = extract(body, parameters, [x.args[0] for x in exits])
    with root.graph.inserting_before(readers[0]):
        _replace_associative(attach(root, combine), combine, leaves, constants, results)
    for node in reversed(tree):
        root.graph.erase_node(node)


def _starts_tree(node: Node) -> bool:
    return node.target is aten.slice and node.args[1:] == (0, 0, -1, 2)


def spell_out_associative_scans(root: GraphModule) -> None:
    """PyTorch would make a tree of slices of each, which stores every level."""
    graph = root.graph
    for node in graph.find_nodes(op="call_function", target=ASSOCIATIVE_SCAN):
        name, leaves, constants = node.args
        results = {x.args[1]: x for x in node.users}
        with graph.inserting_before(node):
            combine = root.get_submodule(name.target).graph
            _replace_associative(name, combine, leaves, constants, results)
        for old in *results.values(), node:
            graph.erase_node(old)
    for node in graph.nodes:
        if _starts_tree(node) and node.prev.target in (torch.movedim, torch.flip):
            nodes = list(graph.nodes)
            _replace_tree(root, nodes[nodes.index(node) :])
