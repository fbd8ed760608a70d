"""Choosing what crosses from the forward call to the backward one.

That is inputs, results and the statistics of rows, and never a square. The backward graph gets
the square's formula instead, and the compiler decides how to compute it.
"""

from typing import Any

from torch._functorch.partitioners import min_cut_rematerialization_partition
from torch._prims_common import is_non_overlapping_and_dense_or_false
from torch.fx import Graph, GraphModule, Node
from torch.utils.checkpoint import CheckpointPolicy

from .decoding import find_decoding, fix_packed_widths
from .nodes import control_of, is_tensor, kind_of, reach, tensor_inputs, value_of
from .products import GIVEN_PRODUCT
from .random import SEED
from .squares import PRODUCTS, Squares, is_copy
from .table import Kind, aten
from .widening import cancel_whole_weights, is_half, skip_roundings, widen_product

REPEATED, OFFERED, ORIGIN = "refold_repeated", "refold_offered", "refold_origin"


def is_repeated(node: Node) -> bool:
    """Whether the other pass computes it too."""
    return REPEATED in node.meta


def is_offered(node: Node) -> bool:
    """Whether it is a result that the backward pass gets, though eager PyTorch does not save it."""
    return OFFERED in node.meta


def _may_be_derived(node: Node, squares: Squares) -> bool:
    """Whether the tier may compute it by another algorithm, and so round it otherwise.

    A pin would forbid that. So the backward pass gets the forward's result, even under a
    checkpoint. That is a statistic of each row, or the product of a square.
    """
    if kind_of(node) == Kind.CONTRACTION:
        return any(x in squares for x in tensor_inputs(node))
    return kind_of(node) == Kind.REDUCTION and value_of(node).is_floating_point()


def _squares_behind(node: Node, squares: Squares) -> set[Node]:
    return reach([node], lambda x: filter(squares.is_costly, tensor_inputs(x)))


def _find_backward(graph: Graph) -> set[Node]:
    tangents = [x for x in graph.find_nodes(op="placeholder") if "tangents" in str(x.target)]
    return reach(tangents, lambda x: x.users)


def _find_offers(graph: Graph, squares: Squares) -> list[tuple[Node, Node]]:
    """Pairs each backward sum over a square with the forward products of that square.

    That only matters if a square needs the sum, which would otherwise take a pass of its own.
    """

    def feeds_square(node: Node) -> bool:
        near = reach([node], lambda x: (y for y in x.users if kind_of(y) in (Kind.VIEW, Kind.MAP)))
        return any(map(squares.is_costly, near))

    backward = _find_backward(graph)
    products = {
        node: _squares_behind(node, squares)
        for node in graph.nodes
        if node.target in PRODUCTS and node not in backward and node not in squares
    }
    offers = []
    for total in graph.find_nodes(op="call_function", target=aten.sum.dim_IntList):
        terms = total.args[0]
        if total in backward and squares.is_costly(terms) and feeds_square(total):
            sources = _squares_behind(terms, squares)
            offers += [(total, x) for x, own in products.items() if not own.isdisjoint(sources)]
    return offers


def _widen_offers(graph: Graph, squares: Squares) -> bool:
    """Neither side of a sum in f32 is rounded to halves. Says whether the graph changed."""
    offers = [(x, y) for x, y in _find_offers(graph, squares) if is_half(y) and not is_half(x)]
    if not offers:
        return False
    behind = {x for total, _ in offers for x in _squares_behind(total.args[0], squares)}
    skip_roundings(behind & _find_backward(graph))
    for product in sorted({product for _, product in offers}):
        widen_product(product)
    for terms in sorted({total.args[0] for total, _ in offers}):
        cancel_whole_weights(terms)
    return True


def _offer_results(graph: Graph, squares: Squares) -> None:
    for total, product in _find_offers(graph, squares):
        terms = total.args[0]
        with graph.inserting_before(total):
            given = graph.call_function(GIVEN_PRODUCT, (terms, *product.args, product))
        given.meta, product.meta[OFFERED] = dict(terms.meta), True
        given.meta[ORIGIN] = given.name
        total.update_arg(0, given)


def _repeat_loops(graph: Graph, squares: Squares, returned: int) -> None:
    """The backward pass runs a loop again whose states are a square.

    All that only the gradient reads of that loop comes from this run, so that it is consistent.
    """
    results = graph.output_node().args[0][:returned]
    forward = reach((x for x in results if isinstance(x, Node)), lambda x: x.all_input_nodes)
    for loop in filter(None, {control_of(x) for x in graph.nodes if x in squares}):
        for node in loop, *(x for x in loop.users if x not in forward):
            node.meta["recompute"] = CheckpointPolicy.MUST_RECOMPUTE


def _repeat_picks(graph: Graph) -> None:
    """The matrices that tokens pick for a product are never copied, not even for a few tokens."""
    for target in aten.index.Tensor, aten.index_select.default:
        for pick in graph.find_nodes(op="call_function", target=target):
            copies = reach([pick], lambda x: filter(is_copy, x.users))
            is_factor = any(user.target is aten.bmm.default for x in copies for user in x.users)
            if is_factor and value_of(pick.args[0]).ndim > 2:
                for node in copies:
                    node.meta["recompute"] = CheckpointPolicy.MUST_RECOMPUTE


def _repeat_decodings(graph: Graph) -> None:
    """The backward product decodes narrow weights itself, so only codes and scales cross."""
    products = (x for x in graph.nodes if kind_of(x) == Kind.CONTRACTION)
    for factor in {x for product in products for x in tensor_inputs(product)}:
        for node in find_decoding(factor):
            if node.meta.get("recompute") != CheckpointPolicy.MUST_SAVE:
                node.meta["recompute"] = CheckpointPolicy.MUST_RECOMPUTE


def _repeat_pieces(graph: Graph) -> None:
    """What is assigned to a slice has that slice's gaps, so no kernel could return it."""
    for piece in graph.find_nodes(op="call_function", target=aten.copy.default):
        if not is_non_overlapping_and_dense_or_false(value_of(piece)):
            piece.meta["recompute"] = CheckpointPolicy.MUST_RECOMPUTE


def _mark_repeats(forward: Graph, backward: Graph) -> None:
    """Marks what both passes compute."""
    again = {
        node.meta.get(ORIGIN): node for node in backward.nodes if kind_of(node) and is_tensor(node)
    }
    for node in forward.nodes:
        if kind_of(node) not in (None, Kind.VIEW) and (twin := again.get(node.meta.get(ORIGIN))):
            node.meta[REPEATED] = twin.meta[REPEATED] = True


def divide(joint: GraphModule, inputs: Any, **how: Any) -> tuple[GraphModule, GraphModule]:
    """Keeps the squares from crossing, and leaves the rest to PyTorch."""
    backward_nodes = _find_backward(joint.graph)
    fix_packed_widths(x for x in joint.graph.nodes if x not in backward_nodes)
    placeholders = joint.graph.find_nodes(op="placeholder")
    weights = [placeholders[n] for n in how.get("static_lifetime_input_indices") or ()]
    squares = Squares(joint.graph, weights, guards=True)
    if _widen_offers(joint.graph, squares):
        squares = Squares(joint.graph, weights, guards=True)
    for node in filter(is_tensor, joint.graph.nodes):
        node.meta[ORIGIN] = node.name
        if node in squares and node.meta.get("recompute") != CheckpointPolicy.MUST_SAVE:
            node.meta["recompute"] = CheckpointPolicy.MUST_RECOMPUTE
        elif node.target is SEED or _may_be_derived(node, squares):
            node.meta["recompute"] = CheckpointPolicy.MUST_SAVE
    _repeat_loops(joint.graph, squares, how["num_fwd_outputs"])
    _repeat_picks(joint.graph)
    _repeat_decodings(joint.graph)
    _repeat_pieces(joint.graph)
    _offer_results(joint.graph, squares)
    forward, backward = min_cut_rematerialization_partition(joint, inputs, **how)
    _mark_repeats(forward.graph, backward.graph)
    return forward, backward
