"""Triangular systems, by substitution."""

from collections.abc import Sequence

import sympy

from .function import Body, Extent, Index, Tensor
from .moves import put, transpose
from .pointwise import convert
from .scalars import Scalar, widened
from .table import Context, Kind, aten, rule


@rule(Kind.CONTRACTION, aten.linalg_solve_triangular.default)
def solve_triangular(
    context: Context,
    a: Tensor,
    b: Tensor,
    *,
    upper: bool,
    left: bool = True,
    unitriangular: bool = False,
) -> Tensor:
    """Finds X, where A X = B or X A = B. Only the given triangle of A is read."""
    function, dtype, shape = context.function, widened(context.dtype), context.shape
    rows = len(shape) - 2
    swapped = [*range(rows), rows + 1, rows]

    def flip(x: Tensor) -> Tensor:
        order = [*range(len(x.shape) - 2), len(x.shape) - 1, len(x.shape) - 2]
        return x if left else transpose(function, x, order)

    a, b, upper = flip(a), flip(b), upper == left
    shape = shape if left else tuple(shape[dim] for dim in swapped)
    length, one_row = shape[rows], tuple(put(shape, rows, sympy.S.One))

    def row_of(step: Extent) -> Extent:
        return length - 1 - step if upper else step

    def advance(step: Extent, carried: Sequence[Tensor]) -> list[Tensor]:
        def term(body: Body, at: Index, over: Index) -> Scalar:
            earlier = row_of(over[0])
            factor = body.load(a, (*at[:rows], row_of(step), earlier)).to(dtype)
            return factor * body.load(carried[0], put(at, rows, earlier))

        def solve(body: Body, at: Index) -> Scalar:
            rest = body.load(b, put(at, rows, row_of(step))).to(dtype) - body.load(known, at)
            if unitriangular:
                return rest
            return rest / body.load(a, (*at[:rows], row_of(step), row_of(step))).to(dtype)

        known = function.reduce(one_row, [step], term)
        return [
            function.insert(carried[0], function.map(one_row, solve, [rows]), rows, row_of(step))
        ]

    (x,) = function.loop(length, [function.empty(shape, dtype, [rows])], advance)
    return convert(context, flip(function.move(x, shape, tuple)))
