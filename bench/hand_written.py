"""The peers that ignore the formula, and run a kernel or an algorithm that people wrote."""

import os
from collections.abc import Callable
from functools import partial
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
    states = torch.zeros_like(gains)
    for n in range(1, states.shape[1]):
        torch.addcmul(gains[:, n - 1], states[:, n - 1], kept[:, n - 1], out=states[:, n])
    return (inside + (q * g.exp()) @ states).flatten(1, 2)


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
