"""Sorting, searching in what is sorted, and counting by bins.

A sort is written as a textbook defines it: an element's rank is how many others come before it.
The compiler counts those with a radix sort where the rows are long.
"""

import math
from typing import Any

import torch
from torch.fx.experimental.symbolic_shapes import guard_or_false, has_free_unbacked_symbols

from .function import Body, Index, Tensor
from .moves import laid_out_as, put
from .pointwise import convert
from .ranks import key_of, position_type
from .scalars import TYPES, Scalar
from .table import Context, Kind, aten, rule

LONGEST_ON_GPU = 256
"""A GPU compares all pairs, so a longer row stays with PyTorch."""


def _find_ranks(x: torch.Tensor, dim: int, descending: bool) -> torch.Tensor:
    return x.argsort(dim=dim, descending=descending, stable=True).argsort(dim).contiguous()


torch.library.custom_op("refold::ranks", _find_ranks, mutates_args=()).register_fake(
    lambda x, *_: x.new_empty(x.shape, dtype=torch.int64)
)
RANKS = torch.ops.refold.ranks.default


@rule(Kind.REDUCTION, RANKS)
def ranks(context: Context, x: Tensor, dim: int, descending: bool) -> Tensor:
    """Of equal elements the first comes first. The two zeros are equal, and NaN is greatest."""
    function, counter = context.function, position_type(context, [dim])

    def key(body: Body, at: Index) -> Scalar:
        element = body.load(x, at)
        number = key_of(element)
        if x.dtype.is_floating_point:
            number = number.compare("ne", -1).select(number, 0)
        return number ^ -1 if descending else number

    def comes_before(body: Body, at: Index, over: Index) -> Scalar:
        own, other = body.load(keys, at), body.load(keys, put(at, dim, *over))
        is_earlier = body.number(over[0]).compare("lt", body.number(at[dim]))
        return is_earlier.select(other.compare("le", own), other.compare("lt", own)).to(counter)

    keys = function.map(x.shape, key)
    return convert(context, function.reduce(x.shape, [x.shape[dim]], comes_before))


def _is_plain(*tensors: torch.Tensor) -> bool:
    return not has_free_unbacked_symbols(tensors) and all(
        x.dtype in TYPES and x.numel() > 0 for x in tensors
    )


def _is_shared_among_threads(x: torch.Tensor, descending: bool) -> bool:
    """PyTorch sorts one long row of integers on all its threads, where a kernel has one."""
    if x.ndim > 1 or descending or x.is_floating_point():
        return False
    return bool(guard_or_false(x.shape[0] >= max(2**15, 2**19 // torch.get_num_threads())))


def sort(x: torch.Tensor, dim: int = -1, descending: bool = False, *, stable: Any = None) -> Any:
    if not x.ndim or not _is_plain(x):
        return NotImplemented
    if _is_shared_among_threads(x, descending):
        return NotImplemented
    dim %= x.ndim
    if not x.is_cpu and not guard_or_false(x.shape[dim] <= LONGEST_ON_GPU):
        return NotImplemented
    places = RANKS(x, dim, descending)
    positions = torch.arange(x.shape[dim], device=x.device).view(put([1] * x.ndim, dim, -1))
    order = torch.empty_like(places).scatter(dim, places, positions.expand(x.shape))
    return laid_out_as(x, x.gather(dim, order)), laid_out_as(x, order)


def search(
    sequence: torch.Tensor,
    values: Any,
    *,
    out_int32: bool = False,
    right: bool = False,
    side: str | None = None,
    sorter: torch.Tensor | None = None,
) -> Any:
    """Eager PyTorch's own bisection, whose answer beside a NaN no formula has."""
    if sorter is not None or not torch.is_tensor(values) or not _is_plain(sequence, values):
        return NotImplemented
    if sequence.dtype != values.dtype or (right and side == "left"):
        return NotImplemented
    length, steps = sequence.shape[-1], 1
    # A step too many changes nothing, so one graph serves many dynamic lengths.
    while length >= 2**steps:
        steps += 1 if isinstance(length, int) else 8
    wanted = values.flatten() if sequence.ndim == 1 else values
    start = torch.zeros(wanted.shape, dtype=torch.int64, device=values.device)
    end = start + length
    for _ in range(steps):
        middle = (start + end) >> 1
        found = sequence.gather(-1, middle.clamp(max=length - 1))
        stops = (start == end) | (found > wanted if right or side == "right" else found >= wanted)
        start, end = torch.where(stops, start, middle + 1), torch.where(stops, middle, end)
    return start.to(torch.int32 if out_int32 else torch.int64).contiguous().view(values.shape)


def bucketize(values: torch.Tensor, boundaries: torch.Tensor, **how: Any) -> Any:
    return search(boundaries, values, **how) if boundaries.ndim == 1 else NotImplemented


def repeat_positions(counts: torch.Tensor, *, output_size: Any = None) -> Any:
    """[2, 0, 1] gives [0, 0, 2]."""
    if output_size is None or not _is_plain(counts) or not guard_or_false(output_size > 0):
        return NotImplemented
    ends = counts.cumsum(0)
    fits = (ends[-1] == output_size) & (counts >= 0).all()
    aten._assert_async.msg(fits, "the repeats are negative, or do not add up to output_size")
    positions = torch.arange(output_size, device=counts.device)
    return search(ends, positions, right=True).clamp(max=counts.shape[0] - 1).to(counts.dtype)


def histogram(x: torch.Tensor, bins: int = 100, min: Any = 0, max: Any = 0) -> Any:
    """What lies outside the range is counted in one more bin, which is dropped."""
    if not _is_plain(x) or not all(isinstance(n, int | float) for n in (bins, min, max)):
        return NotImplemented
    if x.dtype not in (torch.float32, torch.float64) or not x.is_cpu:
        return NotImplemented
    if bins < 1 or not -math.inf < min < max < math.inf:
        return NotImplemented
    x = x.flatten()
    least, greatest = x.new_full((), min), x.new_full((), max)
    places = ((x - least) * bins / (greatest - least)).long().clamp(0, bins - 1)
    places = torch.where((least <= x) & (x <= greatest), places, bins)
    counts = places.new_zeros(bins + 1).index_add(0, places, torch.ones_like(places))
    return counts[:bins].to(x.dtype)


SORTS: dict[Any, Any] = {
    aten.bucketize.Tensor: bucketize,
    aten.histc.default: histogram,
    aten.repeat_interleave.Tensor: repeat_positions,
    aten.searchsorted.Tensor: search,
    aten.sort.default: sort,
    aten.sort.stable: sort,
}
