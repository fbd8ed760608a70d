"""A kernel with dynamic extents has code for each range of them."""

import re

import numpy as np
import pytest

import refold
from cases.small import MATMUL
from helpers import textbook
from helpers.arrays import assert_close, assert_same_bits, random
from helpers.libraries import Loaded
from helpers.paths import ROOT
from refold._compiler import _options, _source


def product(left="", right=""):
    typed = "%a: tensor<?x?xf32>{}, %b: tensor<?x?xf32>{}"
    return MATMUL.replace(typed.format("", ""), typed.format(f" {left}", f" {right}"))


def factors(m, k, n):
    return random((m, k)), random((k, n), seed=1)


def exact_product(a, b):
    return a.astype(np.float64) @ b


def attention(length=""):
    text = (ROOT / "bench" / "causal-dynamic.mlir").read_text()
    facts = f"{{refold.extents = [{{}}, {{}}, {{{length}}}, {{}}]}}"
    return re.sub(r"%[qkv]: !heads", rf"\g<0> {facts}", text)


def heads(length):
    return [random((1, 8, length, 64), seed=seed) for seed in range(3)]


@pytest.fixture
def count_compilations(tmp_path, monkeypatch):
    """Of kernels that use the cache."""
    monkeypatch.setenv("REFOLD_CACHE_DIR", str(tmp_path))
    return lambda: len(list(tmp_path.glob("kernels/llvmcache-*")))


@pytest.mark.every_target
def test_both_ends_of_each_range():
    kernel = refold.compile(product())
    for sizes in (17, 65, 33), (64, 256, 48), (40, 70, 49), (3, 300, 63), (130, 17, 17), (0, 9, 5):
        a, b = factors(*sizes)
        assert_close(kernel(a, b), exact_product(a, b))


@pytest.mark.parametrize("options", [{}, {"vector-bits": 256, "vector-registers": 16}])
def test_each_count_of_vectors_in_a_short_row(options):
    kernel = refold.compile(product(), options=options)
    for columns in range(17, 64):
        a, b = factors(70, 90, columns)
        assert_close(kernel(a, b), exact_product(a, b))


def test_a_growing_length_compiles_once_for_each_range(count_compilations):
    kernel = refold.compile(attention(), options={"cache": True})
    counts = []
    for length in range(17, 70):
        inputs = heads(length)
        assert_close(kernel(*inputs), textbook.causal_attention(*inputs))
        counts.append(count_compilations())
    assert counts == [2] * 48 + [3] * 5


@pytest.mark.parametrize(
    ("options", "sizes"), [({"variants": False}, (2, 300, 300)), ({}, (2, 30, 30))]
)
def test_the_general_code_serves_tiny_calls_and_those_who_ask(options, sizes, count_compilations):
    a, b = factors(*sizes)
    kernel = refold.compile(product(), options={"cache": True, **options})
    assert_close(kernel(a, b), exact_product(a, b))
    assert count_compilations() == 1


def test_hints_choose_the_code_that_is_compiled_first(count_compilations):
    kernel = refold.compile(attention("hint = 100"), options={"cache": True})
    inputs = heads(200)
    assert_close(kernel(*inputs), textbook.causal_attention(*inputs))
    assert count_compilations() == 1


def test_earlier_calls_change_no_bits():
    calls = [factors(2, 1500, 300), factors(70, 1500, 300)]
    first, second = refold.compile(product()), refold.compile(product())
    forwards = [first(*call) for call in calls]
    backwards = [second(*call) for call in reversed(calls)]
    for one, other in zip(forwards, reversed(backwards), strict=True):
        assert_same_bits(one, other)


@pytest.mark.parametrize("claim", ["hint = 4", "expect = 4", "max = 1000000"])
def test_a_wrong_hint_stores_no_square(claim):
    kernel, inputs = refold.compile(attention(claim), threads=1), heads(1100)
    assert_close(kernel(*inputs), textbook.causal_attention(*inputs))
    assert kernel.scratch_bytes(*inputs) < 1100**2


@pytest.mark.parametrize("variants", [True, False])
def test_a_declared_range_is_checked(variants):
    text = product("{refold.extents = [{min = 3, max = 40}, {}]}")
    kernel = refold.compile(text, options={"variants": variants})
    for rows in 3, 40:
        a, b = factors(rows, 100, 100)
        assert_close(kernel(a, b), exact_product(a, b))
    for rows, limit in (2, "least 3"), (41, "most 40"):
        with pytest.raises(ValueError, match=f"extent 0 of input 0 must be at {limit}"):
            kernel(*factors(rows, 100, 100))


def test_extents_that_disagree_are_refused():
    with pytest.raises(ValueError, match="extent") as refusal:
        refold.compile(product())(random((2, 300)), random((301, 300)))
    assert not isinstance(refusal.value, refold.CompileError)


def test_a_variant_that_cannot_be_compiled_leaves_the_call_to_the_general_code():
    kernel = refold.compile("""
    func.func @fifth(%x: tensor<?x20000xf32>) -> (tensor<20000xf32>, tensor<?x20000xf32>) {
      %row = tensor.extract_slice %x[4, 0] [1, 20000] [1, 1]
          : tensor<?x20000xf32> to tensor<20000xf32>
      %twice = arith.addf %x, %x : tensor<?x20000xf32>
      return %row, %twice : tensor<20000xf32>, tensor<?x20000xf32>
    }""")
    x = random((5, 20000))
    assert_same_bits(kernel(x)[0], x[4])
    with pytest.raises(ValueError, match=r"too small|out of bounds") as refusal:
        kernel(x[:3])
    assert not isinstance(refusal.value, refold.CompileError)


def test_a_result_may_still_overwrite_an_input_whose_extent_is_fixed():
    kernel = refold.compile("""
    func.func @twice(%x: tensor<?x9000xf32> {refold.extents = [{expect = 3}, {}]})
        -> (tensor<?x9000xf32> {refold.overwrites = 0}) {
      %twice = arith.addf %x, %x : tensor<?x9000xf32>
      return %twice : tensor<?x9000xf32>
    }""")
    x = random((3, 9000))
    assert_same_bits(kernel(x), x + x)


def test_a_library_chooses_among_its_variants(tmp_path):
    text = product(
        "{refold.extents = [{hint = 40}, {expect = 90}]}", "{refold.extents = [{}, {hint = 50}]}"
    )
    library = Loaded(text, tmp_path / "libproduct.so")
    for sizes in (40, 90, 50), (2, 90, 300), (9, 90, 300), (300, 90, 3), (2, 91, 300), (0, 90, 4):
        a, b = factors(*sizes)
        c = np.full((len(a), b.shape[1]), np.nan, np.float32)
        assert library([a, b], [c], library.scratch([a, b], [c])) is None
        assert_close(c, exact_product(a, b))
    assert "extent" in library([random((2, 90)), random((91, 3))], [random((2, 3))])


@pytest.mark.parametrize(("variants", "count"), [(True, 6), (False, 0)])
def test_a_library_has_a_few_variants(variants, count):
    text = """
    func.func @twice(%x: tensor<?x90xf32> {refold.extents = [{hint = 40}, {}]})
        -> tensor<?x90xf32> {
      %twice = arith.addf %x, %x : tensor<?x90xf32>
      return %twice : tensor<?x90xf32>
    }"""
    request = _source(text, "twice", None), _options(None, {"variants": variants}, "cpu", None)
    ranges = [limits[0][2:] for _, limits in refold._core.Object(*request).variants]
    assert ranges == [(17, 64), (3, 3), (4, 4), (2, 2), (1, 1), (1, 16)][:count]
