"""Random numbers are drawn in kernels, follow `torch.manual_seed`, and can be drawn again."""

import math
from functools import partial

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.checkpoint import checkpoint

import refold
from helpers.torch_checks import assert_same, compiled, fresh  # noqa: F401
from refold._torch.random import RANDOM_BITS

pytestmark = pytest.mark.filterwarnings("error:refold leaves")


def whole(function, **how):
    """The compiled function, which checks that PyTorch ran none of it."""
    ours, explanation = compiled(function, **how)

    def call(*inputs):
        result = ours(*inputs)
        assert explanation.kernels and not explanation.fallbacks
        return result

    return call


def seeded(function, *inputs, seed=1):
    torch.manual_seed(seed)
    return function(*inputs)


def assert_rate(events, rate):
    """To within five deviations."""
    error = abs(events.double().mean() - rate)
    assert error <= 5 * math.sqrt(rate * (1 - rate) / events.numel())


def test_masks_are_independent():
    two_layers = whole(lambda x: (F.dropout(x, 0.3) > 0, F.dropout(x, 0.3) > 0))
    (kept, layer), (call, _) = (two_layers(torch.ones(2, 4, 512, 512)) for _ in range(2))
    assert_rate(kept, 0.7)
    shifts = [(1, 0), (1, 1), (1, 2), *((2**n, 3) for n in range(8)), ((1, 1), (2, 3))]
    for other in layer, call, kept.mT.roll(1, 3), *(kept.roll(*shift) for shift in shifts):
        assert abs((kept & other).double().mean() - 0.49) < 0.0025
    for dim in 2, 3:
        assert kept.sum(dim).double().var() == pytest.approx(512 * 0.21, rel=0.1)


def test_each_bit_is_fair_and_a_row_repeats_values():
    bits = RANDOM_BITS(torch.tensor(0), [2**20])
    for bit in range(32):
        assert_rate(bits >> bit & 1, 0.5)
        assert_rate((bits[::2] ^ bits[1::2]) >> bit & 1, 0.5)
    assert 70 < len(bits) - len(bits.unique()) < 190


def test_the_seed_alone_decides():
    ours, x = whole(lambda x: F.dropout(x, 0.5) + torch.randn_like(x)), torch.ones(700, 300)
    first, threads = seeded(ours, x), torch.get_num_threads()
    assert not torch.equal(first, ours(x)) and not torch.equal(first, seeded(ours, x, seed=2))
    try:
        for count in 1, 3:
            torch.set_num_threads(count)
            assert torch.equal(first, seeded(ours, x))
    finally:
        torch.set_num_threads(threads)


def test_numbers_follow_the_indices_with_any_layout_or_dynamic_shape():
    dynamic = whole(torch.rand_like, dynamic=True)
    for x in torch.ones(3, 5, 37), torch.ones(4, 9, 6), torch.ones(7, 5, 3).permute(2, 0, 1):
        got = seeded(dynamic, x)
        assert got.stride() == x.stride()
        assert torch.equal(got, seeded(whole(lambda x: torch.rand(x.shape), dynamic=False), x))


def test_all_targets_give_the_same_bits():
    seed, size = torch.tensor(-(2**62) + 12345), [3, 21, 77]
    ours, explanation = compiled(lambda seed: RANDOM_BITS(seed, size))
    assert torch.equal(ours(seed), RANDOM_BITS(seed, size))
    (text,) = explanation.kernels
    simulated = refold.compile(text, target="cuda-sim")(seed.numpy())
    assert torch.equal(torch.from_numpy(simulated), ours(seed))


def normal_below(x):
    return (1 + math.erf(x / math.sqrt(2))) / 2


# Each is scaled to the standard form of its family.
FAMILIES = {
    "uniform": (
        lambda x: (torch.rand_like(x), (x.clone().uniform_(-2, 6) + 2) / 8),
        {0.125: 0.125, 0.5: 0.5, 0.875: 0.875},
        (1 / 2, 1 / 12),
    ),
    "normal": (
        lambda x: (
            torch.randn(x.shape, dtype=x.dtype),
            (x.clone().normal_(1, 2) - 1) / 2,
            torch.normal(x, 4.0) / 4,
        ),
        {x: normal_below(x) for x in (-3, -1, 0, 0.5, 2)},
        (0, 1),
    ),
    "exponential": (
        lambda x: (x.clone().exponential_(4) * 4,),
        {x: -math.expm1(-x) for x in (0.0625, 1, 6)},
        (1, 1),
    ),
}


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.float16], ids=str)
@pytest.mark.parametrize("name", FAMILIES)
def test_distributions(name, dtype):
    function, quantiles, (mean, variance) = FAMILIES[name]
    for values in whole(function)(torch.zeros(300, 1000, dtype=dtype)):
        assert values.dtype == dtype and values.isfinite().all()
        assert values.double().mean() == pytest.approx(mean, abs=0.01)
        assert values.double().var() == pytest.approx(variance, rel=0.03)
        for point, share in quantiles.items():
            assert_rate(values < point, share)


def test_ranges_are_half_open():
    def function(x):
        return torch.rand_like(x), x.clone().uniform_(1, 2) - 1, torch.rand((), dtype=x.dtype)

    for values in whole(function)(torch.zeros(20000, dtype=torch.bfloat16)):
        assert values.min() >= 0 and values.max() < 1


def test_integers_and_truths():
    def function(p):
        coins = p.bernoulli(), p.clone().bernoulli_(0.25), p.long().bernoulli_(p)
        return coins, torch.randint(-2, 5, p.shape), torch.randint_like(p, len(p))

    coins, dice, floats = whole(function, dynamic=True)(torch.full((7, 9000), 0.25))
    for coin in coins:
        assert_rate(coin, 0.25)
    assert (dice.dtype, floats.dtype) == (torch.int64, torch.float32)
    for values in dice + 2, floats:
        assert values.unique().tolist() == list(range(7))
        assert_rate(values == 3, 1 / 7)


def test_the_relatives_of_dropout():
    def function(x):
        features = (
            F.dropout1d(x.flatten(2), 0.5).view(x.shape),
            F.dropout2d(x, 0.5),
            F.dropout3d(x[..., None], 0.5)[..., 0],
        )
        alphas = F.alpha_dropout(x, 0.2, True), F.feature_alpha_dropout(x, 0.2, True)
        return features, alphas, F.dropout(x.clone(), 0.5, inplace=True), F.dropout(x, 1.0)

    x = torch.randn(8, 400, 5, 6)
    features, alphas, in_place, nothing = whole(function)(x)
    for dropped in features:
        kept = (dropped != 0).flatten(-2)
        assert torch.equal(kept.all(-1), kept.any(-1))
        assert_rate(kept.all(-1), 0.5)
    for dropped in alphas:
        assert abs(dropped.mean()) < 0.06 and abs(dropped.var() - 1) < 0.06
    assert_same(in_place, 2 * x * (in_place != 0))
    assert not nothing.any()


def attention(q, k, v, drop=lambda p: F.dropout(p, 0.25)):
    return drop((q @ k.mT / 4).softmax(-1)) @ v


ATTENTIONS = {
    "formula": (attention, torch.float32, False),
    "dynamic": (attention, torch.float32, True),
    "checkpoint": (partial(checkpoint, attention, use_reentrant=False), torch.float32, False),
    "sdpa": (partial(F.scaled_dot_product_attention, dropout_p=0.25), torch.float32, False),
    "halves": (partial(F.scaled_dot_product_attention, dropout_p=0.25), torch.bfloat16, False),
}


@pytest.mark.parametrize("name", ATTENTIONS)
def test_both_passes_have_one_mask_and_save_none(name):
    function, dtype, dynamic = ATTENTIONS[name]
    inputs = [torch.randn(2, 3, 150, 16, dtype=dtype, requires_grad=True) for _ in range(3)]
    factors = seeded(whole(partial(F.dropout, p=0.25)), torch.ones(2, 3, 150, 150))
    ours, explanation = compiled(lambda *x: function(*x), dynamic=dynamic)
    saved = []
    with torch.autograd.graph.saved_tensors_hooks(lambda x: saved.append(x) or x, lambda x: x):
        got = seeded(ours, *inputs)
    expected = attention(*(x.float() for x in inputs), factors.mul).to(dtype)
    gradient = torch.randn_like(got)
    results = [(y, *torch.autograd.grad(y, inputs, gradient)) for y in (got, expected)]
    tolerance = 1e-4 if dtype == torch.float32 else 3e-2
    torch.testing.assert_close(*results, atol=tolerance, rtol=tolerance)
    assert not explanation.fallbacks and max(x.numel() for x in saved) < factors.numel()


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_layers_that_share_a_mask_store_neither_scores_nor_dropout(dtype):
    """The mask comes from a running sum of integers, as in Transformers."""

    def layers(q, k, v, starts):
        documents, j = starts.cumsum(0), torch.arange(len(starts))
        mask = (documents[:, None] == documents) & (j[:, None] >= j)
        for _ in range(2):
            q = F.scaled_dot_product_attention(q, k, v, mask, dropout_p=0.1)
        return q

    inputs = [torch.randn(2, 3, 700, 16, dtype=dtype, requires_grad=True) for _ in range(3)]
    explanation = refold.explain(layers, *inputs, (torch.arange(700) % 300 == 0).long())
    assert not explanation.stored and not explanation.fallbacks, str(explanation)
    assert sum(x.subject == "exchange-sums" for x in explanation.derived) == 2


def test_the_scores_of_attention_meet_no_wide_integer():
    ours, explanation = compiled(attention, require="online-softmax")
    ours(*torch.randn(3, 2, 512, 16))
    lines = refold.emit(*explanation.kernels, "tiles").text.splitlines()
    stages = [line for line in lines if "refold.map" in line and "tensor<i64>" in line]
    assert stages and not any("f32" in line for line in stages)


def test_a_checkpoint_around_the_compiled_function():
    x = torch.ones(9, 40, requires_grad=True)
    y = checkpoint(whole(lambda x: F.dropout(x, 0.5)), x, use_reentrant=False)
    assert torch.equal(torch.autograd.grad(y.sum(), x)[0], y)


@pytest.mark.parametrize("need_weights", [False, True])
def test_multihead_attention(need_weights):
    layer, x = nn.MultiheadAttention(32, 2, dropout=0.25), torch.randn(70, 3, 32)
    factors = seeded(whole(partial(F.dropout, p=0.25)), torch.ones(3, 2, 70, 70))
    q, k, v = F.linear(x, layer.in_proj_weight, layer.in_proj_bias).view(70, 3, 3, 2, 16).unbind(2)
    heads = attention(*(y.permute(1, 2, 0, 3) for y in (q, k, v)), factors.mul)
    got = seeded(whole(lambda x: layer(x, x, x, need_weights=need_weights)[0]), x)
    assert_same(got, layer.out_proj(heads.permute(2, 0, 1, 3).reshape(70, 3, 32)))


@pytest.mark.parametrize(
    "function",
    [lambda x: torch.randn_like(x, dtype=torch.cfloat), lambda x: torch.randint(2**62, x.shape)],
    ids=["complex", "wide"],
)
def test_what_stays_with_pytorch(function):
    (ours, explanation), x = compiled(function), torch.ones(5)
    assert torch.equal(seeded(ours, x), seeded(function, x)) and explanation.fallbacks


def test_a_generator_stays_with_pytorch():
    generator = torch.Generator()

    def function(x):
        return x + torch.rand(5, generator=generator) + x.clone().normal_(generator=generator)

    ours = torch.compile(function, backend="refold")
    results = [(generator.manual_seed(3), run(torch.ones(5)))[1] for run in (ours, function)]
    assert_same(*results)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x.bernoulli_(1.5),
        lambda x: x.uniform_(2, 1),
        lambda x: x.normal_(0, -1),
        lambda x: x.exponential_(0),
        lambda x: torch.randint(3, 3, (4,)),
        lambda x: torch.randint(300, (4,), dtype=torch.uint8),
        lambda x: torch.rand_like(x.long()),
    ],
)
def test_bad_parameters_raise(function):
    with pytest.raises(RuntimeError):
        compiled(function)[0](torch.ones(5))


def test_nothing_to_draw():
    assert compiled(lambda x: F.dropout(x) + torch.rand(0, 3))[0](torch.ones(0, 3)).shape == (0, 3)
