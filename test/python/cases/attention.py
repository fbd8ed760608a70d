"""Spellings of attention. Online softmax must turn each of `VARIANTS` into flash attention."""

import math
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np

from helpers import textbook
from helpers.arrays import bfloat16, random
from helpers.programs import from_torch, traced

# Primes above any automatic block size: every fold has a tail, and only a score matrix has both.
QUERIES, KEYS = 521, 659
Q, K, V = (2, QUERIES, 16), (2, KEYS, 16), (2, KEYS, 24)
LOWEST = np.finfo(np.float32).min


def scores(q, k):
    return q @ k.mT / math.sqrt(q.shape[-1])


def positions(s):
    return jnp.arange(s.shape[-2])[:, None], jnp.arange(s.shape[-1])[None, :]


def attend(modify=lambda s: s):
    """softmax(modify(scores, *extra)) @ v"""
    return lambda q, k, v, *extra: jax.nn.softmax(modify(scores(q, k), *extra)) @ v


def masked(keep, fill=-jnp.inf):
    return lambda s: jnp.where(keep(*positions(s)), s, fill)


causal = masked(lambda i, j: j <= i)
window = masked(lambda i, j: (j <= i) & (i - j < 100))


def soft_cap(s):
    return causal(2 * jnp.tanh(s / 2))


def alibi(s, slopes):
    i, j = positions(s)
    return causal(s - slopes[:, None, None] * (i - j))


def relative_bias(s, table):
    i, j = positions(s)
    return s + table[jnp.clip(j - i, -8, 8) + 8]


def shifted(s):
    return s - s.max(-1, keepdims=True)


def divided_late(exponentials):
    def formula(q, k, v):
        e = exponentials(q @ k.mT)
        return e @ v / e.sum(-1, keepdims=True)

    return formula


def with_reciprocal(q, k, v):
    e = jnp.exp(shifted(scores(q, k)))
    return (1 / e.sum(-1, keepdims=True) * e) @ v


def with_logsumexp(q, k, v):
    s = causal(scores(q, k))
    return jax.nn.softmax(s) @ v, jax.nn.logsumexp(s, -1)


def with_maximum_and_sum(q, k, v):
    s = scores(q, k)
    e = jnp.exp(shifted(s))
    return e @ v, s.max(-1), e.sum(-1)


def with_clamped_maximum(q, k, v):
    s = scores(q, k)
    e = jnp.exp(s - jnp.maximum(s.max(-1, keepdims=True), 3))
    return e @ v / (e.sum(-1, keepdims=True) + 1)


def with_sinks(q, k, v, sinks):
    s, sinks = causal(scores(q, k)), sinks[:, None, None]
    m = jnp.maximum(s.max(-1, keepdims=True), sinks)
    e = jnp.exp(s - m)
    return e / (e.sum(-1, keepdims=True) + jnp.exp(sinks - m)) @ v


def with_two_values(q, k, v):
    p = jax.nn.softmax(scores(q, k))
    return p @ v, p @ k


def with_f32_softmax(q, k, v):
    return jax.nn.softmax(causal(scores(q, k)).astype(jnp.float32)).astype(v.dtype) @ v


def by_einsum(first, axis, second):
    return lambda q, k, v: jnp.einsum(second, jax.nn.softmax(jnp.einsum(first, q, k) / 4, axis), v)


def repeated_heads(q, k, v):
    return attend(causal)(q, jnp.repeat(k, 2, 0), jnp.repeat(v, 2, 0))


def paged(q, k, v, pages):
    return attend()(q, k[:, pages], v[:, pages])


def variant(formula, *extra, dtype=np.float32):
    return traced(formula, Q, K, V, *extra, dtype=dtype)


def library(query_heads=2, **settings):
    formula = partial(jax.nn.dot_product_attention, **settings)
    return traced(formula, (2, QUERIES, query_heads, 16), *[(2, KEYS, 2, 16)] * 2)


# Scattered holes, whole blocks of holes, and a row that is all holes.
DATA_MASK = random((QUERIES, KEYS), np.bool_)
DATA_MASK[:200, :300] = DATA_MASK[200:, 500:] = DATA_MASK[77] = False

MASKS = {
    "full": variant(attend()),
    "causal": variant(attend(causal)),
    "causal-from-the-end": variant(attend(masked(lambda i, j: j <= i + KEYS - QUERIES))),
    "causal-with-empty-rows": variant(attend(masked(lambda i, j: j < i - 70))),
    "causal-offset-is-data": variant(
        attend(lambda s, offset: masked(lambda i, j: j <= i + offset)(s)), np.int32(37)
    ),
    "causal-by-tril": variant(attend(lambda s: jnp.where(jnp.tri(QUERIES, KEYS) > 0, s, -jnp.inf))),
    "causal-added": variant(attend(lambda s: s + jnp.triu(jnp.full(s.shape[1:], -jnp.inf), 1))),
    "anticausal": variant(attend(masked(lambda i, j: ~(j < i)))),
    "window": variant(attend(window)),
    "window-and-prefix": variant(attend(masked(lambda i, j: (abs(i - j) < 50) | (j < 4)))),
    "block-diagonal": variant(attend(masked(lambda i, j: i // 100 == j // 100))),
    "fill-lowest": variant(attend(masked(lambda i, j: j < i - 70, LOWEST))),
    "fill-that-counts": variant(attend(masked(lambda i, j: j <= i, -2.0))),
    "data-boolean": variant(attend(lambda s, keep: jnp.where(keep, s, -jnp.inf)), DATA_MASK),
    "data-added": variant(attend(jnp.add), np.where(DATA_MASK, 0, -np.inf).astype(np.float32)),
    "data-finite-fill": variant(attend(lambda s, keep: jnp.where(keep, s, -1e9)), DATA_MASK),
    "data-lengths": variant(
        attend(lambda s, n: masked(lambda i, j: j < n[:, None, None])(s)), np.int32([5, 400])
    ),
    "softmax-where": variant(
        lambda q, k, v, keep: jax.nn.softmax(scores(q, k), where=keep) @ v, DATA_MASK
    ),
}

SCORES = {
    "soft-cap": variant(attend(soft_cap)),
    "bias": variant(attend(lambda s, bias: bias + s), (QUERIES, KEYS)),
    "alibi": variant(attend(alibi), np.float32([0.5, 0.01])),
    "relative-bias": variant(attend(relative_bias), (17,)),
    "rising-maximum": variant(attend(lambda s: s + positions(s)[1] / 8 - 80)),
    "scale-on-q": variant(lambda q, k, v: jax.nn.softmax((q * 0.3) @ k.mT) @ v),
    "scale-on-k": variant(lambda q, k, v: jax.nn.softmax(q @ (k.mT / 3)) @ v),
    "scale-in-exponent": variant(divided_late(lambda s: jnp.exp(shifted(s) * 0.3))),
    "exp2": variant(divided_late(lambda s: jnp.exp2(shifted(s / 3)))),
}

NORMALIZATIONS = {
    "divided-late": variant(divided_late(lambda s: jnp.exp(shifted(causal(s / 4))))),
    "reciprocal": variant(with_reciprocal),
    "exp-of-log-softmax": variant(lambda q, k, v: jnp.exp(jax.nn.log_softmax(scores(q, k))) @ v),
    "logsumexp-too": variant(with_logsumexp),
    "maximum-and-sum-too": variant(with_maximum_and_sum),
    "clamped-maximum": variant(with_clamped_maximum),
    "sinks": variant(with_sinks, np.float32([4, -1])),
    "two-values": variant(with_two_values),
}

LAYOUTS = {
    "heads-inside": traced(
        by_einsum("ihd,jhd->hij", 2, "hij,jhe->ihe"), (QUERIES, 2, 16), *[(KEYS, 2, 16)] * 2
    ),
    "keys-down-the-rows": traced(
        by_einsum("di,dj->ji", 0, "ji,ej->ei"), (16, QUERIES), *[(16, KEYS)] * 2
    ),
    "grouped-by-repeat": traced(repeated_heads, (4, QUERIES, 16), K, V),
    "grouped-by-einsum": traced(by_einsum("hgid,hjd->hgij", 3, "hgij,hje->hgie"), (2, *Q), K, V),
    "one-key-head": traced(attend(causal), Q, K[1:], V[1:]),
    "paged-keys": traced(
        paged, Q, (2, 100, 16), (2, 100, 24), abs(random((KEYS,), np.int32)) % 100
    ),
    "library": library(),
    "library-causal-grouped": library(query_heads=4, is_causal=True),
    "library-window": library(local_window_size=(200, 150), scale=0.3),
}

TYPES = {
    "f64": variant(attend(causal), dtype=np.float64),
    "f16": variant(attend(), dtype=np.float16),
    "bf16": variant(attend(causal), dtype=bfloat16),
    "f32-softmax-in-bf16": variant(with_f32_softmax, dtype=bfloat16),
}


def shared_heads(oracle):
    return lambda q, k, v: oracle(q, k.repeat(2, 1), v.repeat(2, 1))


def safe_attention(q, k, v, keep):
    """PyTorch's own kernel gives zero for a row with no keys."""
    return np.nan_to_num(textbook.attention(q, k, v, keep))


TORCH = {
    "torch-full": from_torch("attention", textbook.attention),
    "torch-f16": from_torch("attention_f16", textbook.attention),
    "torch-bf16": from_torch("attention_bf16", textbook.attention),
    "torch-causal": from_torch("causal", textbook.causal_attention),
    "torch-grouped": from_torch("grouped", shared_heads(textbook.causal_attention)),
    "sdpa": from_torch("sdpa", textbook.attention),
    "sdpa-causal": from_torch("sdpa_causal", textbook.causal_attention),
    "sdpa-grouped": from_torch("sdpa_grouped", shared_heads(textbook.attention)),
    "sdpa-boolean-mask": from_torch("sdpa_boolean_mask", safe_attention).on(
        [(1, *Q), (1, *K), (1, *K), DATA_MASK]
    ),
}

VARIANTS = MASKS | SCORES | NORMALIZATIONS | LAYOUTS | TYPES | TORCH

DYNAMIC = {
    "torch-length": from_torch("dynamic_length", textbook.causal_attention).on(
        *([(2, 3, n, 16)] * 3 for n in (1, 2, 63, 64, 65, KEYS))
    ),
    "torch-batch-and-lengths": from_torch("dynamic_batch_and_lengths", textbook.attention).on(
        *(
            [(batch, 2, queries, 16), *[(batch, 2, keys, 16)] * 2]
            for batch, queries, keys in [(1, 1, 1), (3, 1, 3001), (2, 200, 7), (1, QUERIES, KEYS)]
        )
    ),
}
