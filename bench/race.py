"""Prepares, checks and times everything that runs one formula."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import torch

import refold
from bench.figures import TOLERANCE, USUAL_CLIFF, Cliff, Result, Row, Work, relative_error
from bench.formulas import Formula
from bench.front_ends import FrontEnd, Module
from bench.machine import Probes
from bench.peers import Peer, Run
from bench.timing import BRIEF_TURN_SECONDS, best_seconds


@dataclass(frozen=True)
class Contest:
    name: str
    formula: Formula
    tensors: list[torch.Tensor]
    expected: Any
    """An array, or a tuple of them."""
    multiply_adds: int
    peers: Mapping[str, Peer]
    front_ends: Mapping[str, FrontEnd]
    """Programs for Refold, beside the one that `torch.compile` gives it."""
    profile: str = "balanced"
    freezes: bool = False
    is_brief: bool = False
    """With short turns, and without `torch.compile` or the probes."""
    backend: Peer | None = None
    """Refold through `torch.compile`, where a call of the formula is not all that is timed."""
    forward: Peer | None = None
    """Refold with no gradients, in a row that trains."""
    tolerance: float = TOLERANCE
    cliff: Cliff = USUAL_CLIFF
    programs: Mapping[str, Callable[[], float]] = field(default_factory=dict)
    """Peers that time themselves, and give their best seconds. Their results are not checked."""


@dataclass(frozen=True)
class Settings:
    rounds: int
    with_peers: bool = True
    with_one_thread: bool = False
    arch: str | None = None


@dataclass(frozen=True)
class Runner:
    run: Run
    error: float
    compile_seconds: float


def timed(action: Callable[[], Any]) -> tuple[Any, float]:
    start = time.perf_counter()
    return action(), time.perf_counter() - start


def prepare_text(contest: Contest, front_end: FrontEnd, **options: Any) -> Runner:
    text = front_end(contest.formula, *contest.tensors)
    kernel, seconds = timed(partial(refold.compile, text, contest.profile, **options))
    run = partial(kernel, *(tensor.numpy() for tensor in contest.tensors))
    return Runner(run, relative_error(run(), contest.expected), seconds)


def prepare_peer(contest: Contest, peer: Peer) -> Runner:
    run, preparing = timed(partial(peer, contest.formula, *contest.tensors))
    result, first_call = timed(run)
    return Runner(run, relative_error(result, contest.expected), preparing + first_call)


def by_refold(formula: Formula, *tensors: torch.Tensor, **options: object) -> Run:
    options["cache"] = False
    compiled = torch.compile(
        Module(formula), backend="refold", options=options, dynamic=False, fullgraph=True
    )
    return partial(compiled, *tensors)


def prepare_backend(contest: Contest) -> Runner:
    plain = partial(by_refold, profile=contest.profile, freeze=contest.freezes)
    return prepare_peer(contest, contest.backend or plain)


def race(contest: Contest, probes: Probes, settings: Settings) -> Row:
    # Dynamo compiles one function only so many times, and all formulas share `Module.forward`.
    torch.compiler.reset()
    ours, refusals = {}, {}
    for name, front_end in contest.front_ends.items():
        try:
            ours[name] = prepare_text(contest, front_end, arch=settings.arch)
            if settings.with_one_thread and name == "Refold":
                ours["Refold, one thread"] = prepare_text(
                    contest, front_end, arch=settings.arch, threads=1
                )
        except ValueError as error:
            refusals[name] = str(error)
    if (contest.backend or not contest.is_brief) and not settings.arch:
        ours["Refold, by torch.compile"] = prepare_backend(contest)
    peers = contest.peers if settings.with_peers else {}
    theirs = {name: prepare_peer(contest, peer) for name, peer in peers.items()}

    runs = {name: runner.run for name, runner in (ours | theirs).items()}
    if contest.forward and not settings.arch:
        runs["forward"] = contest.forward(contest.formula, *contest.tensors)
        runs["forward"]()
    if contest.is_brief:
        seconds = best_seconds(runs, settings.rounds, BRIEF_TURN_SECONDS)
    else:
        seconds = best_seconds({**probes.runs, **runs}, settings.rounds)
        probes.record(seconds)

    def results(runners: dict[str, Runner]) -> dict[str, Result]:
        return {
            name: Result(seconds[name], runner.error, runner.compile_seconds, contest.tolerance)
            for name, runner in runners.items()
        }

    others = results(theirs)
    for name, program in contest.programs.items() if settings.with_peers else ():
        others[name] = Result(program(), None, 0)

    outputs = contest.expected if isinstance(contest.expected, tuple) else [contest.expected]
    work = Work(
        flops=2 * contest.multiply_adds,
        bytes_read=sum(tensor.nbytes for tensor in contest.tensors),
        bytes_written=sum(output.size for output in outputs) * np.float32().itemsize,
    )
    return Row(
        contest.name, work, results(ours), others, refusals, seconds.get("forward"), contest.cliff
    )
