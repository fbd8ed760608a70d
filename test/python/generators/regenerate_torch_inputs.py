"""Rewrites Inputs/torch with what torch-mlir emits, so that the tests need no PyTorch.

Run it with PYTHONPATH=test/python, and a Python that has torch, torch-mlir and ml_dtypes. The
stored files come from torch 2.16.0 and torch-mlir 20261001.
"""

import math

import torch
import torch.nn.functional as F
from torch.export import Dim
from torch_mlir import fx

from helpers.arrays import weights
from helpers.paths import INPUTS

FOLDER = INPUTS / "torch"
QKV = (1, 2, 521, 16), (1, 2, 659, 16), (1, 2, 659, 16)


def export(name, function, *inputs, dtype=torch.float32, dynamic=None, buffers=()):
    """`function` takes the inputs, each a shape or a tensor, and then the constant `buffers`."""

    class Module(torch.nn.Module):
        def __init__(self):
            super().__init__()
            for n, buffer in enumerate(buffers):
                self.register_buffer(f"constant{n}", torch.as_tensor(buffer))

        def forward(self, *tensors):
            return function(*tensors, *(getattr(self, f"constant{n}") for n in range(len(buffers))))

    examples = [torch.zeros(x, dtype=dtype) if isinstance(x, tuple) else x for x in inputs]
    module = fx.export_and_import(
        Module().eval(),
        *examples,
        output_type="linalg-on-tensors",
        dynamic_shapes=dynamic and (tuple(dynamic),),
    )
    (FOLDER / f"{name}.mlir").write_text(str(module))


def scores(q, k):
    return q @ k.transpose(-1, -2) / math.sqrt(q.shape[-1])


def attention(q, k, v):
    return scores(q, k).softmax(-1) @ v


def causal(q, k, v):
    keep = torch.ones(q.shape[-2], k.shape[-2], dtype=torch.bool).tril()
    return scores(q, k).masked_fill(~keep, -math.inf).softmax(-1) @ v


def grouped(q, k, v):
    def repeat(x):
        batch, heads, length, depth = x.shape
        x = x[:, :, None].expand(batch, heads, 2, length, depth)
        return x.reshape(batch, 2 * heads, length, depth)

    return causal(q, repeat(k), repeat(v))


def gpt2(q, k, v, triangle):
    queries, keys = q.shape[-2], k.shape[-2]
    lowest = torch.full([], torch.finfo(q.dtype).min)
    return (
        torch.where(triangle[:, :, keys - queries : keys, :keys], scores(q, k), lowest).softmax(-1)
        @ v
    )


def upcast(q, k, v):
    return scores(q, k).softmax(-1, dtype=torch.float32).to(v.dtype) @ v


def cloned_with_dropout(q, k, v):
    return F.dropout(scores(q, k).clone().softmax(-1), 0.5, training=False) @ v


def export_attention():
    sdpa = F.scaled_dot_product_attention
    batch, queries, keys = Dim("batch"), Dim("queries"), Dim("keys")
    export("attention", attention, *QKV)
    export("attention_f16", upcast, *QKV, dtype=torch.float16)
    export("attention_bf16", upcast, *QKV, dtype=torch.bfloat16)
    export("causal", causal, *QKV)
    export("grouped", grouped, (1, 4, 521, 16), *QKV[1:])
    export("sdpa", sdpa, *QKV)
    export("sdpa_causal", lambda *qkv: sdpa(*qkv, is_causal=True), *QKV)
    export("sdpa_grouped", lambda *qkv: sdpa(*qkv, enable_gqa=True), (1, 4, 521, 16), *QKV[1:])
    export("sdpa_boolean_mask", sdpa, *QKV, torch.ones(521, 659, dtype=torch.bool))
    export("sdpa_two_keys", sdpa, *[(1, 1, 2, 1)] * 3, (2, 2))
    triangle = torch.ones(1, 1, 64, 64, dtype=torch.bool).tril()
    export("gpt2", gpt2, (1, 2, 37, 8), *[(1, 2, 53, 8)] * 2, buffers=[triangle])
    export("dynamic_length", causal, *[(2, 3, 96, 16)] * 3, dynamic=[{2: keys}] * 3)
    export(
        "dynamic_batch_and_lengths",
        attention,
        (3, 2, 40, 16),
        *[(3, 2, 96, 16)] * 2,
        dynamic=[{0: batch, 2: queries}, *[{0: batch, 2: keys}] * 2],
    )
    export(
        "dynamic_linear_attention",
        lambda q, k, v: (q @ k.transpose(-1, -2)).tril() @ v,
        (3, 2, 40, 8),
        *[(3, 2, 96, 8)] * 2,
        dynamic=[{0: batch, 2: queries}, *[{0: batch, 2: keys}] * 2],
    )
    export("dropout", cloned_with_dropout, *[(3, 2, 96, 16)] * 3, dynamic=[{0: batch}] * 3)


def export_layers():
    image = (2, 3, 11, 13)
    export(
        "mlp",
        lambda x, w1, b1, w2: F.linear(F.linear(x, w1, b1).relu(), w2),
        (5, 12),
        buffers=[weights(20, 12), weights(20), weights(7, 20)],
    )
    export(
        "conv",
        lambda x, w, b: F.conv2d(x, w, b, padding=1),
        image,
        buffers=[weights(5, 3, 3, 3), weights(5)],
    )
    export("max_pool", lambda x: F.max_pool2d(x, 3, 2, 1), image)
    export("average_pool", lambda x: F.avg_pool2d(x, 2), image)
    export("layer_norm", lambda x, w, b: F.layer_norm(x, (37,), w, b), (3, 5, 37), (37,), (37,))
    export("gelu", F.gelu, (5, 37))
    export("log_softmax", lambda x: x.log_softmax(-1), (5, 301))
    export("embedding", F.embedding, torch.zeros(2, 9, dtype=torch.int64), (50, 19))
    export(
        "cross_entropy",
        lambda x, w, labels: F.cross_entropy(F.linear(x, w), labels),
        (521, 8),
        (3001, 8),
        torch.zeros(521, dtype=torch.int64),
    )
    export("argmax", lambda x: x.argmax(-1), (7, 301))
    export("cat", lambda a, b: torch.cat([a, b * 2, a], 1), (3, 5, 7), (3, 11, 7))
    export("cumsum", lambda x: x.cumsum(-1), (3, 37))


if __name__ == "__main__":
    export_attention()
    export_layers()
