"""Finding where narrow weights are decoded for a product.

The compiler moves a decoding into its product. For that it has to see the two in one kernel, and
to know how the terms are packed.
"""

from collections.abc import Iterable
from itertools import filterfalse

import torch
from torch._guards import CompileContext
from torch.fx import Node
from torch.fx.experimental.symbolic_shapes import guard_int

from .function import extent_of
from .hints import is_marked
from .nodes import kind_of, reach, size_of, tensor_inputs, value_of
from .scalars import is_small_float
from .squares import PRODUCTS, is_copy
from .table import Kind, aten

LEAST_GROUP, MOST_CODES_IN_WORD = 8, 16
"""How many weights share a scale, and how many an integer holds."""
SPARE_GRAPHS = 2
"""Dynamo's last graphs for a function serve any width, for one row and for many."""


def _holds_codes(node: Node) -> bool:
    dtype = value_of(node).dtype
    is_integer = not (dtype.is_floating_point or dtype.is_complex or dtype == torch.bool)
    return is_integer or is_small_float(dtype)


def find_decoding(factor: Node) -> set[Node]:
    """The maps that make a product's factor from narrower codes and from scales, if any do."""
    copies = reach([factor], lambda x: tensor_inputs(x)[:1] if is_copy(x) else ())
    (weights,) = (x for x in copies if not is_copy(x))
    size = size_of(weights)

    def is_small(node: Node) -> bool:
        if _holds_codes(node):
            return MOST_CODES_IN_WORD * size_of(node) < size
        return LEAST_GROUP * size_of(node) <= size

    def is_map(node: Node) -> bool:
        return kind_of(node) in (Kind.VIEW, Kind.MAP)

    large = reach([weights], lambda x: filterfalse(is_small, tensor_inputs(x)) if is_map(x) else ())
    sources = [x for x in large if not is_map(x)]
    read = sum(size_of(x) * value_of(x).itemsize for x in sources)
    is_narrower = 0 < read < size * value_of(weights).itemsize
    if is_narrower and all(_holds_codes(x) for x in sources):
        return copies | large.difference(sources)
    return set()


def _find_packed_widths(factor: Node, dim: int) -> list[torch.SymInt]:
    """The dynamic sizes that say how the terms along `dim` fall into words and groups.

    There are none unless the decoding splits the terms. So the length of a cache stays dynamic.
    """
    others = list(map(extent_of, value_of(factor).shape))
    terms = others.pop(dim)
    if terms.is_number:
        return []
    tensors = {x for node in find_decoding(factor) for x in (node, *tensor_inputs(node))}
    sizes = {extent_of(n): n for x in sorted(tensors) for n in value_of(x).shape}
    # Under `dynamic=True`, a square's rows and terms have one symbol.
    free = {x for extent in others for x in extent.free_symbols} - terms.free_symbols
    widths = {x: n for x, n in sizes.items() if x.free_symbols and free.isdisjoint(x.free_symbols)}
    if not any(x != terms and x.free_symbols & terms.free_symbols for x in widths):
        return []
    return list(widths.values())


def fix_packed_widths(nodes: Iterable[Node]) -> None:
    """Guards those sizes in each product among `nodes`."""
    graph = CompileContext.current_compile_id()
    earlier = (graph and graph.frame_compile_id) or 0
    if earlier + SPARE_GRAPHS >= torch._dynamo.config.recompile_limit:
        return
    for node in nodes:
        if node.target in (*PRODUCTS, aten.addmm.default):
            left, right = node.args[-2:]
            if widths := _find_packed_widths(left, -1) + _find_packed_widths(right, -2):
                # The other factor may spell the count of terms otherwise.
                for n in *widths, value_of(left).shape[-1], value_of(right).shape[-2]:
                    if isinstance(n, torch.SymInt) and n.node.has_hint() and not is_marked(n):
                        guard_int(n)
