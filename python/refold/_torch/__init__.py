"""The backend of `torch.compile`. Only this package imports PyTorch."""

# Importing these fills the table of ops.
from . import convolutions, moves, pointwise, pools, random, ranks, reductions, scatters

__all__ = [
    "convolutions",
    "moves",
    "pointwise",
    "pools",
    "random",
    "ranks",
    "reductions",
    "scatters",
]
