"""Small inputs for faults that compilers of this kind have shipped, with the right answers.

Each runs twice: with the default options, and with blocks so small that the fold must happen.
"""

import itertools
import math
import re
from dataclasses import replace

import jax.numpy as jnp
import numpy as np
import pytest
from jax.nn import softmax

from helpers import textbook
from helpers.fusion import assert_fired, assert_no_score_matrix, details
from helpers.programs import each, from_torch, traced, written

pytestmark = pytest.mark.every_target

f32 = np.float32
LN3 = math.log(3)
LOWEST = np.finfo(f32).min


@pytest.fixture(params=["default", "small-blocks"])
def check(request):
    """Checks a program whose softmax is over `keys` elements, and returns its kernel."""

    def by_default(program, keys):
        return program.check()

    def in_small_blocks(program, keys):
        kernel = program.check(options={"online-softmax-block": min(max(keys // 2, 1), 16)})
        if keys > 1:
            assert_fired(kernel)
        return kernel

    return by_default if request.param == "default" else in_small_blocks


def attention(q, k, v):
    return softmax(q @ k.mT) @ v


# Softmax


def test_a_block_of_only_minus_infinity(check):
    rows = np.full((3, 4098), -np.inf, f32)
    for row, at in zip(rows, (4096, 0, 2047), strict=True):
        row[at : at + 2] = 0, LN3

    def weights(x):
        return np.select([x == 0, x > 0], [0.25, 0.75], 0)

    check(replace(traced(softmax, rows[0]), oracle=weights).on(*([row] for row in rows)), 4098)


MASKED_ROW = f32([[0, 0], [-np.inf, -np.inf]])


def test_a_fully_masked_row_is_nan_by_hand(check):
    program = traced(lambda s, v: softmax(s) @ v, MASKED_ROW, f32([[2], [6]]))
    check(program.giving([[4], [np.nan]]), 2)


def test_a_fully_masked_row_is_zero_in_sdpa(check):
    zeros, v = np.zeros((1, 1, 2, 1), f32), f32([[[[2], [6]]]])
    check(from_torch("sdpa_two_keys").on([zeros, zeros, v, MASKED_ROW]).giving([[[[4], [0]]]]), 2)


def test_a_huge_finite_mask(check):
    mask = np.zeros((2, 256), f32)
    mask[0] = mask[1, :192] = LOWEST
    q, k, v = np.zeros((2, 8), f32), np.zeros((256, 8), f32), np.arange(256, dtype=f32)
    program = traced(lambda q, k, v, mask: softmax(q @ k.T + mask) @ v, q, k, v, mask)
    check(program.giving([127.5, 223.5]), 256)


SCALED = {-500: [1, 0, 0], 3e13: [0, 0, 1], 0: [1 / 3] * 3}


@pytest.mark.parametrize("c", SCALED)
def test_a_large_or_negative_constant_scale(check, c):
    check(traced(lambda x: softmax(x * c), f32([1, 2, 3])).giving(SCALED[c]), 3)


def test_a_large_or_negative_scale_at_run_time(check):
    program = traced(lambda x, c: softmax(x * c), (3,), ())
    calls = ([f32([1, 2, 3]), f32(c)] for c in SCALED)
    check(replace(program, oracle=lambda x, c: [SCALED[float(f"{c:g}")]]).on(*calls), 3)


# Recognizing attention

SCALE_INPUTS = f32([[1, 0, 0, 0]]), f32([[0, 0, 0, 0], [LN3, 0, 0, 0]]), f32([0, 10])


@each(
    {
        "constant": traced(lambda q, k, v: softmax(q @ k.T / 0.5) @ v, *SCALE_INPUTS),
        "tensor": traced(lambda q, k, v, c: softmax(q @ k.T / c) @ v, *SCALE_INPUTS, f32(0.5)),
    }
)
def test_the_users_scale_is_kept(check, program):
    check(program.giving([9.0]), 2)


def test_keys_that_are_not_transposed(check):
    inputs = np.eye(2, dtype=f32), f32([[0, LN3], [0, 0]]), f32([0, 4])
    check(traced(lambda q, k, v: softmax(q @ k) @ v, *inputs).giving([3, 2]), 2)


@pytest.mark.parametrize("order", list(itertools.permutations(range(4))), ids=str)
def test_each_permutation_of_the_keys(check, order):
    program = traced(lambda q, k, v: softmax(q @ k.transpose(order)) @ v, *[(3, 3, 3, 3)] * 3)
    check(replace(program, oracle=lambda q, k, v: textbook.softmax(q @ k.transpose(order)) @ v), 3)


@pytest.mark.parametrize(
    ("mask", "answer"),
    [(np.int64([0, 1]), 0.731059), (np.array([False, True]), 0.731059), (f32([[5]]), 0.5)],
    ids=["integer", "boolean", "broadcast"],
)
def test_an_added_mask_of_any_type(check, mask, answer):
    program = traced(lambda s, v, m: softmax(s + m) @ v, np.zeros((1, 2), f32), f32([0, 1]), mask)
    check(program.giving([answer]), 2)


SPELLINGS = {
    "s+m": lambda q, k, v, m: softmax(q @ k.mT * 0.25 + m) @ v,
    "m+s": lambda q, k, v, m: softmax(m + 0.25 * (q @ k.mT)) @ v,
    "divided": lambda q, k, v, m: softmax(q @ k.mT / 4 + m) @ v,
    "scale-on-q": lambda q, k, v, m: softmax((q * 0.25) @ k.mT + m) @ v,
    "einsum": lambda q, k, v, m: jnp.einsum(
        "bhij,bhje->bhie", softmax(jnp.einsum("bhid,bhjd->bhij", q, k) * 0.25 + m), v
    ),
    "f32-in-f16": lambda q, k, v, m: softmax((q @ k.mT * 0.25 + m).astype(f32)).astype(v.dtype) @ v,
}


def assert_no_square(kernel, program):
    assert_no_score_matrix(details(kernel, "tiles"), program.text, 96, 96)


@pytest.mark.parametrize("batch", [1, 3])
@pytest.mark.parametrize("name", SPELLINGS)
def test_equivalent_spellings(check, name, batch):
    dtype = np.float16 if name == "f32-in-f16" else f32
    program = traced(SPELLINGS[name], *[(batch, 2, 96, 16)] * 3, (96,), dtype=dtype)
    program = replace(program, oracle=lambda q, k, v, m: textbook.attention(q, k, v, bias=m))
    assert_no_square(check(program, 96), program)


def test_a_clone_and_dropout_in_evaluation(check):
    calls = ([(batch, 2, 96, 16)] * 3 for batch in (1, 3))
    program = from_torch("dropout", textbook.attention).on(*calls)
    assert_no_square(check(program, 96), program)


def test_the_weights_are_a_result_too(check):
    def formula(x, v):
        p = softmax(x)
        return p @ v, p

    check(traced(formula, f32([0, LN3]), f32([4, 8])).giving(7, [0.25, 0.75]), 2)


@pytest.mark.parametrize(
    ("rate", "keep", "answers"),
    [
        (0, [[1, 1]], [7]),
        (1, [[0, 0]], [0]),
        (0.5, [[0, 0], [1, 0], [0, 1], [1, 1]], [0, 2, 12, 14]),
    ],
    ids=["evaluation", "all", "half"],
)
def test_dropout_on_the_weights(check, rate, keep, answers):
    def formula(s, v, keep):
        return jnp.where(keep, softmax(s) / (1 - rate), 0) @ v

    s = f32([[0, LN3]] * len(keep))
    check(traced(formula, s, f32([4, 8]), np.array(keep, bool)).giving(answers), 2)


# Sizes, indices and layouts

LENGTHS = [1, 7, 31, 33, 127, 129, 200]


def uniform_inputs(n):
    return [np.full((2, n), -50, f32), np.arange(n, dtype=f32)[:, None]]


def uniform_answer(s, v):
    return np.full(s.shape, 1 / len(v)), np.full((2, 1), (len(v) - 1) / 2)


@pytest.mark.parametrize("n", LENGTHS)
def test_a_static_tail(check, n):
    program = traced(lambda s, v: (softmax(s), softmax(s) @ v), *uniform_inputs(n))
    check(replace(program, oracle=uniform_answer), n)


def test_a_dynamic_tail(check):
    check(written("dynamic_weights", uniform_answer).on(*map(uniform_inputs, LENGTHS)), 200)


@pytest.mark.parametrize("layout", ["strided", "dense"])
def test_offsets_past_32_bits(check, layout):
    """Untouched pages of the buffer take no memory."""
    if layout == "strided":
        x = np.ndarray((3, 4), np.int8, np.zeros(2**31 + 16, np.int8), strides=(2**30, 1))
    else:
        x = np.zeros((3, 2**30), np.int8)
    x[:, :4] = [[1], [2], [3]]
    check(traced(lambda x: x[:, :4].sum(1), x).giving([4, 8, 12]), 0)


def emptied(program, *inputs):
    """JAX lowers no reduction of an empty tensor, so 13 stands in for 0 until it has."""
    return replace(program, make_text=lambda: re.sub(r"(?<=[<x])13x", "0x", program.text)).on(
        inputs
    )


def test_an_empty_batch(check):
    program = traced(attention, (13, 2, 5, 8), *[(13, 2, 3, 8)] * 2)
    check(emptied(program, (0, 2, 5, 8), *[(0, 2, 3, 8)] * 2).giving(np.zeros((0, 2, 5, 8))), 0)


def test_no_keys(check):
    program = traced(attention, (5, 8), (13, 8), (13, 8))
    check(emptied(program, (5, 8), (0, 8), (0, 8)).giving(np.zeros((5, 8))), 0)


def test_no_keys_or_no_queries_at_run_time(check):
    program = written("dynamic_attention", lambda q, k, v: textbook.softmax(q @ k.T) @ v)
    calls = ([(queries, 8), *[(keys, 8)] * 2] for queries, keys in [(5, 0), (0, 3), (5, 40)])
    check(program.on(*calls), 40)


def test_rank_zero(check):
    check(written("softmax_of_rank_zero").on([f32(7)]).giving(1), 1)
    check(traced(lambda x: x.cumsum().reshape(()), f32(7)).giving(7), 1)


POWERS = {
    "square": lambda s: (s * 1e20) ** 2,
    "cube": lambda s: (s * 1e20) ** 3,
    "two-scales": lambda s: s * 1e20 * 1e20 * 1e-20,
}


@pytest.mark.parametrize("kernel", POWERS.values(), ids=list(POWERS))
def test_the_scales_of_a_score_do_not_meet_each_other(kernel):
    ones = np.ones((6, 2), f32)
    inputs = ones * f32(1e-10), ones * f32(1e-10), ones
    program = traced(lambda q, k, v: jnp.tril(kernel(q @ k.T)) @ v, *inputs)
    program.check(options={"prefix-scan-chunk": 2, "require": "prefix-scan"})


@pytest.mark.parametrize("reciprocal", [False, True])
def test_tiny_values_under_a_clamped_maximum(reciprocal):
    def formula(s, v):
        e = jnp.exp(s - jnp.maximum(s.max(), 0))
        return ((e * (1 / e.sum()) if reciprocal else e / e.sum()) * v).sum()

    inputs = np.full(8, -75, f32), np.full(8, 1e-20, f32)
    kernel = traced(formula, *inputs).check(options={"online-softmax-block": 2})
    assert_fired(kernel)
    np.testing.assert_allclose(kernel(*inputs), 1e-20, rtol=1e-5)
