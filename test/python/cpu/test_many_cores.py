"""The schedules for 64 cores give each about as much work."""

import heapq
import itertools
import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import refold
from cases.tasks import COUNT_ON_ONE_THREAD, GRID, order_of_tasks
from helpers.programs import lower, traced

CORES = 64


def attention(q, k, v):
    return jax.nn.softmax(q @ k.mT / 8) @ v


def causal(q, k, v):
    scores = q @ k.mT / 8
    return jax.nn.softmax(jnp.where(jnp.tri(q.shape[-2], dtype=bool), scores, -jnp.inf)) @ v


def convolution(x, w):
    return jax.lax.conv(x, w, (1, 1), "SAME")


FORMULAS = {
    "matmul": (jnp.matmul, (2048, 2048), (2048, 2048)),
    "odd-matmul": (jnp.matmul, (1001, 1001), (1001, 1001)),
    "deep-matmul": (jnp.matmul, (64, 2**18), (2**18, 64)),
    "attention": (attention, *[(8, 2048, 64)] * 3),
    "causal": (causal, *[(8, 2048, 64)] * 3),
    "decoding": (attention, (8, 1, 128), *[(8, 16384, 128)] * 2),
    "linear-attention": (lambda q, k, v: jnp.tril(q @ k.mT) @ v, *[(4, 4096, 64)] * 3),
    "logsumexp": (lambda h, w: jax.nn.logsumexp(h @ w.T, -1), (1024, 256), (50257, 256)),
    "convolution": (convolution, (8, 64, 56, 56), (64, 64, 3, 3)),
}


def busy_share(loop):
    """Of the cores' time, if each takes the next tile when it is free."""
    cuts = [
        [min(step, extent - first) for first in range(0, extent, step)]
        for extent, step in zip(loop["extents"], loop["steps"], strict=True)
    ]
    finished = [0] * CORES
    for tile in itertools.product(*cuts):
        heapq.heapreplace(finished, finished[0] + math.prod(tile))
    return sum(finished) / CORES / max(finished)


@pytest.mark.parametrize("arch", ["haswell", "znver4"])
@pytest.mark.parametrize("name", FORMULAS)
def test_tiles_divide_evenly(name, arch):
    formula, *shapes = FORMULAS[name]
    text = lower(formula, *(np.empty(shape, np.float32) for shape in shapes))
    facts = refold.describe(text, "tiles", details=True, arch=arch, options={"cores": CORES})
    assert all(domain["in_loop"] for domain in facts["domains"] if domain["reduced"])
    assert min(busy_share(loop) for loop in facts["loops"] if loop["parallel"]) >= 0.85


def test_rows_of_masked_tasks_advance_together():
    traced(causal, *[(5, 700, 16)] * 3).check(options={"cores": 16})
    grid = GRID.format(rows=7, number=COUNT_ON_ONE_THREAD)
    order = refold.compile(grid, options={"cores": 3}, threads=1)()
    assert order.tolist() == order_of_tasks(7, together=3)
