"""Checks and times one workload, in the process that holds the GPU."""

import math
import statistics
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import torch

from bench.gpu.bundle import Bundle
from bench.gpu.devices import DEVICES, Cpu, Gpu
from bench.gpu.kernel import Dense, Kernel
from bench.gpu.peers import PEERS, Run
from bench.gpu.report import Figures
from bench.gpu.workloads import Workload
from bench.in_torch import TORCH

ROUNDS = 3
TURN_MS = 60
MAX_CALLS = 100

# A float of any width that is made of these bytes is NaN.
POISON = 0xFF
MARGIN = 4096


@cache
def open_device(target: str) -> Cpu | Gpu:
    torch.set_grad_enabled(False)
    # Refold's f32 is not TF32 either.
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    return DEVICES[target]()


class Fenced:
    """Memory between two margins that nothing may write."""

    def __init__(self, size: int, device: torch.device) -> None:
        self._whole = torch.empty(size + 2 * MARGIN, dtype=torch.uint8, device=device)
        self.bytes = self._whole[MARGIN:-MARGIN]
        self.address = self._whole.data_ptr() + MARGIN

    def poison(self) -> None:
        self._whole.fill_(POISON)

    def has_whole_margins(self) -> bool:
        return bool((torch.cat([self._whole[:MARGIN], self._whole[-MARGIN:]]) == POISON).all())


class Refold:
    def __init__(self, path: Path, inputs: Sequence[torch.Tensor], rank: int, workers: int) -> None:
        kernel = Kernel(path, [Dense(x.data_ptr(), tuple(x.shape)) for x in inputs], workers)
        shape, size = kernel.plan(rank)
        like = inputs[0]
        self._buffers = [Fenced(n, like.device) for n in (math.prod(shape) * like.itemsize, size)]
        output, scratch = self._buffers
        self._result = output.bytes.view(like.dtype).view(shape)
        self.run = kernel.bind(Dense(output.address, shape), scratch.address, size)

    def run_on_poison(self) -> torch.Tensor:
        for buffer in self._buffers:
            buffer.poison()
        self.run()
        if not all(buffer.has_whole_margins() for buffer in self._buffers):
            raise RuntimeError("the kernel wrote outside its output or its scratch")
        return self._result


def compute_exactly(workload: Workload, inputs: Sequence[torch.Tensor]) -> torch.Tensor:
    """The formula in f64, where its casts round nothing."""
    parts = zip(*(x.split(1, 1) for x in inputs), strict=True) if workload.by_head else [inputs]
    return torch.cat([workload.formula(TORCH, *(x.double() for x in part)) for part in parts], 1)


def measure_error(result: torch.Tensor, exact: torch.Tensor) -> float:
    """That of the worst row, relative to its norm. One norm over all would hide a wrong tile."""
    if result.shape != exact.shape:
        return math.inf
    errors = (result.double() - exact).norm(dim=-1) / exact.norm(dim=-1)
    return float(errors.nan_to_num(math.inf, math.inf).max())


def take_turns(device: Cpu | Gpu, runs: Sequence[Run]) -> list[float]:
    """The median milliseconds of each. With turns, a change of clock rate cannot spoil just one."""
    counts = [min(math.ceil(TURN_MS / min(device.time(run, 2))), MAX_CALLS) for run in runs]
    times: list[list[float]] = [[] for _ in runs]
    for _ in range(ROUNDS):
        for own, run, calls in zip(times, runs, counts, strict=True):
            own += device.time(run, calls)
    return [statistics.median(own) for own in times]


def race(folder: Path, name: str, peer: str | None) -> Figures:
    """Checks and times `peer`, in turns with Refold. Without one, it checks and times Refold."""
    bundle = Bundle.read(folder)
    (workload,) = (workload for workload in bundle.list_workloads() if workload.name == name)
    device = open_device(bundle.target)
    torch.manual_seed(0)
    like: dict[str, Any] = {"dtype": getattr(torch, workload.dtype), "device": bundle.target}
    inputs = [torch.randn(shape, **like) for shape in workload.shapes]
    exact = compute_exactly(workload, inputs)
    ours = Refold(bundle.find_library(folder, name), inputs, exact.ndim, device.workers)

    if peer is None:
        first = measure_error(ours.run_on_poison(), exact)
        (ms,) = take_turns(device, [ours.run])
        # A race may show only once the code is loaded and the GPU is warm.
        later = [measure_error(ours.run_on_poison(), exact) for _ in range(ROUNDS)]
        return Figures(max(first, *later), ms, ms)

    # Dynamo compiles one function only so many times.
    torch.compiler.reset()
    theirs = PEERS[peer](workload.formula, *inputs)
    error = measure_error(theirs(), exact)
    return Figures(error, *take_turns(device, [theirs, ours.run]))


def describe_machine(target: str) -> str:
    return f"{open_device(target).name}, PyTorch {torch.__version__}"
