"""Calling a kernel on PyTorch's tensors and threads."""

import ctypes
import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import torch

from .. import _core
from .._arrays import resolve_tensor
from .._compiler import Kernel
from .freezing import Preparations
from .function import Extent, extent_of
from .nodes import long_dims

OMP_PAUSE_SOFT = 1
PF_FORKNOEXEC = 0x40

_library = ctypes.CDLL(torch._C.__file__)


class Parameter(NamedTuple):
    """The tensor that a kernel was compiled for."""

    dtype: torch.dtype
    shape: list[int]
    """A dynamic extent is a negative number, which is the same wherever that extent recurs."""
    order: list[int]
    """The dimensions that the kernel has, in its order."""
    device: torch.device


def describe_parameters(tensors: Sequence[torch.Tensor]) -> list[Parameter]:
    dynamic: dict[Extent, int] = {}

    def number(extent: Extent) -> int:
        return int(extent) if extent.is_Integer else dynamic.setdefault(extent, ~len(dynamic))

    return [
        Parameter(x.dtype, [number(extent_of(n)) for n in x.shape], long_dims(x), x.device)
        for x in tensors
    ]


def _conform(parameters: list[Parameter], tensor: torch.Tensor, index: int) -> torch.Tensor:
    """Dynamo checks a graph's inputs, but not a gradient, or what a hook makes of a saved one."""
    dtype, shape, _, device = parameters[index]
    if tensor.dtype != dtype and not (tensor.is_floating_point() and dtype.is_floating_point):
        raise TypeError(f"a kernel was compiled for {dtype}, but is given {tensor.dtype}")
    if tensor.ndim != len(shape) or any(
        0 <= wanted != given for wanted, given in zip(shape, tensor.shape, strict=True)
    ):
        sizes = ", ".join("?" if size < 0 else str(size) for size in shape)
        raise ValueError(
            f"a kernel was compiled for the shape [{sizes}], but is given {list(tensor.shape)}"
        )
    return resolve_tensor(tensor, "a kernel's input", index).to(device, dtype)


def _is_forked() -> bool:
    try:
        fields = Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()
    except OSError:
        return False
    return bool(int(fields[6]) & PF_FORKNOEXEC)


def _find(name: str) -> int:
    """The address of a function in PyTorch's libraries."""
    return ctypes.cast(getattr(_library, name), ctypes.c_void_p).value or 0


def _find_openmp() -> list[int]:
    """The addresses of `GOMP_parallel` and `omp_get_thread_num`, or zeros for Refold's own pool.

    GNU's runtime does not notice that a forked child lacks its parent's threads, and waits for
    them. So it lets them go before each fork. After an earlier fork it cannot be trusted.
    """
    if _is_forked() or not hasattr(_library, "omp_pause_resource_all"):
        return [0, 0]
    os.register_at_fork(before=partial(_library.omp_pause_resource_all, OMP_PAUSE_SOFT))
    return [_find("GOMP_parallel"), _find("omp_get_thread_num")]


def _check_objects() -> None:
    """PyTorch's C functions take the address of the pointer that a tensor's object starts with."""
    tensor = torch.empty(0, device="cpu")
    if ctypes.c_void_p.from_address(id(tensor) + object.__basicsize__).value != tensor._cdata:
        raise ImportError(f"refold cannot read the tensors of this PyTorch, {torch.__version__}")


_check_objects()
_PARALLEL, _GET_THREAD = _find_openmp()
HOST = _core.Torch(
    torch.Tensor.__dlpack_c_exchange_api__,
    _find("aoti_torch_get_storage_offset"),
    _find("aoti_torch_get_storage_size"),
    torch.Tensor,
    _PARALLEL,
    _GET_THREAD,
    torch.get_num_threads,
)


def _align(x: Any) -> Any:
    return x.clone() if torch.is_tensor(x) and x.is_cuda and x.data_ptr() % 16 else x


def create_launch(
    kernel: Kernel, parameters: list[Parameter], device: torch.device
) -> Callable[[tuple[Any, ...], tuple[torch.Tensor, ...]], None]:
    """Returns a function of the kernel's arguments and of the tensors that take its results."""
    launcher = _core.Launcher(
        HOST,
        kernel._native,
        [parameter.order for parameter in parameters],
        [parameter.shape for parameter in parameters],
        partial(_conform, parameters),
        device.index or 0,
        partial(torch.empty, dtype=torch.uint8, device=device),
        Preparations(kernel.weights),
    )

    def launch_on_gpu(arguments: tuple[Any, ...], results: tuple[torch.Tensor, ...]) -> None:
        inputs, outputs = tuple(map(_align, arguments)), tuple(map(_align, results))
        launcher(inputs, outputs, torch.cuda.current_stream(device).cuda_stream)
        for result, output in zip(results, outputs, strict=True):
            if output is not result:
                result.copy_(output)

    return launcher if device.type == "cpu" else launch_on_gpu


class Link(NamedTuple):
    """One launch of a chain. An operand is a position among the chain's, or ~n for temporary n."""

    kernel: Kernel
    parameters: list[Parameter]
    arguments: list[int]
    results: list[int]


class Temporary(NamedTuple):
    """A dense tensor that only passes between the launches of a chain."""

    buffer: int
    itemsize: int
    extents: list[int]
    """In the order of its memory. A dynamic one is ~n, if it is the chain's operand n."""


def create_chain(
    links: list[Link], temporaries: list[Temporary]
) -> Callable[[tuple[Any, ...]], None]:
    """Returns a function of all the arguments and results that are no temporaries."""
    cpu = torch.device("cpu")
    launches = [(create_launch(x.kernel, x.parameters, cpu), x.arguments, x.results) for x in links]
    buffers = 1 + max((x.buffer for x in temporaries), default=-1)
    return _core.Chain(HOST, launches, temporaries, buffers)
