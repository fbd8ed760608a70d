"""What a worker does with a job."""

import gc
import math
import statistics
import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import torch

import refold
from bench.gpu.accuracy import TOLERANCES, compare, take_step
from bench.gpu.devices import DEVICES, Options, Step
from bench.gpu.jobs import PEER_SLACK, REFOLD, Job, Outcome, Trial
from bench.gpu.peers import PEERS, Function
from bench.gpu.worker import WorkerError
from bench.gpu.workloads import Size, list_workloads
from refold._torch.backend import compile_graph

TURNS = 3
MAX_CALLS = 100


class Trials:
    """`check` does a value test. A race takes `prepare`, and then `race` with the GPU to itself."""

    def __init__(self, target: str, options: Options) -> None:
        self._device, self._options = DEVICES[target](), options
        self._workloads = {w.name: w for w in list_workloads(self._device.sizes)}
        self._held: list[torch.Tensor] = []
        """The inputs, and in training the gradient of the result."""
        self._step: Step | None = None
        self._function: Function | None = None
        """A graph does not keep its kernels alive."""
        # Other workers have the other cores.
        torch.set_num_threads(2)

    def check(self, job: Job) -> Outcome:
        """Each call has new inputs, so memory that a kernel fails to write cannot be right."""
        sizes = self._device.sizes
        lengths = {
            Trial.RAGGED: [sizes.ragged] * 2,
            Trial.DYNAMIC: [sizes.ragged, sizes.check.length, sizes.ragged + 2],
        }.get(job.trial, [sizes.check.length] * 2)
        self._begin(job, sizes.check._replace(length=lengths[0]))
        step = self._create_step(captures=job.trial == Trial.GRAPH)
        outcomes = []
        for length in lengths:
            fresh = self._draw(sizes.check._replace(length=length))
            if job.trial == Trial.GRAPH:
                for held, new in zip(self._held, fresh, strict=True):
                    held.copy_(new)
            else:
                self._held = fresh
            outcomes.append(self._judge(step()))
        return max(outcomes, key=lambda outcome: outcome.error or 0)

    def prepare(self, job: Job) -> None:
        """The first call compiles, and has the driver assemble."""
        self._begin(job, self._device.sizes.race)
        self._step = self._create_step(job.runner != REFOLD and PEERS[job.runner].is_captured)
        self._step()
        self._device.settle()

    def race(self) -> Outcome:
        assert self._step, "no race is prepared"
        step, device = self._step, self._device
        calls = min(math.ceil(device.turn_ms / min(device.time(step, 2))), MAX_CALLS)
        turns = [statistics.median(device.time(step, calls)) for _ in range(TURNS)]
        for held, new in zip(self._held, self._draw(device.sizes.race), strict=True):
            held.copy_(new)
        outcome = self._judge(step())
        device.release()
        return replace(outcome, ms=statistics.median(turns), spread=max(turns) / min(turns) - 1)

    def _begin(self, job: Job, size: Size) -> None:
        print(f"starting {job}", file=sys.stderr, flush=True)
        self._job, self._workload = job, self._workloads[job.workload]
        self._step, self._function, self._explanation = None, None, refold.Explanation()
        # Dynamo compiles one function only so many times. The last job's kernels go now, since
        # unloading one during a capture would spoil that.
        torch.compiler.reset()
        gc.collect()
        self._device.release()
        torch.set_float32_matmul_precision("highest")
        torch.manual_seed(0)
        self._held = self._draw(size)

    def _draw(self, size: Size) -> list[torch.Tensor]:
        with torch.device(self._device.type):
            inputs = self._workload.draw(size)
        if not self._job.trains:
            return inputs
        reference = self._workload.reference or self._workload.formula
        result = reference(*(x.to("meta") for x in inputs))
        return [*inputs, torch.randn(result.shape, dtype=result.dtype, device=self._device.type)]

    def _split(self) -> tuple[Sequence[torch.Tensor], torch.Tensor | None]:
        return (self._held[:-1], self._held[-1]) if self._job.trains else (self._held, None)

    def _create_function(self) -> Function:
        job, formula = self._job, self._workload.formula
        if job.runner != REFOLD:
            return PEERS[job.runner].create(formula, *self._split()[0])
        options = {**self._options, **dict(job.keys), **({"arch": job.arch} if job.arch else {})}
        compiled: Function = torch.compile(
            lambda *inputs: formula(*inputs),
            backend=partial(compile_graph, explanation=self._explanation),
            options=dict(self._device.aim(options)),
            dynamic=self._workload.dynamic if job.trial == Trial.DYNAMIC else False,
            fullgraph=True,
        )
        return compiled

    def _create_step(self, captures: bool) -> Step:
        self._function = function = self._create_function()

        def step() -> list[torch.Tensor]:
            return take_step(function, *self._split())

        return self._device.capture(step) if captures else step

    def _judge(self, results: Sequence[torch.Tensor]) -> Outcome:
        self._device.settle()
        said = self._explanation
        if said.fallbacks:
            raise WorkerError(f"PyTorch ran {said.fallbacks[0].subject}: {said.fallbacks[0].text}")
        samples = self._job.trial == Trial.RACE
        error, worst = compare(self._workload, *self._split(), results, samples)
        slack = 1 if self._job.runner == REFOLD else PEER_SLACK
        notes = [f"stores {x.bytes >> 20} MiB, because {x.text}" for x in said.stored]
        notes += [f"{x.subject}: {x.text}" for x in said.derived if x not in said.minor]
        tolerance = slack * TOLERANCES[results[0].dtype]
        return Outcome(
            error=error, tolerance=tolerance, worst=worst, notes=(*dict.fromkeys(notes),)
        )
