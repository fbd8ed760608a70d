"""Prefix scan fires on every spelling, keeps the values, and leaves nothing quadratic."""

import functools
import subprocess

import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

import refold
from cases import scans as cases
from cases.scans import CHUNKED, DYNAMIC, GATE, ROWS, SCANS, N, Q, V
from helpers.arrays import assert_close, bfloat16, random, widen
from helpers.fusion import details, parallel_loops, tensors_in
from helpers.programs import each, lower, traced

pytestmark = pytest.mark.every_target

INSIST = {"prefix-scan-chunk": 16}


def remarks(kernel, verdict, member="prefix-scan"):
    return [remark for remark in kernel.remarks if f"{member}: {verdict}" in remark]


def long_axes(kernel):
    """The most axes of 40 or more that one stage has."""
    domains = (s["parallel"] + s["reduced"] for s in details(kernel)["domains"] if not s["scan"])
    return max((sum(n >= 40 for n in domain if n) for domain in domains), default=0)


def assert_linear(kernel):
    assert remarks(kernel, "applied"), kernel.remarks
    assert long_axes(kernel) <= 1


@each(SCANS)
def test_scan(program):
    stages = details(program.check())["domains"]
    assert any(stage["scan"] for stage in stages)
    assert all(n < 10 for stage in stages for n in stage["reduced"] if n)


@each(CHUNKED)
def test_chunks(program):
    assert_linear(program.check(options=INSIST))


def test_the_checks_see_a_square_without_the_rewrite():
    kernel = CHUNKED["plain"].check(options={"prefix-scan": False})
    assert long_axes(kernel) == 2


@pytest.mark.parametrize("size", [1, 7])
@pytest.mark.parametrize("name", ["retention-strict", "mamba-segsum"])
def test_chunk_size(name, size):
    assert_linear(CHUNKED[name].check(options={"prefix-scan-chunk": size}))


@each(DYNAMIC)
def test_one_kernel_serves_every_length(program):
    assert remarks(program.check(), "applied")


def test_a_written_scan_keeps_its_order_when_reproducible():
    text = """
        func.func @f(%x: tensor<300007xf32>) -> tensor<300007xf32> {
          %zero = arith.constant 0.0 : f32
          %y = refold.scan (%x : tensor<300007xf32>) axis 0 from(%zero : f32) combine(%a: f32, %b: f32) {
            %sum = arith.addf %a, %b : f32
            refold.yield %sum : f32
          }
          return %y : tensor<300007xf32>
        }"""
    x = np.random.default_rng(0).standard_normal(300007, np.float32)
    np.testing.assert_array_equal(refold.compile(text, "reproducible")(x), np.cumsum(x))


@pytest.mark.parametrize("name", ["divided-late", "divided-early"])
def test_denominator_shares_the_scores(name):
    facts = details(refold.compile(CHUNKED[name].text))
    assert len(facts["loops"]) == 1
    products = [(stage["parallel"][-2:], stage["reduced"]) for stage in facts["domains"]]
    assert products.count(([None, None], [8])) == 1


def masked(x, fill=0):
    return cases.where_lower(x, fill)


DECLINED = {
    "not the identity": traced(lambda x: (x[:, None] * cases.lower(x)).max(-1), ROWS),
    "is a band": traced(lambda x: jnp.triu(masked(x), -9).sum(-1), ROWS),
    "not a sum of products": traced(
        lambda q, k, v: jnp.tril(jnp.tanh(cases.scores(q, k))) @ v, Q, Q, V
    ),
    "could overflow": traced(
        lambda a, b: jnp.tril(jnp.exp(a[..., None] + b[:, None])).sum(-1), GATE, GATE
    ),
    "past the last column": traced(
        lambda x, rate: x @ jnp.tril(jnp.exp(-abs(rate) * cases.lag(N)), 3).T, ROWS, ()
    ),
    "too many products": traced(
        lambda q, k: jnp.tril(sum(jnp.outer(q + n, k) for n in range(17))).sum(-1), (N,), (N,)
    ),
    "term is too large": traced(
        lambda q, k: jnp.tril(functools.reduce(lambda s, _: s + s, range(9), jnp.outer(q, k))).sum(
            -1
        ),
        (N,),
        (N,),
    ),
    "from the far end": traced(
        lambda x: jnp.where(cases.lower(x).T, cases.near_one(x)[:, None], 1).prod(-1), ROWS
    ),
    "wider than f64": traced(cases.taylor, Q, Q, V, dtype=np.float64),
    "too few": traced(lambda x: x.cumsum(1), (100, 8)),
    "too large for chunks": traced(cases.plain, (N, 128), (N, 128), (N, 128)),
}


@pytest.mark.parametrize("reason", DECLINED)
def test_near_miss(reason):
    kernel = DECLINED[reason].check()
    assert not remarks(kernel, "applied")
    assert any(reason in remark for remark in remarks(kernel, "declined"))


@pytest.mark.parametrize("reason", ["from the far end", "wider than f64"])
def test_what_only_approximate_allows(reason):
    assert_linear(DECLINED[reason].check("approximate", options=INSIST))


def check_exactly(formula, x, want, **how):
    x = np.asarray(x, np.float32) if isinstance(x, list) else x
    kernel = refold.compile(lower(formula, x), options=INSIST, **how)
    assert remarks(kernel, "applied")
    got = kernel(x)
    assert got.dtype == want.dtype
    np.testing.assert_array_equal(got, want)


def test_result_keeps_its_type():
    unused = np.zeros(1, np.int64)
    for dtype in np.int64, np.float16:
        check_exactly(
            lambda _, dtype=dtype: jnp.ones(3, bool).cumsum(dtype=dtype),
            unused,
            np.array([1, 2, 3], dtype),
        )
    check_exactly(
        lambda x: x.astype(jnp.int8).cumsum(dtype=jnp.int64),
        np.full(3, 100, np.int64),
        np.array([100, 200, 300]),
    )


@pytest.mark.parametrize(("dtype", "n"), [(bfloat16, 512), (np.float16, 4096)])
def test_narrow_floats_keep_a_wide_state(dtype, n):
    want = np.arange(1, n + 1).astype(dtype)
    check_exactly(lambda x: jnp.tril(jnp.ones((n, n), dtype)) @ x, np.ones(n, dtype), want)
    check_exactly(
        lambda x: cases.plain(x, x, x),
        np.ones((n, 1), dtype) * np.ones(2, dtype),
        (2 * want)[:, None] * np.ones(2, dtype),
    )


def test_nothing_is_subtracted():
    def triangle(n, cut):
        return lambda x: cut(jnp.ones((n, n))) @ x

    big = 2.0**30
    check_exactly(triangle(4, jnp.triu), [big, 1, 2, 3], np.float32([big, 6, 5, 3]))
    check_exactly(triangle(3, lambda m: jnp.tril(m, -1)), [1, big, 0], np.float32([0, 1, big]))


def test_masked_infinity():
    def formula(x):
        return jnp.tril(jnp.ones((2, 2))) @ x

    x = np.float32([1, np.inf])
    check_exactly(formula, x, x)
    strict = refold.compile(lower(formula, x), "reproducible")
    np.testing.assert_array_equal(strict(x), [np.nan, np.inf])


def test_row_with_no_terms_keeps_the_answer_of_the_source():
    def formula(q, k, v):
        s = jnp.tril(cases.scores(q * q, k * k), -1)
        total = s.sum(-1, keepdims=True)
        return s / total @ v, jnp.where(cases.lower(s, -1), s / total, 0) @ v

    program = traced(formula, Q, Q, V)
    assert np.isnan(program.expected[0][0][:, 0]).all()
    assert_linear(program.check(options=INSIST))


@pytest.mark.parametrize("diagonal", [0, -1])
@pytest.mark.parametrize("backwards", [False, True])
def test_an_infinite_gate_spoils_the_rows_that_it_does_in_the_source(diagonal, backwards):
    def formula(q, k, v, a):
        gaps = cases.pairs(-lax.cumsum(a, 1, reverse=True) if backwards else a.cumsum(1))
        return cases.scores(q, k) * jnp.exp(jnp.where(cases.lower(a, diagonal), gaps, -jnp.inf)) @ v

    gates = -abs(random((4, N)))
    gates[range(4), [0, 31, 40, N - 1]] = -np.inf
    program = traced(formula, (4, N, 8), (4, N, 8), (4, N, 5), gates)
    assert 0 < np.isnan(program.expected[0][0]).mean() < 1
    assert_linear(program.check(options=INSIST))


@pytest.mark.parametrize("diagonal", [0, -1])
def test_an_infinite_rate(diagonal):
    """The source has NaN on the diagonal, and zeros below it."""

    def formula(q, k, v, rate):
        return jnp.tril(cases.scores(q, k) * jnp.exp(rate * cases.lag(N)), diagonal) @ v

    program = traced(formula, Q, Q, V, np.float32([-np.inf, -0.5])[:, None, None])
    assert_linear(program.check(options=INSIST))


def test_a_row_of_nan_whose_keys_are_all_padding():
    q, valid = random(Q), np.float32(np.arange(N) >= [[40], [48]])
    q[valid == 0] = np.nan
    program = traced(cases.padded_keys, q, Q, V, valid)
    assert not np.isnan(program.expected[0][0]).any()
    assert_linear(program.check(options=INSIST))


def test_large_factors_after_a_zero():
    x = np.full(3001, 1e30, np.float32)
    x[0] = 0
    for formula in jnp.cumprod, jnp.prod:
        assert not refold.compile(lower(formula, x), options={"cores": 4})(x).any()


LONG = 65_536


def strong_gates():
    """Long stretches that forget at once, between those that remember for long."""
    generator = np.random.default_rng(0)
    scales = np.repeat(generator.choice([1e-3, 0.1, 50, 1e4], LONG // 64), 64)
    return np.roll(-scales * generator.random(LONG), 21).astype(np.float32)


@pytest.fixture(scope="module")
def long_sequence():
    inputs = [*(random((LONG, 8), seed=seed) for seed in range(3)), strong_gates()]
    return inputs, cases.recurrence(*map(widen, inputs))


@pytest.mark.parametrize(
    ("weights", "profile"),
    [
        (cases.from_cumsum, "balanced"),
        (cases.from_segsum, "balanced"),
        (cases.from_ratio, "approximate"),
        (cases.from_two_exponentials, "approximate"),
    ],
)
def test_strong_decay_over_a_long_sequence(weights, profile, long_sequence):
    inputs, want = long_sequence
    text = lower(lambda q, k, v, a: cases.scores(q, k) * weights(a) @ v, *inputs)
    kernel = refold.compile(text, profile, options={"cores": 4})
    assert parallel_loops(kernel) >= 2
    assert kernel.scratch_bytes(*inputs) < 2**22
    assert np.abs(kernel(*inputs) - want).max() < 2e-6 * np.abs(want).max()


def test_strong_fixed_decay_over_a_long_sequence(long_sequence):
    (q, k, v, _), _ = long_sequence
    i = jnp.arange(LONG, dtype=jnp.float32)

    def formula(q, k, v):
        return jnp.tril(cases.scores(q, k) * 0.25 ** i[:, None] / 0.25**i) @ v

    want = cases.recurrence(*map(widen, (q, k, v)), np.full(LONG, np.log(0.25)))
    assert_close(refold.compile(lower(formula, q, k, v), "approximate")(q, k, v), want)


@pytest.mark.parametrize("shape", [(1_000_003,), (2, 1 << 19), (200_003, 4)])
@pytest.mark.parametrize("reverse", [False, True])
def test_few_long_rows_take_two_passes(shape, reverse, target):
    x = random(shape, np.int32)
    axis = int(np.argmax(shape))
    text = lower(lambda x: lax.cumsum(x, axis, reverse), x)
    kernel = refold.compile(text, threads=3, options={"cores": 8})
    loops = parallel_loops(kernel)
    # On a GPU, the merge between the passes is a launch too.
    assert loops == 2 if target == "cpu" else loops > 2
    flip = (lambda a: np.flip(a, axis)) if reverse else (lambda a: a)
    np.testing.assert_array_equal(kernel(x), flip(flip(x).cumsum(axis)))


@pytest.mark.parametrize("formula", [cases.plain, cases.divided_early, cases.retention])
def test_memory_is_linear(formula):
    x = np.zeros((4, 16_384, 64), np.float32)
    kernel = refold.compile(lower(formula, x, x, x))
    assert kernel.scratch_bytes(x, x, x) < 6 * x.nbytes
    assert all(t.shape.count(16_384) < 2 for t in tensors_in(details(kernel, "tiles")))


def test_a_scan_exposes_a_softmax():
    """The maximum is only that of the exponents once two spellings have become one scan."""

    def formula(x):
        sums = x @ cases.lower(x).T.astype(x.dtype)
        return jnp.exp(sums - x.cumsum(-1).max(-1, keepdims=True)).sum(-1)

    program, block = traced(formula, ROWS), {"online-softmax-block": 16}
    assert remarks(program.check(options=block), "applied", "online-softmax")
    alone = program.check(options=block | {"prefix-scan": False})
    assert not remarks(alone, "applied", "online-softmax")


def test_online_softmax_exposes_a_triangle():
    """The mask lies two sums deep, until it leaves the inner one along with the norm."""

    def formula(q, k, v):
        unit = q / (q * q).sum(-1, keepdims=True)
        terms = jnp.where(cases.lower(q[..., 0])[..., None], unit[:, :, None] * k[:, None], 0)
        return terms.sum(-1).sum(0) @ v

    program = traced(formula, Q, Q, V[1:])
    assert_linear(program.check(options=INSIST | {"online-softmax-block": 4}))
    assert not remarks(program.check(options=INSIST | {"online-softmax": False}), "applied")


@each({name: CHUNKED[name] for name in ("divided-early", "fewer-queries", "mamba-segsum")}, DYNAMIC)
def test_idempotence_and_export(program, build):
    def run(text, *flags):
        return subprocess.check_output([build / "bin/tensor-opt", *flags], input=text, text=True)

    tier = "--refold-tier=profile=balanced prefix-scan-chunk="
    once = run(program.text, "--refold-import", tier + "16 require=prefix-scan")
    assert run(once, tier + "4") == once
    exported = run(once, "--refold-export")
    assert "refold." not in exported
    program.check_runner(lambda *inputs: refold.reference(exported, *inputs, widen=False))
