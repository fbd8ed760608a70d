"""PyTorch's own attention as its formula, whose ops and gradients are in the table."""

import math
from collections.abc import Callable, Sequence
from types import FunctionType
from typing import Any

import torch
from torch.fx import Node
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import dropout, multi_head_attention_forward, scaled_dot_product_attention
from torch.utils._python_dispatch import is_traceable_wrapper_subclass

from .nodes import memory_order
from .products import Mix, Score
from .scalars import widened


def _attend_in_halves(
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attn_mask: torch.Tensor | None,
    dropout_p: float,
    is_causal: bool,
    scale: float | None,
    enable_gqa: bool,
) -> torch.Tensor:
    """As PyTorch's fused kernels compute it: each product has halves as factors, and sums in f32.

    Its own formula would scale the queries and keys in f32, which no matrix unit then takes.
    """
    if enable_gqa:
        key, value = (x.repeat_interleave(query.shape[-3] // x.shape[-3], -3) for x in (key, value))
    batch = torch.broadcast_shapes(query.shape[:-2], key.shape[:-2], value.shape[:-2])
    query, key, value = (x.expand(*batch, -1, -1) for x in (query, key, value))
    scores = Score.apply(query, key, max(1, query.shape[-1]) ** -0.5 if scale is None else scale)
    if attn_mask is not None and attn_mask.dtype == torch.bool:
        scores = scores.where(attn_mask, -math.inf)
    elif attn_mask is not None:
        scores = scores + attn_mask
    if is_causal:
        seen = torch.ones(scores.shape[-2:], dtype=torch.bool, device=scores.device).tril()
        scores = scores.where(seen, -math.inf)
    return Mix.apply(dropout(torch._safe_softmax(scores, -1), dropout_p), value)


def _attend(
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attn_mask: torch.Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> torch.Tensor:
    device, dtype = query.device.type, query.dtype
    # A subclass, or a transform such as vmap, has no rule for an op of ours.
    is_plain = device in ("cpu", "cuda") and not (
        query.is_nested
        or any(map(is_traceable_wrapper_subclass, (query, key)))
        or torch._C._are_functorch_transforms_active()
    )
    is_cast = is_plain and torch.is_autocast_enabled(device)
    if is_cast and dtype != torch.float64:
        dtype = torch.get_autocast_dtype(device)
    if widened(dtype) == dtype or not is_plain:
        with sdpa_kernel(SDPBackend.MATH):
            return scaled_dot_product_attention(
                query,
                key,
                value,
                attn_mask,
                dropout_p,
                is_causal,
                scale=scale,
                enable_gqa=enable_gqa,
            )
    if is_cast and attn_mask is not None and attn_mask.is_floating_point():
        attn_mask = attn_mask.to(dtype)
    with torch.autocast(device, enabled=False):
        query, key, value = (x.to(dtype) for x in (query, key, value))
        return _attend_in_halves(
            query, key, value, attn_mask, dropout_p, is_causal, scale, enable_gqa
        )


def _plain_attention(order: Sequence[int], *args: Any, **kwargs: Any) -> torch.Tensor:
    """The result keeps the layout that Dynamo saw, because a view of it may follow."""
    result = _attend(*args, **kwargs)
    return result.permute(order).contiguous().permute([order.index(d) for d in sorted(order)])


def _rebind(function: Any, **names: Any) -> Callable[..., Any]:
    """A copy of `function` in which these global names, and its own, have another meaning."""
    scope = function.__globals__ | names
    copy = FunctionType(function.__code__, scope, argdefs=function.__defaults__)
    scope[function.__name__] = copy
    return copy


def _plain_heads(*args: Any, **kwargs: Any) -> Any:
    heads = _rebind(multi_head_attention_forward, scaled_dot_product_attention=_attend)
    return heads(*args, **kwargs)


def spell_out_attention(node: Node) -> None:
    if node.target is scaled_dot_product_attention:
        order = memory_order(node.meta["example_value"])
        node.target, node.args = _plain_attention, (order, *node.args)
    elif node.target is multi_head_attention_forward:
        node.target = _plain_heads
