"""Narrow numbers: the f8 types, PyTorch's quantized ops, and bits that are unpacked."""

import math
import re

import pytest
import torch
import torch.ao.quantization.fx._decomposed  # Defines the ops of `quantized_decomposed`.
import torch.nn.functional as F

import refold
from helpers.torch_checks import assert_same, check_gradients, compiled, fresh  # noqa: F401

E4, E5 = torch.float8_e4m3fn, torch.float8_e5m2
SMALL = E4, E5, torch.float8_e4m3fnuz, torch.float8_e5m2fnuz, torch.float8_e8m0fnu


def check(function, *inputs, tolerance=0.0, **how):
    """Returns the formulas of the kernels. Nothing may be left to PyTorch."""
    ours, explanation = compiled(function, **how)
    for got, expected in zip(ours(*inputs), function(*inputs), strict=True):
        assert got.dtype == expected.dtype
        assert_same(got.double(), expected.double(), tolerance)
    assert not explanation.fallbacks, explanation.fallbacks
    return "".join(refold.emit(text, "formulas").text for text in explanation.kernels)


def all_bytes(dtype=torch.uint8):
    return torch.arange(256, dtype=torch.uint8).view(dtype)


def integers(*shape):
    return torch.randint(-128, 128, shape, dtype=torch.int8)


def test_each_code_widens():
    wide = torch.float16, torch.bfloat16, torch.float32, torch.float64, torch.bool, E5
    check(lambda *codes: [x.to(dtype) for x in codes for dtype in wide], *map(all_bytes, SMALL))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_narrowing_at_each_edge(dtype):
    """Each number and each tie of a small float is a bf16."""
    halves = torch.arange(-(2**15), 2**15).short().view(torch.bfloat16).to(dtype)
    x = torch.cat([halves, *(halves.nextafter(halves * factor) for factor in (0, 2))])
    check(lambda x: [x.to(small) for small in SMALL], x)


def test_small_floats_are_moved_and_compared():
    def function(x, rows, counts):
        joined = torch.cat([x.T, torch.full((16, 1), 3.3, dtype=E4)], 1)
        moved = x[rows], F.pad(x, (1, 2), value=500 / 3), joined, torch.zeros_like(x)
        computed = x * x.T, x == x.T, x.isnan(), counts.to(E4), counts.to(E5).int()
        viewed = x.view(torch.int8) + 1, (counts.byte() & 63).view(E5).float()
        return *moved, *computed, *viewed

    check(function, all_bytes(E4).view(16, 16), torch.tensor([3, -1, 0]), torch.arange(-99, 999))


def test_gradients_round_as_their_values_do():
    def function(x, scale):
        return (x / scale).to(E4).float() * scale, x.to(E5).bfloat16()

    check_gradients(function, torch.randn(9, 70, requires_grad=True), torch.tensor(0.25))


@pytest.mark.parametrize("rows", [1, 40])
def test_quantized_products(rows):
    def function(a, b, x, scales):
        small = x.to(E4), (b / 16).to(E4).T
        one, left, right = scales[0], x[:, :1].abs().contiguous(), scales[None]
        return (
            torch._int_mm(a, b.T),
            torch._weight_int8pack_mm(x, b, scales),
            torch._scaled_mm(*small, one, one, scales, out_dtype=torch.float32),
            torch._scaled_mm(*small, left, right, out_dtype=torch.float32),
        )

    inputs = integers(rows, 160), integers(48, 160), torch.randn(rows, 160), torch.rand(48) / 64
    formulas = check(function, *inputs, tolerance=1e-4)
    assert "i8 to i32" in formulas and "f8E4M3FN to f32" in formulas


def test_a_product_scaled_by_recipes():
    def function(a, b, left, right):
        rows = F.ScalingType.RowWise
        return [F.scaled_mm(a, b.T, left, rows, right, rows, output_dtype=torch.float32)]

    if torch.__version__ < "2.16":
        pytest.skip("eager PyTorch may lack this op on a CPU")
    small = torch.randn(32, 64).to(E4), torch.randn(48, 64).to(E4)
    check(function, *small, torch.rand(32, 1), torch.rand(1, 48), tolerance=1e-4)


def test_attention_over_a_cache_of_small_floats():
    def function(q, k, v):
        hidden = torch.ones(300, 600, dtype=torch.bool).triu(1)
        return (q @ k.float().mT).masked_fill(hidden, -math.inf).softmax(-1) @ v.float()

    inputs = torch.randn(2, 300, 32), *torch.randn(2, 2, 600, 32).to(E4)
    assert_same(compiled(function, require="online-softmax")[0](*inputs), function(*inputs))


def test_frozen_weights_with_powers_of_two_as_scales():
    class Layer(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("weights", torch.randn(64, 8, 32).to(E4))
            self.register_buffer("scales", torch.rand(64, 8, 1).to(torch.float8_e8m0fnu))

        def forward(self, x):
            return [x @ (self.weights.float() * self.scales.float()).flatten(1).T]

    check(Layer(), torch.randn(40, 256), tolerance=1e-4, freeze=True)


def test_decomposed_quantizers():
    ops, how = torch.ops.quantized_decomposed, (-128, 127, torch.int8)

    def function(x, q, scales, zeros):
        column = scales[:, None], zeros[:, None]
        groups = scales.view(-1, 1).repeat(1, 2), zeros.view(-1, 1).repeat(1, 2)
        return (
            ops.quantize_per_tensor(x, 0.013, 3, *how),
            ops.quantize_per_tensor.tensor(x, scales[0], zeros[0], *how),
            ops.quantize_per_channel(x, scales, zeros, 0, *how),
            ops.quantize_per_token(x, *column, *how),
            ops.quantize_per_channel_group(x, *groups, *how, 32),
            ops.dequantize_per_tensor(q, 0.013, 3, *how),
            ops.dequantize_per_tensor.tensor(q, scales[0], zeros[0], *how),
            ops.dequantize_per_channel(q, scales, zeros, 0, *how),
            ops.dequantize_per_token(q, *column, *how, torch.float32),
            ops.dequantize_per_channel_group(q, *groups, *how, 32, torch.bfloat16),
            *ops.choose_qparams_per_token_asymmetric(x, torch.int8),
        )

    check(function, torch.randn(9, 64), integers(9, 64), torch.rand(9) / 32, torch.arange(9))


@pytest.mark.cpu_only
def test_fake_quantizers():
    def function(x, scales, zeros):
        return (
            torch.fake_quantize_per_tensor_affine(x, 0.25, 2, -8, 7),
            torch.fake_quantize_per_tensor_affine(x, scales[0], zeros[0], -8, 7),
            torch.fake_quantize_per_channel_affine(x, scales, zeros, 0, -8, 7),
        )

    x = torch.arange(-100, 100).view(5, 40) / 40
    x[0, :2] = torch.tensor([-1e9, 1e9])
    scales, zeros = torch.rand(5), torch.arange(5, dtype=torch.int32)
    check_gradients(function, x.requires_grad_(), scales, zeros, tolerance=1e-6)


def test_products_with_vectors_sum_in_f32():
    def function(matrix, x, y, weights):
        return matrix @ x, x @ x, torch.vdot(y, y), F.bilinear(matrix, matrix, weights)

    inputs = [torch.randn(shape) / 4 for shape in [(30, 70), (70,), (30,), (3, 70, 70)]]
    (kernel,) = refold.explain(lambda *xs: function(*xs)[::3], *inputs).kernels
    assert "f64" not in refold.emit(kernel, "tiles").text
    check_gradients(function, *(x.requires_grad_() for x in inputs))


@pytest.mark.parametrize("dtype", [torch.uint8, torch.int8, torch.int16, torch.int32])
def test_unpacking_takes_only_masks_and_shifts(dtype):
    def function(w):
        steps = torch.arange(0, 8, 2, dtype=dtype), torch.tensor([4, 0], dtype=dtype)
        return (
            *(w & 15, w >> 4, (w << 4) >> 4, w % 16, w // 16, w.bitwise_right_shift(6)),
            (w & 127).div(8, rounding_mode="trunc"),
            *((w[:, None] >> counts) & 3 for counts in steps),
        )

    formulas = check(function, torch.arange(-999, 999).to(dtype))
    ops = set(re.findall(r"arith\.(\w+)", formulas)) - {"constant", "index_cast", "trunci", "muli"}
    assert ops == {"andi", "shli", "shrui"} | ({"shrsi"} if dtype.is_signed else set())


@pytest.mark.parametrize("dtype", [torch.half, torch.bfloat16, torch.float, torch.double], ids=str)
def test_ldexp_rounds_once_for_any_exponent(dtype):
    limits = torch.finfo(dtype)
    edges = [0, -0.0, math.inf, math.nan, limits.max, limits.tiny, limits.tiny * limits.eps]
    x = torch.cat([torch.tensor(edges, dtype=dtype), torch.randn(25, dtype=dtype)])
    n = torch.cat([torch.arange(-2200, 2200), torch.tensor([-(2**31), 2**31 - 1])])[:, None]
    x = x.expand(len(n), -1)
    check(lambda x, n: [x.ldexp(n), x.ldexp(n.to(torch.uint8)), x.clone().ldexp_(n.int())], x, n)


def test_ldexp_of_other_types():
    def function(x, y, n):
        return x.ldexp(y), n.ldexp(n), n.ldexp(y), x.double().ldexp(y)

    x, y = torch.randn(2, 70).unbind()
    check_gradients(function, x.requires_grad_(), y.requires_grad_(), torch.arange(70) % 7 - 3)


@pytest.mark.parametrize(("first", "step"), [(0, 2), (2, 3), (3, 3), (1, 5), (7, 12)])
def test_writes_at_a_stride(first, step):
    def function(x, y):
        across, down = x.clone(), x.clone()
        across[:, first::step], down[first::step] = y[:, first::step], y[first::step] * 2
        return across, down

    check_gradients(function, *(torch.randn(12, 12, requires_grad=True) for _ in range(2)))


def nibbles(w):
    return torch.stack([w & 15, w >> 4], -1).flatten(1)


@pytest.mark.parametrize("dynamic", [False, True])
def test_a_code_book_is_read_with_no_check(dynamic):
    def function(w, table):
        signed = w.view(torch.int8).long()
        indices = nibbles(w).long(), signed >> 3, signed % 13, signed.clamp(0, 15)
        return *(table[x] for x in indices), F.embedding(nibbles(w).int(), table[:, None])

    table = torch.nn.Parameter(torch.randn(16), requires_grad=False)
    assert "out of bounds" not in check(function, all_bytes().view(4, 64), table, dynamic=dynamic)


@pytest.mark.cpu_only
@pytest.mark.parametrize(
    "indices",
    [lambda w: nibbles(w) + 1, lambda w: w // 15, lambda w: (w & 15) - 1],
    ids=list("abc"),
)
def test_an_index_that_may_leave_its_code_book_is_checked(indices):
    ours, _ = compiled(lambda w, table: table[indices(w).long()])
    with pytest.raises(ValueError, match="out of bounds"):
        ours(all_bytes().view(4, 64), torch.full((16,), math.pi))
