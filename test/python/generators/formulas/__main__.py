"""Checks the compiler on the generated programs with seeds from FIRST up to, and without, LAST."""

import argparse
import json
import signal
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path

import refold

from .case import REWRITES, Case
from .choices import Choices, shrink
from .script import Script
from .violation import Violation

SECONDS = 600
"""A case that takes longer counts as a hang. CPU time would miss a wait, and other processes."""


def try_case(kind, choices, quick):
    signal.alarm(SECONDS)
    try:
        return {"fired": sorted(kind(choices).check(quick))}
    except Violation as violation:
        return dict(zip(["failure", "evidence"], violation.args, strict=True))
    except (ValueError, MemoryError, refold.DeviceError) as error:
        return {"failure": type(error).__name__, "evidence": str(error)}


class Worker:
    """Runs cases in another process, which a crash or a hang ends."""

    def __init__(self, kind, quick):
        self.pool, self.kind, self.quick = ProcessPoolExecutor(1), kind, quick

    def run(self, choices):
        try:
            return self.pool.submit(try_case, self.kind, choices, self.quick).result()
        except BrokenProcessPool:
            self.pool = ProcessPoolExecutor(1)
            return {"failure": "it crashes or hangs", "evidence": ""}

    def shrink(self, seed, failure):
        def attempt(given):
            choices = self.kind(Choices(given=given)).choices
            return choices if self.run(choices).get("failure") == failure else None

        return shrink(self.kind(Choices(seed)).choices, attempt)


def main():
    parser = argparse.ArgumentParser(prog="python -m generators.formulas", description=__doc__)
    parser.add_argument("first", type=int, metavar="FIRST")
    parser.add_argument("last", type=int, metavar="LAST")
    parser.add_argument("--pytorch", action="store_true", help="PyTorch programs, not MLIR")
    parser.add_argument("--log", type=Path, help="records each seed, and skips those that passed")
    parser.add_argument("--no-shrink", action="store_true", help="report failures as they are")
    parser.add_argument("--quick", action="store_true", help="take the right values from NumPy")
    args = parser.parse_args()

    lines = args.log.read_text().splitlines() if args.log and args.log.exists() else []
    passed = {entry["seed"]: entry["fired"] for entry in map(json.loads, lines) if "fired" in entry}
    seeds, worker = (
        range(args.first, args.last),
        Worker(Script if args.pytorch else Case, args.quick),
    )
    for seed in (seed for seed in seeds if seed not in passed):
        outcome = worker.run(Choices(seed))
        if args.log:
            with args.log.open("a") as log:
                print(json.dumps({"seed": seed, **outcome}), file=log)
        if "fired" in outcome:
            passed[seed] = outcome["fired"]
            continue
        print(f"seed {seed}: {outcome['failure']}: {outcome['evidence']}", flush=True)
        if not args.no_shrink:
            choices = worker.shrink(seed, outcome["failure"])
            print(f"shrunk to {choices.made}: {worker.run(choices)['evidence']}")
            print(worker.kind(choices), flush=True)

    worker.pool.shutdown()

    clean = [passed[seed] for seed in seeds if seed in passed]
    counts = Counter(name for fired in clean for name in fired)
    for name in dict.fromkeys([*([] if args.pytorch else REWRITES), *counts]):
        print(f"{counts[name] or 'never':>6}  {name}")
    print(f"{len(clean)} of {len(seeds)} programs are clean")
    return len(clean) < len(seeds)


if __name__ == "__main__":
    sys.exit(main())
