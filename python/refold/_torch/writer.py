"""Writing the program that allocates tensors, launches kernels and runs what PyTorch keeps."""

import math
from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any, NamedTuple, TypeAlias

import sympy
import torch
from torch._C._dynamo.guards import _empty_strided_cpu
from torch.fx import Graph, GraphModule, Node
from torch.fx.graph import CodeGen
from torch.fx.graph_module import _forward_from_src
from torch.utils._sympy.printers import PythonPrinter

from .._compiler import Kernel
from .chains import Chain, Launch
from .function import extent_of
from .launch import Link, Temporary, create_chain, create_launch, describe_parameters
from .lowering import Support
from .memory import least_bytes, share_storages
from .nodes import OVERWRITES, dense_strides, hint, is_tensor, long_dims, size_of, value_of
from .partition import Segment
from .targets import Target

Boxed: TypeAlias = Callable[[list[Any]], Any]
"""It takes its arguments as one list, which it empties."""


def boxed(function: Boxed) -> Boxed:
    """Tells AOTAutograd that the arguments come as one list."""
    vars(function)["_boxed_call"] = True
    return function


class Program(NamedTuple):
    """A Python function that is yet to be made. All of it but its kernels can be pickled."""

    source: str
    globals: dict[str, Any]
    makers: dict[str, Callable[[], Any]]
    """Each makes a function that the program finds in its `self`."""
    constants: dict[str, Any]
    """What else it finds there."""
    kernels: dict[Kernel, tuple[str, Target]]
    """What each was compiled from."""
    has_failures: bool = False
    """Whether PyTorch runs ops whose kernel could not be compiled."""

    def link(self) -> Boxed:
        functions = {name: make() for name, make in self.makers.items()}
        # Holding the kernels keeps them among those in use.
        attributes = SimpleNamespace(**functions, **self.constants, kernels=[*self.kernels])
        return boxed(partial(_forward_from_src(self.source, self.globals), attributes))


class _Unpacking(CodeGen):  # type: ignore[misc]
    """Writes a `Boxed` function. FX's own takes its arguments one by one, which is slower."""

    def gen_fn_def(self, free_vars: list[str], *_: Any, **__: Any) -> str:
        names = ", ".join(x.partition(":")[0].strip() for x in free_vars if x != "self")
        return f"def forward(self, args_list):\n    [{names}] = args_list\n    args_list.clear()"


def _create_formula(source: str) -> Any:
    return eval(source, {"math": math, "torch": torch})


def _create_large_empty(is_private: bool) -> Callable[..., torch.Tensor]:
    return share_storages(is_private).empty


def find_symbols(graph: Graph) -> dict[sympy.Symbol, tuple[Node, int | None]]:
    """For each size that an input gives: that input, and its dimension unless it is the size."""
    found: dict[sympy.Symbol, tuple[Node, int | None]] = {}
    for node in graph.find_nodes(op="placeholder"):
        value = value_of(node)
        for dim, size in enumerate(value.shape) if is_tensor(node) else [(None, value)]:
            if (
                isinstance(size, torch.SymInt)
                and size.node.has_hint()
                and extent_of(size).is_Symbol
            ):
                found.setdefault(extent_of(size), (node, dim))
    return found


class Writer:
    """Builds the new graph. A view or a size is copied into it only when something needs it."""

    def __init__(
        self, old: Graph, symbols: dict[sympy.Symbol, tuple[Node, int | None]], support: Support
    ) -> None:
        self._graph, self._symbols, self._support = Graph(), symbols, support
        self._values = {
            node: self._graph.node_copy(node) for node in old.find_nodes(op="placeholder")
        }
        self._sizes: dict[sympy.Expr, Any] = {}
        self._makers: dict[str, Callable[[], Any]] = {}
        self._kernels: dict[Kernel, tuple[str, Target]] = {}

    def _call(self, make: Callable[[], Any], *arguments: Any) -> Node:
        """Calls the function that `make` will return."""
        name = f"call{len(self._makers)}"
        self._makers[name] = make
        return self._graph.call_module(name, arguments)

    def value(self, node: Node) -> Any:
        # A chain of views may be longer than Python lets a recursion be.
        stack = [node]
        while stack:
            last, value = stack[-1], value_of(stack[-1])
            if last in self._values:
                stack.pop()
            elif isinstance(value, torch.SymInt) and self._support.knows(value):
                self._values[last] = self.size(extent_of(value))
            elif missing := [x for x in last.all_input_nodes if x not in self._values]:
                stack += reversed(missing)
            else:
                self._values[last] = self._graph.node_copy(last, self._values.__getitem__)
        return self._values[node]

    def size(self, extent: sympy.Expr | int) -> Any:
        if isinstance(extent, int) or extent.is_Integer:
            return int(extent)
        if extent not in self._sizes:
            if extent.is_Symbol:
                node, dim = self._symbols[extent]
                size = self._values[node]
                size = size if dim is None else self._graph.call_method("size", (size, dim))
            else:
                symbols = sorted(extent.free_symbols, key=str)
                # Dynamo's guards spell sizes in the same way.
                source = f"lambda {', '.join(map(str, symbols))}: {PythonPrinter().doprint(extent)}"
                size = self._call(partial(_create_formula, source), *map(self.size, symbols))
            self._sizes[extent] = size
        return self._sizes[extent]

    def allocate(self, node: Node, segment: Segment) -> Node:
        if OVERWRITES in node.meta:
            return self._values.setdefault(node, self._values[node.meta[OVERWRITES]])
        like = value_of(node)
        extents = list(map(extent_of, like.shape))
        strides = dense_strides(extents, long_dims(like))
        # The stride of a unit dimension means nothing, but Dynamo's guards read it.
        for dim, stride in enumerate(like.stride()):
            strides.setdefault(
                dim, extent_of(stride) if self._support.knows(stride) else hint(stride)
            )
        layout = (
            tuple(map(self.size, extents)),
            tuple(self.size(strides[d]) for d in range(like.ndim)),
        )
        is_private = node in segment.private
        if like.device.type == "cpu" and size_of(node) * like.itemsize >= least_bytes(is_private):
            make = partial(_create_large_empty, is_private)
            self._values[node] = self._call(make, *layout, like.dtype)
        elif like.device.type == "cpu":
            empty = _empty_strided_cpu
            self._values[node] = self._graph.call_function(empty, (*layout, like.dtype))
        else:
            how = {"dtype": like.dtype, "device": like.device}
            self._values[node] = self._graph.call_function(torch.empty_strided, layout, how)
        return self._values[node]

    def launch(self, launch: Launch) -> None:
        segment, source, target, kernel = launch
        parameters = describe_parameters(list(map(value_of, source.inputs)))
        make = partial(create_launch, kernel, parameters, segment.device)
        arguments = (*map(self.value, source.inputs), *map(self.size, source.symbols))
        self._call(make, arguments, tuple(self.allocate(x, segment) for x in segment.outputs))
        self._kernels[kernel] = source.text, target

    def chain(self, chain: Chain) -> None:
        operands: dict[Any, int] = {}
        numbers = {node: ~n for n, node in enumerate(chain.buffers)}

        def position(value: Any) -> int:
            return operands.setdefault(value, len(operands))

        def describe(node: Node) -> Temporary:
            like = value_of(node)
            sizes = (self.size(extent_of(like.shape[dim])) for dim in long_dims(like))
            extents = [x if isinstance(x, int) else ~position(x) for x in sizes]
            return Temporary(chain.buffers[node], like.itemsize, extents)

        links = []
        for segment, source, target, kernel in chain.launches:
            arguments = [numbers.get(x) or position(self.value(x)) for x in source.inputs]
            arguments += (position(self.size(x)) for x in source.symbols)
            results = [
                numbers.get(x) or position(self.allocate(x, segment)) for x in segment.outputs
            ]
            parameters = describe_parameters(list(map(value_of, source.inputs)))
            links.append(Link(kernel, parameters, arguments, results))
            self._kernels[kernel] = source.text, target
        temporaries = list(map(describe, chain.buffers))
        self._call(partial(create_chain, links, temporaries), tuple(operands))

    def finish(self, module: GraphModule) -> Program:
        names = (node.target.partition(".")[0] for node in self._graph.find_nodes(op="get_attr"))
        constants = {name: getattr(module, name) for name in names}
        self._graph.set_codegen(_Unpacking())
        code = self._graph.python_code("self")
        return Program(code.src, code.globals, self._makers, constants, self._kernels)
