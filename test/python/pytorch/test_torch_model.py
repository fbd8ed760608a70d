"""One small real model, with its weights from Hugging Face."""

from functools import partial

import torch
from transformers import AutoModelForCausalLM

import refold
from refold._torch.backend import compile_graph


@torch.no_grad()
def test_gpt2_generates_the_same_tokens_without_recompiling():
    torch.compiler.reset()
    model = AutoModelForCausalLM.from_pretrained(
        "distilbert/distilgpt2", attn_implementation="eager"
    )
    prompt = torch.arange(100, 400)[None]
    generate = partial(
        model.generate, prompt, attention_mask=torch.ones_like(prompt), do_sample=False
    )
    expected = generate(max_new_tokens=24)

    explanation = refold.Explanation()
    model.forward = torch.compile(
        model.forward, backend=partial(compile_graph, explanation=explanation)
    )
    assert torch.equal(generate(max_new_tokens=24), expected)
    # The prompt, the first step, and then any step.
    assert explanation.graphs <= 3
    assert not explanation.fallbacks
    assert sum(x.subject == "online-softmax" for x in explanation.derived) >= model.config.n_layer
