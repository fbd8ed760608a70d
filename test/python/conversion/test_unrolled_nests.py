"""Unrolled nests are rolled up again, with the same bits."""

import re
import subprocess

import pytest

import refold
from helpers.arrays import assert_same_bits, random
from helpers.paths import ROOT

TENSOR_OPT = ROOT / "build" / "bin" / "tensor-opt"
UNROLL = "affine-loop-unroll{unroll-factor=%d}"
JAM = "affine-loop-unroll-jam{unroll-jam-factor=%d}"

IN_REGISTER = """
affine.for %i = 0 to %rows {
  affine.for %j = 0 to 20 {
    %sum = affine.for %k = 0 to %terms iter_args(%total = %zero) -> f32 {
      %x = affine.load %a[%i, %k] : !a
      %y = affine.load %b[%k, %j] : !b
      %product = arith.mulf %x, %y : f32
      %next = arith.addf %total, %product : f32
      affine.yield %next : f32
    }
    affine.store %sum, %c[%i, %j] : !c
  }
}"""

IN_MEMORY = """
affine.for %k = 0 to %terms {
  affine.for %i = 0 to %rows {
    affine.for %j = 0 to 20 {
      %x = affine.load %a[%i, %k] : !a
      %y = affine.load %b[%k, %j] : !b
      %total = affine.load %c[%i, %j] : !c
      %product = arith.mulf %x, %y : f32
      %next = arith.addf %total, %product : f32
      affine.store %next, %c[%i, %j] : !c
    }
  }
}"""

# c[i][j] = c[i][j] + a[i][k] * b[k][j] + a[i][k + 1] * b[k + 1][j], with no remainder.
BY_HAND = """
affine.for %i = 0 to %rows {
  affine.for %k = 0 to 11 step 2 {
    %x0 = affine.load %a[%i, %k] : !a
    %x1 = affine.load %a[%i, %k + 1] : !a
    affine.for %j = 0 to 20 {
      %y0 = affine.load %b[%k, %j] : !b
      %y1 = affine.load %b[%k + 1, %j] : !b
      %total = affine.load %c[%i, %j] : !c
      %p0 = arith.mulf %x0, %y0 : f32
      %p1 = arith.mulf %x1, %y1 : f32
      %s0 = arith.addf %total, %p0 : f32
      %s1 = arith.addf %s0, %p1 : f32
      affine.store %s1, %c[%i, %j] : !c
    }
  }
}"""

# Each copy loads before either stores, so the second does not see what the first wrote.
LOADS_FIRST = """
affine.for %i = 0 to %rows {
  affine.for %j = 0 to 18 step 2 {
    %x0 = affine.load %c[%i, %j] : !c
    %x1 = affine.load %c[%i, %j + 1] : !c
    affine.store %x0, %c[%i, %j + 1] : !c
    affine.store %x1, %c[%i, %j + 2] : !c
  }
}"""

# The copies take turns along j, and all add to one element.
JAMMED_SUM = """
affine.for %k = 0 to 12 step 2 {
  affine.for %j = 0 to 20 {
    %y0 = affine.load %b[%k, %j] : !b
    %y1 = affine.load %b[%k + 1, %j] : !b
    %total = affine.load %c[0, 0] : !c
    %s0 = arith.addf %total, %y0 : f32
    %s1 = arith.addf %s0, %y1 : f32
    affine.store %s1, %c[0, 0] : !c
  }
}"""


def program(nest, rows=13, terms=13):
    return f"""
!a = memref<{rows}x{terms}xf32>
!b = memref<{terms}x20xf32>
!c = memref<{rows}x20xf32>
func.func @f(%a: !a, %b: !b, %c: !c) {{
  %zero = arith.constant 0.0 : f32
  %c0 = arith.constant 0 : index
  %rows = memref.dim %c, %c0 : !c
  %terms = memref.dim %b, %c0 : !b
  {nest}
  return
}}"""


def transform(text, *passes):
    pipeline = f"--pass-pipeline=builtin.module(func.func(canonicalize,{','.join(passes)}))"
    return subprocess.check_output([TENSOR_OPT, pipeline], input=text, text=True)


def count_terms(text):
    """The products in the formulas, if those are one reduction and no loop."""
    formulas = subprocess.check_output(
        [TENSOR_OPT, "--refold-import=distinct-arguments"], input=text, text=True
    )
    is_one = len(re.findall(r"\bcombine\(", formulas)) == 1 and ".for" not in formulas
    return formulas.count("arith.mulf") if is_one else None


def check_bits(text, rows=13, terms=13):
    shapes = (rows, terms), (terms, 20), (rows, 20)
    inputs = [random(shape, seed=seed) for seed, shape in enumerate(shapes)]
    got = refold.compile(text, "reproducible")(*inputs)
    assert_same_bits(got, refold.reference(text, *inputs, widen=False))


@pytest.mark.parametrize("nest", [IN_REGISTER, IN_MEMORY], ids=["register", "memory"])
@pytest.mark.parametrize(
    ("size", "passes"),
    [
        (12, [UNROLL % 3]),
        (13, [UNROLL % 3]),
        (14, [UNROLL % 4, "lower-affine"]),
        (13, [JAM % 3]),
        (14, [JAM % 3, UNROLL % 2]),
        ("?", [UNROLL % 3]),
        ("?", [UNROLL % 4, "lower-affine"]),
    ],
)
def test_an_unrolled_product_is_one_contraction(nest, size, passes):
    text = transform(program(nest, size, size), *passes)
    assert count_terms(text) == 1
    for extent in (2, 13) if size == "?" else (size,):
        check_bits(text, extent, extent)


def test_copies_may_share_a_load_and_a_store():
    assert count_terms(program(BY_HAND)) == 1
    check_bits(program(BY_HAND))


@pytest.mark.parametrize(
    "text",
    [
        program(BY_HAND.replace("%b[%k + 1, %j]", "%b[%k + 2, %j]")),
        program(BY_HAND.replace("addf %s0, %p1", "subf %s0, %p1")),
        program(LOADS_FIRST),
        program(JAMMED_SUM),
    ],
    ids=["subscript", "op", "order", "jammed"],
)
def test_copies_that_differ_or_meet_keep_their_values(text):
    check_bits(text)


@pytest.mark.parametrize(
    ("size", "old", "new"),
    [
        (13, "arith.addf", "arith.subf"),
        (14, "arith.addf", "arith.subf"),
        (17, "= 15 to", "= 14 to"),
    ],
)
def test_a_remainder_that_differs_keeps_its_values(size, old, new):
    before, _, after = transform(program(IN_REGISTER, size, size), UNROLL % 3).rpartition(old)
    assert before
    check_bits(before + new + after, size, size)
