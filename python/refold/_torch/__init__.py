"""The backend of `torch.compile`. Only this package imports PyTorch."""

# Importing these fills the table of ops.
from . import (
    control,
    convolutions,
    moves,
    pointwise,
    pools,
    random,
    ranks,
    reductions,
    scatters,
    solves,
)

__all__ = [
    "control",
    "convolutions",
    "moves",
    "pointwise",
    "pools",
    "random",
    "ranks",
    "reductions",
    "scatters",
    "solves",
]
