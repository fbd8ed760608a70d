"""How long the first `generate` of a language model takes, and how much of that is Refold's."""

import json
import os
import subprocess
import sys
import tempfile
import time
from typing import Any

import torch

from bench.figures import Start
from bench.language import PROMPT, smollm2

NAME = "start"
TOKENS = 32


def time_first_generate(model: Any, length: int = PROMPT, tokens: int = TOKENS) -> Start:
    spent = []

    def backend(module: torch.fx.GraphModule, examples: list[Any]) -> Any:
        start = time.perf_counter()
        function = torch._dynamo.lookup_backend("refold")(module, examples)
        spent.append(time.perf_counter() - start)
        return function

    model.forward = torch.compile(model.forward, backend=backend)
    prompt = torch.randint(model.config.vocab_size, (1, length))
    how = {"do_sample": False, "min_new_tokens": tokens, "max_new_tokens": tokens}
    calls = []
    for _ in range(2):
        start = time.perf_counter()
        model.generate(prompt, attention_mask=torch.ones_like(prompt), **how)
        calls.append(time.perf_counter() - start)
    first, second = calls
    return Start(sum(spent), first - second - sum(spent), second, len(spent))


def measure() -> list[tuple[str, Start]]:
    """Each start is a process of its own. The second finds what the first has left on disk."""
    with tempfile.TemporaryDirectory() as folder:

        def start() -> Start:
            environment = os.environ | {"REFOLD_CACHE_DIR": folder}
            output = subprocess.check_output([sys.executable, "-m", "bench.start"], env=environment)
            return Start(*json.loads(output.splitlines()[-1]))

        return [("cold", start()), ("from the cache", start())]


if __name__ == "__main__":
    print(json.dumps(time_first_generate(smollm2(torch.bfloat16))))
