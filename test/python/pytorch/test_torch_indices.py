"""Import sees the indices behind positions that are floats, and behind sizes that are equal."""

import pytest
import torch

import refold
from helpers.torch_checks import assert_same, compiled, fresh  # noqa: F401

POSITIONS = {
    "f32": lambda: torch.arange(1024.0),
    "f64": lambda: torch.arange(1024, dtype=torch.float64),
    "cast": lambda: torch.arange(1024).float(),
    "start and step": lambda: torch.arange(-3.5, 508.5, 0.5),
    "literal": lambda: torch.tensor([2.0 * n + 1 for n in range(1024)]),
}


@pytest.mark.parametrize("name", POSITIONS)
def test_a_decay_of_positions_that_are_floats(name):
    def function(q, k, v):
        n = POSITIONS[name]()
        decay = torch.exp2((n[:, None] - n) * -0.05) * (n[:, None] >= n)
        return (q @ k.mT * decay.to(q.dtype)) @ v

    inputs = torch.randn(3, 1024, 16, dtype=POSITIONS[name]().dtype).unbind()
    got, expected = compiled(function, require="prefix-scan")[0](*inputs), function(*inputs)
    assert_same(got, expected, 1e-3)


@pytest.mark.parametrize(
    ("positions", "is_exact"),
    [
        (lambda: torch.arange(200.0) / 4 - 7, True),
        (lambda: -torch.arange(200.0), True),
        (lambda: torch.arange(200).bfloat16(), True),
        (lambda: torch.arange(300).bfloat16(), False),
        (lambda: torch.arange(200.0) + 2**24, False),
        (lambda: torch.arange(200.0) * 0.1, False),
    ],
)
def test_only_exact_positions_are_indices(positions, is_exact):
    def function():
        n = positions()
        return n[:, None] > n, n[:, None] == n + 1, n <= 2.5, 1 / n

    ours, explanation = compiled(function)
    assert_same(ours(), function(), 0)
    assert (
        all("cmpf" not in refold.emit(x, "formulas").text for x in explanation.kernels) == is_exact
    )


@pytest.mark.parametrize("shape", [(2, 2, 90, 16), (2, 16, 90, 16), (4, 4, 4, 4)], ids=str)
def test_dynamic_sizes_that_are_equal(shape):
    def function(q, k, v):
        return (q @ k.mT / 4).softmax(-1) @ v

    inputs = [torch.randn(shape, requires_grad=True) for _ in range(3)]
    ours, explanation = compiled(function, dynamic=True)
    results = (run(*inputs) for run in (ours, function))
    got, (y, dq, dk, dv) = [(y, *torch.autograd.grad(y.square().sum(), inputs)) for y in results]
    assert_same(got, (y, dq, dk.contiguous(), dv), 1e-3)
    for text in explanation.kernels:
        lines = refold.emit(text, "formulas").text.splitlines()
        assert all("tensor.reshape %arg" in line for line in lines if "tensor.reshape" in line)
