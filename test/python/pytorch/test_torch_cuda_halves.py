"""The GPU's cheap forms for halves are as accurate as eager PyTorch, in the gradients too."""

import math

import pytest
import torch
import torch.nn.functional as F

from cases.recurrences import CHUNKED, by_python, by_scan
from helpers.torch_checks import compiled, fresh  # noqa: F401
from helpers.training import (
    CHUNKS,
    FOLDS,
    RECOMPUTES,
    ages,
    assert_as_accurate,
    assert_fired,
    causal,
    check_steps_against,
    in_f64,
    qkv,
    scores,
    step,
)

pytestmark = [pytest.mark.fake_cuda, pytest.mark.filterwarnings("error:refold leaves")]

LENGTH = 200
BLOCKS = {"recompute-block": 64, "online-softmax-block": 64}


def with_an_empty_row(q, k, v):
    age = ages(scores(q, k))
    return F.scaled_dot_product_attention(q, k, v, (age >= 0) & (age[:, :1] != 70))


ATTENTION = {
    "sdpa": lambda q, k, v: F.scaled_dot_product_attention(q, k, v, is_causal=True),
    "empty-row": with_an_empty_row,
    "causal": causal,
    "soft-cap": lambda q, k, v: (30 * torch.tanh(scores(q, k) / 30)).softmax(-1) @ v,
}


def draw(dtype, size):
    q, k, v = qkv(1, LENGTH, 32)
    return [x.to(dtype) for x in (q * size, k * size, v)]


@pytest.mark.parametrize(
    ("dtype", "sizes"), [(torch.float16, [1, 4]), (torch.bfloat16, [1, 4, 30, 3000])], ids=str
)
@pytest.mark.parametrize("name", ATTENTION)
def test_attention(name, dtype, sizes):
    calls = [draw(dtype, size) for size in sizes]
    explanation = check_steps_against(ATTENTION[name], ATTENTION[name], *calls, **BLOCKS)
    assert_fired(explanation, FOLDS, RECOMPUTES)


def test_one_kernel_serves_every_length(fake_cuda):
    calls = [[x.bfloat16() for x in qkv(2, length, 32)] for length in (200, 77)]
    check_steps_against(ATTENTION["sdpa"], ATTENTION["sdpa"], *calls, dynamic=True, **BLOCKS)
    assert any("math.exp2" in kernel.ir("tiles") for kernel in fake_cuda)


def test_huge_scores_stay_finite():
    got = step(compiled(ATTENTION["sdpa"], **BLOCKS)[0], draw(torch.bfloat16, 1e12))
    assert all(x.isfinite().all() for x in got)


def test_a_nan_reaches_its_row_and_the_gradients():
    inputs = draw(torch.bfloat16, 1)
    inputs[0][0, 100, 0] = math.nan
    y, dq, dk, dv = step(compiled(ATTENTION["sdpa"], **BLOCKS)[0], inputs)
    for x in y, dq:
        assert x[0].isnan().any(-1).nonzero().tolist() == [[100]]
    assert dk[0, :101].isnan().all()
    assert dv[0, :101].isnan().all()


def assert_multiplies_halves(kernels):
    ptx = "".join(kernel.ir("ptx") for kernel in kernels)
    assert "f32.bf16.bf16" in ptx
    assert "tf32" not in ptx


def test_linear_attention_whose_scores_cancel(fake_cuda):
    def linear(q, k, v):
        return (q @ k.mT).tril() @ v

    q, k, v = torch.randn(3, 1, 512, 32)
    inputs = [x.bfloat16() for x in (q - q.mean(-1, keepdim=True), k + 100, v + 10)]
    assert_fired(check_steps_against(linear, linear, inputs, **{"prefix-scan-chunk": 64}), CHUNKS)
    assert_multiplies_halves(fake_cuda)


@torch.no_grad()
def test_a_delta_rule_whose_keys_are_alike(fake_cuda):
    case = CHUNKED["gated-delta-by-errors"]

    def run(loop, *inputs):
        wide = torch.promote_types(inputs[0].dtype, torch.float32)
        return [loop(case.step, *(x.to(wide) for x in inputs))[0].to(inputs[0].dtype)]

    state, q, k, v, *gates = case.inputs(150, 2, 32, 32)
    inputs = [x.bfloat16() for x in (state, q, F.normalize(k + 3, dim=-1), v + 10, *gates)]
    got = compiled(lambda *given: run(by_scan, *given), **{"recurrence-chunk": 32})[0](*inputs)
    assert_as_accurate(got, run(by_python, *inputs), run(by_python, *in_f64(inputs)))
    assert_multiplies_halves(fake_cuda)
