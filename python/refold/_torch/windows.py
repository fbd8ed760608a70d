"""Where the taps of a convolution or a pool lie, and which windows cover an element."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

import sympy
import torch
from torch.utils._sympy.functions import FloorDiv

from .function import Body, Function, Index, Shape, Tensor, shape_of
from .moves import put
from .scalars import Scalar, UnsupportedError


def per_dim(given: Sequence[int], rank: int) -> list[int]:
    if not all(isinstance(number, int) for number in given):
        raise UnsupportedError("its window is dynamic")
    return list(given) * (rank // len(given))


@dataclass(frozen=True)
class Phases:
    """Consecutive remainders of a position by the stride, which equally many windows cover.

    The position `stride * q + first + p` meets the tap `tap + p` of the window `q + shift`. The
    other windows come at fixed distances from that one.
    """

    first: int
    count: int
    windows: int
    tap: int
    shift: int


class Slide(NamedTuple):
    """A window along one dimension."""

    size: int
    stride: int
    padding: int
    dilation: int

    def locate(self, output: sympy.Expr, tap: sympy.Expr) -> sympy.Expr:
        return output * self.stride + tap * self.dilation - self.padding

    def find_phases(self) -> list[Phases]:
        """With 3 taps, a stride of 2 and no padding, even positions meet the taps 0 and 2, and odd
        ones the tap 1.
        """
        runs: list[Phases] = []
        for phase in range(self.stride):
            gaps = (divmod(phase - self.locate(0, tap), self.stride) for tap in range(self.size))
            meets = [(tap, shift) for tap, (shift, rest) in enumerate(gaps) if rest == 0]
            run = Phases(phase, 1, len(meets), *(meets[0] if meets else (0, 0)))
            last = runs[-1] if runs else None
            if (
                last
                and (last.windows, last.shift) == (run.windows, run.shift)
                and (not meets or last.tap + last.count == run.tap)
            ):
                runs[-1] = replace(last, count=last.count + 1)
            else:
                runs.append(run)
        return runs

    def meet(
        self, run: Phases, quotient: sympy.Expr, phase: sympy.Expr, number: sympy.Expr
    ) -> tuple[sympy.Expr, sympy.Expr]:
        """One of the windows that cover a position, and its tap there."""
        common = math.gcd(self.stride, self.dilation)
        window = quotient + run.shift - number * (self.dilation // common)
        return window, run.tap + phase + number * (self.stride // common)


class Window:
    """A window along each of the last dimensions."""

    def __init__(
        self,
        rank: int,
        size: Sequence[int],
        stride: Sequence[int],
        padding: Sequence[int],
        dilation: Sequence[int] = (1,),
    ) -> None:
        columns = (per_dim(given, rank) for given in (size, stride or size, padding, dilation))
        self.slides = [Slide(*numbers) for numbers in zip(*columns, strict=True)]
        self.rank = rank
        self.shape = shape_of(slide.size for slide in self.slides)

    def locate(self, outputs: Index, taps: Index) -> list[sympy.Expr]:
        return [slide.locate(*at) for slide, *at in zip(self.slides, outputs, taps, strict=True)]

    def keep(self, function: Function, x: Tensor) -> Tensor:
        """Lets a read of `x` leave it along the window's dimensions."""
        return function.keep(x, range(len(x.shape))[-self.rank :])

    def spread(
        self,
        function: Function,
        shape: Shape,
        dtype: torch.dtype,
        over: Shape,
        term: Callable[[Body, Index, Index, Index, Index], Scalar],
    ) -> Tensor:
        """The transpose of sliding: each element sums over the windows that cover it.

        `term` takes the leading positions of the element, those along `over`, a window that may be
        out of bounds, and its tap. Each kind of phase is a sum of its own, which thus has no zeros.
        """
        lead, extents = shape[: -self.rank], shape[-self.rank :]
        strides = shape_of(slide.stride for slide in self.slides)
        quotients = [FloorDiv(n + s - 1, s) for n, s in zip(extents, strides, strict=True)]

        def split(phases: Sequence[sympy.Expr]) -> Shape:
            return (*lead, *(n for pair in zip(quotients, phases, strict=True) for n in pair))

        def total(runs: Sequence[Phases]) -> Tensor:
            def element(body: Body, at: Index, along: Index) -> Scalar:
                own, numbers = at[len(lead) :], along[len(over) :]
                places = zip(self.slides, runs, own[::2], own[1::2], numbers, strict=True)
                windows, taps = zip(*(slide.meet(*at) for slide, *at in places), strict=True)
                return term(body, at[: len(lead)], along[: len(over)], windows, taps)

            sizes = split(shape_of(run.count for run in runs))
            return function.reduce(sizes, over + shape_of(run.windows for run in runs), element)

        phases = [slide.find_phases() for slide in self.slides]
        met = ([run for run in runs if run.windows] for runs in phases)
        totals = {runs: total(runs) for runs in product(*met)}

        def interleave(body: Body, at: Index, runs: tuple[Phases, ...] = ()) -> Scalar:
            if len(runs) == self.rank:
                if runs not in totals:
                    return body.constant(0, dtype)
                is_partial = any(1 < run.count < s for run, s in zip(runs, strides, strict=True))
                return body.load(totals[runs], at, 0 if is_partial else None)
            dim = len(lead) + 2 * len(runs) + 1
            value, *later = (
                interleave(body, put(at, dim, at[dim] - run.first), (*runs, run))
                for run in phases[len(runs)]
            )
            for run, own in zip(phases[len(runs)][1:], later, strict=True):
                value = body.number(at[dim]).compare("ge", run.first).select(own, value)
            return value

        padded = (*lead, *(q * s for q, s in zip(quotients, strides, strict=True)))
        result = function.reshape(function.map(split(strides), interleave), padded)
        return result if padded == shape else function.move(result, shape, tuple)
