"""f16 and bf16 are rounded where eager PyTorch rounds them, and multiplied as halves."""

import re

import pytest
import torch
import torch.nn.functional as F

import refold
from helpers.torch_checks import compiled, fresh  # noqa: F401
from helpers.training import EXCHANGES, ages, assert_fired, check_steps, hide_future, scores, step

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


def wide(x):
    return x.to(torch.promote_types(x.dtype, torch.float32))


def with_dropout(q, k, v):
    weights = hide_future(scores(q, k)).softmax(-1)
    return (weights * (ages(weights) % 10 != 3) / 0.9) @ v


def with_a_sink(q, k, v):
    s = hide_future(scores(q, k))
    return torch.cat([s, torch.ones_like(s[..., :1])], -1).softmax(-1)[..., :-1] @ v


TEXTBOOK = {
    "f32-softmax": lambda q, k, v: wide(hide_future(scores(q, k))).softmax(-1).to(v.dtype) @ v,
    "f32-scores": lambda q, k, v: hide_future(scores(wide(q), wide(k))).softmax(-1).to(v.dtype) @ v,
    "dropout": with_dropout,
    "sink": with_a_sink,
}


@pytest.mark.parametrize(
    ("name", "length", "sizes"),
    [
        *(pytest.param(x, 1000, [1.5, 2, 2.5, 5], marks=pytest.mark.cpu_only) for x in TEXTBOOK),
        *(
            pytest.param(x, 200, [1.5, 1.75], marks=pytest.mark.fake_cuda)
            for x in ("f32-softmax", "f32-scores")
        ),
    ],
)
def test_the_gradient_of_rows_that_attend_to_one_key(name, length, sizes, dtype):
    """Each query is its own key. At a size of 5, the other weights are lost in an f32 sum."""
    q, v = torch.randn(2, 1, length, 64).to(dtype)
    calls = [[q * size, q * size, v] for size in sizes]
    assert_fired(check_steps(TEXTBOOK[name], *calls), EXCHANGES)


def test_a_nan_reaches_the_gradient_of_a_row_with_one_key(dtype):
    q, k, v = torch.randn(3, 1, LENGTH, 32).to(dtype)
    v[0, 0, 0] = torch.nan
    dq = step(compiled(TEXTBOOK["f32-softmax"])[0], [q, k, v])[1]
    assert dq[0, 0].isnan().all()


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
