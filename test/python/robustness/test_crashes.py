"""No program ends the process that compiles it, and Ctrl-C stops a compilation."""

import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import jax.numpy as jnp
import numpy as np
import pytest
import torch

import refold
from cases.small import ADD
from helpers.arrays import assert_same_bits, bfloat16, random
from helpers.paths import TESTS
from helpers.programs import traced
from helpers.torch_checks import assert_same, compiled, fresh  # noqa: F401

ONES = np.ones((3, 4), np.float32)


def around(op):
    return f"""func.func @f(%x: tensor<4x4xf32>, %i: tensor<4x4xindex>, %o: tensor<4xf32>) {{
      %y = {op}
      return }}"""


REDUCE = "linalg.reduce { arith.addf } ins(%x : tensor<4x4xf32>) outs(%o : tensor<4xf32>)"
INDICES = "tensor<4x4xindex>"
TYPOS = {
    "no bracket": around(f"{REDUCE} dimensions = 1"),
    "open bracket": around(f"{REDUCE} dimensions = [1"),
    "broadcast": around(
        "linalg.broadcast ins(%o : tensor<4xf32>) outs(%x : tensor<4x4xf32>) dimensions = 0"
    ),
    "product of indices": around(
        f"linalg.matmul ins(%i, %i : {INDICES}, {INDICES}) outs(%i : {INDICES}) -> {INDICES}"
    ),
}
USES = refold.compile, refold.reference, refold.describe, lambda text: refold.emit(text, "llvm")


@pytest.mark.parametrize("typo", TYPOS)
def test_a_typo_is_an_error(typo, build):
    for use in USES:
        with pytest.raises(refold.CompileError, match="error: "):
            use(TYPOS[typo])
    assert (refold.compile(ADD)(ONES, ONES) == 2).all()
    for tool in "tensor-run", "tensor-opt":
        command = [build / "bin" / tool, "-"]
        done = subprocess.run(command, input=TYPOS[typo], capture_output=True, text=True)
        assert done.returncode == 1
        assert "error: " in done.stderr and "Stack dump" not in done.stderr


def test_a_parser_that_crashes_says_where():
    with pytest.raises(refold.CompileError, match=r"'linalg.reduce'(?s:.*)<mlir>:2:\d+: error: "):
        refold.compile(TYPOS["no bracket"])


def test_a_fatal_error_of_llvm_is_an_error():
    text = """func.func @f() -> i32 {
      %lane = llvm.call_intrinsic "llvm.nvvm.read.ptx.sreg.laneid"() : () -> i32
      return %lane : i32 }"""
    with pytest.raises(refold.CompileError, match="the compiler crashed: Cannot select"):
        refold.compile(text)


def read_unless_ended(path):
    try:
        return path.read_text()
    except (FileNotFoundError, ProcessLookupError):
        return ""


def workers_of(process):
    """Those that have not ended."""
    threads = Path(f"/proc/{process}/task").iterdir()
    children = [int(c) for x in threads for c in read_unless_ended(x / "children").split()]
    return [c for c in children if "refold-worker" in read_unless_ended(Path(f"/proc/{c}/cmdline"))]


def wait_for(condition):
    for _ in range(6000):
        if result := condition():
            return result
        time.sleep(0.01)
    raise TimeoutError


def test_a_worker_is_reused_and_replaced():
    refold.compile(ADD)
    before = workers_of(os.getpid())
    refold.compile(ADD)
    assert before and set(workers_of(os.getpid())) <= set(before)
    for worker in workers_of(os.getpid()):
        os.kill(worker, signal.SIGKILL)
    assert (refold.compile(ADD)(ONES, ONES) == 2).all()


def test_a_worker_from_a_later_upgrade_is_not_asked(tmp_path):
    worker = tmp_path / "refold-worker"
    shutil.copy(Path(refold.__file__).with_name("bin") / worker.name, worker)
    script = f"""
import os, refold
refold._core.use_workers({bytes(worker)})
os.utime({bytes(worker)}, (0, 0))
refold.compile({ADD!r})"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "CompileError: Refold's files have changed" in done.stderr


def test_threads_compile_at_once_and_get_their_own_results():
    results = {}

    def work(n):
        text = f"func.func @f() -> i32 {{ %n = arith.constant {n} : i32 return %n : i32 }}"
        results[n] = int(refold.compile(text)())

    threads = [threading.Thread(target=work, args=(n,)) for n in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert results == {n: n for n in range(4)}


INTERRUPTED = """
import signal, sys, refold
from cases.small import ADD
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    {}
except KeyboardInterrupt:
    print("interrupted", flush=True)
    sys.stdin.readline()
    refold.compile(ADD)
"""
COMPILATIONS = {
    "compile": "refold.compile(ADD)",
    "reference": "refold.reference(ADD)",
    "torch": "import torch; torch.compile(torch.sin, backend='refold')(torch.ones(3))",
}


def hold_up_worker(process):
    """A worker that is stopped stands for a compilation that never ends."""
    wait_for(lambda: workers_of(process.pid))
    (worker,) = workers_of(process.pid)
    os.kill(worker, signal.SIGSTOP)
    return worker


@pytest.mark.parametrize("name", COMPILATIONS)
def test_ctrl_c_stops_a_compilation(name, tmp_path):
    command = [sys.executable, "-c", INTERRUPTED.format(COMPILATIONS[name])]
    how = {"cwd": TESTS, "env": os.environ | {"REFOLD_CACHE_DIR": str(tmp_path)}}
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, **how) as process:
        hold_up_worker(process)
        process.send_signal(signal.SIGINT)
        assert process.stdout.readline() == b"interrupted\n"
        wait_for(lambda: not workers_of(process.pid))
        process.stdin.close()
    assert process.returncode == 0


def test_a_worker_ends_with_its_host():
    script = "import refold; refold.reference(open(0).read())"
    steps = "".join(f"%x{n + 1} = math.tanh %x{n} : tensor<9xf32>\n" for n in range(50_000))
    text = f"func.func @f(%x0: tensor<9xf32>) -> tensor<9xf32> {{ {steps} return %x50000 : tensor<9xf32> }}"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as process:
        process.stdin.write(text.encode())
        process.stdin.close()
        (worker,) = wait_for(lambda: workers_of(process.pid))
        # Its second thread is the one that watches.
        wait_for(lambda: len(list(Path(f"/proc/{worker}/task").iterdir())) > 1)
        process.kill()
        # The worker has the same output, so this waits for it too.
        assert process.stdout.read() == b""


@pytest.mark.parametrize("shape", [(255,), (256,), (3, 300), (66_000, 2)])
def test_an_identity_matrix(shape):
    fast, explanation = compiled(lambda x: x + torch.eye(*shape))
    x = torch.randn(shape[0], shape[-1])
    assert_same(fast(x), x + torch.eye(*shape))
    assert not explanation.fallbacks


def test_rewrites_that_each_wait_for_the_one_before():
    def sinkhorn(x, y):
        cost, g = (x[:, None] - y).square().sum(-1), torch.zeros(len(y))
        for _ in range(12):
            f = -(g - cost).logsumexp(1)
            g = -(f[:, None] - cost).logsumexp(0)
        return f + g

    fast, explanation = compiled(sinkhorn)
    x, y = torch.randn(2, 2000, 3)
    assert_same(fast(x, y), sinkhorn(x, y))
    assert not explanation.fallbacks


def moves(x, keep):
    turned = x.T
    return (
        turned,
        jnp.where(keep, turned, turned[::-1]),
        jnp.pad(turned, 1)[::2, 1:],
        jnp.concatenate([x[:, ::2], x[::-1]], 1),
    )


@pytest.mark.parametrize("dtype", [bfloat16, np.float16, np.int8, np.bool_])
@pytest.mark.parametrize("shape", [(33, 9), (7, 67)])
def test_moves_of_narrow_elements(dtype, shape):
    inputs = random(shape, dtype), random(shape[::-1], bool)
    program = traced(moves, *inputs)
    for arch in "x86-64", "haswell", "alderlake", "znver4", "sapphirerapids", "neoverse-v1":
        assert "refold_run" in refold.emit(program.text, "asm", arch=arch).text
    for got, want in zip(refold.compile(program.text)(*inputs), moves(*inputs), strict=True):
        assert_same_bits(got, np.asarray(want))
