"""Making PyTorch's `scan` of some nodes of Dynamo's graph, and of an `associative_scan`."""

import operator
from collections.abc import Callable, Mapping, Sequence
from itertools import count, takewhile
from typing import Any

import torch
from torch.fx import Graph, GraphModule, Node
from torch.fx.node import map_arg

from .control import SCAN
from .nodes import place_of, reach
from .table import aten

ASSOCIATIVE_SCAN = torch.ops.higher_order.associative_scan


def run_scan(
    step: Callable[..., Any], inits: Sequence[Any], series: Sequence[Any], constants: Sequence[Any]
) -> Any:
    """PyTorch can only differentiate a step whose results are tensors of their own."""

    def copying(*arguments: Any) -> list[torch.Tensor]:
        return [x.clone() for x in step(*arguments)]

    return SCAN(copying, list(inits), list(series), tuple(constants))


def copy_results(node: Node) -> None:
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
    inits = [leaves[n][0].detach().clone(memory_format=torch.contiguous_format) for n in kept]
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
