"""Quotients, strided views, masked writes and adaptive pools, which have many edges."""

import math

import pytest
import torch
import torch.nn.functional as F

from helpers.torch_checks import assert_same, check_gradients, compiled, fresh  # noqa: F401

pytestmark = pytest.mark.filterwarnings("error:refold leaves")


def run(function, *inputs, **how):
    ours, explanation = compiled(function, **how)
    results = ours(*inputs)
    assert not explanation.fallbacks
    return results


def pairs_of(values):
    return torch.cartesian_prod(values, values).T.contiguous()


def round_quotients(a, b):
    return (
        *(a % b, a.fmod(b), a // b, a.div(b, rounding_mode="trunc")),
        *(a % -3, a // -3, a.fmod(7), 5 % b, a // -1),
    )


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.bfloat16], ids=str)
def test_floats_at_their_edges(dtype):
    def function(a, b):
        exact = *round_quotients(a, b), a // 0.1, a.copysign(b), a.copysign(-0.0), a.signbit()
        return exact, (a.fmax(b), a.fmin(b), a.hypot(b), a.round(decimals=1))

    limits = torch.finfo(dtype)
    sizes = [0, limits.tiny, 0.1, 1, 3, 7.5, 301, 1e6, limits.max**0.5 * 4, math.inf]
    a, b = pairs_of(torch.tensor([math.nan, *sizes, *(-float(x) for x in sizes)], dtype=dtype))
    (exact, close), expected = run(function, a, b), function(a, b)
    # PyTorch's vectors lose a remainder whose quotient overflows, and its scalars do not.
    scalars = function(*torch.stack([a, b], 1).T)[0]
    assert_same(exact, scalars, 0)
    for got, wanted in zip(exact, scalars, strict=True):
        assert torch.equal(got.signbit() | got.isnan(), wanted.signbit() | wanted.isnan())
    torch.testing.assert_close(close, expected[1], rtol=2 * limits.eps, atol=0, equal_nan=True)


@pytest.mark.parametrize("dtype", [torch.int64, torch.int8], ids=str)
def test_integers_at_their_edges(dtype):
    def function(a, b):
        return *round_quotients(a, b), a.fmax(b), a.signbit(), a**5

    limits = torch.iinfo(dtype)
    a, b = pairs_of(torch.tensor([limits.min + 1, -7, -2, -1, 1, 2, 7, limits.max], dtype=dtype))
    a[:3] = 0
    ours, explanation = compiled(function)
    assert_same(ours(a, b), function(a, b), 0)
    assert not explanation.fallbacks
    # The processor would trap.
    remainder, _, quotient, *_ = ours(torch.full_like(a, limits.min), torch.full_like(b, -1))
    assert (remainder == 0).all() and (quotient == limits.min).all()


# Each takes x and y of 6 x 10, and a mask of that shape with 20 places.
GRADIENTS = {
    "arithmetic": lambda x, y, m: (x % y, x.fmod(y), x.copysign(y), x.fmax(y), x.fmin(y[0]), x.hypot(y), x.dist(y)),
    "products": lambda x, y, m: (torch.addmv(y[:, 0], x, y[0], beta=2, alpha=3), torch.addmv(x[0, 0], y.T, x[:, 1], beta=0), torch.addbmm(y[:3, :2], x.view(4, 3, 5), y[:4].view(4, 5, 2), alpha=2), torch._weight_norm(x, y[:, :1])),
    "windows": lambda x, y, m: (x.unfold(1, 3, 2) * 2, y.unfold(0, 2, 3).sum(-1), x.diagonal(1) * 2, x.trace()),
    "strides": lambda x, y, m: ((x * 2).as_strided((3, 4), (10, 2), 1) + 1, (y.T + 1).as_strided((5, 4), (2, 1)) * 2, x.as_strided((2, 3), (0, 7)) * 2),
    "copies": lambda x, y, m: (torch.unfold_copy(x, 1, 3, 2), torch.as_strided_copy(y, (3, 4), (10, 2)), *torch.split_copy(x, 4), *torch.unbind_copy(y[:2]), x.narrow_copy(0, 1, 2)),
    "masks": lambda x, y, m: (x.index_put([m], y[0, 0].detach()), x.T.index_put([m[0]], y[:, 0].detach(), True), x.index_put([m], y[:2].flatten().detach(), True), x.masked_scatter(m, y[:3]), x.take(m.long() * 7)),
    "images": lambda x, y, m: (F.adaptive_max_pool2d(x[None], (2, 5)), *F.adaptive_max_pool2d(y[None], (4, 3), True)),
    "volumes": lambda x, y, m: (F.adaptive_avg_pool3d(x.view(1, 3, 4, 5), (2, 2, 3)), *F.adaptive_max_pool3d(y.view(1, 3, 4, 5), (2, 2, 3), True)),
}  # fmt: skip


@pytest.mark.parametrize("name", GRADIENTS)
def test_values_and_gradients(name):
    x, y = (torch.randn(6, 10, requires_grad=True) for _ in range(2))
    check_gradients(GRADIENTS[name], x, y, (torch.randperm(60) < 20).view(6, 10))


def test_an_offset_counts_from_the_start_of_an_inputs_storage():
    def function(x):
        return (x + 1).as_strided((4,), (1,), 2) + x.as_strided((4,), (1,), 2)

    ours, memory = compiled(function)[0], torch.randn(16)
    for x in memory[:8], memory[8:]:
        assert_same(ours(x), function(x))


@pytest.mark.cpu_only
@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda i: 12 // (i - 3), "divided by zero"),
        (lambda i: F.one_hot(i, 3) * 2, "one_hot|[Cc]lass"),
        (lambda i: i.index_put([i > 0], i[:2] * 2), "a place for each value"),
        (lambda i: i.masked_scatter(i > 0, i[:2]), "more places"),
        (lambda i: (torch._assert_async((i < 3).all(), 'a "quote"\n\\'), i + 1)[1], 'a "quote"'),
    ],
    ids=["division", "one-hot", "put", "masked-scatter", "assertion"],
)
def test_what_eager_pytorch_refuses_raises(function, message):
    good, bad = torch.tensor([0, 1, 2, 0]), torch.tensor([0, 1, 2, 3])
    ours, explanation = compiled(function)
    assert_same(ours(good), function(good))
    assert not explanation.fallbacks
    with pytest.raises(ValueError, match=message):
        ours(bad)
