"""Recurrences that are written as loops over time, and the layers of models that have one."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch._higher_order_ops.scan import scan
from torch.nn import functional

from bench.delta_rule import delta_by_chunks, delta_step, over_time
from bench.formulas import Formula
from bench.hand_written import calling
from bench.mixers import create_mixer
from bench.peers import Peer, eager, inductor
from bench.race import Contest, by_refold
from bench.training import with_gradients

Draw = Callable[[], tuple[Formula, list[torch.Tensor]]]


@dataclass(frozen=True)
class Recurrent:
    name: str
    draw: Draw
    multiply_adds: int
    """In the forward pass. For a layer, only those of its weights."""
    peers: Mapping[str, Peer]
    """The first also gives the right values."""
    trains: bool = False

    def prepare(self) -> Contest:
        (formula, tensors), peers = self.draw(), self.peers
        backend: Peer = by_refold
        oracle = next(iter(peers.values()))
        expected: Any = oracle(formula, *tensors)()
        if self.trains:
            tensors.append(torch.randn(expected.shape))
            expected = tuple(x.numpy() for x in with_gradients(oracle)(formula, *tensors)())
            peers = {name: with_gradients(peer) for name, peer in peers.items()}
            backend = with_gradients(by_refold)
        return Contest(
            self.name,
            formula,
            tensors,
            expected if self.trains else expected.numpy(),
            self.multiply_adds * (3 if self.trains else 1),
            peers,
            {},
            backend=backend,
            tolerance=1e-3,
        )


def delta_rule(heads: int, length: int, depth: int) -> list[Recurrent]:
    def formula(_: object, *series: torch.Tensor) -> torch.Tensor:
        return over_time(delta_step, series[0].new_zeros(heads, depth, depth), *series)

    def draw() -> tuple[Formula, list[torch.Tensor]]:
        (q, k, v), (gate, rate) = (
            torch.randn(3, heads, length, depth),
            torch.randn(2, heads, length),
        )
        gates = functional.logsigmoid(gate) / 16, rate.sigmoid()
        return formula, [q, functional.normalize(k, dim=-1), v, *gates]

    name, products = f"delta-rule-{depth}", 3 * heads * length * depth**2
    by_hand = calling("PyTorch, chunked by hand", delta_by_chunks) | {
        "Inductor, chunked by hand": lambda _, *x: inductor(lambda _, *y: delta_by_chunks(*y), *x)
    }
    return [
        Recurrent(name, draw, products, by_hand | {"Inductor": inductor}),
        Recurrent(f"train-{name}", draw, products, by_hand, trains=True),
    ]


def lstm(batch: int = 16, length: int = 512, width: int = 256) -> Recurrent:
    def formula(_: object, x: Any, w_x: Any, w_h: Any, bias: Any) -> torch.Tensor:
        def step(state: Sequence[Any], x: Any) -> Any:
            i, f, g, o = (x @ w_x.T + state[0] @ w_h.T + bias).chunk(4, -1)
            c = f.sigmoid() * state[1] + i.sigmoid() * g.tanh()
            h = o.sigmoid() * c.tanh()
            return (h, c), h.clone()

        y: torch.Tensor = scan(step, (torch.zeros_like(x[0]), torch.zeros_like(x[0])), x)[1]
        return y

    def by_library(_: object, x: Any, *weights: torch.Tensor) -> Callable[[], Any]:
        layer = torch.nn.LSTM(width, width).requires_grad_(False)
        for own, given in zip(layer.parameters(), [*weights, 0 * weights[-1]], strict=True):
            own.copy_(given)
        return lambda: layer(x)[0]

    def draw() -> tuple[Formula, list[torch.Tensor]]:
        weights = torch.randn(2, 4 * width, width) / width**0.5
        return formula, [torch.randn(length, batch, width), *weights, torch.randn(4 * width)]

    return Recurrent("lstm", draw, 8 * batch * length * width**2, {"nn.LSTM": by_library})


def mixer(name: str, weights: int, length: int = 1024, width: int = 256) -> Recurrent:
    def draw() -> tuple[Formula, list[torch.Tensor]]:
        layer = create_mixer(name, width)
        return lambda _, x: layer(x), [torch.randn(1, length, width)]

    peers: dict[str, Peer] = {"PyTorch eager": eager, "Inductor": inductor}
    return Recurrent(f"mixer-{name}", draw, weights * length * width**2, peers)


RECURRENCES = [
    *delta_rule(4, 4096, 64),
    *delta_rule(4, 2048, 128),
    lstm(),
    *map(mixer, ("mamba", "mamba-2", "qwen3-next"), (6, 6, 5)),
]
