"""Generated formulas that aim at each law of the backward pass, and just beside it."""

import numpy as np
import pytest

from generators.formulas.bounds import bounds_of
from generators.formulas.case import BY_BLOCKS, SHARED_STATE, TURNS, Case
from generators.formulas.choices import Choices
from generators.formulas.draft import Draft, draw_inputs
from generators.formulas.families import TRAINED
from generators.formulas.gradients import Tape, floats_in
from generators.formulas.graph import lift
from helpers.arrays import random

SHARES = BY_BLOCKS + "readers at once"
SKIPS = "masked blocks are skipped"
EXCHANGES = "exchange-sums"
PICKS = "a few elements"
JOINS = "takes the pieces of a square apart"
SLICES = "a slice of a square"

FAVOURABLE = {
    "profile": "balanced",
    "no fp-reorder": False,
    "recompute-block": 8,
    "prefix-scan-chunk": 8,
    "j": 37,
    "oblong": False,
    "d": 3,
    "d dynamic": False,
    "batch": 1,
    "b": 2,
    "then": None,
    "gradients": True,
    "only gradients": False,
    **{f"{name} frozen": False for name in ("q", "key", "v", "a", "b")},
}
"""A seed makes the decisions that these and a law's own leave open."""
ATTENTION = {"family": "softmax", "use": "attention", "scores": "product", "pivot": "plain"}
PAIRS = {"family": "pairs", "square": "product"}
SEAMS = {"family": "seams", "square": "product", "use": "own columns"}
LINEAR = {"family": "linear_attention", "mask": "triangle", "kernel": "linear", "denominator": None}
LINEAR |= {"masking": "select", "diagonal": 0, "kept scores": False}
LINEAR |= {"type": "f32", "triangle": "le", "scale": 1, "decay for each feature": False}
FORWARD = {"gradients": False}

LAWS = {
    "recompute": (BY_BLOCKS, PAIRS | {"use": "sinkhorn", "iterations": 1}),
    "few elements": (PICKS, PAIRS | {"use": "contrastive", "diagonal labels": True}),
    "exchange sums": (EXCHANGES, ATTENTION),
    "zeros of indices": (SKIPS, ATTENTION | {"mask": "band", "diagonal": 0, "fill": "infinite"}),
    "zeros of data": (SKIPS, ATTENTION | {"mask": "data", "fill": "infinite"}),
    "empty rows": (SKIPS, ATTENTION | {"mask": "triangle", "diagonal": -4, "triangle": "le"}),
    "zero terms": (SKIPS, PAIRS | {"use": "products", "mask": "padded triangle"}),
    "shared tile": (SHARES, ATTENTION),
    "shared tile, forward": (BY_BLOCKS, PAIRS | FORWARD | {"use": "chamfer"}),
    "sinks": (JOINS, SEAMS | {"seam": "sink"}),
    "extra columns": (JOINS, SEAMS | {"seam": "columns"}),
    "slices": (SLICES, SEAMS | {"seam": "slice"}),
    "shared state": (SHARED_STATE, LINEAR | {"decay": "none"}),
    "shared state, decayed": (SHARED_STATE, LINEAR | {"decay": "power"}),
    "shared state, gated": (SHARED_STATE, LINEAR | {"decay": "masked exponent"}),
}
NEAR_MISSES = {
    "the scores are an input": (BY_BLOCKS, PAIRS | {"square": "input"}),
    "a side fits in a block": (BY_BLOCKS, PAIRS | {"j": 8}),
    "the square fits in the cache": (BY_BLOCKS, PAIRS | {"recompute-block": "auto"}),
    "the sums have to stay in order": (EXCHANGES, ATTENTION | {"profile": "reproducible"}),
    "no result sums the values": (EXCHANGES, ATTENTION | {"only gradients": True}),
    "a masked score still counts": (
        SKIPS,
        ATTENTION | {"mask": "triangle", "fill": "small", "added mask": True},
    ),
    "a masked term still counts": (SKIPS, PAIRS | {"mask": "triangle", "masking": "leak"}),
    "the joined square is returned": (JOINS, SEAMS | FORWARD | {"use": "kept square"}),
    "a product has to stay in order": (JOINS, SEAMS | FORWARD | {"use": "in order"}),
    "the kernel is not separable": (SHARED_STATE, LINEAR | {"kernel": "tanh"}),
}


def check(given, seed=None):
    """Checks a case, and returns all that fired."""
    return "\n".join(Case(Choices(seed, FAVOURABLE | given)).check(quick=True))


@pytest.mark.every_target
@pytest.mark.parametrize("name", LAWS)
def test_a_law_fires_and_keeps_the_values(name, target):
    """Checks seeds until the law has fired in one."""
    law, given = LAWS[name]
    assert any(law in check(given | {"target": target}, f"{name} {target} {n}") for n in range(4))


@pytest.mark.parametrize("cores", [1, 2, 7])
def test_tiles_take_turns(cores):
    """Two heads, which a small cache cuts into several tiles."""
    assert TURNS in check(ATTENTION | {"mask": "triangle", "cores": cores, "l2-bytes": 2048})


@pytest.mark.parametrize("name", NEAR_MISSES)
def test_a_near_miss_keeps_the_values(name):
    law, given = NEAR_MISSES[name]
    assert law not in check(given)


@pytest.mark.parametrize("family", TRAINED)
@pytest.mark.parametrize("seed", range(6))
def test_the_gradients_are_derivatives(family, seed):
    """Against a central difference along a random direction. No compiler takes part."""
    given = {"type": "f64", "batch": 0, "j": 13, "mask": "none", "modifier": "none"}
    draft = Draft(Choices(seed, given | {"live pivot": True}), respelt=False)
    draft.has_gradients = True
    y, *_ = family(draft)
    total = (y * y).sum(*y.axes) if y.axes else y * y
    found = Tape(draft.choose).pull_back({total: lift(1, "f64")}, floats_in([total]))
    learned = [x for x in draft.inputs if x in found]
    formula = draft.finish([total, *(found[x] for x in learned)])
    formula = formula._replace(layouts=[x.axes for x in (total, *learned)])

    arrays, _ = draw_inputs(formula, 0, seed, finite=True)
    inputs = dict(zip(formula.inputs, arrays, strict=True))
    steps = {x: 1e-6 * random(inputs[x].shape, np.float64, n) for n, x in enumerate(learned)}

    def evaluate(sign):
        moved = [a + sign * steps[x] if x in steps else a for x, a in inputs.items()]
        return [bound.value for bound in bounds_of(formula, moved, 0, "balanced")]

    rise = sum((g * steps[x]).sum() for x, g in zip(learned, evaluate(0)[1:], strict=True))
    assert (evaluate(1)[0] - evaluate(-1)[0]) / 2 == pytest.approx(rise, rel=1e-4)
