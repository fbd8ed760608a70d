"""The rows for language models, on a tiny one."""

import pytest
import torch
import transformers

from bench.narrow_models import decode, narrow, read_prompt
from helpers.torch_checks import compiled, fresh  # noqa: F401


@pytest.mark.parametrize(("bits", "loss"), [(8, 0.02), (4, 0.3)])
@torch.no_grad()
def test_a_narrow_model_decodes_as_it_reads(bits, loss):
    config = transformers.LlamaConfig(
        vocab_size=96,
        hidden_size=128,
        intermediate_size=160,
        num_hidden_layers=1,
        num_attention_heads=2,
    )
    model, tokens = transformers.LlamaForCausalLM(config).eval(), torch.randint(96, (1, 9))
    wide = read_prompt(model, tokens)()
    narrow(model, bits)
    expected = read_prompt(model, tokens)()
    assert 0 < (expected - wide).abs().max() < loss * wide.abs().max()

    ours, explanation = compiled(model)
    step = decode(ours, tokens)
    for _ in range(2):
        torch.testing.assert_close(step(), expected, atol=1e-5, rtol=1e-4)
    assert not explanation.fallbacks
