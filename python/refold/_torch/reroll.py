"""Rolling a Python loop that Dynamo has unrolled up into a `scan`.

Each operand of a step has to be one of four things: the same node in every step, a node of the
same step, a node of the step before, which makes it a state, or the next slice of a tensor.
"""

import operator
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import Any

import torch
from torch.fx import Graph, GraphModule, Node
from torch.fx.experimental.proxy_tensor import make_fx
from torch.fx.node import map_arg

from .decompositions import decompositions
from .nodes import is_tensor, kind_of, memory_order
from .periods import FEWEST_STEPS, Pick, example_of, find_periods, layout_of, pick_of
from .scans import attach, run_scan
from .simplify import simplify

FEWEST_ITERATIONS = 64
"""A loop that reads no slices is better left unrolled while it is short, since its steps fuse."""
IN_PLACE = {
    operator.iadd: operator.add,
    operator.isub: operator.sub,
    operator.imul: operator.mul,
    operator.itruediv: operator.truediv,
}


class _IrregularError(Exception):
    """The steps are no loop that a scan can run."""


def _require(condition: object) -> None:
    if not condition:
        raise _IrregularError


@dataclass(frozen=True)
class _Slices:
    """A slice of `base` for each step, as one index whose item `place` has them all."""

    base: Node
    index: tuple[Any, ...]
    place: int
    reverses: bool
    width: int | None
    """The size of each slice along that item, unless an int picks it."""

    def _find_dim(self, x: torch.Tensor) -> int:
        """Where `x[index]` has the steps."""
        ahead, rank = self.index[: self.place], x[self.index].ndim
        if ... in ahead:
            return rank - sum(not isinstance(item, int) for item in self.index[self.place :])
        return sum(not isinstance(item, int) for item in ahead)

    def read(self, x: torch.Tensor) -> torch.Tensor:
        """Has the steps first."""
        dim, x = self._find_dim(x), x[self.index]
        series = (x.unflatten(dim, (-1, self.width)) if self.width else x).movedim(dim, 0)
        return series.flip(0) if self.reverses else series

    def write(self, x: torch.Tensor, series: torch.Tensor) -> None:
        dim, series = self._find_dim(x), series.flip(0) if self.reverses else series
        whole = series.movedim(0, -1).expand(self.read(x).movedim(0, -1).shape).movedim(-1, dim)
        x[self.index] = whole.flatten(dim, dim + bool(self.width))


def _find_slices(picks: Sequence[Pick | None]) -> _Slices:
    given = [x for x in picks if x and picks[0] and x.base is picks[0].base]
    _require(len(given) == len(picks) and len({len(x.index) for x in given}) == 1)
    columns = list(zip(*(x.index for x in given), strict=True))
    places = [n for n, items in enumerate(columns) if any(x != items[0] for x in items)]
    _require(len(places) == 1)
    starts, width = list(columns[places[0]]), None
    if isinstance(starts[0], slice):
        _require(all(isinstance(x, slice) and x.stop and not x.step for x in starts))
        widths, starts = {x.stop - (x.start or 0) for x in starts}, [x.start or 0 for x in starts]
        width = widths.pop()
        _require(not widths)
    _require(all(type(x) is int and x >= 0 for x in starts))
    (stride, *others) = {b - a for a, b in pairwise(starts)}
    _require(not others and width in (None, abs(stride)))
    index = list(given[0].index)
    index[places[0]] = slice(min(starts), max(starts) + (width or 1), 1 if width else abs(stride))
    return _Slices(given[0].base, tuple(index), places[0], stride < 0, width)


def _operands(node: Node) -> list[Node]:
    found: list[Node] = []
    map_arg((node.args, node.kwargs), found.append)
    return found


def _storage_of(node: Node) -> int | None:
    value = example_of(node)
    return value.untyped_storage()._cdata if isinstance(value, torch.Tensor) else None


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


def _with_strides(x: torch.Tensor, order: Sequence[int]) -> torch.Tensor:
    """A view of the value may follow, which needs the order of dimensions that it had."""
    copy = x.permute(order).clone(memory_format=torch.contiguous_format)
    return copy.movedim(tuple(range(x.ndim)), tuple(order))


class _Loop:
    """Analyses the steps, and raises _IrregularError before it changes anything."""

    def __init__(self, steps: Sequence[Sequence[Node]]) -> None:
        self.steps = steps
        self.places = {x: (t, n) for t, step in enumerate(steps) for n, x in enumerate(step)}
        self.body = Graph()
        self.copies: dict[int, Node] = {}
        """For each place in a step, its node of the body."""
        self.states: dict[tuple[int, Node], Node] = {}
        """By the place that computes one, and its initial value."""
        self.series: list[tuple[_Slices, Node, Node]] = []
        """Each with its parameter, and its first slice."""
        self.constants: dict[Node, Node] = {}
        self.writes: dict[int, _Slices] = {}
        for place, nodes in enumerate(zip(*steps, strict=True)):
            self._add(place, nodes)
        _require(self.states and (self.series or len(steps) >= FEWEST_ITERATIONS))

        self.outputs = list(self.writes)
        carried = {place for place, _ in self.states}
        for node, (step, place) in self.places.items():
            is_state = step == len(steps) - 1 and place in carried
            if self._readers_of(node) and not is_state and place not in self.outputs:
                _require(isinstance(example_of(node), torch.Tensor))
                self.outputs.append(place)
        self._check_memory()
        self._finish_body()

    def _readers_of(self, node: Node) -> list[Node]:
        return [x for x in node.users if x not in self.places]

    def _add(self, place: int, nodes: Sequence[Node]) -> None:
        first, columns = nodes[0], list(zip(*map(_operands, nodes), strict=True))
        picks = list(map(pick_of, nodes))
        moves = picks[0] and any(not x or x.index != picks[0].index for x in picks)
        if first.target is operator.setitem:
            _require(isinstance(first.args[2], Node) and len(columns) == 2)
            self.writes[place] = _find_slices(picks)
            _require(self.writes[place].base not in self.places)
            self.copies[place] = self._find_operand(columns[1])
        elif moves:
            self.copies[place] = self._add_series(nodes)
        else:
            operands = iter(list(map(self._find_operand, columns)))
            self.copies[place] = self.body.node_copy(first, lambda _: next(operands))
            self.copies[place].target = IN_PLACE.get(first.target, first.target)

    def _add_series(self, nodes: Sequence[Node]) -> Node:
        slices = _find_slices(list(map(pick_of, nodes)))
        _require(slices.base not in self.places and len(set(map(layout_of, nodes))) == 1)
        for known, parameter, _ in self.series:
            if known == slices:
                return parameter
        self.series.append((slices, self.body.placeholder(nodes[0].name), nodes[0]))
        return self.series[-1][1]

    def _find_operand(self, nodes: Sequence[Node]) -> Node:
        """The node of the body that stands for one of `nodes` in each step."""
        first, places = nodes[0], [self.places.get(x) for x in nodes]
        if not any(places):
            if any(x is not first for x in nodes):
                return self._add_series(nodes)
            if first not in self.constants:
                _require(isinstance(example_of(first), torch.Tensor | torch.SymInt))
                self.constants[first] = self.body.placeholder(first.name)
            return self.constants[first]
        place, delay = (places[-1] or (0, -1))[1], int(not places[0])
        _require(places[delay:] == [(t, place) for t in range(len(nodes) - delay)])
        if not delay:
            return self.copies[place]
        _require(isinstance(example_of(first), torch.Tensor))
        _require(layout_of(first) == layout_of(nodes[1]))
        if (place, first) not in self.states:
            self.states[place, first] = self.body.placeholder(first.name)
        return self.states[place, first]

    def _check_memory(self) -> None:
        """A scan copies, so nothing may see the difference between a tensor and its copy."""
        graph = self.steps[0][0].graph
        order = {node: position for position, node in enumerate(graph.nodes)}
        written = [_storage_of(x.base) for x in self.writes.values()]
        read = [*self.constants, *(x.base for x, _, _ in self.series), *(x for _, x in self.states)]
        _require(len(set(written)) == len(written))
        _require(set(written).isdisjoint(map(_storage_of, read)))

        updates = [x for x in self.places if x.target in IN_PLACE and _storage_of(x)]
        last_reads = dict.fromkeys(map(_storage_of, updates), 0)
        for node in graph.nodes:
            if (storage := _storage_of(node)) not in last_reads:
                continue
            if node.target in IN_PLACE and node in self.places:
                _require(last_reads[storage] <= order[node] and node.args[0] not in self.constants)
                _require(example_of(node).dtype == torch.result_type(*map_arg(node.args, example_of)))
            elif node.op == "placeholder" or any(x.base is node for x, _, _ in self.series):
                raise _IrregularError
            last_reads[storage] = max([last_reads[storage], *map(order.__getitem__, node.users)])
        shown = list(filter(self._readers_of, self.places))
        owners = Counter(map(_storage_of, [*shown, *read]))
        for node in shown:
            is_alone = owners[_storage_of(node)] == 1 or _storage_of(node) in last_reads
            _require(is_alone or example_of(node)._version == 0)

    def _finish_body(self) -> None:
        parameters = [*self.states.values(), *(x for _, x, _ in self.series)]
        if not self.series:
            parameters.append(self.body.placeholder("count"))
        for parameter in reversed([*parameters, *self.constants.values()]):
            next(iter(self.body.nodes)).prepend(parameter)
        results = [*(place for place, _ in self.states), *self.outputs]
        self.body.output([self.copies[place] for place in results])

        # A step that PyTorch has to help with would take the whole loop from the compiler.
        firsts = [x for _, _, x in self.series] or [next(iter(self.states))[1]]
        examples = list(map(example_of, [*(x for _, x in self.states), *firsts, *self.constants]))
        with examples[0].fake_mode, torch.no_grad():
            copies = [x.clone() if torch.is_tensor(x) else x for x in examples]
            step = make_fx(GraphModule(torch.nn.Module(), self.body))(*copies)
            traced = make_fx(torch.func.functionalize(step), decompositions())(*copies).graph
        simplify(traced)
        for node in filter(is_tensor, traced.nodes):
            _require(node.op != "call_function" or kind_of(node))

    def replace(self, root: GraphModule) -> None:
        graph, last = root.graph, self.steps[-1]
        with graph.inserting_before(last[-1].next):
            series = [graph.call_function(x.read, (x.base,)) for x, _, _ in self.series]
            inits = [x for _, x in self.states]
            if not series:
                where = {"device": example_of(inits[0]).device}
                series = [graph.call_function(torch.arange, (len(self.steps),), where)]
            arguments = attach(root, self.body), inits, series, list(self.constants)
            scan = graph.call_function(run_scan, arguments)
            scan.meta["stack_trace"] = last[next(iter(self.states))[0]].meta.get("stack_trace")
            results = [
                graph.call_function(operator.getitem, (scan, n))
                for n in range(len(inits) + len(self.outputs))
            ]
            stacks = dict(zip(self.outputs, results[len(inits) :], strict=True))
            for place, slices in self.writes.items():
                graph.call_function(slices.write, (slices.base, stacks[place]))
            readers = dict.fromkeys(x for node in self.places for x in self._readers_of(node))
            for reader in readers:
                self._join_series(reader, stacks)
            finals = {last[place]: x for (place, _), x in zip(self.states, results, strict=False)}
            for node, (step, place) in self.places.items():
                if self._readers_of(node):
                    value = finals.get(node) or graph.call_method("select", (stacks[place], 0, step))
                    order = memory_order(example_of(node))
                    value = graph.call_function(_with_strides, (value, order))
                    value.meta["example_value"] = example_of(node)
                    node.replace_all_uses_with(value, lambda user: user not in self.places)
        for node in reversed(self.places):
            graph.erase_node(node)

    def _join_series(self, reader: Node, stacks: dict[int, Node]) -> None:
        """Makes a `stack` or a `cat` of the steps' values read their series."""
        if reader.target not in (torch.stack, torch.cat) or not reader.args:
            return
        if not reader.kwargs.keys() <= {"dim"} or not example_of(reader).is_contiguous():
            return

        def run_of(item: tuple[int, Node]) -> object:
            step, place = self.places.get(item[1], (0, -1))
            return (place, step - item[0]) if place in stacks else item

        pieces: list[Any] = []
        for _, items in groupby(enumerate(reader.args[0]), run_of):
            nodes = [node for _, node in items]
            step, place = self.places.get(nodes[0], (0, -1))
            pieces.append((stacks[place], step, step + len(nodes)) if place in stacks else nodes[0])
        dim = reader.kwargs.get("dim", (*reader.args, 0)[1])
        stacks_them = reader.target is torch.stack
        reader.target, reader.args, reader.kwargs = _join, (pieces, stacks_them, dim), {}


def _roll_one(root: GraphModule) -> bool:
    for steps in find_periods(list(root.graph.nodes)):
        # The first step may start from a smaller value than the rest, and the last do more.
        for kept in steps, steps[1:], steps[1:-1]:
            with suppress(_IrregularError):
                _require(len(kept) >= FEWEST_STEPS)
                _Loop(kept).replace(root)
                return True
    return False


def reroll(root: GraphModule) -> None:
    rolled = False
    while _roll_one(root):
        rolled = True
    # Slices that were taken before their loop have no readers now.
    for node in reversed(root.graph.nodes) if rolled else ():
        if not node.users and node.target is not operator.setitem and pick_of(node):
            root.graph.erase_node(node)
