"""What `cmake --install` leaves works outside the checkout."""

import os
import re
import subprocess
import sys
from functools import partial

import pytest

from helpers.paths import ROOT


def run(*command, **how):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **how).stdout


def test_a_cmake_project_finds_the_engine(build, tmp_path):
    prefix, example = tmp_path / "a prefix", tmp_path / "example"
    run("cmake", "--install", build, "--prefix", prefix)
    run(
        "cmake",
        "-GNinja",
        "-S",
        ROOT / "examples/cmake",
        "-B",
        example,
        f"-DCMAKE_PREFIX_PATH={prefix}",
    )
    run("cmake", "--build", example)
    assert run(example / "running-sums") == "3, 4, 8, 9\n"


@pytest.fixture(scope="module")
def site(build_with_wheel, tmp_path_factory):
    """The files of the wheel."""
    folder = tmp_path_factory.mktemp("site")
    run("cmake", "--install", build_with_wheel, "--component", "wheel", "--prefix", folder)
    return folder


@pytest.fixture
def python(site, tmp_path):
    """Runs Python with the wheel's package."""
    environment = {**os.environ, "PYTHONPATH": str(site)}
    return partial(run, sys.executable, env=environment, cwd=tmp_path)


def test_the_wheel_needs_only_the_c_and_cpp_runtimes(site):
    for binary in *site.glob("refold/_core.*.so"), *site.glob("refold/bin/*"):
        loaded = dict(re.findall(r"lib(\S+?)\.so\S* => (\S+)", run("ldd", binary)))
        assert loaded.pop("Refold").startswith(str(site))
        assert set(loaded) <= {"c", "gcc_s", "m", "stdc++"}


def test_the_wheel_needs_no_newer_runtimes_than_the_docs_say(site):
    binaries = *site.glob("refold/_core.*.so"), *site.glob("refold/bin/*")
    needs = run("readelf", "--version-info", site / "refold/lib/libRefold.so", *binaries)
    assert max(map(int, re.findall(r"GLIBC_2\.(\d+)", needs))) <= 34
    assert max(map(int, re.findall(r"GLIBCXX_3\.4\.(\d+)", needs))) <= 30


def test_the_wheel_exports_nothing_of_llvms_code_generators(site):
    exports = run("nm", "--dynamic", "--defined-only", site / "refold/lib/libRefold.so")
    assert "serveAsWorker" in exports
    assert "LLVMInitialize" not in exports and "TargetMachine" not in exports


@pytest.mark.parametrize(
    ("arch", "phase", "instruction"),
    [("haswell", "asm", "%ymm"), ("neoverse-v1", "asm", "fadd"), ("sm_90", "ptx", "st.global")],
)
def test_the_wheel_has_each_back_end(python, arch, phase, instruction):
    source = ROOT / "examples/masked-sum.mlir"
    assert instruction in python("-m", "refold.tensor_run", source, "--arch", arch, "--emit", phase)


def test_the_wheels_errors_keep_their_kinds(python):
    program = """
import refold
try:
    refold.compile("func.func @f(%x: f32) -> f32 { return %x : f32 }")()
except TypeError:
    print("too few")
try:
    refold.compile("func.fun")
except refold.CompileError:
    print("a typo")
"""
    assert python("-c", program) == "too few\na typo\n"


def test_the_wheels_tool_says_what_loads_a_plugin(python):
    command = "-c", "from refold._tools import run_tensor_opt; run_tensor_opt()"
    assert "refold-tier" in python(*command, "--help")
    with pytest.raises(subprocess.CalledProcessError) as refusal:
        python(*command, "--load-pass-plugin=Acme.so", stderr=subprocess.PIPE)
    assert "give mlir-opt that plugin and" in refusal.value.stderr


def test_the_wheel_compiles_and_links_a_library(site, python, tmp_path):
    assert python("-c", "import refold; print(refold.__file__)").startswith(str(site))
    source = ROOT / "examples/masked-sum.mlir"
    python("-m", "refold.tensor_run", source, "--emit", "shared", "-o", "libsums.so")
    assert b"sums_" in (tmp_path / "libsums.so").read_bytes()
    assert (site / "refold/_core.pyi").exists()


def test_the_wheels_plugin_agrees_with_its_tool(site, llvm):
    plugin, source = site / "refold/lib/RefoldPlugin.so", ROOT / "examples/attention-causal.mlir"
    pipeline = "--pass-pipeline=builtin.module(refold-import,refold-tier{profile=balanced online-softmax-block=64})"
    loading = f"--load-dialect-plugin={plugin}", f"--load-pass-plugin={plugin}"
    theirs = run(llvm / "bin/mlir-opt", *loading, pipeline, source)
    assert "refold.loop" in theirs
    assert theirs == run(site / "refold/bin/tensor-opt", pipeline, source)
