"""The ways from a formula to linalg."""

from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path
from typing import Any

import jax
import torch
from torch_mlir import fx

from bench.formulas import Formula
from bench.in_torch import TORCH
from bench.stablehlo import JAX, to_linalg

# Takes a formula, and then example tensors. Returns linalg text.
FrontEnd = Callable[..., str]


class Module(torch.nn.Module):
    def __init__(self, formula: Formula) -> None:
        super().__init__()
        self.formula = formula

    def forward(self, *tensors: torch.Tensor) -> torch.Tensor:
        return self.formula(TORCH, *tensors)


def through_jax(formula: Formula, *tensors: torch.Tensor) -> str:
    return to_linalg(partial(formula, JAX), *(tensor.numpy() for tensor in tensors))


def jax_step(formula: Formula, *arrays: Any) -> tuple[Any, ...]:
    """The result, and the gradient of each input. The last array is the result's gradient."""
    *inputs, seed = arrays

    def loss(inputs: list[Any]) -> tuple[Any, Any]:
        y = formula(JAX, *inputs)
        return (y * seed).sum(), y

    gradients, y = jax.grad(loss, has_aux=True)(inputs)
    return y, *gradients


def through_jax_grad(formula: Formula, *tensors: torch.Tensor) -> str:
    return to_linalg(partial(jax_step, formula), *(tensor.numpy() for tensor in tensors))


def through_torch_mlir(dynamic_axes: Collection[int]) -> FrontEnd:
    """The extents along those axes are left to run time, unless they are 1."""

    def lower(formula: Formula, *tensors: torch.Tensor) -> str:
        extents = tuple(
            {
                axis: torch.export.Dim.AUTO
                for axis, n in enumerate(x.shape)
                if axis in dynamic_axes and n > 1
            }
            for x in tensors
        )
        return str(
            fx.export_and_import(
                Module(formula),
                *tensors,
                output_type="linalg-on-tensors",
                dynamic_shapes=(extents,),
            )
        )

    return lower


def from_file(name: str) -> FrontEnd:
    """The formula written out in linalg, in a file beside this one."""
    return lambda *_: Path(__file__).with_name(name).read_text()
