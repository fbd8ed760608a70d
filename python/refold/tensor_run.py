"""Compiles an MLIR function on tensors or memrefs, and runs, checks or times it."""

import argparse
import json
import math
import os
import re
import signal
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, redirect_stdout
from pathlib import Path
from typing import Any, NoReturn, TypeAlias

import numpy as np

from ._accuracy import TOLERANCES, Agreement, compare
from ._arrays import Array, DeviceArray, TensorType, as_tuple, dtype_of, is_float
from ._compiler import PHASES, TARGETS, Kernel, compile, emit, is_on, reference
from ._core import DeviceError, target_of
from ._files import (
    STDIN,
    STDOUT,
    check_destinations,
    find_descriptor,
    open_path,
    read_array,
    write_all,
)
from ._library import emit_library

Report: TypeAlias = dict[str, Any]

BENCH_SECONDS = 1.0
BENCH_CALLS = 3


def setting(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"expected KEY=VALUE, but got {text!r}")
    return key, value


def at_least_zero(convert: Callable[[str], float]) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not 0 <= (value := convert(text)) < 2**63:
            raise argparse.ArgumentTypeError(f"{text} is negative or too large")
        return value

    return number


def path_or(stream: Path) -> Callable[[str], Path]:
    return lambda text: stream if text == "-" else Path(text)


def create_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="tensor-run", description=__doc__, allow_abbrev=False)
    whole, real = at_least_zero(int), at_least_zero(float)
    read, written = path_or(STDIN), path_or(STDOUT)
    parser.epilog = "In place of a path, - is standard input or standard output."
    parser.add_argument("file", type=read, metavar="FILE", help="MLIR text or bytecode")

    add = parser.add_argument_group("compiling").add_argument
    add("--entry", metavar="NAME", help="the function to run (default: the only public one)")
    add(
        "--profile",
        choices=["reproducible", "balanced", "approximate"],
        help="which rewrites are allowed (default: balanced, or as the file's pipeline says)",
    )
    add(
        "--set",
        type=setting,
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="override a key of the profile, or a limit of the target",
    )
    add("--target", choices=TARGETS, help="default: cpu, unless --arch or --emit names a GPU's")
    add("--arch", metavar="NAME", help="an LLVM processor (default: the host, or sm_80)")
    add("--explain", action="store_true", help="say what was derived, and what was not and why")
    add(
        "--emit",
        choices=[*PHASES, "shared"],
        help="print this phase or link a library, and run nothing",
    )
    add("-o", dest="listing", type=written, metavar="PATH", help="where --emit writes")

    add = parser.add_argument_group("running").add_argument
    files: dict[str, Any] = {"action": "append", "default": []}
    add(
        "--input",
        type=read,
        **files,
        metavar="X.npy",
        help="one for each argument (default: random values)",
    )
    add("--output", type=written, **files, metavar="Y.npy", help="one for each result")
    add("--seed", type=whole, default=0, metavar="N", help="of inputs and cuda-sim (default: 0)")
    add(
        "--extent",
        type=whole,
        default=128,
        metavar="N",
        help="each dynamic extent of random inputs (default: %(default)s)",
    )
    add("--threads", type=whole, metavar="N", help="default: the CPUs that this process may use")
    add("--check", action="store_true", help="compare with the reference evaluator")
    add("--tolerance", type=real, metavar="X", help="of --check (default: by element type)")
    add("--bench", action="store_true", help="time a whole call")
    add("--json", action="store_true", help="print one JSON object")

    add = parser.add_argument_group("testing the simulator").add_argument
    add("--drop-barrier", type=whole, metavar="N", help="run without this barrier, counted from 0")
    add("--drop-wait", type=whole, metavar="N", help="run without this wait for copies")
    return parser


def destinations(args: argparse.Namespace) -> list[Path]:
    return [args.listing] if args.listing else args.output


def writes_to_stdout(args: argparse.Namespace) -> bool:
    return 1 in map(find_descriptor, destinations(args))


def parse_arguments(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = create_parser()
    args = parser.parse_args(argv)
    if not args.target:
        by_arch = target_of(os.fsencode(args.arch or "")).name
        args.target = "cuda" if args.emit in ("gpu", "ptx") else by_arch
    if (args.drop_barrier, args.drop_wait) != (None, None) and args.target != "cuda-sim":
        parser.error("--drop-barrier and --drop-wait go with --target cuda-sim")
    if args.emit == "shared" and not args.listing:
        parser.error("--emit shared needs -o, the path of the library")
    if args.listing and not args.emit:
        parser.error("-o goes with --emit; results are saved with --output")
    if args.emit and (args.input or args.output or args.check or args.bench):
        parser.error("--emit runs nothing, so it takes no --input, --output, --check or --bench")
    if args.tolerance is not None and not args.check:
        parser.error("--tolerance goes with --check")
    if [args.file, *args.input].count(STDIN) > 1:
        parser.error("standard input can hold only one of the program and its inputs")
    if args.json and writes_to_stdout(args):
        parser.error("--json needs standard output to itself")
    return args


def compile_flags(args: argparse.Namespace) -> dict[str, Any]:
    names = {"profile": args.profile, "entry": args.entry, "target": args.target, "arch": args.arch}
    return {**names, "options": dict(args.set), "filename": args.file}


def explain(args: argparse.Namespace, remarks: Sequence[str]) -> Report:
    if not args.explain:
        return {}
    if not args.json:
        print(*remarks or ["the tier has no remarks"], sep="\n", file=sys.stderr)
    return {"remarks": remarks}


def save(contents: Mapping[Path, Array | str]) -> None:
    """Meanwhile a signal unwinds, so that it leaves no draft behind."""
    with ExitStack() as handlers:
        for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
            if signal.getsignal(number) == signal.SIG_DFL:
                signal.signal(number, lambda number, _: sys.exit(128 + number))
                handlers.callback(signal.signal, number, signal.SIG_DFL)
        write_all(contents)


def random_array(rng: np.random.Generator, wanted: TensorType, extent: int) -> Array:
    shape = [extent if size is None else size for size in wanted.shape]
    values: Array
    if is_float(wanted.dtype):
        values = rng.standard_normal(shape, np.float32)
    else:
        values = rng.integers(2 if wanted.dtype == bool else 8, size=shape, dtype=np.uint8)
    return values.astype(wanted.dtype, copy=False)


def gather_inputs(args: argparse.Namespace, kernel: Kernel) -> list[Array]:
    if not args.input:
        rng = np.random.default_rng(args.seed)
        return [random_array(rng, wanted, args.extent) for wanted in kernel.inputs]
    return [read_array(*pair) for pair in zip(args.input, kernel.inputs, strict=True)]


def check(
    args: argparse.Namespace, source: bytes, inputs: list[Array], results: Sequence[Array]
) -> list[Agreement]:
    """An element may agree with f64 or with the source's own types. The first mostly suffices."""
    formulas = emit(source, "formulas", entry=args.entry, filename=args.file).text
    # A rewrite may move a factor across a narrowing cast, which then rounds another value.
    casts = re.findall(r"arith\.truncf .* to (b?f16|f32)\b", formulas)
    if is_on(dict(args.set), "tf32"):
        casts.append("f16")  # TF32 has as many digits.
    least = max((TOLERANCES[dtype_of(name).name] for name in casts), default=0.0)

    def tolerance(result: Array) -> float:
        by_type = max(TOLERANCES.get(result.dtype.name, 0.0), least)
        return by_type if args.tolerance is None else args.tolerance

    runs = []
    for widen in (True, False):
        wanted = reference(source, *inputs, entry=args.entry, widen=widen, filename=args.file)
        runs.append(as_tuple(wanted))
        agreements = [
            compare(*arrays, tolerance=tolerance(arrays[0]))
            for arrays in zip(results, *runs, strict=True)
        ]
        if all(agreement.holds for agreement in agreements):
            break
    return agreements


def best_ms(call: Callable[[], object]) -> float:
    call()
    best, calls, end = math.inf, 0, time.perf_counter() + BENCH_SECONDS
    while calls < BENCH_CALLS or time.perf_counter() < end:
        start = time.perf_counter()
        call()
        best, calls = min(best, time.perf_counter() - start), calls + 1
    return best * 1e3


def whole_call(kernel: Kernel, inputs: Sequence[Any]) -> Callable[[], object]:
    """On a GPU that leaves out transfers, and includes the wait for the results."""
    if kernel.target != "cuda":
        bound = kernel.bind(*(inputs[n] for n in kernel.weights))
        others = [x for n, x in enumerate(inputs) if n not in kernel.weights]
        return lambda: bound(*others)
    copies = kernel.to_device(*(np.asarray(x, order="C") for x in inputs))

    def call() -> None:
        for result in as_tuple(kernel(*copies)):
            if isinstance(result, DeviceArray):
                result.synchronize()

    return call


def run_emit(args: argparse.Namespace, source: bytes) -> Report:
    if args.emit == "shared":
        library = emit_library(source, args.listing, **compile_flags(args))
        files = {"library": str(library.path), "header": str(library.header)}
        return {**files, "name": library.name, **explain(args, library.remarks)}
    text, remarks = emit(source, args.emit, **compile_flags(args))
    report = explain(args, remarks)
    text = text.rstrip("\n") + "\n"
    if args.listing:
        save({args.listing: text})
        return report
    return {**report, "text": text}


def run_kernel(args: argparse.Namespace, source: bytes) -> Report:
    start = time.perf_counter()
    kernel = compile(source, threads=args.threads, **compile_flags(args))
    report: Report = {"compile_ms": (time.perf_counter() - start) * 1e3, "threads": kernel.threads}
    report |= explain(args, kernel.remarks)
    for flag, paths, types in [
        ("--input", args.input, kernel.inputs),
        ("--output", args.output, kernel.outputs),
    ]:
        if paths and len(paths) != len(types):
            raise ValueError(f"the function needs {len(types)} of {flag}, but got {len(paths)}")

    inputs = gather_inputs(args, kernel)
    if simulator := kernel.simulator:
        simulator.seed = args.seed
        simulator.drop_barrier, simulator.drop_wait = args.drop_barrier, args.drop_wait
    results = as_tuple(kernel(*inputs))
    if simulator:
        report["launches"] = simulator.launches
    report["scratch_bytes"] = kernel.scratch_bytes(*inputs)
    report["outputs"] = [{"dtype": str(y.dtype), "shape": y.shape} for y in results]
    if args.bench:
        report["best_ms"] = best_ms(whole_call(kernel, inputs))
    if args.check:
        agreements = check(args, source, inputs, results)
        report["matches"] = all(agreement.holds for agreement in agreements)
        for n, (output, agreement) in enumerate(zip(report["outputs"], agreements, strict=True)):
            # JSON has no infinity.
            output["error"] = agreement.error if math.isfinite(agreement.error) else None
            if not agreement.holds:
                complain(
                    f"output {n} differs from the reference at {list(agreement.position)}: "
                    f"the error is {agreement.error:.1e}, and {agreement.tolerance:g} is allowed"
                )
    if args.output and report.get("matches", True):
        save(dict(zip(args.output, results, strict=True)))
    return report


def print_launch(launch: Report) -> None:
    print(
        "{kernel}: {blocks:,} blocks of {threads} threads, {shared_bytes:,} shared bytes\n"
        "  global: {global_reads[bytes]:,} bytes read, {global_writes[bytes]:,} written\n"
        "  shared: {shared_accesses:,} accesses, {bank_conflicts:,} bank conflicts, "
        "{main_loop_bank_conflicts:,} of them in main loops\n"
        "  {mma:,} mma, {ldmatrix:,} ldmatrix, {async_copies:,} cp.async, "
        "{shuffles:,} shuffles, {barriers:,} barriers".format(**launch)
    )


def print_report(report: Report) -> None:
    print(report.get("text", ""), end="")
    for launch in report.get("launches", []):
        print_launch(launch)
    for n, output in enumerate(report.get("outputs", [])):
        error = "" if output.get("error") is None else f", error {output['error']:.1e}"
        print(f"output {n}: {output['dtype']}{list(output['shape'])}{error}")
    if "matches" in report:
        print("check:", "passed" if report["matches"] else "failed")
    if "best_ms" in report:
        print(f"best: {report['best_ms']:.3f} ms, threads: {report['threads']}")
        if "launches" in report:
            print("That is the simulator's time, and says nothing of a GPU's.")
        print(f"compile: {report['compile_ms']:.0f} ms")
        print(f"scratch: {report['scratch_bytes']:,} bytes")


def complain(message: object) -> None:
    print(f"tensor-run: {message}", file=sys.stderr)


def show(args: argparse.Namespace, report: Report) -> None:
    """A result that goes to standard output has it to itself."""
    with redirect_stdout(sys.stderr if writes_to_stdout(args) else sys.stdout):
        if args.json:
            print(json.dumps(report))
        else:
            print_report(report)
        print(end="", flush=True)


def main(argv: Sequence[str] | None = None) -> int:
    args = parse_arguments(argv)
    try:
        # The next file to be opened would take its place.
        if sys.stdout is None:
            raise OSError("standard output is closed")
        check_destinations(destinations(args))
        with open_path(args.file, "rb") as file:
            source = file.read()
        report = (run_emit if args.emit else run_kernel)(args, source)
        show(args, report)
    except (DeviceError, MemoryError, OSError, TypeError, ValueError) as error:
        complain(error)
        return 1
    return 0 if report.get("matches", True) else 1


def run_as_command() -> NoReturn:
    # Python's own handler would wait for the compiler or the kernel to return.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(main())


if __name__ == "__main__":
    run_as_command()
