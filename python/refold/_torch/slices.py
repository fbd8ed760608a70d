"""The slices that the steps of an unrolled loop read or assign."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import torch
from torch.fx import Node

from .nodes import example_of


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


@dataclass(frozen=True)
class Slices:
    """A slice of `base` for each step, as one index whose item `place` has them all."""

    base: Node
    index: tuple[Any, ...]
    place: int
    reverses: bool
    width: int | None
    """The size of each slice along that item, unless an int picks it."""

    def _find_dim(self, x: torch.Tensor) -> int:
        """Where `x[index]` has the steps."""
        ahead, rank = self.index[: self.place], len(x[self.index].shape)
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
        shape = self.read(x).movedim(0, -1).shape
        # An assigned value may have fewer dimensions than its place, or leading ones of size 1.
        series = series.movedim(0, -1)[(0,) * (series.ndim - len(shape))]
        whole = series.expand(shape).movedim(-1, dim)
        x[self.index] = whole.flatten(dim, dim + bool(self.width))


def find_slices(picks: Sequence[Pick | None]) -> Slices | None:
    """Succeeds if the picks of the steps are evenly spaced, and do not overlap."""
    given = [x for x in picks if x and picks[0] and x.base is picks[0].base]
    if len(given) < len(picks) or len({len(x.index) for x in given}) > 1:
        return None
    columns = list(zip(*(x.index for x in given), strict=True))
    places = [n for n, items in enumerate(columns) if any(x != items[0] for x in items)]
    if len(places) != 1:
        return None
    starts, widths = list(columns[places[0]]), {None}
    if all(isinstance(x, slice) and x.stop and not x.step for x in starts):
        widths, starts = {x.stop - (x.start or 0) for x in starts}, [x.start or 0 for x in starts]
    if len(widths) > 1 or not all(type(x) is int and x >= 0 for x in starts):
        return None
    (width,), (stride, *others) = widths, {b - a for a, b in pairwise(starts)}
    if others or width not in (None, abs(stride)):
        return None
    index = list(given[0].index)
    index[places[0]] = slice(min(starts), max(starts) + (width or 1), 1 if width else abs(stride))
    return Slices(given[0].base, tuple(index), places[0], stride < 0, width)
