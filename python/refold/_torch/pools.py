"""Pools, the positions of their maxima, and their gradients."""

import math
from collections.abc import Sequence
from functools import partial, reduce
from operator import mul
from typing import Any

import torch

from .function import Body, Index, Shape, Tensor
from .parts import POOL_2D_INDICES, POOL_3D_INDICES
from .pointwise import convert
from .reductions import combiner
from .scalars import Scalar, widened
from .table import Context, Kind, Lowering, aten, rule
from .windows import Window


def _pool(context: Context, x: Tensor, window: Window, kind: str) -> Tensor:
    array, wide, rank = window.keep(context.function, x), widened(x.dtype), window.rank
    _, identity = combiner(kind, wide)

    def term(body: Body, at: Index, over: Index) -> Scalar:
        return body.load(array, [*at[:-rank], *window.locate(at[-rank:], over)], identity).to(wide)

    return context.function.reduce(context.shape, window.shape, term, (kind, identity))


def _flatten(body: Body, pixel: Sequence[Any], shape: Shape) -> Scalar:
    """The number of a pixel, by which PyTorch names a maximum."""
    extents = shape[-len(pixel) :]
    return body.number(sum(at * math.prod(extents[dim + 1 :]) for dim, at in enumerate(pixel)))


def _max_window(
    rank: int,
    size: Sequence[int],
    stride: Sequence[int] = (),
    padding: Sequence[int] = (0,),
    dilation: Sequence[int] = (1,),
    ceil_mode: bool = False,
) -> Window:
    return Window(rank, size, stride, padding, dilation)


def max_pool(rank: int, context: Context, x: Tensor, *how: Any) -> Tensor:
    return convert(context, _pool(context, x, _max_window(rank, *how), "max"))


def max_pool_indices(rank: int, context: Context, x: Tensor, *how: Any) -> Tensor:
    """The first maximum, or else the last NaN, whose number is negated to make it the least."""
    function, window = context.function, _max_window(rank, *how)
    array, maxima = window.keep(function, x), _pool(context, x, window, "max")
    least = combiner("min", torch.int64)

    def term(body: Body, at: Index, over: Index) -> Scalar:
        pixel = window.locate(at[-rank:], over)
        element = body.load(array, [*at[:-rank], *pixel], 0).to(maxima.dtype)
        counts = element.compare("eq", body.load(maxima, at))
        for position, extent in zip(pixel, x.shape[-rank:], strict=True):
            for margin in position, extent - 1 - position:
                counts = counts.binary("and", body.number(margin).compare("ge", 0))
        number = _flatten(body, pixel, x.shape)
        return element.compare("ne", element).select(-number - 1, counts.select(number, least[1]))

    def decode(body: Body, at: Index) -> Scalar:
        key = body.load(keys, at)
        return key.compare("lt", 0).select(-key - 1, key)

    keys = function.reduce(context.shape, window.shape, term, least)
    return function.map(context.shape, decode)


def max_pool_gradient(
    rank: int, context: Context, gradient: Tensor, x: Tensor, *how: Any
) -> Tensor:
    function, window, wide = context.function, _max_window(rank, *how[:-1]), widened(x.dtype)
    gradient, indices = window.keep(function, gradient), window.keep(function, how[-1])

    def term(body: Body, at: Index, _: Index, output: Index, taps: Index) -> Scalar:
        own = _flatten(body, window.locate(output, taps), x.shape)
        is_chosen = body.load(indices, at + output, -1).compare("eq", own)
        return is_chosen.select(body.load(gradient, at + output, 0).to(wide), 0)

    return convert(context, window.spread(function, x.shape, wide, (), term))


class Average:
    """The window of an average pool over `x`, with its divisors."""

    def __init__(
        self,
        rank: int,
        x: Tensor,
        size: Sequence[int],
        stride: Sequence[int] = (),
        padding: Sequence[int] = (0,),
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        divisor_override: int | None = None,
    ) -> None:
        self.window, self._extents = Window(rank, size, stride, padding), x.shape[-rank:]
        self._counts_padding = count_include_pad
        is_clipped = ceil_mode or (any(padding) and not count_include_pad)
        self._divisor = divisor_override or (not is_clipped and int(math.prod(self.window.shape)))

    def _count(self, body: Body, output: Index) -> Scalar:
        sizes = []
        for slide, extent, at in zip(self.window.slides, self._extents, output, strict=True):
            margin, start = slide.padding * self._counts_padding, body.number(slide.locate(at, 0))
            end = (start + slide.size).binary("min", body.number(extent + margin))
            sizes.append(end - start.binary("max", -margin))
        return reduce(mul, sizes)

    def divide(self, context: Context, totals: Tensor) -> Tensor:
        def quotient(body: Body, at: Index) -> Scalar:
            total = body.load(totals, at).to(widened(totals.dtype))
            output = at[-self.window.rank :]
            return total / (self._divisor or self._count(body, output).to(total.dtype))

        return context.function.map(totals.shape, quotient)


def average_pool(rank: int, context: Context, x: Tensor, *how: Any) -> Tensor:
    average = Average(rank, x, *how)
    return convert(context, average.divide(context, _pool(context, x, average.window, "add")))


def average_pool_gradient(
    rank: int, context: Context, gradient: Tensor, x: Tensor, *how: Any
) -> Tensor:
    function, average = context.function, Average(rank, x, *how)
    shares = average.window.keep(function, average.divide(context, gradient))

    def term(body: Body, at: Index, _: Index, output: Index, __: Index) -> Scalar:
        return body.load(shares, at + output, 0)

    return convert(context, average.window.spread(function, x.shape, shares.dtype, (), term))


for dims, pool_indices in (2, POOL_2D_INDICES), (3, POOL_3D_INDICES):
    lowerings: dict[Any, Lowering] = {
        getattr(aten, f"max_pool{dims}d").default: max_pool,
        pool_indices: max_pool_indices,
        getattr(aten, f"max_pool{dims}d_with_indices_backward").default: max_pool_gradient,
        getattr(aten, f"avg_pool{dims}d").default: average_pool,
        getattr(aten, f"avg_pool{dims}d_backward").default: average_pool_gradient,
    }
    for op, lowering in lowerings.items():
        rule(Kind.REDUCTION, op)(partial(lowering, dims))
