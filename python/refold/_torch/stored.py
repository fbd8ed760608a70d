"""Saying which squares are stored all the same, and why."""

from collections.abc import Collection, Iterator

import torch
from torch.fx import Node

from .._explanation import StoredTensor
from .._remarks import Remark
from .nodes import control_of, kind_of, place_of, reach, size_of, value_of
from .partition import Segment
from .squares import Squares
from .table import Kind

LEAST_BYTES = 1 << 20


def _report(node: Node, squares: Squares, reason: str) -> Iterator[StoredTensor]:
    value = value_of(node)
    size = size_of(node) * value.dtype.itemsize
    if squares.is_far(node) and size >= LEAST_BYTES:
        yield StoredTensor(place_of(node), str(node.target), reason, size)


def explain_remark(remark: Remark, node: Node | None, squares: Squares) -> Iterator[StoredTensor]:
    """A square inside a kernel. Only the graph knows a dynamic size."""
    reason = remark.text.partition("because ")[2]
    if "bytes" in remark.figures:
        place, subject = (place_of(node), str(node.target)) if node else ("<unknown>", "")
        yield StoredTensor(place, subject, reason, remark.figures["bytes"])
    elif node:
        yield from _report(node, squares, reason)


def _takes_elements(user: Node) -> bool:
    return user.op != "output" and not isinstance(value_of(user), torch.SymInt)


def _find_reason(
    node: Node, segment: Segment, compiled: Collection[Node], returned: int | None
) -> str | None:
    views = reach(
        [node], lambda x: (y for y in x.users if y in compiled and kind_of(y) == Kind.VIEW)
    )
    readers = {x for view in views for x in view.users if x not in views and _takes_elements(x)}
    results = list(node.graph.output_node().args[0])
    if outside := sorted(x for x in readers if x not in compiled):
        return f"PyTorch runs {outside[0].target}, which needs all of it"
    if returned is not None and not views.isdisjoint(results[returned:]):
        return "it is saved for the backward pass"
    if not readers.issubset(control_of(x) or x for x in segment.nodes):
        return "another kernel reads it"
    # A result that nothing reads is no intermediate.
    return "the function returns it" if readers else None


def explain_crossings(
    segment: Segment, squares: Squares, compiled: Collection[Node], returned: int | None
) -> Iterator[StoredTensor]:
    """The squares that leave a kernel."""
    for node in filter(squares.is_far, segment.outputs):
        if reason := _find_reason(node, segment, compiled, returned):
            yield from _report(node, squares, reason)
