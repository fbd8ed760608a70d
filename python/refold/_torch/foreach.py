"""The `_foreach` ops of optimizers, as one op for each tensor."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch

from .table import aten

PLAIN = (
    "abs add clamp_max clamp_min copy div exp lerp log mul neg pow reciprocal rsqrt sign sqrt sub"
)
SINGLE_OPS: dict[str, Callable[..., Any]] = {
    **{name: getattr(aten, name) for name in PLAIN.split()},
    "addcdiv": lambda x, a, b, value=1: aten.addcdiv(x, a, b, value=value),
    "addcmul": lambda x, a, b, value=1: aten.addcmul(x, a, b, value=value),
    "maximum": aten.clamp_min,
    "minimum": aten.clamp_max,
    "norm": lambda x, ord=2, dtype=None: torch.linalg.vector_norm(x, ord, dtype=dtype),
    "zero": torch.zeros_like,
}
# Their tensor holds a number for each member of the lists.
LEFT_WHOLE = aten._foreach_addcdiv.Tensor, aten._foreach_addcmul.Tensor


def _each(op: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    lengths = {len(arg) for arg in args if isinstance(arg, list | tuple)}
    if len(lengths) != 1:
        return NotImplemented
    return [
        op(*(arg[n] if isinstance(arg, list | tuple) else arg for arg in args), **kwargs)
        for n in range(*lengths)
    ]


def foreach_decompositions() -> dict[Any, Any]:
    table = {}
    for name, single in SINGLE_OPS.items():
        packet = getattr(aten, f"_foreach_{name}")
        for op in (getattr(packet, overload) for overload in packet.overloads()):
            if not op._schema.is_mutable and op not in LEFT_WHOLE:
                table[op] = partial(_each, single)
    return table
