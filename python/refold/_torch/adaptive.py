"""Adaptive pools, as pools with windows of one size.

Five elements are pooled to three by the windows [0, 1], [1, 2, 3] and [3, 4]. A gather lays those
side by side as [0, 1, 1, 1, 2, 3, 3, 4, 4], where a short window repeats its last element.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from torch._prims_common import suggest_memory_format

from .scalars import widened
from .table import aten


def _bounds(window: Any, size: int, windows: int) -> tuple[Any, Any]:
    return window * size // windows, ((window + 1) * size + windows - 1) // windows


def _list_members(x: torch.Tensor, dim: int, windows: int) -> tuple[torch.Tensor, torch.Tensor]:
    """A row of positions for each window, and which of those are no repeats."""
    size = int(x.shape[dim])
    longest = max(end - start for start, end in (_bounds(n, size, windows) for n in range(windows)))
    start, end = _bounds(torch.arange(windows, device=x.device)[:, None], size, windows)
    positions = start + torch.arange(longest, device=x.device)
    return positions.minimum(end - 1), positions < end


def _is_static(x: torch.Tensor, sizes: Sequence[int]) -> bool:
    return all(isinstance(n, int) and n > 0 for n in (*sizes, *x.shape[-len(sizes) :]))


def _in_format_of(x: torch.Tensor, result: torch.Tensor) -> torch.Tensor:
    return result.contiguous(memory_format=suggest_memory_format(x))


def average_pool(x: torch.Tensor, sizes: Sequence[int]) -> Any:
    if not _is_static(x, sizes) or not x.is_floating_point():
        return NotImplemented
    total = x.to(widened(x.dtype))
    for dim, windows in enumerate(sizes, x.ndim - len(sizes)):
        if x.shape[dim] % windows == 0:
            total = total.unflatten(dim, (windows, -1)).mean(dim + 1)
            continue
        positions, counts = _list_members(x, dim, windows)
        members = total.index_select(dim, positions.flatten()).unflatten(dim, positions.shape)
        counts = counts.view(counts.shape + (1,) * (x.ndim - dim - 1))
        total = torch.where(counts, members, 0).sum(dim + 1) / counts.sum(1)
    return total.to(x.dtype).contiguous()


def average_pool_gradient(rank: int, gradient: torch.Tensor, x: torch.Tensor) -> torch.Tensor:
    """A position lies in a few consecutive windows, so each dimension takes a few gathers."""
    total = gradient.to(widened(gradient.dtype))
    for dim in range(-rank, 0):
        size, windows = x.shape[dim], gradient.shape[dim]
        positions, column = torch.arange(size, device=x.device), (-1,) + (1,) * (-dim - 1)
        first, parts = positions * windows // size, []
        for n in range(1 if size % windows == 0 else -(-windows // size) + 1):
            window = (first + n).clamp(max=windows - 1)
            start, end = _bounds(window, size, windows)
            covers = (window == first + n) & (start <= positions)
            share = total.index_select(dim, window) / (end - start).view(column)
            parts.append(torch.where(covers.view(column), share, 0))
        total = sum(parts[1:], parts[0])
    total = total.to(x.dtype)
    return _in_format_of(x, total) if rank == 2 else total.contiguous()


def max_pool(pool: Any, x: torch.Tensor, sizes: Sequence[int]) -> Any:
    if not _is_static(x, sizes):
        return NotImplemented
    dims = range(-len(sizes), 0)
    spread, sources = x, {}
    for dim, windows in zip(dims, sizes, strict=True):
        if x.shape[dim] % windows:
            sources[dim] = _list_members(x, dim, windows)[0].flatten()
            spread = spread.index_select(dim, sources[dim])
    maxima, places = pool(spread, [spread.shape[dim] // sizes[dim] for dim in dims])
    if sources:
        rest, places, stride = places, 0, 1
        for dim in reversed(dims):
            rest, own = rest // spread.shape[dim], rest % spread.shape[dim]
            places = places + stride * (sources[dim][own] if dim in sources else own)
            stride *= x.shape[dim]
    arrange = partial(_in_format_of, x) if len(sizes) == 2 else torch.Tensor.contiguous
    return arrange(maxima), arrange(places)


def max_pool_gradient(
    rank: int, gradient: torch.Tensor, x: torch.Tensor, places: torch.Tensor
) -> torch.Tensor:
    zeros = gradient.new_zeros(x.shape).flatten(-rank)
    total = zeros.scatter_add(-1, places.flatten(-rank), gradient.flatten(-rank)).view(x.shape)
    return _in_format_of(x, total) if rank == 2 else total


ADAPTIVE_POOLS: dict[Any, Any] = {
    aten._adaptive_avg_pool2d_backward.default: partial(average_pool_gradient, 2),
    aten._adaptive_avg_pool3d.default: average_pool,
    aten._adaptive_avg_pool3d_backward.default: partial(average_pool_gradient, 3),
    aten.adaptive_max_pool2d.default: partial(max_pool, aten.max_pool2d_with_indices),
    aten.adaptive_max_pool2d_backward.default: partial(max_pool_gradient, 2),
    aten.adaptive_max_pool3d.default: partial(max_pool, aten.max_pool3d_with_indices),
    aten.adaptive_max_pool3d_backward.default: partial(max_pool_gradient, 3),
}
