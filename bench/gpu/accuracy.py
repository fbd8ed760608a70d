"""How far a step's results are from those of eager PyTorch in f64."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch

from bench.gpu.workloads import Workload

TOLERANCES = {torch.float32: 1e-4, torch.float16: 4e-3, torch.bfloat16: 3e-2}
TILE_ROWS = 16


def take_step(
    function: Callable[..., Any], inputs: Sequence[torch.Tensor], seed: torch.Tensor | None
) -> list[torch.Tensor]:
    """The result. If `seed` is its gradient, those of the float inputs follow."""
    if seed is None:
        with torch.no_grad():
            return [function(*inputs)]
    leaves = [x.detach().requires_grad_(x.is_floating_point()) for x in inputs]
    result = function(*leaves)
    learned = [x for x in leaves if x.requires_grad]
    return [result.detach(), *torch.autograd.grad(result, learned, seed)]


def measure_error(result: torch.Tensor, exact: torch.Tensor) -> float:
    """That of the worst tile of rows, relative to its norm. One norm over all would hide a wrong
    tile, and a single row of a gradient may cancel to nothing."""
    if result.shape != exact.shape:
        return math.inf

    def tile_norms(x: torch.Tensor) -> torch.Tensor:
        tile = TILE_ROWS * x.shape[-1]
        padded = torch.nn.functional.pad(x.flatten(), (0, -x.numel() % tile))
        return padded.view(-1, tile).norm(dim=1)

    scales = tile_norms(exact)
    errors = tile_norms(result.double() - exact) / scales.maximum(scales.mean() / 8)
    return float(errors.nan_to_num(math.inf, math.inf).max())


def compare(
    workload: Workload,
    inputs: Sequence[torch.Tensor],
    seed: torch.Tensor | None,
    results: Sequence[torch.Tensor],
    samples: bool,
) -> tuple[float, str]:
    """The worst error, and whose it is. If it `samples`, only the first and the last head are
    compared, and the others need only be finite."""

    def pick(x: torch.Tensor) -> torch.Tensor:
        picked = x[:, [0, -1]] if samples and workload.has_heads else x
        return picked.double() if x.is_floating_point() else picked

    reference = workload.reference or workload.formula
    exact = take_step(reference, [pick(x) for x in inputs], None if seed is None else pick(seed))
    return max(
        (
            measure_error(pick(result), wanted) if result.isfinite().all() else math.inf,
            f"gradient {number}" if number else "result",
        )
        for number, (result, wanted) in enumerate(zip(results, exact, strict=True))
    )
