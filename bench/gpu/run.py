"""Tests Refold's values, races its peers, and searches tile sizes.

Exits with 1 unless every kernel is right and every needed ratio is met.
"""

import argparse
import os
import sys
import time
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import torch

from bench.gpu.devices import DEVICES
from bench.gpu.jobs import Job, Outcome
from bench.gpu.plan import STAGES, plan
from bench.gpu.report import MOST_COMPLAINTS, Report, describe
from bench.gpu.schedule import Schedule
from bench.gpu.trials import Trials
from bench.gpu.worker import Worker
from bench.gpu.workloads import Workload, list_workloads

BUDGET_SECONDS = 450
# Each worker holds a CUDA context and a race's tensors.
MOST_WORKERS = 14


def create_parser() -> argparse.ArgumentParser:
    def setting(text: str) -> tuple[str, str]:
        key, value = text.split("=", 1)
        return key, value

    def positive(text: str) -> int:
        if int(text) < 1:
            raise ValueError
        return int(text)

    parser = argparse.ArgumentParser(prog="python3 gpu-bundle", description=__doc__)
    add, default = parser.add_argument, "default: %(default)s"
    add("names", nargs="*", metavar="NAME", help="the start of a workload's name")
    add("--stage", action="append", choices=STAGES, help="may be repeated; default: all")
    add("--match", default="", metavar="WORDS", help="only jobs whose names have all of these")
    add("--set", action="append", type=setting, default=[], metavar="KEY=VALUE", help="an option")
    add("--target", choices=DEVICES, default="cuda", help="the others rehearse, at tiny sizes")
    add("--budget", type=positive, default=BUDGET_SECONDS, metavar="SECONDS", help=default)
    workers = max(1, min(len(os.sched_getaffinity(0)) - 2, MOST_WORKERS))
    add("--workers", type=positive, default=workers, metavar="N", help=default)
    out = os.environ.get("OUT") or "gpu-results"
    add("-o", dest="folder", type=Path, default=out, help="default: $OUT, or gpu-results")
    return parser


def select(workloads: Sequence[Workload], prefixes: Sequence[str]) -> dict[str, Workload]:
    for prefix in prefixes:
        if not any(w.name.startswith(prefix) for w in workloads):
            known = ", ".join(w.name for w in workloads)
            raise ValueError(f"no workload starts with '{prefix}'; there are {known}")
    return {w.name: w for w in workloads if w.name.startswith(tuple(prefixes) or "")}


def write(folder: Path, report: Report) -> None:
    """A run that is killed leaves whole files."""
    for name, text in ("results.txt", report.as_text()), ("results.json", report.as_json()):
        (folder / "draft").write_text(text + "\n")
        (folder / "draft").replace(folder / name)


def main(start: float) -> int:
    """The budget counts from `start`, by `time.monotonic`."""
    parser = create_parser()
    args = parser.parse_args()
    if args.target == "cuda" and not torch.cuda.is_available():
        parser.error("PyTorch finds no GPU; --target cpu and --target cuda-sim need none")
    device, log = DEVICES[args.target](), args.folder / "log.txt"
    try:
        workloads = select(list_workloads(device.sizes), args.names)
        jobs = plan(list(workloads.values()), device, args.stage or STAGES, args.match.split())
        if not jobs:
            raise ValueError("no job is left to run")
        args.folder.mkdir(parents=True, exist_ok=True)
        log.write_text("")
    except (OSError, ValueError) as error:
        parser.error(str(error))

    python = "{}.{}".format(*sys.version_info)
    machine = f"{device.name}, with PyTorch {torch.__version__} on Python {python}"
    report = partial(Report, machine, args.target == "cuda", workloads, jobs)

    def publish(job: Job, outcomes: Mapping[Job, Outcome]) -> None:
        print(f"{time.monotonic() - start:3.0f} s  {job}: {describe(outcomes[job])}", flush=True)
        write(args.folder, report(outcomes))

    # Each worker would otherwise start a process of Inductor's for every core.
    os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "4" if args.workers > 1 else "1")
    create, deadline = partial(Trials, args.target, dict(args.set)), start + args.budget
    schedule = Schedule(jobs, publish)
    schedule.run([Worker(create, log, deadline) for _ in range(args.workers)])

    final = report(schedule.outcomes)
    write(args.folder, final)
    print(f"\n{final.as_text(MOST_COMPLAINTS)}\nThe whole results are in {args.folder}.")
    return 0 if final.passed else 1


if __name__ == "__main__":
    sys.exit(main(time.monotonic()))
