"""Lowering equal segments once."""

from collections.abc import Collection
from dataclasses import replace

from torch.fx import Node
from torch.fx.node import map_arg

from .lowering import Constants, Source, Summaries, lower
from .nodes import OVERWRITES, WEIGHT, kind_of, tensor_inputs
from .partition import Segment
from .table import Kind


class Layers:
    def __init__(self, constants: Constants, repeated: Collection[Node]) -> None:
        self._constants, self._repeated = constants, repeated
        self._summaries = Summaries()
        self._lowered: dict[object, tuple[Source, list[Node]]] = {}
        """With the nodes of the first such segment, and those that it reads."""

    def lower(self, segment: Segment) -> Source:
        key, nodes = self._describe(segment)
        if key not in self._lowered:
            source = lower(segment.nodes, segment.outputs, self._constants, self._repeated)
            self._lowered[key] = source, nodes
        source, firsts = self._lowered[key]
        own = dict(zip(firsts, nodes, strict=True))
        origins = {line: own[node] for line, node in source.origins.items()}
        return replace(source, inputs=[own[x] for x in source.inputs], origins=origins)

    def _describe(self, segment: Segment) -> tuple[object, list[Node]]:
        """All that lowering can see, with each node as its position in the list."""
        numbers = {node: n for n, node in enumerate(segment.nodes)}

        def number(node: Node) -> str:
            return f"%{numbers.setdefault(node, len(numbers))}"

        ops = [
            (x.target, repr(map_arg((x.args, x.kwargs), number)), x in self._repeated)
            for x in segment.nodes
        ]
        # The result of a loop reads the loop's operands.
        for source in (source for x in segment.nodes for source in tensor_inputs(x)):
            number(source)
        outputs = [(numbers[x], numbers.get(x.meta.get(OVERWRITES))) for x in segment.outputs]
        values = tuple(map(self._describe_value, numbers))
        return (*ops, *outputs, values), list(numbers)

    def _describe_value(self, node: Node) -> object:
        # The text has a constant's elements, and a loop's body.
        if node in self._constants or kind_of(node) == Kind.CONTROL:
            return node
        summary = self._summaries.of(node)
        if node.op != "call_function":
            return summary, WEIGHT in node.meta
        # A rule may ask where an operand comes from, such as whether it is a range.
        is_source = not tensor_inputs(node)
        given = is_source and repr(map_arg((node.args, node.kwargs), self._summaries.of))
        return summary, node.target, given
