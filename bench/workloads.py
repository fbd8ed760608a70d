"""The rows of the benchmark. To add one, write its formula and list it in `WORKLOADS`."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import torch

from bench.formulas import Formula, Library, causal, masked_sum, soft_cap, softmax
from bench.front_ends import FrontEnd, from_file, through_jax, through_torch_mlir
from bench.hand_written import (
    blas,
    calling,
    channels_last,
    chunked_attention,
    chunked_decay,
    flex,
    sdpa,
    winograd_by_hand,
)
from bench.in_torch import TORCH
from bench.loop_nests import attention_loops, convolution_loops, triangular_sum_loops
from bench.peers import GENERAL, Peer
from bench.race import Contest


@dataclass(frozen=True)
class Workload:
    name: str
    formula: Formula
    shapes: Sequence[tuple[int, ...]]
    """One for each input, which holds normal f32 values."""
    multiply_adds: int
    """In contractions, by the algorithm that needs fewest."""
    hand_written: Mapping[str, Peer] = field(default_factory=dict)
    """Peers beside those that take any formula."""
    other_forms: Mapping[str, FrontEnd] = field(default_factory=dict)
    """Programs for Refold beside the static one that JAX writes."""
    profile: str = "balanced"
    general: Mapping[str, Peer] = field(default_factory=lambda: GENERAL)
    """The peers that take any formula."""
    exact: Callable[..., Any] | None = None
    """Finds the result from f64 inputs, where the formula would need too much memory."""
    is_brief: bool = False
    has_jax: bool = True
    """Whether JAX can trace the formula too."""

    def prepare(self) -> Contest:
        tensors = [torch.randn(shape) for shape in self.shapes]
        evaluate = self.exact or partial(self.formula, TORCH)
        exact = evaluate(*(tensor.double() for tensor in tensors)).numpy()
        forms = {f"Refold, {name}": form for name, form in self.other_forms.items()}
        front_ends = {"Refold": through_jax, **forms} if self.has_jax else forms
        peers = {**self.general, **self.hand_written}
        return Contest(
            self.name,
            self.formula,
            tensors,
            exact,
            self.multiply_adds,
            peers,
            front_ends,
            self.profile,
            freezes=True,
            is_brief=self.is_brief,
        )


def attention(
    name: str,
    hand_written: Mapping[str, Peer],
    *,
    batch: int = 1,
    heads: int = 8,
    queries: int = 2048,
    keys: int = 2048,
    depth: int = 64,
    sees: Callable[[Any, Any], Any] | None = None,
    rescore: Callable[[Library, Any], Any] | None = None,
    other_forms: Mapping[str, FrontEnd] | None = None,
) -> Workload:
    """Query i attends to key j if `sees(i, j)`."""

    def formula(lib: Library, q: Any, k: Any, v: Any) -> Any:
        s = q @ k.swapaxes(-1, -2) / math.sqrt(depth)
        if rescore:
            s = rescore(lib, s)
        if sees:
            i, j = lib.array.arange(q.shape[-2]), lib.array.arange(k.shape[-2])
            s = lib.array.where(sees(i[:, None], j[None, :]), s, -math.inf)
        return softmax(lib, s) @ v

    pairs = queries * keys
    if sees:
        pairs = sum(int(sees(i, np.arange(keys)).sum()) for i in range(queries))
    shapes = [(batch, heads, length, depth) for length in (queries, keys, keys)]
    return Workload(
        f"attention-{name}",
        formula,
        shapes,
        batch * heads * pairs * 2 * depth,
        hand_written,
        other_forms or {},
    )


def last_256(i: Any, j: Any) -> Any:
    return causal(i, j) & (i - j < 256)


def recurrence(
    name: str,
    formula: Formula,
    chunked: Callable[..., Any],
    *more: Any,
    shape: tuple[int, int, int] = (4, 4096, 64),
) -> Workload:
    """Linear attention. Each step updates a state, and reads it."""
    heads, length, depth = shape
    peers = calling("PyTorch, chunked by hand", chunked)
    return Workload(name, formula, [shape] * 3 + list(more), 2 * heads * length * depth**2, peers)


def linear_attention(lib: Library, q: Any, k: Any, v: Any) -> Any:
    return lib.array.tril(q @ k.swapaxes(-1, -2)) @ v


def retained(lib: Library, q: Any) -> Any:
    return 1 - 2 ** lib.cast_like(-5 - lib.array.arange(q.shape[0]), q)


def retention(lib: Library, q: Any, k: Any, v: Any) -> Any:
    j = lib.array.arange(q.shape[-2])
    age = lib.cast_like(j[:, None] - j[None, :], q)
    decay = lib.array.where(age >= 0, retained(lib, q)[:, None, None] ** age, 0)
    return (q @ k.swapaxes(-1, -2) * decay) @ v


def chunked_retention(q: Any, k: Any, v: Any) -> Any:
    return chunked_decay(q, k, v, retained(TORCH, q).log()[:, None].expand(q.shape[:2]))


def log_decay(lib: Library, steps: Any) -> Any:
    return -lib.nn.softplus(steps) / 16


def mamba(lib: Library, q: Any, k: Any, v: Any, steps: Any) -> Any:
    j, g = lib.array.arange(q.shape[-2]), lib.array.cumsum(log_decay(lib, steps), -1)
    gap = lib.array.where(j[:, None] >= j[None, :], g[:, :, None] - g[:, None, :], -math.inf)
    return (q @ k.swapaxes(-1, -2) * lib.array.exp(gap)) @ v


def chunked_mamba(q: Any, k: Any, v: Any, steps: Any) -> Any:
    return chunked_decay(q, k, v, log_decay(TORCH, steps))


def vocabulary(name: str, formula: Formula, *more: Any, **peers: Any) -> Workload:
    """GPT-2's 50,257 logits for each of 1,024 tokens."""
    return Workload(name, formula, [(1024, 256), (50257, 256), *more], 1024 * 256 * 50257, **peers)


def labels(lib: Library, noise: Any) -> Any:
    return lib.to_index(abs(noise) * 4096)


def cross_entropy(lib: Library, h: Any, w: Any, noise: Any) -> Any:
    return -lib.nn.log_softmax(h @ w.T / 16, -1)[lib.array.arange(h.shape[0]), labels(lib, noise)]


def torch_cross_entropy(h: Any, w: Any, noise: Any) -> Any:
    return TORCH.nn.cross_entropy(h / 16 @ w.T, labels(TORCH, noise), reduction="none")


def layer_norm(lib: Library, x: Any, gain: Any, bias: Any, w: Any) -> Any:
    centred = x - x.mean(-1)[:, None]
    return (
        centred / lib.array.sqrt((centred * centred).mean(-1) + 1e-5)[:, None] * gain + bias
    ) @ w


def torch_layer_norm(x: Any, gain: Any, bias: Any, w: Any) -> Any:
    return TORCH.nn.layer_norm(x, gain.shape, gain, bias) @ w


def convolution(channels: int, side: int) -> Workload:
    """A layer of ResNet at batch 8. F(6, 3) takes 64 products for 36 outputs."""
    seeded = torch.Generator().manual_seed(0)
    filters = torch.randn(channels, channels, 3, 3, generator=seeded) / math.sqrt(9 * channels)
    torch._dynamo.mark_static_address(filters)
    return Workload(
        f"conv3x3-{channels}x{side}",
        lambda lib, images: lib.convolve(images, filters, 1),
        [(8, channels, side, side)],
        8 * (channels * side) ** 2 * 64 // 36,
        channels_last(filters) | winograd_by_hand(filters),
        {"loops": convolution_loops(filters.numpy())},
        profile="approximate",
    )


WORKLOADS = [
    attention("full", sdpa(), other_forms={"loops": attention_loops(causal=False)}),
    attention(
        "causal",
        sdpa(causal=True),
        sees=causal,
        other_forms={
            "dynamic": from_file("causal-dynamic.mlir"),
            "dynamic, by torch-mlir": through_torch_mlir(dynamic_axes=[2]),
            "loops": attention_loops(causal=True),
        },
    ),
    attention("window", flex(last_256), sees=last_256),
    attention("softcap", flex(causal, soft_cap), sees=causal, rescore=soft_cap),
    attention("decode", sdpa(), queries=1, keys=16384, depth=128),
    Workload("matmul", lambda _, a, b: a @ b, [(2048, 2048)] * 2, 2048**3, blas()),
    Workload("softmax", softmax, [(4096, 4096)], 0),
    Workload(
        "masked-sum",
        masked_sum,
        [(256, 4096)],
        0,
        calling("torch.cumsum", lambda x: x.cumsum(-1)),
        {"loops": triangular_sum_loops},
    ),
    recurrence("linear-attention", linear_attention, chunked_attention),
    recurrence("retention", retention, chunked_retention),
    recurrence("mamba-2", mamba, chunked_mamba, (4, 4096)),
    vocabulary("logsumexp-of-matmul", lambda lib, h, w: lib.logsumexp(h @ w.T / 16, -1)),
    vocabulary(
        "cross-entropy",
        cross_entropy,
        (1024,),
        hand_written=calling("PyTorch cross_entropy", torch_cross_entropy),
    ),
    Workload(
        "layer-norm-matmul",
        layer_norm,
        [(2048, 768), (768,), (768,), (768, 768)],
        2048 * 768 * 768,
        calling("PyTorch layer_norm", torch_layer_norm),
    ),
    convolution(64, 56),
    convolution(128, 28),
    convolution(256, 14),
    convolution(256, 56),
]
