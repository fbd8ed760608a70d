"""Compiling a PyTorch function, and comparing it with eager PyTorch."""

from functools import partial

import pytest
import torch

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
