"""Products that eager PyTorch runs as BLAS, though it decomposes them into a multiply and a sum.

The compiler would keep that sum in f64, as it does those of `sum`. So these become `mm`.
"""

from collections.abc import Sequence
from typing import Any

import torch

from .table import aten


def multiply_vector(matrix: torch.Tensor, vector: torch.Tensor) -> torch.Tensor:
    return torch.mm(vector[None], matrix.T)[0].clone()


def dot(left: torch.Tensor, right: torch.Tensor) -> Any:
    return (
        NotImplemented if left.is_complex() else torch.mm(left[None], right[:, None])[0, 0].clone()
    )


def multiply_three(
    a: torch.Tensor,
    b: torch.Tensor,
    c: torch.Tensor,
    lacks_a: Sequence[int],
    lacks_b: Sequence[int],
    lacks_c: Sequence[int],
    summed: Sequence[int],
    unroll_dim: int = 1,
) -> torch.Tensor:
    """`bilinear` and its gradients. Each operand lacks some of the dimensions."""
    rank = a.ndim + len(lacks_a)

    def all_but(dims: Sequence[int]) -> list[int]:
        return sorted({*range(rank)} - {dim % rank for dim in dims})

    result = torch.einsum(
        a, all_but(lacks_a), b, all_but(lacks_b), c, all_but(lacks_c), all_but(summed)
    )
    return result.clone(memory_format=torch.contiguous_format)


VECTOR_PRODUCTS = {
    aten._trilinear.default: multiply_three,
    aten.dot.default: dot,
    aten.mv.default: multiply_vector,
    aten.vdot.default: dot,
}
