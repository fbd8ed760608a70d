"""The rows of the GPU benchmark: each formula with its inputs, its peers and its goals."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import torch
from torch.nn import functional

from bench.formulas import causal, soft_cap
from bench.gpu import formulas
from bench.gpu.formulas import Attention

FLASH, CUDNN, FLEX, CUBLAS = "SDPA flash", "SDPA cuDNN", "FlexAttention", "cuBLAS"
CHUNKS, DELTA_TF32, DELTA_BF16 = "chunks", "chunks in TF32", "chunks in a graph"


class Size(NamedTuple):
    batch: int
    width: int
    """That of all heads together."""
    length: int


class Sizes(NamedTuple):
    race: Size
    check: Size
    ragged: int
    """A length that is no multiple of any tile."""
    window: int


REAL = Sizes(Size(1, 2048, 8192), Size(2, 384, 1536), ragged=1403, window=1024)
TINY = Sizes(Size(1, 256, 256), Size(1, 256, 192), ragged=141, window=80)

# Makes random inputs on PyTorch's default device.
Draw: TypeAlias = Callable[[Size], list[torch.Tensor]]


@dataclass(frozen=True)
class Workload:
    name: str
    formula: Callable[..., Any]
    draw: Draw
    peers: tuple[str, ...] = ()
    """With none, only its values are tested."""
    needed: Callable[[str | None, bool], Mapping[str, float]] = lambda arch, trains: {}
    """How many times as fast as some peers Refold must be, for an arch and in training or not."""
    keys: Mapping[bool, Mapping[str, Sequence[int]]] = field(default_factory=dict)
    """The sizes to search, in training and not. Only these passes are raced."""
    reference: Callable[..., Any] | None = None
    """What gives the right values in f64, if the formula would be too slow."""
    dynamic: bool | None = True
    """What `torch.compile` gets in the dynamic trial. With None, only the length becomes so."""
    has_heads: bool = False
    """Whether each index of axis 1 is a problem of its own."""


def normal(dtype: torch.dtype, *shapes: Sequence[int]) -> list[torch.Tensor]:
    return [torch.randn(shape, dtype=dtype) for shape in shapes]


def draw_heads(depth: int, size: Size, dtype: torch.dtype = torch.bfloat16) -> list[torch.Tensor]:
    return normal(dtype, *[(size.batch, size.width // depth, size.length, depth)] * 3)


def draw_one_query(size: Size) -> list[torch.Tensor]:
    q, k, v = draw_heads(128, size)
    return [q[:, :, :1].contiguous(), k, v]


def draw_series(depth: int, size: Size) -> list[torch.Tensor]:
    q, k, v = (x.flatten(0, 1) for x in draw_heads(depth, size))
    gate, rate = normal(torch.float32, q.shape[:2], q.shape[:2])
    return [q, functional.normalize(k, dim=-1), v, functional.logsigmoid(gate) / 16, rate.sigmoid()]


def draw_factors(size: Size) -> list[torch.Tensor]:
    return normal(torch.bfloat16, *[(size.length, size.length)] * 2)


def draw_rows(size: Size) -> list[torch.Tensor]:
    return normal(torch.float32, (size.width, size.length))


def draw_layer(size: Size) -> list[torch.Tensor]:
    return normal(torch.bfloat16, (size.length, size.width), (size.width, 512), (512, size.width))


def draw_words(size: Size) -> list[torch.Tensor]:
    return [torch.randint(1000, (size.length,)), *normal(torch.float32, (1000, 64))]


def draw_images(size: Size) -> list[torch.Tensor]:
    return normal(torch.float16, (size.batch, 32, size.length // 16, 28), (48, 32, 3, 3))


def beat_flash(arch: str | None, trains: bool) -> dict[str, float]:
    return {FLASH: 1.0 if trains else 1.3 if arch == "sm_90a" else 0.9}


def list_workloads(sizes: Sizes) -> list[Workload]:
    """What matters most comes first."""
    reach = sizes.window

    def window(i: Any, j: Any) -> Any:
        return causal(i, j) & (i - j < reach)

    def with_heads(name: str, formula: Callable[..., Any], **fields: Any) -> list[Workload]:
        return [
            Workload(f"{name}-{n}", formula, partial(draw_heads, n), has_heads=True, **fields)
            for n in (128, 64)
        ]

    blocks = {
        False: {"online-softmax-block": (128, 64, 32, 256)},
        True: {"recompute-block": (128, 64, 32)},
    }
    plain = {"peers": (FLASH, CUDNN), "needed": beat_flash, "keys": blocks}
    custom = {"peers": (FLEX,), "needed": lambda *_: {FLEX: 1.1}, "keys": blocks}
    chunks = dict.fromkeys((False, True), {"prefix-scan-chunk": (128, 64, 256)})  # noqa: RUF024
    delta_peers = DELTA_TF32, DELTA_BF16
    delta = Workload(
        "delta",
        formulas.delta_rule,
        partial(draw_series, 128),
        delta_peers,
        needed=lambda *_: dict.fromkeys(delta_peers, 3.0),
        keys={False: {"recurrence-chunk": (64, 32, 128)}},
        reference=formulas.delta_rule_by_chunks,
        # With a dynamic state, its backward pass would take much of the budget to compile.
        dynamic=None,
    )
    single_heads = partial(draw_heads, 64, dtype=torch.float32)
    return [
        *with_heads("full", Attention(), **plain),
        *with_heads("causal", Attention(causal), **plain),
        *with_heads("window", Attention(window), **custom),
        *with_heads("softcap", Attention(causal, soft_cap), **custom),
        *(replace(delta, name=f"delta-{n}", draw=partial(draw_series, n)) for n in (128, 64)),
        *with_heads("linear", formulas.linear_attention, peers=(CHUNKS,), keys=chunks),
        Workload("product", formulas.product, draw_factors, (CUBLAS,), keys={False: {}}),
        Workload("sdpa-f16", formulas.causal_sdpa, partial(draw_heads, 64, dtype=torch.float16)),
        Workload("decode", Attention(), draw_one_query),
        Workload("feed-forward", formulas.feed_forward, draw_layer),
        Workload("word-losses", formulas.word_losses, draw_words),
        Workload("softmax", formulas.softmax, draw_rows),
        Workload("running-sum", formulas.running_sum, draw_rows),
        # PyTorch would get the scale of a dynamic head in f32, and a dynamic filter.
        Workload("sdpa-f32", formulas.causal_sdpa, single_heads, dynamic=None),
        Workload("convolution", formulas.convolution, draw_images, dynamic=None),
    ]
