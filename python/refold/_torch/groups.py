"""Products in which each group of rows has a matrix of its own, as each expert has.

With `e[r]` for the group of row `r`, they are written as two formulas:

    y[r, n]    = sum_k x[r, k] * w[e[r], k, n]
    w[g, k, n] = sum_r (e[r] == g ? x[r, k] * y[r, n] : 0)

The compiler turns both into ordinary products, one group after another.
"""

from itertools import pairwise
from typing import Any

import torch

from .function import Body, Extent, Function, Index, Tensor
from .pointwise import convert
from .scalars import Scalar, widened
from .table import Context, Kind, aten, rule


def _allocate(a: torch.Tensor, b: torch.Tensor, ends: torch.Tensor) -> torch.Tensor:
    groups = ends.shape if a.ndim == b.ndim else ()
    return a.new_zeros((*groups, a.shape[-2], b.shape[-1]))


def _multiply(a: torch.Tensor, b: torch.Tensor, ends: torch.Tensor) -> torch.Tensor:
    """`torch._grouped_mm`, for any type and strides. What is in no group gives zeros."""
    result = _allocate(a, b, ends)
    for group, (start, end) in enumerate(pairwise([0, *ends.tolist()])):
        if a.ndim == b.ndim:
            result[group] = a[:, start:end] @ b[start:end]
        elif a.ndim == 2:
            result[start:end] = a[start:end] @ b[group]
        else:
            result[:, start:end] = a[group] @ b[:, start:end]
    return result


torch.library.custom_op("refold::grouped_product", _multiply, mutates_args=()).register_fake(
    _allocate
)
GROUPED_PRODUCT = torch.ops.refold.grouped_product.default


def _number_groups(function: Function, ends: Tensor, rows: Extent) -> Tensor:
    """The group of each row is how many groups have ended before it."""

    def has_ended(body: Body, at: Index, over: Index) -> Scalar:
        end = body.load(ends, over)
        return end.compare("le", body.number(at[0], end.dtype)).to(torch.int32)

    return function.reduce((rows,), ends.shape, has_ended)


@rule(Kind.CONTRACTION, GROUPED_PRODUCT)
def grouped_product(context: Context, a: Tensor, b: Tensor, ends: Tensor) -> Tensor:
    function, wide = context.function, widened(a.dtype)
    ranks = len(a.shape), len(b.shape)
    rows = {(2, 2): b.shape[0], (2, 3): a.shape[0], (3, 2): b.shape[1]}[ranks]
    groups = _number_groups(function, ends, rows)

    def term(body: Body, at: Index, over: Index) -> Scalar:
        left: list[Any] = [at[-2], *over]
        right: list[Any] = [*over, at[-1]]
        if ranks == (2, 2):
            counts = body.load(groups, over).to(torch.int64).compare("eq", body.number(at[0]))
        else:
            group = body.load(groups, [at[0 if ranks == (2, 3) else 1]]).to(torch.int64)
            counts = group.compare("lt", body.number(ends.shape[0]))
            (right if ranks == (2, 3) else left).insert(0, counts.select(group, 0))
        return counts.select(body.load(a, left).to(wide) * body.load(b, right).to(wide), 0)

    return convert(context, function.reduce(context.shape, a.shape[-1:], term))


def grouped_mm(
    a: torch.Tensor,
    b: torch.Tensor,
    offs: torch.Tensor | None = None,
    bias: torch.Tensor | None = None,
    out_dtype: torch.dtype | None = None,
) -> Any:
    if bias is not None or not a.dtype == b.dtype == (out_dtype or a.dtype):
        return NotImplemented
    if offs is None:
        product = a.bmm(b)
    elif a.is_cpu:
        product = GROUPED_PRODUCT(a, b, offs)
    else:
        return NotImplemented
    # PyTorch starts each row of the result at a multiple of 16 bytes.
    columns = product.shape[-1]
    spare = -columns % (16 // a.itemsize)
    return product if spare == 0 else aten.constant_pad_nd(product, [0, spare])[..., :columns]


def apply_experts(x: torch.Tensor, weights: torch.Tensor, offs: torch.Tensor) -> Any:
    return GROUPED_PRODUCT(x, weights, offs) if x.is_cpu else NotImplemented


def experts_gradient(
    x: torch.Tensor, weights: torch.Tensor, offs: torch.Tensor, gradient: torch.Tensor
) -> Any:
    if not x.is_cpu:
        return NotImplemented
    if weights.is_contiguous():
        of_weights = GROUPED_PRODUCT(x.T, gradient, offs)
    else:
        of_weights = GROUPED_PRODUCT(gradient.T, x, offs).mT
    return GROUPED_PRODUCT(gradient, weights.mT, offs), of_weights


def grouped_decompositions() -> dict[Any, Any]:
    """Transformers defines ops of its own for what is not bf16, once it is imported."""
    table: dict[Any, Any] = {aten._grouped_mm.default: grouped_mm}
    theirs = {
        "grouped_mm_fallback": apply_experts,
        "grouped_mm_fallback_backward": experts_gradient,
    }
    for name, decompose in theirs.items():
        if hasattr(torch.ops.transformers, name):
            table[getattr(torch.ops.transformers, name).default] = decompose
    return table
