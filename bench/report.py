"""The figures of a run, as a table or as JSON."""

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from statistics import geometric_mean
from typing import TypeAlias

from bench.figures import Limits, Result, Row, Start

COLUMNS = "  {:<32}{:>9}{:>10}{:>14}{:>9}{:>11}"
STARTS = "  {:<32}{:>10}{:>10}{:>10}{:>8}"
SUMMARY = "{:<44}{:>10}{:>10}{:>10}{:>8}  {}"

Starts: TypeAlias = Sequence[tuple[str, Start]]


def table(row: Row, limits: Limits) -> Iterator[str]:
    floor, limit = limits.bound(row.work)
    yield f"{row.name}: at least {floor * 1e3:.2f} ms, at the {limit} limit"
    yield COLUMNS.format("", "ms", "of limit", "vs best peer", "error", "compile s")
    peers = sorted(row.peers.items(), key=lambda peer: peer[1].seconds)
    for name, result in [*row.refold.items(), *peers]:
        speedup = row.speedup(result)
        line = COLUMNS.format(
            name,
            f"{result.seconds * 1e3:.2f}",
            f"{floor / result.seconds:.0%}",
            f"{speedup:.2f}x" if speedup else "",
            "" if result.error is None else f"{result.error:.0e}",
            f"{result.compile_seconds:.2f}",
        )
        yield line if result.is_right else f"{line}  WRONG"
    if row.forwards and row.forward_seconds:
        yield f"  The step takes {row.forwards:.1f} forwards of {row.forward_seconds * 1e3:.2f} ms."
    for name, message in row.refusals.items():
        yield f"  {name} FAILED: {message}"


def start_table(starts: Starts) -> Iterator[str]:
    yield "start: the first generate of SmolLM2-135M in bf16, in seconds"
    yield STARTS.format("", "Refold", "Dynamo", "tokens", "graphs")
    for name, (*seconds, graphs) in starts:
        yield STARTS.format(name, *(f"{x:.2f}" for x in seconds), graphs)


def summary(rows: Sequence[Row], limits: Limits) -> Iterator[str]:
    yield SUMMARY.format("", "ms", "of limit", "forwards", "ratio", "fastest peer")
    for row in rows:
        if row.first and row.ratio:
            seconds = row.first.seconds
            share = limits.bound(row.work)[0] / seconds
            forwards = f"{row.forwards:.1f}" if row.forwards else ""
            figures = f"{seconds * 1e3:.3f}", f"{share:.0%}", forwards, f"{row.ratio:.2f}x"
            line = SUMMARY.format(row.name, *figures, row.fastest_peer)
            yield f"{line}  CLIFF" if row.is_cliff else line
    if ratios := [row.ratio for row in rows if row.ratio]:
        yield SUMMARY.format("geometric mean", "", "", "", f"{geometric_mean(ratios):.2f}x", "")


def as_text(machine: str, limits: Limits, rows: Sequence[Row], starts: Starts = ()) -> str:
    heading = (
        f"{machine}: FMA peak {limits.flops / 1e9:.0f} GFLOP/s, "
        f"read {limits.read / 1e9:.1f} GB/s, copy {limits.copy / 1e9:.1f} GB/s"
    )
    tables = [table(row, limits) for row in rows]
    if starts:
        tables.append(start_table(starts))
    if any(row.ratio for row in rows):
        tables.append(summary(rows, limits))
    return "\n\n".join([heading, *map("\n".join, tables)])


def record(row: Row, limits: Limits) -> dict[str, object]:
    floor, limit = limits.bound(row.work)

    def figures(result: Result) -> dict[str, object]:
        return {
            "ms": result.seconds * 1e3,
            "of_limit": floor / result.seconds,
            "vs_best_peer": row.speedup(result),
            "error": result.error if math.isfinite(result.error or 0) else None,
            "right": result.is_right,
            "compile_s": result.compile_seconds,
        }

    return {
        "work": asdict(row.work),
        "limit": limit,
        "limit_ms": floor * 1e3,
        "best_peer": row.fastest_peer,
        "refold": {name: figures(result) for name, result in row.refold.items()},
        "peers": {name: figures(result) for name, result in row.peers.items()},
        "forwards": row.forwards,
        "cliff": row.is_cliff,
        "refusals": row.refusals,
    }


def as_json(machine: str, limits: Limits, rows: Sequence[Row], starts: Starts = ()) -> str:
    run = {
        "machine": machine,
        "fma_gflops": limits.flops / 1e9,
        "read_gb_per_s": limits.read / 1e9,
        "copy_gb_per_s": limits.copy / 1e9,
        "workloads": {row.name: record(row, limits) for row in rows},
        "starts": {name: figures._asdict() for name, figures in starts},
    }
    return json.dumps(run, indent=2)
