"""The reference evaluator, against NumPy and against values worked out on paper."""

import math

import numpy as np
import pytest
from scipy import special

import refold
from cases.imports import CASES
from cases.small import ADD, ASSERTING, MATMUL, TWO_FUNCTIONS, add
from helpers.arrays import assert_close, assert_same_bits, bfloat16, random
from helpers.programs import written


def unary(op, element="f32"):
    return f"""
    func.func @f(%x: tensor<?x{element}>) -> tensor<?x{element}> {{
      %y = {op} %x : tensor<?x{element}>
      return %y : tensor<?x{element}>
    }}"""


@pytest.mark.parametrize("name", ["dynamic_gather", "torch-embedding", "torch-layer_norm"])
def test_programs_of_front_ends(name):
    program = CASES[name]
    program.check_runner(lambda *inputs: refold.reference(program.text, *inputs, widen=False))


@pytest.mark.parametrize("name", ["dynamic_regroup", "clamp", "complex-inside"])
def test_ops_that_upstream_cannot_lower_directly(name):
    program = CASES[name]
    program.check_runner(lambda *inputs: refold.reference(program.text, *inputs, widen=False))


def test_complex_numbers_are_widened():
    program = CASES["complex-inside"]
    assert_close(refold.reference(program.text, *program.inputs[0]), program.expected[0][0])


@pytest.mark.parametrize("name", ["insert_dense", "insert_strided", "reshape_to_square"])
def test_a_slice_or_a_reshape_that_does_not_fit_is_an_error(name):
    with pytest.raises(ValueError, match=r"out-of-bounds|number of elements"):
        refold.reference(written(name).text, random((4,)), 900)


@pytest.mark.parametrize(("m", "k", "n"), [(33, 47, 29), (1, 5, 1), (0, 3, 4), (3, 0, 4)])
def test_widened_matmul_has_the_accuracy_of_f64(m, k, n):
    a, b = random((m, k)), random((k, n), seed=1)
    c = refold.reference(MATMUL, a, b)
    assert c.dtype == np.float64
    assert_close(c, a.astype(np.float64) @ b)


def test_a_sum_keeps_the_order_of_the_source():
    a, b = random((9, 70)), random((70, 19), seed=1)
    want = np.zeros((9, 19), np.float32)
    for k in range(70):
        want += np.outer(a[:, k], b[k])
    assert_same_bits(refold.reference(MATMUL, a, b, widen=False), want)


@pytest.mark.parametrize(
    ("element", "dtype", "large"),
    [("f32", np.float32, 2**24), ("f16", np.float16, 2**11), ("bf16", bfloat16, 2**8)],
)
def test_only_the_own_types_absorb(element, dtype, large):
    program, inputs = add(f"tensor<1x{element}>"), (np.array([large], dtype), np.ones(1, dtype))
    assert_same_bits(refold.reference(program, *inputs), np.float64([large + 1]))
    assert_same_bits(refold.reference(program, *inputs, widen=False), np.array([large], dtype))


def test_only_the_own_types_overflow():
    x = np.float32([100])
    assert refold.reference(unary("math.exp"), x) == math.exp(100)
    assert refold.reference(unary("math.exp"), x, widen=False) == np.inf


@pytest.mark.parametrize(
    ("op", "oracle"),
    [
        ("math.expm1", np.expm1),
        ("math.log1p", np.log1p),
        ("math.erf", special.erf),
        ("math.tanh", np.tanh),
        ("math.rsqrt", lambda x: 1 / np.sqrt(x)),
    ],
)
@pytest.mark.parametrize(("element", "dtype"), [("f32", np.float32), ("bf16", bfloat16)])
def test_math_is_accurate_near_zero(op, oracle, element, dtype):
    x = np.array([1e-30, 1e-9, 0.75], dtype)
    want = oracle(x.astype(np.float64))
    np.testing.assert_allclose(refold.reference(unary(op, element), x), want, rtol=1e-14)
    narrow = refold.reference(unary(op, element), x, widen=False)
    np.testing.assert_allclose(narrow.astype(np.float64), want, rtol=1e-2)


def test_widening_keeps_constants_and_bit_patterns():
    program = """
    func.func @f(%x: f32) -> (i32, f32, tensor<2xf32>, tensor<2xf16>) {
      %bits = arith.bitcast %x : f32 to i32
      %tenth = arith.constant 0.1 : f32
      %weights = arith.constant dense_resource<weights> : tensor<2xf32>
      %dense = arith.constant dense<[0.1, -2.0]> : tensor<2xf16>
      return %bits, %tenth, %weights, %dense : i32, f32, tensor<2xf32>, tensor<2xf16>
    }
    {-# dialect_resources: { builtin: { weights: "0x040000000000803F000000C0" } } #-}"""
    bits, tenth, weights, dense = refold.reference(program, np.float32(1))
    assert bits == 0x3F800000
    assert_same_bits(tenth, np.array(np.float32(0.1), np.float64))
    assert_same_bits(weights, np.float64([1, -2]))
    assert_same_bits(dense, np.float16([0.1, -2]).astype(np.float64))


def test_fast_math_flags_are_ignored():
    program = """
    func.func @f(%x: f32) -> f32 {
      %y = arith.subf %x, %x fastmath<fast> : f32
      return %y : f32
    }"""
    assert np.isnan(refold.reference(program, np.inf))


def test_inputs_are_neither_written_nor_returned():
    program = """
    func.func @f(%x: tensor<3xf32>) -> (tensor<3xf32>, tensor<3xf32>) {
      %y = linalg.add ins(%x, %x : tensor<3xf32>, tensor<3xf32>) outs(%x : tensor<3xf32>) -> tensor<3xf32>
      return %x, %y : tensor<3xf32>, tensor<3xf32>
    }"""
    x = np.float32([1, 2, 3])
    same, twice = refold.reference(program, x, widen=False)
    assert (x.tolist(), same.tolist(), twice.tolist()) == ([1, 2, 3], [1, 2, 3], [2, 4, 6])
    assert not np.shares_memory(x, same)


def test_strided_inputs():
    a, b = random((4, 3)).T, random((6, 8), seed=1)[::2, ::-2]
    assert_same_bits(refold.reference(ADD, a, b, widen=False), a + b)


def test_entry():
    a, b = random((3, 4)), random((3, 4), seed=1)
    assert_same_bits(refold.reference(TWO_FUNCTIONS, a, b, entry="subtract", widen=False), a - b)


def test_a_false_assertion_is_an_error():
    with pytest.raises(ValueError, match=r"f\.mlir:7:3: the first element is 100% \{negative\}"):
        refold.reference(ASSERTING, np.float32([-1, 0, 0, 0]), filename="f.mlir")
    assert refold.reference(ASSERTING, np.float32([1, 2, 3, 4])).tolist() == [2, 4, 6, 8]


@pytest.mark.parametrize("rows", [0, 3, 5])
def test_extents_that_disagree_are_an_error(rows):
    with pytest.raises(ValueError, match=r":10:8: .*dimension"):
        refold.reference(MATMUL, random((2, 4)), random((rows, 2)))


@pytest.mark.parametrize("index", [-1, 4, 2**40])
def test_an_index_out_of_bounds_is_an_error(index):
    program = """
    func.func @f(%x: tensor<4xf32>, %i: index) -> f32 {
      %y = tensor.extract %x[%i] : tensor<4xf32>
      return %y : f32
    }"""
    with pytest.raises(ValueError, match="out-of-bounds"):
        refold.reference(program, random(4), index)


@pytest.mark.parametrize(
    ("op", "a", "b", "message"),
    [("divsi", 1, 0, "by zero"), ("remui", 1, 0, "by zero"), ("divsi", -(2**31), -1, "overflows")],
)
def test_a_division_that_traps_is_an_error(op, a, b, message):
    program = add("tensor<1xi32>", f"arith.{op}")
    with pytest.raises(ValueError, match=message):
        refold.reference(program, np.int32([a]), np.int32([b]))


def test_too_much_memory_is_an_error():
    with pytest.raises(MemoryError):
        refold.reference(MATMUL, random((2**28, 0)), random((0, 2**28)))
    with pytest.raises(ValueError, match="too large"):
        refold.reference(MATMUL, random((2**32, 0)), random((0, 2**32)))


def test_a_function_without_a_body_is_refused():
    program = """
    func.func private @outside(f32) -> f32
    func.func @f(%x: f32) -> f32 {
      %y = call @outside(%x) : (f32) -> f32
      return %y : f32
    }"""
    with pytest.raises(refold.CompileError, match="'outside' is called but has no body"):
        refold.reference(program, 1.0)


def test_inputs_have_the_types_of_the_source():
    with pytest.raises(TypeError, match="input 1"):
        refold.reference(ADD, random((3, 4)), random((3, 4), np.float64))


@pytest.mark.parametrize(
    ("got", "references", "error"),
    [
        ([1, 10], [[2, 10]], 0.1),
        ([1, 10], [[2, 10], [1, 20]], 0),
        ([np.nan, -np.inf, 0], [[np.nan, -np.inf, 0]], 0),
        ([np.nan, 1], [[1, 1]], np.inf),
        ([1, 1], [[np.nan, 1]], np.inf),
        ([np.inf, 1], [[-np.inf, 1]], np.inf),
        ([np.inf, 1], [[np.inf, 2]], 0.5),
        ([1e-30], [[0]], np.inf),
        ([], [[]], 0),
    ],
)
def test_compare(got, references, error):
    agreement = refold.compare(np.float32(got), *map(np.float64, references))
    assert agreement.error == pytest.approx(error)
    assert agreement.holds == (error == 0)


def test_compare_holds_integers_to_every_bit():
    agreement = refold.compare(np.int64([0, 2**62 + 1]), np.int64([0, 2**62]))
    assert not agreement.holds
    assert agreement.position == (1,)
