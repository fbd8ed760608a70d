"""Taking the roundings to halves out of a difference that has to cancel.

The gradient of a softmax is `P * (dP - D)`, and the compiler computes `D` as `rowsum(dO * O)`.
Where one weight is nearly 1, `D` nearly equals that weight's `dP`. Eager PyTorch sums the rounded
`dP`, so its rounding cancels too. It would not cancel with those of `O` and `D`, so all stay f32.
"""

from collections.abc import Collection
from typing import Any

import torch
from torch.fx import Node
from torch.fx.node import map_arg

from .nodes import is_tensor, kind_of, value_of
from .products import WIDE_PRODUCT, ZERO_AT_ONES
from .squares import PRODUCTS
from .table import Kind, aten

CAST = aten._to_copy.default


def is_half(node: Node) -> bool:
    return is_tensor(node) and value_of(node).dtype in (torch.float16, torch.bfloat16)


def _insert(before: Node, target: Any, *args: Any, **kwargs: Any) -> Node:
    with before.graph.inserting_before(before):
        node = before.graph.call_function(target, args, kwargs)
    value = target(*map_arg(args, value_of), **map_arg(kwargs, value_of))
    node.meta = before.meta | {"val": value}
    return node


def widen_product(product: Node) -> Node:
    """Splits a product of halves into its sum in f32, which is returned, and a rounding."""
    wide = _insert(product, WIDE_PRODUCT, *product.args)
    product.target, product.args, product.kwargs = CAST, (wide,), {"dtype": value_of(product).dtype}
    return wide


def _widen_map(node: Node, wide: dict[Node, Node]) -> Node:
    def operand(x: Node) -> Node:
        return wide.get(x) or (_insert(node, CAST, x, dtype=torch.float32) if is_half(x) else x)

    kwargs = {**node.kwargs, "dtype": torch.float32} if node.target is CAST else node.kwargs
    return _insert(node, node.target, *map_arg(node.args, operand), **map_arg(kwargs, operand))


def _has_wide_form(node: Node, wide: Collection[Node]) -> bool:
    """Whether it rounds an f32, or computes on values that are known in f32."""
    if node.target is CAST and value_of(node.args[0]).dtype == torch.float32:
        return True
    is_map = kind_of(node) in (Kind.VIEW, Kind.MAP) and node.target is not aten.view.dtype
    return is_map and any(x in wide for x in node.all_input_nodes)


def skip_roundings(nodes: Collection[Node]) -> None:
    """Those of `nodes` that convert halves to f32 get values that the others have not rounded."""
    wide: dict[Node, Node] = {}
    for node in sorted(nodes):
        if not is_half(node):
            if node.target is CAST and (source := node.args[0]) in wide:
                node.replace_input_with(source, wide[source])
        elif node.target in PRODUCTS:
            wide[node] = widen_product(node)
        elif _has_wide_form(node, wide):
            wide[node] = _widen_map(node, wide)


def cancel_whole_weights(terms: Node) -> None:
    """A weight that is all of its row gets a gradient of 0, as in eager PyTorch.

    `terms` may be a softmax's `dP * P`. That weight's `dP` and `D` are equal, but each is
    summed in an order of its own. A factor of 0 removes the difference, and keeps a NaN.
    """
    if terms.meta.get("original_aten") is not aten._softmax_backward_data.default:
        return
    # On a GPU the comparison makes the kernel spill, so there the difference remains.
    if not value_of(terms).is_cpu:
        return
    # As a half, a weight rounds to 1 while the others still count.
    weights = terms.args[1]
    while weights.target in (CAST, aten.alias.default, aten.detach.default, aten.clone.default):
        weights = weights.args[0]
    for difference in [x for x in terms.users if x.target is aten.sub.Tensor]:
        copy = _insert(difference, aten.sub.Tensor, *difference.args)
        difference.target, difference.args = ZERO_AT_ONES, (copy, weights)
