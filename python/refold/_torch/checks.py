"""Conditions on data that a kernel checks, where eager PyTorch raises an error."""

from collections.abc import Callable

import torch
from torch.fx import Graph

from .function import Body, Function, Index, Shape, Tensor
from .nodes import is_tensor, kind_of, value_of
from .scalars import Scalar
from .table import Context, Kind, aten, rule


def require(
    function: Function, shape: Shape, holds: Callable[[Body, Index], Scalar], otherwise: str
) -> None:
    """The call fails with the message `otherwise`, unless the condition holds all over `shape`."""
    everywhere = function.reduce((), shape, lambda body, _, at: holds(body, at), ("min", True))
    flag = function.let(f"tensor.extract {everywhere.name}[] : {everywhere.type}")
    escaped = "".join(f"\\{byte:02x}" for byte in otherwise.encode(errors="replace"))
    function.lines.append(f'cf.assert {flag}, "{escaped}"')


def _check(x: torch.Tensor, condition: torch.Tensor, message: str) -> torch.Tensor:
    aten._assert_async.msg(condition, message)
    return x.clone()


torch.library.custom_op("refold::checked", _check, mutates_args=()).register_fake(
    lambda x, *_: x.clone()
)
CHECKED = torch.ops.refold.checked.default


@rule(Kind.MAP, CHECKED)
def checked(context: Context, x: Tensor, condition: Tensor, message: str) -> Tensor:
    def holds(body: Body, at: Index) -> Scalar:
        return body.load(condition, at).to(torch.bool)

    require(context.function, condition.shape, holds, message)
    return x


def attach_assertions(graph: Graph) -> None:
    """A kernel only computes what has a result. So the next map carries each assertion."""
    for assertion in graph.find_nodes(op="call_function", target=aten._assert_async.msg):
        condition, carrier = assertion.args[0], assertion.next
        while carrier.op != "output" and not (kind_of(carrier) == Kind.MAP and is_tensor(carrier)):
            carrier = carrier.next
        if carrier.op == "output" or value_of(carrier).device != value_of(condition).device:
            continue
        with graph.inserting_after(carrier):
            copy = graph.call_function(CHECKED, (carrier, *assertion.args))
        copy.meta = assertion.meta | {"val": value_of(carrier)}
        carrier.replace_all_uses_with(copy, lambda user, copy=copy: user is not copy)
        graph.erase_node(assertion)
