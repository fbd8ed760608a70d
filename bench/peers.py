"""The compilers and runtimes that get the same naive formula as Refold.

Each peer runs with its default settings, on every core.
"""

import io
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import onnxruntime
import torch

from bench.formulas import Formula
from bench.front_ends import Module
from bench.in_torch import TORCH
from bench.stablehlo import JAX

# Computes the result, and returns when it is complete.
Run = Callable[[], Any]
# Takes the formula and then the tensors, and does whatever need not be timed.
Peer = Callable[..., Run]


def eager(formula: Formula, *tensors: torch.Tensor) -> Run:
    return partial(formula, TORCH, *tensors)


def inductor(formula: Formula, *tensors: torch.Tensor, freezing: bool = False) -> Run:
    compiled = torch.compile(Module(formula), dynamic=False, fullgraph=True)
    # Dynamo reads this setting too, so it cannot be one of the options.
    with torch._inductor.config.patch(freezing=freezing):
        compiled(*tensors)
    return partial(compiled, *tensors)


def xla(formula: Formula, *tensors: torch.Tensor) -> Run:
    compiled = jax.jit(partial(formula, JAX))
    arrays = [jax.device_put(tensor.numpy()) for tensor in tensors]
    return lambda: jax.tree.map(lambda x: x.block_until_ready(), compiled(*arrays))


def onnx_runtime(formula: Formula, *tensors: torch.Tensor, dynamo: bool = False) -> Run:
    feed = {f"input{n}": tensor.numpy() for n, tensor in enumerate(tensors)}
    model = io.BytesIO()
    # The tracer warns that it takes shapes to be constants, which they are.
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            Module(formula).eval(),
            tensors,
            model,
            input_names=list(feed),
            opset_version=20 if dynamo else 18,
            dynamo=dynamo,
            external_data=False,
            verbose=False,
        )
    session = onnxruntime.InferenceSession(model.getvalue())
    return lambda: session.run(None, feed)[0]


GENERAL: dict[str, Peer] = {
    "PyTorch eager": eager,
    "Inductor": inductor,
    "XLA": xla,
    "ONNX Runtime": onnx_runtime,
}
