"""A formula as a graph of tensors whose axes have names, and broadcast by them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from helpers.arrays import bfloat16

FLOATS = {"f32": np.float32, "f64": np.float64, "f16": np.float16, "bf16": bfloat16}
DTYPES = FLOATS | {"i64": np.int64, "i32": np.int32, "i8": np.int8, "i1": np.bool_}
COMPARISONS = {"eq": "eq", "ne": "ne", "lt": "gt", "le": "ge", "gt": "lt", "ge": "le"}
"""Each with its mirror image."""


class Axis(NamedTuple):
    name: str
    sizes: tuple
    """The extent in each call of the kernel."""
    dynamic: bool = False
    origin: tuple | None = None
    """(axis, a, b), if the extent is that of `axis`, plus a, over b."""

    def derived(self, name, plus=0, over=1):
        sizes = tuple((n + plus) // over for n in self.sizes)
        return Axis(name, sizes, self.dynamic, (self, plus, over))

    @property
    def root(self):
        """The first axis that has this extent by definition."""
        return self.origin[0].root if self.origin and self.origin[1:] == (0, 1) else self


class Linear(NamedTuple):
    """An index: `offset` plus the axes times their coefficients, once padded by `low`."""

    terms: dict
    offset: int = 0
    low: int = 0
    high: int = 0


@dataclass(eq=False)
class Node:
    op: str
    args: tuple
    axes: tuple
    type: str
    detail: object = None
    least: float = -np.inf
    most: float = np.inf
    """Limits that no rounding can cross, as a sum of weights is at least 1."""
    is_pivot: bool = False
    """A maximum that only keeps exponentials in range, and that libraries do not differentiate."""

    def as_pivot(self):
        self.is_pivot = True
        return self

    def within(self, least=-np.inf, most=np.inf):
        self.least, self.most = least, most
        return self

    def __neg__(self):
        return apply("neg", self)

    def __invert__(self):
        return apply("xor", self, True)

    def to(self, type):
        return self if type == self.type else Node("cast", (self,), self.axes, type)

    def broadcast(self, axes):
        return self if len(axes) == len(self.axes) else Node("broadcast", (self,), axes, self.type)

    def reduce(self, combiner, *axes, start=None):
        """Folds `axes` away. Each must be an axis of this node."""
        kept = tuple(axis for axis in self.axes if axis not in axes)
        args = (self,) if start is None else (self, lift(start, self.type))
        return Node("reduce", args, kept, self.type, (combiner, axes))

    def sum(self, *axes):
        return self.reduce("add", *axes)

    def at(self, indices, fill=0):
        """Reads some axes at other axes, or at `Linear` indices."""
        indices = {a: i if isinstance(i, Linear) else Linear({i: 1}) for a, i in indices.items()}
        indices = {axis: indices.get(axis, Linear({axis: 1})) for axis in self.axes}
        axes = union(index.terms for index in indices.values())
        return Node("view", (self,), axes, self.type, (indices, fill))

    def gather(self, axis, positions):
        axes = union([[a for a in self.axes if a != axis], positions.axes])
        return Node("gather", (self, positions), axes, self.type, axis)

    def spread(self, axis, wider):
        """Puts zeros between the elements along `axis`, which becomes `wider`."""
        axes = tuple(wider if a == axis else a for a in self.axes)
        return Node("spread", (self,), axes, self.type, (axis, wider))


def union(lists):
    return tuple(dict.fromkeys(axis for axes in lists for axis in axes))


def lift(value, type):
    return value if isinstance(value, Node) else table((), type, value)


def table(axes, type, values):
    with np.errstate(over="ignore"):
        return Node("table", (), tuple(axes), type, np.asarray(values).astype(DTYPES[type]))


def index(axis):
    return Node("index", (), (axis,), "i32")


def extent(axis, type):
    if axis.dynamic:
        return Node("extent", (), (), "i32", axis).to(type)
    return lift(axis.sizes[0], type)


def apply(op, *args):
    type = next(arg.type for arg in args if isinstance(arg, Node))
    args = tuple(lift(arg, type) for arg in args)
    return Node(op, args, union(arg.axes for arg in args), "i1" if op in COMPARISONS else type)


def where(condition, a, b, type=None):
    type = type or (a if isinstance(a, Node) else b).type
    args = condition, lift(a, type), lift(b, type)
    return Node("select", args, union(arg.axes for arg in args), type)


def joined(first, second, whole):
    """Concatenates two pairs of a node and one of its axes, along the new axis `whole`."""
    nodes, parts = zip(first, second, strict=True)
    others = [axis for axis in union(node.axes for node in nodes) if axis not in parts]
    args = tuple(node.broadcast((*others, axis)) for node, axis in (first, second))
    return Node("concat", args, (*others, whole), nodes[0].type, (parts, whole))


def square_of_sum(x):
    """`approximate` multiplies this out in f32, so its error is relative to the absolute terms."""
    product = x * x
    product.detail = "multiplied out"
    return product


def dot(a, b, *axes, start=None):
    """A sum of products that is one op in every spelling."""
    product = a * b
    product.detail = "inlined"
    return product.reduce("add", *axes, start=start)


for _op in "add", "sub", "mul", "and", "or", "div", "lt", "le", "gt", "ge":
    _name = _op.replace("div", "truediv")
    setattr(Node, f"__{_name}__", lambda a, b, op=_op: apply(op, a, b))
    if _op not in COMPARISONS:
        setattr(Node, f"__r{_name}__", lambda a, b, op=_op: apply(op, b, a))


def nodes_of(results):
    """Each node comes after its arguments."""
    found = {}

    def visit(node):
        if node not in found:
            for arg in node.args:
                visit(arg)
            found[node] = None

    for result in results:
        visit(result)
    return list(found)


class Formula(NamedTuple):
    inputs: list
    results: list
    layouts: list
    """The order of each result's axes."""
