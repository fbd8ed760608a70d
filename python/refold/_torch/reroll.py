"""Rolling a Python loop that Dynamo has unrolled up into a `scan`."""

import operator
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from itertools import count, groupby
from typing import Any

import torch
from torch._dispatch.python import enable_python_dispatcher
from torch._functorch.aot_autograd import aot_function
from torch._functorch.compilers import nop
from torch.amp.autocast_mode import _enter_autocast
from torch.fx import GraphModule, Node
from torch.fx.experimental.proxy_tensor import make_fx
from torch.fx.node import map_arg

from .decompositions import decompositions
from .nodes import example_of, is_tensor, kind_of, memory_order
from .periods import FEWEST_STEPS, find_periods
from .scans import attach, run_scan, with_order
from .simplify import simplify
from .slices import pick_of
from .steps import IrregularError, Step, follow_updates, require


def _operands_of(step: Step) -> tuple[list[Node], list[Node], list[Node]]:
    """The initial states, the tensors that are sliced, and the constants."""
    return [x for _, x in step.states], [x.base for x, _ in step.series], list(step.constants)


def _read_series(step: Step) -> Callable[..., list[torch.Tensor]]:
    """A function of the tensors that are sliced, which holds on to no node of the steps."""
    reads, numbers = [x.read for x, _ in step.series], list(step.numbers)
    device = example_of(_operands_of(step)[0][0]).device

    def read_series(bases: Sequence[torch.Tensor]) -> list[torch.Tensor]:
        tables = (torch.tensor(values, dtype=dtype, device=device) for values, dtype in numbers)
        return [*map(operator.call, reads, bases), *tables]

    return read_series


def _autocast_at(node: Node) -> ExitStack:
    """Enters the regions of the graph that `node` lies in."""
    contexts = ExitStack()
    for enter in node.graph.find_nodes(op="call_function", target=_enter_autocast):
        if enter < node and all(x > node for x in enter.users):
            contexts.enter_context(torch.autocast(*enter.args))
    return contexts


def _rehearse(step: Step) -> None:
    """Raises if the loop would go to PyTorch, or PyTorch cannot trace it or its gradient."""
    body, read_series = GraphModule(torch.nn.Module(), step.body), _read_series(step)
    values = filter(torch.is_tensor, map(example_of, step.places))
    trains, first = any(x.requires_grad for x in values), step.steps[0][0]

    def copy_example(node: Node) -> Any:
        x = example_of(node)
        return x.detach().requires_grad_(trains and x.requires_grad) if torch.is_tensor(x) else x

    def run(inits: list[Any], bases: list[Any], constants: list[Any]) -> Any:
        with _autocast_at(first):
            return run_scan(body, inits, read_series(bases), constants)

    mode = example_of(_operands_of(step)[0][0]).fake_mode
    # The context holds the backend's fake mode, which is not that of Dynamo's examples.
    with mode, enable_python_dispatcher(), torch._guards.tracing(None):
        inits, bases, constants = map_arg(_operands_of(step), copy_example)
        with torch.no_grad(), _autocast_at(first):
            arguments = [*inits, *(x[0] for x in read_series(bases)), *constants]
            copies = [x.clone() if torch.is_tensor(x) else x for x in arguments]
            once = torch.func.functionalize(make_fx(body)(*copies))
            traced = make_fx(once, decompositions())(*copies).graph
        simplify(traced)
        require(all(x.op != "call_function" or kind_of(x) for x in filter(is_tensor, traced.nodes)))
        if trains:
            with torch.enable_grad():
                aot_function(run, nop)(inits, bases, constants)


def _join(pieces: Sequence[Any], stacks: bool, dim: int) -> torch.Tensor:
    """A piece is a tensor, or some steps of a series as its tensor and two bounds."""
    parts = []
    for piece in pieces:
        if isinstance(piece, torch.Tensor):
            parts.append(piece.unsqueeze(dim) if stacks else piece)
        else:
            steps = piece[0][piece[1] : piece[2]]
            own = dim % (steps.ndim - (not stacks))
            parts.append(steps.movedim(0, own).flatten(own, own + (not stacks)))
    return torch.cat(parts, dim).contiguous()


def _join_series(step: Step, reader: Node, stacks: dict[int, Node]) -> None:
    """Makes a `stack` or a `cat` of the steps' values read their series."""
    if reader.target not in (torch.stack, torch.cat) or not reader.args:
        return
    if not reader.kwargs.keys() <= {"dim"} or not example_of(reader).is_contiguous():
        return
    # A series would miss a later write to one of the values.
    if any(x in step.places and example_of(x)._version for x in reader.all_input_nodes):
        return

    def run_of(item: tuple[int, Node]) -> object:
        number, place = step.places.get(item[1], (0, -1))
        return (place, number - item[0]) if place in stacks else item

    pieces: list[Any] = []
    for _, items in groupby(enumerate(reader.args[0]), run_of):
        nodes = [node for _, node in items]
        start, place = step.places.get(nodes[0], (0, -1))
        pieces.append((stacks[place], start, start + len(nodes)) if place in stacks else nodes[0])
    dim = reader.kwargs.get("dim", (*reader.args, 0)[1])
    stacks_them = reader.target is torch.stack
    reader.target, reader.args, reader.kwargs = _join, (pieces, stacks_them, dim), {}


def _detach_like(result: Node, nodes: Sequence[Node]) -> Node:
    """All the results of a scan require a gradient, even if none of these nodes did."""
    values = (x.args[2] if x.target is operator.setitem else x for x in nodes)
    requires = any(example_of(x).requires_grad for x in values)
    return result if requires else result.graph.call_method("detach", (result,))


def _replace(root: GraphModule, step: Step) -> None:
    graph, last, (inits, bases, constants) = root.graph, step.steps[-1], _operands_of(step)
    with graph.inserting_before(last[-1].next):
        series = graph.call_function(_read_series(step), (bases,))
        scan = graph.call_function(run_scan, (attach(root, step.body), inits, series, constants))
        scan.meta["stack_trace"] = last[next(iter(step.states))[0]].meta.get("stack_trace")
        results = (graph.call_function(operator.getitem, (scan, n)) for n in count())
        finals = {last[place]: next(results) for place, _ in step.states}
        stacks = {n: _detach_like(next(results), [x[n] for x in step.steps]) for n in step.outputs}
        for place, slices in step.writes.items():
            graph.call_function(slices.write, (slices.base, stacks[place]))
        for reader in dict.fromkeys(x for node in step.places for x in step.readers_of(node)):
            _join_series(step, reader, stacks)
        for node, (number, place) in step.places.items():
            if step.readers_of(node):
                value = finals.get(node) or graph.call_method("select", (stacks[place], 0, number))
                value = _detach_like(value, [node])
                # A view of the value may follow, which needs the strides that it had.
                value = graph.call_function(with_order, (value, memory_order(example_of(node))))
                value.meta["example_value"] = example_of(node)
                node.replace_all_uses_with(value, lambda user: user not in step.places)
    for node in reversed(step.places):
        graph.erase_node(node)


def _find_step(steps: list[Sequence[Node]]) -> Step | None:
    # The first step may start from a smaller value than the rest, and the last do more.
    for kept in steps, steps[1:], steps[1:-1]:
        with suppress(IrregularError):
            return Step(require(kept if len(kept) >= FEWEST_STEPS else None))
    return None


def _roll_one(root: GraphModule) -> bool:
    refused: set[Node] = set()
    for steps in find_periods(list(root.graph.nodes)):
        if steps[-1][-1] in refused or not (step := _find_step(steps)):
            continue
        try:
            _rehearse(step)
        except Exception:  # PyTorch's scan has many limits, and no one error for them.
            refused.update(step.places)
            continue
        _replace(root, step)
        return True
    return False


def reroll(root: GraphModule) -> None:
    follow_updates(root.graph)
    rolled = False
    while _roll_one(root):
        rolled = True
    # Slices that were taken before their loop have no readers now.
    for node in reversed(root.graph.nodes) if rolled else ():
        if not node.users and node.target is not operator.setitem and pick_of(node):
            root.graph.erase_node(node)
