"""`argmax`, `max` along a dimension and `topk` are each one reduction."""

import math

import numpy as np
import pytest
import torch

import refold
from helpers.torch_checks import assert_same, compiled, fresh  # noqa: F401

pytestmark = pytest.mark.filterwarnings("error:refold leaves")
DTYPES = [torch.float32, torch.float64, torch.bfloat16, torch.int64, torch.int32, torch.uint8]


def awkward(shape, dtype=torch.float32):
    """Many ties, rows of the extreme values, and rows with several NaN."""
    x = torch.randint(-40, 40, shape).to(dtype)
    if not dtype.is_floating_point:
        x[0], x[1] = torch.iinfo(dtype).min, torch.iinfo(dtype).max
        return x
    x[0], x[1], x[2, ::2], x[2, 1::2] = -math.inf, math.inf, -0.0, 0.0
    x[3, 5::7], x[4, -1], x[5] = math.nan, -math.nan, math.nan
    return x


def run(function, *inputs, **how):
    ours, explanation = compiled(function, **how)
    result = ours(*inputs)
    assert not explanation.fallbacks
    return result, explanation.kernels


def count_reductions(text):
    return refold.emit(text, "tiles").text.count("combine(")


def extremes(x):
    return *x.max(1), *x.min(0, keepdim=True), x.argmin(-1), x[6:].argmax(), x.argmin(keepdim=True)


@pytest.mark.parametrize(
    ("dtype", "dynamic"), [*((dtype, False) for dtype in DTYPES), (torch.float32, True)], ids=str
)
def test_extremes_and_their_first_positions(dtype, dynamic):
    x = awkward((19, 203), dtype)
    assert_same(run(extremes, x, dynamic=dynamic)[0], extremes(x), 0)


def test_extremes_of_truths_and_of_one_element():
    def function(x):
        return *(x > 30).max(1), *x[:, :1].min(1), x[7, 7].argmax(), *x[7, 7].max(0)

    x = awkward((9, 20))
    assert_same(run(function, x)[0], function(x), 0)


@pytest.mark.parametrize("shape", [(6, 3001), (300, 70), (6, 70001)], ids=str)
def test_positions_when_lanes_threads_and_tasks_share_a_row(shape):
    x = awkward(shape)
    for rows in (x, x[3:4]) if shape[1] > 10000 else (x,):
        got, (text,) = run(lambda x: x.argmax(1), rows, dynamic=False)
        assert_same(got, rows.argmax(1))
        simulated = refold.compile(text, target="cuda-sim")(rows.squeeze().numpy())
        np.testing.assert_array_equal(simulated, got.squeeze().numpy())
    assert ("vector.shuffle" in refold.emit(text, "loops").text) and "shfl" in (
        refold.emit(text, "ptx", target="cuda", arch="sm_80").text
    )


@pytest.mark.parametrize("rank", [lambda x: x.max(1), lambda x: x.topk(3)], ids=["max", "topk"])
def test_one_reduction_and_no_unused_positions(rank):
    x = torch.randn(40, 50)
    assert count_reductions(*run(lambda x: tuple(rank(x.exp())), x)[1]) == 1
    (text,) = run(lambda x: rank(x).values, x)[1]
    assert count_reductions(text) == 1 and "index to i32" not in refold.emit(text, "formulas").text


def assert_top(got, x, k, dim=-1, largest=True):
    """Of equal elements, eager PyTorch takes any, and Refold the first."""
    values, positions = got
    assert_same(values, x.topk(k, dim, largest).values, 0)
    assert_same(x.gather(dim, positions), values, 0)
    assert positions.sort(dim).values.diff(dim=dim).all()


@pytest.mark.parametrize(
    ("dtype", "dynamic"), [*((dtype, False) for dtype in DTYPES), (torch.float32, True)], ids=str
)
def test_topk(dtype, dynamic):
    x, calls = awkward((19, 67), dtype), [(1, 1, True), (5, -1, False), (3, 0, True)]
    results = run(lambda x: [x.topk(*call) for call in calls], x, dynamic=dynamic)[0]
    for got, call in zip(results, calls, strict=True):
        assert_top(got, x, *call)


@pytest.mark.parametrize(("shape", "k"), [((8, 16), 16), ((6, 5003), 4), ((7, 1), 1)], ids=str)
def test_topk_of_whole_rows_and_of_long_ones(shape, k):
    x = awkward(shape)
    got, (text,) = run(lambda x: x.topk(k), x)
    assert_top(got, x, k)
    simulated = refold.compile(text, target="cuda-sim")(x.squeeze().numpy())
    for ours, theirs in zip(got, simulated, strict=True):
        np.testing.assert_array_equal(ours.squeeze().numpy(), theirs)


def test_topk_of_many_stays_with_pytorch():
    (ours, explanation), x = compiled(lambda x: x.topk(17)), torch.randn(3, 40)
    assert_same(ours(x), x.topk(17))
    assert [finding.subject for finding in explanation.fallbacks] == ["aten.topk.default"]
    with pytest.raises(RuntimeError):
        compiled(lambda x: x.topk(5))[0](torch.ones(4))


@pytest.mark.parametrize(
    "rank", [lambda d: d.min(1), lambda d: d.topk(4, largest=False)], ids=["min", "topk"]
)
def test_gradients_of_the_nearest_points(rank):
    def function(x, y):
        return rank((x[:, None] - y).square().sum(-1)).values

    inputs = [torch.randn(n, 3, requires_grad=True) for n in (90, 110)]
    results = (run(*inputs) for run in (compiled(function)[0], function))
    assert_same(*[(y, *torch.autograd.grad(y.square().sum(), inputs)) for y in results])
