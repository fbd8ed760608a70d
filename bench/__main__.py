"""Races Refold against its peers, and exits with 1 if one of its kernels fails or is wrong."""

import argparse
import os
import sys
from pathlib import Path

import torch

from bench import chart, report, start
from bench.dynamic import DYNAMIC
from bench.language import LANGUAGE, Language
from bench.machine import Probes, processor_name
from bench.models import MODELS, Model
from bench.pairs import PAIRS
from bench.race import Settings, race
from bench.recurrences import RECURRENCES, Recurrent
from bench.steps import STEPS, FineTuning
from bench.sweep import SWEEP
from bench.timing import best_seconds, keep_freed_memory
from bench.training import TRAINING, Training
from bench.workloads import WORKLOADS, Workload

USUAL: list[Workload | Training | Recurrent | FineTuning | Model | Language] = [
    *WORKLOADS,
    *PAIRS,
    *TRAINING,
    *RECURRENCES,
    *STEPS,
    *MODELS,
    *LANGUAGE,
]
ROWS = [*USUAL, *SWEEP, *DYNAMIC]


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument(
        "names",
        nargs="*",
        metavar="NAME",
        help="the start of a row's name (default: all but 'sweep' and 'dynamic')",
    )
    parser.add_argument("--rounds", type=int, default=5, help="turns for each runner (default 5)")
    parser.add_argument("--no-peers", action="store_true", help="time only Refold")
    parser.add_argument("--one-thread", action="store_true", help="also time Refold on one thread")
    parser.add_argument("--arch", help="the processor for Refold's formulas and the FMA peak")
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")
    parser.add_argument("--chart", type=Path, metavar="SVG", help="draw the ratios into this file")
    args = parser.parse_args()
    if args.rounds < 1:
        parser.error("--rounds must be at least 1")
    if args.chart and args.no_peers:
        parser.error("--chart needs the peers")
    known = [start.NAME, *(workload.name for workload in ROWS)]
    for prefix in args.names:
        if not any(name.startswith(prefix) for name in known):
            parser.error(f"no workload starts with '{prefix}'; the rows are listed in bench/")

    keep_freed_memory()
    torch.set_grad_enabled(False)
    probes = Probes(len(os.sched_getaffinity(0)), args.arch)
    probes.record(best_seconds(probes.runs, args.rounds))
    settings = Settings(args.rounds, not args.no_peers, args.one_thread, args.arch)
    rows = []
    for workload in ROWS if args.names else USUAL:
        if workload.name.startswith(tuple(args.names) or ""):
            print(f"timing {workload.name}", file=sys.stderr)
            torch.manual_seed(0)
            rows.append(race(workload.prepare(), probes, settings))

    starts = []
    if start.NAME.startswith(tuple(args.names) or ""):
        print(f"timing {start.NAME}", file=sys.stderr)
        starts = start.measure()

    render = report.as_json if args.json else report.as_text
    machine = f"{processor_name()}, {probes.threads} threads"
    print(render(machine, probes.limits, rows, starts))
    if args.chart:
        bars = [(row.name, row.fastest_peer or "", row.ratio) for row in rows if row.ratio]
        caption = (
            f"{machine}, f32 or as named. The conv3x3 rows and the frozen model are approximate."
        )
        chart.draw(bars, caption, args.chart)
    return 0 if all(row.passed for row in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
