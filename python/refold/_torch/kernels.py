"""Compiling functions, each once."""

import hashlib
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from weakref import WeakValueDictionary

import torch

from .. import _core
from .._compiler import Kernel, compile
from .targets import Target

QUIET_SECONDS = 2

_in_use: WeakValueDictionary[bytes, Kernel] = WeakValueDictionary()


def _compile(text: str, target: Target) -> Kernel | _core.CompileError:
    key = hashlib.sha256(f"{target} {text}".encode()).digest()
    kernel = _in_use.get(key)
    if not kernel:
        try:
            kernel = compile(
                text,
                options=dict(target.options),
                target=target.name,
                arch=target.arch,
                filename="kernel",
            )
        except _core.CompileError as error:
            return error
    return _in_use.setdefault(key, kernel)


def compile_all(requests: Sequence[tuple[str, Target]]) -> list[Kernel | _core.CompileError]:
    """Compiles each distinct text on a thread of its own. Timing needs the machine to itself."""
    times = any(("autotune", "timing") in target.options for _, target in requests)
    workers = 1 if times else torch.get_num_threads()
    stop = _core.Stop()
    pool, shown = ThreadPoolExecutor(workers, initializer=stop.obey), False
    try:
        futures = {key: pool.submit(_compile, *key) for key in dict.fromkeys(requests)}
        while waiting := wait(futures.values(), timeout=QUIET_SECONDS).not_done:
            if shown := sys.stderr.isatty():
                done = len(futures) - len(waiting)
                print(
                    f"\rrefold: compiled {done} of {len(futures)} kernels", end="", file=sys.stderr
                )
    finally:
        stop.set()
        pool.shutdown(wait=False, cancel_futures=True)
        if shown:
            print("\r\x1b[K", end="", file=sys.stderr)
    return [futures[key].result() for key in requests]
