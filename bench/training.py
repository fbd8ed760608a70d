"""Training steps: a formula's result, and the gradient of each of its float inputs."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import torch

from bench import workloads
from bench.figures import TOLERANCE
from bench.formulas import Formula, Library, causal, soft_cap, softmax
from bench.front_ends import jax_step, through_jax_grad
from bench.hand_written import banded_sdpa, chunked_attention, sdpa, sdpa_by_documents
from bench.in_torch import TORCH
from bench.peers import Peer, Run, eager, inductor, xla
from bench.race import Contest, by_refold
from bench.workloads import Workload, attention, recurrence


def with_gradients(peer: Peer) -> Peer:
    """Makes a peer in PyTorch take a step. The last tensor is the gradient of the result."""

    def prepare(formula: Formula, *tensors: torch.Tensor) -> Run:
        *given, seed = tensors
        inputs = [x.detach().requires_grad_(x.is_floating_point()) for x in given]
        learned = [x for x in inputs if x.requires_grad]
        with torch.enable_grad():
            forward = peer(formula, *inputs)

        def step() -> tuple[torch.Tensor, ...]:
            with torch.enable_grad():
                y = forward()
            return y.detach(), *torch.autograd.grad(y, learned, seed)

        return step

    return prepare


def xla_step(formula: Formula, *tensors: torch.Tensor) -> Run:
    return xla(lambda _, *arrays: jax_step(formula, *arrays), *tensors)


@dataclass(frozen=True)
class Training:
    name: str
    formula: Formula
    draw: Callable[[], list[torch.Tensor]]
    multiply_adds: int
    """In the forward pass. Each product there takes two more in the backward pass."""
    hand_written: Mapping[str, Peer] = field(default_factory=dict)
    """The first also finds the right values in f64, for which the formula needs much memory."""
    in_jax: bool = False
    """Whether `jax.grad` writes the program that stands for Refold."""
    tolerance: float = TOLERANCE

    def prepare(self) -> Contest:
        inputs = self.draw()
        wide = [x.double() if x.is_floating_point() else x for x in inputs]
        oracle = next(iter(self.hand_written.values()), eager)
        seed = torch.randn(oracle(self.formula, *inputs)().shape)
        exact = with_gradients(oracle)(self.formula, *wide, seed.double())()
        in_torch: dict[str, Peer] = {"PyTorch eager": eager, "Inductor": inductor}
        peers = {name: with_gradients(x) for name, x in {**in_torch, **self.hand_written}.items()}
        return Contest(
            self.name,
            self.formula,
            [*inputs, seed],
            tuple(x.numpy() for x in exact),
            3 * self.multiply_adds,
            peers | ({"XLA": xla_step} if self.in_jax else {}),
            {"Refold": through_jax_grad} if self.in_jax else {},
            backend=with_gradients(by_refold),
            forward=lambda formula, *_: by_refold(formula, *inputs),
            tolerance=self.tolerance,
        )


def normal(*shapes: tuple[int, ...]) -> list[torch.Tensor]:
    return [torch.randn(shape) for shape in shapes]


def trained(row: Workload) -> Training:
    name = f"train-{row.name.removeprefix('attention-')}"
    draw = partial(normal, *row.shapes)
    return Training(name, row.formula, draw, row.multiply_adds, row.hand_written)


def documents(lengths: Sequence[int], heads: int = 4, depth: int = 64) -> Training:
    """Causal attention within each of the documents that are packed into one sequence."""

    def formula(lib: Library, q: Any, k: Any, v: Any, owners: Any) -> Any:
        j = lib.count(owners, 0)
        sees = causal(j[:, None], j[None, :]) & (owners[:, None] == owners[None, :])
        s = q @ k.swapaxes(-1, -2) / math.sqrt(depth)
        return softmax(lib, lib.array.where(sees, s, -math.inf)) @ v

    def draw() -> list[torch.Tensor]:
        owners = torch.arange(len(lengths)).repeat_interleave(torch.tensor(lengths))
        return [*normal(*[(1, heads, len(owners), depth)] * 3), owners]

    products = heads * depth * sum(n * (n + 1) for n in lengths)
    return Training("train-documents", formula, draw, products, sdpa_by_documents(lengths))


def cross_entropy(tokens: int = 2048, words: int = 32000, width: int = 256) -> Training:
    def formula(_: Library, h: Any, w: Any, labels: Any) -> Any:
        return TORCH.nn.cross_entropy(h @ w.T, labels)

    def draw() -> list[torch.Tensor]:
        h, w = normal((tokens, width), (words, width))
        return [h, w / math.sqrt(width), torch.randint(words, (tokens,))]

    return Training("train-cross-entropy", formula, draw, tokens * words * width)


def contrastive(pairs: int = 8192, width: int = 64) -> Training:
    """CLIP's loss: each image picks its caption, and each caption its image."""

    def formula(lib: Library, images: Any, captions: Any) -> Any:
        s, own = images @ captions.T / math.sqrt(width), lib.count(images, 0)
        return (TORCH.nn.cross_entropy(s, own) + TORCH.nn.cross_entropy(s.T, own)) / 2

    draw = partial(normal, (pairs, width), (pairs, width))
    return Training("train-contrastive", formula, draw, pairs**2 * width)


def attentions(length: int = 2048) -> list[Training]:
    sized = partial(attention, queries=length, keys=length)
    plain = trained(sized("causal", sdpa(causal=True), sees=causal))
    return [
        trained(sized("full", sdpa())),
        plain,
        replace(plain, name="train-jax-grad-causal", in_jax=True),
        trained(sized("window", banded_sdpa(256), sees=workloads.last_256)),
        trained(sized("softcap", {}, sees=causal, rescore=soft_cap)),
    ]


def recurrences(shape: tuple[int, int, int] = (4, 4096, 64)) -> list[Training]:
    sized = partial(recurrence, shape=shape)
    return [
        trained(sized("linear-attention", workloads.linear_attention, chunked_attention)),
        trained(sized("mamba-2", workloads.mamba, workloads.chunked_mamba, shape[:2])),
    ]


TRAINING = [
    *attentions(),
    documents([610, 1420, 75, 380, 960, 210, 441]),
    *recurrences(),
    cross_entropy(),
    contrastive(),
]
