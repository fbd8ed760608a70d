"""What the CUDA runtime asks of the driver, and what it says when the driver refuses."""

import subprocess
from functools import partial
from pathlib import Path

import pytest

import refold
from helpers.mock_cuda import INCLUDE, SOURCES

RUNTIME = Path(refold.__file__).with_name("runtime")


@pytest.fixture(scope="module")
def run(mock_cuda, tmp_path_factory):
    """Runs a scenario of cuda-test.cpp."""
    program = tmp_path_factory.mktemp("runtime") / "cuda-test"
    inputs = SOURCES / "cuda-test.cpp", RUNTIME / "libRefoldRuntime.a", mock_cuda.library
    flags = "-std=c++20", "-pthread", f"-I{RUNTIME}", f"-I{INCLUDE}"
    subprocess.run(["c++", *flags, *inputs, "-ldl", "-o", program], check=True)
    return partial(mock_cuda.run, program)


def having(word, lines):
    return [line.removeprefix("cuda: ") for line in lines if word in line]


def test_a_host_array_goes_there_and_back(run):
    assert [line.removeprefix("cuda: context 1: ") for line in run("stage")] == [
        "load PTX",
        "allocate block 1",
        "stream 0: write block 1",
        "stream 0: launch f<4, 128, 0> on blocks 1",
        "stream 0: wait",
        "stream 0: read block 1",
        "stream 0: wait",
        "free block 1",
        "read 42",
        "failure: []",
        "wait for all",
        "unload PTX",
    ]


def test_later_calls_only_launch_on_their_stream(run):
    assert [line.removeprefix("cuda: context 1: ") for line in run("repeat")] == [
        "load PTX",
        "allocate block 1",
        "stream 1: write block 1",
        "stream 1: wait",
        "stream 1: launch f<4, 128, 49152> on blocks 1",
        "failure: []",
        "allow f 65536 bytes",
        "stream 2: launch f<4, 128, 65536> on blocks 1",
        "failure: []",
        "stream 3: launch f<4, 128, 57344> on blocks 1",
        "failure: []",
        "wait for all",
        "free block 1",
        "unload PTX",
    ]


def test_empty_work_does_not_reach_the_driver(run):
    assert run("nothing")[:2] == ["cuda: context 1: load PTX", "failure: []"]


def test_the_context_follows_the_data(run):
    lines = run("contexts")
    # With no context, with that of another GPU, and with the caller's own on the right GPU.
    assert having("launch", lines) == [
        "context 2: stream 0: launch f<4, 128, 0> on blocks 2",
        "context 1: stream 0: launch f<4, 128, 0> on blocks 1",
        "context 3: stream 0: launch f<4, 128, 0> on blocks 2",
    ]
    assert having("holds", lines) == ["holds 1 0 0"] * 3
    assert having("restored", lines) == ["restored 1"] * 3
    assert len(having(": load", lines)) == len(having("unload", lines)) == 3


def test_only_kept_memory_outlives_the_call(run):
    assert run("keep")[3:7] == [
        "cuda: context 1: free block 1",
        "cuda: context 1: stream 0: wait",
        "failure: []",
        "cuda: context 1: free block 2",
    ]


def test_threads_share_the_module_and_its_constants(run):
    lines = run("crowd")
    counts = [len(having(word, lines)) for word in (": load", "allocate", "allow", "launch")]
    assert counts == [1, 1, 1, 8]


def test_nothing_is_launched_after_a_refused_launch(run):
    lines = run("overreach")
    assert not having(": launch", lines)
    grid, shared, name = having("failure", lines)
    assert "a grid holds up to 2147483647 blocks, not 4294967296" in grid
    assert "cannot give f 102400 bytes of shared memory" in shared
    assert "cannot find g in the kernel's PTX" in name


@pytest.mark.parametrize(
    ("fail", "message"),
    [
        ("cuInit 100", "the NVIDIA driver finds no GPU"),
        ("cuInit 803", "cannot start the NVIDIA driver: the mock refuses (ERROR_803)"),
        ("cuDevicePrimaryCtxRetain 46", "cannot use GPU 0: "),
        ("cuModuleLoadDataEx 222", "too old for the kernel's PTX: it supports CUDA 12.2\nthe JIT's log"),
        ("cuModuleLoadDataEx 218", "load the kernel's PTX: the mock refuses (ERROR_218)\nthe JIT's log"),
        ("cuMemPoolCreate 801", "cannot create a memory pool on GPU 0: "),
        ("cuMemAllocFromPoolAsync 2", "cannot allocate 4 bytes on GPU 0: "),
        ("cuMemcpyHtoDAsync_v2 1", "cannot copy 4 bytes to GPU 0: "),
        ("cuLaunchKernel 701", "cannot launch f with 4 blocks of 128 threads: "),
        ("cuStreamSynchronize 700", "cannot finish the work on GPU 0: "),
        ("cuMemcpyDtoHAsync_v2 1", "cannot copy 4 bytes from GPU 0: "),
    ],
)  # fmt: skip
def test_a_failed_device_says_why_and_reads_zeros(run, fail, message):
    lines = run("stage", fail=fail)
    assert message in "\n".join(lines)
    assert "read 0" in lines
    assert len(having("allocate block", lines)) == len(having("free block", lines))


@pytest.mark.parametrize(
    ("code", "gpu", "failure"),
    [
        ("sm_80", 75, "the kernel needs sm_80 or later, but GPU 0 (Mock) is sm_75"),
        ("sm_80", 80, ""),
        ("sm_90", 120, ""),
        ("sm_90a", 90, ""),
        ("sm_90a", 100, "the kernel needs sm_90a, but GPU 0 (Mock) is sm_100"),
        ("sm_100f", 103, ""),
        ("sm_100f", 120, "the kernel needs sm_100f or a later GPU of that family, but GPU 0 (Mock) is sm_120"),
        ("sm_103f", 100, "the kernel needs sm_103f or a later GPU of that family, but GPU 0 (Mock) is sm_100"),
    ],
)  # fmt: skip
def test_the_gpu_must_suit_the_arch(run, code, gpu, failure):
    assert f"failure: [{failure}]" in run("stage", code, arch=gpu)
