"""Each op of `arith`, `math` and `vector` works or is refused by name, wherever it may run."""

import re
from functools import partial

import ml_dtypes
import numpy as np
import pytest

import refold
from cases import upstream_ops as ops
from helpers.arrays import as_tuple, is_float, widen
from helpers.programs import ELEMENT_TYPES

RUNNERS = {
    "cpu": lambda text: refold.compile(text, target="cpu"),
    "cuda-sim": lambda text: refold.compile(text, target="cuda-sim"),
    "reference": lambda text: partial(refold.reference, text, widen=False),
    "wide": lambda text: partial(refold.reference, text),
}
everywhere = pytest.mark.parametrize("runner", RUNNERS)


def numbered(text, number):
    """Makes the values that a use defines its own."""
    defined = {
        name
        for left in re.findall(r"^(%[^=]*) =", text, re.M)
        for name in re.findall(r"%\w+", left)
    }
    return re.sub(
        r"%\w+", lambda name: name[0] + f"_{number}" * (name[0] in defined | {"%memory"}), text
    )


def function(arguments, lines, results):
    types = ", ".join(results)
    names = ", ".join(f"%out{n}" for n in range(len(results)))
    body = "\n".join(lines)
    constants = "".join(f"%c{n} = arith.constant {n} : index\n" for n in range(4))
    return f"func.func @f({arguments}) -> ({types}) {{\n{constants}{body}\nreturn {names} : {types}\n}}"


def elementwise_program(uses, element, form, rows, columns):
    """On whole tensors, or on vectors of 1 x `columns` in a loop."""

    def tensor(of):
        return f"tensor<{rows}x{columns}x{of}>"

    def value(of):
        return tensor(of) if form == "tensor" else f"vector<1x{columns}x{of}>"

    results = [element if use.result == "T" else use.result for use in uses]
    lines = [
        re.sub(r"\bT\b(?:\((\w+)\))?", lambda m: value(m[1] or element), numbered(use.text, n))
        for n, use in enumerate(uses)
    ]
    types = list(map(tensor, results))
    if form == "tensor":
        lines = [line.replace("%r_", "%out") for line in lines]
        return function(", ".join(f"%{x}: {tensor(element)}" for x in "xyz"), lines, types)

    outs = [f"%out{n}" for n in range(len(uses))]
    carried = ", ".join(f"%old{n} = %empty{n}" for n in range(len(uses)))
    lines = [
        f"%rows = arith.constant {rows} : index\n%pad = ub.poison : {element}",
        *(f"%empty{n} = tensor.empty() : {of}" for n, of in enumerate(types)),
        f"{', '.join(outs)} = scf.for %row = %c0 to %rows step %c1 iter_args({carried})",
        f"-> ({', '.join(types)}) {{",
        *(
            f"%{x} = vector.transfer_read %all_{x}[%row, %c0], %pad {{in_bounds = [true, true]}}"
            f" : {tensor(element)}, {value(element)}"
            for x in "xyz"
        ),
        *lines,
        *(
            f"%new{n} = vector.transfer_write %r_{n}, %old{n}[%row, %c0] {{in_bounds = [true, true]}}"
            f" : {value(of)}, {tensor(of)}"
            for n, of in enumerate(results)
        ),
        f"scf.yield {', '.join(f'%new{n}' for n in range(len(uses)))} : {', '.join(types)} }}",
    ]
    return function(", ".join(f"%all_{x}: {tensor(element)}" for x in "xyz"), lines, types)


def agrees(got, want, epsilons, dtype=None):
    """Floats may also be rounded to `dtype`, or be off by some of its epsilons."""
    if not is_float(got.dtype):
        return np.array_equal(got, np.asarray(want).astype(got.dtype))
    info, got = ml_dtypes.finfo(dtype or got.dtype), widen(got)
    bounds = {"rtol": epsilons * float(info.eps), "atol": epsilons * float(info.smallest_subnormal)}
    close = partial(np.isclose, got, equal_nan=True, **bounds)
    return (close(want) | close(widen(np.asarray(want).astype(info.dtype)))).all()


def check(uses, results, expected, epsilons=0, element=None):
    wrong = [
        f"{use.text}\ngives {got}, not {want}"
        for use, got, want in zip(uses, as_tuple(results), expected, strict=True)
        if not agrees(got, want, epsilons, ops.FLOATS.get(use.result.replace("T", element or "")))
    ]
    assert not wrong, "\n".join(wrong)


def float_inputs(element):
    dtype = ops.FLOATS[element]
    ties = [1 + 2.0**-n for n in (8, 11, 24)]
    x = [0, 0.3, 0.5, 0.75, 1, 1.5, 2.5, 3.3, 127.5, 128, 255.5, 256, 65519, 70000, *ties]
    x += [2.0**31, 2.0**32, 2.0**63, 2.0**64, 1e-7, 1e-39, 1e300, np.inf, np.nan]
    x = np.r_[x, np.negative(x)]
    y = np.resize([2, -0.75, 3, 0.5, np.nan, 1.5, np.inf], x.shape)
    z = np.resize([0.25, 2, -3, 1, -1.5], x.shape)
    return [v.reshape(-1, 2).astype(dtype) for v in (x, y, z)]


@everywhere
@pytest.mark.parametrize(
    ("element", "form"),
    [*((e, "tensor") for e in ops.FLOATS), ("f32", "vector"), ("bf16", "vector")],
)
@np.errstate(all="ignore")
def test_floats(element, form, runner):
    inputs = float_inputs(element)
    close, exact = ops.FLOAT_USES, list(ops.exact_float_uses(element))
    text = elementwise_program(close + exact, element, form, *inputs[0].shape)
    results = RUNNERS[runner](text)(*inputs)
    expected = [use.oracle(*map(widen, inputs)) for use in close + exact]
    check(close, results[: len(close)], expected[: len(close)], 8, element)
    check(exact, results[len(close) :], expected[len(close) :], 0, element)


@everywhere
@pytest.mark.parametrize(
    ("bits", "form"),
    [(8, "tensor"), (16, "tensor"), (32, "tensor"), (64, "tensor"), (32, "vector")],
)
@np.errstate(all="ignore")
def test_integers(bits, form, runner):
    most = 2 ** (bits - 1) - 1
    x = [0, 1, -1, 2, 7, -7, 96, -100, 13, most, -most, -most - 1] * 3
    y = ([1, 2, -2, 7, -7, most, -most - 1] * 6)[: len(x)]
    z = ([0, 1, 2, 3, 7] * 8)[: len(x)]
    inputs = [np.array(v, f"int{bits}").reshape(-1, 2) for v in (x, y, z)]
    uses = list(ops.integer_uses(bits))
    results = RUNNERS[runner](elementwise_program(uses, f"i{bits}", form, *inputs[0].shape))(
        *inputs
    )

    def expect(use):
        values = list(map(use.oracle, x, y, z))
        if use.result not in ops.FLOATS:
            values = np.array([int(value) % 2**64 for value in values], np.uint64)
        return np.reshape(values, (-1, 2))

    check(uses, results, map(expect, uses), 1)


def vector_program(uses, element):
    read = (
        "vector.transfer_read %{0}[%c0, %c0], %pad {{in_bounds = [true, true]}} : tensor<4x6xE>, V"
    )
    lines = ["%pad = ub.poison : E"]
    lines += [
        f"%{x} = {read.format(t)}" for x, t in zip("xyz", ("tensor", "ys", "zs"), strict=True)
    ]
    lines.append(ops.VECTOR_PRELUDE)
    types = [use.result.replace("vector", "tensor") for use in uses]
    for n, (use, tensor) in enumerate(zip(uses, types, strict=True)):
        if "%memory" in use.text:
            lines.append(f"%memory_{n} = memref.alloc() : {ops.MEMORY}")
            lines.append(f"vector.store %x, %memory_{n}[%c0, %c0] : {ops.MEMORY}, V")
        if use.result == "E":
            lines.append(numbered(use.text, n).replace("%r_", "%out"))
            continue
        start = ", ".join(["%c0"] * use.result.count("x"))
        lines += [numbered(use.text, n), f"%empty{n} = tensor.empty() : {tensor}"]
        lines.append(
            f"%out{n} = vector.transfer_write %r_{n}, %empty{n}[{start}] : {use.result}, {tensor}"
        )
    arguments = "%tensor: tensor<4x6xE>, %ys: tensor<4x6xE>, %zs: tensor<4x6xE>, %two: index"
    text = re.sub(r"\bV\b", "vector<4x6xE>", function(arguments, lines, types))
    return re.sub(r"(?<=[ x<(])E\b", element, text)


@everywhere
@pytest.mark.parametrize("element", ["f32", "bf16", "i32", "i1"])
def test_vectors(element, runner):
    numbers = np.random.default_rng(0).choice([-2, -1, 1, 2, 3, 4], (3, 4, 6))
    numbers = numbers > 1 if element == "i1" else numbers
    uses = ops.vector_uses(element)
    kernel = RUNNERS[runner](vector_program(uses, element))
    results = kernel(*numbers.astype(ELEMENT_TYPES[element]), 2)
    check(uses, results, [use.oracle(*numbers) for use in uses])


@pytest.mark.parametrize("runner", ["cpu", "cuda-sim", "reference"])
@pytest.mark.parametrize("name", ops.REFUSED)
def test_refused_by_name(name, runner):
    text = f"""func.func @f(%x: f32, %memory: memref<4xf32>) -> f32 {{
      %v = vector.broadcast %x : f32 to vector<4xf32>
      {ops.REFUSED[name]}
      return %r : f32 }}"""
    with pytest.raises(refold.CompileError, match=rf"<mlir>:\d+:\d+: error: '{name}' op"):
        RUNNERS[runner](text)(np.float32(1), np.ones(4, np.float32))


@pytest.mark.parametrize("dialect", ["Arith", "Math", "Vector"])
def test_the_tables_have_every_op(dialect, llvm):
    header = llvm / f"include/mlir/Dialect/{dialect}/IR/{dialect}Ops.h.inc"
    names = set(re.findall(rf'StringLiteral\("({dialect.lower()}\.[\w.]+)"\)', header.read_text()))
    uses = [*ops.FLOAT_USES, *ops.exact_float_uses("f32"), *ops.integer_uses(32)]
    text = " ".join([*(use.text for use in uses + ops.vector_uses("f32")), *ops.REFUSED])
    assert len(names) > 30
    assert names - set(re.findall(r"\w+\.[\w.]+", text + ops.VECTOR_PRELUDE)) == set()


@pytest.mark.parametrize("element", ops.FLOATS)
def test_the_ptx_of_every_op_assembles(element, ptxas):
    uses = ops.FLOAT_USES + list(ops.exact_float_uses(element))
    text = elementwise_program(uses, element, "tensor", 8, 2)
    ptxas(refold.emit(text, "ptx", target="cuda").text)


@pytest.mark.parametrize("bits", [8, 64])
def test_the_ptx_of_integer_and_vector_ops_assembles(bits, ptxas):
    element = f"i{bits}"
    for text in (
        elementwise_program(list(ops.integer_uses(bits)), element, "tensor", 8, 2),
        vector_program(ops.vector_uses(element), element),
    ):
        ptxas(refold.emit(text, "ptx", target="cuda").text)


@everywhere
def test_a_constant_out_of_range_saturates(runner):
    values = "dense<[0x7FC00000, 0x7F800000, -3.0e9, 3.0e9]> : tensor<4xf32>"
    text = f"""func.func @f() -> (tensor<4xi32>, tensor<4xi32>, i8) {{
      %x = arith.constant {values}
      %signed = arith.fptosi %x : tensor<4xf32> to tensor<4xi32>
      %unsigned = arith.fptoui %x : tensor<4xf32> to tensor<4xi32>
      %big = arith.constant 300.0 : f32
      %byte = arith.fptosi %big : f32 to i8
      return %signed, %unsigned, %byte : tensor<4xi32>, tensor<4xi32>, i8 }}"""
    signed, unsigned, byte = RUNNERS[runner](text)()
    assert signed.tolist() == [0, 2**31 - 1, -(2**31), 2**31 - 1]
    assert unsigned.view(np.uint32).tolist() == [0, 2**32 - 1, 0, 3e9]
    assert byte == 127
