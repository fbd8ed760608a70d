"""The one step that stands for all those of an unrolled loop.

Each operand has to be one of five things: the same node in every step, a node of the same step,
a node of the step before, which makes it a state, the next slice of a tensor, or a Python number.
"""

import operator
from collections import Counter
from collections.abc import Sequence
from typing import Any, TypeVar

import torch
from torch._C._functorch import is_functorch_wrapped_tensor
from torch.fx import Graph, Node
from torch.fx.node import map_arg

from .nodes import example_of
from .periods import layout_of, number_of
from .slices import Slices, find_slices, pick_of

T = TypeVar("T")
FEWEST_ITERATIONS = 64
"""A loop that reads no slices is better left unrolled while it is short, since its steps fuse."""
IN_PLACE: dict[Any, Any] = {
    operator.iadd: operator.add,
    operator.isub: operator.sub,
    operator.imul: operator.mul,
    operator.itruediv: operator.truediv,
} | {f"{x}_": x for x in ("add", "sub", "mul", "div", "addcmul", "addmm", "addr", "baddbmm")}


class IrregularError(Exception):
    """The steps are no loop that a scan can run."""


def require(value: T | None) -> T:
    if not value:
        raise IrregularError
    return value


def follow_updates(graph: Graph) -> None:
    """After `h.mul_(a)`, makes the readers of `h` read that node, as they do after `h *= a`."""
    updates: dict[Node, Node] = {}
    originals: dict[Node, Node] = {}
    for node in graph.nodes:
        for source in node.all_input_nodes:
            if latest := updates.get(originals.get(source, source)):
                node.replace_input_with(source, latest)
        if node.op == "call_method" and node.target in IN_PLACE:
            originals[node] = originals.get(node.args[0], node.args[0])
            updates[originals[node]] = node


def _operands(node: Node) -> list[Node]:
    found: list[Node] = []
    map_arg((node.args, node.kwargs), found.append)
    return found


def _storage_of(node: Node) -> int | None:
    value = example_of(node)
    if not isinstance(value, torch.Tensor) or value.layout != torch.strided:
        return None
    return None if is_functorch_wrapped_tensor(value) else value.untyped_storage()._cdata


class Step:
    """Raises IrregularError if there is no such step. It leaves Dynamo's graph as it is.

    A "place" is the position of a node in its step. The body takes the states, the slices, the
    numbers and the constants. It returns the states and the outputs.
    """

    def __init__(self, steps: Sequence[Sequence[Node]]) -> None:
        self.steps = steps
        self.places = {x: (t, n) for t, step in enumerate(steps) for n, x in enumerate(step)}
        self.body = Graph()
        self.copies: dict[int, Node] = {}
        """For each place, its node of the body."""
        self.states: dict[tuple[int, Node], Node] = {}
        """By the place that computes one, and its initial value."""
        self.series: list[tuple[Slices, Node]] = []
        self.numbers: dict[tuple[tuple[Any, ...], torch.dtype], Node] = {}
        self.constants: dict[Node, Node] = {}
        self.writes: dict[int, Slices] = {}
        for place, nodes in enumerate(zip(*steps, strict=True)):
            self._add(place, nodes)
        require(self.states and (self.series or len(steps) >= FEWEST_ITERATIONS))
        if not self.series and not self.numbers:
            self._add_numbers(range(len(steps)), torch.int64)

        self.outputs = list(self.writes)
        carried = [place for place, _ in self.states]
        for node, (step, place) in self.places.items():
            is_state = step == len(steps) - 1 and place in carried
            if self.readers_of(node) and not is_state and place not in self.outputs:
                require(_storage_of(node))
                self.outputs.append(place)
        self._check_memory()
        self._check_autograd()

        series = [x for _, x in self.series]
        parameters = *self.states.values(), *series, *self.numbers.values()
        for parameter in reversed([*parameters, *self.constants.values()]):
            next(iter(self.body.nodes)).prepend(parameter)
        self.body.output([self.copies[place] for place in [*carried, *self.outputs]])

    def readers_of(self, node: Node) -> list[Node]:
        """Those outside the loop."""
        return [x for x in node.users if x not in self.places]

    def _add_parameter(self) -> Node:
        return self.body.placeholder(f"x{len(self.body.nodes)}")

    def _add(self, place: int, nodes: Sequence[Node]) -> None:
        first, columns = nodes[0], list(zip(*map(_operands, nodes), strict=True))
        picks, numbers = list(map(pick_of, nodes)), list(map(number_of, nodes))
        if first.target is operator.setitem:
            require(isinstance(first.args[2], Node) and len(columns) == 2)
            self.writes[place] = require(find_slices(picks))
            require(self.writes[place].base not in self.places)
            self.copies[place] = self._find_operand(columns[1])
            return
        if picks[0] and any(not x or x.index != picks[0].index for x in picks):
            self.copies[place] = self._add_series(nodes)
            return
        operands = iter(list(map(self._find_operand, columns)))
        copy = self.copies[place] = self.body.node_copy(first, lambda _: next(operands))
        copy.target = IN_PLACE.get(first.target, first.target)
        if len(set(map(repr, numbers))) > 1:
            require(_storage_of(first))
            dtype = torch.result_type(*map_arg(first.args, example_of))
            # An operator on halves does not round its number to a half.
            require(dtype.itemsize >= 4)
            number = self._add_numbers(numbers, dtype)
            copy.args = tuple(x if isinstance(x, Node) else number for x in copy.args)

    def _add_numbers(self, values: Sequence[Any], dtype: torch.dtype) -> Node:
        if (key := (tuple(values), dtype)) not in self.numbers:
            self.numbers[key] = self._add_parameter()
        return self.numbers[key]

    def _add_series(self, nodes: Sequence[Node]) -> Node:
        slices = require(find_slices(list(map(pick_of, nodes))))
        require(slices.base not in self.places and len(set(map(layout_of, nodes))) == 1)
        for known, parameter in self.series:
            if known == slices:
                return parameter
        self.series.append((slices, self._add_parameter()))
        return self.series[-1][1]

    def _find_operand(self, nodes: Sequence[Node]) -> Node:
        """The node of the body that stands for one of `nodes` in each step."""
        first, places = nodes[0], [self.places.get(x) for x in nodes]
        if not any(places):
            if any(x is not first for x in nodes):
                return self._add_series(nodes)
            if first not in self.constants:
                require(_storage_of(first) or isinstance(example_of(first), torch.SymInt))
                self.constants[first] = self._add_parameter()
            return self.constants[first]
        place, delay = (places[-1] or (0, -1))[1], int(not places[0])
        require(places[delay:] == [(t, place) for t in range(len(nodes) - delay)])
        if not delay:
            return self.copies[place]
        require(_storage_of(first) and _storage_of(nodes[1]))
        require(layout_of(first) == layout_of(nodes[1]))
        if (place, first) not in self.states:
            self.states[place, first] = self._add_parameter()
        return self.states[place, first]

    def _check_memory(self) -> None:
        """A scan copies, so nothing may see the difference between a tensor and its copy."""
        graph = self.steps[0][0].graph
        order = {node: position for position, node in enumerate(graph.nodes)}
        written = [_storage_of(x.base) for x in self.writes.values()]
        bases = [x.base for x, _ in self.series]
        read = [*self.constants, *bases, *(x for _, x in self.states)]
        require(len(set(written)) == len(written))
        require(set(written).isdisjoint(map(_storage_of, read)))

        updates = [x for x in self.places if x.target in IN_PLACE and _storage_of(x)]
        last_reads = dict.fromkeys(map(_storage_of, updates), 0)
        for node in graph.nodes:
            if (storage := _storage_of(node)) not in last_reads:
                continue
            if node.target in IN_PLACE and node in self.places:
                require(last_reads[storage] <= order[node] and node.args[0] not in self.constants)
                own, *others = map_arg(node.args, example_of)
                require(all(torch.result_type(own, x) == own.dtype for x in others))
            elif node.op == "placeholder" or node in bases:
                raise IrregularError
            last_reads[storage] = max([last_reads[storage], *map(order.__getitem__, node.users)])
        shown = list(filter(self.readers_of, self.places))
        owners = Counter(map(_storage_of, [*shown, *read]))
        for node in shown:
            is_alone = owners[_storage_of(node)] == 1 or _storage_of(node) in last_reads
            require(is_alone or example_of(node)._version == 0)

    def _check_autograd(self) -> None:
        """Autograd passes over an update under `no_grad`, and would stop at its copy."""
        graph = self.steps[0][0].graph
        switches = graph.find_nodes(op="call_function", target=torch._C._set_grad_enabled)
        for node in self.places:
            if switches and node.target in IN_PLACE and _storage_of(node):
                require(not example_of(node).requires_grad)
            # These change what the node's example says of its gradient.
            require(all(x.target not in ("detach_", "requires_grad_") for x in node.users))
