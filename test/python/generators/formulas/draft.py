"""The axes and the inputs of a formula that is being generated, and values for those inputs."""

import random
from typing import NamedTuple

import ml_dtypes
import numpy as np

from .graph import DTYPES, FLOATS, Axis, Formula, Node, nodes_of, union

CALLS = 6
"""A call costs little beside a compilation."""
VOLUME = 30_000

SHORT = (2, 3, 4, 1, 5, 8, 2, 3, 16, 17)
LONG = (3, 5, 8, 7, 12, 13, 16, 17, 24, 31, 32, 37, 64, 67, 131, 1, 2)


class Input(NamedTuple):
    name: str
    kind: str
    limit: Axis | None
    """The axis that a label points into."""


class Draft:
    def __init__(self, choose, respelt):
        self.choose, self.respelt = choose, respelt
        self.type = choose("type", *["f32"] * 5, "f64", "f16", "f16", "bf16")
        self.has_dynamic_axes = choose.one_in(3, "dynamic")
        self.has_gradients = False
        self.inputs, self.volume = [], 1

    def axis(self, name, sizes=SHORT, *, least=0, static=False):
        sizes = [n for n in sizes if n * self.volume <= VOLUME] or [min(sizes)]
        size = self.choose(name, *sizes)
        self.volume *= size
        if self.has_dynamic_axes and not static and self.choose(f"{name} dynamic", False, True):
            dice = random.Random(f"{name} {size}")
            others = [max(least, n) for n in (0, 1, size - 1, size + 1, size // 2, size, size)]
            return Axis(name, (size, *dice.sample(others, CALLS - 1)), True)
        empty = not least and not static and self.choose.one_in(60, f"{name} empty")
        return Axis(name, (0 if empty else size,) * CALLS)

    def batch(self):
        return [self.axis(name) for name in "bhg"[: self.choose("batch", 0, 0, 0, 1, 1, 1, 2, 3)]]

    def input(self, name, *axes, kind="data", type=None, limit=None):
        node = Node("input", (), self.arrange(name, axes), type or self.type)
        node.detail = Input(name, kind, limit)
        self.inputs.append(node)
        return node

    def arrange(self, name, axes):
        seed = self.choose.rarely(f"{name} layout", 0, 1, 2, 3, n=3) if len(axes) > 1 else 0
        return tuple(random.Random(seed).sample(axes, len(axes)) if seed else axes)

    def finish(self, results):
        """Only the inputs in use stay, and each dynamic extent has to come from one."""
        nodes = nodes_of(results)
        self.inputs = [node for node in self.inputs if node in nodes]
        for axis in union([n.detail] if n.op == "extent" else n.axes for n in nodes):
            known = {a.root for node in self.inputs for a in node.axes}
            source = axis.root
            while source not in known and source.origin:
                source = source.origin[0].root
            if axis.dynamic and source not in known:
                self.input(f"like_{source.name}", source, type="i8")
        layouts = [self.arrange(f"result {n}", node.axes) for n, node in enumerate(results)]
        return Formula(self.inputs, results, layouts)


FINITE_TWISTS = ["zeros", "equal", "wide", "offset", "sorted"]
TWISTS = [*FINITE_TWISTS, "huge", "tiny", "spike", "nan", "inf", "-inf", "-inf runs", "-inf runs"]


def draw_inputs(formula, call, seed, finite):
    """Ordinary values in the first call. Each later call has one or two awkward inputs."""
    dice = random.Random(f"{seed} {call}")
    floats = [node for node in formula.inputs if node.type in FLOATS]
    twisted = dice.sample(floats, min(len(floats), call and dice.choice([1, 1, 2])))
    twists = {node: dice.choice(FINITE_TWISTS if finite else TWISTS) for node in twisted}
    arrays = []
    for node in formula.inputs:
        generator = np.random.default_rng([seed, call, *node.detail.name.encode()])
        shape = [axis.sizes[call] for axis in node.axes]
        with np.errstate(all="ignore"):
            values = draw(node, shape, call, generator)
            if node in twists and values.size:
                values = twist(twists[node], node, values, generator)
            arrays.append(np.array(values, DTYPES[node.type], order="C"))
    return arrays, {node.detail.name: how for node, how in twists.items()}


def runs(shape, generator):
    """True on the start or the end of one axis, to a length that may differ between rows."""
    if not shape:
        return np.asarray(generator.random() < 0.5)
    axis = generator.integers(len(shape))
    rows = [n if a != axis and generator.random() < 0.5 else 1 for a, n in enumerate(shape)]
    mask = np.indices(shape)[axis] < generator.integers(0, shape[axis] + 1, rows)
    return mask if generator.random() < 0.6 else ~mask


def draw(node, shape, call, generator):
    normal, kind = np.asarray(generator.standard_normal(shape)), node.detail.kind
    if kind == "label":
        return generator.integers(0, node.detail.limit.sizes[call] or 1, shape)
    if node.type == "i1" or kind == "mask":
        keep = ~runs(shape, generator) if call % 2 else normal > -0.5
        return keep if node.type == "i1" else np.where(keep, normal, -np.inf)
    if node.type not in FLOATS:
        return generator.integers(-100, 100, shape)
    if kind == "positive":
        return np.exp(normal / 4)
    if kind in ("gate", "rate"):
        return -np.abs(normal) / 4
    return normal


def twist(how, node, values, generator):
    largest = float(ml_dtypes.finfo(DTYPES[node.type]).max)
    few = generator.random(values.shape) < 1.5 / values.size
    signs = np.sign(values)
    # A decay never grows.
    if node.detail.kind in ("gate", "rate") and how in ("inf", "offset"):
        how = "wide"
    match how:
        case "zeros":
            return np.where(generator.random(values.shape) < generator.random(), values, signs * 0)
        case "equal":
            return np.full_like(values, values.flat[0])
        case "wide":
            return values * 40
        case "offset":
            return values + generator.choice([-1, 1]) * min(1e4, largest**0.4)
        case "sorted":
            return np.sort(values * 8, None)[:: generator.choice([-1, 1])].reshape(values.shape)
        case "huge":
            return values * largest ** generator.choice([0.3, 0.45, 0.8])
        case "tiny":
            return values / largest ** generator.choice([0.5, 0.8, 1.05])
        case "spike":
            return np.where(few, signs * largest * generator.choice([1, 1e-3]), values)
        case "-inf runs":
            return np.where(runs(values.shape, generator), -np.inf, values)
    return np.where(few, float(how), values)
