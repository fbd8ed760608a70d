"""How long the first `generate` of a language model takes, and how much of that is Refold's."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any

import torch
import transformers

from bench.figures import Start

NAME = "start"
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PROMPT, TOKENS = 128, 32


def time_first_generate(model: Any, length: int = PROMPT, tokens: int = TOKENS) -> Start:
    inside, graphs = 0.0, 0

    def timed(function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            nonlocal inside
            start = time.perf_counter()
            result = function(*arguments)
            inside += time.perf_counter() - start
            return result

        return call

    def backend(module: torch.fx.GraphModule, examples: list[Any]) -> Any:
        nonlocal graphs
        graphs += 1
        # A first call may compile too, for its sizes or its strides.
        return timed(torch._dynamo.lookup_backend("refold")(module, examples))

    model.forward = torch.compile(model.forward, backend=timed(backend))
    prompt = torch.randint(model.config.vocab_size, (1, length))
    how = {"do_sample": False, "min_new_tokens": tokens, "max_new_tokens": tokens}

    def generate() -> tuple[float, float]:
        before, start = inside, time.perf_counter()
        model.generate(prompt, attention_mask=torch.ones_like(prompt), **how)
        return time.perf_counter() - start, inside - before

    (first, ours_at_first), (second, ours_later) = generate(), generate()
    share = ours_at_first - ours_later
    return Start(share, first - second - share, second, graphs)


def measure() -> list[tuple[str, Start]]:
    """Each start is a process of its own. The second finds what the first has left on disk."""
    with tempfile.TemporaryDirectory() as folder:

        def start() -> Start:
            environment = os.environ | {"REFOLD_CACHE_DIR": folder}
            output = subprocess.check_output([sys.executable, "-m", "bench.start"], env=environment)
            return Start(*json.loads(output.splitlines()[-1]))

        return [("cold", start()), ("from the cache", start())]


if __name__ == "__main__":
    # Nothing has imported Refold yet, so that counts as well.
    loaded = transformers.AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.bfloat16)
    print(json.dumps(time_first_generate(loaded)))
