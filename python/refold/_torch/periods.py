"""Finding where Dynamo has unrolled a Python loop."""

import operator
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch.fx import Node
from torch.fx.node import map_aggregate

from .nodes import example_of, hint
from .slices import pick_of

FEWEST_STEPS = 8
MOST_PERIODS = 64
"""How many distances between like nodes are tried."""
ARITHMETIC = [getattr(operator, x) for x in ("add", "sub", "mul", "truediv")]
COMPARISONS = [getattr(operator, x) for x in ("eq", "ne", "lt", "le", "gt", "ge")]


def number_of(node: Node) -> int | float | None:
    """The Python number that an operator combines with a tensor. Steps may differ in it."""
    if node.target not in (*ARITHMETIC, *COMPARISONS):
        return None
    return next((x for x in node.args if type(x) is int or type(x) is float), None)


def layout_of(node: Node) -> object:
    """What a value has to have in common with its like in another step."""
    value = example_of(node)
    if not isinstance(value, torch.Tensor) or value.layout != torch.strided:
        return type(value)
    return value.dtype, value.device, tuple(map(hint, value.shape))


def _signature(node: Node) -> object:
    """It leaves out which nodes are read, where a slice lies, and an operator's number."""
    if node.op not in ("call_function", "call_method"):
        return node
    may_vary = pick_of(node) is not None or number_of(node) is not None

    def blur(x: Any) -> Any:
        return type(x) if isinstance(x, Node) or (may_vary and type(x) in (int, float)) else x

    target = id(node.target) if callable(node.target) else node.target
    return node.op, target, repr(map_aggregate((node.args, node.kwargs), blur)), layout_of(node)


def find_periods(nodes: Sequence[Node]) -> Iterator[list[Sequence[Node]]]:
    """Runs of like steps, the longest first. A run ends with a whole step, as a loop does."""
    numbers: dict[object, int] = {}
    kinds = [numbers.setdefault(_signature(node), len(numbers)) for node in nodes]
    places, votes = defaultdict[int, list[int]](list), defaultdict[int, int](int)
    for position, kind in enumerate(kinds):
        # A step may have several nodes of one kind.
        for earlier in places[kind][-4:]:
            votes[position - earlier] += 1
        places[kind].append(position)

    runs = []
    periods = (x for x in sorted(votes, key=lambda x: -votes[x]) if votes[x] >= FEWEST_STEPS - 1)
    for period, _ in zip(periods, range(MOST_PERIODS), strict=False):
        start = 0
        for end in range(period, len(kinds) + 1):
            if end == len(kinds) or kinds[end] != kinds[end - period]:
                if (steps := (end - start) // period) >= FEWEST_STEPS:
                    runs.append((start - end, period, end - steps * period, end))
                start = end - period + 1
    for _, period, start, end in sorted(runs):
        yield [nodes[first : first + period] for first in range(start, end, period)]
