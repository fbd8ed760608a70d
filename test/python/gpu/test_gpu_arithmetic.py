"""Every scalar op reaches PTX, and keeps its meaning on the way."""

import re
from functools import partial

import jax.numpy as jnp
import numpy as np
import pytest

import refold
from helpers.arrays import assert_close, random, widen
from helpers.programs import ELEMENT_TYPES, lower

UNARY = """absf acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp2 expm1 floor log
    log10 log1p log2 round roundeven rsqrt sin sinh sqrt tan tanh trunc"""
FLOAT_OPS = [
    *(f"math.{name} %a : T" for name in UNARY.split()),
    *(f"math.{name} %a, %b : T" for name in ("atan2", "copysign", "powf")),
    *(f"arith.{name}f %a, %b : T" for name in ("add", "sub", "mul", "div", "rem")),
    *(f"arith.{name}f %a, %b : T" for name in ("maximum", "minimum", "maxnum", "minnum")),
    "arith.negf %a : T",
    "math.fma %a, %b, %a : T",
    "math.fpowi %a, %three : T, i64",
]
DIVISIONS = [
    f"arith.{name} %a, %b : T"
    for name in ("divsi", "divui", "remsi", "remui", "ceildivsi", "ceildivui", "floordivsi")
]
INTEGER_OPS = [
    *DIVISIONS,
    *(f"math.{name} %a : T" for name in ("absi", "ctlz", "ctpop", "cttz")),
    "math.ipowi %a, %b : T",
]


def maps(element, ops, before=""):
    """A function of two vectors, which returns one map for each op."""
    tensor = f"tensor<64x{element}>"
    body = "".join(
        f"""
          %y{n} = linalg.map ins(%x0, %x1 : {tensor}, {tensor}) outs(%x0 : {tensor})
              (%a: T, %b: T, %old: T) {{
            {before}
            %c = {op}
            linalg.yield %c : T
          }}"""
        for n, op in enumerate(ops)
    )
    types = ", ".join([tensor] * len(ops))
    return f"""
        func.func @maps(%x0: {tensor}, %x1: {tensor}) -> ({types}) {{
          %three = arith.constant 3 : i64
          {body}
          return {", ".join(f"%y{n}" for n in range(len(ops)))} : {types}
        }}""".replace("T", element)


def check_against_cpu(ptxas, text, ops, *inputs):
    kernel = refold.compile(text, "reproducible", target="cuda-sim")
    ptxas(kernel.ir("ptx"))
    wanted = refold.compile(text, "reproducible")(*inputs)
    for op, got, want in zip(ops, kernel(*inputs), wanted, strict=True):
        print(op)
        assert_close(got, want)


@pytest.mark.parametrize("element", ["f64", "f32", "f16", "bf16"])
def test_float_ops(ptxas, element):
    a, b = (random(64, ELEMENT_TYPES[element], seed) for seed in (0, 1))
    check_against_cpu(ptxas, maps(element, FLOAT_OPS), FLOAT_OPS, a, b)


@pytest.mark.parametrize("bits", [8, 32, 64])
def test_integer_ops_are_defined_everywhere(ptxas, bits):
    dtype = np.dtype(f"int{bits}")
    values = np.array([np.iinfo(dtype).min, -7, -1, 0, 1, 2, 5, np.iinfo(dtype).max], dtype)
    a, b = (grid.ravel() for grid in np.meshgrid(values, values))
    check_against_cpu(ptxas, maps(f"i{bits}", DIVISIONS), DIVISIONS, a, b)
    check_against_cpu(ptxas, maps(f"i{bits}", INTEGER_OPS), INTEGER_OPS, a % 9 - 4, b % 5)


@pytest.mark.parametrize("element", ["f64", "f32", "f16"])
def test_ptx_rounds_each_op_and_keeps_denormals(element):
    ops = ["arith.addf %p, %b : T", "arith.divf %a, %b : T", "math.sqrt %a : T"]
    text = maps(element, ops, before="%p = arith.mulf %a, %a : T")
    ptx = refold.emit(text, "ptx", "reproducible", target="cuda").text
    found = set(re.findall(r"\b(add|mul|div|sqrt|fma|mad)((?:\.\w+)*)\.f\d\d", ptx))
    assert found == {(name, ".rn") for name in ("add", "mul", "div", "sqrt")}


def test_tensors_are_global_memory_and_inputs_read_only():
    ptx = refold.emit(maps("f32", ["arith.addf %a, %b : T"]), "ptx", target="cuda").text
    assert set(re.findall(r"\b(?:ld|st)\.[a-z]+(?:\.nc)?", ptx)) == {
        "ld.param",
        "ld.global.nc",
        "st.global",
    }
    assert ".reqntid" in ptx


def test_libdevice_is_needed_only_for_what_ptx_lacks(monkeypatch, tmp_path):
    monkeypatch.setenv("CUDA_HOME", str(tmp_path))
    assert (
        "sqrt.rn.f64" in refold.emit(maps("f64", ["math.sqrt %a : T"]), "ptx", target="cuda").text
    )
    sine = maps("f64", ["math.sin %a : T"])
    with pytest.raises(refold.CompileError, match=r"calls __nv_sin, .* set CUDA_HOME"):
        refold.compile(sine, target="cuda")

    library = tmp_path / "nvvm" / "libdevice" / "libdevice.10.bc"
    library.parent.mkdir(parents=True)
    library.write_text("no bitcode")
    with pytest.raises(refold.CompileError, match=r"libdevice\.10\.bc"):
        refold.compile(sine, target="cuda")


@pytest.mark.parametrize("element", ["f16", "bf16"])
def test_products_use_the_matrix_unit(ptxas, element):
    a, b = (random((256, 256), ELEMENT_TYPES[element], seed) for seed in (0, 1))
    text = lower(partial(jnp.matmul, preferred_element_type=np.float32), a, b)
    kernel = refold.compile(text, target="cuda-sim")
    assert_close(kernel(a, b), widen(a) @ widen(b))
    assert f".f32.{element}.{element}.f32" in kernel.ir("ptx")
    ptxas(kernel.ir("ptx"))
