"""llama.cpp as a peer, where its `llama-bench` is on the path."""

import json
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

FORMATS = {32: ["F32"], 16: ["BF16", "F16"], 8: ["Q8_0"], 4: ["Q4_0"]}


def write_model(path: Path, config: Any, weights: Mapping[str, Any], kind: str) -> None:
    """Every matrix gets the format `kind`. Only its time is taken, so it needs no tokenizer."""
    import gguf

    writer = gguf.GGUFWriter(path, "llama")
    writer.add_block_count(config.num_hidden_layers)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_vocab_size(config.vocab_size)
    writer.add_tokenizer_model("none")
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    for name, weight in weights.items():
        own = gguf.GGMLQuantizationType[kind if weight.ndim == 2 else "F32"]
        data = gguf.quantize(np.asarray(weight.detach().float()), own)
        writer.add_tensor(names.get_name(name, (".weight",)), data, raw_dtype=own)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def time_model(write: Callable[[Path], None], length: int, decodes: bool) -> float:
    """The best seconds for a prompt or a step, with or without its flash attention."""
    task = f"-p 0 -n 1,16 -d {length} -r 20" if decodes else f"-p {length} -n 0 -r 5"
    settings = f"-t {torch.get_num_threads()} -fa 0,1 -o json {task}"
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.gguf")
        write(path)
        command = ["llama-bench", "-m", str(path), *settings.split()]
        runs = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    return min(float(min(run["samples_ns"]) / max(run["n_gen"], 1)) for run in runs) / 1e9


def find_peers(model: Any, bits: int, length: int, decodes: bool) -> dict[str, Callable[[], float]]:
    if not shutil.which("llama-bench"):
        return {}
    write = partial(write_model, config=model.config, weights=dict(model.named_parameters()))
    return {
        f"llama.cpp, {kind}": partial(time_model, partial(write, kind=kind), length, decodes)
        for kind in FORMATS[bits]
    }
