"""How far each element of a result may lie from the reference evaluator's.

This is a running error analysis in NumPy, so the bound is tight where a formula is well
conditioned, and wide only where it cancels. It also finds the elements of which a profile promises
nothing, such as those behind an overflow.
"""

import math
from typing import NamedTuple

import ml_dtypes
import numpy as np

from .graph import COMPARISONS, DTYPES, FLOATS, nodes_of
from .writer import identity

NOT_FINITE, ANYTHING = 1, 2
"""Degrees of doubt. At the first, an infinity and a NaN may stand for each other."""

FUNCTIONS = {
    **{name: getattr(np, name) for name in ("exp", "exp2", "log", "sqrt", "tanh", "floor")},
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "erf": np.vectorize(math.erf, otypes=[float]),
}
UFUNCS = {
    **{"add": np.add, "sub": np.subtract, "mul": np.multiply, "neg": np.negative, "abs": np.abs},
    **{"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor, "rem": np.fmod},
    **{"max": np.maximum, "min": np.minimum, "maxnum": np.fmax, "minnum": np.fmin},
    **{"max_by_comparison": np.fmax, "min_by_comparison": np.fmin, "div": np.floor_divide},
    **{"eq": np.equal, "ne": np.not_equal, "lt": np.less, "le": np.less_equal},
    **{"gt": np.greater, "ge": np.greater_equal},
}


class Format(NamedTuple):
    epsilon: float
    tiny: float
    largest: float


def format_of(type):
    info = ml_dtypes.finfo(DTYPES[type])
    tiny = info.smallest_subnormal if type == "f16" else info.smallest_normal
    return Format(float(info.eps), float(tiny), float(info.max))


FORMATS = {type: format_of(type) for type in FLOATS}


class Bound(NamedTuple):
    value: np.ndarray
    error: np.ndarray
    doubt: np.ndarray

    def map(self, function):
        return Bound(*map(function, self))


def exact(value, type):
    value = np.asarray(value, np.float64 if type in FLOATS else DTYPES[type])
    return Bound(value, np.zeros(value.shape), np.zeros(value.shape, np.int8))


def align(bound, axes, onto):
    order = [axes.index(axis) for axis in onto if axis in axes]
    place = tuple(slice(None) if axis in axes else None for axis in onto)
    return bound.map(lambda array: np.asarray(array).transpose(order)[(*place, ...)])


def wide(type):
    return "f64" if type == "f64" else "f32"


def is_running_total(node):
    return node.op == "view" and node.args[0].op == "reduce"


def may_be_mask(node):
    """Whether a zero of `node` may come from a mask that is selected, multiplied or added."""
    return any(
        part.op in ("select", "spread")
        or part.type == "i1"
        or (part.op.startswith("exp") and any(x.op == "add" for x in nodes_of(part.args)))
        for part in nodes_of([node])
    )


def bounds_of(formula, arrays, call, profile, winograd=False, skips=False):
    """A `Bound` for each result, given the inputs of the kernel's `call`-th call.

    With `skips`, a NaN in the statistics of a row need not reach that row's masked weights.
    """
    analysis = Analysis(call, profile, winograd, skips)
    names = [node.detail.name for node in formula.inputs]
    with np.errstate(all="ignore"):
        for node in nodes_of(formula.results):
            given = arrays[names.index(node.detail.name)] if node.op == "input" else None
            analysis.visit(node, given)
    return [
        align(analysis.known[node], node.axes, layout)
        for node, layout in zip(formula.results, formula.layouts, strict=True)
    ]


class Analysis:
    def __init__(self, call, profile, winograd, skips):
        self.call, self.profile, self.winograd, self.skips = call, profile, winograd, skips
        self.lenient, self.approximate = profile != "reproducible", profile == "approximate"
        self.known = {}

    def visit(self, node, given):
        if node.op in ("input", "table"):
            result = exact(node.detail if given is None else given, node.type)
        elif node.op == "index":
            result = exact(np.arange(node.axes[0].sizes[self.call]), node.type)
        elif node.op == "extent":
            result = exact(node.detail.sizes[self.call], node.type)
        elif node.op == "broadcast":
            result = self.operand(node.args[0], node.axes)
        elif node.op == "concat":
            result = self.concat(node)
        elif node.op in ("view", "gather", "spread", "reduce"):
            result = getattr(self, node.op)(node, self.known[node.args[0]])
        else:
            result = self.map(node, *(self.operand(arg, node.axes) for arg in node.args))
        value, error, doubt = result
        finite = np.isfinite(value)
        lost = finite & ((doubt > 0) | ~np.isfinite(error))
        if self.approximate:
            lost |= ~finite if node.op in ("div", "log", "rsqrt", "pow") else np.isnan(value)
        result = Bound(value, np.where(finite & ~lost, error, 0), np.where(lost, ANYTHING, doubt))
        shape = [axis.sizes[self.call] for axis in node.axes]
        self.known[node] = result.map(lambda array: np.broadcast_to(array, shape))

    def operand(self, node, axes):
        return align(self.known[node], node.axes, axes)

    def grid(self, axis, axes):
        return np.arange(axis.sizes[self.call]).reshape([-1 if a == axis else 1 for a in axes])

    def view(self, node, source):
        indices, fill = node.detail
        widths = [(index.low, index.high) for index in indices.values()]
        place = tuple(
            sum((c * self.grid(axis, node.axes) for axis, c in index.terms.items()), index.offset)
            for index in indices.values()
        )
        place = np.broadcast_arrays(*place)
        parts = zip(source, (fill, 0, 0), strict=True)
        return Bound(*(np.pad(x, widths, constant_values=c)[tuple(place)] for x, c in parts))

    def gather(self, node, source):
        labels = self.operand(node.args[1], node.axes).value
        place = [labels if a == node.detail else self.grid(a, node.axes) for a in node.args[0].axes]
        return source.map(lambda array: array[tuple(place)])

    def concat(self, node):
        parts, _ = node.detail
        pieces = (
            self.operand(arg, (*node.axes[:-1], part))
            for arg, part in zip(node.args, parts, strict=True)
        )
        return Bound(*(np.concatenate(both, -1) for both in zip(*pieces, strict=True)))

    def spread(self, node, source):
        axis, wider = node.detail
        step = (wider.sizes[0] - 1) // (axis.sizes[0] - 1)
        result = exact(np.zeros([a.sizes[self.call] for a in node.axes]), node.type)
        place = tuple(slice(None, None, step if a == wider else 1) for a in node.axes)
        for whole, part in zip(result, source, strict=True):
            whole[place] = part
        return result

    @staticmethod
    def rounded(type, value, error, doubt, rounding=None, epsilons=1):
        epsilon, tiny, largest = FORMATS[type]
        size = np.abs(value)
        overflows = np.isfinite(value) & (size + error - largest > largest * epsilon / 8)
        if rounding is None:
            rounding = epsilons * epsilon * size + tiny * (size > 0)
        return Bound(value, error + rounding, np.where(overflows, ANYTHING, doubt))

    def map(self, node, *operands):
        op, a, b = node.op, operands[0], operands[-1]
        doubt = np.maximum(a.doubt, b.doubt)
        if op == "select":
            chosen = Bound(*(np.where(a.value, x, y) for x, y in zip(*operands[1:], strict=True)))
            return chosen._replace(doubt=np.maximum(chosen.doubt, a.doubt))
        if op in COMPARISONS:
            error = a.error + b.error
            close = (error > 0) & (np.abs(1.0 * a.value - b.value) <= 4 * error)
            if node.detail == "extreme" and not self.approximate:
                # An extreme has the bits of the element that it came from, so only a rival is a doubt.
                along = tuple(map(node.axes.index, node.args[1].detail[1]))
                close &= (close | (a.value == b.value)).sum(along, keepdims=True) > 1
            return Bound(UFUNCS[op](a.value, b.value), 0, np.where(close, ANYTHING, doubt))
        if op == "cast":
            value = exact(a.value, node.type).value
            if node.type not in FLOATS:
                return Bound(value, 0, doubt)
            fits = value.astype(DTYPES[node.type]).astype(np.float64) == value
            return self.rounded(node.type, value, a.error, doubt, None, ~fits | (a.error > 0))
        if node.type not in FLOATS:
            return Bound(UFUNCS[op](*(x.value for x in operands)), 0, doubt)
        if op in ("neg", "abs"):
            return a._replace(value=UFUNCS[op](a.value))
        if op.startswith(("max", "min")):
            low, value, high = (
                UFUNCS[op](a.value + side * a.error, b.value + side * b.error)
                for side in (-1, 0, 1)
            )
            return Bound(value, np.maximum(high - value, value - low), doubt)
        if op in ("add", "sub", "mul", "div"):
            return self.arithmetic(node, a, b, doubt)
        if op == "pow":
            value = np.float_power(a.value, b.value)
            slip = np.where(b.error > 0, np.abs(np.log(np.abs(a.value))) * b.error, 0)
            slip += np.where(a.error > 0, np.abs(b.value * a.error / a.value), 0)
            size = np.nan_to_num(np.abs(np.log(np.abs(value))), posinf=0)
            doubt = np.where(slip > 0.1, ANYTHING, doubt)
            return self.rounded(node.type, value, 2 * slip * np.abs(value), doubt, None, 4 + size)

        function, value = FUNCTIONS[op], FUNCTIONS[op](a.value)
        ends = [function(end) for end in self.interval(node.args[0], a)]
        error = np.maximum(*(np.abs(end - value) for end in ends))
        doubt = np.where((a.error > 0) & ~np.isfinite(error), ANYTHING, doubt)
        if op.startswith("exp"):
            doubt = np.where(np.isinf(value) & np.isfinite(a.value), ANYTHING, doubt)
        epsilons = 4 + np.minimum(np.abs(a.value), 800) * op.startswith("exp")
        return self.rounded(node.type, value, error, doubt, None, epsilons)

    @staticmethod
    def interval(node, bound):
        return (
            np.maximum(bound.value - bound.error, np.minimum(bound.value, node.least)),
            np.minimum(bound.value + bound.error, np.maximum(bound.value, node.most)),
        )

    def arithmetic(self, node, a, b, doubt):
        x, y, rounding = np.abs(a.value), np.abs(b.value), None
        if node.op in ("add", "sub"):
            value, error = UFUNCS[node.op](a.value, b.value), a.error + b.error
            rounding = FORMATS[node.type].epsilon * np.abs(value)
            if not self.approximate:
                rounding = np.minimum(rounding, np.minimum(x + a.error, y + b.error))
            # A masked-out element need not spoil a result.
            unsure = np.isnan(value) & (np.isinf(x) | np.isinf(y))
            unsure &= self.lenient and node.op == "add"
            if self.skips:
                unsure = unsure | (np.isinf(x) & np.isnan(y)) | (np.isnan(x) & np.isinf(y))
        elif node.op == "mul":
            value, error = a.value * b.value, x * b.error + y * a.error + a.error * b.error
            if self.approximate and node.detail == "multiplied out":
                error = error + a.error * b.error / FORMATS[node.type].epsilon
            unsure = False
            for zero, other, source in zip((a, b), (y, x), node.args, strict=True):
                vanishes = (np.abs(zero.value) <= zero.error) & ~np.isfinite(other)
                doubt = np.maximum(
                    doubt, (vanishes & (self.lenient | (zero.error > 0))) * NOT_FINITE
                )
                if self.approximate or (self.lenient and may_be_mask(source)):
                    unsure = unsure | vanishes
        else:
            value = a.value / b.value
            low, high = self.interval(node.args[1], b)
            least = np.minimum(np.abs(low), np.abs(high))
            error = (a.error + np.abs(value) * b.error) / least
            unsure = (b.error > 0) & ((low <= 0) & (high >= 0))
            unsure = unsure | ((y == 0) & (a.error > 0))
            if self.skips and may_be_mask(node.args[0]):
                unsure = unsure | ((x == 0) & np.isnan(y))
            doubt = np.maximum(doubt, (y == 0) * self.lenient * NOT_FINITE)
        if self.approximate and node.op == "div" and is_running_total(node.args[1]):
            # A ratio of running products is formed from the factors between the two steps.
            unsure = unsure | np.isnan(value)
        if self.lenient and node.op in ("mul", "div") and all(arg.axes for arg in node.args):
            # A sum of these may be regrouped, with larger products on the way.
            large = np.maximum(x, y) > FORMATS[wide(node.type)].largest / 1e4
            unsure = unsure | (large & np.isfinite(value))
        unsure = unsure | (np.isinf(value) & np.isfinite(x) & np.isfinite(y) & (y > 0))
        return self.rounded(node.type, value, error, np.where(unsure, ANYTHING, doubt), rounding)

    def reduce(self, node, terms):
        combiner, axes = node.detail
        terms = align(terms, node.args[0].axes, (*node.axes, *axes))
        shape, count = (
            terms.value.shape[: len(node.axes)],
            math.prod(terms.value.shape[-len(axes) :]),
        )
        start = exact(identity(combiner, node.type), node.type)
        if len(node.args) > 1:
            start = self.operand(node.args[1], node.axes)
        x, errors, doubts = (
            np.concatenate(
                [np.broadcast_to(first, shape)[..., None], rest.reshape(*shape, count)], -1
            )
            for first, rest in zip(start, terms, strict=True)
        )
        fold, doubt = UFUNCS[combiner].reduce, doubts.max(-1)
        value = fold(x, -1, x.dtype)
        if node.type not in FLOATS:
            return Bound(value, 0, doubt)
        if combiner not in ("add", "mul"):
            error = np.maximum(fold(x + errors, -1) - value, value - fold(x - errors, -1))
            return Bound(value, error, doubt)

        epsilon, tiny, largest = FORMATS[wide(node.type)]
        sizes = np.where(np.isfinite(x), np.abs(x), combiner == "mul")
        if combiner == "mul":
            error = np.abs(value) * (count * epsilon + np.where(x, errors / sizes, 0).sum(-1))
            unsure = np.maximum(sizes, 1).prod(-1) > largest
            unsure |= np.where(x, np.minimum(sizes, 1), 1).prod(-1) < tiny
            unsure |= ((errors > 0) & (errors >= sizes / 8)).any(-1)
        else:
            total = sizes.sum(-1)
            error = errors.sum(-1) + (1 + count**0.5) * epsilon * total
            unsure = total > largest
            if self.winograd and node.args[0].op == "mul":
                # Its error is relative to the whole tile.
                error = error + self.winograd * epsilon * total.max(initial=0)
            if self.lenient and node.args[0].op not in ("input", "view"):
                doubt = np.maximum(doubt, np.isinf(x).any(-1) * NOT_FINITE)
            if self.skips:
                # One term that is surely NaN settles the sum.
                doubt = np.minimum(doubt, np.where(np.isnan(x), doubts, ANYTHING).min(-1))
        return self.rounded(node.type, value, error, np.where(unsure, ANYTHING, doubt))
