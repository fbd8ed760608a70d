"""Calling a kernel for the target cuda, on a driver that runs nothing and says what it is asked."""

import json
import subprocess
import sys
import textwrap

import pytest

from cases.capture import CAPTURED
from cases.small import ADD
from helpers.paths import TESTS

# `Foreign` stands for another library's array. It can also show a part of its memory.
PRELUDE = f"""
import ctypes, sys
sys.path.append({str(TESTS)!r})
import numpy as np, refold
from cases.small import *

driver, libc = ctypes.CDLL("libcuda.so.1"), ctypes.CDLL(None)
libc.setvbuf(ctypes.c_void_p.in_dll(libc, "stdout"), None, 2, 0)
ctypes.pythonapi.PyCapsule_GetPointer.restype = ctypes.POINTER(ctypes.c_uint64)

def create_stream(gpu=0):
    context, stream = ctypes.c_void_p(), ctypes.c_void_p()
    driver.cuInit(0)
    driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), gpu)
    driver.cuCtxPushCurrent_v2(context)
    driver.cuStreamCreate(ctypes.byref(stream), 0)
    return stream.value

class Foreign:
    def __init__(self, array, skipped_bytes=0):
        self.array, self.skipped_bytes = array, skipped_bytes

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()

    def __dlpack__(self, *, stream):
        self.stream, capsule = stream, self.array.__dlpack__(stream=-1)
        data = ctypes.pythonapi.PyCapsule_GetPointer(ctypes.py_object(capsule), b"dltensor")
        data[0] += self.skipped_bytes
        return capsule

kernel = refold.compile(ADD, target="cuda")
x = np.ones((3, 4), np.float32)
"""


@pytest.fixture
def run(mock_cuda):
    """Runs Python. Returns the lines between the first `---` that it prints and the last."""

    def run(script, **settings):
        program = PRELUDE + textwrap.dedent(script)
        lines = mock_cuda.run(sys.executable, "-u", "-c", program, **settings)
        text = "\n".join(line.removeprefix("cuda: context 1: ") for line in lines)
        return text[text.index("---") : text.rindex("---")].splitlines()[1:]

    return run


def without_launch_shape(lines):
    return [line.partition("<")[0] for line in lines]


def test_numpy_arrays_go_there_and_back(run):
    lines = run("""
        print("---")
        print(type(kernel(x, x)).__name__)
        print("---")""")
    assert [line for line in without_launch_shape(lines) if "stream" in line] == [
        "stream 0: write block 1",
        "stream 0: write block 2",
        "stream 0: launch kernel0",
        "stream 0: wait",
        "stream 0: read block 3",
        "stream 0: wait",
    ]
    assert lines[-4:] == ["free block 1", "free block 2", "free block 3", "ndarray"]


def test_device_tensors_are_neither_copied_nor_waited_for(run):
    lines = run("""
        stream = create_stream()
        a, b = map(Foreign, kernel.to_device(x, x))
        print("---")
        y = kernel(a, b, stream=stream)
        print(y.dtype, y.shape, y.__dlpack_device__(), a.stream == stream)
        kernel(y, b, out=a, stream=stream)
        y.__dlpack__(stream=stream)
        print("to another stream")
        y.__dlpack__()
        del y
        print("---")""")
    assert without_launch_shape(lines) == [
        "allocate block 3",
        "stream 1: launch kernel0",
        "float32 (3, 4) (2, 0) True",
        "stream 1: launch kernel0",
        "to another stream",
        "stream 1: wait",
        "free block 3",
    ]
    assert {*lines[1].split()[-3:]} == {*lines[3].split()[-3:]} == {"1", "2", "3"}


def test_the_driver_makes_the_tensor_maps_of_each_call(run):
    lines = run("""
        from helpers.paths import ROOT
        text = (ROOT / "examples/attention-f16.mlir").read_text()
        kernel = refold.compile(text, target="cuda", arch="sm_90a", options={"cores": 1})
        inputs = kernel.to_device(*np.ones((3, 1, 2, 1024, 64), np.float16))
        print("---")
        kernel(*inputs)
        print("---")""")
    maps = [line for line in lines if line.startswith("describe")]
    assert len(maps) == 3
    assert maps[1:] == ["describe 64 of 64 by 2 64 of 1024 by 128 1 of 2 by 131072"] * 2


def test_a_graph_can_capture_a_steady_call(run):
    lines = run("""
        from cases.capture import *
        stream, outcomes = ctypes.c_void_p(create_stream()), []
        for options, cases in (DEVICE_ASSERTS, CAPTURED), ({}, {"on the host": INDEXED["gather"]}):
            for name, (text, inputs) in cases.items():
                kernel = refold.compile(text, target="cuda", options=options)
                given = kernel.to_device(*inputs(0), stream=stream.value)
                y = kernel(*given, stream=stream.value)
                driver.cuStreamBeginCapture_v2(stream, 0)
                try:
                    kernel(*given, out=y, stream=stream.value)
                    outcomes.append(name)
                except refold.DeviceError as error:
                    outcomes.append(error)
                driver.cuStreamEndCapture(stream, None)
        print("---", *outcomes, "---", sep="\\n")""")
    assert lines == [*CAPTURED, "cannot finish the work on GPU 0: the mock refuses (ERROR_900)"]


def test_pinned_memory_is_free_again_when_a_call_returns(run):
    lines = run("""
        create_stream()
        a, _ = kernel.to_device(x, x)
        pinned = x.copy()
        driver.cuMemHostRegister_v2(ctypes.c_void_p(pinned.ctypes.data), ctypes.c_size_t(48), 0)
        print("---")
        y = kernel(a, x), kernel(a, pinned)
        print("---")""")
    verbs = [line.split()[2] for line in lines if line.startswith("stream")]
    assert verbs == ["write", "launch", "write", "wait", "launch"]


def test_a_result_is_not_overwritten_on_another_stream(run):
    assert run("""
        stream = create_stream()
        a, b = kernel.to_device(x, x)
        y = kernel(a, b)
        print("---")
        try:
            kernel(a, b, out=y, stream=stream)
        except ValueError as error:
            print(error)
        print("---")""") == ["output 0 belongs to another stream"]


def test_a_capsule_keeps_its_memory(run):
    assert run("""
        a, b = kernel.to_device(x, x)
        capsule = a.__dlpack__()
        print("---")
        del a
        print("still there")
        del capsule
        print("---")""") == ["still there", "free block 1"]


def test_bad_device_tensors_are_named(run):
    lines = run("""
        a, b = kernel.to_device(x, x)
        half, _ = refold.compile(add("tensor<3x4xf16>"), target="cuda").to_device(*[x.astype("f2")] * 2)
        scalar, _ = refold.compile(add("tensor<f32>"), target="cuda").to_device(x[0, 0], x[0, 0])
        create_stream(gpu=1)
        elsewhere, _ = kernel.to_device(x, x)
        print("---")
        for call in [
            lambda: kernel(a, Foreign(b, skipped_bytes=4)),
            lambda: kernel(a, half),
            lambda: kernel(a, elsewhere),
            lambda: kernel(a, b, out=b),
            lambda: kernel.to_device(a, b),
            lambda: refold.compile(add("f32"), target="cuda")(scalar, 1.0),
            lambda: refold.compile(ADD, target="cuda-sim")(a, b),
            lambda: refold.compile(ADD)(a, b),
        ]:
            try:
                call()
            except (TypeError, ValueError) as error:
                print("error:", error)
        print("---")""")
    messages = [
        "input 1 is not aligned to 16 bytes",
        "input 1 has the wrong element type",
        "input 1 is not in the memory of the GPU that runs the kernel",
        "output 0 overlaps an input",
        "input 0 must be a NumPy array or offer float32 on the CPU",
        "input 0 is a scalar, and must be in the host's memory",
        "input 0 must be a NumPy array or offer float32 on the CPU",
        "input 0 must be a NumPy array or offer float32 on the CPU",
    ]
    errors = [line for line in lines if line.startswith("error:")]
    for error, message in zip(errors, messages, strict=True):
        assert message in error
    assert not any("launch" in line for line in lines)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"arch": 75}, "the kernel needs sm_80 or later"),
        ({"fail": "cuLaunchKernel 701"}, "cannot launch kernel0"),
        ({"fail": "cuStreamSynchronize 700"}, "cannot finish the work"),
    ],
)
def test_the_drivers_failures_are_raised(run, settings, message):
    script = """
        try:
            kernel(x, x)
        except refold.DeviceError as error:
            print("---", error, "---", sep="\\n")"""
    (error,) = run(script, **settings)
    assert message in error


def test_a_driver_that_cannot_be_loaded(build, tmp_path, monkeypatch):
    (tmp_path / "add.mlir").write_text(ADD)
    (tmp_path / "libcuda.so.1").write_text("no library")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))
    command = build / "bin" / "tensor-run", tmp_path / "add.mlir", "--target", "cuda"
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr.startswith("tensor-run: cannot load the NVIDIA driver")


def test_bench_waits_and_leaves_transfers_out(mock_cuda, build, tmp_path):
    (tmp_path / "add.mlir").write_text(ADD)
    flags = "--target", "cuda", "--bench", "--json"
    output = "\n".join(mock_cuda.run(build / "bin" / "tensor-run", tmp_path / "add.mlir", *flags))
    assert "best_ms" in json.loads(output[output.index("{") : output.rindex("}") + 1])
    # Both inputs go there for the results, for the size of scratch, and for all timed calls.
    assert (output.count("write block"), output.count("read block")) == (6, 1)
    assert output.count(": wait") >= output.count("launch") > 3
