"""Recurrences as their papers write them. Each series has the heads first, and then the steps."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch._higher_order_ops.scan import scan


def by_scan(step, state, *series):
    """Returns the outputs, and the last state."""

    def copying(state, x):
        return torch.utils._pytree.tree_map(torch.clone, step(state, *x))

    state, y = scan(copying, state, [x.transpose(0, 1) for x in series])
    return y.transpose(0, 1), state


def by_python(step, state, *series):
    rows = []
    for t in range(series[0].shape[1]):
        state, y = step(state, *(x[:, t] for x in series))
        rows.append(y)
    return torch.stack(rows, 1), state


def outer(a, b):
    return a[..., :, None] * b[..., None, :]


def read(q, state):
    return (q[:, None] @ state)[:, 0]


def identity(like):
    return torch.eye(like.shape[-1], dtype=like.dtype, device=like.device)


def gated_linear(s, q, k, v, gate):
    """Yang et al., 2024: S = Diag(a) S + k^T v."""
    s = torch.diag_embed(gate) @ s + outer(k, v)
    return s, read(q, s)


def mamba2(s, q, k, v, gate):
    s = gate[:, None, None] * s + outer(k, v)
    return s, (q[:, :, None] * s).sum(1)


def both_gates(s, q, k, v, rows, columns):
    s = outer(rows, columns) * s + outer(k, v)
    return s, read(q, s)


def delta(s, q, k, v, rate):
    """Schlag et al., 2021, with the values along the rows: S = S - b (S k - v) k^T."""
    s = s - rate[:, None, None] * outer((s @ k[..., None])[..., 0] - v, k)
    return s, (s @ q[..., None])[..., 0]


def gated_delta(s, q, k, v, gate, rate):
    """Yang et al., 2025: S = S (a (I - b k k^T)) + b v k^T."""
    gate, rate = gate[:, None, None], rate[:, None, None]
    s = s @ (gate * (identity(k) - rate * outer(k, k))) + rate * outer(v, k)
    return s, torch.einsum("hvk,hk->hv", s, q)


def gated_delta_by_errors(s, q, k, v, gate, rate):
    s = s * gate[:, None, None]
    s = s + outer(k, rate[:, None] * (v - (k[:, :, None] * s).sum(1)))
    return s, (q[:, :, None] * s).sum(1)


def kimi_delta(s, q, k, v, gate, rate):
    """Kimi Team, 2025: S = (I - b k k^T) Diag(a) S + b k v^T."""
    rate = rate[:, None, None]
    s = (identity(k) - rate * outer(k, k)) @ torch.diag_embed(gate) @ s + rate * outer(k, v)
    return s, read(q, s)


def rwkv7(s, r, k, v, w, removal, a):
    """Peng et al., 2025: S = S (diag(w) - c^T (a c)) + v^T k."""
    s = s @ (torch.diag_embed(w) - outer(removal, a * removal)) + outer(v, k)
    return s, (s @ r[..., None])[..., 0]


def rwkv6(s, r, k, v, w, bonus):
    """Its output reads the state before the step."""
    return w[:, :, None] * s + outer(k, v), read(r, s + bonus[:, :, None] * outer(k, v))


def delta_product(s, q, k, v, rate, k2, v2, rate2):
    """Siems et al., 2025: two steps of the delta rule for each token."""
    for key, value, b in (k, v, rate), (k2, v2, rate2):
        s = s + outer(key, b[:, None] * (value - read(key, s)))
    return s, read(q, s)


def rank_two(s, q, k, v, gate, a, b):
    """The low-rank terms lie along an axis."""
    a, b = (torch.stack([x, x.flip(-1)], 1) for x in (a, b))
    s = gate[:, :, None] * s - a.mT @ (b @ s) / 4 + outer(k, v)
    return s, read(q, s)


def normalized(state, q, k, v, gate):
    (s, n), q, k = state, q.exp(), k.exp()
    s, n = gate[:, None, None] * s + outer(k, v), gate[:, None] * n + k
    return (s, n), read(q, s) / (q * n).sum(-1, keepdim=True)


def mlstm(state, q, k, v, forget, enter):
    """Beck et al., 2024. Its stabilizer is not affine, and the other two states are."""
    s, n, m = state
    top = torch.maximum(forget.log() + m, enter)
    f, i = (forget.log() + m - top).exp(), (enter - top).exp()
    s, n = f[:, None, None] * s + i[:, None, None] * outer(k, v), f[:, None] * n + i[:, None] * k
    return (s, n, top), read(q, s) / (q * n).sum(-1).abs().clamp(min=1)[:, None]


def selective(s, x, b, c, size, rates):
    """Gu and Dao, 2023: h = exp(d A) h + d B x, y = C h."""
    s = outer(size, -rates).exp() * s + outer(size * x, b)
    return s, (s @ c[..., None])[..., 0]


def minimal_gru(h, z, candidate):
    h = (1 - z) * h + z * candidate
    return h, h


def not_affine(s, q, k, v):
    s = torch.tanh(s + outer(k, v))
    return s, read(q, s)


KEYS, VALUES = 12, 20


@dataclass
class Recurrence:
    step: Callable
    states: str
    """The dimensions of each state after the heads."""
    series: str
    """A kind from `draw` for each series, and its dimensions after the steps."""

    def inputs(self, length=77, heads=3, keys=KEYS, values=VALUES, dtype=torch.float32):
        def shape(word):
            return [{"k": keys, "v": values}[letter] for letter in word.strip("-")]

        states = [torch.rand(heads, *shape(word)) for word in self.states.split()]
        words = (word.split(":") for word in self.series.split())
        series = [draw(kind, heads, length, *shape(word)) for kind, word in words]
        return [x.to(dtype) for x in states + series]

    def formula(self, loop=by_scan):
        """A function of the inputs, whose one result has the outputs and the last states."""
        count = len(self.states.split())

        def run(*inputs):
            y, last = loop(self.step, inputs[:count] if count > 1 else inputs[0], *inputs[count:])
            return torch.cat([x.flatten() for x in (y, *(last if count > 1 else [last]))])

        return run


def draw(kind, *shape):
    x = torch.randn(shape)
    if kind == "unit":
        return F.normalize(x + 0.3, dim=-1)
    return {"any": x, "gate": (x + 3).sigmoid(), "rate": x.sigmoid()}[kind]


QKV = "any:k unit:k any:v"
CHUNKED = {
    "gated-linear": Recurrence(gated_linear, "kv", f"{QKV} gate:k"),
    "mamba2": Recurrence(mamba2, "kv", f"{QKV} gate:"),
    "both-gates": Recurrence(both_gates, "kv", f"{QKV} gate:k gate:v"),
    "delta": Recurrence(delta, "vk", f"{QKV} rate:"),
    "gated-delta": Recurrence(gated_delta, "vk", f"{QKV} gate: rate:"),
    "gated-delta-by-errors": Recurrence(gated_delta_by_errors, "kv", f"{QKV} gate: rate:"),
    "kimi-delta": Recurrence(kimi_delta, "kv", f"{QKV} gate:k rate:"),
    "rwkv7": Recurrence(rwkv7, "vk", f"{QKV} gate:k unit:k rate:k"),
    "rwkv6": Recurrence(rwkv6, "kv", f"{QKV} gate:k any:k"),
    "delta-product": Recurrence(delta_product, "kv", f"{QKV} rate: unit:k any:v rate:"),
    "rank-two": Recurrence(rank_two, "kv", f"{QKV} gate:k unit:k unit:k"),
    "normalized": Recurrence(normalized, "kv k", f"{QKV} gate:"),
    "mlstm": Recurrence(mlstm, "kv k -", f"{QKV} gate: any:"),
}
SCANNED = {
    "selective": Recurrence(selective, "vk", "any:v any:k any:k rate:v rate:k"),
    "minimal-gru": Recurrence(minimal_gru, "v", "rate:v any:v"),
}
NOT_AFFINE = Recurrence(not_affine, "kv", QKV)
