"""Programs on disk, which save partitioning and lowering a graph again.

The key is the graph as this process has traced it. No key short of that would see a patched
function or a changed custom op.
"""

import importlib
import io
import pickle
from collections.abc import Callable, Iterable
from pathlib import Path
from types import ModuleType
from typing import Any

import torch

from .. import _core
from .._compiler import Kernel
from .kernels import compile_all
from .writer import Program


def _describe_software() -> str:
    """The compiler's own files are in every key of the cache."""
    files = sorted(Path(__file__).parent.parent.rglob("*.py"))
    stamps = [(x.name, (status := x.stat()).st_size, status.st_mtime_ns) for x in files]
    return repr((torch.__version__, torch.version.git_version, stamps))


_SOFTWARE = _describe_software()
"""Taken at once, since an upgrade may replace the files after they have been loaded."""


class _Pickler(pickle.Pickler):
    def __init__(self, file: io.BytesIO, kernels: Iterable[Kernel]) -> None:
        super().__init__(file)
        self._numbers = {kernel: n for n, kernel in enumerate(kernels)}

    def persistent_id(self, value: Any) -> int | None:
        return self._numbers[value] if isinstance(value, Kernel) else None

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, ModuleType):
            return importlib.import_module, (value.__name__,)
        return NotImplemented


def _save(entry: _core.CacheFile, program: Program) -> None:
    file = io.BytesIO()
    try:
        pickle.dump(list(program.kernels.values()), file)
        _Pickler(file, program.kernels).dump(program)
    except (AttributeError, TypeError, pickle.PicklingError):
        return
    entry.write(file.getvalue())


def _load(entry: _core.CacheFile) -> Program | None:
    if not (data := entry.read()):
        return None
    file = io.BytesIO(data)
    kernels = compile_all(pickle.load(file))
    # Another machine may have written the entry.
    if not all(isinstance(x, Kernel) for x in kernels):
        return None

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, number: int) -> object:
            return kernels[number]

    program: Program = Unpickler(file).load()
    return program


def find_or_write(key: Iterable[str], write: Callable[[], Program]) -> Program:
    """A program is not kept if writing it did more than loading it would."""
    entry = _core.CacheFile("programs", "\n".join([_SOFTWARE, *key]).encode())
    if program := _load(entry):
        return program
    guards = torch._guards.TracingContext.get().fake_mode.shape_env.guards
    count, program = len(guards), write()
    if len(guards) == count and not program.has_failures:
        _save(entry, program)
    return program
