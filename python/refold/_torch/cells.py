"""PyTorch's recurrent cells as their formulas. On a GPU each would be an opaque op."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.fx import Node
from torch.nn.functional import linear
from torch.utils._pytree import tree_leaves, tree_map_only

from .nodes import example_of


def _gru(
    x: Tensor, h: Tensor, wi: Tensor, wh: Tensor, bi: Tensor | None = None, bh: Tensor | None = None
) -> Tensor:
    given, kept = linear(x, wi, bi).chunk(3, -1), linear(h, wh, bh).chunk(3, -1)
    reset, update = ((given[n] + kept[n]).sigmoid() for n in range(2))
    new = (given[2] + reset * kept[2]).tanh()
    return new + update * (h - new)


def _lstm(
    x: Tensor,
    state: Sequence[Tensor],
    wi: Tensor,
    wh: Tensor,
    bi: Tensor | None = None,
    bh: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    enter, keep, new, show = (linear(x, wi, bi) + linear(state[0], wh, bh)).chunk(4, -1)
    cell = keep.sigmoid() * state[1] + enter.sigmoid() * new.tanh()
    return show.sigmoid() * cell.tanh(), cell


CELLS: dict[str, Callable[..., Any]] = {"gru_cell": _gru, "lstm_cell": _lstm}


def _run_cell(name: str, dtype: torch.dtype, *args: Any) -> Any:
    """Autocast converts all the arguments of a cell, and not only those of its products."""
    return CELLS[name](*tree_map_only(Tensor, lambda x: x.to(dtype), args))


def spell_out_cell(node: Node) -> None:
    if node.target in (torch.gru_cell, torch.lstm_cell) and not node.kwargs:
        result = tree_leaves(example_of(node))[0]
        if result.is_cuda:
            node.target, node.args = _run_cell, (node.target.__name__, result.dtype, *node.args)
