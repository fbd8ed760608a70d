"""Putting a kernel's remarks at the user's lines."""

from torch.fx import Node

from .._compiler import Kernel
from .._explanation import Explanation, Finding
from .._remarks import Remark
from .lowering import Source
from .nodes import place_of, tensor_inputs
from .squares import Squares
from .stored import explain_remark
from .table import aten

LAYER_OPS = aten.mm.default, aten.addmm.default, aten.sum.dim_IntList
"""Those of linear layers and norms."""


def _is_minor(remark: Remark, node: Node | None, squares: Squares) -> bool:
    """Scalar algebra changes no algorithm, and nobody expects one for a plain layer."""
    if remark.member != "online-softmax" or remark.verdict == "applied" or not node:
        return remark.member == "float-algebra"
    return node.target in LAYER_OPS and not any(
        squares.is_costly(x) and squares.is_far(x) for x in tensor_inputs(node)
    )


def record_remarks(
    kernel: Kernel, source: Source, squares: Squares, explanation: Explanation
) -> None:
    explanation.kernels.append(source.text)
    # The squares that recompute takes have been past the members before it, which is no news.
    is_settled = any(x.member == "recompute" and x.verdict == "applied" for x in kernel.remarks)
    for remark in kernel.remarks:
        node = source.origins.get(remark.line)
        if remark.member == "stored":
            explanation.stored += explain_remark(remark, node, squares)
            continue
        finding = Finding(place_of(node) if node else "<unknown>", remark.member, remark.text)
        applied = remark.verdict == "applied"
        is_expected = remark.member == "prefix-scan" and any(
            x.subject == remark.member for x in explanation.derived
        )
        (explanation.derived if applied else explanation.declined).append(finding)
        if _is_minor(remark, node, squares) or (is_settled and not applied and not is_expected):
            explanation.minor.add(finding)
