"""Reductions under a triangle, as people write them."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from helpers.arrays import bfloat16
from helpers.programs import from_torch, traced, written

N = 157
"""A length that no block divides."""
ROWS = (3, N)
Q, V, GATE = (2, N, 8), (2, N, 5), (2, N)


def lag(rows, columns=None):
    """i - j"""
    return jnp.arange(rows)[:, None] - jnp.arange(rows if columns is None else columns)


def lower(x, offset=0):
    return lag(x.shape[-1]) >= -offset


def pairs(g):
    return g[..., :, None] - g[..., None, :]


def where_lower(x, fill, offset=0):
    return jnp.where(lower(x, offset), x[..., None, :], fill)


def near_one(x):
    return 1 + x / 16


SCANS = {
    "multiplied": traced(lambda x: x @ lower(x).T.astype(x.dtype), ROWS),
    "constant": traced(lambda x: np.tril(np.ones((N, N), np.float32)) @ x, (N, 12)),
    "narrow-columns": traced(lambda x: jnp.tril(jnp.ones((N, N), x.dtype)) @ x, (N, 2)),
    "complemented": traced(lambda x: (1 - jnp.triu(jnp.ones((N, N), x.dtype), 1)) @ x, (N,)),
    "selected": traced(lambda x: where_lower(x, 0).sum(-1), ROWS),
    "exclusive": traced(lambda x: where_lower(x, 0, -1).sum(-1), ROWS),
    "suffix": traced(lambda x: x @ lower(x).astype(x.dtype), ROWS),
    "exclusive-suffix": traced(lambda x: x @ lower(x, -1).astype(x.dtype), ROWS),
    "ahead": traced(lambda x: where_lower(x, 0, 5).sum(-1), ROWS),
    "behind": traced(lambda x: where_lower(x, -jnp.inf, -5).max(-1), ROWS),
    "suffix-behind": traced(lambda x: x @ lower(x, 5).astype(x.dtype), ROWS),
    "more-rows": traced(lambda x: x @ (lag(200, N) >= 0).T.astype(x.dtype), ROWS),
    "fewer-rows": traced(lambda x: x @ (lag(90, N) >= 90 - N).T.astype(x.dtype), ROWS),
    "antidiagonal": traced(lambda x: x @ lower(x)[::-1].astype(x.dtype), ROWS),
    "added-infinity": traced(
        lambda x: (x[:, None] + jnp.where(lower(x), 0, -jnp.inf)).max(-1), ROWS
    ),
    "exponential-of-infinity": traced(lambda x: jnp.exp(where_lower(x, -jnp.inf)).sum(-1), ROWS),
    "minimum": traced(lambda x: where_lower(x, jnp.inf).min(-1), ROWS),
    "product": traced(lambda x: where_lower(near_one(x), 1).prod(-1), ROWS),
    "running-mean": traced(
        lambda x: (lower(x) / jnp.arange(1, N + 1, dtype=x.dtype)[:, None]) @ x.T, ROWS
    ),
    "scale-in-the-mask": traced(
        lambda x: jnp.where(lower(x, -1), x[:, None] / jnp.arange(N)[:, None], 0).sum(-1), ROWS
    ),
    "second-reduction": traced(lambda x: where_lower(x, 0).sum((0, 2)), ROWS),
    "cumsum": traced(lambda x: (x.cumsum(0), x.cumsum(1), x.cumsum(2)), (40, 41, 42)),
    "cummax": traced(lambda x: (lax.cummax(x, 1, reverse=True), lax.cummin(x, 1)), ROWS),
    "cumprod": traced(lambda x: jnp.cumprod(near_one(x), 1), ROWS),
    "cumprod-backwards": traced(lambda x: lax.cumprod(near_one(x), 1, reverse=True), ROWS),
    "summed-area": traced(
        lambda x: lax.reduce_window(x, 0.0, lax.add, x.shape, (1, 1), [(39, 0), (40, 0)]), (40, 41)
    ),
    "integers": traced(lambda x: (x.cumsum(1), lax.cummax(x, 1)), ROWS, dtype=np.int32),
    "booleans": traced(lambda x: where_lower(x > 2, False).any(-1), ROWS),
    "f64": traced(lambda x: x.cumsum(1), ROWS, dtype=np.float64),
    "f16": traced(lambda x: x.cumsum(1), ROWS, dtype=np.float16),
    "bf16": traced(lambda x: x @ lower(x).astype(x.dtype), ROWS, dtype=bfloat16),
    "no-rows": traced(lambda x: x @ lower(x).astype(x.dtype), (0, N)),
}


def scores(q, k):
    return q @ k.swapaxes(-1, -2)


def plain(q, k, v, offset=0):
    return jnp.tril(scores(q, k), offset) @ v


def features(q, k):
    return jnp.tril(scores(jax.nn.elu(q) + 1, jax.nn.elu(k) + 1))


def divided_late(q, k, v):
    s = features(q, k)
    return s @ v / s.sum(-1, keepdims=True)


def divided_early(q, k, v):
    s = features(q, k)
    return s / (s.sum(-1, keepdims=True) + 1e-6) @ v


def rates(q):
    return 1 - 2.0 ** (-3 - jnp.arange(len(q), dtype=q.dtype))[:, None, None]


def retention(q, k, v):
    d = lag(q.shape[-2])
    return scores(q, k) * jnp.where(d >= 0, rates(q) ** d, 0) @ v


def log_gate(a):
    return -jax.nn.softplus(a)


def decayed(weights):
    """Linear attention with the weights that a function gives for the log of the gates."""
    return lambda q, k, v, a: scores(q, k) * weights(log_gate(a)) @ v


def from_cumsum(a):
    return jnp.exp(jnp.where(lower(a), pairs(a.cumsum(-1)), -jnp.inf))


def from_segsum(a):
    """As in the Mamba-2 paper's listing."""
    sums = jnp.where(lower(a, -1), a[..., None], 0).cumsum(-2)
    return jnp.exp(jnp.where(lower(a), sums, -jnp.inf))


def from_suffixes(a):
    later = jnp.where(lower(a), a[..., None, :], 0) @ lower(a, -1).astype(a.dtype)
    return jnp.tril(jnp.exp(later))


def from_ratio(a):
    g = jnp.cumprod(jnp.exp(a), -1)
    return jnp.tril(g[..., :, None] / g[..., None, :])


def from_two_exponentials(a):
    c = a.cumsum(-1)
    return jnp.tril(jnp.exp(c)[..., :, None] * jnp.exp(-c)[..., None, :])


def gated_channels(q, k, v, a):
    c = log_gate(a).cumsum(-2)
    gaps = jnp.where(lower(q[..., 0])[..., None], c[:, :, None] - c[:, None], -jnp.inf)
    return (q[:, :, None] * k[:, None] * jnp.exp(gaps)).sum(-1) @ v


def taylor(q, k, v):
    s = scores(q, k) / 4
    return jnp.tril(1 + s + s**2 / 2) @ v


def grouped(q, k, v):
    s = jnp.einsum("ihgd,jhd->hgij", q, k)
    return jnp.einsum("hgij,jhe->ihge", jnp.tril(s), v)


def padded_keys(q, k, v, valid):
    k = jnp.where(valid[..., None] > 0, k, jnp.nan)
    return jnp.where(lower(valid) & (valid[:, None] > 0), scores(q, k), 0) @ v


def with_decay(weights):
    return traced(decayed(weights), Q, Q, V, GATE)


def with_lag(weights):
    return traced(lambda q, k, v: scores(q, k) * weights(lag(N)) @ v, Q, Q, V)


CHUNKED = {
    "plain": traced(plain, Q, Q, V),
    "one-head": traced(plain, Q[1:], Q[1:], V[1:]),
    "mask-multiplied": with_lag(lambda d: (d >= 0) / 8),
    "strict": traced(lambda q, k, v: plain(q, k, v, -1), Q, Q, V),
    "ahead": traced(lambda q, k, v: plain(q, k, v, 40), Q, Q, V),
    "behind": traced(lambda q, k, v: plain(q, k, v, -40), Q, Q, V),
    "fewer-queries": traced(lambda q, k, v: plain(q, k, v, N - 90), (2, 90, 8), Q, V),
    "more-queries": traced(plain, (2, 200, 8), Q, V),
    "suffix": traced(lambda q, k, v: jnp.triu(scores(q, k)) @ v, Q, Q, V),
    "grouped": traced(grouped, (N, 2, 3, 8), (N, 2, 8), (N, 2, 5)),
    "padded-keys": traced(padded_keys, Q, Q, V, GATE),
    "taylor": traced(taylor, Q, Q, V),
    "divided-late": traced(divided_late, Q, Q, V),
    "divided-early": traced(divided_early, Q, Q, V),
    "retention": traced(retention, Q, Q, V),
    "retention-as-exponential": with_lag(lambda d: jnp.tril(jnp.exp(-0.1 * jnp.abs(d)))),
    "retention-negative": with_lag(lambda d: jnp.tril((-0.9) ** jnp.maximum(d, 0))),
    "retention-strict": with_lag(lambda d: jnp.where(d > 0, 0.9 ** (d - 1.0), 0)),
    "retention-ahead": with_lag(lambda d: jnp.tril(0.9 ** (d * 1.0), 3)),
    "retention-suffix": with_lag(lambda d: jnp.where(d <= 0, 0.9 ** (-d * 1.0), 0)),
    "retention-float-indices": with_lag(lambda d: jnp.where(d * 1.0 >= 0, 0.9 ** (d * 1.0), 0)),
    "moving-average": traced(lambda x: x @ jnp.tril(0.9 ** jnp.abs(lag(N))).T, ROWS),
    "mamba-cumsum": with_decay(from_cumsum),
    "mamba-segsum": with_decay(from_segsum),
    "mamba-suffixes": with_decay(from_suffixes),
    "mamba-ratio": with_decay(lambda a: from_ratio(a / 4)),
    "mamba-two-exponentials": with_decay(lambda a: from_two_exponentials(a / 4)),
    "mamba-backwards": with_decay(
        lambda a: jnp.triu(jnp.exp(jnp.triu(pairs(lax.cumsum(a, 1, reverse=True)))))
    ),
    "mamba-transposed": with_decay(lambda a: from_cumsum(a).swapaxes(-1, -2)),
    "input-gate": with_decay(
        lambda a: jnp.exp(jnp.where(lower(a), pairs(a.cumsum(-1)) + a[:, None] / 3, -jnp.inf))
    ),
    "any-potential": with_decay(lambda a: jnp.tril(jnp.exp(pairs(a)))),
    "gated-channels": traced(gated_channels, Q, Q, V, Q),
    "f64": traced(decayed(from_cumsum), Q, Q, V, GATE, dtype=np.float64),
    "f16": traced(divided_late, Q, Q, V, dtype=np.float16),
    "bf16": traced(decayed(from_cumsum), Q, Q, V, GATE, dtype=bfloat16),
    "no-heads": traced(plain, (0, N, 8), (0, N, 8), (0, N, 5)),
}


def recurrence(q, k, v, a):
    """Mamba-2 a step at a time, for one head and in NumPy."""
    state, y = np.zeros((q.shape[1], v.shape[1])), np.empty(v.shape)
    for i, decay in enumerate(np.exp(a)):
        state = decay * state + np.outer(k[i], v[i])
        y[i] = q[i] @ state
    return y


def later_maximum(x, init):
    return np.array([x[i + 1 :].max(initial=first) for i, first in enumerate(init)])


LENGTHS = 0, 1, 7, 32, 33, 1100
PAIRS = (0, 5), (5, 0), (1, 1), (70, 70), (33, 100), (100, 33), (1100, 2100)

DYNAMIC = {
    "running-sum": written("running_sum", lambda x: x.cumsum(1)).on(
        *([(rows, n)] for rows in (0, 1, 9) for n in LENGTHS)
    ),
    "later-maximum": written("later_maximum", later_maximum).on(
        *([(m,), (n,)] for m, n in (*PAIRS, (70_000, 50)))
    ),
    "linear-attention": written(
        "linear_attention", lambda q, k, v: np.tril(q @ k.T, len(k) - len(q)) @ v
    ).on(*([(m, 3), (n, 3), (n, 5)] for m, n in PAIRS)),
    "torch": from_torch(
        "dynamic_linear_attention", lambda q, k, v: np.tril(q @ k.swapaxes(-1, -2)) @ v
    ).on(*([(2, 2, m, 8), *[(2, 2, n, 8)] * 2] for m, n in PAIRS)),
    "mamba": written("mamba", lambda q, k, v, a: recurrence(q, k, v, -abs(a))).on(
        *([(n, 8)] * 3 + [(n,)] for n in (*LENGTHS, 2048))
    ),
}
