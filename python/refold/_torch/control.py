"""Loops and branches, whose bodies are graphs of their own."""

from collections.abc import Sequence
from typing import Any

import torch
from torch.fx import GraphModule
from torch.utils._pytree import tree_leaves

from .constants import find_literals
from .function import Extent, Function, Tensor, names_of, shape_of, types_of
from .lowering import lower_constant, lower_node
from .nodes import bodies_of, is_tensor, value_of
from .scalars import UnsupportedError
from .table import Context, Kind, rule

SCAN = torch.ops.higher_order.scan
WHILE, COND = torch.ops.higher_order.while_loop, torch.ops.higher_order.cond


def _call(function: Function, body: GraphModule, arguments: Sequence[Any]) -> list[Any]:
    """Writes the ops of `body`, and returns its results. An absent gradient is None."""
    values = dict(zip(body.graph.find_nodes(op="placeholder"), arguments, strict=True))
    values |= {node: lower_constant(function, x) for node, x in find_literals(body).items()}
    for node in filter(is_tensor, body.graph.nodes):
        if node.op == "call_function":
            lower_node(function, node, values)
        elif node not in values:
            raise UnsupportedError("its body has a large constant")
    return [x and values[x] for x in tree_leaves(body.graph.output_node().args[0])]


def _test(function: Function, flag: Any) -> str:
    if not isinstance(flag, Tensor):
        raise UnsupportedError("its condition is no tensor")
    truth = function.map((), lambda body, _: body.load(flag, flag.shape).to(torch.bool))
    return function.let(f"tensor.extract {truth.name}[] : {truth.type}")


def _like(value: torch.Tensor) -> Tensor:
    return Tensor("", shape_of(value.shape), value.dtype)


@rule(Kind.CONTROL, SCAN)
def scan(
    context: Context,
    _: object,
    inits: Sequence[Tensor],
    series: Sequence[Tensor],
    constants: Sequence[Any],
) -> list[Any]:
    function, (body,), count = context.function, bodies_of(context.node), len(inits)
    stacks = value_of(context.node)[count:]
    outputs = [function.empty(shape_of(x.shape), x.dtype, [0]) for x in stacks if x is not None]

    def advance(step: Extent, carried: Sequence[Tensor]) -> list[Tensor]:
        slices = [function.move(x, x.shape[1:], lambda at: (step, *at)) for x in series]
        results = _call(function, body, [*carried[:count], *slices, *constants])
        entries = zip(carried[count:], filter(None, results[count:]), strict=True)
        return [*results[:count], *(function.insert(x, y, 0, step) for x, y in entries)]

    results = function.loop(series[0].shape[0], [*inits, *outputs], advance)
    filled = (function.move(x, x.shape, tuple) for x in results[count:])
    return [*results[:count], *(None if x is None else next(filled) for x in stacks)]


@rule(Kind.CONTROL, WHILE)
def while_loop(
    context: Context, _: object, __: object, inits: Sequence[Tensor], constants: Sequence[Any]
) -> list[Tensor]:
    function, (test, body), types = context.function, bodies_of(context.node), types_of(inits)
    results, before, after = (function.fresh(role, inits) for role in ("v", "before", "after"))
    pairs = ", ".join(f"{x.name} = {y.name}" for x, y in zip(before, inits, strict=True))
    with function.region(f"{names_of(results)} = scf.while ({pairs}) : ({types}) -> ({types}) {{"):
        flag = _test(function, _call(function, test, [*before, *constants])[0])
        function.lines.append(f"scf.condition({flag}) {names_of(before)} : {types}")
    with function.region(f"do {{ ^step({', '.join(f'{x.name}: {x.type}' for x in after)}):"):
        following = _call(function, body, [*after, *constants])
        function.lines.append(f"scf.yield {names_of(following)} : {types}")
    return results


@rule(Kind.CONTROL, COND)
def cond(context: Context, flag: Any, _: object, __: object, operands: Sequence[Any]) -> list[Any]:
    function, values = context.function, value_of(context.node)
    test = _test(function, flag)
    results = function.fresh("v", [_like(x) for x in values if x is not None])
    heads = f"{names_of(results)} = scf.if {test} -> ({types_of(results)}) {{", "else {"
    for head, body in zip(heads, bodies_of(context.node), strict=True):
        with function.region(head):
            own = list(filter(None, _call(function, body, operands)))
            function.lines.append(f"scf.yield {names_of(own)} : {types_of(own)}")
    tensors = iter(results)
    return [None if x is None else next(tensors) for x in values]
