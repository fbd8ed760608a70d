"""Refold is a guest in its process: it changes no settings, and gives memory back."""

import os
import subprocess
import sys
import textwrap

import numpy as np
import pytest

import refold
from cases.small import ADD
from helpers.paths import TESTS

PRELUDE = """
import gc, os, re, resource, signal
from pathlib import Path
import numpy as np
import refold
from cases.small import ADD

def status(field):
    return re.search(field + r":\\s*(\\w+)", Path("/proc/self/status").read_text())[1]
def resident_mib():
    gc.collect()
    return int(status("VmRSS")) >> 10
"""


@pytest.fixture
def run_alone(tmp_path):
    def run(script):
        command = [sys.executable, "-c", PRELUDE + textwrap.dedent(script)]
        env = os.environ | {"REFOLD_CACHE_DIR": str(tmp_path)}
        subprocess.run(command, cwd=TESTS, env=env, timeout=600, check=True)

    return run


def test_writing_the_cache_installs_no_signal_handler(run_alone, tmp_path):
    run_alone("""
    refold.compile(ADD, threads=2)
    before = status("SigCgt"), status("SigIgn")
    refold.compile(ADD, options={"cache": True, "autotune": "timing"}, threads=1)
    # The C library keeps two signals for its threads.
    assert [int(x, 16) & 0x7FFFFFFF for x in before] == [
        int(status(x), 16) & 0x7FFFFFFF for x in ("SigCgt", "SigIgn")]
    """)
    assert list(tmp_path.glob("kernels/llvmcache-*"))


def test_a_cache_with_no_room_is_a_miss(run_alone, tmp_path):
    run_alone("""
    x = np.ones((3, 4), np.float32)
    for size in 500, 0:
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
        assert (refold.compile(ADD, options={"cache": True})(x, x) == 2).all()
    """)
    assert not list(tmp_path.glob("*/llvmcache-*"))


def test_changing_strides_stop_causing_compilations(tmp_path, monkeypatch):
    monkeypatch.setenv("REFOLD_CACHE_DIR", str(tmp_path))
    kernel = refold.compile(ADD, options={"cache": True})
    for width in range(5, 30):
        x = np.arange(3 * width, dtype=np.float32).reshape(3, width)[:, -4:]
        np.testing.assert_array_equal(kernel(x, x), x + x)
    assert len(list(tmp_path.glob("*/llvmcache-*"))) <= 6


def test_pytorch_gets_its_memory_back(run_alone):
    run_alone("""
    import torch
    torch.compile(lambda x: x + 1, backend="refold")(torch.ones(3))
    before = resident_mib()

    # malloc still maps such blocks one by one, and so can return each.
    pairs = [(torch.ones(4_000_000), torch.ones(50_000)) for _ in range(20)]
    pairs = [small for _, small in pairs]
    assert resident_mib() - before < 100

    def function(x):
        s = (x[:, None] * x).cumsum(0).cumsum(1)
        return s * s.t()
    ours = torch.compile(function, backend="refold")
    assert ours(torch.ones(7000))[1, 2] == 36
    del ours
    torch.compiler.reset()
    assert resident_mib() - before < 150
    """)


@pytest.mark.parametrize("compiles_first", [True, False])
def test_a_forked_child_of_pytorch_runs_kernels(run_alone, compiles_first):
    run_alone(f"""
    import torch
    torch.set_num_threads(2)
    ours, x = lambda x: torch.compile(torch.square, backend="refold")(x), torch.ones(64, 256)
    ours(x) if {compiles_first} else torch.ones(1000, 1000).exp()
    if (child := os.fork()) == 0:
        signal.alarm(300)
        assert ours(x * 3).sum() == 9 * x.numel()
        # The threads that a kernel has started do not stall PyTorch's own ops either.
        assert not {compiles_first} or torch.ones(1000, 1000).sum() == 10**6
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0
    assert ours(x * 2).sum() == 4 * x.numel()
    """)
