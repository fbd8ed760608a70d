"""Compiling functions, each once, and calling them on PyTorch's tensors and threads."""

import ctypes
import hashlib
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from typing import Any
from weakref import WeakValueDictionary

import torch

from .. import _core
from .._compiler import Kernel, Options, compile

FILENAME = "kernel"
QUIET_SECONDS = 2

_in_use: WeakValueDictionary[bytes, Kernel] = WeakValueDictionary()


def _compile(text: str, device: torch.device, options: Options) -> Kernel | _core.CompileError:
    arch = (
        "sm_{}{}".format(*torch.cuda.get_device_capability(device))
        if device.type == "cuda"
        else None
    )
    key = hashlib.sha256(f"{arch} {sorted(options.items())} {text}".encode()).digest()
    kernel = _in_use.get(key)
    if not kernel:
        try:
            kernel = compile(
                text, options=options, target=device.type, arch=arch, filename=FILENAME
            )
        except _core.CompileError as error:
            return error
    return _in_use.setdefault(key, kernel)


def compile_all(
    requests: Sequence[tuple[str, torch.device]], options: Options
) -> list[Kernel | _core.CompileError]:
    """Compiles each distinct text on a thread of its own. Timing needs the machine to itself."""
    workers = 1 if options.get("autotune") == "timing" else torch.get_num_threads()
    pool, shown = ThreadPoolExecutor(workers), False
    try:
        futures = {key: pool.submit(_compile, *key, options) for key in dict.fromkeys(requests)}
        while waiting := wait(futures.values(), timeout=QUIET_SECONDS).not_done:
            if shown := sys.stderr.isatty():
                done = len(futures) - len(waiting)
                print(
                    f"\rrefold: compiled {done} of {len(futures)} kernels", end="", file=sys.stderr
                )
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        if shown:
            print("\r\x1b[K", end="", file=sys.stderr)
    return [futures[key].result() for key in requests]


@cache
def _find_in_torch(name: str) -> int:
    """The address of a function in PyTorch or in the libraries that it uses, or 0."""
    function = getattr(ctypes.CDLL(torch._C.__file__), name, None)
    if function is None:
        return 0
    return ctypes.cast(function, ctypes.c_void_p).value or 0


def create_launch(
    kernel: Kernel, orders: list[list[int]], device: torch.device
) -> Callable[[tuple[Any, ...], tuple[torch.Tensor, ...]], None]:
    """Returns a function of the kernel's arguments and of the tensors that take its results."""
    exchange = torch.Tensor.__dlpack_c_exchange_api__
    parallel, get_thread = map(_find_in_torch, ("GOMP_parallel", "omp_get_thread_num"))
    launcher = _core.Launcher(
        kernel._native, orders, exchange, parallel, get_thread, torch.get_num_threads
    )

    def launch_on_gpu(arguments: tuple[Any, ...], results: tuple[torch.Tensor, ...]) -> None:
        aligned = (x.clone() if torch.is_tensor(x) and x.data_ptr() % 16 else x for x in arguments)
        launcher.launch(tuple(aligned), results, torch.cuda.current_stream(device).cuda_stream)

    return launcher.launch if device.type == "cpu" else launch_on_gpu
