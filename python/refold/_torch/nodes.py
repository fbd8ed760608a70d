"""What a node of an ATen graph says about itself."""

import math
import operator
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import torch
from torch._subclasses.fake_tensor import FakeTensor
from torch.fx import GraphModule, Node

from .function import extent_of
from .table import Kind, find_rule

T = TypeVar("T")
TORCH = str(Path(torch.__file__).parent)
PLAIN_TENSORS = (torch.Tensor, torch.nn.Parameter, FakeTensor)
"""Any other subclass may give its ops a meaning of its own."""
WEIGHT = "refold_weight"
"""In the `meta` of a placeholder that `freeze` takes to stay the same between calls."""
OVERWRITES = "refold_overwrites"
"""In the `meta` of a kernel's result: the input of the graph whose memory it takes."""


def value_of(node: Node) -> Any:
    """A fake tensor, a size, or whatever else the node gave while it was traced."""
    return node.meta.get("val")


def example_of(node: Node) -> Any:
    """The same, in Dynamo's graph."""
    return node.meta.get("example_value")


def is_tensor(node: Node) -> bool:
    return isinstance(value_of(node), torch.Tensor)


def device_of(node: Node) -> torch.device:
    return value_of(node).device


def is_host_scalar(value: torch.Tensor, device: torch.device) -> bool:
    """Whether an op on `device` takes it by value. Python's floats become such tensors."""
    return bool(value.is_cpu and value.ndim == 0 and device.type != "cpu")


def control_of(node: Node) -> Node | None:
    """The loop or the branch, if the node is one of its results."""
    whole = node.args[0] if node.target is operator.getitem else None
    return whole if isinstance(whole, Node) and kind_of(whole) == Kind.CONTROL else None


def bodies_of(control: Node) -> list[GraphModule]:
    root = control.graph.owning_module
    names = (str(x.target) for x in control.all_input_nodes if x.op == "get_attr")
    return [x for name in names if isinstance(x := getattr(root, name), GraphModule)]


def tensor_inputs(node: Node) -> list[Node]:
    return [source for source in (control_of(node) or node).all_input_nodes if is_tensor(source)]


def kind_of(node: Node) -> Kind | None:
    rule = find_rule((control_of(node) or node).target) if node.op == "call_function" else None
    return rule.kind if rule else None


def reach(roots: Iterable[T], step: Callable[[T], Iterable[T]]) -> set[T]:
    """The roots, and whatever any number of steps leads to."""
    found, stack = set(), list(roots)
    while stack:
        if (node := stack.pop()) not in found:
            found.add(node)
            stack.extend(step(node))
    return found


def hint(size: int | torch.SymInt) -> int:
    """The size while tracing. Asking this way adds no guard."""
    return size if isinstance(size, int) else int(size.node.hint or 0)


def size_of(node: Node) -> int:
    return math.prod(map(hint, value_of(node).shape))


def memory_order(tensor: torch.Tensor) -> list[int]:
    """The dimensions from the slowest to the fastest."""
    return sorted(range(tensor.ndim), key=lambda dim: -hint(tensor.stride(dim)))


def long_dims(tensor: torch.Tensor) -> list[int]:
    """Those of `memory_order` whose size is not always 1."""
    return [dim for dim in memory_order(tensor) if extent_of(tensor.shape[dim]) != 1]


def dense_strides(sizes: Sequence[Any], order: Sequence[int]) -> dict[int, Any]:
    return {dim: math.prod(sizes[d] for d in order[n + 1 :]) for n, dim in enumerate(order)}


def place_of(node: Node) -> str:
    """The innermost line outside PyTorch behind the node, as "file:line", or else its layer."""
    node = control_of(node) or node
    frames = re.findall(r'File "(.*)", line (\d+)', node.meta.get("stack_trace") or "")
    own = [frame for frame in frames if not frame[0].startswith(TORCH + "/")] or frames
    if own:
        return ":".join(own[-1])
    layers = node.meta.get("nn_module_stack") or node.meta.get("fwd_nn_module_stack")
    if not layers:
        return "<unknown>"
    path, kind = list(layers.values())[-1]
    return f"{kind.__name__} {path.partition('.')[2]}".strip()
