"""The judge of generated PyTorch programs fails what is wrong, and passes what is only unlucky."""

import pytest
import torch

from generators.formulas.choices import Choices
from generators.formulas.eager import Comparison
from generators.formulas.script import Script
from generators.formulas.violation import Violation


def judge(function, stand_in, *inputs, **how):
    """Takes `stand_in` for the compiled function."""
    comparison = Comparison(function, **how)
    comparison.compiled = stand_in
    comparison.check(*inputs)


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_a_maximum_that_is_not_found_again_fails(dtype):
    def largest(a, b):
        s = a @ b.T
        return s.where(s >= s.amax(1, keepdim=True), 0).sum(1)

    def twice(a, b):
        s = a @ b.T
        return s.where(s >= (a.flip(1) @ b.flip(1).T).amax(1, keepdim=True), 0).sum(1)

    with pytest.raises(Violation, match="a result is wrong"):
        judge(largest, twice, *torch.randn(2, 50, 40, dtype=dtype))


def test_a_sum_in_order_fails():
    def in_order(x):
        return torch.from_numpy(x.numpy().cumsum())

    with pytest.raises(Violation, match="a result is wrong"):
        judge(lambda x: x.cumsum(0), in_order, torch.full((4000,), 0.1728))


def test_a_fused_product_fails():
    def fused(a, b):
        return (a.double() * a.double() - b * b).float()

    a = torch.randn(100)
    with pytest.raises(Violation, match="a result is wrong"):
        judge(lambda a, b: a * a - b * b, fused, a, a.clone())


def test_a_wrong_gradient_fails():
    with pytest.raises(Violation, match="gradient 0"):
        judge(torch.sin, lambda x: x.sin() + (x - x.detach()) / 1e5, torch.randn(9), gradients=True)


def test_only_a_mask_may_hide_a_nan():
    def masked(s, v):
        return s.tril() @ v

    def skipping(s, v):
        return (s[:, :, None] * v).permute(2, 0, 1).tril().sum(2).T

    s, v = torch.randn(2, 8, 8)
    v[5, 2] = torch.nan
    judge(masked, skipping, s, v, has_masks=True)
    with pytest.raises(Violation, match="a NaN is hidden"):
        judge(masked, lambda s, v: masked(s, v.nan_to_num()), s, v, has_masks=True)
    with pytest.raises(Violation, match="a result is wrong"):
        judge(masked, lambda s, v: skipping(s, v) + masked(s, v).isnan(), s, v, has_masks=True)


def test_a_near_tie_may_go_either_way():
    def above(x):
        return x.where(x > x.mean(), 0)

    def other_way(x):
        return x.where(x > x.mean() * (1 - 2**-22), 0)

    x = torch.tensor([0.1, 0.3, 0.5]) + torch.tensor([0, -3e-8, 0])
    assert not torch.equal(above(x), other_way(x))
    judge(above, other_way, x)


def test_one_near_tie_excuses_only_its_own_row():
    def places(x):
        return (x * 0.3 == (x * 0.3).amax(1, keepdim=True)).to(x.dtype)

    x = torch.randn(300, 20)
    x[0, :2] = torch.tensor([9, 9 + 2**-20])
    judge(places, lambda x: places(x.index_put(tuple(torch.tensor([[0], [1]])), x[0, 0])), x)
    with pytest.raises(Violation, match="a result is wrong"):
        judge(places, lambda x: places(x).index_fill(0, torch.arange(100), 0), x)


def test_an_exact_tie_has_to_stay_one():
    def nearest(a, b, noise=0):
        distances = (a[:, None] - b).square().sum(-1) + noise
        return (distances == distances.amin(1, keepdim=True)).to(a.dtype)

    a, b = (torch.randn(2, 200, 12) * 2).round()
    with pytest.raises(Violation, match="a result is wrong"):
        judge(nearest, lambda a, b: nearest(a, b, torch.arange(200) / 1e4), a, b)


def test_an_overflow_does_not_set_the_scale():
    x = torch.randn(4, 6).index_fill(1, torch.tensor(0), torch.finfo().min)
    with pytest.raises(Violation, match="a result is wrong"):
        judge(lambda x: x.sum(0), lambda x: x.sum(0) + 1, x)


def test_an_overwritten_input_fails():
    with pytest.raises(Violation, match="an input is overwritten"):
        judge(torch.sin, torch.sin_, torch.randn(9))


def test_eager_may_be_lucky():
    x = torch.tensor([1e4, -1e4, 0.1])
    assert x.sum() == 0.1
    judge(torch.sum, lambda x: x[0] + (x[1] + x[2]), x)


def test_a_script_is_compiled_for_other_processors():
    script = Script(Choices(given={"reader 0 fold": "total", "archs": True}))
    assert "comparison.assemble('haswell', 'znver4', 'sm_80')" in str(script)
    script.check()
