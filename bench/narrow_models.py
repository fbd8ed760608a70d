"""A language model with narrow weights in plain PyTorch, and the calls of it that are timed."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

GROUP = 32
"""The weights that share a scale, as in llama.cpp's Q8_0 and Q4_0."""


class NarrowLinear(nn.Module):
    """A linear layer with integer weights, as plain PyTorch has it."""

    def __init__(self, weight: Tensor, bits: int) -> None:
        super().__init__()
        groups = weight.detach().float().unflatten(1, (-1, GROUP))
        largest = 2 ** (bits - 1) - 1
        scales = (groups.abs().amax(-1, keepdim=True) / largest).clamp(1e-9).to(weight.dtype)
        codes = (groups / scales).round().clamp(-largest, largest).to(torch.int8)
        if bits == 4:
            nibbles = (codes + 8).to(torch.uint8)
            codes = nibbles[..., 0::2] | nibbles[..., 1::2] << 4
        self.bits = bits
        self.codes, self.scales = nn.Buffer(codes), nn.Buffer(scales)

    def forward(self, x: Tensor) -> Tensor:
        if self.bits == 4:
            values = torch.stack([self.codes & 15, self.codes >> 4], -1).flatten(2).to(x.dtype) - 8
        else:
            values = self.codes.to(x.dtype)
        return x @ (values * self.scales).flatten(1).T


def narrow(model: nn.Module, bits: int) -> None:
    for name, module in list(model.named_modules()):
        if isinstance(module, nn.Linear):
            model.set_submodule(name, NarrowLinear(module.weight, bits))


def read_prompt(model: Any, tokens: Tensor) -> Callable[[], Tensor]:
    return lambda: model(tokens, logits_to_keep=1).logits.float()


def decode(model: Any, tokens: Tensor) -> Callable[[], Tensor]:
    """The step after the prompt. Earlier steps have made the cache's length dynamic."""
    cache = getattr(model, "_orig_mod", model)(tokens[:, :-3]).cache
    for position in (-3, -2):
        model(tokens[:, position, None].clone(), cache=cache)
    saved = [(layer, layer.keys, layer.values) for layer in cache.layers]
    token = tokens[:, -1:].clone()

    def step() -> Tensor:
        for layer, keys, values in saved:
            layer.keys, layer.values = keys, values
        return model(token, cache=cache).logits.float()

    return step
