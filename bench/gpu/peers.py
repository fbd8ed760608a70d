"""What PyTorch offers for the same formula."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.attention.flex_attention import create_block_mask, flex_attention

from bench.formulas import causal
from bench.gpu import workloads
from bench.gpu.workloads import Attention
from bench.in_torch import TORCH

# Starts the work, and returns the tensor that will hold its result.
Run: TypeAlias = Callable[[], Any]


def sdpa(backend: SDPBackend, formula: Attention, *qkv: torch.Tensor) -> Run:
    def run() -> Any:
        with sdpa_kernel(backend):
            is_causal = formula.sees is causal
            return torch.nn.functional.scaled_dot_product_attention(*qkv, is_causal=is_causal)

    return run


def flex(formula: Attention, q: torch.Tensor, k: torch.Tensor, v: torch.Tensor) -> Run:
    sees, rescore = formula.sees, formula.rescore
    blocks = score_mod = None
    if sees:
        blocks = create_block_mask(
            lambda batch, head, i, j: sees(i, j), None, None, q.shape[-2], k.shape[-2], q.device
        )
    if rescore:

        def score_mod(s: Any, batch: Any, head: Any, i: Any, j: Any) -> Any:
            return rescore(TORCH, s)

    function = torch.compile(flex_attention, dynamic=False, fullgraph=True)
    return partial(function, q, k, v, score_mod=score_mod, block_mask=blocks)


def compiled(formula: Callable[..., Any], *tensors: torch.Tensor) -> Run:
    function = torch.compile(lambda *xs: formula(TORCH, *xs), dynamic=False, fullgraph=True)
    return partial(function, *tensors)


def eager(formula: Callable[..., Any], *tensors: torch.Tensor) -> Run:
    # A user would not widen a product only to narrow it again.
    if formula is workloads.matmul:
        return partial(torch.matmul, *tensors)
    return partial(formula, TORCH, *tensors)


# Each takes the formula and then the tensors, and does whatever need not be timed.
PEERS: dict[str, Callable[..., Run]] = {
    workloads.FLASH: partial(sdpa, SDPBackend.FLASH_ATTENTION),
    workloads.CUDNN: partial(sdpa, SDPBackend.CUDNN_ATTENTION),
    workloads.FLEX: flex,
    workloads.COMPILED: compiled,
    workloads.EAGER: eager,
    workloads.CUMSUM: lambda _, x: partial(x.cumsum, -1),
}
