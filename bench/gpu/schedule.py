"""Shares jobs among workers, which compile side by side and take turns to be timed."""

import math
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress
from dataclasses import replace
from typing import NamedTuple

from bench.gpu.jobs import REFOLD, Job, Outcome, Trial
from bench.gpu.worker import HangError, OutOfTimeError, Worker, WorkerError

COMPILE_SECONDS = 120
RACE_SECONDS = 40


class Span(NamedTuple):
    start: float
    end: float

    def overlaps(self, other: "Span") -> bool:
        return self.start < other.end and other.start < self.end


class Schedule:
    def __init__(
        self, jobs: Sequence[Job], publish: Callable[[Job, Mapping[Job, Outcome]], None]
    ) -> None:
        """`publish` gets each job as it ends, with all outcomes so far."""
        self.outcomes: dict[Job, Outcome] = {}
        self._jobs, self._publish = jobs, publish
        self._waiting, self._running, self._is_closed = set(jobs), 0, False
        self._timings: dict[Job, Span] = {}
        self._hangs: list[Span] = []
        self._changed = threading.Condition()
        """Guards all of the above."""
        self._gpu = threading.Lock()

    def run(self, workers: Sequence[Worker]) -> None:
        """Returns when all jobs are done, or the workers' time is up."""
        with ThreadPoolExecutor(len(workers)) as pool:
            try:
                list(pool.map(self._employ, workers))
            finally:
                self._close()

    def _employ(self, worker: Worker) -> None:
        try:
            with suppress(OutOfTimeError):
                while job := self._take():
                    self._finish(job, *self._perform(worker, job))
        finally:
            self._close()
            worker.stop()

    def _close(self) -> None:
        with self._changed:
            self._is_closed = True
            self._changed.notify_all()

    def _is_due(self, job: Job) -> bool:
        """Sizes are searched only for a kernel that is right with its own."""
        if job not in self._waiting:
            return False
        return not job.keys or self.outcomes.get(replace(job, keys=()), Outcome()).is_right

    def _take(self) -> Job | None:
        with self._changed:
            while not self._is_closed:
                if job := next(filter(self._is_due, self._jobs), None):
                    self._waiting.remove(job)
                    self._running += 1
                    return job
                if not self._running:
                    break
                self._changed.wait()
        return None

    def _perform(self, worker: Worker, job: Job) -> tuple[Outcome, Span]:
        """The span is that of the timing, or else of the whole job."""
        start = time.monotonic()
        patience = COMPILE_SECONDS if job.runner == REFOLD else math.inf
        try:
            if job.trial != Trial.RACE:
                outcome = worker.call("check", job, patience=patience)
            else:
                with self._gpu if job.times_while_compiling else nullcontext():
                    worker.call("prepare", job, patience=patience)
                with self._gpu:
                    start = time.monotonic()
                    return worker.call("race", patience=RACE_SECONDS), Span(start, time.monotonic())
        except WorkerError as error:
            outcome = Outcome(failure=str(error), hung=isinstance(error, HangError))
        return outcome, Span(start, time.monotonic())

    def _finish(self, job: Job, outcome: Outcome, span: Span) -> None:
        with self._changed:
            self.outcomes[job] = outcome
            self._running -= 1
            if outcome.ms is not None:
                self._timings[job] = span
            if outcome.hung:
                self._hangs.append(span)
                self._drop_like(job)
            self._repeat_disturbed()
            self._publish(job, self.outcomes)
            self._changed.notify_all()

    def _drop_like(self, hung: Job) -> None:
        """The same code would most likely hang in the other trials too."""
        self._waiting -= {replace(hung, trial=trial) for trial in Trial}

    def _repeat_disturbed(self) -> None:
        """A kernel that hangs takes its share of the GPU until its process is ended."""
        for job, timing in list(self._timings.items()):
            if any(map(timing.overlaps, self._hangs)):
                del self._timings[job]
                self.outcomes[job] = replace(self.outcomes[job], is_disturbed=True)
                self._waiting.add(job)
