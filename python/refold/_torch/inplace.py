"""Writing an input where it lies: all of it, or a piece such as one token of a cache.

AOTAutograd computes a changed input whole, and copies it back after the call. If the result is the
input itself, that copy does nothing.
"""

import sys
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch.fx import Graph, Node
from torch.fx.node import map_arg

from .function import extent_of
from .nodes import OVERWRITES, kind_of, long_dims, reach, tensor_inputs, value_of
from .scalars import TYPES
from .table import Kind, aten


def write_slice(x: torch.Tensor, piece: torch.Tensor, *where: Any) -> torch.Tensor:
    aten.slice(x, *where).copy_(piece)
    return x


def write_row(x: torch.Tensor, piece: torch.Tensor, dim: int, position: int) -> torch.Tensor:
    x.select(dim, position).copy_(piece)
    return x


IN_PLACE = {
    aten.index_add.default: aten.index_add_.default,
    aten.index_copy.default: aten.index_copy_.default,
    aten.index_fill.int_Scalar: aten.index_fill_.int_Scalar,
    aten.index_put.default: aten.index_put_.default,
    aten.select_scatter.default: write_row,
    aten.slice_scatter.default: write_slice,
}


def _drop_whole_slices(graph: Graph) -> None:
    """With dynamic sizes, each `:` of an assignment is a slice and a write of its own."""
    whole = (0, sys.maxsize)
    for node in graph.find_nodes(op="call_function", target=aten.slice.Tensor):
        if node.args[2:] == whole and graph.output_node() not in node.users:
            node.replace_all_uses_with(node.args[0])
            graph.erase_node(node)
    for node in graph.find_nodes(op="call_function", target=aten.slice_scatter.default):
        piece = node.args[1]
        is_fresh = piece.target in IN_PLACE and len(piece.users) == 1
        if node.args[3:] == whole and is_fresh and _are_laid_out_alike(node, piece):
            node.replace_all_uses_with(piece)
            graph.erase_node(node)


def _are_laid_out_alike(*nodes: Node) -> bool:
    values = map(value_of, nodes)
    return len({(x.dtype, *map(extent_of, (*x.stride(), x.storage_offset()))) for x in values}) == 1


def _base(node: Node) -> Node:
    while kind_of(node) == Kind.VIEW:
        node = tensor_inputs(node)[0]
    return node


def _find_users(node: Node) -> list[Node]:
    """Those that take more than its size."""
    return [user for user in node.users if not isinstance(value_of(user), torch.SymInt)]


def _find_aliases(node: Node) -> set[Node]:
    """An op outside the table may return a view."""
    return reach([node], lambda x: (y for y in _find_users(x) if kind_of(y) in (Kind.VIEW, None)))


def _find_readers(node: Node) -> set[Node]:
    """What reads the node, directly or through views."""
    views = reach([node], lambda x: (y for y in x.users if kind_of(y) == Kind.VIEW))
    return {user for view in views for user in _find_users(view)} - views


def _may_overwrite(old: Node, new: Node, results: Sequence[Any]) -> bool:
    if new.target not in IN_PLACE or new.args[0] is not old or new.kwargs:
        return False
    operands: list[Node] = []
    map_arg(new.args[1:], lambda node: operands.append(_base(node)))
    # Only what is stored before the write may read the old elements.
    stored = {node for node in operands if kind_of(node) == Kind.MAP}
    aliases = _find_aliases(new)
    return (
        _are_laid_out_alike(old, new)
        and old not in operands
        and _find_readers(old) <= {new, *stored}
        and sum(result in aliases for result in results) == 1
    )


def _may_replace(old: Node, new: Node, results: Sequence[Any]) -> bool:
    """Whether the new value would fit in the place of the old one, and is returned only as that."""
    before, after = value_of(old), value_of(new)
    if kind_of(new) in (None, Kind.VIEW) or before.layout != torch.strided:
        return False
    layouts = {
        (x.dtype, *map(extent_of, (*x.shape, *map(x.stride, long_dims(after)))))
        for x in (before, after)
    }
    aliases = _find_aliases(new)
    return len(layouts) == 1 and sum(result in aliases for result in results) == 1


def _scatters_rows(old: Node, new: Node) -> bool:
    """Whether a CPU's kernel would write only the rows that change, as it does for a cache."""
    if new.target is aten.index_copy.default:
        dim = new.args[1]
    elif new.target is aten.index_put.default and not any(new.args[3:]):
        *plain, indices = new.args[1]
        if any(plain) or value_of(indices).dtype != torch.int64:
            return False
        dim = len(plain)
    else:
        return False
    value = value_of(old)
    dims = long_dims(value)
    # With other dimensions, the scatter's operand would be reshaped or transposed first.
    has_rows = dims == sorted(dims) and dims[-2:-1] == [dim % max(1, value.ndim)]
    return has_rows and value.is_cpu and value.dtype in TYPES and _find_readers(old) == {new}


def write_in_place(graph: Graph, changed: Mapping[int, bool]) -> None:
    """The graph's first results are the new values of the inputs at the `changed` positions.

    Each position has whether only the input's elements change.
    """
    _drop_whole_slices(graph)
    placeholders, results = graph.find_nodes(op="placeholder"), graph.output_node().args[0]
    for position, new in zip(changed, results, strict=False):
        old = placeholders[position]
        fits = changed[position] and _may_replace(old, new, results)
        if _may_overwrite(old, new, results) and not (fits and _scatters_rows(old, new)):
            new.target = IN_PLACE[new.target]
        elif fits:
            new.meta[OVERWRITES] = old
