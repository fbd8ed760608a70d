"""Packs the compiler and the GPU benchmark into a folder that needs PyTorch and no LLVM."""

import argparse
import json
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import tomllib
from pathlib import Path

from bench.gpu.unpack import COMPILER, MANIFEST, WHEELS
from refold._gpu import find_libdevice

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
MAX_BYTES = 60 << 20


def pack_compiler(build: Path, archive: Path) -> None:
    """The wheel's files, with libdevice where NVIDIA's package would put it."""
    libdevice = find_libdevice()
    if not libdevice:
        raise ValueError("there is no libdevice, in CUDA_HOME or from requirements/build.txt")
    with tempfile.TemporaryDirectory() as site:
        install = "cmake", "--install", build, "--component", "wheel", "--prefix", site
        subprocess.run(install, check=True, stdout=subprocess.DEVNULL)
        Path(site, "refold/lib/RefoldPlugin.so").unlink()
        with tarfile.open(archive, "w:gz", compresslevel=4, dereference=True) as files:
            files.add(Path(site, "refold"), "refold")
            files.add(libdevice, f"nvidia/cu13/nvvm/libdevice/{libdevice.name}")
            for metadata in build.glob("python/refold-*.dist-info"):
                files.add(metadata, metadata.name)


def list_needs() -> dict[str, list[int]]:
    """The least version of each package that Refold imports."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    needs = (need.split(">=") for need in project["dependencies"])
    return {name: [int(n) for n in re.findall(r"\d+", least)] for name, least in needs}


def fill(folder: Path, build: Path, wheels: Path | None) -> None:
    shutil.copytree(HERE, folder / "bench/gpu", ignore=shutil.ignore_patterns("__*__", "*pack.py"))
    for shared in "__init__.py", "delta_rule.py", "formulas.py", "in_torch.py":
        shutil.copy(HERE.parent / shared, folder / "bench")
    shutil.copy(HERE / "unpack.py", folder / "__main__.py")
    (folder / MANIFEST).write_text(json.dumps({"needs": list_needs()}))
    if wheels:
        shutil.copytree(wheels, folder / WHEELS)
    pack_compiler(build, folder / COMPILER)


def pack(folder: Path, build: Path, wheels: Path | None = None) -> int:
    """Replaces `folder` once the new one is whole, and returns its size."""
    if folder.exists() and not (folder / MANIFEST).exists():
        raise ValueError(f"{folder} exists, and is not a bundle")
    with tempfile.TemporaryDirectory(prefix=".refold-", dir=folder.parent) as drafts:
        draft = Path(drafts, "new")
        fill(draft, build, wheels)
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
    add("--wheels", type=Path, metavar="FOLDER", help="packages that the machine may lack")
    add("-o", dest="folder", type=Path, default="build/gpu-bundle", help="default: %(default)s")
    args = parser.parse_args()
    try:
        size = pack(args.folder, ROOT / "build", args.wheels)
    except (OSError, ValueError, subprocess.CalledProcessError) as error:
        print(f"{parser.prog}: {error}", file=sys.stderr)
        return 1
    print(f"{size / 2**20:.1f} MiB in {args.folder}; run it with `python3 {args.folder}`")
    return 0


if __name__ == "__main__":
    sys.exit(main())
