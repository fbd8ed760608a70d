"""Contractions of bf16 and of integers, on a CPU with instructions for several terms."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import refold
from helpers.arrays import bfloat16, random
from helpers.guard_pages import also_fenced
from helpers.programs import Program, each, traced

PAIRS = {"dot-terms": 2}
WIDE = {"vector-bits": 512, "vector-registers": 32}
INSTRUCTION = "llvm.x86.avx512bf16.dpbf16ps"


def product(spelling, *shapes, dtype=bfloat16):
    def formula(a, b):
        return jnp.einsum(spelling, a, b, preferred_element_type=jnp.result_type(a, np.float32))

    return traced(formula, *shapes, dtype=dtype)


def attention(q, k, v):
    return jax.nn.softmax(q @ k.T / 8) @ v


DYNAMIC = """
func.func @f(%a: tensor<?x?xbf16>, %b: tensor<?x?xbf16>, %c: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %r = linalg.matmul ins(%a, %b : tensor<?x?xbf16>, tensor<?x?xbf16>)
                     outs(%c : tensor<?x?xf32>) -> tensor<?x?xf32>
  return %r : tensor<?x?xf32>
}
"""

PAIRED = {
    "matmul": product("ik,kj->ij", (70, 96), (96, 83)),
    "odd-terms": product("ik,kj->ij", (70, 45), (45, 83)),
    "odd-last-block": product("ik,jk->ij", (130, 1031), (131, 1031)),
    "terms-first": product("ki,kj->ij", (33, 70), (33, 83)),
    "attention": traced(attention, (256, 64), (321, 64), (321, 64), dtype=bfloat16),
    "dynamic": Program(
        lambda: DYNAMIC,
        lambda a, b, c: a @ b + c,
        [[(19, k), (k, 21), (19, 21)] for k in (0, 1, 6, 777)],
    ),
}
UNPAIRED = {
    "f16": product("ik,kj->ij", (70, 96), (96, 83), dtype=np.float16),
    "few-rows": product("ik,kj->ij", (5, 96), (96, 83)),
}


@pytest.mark.parametrize("machine", [{}, WIDE], ids=["host", "wide"])
@each(PAIRED)
def test_terms_go_in_pairs(program, machine):
    assert INSTRUCTION in program.check(options=PAIRS | machine).ir("loops")


@each(UNPAIRED)
def test_other_contractions_do_not(program):
    assert INSTRUCTION not in program.check(options=PAIRS).ir("loops")


@pytest.mark.parametrize("off", ["fp-contract", "fp-reorder"])
def test_pairs_need_both_licences(off):
    assert INSTRUCTION not in PAIRED["matmul"].check(options=PAIRS | {off: False}).ir("loops")


def test_the_zero_after_an_odd_count_meets_no_infinity():
    a, b = np.ones((32, 4), bfloat16), np.ones((4, 32), bfloat16)
    a[:, 3] = b[3] = np.inf
    program = traced(lambda a, b: a[:, :3] @ b[:3], a, b)
    assert INSTRUCTION in program.check(options=PAIRS).ir("loops")


@pytest.mark.parametrize(("arch", "has"), [("znver4", True), ("skylake-avx512", False)])
def test_the_processor_decides(arch, has):
    assert (INSTRUCTION in refold.emit(PAIRED["matmul"].text, "llvm", arch=arch).text) == has


def test_pairs_beside_a_buffer_on_the_heap():
    """The loop hands a new buffer to each step, which no plan of the scratch memory can place."""
    text = """
    !h = tensor<64x64xbf16>
    !f = tensor<64x64xf32>
    func.func @f(%a: tensor<64x64xbf16>, %b: tensor<64x64xbf16>) -> tensor<64x64xbf16> {
      %true = arith.constant true
      %false = arith.constant false
      %zeros = arith.constant dense<0.0> : !f
      %y = scf.while (%x = %a, %again = %true) : (!h, i1) -> !h {
        %sums = linalg.matmul ins(%b, %x : !h, !h) outs(%zeros : !f) -> !f
        %next = arith.truncf %sums : !f to !h
        scf.condition(%again) %next : !h
      } do {
      ^bb0(%x: !h):
        scf.yield %x, %false : !h, i1
      }
      return %y : !h
    }"""
    a, b = random((64, 64), bfloat16), np.roll(np.eye(64), 1, 0).astype(bfloat16)
    kernel = refold.compile(text, options=PAIRS)
    assert INSTRUCTION in kernel.ir("loops")
    assert "@malloc" in kernel.ir("llvm")
    np.testing.assert_array_equal(kernel(a, b), np.roll(a, 2, 0))


@pytest.mark.parametrize(("declared", "terms"), [("?", 65), ("2051", 2051), ("2048", 2048)])
def test_a_gather_is_packed_only_in_whole_words(declared, terms):
    kernel = refold.compile(
        f"""
    !x = tensor<40x{declared}xi16>
    !table = tensor<10x{declared}xi16>
    !y = tensor<40x64xi32>
    func.func @f(%x: !x, %picks: tensor<64xi64>, %table: !table, %init: !y) -> !y {{
      %y = linalg.generic {{indexing_maps = [affine_map<(m, n, k) -> (m, k)>,
                                            affine_map<(m, n, k) -> (n)>,
                                            affine_map<(m, n, k) -> (m, n)>],
                           iterator_types = ["parallel", "parallel", "reduction"]}}
          ins(%x, %picks : !x, tensor<64xi64>) outs(%init : !y) {{
      ^bb0(%a: i16, %pick: i64, %sum: i32):
        %row = arith.index_cast %pick : i64 to index
        %k = linalg.index 2 : index
        %b = tensor.extract %table[%row, %k] : !table
        %left = arith.extsi %a : i16 to i32
        %right = arith.extsi %b : i16 to i32
        %product = arith.muli %left, %right : i32
        %next = arith.addi %sum, %product : i32
        linalg.yield %next : i32
      }} -> !y
      return %y : !y
    }}""",
        options=PAIRS,
    )
    x, table = random((40, terms), np.int16), random((10, terms), np.int16, seed=1)
    picks = np.arange(64) % 10
    (y,) = also_fenced(kernel)(x, picks, table, np.zeros((40, 64), np.int32))
    np.testing.assert_array_equal(y, x.astype(np.int32) @ table[picks].astype(np.int32).T)
    assert "pmadd" in kernel.ir("loops") or terms % 2


def integer_product(spelling, left, right, types):
    """Each operand has its type's extremes, at which a narrower sum would saturate."""
    a, b = (
        np.random.default_rng(0).choice([np.iinfo(t).min, np.iinfo(t).max, 1, 77], shape).astype(t)
        for shape, t in zip((left, right), types, strict=True)
    )

    def formula(a, b):
        return jnp.einsum(spelling, a.astype(np.int32), b.astype(np.int32))

    return traced(formula, a, b).text, a, b


@pytest.mark.parametrize(
    ("types", "options", "instruction"),
    [
        ((np.int8, np.int8), PAIRS | WIDE, "vpdpbusd"),
        ((np.uint8, np.int8), PAIRS, "vpdpbusd"),
        ((np.uint8, np.uint8), PAIRS, "vpdpbusd"),
        ((np.int16, np.int8), PAIRS, "pmadd"),
        ((np.uint16, np.int8), PAIRS, None),
    ],
)
@pytest.mark.parametrize(
    ("spelling", "left", "right"),
    [
        ("ik,jk->ij", (70, 1100), (83, 1100)),
        ("ik,kj->ij", (70, 45), (45, 83)),
        ("ik,jk->ij", (3, 333), (83, 333)),
    ],
)
def test_integers(spelling, left, right, types, options, instruction):
    text, a, b = integer_product(spelling, left, right, types)
    kernel = refold.compile(text, options=options)
    expected = np.einsum(spelling, a.astype(np.int32), b.astype(np.int32))
    np.testing.assert_array_equal(kernel(a, b), expected)
    loops = kernel.ir("loops")
    assert instruction in loops if instruction else "llvm.x86" not in loops


@pytest.mark.parametrize(
    ("arch", "instruction"),
    [("cascadelake", "vpdpbusd"), ("alderlake", "vpdpbusd"), ("haswell", "vpmaddwd")],
)
def test_the_processor_chooses_the_integer_instruction(arch, instruction):
    text, *_ = integer_product("ik,jk->ij", (64, 128), (64, 128), (np.int8, np.int8))
    assert instruction in refold.emit(text, "asm", arch=arch).text
