"""The `__main__.py` of a bundle. It unpacks the compiler, and then runs the benchmark."""

import json
import os
import re
import shutil
import sys
import tarfile
import tempfile
import time
from importlib import metadata
from pathlib import Path

COMPILER = "compiler.tar.gz"
MANIFEST = "bundle.json"
WHEELS = "wheels"


def has_package(name: str, least: list[int]) -> bool:
    try:
        return [int(n) for n in re.findall(r"\d+", metadata.version(name))] >= least
    except metadata.PackageNotFoundError:
        return False


def unpack(bundle: Path, site: Path) -> None:
    """A package of the machine's own is kept if it is new enough, since PyTorch works with it."""
    with tarfile.open(bundle / COMPILER) as files:
        # Python 3.11.2 has no filter, and 3.12 warns without one.
        files.extraction_filter = getattr(tarfile, "data_filter", None)
        files.extractall(site)
    tag = "-cp{}{}-".format(*sys.version_info)
    for name, least in json.loads((bundle / MANIFEST).read_text())["needs"].items():
        if not has_package(name, least):
            wheel = next(bundle.glob(f"{WHEELS}/{name}-*{tag}*.whl"), None)
            if not wheel:
                version = ".".join(map(str, least))
                sys.exit(f"this needs {name} {version} or later, and has none for this Python")
            shutil.unpack_archive(wheel, site, "zip")


def main() -> int:
    start = time.monotonic()
    with tempfile.TemporaryDirectory(prefix="refold-") as site:
        unpack(Path(__file__).resolve().parent, Path(site))
        sys.path.insert(1, site)
        os.environ["REFOLD_CACHE_DIR"] = str(Path(site, "cache"))
        try:
            from bench.gpu import run
        except ImportError as error:
            sys.exit(f"cannot start: {error}")
        return run.main(start)


if __name__ == "__main__":
    sys.exit(main())
