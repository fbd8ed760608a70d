"""The gated delta rule in PyTorch, as a step and by chunks. Both benchmarks race the two."""

from collections.abc import Callable
from typing import Any

import torch
from torch._higher_order_ops.scan import scan

CHUNK = 64


def over_time(step: Callable[..., Any], state: Any, *series: torch.Tensor) -> torch.Tensor:
    """The steps are the second dimension of each series, and of the result."""
    y: torch.Tensor = scan(lambda s, x: step(s, *x), state, [x.transpose(0, 1) for x in series])[1]
    return y.transpose(0, 1)


def delta_step(s: Any, q: Any, k: Any, v: Any, log_gate: Any, rate: Any) -> Any:
    s = s * log_gate.exp()[:, None, None]
    s = s + k[:, :, None] * (rate[:, None] * (v - (k[:, None] @ s)[:, 0]))[:, None]
    return s, (q[:, :, None] * s).sum(1)


def delta_by_chunks(*series: Any) -> Any:
    """The chunked algorithm of Yang, Kautz and Hatamizadeh (2025)."""
    q, k, v, log_gate, rate = (x.unflatten(1, (-1, CHUNK)) for x in series)
    total, rate = log_gate.cumsum(-1)[..., None], rate[..., None]
    between, last = (total - total.mT).tril().exp().tril(), total[:, :, -1:]
    solved = torch.linalg.solve_triangular(
        rate * k @ k.mT * between,
        rate * torch.cat([v, k * total.exp()], -1),
        upper=False,
        unitriangular=True,
    )
    chunks = solved, q * total.exp(), q @ k.mT * between, (k * (last - total).exp()).mT, last.exp()
    state, rows, width = q.new_zeros(len(q), q.shape[-1], v.shape[-1]), [], v.shape[-1]
    for own, queries, scores, keys, kept in zip(*(x.unbind(1) for x in chunks), strict=True):
        written = own[..., :width] - own[..., width:] @ state
        rows.append(torch.baddbmm(queries @ state, scores, written))
        state = torch.baddbmm(state * kept, keys, written)
    return torch.cat(rows, 1)
