"""Compares a compiled PyTorch function with eager's, by what `balanced` promises."""

import re
import subprocess
import tempfile
import warnings
from contextlib import nullcontext
from functools import partial

import torch
from torch.utils._pytree import tree_leaves

import refold
from refold._gpu import find_in_toolkit
from refold._torch.backend import compile_graph

from .roundings import Deciding, Masking, Overflowing, Rounding, bytes_of
from .violation import Violation

TIMES_EAGER = 8
FLOORS = {torch.float32: 2**-19, torch.float64: 2**-34}
"""The share of a result's scale that is always allowed. In f64, eager's own error has to fit."""

SAMPLES = 13
TIMES_SAMPLE = 4
NEAR_TIE = 16
"""A comparison may go either way, if errors of this many units in the last place can turn it."""


class Comparison:
    def __init__(self, function, gradients=False, has_masks=False, dynamic=False, threads=1):
        self.function, self.gradients, self.has_masks = function, gradients, has_masks
        self.threads, self.explanation, self.calls = threads, refold.Explanation(), 0
        backend = partial(compile_graph, options={"cache": False}, explanation=self.explanation)
        self.compiled = torch.compile(function, backend=backend, fullgraph=True, dynamic=dynamic)

    @property
    def rewrites(self):
        return {re.sub(r"\d+", "N", f"{x.subject}: {x.text}") for x in self.explanation.derived}

    def run(self, function, inputs):
        """The results and then the gradients, each under its name."""
        for x in inputs:
            x.requires_grad_(self.gradients and x.is_floating_point())
        results = tree_leaves(function(*inputs))
        named = {f"result {n}": y.detach() for n, y in enumerate(results)}
        if results := [y for y in results if y.requires_grad]:
            # Few bits, so that they are the same in each type and under each rounding.
            generator = torch.Generator().manual_seed(1)
            weights = [torch.randint(-64, 128, y.shape, generator=generator) for y in results]
            weights = [w.to(y.dtype) / 64 for w, y in zip(weights, results, strict=True)]
            leaves = {f"gradient {n}": x for n, x in enumerate(inputs) if x.requires_grad}
            found = torch.autograd.grad(results, [*leaves.values()], weights, allow_unused=True)
            for (name, x), gradient in zip(leaves.items(), found, strict=True):
                named[name] = torch.zeros_like(x) if gradient is None else gradient
        return named

    def run_wide(self, inputs):
        wide = [x.detach().double() if x.is_floating_point() else x for x in inputs]
        return self.run(self.function, wide)

    def check(self, *inputs):
        """Raises a `Violation` unless this call keeps the promise."""
        self.calls += 1
        threads = torch.get_num_threads()
        torch.set_num_threads(self.threads)
        try:
            eager, before = self.run(self.function, inputs), [*map(bytes_of, inputs)]
            ours = self.run_compiled(inputs)
            if [*map(bytes_of, inputs)] != before:
                raise Violation("an input is overwritten", f"call {self.calls}")
            self.judge(ours, eager, inputs)
        finally:
            torch.set_num_threads(threads)

    def run_compiled(self, inputs):
        with warnings.catch_warnings():
            warnings.filterwarnings("error", "refold leaves")
            try:
                return self.run(self.compiled, inputs)
            except Exception as error:
                raise Violation("it does not compile or run", str(error)[:1000]) from error

    def judge(self, ours, eager, inputs):
        dtype = next(x.dtype for x in inputs if x.is_floating_point())
        exact = eager if dtype == torch.float64 else self.run_wide(inputs)
        for name, x in ours.items():
            if (x.shape, x.dtype) != (eager[name].shape, eager[name].dtype):
                raise Violation("a type is wrong", f"{name} is {x.dtype} {x.shape}")
        doubtful = [name for name in ours if not is_plainly_right(ours[name], exact[name])]
        verdicts = {name: Verdict(ours[name], eager[name], exact[name]) for name in doubtful}
        if self.has_masks and any(x.fault and not x.finite.all() for x in verdicts.values()):
            with Masking():
                masked = self.run_wide(inputs)
            for name, verdict in verdicts.items():
                verdict.excuse(masked[name].isfinite() & ~exact[name].isfinite())
            self.judge_behind_masks(ours, exact, masked, inputs, dtype)
        if any(x.fault and not x.is_number.all() for x in verdicts.values()):
            with Overflowing(dtype, torch.nan):
                spoilt = self.run_wide(inputs)
            with Overflowing(dtype, 1):
                spared = self.run_wide(inputs)
            for name, verdict in verdicts.items():
                verdict.excuse(spoilt[name].isnan() & spared[name].isfinite() & ~verdict.is_number)
        self.settle(verdicts, inputs, dtype)

        def has_nan(tensors, kind):
            return any(x.isnan().any() for name, x in tensors.items() if name.startswith(kind))

        results = (x for name, x in ours.items() if name.startswith("result"))
        is_spoilt = has_nan(ours, "gradient") and has_nan(eager, "result")
        if is_spoilt and all(x.isfinite().all() for x in results):
            raise Violation("a result becomes finite, but not its gradients", f"call {self.calls}")

    def judge_behind_masks(self, ours, exact, masked, inputs, dtype):
        """Where a mask has removed a NaN, the result is that of the other terms."""
        verdicts = {name: Verdict(x, masked[name], masked[name]) for name, x in ours.items()}
        for name, verdict in verdicts.items():
            verdict.excuse(exact[name].isfinite() | ~verdict.is_number)
        self.settle(verdicts, inputs, dtype, Masking)

    def settle(self, verdicts, inputs, dtype, mode=nullcontext):
        """Draws other correct runs while there is a fault, and raises one that remains."""

        def run(rounding):
            with rounding, mode():
                return rounding, self.run_wide(inputs)

        exact = None
        for seed in range(SAMPLES):
            if not any(verdict.fault for verdict in verdicts.values()):
                break
            exact = exact or run(Deciding())[0]
            # The last runs only round, so that the mean of equal values is one of them.
            ulps = int(seed < SAMPLES - 1)
            _, alike = run(Rounding(dtype, ulps, seed, exact.decisions))
            coarse, _ = run(Rounding(dtype, NEAR_TIE * ulps, seed))
            fine, other = run(Rounding(dtype, ulps, seed, coarse.decisions))
            for name, verdict in verdicts.items():
                verdict.admit(alike[name], other[name], fine.overflows)
        for name, verdict in verdicts.items():
            if fault := verdict.fault:
                raise Violation(fault[0], f"in call {self.calls}, {name} {fault[1]}")

    def assemble(self, *archs):
        """Compiles the kernels so far for other processors, and gives their PTX to ptxas."""
        for text in dict.fromkeys(self.explanation.kernels):
            for arch in archs:
                if not arch.startswith("sm_"):
                    refold.emit(text, "asm", arch=arch)
                    continue
                ptx = refold.emit(text, "ptx", target="cuda", arch=arch).text
                with tempfile.TemporaryDirectory() as folder:
                    command = [find_in_toolkit("bin/ptxas"), "-O0", "--gpu-name", arch, "-"]
                    done = subprocess.run(
                        command, input=ptx, cwd=folder, capture_output=True, text=True
                    )
                if done.returncode:
                    raise Violation("the PTX does not assemble", done.stderr)


def is_plainly_right(ours, exact):
    """A short cut for most tensors, which saves a `Verdict`."""
    floor = FLOORS.get(ours.dtype, 0) * exact.abs().max()
    return (ours - exact).abs_().max() <= floor < torch.inf


class Verdict:
    """On one tensor. An element is exempt unless all correct runs agree on whether it is finite.

    Runs that decide as the exact one does set the error that any element may have. A run that turns
    a near tie is far off in a few elements, and excuses only about as many.
    """

    def __init__(self, ours, eager, exact):
        self.ours, self.exact = ours.double(), exact.double()
        self.finite = self.exact.isfinite()
        self.is_number = self.finite & self.ours.isfinite()
        self.exempt = torch.zeros_like(self.finite)
        self.eager_errors = self.errors_of(eager)
        self.others = [(TIMES_EAGER, self.eager_errors)]
        self.scale = float(self.exact.abs().where(self.finite & eager.isfinite(), 0).max())
        self.allowed = 0
        if ours.is_floating_point():
            self.allowed = max(FLOORS[ours.dtype] * self.scale, torch.finfo(ours.dtype).tiny)

    def excuse(self, elements):
        self.exempt |= elements

    def errors_of(self, correct):
        self.excuse((correct.isfinite() != self.finite) | (correct.isnan() != self.exact.isnan()))
        return (correct - self.exact).abs().nan_to_num(0, 0)

    def admit(self, alike, other, overflows):
        """Takes account of two correct runs. The first decides as the exact one does."""
        self.allowed = max(self.allowed, TIMES_SAMPLE * float(self.errors_of(alike).max()))
        self.others.append((TIMES_SAMPLE, self.errors_of(other)))
        # Where an overflow leaves eager with a meaningless number, a NaN is no worse.
        if overflows and TIMES_EAGER * self.eager_errors.max() > self.scale:
            self.excuse(~self.ours.isfinite())

    def find_wrong(self, error):
        wrong = self.is_number & ~self.exempt & (error > self.allowed)
        count, largest = wrong.sum(), error.where(wrong, 0).max()
        is_usual = any(
            largest <= times * errors.max()
            and count <= times * (times * errors > self.allowed).sum()
            for times, errors in self.others
        )
        return wrong & (not is_usual)

    @property
    def fault(self):
        ours, exact = self.ours, self.exact
        error = (ours - exact).abs()
        for name, wrong in {
            "a NaN is hidden": exact.isnan() & ours.isfinite(),
            "an infinity is lost": exact.isinf() & (ours != exact),
            "a result is not finite": self.finite & ~ours.isfinite(),
            "a result is wrong": self.find_wrong(error),
        }.items():
            if (wrong := wrong & ~self.exempt).any():
                worst = int(error.nan_to_num(1).where(wrong, -1).argmax())
                return name, (
                    f"has {ours.flatten()[worst]:.9g} for {exact.flatten()[worst]:.9g} at {worst}. "
                    f"{int(wrong.sum())} of {wrong.numel()} are wrong. Eager's error is "
                    f"{self.eager_errors.max():.2g}, and {self.allowed:.2g} is allowed."
                )
        return None
