"""Tidying an ATen graph before it is divided into kernels."""

import torch
from torch.fx import Graph, Node

from .checks import attach_assertions
from .nodes import bodies_of, control_of, kind_of, long_dims, tensor_inputs, value_of
from .parts import split_results
from .table import Kind, aten


def simplify(graph: Graph) -> None:
    """Drops what only tracing needed, and gives each result of an op a node of its own."""
    for node in graph.find_nodes(op="call_function", target=aten._assert_tensor_metadata.default):
        graph.erase_node(node)
    graph.eliminate_dead_code()
    for control in graph.nodes:
        if kind_of(control) == Kind.CONTROL and not control_of(control):
            _simplify_control(control)
    _pack_pieces(graph)
    split_results(graph)
    attach_assertions(graph)


def _simplify_control(control: Node) -> None:
    """Its results follow it at once, so that no kernel ends between them."""
    for body in bodies_of(control):
        simplify(body.graph)
        body.recompile()
    for result in list(control.users):
        control.append(result)


def _pack_pieces(graph: Graph) -> None:
    """What is assigned to a slice is traced with that slice's gaps, though nothing needs them."""
    scatters = (
        aten.select_scatter.default,
        aten.slice_scatter.default,
        aten.as_strided_scatter.default,
    )
    for node in graph.nodes:
        if node.target in scatters:
            base, piece = node.args[:2]
            is_private = piece is not base and len(piece.users) == 1
            if is_private and piece.target in (aten.copy.default, *scatters):
                piece.meta["val"] = value_of(piece).clone()


def untranspose_gradients(backward: Graph) -> None:
    """Autograd leaves the gradient of the keys transposed, which no reader of it wants."""
    output = backward.output_node()
    for gradient in output.all_input_nodes:
        base = gradient
        while kind_of(base) == Kind.VIEW and len(base.users) == 1:
            base = tensor_inputs(base)[0]
        dims = long_dims(value_of(gradient)) if base.target is aten.bmm.default else []
        if dims[:-2] + dims[:-3:-1] == sorted(dims) != dims:
            how = {"memory_format": torch.contiguous_format}
            with backward.inserting_before(output):
                copy = backward.call_function(aten.clone.default, (gradient,), how)
            copy.meta = gradient.meta | {"val": value_of(gradient).clone(**how)}
            output.replace_input_with(gradient, copy)
