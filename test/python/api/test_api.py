"""refold.compile and its kernels: what goes in, what comes out, and what is refused."""

import gc
import re
import subprocess
import tracemalloc

import jax.numpy as jnp
import numpy as np
import pytest

import refold
from cases.small import (
    ADD,
    ASSERTING,
    DYNAMIC_ADD,
    MATMUL,
    SUM_AND_DIFFERENCE,
    TWO_FUNCTIONS,
    add,
)
from helpers.arrays import assert_same_bits, bfloat16, random
from helpers.paths import ROOT
from helpers.programs import ELEMENT_TYPES

EXAMPLE = ROOT / "examples" / "attention-causal.mlir"
A, B = random((3, 4)), random((3, 4), seed=1)


@pytest.fixture(scope="module")
def kernel():
    return refold.compile(ADD)


@pytest.fixture(scope="module")
def dynamic():
    return refold.compile(DYNAMIC_ADD)


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def misaligned(array):
    return np.frombuffer(bytearray(b"\0" + array.tobytes()), array.dtype, offset=1).reshape(3, 4)


# Sources


def test_signature(dynamic):
    assert dynamic.inputs == ((np.float32, (None, None)),) * 2
    assert dynamic.outputs == (refold.TensorType(np.dtype(np.float32), (None, None)),)


@pytest.mark.parametrize("source", [ADD.encode(), "\ufeff" + ADD.replace("\n", "\r\n")])
def test_ordinary_text(source):
    assert_same_bits(refold.compile(source)(A, B), A + B)


def test_bytecode(build):
    command = [build / "bin" / "tensor-opt", "--emit-bytecode"]
    bytecode = subprocess.check_output(command, input=ADD.encode())
    assert_same_bits(refold.compile(bytecode)(A, B), A + B)
    with pytest.raises(refold.CompileError, match="error"):
        refold.compile(bytecode[:-20])


def test_entry():
    assert_same_bits(refold.compile(TWO_FUNCTIONS, entry="subtract")(A, B), A - B)
    one_is_private = TWO_FUNCTIONS.replace("@add", "private @add")
    assert_same_bits(refold.compile(one_is_private)(A, B), A - B)
    assert_same_bits(refold.compile(one_is_private, entry="add")(A, B), A + B)


@pytest.mark.parametrize(
    ("source", "entry", "message"),
    [
        (ADD.replace("%a, %b", "%a, %x"), None, r"f\.mlir:3:27: error: use of undeclared"),
        (b"\xff\xfe", None, r"f\.mlir:1:1: error"),
        ("", None, "no func.func"),
        (TWO_FUNCTIONS, None, "2 public functions.*add, subtract"),
        (TWO_FUNCTIONS, "main", "no function is named 'main'.*add, subtract"),
        (add("tensor<*xf32>"), None, r"input 0 has type 'tensor<\*xf32>'"),
        (add("tensor<4xf8E3M4>"), None, "input 0 has type"),
    ],
)
def test_bad_sources(source, entry, message):
    with pytest.raises(refold.CompileError, match=message):
        refold.compile(source, entry=entry, filename="f.mlir")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"profile": "fast"}, "profile must be reproducible, balanced or approximate"),
        ({"options": {"blok": 1}}, "unknown key 'blok'.*online-softmax-block"),
        ({"options": {"online-softmax-block": -1}}, "must be auto or a whole number"),
        ({"options": {"online-softmax-block": 2**40}}, "must be auto or a whole number"),
        ({"options": {"online-softmax": "maybe"}}, "online-softmax must be true"),
        ({"options": {"cores": 0}}, "cores must be a whole number from 1"),
        ({"options": {"require": "online-softmax max-rounds=2"}}, "require must be"),
        ({"arch": "haswell cores=1"}, "not the name of a processor"),
        ({"arch": "abacus"}, "abacus"),
        ({"threads": 0}, "threads must be from 1"),
    ],
)
def test_bad_options(arguments, message):
    with pytest.raises(ValueError, match=message):
        refold.compile(ADD, **arguments)


def test_a_path_is_not_a_source():
    with pytest.raises(TypeError, match="str or bytes"):
        refold.compile(EXAMPLE)


def test_remarks_point_into_the_source():
    source = EXAMPLE.read_text()
    remarks = "\n".join(refold.compile(source, filename="f.mlir").remarks)
    assert re.search(r"^f\.mlir:\d+:\d+: online-softmax: applied", remarks, re.M)
    _, remarks = refold.emit(source, "algorithms", options={"online-softmax": False})
    assert not any("online-softmax: applied" in remark for remark in remarks)


def test_phases():
    kernel = refold.compile(EXAMPLE.read_text())
    assert "refold.map_reduce" in kernel.ir("formulas")
    assert "refold.loop" not in kernel.ir("formulas")
    assert "refold.loop" in kernel.ir("algorithms")
    assert "refold.loop" in kernel.ir("tiles")
    assert re.search("define .*@refold_run", kernel.ir("llvm"))
    assert "refold_run:" in kernel.ir("asm")
    with pytest.raises(ValueError, match="unknown phase 'sass'"):
        kernel.ir("sass")


def test_code_for_another_processor_is_not_run():
    host = refold.emit(ADD, "llvm").text
    kernel = refold.compile(ADD, arch="haswell" if "aarch64" in host else "neoverse-v1")
    assert ("aarch64" in kernel.ir("llvm")) != ("aarch64" in host)
    with pytest.raises(ValueError, match="cannot run code for arch"):
        kernel(A, B)


# Inputs


@pytest.mark.parametrize("element", ELEMENT_TYPES)
def test_each_element_type_goes_in_and_out(element):
    tensor = f"tensor<5x{element}>"
    kernel = refold.compile(f"func.func @f(%x: {tensor}) -> {tensor} {{ return %x : {tensor} }}")
    x = random(5, ELEMENT_TYPES[element])
    assert_same_bits(kernel(x), x)
    assert_same_bits(kernel(x, out=np.empty_like(x)), x)


@pytest.mark.parametrize(("element", "dtype"), [("f32", np.float32), ("bf16", bfloat16)])
def test_dlpack(element, dtype):
    a, b = A.astype(dtype), B.astype(dtype)
    y = refold.compile(add(f"tensor<3x4x{element}>"))(jnp.asarray(a), jnp.asarray(b))
    assert_same_bits(y, a + b)


def test_scalars():
    floats, integers = refold.compile(add("f32")), refold.compile(add("i8", "arith.addi"))
    assert_same_bits(floats(1, 0.5), np.array(1.5, np.float32))
    assert floats(np.float32(1), np.array(2, np.float32)) == 3
    assert integers(100, -1) == 99
    with pytest.raises(TypeError, match=r"input 1 must be int8, but is the float 0\.5"):
        integers(1, 0.5)
    with pytest.raises(ValueError, match="cannot hold 300"):
        integers(300, 1)


VIEWS = {
    "transposed": random((4, 3)).T,
    "rows": random((9, 7))[1::3, 2:6],
    "columns": random((3, 8))[:, ::2],
    "broadcast": np.broadcast_to(random(4), (3, 4)),
    "reversed": A[::-1, ::-1],
    "big-endian": A.astype(">f4"),
    "read-only": read_only(A),
    "misaligned": misaligned(A),
}


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
def test_layouts(kernel, dynamic, view):
    for run in kernel, dynamic:
        assert_same_bits(run(view, B), view + B)
        assert_same_bits(run(B, view), view + B)
        assert_same_bits(run(A, B), A + B)


def test_dynamic_strides_change_between_calls(dynamic):
    for rows, columns, step in (5, 3, 2), (2, 9, 3), (1, 4, 2), (4, 1, 2), (0, 3, 2):
        x = random((rows * step, columns * step))[::step, ::step]
        assert_same_bits(dynamic(x, x), x + x)


def test_inputs_are_not_copied(dynamic):
    x = random((512, 1024))[:, ::2]
    out = np.empty_like(x)
    tracemalloc.start()
    dynamic(x, x, out=out)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak + dynamic.scratch_bytes(x, x) < x.nbytes / 4


@pytest.mark.parametrize(
    ("inputs", "error", "message"),
    [
        ([A], TypeError, "expected 2 inputs, but got 1"),
        ([A, B.astype(np.float64)], TypeError, "input 1 .* but got tensor<3x4xf64>"),
        ([A, B.astype(np.complex64)], TypeError, "input 1 .* but got complex64"),
        ([A, B.astype(bfloat16)], TypeError, "input 1 .* but got bfloat16"),
        ([A, B.tolist()], TypeError, "input 1 .* list"),
        ([None, B], TypeError, "input 0 .* NoneType"),
        ([A.T, B], ValueError, "input 0 .* expected tensor<3x4xf32>, but got tensor<4x3xf32>"),
        ([A, B[None]], ValueError, "input 1 has the wrong shape"),
        ([A, 1.0], ValueError, "input 1 has the wrong shape"),
    ],
)
def test_bad_inputs(kernel, inputs, error, message):
    with pytest.raises(error, match=message):
        kernel(*inputs)


def test_a_false_assertion_is_an_error():
    kernel = refold.compile(ASSERTING)
    with pytest.raises(ValueError, match=r"the first element is 100% \{negative\}"):
        kernel(np.float32([-1, 0, 0, 0]))
    assert kernel(np.float32([1, 2, 3, 4])).tolist() == [2, 4, 6, 8]


# Outputs


@pytest.mark.parametrize("rows", [1, 100, 3000])
def test_results_are_aligned_and_never_overwritten(rows):
    kernel, x = refold.compile(DYNAMIC_ADD), random((rows, 512))
    kept = kernel(x, x)[1::2]
    later = [kernel(x, -x) for _ in range(3)]
    del kernel
    gc.collect()
    assert_same_bits(kept, (x + x)[1::2])
    assert all(y.ctypes.data % 64 == 0 and y.flags.writeable and not y.any() for y in later)


def test_a_result_too_large_for_memory():
    with pytest.raises(MemoryError):
        refold.compile(MATMUL)(random((2**28, 0)), random((0, 2**28)))


def test_several_results():
    kernel = refold.compile(SUM_AND_DIFFERENCE)
    out = np.empty_like(A), np.empty_like(A)
    assert kernel(A, B, out=out) is out
    for total, difference in out, kernel(A, B):
        assert_same_bits(total, A + B)
        assert_same_bits(difference, A - B)
    with pytest.raises(ValueError, match="output 1 overlaps another output"):
        kernel(A, B, out=(out[0], out[0]))


@pytest.mark.parametrize(
    ("out", "error", "message"),
    [
        (np.zeros((3, 5), np.float32), ValueError, "output 0 has the wrong shape"),
        (np.zeros((3, 4)), TypeError, "output 0 has the wrong element type"),
        (np.zeros((4, 3), np.float32).T, ValueError, "not dense"),
        (np.zeros((3, 4), np.float32)[::-1], ValueError, "not dense"),
        (np.zeros((3, 4), ">f4"), ValueError, "byte order"),
        (read_only(A), ValueError, "read-only"),
        (A, ValueError, "overlaps an input"),
    ],
)
def test_a_bad_out_is_refused_and_untouched(dynamic, out, error, message):
    before = out.copy()
    with pytest.raises(error, match=message):
        dynamic(A, B, out=out)
    assert_same_bits(out, before)


def test_out_may_be_misaligned(dynamic):
    assert_same_bits(dynamic(A, B, out=misaligned(A)), dynamic(A, B))
