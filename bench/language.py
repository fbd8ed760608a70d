"""A language model's prompt and decoding step, with weights of 32, 16, 8 and 4 bits."""

from dataclasses import dataclass
from typing import Any

import torch
import transformers
from torch import nn

from bench import llama_cpp
from bench.narrow_models import NarrowLinear, decode, narrow, read_prompt
from bench.peers import Peer
from bench.race import Contest

PROMPT = 128


def smollm2(dtype: torch.dtype) -> Any:
    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    return transformers.AutoModelForCausalLM.from_pretrained(name, dtype=dtype)


@dataclass(frozen=True)
class Language:
    decodes: bool
    bits: int

    @property
    def name(self) -> str:
        return f"language-{'decode' if self.decodes else 'prompt'}-{self.bits}"

    def prepare(self) -> Contest:
        model = smollm2(torch.float32 if self.bits == 32 else torch.bfloat16).eval()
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
