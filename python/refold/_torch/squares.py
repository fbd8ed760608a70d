"""Finding the squares of a graph: tensors that are larger than what they are made from.

The compiler can only avoid storing a square that it sees whole, with all its readers. So no
square should pass from one kernel to the next, or from the forward call to the backward one.
"""

import math
from collections.abc import Collection, Sequence

import torch
from torch.fx import Graph, Node
from torch.fx.experimental.symbolic_shapes import guard_or_false

from .nodes import bodies_of, control_of, hint, is_tensor, kind_of, reach, tensor_inputs, value_of
from .products import WIDE_PRODUCT
from .table import Kind, aten

PRODUCTS = aten.mm.default, aten.bmm.default, WIDE_PRODUCT
FAR = 4
"""A tensor has to be this many times as large, unless it is a product of few terms."""
FEW_TERMS = 128
FAR_FOR_LAYERS = 8
"""The same for a product with a weight, which is mostly cheaper to keep than to compute again."""
GROWTH = 1024
"""The first call is often a short one, so a dynamic size counts as this many times its value."""


def _grown(size: int | torch.SymInt) -> int:
    if isinstance(size, int) or not size.node.has_hint():
        return hint(size)
    values, extent = size.node.shape_env.backed_var_to_val, size.node.expr
    grown = extent.xreplace({symbol: values[symbol] * GROWTH for symbol in extent.free_symbols})
    return max(hint(size), int(grown))


def _series_of(scan: Node) -> Sequence[Node]:
    series: Sequence[Node] = scan.args[2]
    return series


def _records_without_weights(control: Node, result: Node) -> bool:
    """Whether `result` has a value of each step of a scan, which is no layer such as an LSTM."""
    if control.target is not torch.ops.higher_order.scan or result.args[1] < len(control.args[1]):
        return False
    placeholders = bodies_of(control)[0].graph.find_nodes(op="placeholder")
    weights = placeholders[len(control.args[1]) + len(control.args[2]) :]
    views = reach(filter(is_tensor, weights), lambda x: (y for y in x.users if is_copy(y)))
    return all(kind_of(user) != Kind.CONTRACTION for x in views for user in x.users)


def is_copy(node: Node) -> bool:
    return kind_of(node) == Kind.VIEW or node.target is aten.clone.default


class Squares:
    def __init__(self, graph: Graph, weights: Collection[Node] = (), guards: bool = False) -> None:
        """With `guards`, the graph is compiled again once a dynamic product becomes a square."""
        self._guards, self._weights = guards, set(weights)
        self._sizes: dict[Node, int] = {}
        self._stored: dict[Node, int] = {}
        """A view may repeat its elements."""
        self._given: set[Node] = set()
        """What takes no reduction to compute, as a mask or a bias does not."""
        self._costly: set[Node] = set()
        self._sources: dict[Node, int] = {}
        """For each square, the size of what it is made from."""
        for node in filter(is_tensor, graph.nodes):
            self._add(node)

    def __contains__(self, node: Node) -> bool:
        return node in self._sources

    def is_costly(self, node: Node) -> bool:
        """Whether it is a square that takes a reduction to compute."""
        return node in self._costly

    def is_far(self, node: Node) -> bool:
        return node in self and self._sizes[node] >= FAR * self._sources[node]

    def _add(self, node: Node) -> None:
        kind, operands = kind_of(node), tensor_inputs(node)
        size = self._sizes[node] = math.prod(map(_grown, value_of(node).shape))
        read = sum(self._stored[x] for x in operands)
        self._stored[node] = min(read, size) if kind == Kind.VIEW else size
        made_from = sum(self._sources.get(x, self._stored[x]) for x in operands)
        is_map = kind in (Kind.VIEW, Kind.MAP)
        if (is_map or not operands) and self._given.issuperset(operands):
            self._given.add(node)
        if is_map and operands and self._weights.issuperset(operands):
            self._weights.add(node)

        # An embedding only picks rows of its table.
        computes = kind in (Kind.MAP, Kind.REDUCTION) and node.target != aten.embedding.default
        if is_map and (inherited := self._inherit(node)):
            self._sources[node] = inherited
        elif node.target in (*PRODUCTS, aten.addmm.default):
            if self._outgrows_operands(node, read):
                self._sources[node] = read
        elif (control := control_of(node)) and _records_without_weights(control, node):
            largest = max(self._sources.get(x, self._stored[x]) for x in _series_of(control))
            if size > largest:
                self._sources[node] = largest
        elif computes and size > FAR * max(1, made_from):
            self._sources[node] = max(1, made_from)
        is_sum = not is_map and value_of(node).is_floating_point()
        if node in self and (is_sum or not self._costly.isdisjoint(operands)):
            self._costly.add(node)

    def _inherit(self, node: Node) -> int:
        """What a map of a square is made from, or 0 if it is no square itself."""
        size, operands = self._sizes[node], tensor_inputs(node)
        squares = [x for x in operands if x in self]
        others = [x for x in operands if x not in self and self._stored[x] >= size]
        # A bias of the same size leaves scores a square. The sum of a residual stream and a wide
        # layer is none.
        if others and not (self._given.issuperset(others) and any(map(self.is_costly, squares))):
            return 0
        sources = max((self._sources[x] for x in squares), default=0)
        if squares:
            small = (self._stored[x] for x in operands if FAR * self._stored[x] < size)
            sources = max([sources, *small])
        return sources if size > sources or any(size >= self._sizes[x] for x in squares) else 0

    def _outgrows_operands(self, product: Node, read: int) -> bool:
        operands = product.args[-2:]
        (rows, columns), depth = value_of(product).shape[-2:], value_of(operands[0]).shape[-1]
        least = 1 if hint(depth) <= FEW_TERMS else FAR
        least = least if self._weights.isdisjoint(operands) else FAR_FOR_LAYERS
        if self._sizes[product] > least * read:
            return True
        # The depth may grow too.
        size = rows * columns
        may_guard = self._guards and isinstance(size, torch.SymInt)
        return may_guard and guard_or_false(size > least * depth * (rows + columns))
