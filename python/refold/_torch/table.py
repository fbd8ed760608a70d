"""The table from ATen's ops to ours. The modules that `__init__.py` imports fill it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, NamedTuple, TypeAlias, TypeVar

import torch

from .function import Function, Shape, Tensor, shape_of

aten, prims = torch.ops.aten, torch.ops.prims


class Kind(Enum):
    VIEW = auto()
    MAP = auto()
    REDUCTION = auto()
    CONTRACTION = auto()
    CONTROL = auto()
    """A loop or a branch, or one of its results."""


@dataclass(frozen=True)
class Context:
    """What a rule gets beside the arguments of its op."""

    function: Function
    node: torch.fx.Node

    @property
    def dtype(self) -> torch.dtype:
        dtype: torch.dtype = self.node.meta["val"].dtype
        return dtype

    @property
    def shape(self) -> Shape:
        return shape_of(self.node.meta["val"].shape)


Lowering: TypeAlias = Callable[..., Tensor | Sequence[Tensor]]
AnyLowering = TypeVar("AnyLowering", bound=Lowering)


class Rule(NamedTuple):
    kind: Kind
    lower: Lowering


RULES: dict[Any, Rule] = {}


def rule(kind: Kind, *ops: Any) -> Callable[[AnyLowering], AnyLowering]:
    """Enters a function of a `Context` and the op's arguments. A packet means all overloads."""

    def enter(lower: AnyLowering) -> AnyLowering:
        RULES.update(dict.fromkeys(ops, Rule(kind, lower)))
        return lower

    return enter


def find_rule(target: Any) -> Rule | None:
    return RULES.get(target) or RULES.get(getattr(target, "overloadpacket", None))
