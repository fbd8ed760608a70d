"""The default profile is as accurate as eager PyTorch, and gives one value one set of bits."""

import math

import pytest
import torch
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

import refold
from helpers.torch_checks import compiled, fresh  # noqa: F401


def tone(*shape):
    return torch.sin(torch.arange(math.prod(shape)) * 0.37).view(shape)


def tenths(*shape):
    return torch.full(shape, 0.1)


def distances(a, b):
    return (a[:, None] - b).square().sum(-1)


ACCURATE = {
    "phase": (lambda x: x.cumsum(0), tenths(100_000, 16)),
    "running sum that cancels": (lambda x: x.cumsum(1), tone(3, 200_003)),
    "suffix sum": (lambda x: x.flip(0).cumsum(0).flip(0), tenths(300_001)),
    "running product": (lambda x: x.cumprod(1), tenths(5, 20_000) / 1000 + 1),
    "column mean": (lambda x: x.mean(0), tenths(400_000, 16)),
    "wide columns": (lambda x: x.sum(0), tenths(8000, 512)),
    "two axes": (lambda x: x.sum((0, 2)), tenths(3000, 5, 70)),
    "norm": (lambda x: x.norm(dim=0), tenths(200_000, 8)),
    "long distances": (distances, tenths(40, 5000), tenths(50, 5000) * 7),
    "product by broadcasting": (lambda a, b: (a[:, None] * b).sum(-1), *tenths(2, 32, 1000)),
    "matrix product": (torch.mm, tenths(64, 1000), tenths(1000, 64)),
    "product over heads": (
        lambda x, w: x.transpose(0, 1).flatten(1) @ w,
        tenths(13, 40, 72),
        tenths(936, 64),
    ),
    "distances in a fold": (
        lambda a, b: (-distances(a, b)).logsumexp(1),
        tenths(64, 900),
        tenths(300, 900) * 7,
    ),
}


@pytest.mark.parametrize("name", ACCURATE)
def test_as_accurate_as_eager(name):
    function, *inputs = ACCURATE[name]
    exact = function(*(x.double() for x in inputs))
    ours, eager = ((f(*inputs) - exact).abs().max() for f in (compiled(function)[0], function))
    assert ours <= max(8 * eager, 2**-19 * exact.abs().max())


ZERO = {
    "squares": lambda a, b: a * a - b * b,
    "product and its copy": lambda a, b: (a * 0.3 + -0.3 * b).relu().sqrt(),
    "sums along both axes": lambda a, b: a.sum(0) - b.T.contiguous().sum(1),
    "last running sum": lambda a, b: a.cumsum(1)[:, -1] - b.sum(1),
}


@pytest.mark.parametrize("name", ZERO)
def test_equal_arguments_cancel(name):
    a = torch.randn(300, 200)
    assert not compiled(ZERO[name])[0](a, a.clone()).any()


def test_a_bias_is_not_fused_into_a_product():
    a, b, c = torch.ones(32, 1).expand(32, 2).clone(), torch.randn(2, 32), torch.randn(32)
    b[0], b[1] = -(c * c), 0
    assert not compiled(lambda a, b, c: a @ b + c * c)[0](a, b, c).any()


@pytest.mark.parametrize(
    "norm",
    [
        lambda x: functional.layer_norm(x, x.shape[1:]),
        lambda x: functional.group_norm(x[None], len(x)),
        lambda x: x.var(1),
    ],
)
def test_a_constant_row_has_no_deviation(norm):
    rows = (torch.randn(64, 1) * 300).expand(64, 1237).contiguous()
    assert not compiled(norm)[0](rows).any()


def test_a_constant_row_less_its_spelt_out_mean():
    rows = torch.arange(1.0, 9)[:, None].expand(8, 768).contiguous()
    assert not compiled(lambda x: x - x.sum(1, keepdim=True) * (1 / 768))[0](rows).any()


def test_a_product_written_in_f32_keeps_denormals():
    a = torch.full((64, 256), 1e-19).bfloat16()
    got = compiled(lambda a: a.float() @ a.float().T)[0](a)
    torch.testing.assert_close(got, a.float() @ a.float().T, rtol=1e-4, atol=0)


def keep_the_largest(s):
    return torch.where(s >= s.amax(1, keepdim=True), s, 0).sum(1)


def cosines(a, b):
    return (a / a.norm(dim=1, keepdim=True)) @ (b / b.norm(dim=1, keepdim=True)).T


# The backward pass computes the scores again, and compares them with what the forward pass found.
TWICE = {
    "nearest": (lambda a, b: distances(a, b).amin(1), 40),
    "nearest of long vectors": (lambda a, b: distances(a, b).amin(0), 100),
    "largest product": (lambda a, b: (a @ b.T).amax(0), 70),
    "mask of the largest": (lambda a, b: keep_the_largest(a @ b.T * 0.3 + b[:, 0] * a[:, :1]), 70),
    "largest weight": (lambda a, b: (a @ b.T / 9).softmax(1).amax(1), 70),
    "largest cosine": (lambda a, b: cosines(a, b).amax(1), 70),
    "halves": (lambda a, b: (a.bfloat16() @ b.bfloat16().T).amax(1).float(), 64),
    "checkpoint": (lambda a, b: checkpoint(torch.mm, a, b[:6].T, use_reentrant=False).amax(0), 900),
}


@pytest.mark.parametrize(
    ("name", "dtype", "how"),
    [
        *((name, torch.float32, {}) for name in TWICE),
        ("nearest", torch.float64, {}),
        ("largest cosine", torch.float32, {"dynamic": True}),
        ("mask of the largest", torch.float32, {"profile": "approximate"}),
    ],
)
def test_both_passes_find_the_same_extreme(name, dtype, how):
    function, depth = TWICE[name]
    inputs = [torch.randn(n, depth, dtype=dtype, requires_grad=True) for n in (310, 333)]
    got, expected = (
        torch.autograd.grad(f(*inputs).sum(), inputs)
        for f in (compiled(function, **how)[0], function)
    )
    tolerance = 3e-2 if name == "halves" else 1e-3
    torch.testing.assert_close(got, expected, rtol=tolerance, atol=tolerance)


DERIVED = {
    "attention": lambda a, b: (a @ b.T).softmax(-1) @ b,
    "logsumexp": lambda a, b: (a @ b.T).logsumexp(-1),
    "layer norm": lambda a, b: functional.layer_norm(a * b, b.shape[1:]),
    "running sum": lambda a, b: (a * b).cumsum(-1),
}


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("is_inside", [False, True])
@pytest.mark.parametrize("name", DERIVED)
def test_an_extreme_of_what_a_checkpoint_computes_again(name, is_inside, dtype):
    def part(a, b):
        y = DERIVED[name](a, b / 6)
        return y.amax(0) if is_inside else y

    def function(a, b):
        y = checkpoint(part, a, b, use_reentrant=False)
        return checkpoint(torch.sin, y, use_reentrant=False) if is_inside else y.amax(0)

    inputs = [torch.randn(*n, 600, 33, dtype=dtype, requires_grad=True) for n in ([3], [])]
    got, expected = (
        torch.autograd.grad(f(*inputs).sum(), inputs) for f in (compiled(function)[0], function)
    )
    torch.testing.assert_close(got, expected, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("depth", [(28, 28), (3, 7, 9), (24, 64), (5, 256), (1500,)])
@pytest.mark.parametrize("arch", [None, "haswell"])
def test_a_pinned_product_has_the_same_bits_however_it_is_laid_out(depth, arch):
    def multiply(a, b, term_first):
        terms = [f"%k{n}" for n in range(a.ndim - 1)]
        axes = ", ".join(f"reduce {k} = {n}" for k, n in zip(terms, a.shape[1:], strict=True))
        at = [*terms, "%j"] if term_first else ["%j", *terms]
        b = b.movedim(0, -1).contiguous() if term_first else b
        left, right = (f"tensor<{'x'.join(map(str, x.shape))}xf32>" for x in (a, b))
        result = f"tensor<{len(a)}x50xf32>"
        text = f"""func.func @f(%a: {left}, %b: {right}) -> {result} {{
          %zero = arith.constant 0.0 : f32
          %c = refold.map_reduce (%i = {len(a)}, %j = 50, {axes})
              ins(%x = %a[%i, {", ".join(terms)}] : {left}, %y = %b[{", ".join(at)}] : {right}) {{
            %product = arith.mulf %x, %y : f32
            refold.yield %product : f32
          }} from(%zero : f32) combine(%sum: f32, %term: f32) {{
            %next = arith.addf %sum, %term : f32
            refold.yield %next : f32
          }} outs([%i, %j] : {result}) {{pinned}}
          return %c : {result} }}"""
        return torch.from_numpy(refold.compile(text, arch=arch)(a, b))

    a, b = torch.randn(40, *depth), torch.randn(50, *depth)
    flat = multiply(a.flatten(1), b.flatten(1), term_first=True)
    torch.testing.assert_close(
        flat.double(), a.flatten(1).double() @ b.flatten(1).double().T, rtol=0, atol=1e-4
    )
    assert multiply(a, b, term_first=False).equal(flat)
    assert multiply(a[:2], b, term_first=False).equal(flat[:2])


@pytest.mark.parametrize("function", [distances, lambda a, b: a @ b.T])
def test_equal_rows_tie_in_every_tile(function):
    a, b = torch.randn(1, 100).repeat(37, 1), torch.randn(1, 100).repeat(83, 1)
    assert compiled(function)[0](a, b).unique().numel() == 1


@pytest.mark.parametrize("dim", [0, 1])
def test_a_long_sum_of_f64_has_a_second_level(dim):
    count = 200_000
    x = torch.full((count, 16), 0.1, dtype=torch.float64).movedim(0, dim).contiguous()
    got = compiled(lambda x: x.sum(dim))[0](x)
    assert (got / (count * 0.1) - 1).abs().max() < 32 * torch.finfo(x.dtype).eps


def test_a_variance_is_in_range_where_one_square_is_not():
    x = torch.zeros(1000).index_fill(0, torch.tensor(7), 1e20)
    torch.testing.assert_close(compiled(torch.var)[0](x), torch.tensor(1e37))


@pytest.mark.parametrize(("scale", "offset"), [(1, 1e6), (1e-6, 1), (1e18, 0), (1e-24, 0)])
@pytest.mark.parametrize("dim", [0, 1])
def test_the_spread_of_flat_or_extreme_rows(scale, offset, dim):
    def spread(x):
        return x.std(dim), torch.std_mean(x, dim)[0], *([x.var(dim)] if scale > 1e-18 else [])

    x = torch.randn(4, 768) * scale + offset
    torch.testing.assert_close(compiled(spread)[0](x), spread(x), rtol=2e-6, atol=0)


@pytest.mark.parametrize("scale", [4096, 2**-14])
def test_attention_in_f16_under_loss_scaling(scale):
    def attend(q, k, v):
        return functional.scaled_dot_product_attention(q, k, v, is_causal=True)

    def gradients(function, dtype):
        leaves = [x.to(dtype).detach().requires_grad_() for x in inputs]
        return torch.autograd.grad(function(*leaves), leaves, (seed * scale).to(dtype))

    *inputs, seed = torch.randn(4, 1, 2, 600, 64).half()
    ours, eager = (gradients(f, torch.float16) for f in (compiled(attend)[0], attend))
    for got, theirs, exact in zip(ours, eager, gradients(attend, torch.float64), strict=True):
        assert (got - exact).abs().max() <= 4 * (theirs - exact).abs().max()


@pytest.mark.parametrize(
    "function",
    [
        functional.celu,
        functional.elu,
        functional.hardswish,
        functional.selu,
        lambda x: functional.elu(x * 2, inplace=True),
        lambda x: functional.smooth_l1_loss(x, x.detach().flip(0)),
    ],
)
def test_a_gradient_shows_a_nan(function):
    x = torch.linspace(-4, 4, 64).index_fill(0, torch.tensor(9), math.nan).requires_grad_()
    ours, eager = (torch.autograd.grad(f(x).sum(), x)[0] for f in (compiled(function)[0], function))
    assert ours[9].isnan()
    torch.testing.assert_close(ours, eager, equal_nan=True)


def test_an_exponential_has_the_same_bits_where_its_sign_is_known():
    edges = torch.tensor([0, 1e-42, 200, 1e30, torch.inf, torch.nan])
    x = torch.cat([torch.linspace(0, 160, 100001), edges])
    known = compiled(lambda x: ((-x.abs()).exp(), (x.abs() * -1.0).exp2()))[0](x)
    unknown = compiled(lambda x: (x.exp(), x.exp2()))[0](-x)
    torch.testing.assert_close(known, unknown, rtol=0, atol=0, equal_nan=True)


def test_a_short_sum_has_the_same_bits_inside_its_reader():
    def distances(x, y):
        return (x[:, None] - y).square().sum(-1)

    x, y = torch.randn(2, 300, 3).unbind()
    inside = compiled(lambda x, y: distances(x, y).amin(1))[0](x, y)
    assert torch.equal(inside, compiled(distances)[0](x, y).amin(1))
