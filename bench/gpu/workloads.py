"""The rows of the GPU benchmark. JAX traces each formula for Refold, and PyTorch runs it."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from bench.formulas import Formula, Library, causal, masked_sum, soft_cap, softmax

Shape: TypeAlias = tuple[int, ...]
Mask: TypeAlias = Callable[[Any, Any], Any]

FLASH, CUDNN, FLEX = "SDPA flash", "SDPA cuDNN", "FlexAttention"
COMPILED, EAGER, CUMSUM = "torch.compile", "PyTorch eager", "torch.cumsum"


@dataclass(frozen=True)
class Attention:
    """Query i attends to key j if `sees(i, j)`. As users write it for narrow floats, the softmax
    is in f32, and its weights are narrowed for the second product."""

    sees: Mask | None = None
    rescore: Callable[[Library, Any], Any] | None = None

    def __call__(self, lib: Library, q: Any, k: Any, v: Any) -> Any:
        s = lib.product(q, k.swapaxes(-1, -2)) / math.sqrt(q.shape[-1])
        if self.rescore:
            s = self.rescore(lib, s)
        if self.sees:
            i, j = lib.count(q, -2), lib.count(k, -2)
            s = lib.array.where(self.sees(i[:, None], j[None, :]), s, -math.inf)
        return lib.cast_like(lib.product(lib.cast_like(lib.nn.softmax(s, -1), v), v), v)


@dataclass(frozen=True)
class Workload:
    name: str
    formula: Formula
    dtype: str
    shapes: tuple[Shape, ...]
    """One for each input, which holds normal values."""
    peers: tuple[str, ...]
    needed: Mapping[str, float] = field(default_factory=dict)
    """How many times as fast as a peer Refold must be."""
    profile: str = "balanced"
    source: str | None = None
    """A file beside this one that holds the formula in linalg. By default JAX writes that."""
    by_head: bool = False
    """Whether the reference takes one index of axis 1 at a time, to save memory."""


def linear_attention(lib: Library, q: Any, k: Any, v: Any) -> Any:
    s = lib.array.tril(lib.product(q, k.swapaxes(-1, -2)))
    return lib.cast_like(lib.product(lib.cast_like(s, v), v), v)


def matmul(lib: Library, a: Any, b: Any) -> Any:
    return lib.cast_like(lib.product(a, b), a)


def convolution(lib: Library, images: Any, filters: Any) -> Any:
    return lib.convolve(images, filters, 1)


def list_workloads(small: bool) -> list[Workload]:
    """The rows with a needed ratio come first. A CPU can run the `small` ones."""
    length, width, side = (256, 256, 128) if small else (8192, 2048, 4096)
    fused = FLASH, CUDNN, FLEX, COMPILED

    def window(i: Any, j: Any) -> Any:
        return causal(i, j) & (i - j < length // 8)

    def heads(
        name: str, formula: Any, depth: int, peers: tuple[str, ...], /, **others: Any
    ) -> Workload:
        shape = 1, width // depth, others.pop("length", length), depth
        fields = {"dtype": "float16", "shapes": (shape,) * 3, "by_head": True, **others}
        return Workload(f"{name}-{depth}", formula, peers=peers, **fields)

    goals = [
        ("full", Attention(), fused, {FLASH: 0.9}),
        ("causal", Attention(causal), fused, {FLASH: 0.9}),
        ("window", Attention(window), (FLEX, COMPILED), {FLEX: 1.0}),
        ("softcap", Attention(causal, soft_cap), (FLEX, COMPILED), {FLEX: 1.0}),
        ("linear", linear_attention, (COMPILED,), {COMPILED: 10.0}),
    ]
    query, cache = (1, width // 128, 1, 128), (1, width // 128, 4 * length, 128)
    squares = ((side, side),) * 2
    layer = (side // 128, 64, 56, 56), (64, 64, 3, 3)
    return [
        *(
            heads(name, formula, depth, peers, needed=needed)
            for name, formula, peers, needed in goals
            for depth in (64, 128)
        ),
        heads("causal-bf16", Attention(causal), 128, (FLASH, CUDNN), dtype="bfloat16"),
        heads("causal-f32", Attention(causal), 64, (EAGER,), dtype="float32", length=length // 4),
        heads(
            "causal-dynamic",
            Attention(causal),
            64,
            (FLASH, CUDNN),
            length=length - 5,
            source="causal-dynamic.mlir",
        ),
        heads("decode", Attention(), 128, (FLASH, CUDNN), shapes=(query, cache, cache)),
        Workload("matmul-f16", matmul, "float16", squares, (EAGER,)),
        Workload("matmul-f32", matmul, "float32", squares, (EAGER,)),
        Workload("softmax", softmax, "float32", ((length, side),), (EAGER, COMPILED)),
        Workload("cumsum", masked_sum, "float32", ((side, length),), (CUMSUM,)),
        Workload("convolution-f16", convolution, "float16", layer, (EAGER,)),
        Workload("convolution-f32", convolution, "float32", layer, (EAGER,), profile="approximate"),
    ]
