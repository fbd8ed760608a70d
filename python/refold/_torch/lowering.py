"""From nodes of an ATen graph to one function."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import sympy
import torch
from torch.fx import Node
from torch.fx.node import map_arg
from torch.utils._pytree import tree_leaves

from .._compiler import describe
from .._core import CompileError
from .function import Function, Tensor, extent_of, shape_of
from .hints import Hints
from .moves import transpose
from .nodes import (
    OVERWRITES,
    WEIGHT,
    bodies_of,
    control_of,
    dense_strides,
    device_of,
    hint,
    is_host_scalar,
    is_tensor,
    kind_of,
    long_dims,
    memory_order,
    tensor_inputs,
    value_of,
)
from .scalars import TYPES, UnsupportedError
from .table import Context, Kind, aten, find_rule
from .targets import Target

Constants = Mapping[Node, torch.Tensor]


@dataclass(frozen=True)
class Source:
    """A function that takes `inputs` and then `symbols`. Each tensor is in its memory's order."""

    text: str
    inputs: list[Node]
    symbols: list[sympy.Expr]
    origins: dict[int, Node]
    """The node that each line came from."""


def _arguments(
    function: Function, values: Sequence[torch.Tensor], device: torch.device
) -> Iterator[Tensor]:
    """Each is passed in its memory's order, and then transposed to PyTorch's."""
    stored = ((shape_of(x.shape[dim] for dim in memory_order(x)), x.dtype) for x in values)
    scalars = {n for n, x in enumerate(values) if is_host_scalar(x, device)}
    tensors = function.declare(stored, scalars)
    for tensor, order in zip(tensors, map(memory_order, values), strict=True):
        yield transpose(function, tensor, [order.index(dim) for dim in sorted(order)])


def lower_constant(function: Function, value: torch.Tensor) -> Tensor:
    shape, dtype = shape_of(value.shape), value.dtype
    if value.numel() == 1:
        return function.map(shape, lambda body, _: body.constant(value.item(), dtype))
    # NumPy gets a copy, since a storage that it has seen can never be resized.
    data = value.detach().to("cpu", copy=True, memory_format=torch.contiguous_format)
    return function.dense(data.view(-1).view(torch.uint8).numpy().tobytes(), shape, dtype)


def lower_node(function: Function, node: Node, values: dict[Node, Any]) -> None:
    """Adds its value to `values`, which has the tensors that it reads."""

    def operand(source: Node) -> Any:
        return values[source] if is_tensor(source) else value_of(source)

    whole = control_of(node) or node
    if whole not in values:
        args, kwargs = map_arg(whole.args, operand), map_arg(whole.kwargs, operand)
        rule = find_rule(whole.target)
        assert rule
        values[whole] = rule.lower(Context(function, whole), *args, **kwargs)
    if whole is not node:
        values[node] = values[whole][node.args[1]]


def lower(
    nodes: Sequence[Node],
    outputs: Sequence[Node],
    constants: Constants,
    repeated: Collection[Node] = (),
) -> Source:
    """Other kernels compute `repeated` too. Raises UnsupportedError if a rule declines."""
    function, origins = Function(), dict[int, Node]()
    own = set(nodes)
    read = dict.fromkeys(x for node in nodes for x in tensor_inputs(node) if x not in own)
    inputs = [node for node in read if node not in constants]
    arguments = _arguments(function, list(map(value_of, inputs)), device_of(outputs[0]))
    tensors = dict(zip(inputs, arguments, strict=True))
    function.weights = {n for n, node in enumerate(inputs) if WEIGHT in node.meta}
    tensors |= {
        node: lower_constant(function, constants[node]) for node in read if node in constants
    }

    def record(node: Node) -> None:
        origins.update(dict.fromkeys(range(len(origins) + 2, len(function.lines) + 2), node))

    for node in nodes:
        # A pin would keep the tier from a loop.
        function.pins = node in repeated and kind_of(node) != Kind.CONTROL
        lower_node(function, node, tensors)
        record(node)
    function.pins, results = False, []
    for node in outputs:
        results.append(transpose(function, tensors[node], memory_order(value_of(node))))
        record(node)
        if (old := node.meta.get(OVERWRITES)) in inputs:
            function.overwrites[len(results) - 1] = inputs.index(old)
    hints = Hints(map(value_of, (*inputs, *outputs)))
    return Source(function.text(results, hints.describe), inputs, function.symbols, origins)


def order_inputs(
    nodes: Sequence[Node],
    outputs: Sequence[Node],
    is_private: Callable[[Node], bool],
    target: Target,
) -> None:
    """Gives the private inputs of a kernel the order of dimensions that the compiler prefers."""
    # Asking takes time, and only a contraction is much faster in one order than in another.
    operands = (
        x for node in nodes if kind_of(node) == Kind.CONTRACTION for x in tensor_inputs(node)
    )
    if not any(x not in nodes and is_private(x) and value_of(x).ndim > 2 for x in operands):
        return
    # The attempt to compile the kernel will report a failure.
    with suppress(UnsupportedError, CompileError):
        source = lower(nodes, outputs, {})
        facts = describe(source.text, details=True, target=target.name, arch=target.arch)
        orders = facts["input_orders"]
        for node, order in zip(source.inputs, orders, strict=False):
            if is_private(node) and order != sorted(order):
                value, dims = value_of(node), long_dims(value_of(node))
                dims = [d for d in range(value.ndim) if d not in dims] + [dims[n] for n in order]
                node.meta["val"] = (
                    value.permute(dims).contiguous().movedim(tuple(range(value.ndim)), dims)
                )


class Support:
    """Says why a node has to run in PyTorch. Like layers ask like questions, so it remembers."""

    def __init__(self, symbols: Collection[sympy.Symbol]) -> None:
        self._symbols = symbols
        self._known: dict[str | Node, str | None] = {}
        self._summaries = Summaries()

    def knows(self, number: int | torch.SymInt | torch.SymFloat) -> bool:
        """Whether the number follows from the sizes of the graph's inputs."""
        formula = number.node.expr if isinstance(number, torch.SymFloat) else extent_of(number)
        return all(symbol in self._symbols for symbol in formula.free_symbols)

    def why_not(self, node: Node) -> str | None:
        if kind_of(node) == Kind.CONTROL:
            control = control_of(node) or node
            if control not in self._known:
                self._known[control] = self._check_control(control)
            return self._known[control]
        if kind_of(node) is None or not is_tensor(node):
            return "Refold does not compile this op"
        # A kernel would take the tensor that is viewed, which its GPU cannot reach.
        if kind_of(node) == Kind.VIEW and any(
            is_host_scalar(value_of(node), device_of(user))
            for user in filter(is_tensor, node.users)
        ):
            return "it picks a scalar on the CPU for a GPU"
        key = repr((node.target, map_arg((node, node.args, node.kwargs), self._summaries.of)))
        # Only these depend on where their operand comes from.
        if node.target in (aten.as_strided.default, aten.as_strided_scatter.default):
            self._known.pop(key, None)
        if key not in self._known:
            self._known[key] = self._check_values(node, node.all_input_nodes) or self._try(node)
        return self._known[key]

    def is_size(self, node: Node) -> bool:
        """Whether it is a number that follows from the graph's inputs."""
        value = value_of(node)
        return isinstance(value, torch.SymInt | torch.SymFloat) and self.knows(value)

    def _check_control(self, control: Node) -> str | None:
        for node in (x for body in bodies_of(control) for x in body.graph.nodes):
            is_op = node.op == "call_function" and not self.is_size(node)
            if is_op and (reason := self.why_not(node)):
                return f"its body has {node.target}, and {reason}"
        results = list(control.users)
        if not all(map(is_tensor, results)):
            return "it returns a number"
        operands = [x for x in control.all_input_nodes if is_tensor(x) or x.op != "get_attr"]
        reasons = (self._check_values(x, operands) for x in results)
        return next(filter(None, reasons), None) or self._try(results[0])

    def _check_values(self, node: Node, operands: Iterable[Node]) -> str | None:
        result = value_of(node)
        for value in (result, *map(value_of, operands)):
            if isinstance(value, int | torch.SymInt):
                sizes: Sequence[Any] = [value]
            elif isinstance(value, torch.SymFloat) and _takes_floats(node) and self.knows(value):
                continue
            elif not isinstance(value, torch.Tensor):
                return f"it takes a {type(value).__name__}"
            elif value.dtype not in TYPES:
                return f"it works on {value.dtype}"
            elif value.layout != torch.strided or value.is_neg():
                return "a tensor has a special layout"
            elif value.device.type not in ("cpu", "cuda") or not (
                value.device == result.device or is_host_scalar(value, result.device)
            ):
                return f"a tensor is on {value.device}"
            elif 0 in map(hint, sizes := value.shape) and all(map(self.knows, sizes)):
                return "a tensor is empty"
            if not all(map(self.knows, sizes)):
                return "a size depends on data"
        if any(isinstance(leaf, complex) for leaf in tree_leaves((node.args, node.kwargs))):
            return "it takes a complex number"
        strides = dense_strides(list(map(hint, result.shape)), long_dims(result))
        if kind_of(node) != Kind.VIEW and any(
            hint(result.stride(d)) != n for d, n in strides.items()
        ):
            return "its result has gaps"
        return None

    def _try(self, node: Node) -> str | None:
        try:
            lower([node], [node], {})
        except UnsupportedError as reason:
            return str(reason)
        return None


def _takes_floats(node: Node) -> bool:
    """Whether each float among the op's arguments is an operand, and so may vary between calls."""
    fills = aten.scalar_tensor.default, aten.full.default, aten.full_like.default
    is_pointwise = torch.Tag.pointwise in getattr(node.target, "tags", ())
    return is_pointwise or node.target in fills


class Summaries:
    """Numbers values by all that a rule can see of them. Nodes of like layers may share one."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}
        self._seen: dict[int, tuple[Any, str]] = {}

    def of(self, node: Node) -> str:
        value = value_of(node)
        if id(value) not in self._seen:
            seen = value
            if isinstance(value, torch.Tensor) and value.layout == torch.strided:
                layout = value.shape, value.stride(), value.storage_offset()
                seen = value.dtype, value.device, layout, value.is_neg()
            number = self._numbers.setdefault(repr(seen), len(self._numbers))
            # Holding the value keeps its id from being used again.
            self._seen[id(value)] = value, f"%{number}"
        return self._seen[id(value)][1]
