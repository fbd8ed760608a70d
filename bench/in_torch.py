"""The functions that a formula calls, in PyTorch."""

import torch

from bench.formulas import Library

TORCH = Library(
    torch,
    torch.nn.functional,
    torch.logsumexp,
    count=lambda x, axis: torch.arange(x.shape[axis], device=x.device),
    product=lambda a, b: (a @ b).to(torch.promote_types(a.dtype, torch.float32)),
    to_index=lambda x: x.long(),
    cast_like=lambda x, like: x.to(like.dtype),
    convolve=lambda x, w, stride: torch.nn.functional.conv2d(
        x, w.to(x.dtype), stride=stride, padding=w.shape[-1] // 2
    ),
)
