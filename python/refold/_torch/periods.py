"""Finding where Dynamo has unrolled a Python loop."""

import operator
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch.fx import Node
from torch.fx.node import map_aggregate

from .nodes import hint

FEWEST_STEPS = 8
MOST_PERIODS = 64
"""How many distances between like nodes are tried."""


def example_of(node: Node) -> Any:
    return node.meta.get("example_value")


@dataclass(frozen=True)
class Pick:
    """`base[index]`, however it is spelled. An index is an int, a slice, None or an ellipsis."""

    base: Node
    index: tuple[Any, ...]


def _along(base: Node, dim: int, item: int | slice) -> Pick:
    return Pick(base, (*[slice(None)] * (dim % example_of(base).ndim), item))


def _name_of(node: Node) -> str:
    """Of a method of tensors, or of the function that does the same."""
    functions = torch.select, torch.unbind, torch.split, torch.chunk
    name: str = node.target if node.op == "call_method" else ""
    return node.target.__name__ if node.target in functions else name


def _is_basic(item: Any) -> bool:
    parts = (item.start, item.stop, item.step) if isinstance(item, slice) else (item,)
    return all(x is None or x is ... or type(x) is int for x in parts)


def pick_of(node: Node) -> Pick | None:
    """What the node reads of a tensor, or assigns to."""
    if node.op not in ("call_function", "call_method") or len(node.args) < 2 or node.kwargs:
        return None
    base, item, *rest = node.args
    if not isinstance(base, Node) or example_of(base) is None:
        return None
    if node.target not in (operator.getitem, operator.setitem):
        is_select = _name_of(node) == "select" and all(type(x) is int for x in (item, *rest))
        return _along(base, item, *rest) if is_select else None
    if isinstance(example_of(base), torch.Tensor):
        index = item if isinstance(item, tuple) else (item,)
        return Pick(base, index) if all(map(_is_basic, index)) else None
    name = _name_of(base) if base.op.startswith("call") and type(item) is int else ""
    if name not in ("unbind", "split", "chunk") or example_of(base.args[0]) is None:
        return None
    dim = base.kwargs.get("dim", (*base.args, 0, 0)[1 if name == "unbind" else 2])
    if name == "unbind":
        return _along(base.args[0], dim, item)
    sizes = [x.shape[dim] for x in example_of(base)[: item + 1]]
    if item < 0 or not all(type(x) is int for x in sizes):
        return None
    return _along(base.args[0], dim, slice(sum(sizes[:-1]), sum(sizes)))


def layout_of(node: Node) -> object:
    """What a value has to have in common with its like in another step."""
    value = example_of(node)
    if not isinstance(value, torch.Tensor) or value.layout != torch.strided:
        return type(value)
    return value.dtype, value.device, tuple(map(hint, value.shape))


def _signature(node: Node) -> object:
    """It leaves out which nodes are read, and where a slice lies."""
    if node.op not in ("call_function", "call_method"):
        return node
    is_pick = pick_of(node) is not None
    arguments = map_aggregate(
        (node.args, node.kwargs),
        lambda x: None if isinstance(x, Node) or (is_pick and type(x) is int) else x,
    )
    return node.op, id(node.target) if callable(node.target) else node.target, repr(arguments), layout_of(node)


def find_periods(nodes: Sequence[Node]) -> Iterator[list[Sequence[Node]]]:
    """Runs of like steps, the longest first. A run ends with a whole step, as a loop does."""
    numbers: dict[object, int] = {}
    kinds = [numbers.setdefault(_signature(node), len(numbers)) for node in nodes]
    places, votes = defaultdict(list), defaultdict[int, int](int)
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
