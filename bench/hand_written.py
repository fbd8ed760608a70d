"""The peers that ignore the formula, and run a kernel or an algorithm that people wrote."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate
from typing import Any

import ncnn
import torch
from torch.nn.attention.flex_attention import create_block_mask, flex_attention

from bench.formulas import Formula
from bench.in_torch import TORCH
from bench.peers import Peer, Run

CHUNK = 64


def calling(name: str, function: Callable[..., Any]) -> dict[str, Peer]:
    return {name: lambda _, *tensors: partial(function, *tensors)}


def sdpa(causal: bool = False) -> dict[str, Peer]:
    fused = partial(torch.nn.functional.scaled_dot_product_attention, is_causal=causal)
    return calling("PyTorch SDPA", fused)


def flex(
    sees: Callable[[Any, Any], Any], rescore: Callable[..., Any] | None = None
) -> dict[str, Peer]:
    def prepare(_: Formula, q: torch.Tensor, k: torch.Tensor, v: torch.Tensor) -> Run:
        blocks = create_block_mask(
            lambda batch, head, i, j: sees(i, j), None, None, q.shape[-2], k.shape[-2], "cpu"
        )
        score_mod = (lambda s, batch, head, i, j: rescore(TORCH, s)) if rescore else None
        compiled = torch.compile(
            lambda q, k, v: flex_attention(q, k, v, score_mod, blocks),
            dynamic=False,
            fullgraph=True,
        )
        return partial(compiled, q, k, v)

    return {"FlexAttention": prepare}


def banded_sdpa(width: int) -> dict[str, Peer]:
    """A causal window of one sequence. On a CPU, FlexAttention has no backward pass."""
    fused = torch.nn.functional.scaled_dot_product_attention

    def attend(q: Any, k: Any, v: Any) -> Any:
        first = fused(*(x[..., :width, :] for x in (q, k, v)), is_causal=True)
        # Each later block of queries meets two blocks of keys.
        queries = q[0, :, width:].unflatten(1, (-1, width))
        keys, values = (x[0].unfold(1, 2 * width, width).mT.contiguous() for x in (k, v))
        band = torch.ones(width, 2 * width, dtype=torch.bool).triu(1).tril(width)
        return torch.cat([first, fused(queries, keys, values, band).flatten(1, 2)[None]], 2)

    return calling("PyTorch SDPA, by bands", attend)


def sdpa_by_documents(lengths: Sequence[int]) -> dict[str, Peer]:
    fused = partial(torch.nn.functional.scaled_dot_product_attention, is_causal=True)

    def attend(q: Any, k: Any, v: Any, _: Any) -> Any:
        pieces = (x.split(list(lengths), -2) for x in (q, k, v))
        return torch.cat(list(map(fused, *pieces)), -2)

    return calling("PyTorch SDPA, by documents", attend)


def blas() -> dict[str, Peer]:
    def prepare(_: Formula, a: torch.Tensor, b: torch.Tensor) -> Run:
        return partial(a.numpy().__matmul__, b.numpy())

    return {"NumPy (OpenBLAS)": prepare}


def chunked_attention(q: Any, k: Any, v: Any) -> Any:
    q, k, v = (x.unflatten(1, (-1, CHUNK)) for x in (q, k, v))
    states = k.mT @ v
    return (q @ (states.cumsum(1) - states) + (q @ k.mT).tril() @ v).flatten(1, 2)


def chunked_decay(q: Any, k: Any, v: Any, log_decay: Any) -> Any:
    """Linear attention whose state shrinks by `exp(log_decay)` at each step."""
    q, k, v, steps = (x.unflatten(1, (-1, CHUNK)) for x in (q, k, v, log_decay))
    g = steps.cumsum(-1)[..., None]
    inside = (q @ k.mT * (g - g.mT).tril().exp()).tril() @ v
    gains = (k * (g[:, :, -1:] - g).exp()).mT @ v
    kept = g[:, :, -1:].exp()
    return (inside + (q * g.exp()) @ states_before(gains, kept)).flatten(1, 2)


def states_before(gains: Any, kept: Any) -> Any:
    """The state at the start of each chunk. Autograd allows no `out`, which saves a copy."""
    if gains.requires_grad:
        steps = zip(gains.unbind(1)[:-1], kept.unbind(1)[:-1], strict=True)
        empty = torch.zeros_like(gains[:, 0])
        return torch.stack(
            list(accumulate(steps, lambda s, x: x[0].addcmul(s, x[1]), initial=empty)), 1
        )
    states = torch.zeros_like(gains)
    for n in range(1, states.shape[1]):
        torch.addcmul(gains[:, n - 1], states[:, n - 1], kept[:, n - 1], out=states[:, n])
    return states


def channels_last(filters: torch.Tensor, stride: int = 1) -> dict[str, Peer]:
    def prepare(_: Formula, images: torch.Tensor) -> Run:
        images, taps = (x.to(memory_format=torch.channels_last) for x in (images, filters))
        return partial(TORCH.convolve, images, taps, stride)

    return {"oneDNN, channels last": prepare}


def winograd_by_hand(filters: torch.Tensor) -> dict[str, Peer]:
    def prepare(_: Formula, images: torch.Tensor) -> Run:
        net = ncnn.Net()
        # By default it would count only physical cores, and store narrower floats.
        net.opt.num_threads = len(os.sched_getaffinity(0))
        net.opt.use_fp16_storage = net.opt.use_fp16_packed = net.opt.use_bf16_storage = False
        layer = f"Convolution conv 1 1 x y 0={len(filters)} 1=3 4=1 6={filters.numel()}"
        net.load_param_mem(f"7767517\n2 2\nInput x 0 1 x\n{layer}\n")
        # The four zeros say that plain f32 follows.
        model = bytes(4) + filters.numpy().tobytes()
        net.load_model_mem(model)
        inputs = [ncnn.Mat(image).clone() for image in images.numpy()]

        def convolve(image: Any) -> Any:
            with net.create_extractor() as extractor:
                extractor.input("x", image)
                return extractor.extract("y")[1]

        return lambda: [convolve(image) for image in inputs]

    return {"ncnn": prepare}
