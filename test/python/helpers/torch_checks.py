"""Compiling a PyTorch function, and comparing it with eager PyTorch."""

from functools import partial

import pytest
import torch
from torch.utils._pytree import tree_leaves

import refold
from refold._torch.backend import compile_graph


@pytest.fixture(autouse=True)
def fresh():
    torch.manual_seed(0)
    torch.compiler.reset()


def compiled(function, dynamic=None, **options):
    """The compiled function, and the explanation that its calls fill in."""
    explanation = refold.Explanation()
    backend = partial(compile_graph, options=options, explanation=explanation)
    return torch.compile(function, backend=backend, dynamic=dynamic, fullgraph=True), explanation


def assert_same(got, expected, tolerance=1e-4):
    torch.testing.assert_close(
        got, expected, rtol=tolerance, atol=tolerance, equal_nan=True, check_stride=True
    )


def check_gradients(function, *inputs, tolerance=1e-4, **how):
    """Compares the results and the gradients of the inputs. Nothing may be left to PyTorch."""

    def run(function):
        results = tree_leaves(function(*inputs))
        ends = [x for x in results if x.requires_grad]
        generator = torch.Generator().manual_seed(1)
        seeds = [torch.randn(x.shape, generator=generator).to(x.dtype) for x in ends]
        wanted = [x for x in inputs if x.requires_grad]
        return results, torch.autograd.grad(ends, wanted, seeds, materialize_grads=True)

    ours, explanation = compiled(function, **how)
    (got, gradients), (expected, theirs) = run(ours), run(function)
    assert_same(got, expected, tolerance)
    torch.testing.assert_close(gradients, theirs, rtol=tolerance, atol=tolerance, equal_nan=True)
    assert not explanation.fallbacks, explanation.fallbacks
    return explanation
