"""PyTorch's ops on narrow numbers, as the plain formulas that they stand for."""

import sys
from collections.abc import Sequence
from functools import partial
from typing import Any

import torch

from .function import Body, Index, Tensor
from .pointwise import elementwise
from .scalars import Scalar, UnsupportedError, is_small_float, widened
from .table import Context, Kind, aten, rule


@rule(Kind.VIEW, aten.view.dtype)
def reinterpret(context: Context, x: Tensor, dtype: torch.dtype) -> Tensor:
    """PyTorch's own view moves nothing, where a kernel would have to put elements together."""
    if dtype.itemsize != x.dtype.itemsize:
        raise UnsupportedError("its elements differ in size")
    if dtype == torch.bool and x.dtype != dtype:
        raise UnsupportedError("a truth may then be neither 0 nor 1")
    return context.function.map(x.shape, lambda body, at: body.load(x, at).view(dtype))


# Products


def _multiply(
    context: Context, a: Tensor, b: Tensor, wide: torch.dtype, transposes: bool = False
) -> Tensor:
    """`a @ b`, or else `a @ b.T`, with factors and sums of the type `wide`."""

    def term(body: Body, at: Index, over: Index) -> Scalar:
        (row, column), (k,) = at, over
        right = body.load(b, (column, k) if transposes else (k, column))
        return body.load(a, (row, k)).to(wide) * right.to(wide)

    return context.function.reduce(context.shape, a.shape[-1:], term)


@rule(Kind.CONTRACTION, aten._int_mm.default)
def multiply_integers(context: Context, a: Tensor, b: Tensor) -> Tensor:
    return _multiply(context, a, b, torch.int32)


@rule(Kind.CONTRACTION, aten._weight_int8pack_mm.default)
def multiply_by_bytes(context: Context, x: Tensor, weights: Tensor, scales: Tensor) -> Tensor:
    if scales.shape != context.shape[1:]:
        raise UnsupportedError("it has no scale for each row of its weights")
    wide = widened(x.dtype)
    sums = _multiply(context, x, weights, wide, transposes=True)
    return elementwise(context, Scalar.__mul__, [sums, scales], wide)


@rule(Kind.CONTRACTION, aten._scaled_mm.default)
def multiply_scaled(
    context: Context,
    a: Tensor,
    b: Tensor,
    scale_a: Tensor,
    scale_b: Tensor,
    bias: Tensor | None = None,
    scale_result: Tensor | None = None,
    out_dtype: object = None,
    use_fast_accum: bool = False,
) -> Tensor:
    rows, columns = context.shape
    for scale, lines in (scale_a, (rows, 1)), (scale_b, (1, columns)):
        is_single = not scale.dims and len(scale.shape) <= 2
        if scale.dtype != torch.float32 or not (is_single or scale.shape == lines):
            raise UnsupportedError("its scales are for blocks")
    if scale_result and is_small_float(context.dtype):
        raise UnsupportedError("devices differ in how they scale its result")
    if bias and bias.shape not in ((columns,), (1, columns)):
        raise UnsupportedError("its bias is no row")

    def finish(total: Scalar, left: Scalar, right: Scalar, *added: Scalar) -> Scalar:
        return sum(added, total * left * right)

    operands = [_multiply(context, a, b, torch.float32), scale_a, scale_b, *filter(None, [bias])]
    return elementwise(context, finish, operands, torch.float32)


@rule(Kind.CONTRACTION, aten._scaled_mm_v2.default)
def multiply_by_recipes(
    context: Context,
    a: Tensor,
    b: Tensor,
    scale_a: Sequence[Tensor],
    recipe_a: Sequence[int],
    swizzle_a: Sequence[int],
    scale_b: Sequence[Tensor],
    recipe_b: Sequence[int],
    swizzle_b: Sequence[int],
    bias: Tensor | None,
    out_dtype: object,
    contraction_dim: Sequence[int] = (),
    use_fast_accum: bool = False,
) -> Tensor:
    kinds = torch.nn.functional.ScalingType
    is_plain = {*recipe_a, *recipe_b} <= {kinds.TensorWise.value, kinds.RowWise.value}
    if not is_plain or len(scale_a) != 1 or len(scale_b) != 1:
        raise UnsupportedError("its scales are for blocks")
    if any(swizzle_a) or any(swizzle_b) or contraction_dim:
        raise UnsupportedError("its operands have a layout of their own")
    return multiply_scaled(context, a, b, scale_a[0], scale_b[0], bias)


# Fake quantization


def _fake_quantize(
    x: torch.Tensor, scale: torch.Tensor, zero: torch.Tensor | int, least: int, most: int
) -> tuple[torch.Tensor, torch.Tensor]:
    """`x` on its grid, and where it has not been clamped. A NaN becomes the least step."""
    steps = (x.to(widened(x.dtype)) * (1 / scale)).round() + zero
    clamped = torch.where(steps >= least, steps.clamp(max=most), least)
    return ((clamped - zero) * scale).to(x.dtype), clamped == steps


def _check_zeros(zero: torch.Tensor, least: int, most: int) -> None:
    is_inside = (least <= zero) & (zero <= most)
    aten._assert_async.msg(is_inside.all(), "a zero point is not between quant_min and quant_max")


def fake_quantize(x: torch.Tensor, scale: float, zero: int, least: int, most: int) -> Any:
    if x.dtype == torch.float64 or not least <= zero <= most:
        return NotImplemented
    return _fake_quantize(x, x.new_full((), scale, dtype=torch.float32), zero, least, most)


def fake_quantize_if_enabled(
    x: torch.Tensor,
    scale: torch.Tensor,
    zero: torch.Tensor,
    enabled: torch.Tensor,
    least: int,
    most: int,
) -> Any:
    if x.dtype == torch.float64 or zero.is_floating_point() or least > most:
        return NotImplemented
    result, is_inside = _fake_quantize(x, scale.float().view(()), zero.view(()), least, most)
    is_off = enabled.view(()) == 0
    return torch.where(is_off, x, result), is_inside | is_off


def fake_quantize_channels(
    x: torch.Tensor, scale: torch.Tensor, zero: torch.Tensor, axis: int, least: int, most: int
) -> Any:
    is_plain = scale.dtype == torch.float32 and zero.dtype == torch.int32 and 0 <= axis < x.ndim
    if x.dtype == torch.float64 or not is_plain or not scale.shape == zero.shape == (x.size(axis),):
        return NotImplemented
    _check_zeros(zero, least, most)
    column = [-1] + [1] * (x.ndim - 1 - axis)
    return _fake_quantize(x, scale.view(column), zero.view(column), least, most)


FAKE_QUANTIZERS = {
    aten._fake_quantize_per_tensor_affine_cachemask_tensor_qparams.default: (
        fake_quantize_if_enabled
    ),
    aten.fake_quantize_per_channel_affine_cachemask.default: fake_quantize_channels,
    aten.fake_quantize_per_tensor_affine_cachemask.default: fake_quantize,
}


# The namespace `quantized_decomposed`, whose ops PyTorch defines by Python functions

TRACEABLE = (
    "choose_qparams_per_token choose_qparams_per_token_asymmetric dequantize_per_channel "
    "dequantize_per_channel_group dequantize_per_tensor dequantize_per_token quantize_per_channel "
    "quantize_per_tensor quantize_per_token"
)


def _without_items(
    define: Any, x: torch.Tensor, scale: torch.Tensor, zero: torch.Tensor, *rest: Any, **how: Any
) -> Any:
    """Beside a larger tensor, one of rank 0 acts as the number that `item` would give."""
    if not x.ndim:
        return NotImplemented
    return define(x, scale.double().view(()), zero.view(()), *rest, **how)


def _quantize_groups(
    quantize_rows: Any,
    x: torch.Tensor,
    scales: torch.Tensor,
    zeros: torch.Tensor,
    least: int,
    most: int,
    dtype: torch.dtype,
    group_size: int = 128,
) -> Any:
    """PyTorch's own function reads its data and writes in place, so it cannot be traced."""
    if x.ndim != 2 or x.shape[1] % group_size:
        return NotImplemented
    aten._assert_async.msg(~x.isnan().any(), "a tensor to be quantized has a NaN")
    columns = scales.reshape(-1, 1), zeros.reshape(-1, 1)
    return quantize_rows(x.reshape(-1, group_size), *columns, least, most, dtype).view(x.shape)


def decomposed_quantizers() -> dict[Any, Any]:
    """These ops exist once a program has imported their module, which takes long."""
    if not (module := sys.modules.get("torch.ao.quantization.fx._decomposed")):
        return {}
    ops = torch.ops.quantized_decomposed
    return {
        **{getattr(ops, name).default: getattr(module, name) for name in TRACEABLE.split()},
        **{
            getattr(ops, name).tensor: partial(_without_items, getattr(module, name))
            for name in ("dequantize_per_tensor", "quantize_per_tensor")
        },
        ops.quantize_per_channel_group.default: partial(
            _quantize_groups, module.quantize_per_token
        ),
    }
