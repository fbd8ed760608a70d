"""Emitted libraries, as C and ctypes call them."""

import ctypes
import json
import os
import platform
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from ctypes import c_int64
from pathlib import Path

import numpy as np
import pytest

import refold
from cases.small import ADD, ASSERTING, MATMUL, SUM_AND_DIFFERENCE, add
from helpers.arrays import assert_close, assert_same_bits, bfloat16, random
from helpers.libraries import Loaded, Tensor, aligned, tensors, words
from helpers.mock_cuda import INCLUDE
from helpers.paths import ROOT
from helpers.programs import lower

EXAMPLES = ROOT / "examples"
STRICT_C = "-std=c11", "-pedantic", "-Wall", "-Wextra", "-Werror"

SCALE = """
func.func @scale(%x: tensor<?xf32>, %by: f32) -> tensor<?xf32> {
  %y = linalg.map ins(%x : tensor<?xf32>) outs(%x : tensor<?xf32>) (%e: f32, %old: f32) {
    %product = arith.mulf %e, %by : f32
    linalg.yield %product : f32
  }
  return %y : tensor<?xf32>
}"""

# The first product goes to the scratch.
SQUARED = """
!square = tensor<96x96xf32>
func.func @squared(%a: !square) -> !square {
  %zeros = arith.constant dense<0.0> : !square
  %b = linalg.matmul ins(%a, %a : !square, !square) outs(%zeros : !square) -> !square
  %c = linalg.matmul ins(%b, %b : !square, !square) outs(%zeros : !square) -> !square
  return %c : !square
}"""


@pytest.fixture(scope="module")
def matmul(tmp_path_factory):
    return Loaded(MATMUL, tmp_path_factory.mktemp("matmul") / "libmatmul.so")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def output_of(*command):
    return subprocess.check_output(command, text=True)


def build_example(name, *flags):
    inputs = EXAMPLES / f"{name}.c", "./libattention.so"
    subprocess.run(["cc", *STRICT_C, "-I.", *inputs, *flags, "-lm", "-o", name], check=True)
    return f"./{name}"


def test_the_c_example(build):
    source, tool = EXAMPLES / "attention-causal.mlir", build / "bin" / "tensor-run"
    report = output_of(tool, source, "--emit", "shared", "-o", "libattention.so", "--json")
    files = {"library": "libattention.so", "header": "libattention.h"}
    assert json.loads(report) == {**files, "name": "attention"}
    assert " inputs[2]   tensor<8x2048x64xf32>\n" in Path("libattention.h").read_text()
    assert float(output_of(build_example("attention")).split()[-1]) < 1e-4


@pytest.mark.parametrize("target", ["cpu", "cuda"])
def test_a_library_stands_alone(llvm, target):
    refold.emit_library(ADD, "libadd.so", target=target)
    symbols = output_of(llvm / "bin" / "llvm-nm", "-Dj", "--defined-only", "libadd.so")
    assert symbols.split() == ["add_plan", "add_run", "add_version"]
    needed = output_of(llvm / "bin" / "llvm-readobj", "--needed-libs", "libadd.so")
    for name in re.findall(r"^  (\S+)$", needed, re.M):
        assert re.match(r"(libc|libm|ld-linux.*)\.so", name)


def test_several_libraries_link_into_one_program():
    refold.emit_library(ADD, "libsum.so")
    refold.emit_library(add("tensor<3x4xf32>", "arith.mulf"), "libproduct.so")
    Path("main.cpp").write_text("""
        #include "libsum.h"
        #include "libproduct.h"
        #include <stdio.h>
        int main() {
          float a[12] = {3}, b[12] = {5}, c[12], d[12];
          int64_t extents[] = {3, 4};
          refold_tensor in[sum_input_count] = {{a, extents}, {b, extents}};
          refold_tensor sum = {c, extents}, product = {d, extents};
          if (sum_run(in, &sum, 0, 0, 0) || product_run(in, &product, 0, 0, 0))
            return 1;
          printf("%g %g %d", c[0], d[0], sum_version());
        }""")
    subprocess.run(["c++", "main.cpp", "./libsum.so", "./libproduct.so"], check=True)
    assert output_of("./a.out") == "8 15 1"


def test_the_plan_gives_the_shape(matmul):
    a, b = random((5, 3)), random((3, 7))
    output = (Tensor * 1)(Tensor(None, words([0, 0]), words([0, 0])))
    assert matmul.plan(tensors(a, b), output, c_int64(), 0) is None
    assert (output[0].extents[:2], output[0].strides[:2]) == ([5, 7], [7, 1])


def test_threads_call_at_once_with_extents_of_their_own(matmul):
    def multiply(rows):
        a, b, c = random((rows, 70)), random((70, 90)), np.full((rows, 90), np.nan, np.float32)
        assert matmul([a, b], [c], matmul.scratch([a, b], [c])) is None
        assert_close(c, a.astype(float) @ b)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(multiply, [0, 1, 33, 300] * 4))


def test_a_scalar_and_several_results(tmp_path):
    x, y = random((9,)), np.empty(9, np.float32)
    assert Loaded(SCALE, tmp_path / "scale.so")([x, np.array(3, np.float32)], [y]) is None
    assert_same_bits(y, 3 * x)
    assert " inputs[1]   scalar f32\n" in Path("scale.h").read_text()

    both = Loaded(SUM_AND_DIFFERENCE, tmp_path / "both.so")
    a, b, total, difference = (random((3, 4), seed=seed) for seed in range(4))
    assert both([a, b], [total, difference]) is None
    assert_same_bits(np.stack([total, difference]), np.stack([a + b, a - b]))
    assert both([a, b], [total, total]) == "output 1 overlaps output 0"


@pytest.mark.parametrize(("element", "dtype"), [("f16", np.float16), ("bf16", bfloat16)])
def test_narrow_floats_on_the_oldest_processor(tmp_path, element, dtype):
    arch = {"x86_64": "x86-64", "aarch64": "cortex-a53"}[platform.machine()]
    a, b, c = (random((9,), dtype, seed) for seed in range(3))
    assert Loaded(add(f"tensor<9x{element}>"), tmp_path / "add.so", arch=arch)([a, b], [c]) is None
    assert_same_bits(c, a + b)


A, B, C = random((4, 4)), random((4, 4), seed=1), np.zeros((4, 4), np.float32)


@pytest.mark.parametrize(
    ("inputs", "output", "message"),
    [
        ([A, B.T], C, "input 1 is not dense and row-major: dimension 0 must have the stride 4, but has 1"),
        ([A[::-1], B], C, "input 0 is not dense and row-major"),
        ([A, B], C.T, "output 0 is not dense and row-major"),
        ([A, B], C[:3], "dimension 0 of output 0 must have the extent 4, but has 3"),
        ([A, B[:3]], C, "extent"),
        ([A, C], C, "output 0 overlaps input 1"),
        ([aligned(65)[1:].view(np.float32).reshape(4, 4), B], C, "input 0 is not aligned to 4 bytes"),
    ],
)  # fmt: skip
def test_a_wrong_tensor_is_refused(matmul, inputs, output, message):
    assert message in matmul(inputs, [output])
    assert not C.any()


@pytest.mark.parametrize(
    ("tensor", "message"),
    [
        (Tensor(None, words([4, 4])), "input 0 is a null pointer"),
        (Tensor(A.ctypes.data), "input 0 has no extents"),
        (Tensor(A.ctypes.data, words([-4, 4])), "dimension 0 of input 0 has the negative extent -4"),
        (Tensor(A.ctypes.data, words([2**62, 4])), "input 0 is too large"),
    ],
)  # fmt: skip
def test_a_malformed_tensor_is_refused(matmul, tensor, message):
    inputs = tensors(A, B)
    inputs[0] = tensor
    assert matmul.plan(inputs, tensors(C), c_int64(), 1).decode() == message


def test_other_arguments_are_checked(matmul):
    assert matmul([A, B], [C], threads=-1) == "threads must be from 0 to 1024, but is -1"
    assert matmul.plan(None, tensors(C), c_int64(), 1) == b"the inputs are a null pointer"
    assert matmul.plan(tensors(A, B), tensors(C), None, 1) == b"scratch_bytes is a null pointer"
    assert matmul.run(tensors(A, B), None, None, 0, 1) == b"the outputs are a null pointer"


def test_the_scratch_is_checked(tmp_path):
    squared = Loaded(SQUARED, tmp_path / "squared.so")
    a, c = random((96, 96)), np.empty((96, 96), np.float32)
    scratch = squared.scratch([a], [c])
    assert squared([a], [c], scratch) is None
    assert_close(c, np.linalg.matrix_power(a.astype(float), 4))
    assert f"must have {scratch.size} bytes" in squared([a], [c], scratch[:-1])
    assert squared([a], [c], aligned(1 << 20)[4:]) == "the scratch is not aligned to 64 bytes"
    inside = scratch[: c.nbytes].view(c.dtype).reshape(c.shape)
    assert squared([a], [inside], scratch) == "the scratch overlaps output 0"


def test_the_program_gives_its_own_messages(tmp_path):
    checked, x = Loaded(ASSERTING, tmp_path / "checked.so"), np.full(4, -1, np.float32)
    assert checked([x], [x.copy()]) == "the first element is 100% {negative}"
    assert checked([x[:3]], [x.copy()]) == "dimension 0 of input 0 must have the extent 4"


def test_the_first_wrong_extent_among_many_is_named(tmp_path):
    inputs = [random((2, 3), seed=seed) for seed in range(40)]
    total = Loaded(lower(lambda *xs: sum(xs), *inputs), tmp_path / "total.so")
    y = np.empty_like(inputs[0])
    assert total(inputs, [y]) is None
    assert_close(y, sum(inputs))
    inputs[7], inputs[39] = random((2, 4)), random((1, 3))
    assert total(inputs, [y]) == "dimension 1 of input 7 must have the extent 3"


@pytest.mark.skipif(platform.machine() != "x86_64", reason="names processors of x86-64")
def test_code_for_another_processor(tmp_path):
    # No processor since this one has XOP.
    message = Loaded(ADD, tmp_path / "add.so", arch="bdver2")([A[:3], B[:3]], [C[:3]])
    assert message.startswith("this processor lacks ")
    with pytest.raises(refold.CompileError, match="'neoverse-v1' cannot be linked here"):
        refold.emit_library(ADD, "add.so", arch="neoverse-v1")


def test_the_pool_survives_unloading():
    refold.emit_library(MATMUL, "matmul.so")
    Path("main.c").write_text("""
        #include "matmul.h"
        #include <dlfcn.h>
        #include <unistd.h>
        static float a[512 * 512], c[512 * 512];
        static _Alignas(64) char scratch[1 << 24];
        int main(void) {
          void *library = dlopen("./matmul.so", RTLD_NOW);
          __typeof__(matmul_run) *run = dlsym(library, "matmul_run");
          int64_t extents[] = {512, 512};
          refold_tensor in[] = {{a, extents}, {a, extents}}, out = {c, extents};
          return run(in, &out, scratch, sizeof(scratch), 4) || dlclose(library) || usleep(10000);
        }""")
    subprocess.run(["cc", "main.c", "-ldl"], check=True)
    assert subprocess.run("./a.out").returncode == 0


@pytest.mark.parametrize(
    ("file", "header", "name"),
    [
        ("libflash-2.so.1", "libflash-2.h", "flash_2"),
        ("3x3.h", "3x3.h.h", "kernel_3x3_h"),
        ("library.so", "library.h", "library"),
        ("librefold.so", "librefold.h", "kernel_refold"),
        ("注意.so", "注意.h", "u6ce8u610f"),
        ('-Wl,@a "b"\n$(c); {d}\\.so', '-Wl,@a "b"\n$(c); {d}\\.h', "Wl_a_b_c_d"),
    ],
)
def test_names(file, header, name):
    assert refold.emit_library(ADD, file)[:3] == (Path(file), Path(header), name)
    assert {path.name for path in Path().iterdir()} == {file, header}
    assert ctypes.CDLL(f"./{file}")[f"{name}_version"]() == 1


def test_only_a_header_that_refold_wrote_is_replaced():
    header = refold.emit_library(ADD.replace("3x4", "5x6"), "add.so").header
    first = header.read_text()
    refold.emit_library(ADD, "add.so")
    assert header.read_text() != first
    header.write_text("int mine;")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    with pytest.raises(ValueError, match="a file that Refold did not write"):
        refold.emit_library(ADD, "add.so")
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize(
    ("text", "compiler", "message"),
    [
        ("func.func", "c++", "error: "),
        (ADD, "no-such-compiler", "needs a C.. compiler, but there is no no-such-compiler"),
        (ADD, "c++ -lno-such-library", "(?s)cannot link the library.*no-such-library"),
    ],
    ids=["program", "compiler", "linker"],
)
def test_a_failure_keeps_the_old_files(monkeypatch, text, compiler, message):
    old = {Path("add.so"): "library", Path("add.h"): "/* A kernel that Refold compiled"}
    for path, content in old.items():
        path.write_text(content)
    monkeypatch.setenv("CXX", compiler)
    with pytest.raises((OSError, refold.CompileError), match=message):
        refold.emit_library(text, "add.so")
    assert {path: path.read_text() for path in Path().iterdir()} == old


@pytest.mark.parametrize("path", [".", "pipe", "missing/add.so", "taken.so"])
def test_a_path_that_cannot_be_written(path):
    os.mkfifo("pipe")
    Path("taken.h").mkdir()
    with pytest.raises(ValueError, match="cannot write"):
        refold.emit_library(ADD, path)


def test_the_simulator_has_no_library():
    with pytest.raises(refold.CompileError, match="cpu or cuda"):
        refold.emit_library(ADD, "add.so", target="cuda-sim")


class TestCuda:
    @pytest.fixture(scope="class")
    @staticmethod
    def built(tmp_path_factory):
        path = tmp_path_factory.mktemp("cuda") / "libattention.so"
        refold.emit_library((EXAMPLES / "attention-causal.mlir").read_text(), path, target="cuda")
        return path

    @pytest.fixture
    def attention(self, built):
        for path in built.parent.iterdir():
            Path(path.name).symlink_to(path)

    @pytest.mark.usefixtures("attention")
    def test_the_c_example(self, mock_cuda):
        program = build_example("attention-cuda", "-isystem", INCLUDE, mock_cuda.library)
        lines = mock_cuda.run(program)
        assert lines.count("cuda: context 1: load PTX") == 1
        launches = [line for line in lines if " launch " in line]
        assert all(line.startswith("cuda: context 1: stream 1: ") for line in launches)
        assert {"1", "2"} <= {word for line in launches for word in line.split("blocks")[1].split()}
        # The library itself waits for nothing.
        assert lines.count("cuda: context 1: stream 1: wait") == 1

        assert "cannot launch" in mock_cuda.run(program, fail="cuLaunchKernel 701", status=1)[-1]
        assert "needs sm_80 or later" in mock_cuda.run(program, arch=75, status=1)[-1]

    @pytest.mark.usefixtures("attention")
    def test_host_memory_is_refused(self, mock_cuda):
        lines = mock_cuda.run(build_example("attention"), status=1)
        assert lines[-1] == "input 0 is not in the memory of the GPU that runs the call"

    @pytest.mark.usefixtures("attention")
    @pytest.mark.parametrize(
        ("make_driver", "message"),
        [
            # This hides the machine's own driver, if it has one.
            ("touch libcuda.so.1", "cannot load the NVIDIA driver: "),
            ("cc -shared -xc /dev/null -o libcuda.so.1", "the NVIDIA driver is too old: it lacks "),
        ],
    )
    def test_without_a_driver(self, monkeypatch, make_driver, message):
        program = build_example("attention")
        subprocess.run(make_driver.split(), check=True)
        monkeypatch.setenv("LD_LIBRARY_PATH", str(Path.cwd()))
        result = subprocess.run(program, capture_output=True, text=True)
        assert result.returncode == 1
        assert result.stderr.startswith(message)

    def test_a_scalar_lies_on_the_host(self, mock_cuda):
        refold.emit_library(SCALE, "scale.so", target="cuda")
        Path("main.c").write_text("""
            #include "scale.h"
            #include <cuda.h>
            #include <stdio.h>
            static void run(char *x, void *by, char *y, int64_t length) {
              refold_tensor in[] = {{x, &length}, {by}}, out = {y, &length};
              const char *why = scale_run(in, &out, 0, 0, 0);
              printf("said: %s\\n", why ? why : "nothing");
            }
            static char *allocate(CUdevice gpu) {
              CUcontext context;
              CUdeviceptr memory;
              cuDevicePrimaryCtxRetain(&context, gpu);
              cuCtxPushCurrent(context);
              cuMemAlloc(&memory, 256);
              return (char *)memory;
            }
            int main(void) {
              cuInit(0);
              char *here = allocate(0), *there = allocate(1);
              float by = 2;
              run(here, &by, here + 64, 8);
              run(0, &by, 0, 0);
              run(here, here + 128, here + 64, 8);
              run(here, &by, there, 8);
              run(here + 4, &by, here + 64, 8);
            }""")
        command = "cc", f"-I{INCLUDE}", "main.c", "./scale.so", mock_cuda.library
        subprocess.run(command, check=True)
        assert [line[6:] for line in mock_cuda.run("./a.out") if line.startswith("said: ")] == [
            "nothing",
            "nothing",
            "input 1 is a scalar, and must be in the host's memory",
            "output 0 is not in the memory of the GPU that runs the call",
            "input 0 is not aligned to 16 bytes",
        ]
