"""Products with few rows, and with narrow weights that they decode themselves."""

import math
import re

import pytest
import torch

import refold
from cases.narrow import FORMATS
from helpers.torch_checks import assert_same, check_gradients, compiled, fresh  # noqa: F401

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


def saved_bytes(function, *inputs):
    sizes = []
    with torch.autograd.graph.saved_tensors_hooks(lambda x: sizes.append(x.nbytes), lambda _: None):
        compiled(function)[0](*inputs)
    return sum(sizes)


@pytest.mark.parametrize(
    "name", ["int8-rows", "f8-rows", "int4-words-transposed", "code-book", "powers-of-two"]
)
def test_only_codes_and_scales_are_saved(name):
    decode, weights = FORMATS[name](96, 256, 32, torch.float32)

    def function(x):
        return x @ decode(*weights).T

    x = torch.randn(20, 256, requires_grad=True)
    assert 0 < saved_bytes(function, x) <= sum(w.nbytes for w in weights)
    check_gradients(function, x, tolerance=1e-3)


def test_what_is_made_from_wide_weights_too_is_saved_whole():
    decode, weights = FORMATS["int8-rows"](96, 256, 32, torch.float32)
    x, dense = torch.randn(20, 256, requires_grad=True), torch.randn(96, 256)
    assert saved_bytes(lambda x: x @ (decode(*weights) + dense).T, x) == dense.nbytes


def int4_linear(x, w, s):
    groups = torch.stack([w & 15, w >> 4], -1).flatten(1).unflatten(1, (-1, 32))
    return x @ ((groups - 8.0) * s[..., None]).flatten(1).T


def int4_inputs(rows, n, k):
    return torch.randn(rows, k), torch.randint(256, (n, k // 2)).byte(), torch.rand(n, k // 32)


@pytest.mark.parametrize(("dynamic", "trains"), [(None, False), (True, False), (None, True)])
def test_packed_widths_stay_static_and_rows_do_not(dynamic, trains):
    ours, explanation = compiled(int4_linear, dynamic)
    for shape in (3, 40, 128), (5, 72, 320), (7, 90, 320), (9, 72, 320):
        x, *weights = int4_inputs(*shape)
        assert_same(ours(x.requires_grad_(trains), *weights), int4_linear(x, *weights), 1e-3)
    # A dynamic backward pass is compiled at once.
    assert explanation.graphs == 2 + trains
    head = explanation.kernels[-1].partition("\n")[0]
    assert all(x in head for x in ("<?x160xi8>", "<?x10xf32>", "<?x320xf32>"))


def test_many_packed_widths_do_not_exhaust_dynamos_graphs():
    ours, explanation = compiled(int4_linear)
    with torch._dynamo.config.patch(recompile_limit=4):
        for k in range(128, 320, 32):
            inputs = int4_inputs(1, 40, k)
            assert_same(ours(*inputs), int4_linear(*inputs), 1e-3)
    assert explanation.graphs == 3


def test_a_marked_width_stays_dynamic():
    inputs = int4_inputs(3, 40, 128)
    for x in inputs:
        torch._dynamo.mark_dynamic(x, 1)
    ours, explanation = compiled(int4_linear)
    assert_same(ours(*inputs), int4_linear(*inputs), 1e-3)
    assert "<40x?xi8>" in explanation.kernels[0]


def test_the_length_of_a_packed_cache_stays_dynamic():
    def function(p, w, s):
        return p @ (torch.cat([w & 15, w >> 4], -1) * s)

    ours, explanation = compiled(function, dynamic=True)
    for length in 40, 41, 42:
        inputs = torch.rand(3, length), int4_inputs(1, length, 64)[1], torch.rand(length, 1)
        assert_same(ours(*inputs), function(*inputs))
    assert explanation.graphs == 1


def test_a_dynamic_count_of_columns_stores_no_nibbles():
    inputs = int4_inputs(1, 300, 1024)
    for x in inputs[1:]:
        torch._dynamo.mark_dynamic(x, 0)
    ours, explanation = compiled(int4_linear)
    assert_same(ours(*inputs), int4_linear(*inputs), 1e-3)
    assert "x1xi8>" not in refold.emit(explanation.kernels[0], "tiles").text
