"""Writing through a mask of booleans. The result has a known size, though the selection has none.

A running sum of the mask says which of the values each selected place gets.
"""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch.fx.experimental.symbolic_shapes import has_free_unbacked_symbols

from .moves import laid_out_as
from .table import aten


def _count_before(mask: torch.Tensor) -> torch.Tensor:
    """For each selected place, how many come before it. Any other place has at least 0."""
    return (mask.flatten().cumsum(0) - 1).clamp(min=0).view(mask.shape)


def _spread(values: torch.Tensor, dim: int, mask: torch.Tensor) -> torch.Tensor:
    """`values`, with the dimensions of the mask in the place of `dim`."""
    count = values.shape[dim]
    if count == 1:
        return values.unflatten(dim, (1,) * mask.ndim)
    aten._assert_async.msg(mask.sum() == count, "the mask does not select a place for each value")
    positions = _count_before(mask).clamp(max=count - 1)
    return values.index_select(dim, positions.flatten()).unflatten(dim, mask.shape)


def put_through_mask(
    x: torch.Tensor,
    indices: Sequence[torch.Tensor | None],
    values: torch.Tensor,
    accumulate: bool = False,
) -> Any:
    given = [(dim, index) for dim, index in enumerate(indices) if index is not None]
    if len(given) != 1 or given[0][1].dtype != torch.bool or values.dtype != x.dtype:
        return NotImplemented
    first, mask = given[0]
    if has_free_unbacked_symbols((x, mask, values)):
        return NotImplemented
    last = first + mask.ndim
    rank = x.ndim - mask.ndim + 1
    if mask.shape != x.shape[first:last] or not mask.ndim or values.ndim > rank:
        return NotImplemented
    if mask.device != x.device or values.numel() == 0:
        return NotImplemented
    if values.ndim:
        values = _spread(values.view((1,) * (rank - values.ndim) + values.shape), first, mask)
    chosen = mask.view(mask.shape + (1,) * (x.ndim - last))
    return laid_out_as(x, torch.where(chosen, x + values if accumulate else values, x))


def masked_scatter(x: torch.Tensor, mask: torch.Tensor, source: torch.Tensor) -> Any:
    count = source.numel()
    if has_free_unbacked_symbols((x, mask, source)):
        return NotImplemented
    if count == 0 or mask.dtype != torch.bool or source.dtype != x.dtype:
        return NotImplemented
    x, mask = torch.broadcast_tensors(x, mask)
    mask = mask.contiguous()
    aten._assert_async.msg(
        mask.sum() <= count, "the mask selects more places than there are values"
    )
    values = source.flatten()[_count_before(mask).clamp(max=count - 1)]
    return torch.where(mask, values, x).contiguous()


def masked_scatter_gradient(
    gradient: torch.Tensor, mask: torch.Tensor, sizes: Sequence[int]
) -> torch.Tensor:
    """What the mask leaves out goes to one more element, which is dropped."""
    count, mask = math.prod(sizes), mask.expand(gradient.shape).flatten()
    places = torch.where(mask, _count_before(mask), count)
    packed = gradient.new_zeros(count + 1).index_copy(0, places, gradient.flatten())
    return packed[:count].clone().view(sizes)


MASKED_WRITES: dict[Any, Any] = {
    aten.index_put.default: put_through_mask,
    aten.masked_scatter.default: masked_scatter,
    aten.masked_scatter_backward.default: masked_scatter_gradient,
}
