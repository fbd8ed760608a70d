"""Training steps of whole models."""

import math
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any

import torch
import transformers
from torch.nn import functional
from torch.utils.flop_counter import FlopCounterMode

from bench.formulas import Formula, causal
from bench.hand_written import calling
from bench.in_torch import TORCH
from bench.models import pretrained
from bench.peers import Peer, Run, inductor
from bench.race import Contest
from bench.training import Training
from bench.workloads import attention


def weight(*shape: int) -> torch.Tensor:
    """Keeps the scale of what it is applied to. The outputs are the first axis."""
    return torch.randn(shape) / math.sqrt(math.prod(shape[1:]))


def gpt(
    batch: int = 2, length: int = 1024, width: int = 256, layers: int = 4, words: int = 8192
) -> Training:
    """A decoder with RMS norms, SwiGLU and tied embeddings. Its weights are inputs."""
    depth, hidden = 64, 3 * width
    plain = attention("causal", {}, heads=width // depth, queries=length, keys=length, sees=causal)
    shapes = [(3 * width, width), (width, width), (2 * hidden, width), (width, hidden)]

    def norm(x: Any) -> Any:
        return functional.rms_norm(x, [width], eps=1e-6)

    def loss(attend: Callable[..., Any], text: Any, embeddings: Any, *weights: Any) -> Any:
        x = functional.embedding(text[:, :-1], embeddings)
        for first in range(0, len(weights), len(shapes)):
            split, mix, up, down = weights[first : first + len(shapes)]
            heads = functional.linear(norm(x), split).view(batch, length, -1, depth).transpose(1, 2)
            y = attend(*heads.chunk(3, 1)).transpose(1, 2).reshape(x.shape)
            x = x + functional.linear(y, mix)
            gates, units = functional.linear(norm(x), up).split(hidden, -1)
            x = x + functional.linear(functional.silu(gates) * units, down)
        logits = functional.linear(norm(x), embeddings)
        return functional.cross_entropy(logits.view(-1, words), text[:, 1:].reshape(-1))

    def draw() -> list[torch.Tensor]:
        text = torch.randint(words, (batch, length + 1))
        return [text, *(weight(*shape) for shape in [(words, width), *shapes * layers])]

    fused = partial(loss, partial(functional.scaled_dot_product_attention, is_causal=True))

    def compiled(_: Formula, *tensors: torch.Tensor) -> Run:
        return inductor(lambda _, *inputs: fused(*inputs), *tensors)

    linear = layers * sum(map(math.prod, shapes)) + words * width
    return Training(
        "step-gpt",
        lambda lib, *inputs: loss(partial(plain.formula, lib), *inputs),
        draw,
        batch * (length * linear + layers * plain.multiply_adds),
        calling("PyTorch, with SDPA", fused) | {"Inductor, with SDPA": compiled},
    )


def convnet(batch: int = 8, side: int = 32, channels: tuple[int, ...] = (64, 128, 256)) -> Training:
    """Residual blocks with batch norms. After each, a strided convolution halves the image."""
    stages = [[(c, c, 3, 3), (c, c, 3, 3), (wider, c, 3, 3)] for c, wider in pairwise(channels)]

    def normed(x: Any, filters: Any) -> Any:
        return functional.batch_norm(TORCH.convolve(x, filters, 1), None, None, training=True)

    def formula(_: object, images: Any, *filters: Any) -> Any:
        x = images.to(memory_format=torch.channels_last)
        for first in range(0, len(filters), 3):
            inner, outer, strided = filters[first : first + 3]
            x = functional.silu(x + normed(functional.silu(normed(x, inner)), outer))
            x = TORCH.convolve(x, strided, 2)
        return functional.avg_pool2d(x, 2)

    def draw() -> list[torch.Tensor]:
        filters = [weight(*shape) for shapes in stages for shape in shapes]
        return [torch.randn(batch, channels[0], side, side), *filters]

    products = sum(
        batch * (side >> n) ** 2 * (2 * math.prod(plain) + math.prod(strided) // 4)
        for n, (plain, _, strided) in enumerate(stages)
    )
    return Training("step-convnet", formula, draw, products)


def distilgpt2() -> Any:
    return pretrained(transformers.AutoModelForCausalLM, "distilbert/distilgpt2")


@dataclass(frozen=True)
class FineTuning:
    """Forward, backward and AdamW on one batch, with dropout. Each runner has its own weights.

    Runners draw different masks, so their gradients differ. What is checked is that the loss falls
    as far in the first steps as it does in eager PyTorch.
    """

    name: str
    autocasts: bool = False
    load: Callable[[], Any] = distilgpt2
    shape: tuple[int, int] = (2, 512)

    def loss(self, model: Any, tokens: torch.Tensor) -> torch.Tensor:
        with torch.autocast("cpu", torch.bfloat16, enabled=self.autocasts):
            return model(tokens, labels=tokens, use_cache=False).loss

    def runner(self, original: Any, fused: bool = False, **how: Any) -> Peer:
        """With `how`, `torch.compile` gets the model, and the optimizer unless that is fused."""

        def prepare(_: Formula, tokens: torch.Tensor) -> Run:
            model = deepcopy(original)
            optimizer = torch.optim.AdamW(model.parameters(), 5e-5, fused=fused)
            update = torch.compile(optimizer.step, **how) if how and not fused else optimizer.step
            forward = torch.compile(model, dynamic=False, **how) if how else model

            def step() -> torch.Tensor:
                optimizer.zero_grad()
                with torch.enable_grad():
                    loss = self.loss(forward, tokens)
                loss.backward()
                update()
                return loss.detach()

            for _step in range(3):
                step()
            return step

        return prepare

    def prepare(self) -> Contest:
        model = self.load().train()
        tokens = torch.randint(model.config.vocab_size, self.shape)
        ours: dict[str, Any] = {"backend": "refold", "options": {"cache": False}}
        # Without oneDNN's kernels, a step of PyTorch's in bf16 takes minutes.
        in_f32 = replace(self, autocasts=False)
        is_slow = self.autocasts and not torch.ops.mkldnn._is_mkldnn_bf16_supported()
        theirs, suffix = (in_f32, ", in f32") if is_slow else (self, "")
        eager = theirs.runner(model, fused=True)
        peers = {
            f"PyTorch eager{suffix}": eager,
            f"Inductor{suffix}": theirs.runner(model, backend="inductor"),
        }

        def forward(*_: object) -> Run:
            return partial(self.loss, torch.compile(model, dynamic=False, **ours), tokens)

        with FlopCounterMode(display=False) as counter:
            in_f32.loss(model, tokens)
        return Contest(
            self.name,
            model,
            [tokens],
            eager(model, tokens)().numpy(),
            3 * counter.get_total_flops() // 2,
            peers,
            {},
            backend=self.runner(model, **ours),
            forward=forward,
            tolerance=0.03,
        )


STEPS: list[Training | FineTuning] = [
    gpt(),
    convnet(),
    FineTuning("step-distilgpt2"),
    FineTuning("step-distilgpt2-bf16", autocasts=True),
]
