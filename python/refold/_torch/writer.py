"""Writing the program that allocates tensors, launches kernels and runs what PyTorch keeps."""

from typing import Any

import sympy
import torch
from torch._C._dynamo.guards import _empty_strided_cpu
from torch.fx import Graph, GraphModule, Node, Proxy
from torch.fx.graph import _BoxedCodeGen
from torch.fx.proxy import GraphAppendingTracer
from torch.utils._sympy.interp import sympy_interp
from torch.utils._sympy.reference import PythonReferenceAnalysis

from .factors import extent_of
from .lowering import Source, Support
from .memory import LARGE_BYTES, empty_large
from .nodes import dense_strides, hint, is_tensor, long_dims, size_of, value_of
from .partition import Segment
from .program import Launch, Program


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
        self._launches: dict[str, Launch] = {}

    def value(self, node: Node) -> Any:
        if node not in self._values:
            value = value_of(node)
            if isinstance(value, torch.SymInt) and self._support.knows(value):
                return self.size(extent_of(value))
            self._values[node] = self._graph.node_copy(node, self.value)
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
                tracer = GraphAppendingTracer(self._graph)
                known = {x: Proxy(self.size(x), tracer) for x in extent.free_symbols}
                size = sympy_interp(PythonReferenceAnalysis, known, extent).node
            self._sizes[extent] = size
        return self._sizes[extent]

    def allocate(self, node: Node) -> Node:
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
        if like.device.type == "cpu":
            is_large = size_of(node) * like.dtype.itemsize >= LARGE_BYTES
            empty = empty_large if is_large else _empty_strided_cpu
            self._values[node] = self._graph.call_function(empty, (*layout, like.dtype))
        else:
            how = {"dtype": like.dtype, "device": like.device}
            self._values[node] = self._graph.call_function(torch.empty_strided, layout, how)
        return self._values[node]

    def launch(self, segment: Segment, source: Source) -> None:
        name = f"launch{len(self._launches)}"
        orders = [long_dims(value_of(node)) for node in source.inputs]
        self._launches[name] = Launch(source.text, value_of(segment.outputs[0]).device, orders)
        arguments = (*map(self.value, source.inputs), *map(self.size, source.symbols))
        self._graph.call_module(name, (arguments, tuple(map(self.allocate, segment.outputs))))

    def finish(self, module: GraphModule, falls_back: bool) -> Program:
        names = (node.target.partition(".")[0] for node in self._graph.find_nodes(op="get_attr"))
        constants = {name: getattr(module, name) for name in names}
        self._graph.set_codegen(_BoxedCodeGen())
        code = self._graph.python_code("self")
        return Program(code.src, code.globals, constants, self._launches, falls_back)
