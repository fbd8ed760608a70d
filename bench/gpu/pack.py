"""Packs the GPU benchmark into a folder that runs with PyTorch and no LLVM."""

import argparse
import json
import shutil
import sys
import tempfile
from dataclasses import asdict
from functools import partial
from pathlib import Path

import jax
import jax.numpy as jnp

import refold
from bench.gpu.bundle import MANIFEST, Bundle
from bench.gpu.workloads import Workload
from bench.stablehlo import JAX, to_linalg

HERE = Path(__file__).parent
MAX_BYTES = 60 << 20

SCRIPT = """\
import sys
from pathlib import Path

from bench.gpu.run import main

if __name__ == "__main__":
    sys.exit(main(Path(__file__).resolve().parent))
"""


def write_program(workload: Workload) -> str:
    if workload.source:
        return (HERE / workload.source).read_text()
    specs = (jax.ShapeDtypeStruct(shape, jnp.dtype(workload.dtype)) for shape in workload.shapes)  # type: ignore[no-untyped-call]
    return to_linalg(partial(workload.formula, JAX), *specs)


def fill(folder: Path, bundle: Bundle) -> None:
    """A program that Refold refuses becomes a failed row, so that the others can still run."""
    (folder / "kernels").mkdir(parents=True)
    for workload in bundle.list_workloads():
        print(f"compiling {workload.name}", file=sys.stderr)
        try:
            refold.emit_library(
                write_program(workload),
                bundle.find_library(folder, workload.name),
                workload.profile,
                target=bundle.target,
                arch=bundle.arch,
                filename=workload.name,
            )
        except refold.CompileError as error:
            print(error, file=sys.stderr)
            bundle.refusals[workload.name] = str(error)

    ignored = shutil.ignore_patterns("__pycache__", "*.mlir", Path(__file__).name)
    shutil.copytree(HERE, folder / "bench" / "gpu", ignore=ignored)
    for shared in ("__init__.py", "formulas.py", "in_torch.py"):
        shutil.copy(HERE.parent / shared, folder / "bench")
    (folder / "__main__.py").write_text(SCRIPT)
    (folder / MANIFEST).write_text(json.dumps(asdict(bundle), indent=2))


def pack(folder: Path, bundle: Bundle) -> int:
    """Replaces `folder` once the new one is whole, and returns its size."""
    if folder.exists() and not (folder / MANIFEST).exists():
        raise ValueError(f"{folder} exists, and is not a bundle")
    with tempfile.TemporaryDirectory(prefix=".refold-", dir=folder.parent) as drafts:
        draft = Path(drafts, "new")
        fill(draft, bundle)
        if len(bundle.refusals) == len(bundle.names):
            raise ValueError("no kernel could be compiled")
        size = sum(path.stat().st_size for path in draft.rglob("*"))
        if size >= MAX_BYTES:
            raise ValueError(f"the bundle takes {size:,} bytes, and must stay under {MAX_BYTES:,}")
        if folder.exists():
            folder.rename(Path(drafts, "old"))
        draft.rename(folder)
    return size


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev gpu-bundle", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="the start of a workload's name")
    add("--target", choices=["cuda", "cpu"], default="cuda", help="cpu rehearses the script")
    add("--arch", metavar="NAME", help="default: sm_90, or for cpu the host")
    add("--small", action="store_true", help="sizes that a CPU can run")
    add("-o", dest="folder", type=Path, default="build/gpu-bundle", help="default: %(default)s")
    args = parser.parse_args()

    arch = args.arch or {"cuda": "sm_90", "cpu": None}[args.target]
    try:
        bundle = Bundle(args.target, arch, args.small).select(args.names)
        size = pack(args.folder, bundle)
    except (OSError, ValueError) as error:
        print(f"{parser.prog}: {error}", file=sys.stderr)
        return 1
    print(f"{size / 2**20:.1f} MiB in {args.folder}; run it with `python3 {args.folder}`")
    return 1 if bundle.refusals else 0


if __name__ == "__main__":
    sys.exit(main())
