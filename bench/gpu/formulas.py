"""The formulas of the GPU benchmark, as users write them. Given f64, each rounds nothing."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch.nn import functional

from bench.delta_rule import CHUNK, delta_by_chunks, delta_step, over_time
from bench.formulas import Library
from bench.in_torch import TORCH


def widen(x: Any) -> Any:
    return x.to(torch.promote_types(x.dtype, torch.float32))


@dataclass(frozen=True)
class Attention:
    """Query i attends to key j if `sees(i, j)`. The softmax is in f32, and its weights are
    narrowed for the second product."""

    sees: Callable[[Any, Any], Any] | None = None
    rescore: Callable[[Library, Any], Any] | None = None

    def __call__(self, q: Any, k: Any, v: Any) -> Any:
        s = widen(q @ k.mT) / math.sqrt(q.shape[-1])
        if self.rescore:
            s = self.rescore(TORCH, s)
        if self.sees:
            i, j = TORCH.count(q, -2), TORCH.count(k, -2)
            s = torch.where(self.sees(i[:, None], j[None, :]), s, -math.inf)
        return s.softmax(-1).to(v.dtype) @ v


def causal_sdpa(q: Any, k: Any, v: Any) -> Any:
    return functional.scaled_dot_product_attention(q, k, v, is_causal=True)


def linear_attention(q: Any, k: Any, v: Any) -> Any:
    return (q @ k.mT).tril() @ v


def linear_attention_by_chunks(*qkv: Any) -> Any:
    q, k, v = (x.unflatten(-2, (-1, CHUNK)) for x in qkv)
    own = widen(k.mT @ v)
    earlier = (own.cumsum(-3) - own).to(v.dtype)
    return (q @ earlier + linear_attention(q, k, v)).flatten(-3, -2)


def delta_rule(q: Any, k: Any, v: Any, log_gate: Any, rate: Any) -> Any:
    """The state is in f32."""
    series = [widen(x) for x in (q, k, v, log_gate, rate)]
    state = series[0].new_zeros(len(q), k.shape[-1], v.shape[-1])
    return over_time(delta_step, state, *series).to(v.dtype)


def delta_rule_by_chunks(*series: Any) -> Any:
    length, dtype = series[0].shape[1], series[0].dtype
    if missing := -length % CHUNK:
        series = tuple(functional.pad(x, (0, 0) * (x.ndim - 2) + (0, missing)) for x in series)
    return delta_by_chunks(*map(widen, series))[:, :length].to(dtype)


def product(a: Any, b: Any) -> Any:
    return a @ b


def softmax(x: Any) -> Any:
    return x.softmax(-1)


def running_sum(x: Any) -> Any:
    return x.cumsum(-1)


def feed_forward(x: Any, up: Any, down: Any) -> Any:
    return x + functional.gelu(functional.layer_norm(x, x.shape[-1:]) @ up / 16) @ down / 16


def word_losses(words: Any, table: Any) -> Any:
    logits = functional.embedding(words, table) @ table.mT / 64
    return functional.cross_entropy(logits, words, reduction="none")


def convolution(images: Any, filters: Any) -> Any:
    return functional.conv2d(images, filters, padding=1)
