"""Linking a kernel and its runtime into a shared library that stands alone."""

import os
import re
import shlex
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

from . import _core
from ._compiler import UNNAMED, Options, _options, _source
from ._files import check_destinations, is_stream, write_all
from ._library_text import HEADER_START, list_functions, write_definitions, write_header
from ._library_variants import WRAP, write_choice
from ._remarks import Remark

RUNTIME = Path(__file__).with_name("runtime")

LINKER_FLAGS = [
    "-shared",
    # A process may hold another libstdc++, as conda's PyTorch does.
    "-static-libstdc++",
    "-static-libgcc",
    # The pool's workers outlive dlclose.
    "-Wl,-z,nodelete",
    "-Wl,-z,defs,--as-needed,--gc-sections,--strip-all,--version-script=exports.map",
]


class Library(NamedTuple):
    """What `emit_library` wrote, and what the tier said on the way."""

    path: Path
    header: Path
    name: str
    """The prefix of its functions."""
    remarks: list[Remark]


def emit_library(
    source: str | bytes,
    path: str | os.PathLike[str],
    profile: str | None = None,
    *,
    entry: str | None = None,
    options: Options | None = None,
    target: str = "cpu",
    arch: str | None = None,
    filename: str | os.PathLike[str] = UNNAMED,
) -> Library:
    """Writes a shared library to `path`, and its C header beside it. See `compile`.

    For "libflash-2.so" the header is "libflash-2.h", and the functions start with `flash_2_`.

    Raises:
        CompileError: If the program or the options cannot be compiled.
        ValueError: If a file that Refold did not write has the header's name.
        OSError: If the C++ compiler, `$CXX` or `c++`, cannot link the library.
    """
    path = Path(path)
    if is_stream(path):
        raise ValueError(f"cannot write a library to {path}: it is not a regular file")
    stem = re.sub(r"\.so(\.\d+)*\Z", "", path.name)
    header, name = path.with_name(f"{stem}.h"), _c_name(stem)
    check_destinations([path, header])
    if os.path.lexists(header) and not _is_our_header(header):
        raise ValueError(
            f"cannot write the header {header}: a file that Refold did not write is there; "
            "move it, or give the library another name"
        )

    request = _source(source, filename, entry), _options(profile, options, target, arch)
    kernel = _core.Object(*request)
    write_all({path: _link(kernel, name), header: write_header(kernel, name)})
    return Library(path, header, name, kernel.remarks)


def _is_our_header(path: Path) -> bool:
    return path.is_file() and path.read_bytes().startswith(HEADER_START.encode())


def _c_name(stem: str) -> str:
    """Nothing else of the user's text reaches the header, the symbols or a command."""
    stem = re.sub(r"\Alib(?!rar(y|ies))", "", stem)
    spelled = "".join(c if c.isascii() else f"u{ord(c):04x}" for c in stem)
    name = "_".join(re.findall(r"[A-Za-z0-9]+", spelled))
    # The kernel's own functions start with `refold_`.
    is_usable = name[:1].isalpha() and name != "refold"
    return name if is_usable else f"kernel_{name}".rstrip("_")


def _link(kernel: _core.Object, name: str) -> bytes:
    compiler = shlex.split(os.environ.get("CXX", "")) or ["c++"]
    files = {"library.cpp": write_definitions(kernel, name).encode(), "kernel.o": kernel.code}
    if variants := kernel.variants:
        files["choice.cpp"] = write_choice(kernel).encode()
        files |= {f"variant{n}.o": code for n, (code, _) in enumerate(variants)}
    command = [
        *compiler,
        *["-std=c++17", "-O1", "-fPIC", "-pthread", f"-I{RUNTIME}", *LINKER_FLAGS],
        *([WRAP] if variants else []),
        *[*files, f"-L{RUNTIME}", "-lRefoldRuntime", "-lbuiltins", "-ldl"],
        *["-o", "library.so"],
    ]
    with tempfile.TemporaryDirectory(prefix="refold-") as folder:
        exports = " ".join(f"{name}_{function};" for function in list_functions(kernel))
        Path(folder, "exports.map").write_text(f"{{ global: {exports} local: *; }};\n")
        for file, contents in files.items():
            Path(folder, file).write_bytes(contents)
        try:
            subprocess.run(command, cwd=folder, capture_output=True, check=True, errors="replace")
        except FileNotFoundError:
            raise OSError(f"a library needs a C++ compiler, but there is no {command[0]}") from None
        except subprocess.CalledProcessError as error:
            raise OSError(f"{command[0]} cannot link the library:\n{error.stderr}") from None
        return Path(folder, "library.so").read_bytes()
