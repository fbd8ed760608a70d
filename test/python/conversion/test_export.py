"""The plugin, inside stock mlir-opt, exports IR that stock tools run to the right values."""

import ast
import subprocess

import jax.numpy as jnp
import numpy as np
import pytest

import refold
from cases.attention import DYNAMIC, KEYS, QUERIES, VARIANTS, attend, causal, soft_cap, window
from cases.imports import CASES
from helpers.arrays import assert_close, random
from helpers.fusion import assert_no_score_matrix
from helpers.programs import each, traced, written

FLASH = "refold-tier{profile=balanced online-softmax-block=64 require=online-softmax}"

TO_LLVM = [
    "one-shot-bufferize{bufferize-function-boundaries allow-return-allocs-from-loops}",
    "convert-linalg-to-loops",
    "expand-strided-metadata",
    "lower-affine",
    "convert-scf-to-cf",
    "convert-to-llvm",
    "reconcile-unrealized-casts",
]


def run(command, text):
    return subprocess.check_output(command, input=text, text=True)


def pipeline(passes):
    return f"--pass-pipeline=builtin.module({','.join(passes)})"


@pytest.fixture(scope="module")
def export(build, llvm):
    plugin = build / "lib" / "RefoldPlugin.so"
    mlir_opt = llvm / "bin" / "mlir-opt"

    def through(text, *passes):
        loads = [f"--load-dialect-plugin={plugin}", f"--load-pass-plugin={plugin}"]
        exported = run(
            [mlir_opt, *loads, pipeline(["refold-import", *passes, "refold-export"])], text
        )
        assert "refold." not in exported
        return exported

    return through


def check_with_upstream_passes(program, exported):
    program.check_runner(lambda *inputs: refold.reference(exported, *inputs, widen=False))


# JAX prints a large tensor of i1 with a byte for each element, which mlir-opt 22 cannot parse.
@each({name: case for name, case in CASES.items() if name != "boolean-constant"})
def test_import_then_export(export, program):
    check_with_upstream_passes(program, export(program.text))


@pytest.mark.parametrize(
    "name",
    [
        "full",
        "causal-with-empty-rows",
        "window",
        "fill-lowest",
        "data-boolean",
        "soft-cap",
        "logsumexp-too",
        "sinks",
        "grouped-by-repeat",
        "library-causal-grouped",
        "f32-softmax-in-bf16",
        "torch-causal",
        "sdpa-boolean-mask",
    ],
)
def test_exported_attention_has_no_score_matrix(export, name):
    program = VARIANTS[name]
    exported = export(program.text, FLASH)
    assert_no_score_matrix(refold.describe(exported, details=True), program.text, QUERIES, KEYS)
    check_with_upstream_passes(program, exported)


@each(DYNAMIC)
def test_exported_attention_serves_every_length(export, program):
    check_with_upstream_passes(program, export(program.text, FLASH))


def test_exported_winograd_serves_every_size(export):
    text = written("dynamic_box").text
    exported = export(text, "refold-tier{winograd winograd-tile=4 require=winograd}")
    for shape in (13, 9), (3, 3), (2, 9), (9, 2):
        inputs = random(shape), random((3, 3), seed=1)
        got = refold.reference(exported, *inputs, widen=False)
        assert_close(got, refold.reference(text, *inputs))


@pytest.mark.parametrize(
    "modify", [jnp.asarray, causal, window, soft_cap], ids=["full", "causal", "window", "soft-cap"]
)
def test_mlir_runner_runs_exported_attention(export, llvm, modify):
    program = traced(attend(modify), *[(2, 151, 8)] * 3)
    exported = export(program.text, FLASH)
    assert_no_score_matrix(refold.describe(exported, details=True), program.text, 151, 151)

    tensor = "tensor<2x151x8xf32>"
    q, k, v = (f'dense<"0x{x.tobytes().hex()}"> : {tensor}' for x in program.inputs[0])
    driver = f"""
        func.func private @printMemrefF32(tensor<*xf32>)
        func.func @print_result() {{
          %q = arith.constant {q}
          %k = arith.constant {k}
          %v = arith.constant {v}
          %y = call @main(%q, %k, %v) : ({tensor}, {tensor}, {tensor}) -> {tensor}
          %unranked = tensor.cast %y : {tensor} to tensor<*xf32>
          call @printMemrefF32(%unranked) : (tensor<*xf32>) -> ()
          return
        }}"""
    module = exported.rstrip().removesuffix("}") + driver + "}"
    lowered = run([llvm / "bin" / "mlir-opt", pipeline(TO_LLVM)], module)
    libraries = ["libmlir_runner_utils.so", "libmlir_c_runner_utils.so"]
    printed = run(
        [
            llvm / "bin" / "mlir-runner",
            "-e=print_result",
            "--entry-point-result=void",
            *(f"--shared-libs={llvm / 'lib' / library}" for library in libraries),
        ],
        lowered,
    )
    y = np.float32(ast.literal_eval(printed.partition("data =")[2].strip()))
    assert_close(y, *program.expected[0])
