"""Reading .npy files, and writing outputs so that a failure loses nothing."""

import io
import os
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from tokenize import TokenError
from types import SimpleNamespace
from typing import BinaryIO, Literal

import numpy as np

from ._arrays import Array, TensorType, is_extra_float

STDIN, STDOUT = Path("/dev/stdin"), Path("/dev/stdout")
MOST_LINKS = 40
ZIP_MAGIC = b"PK"


def find_descriptor(path: Path) -> int | None:
    """The open descriptor that a path such as /dev/stdout names.

    Opening the path would start its file anew, and lose a log that the shell appends to.
    """
    for _ in range(MOST_LINKS):
        if not path.is_symlink():
            break
        if _follow_links(path.parent) == _follow_links(Path("/proc/self/fd")):
            return int(path.name)
        path = path.parent / path.readlink()
    return None


def open_path(path: Path, mode: Literal["rb", "wb"]) -> BinaryIO:
    descriptor = find_descriptor(path)
    return path.open(mode) if descriptor is None else open(descriptor, mode, closefd=False)


def read_array(path: Path, wanted: TensorType) -> Array:
    with open_path(path, "rb") as file:
        # NumPy asks a real file for its position, which a pipe does not have.
        source = file if file.seekable() else io.BytesIO(file.read())
        start = source.tell()
        if source.read(len(ZIP_MAGIC)) == ZIP_MAGIC:
            raise ValueError(
                f"{path} is a zip archive, such as an .npz or a .pt file; "
                "save each array by itself, with numpy.save"
            )
        source.seek(start)
        try:
            array: Array = np.lib.format.read_array(source, allow_pickle=False)
        except (MemoryError, SyntaxError, TokenError, ValueError) as error:
            raise ValueError(f"{path} is not a usable .npy file: {error}") from None
    # The format has no names for the floats of ml_dtypes, so they are saved as raw bytes.
    if is_extra_float(wanted.dtype) and array.dtype == np.dtype(f"V{wanted.dtype.itemsize}"):
        return array.view(wanted.dtype)
    return array


def check_destinations(paths: Sequence[Path]) -> None:
    """Finds the usual mistakes before any time is spent."""
    files = set()
    for path in paths:
        if path.is_dir():
            raise ValueError(f"cannot write {path}: it is a directory")
        file = _follow_links(path)
        if file == Path(os.devnull):
            continue
        if not is_stream(path) and not file.parent.is_dir():
            raise ValueError(f"cannot write {path}: there is no directory {file.parent}")
        if file in files:
            raise ValueError(f"{path} is given for two outputs")
        files.add(file)


def write_all(contents: Mapping[Path, Array | str | bytes]) -> None:
    """Replaces no file until all have been written."""
    with ExitStack() as cleanup:
        drafts = {}
        for path, content in contents.items():
            if is_stream(path):
                with open_path(path, "wb") as opened:
                    _write(opened, content)
                continue
            file = _follow_links(path)
            folder = tempfile.TemporaryDirectory(prefix=".refold-", dir=file.parent)
            drafts[file] = Path(cleanup.enter_context(folder), file.name)
            with drafts[file].open("wb") as opened:
                _write(opened, content)
            if file.exists():
                shutil.copymode(file, drafts[file])
        for file, draft in drafts.items():
            draft.replace(file)


def is_stream(path: Path) -> bool:
    """A device, a pipe or an open descriptor must be written to, and never replaced."""
    return path.exists() and (not path.is_file() or find_descriptor(path) is not None)


def _follow_links(path: Path) -> Path:
    # Unlike Path.resolve, this takes a loop of links in its stride.
    return Path(os.path.realpath(path))


def _write(file: BinaryIO, content: Array | str | bytes) -> None:
    if isinstance(content, str):
        file.write(content.encode())
    elif isinstance(content, bytes):
        file.write(content)
    else:
        # NumPy would call an f8E5M2 "f1", which it cannot read again.
        if is_extra_float(content.dtype):
            content = content.view(f"V{content.itemsize}")
        # NumPy writes a real file through C's buffer, and misses a failure to flush that.
        np.save(SimpleNamespace(write=file.write), content, allow_pickle=False)
