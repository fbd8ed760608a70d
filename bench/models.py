"""Real models from Hugging Face, with their weights and their plain attention code."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import timm
import torch
import transformers
from torch.utils.flop_counter import FlopCounterMode

from bench.in_torch import TORCH
from bench.peers import Peer, eager, inductor, onnx_runtime
from bench.race import Contest


class AsFormula(torch.nn.Module):
    """A model that takes tensors by position, and returns its first output."""

    def __init__(self, model: Any, *names: str, **settings: object) -> None:
        super().__init__()
        self.model, self.names, self.settings = model.eval(), names, settings

    def forward(self, _: object, *inputs: torch.Tensor) -> Any:
        output = self.model(**dict(zip(self.names, inputs, strict=True)), **self.settings)
        return output if torch.is_tensor(output) else output[0]


Loaded = tuple[AsFormula, list[torch.Tensor]]


def pretrained(kind: Any, name: str) -> Any:
    return kind.from_pretrained(name, attn_implementation="eager")


def gpt2() -> Loaded:
    model = pretrained(transformers.AutoModelForCausalLM, "openai-community/gpt2")
    return AsFormula(model, "input_ids", use_cache=False), [torch.randint(50257, (1, 1024))]


def bert() -> Loaded:
    model = pretrained(transformers.AutoModel, "google-bert/bert-base-uncased")
    mask = torch.arange(512) < torch.tensor([512, 400, 250, 100])[:, None]
    tokens = torch.randint(1000, 30000, (4, 512)) * mask
    return AsFormula(model, "input_ids", "attention_mask"), [tokens, mask.long()]


def vit() -> Loaded:
    model = pretrained(transformers.AutoModelForImageClassification, "google/vit-base-patch16-224")
    return AsFormula(model, "pixel_values"), [torch.randn(8, 3, 224, 224)]


def whisper() -> Loaded:
    encoder = pretrained(transformers.AutoModel, "openai/whisper-tiny").encoder
    return AsFormula(encoder, "input_features"), [torch.randn(1, 80, 3000)]


def resnet(depth: int) -> Loaded:
    model = timm.create_model(f"hf_hub:timm/resnet{depth}.a1_in1k", pretrained=True)
    return AsFormula(model, "x"), [torch.randn(8, 3, 224, 224)]


@dataclass(frozen=True)
class Model:
    name: str
    load: Callable[[], Loaded]
    profile: str = "balanced"
    freezes: bool = False

    def prepare(self) -> Contest:
        formula, tensors = self.load()
        with FlopCounterMode(display=False) as counter:
            expected = formula(TORCH, *tensors).numpy()
        peers: dict[str, Peer] = {
            "PyTorch eager": eager,
            "Inductor": partial(inductor, freezing=self.freezes),
            "ONNX Runtime": partial(onnx_runtime, dynamo=True),
        }
        products = counter.get_total_flops() // 2
        return Contest(
            self.name, formula, tensors, expected, products, peers, {}, self.profile, self.freezes
        )


MODELS = [
    Model("model-gpt2", gpt2),
    Model("model-bert", bert),
    Model("model-vit", vit),
    Model("model-whisper", whisper),
    Model("model-resnet18", partial(resnet, 18)),
    Model("model-resnet50", partial(resnet, 50)),
    Model("model-frozen-resnet18", partial(resnet, 18), "approximate", freezes=True),
]
