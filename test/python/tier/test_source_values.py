"""A derivation keeps what eager PyTorch gives, on the inputs that are hardest for its law."""

import math

import pytest
import torch
import torch.nn.functional as F
from torch import randn

from helpers.torch_checks import compiled, fresh  # noqa: F401

LOWEST = torch.finfo(torch.float32).min


def derived(function, member, **options):
    """The compiled function. A call fails unless `member` has fired."""
    fast, explanation = compiled(function, **options)

    def call(*inputs):
        result = fast(*inputs)
        assert any(found.subject == member for found in explanation.derived), explanation.declined
        return result

    return call


def check(function, *inputs, member="online-softmax", **options):
    """Finite where eager is. Against f64, within 8 times its error or 2^-19 of the scale."""
    got, eager = derived(function, member, **options)(*inputs), function(*inputs)
    exact = function(*(x.double() if x.is_floating_point() else x for x in inputs))
    finite = eager.isfinite()
    assert torch.equal(got.isfinite(), finite)
    if finite.any():
        ours, theirs = ((y - exact)[finite].abs().max() for y in (got, eager))
        assert ours <= max(8 * theirs, 2**-19 * exact[finite].abs().max())
    return got, eager


def both_losses(s, labels):
    return F.cross_entropy(s, labels) + F.cross_entropy(s.T, labels)


READERS = {
    "both-losses": lambda s, t: both_losses(s, torch.arange(len(s))),
    "both-losses-of-labels": both_losses,
    "trace": lambda s, t: s.logsumexp(1).sum() - s.diagonal().sum(),
    "largest-on-the-diagonal": lambda s, t: s.logsumexp(0) - s.diagonal().amax(),
    "shifted-diagonal": lambda s, t: s[:, 1:].logsumexp(1) - s.diagonal(1).sum(),
    "more-rows": lambda s, t: torch.cat([s[:300].logsumexp(1), s.amin(1)]),
    "transposed": lambda s, t: s.logsumexp(1) + (s * s.T).mean(1),
    "columns": lambda s, t: s.logsumexp(1) + s.amax(0),
}


@pytest.mark.parametrize("name", READERS)
def test_other_readers_of_square_scores(name):
    a, noise = F.normalize(randn(2, 1100, 32), dim=-1)
    b, labels = 14 * F.normalize(a + noise), torch.randperm(1100)
    check(lambda a, b, t: READERS[name](a @ b.T, t), a, b, labels)


def test_readers_of_scores_that_have_two_parts():
    def read(q, k, r, p):
        s = q @ k.T + r @ p.T
        return s.logsumexp(1) + s.argmin(1) / 1e3

    check(read, *randn(4, 1100, 16))


def divergence(a, b):
    return a.softmax(-1) * (a.log_softmax(-1) - b.log_softmax(-1))


DIVERGENCES = {
    "rows": lambda a, b: divergence(a, b).sum(-1),
    "whole": lambda a, b: divergence(a, b).sum(),
    "kl_div": lambda a, b: F.kl_div(
        b.log_softmax(-1), a.log_softmax(-1), reduction="batchmean", log_target=True
    ),
}


@pytest.mark.parametrize("name", DIVERGENCES)
def test_equal_logits_do_not_diverge(name):
    a = 3 * randn(8, 20_000)
    assert not derived(DIVERGENCES[name], "online-softmax")(a, a.clone()).any()


def test_scores_that_are_scaled_keep_their_rounding():
    check(lambda x: divergence(x * 0.3, x).sum(-1), randn(2, 32768) + 1e4)


UNDER_A_MASK = {
    "divergence": DIVERGENCES["rows"],
    "cross-entropy": lambda a, b: (a.softmax(-1) * b.log_softmax(-1)).sum(-1),
    "mean-score": lambda a, b: (a.softmax(-1) * b).sum(-1),
    "entropy": lambda a, b: (a.softmax(-1) * a.log_softmax(-1)).sum(-1),
}


@pytest.mark.parametrize("name", UNDER_A_MASK)
def test_the_lowest_float_masks_the_first_blocks(name):
    a = randn(4, 20_000)
    b = a + randn(4, 20_000) / 3
    a[:, :3000] = b[:, :3000] = LOWEST
    check(UNDER_A_MASK[name], a, b)


def test_moments_about_a_maximum_that_is_an_outlier():
    def score_variance(x):
        p = x.softmax(-1)
        return (p * (x - (p * x).sum(-1, keepdim=True)) ** 2).sum(-1)

    x = randn(4, 20_000) / 100
    x[:, 7] = 1
    check(score_variance, x)
    x[:, 7] = 1e4
    check(lambda x, y: (y * (x - x.amax(-1, keepdim=True) / 1e6)).sum(-1), x, (x < 1).float())


@pytest.mark.parametrize("sign", [1, -1])
def test_scores_that_start_from_their_other_extreme(sign):
    def shifted(x):
        return (sign * (x - (x.amin if sign > 0 else x.amax)(-1, keepdim=True))).logsumexp(-1)

    check(shifted, 30 * randn(5, 4100))


def test_scores_that_rise_slowly_through_many_blocks():
    x = torch.linspace(0, 1, 2_000_000)[None]
    check(lambda x: (x - x.amax(-1, keepdim=True)).exp().sum(-1), x)


@pytest.mark.parametrize("block", ["auto", 0])
@pytest.mark.parametrize("weigh", [lambda p: p * p.log(), torch.log], ids=["entropy", "plain"])
def test_the_logarithm_of_a_weight_that_underflows(weigh, block):
    x = randn(3, 3000)
    x[0, 0], x[1, 2999] = -200, 200
    options = {"online-softmax-block": block}
    got, eager = check(lambda x: weigh(x.softmax(-1)).sum(-1), x, **options)
    assert torch.equal(got.isnan(), eager.isnan())
    assert got.isfinite().tolist() == [False, False, True]


@pytest.mark.parametrize("name", ["mean-score", "entropy"])
def test_denormal_weights_are_all_that_count(name):
    x = torch.full((4, 20_000), -89.0).index_fill(1, torch.tensor(7), 0)
    got, eager = (
        f(x, x) for f in (derived(UNDER_A_MASK[name], "online-softmax"), UNDER_A_MASK[name])
    )
    torch.testing.assert_close(got, eager, rtol=1e-4, atol=0)


def test_a_distant_score_is_no_mask():
    q, k, v, bias = torch.ones(128, 8), torch.zeros(512, 8), randn(512, 8), randn(128, 512)
    k[0], v[400, 3] = 1e4, math.nan
    got, _ = check(lambda q, k, v, bias: (q @ k.T + bias).softmax(-1) @ v, q, k, v, bias)
    assert got[:, 3].isnan().all()


def test_the_largest_float_undoes_the_lowest():
    def attend(q, k, v, keep):
        return (q @ k.T + torch.where(keep, 0, LOWEST)).softmax(-1) @ v

    q, k = torch.eye(1, 8).repeat(128, 1), torch.zeros(512, 8)
    k[400, 0] = -LOWEST
    check(attend, q, k, randn(512, 8), torch.arange(512) < 3)


N = 512


def padded(q, k, v, keep):
    return (q @ k.T).masked_fill(~keep, -math.inf).softmax(-1) @ v


def padded_by_adding(q, k, v, keep):
    return (q @ k.T / 4 + torch.where(keep, 0, LOWEST)).softmax(-1) @ v


@pytest.mark.parametrize(("attend", "spoilt"), [(padded, 2), (padded_by_adding, 1)])
def test_in_training_a_mask_hides_no_nan(attend, spoilt):
    inputs, keep = list(randn(3, N, 8)), torch.arange(N) < N // 2
    for x in inputs:
        x.requires_grad_()
    check(attend, *inputs, keep)
    inputs[spoilt].data[-1, 3] = math.nan
    assert check(attend, *inputs, keep)[0].isnan().any()
    with torch.no_grad():
        assert derived(attend, "online-softmax")(*inputs, keep).isfinite().all()


def causal():
    return torch.ones(N, N, dtype=torch.bool).tril()


def discounted(q, k, v):
    lag = torch.arange(N) - torch.arange(N)[:, None]
    return torch.where(lag >= 0, 0.99**lag, 0).to(v.dtype) @ v


TRIANGLES = {
    "product": lambda q, k, v: causal().to(v.dtype) @ (k * v),
    "strict": lambda q, k, v: causal().tril(-1).to(v.dtype) @ v,
    "multiplied": lambda q, k, v: (k[:, 3].exp() * q[:, :1] * causal()).sum(1),
    "added": lambda q, k, v: (v[:, 3] + torch.where(causal(), 0, -math.inf)).amax(1),
    "selected": lambda q, k, v: torch.where(causal(), v[:, 3], 0).sum(1),
    "suffix": discounted,
    "scores selected": lambda q, k, v: (q @ k.T).tril() @ v,
    "scores multiplied": lambda q, k, v: (q @ k.T / 4 * causal()) @ v,
    "keys dropped": lambda q, k, v: (q @ k.T * causal()).where(torch.arange(N) != 300, 0) @ v,
}


@pytest.mark.parametrize("name", TRIANGLES)
def test_in_training_a_triangle_hides_what_the_source_does(name):
    function = TRIANGLES[name]
    fast = derived(function, "prefix-scan")
    for spoilt in range(3):
        for bad in 1, math.nan, math.inf:
            inputs = list(randn(3, N, 8))
            inputs[spoilt][300, 3] = bad
            inputs = [x.requires_grad_() for x in inputs]
            got, eager = fast(*inputs), function(*inputs)
            assert torch.equal(got.isfinite(), eager.isfinite()), (spoilt, bad)
            finite = eager.isfinite()
            torch.testing.assert_close(got[finite], eager[finite], rtol=1e-4, atol=1e-3)


def test_in_training_a_mask_hides_no_overflow():
    def retain(q, k, v, rate):
        lag = torch.arange(N)[:, None] - torch.arange(N)
        return (q @ k.T * rate**lag * (lag >= 0)) @ v

    inputs, rate = randn(3, N, 8), torch.tensor(0.6, requires_grad=True)
    fast = derived(retain, "prefix-scan")
    for y in fast(*inputs, rate), retain(*inputs, rate):
        assert y[:300].isnan().all()
        assert y[400:].isfinite().all()
    assert fast(*inputs, rate.detach()).isfinite().all()


def decayed(weights):
    return lambda q, k, v, gate: (q @ k.T * weights(gate)).tril() @ v


def outer(of_gate, combine):
    return lambda gate: combine(of_gate(gate)[:, None], of_gate(gate))


def products(gate):
    return gate.cumprod(0)


def sums(gate):
    return gate.log().cumsum(0)


TWO_FACTORS = {
    "ratio": outer(products, torch.div),
    "reciprocal": outer(products, lambda a, b: a * (1 / b)),
    "exponentials": outer(sums, lambda a, b: a.exp() * (-b).exp()),
    "quotient": outer(sums, lambda a, b: a.exp() / b.exp()),
    "powers": lambda gate: outer(lambda _: gate[1] ** torch.arange(N), torch.div)(gate),
}


@pytest.mark.parametrize("name", TWO_FACTORS)
def test_a_decay_in_two_factors_has_their_range(name):
    inputs, function = randn(3, N, 8), decayed(TWO_FACTORS[name])
    mild, strong = torch.full((N,), 0.95), torch.full((N,), 0.3)
    for gate in mild, strong, mild.index_fill(0, torch.tensor(0), math.nan):
        got, _ = check(function, *inputs, gate, member="prefix-scan")
        assert got.isfinite().all() == (gate is mild or (name == "powers" and gate is not strong))


@pytest.mark.parametrize("is_input", [False, True])
@pytest.mark.parametrize(("size", "scale"), [(1e30, 1e20), (1e-30, 1e-20), (1e37, 64)])
def test_a_scale_that_would_take_the_queries_out_of_range(size, scale, is_input):
    def attend(q, k, v, c):
        return (q @ k.T * (c if is_input else scale)).tril() @ v

    q, k, v = randn(3, 2 * N, 8)
    got, _ = check(attend, q * size, k / size, v, torch.tensor(scale * 1.0), member="prefix-scan")
    assert got.isfinite().all()


@pytest.mark.parametrize("size", [1e30, 1e-30])
@pytest.mark.parametrize("has_scores", [False, True])
def test_a_factor_of_the_row_balances_one_of_the_column(size, has_scores):
    def attend(q, k, v, a, b):
        weights = a[:, None] * b
        return (q @ k.T * weights if has_scores else weights).tril() @ v

    (q, k, v), (a, b) = randn(3, 2 * N, 8), randn(2, 2 * N)
    got, _ = check(attend, q, k, v * size, a / size, b * size, member="prefix-scan")
    assert got.isfinite().all()


def test_a_row_that_divides_by_zero_spoils_no_other():
    g = torch.full((2 * N,), 1.05).cumprod(0).index_fill(0, torch.arange(15, 2 * N, 64), 0)
    function = decayed(lambda g: g / g[:, None])
    got, _ = check(function, *randn(3, 2 * N, 8), g, member="prefix-scan")
    assert got[g != 0].isfinite().all()


@pytest.mark.parametrize("diagonal", [0, -1])
def test_a_row_with_no_terms_has_the_softmax_of_nothing(diagonal):
    def pool(x, v):
        s = x[:, None].masked_fill(~torch.ones(60, 60, dtype=torch.bool).tril(diagonal), -math.inf)
        return (s - s.logsumexp(1, keepdim=True)).exp() @ v

    x, v = randn(60), randn(60, 8)
    fast, explanation = compiled(pool)
    torch.testing.assert_close(fast(x, v), pool(x, v), equal_nan=True)
    assert any(found.subject == "prefix-scan" for found in explanation.derived) == (diagonal == 0)


def test_a_power_of_scores_that_cancel():
    q, k, v = randn(3, 4 * N, 4)
    q -= q.mean(1, keepdim=True)
    check(lambda q, k, v: (q @ k.T).square().tril() @ v, q, k + 100, v, member="prefix-scan")


def test_a_slow_decay_over_many_chunks():
    def average(x, rate):
        i = torch.arange(len(x))
        return torch.exp(rate * (i[:, None] - i)).tril() @ x

    for rate in -1e-5, -3e-5, -7e-5:
        check(average, torch.ones(8192, 1), torch.tensor(rate), member="prefix-scan")
