"""Random sequences of the catalogue's passes keep the results of generated loop programs.

A longer run: PYTHONPATH=test/python .venv/bin/python test/python/fuzz/test_random_passes.py FIRST_SEED COUNT
"""

import random
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from generators.loop_programs import SHARED, SIGNATURE, generate
from helpers.paths import INPUTS, ROOT

DRIVER = (INPUTS / "loop-driver.mlir").read_text()
CATALOGUE = [
    name
    for path in sorted(ROOT.glob("include/refold/Passes/*/Passes.td"))
    for name in re.findall(r'"(refold-[\w-]+)"', path.read_text())
]
LOWER = [
    "--expand-strided-metadata",
    "--lower-affine",
    "--convert-vector-to-scf",
    "--convert-scf-to-cf",
    "--arith-expand",
    "--convert-vector-to-llvm",
    "--convert-to-llvm",
    "--reconcile-unrealized-casts",
]
BATCH = 25


class Trial:
    def __init__(self, build):
        cache = (build / "CMakeCache.txt").read_text()
        self.llvm = Path(re.search(r"^MLIR_DIR:\w+=(.*)", cache, re.M)[1]).parents[2]
        self.tensor_opt = build / "bin" / "tensor-opt"
        self.changes = Counter()
        """How many programs each pass has changed."""

    def transform(self, seed, passes):
        """The ops of the module, without the global that all programs share."""
        flags = "--mlir-print-local-scope", "--mlir-disable-threading"
        trace = "--mlir-print-ir-after-all", "--mlir-print-ir-after-change"
        done = pipe(generate(seed), self.tensor_opt, *flags, *trace, *(f"--{p}" for p in passes))
        if done.returncode:
            errors = [line for line in done.stderr.splitlines() if "error" in line]
            return f"// tensor-opt failed: {errors[:1]}"
        self.changes.update(set(re.findall(r"IR Dump After \w+ \((\S+)\)", done.stderr)))
        return re.sub(r".*memref.global @shared .*", "", done.stdout.strip()[len("module {") : -1])

    def run(self, modules):
        """A line of digests for each module by its seed, or nothing if any of them fails."""
        calls = "".join(
            f"%{seed} = func.constant @p{seed} : {SIGNATURE}\n"
            f"func.call @try(%{seed}) : (!program) -> ()\n"
            for seed in modules
        )
        text = "\n".join(
            [SHARED, DRIVER, *modules.values(), f"func.func @main() {{{calls}return}}"]
        )
        lowered = pipe(text, self.llvm / "bin" / "mlir-opt", *LOWER)
        library = self.llvm / "lib" / "libmlir_c_runner_utils.so"
        runner = self.llvm / "bin" / "mlir-runner", "--entry-point-result=void", "-O0"
        done = pipe(lowered.stdout, *runner, f"--shared-libs={library}")
        return done.stdout.splitlines() if done.returncode == 0 else []

    def shrink(self, seed, passes, expected):
        """Drops each pass that the failure does not need."""
        for position in reversed(range(len(passes))):
            fewer = passes[:position] + passes[position + 1 :]
            if self.run({seed: self.transform(seed, fewer)}) != [expected]:
                passes = fewer
        return passes

    def find_failures(self, seeds):
        """A seed and the passes that break its program, for each that any do."""
        expected = self.run({seed: generate(seed).removeprefix(SHARED) for seed in seeds})
        assert len(expected) == len(seeds), f"a program among {seeds} does not run"
        changed = {seed: self.transform(seed, choose_passes(seed)) for seed in seeds}
        if self.run(changed) == expected:
            return []
        return [
            (seed, self.shrink(seed, choose_passes(seed), line))
            for seed, line in zip(seeds, expected, strict=True)
            if self.run({seed: changed[seed]}) != [line]
        ]


def pipe(text, *command):
    return subprocess.run(command, input=text, capture_output=True, text=True, timeout=120)


def choose_passes(seed):
    chooser = random.Random(-seed)
    return chooser.choices(CATALOGUE, k=chooser.randint(3, 24))


@pytest.mark.parametrize("first", range(0, 8 * BATCH, BATCH))
def test_passes_keep_results(build, first):
    trial = Trial(build)
    assert trial.find_failures(range(first, first + BATCH)) == []
    assert len(trial.changes) > len(CATALOGUE) / 2


def test_a_changed_result_is_noticed(build):
    trial = Trial(build)
    programs = {seed: generate(seed).removeprefix(SHARED) for seed in range(BATCH)}
    wrong = {seed: text.replace("arith.remsi", "arith.remui") for seed, text in programs.items()}
    before, after = trial.run(programs), trial.run(wrong)
    assert len(before) == len(after) == BATCH
    assert before != after


def main(first, count):
    trial, failures = Trial(ROOT / "build"), 0
    for start in range(first, first + count, BATCH):
        for seed, passes in trial.find_failures(range(start, min(start + BATCH, first + count))):
            failures += 1
            print(f"seed {seed}:", *(f"--{name}" for name in passes), flush=True)
    for name in CATALOGUE:
        print(f"{trial.changes[name]:6} changed by {name}")
    print(f"{failures} of {count} programs failed")
    return failures > 0


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
