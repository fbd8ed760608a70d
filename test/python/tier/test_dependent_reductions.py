"""Sums that are polynomials in a maximum or a mean join its pass, and keep their values."""

import subprocess

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.nn import log_softmax, logsumexp, softmax

import refold
from cases.imports import CASES
from helpers.arrays import as_tuple, assert_close, bfloat16, random
from helpers.fusion import assert_fired, assert_flash, details, remarked, tensors_in
from helpers.programs import each, from_torch, lower, traced

pytestmark = pytest.mark.every_target

ROWS, TERMS = 67, 301
X = (ROWS, TERMS)
KEEP = random(X, np.bool_)


def block(size):
    return {"online-softmax-block": size}


def entropy(x):
    return -(softmax(x) * log_softmax(x)).sum(-1)


def centred(x):
    return x - x.mean(-1, keepdims=True)


def layer_norm(x, gain, bias):
    return centred(x) * jax.lax.rsqrt(x.var(-1, keepdims=True) + 1e-5) * gain + bias


def rms_norm(x, gain):
    return x / jnp.sqrt((x * x).mean(-1, keepdims=True) + 1e-5) * gain


def varentropy(x):
    return (softmax(x) * (log_softmax(x) + entropy(x)[:, None]) ** 2).sum(-1)


def masked_entropy(x, keep):
    log_p = log_softmax(jnp.where(keep, x, -jnp.inf))
    return jnp.where(keep, jnp.exp(log_p) * log_p, 0).sum(-1)


def sums_outside_loops(kernel):
    """The stages of the function's own block that reduce floats over all the terms."""
    return sum(
        TERMS in stage["reduced"] and stage["results"][0]["element"] == "f32"
        for stage in details(kernel)["domains"]
        if not stage["in_loop"]
    )


ONE_PASS = {
    "entropy": traced(entropy, X),
    "entropy-of-p": traced(lambda x: (softmax(x) * jnp.log(softmax(x))).sum(-1), X),
    "entropy-in-bits": traced(lambda x: (jnp.log2(softmax(x / 3)) * softmax(x / 3)).sum(-1), X),
    "entropy-masked": traced(masked_entropy, X, KEEP),
    "entropy-of-minimum": traced(
        lambda x: (lambda d: (jnp.exp2(3 * d) * d).sum(-1))(x.min(-1, keepdims=True) - x), X
    ),
    "varentropy": traced(varentropy, X),
    "collision": traced(lambda x: (softmax(x) ** 2).sum(-1), X),
    "dense-labels": traced(lambda x, y: (jnp.abs(y) * log_softmax(x)).sum(-1), X, X),
    "smoothed-labels": traced(lambda x: log_softmax(x).mean(-1), X),
    "mean-score": traced(lambda x, y: (softmax(x) * y).sum(-1), X, X),
    "variance": traced(lambda x: (x + 30).var(-1), X),
    "variance-of-columns": traced(lambda x: x.std(0, ddof=1), X[::-1]),
    "variance-of-channels": traced(lambda x: x.var((0, 2)), (3, 5, TERMS)),
    "variance-of-all": traced(lambda x: x.var(), (5, TERMS)),
    "kurtosis": traced(lambda x: [(centred(x) ** n).mean(-1) for n in (2, 3, 4)], X),
    "power": traced(lambda x: jnp.power(centred(x), 2.0).sum(-1), X),
    "layer-norm": traced(layer_norm, X, (TERMS,), (TERMS,)),
}


@pytest.mark.parametrize("size", [0, 16])
@each(ONE_PASS)
def test_one_pass(program, size):
    kernel = program.check(options=block(size))
    assert_fired(kernel)
    assert not remarked(kernel, "declined"), kernel.remarks
    assert sums_outside_loops(kernel) == (1 if size == 0 else 0)


@pytest.mark.parametrize("dtype", [np.float64, np.float16, bfloat16])
@pytest.mark.parametrize("formula", [entropy, lambda x: x.var(-1)], ids=["entropy", "variance"])
def test_element_types(formula, dtype):
    assert_fired(traced(formula, X, dtype=dtype).check(options=block(16)))


@pytest.mark.parametrize("size", [0, 16])
@each({name: CASES[f"torch-{name}"] for name in ("layer_norm", "log_softmax")})
def test_torch_spellings(program, size):
    assert_fired(program.check(options=block(size)))


def special_rows():
    """Each special score in the first, a middle and the last block, among others of each kind."""
    rows = []
    for background in (random((TERMS,)), np.full(TERMS, -np.inf), np.full(TERMS, -1e30)):
        for special in (np.inf, np.nan, -np.inf, 20):
            for at in (0, TERMS // 2, TERMS - 1):
                rows.append(background.astype(np.float32))
                rows[-1][at] = special
    return np.stack(rows)


ON_SPECIAL_ROWS = {
    "entropy": entropy,
    "entropy-masked": lambda x: masked_entropy(x, x != -jnp.inf),
    "dense-labels": lambda x: (jnp.linspace(1, 2, TERMS) * log_softmax(x)).sum(-1),
    "one-hot": lambda x: (jax.nn.one_hot(TERMS // 2, TERMS) * log_softmax(x)).sum(-1),
    "variance": lambda x: (lambda y: (y.mean(-1), y.var(-1)))(jnp.where(x == -1e30, 5, x)),
}


@pytest.mark.parametrize("size", [0, 16])
@each({name: traced(f, special_rows()) for name, f in ON_SPECIAL_ROWS.items()})
def test_special_rows_keep_the_answer_of_the_source(program, size):
    kernel = refold.compile(program.text, options=block(size))
    assert_fired(kernel)
    (x,) = program.inputs[0]
    source = refold.reference(program.text, x, widen=False)
    for got, want in zip(as_tuple(kernel(x)), as_tuple(source), strict=True):
        np.testing.assert_allclose(got, want, rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize("options", [{"l2-bytes": 1024}, block(0), block(100)], ids=str)
def test_variance_is_stable(options):
    """A sum of squares minus a squared sum has no digit right on the first rows."""
    n = 5000
    noise = random((n,))
    rows = [1e4 + noise, 1e15 + 1e11 * noise, 1e4 + np.linspace(0, 1, n), noise, np.full(n, 0.1)]
    x = np.stack(rows).astype(np.float32)
    x[3, 0] = 1e6
    kernel = refold.compile(lower(lambda x: x.var(-1), x), options=options)
    assert_fired(kernel)
    got = kernel(x)
    np.testing.assert_allclose(got, x.var(-1, np.float64), rtol=1e-4, atol=1e-15)
    assert got[4] >= 0


DYNAMIC = """
!x = tensor<?x?xf32>
!row = tensor<?xf32>
func.func @moments(%x: !x, %zeros: !row, %scale: !row) -> (!row, !row) {
  %top = linalg.reduce { arith.STATISTIC } ins(%x : !x) outs(%zeros : !row) dimensions = [1]
  %scaled = arith.mulf %top, %scale : !row
  %m = linalg.broadcast ins(%scaled : !row) outs(%x : !x) dimensions = [1]
  %d = arith.subf %x, %m : !x
  %e = FACTOR : !x
  %t = arith.mulf %d, %e : !x
  %s = linalg.reduce { arith.addf } ins(%t : !x) outs(%zeros : !row) dimensions = [1]
  return %top, %s : !row, !row
}"""


@pytest.mark.parametrize("size", [0, 16])
@pytest.mark.parametrize(
    ("statistic", "factor"), [("addf", "arith.negf %d"), ("maximumf", "math.exp %d")]
)
def test_one_kernel_serves_every_length(statistic, factor, size):
    text = DYNAMIC.replace("STATISTIC", statistic).replace("FACTOR", factor)
    kernel = refold.compile(text, options=block(size))
    assert_fired(kernel)
    for rows, n in (3, 0), (0, 5), (1, 1), (3, 16), (19, 1001):
        scale = np.full(rows, 1 / max(n, 1) if statistic == "addf" else 1, np.float32)
        inputs = random((rows, n)), np.zeros(rows, np.float32), scale
        for got, want in zip(kernel(*inputs), refold.reference(text, *inputs), strict=True):
            assert_close(got, want)


TOKENS, WORDS = 131, 3001
LABELS = np.arange(TOKENS, dtype=np.int32) * 23


def pick(x, labels):
    return jnp.take_along_axis(x, labels[:, None], -1)[:, 0]


def loss(of_logits):
    def formula(h, w, bias, labels):
        return of_logits(h @ w.T + bias, labels)

    return traced(formula, (TOKENS, 8), (WORDS, 8), (WORDS,), LABELS)


LOSSES = {
    "gathered": loss(lambda s, t: -pick(log_softmax(s), t)),
    "indexed": loss(lambda s, t: -log_softmax(s)[jnp.arange(TOKENS), t].mean()),
    "gathered-logit": loss(lambda s, t: (logsumexp(s, -1) - pick(s, t)).mean()),
    "gathered-twice": loss(lambda s, t: pick(softmax(s), t) - pick(softmax(s), WORDS - 1 - t)),
    "smoothed": loss(lambda s, t: 0.9 * pick(log_softmax(s), t) + 0.1 * log_softmax(s).mean(-1)),
    "masked": loss(
        lambda s, t: pick(log_softmax(jnp.where(jnp.arange(WORDS) < 2995, s / 3, -jnp.inf)), t)
    ),
    "one-hot": loss(lambda s, t: -(jax.nn.one_hot(t, WORDS) * log_softmax(s)).sum(-1)),
    "entropy": loss(lambda s, t: entropy(s)),
    "variance": loss(lambda s, t: s.var(-1)),
}


@each(LOSSES)
def test_no_logits_are_stored(program):
    assert_flash(program.check(), program, TOKENS, WORDS)


def test_torch_cross_entropy_checks_its_labels_and_stores_no_logits():
    def oracle(x, w, labels):
        logits = (x @ w.T)[labels != -100]
        return -pick(log_softmax(logits), labels[labels != -100]).mean()

    labels = np.where(np.arange(521) % 7, np.arange(521) * 5, -100)
    program = from_torch("cross_entropy", oracle).on([(521, 8), (WORDS, 8), labels])
    kernel = program.check()
    assert_flash(kernel, program, 521, WORDS)
    for label, message in (WORDS, "smaller than dim size"), (-1, "larger or equal to 0"):
        with pytest.raises(ValueError, match=message):
            kernel(*program.inputs[0][:2], np.append(labels[1:], label))


def test_a_sure_prediction_has_no_loss():
    """The picked logit has to round as its maximum does."""
    program = LOSSES["gathered"]
    h, w, bias, _ = program.inputs[0]
    labels = np.int32((h @ w.T).argmax(-1))
    assert not refold.compile(program.text)(h * 1e6, w, bias, labels).any()


def test_a_label_outside_the_row_of_the_maximum():
    program = loss(lambda s, t: logsumexp(s[:, :2000], -1) - pick(s, t))
    assert_fired(program.check(options=block(64)))


def test_log_softmax_takes_two_passes_where_softmax_keeps_three():
    assert_fired(traced(log_softmax, (3, WORDS)).check())
    assert not remarked(traced(softmax, (3, WORDS)).check(), "applied")


def test_rows_along_two_axes_are_cut_along_the_outer_one():
    program = traced(lambda h, w: logsumexp(jnp.tensordot(h, w, 1), (1, 2)), (99, 8), (8, 12, 13))
    assert {"parallel": False, "extents": [12], "steps": [4]} in details(program.check())["loops"]


ONLY_APPROXIMATE = {
    "could cancel": traced(lambda x, y: (softmax(x) * (log_softmax(x) - y)).sum(-1), X, X),
    "where that underflows": traced(lambda x, y: (y * jnp.log(softmax(x))).sum(-1), X, X),
    "wider than f64": traced(lambda x, y: (softmax(x) * y).sum(-1), X, X, dtype=np.float64),
}


@pytest.mark.parametrize("reason", ONLY_APPROXIMATE)
def test_a_sum_that_joins_only_when_approximate(reason):
    program = ONLY_APPROXIMATE[reason]
    assert any(reason in remark for remark in program.check(options=block(16)).remarks)
    kernel = program.check("approximate", options=block(16))
    assert_fired(kernel)
    assert not remarked(kernel, "declined"), kernel.remarks


def test_a_difference_of_softmaxes_takes_two_passes():
    def formula(q, k, r, v):
        return (softmax(q @ k) - 0.3 * softmax(q @ r)) @ v

    program = traced(formula, (TOKENS, 8), (8, WORDS), (8, WORDS), (WORDS, 8))
    assert_flash(program.check("approximate", options=block(64)), program, TOKENS, WORDS)


def test_logits_that_are_needed_anyway_are_computed_once():
    kernel = loss(lambda s, t: (logsumexp(s, -1), s)).check(options=block(16))
    assert_fired(kernel)
    assert sum(8 in stage["reduced"] for stage in details(kernel)["domains"]) == 1


GAIN, MATRIX = (TERMS,), (TERMS, 24)
NORMS = {
    "layer": traced(lambda x, g, b, w: layer_norm(x + 20, g, b) @ w, X, GAIN, GAIN, MATRIX),
    "rms": traced(lambda x, g, w: rms_norm(x, g) @ w, X, GAIN, MATRIX),
    "narrow": traced(
        lambda x, w: rms_norm(x.astype(np.float32) * 1e6, 1).astype(x.dtype) @ w,
        X,
        MATRIX,
        dtype=np.float16,
    ),
}


@pytest.mark.parametrize("size", [0, 16])
@each(NORMS)
def test_norm_and_matmul(program, size):
    assert_fired(program.check(options=block(size)))


def test_a_layer_norm_joins_its_matmul_when_a_block_is_given():
    program = NORMS["layer"]
    facts = details(program.check(options=block(16)))
    assert all(t.shape != (ROWS, TERMS) for t in tensors_in(facts))


DECLINED = {
    "a row stays in cache": ONE_PASS["variance"],
    "faster on finished operands": NORMS["layer"],
    "the scaled terms are needed anyway": traced(
        lambda x, w: (rms_norm(x, 1) @ w, rms_norm(x, 1)), X, MATRIX
    ),
    "no smaller than the terms": traced(lambda x, w: softmax(x) @ w, X, (TERMS, TERMS)),
    "is a prefix scan": traced(lambda x: softmax(x) @ jnp.triu(jnp.ones((TERMS, 200))), X),
    "needs every weight": traced(lambda x, w: jnp.minimum(softmax(x), 0.01) @ w, X, MATRIX),
    "so few scores": traced(lambda h, w: logsumexp(h @ w, -1), (4, 8), (8, TERMS)),
}


@pytest.mark.parametrize("reason", DECLINED)
def test_an_automatic_size_has_to_pay(reason):
    kernel = DECLINED[reason].check()
    assert any(reason in remark for remark in kernel.remarks), kernel.remarks
    assert not remarked(kernel, "applied"), kernel.remarks


LOOKALIKES = {
    "absolute-deviation": traced(lambda x: jnp.abs(centred(x)).mean(-1), X),
    "masked-variance": traced(lambda x, keep: (x + 100).var(-1, where=keep), X, KEEP),
    "weighted-variance": traced(lambda x, w: (centred(x) ** 2 * jnp.abs(w)).sum(-1), X, (TERMS,)),
    "covariance": traced(lambda x, y: (centred(x + 9) * centred(y + 9)).mean(-1), X, X),
    "variance-of-log-softmax": traced(lambda x: log_softmax(x).var(-1), X),
    "scaled-norm": traced(
        lambda x: ((x / jnp.abs(x).max(-1, keepdims=True)) ** 2).sum(-1), 1e20 * random(X)
    ),
    "kurtosis-of-huge-values": traced(
        lambda x: ((centred(x) / x.std(-1, keepdims=True)) ** 4).mean(-1), 1e12 * random(X)
    ),
    "squared-error": traced(lambda x, y: ((softmax(x) - y) ** 2).sum(-1), X, X),
    "entr": traced(lambda x: jax.scipy.special.entr(softmax(x)).sum(-1), X),
    "two-softmaxes": traced(
        lambda x, y: (softmax(x) * (log_softmax(x) - log_softmax(y))).sum(-1), X, X
    ),
    "gradient": traced(lambda x, y, w: (softmax(x) - y) @ w, X, X, MATRIX),
    "softmax-of-layer-norm": traced(lambda x: entropy(layer_norm(x, 2, 1)), X),
}


@pytest.mark.parametrize("size", [0, 16])
@each(LOOKALIKES)
def test_lookalikes_keep_their_values(program, size):
    program.check(options=block(size))


@pytest.mark.parametrize("size", [0, 16])
@each(NORMS, LOSSES)
def test_idempotent_and_exported(build, program, size):
    def run(text, *passes):
        return subprocess.check_output([build / "bin/tensor-opt", *passes], input=text, text=True)

    tier = f"--refold-tier=profile=balanced online-softmax-block={size}"
    derived = run(program.text, "--refold-import", tier)
    assert run(derived, f"{tier} max-rounds=0") == derived
    exported = run(derived, "--refold-export")
    program.check_runner(lambda *inputs: refold.reference(exported, *inputs, widen=False))


def weights_at(x, rate=1):
    return jnp.exp((x - x.max(-1, keepdims=True)) * rate)


def masked_twice(x, keep):
    e = jnp.where(keep, weights_at(x), 0)
    return (jnp.where(keep[::-1], e / weights_at(x).sum(-1, keepdims=True), 0)).sum(-1)


UNSAFE_MASKS = {
    "terms that are masked out": traced(
        lambda x, keep, rate: jnp.where(keep, weights_at(x, rate), 0).sum(-1), X, KEEP, ()
    ),
    "masked both before and after": traced(masked_twice, X, KEEP),
}


@pytest.mark.parametrize("reason", UNSAFE_MASKS)
def test_a_mask_that_no_repair_respects(reason):
    kernel = UNSAFE_MASKS[reason].check(options=block(16))
    assert any(reason in remark for remark in kernel.remarks), kernel.remarks
