"""Loop nests over memrefs, from their text to their values."""

import inspect
import json
import subprocess
from functools import partial

import jax
import numpy as np
import pytest

import refold
from bench import loop_nests
from cases.nests import DECLINED, EXACT, ROUNDED
from generators.nest_writer import STYLES, write
from helpers.arrays import as_tuple, assert_close, assert_same_bits, random
from helpers.paths import ROOT
from helpers.programs import lower


def draw(function, call, style):
    inputs = []
    for seed, (name, parameter) in enumerate(inspect.signature(function).parameters.items()):
        *shape, element = parameter.annotation.split("x")
        if element == "int":
            inputs.append((np.int32 if style == "i32" else np.int64)(call[name]))
            continue
        dtype = np.int32 if element == "i32" else np.float32
        inputs.append(random(call.get(name) or tuple(map(int, shape)), dtype, seed)[()])
    return inputs


def written_by(function):
    """Where the arrays are that a case assigns to."""
    lines = [line.split("=")[0].strip() for line in inspect.getsourcelines(function)[0]]
    return [
        position
        for position, name in enumerate(inspect.signature(function).parameters)
        if any(line.startswith(f"{name}[") for line in lines)
    ]


def expect(function, inputs):
    arrays = [value.copy() for value in inputs]
    with np.errstate(all="ignore"):
        function(*arrays)
    return [arrays[position] for position in written_by(function)]


def check(function, style, run, compare):
    for call in function.calls:
        inputs = draw(function, call, style)
        before = [value.copy() for value in inputs]
        for got, want in zip(as_tuple(run(*inputs)), expect(function, inputs), strict=True):
            compare(got, want)
        for kept, given in zip(inputs, before, strict=True):
            np.testing.assert_array_equal(kept, given)


def declined(kernel):
    return [remark for remark in kernel.remarks if "loop-nests: declined" in remark]


def fired(kernel, member):
    return any(f"{member}: applied" in remark for remark in kernel.remarks)


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("name", EXACT)
def test_a_raised_nest_keeps_its_bits(name, style):
    kernel = refold.compile(write(EXACT[name], style), "reproducible")
    assert not declined(kernel)
    assert "memref" not in kernel.ir("formulas")
    check(EXACT[name], style, kernel, assert_same_bits)


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("name", ROUNDED)
def test_attention_runs_in_one_pass(name, style):
    kernel = refold.compile(write(ROUNDED[name], style), options={"online-softmax-block": 32})
    assert not declined(kernel)
    assert fired(kernel, "online-softmax") == ("attention" in name)
    check(ROUNDED[name], style, kernel, assert_close)


@pytest.mark.every_target
@pytest.mark.parametrize("style", ["affine", "scf"])
@pytest.mark.parametrize("name", DECLINED)
def test_a_nest_that_stays_runs_and_says_why(name, style):
    kernel = refold.compile(write(DECLINED[name], style), "reproducible")
    (remark,) = declined(kernel)
    assert DECLINED[name].why in remark
    check(DECLINED[name], style, kernel, assert_same_bits)


@pytest.mark.parametrize("name", ["gemm", "zero_trips", "guarded_convolution", "time_steps"])
def test_the_reference_runs_nests(name):
    function = (EXACT | DECLINED)[name]
    text = write(function, "scf")
    check(function, "scf", partial(refold.reference, text, widen=False), assert_same_bits)
    check(function, "scf", partial(refold.reference, text), lambda a, b: assert_close(b, a))


@pytest.mark.parametrize("name", ["gemm", "guarded_convolution", "running_sums", "guarded_gather"])
def test_raised_nests_run_on_a_gpu(name):
    kernel = refold.compile(write(EXACT[name]), "reproducible", target="cuda-sim")
    check(EXACT[name], "affine", kernel, assert_close)


@pytest.mark.every_target
@pytest.mark.parametrize("causal", [False, True])
def test_the_benchmarks_attention(causal):
    q, k, v = (random((1, 2, 200, 16), seed=seed) for seed in range(3))
    text = loop_nests.attention_loops(causal=causal)(None, q, k, v)
    kernel = refold.compile(text, options={"online-softmax-block": 64})
    assert fired(kernel, "online-softmax")
    assert not fired(kernel, "prefix-scan")
    assert_close(kernel(q, k, v), refold.reference(text, q, k, v))


def test_the_benchmarks_triangular_sum():
    x = random((3, 300))
    kernel = refold.compile(loop_nests.triangular_sum_loops(None, x))
    assert fired(kernel, "prefix-scan")
    assert_close(kernel(x), x.astype(np.float64).cumsum(-1))


def test_the_benchmarks_convolution():
    x = random((2, 8, 9, 10))
    text = loop_nests.convolution_loops(random((8, 8, 3, 3)))(None, x)
    kernel = refold.compile(text, "approximate", options={"winograd-tile": 2})
    assert fired(kernel, "winograd")
    assert_close(kernel(x), refold.reference(text, x))


def test_a_key_or_value_that_the_loops_skip_spoils_nothing():
    q, k, v = (random((1, 1, 200, 16), seed=seed) for seed in range(3))
    kernel = refold.compile(loop_nests.attention_loops(causal=True)(None, q, k, v))
    assert fired(kernel, "online-softmax")
    clean = kernel(q, k, v)
    k[..., 100, :] = v[..., 90, :] = np.nan
    assert_same_bits(kernel(q, k, v)[..., :90, :], clean[..., :90, :])


SHIFTED_SUM = """
def shifted_sum(x: "4x300xf32", y: "4xf32", z: "4xf32"):
    for i in range(4):
        m = {start}
        for j in range(300):
            m = {step}
        total = 0.0
        for j in range(300):
            total += exp(x[i, j] - m)
        y[i] = total
        z[i] = {other}
"""


@pytest.mark.parametrize(
    ("start", "step", "other", "fires"),
    [
        ("-inf", "x[i, j] if x[i, j] > m else m", "m", True),
        ("-inf", "m if m > x[i, j] else x[i, j]", "m + total", True),
        ("-inf", "m if m > x[i, j] else x[i, j]", "m", False),
        ("x[i, 0]", "x[i, j] if m < x[i, j] else m", "m * total", True),
        ("x[i, 0]", "x[i, j] if m < x[i, j] else m", "m", False),
        ("-inf", "x[i, j] if x[i, j] != m else m", "total", False),
    ],
)
def test_a_comparison_is_a_maximum_only_where_nan_agrees(start, step, other, fires):
    text = write(SHIFTED_SUM.format(start=start, step=step, other=other))
    kernel = refold.compile(text, options={"online-softmax-block": 64})
    assert fired(kernel, "online-softmax") == fires
    inputs = random((4, 300)), random(4), random(4)
    inputs[0][0, 0] = inputs[0][1, 200] = inputs[0][2, 299] = np.nan
    for got, want in zip(kernel(*inputs), refold.reference(text, *inputs), strict=True):
        assert_close(got, want)


def test_an_array_that_is_too_small_is_an_error():
    kernel = refold.compile(write(EXACT["gemm"]))
    with pytest.raises(ValueError, match="an access is out of bounds"):
        kernel(np.float32(1), random((5, 7)), random((7, 6)), random((4, 6)))


def test_one_array_given_twice_is_two_buffers():
    x = random(9)
    first, second = refold.compile(write(EXACT["swap"]))(x, x)
    assert_same_bits(first, x[::-1].copy())
    assert_same_bits(second, x[::-1].copy())


CALLER = """
!any = memref<?xf32, strided<[?], offset: ?>>
func.func private @add(%from: !any, %to: memref<4xf32>) {
  affine.for %i = 0 to 4 {
    %x = affine.load %from[%i] : !any
    %y = affine.load %to[%i] : memref<4xf32>
    %sum = arith.addf %x, %y : f32
    affine.store %sum, %to[%i] : memref<4xf32>
  }
  return
}
func.func @main(%x: !any, %y: memref<4xf32>) -> (f32, memref<2xf32, strided<[2]>>) {
  func.call @add(%x, %y) : (!any, memref<4xf32>) -> ()
  %last = affine.load %y[3] : memref<4xf32>
  %even = memref.subview %y[0] [2] [2] : memref<4xf32> to memref<2xf32, strided<[2]>>
  return %last, %even : f32, memref<2xf32, strided<[2]>>
}
"""


@pytest.mark.every_target
def test_the_outputs_are_the_results_and_then_the_written_arguments():
    x, y = random(8)[::2], random(4, seed=1)
    for run in refold.compile(CALLER), partial(refold.reference, CALLER, widen=False):
        last, even, total = run(x, y)
        assert_same_bits(total, x + y)
        assert (last, list(even)) == (total[3], list(total[::2]))


def test_a_layout_that_no_dense_array_has_is_refused():
    with pytest.raises(refold.CompileError, match=r"input 0 has type .* dense array"):
        refold.compile("func.func @f(%x: memref<4xf32, strided<[2]>>) { return }")


def softmax_of_scores(q, k, v):
    return jax.nn.softmax(q @ k.swapaxes(-1, -2), -1) @ v


def regrouped(x, y):
    return jax.numpy.concatenate([(x.reshape(6, 4) @ y).reshape(-1), x[1, ::2].reshape(-1)])


def padded_convolution(x, w):
    return jax.lax.conv(x, w, (1, 1), "SAME")


@pytest.mark.parametrize("lowering", ["affine-loops", "loops", "parallel-loops"])
@pytest.mark.parametrize(
    ("formula", "shapes", "member"),
    [
        (softmax_of_scores, [(2, 100, 8)] * 3, "online-softmax"),
        (partial(jax.numpy.cumsum, axis=1), [(3, 100)], "prefix-scan"),
        (padded_convolution, [(1, 4, 8, 8), (4, 4, 3, 3)], "winograd"),
        (regrouped, [(2, 3, 4), (4, 5)], None),
    ],
)
def test_the_loops_of_upstreams_tensor_compiler(llvm, formula, shapes, member, lowering):
    inputs = [random(shape, seed=seed) for seed, shape in enumerate(shapes)]
    source = lower(formula, *inputs)
    passes = [
        "--one-shot-bufferize=bufferize-function-boundaries",
        f"--convert-linalg-to-{lowering}",
    ]
    command = [llvm / "bin" / "mlir-opt", *passes]
    text = subprocess.run(command, input=source, capture_output=True, text=True, check=True).stdout
    sizes = {"online-softmax-block": 32, "winograd-tile": 2}
    kernel = refold.compile(text, "approximate", options=sizes)
    assert not declined(kernel)
    assert not member or fired(kernel, member)
    assert_close(kernel(*inputs), refold.reference(source, *inputs))


def test_tensor_run_checks_times_and_links_a_nest(build, tmp_path):
    def run(*flags):
        command = [build / "bin" / "tensor-run", "f.mlir", "--json", *flags]
        return json.loads(subprocess.check_output(command, cwd=tmp_path))

    (tmp_path / "f.mlir").write_text(write(DECLINED["between_raised_nests"]))
    report = run("--check", "--bench", "--explain")
    assert report["matches"]
    assert len(report["outputs"]) == 3
    assert report["remarks"][0].startswith("f.mlir:19:1: loop-nests: declined")
    assert (tmp_path / run("--emit", "shared", "-o", "libf.so")["library"]).exists()


def test_the_example():
    text = (ROOT / "examples" / "attention-loops.mlir").read_text()
    assert fired(refold.emit(text, "algorithms"), "online-softmax")


@pytest.mark.parametrize("style", STYLES)
def test_a_flat_result_needs_no_division(style):
    text = refold.emit(write(EXACT["flat_matmul"], style), "formulas").text
    assert "tensor.collapse_shape" in text
    assert "div" not in text


def test_a_gather_out_of_bounds_is_an_error():
    source = 'def f(at: "4xi32", x: "8xf32", y: "4xf32"):\n for i in range(4): y[i] = x[at[i]]'
    with pytest.raises(ValueError, match="out of bounds"):
        refold.compile(write(source))(np.int32([0, 1, 8, 2]), random(8), random(4))


ON_TENSORS = """
func.func @f(%x: tensor<?xf32>) -> (tensor<?xf32>, tensor<?xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %m = bufferization.to_buffer %x : tensor<?xf32> to memref<?xf32>
  %n = memref.dim %m, %c0 : memref<?xf32>
  scf.for %i = %c1 to %n step %c1 {
    %previous = arith.subi %i, %c1 : index
    %a = memref.load %m[%previous] : memref<?xf32>
    %b = memref.load %m[%i] : memref<?xf32>
    %c = arith.OP %a, %b : f32
    memref.store %c, %m[%i] : memref<?xf32>
  }
  %y = bufferization.to_tensor %m restrict : memref<?xf32> to tensor<?xf32>
  return %y, %x : tensor<?xf32>, tensor<?xf32>
}
"""


@pytest.mark.parametrize(("op", "ufunc"), [("addf", np.add), ("divf", np.divide)])
def test_a_nest_sees_its_stores_to_the_buffer_of_a_tensor(op, ufunc):
    text, x = ON_TENSORS.replace("OP", op), random(9)
    kernel = refold.compile(text, "reproducible")
    assert not declined(kernel)
    for run in kernel, partial(refold.reference, text, widen=False):
        running, kept = run(x)
        assert_same_bits(running, ufunc.accumulate(x))
        assert_same_bits(kept, x)


@pytest.mark.parametrize("flag", ["--refold-import", "--refold-import=distinct-arguments"])
@pytest.mark.parametrize("name", ["gemm", "window", "bicg", "guarded_convolution"])
def test_export_keeps_what_is_only_read_out_of_the_outputs(name, flag, build):
    command = [build / "bin" / "tensor-opt", flag, "--refold-export"]
    style = next(iter(STYLES))
    text = subprocess.check_output(command, input=write(EXACT[name], style), text=True)
    check(EXACT[name], style, refold.compile(text, "reproducible"), assert_same_bits)
    check(EXACT[name], style, partial(refold.reference, text, widen=False), assert_same_bits)
