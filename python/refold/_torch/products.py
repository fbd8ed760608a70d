"""Attention's two products of halves, as PyTorch's fused kernels compute them.

Each product, in the gradients too, has halves as factors. Whatever has the shape of the scores is
f32 until it becomes a factor. ATen has such a product only for GPUs, and with no gradient.
"""

from typing import Any

import torch


def _multiply(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    """The operands have the same dimensions before their last two."""
    return (a.float() @ b.float()).contiguous()


def _shape_result(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    return a.new_empty((*a.shape[:-1], b.shape[-1]), dtype=torch.float32)


_wide_product = torch.library.custom_op("refold::wide_product", _multiply, mutates_args=())
_wide_product.register_fake(_shape_result)
WIDE_PRODUCT = torch.ops.refold.wide_product.default


def _copy_first(
    x: torch.Tensor, a: torch.Tensor, b: torch.Tensor, product: torch.Tensor
) -> torch.Tensor:
    """Returns `x`. The caller promises that `product` is `a @ b`, which the compiler may use."""
    return x.clone()


torch.library.custom_op("refold::given_product", _copy_first, mutates_args=()).register_fake(
    _copy_first
)
GIVEN_PRODUCT = torch.ops.refold.given_product.default


def _zero_at_ones(x: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    """This is one op so that the comparison is no square of its own. A NaN in `x` remains."""
    return x * (weights != 1)


torch.library.custom_op("refold::zero_at_ones", _zero_at_ones, mutates_args=()).register_fake(
    _zero_at_ones
)
ZERO_AT_ONES = torch.ops.refold.zero_at_ones.default


class Score(torch.autograd.Function):  # type: ignore[misc]
    """`query @ key.mT * scale`, in f32."""

    @staticmethod
    def forward(ctx: Any, query: torch.Tensor, key: torch.Tensor, scale: float) -> torch.Tensor:
        ctx.save_for_backward(query, key)
        ctx.scale = scale
        return _wide_product(query, key.mT) * scale

    @staticmethod
    def backward(ctx: Any, gradient: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        query, key = ctx.saved_tensors
        gradient = gradient.to(query.dtype)
        # Scaled first, a small gradient would lose more of its bits as an f16.
        products = _wide_product(gradient, key), _wide_product(gradient.mT, query)
        return *((x * ctx.scale).to(query.dtype) for x in products), None


class Mix(torch.autograd.Function):  # type: ignore[misc]
    """`weights @ value`, for weights in f32."""

    @staticmethod
    def forward(ctx: Any, weights: torch.Tensor, value: torch.Tensor) -> torch.Tensor:
        weights = weights.to(value.dtype)
        ctx.save_for_backward(weights, value)
        return _wide_product(weights, value).to(value.dtype)

    @staticmethod
    def backward(ctx: Any, gradient: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        weights, value = ctx.saved_tensors
        # Under loss scaling, the gradient of the weights is beyond the range of f16.
        return _wide_product(gradient, value.mT), weights.mT @ gradient
