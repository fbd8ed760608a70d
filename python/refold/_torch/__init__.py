"""The backend of `torch.compile`. Only this package imports PyTorch."""

import torch

# The backend uses internals of PyTorch's compiler, which any release may change.
if not (2, 11) <= tuple(map(int, torch.__version__.split(".")[:2])) <= (2, 16):
    raise ImportError(f"refold needs PyTorch 2.11 to 2.16, but this is {torch.__version__}")

# Importing these fills the table of ops.
from . import (
    control,
    convolutions,
    divisions,
    moves,
    pointwise,
    pools,
    quantized,
    random,
    ranks,
    reductions,
    scatters,
    solves,
    strides,
)

__all__ = [
    "control",
    "convolutions",
    "divisions",
    "moves",
    "pointwise",
    "pools",
    "quantized",
    "random",
    "ranks",
    "reductions",
    "scatters",
    "solves",
    "strides",
]
