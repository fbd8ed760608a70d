"""Which nodes go into which kernel.

A *light* node is never stored: each kernel that reads it gets a copy. So a mask that all layers
share is still an index predicate in each, and a narrow weight is decoded beside its product.
The other nodes wait until PyTorch needs one of them. Those that it depends on then form kernels,
cut where a network's layers meet, so that like layers have equal text. No cut passes through a
square, if that can be helped.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

import torch
from torch.fx import Graph, Node

from .nodes import (
    control_of,
    device_of,
    is_tensor,
    kind_of,
    reach,
    size_of,
    tensor_inputs,
    value_of,
)
from .squares import FAR, Squares
from .table import Kind, aten

LONGEST_LAYER = 16
"""In contractions. What stays live for longer is shared by the layers."""
DEAR = aten.cos.default, aten.sin.default
"""These take too long to compute in each layer, as a rotary embedding's would be."""
LEAST_LAYERS = 3


@dataclass(frozen=True)
class Segment:
    nodes: list[Node]
    outputs: list[Node]
    private: frozenset[Node] = frozenset()
    """The outputs that only kernels see."""

    @property
    def device(self) -> torch.device:
        return device_of(self.outputs[0])


def _siblings(node: Node) -> Iterable[Node]:
    """All results of a loop come from one kernel."""
    return control.users if (control := control_of(node)) else ()


def _decodes(node: Node, leaves: set[Node]) -> bool:
    """Whether it is made from an input of bytes and from smaller ones, as a wide weight is."""
    if not leaves or any(x.op != "placeholder" for x in leaves):
        return False
    codes = max(leaves, key=size_of)
    dtype = value_of(codes).dtype
    return dtype.itemsize == 1 and dtype != torch.bool and size_of(node) >= size_of(codes)


def _group_by_device(nodes: Sequence[Node]) -> list[list[Node]]:
    """The CPU's come first, since a GPU's kernel may take their scalars."""
    devices = sorted(set(map(device_of, nodes)), key=str)
    return [[x for x in nodes if device_of(x) == device] for device in devices]


class Partition:
    def __init__(
        self, graph: Graph, compiled: set[Node], steps: Sequence[Node], squares: Squares
    ) -> None:
        """PyTorch runs the `steps` in order, and the views that they need."""
        self._compiled, self._steps, self._squares = compiled, steps, squares
        self._position = {node: position for position, node in enumerate(graph.nodes)}
        self._shown = {self._base(x) for step in steps for x in tensor_inputs(step)}
        self._light: set[Node] = set()
        self._leaves: dict[Node, set[Node]] = {}
        """What a node reads, through light ones."""
        self._readers: dict[Node, set[Node]] = defaultdict(set)
        for node in filter(compiled.__contains__, graph.nodes):
            self._classify(node)
        self._done: set[Node] = set()
        self._later = set(steps)
        """The steps that have not run yet."""

    def _base(self, node: Node) -> Node:
        while node in self._compiled and kind_of(node) == Kind.VIEW:
            node = tensor_inputs(node)[0]
        return node

    def _classify(self, node: Node) -> None:
        kind, inputs = kind_of(node), tensor_inputs(node)
        leaves = self._leaves[node] = set().union(
            *(self._leaves[x] if x in self._light else {x} for x in inputs)
        )
        spreads = kind == Kind.MAP and all(size_of(x) < size_of(node) for x in leaves)
        if spreads and node.target in DEAR:
            spreads = all(FAR * size_of(x) <= size_of(node) for x in leaves)
        is_cheap = spreads or (kind == Kind.MAP and _decodes(node, leaves))
        if kind == Kind.VIEW or (is_cheap and node not in self._shown):
            self._light.add(node)
        else:
            for leaf in leaves:
                self._readers[leaf].add(node)

    def __iter__(self) -> Iterator[Node | Segment]:
        for step in self._steps:
            waiting = self._find_waiting(self._base(x) for x in tensor_inputs(step))
            self._done.update(waiting)
            for nodes in _group_by_device(waiting):
                yield from map(self._segment, self._align(list(self._cut(nodes))))
            self._later.remove(step)
            yield step

    def _find_waiting(self, wanted: Iterable[Node]) -> list[Node]:
        """What `wanted` depends on, and each reader of a square among those that can run now."""

        def sources(nodes: Iterable[Node]) -> list[Node]:
            return self._reach(nodes, self._is_waiting, lambda x: [*self._leaves[x], *_siblings(x)])

        def is_ready(node: Node) -> bool:
            return all(self._leaves[x].isdisjoint(self._later) for x in sources([node]))

        waiting = sources(wanted)
        while readers := {
            reader
            for node in filter(self._squares.__contains__, waiting)
            for reader in self._readers[node].difference(waiting)
            if is_ready(reader)
        }:
            waiting = sources([*waiting, *readers])
        return waiting

    def is_private(self, node: Node) -> bool:
        """Whether only kernels see it, and through no view, so that any strides will do."""
        is_viewed = any(kind_of(user) == Kind.VIEW for user in node.users)
        return node in self._compiled and node not in self._shown and not is_viewed

    def _is_waiting(self, node: Node) -> bool:
        return node in self._compiled and node not in self._done

    def _reach(
        self,
        roots: Iterable[Node],
        admits: Callable[[Node], bool],
        sources: Callable[[Node], Iterable[Node]],
    ) -> list[Node]:
        found = reach(filter(admits, roots), lambda node: filter(admits, sources(node)))
        return sorted(found, key=self._position.__getitem__)

    def _segment(self, nodes: list[Node]) -> Segment:
        own = set(nodes)
        outputs = [node for node in nodes if node in self._shown or not self._readers[node] <= own]
        return Segment(
            self._reach(nodes, lambda x: x in own or x in self._light, tensor_inputs),
            outputs,
            frozenset(outputs) - self._shown,
        )

    def _align(self, pieces: list[list[Node]]) -> list[list[Node]]:
        """Cuts off what the first and the last layer have beyond the others, so all share code."""
        outlines = [tuple((x.target, size_of(x)) for x in piece) for piece in pieces]
        counts = Counter(outlines)
        layers = [outline for outline, count in counts.items() if count >= LEAST_LAYERS]
        aligned: list[list[Node]] = []
        left: list[Node] = []
        for piece, outline in zip(pieces, outlines, strict=True):
            start, end = 0, len(piece)
            for layer in layers if counts[outline] == 1 else ():
                if outline[-len(layer) :] == layer and self._may_cut(piece, end - len(layer)):
                    start = end - len(layer)
                    break
                if outline[: len(layer)] == layer and self._may_cut(piece, len(layer)):
                    end = len(layer)
                    break
            is_layer = counts[outline[start:end]] >= LEAST_LAYERS
            before, own = left + piece[:start], piece[start:end]
            aligned += [before, own] if is_layer else [before + own]
            left = piece[end:]
        return list(filter(None, [*aligned, left]))

    def _may_cut(self, nodes: list[Node], position: int) -> bool:
        later = set(nodes[position:])
        return not any(
            (x in self._squares and later & self._readers[x]) or later.intersection(_siblings(x))
            for x in nodes[:position]
        )

    def _cut(self, nodes: list[Node]) -> Iterator[list[Node]]:
        index = {node: n for n, node in enumerate(nodes)}
        last = {
            node: max((index.get(x, 0) for x in self._readers[node]), default=0) for node in nodes
        }
        work = [0, *accumulate(kind_of(node) == Kind.CONTRACTION for node in nodes)]
        start, largest, live = 0, 0, set[Node]()
        for n, node in enumerate(nodes):
            outside = (x for x in self._leaves[node] if index.get(x, -1) < start and is_tensor(x))
            largest = max([largest, *map(size_of, outside)])
            if node.target is aten.convolution.default:
                largest = max(largest, size_of(node))
            live = {x for x in live | {node} if last[x] > n}
            passing = [x for x in live if work[last[x] + 1] - work[index[x]] <= LONGEST_LAYER]
            so_far, to_come = work[n + 1] - work[start], work[-1] - work[n + 1]
            # A residual connection has several readers. Scores are larger than their inputs.
            meets = passing == [node] and len(self._readers[node]) > 1 and so_far > 1 and to_come
            is_narrow = all(size_of(x) <= largest and x not in self._squares for x in live)
            is_last = all(index[x] <= n for x in _siblings(node))
            if is_narrow and is_last and (meets or so_far > LONGEST_LAYER):
                yield nodes[start : n + 1]
                start, largest = n + 1, 0
        if start < len(nodes):
            yield nodes[start:]
