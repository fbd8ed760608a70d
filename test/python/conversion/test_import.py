"""Any linalg on tensors compiles and runs, and inputs that it cannot take are refused."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import refold
from cases.imports import CASES
from helpers.arrays import assert_same_bits, random
from helpers.programs import each, from_torch, traced, written

pytestmark = pytest.mark.every_target


@each(CASES)
def test_values_and_untouched_inputs(program):
    before = [[array.copy() for array in inputs] for inputs in program.inputs]
    program.check()
    for inputs, copies in zip(program.inputs, before, strict=True):
        for array, copy in zip(inputs, copies, strict=True):
            assert_same_bits(array, copy)


@pytest.mark.parametrize(
    ("name", "mismatches"),
    [
        ("dynamic_matmul", [((3, 4), (5, 6)), ((3, 5), (4, 6)), ((3, 0), (1, 6))]),
        ("dynamic_add", [((3, 4), (3, 5)), ((3, 4), (1, 4)), ((0, 4), (2, 4))]),
    ],
)
def test_mismatched_extents_are_refused(name, mismatches):
    kernel = refold.compile(CASES[name].text)
    for shapes in mismatches:
        with pytest.raises(ValueError, match="extent"):
            kernel(*map(random, shapes))
    CASES[name].check_runner(kernel)


@pytest.mark.parametrize("name", ["dynamic_gather", "torch-embedding"])
def test_indices_out_of_range_are_refused(name):
    program = CASES[name]
    kernel = refold.compile(program.text)
    for index in (50, -1, 2**32, 2**62):
        inputs = [array.copy() for array in program.inputs[0]]
        (indices,) = (array for array in inputs if array.dtype == np.int64)
        indices.flat[-1] = index
        with pytest.raises(ValueError, match=r"index|bounds|range"):
            kernel(*inputs)
    program.check_runner(kernel)


@pytest.mark.parametrize(
    ("name", "good", "expected", "bad"),
    [
        ("extract_element", 3, 3, [4, -1, 2**40]),
        ("insert_element", 3, [0, 1, 2, 9], [4, -1, 2**40]),
        ("insert_dense", 2, [0, 1, 9, 9], [3, -1]),
        ("insert_strided", 1, [0, 9, 2, 9], [2, -1]),
        ("reshape_to_square", 2, [[0, 1], [2, 3]], [1, 900]),
        ("skewed_read", 1, [[0]], [2, 900]),
        ("written_stage", 2, [0, 1], [5, 9000]),
    ],
)
def test_accesses_out_of_bounds_are_refused(name, good, expected, bad):
    kernel, x = refold.compile(written(name).text), np.arange(4, dtype=np.float32)
    for number in bad:
        with pytest.raises(ValueError, match=r"<mlir>:\d+:\d+: .*(bounds|small|elements)"):
            kernel(x, number)
    assert kernel(x, good).tolist() == expected


def test_a_cast_to_the_wrong_extent_is_refused():
    kernel = refold.compile(written("cast_to_static").text)
    with pytest.raises(ValueError, match="dimension 0 of input 0 must equal the extent 4"):
        kernel(random((3,)))
    assert kernel(np.float32([1, 2, 3, 4])).tolist() == [-1, -2, -3, -4]


def test_a_concatenation_from_jax_becomes_a_stage():
    program = CASES["concatenate"]
    assert "scf.if" in program.text
    assert "scf.if" not in program.check().ir("formulas")


def test_rare_floats_of_8_bits_are_refused():
    program = traced(lambda x: x.astype(jnp.float8_e3m4).astype(jnp.float32), (37,))
    with pytest.raises(refold.CompileError, match="cannot compute in 'f8E3M4'"):
        refold.compile(program.text)


def test_torch_cumsum_is_refused_with_a_way_out():
    """torch-mlir leaves a cumsum in a dialect of its own, which is not linalg."""
    with pytest.raises(refold.CompileError, match=r'tm_tensor.scan.*\n.*output_type="stablehlo"'):
        refold.compile(from_torch("cumsum").text)


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        (jax.jit(jnp.exp).lower(1.0).as_text(), "stablehlo-legalize-to-linalg"),
        ("func.func private @f(!torch.vtensor<[3],f32>)", "linalg-on-tensors"),
    ],
    ids=["jax", "torch"],
)
def test_a_front_ends_own_dialect_is_refused_with_a_way_out(text, advice):
    with pytest.raises(refold.CompileError, match=advice):
        refold.compile(text)
