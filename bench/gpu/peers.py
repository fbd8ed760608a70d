"""What PyTorch offers for the same formula."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.attention.flex_attention import create_block_mask, flex_attention

from bench.formulas import causal
from bench.gpu import formulas, workloads
from bench.gpu.formulas import Attention
from bench.in_torch import TORCH

# Takes a formula's inputs.
Function: TypeAlias = Callable[..., Any]


class Peer(NamedTuple):
    create: Callable[..., Function]
    """Takes the formula and then its inputs, and does whatever need not be timed."""
    is_captured: bool = False
    """Whether it is timed as a CUDA graph, since its many launches would wait for the host."""
    passes_on_cpu: tuple[bool, ...] = (False, True)
    """Whether a rehearsal can run it without training, and with."""


def inductor(function: Function) -> Function:
    compiled: Function = torch.compile(function, dynamic=False, fullgraph=True)
    return compiled


def sdpa(backend: SDPBackend, formula: Attention, *_: torch.Tensor) -> Function:
    def attend(*qkv: torch.Tensor) -> Any:
        with sdpa_kernel(backend):
            is_causal = formula.sees is causal
            return torch.nn.functional.scaled_dot_product_attention(*qkv, is_causal=is_causal)

    return attend


def flex(formula: Attention, q: torch.Tensor, k: torch.Tensor, _: torch.Tensor) -> Function:
    sees, rescore = formula.sees, formula.rescore
    blocks = score_mod = None
    if sees:
        blocks = create_block_mask(
            lambda batch, head, i, j: sees(i, j), None, None, q.shape[-2], k.shape[-2], q.device
        )
    if rescore:

        def score_mod(s: Any, batch: Any, head: Any, i: Any, j: Any) -> Any:
            return rescore(TORCH, s)

    return partial(inductor(flex_attention), score_mod=score_mod, block_mask=blocks)


def delta_in_tf32(*_: object) -> Function:
    torch.set_float32_matmul_precision("high")
    return inductor(formulas.delta_rule_by_chunks)


def delta_in_bf16(_: object, q: torch.Tensor, *__: torch.Tensor) -> Function:
    compiled = inductor(formulas.delta_rule_by_chunks)

    def run(*series: torch.Tensor) -> Any:
        # A graph cannot capture the cache of casts.
        with torch.autocast(q.device.type, torch.bfloat16, cache_enabled=False):
            return compiled(*series)

    return run


PEERS = {
    workloads.FLASH: Peer(partial(sdpa, SDPBackend.FLASH_ATTENTION)),
    workloads.CUDNN: Peer(partial(sdpa, SDPBackend.CUDNN_ATTENTION), passes_on_cpu=()),
    workloads.FLEX: Peer(flex, passes_on_cpu=(False,)),
    workloads.DELTA_TF32: Peer(delta_in_tf32),
    workloads.DELTA_BF16: Peer(delta_in_bf16, is_captured=True),
    workloads.CHUNKS: Peer(lambda *_: inductor(formulas.linear_attention_by_chunks)),
    workloads.CUBLAS: Peer(lambda *_: torch.matmul),
}
