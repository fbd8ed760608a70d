"""What Dynamo knows of the dynamic sizes, in the words of `refold.extents`."""

from collections.abc import Iterable, Sequence
from typing import Any
from weakref import WeakKeyDictionary

import sympy
import torch
from torch.fx import GraphModule
from torch.fx.experimental.symbolic_shapes import ShapeEnv, guard_int

from .function import Extent, extent_of
from .nodes import example_of

FEW = 16
MARKS = "_dynamo_dynamic_indices", "_dynamo_weak_dynamic_indices"
CONVOLUTIONS = (
    torch.conv1d,
    torch.conv2d,
    torch.conv3d,
    torch.conv_transpose1d,
    torch.conv_transpose2d,
    torch.conv_transpose3d,
)

_widths: WeakKeyDictionary[ShapeEnv, set[Extent]] = WeakKeyDictionary()
"""The sizes that are expected to stay as they were traced. Both passes of a graph share them."""
_marked: WeakKeyDictionary[ShapeEnv, set[Extent]] = WeakKeyDictionary()
"""The sizes that the user wants dynamic. Dynamo refuses a guard that fixes one."""


def is_marked(size: torch.SymInt) -> bool:
    marked = _marked.get(size.node.shape_env, ())
    return any(extent_of(size).has(*size.node.shape_env.replace(x).free_symbols) for x in marked)


def note_widths(module: GraphModule, examples: Sequence[Any]) -> set[Extent]:
    """`dynamic=True` also frees the length of each row, such as a head, which hardly ever changes.

    It frees a convolution's filter too. Only a static one compiles, so that gets a guard.
    Otherwise a size is only dynamic if the user has marked it, or Dynamo has seen it change.
    """
    widths, marked, environment = set(), set(), None
    for node, given in zip(module.graph.find_nodes(op="placeholder"), examples, strict=False):
        if isinstance(x := example_of(node), torch.Tensor) and not x.is_nested:
            environment = x.fake_mode.shape_env if hasattr(x, "fake_mode") else environment
            marked |= {extent_of(x.shape[d]) for mark in MARKS for d in getattr(given, mark, ())}
            if x.ndim > 1 and x.is_floating_point():
                widths.add(extent_of(x.shape[-1]))
    if environment:
        _marked[environment] = marked
    if torch._dynamo.config.assume_static_by_default:
        return set()
    if environment:
        _widths[environment] = widths - marked
    for node in module.graph.nodes:
        if node.target in CONVOLUTIONS:
            filters = node.args[1] if len(node.args) > 1 else node.kwargs["weight"]
            for size in example_of(filters).shape:
                if extent_of(size).free_symbols.isdisjoint(marked):
                    guard_int(size)
    return widths - marked


def _round_up(size: int) -> int:
    """Graphs that were traced at like sizes get one text, and so meet in the cache."""
    return size if size <= FEW else 1 << (size - 1).bit_length()


class Hints:
    """Describes the sizes of the graph that `tensors` belong to."""

    def __init__(self, tensors: Iterable[torch.Tensor]) -> None:
        sizes = (size for x in tensors for size in x.shape if isinstance(size, torch.SymInt))
        self._environment = next((size.node.shape_env for size in sizes), None)

    def describe(self, extent: Extent) -> str:
        """The entries of the dictionary for one extent."""
        environment = self._environment
        if not environment or extent.is_number:
            return ""
        size = extent.xreplace(environment.backed_var_to_val)
        if not isinstance(size, sympy.Integer) or size < 1:
            return ""
        if extent.free_symbols <= _widths.get(environment, set()):
            return f"expect = {size}"
        entries = [f"hint = {_round_up(int(size))}"]
        if limits := environment.var_to_range.get(extent):
            # Every size is at least 2, since Dynamo sets 0 and 1 apart.
            if limits.lower.is_Integer and limits.lower > 2:
                entries.append(f"min = {limits.lower}")
            if limits.upper.is_Integer and limits.lower >= 0 and limits.upper < 2**31:
                entries.append(f"max = {limits.upper}")
        return ", ".join(entries)
