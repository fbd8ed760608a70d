"""Programs on disk, which save tracing one of Dynamo's graphs again.

A graph has a key only if that can hold all that decides its program. So it is static, it calls
only PyTorch's own functions, and its arguments are literals.
"""

import importlib
import io
import marshal
import pickle
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from types import BuiltinFunctionType, EllipsisType, FunctionType, ModuleType, NoneType
from typing import Any

import torch
from torch._C._dynamo.guards import GlobalStateGuard
from torch.fx import Graph, Node

from .. import _core
from .._compiler import Kernel, Options, is_on
from .kernels import compile_all
from .nodes import PLAIN_TENSORS, TORCH
from .program import Boxed, Program

LITERALS = (NoneType, EllipsisType, bool, int, float, complex, str)
NAMED = (torch.dtype, torch.device, torch.layout, torch.memory_format)
NATIVE_PACKAGES = ("torch", "math", "_operator")
PYTHON_MODULES = (
    "torch._tensor",
    "torch.amp.autocast_mode",
    "torch.functional",
    "torch.nn.functional",
)


class NoKeyError(Exception):
    """Something in a graph could change its meaning without changing its description."""


def _describe_function(function: Any) -> Any:
    if isinstance(function, torch._ops.OpOverload | torch._ops.OpOverloadPacket):
        if str(function).startswith("aten."):
            return str(function)
    elif isinstance(function, FunctionType):
        is_original = function.__code__.co_filename.startswith(TORCH + "/")
        if is_original and function.__module__ in PYTHON_MODULES:
            return function.__module__, function.__qualname__, function.__name__
    elif isinstance(function, BuiltinFunctionType):
        if str(function.__module__).partition(".")[0] in NATIVE_PACKAGES:
            return function.__module__, function.__qualname__
    elif getattr(function, "__objclass__", None) is torch._C.TensorBase:
        return function.__qualname__
    raise NoKeyError


def _describe(value: Any, positions: dict[Node, int]) -> Any:
    kind = type(value)
    if kind in LITERALS:
        return value
    if kind in NAMED:
        return "named", repr(value)
    if kind is Node:
        return "node", positions[value]
    parts: Any
    if kind in PLAIN_TENSORS and value.layout == torch.strided and not value.is_nested:
        layout = value.shape, value.stride(), value.storage_offset()
        flags = value.requires_grad, value.is_conj(), value.is_neg()
        parts = value.dtype, value.device, *layout, *flags
    elif kind is slice:
        parts = value.start, value.stop, value.step
    elif isinstance(value, dict):
        parts = value.items()
    elif isinstance(value, tuple | list):
        parts = value
    else:
        raise NoKeyError
    return kind.__name__, [_describe(part, positions) for part in parts]


def _describe_node(node: Node, positions: dict[Node, int]) -> Any:
    if node.op == "call_function":
        target = _describe_function(node.target)
    elif node.op == "call_method":
        target = node.target, _describe_function(getattr(torch.Tensor, str(node.target), None))
    elif node.op in ("placeholder", "output"):
        target = None
    else:
        raise NoKeyError
    parts = node.args, node.kwargs, node.meta.get("example_value")
    return node.op, target, _describe(parts, positions)


@cache
def _read_sources() -> list[bytes]:
    return [path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))]


def _describe_pytorch() -> Any:
    """Its version, and the settings that tracing reads."""
    if torch._C._len_torch_function_stack() or torch._C._len_torch_dispatch_stack():
        raise NoKeyError
    configs = torch.compiler.config, torch._functorch.config, torch.fx.experimental._config
    return (
        str(torch.__version__),
        torch.version.git_version,
        GlobalStateGuard().__getstate__(),
        [config.get_hash() for config in configs],
        torch.is_inference_mode_enabled(),
        torch.backends.cuda.fp16_bf16_reduction_math_sdp_allowed(),
        torch.backends.opt_einsum.enabled,
        torch.backends.opt_einsum.strategy,
    )


def find_entry(graph: Graph, examples: Sequence[Any], options: Options) -> _core.CacheFile | None:
    if not is_on(options, "cache") or torch.compiler.config.force_disable_caches:
        return None
    positions = {node: position for position, node in enumerate(graph.nodes)}
    try:
        nodes = [_describe_node(node, positions) for node in graph.nodes]
        key = nodes, _describe(list(examples), {}), repr(options), _describe_pytorch()
    except NoKeyError:
        return None
    # This version writes equal values as equal bytes, whether or not they are one object.
    return _core.CacheFile(marshal.dumps((key, _read_sources()), 2))


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, ModuleType):
            return importlib.import_module, (value.__name__,)
        return NotImplemented


def save(entry: _core.CacheFile, program: Program) -> None:
    data = io.BytesIO()
    _Pickler(data).dump(program)
    entry.write(data.getvalue())


def load(entry: _core.CacheFile, options: Options) -> Boxed | None:
    if not (data := entry.read()):
        return None
    program: Program = pickle.loads(data)
    outcomes = compile_all([(x.text, x.device) for x in program.launches.values()], options)
    kernels = [outcome for outcome in outcomes if isinstance(outcome, Kernel)]
    # Another machine may have written the entry.
    return program.link(kernels) if len(kernels) == len(outcomes) else None
