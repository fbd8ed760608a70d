"""The backend of `torch.compile`. Only this package imports PyTorch."""

# Importing these fills the table of ops.
from . import moves, pointwise, reductions

__all__ = ["moves", "pointwise", "reductions"]
