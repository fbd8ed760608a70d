"""The recurrent layers of models from Transformers, with random weights."""

from typing import Any

import torch
import transformers


def create_mixer(name: str, width: int) -> torch.nn.Module:
    sizes: dict[str, Any] = {"vocab_size": 8, "hidden_size": width, "num_hidden_layers": 1}
    mixer: torch.nn.Module
    if name == "mamba":
        mixer = transformers.MambaModel(transformers.MambaConfig(**sizes)).layers[0].mixer
    elif name == "mamba-2":
        second = transformers.Mamba2Config(
            **sizes, num_heads=width // 32, state_size=64, n_groups=1, chunk_size=64
        )
        mixer = transformers.Mamba2Model(second).layers[0].mixer
    else:
        heads = {f"linear_num_{role}_heads": width // 64 for role in ("key", "value")}
        depths = {f"linear_{role}_head_dim": 64 for role in ("key", "value")}
        sizes |= heads | depths | {"layer_types": ["linear_attention"], "mlp_only_layers": [0]}
        mixer = (
            transformers.Qwen3NextModel(transformers.Qwen3NextConfig(**sizes)).layers[0].linear_attn
        )
    return mixer.eval().requires_grad_(False)
