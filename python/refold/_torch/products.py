"""A product of halves whose result stays in f32. ATen has one only for GPUs, with no gradient."""

from typing import Any

import torch


def _multiply(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    """The operands have the same dimensions before their last two."""
    return (a.float() @ b.float()).contiguous()


def _shape_result(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    return a.new_empty((*a.shape[:-1], b.shape[-1]), dtype=torch.float32)


def _save(ctx: Any, inputs: tuple[torch.Tensor, ...], output: torch.Tensor) -> None:
    ctx.save_for_backward(*inputs)


def _differentiate(ctx: Any, gradient: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """These products have halves as factors too."""
    a, b = ctx.saved_tensors
    gradient = gradient.to(a.dtype)
    return gradient @ b.mT, a.mT @ gradient


wide_product = torch.library.custom_op("refold::wide_product", _multiply, mutates_args=())
wide_product.register_fake(_shape_result)
wide_product.register_autograd(_differentiate, setup_context=_save)
WIDE_PRODUCT = torch.ops.refold.wide_product.default
