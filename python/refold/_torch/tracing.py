"""Tracing a long inference graph, with each distinct op traced only once.

AOTAutograd runs every node twice on fake tensors, which takes seconds for a deep model. But what a
node comes to depends only on its function, its literals and the layouts of its tensors. So the
nodes of later layers reuse the recordings of the first. All of them are made anew in each process,
and so they show any patch to a function and any change to a custom op.

This covers graphs that need no gradient, and write to no tensor while a view of it is in use.
"""

import operator
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from types import BuiltinFunctionType, MethodDescriptorType, WrapperDescriptorType
from typing import Any, NamedTuple

import torch
from torch._subclasses.fake_tensor import FakeTensor, unset_fake_temporarily
from torch.amp.autocast_mode import _enter_autocast, _exit_autocast
from torch.fx import Graph, GraphModule, Node
from torch.fx.experimental.symbolic_shapes import free_symbols
from torch.fx.node import map_aggregate, map_arg

from .nodes import PLAIN_TENSORS, example_of, hint
from .recording import (
    IrregularError,
    Layout,
    Op,
    Recorder,
    Recording,
    Result,
    Slot,
    formula_of,
    layout_of,
)

LEAST_NODES = 100
"""AOTAutograd takes about a tenth of a second for so many."""
LEAST_LAYERS = 4
TRUSTED = "torch", "refold"
"""The packages whose Python functions do the same for the same arguments."""
NATIVE = BuiltinFunctionType, MethodDescriptorType, WrapperDescriptorType


def _outline(size: int | torch.SymInt) -> object:
    """Equating sizes with other limits would narrow those, which `mark_dynamic` forbids."""
    if isinstance(size, int):
        return size
    return hint(size), size.node.shape_env.bound_sympy(size.node.expr)


def equate_layers(graph: Graph) -> None:
    """Dynamo gives the cache of each layer a length of its own, which makes the layers differ.

    So if many inputs differ only in their symbols, this guards that those are equal.
    """
    alike: dict[object, list[torch.Tensor]] = defaultdict(list)
    for x in map(example_of, graph.find_nodes(op="placeholder")):
        is_dynamic = type(x) is FakeTensor and x._has_symbolic_sizes_strides
        if is_dynamic and all(isinstance(n, int) or n.node.has_hint() for n in x.shape):
            alike[x.dtype, *map(_outline, x.shape)].append(x)
    for first, *others in alike.values():
        if len(others) + 1 >= LEAST_LAYERS:
            for other in others:
                # Using a comparison of sizes is what adds its guard.
                bool(first.shape == other.shape)


@dataclass
class Memory:
    writes: int = 0
    input: int | None = None
    """Its position among the graph's inputs."""


@dataclass(eq=False)
class Variable:
    """One of Dynamo's tensors. A write gives it another slot."""

    slot: int
    form: int
    """The number of its layout, and of whether it requires a gradient."""
    memory: Memory
    is_view: bool
    writes: int = 0
    """How many of those to its memory its slot shows."""


class Use(NamedTuple):
    """A recording, and the slots of its inputs. Its ops get the next free slots."""

    recording: int
    slots: list[int]


def _size() -> None:
    """The target of a size's node, which the program computes from its formula."""


def _is_idle(node: Node) -> bool:
    """Autocast is off, so a node that turns it off does nothing."""
    if node.target is _enter_autocast:
        return bool(node.args[2:3] == (False,))
    return node.target in (_exit_autocast, torch._C._log_api_usage_once)


def _check_node(node: Node) -> None:
    """Refuses before anything runs, since running such a node would change PyTorch's state."""
    computes = isinstance(example_of(node), torch.Tensor | torch.SymInt | tuple | list) or any(
        torch.is_tensor(example_of(x)) for x in node.all_input_nodes
    )
    if (
        node.op not in ("call_function", "call_method")
        or isinstance(node.target, torch._ops.HigherOrderOperator)
        or node.meta.get("unbacked_bindings")
        or not computes
    ):
        raise IrregularError(f"{node.target} is no plain op")
    package = getattr(node.target, "__module__", None) or ""
    is_trusted = isinstance(node.target, NATIVE) or package.partition(".")[0] in TRUSTED
    if node.op == "call_function" and not is_trusted:
        raise IrregularError(f"{node.target} may have a state")


class Trace:
    """Dynamo's graph as uses of recordings. Raises IrregularError if it cannot be that."""

    def __init__(self, graph: Graph, examples: Sequence[Any]) -> None:
        self._shape_env = torch._guards.TracingContext.get().fake_mode.shape_env
        self._placeholders = graph.find_nodes(op="placeholder")
        self._nodes = [x for x in graph.nodes if x.op not in ("placeholder", "output")]
        self._nodes = [x for x in self._nodes if not _is_idle(x)]
        self._check(examples)
        self._recorder = Recorder(self._shape_env)
        self._forms: list[tuple[Layout, bool]] = []
        self._numbers: dict[object, int] = {}
        """Of the forms and of the recordings, by what distinguishes them."""
        self._recordings: list[Recording] = []
        self._uses: dict[Node, Use] = {}
        self._slots = len(self._placeholders)

        inputs = [self._add_input(n, example_of(x)) for n, x in enumerate(self._placeholders)]
        self._inputs = [x.form if isinstance(x, Variable) else x for x in inputs]
        values = dict(zip(self._placeholders, inputs, strict=True))
        for node in self._nodes:
            values[node] = self._run(node, values)
        written = {
            n: x for n, x in enumerate(inputs) if isinstance(x, Variable) and x.memory.writes
        }
        self.written = list(written)
        """The positions of the inputs that change. Their new values are the first results."""
        returned = map_arg(graph.output_node().args[0], values.__getitem__)
        self._results: list[Any] = [Slot(x.slot) for x in written.values()]
        self.passed = {
            n: x.memory.input
            for n, x in enumerate(returned)
            if isinstance(x, Variable) and x.memory.input is not None and not x.is_view
        }
        """For the results that are inputs, their positions. The graph returns None for them."""
        self._results += (
            None if n in self.passed else self._return(x, inputs) for n, x in enumerate(returned)
        )
        self.dynamic = {
            n: dims for n, x in enumerate(returned) if (dims := self._find_dynamic_dims(x))
        }
        """For the results that have dynamic dimensions, which those are."""
        self._check_written(examples)
        self._check_symbols()

    def _check(self, examples: Sequence[Any]) -> None:
        tensors = [x for x in examples if not isinstance(x, int | torch.SymInt)]
        if len(examples) != len(self._placeholders) or not all(
            type(x) in PLAIN_TENSORS for x in tensors
        ):
            raise IrregularError("an input is no plain tensor")
        if (
            (torch.is_grad_enabled() and any(x.requires_grad for x in tensors))
            or torch._C._is_any_autocast_enabled()
            or torch._C._are_functorch_transforms_active()
            or torch.autograd.forward_ad._current_level >= 0
        ):
            raise IrregularError("a gradient or a transform is wanted")
        for node in self._nodes:
            _check_node(node)

    def _check_written(self, examples: Sequence[Any]) -> None:
        if self.written:
            storages = [torch.is_tensor(x) and x.untyped_storage()._cdata for x in examples]
            if any(storages.count(storages[n]) > 1 for n in self.written):
                raise IrregularError("an input that changes shares its storage")

    def _check_symbols(self) -> None:
        """The program has to compute each size from those that it is given."""
        inputs = {x if isinstance(x, int) else id(x): x for x in self._inputs}.values()
        given: list[Any] = []
        hidden: list[Any] = []
        for x in inputs:
            if isinstance(x, int):
                x = self._recorder.examples[self._forms[x][0]]
                given += x.shape
                hidden += *x.stride(), x.storage_offset()
            else:
                given.append(x)
        if not set(free_symbols(given + hidden)) <= set(map(formula_of, given)):
            raise IrregularError("a size is no input")

    def _find_dynamic_dims(self, x: Any) -> set[int]:
        shape = self._forms[x.form][0].shape if isinstance(x, Variable) else ()
        return {dim for dim, size in enumerate(shape) if getattr(size, "free_symbols", None)}

    def _find_form(self, layout: Layout, requires_grad: bool) -> int:
        form = layout, requires_grad
        if form not in self._numbers:
            self._numbers[form] = len(self._forms)
            self._forms.append(form)
        return self._numbers[form]

    def _add_input(self, position: int, example: Any) -> Any:
        if isinstance(example, torch.SymInt) and example.node.has_hint():
            return example
        if type(example) is not FakeTensor:
            raise IrregularError(f"an input is a {type(example).__name__}")
        layout = layout_of(example)
        if layout not in self._recorder.examples:
            self._recorder.examples[layout] = self._recorder.create(example)
        form = self._find_form(layout, example.requires_grad)
        return Variable(position, form, Memory(input=position), is_view=False)

    def _return(self, x: Any, inputs: Sequence[Any]) -> Any:
        if x is None or isinstance(x, int | torch.SymInt):
            return x
        if not isinstance(x, Variable) or x.writes != x.memory.writes:
            raise IrregularError("a result is no tensor, or a view of one that has changed")
        base = None if x.memory.input is None else inputs[x.memory.input]
        if base and (base.writes or self._forms[base.form][1]):
            raise IrregularError("a result views an input that changes, or that has a gradient")
        return Slot(x.slot)

    def _run(self, node: Node, values: dict[Node, Any]) -> Any:
        whole = values.get(node.args[0]) if node.target is operator.getitem else None
        if isinstance(whole, tuple | list) and isinstance(node.args[1], int):
            return whole[node.args[1]]
        operands: dict[Variable, int] = {}

        def describe(x: Any) -> object:
            if isinstance(x, Node):
                x = values[x]
            if isinstance(x, Variable):
                return operands.setdefault(x, len(operands)), x.form
            if isinstance(x, tuple | list):
                return type(x), *map(describe, x)
            if isinstance(x, dict):
                return dict, *map(describe, x.items())
            if isinstance(x, slice):
                return slice, describe((x.start, x.stop, x.step))
            # 1 equals 1.0, and 0.0 equals -0.0.
            is_inexact = isinstance(x, float | complex)
            return type(x), repr(x) if is_inexact else x.node.expr if type(x) is torch.SymInt else x

        key = node.target, describe(node.args), describe(node.kwargs)
        if any(x.writes != x.memory.writes for x in operands):
            raise IrregularError("a view is read after a write to its memory")
        if key not in self._numbers:
            self._numbers[key] = len(self._recordings)
            function = partial(_call, node, values, list(operands))
            inputs = [self._forms[x.form] for x in operands]
            self._recordings.append(self._recorder.record(function, inputs))
        self._uses[node] = Use(self._numbers[key], [x.slot for x in operands])
        return self._apply(self._uses[node], list(operands))

    def _apply(self, use: Use, operands: list[Variable]) -> Any:
        ops, results, writes = self._recordings[use.recording]
        slots = [*use.slots, *range(self._slots, self._slots + len(ops))]
        self._slots += len(ops)
        for new in writes:
            old = operands[new.memory]
            before = self._forms[old.form][0]
            strides = zip(before.shape, before.strides, new.layout.strides, strict=True)
            if old.is_view or any(size != 1 and a != b for size, a, b in strides):
                raise IrregularError("a view is written, or a write changes strides")
            old.slot, old.form = slots[new.slot], self._find_form(new.layout, new.requires_grad)
            old.writes = old.memory.writes = old.writes + 1
        memories = defaultdict(Memory, enumerate(x.memory for x in operands))

        def create(x: Any) -> Any:
            if not isinstance(x, Result):
                return x
            if x.is_input:
                return operands[x.memory]
            form, memory = self._find_form(x.layout, x.requires_grad), memories[x.memory]
            is_view = x.is_view or x.memory < len(operands)
            return Variable(slots[x.slot], form, memory, is_view, memory.writes)

        return create(results) if isinstance(results, Result) else map_aggregate(results, create)

    def describe(self) -> Iterator[str]:
        """All that `build` depends on but the lines of Python, and all that is known of sizes."""
        for op in (op for recording in self._recordings for op in recording.ops):
            yield repr((*op[1:3], _describe_target(op), map_aggregate(op.value, _describe_value)))
        yield repr([len(recording.ops) for recording in self._recordings])
        yield repr([(number, *slots) for number, slots in self._uses.values()])
        yield repr((self._forms, self._inputs, self._results, self.written))
        gpus = {layout.device for layout, _ in self._forms if layout.device.type == "cuda"}
        yield repr([torch.cuda.get_device_capability(x) for x in sorted(gpus, key=str)])
        env = self._shape_env
        yield repr([x.expr for x in env.guards])
        yield repr((env.backed_var_to_val, env.var_to_range))

    def build(self) -> GraphModule:
        """The graph that AOTAutograd would make."""
        module, graph = torch.nn.Module(), Graph()
        slots: list[Node] = []
        sizes: dict[Any, Node] = {}
        for placeholder, given in zip(self._placeholders, self._inputs, strict=True):
            slots.append(graph.placeholder(f"input{len(slots)}"))
            is_form = isinstance(given, int)
            value = self._recorder.examples[self._forms[given][0]] if is_form else given
            slots[-1].meta = _copy_place(placeholder) | {"val": value}

        def replace(own: list[Node], x: Any) -> Any:
            if not isinstance(x, torch.SymInt):
                return own[x.number] if isinstance(x, Slot) else x
            if (formula := formula_of(x)).is_Integer:
                return int(formula)
            if formula not in sizes:
                sizes[formula] = graph.call_function(_size)
                sizes[formula].meta["val"] = x
            return sizes[formula]

        for node, use in self._uses.items():
            own, place = [slots[n] for n in use.slots], _copy_place(node)
            for target, args, kwargs, value in self._recordings[use.recording].ops:
                name = f"op{len(slots)}"
                if isinstance(target, torch.Tensor):
                    module.register_buffer(name, target)
                    op = graph.create_node("get_attr", name)
                else:
                    args, kwargs = map_aggregate((args, kwargs), partial(replace, own))
                    op = graph.create_node("call_function", target, args, kwargs, name)
                op.meta = place | {"val": value}
                own.append(op)
                slots.append(op)
        graph.output(tuple(replace(slots, x) for x in self._results))
        # A GraphModule would write Python for its graph, which nothing runs.
        root = GraphModule(module, Graph())
        root._buffers, root._graph, graph.owning_module = module._buffers, graph, root
        return root


def _call(node: Node, values: dict[Node, Any], operands: list[Variable], *tensors: Any) -> Any:
    given = dict(zip(operands, tensors, strict=True))

    def replace(source: Node) -> Any:
        value = values[source]
        if isinstance(value, torch.Size):
            return value
        return map_aggregate(value, lambda x: given[x] if isinstance(x, Variable) else x)

    args, kwargs = map_arg((node.args, node.kwargs), replace)
    if node.op == "call_method":
        return getattr(args[0], str(node.target))(*args[1:], **kwargs)
    function: Callable[..., Any] = node.target
    return function(*args, **kwargs)


def _copy_place(node: Node) -> dict[str, Any]:
    return {key: node.meta[key] for key in ("stack_trace", "nn_module_stack") if key in node.meta}


def _describe_target(op: Op) -> object:
    if not isinstance(op.target, torch.Tensor):
        return str(op.target)
    with unset_fake_temporarily():
        return op.target.cpu().contiguous().view(-1).view(torch.uint8).tolist()


def _describe_value(x: Any) -> Any:
    return layout_of(x) if isinstance(x, torch.Tensor) else x


def trace(graph: Graph, examples: Sequence[Any]) -> Trace | None:
    """None if the graph is for AOTAutograd, which also reports whatever is wrong with it."""
    if len(graph.nodes) < LEAST_NODES:
        return None
    equate_layers(graph)
    try:
        return Trace(graph, examples)
    except Exception:
        return None
