"""Reverse-mode differentiation of a formula, op by op, in the spellings of PyTorch and of JAX."""

import math
from collections import defaultdict
from functools import reduce
from operator import add

from .graph import FLOATS, Linear, apply, dot, index, nodes_of, where


def floats_in(results):
    return [x for x in nodes_of(results) if x.op == "input" and x.type in FLOATS]


def gradients(draft, results):
    """The gradients of the inputs, given an input for the gradient of each result."""
    wanted = [
        x for x in floats_in(results) if not draft.choose.one_in(6, f"{x.detail.name} frozen")
    ]
    seeds = {y: draft.input(f"seed{n}", *y.axes, type=y.type) for n, y in enumerate(results)}
    found = Tape(draft.choose).pull_back(seeds, wanted)
    return [found[x] for x in wanted if x in found]


class Tape:
    def __init__(self, choose):
        self.like_jax = choose.one_in(3, "like JAX")
        self.detaches_pivots = not choose.one_in(8, "live pivot")

    def pull_back(self, seeds, wanted):
        """Returns the gradient of each node between the `wanted` inputs and the seeded results."""
        active = dict.fromkeys(wanted)
        for node in nodes_of(seeds):
            is_constant = node.type not in FLOATS or (node.is_pivot and self.detaches_pivots)
            if not is_constant and any(arg in active for arg in node.args):
                active[node] = None
        parts, found = defaultdict(list, {y: [seed] for y, seed in seeds.items()}), {}
        for node in reversed(nodes_of(seeds)):
            if node in active and parts[node]:
                found[node] = reduce(add, parts[node])
                for arg, part in self.step(node, found[node]):
                    if arg in active:
                        parts[arg].append(fit(part, arg))
        return found

    def step(self, node, g):
        """Pairs of an earlier node and a part of its gradient, where `g` is that of `node`."""
        if node.op == "div" and not self.like_jax and is_softmax(node):
            weighted = g * node
            return [(node.args[0].args[0], weighted - node * weighted.sum(*node.args[1].detail[1]))]
        if node.op in ("reduce", "view", "gather", "concat"):
            return getattr(self, node.op)(node, g)
        return zip(node.args, self.map(node, g, *node.args), strict=True)

    def map(self, y, g, a=None, b=None, c=None):
        match y.op:
            case "input":
                return []
            case "add":
                return g, g
            case "sub":
                return g, -g
            case "mul":
                return g * b, g * a
            case "div":
                return g / b, -g * a * (1 / (b * b)) if self.like_jax else -g * (y / b)
            case "select":
                return None, where(a, g, 0), where(a, 0, g)
            case "max" | "min":
                wins = a > b if y.op == "max" else a < b
                return where(wins, g, 0), where(wins, 0, g)
            case "pow":
                return g * (b * apply("pow", a, b - 1)), g * (y * apply("log", a))
        slopes = {
            "broadcast": lambda: g,
            "cast": lambda: g.to(a.type),
            "neg": lambda: -g,
            "abs": lambda: where(a >= 0, g, -g),
            "exp": lambda: g * y,
            "exp2": lambda: g * y * math.log(2),
            "log": lambda: g / a,
            "tanh": lambda: (g + g * y) * (1 - y) if self.like_jax else g * (1 - y * y),
            "rsqrt": lambda: g * -0.5 * (y / a if self.like_jax else y * y * y),
        }
        return [slopes[y.op]()]

    def reduce(self, y, g):
        (combiner, axes), x = y.detail, y.args[0]
        if combiner == "add" and x.detail == "inlined":
            a, b = x.args
            return [(a, contract(g, b, a)), (b, contract(g, a, b))] + [(z, g) for z in y.args[1:]]
        if combiner == "add":
            return [(arg, g) for arg in y.args]
        if combiner == "mul":
            return [(x, g * y / x)]
        # Ties share the gradient.
        is_extreme = apply("eq", x, y)
        is_extreme.detail = "extreme"
        ones = is_extreme.to(x.type)
        return [(x, g / ones.sum(*axes).within(least=1) * ones)]

    def view(self, y, g):
        """A slice becomes a padding, and the reverse. Each index has to have one axis."""
        back = {}
        for axis, place in y.detail[0].items():
            ((other, _),) = place.terms.items()
            shift = place.low - place.offset
            high = max(0, axis.sizes[0] + shift - other.sizes[0])
            back[other] = Linear({axis: 1}, max(0, shift), max(0, -shift), high)
        return [(y.args[0], g.at(back))]

    def gather(self, y, g):
        source, positions = y.args
        return [(source, where(apply("eq", index(y.detail), positions), g, 0))]

    def concat(self, y, g):
        (first, second), whole = y.detail
        places = Linear({first: 1}), Linear({second: 1}, first.sizes[0])
        return [(x, g.at({whole: place})) for x, place in zip(y.args, places, strict=True)]


def is_softmax(quotient):
    weights, total = quotient.args
    is_sum = total.op == "reduce" and total.detail[0] == "add"
    return weights.op == "exp" and is_sum and total.args == (weights,)


def contract(g, other, like):
    """The gradient of the factor `like` of a contraction."""
    axes = [axis for axis in (g * other).axes if axis not in like.axes]
    return dot(g, other, *axes) if axes else g * other


def fit(part, like):
    """Sums along the axes that `like` was broadcast to, and broadcasts along those it lost."""
    if extra := [axis for axis in part.axes if axis not in like.axes]:
        part = part.sum(*extra)
    return part.broadcast(like.axes)
