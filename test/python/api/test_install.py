"""What `cmake --install` leaves works outside the checkout."""

import os
import re
import subprocess
import sys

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
def site(build, tmp_path_factory):
    """The files of the wheel."""
    folder = tmp_path_factory.mktemp("site")
    run("cmake", "--install", build, "--component", "wheel", "--prefix", folder)
    return folder


def test_the_wheel_needs_only_the_c_and_cpp_runtimes(site):
    (core,) = site.glob("refold/_core.*.so")
    for binary in core, site / "refold/bin/tensor-opt", site / "refold/bin/refold-worker":
        loaded = dict(re.findall(r"lib(\S+?)\.so\S* => (\S+)", run("ldd", binary)))
        outside = {name for name, path in loaded.items() if not path.startswith(str(site))}
        assert "MLIR" in loaded
        assert outside <= {"c", "gcc_s", "m", "stdc++"}


def test_the_wheel_compiles_and_links_a_library(site, tmp_path):
    def python(*arguments):
        environment = {**os.environ, "PYTHONPATH": str(site)}
        return run(sys.executable, *arguments, env=environment, cwd=tmp_path)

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
