"""The sweep's formulas with dynamic extents, each against its own static form."""

from dataclasses import dataclass, replace
from functools import partial

import torch

import refold
from bench.figures import Cliff
from bench.formulas import Formula
from bench.front_ends import Module, through_torch_mlir
from bench.peers import Run
from bench.race import Contest, by_refold
from bench.sweep import SWEEP
from bench.workloads import Workload

CLIFF = Cliff(ratio=1 / 1.3, seconds=5e-5)


def static_mlir(formula: Formula, *tensors: torch.Tensor) -> Run:
    kernel = refold.compile(through_torch_mlir(())(formula, *tensors))
    return partial(kernel, *(tensor.numpy() for tensor in tensors))


def dynamic_torch(formula: Formula, *tensors: torch.Tensor) -> Run:
    options = {"cache": False}
    compiled = torch.compile(
        Module(formula), backend="refold", options=options, dynamic=True, fullgraph=True
    )
    return partial(compiled, *tensors)


@dataclass(frozen=True)
class Dynamic:
    """With "mlir", every extent but 1 is a `?` with no hint. With "torch", Dynamo frees them."""

    way: str
    workload: Workload

    @property
    def name(self) -> str:
        return self.workload.name.replace("sweep", f"dynamic-{self.way}", 1)

    def prepare(self) -> Contest:
        contest = replace(self.workload.prepare(), name=self.name, cliff=CLIFF)
        if self.way == "torch":
            peers = {"Refold, static": by_refold}
            return replace(contest, front_ends={}, backend=dynamic_torch, peers=peers)
        front_ends = {"Refold, dynamic": through_torch_mlir(range(4))}
        return replace(contest, front_ends=front_ends, peers={"Refold, static": static_mlir})


DYNAMIC = [Dynamic(way, workload) for way in ("mlir", "torch") for workload in SWEEP]
