"""Online softmax fires on every spelling, keeps the values, and leaves no score matrix."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import refold
from cases.attention import (
    DYNAMIC,
    KEYS,
    QUERIES,
    VARIANTS,
    attend,
    causal,
    scores,
    shifted,
)
from cases.imports import CASES
from helpers.arrays import assert_close, random
from helpers.fusion import assert_fired, assert_flash, assert_no_score_matrix, details, remarked
from helpers.programs import each, lower, traced

pytestmark = pytest.mark.every_target


def block(size):
    return {"online-softmax-block": size}


@each(VARIANTS)
def test_variant(program, target):
    # To fill a whole GPU, the keys would be split, with a partial result for each run.
    options = {} if target == "cpu" else {"cores": 16}
    assert_flash(program.check(options=options), program, QUERIES, KEYS)


def test_the_checks_see_a_score_matrix_without_the_rewrite():
    program = VARIANTS["causal"]
    kernel = program.check(options={"online-softmax": False, "recompute": False})
    assert not remarked(kernel, "applied")
    with pytest.raises(AssertionError):
        assert_no_score_matrix(details(kernel), program.text, QUERIES, KEYS)


@pytest.mark.parametrize("size", [1, 7, 200])
@pytest.mark.parametrize("name", ["causal-with-empty-rows", "window", "data-finite-fill"])
def test_block_size(name, size):
    kernel = VARIANTS[name].check(options=block(size))
    assert_fired(kernel)
    assert_no_score_matrix(details(kernel), VARIANTS[name].text, QUERIES, KEYS)


@pytest.mark.parametrize("name", ["full", "causal-with-empty-rows", "logsumexp-too", "sinks"])
def test_one_pass_without_blocks(name):
    kernel = VARIANTS[name].check(options=block(0))
    assert_fired(kernel)
    assert not details(kernel)["loops"]


def test_sliced_constant_mask():
    program = CASES["torch-gpt2"]
    kernel = program.check(options=block(16))
    assert_fired(kernel)
    assert_no_score_matrix(details(kernel), program.text, 37, 53)


@each(DYNAMIC)
def test_one_kernel_serves_every_length(program):
    kernel = program.check()
    assert_fired(kernel)
    long = np.zeros((2, program.inputs[0][0].shape[1], 8192, 16), np.float32)
    assert kernel.scratch_bytes(long, long, long) < 8192 * 8192


@pytest.mark.parametrize(("queries", "threads"), [(1, 1), (1, 2), (3, 5)])
def test_few_queries_and_many_keys(queries, threads):
    """The mask leaves the first and the last threads with no keys, and one head with none."""
    keys = 200_003
    keep = np.zeros((3, 1, keys), np.bool_)
    keep[0] = keep[1, :, 110_000:110_100] = True
    formula = attend(lambda s, keep: jnp.where(keep, 3 * s, -jnp.inf))
    program = traced(formula, (3, queries, 8), *[(3, keys, 8)] * 2, keep)
    kernel = program.check(threads=threads)
    assert_fired(kernel)
    assert kernel.scratch_bytes(*program.inputs[0]) < keys * 4


def special_rows():
    """Each special score in the first, a middle and the last block, among others of each kind."""
    rows = []
    for background in (random((KEYS,)), np.full(KEYS, -np.inf, np.float32)):
        for special in (np.inf, np.nan, -np.inf, 80):
            for at in (0, KEYS // 2, KEYS - 1):
                rows.append(background.copy())
                rows[-1][at] = special
    return np.stack(rows)


def zero_where_not_finite(s, v):
    m = s.max(-1, keepdims=True)
    e = jnp.exp(s - jnp.where(jnp.isfinite(m), m, 0))
    return e @ v / jnp.maximum(e.sum(-1, keepdims=True), 1e-30)


ON_SPECIAL_ROWS = {
    "attention": lambda s, v: jax.nn.softmax(s) @ v,
    "where": lambda s, v: jax.nn.softmax(s, where=s != -jnp.inf) @ v,
    "guarded": zero_where_not_finite,
    "softmax": lambda s, v: jax.nn.softmax(s),
    "logsumexp": lambda s, v: jax.nn.logsumexp(s, -1),
}


@pytest.mark.parametrize("size", [0, 16])
@each({name: traced(f, special_rows(), (KEYS, 3)) for name, f in ON_SPECIAL_ROWS.items()})
def test_special_rows_keep_the_answer_of_the_source(program, size):
    assert_fired(program.check(options=block(size)))


def test_special_values_reach_the_rows_that_read_them():
    program = VARIANTS["causal"]
    q, k, v = (array.copy() for array in program.inputs[0])
    v[0, 300, 0], v[0, 400, 1], k[1, 200, 0] = np.inf, np.nan, np.nan
    y = refold.compile(program.text)(q, k, v)
    assert np.isposinf(y[0, 300:, 0]).all()
    assert np.isnan(y[0, 400:, 1]).all()
    assert np.isnan(y[1, 200:]).all()
    (want,) = program.expected[0]
    assert_close(y[0, :, 2:], want[0, :, 2:])
    assert_close(y[1, :200], want[1, :200])


def weighted(weigh):
    def formula(q, k, v):
        w = weigh(scores(q, k))
        return w @ v / w.sum(-1, keepdims=True)

    return formula


def entropy(q, k, v):
    log_p = jax.nn.log_softmax(scores(q, k))
    return -(jnp.exp(log_p) * log_p).sum(-1)


LOOKALIKES = {
    "not-exponential": weighted(lambda s: jnp.tanh(shifted(s)) + 1),
    "square-in-exponent": weighted(lambda s: jnp.exp(-(shifted(s) ** 2))),
    "rising-exponent": weighted(lambda s: jnp.exp(-shifted(s))),
    "rate-varies-by-key": weighted(lambda s: jnp.exp(shifted(s) * jnp.linspace(0.5, 2, 101))),
    "divided-by-maximum": weighted(lambda s: jnp.exp(s / s.max(-1, keepdims=True))),
    "maximum-of-columns": weighted(lambda s: jnp.exp(s - s.max(-2, keepdims=True))),
    "maximum-transposed": weighted(lambda s: jnp.exp(s - s.max(-1)[:, None, :])),
    "constant-added": weighted(lambda s: jnp.exp(shifted(s)) + 0.1),
    "mask-after-maximum": weighted(lambda s: jnp.tril(jnp.exp(shifted(s)))),
    "mask-only-in-maximum": lambda q, k, v: (
        jnp.exp(scores(q, k) - causal(scores(q, k)).max(-1, keepdims=True)) @ v
    ),
    "maximum-of-other-scores": lambda q, k, v: (
        jnp.exp(scores(q, k) - scores(q, v).max(-1, keepdims=True)) @ v
    ),
    "softmax-over-queries": lambda q, k, v: jax.nn.softmax(scores(q, k), -2) @ v,
    "weights-transposed": lambda q, k, v: jax.nn.softmax(scores(q, k)).mT @ v,
    "weights-clipped": lambda q, k, v: jnp.minimum(jax.nn.softmax(scores(q, k)), 0.02) @ v,
    "softmax-twice": lambda q, k, v: jax.nn.softmax(9 * jax.nn.softmax(scores(q, k))) @ v,
    "entropy": entropy,
    "variance": lambda q, k, v: (scores(q, k) + 30).var(-1),
}
LOOKALIKES = {name: traced(f, *[(2, 101, 8)] * 3) for name, f in LOOKALIKES.items()}


@each(LOOKALIKES)
def test_lookalikes_keep_their_values(program):
    program.check(options=block(16))


@pytest.mark.parametrize(
    "name", ["not-exponential", "square-in-exponent", "rate-varies-by-key", "divided-by-maximum"]
)
def test_a_sum_with_no_repair_is_declined_and_can_be_an_error(name):
    text = LOOKALIKES[name].text
    kernel = refold.compile(text, options=block(16))
    assert remarked(kernel, "declined"), kernel.remarks
    assert not remarked(kernel, "applied"), kernel.remarks
    with pytest.raises(refold.CompileError, match="online-softmax"):
        refold.compile(text, options=block(16) | {"require": "online-softmax"})


@pytest.mark.parametrize(("dtype", "score"), [(np.float32, 1e30), (np.float16, 65504)])
def test_the_lowest_float_is_added_as_a_mask(dtype, score):
    """A row that is all masked keeps its weights. In f16 a score can undo the mask."""

    def formula(q, k, v, keep):
        s = q @ k.T / 2 + jnp.where(keep, dtype(0), np.finfo(dtype).min)
        return jax.nn.softmax(s) @ v

    q, k = np.eye(1, 64, dtype=dtype).repeat(128, 0), np.zeros((512, 64), dtype)
    k[400, 0] = score
    v, keep = random((512, 8), dtype), np.arange(512) < 2 * np.arange(128)[:, None]
    kernel = refold.compile(lower(formula, q, k, v, keep), options={"online-softmax-block": 64})
    assert_close(kernel(q, k, v, keep), np.asarray(formula(q, k, v, keep)))

    # Once every row has a key, a CPU never computes a masked block.
    keep[0, 0], k[400, 0] = True, np.nan
    if kernel.target == "cpu":
        assert np.isnan(kernel(q, k, v, keep)).any() == (dtype == np.float16)


@pytest.mark.parametrize("name", ["data-boolean", "data-finite-fill", "window"])
def test_training_keeps_the_values(name):
    assert_fired(VARIANTS[name].check(options={"training": True}))
