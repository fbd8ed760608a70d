"""The same formulas at many shapes, to find where the speed falls off a cliff."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import torch

from bench import formulas, workloads
from bench.formulas import Library
from bench.hand_written import blas, calling, channels_last, chunked_attention, sdpa
from bench.workloads import Workload

# Above this many scores, a peer that stores them has lost, and would fill the memory.
MOST_SCORES = 2**25

# Channels in and out, the side of the input, that of the filter, and the stride.
RESNET_50 = [
    (3, 64, 224, 7, 2),
    (64, 64, 56, 1, 1),
    (64, 64, 56, 3, 1),
    (64, 256, 56, 1, 1),
    (256, 64, 56, 1, 1),
    *(
        layer
        for width, side in ((128, 28), (256, 14), (512, 7))
        for layer in (
            (2 * width, width, 2 * side, 1, 1),
            (width, width, 2 * side, 3, 2),
            (2 * width, 4 * width, 2 * side, 1, 2),
            (width, 4 * width, side, 1, 1),
            (4 * width, width, side, 1, 1),
            (width, width, side, 3, 1),
        )
    ),
]


def attention(
    length: int, depth: int = 64, batch: int = 1, heads: int = 8, kind: str = "causal"
) -> Workload:
    queries = 1 if kind == "decode" else length
    row = workloads.attention(
        f"{kind}-{batch}x{heads}x{length}x{depth}",
        sdpa(causal=kind == "causal"),
        batch=batch,
        heads=heads,
        queries=queries,
        keys=length,
        depth=depth,
        sees=formulas.causal if kind == "causal" else None,
    )
    if batch * heads * queries * length <= MOST_SCORES:
        return row
    exact = partial(torch.nn.functional.scaled_dot_product_attention, is_causal=kind == "causal")
    return replace(row, general={}, exact=exact)


def matmul(m: int, k: int, n: int) -> Workload:
    return Workload(
        f"matmul-{m}x{k}x{n}", lambda _, a, b: a @ b, [(m, k), (k, n)], m * k * n, blas()
    )


def linear(m: int, k: int, n: int) -> Workload:
    peers = calling("NumPy (OpenBLAS)", lambda x, w: x.numpy() @ w.numpy().T)
    return Workload(
        f"linear-{m}x{k}x{n}", lambda _, x, w: x @ w.T, [(m, k), (n, k)], m * k * n, peers
    )


def softmax(rows: int, length: int) -> Workload:
    return Workload(f"softmax-{rows}x{length}", formulas.softmax, [(rows, length)], 0)


def masked_sum(rows: int, length: int) -> Workload:
    cumsum = partial(torch.cumsum, dim=-1)
    peers = calling("torch.cumsum", cumsum)
    name = f"masked-sum-{rows}x{length}"
    return Workload(name, formulas.masked_sum, [(rows, length)], 0, peers, general={}, exact=cumsum)


def linear_attention(heads: int, length: int, depth: int) -> Workload:
    name = f"linear-attention-{heads}x{length}x{depth}"
    chunked = chunked_attention
    row = workloads.recurrence(
        name, workloads.linear_attention, chunked, shape=(heads, length, depth)
    )
    return replace(row, general={}, exact=chunked)


def layer(channels: int, filters: int, side: int, taps: int, stride: int) -> Workload:
    """At batch 8, with constant filters, and in the default profile."""
    seeded = torch.Generator().manual_seed(0)
    weights = torch.randn(filters, channels, taps, taps, generator=seeded)
    weights /= math.sqrt(channels * taps**2)

    def formula(lib: Library, images: Any) -> Any:
        return lib.convolve(images, weights, stride)

    return Workload(
        f"conv{taps}x{taps}-{channels}to{filters}x{side}" + f"-stride{stride}" * (stride > 1),
        formula,
        [(8, channels, side, side)],
        8 * weights.numel() * (side // stride) ** 2,
        channels_last(weights, stride),
    )


def points() -> Iterator[Workload]:
    for length in (16, 33, 64, 127, 256, 509, 1024, 2047, 4096):
        yield attention(length)
    yield attention(8191, heads=2)
    yield attention(32768, heads=1)
    for length in (49, 197, 577, 1500):
        yield attention(length, kind="full")
    for depth in (24, 32, 40, 80, 96, 128, 160, 256):
        yield attention(1024, depth, heads=4)
    for batch, length in ((4, 512), (16, 128), (64, 16), (64, 64)):
        yield attention(length, batch=batch, kind="full")
    for batch, length in ((1, 511), (1, 4096), (1, 32768), (16, 1024), (64, 129)):
        yield attention(length, batch=batch, kind="decode")
    for m in (1, 2, 4, 8, 16, 64):
        yield matmul(m, 2048, 2048)
        yield linear(m, 2048, 2048)
    for n in (1, 4, 16, 64):
        yield matmul(4096, 1024, n)
    for k in (4, 16, 64):
        yield matmul(1024, k, 1024)
    for side in (8, 64):
        yield matmul(side, 32768, side)
    for side in (127, 256, 1001):
        yield matmul(side, side, side)
    yield linear(8, 2048, 1000)
    for rows, length in ((65536, 16), (8192, 127), (1024, 1000), (32, 32768), (1, 2**20)):
        yield softmax(rows, length)
    for rows, length in ((16384, 33), (1000, 1001), (8, 32768)):
        yield masked_sum(rows, length)
    for shape in ((64, 128, 64), (4, 1024, 24), (1, 32768, 64), (4, 1024, 256)):
        yield linear_attention(*shape)
    for sizes in RESNET_50:
        yield layer(*sizes)


def brief(row: Workload) -> Workload:
    # Inductor would take longer to compile than all the rest to run.
    general = {name: peer for name, peer in row.general.items() if name != "Inductor"}
    return replace(row, name=f"sweep-{row.name}", general=general, is_brief=True)


SWEEP = [brief(row) for row in points()]
