"""Products with few rows, and with narrow weights that they decode themselves."""

import math
import re

import pytest
import torch

import refold
from cases.narrow import FORMATS
from helpers.torch_checks import check_gradients, compiled, fresh  # noqa: F401

WIDE = {"vector-bits": 512, "vector-registers": 32}
NARROW = {"vector-bits": 256, "vector-registers": 16, "dot-terms": 1}
BF16 = torch.bfloat16
TABLE = "llvm.x86.avx512.permvar"


def check_product(decode, x, weights, **options):
    """The error is measured against each result's own terms. Returns the kernel's text."""
    ours, explanation = compiled(lambda x, *weights: x @ decode(*weights).T, **options)
    got, matrix = ours(x, *weights), decode(*weights).double()
    size = (x.double() ** 2 @ matrix.T**2).sqrt()
    error = (got - x.double() @ matrix.T).abs() / size
    assert error.max() < (3e-6 if x.dtype == torch.float32 else 4e-2)
    assert not explanation.fallbacks
    (text,) = explanation.kernels
    return text


def largest_floats(text, **options):
    tiles = refold.emit(text, "tiles", options=options).text
    shapes = re.findall(r"tensor<([\dx]+)xb?f(?:16|32)>", tiles)
    return max(math.prod(map(int, shape.split("x"))) for shape in shapes)


@pytest.mark.parametrize(
    ("rows", "group", "dtype", "machine"),
    [
        (1, 32, BF16, WIDE),
        (3, 64, torch.float32, NARROW),
        (37, 32, BF16, WIDE | {"dot-terms": 2}),
    ],
    ids=["one-row", "three-rows", "many-rows"],
)
@pytest.mark.parametrize("name", FORMATS)
def test_no_wide_copy_is_made(name, rows, group, dtype, machine):
    n, k = 301, 34 * group
    decode, weights = FORMATS[name](n, k, group, dtype)
    text = check_product(decode, torch.randn(rows, k).to(dtype), weights, **machine)
    assert largest_floats(text, **machine) < n * k / 4


@pytest.mark.parametrize(
    ("name", "looks_up"),
    [("int4-zero-points", True), ("code-book", True), ("int4-words", True), ("int8-rows", False)],
)
def test_four_bits_are_looked_up_in_registers(name, looks_up):
    decode, weights = FORMATS[name](70, 288, 32, torch.float32)
    text = check_product(decode, torch.randn(1, 288), weights, **WIDE)
    assert (TABLE in refold.emit(text, "loops", options=WIDE).text) == looks_up


def test_five_bits_are_not():
    def decode(w):
        return (w >> 3).float()

    weights = [torch.randint(256, (70, 288), dtype=torch.uint8)]
    text = check_product(decode, torch.randn(1, 288), weights, **WIDE)
    assert TABLE not in refold.emit(text, "loops", options=WIDE).text


def test_a_short_code_book_is_not_read_past_its_end():
    def decode(w, book):
        return book[(w & 15).long()]

    weights = [torch.randint(9, (70, 288), dtype=torch.uint8), torch.randn(9)]
    text = check_product(decode, torch.randn(1, 288), weights, **WIDE)
    assert TABLE not in refold.emit(text, "loops", options=WIDE).text


@pytest.mark.parametrize("rows", [1, 5, 16])
@pytest.mark.parametrize("dtype", [torch.float32, BF16], ids=str)
def test_few_rows_stream_their_matrix(rows, dtype):
    x, w = torch.randn(rows, 1201).to(dtype), torch.randn(515, 1201).to(dtype)
    text = check_product(lambda w: w, x, [w], **{"dot-terms": 2})
    loops = refold.emit(text, "loops", options={"dot-terms": 2}).text
    assert "locality<0>" in loops
    assert ("dpbf16ps" in loops) == (dtype == BF16)


def test_many_rows_do_not():
    text = check_product(lambda w: w, torch.randn(40, 300), [torch.randn(515, 300)])
    assert "locality<0>" not in refold.emit(text, "loops").text


def test_a_rounding_that_the_result_would_show_is_kept():
    def decode(w, s):
        return (w.to(BF16) * s).float()

    weights = [torch.randint(-128, 128, (70, 288), dtype=torch.int8), torch.rand(70, 1).to(BF16)]
    check_product(decode, torch.randn(1, 288), weights)


def test_what_is_not_finite_reaches_its_own_results():
    decode, (w, s) = FORMATS["int4-interleaved"](70, 288, 32, BF16)
    x = torch.randn(2, 288).to(BF16)
    s[5, 8] = x[1, 287] = torch.nan
    ours, _ = compiled(lambda x, w, s: x @ decode(w, s).T)
    assert torch.equal(ours(x, w, s).isnan(), (x @ decode(w, s).T).isnan())


@pytest.mark.parametrize("rows", [2, 40])
def test_gradients_pass_through_the_decoding(rows):
    decode, (w, s) = FORMATS["int4-interleaved"](96, 256, 32, torch.float32)
    x = torch.randn(rows, 256, requires_grad=True)
    check_gradients(lambda x, s: x @ decode(w, s).T, x, s.requires_grad_(), tolerance=1e-3)
