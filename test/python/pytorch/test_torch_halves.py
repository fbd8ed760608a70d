"""f16 and bf16 are rounded where eager PyTorch rounds them, and multiplied as halves."""

import re

import pytest
import torch
import torch.nn.functional as F

import refold
from helpers.torch_checks import compiled, fresh  # noqa: F401

pytestmark = [
    pytest.mark.filterwarnings("error:refold leaves"),
    pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=str),
]

WITH_A_NUMBER = {
    "threshold": lambda x, c: F.threshold(x, c, -1.1),
    "hardtanh": lambda x, c: F.hardtanh(x, -c, c),
    "hardshrink": lambda x, c: F.hardshrink(x, c),
    "softshrink": lambda x, c: F.softshrink(x, c),
    "clamp": lambda x, c: x.clamp(-c, c),
    "greater": lambda x, c: x * (x > c),
    "subtract": lambda x, c: x - c,
    "subtract-from": lambda x, c: c - x,
    "alpha": lambda x, c: torch.sub(x, 1, alpha=c),
    "multiply": lambda x, c: x * c,
    "divide": lambda x, c: x / c,
    "scalar-tensor": lambda x, c: x - torch.tensor(c),
    "scalar-first": lambda x, c: torch.tensor(c) * x,
    "scalar-second": lambda x, c: x * torch.tensor(c),
    "integers": lambda x, c: x * 1000 - torch.full(x.shape, 301),
    "power": lambda x, c: c ** (x * 5),
    "xlogy": lambda x, c: torch.xlogy(x, 1 + c / 100),
    "logit": lambda x, c: torch.logit(x, c),
}


def with_gradients(function, inputs):
    inputs = [x.detach().requires_grad_() for x in inputs]
    results = function(*inputs)
    seeds = [(torch.arange(y.numel()) % 5 / 2 - 1).view(y.shape).to(y.dtype) for y in results]
    return results, torch.autograd.grad(results, inputs, seeds)


@pytest.mark.cpu_only
def test_a_number_beside_halves(dtype):
    """The inputs are the halves around the number, on which a wrong rounding shows most."""

    def function(*inputs):
        return [op(x, 0.3) for op, x in zip(WITH_A_NUMBER.values(), inputs, strict=True)]

    bits = torch.tensor([0.3, -0.3, 0.7, 3], dtype=dtype).view(torch.int16)
    inputs = [torch.cat([bits + step for step in range(-3, 5)]).view(dtype).repeat(4)] * len(
        WITH_A_NUMBER
    )
    got, expected = (
        dict(zip(WITH_A_NUMBER, zip(*with_gradients(run, inputs), strict=True), strict=True))
        for run in (compiled(function)[0], function)
    )
    torch.testing.assert_close(got, expected, rtol=0, atol=0)


def spoil_a_row(mask):
    return mask.index_fill(0, torch.tensor([3]), False)


LENGTH = 600
KEEP = spoil_a_row(torch.rand(LENGTH, LENGTH, generator=torch.Generator().manual_seed(0)) > 0.3)
attend = F.scaled_dot_product_attention
ATTENTION = {
    "causal": lambda q, k, v: attend(q, k, v, is_causal=True),
    "boolean": lambda q, k, v: attend(q, k, v, KEEP, scale=0.3),
    "added": lambda q, k, v: attend(q, k, v, KEEP.to(q.dtype).log()),
    "grouped": lambda q, k, v: attend(q, k[:, :2], v[:, :2], enable_gqa=True),
}


def assert_multiplies_halves(explanation, dtype):
    assert not explanation.fallbacks
    assert any(finding.subject == "online-softmax" for finding in explanation.derived)
    name = {torch.float16: "f16", torch.bfloat16: "bf16"}[dtype]
    (text,) = (x for x in explanation.kernels if "math.exp" in x)
    ptx = refold.emit(text, "ptx", target="cuda", arch="sm_80").text
    assert re.search(rf"mma\.sync\S*\.{name}\.", ptx)


@pytest.mark.parametrize("name", ATTENTION)
def test_attention(name, dtype):
    def function(*inputs):
        return [ATTENTION[name](*inputs)]

    # Scores of this size lose whole units if they are rounded to halves.
    inputs = [(torch.randn(1, 4, LENGTH, 32) * 2 + offset).to(dtype) for offset in (3, 3, 0)]
    exact = with_gradients(function, [x.double() for x in inputs])
    runs = with_gradients(compiled(function)[0], inputs), with_gradients(function, inputs)
    for want, got, eager in zip(*([*y, *dx] for y, dx in (exact, *runs)), strict=True):
        assert got.dtype == dtype
        assert (got - want).abs().max() <= 4 * (eager - want).abs().max()
    with torch.no_grad():
        assert_multiplies_halves(refold.explain(function, *inputs), dtype)


@pytest.mark.parametrize(
    "casts", [False, pytest.param(True, marks=pytest.mark.cpu_only)], ids=["halves", "autocast"]
)
@torch.no_grad()
def test_several_heads(casts, dtype):
    heads, x = torch.nn.MultiheadAttention(64, 2), torch.randn(LENGTH, 1, 64)
    if not casts:
        heads, x = heads.to(dtype), x.to(dtype)

    def function(x):
        with torch.autocast("cpu", dtype, enabled=casts):
            return heads(x, x, x, need_weights=False)[0]

    ours, explanation = compiled(function)
    torch.testing.assert_close(ours(x), function(x), rtol=0, atol=torch.finfo(dtype).eps)
    assert_multiplies_halves(explanation, dtype)


@pytest.mark.parametrize(
    "function",
    [
        lambda x, y, z: x.clone().addcmul_(y, y, value=1e-3),
        lambda x, y, z: x.clone().addcdiv_(y, z, value=1e-4),
        lambda x, y, z: torch.addcdiv(x, y, z, value=1e-4),
    ],
)
def test_an_optimizers_step_does_not_overflow_on_the_way(function, dtype):
    inputs = [torch.full((64,), x, dtype=dtype) for x in (1, 300, 1e-3)]
    torch.testing.assert_close(compiled(function)[0](*inputs), function(*inputs))
