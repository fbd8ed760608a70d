"""A language model's prompt and decoding step, with weights of 32, 16, 8 and 4 bits."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
import transformers
from torch import Tensor, nn

from bench import llama_cpp
from bench.peers import Peer, Run
from bench.race import Contest

PROMPT = 128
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


def smollm2(dtype: torch.dtype) -> Any:
    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    return transformers.AutoModelForCausalLM.from_pretrained(name, dtype=dtype)


def read_prompt(model: Any, tokens: Tensor) -> Run:
    return lambda: model(tokens, logits_to_keep=1).logits.float()


def decode(model: Any, tokens: Tensor) -> Run:
    """The step after the prompt. Earlier steps have made the cache's length dynamic."""
    cache = getattr(model, "_orig_mod", model)(tokens[:, :-3]).past_key_values
    for position in (-3, -2):
        model(tokens[:, position, None].clone(), past_key_values=cache)
    saved = [(layer, layer.keys, layer.values) for layer in cache.layers]
    token = tokens[:, -1:].clone()

    def step() -> Tensor:
        for layer, keys, values in saved:
            layer.keys, layer.values = keys, values
        return model(token, past_key_values=cache).logits.float()

    return step


@dataclass(frozen=True)
class Language:
    decodes: bool
    bits: int
    load: Callable[[torch.dtype], Any] = smollm2

    @property
    def name(self) -> str:
        return f"language-{'decode' if self.decodes else 'prompt'}-{self.bits}"

    def prepare(self) -> Contest:
        model = self.load(torch.float32 if self.bits == 32 else torch.bfloat16).eval()
        others = llama_cpp.find_peers(model, self.bits, PROMPT, self.decodes)
        matrices = [x.weight.numel() for x in model.modules() if isinstance(x, nn.Linear)]
        if self.bits < 16:
            narrow(model, self.bits)
        tokens = torch.randint(model.config.vocab_size, (1, PROMPT + self.decodes))
        task = decode if self.decodes else read_prompt
        layers = (x for x in model.modules() if isinstance(x, (nn.Linear, NarrowLinear)))

        def runner(**how: Any) -> Peer:
            return lambda *_: task(torch.compile(model, **how) if how else model, tokens)

        # Only the last token's logits are computed.
        products = (1 if self.decodes else PROMPT) * sum(matrices[:-1]) + matrices[-1]
        return Contest(
            self.name,
            model,
            [weight for layer in layers for weight in layer.state_dict().values()],
            task(model, tokens)().numpy(),
            products,
            {"PyTorch eager": runner()},
            {},
            backend=runner(backend="refold", options={"cache": False}),
            tolerance=1e-4 if self.bits == 32 else 8e-2,
            programs=others,
        )


LANGUAGE = [Language(decodes, bits) for decodes in (True, False) for bits in (32, 16, 8, 4)]
