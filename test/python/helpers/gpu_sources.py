"""What the PyTorch backend would compile on a GPU, for inputs that are too large to run here."""

import warnings
from dataclasses import dataclass

import pytest
import torch

import refold
from helpers.fake_cuda import faking_cuda
from refold._torch import backend, graph


@dataclass(frozen=True)
class Source:
    text: str
    options: dict

    def emit(self, what, arch):
        return refold.emit(self.text, what, target="cuda", arch=arch, options=self.options)

    def compile(self, arch, **options):
        options = self.options | options
        return refold.compile(self.text, target="cuda-sim", arch=arch, options=options)


class TracedError(Exception):
    """Stands in for running the graph."""


def trace(function, *inputs):
    """The source of each kernel, with those of the backward pass if an input has a gradient."""
    sources = []

    def record(requests):
        sources.extend(Source(text, dict(target.options)) for text, target in requests)
        return [refold.CompileError("recorded")] * len(requests)

    def leave(*_):
        raise TracedError

    def stop(module, examples):
        backend.compile_graph(module, examples)
        return leave

    torch._dynamo.reset()
    with (
        faking_cuda(may_wait=False),
        pytest.MonkeyPatch.context() as patch,
        torch._functorch.config.patch(force_non_lazy_backward_lowering=True),
        warnings.catch_warnings(action="ignore"),
        pytest.raises(TracedError),
    ):
        patch.setattr(graph, "compile_all", record)
        torch.compile(function, backend=stop, fullgraph=True)(*inputs)
    return sources
