"""The pool of threads, under several callers and across a fork."""

import os
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import refold
from cases.small import MATMUL
from helpers.arrays import assert_same_bits, random
from helpers.paths import TESTS

PRELUDE = """
import os, signal, threading
import numpy as np
import refold
from cases.small import MATMUL

x = np.ones((384, 384), np.float32)
def count_threads():
    return len(os.listdir("/proc/self/task"))
"""


def operands(seed):
    """Small integers, whose products sum exactly in any order."""
    a, b = (random(shape, np.int8, seed) // 16 for shape in [(200 + seed, 150), (150, 300)])
    return a.astype(np.float32), b.astype(np.float32)


def check(kernel, a, b):
    np.testing.assert_array_equal(kernel(a, b), a @ b)


def run_alone(script):
    """Returns what `script` prints in a process of its own, whose pool is new."""
    command = [sys.executable, "-c", PRELUDE + textwrap.dedent(script)]
    env = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    return subprocess.check_output(command, cwd=TESTS, env=env, timeout=300).split()


@pytest.mark.parametrize("threads", [2, 7, 64])
def test_any_count_gives_the_same_bits(threads):
    a, b = random((301, 150)), random((150, 257), seed=1)
    one, many = (refold.compile(MATMUL, "reproducible", threads=n) for n in (1, threads))
    assert many.threads == threads
    assert_same_bits(many(a, b), one(a, b))


def test_several_callers_share_kernels():
    kernels = [refold.compile(MATMUL, threads=n) for n in (2, 5)]

    def call(seed):
        a, b = operands(seed)
        check(kernels[seed % 2], np.asfortranarray(a) if seed % 3 == 0 else a, b)

    with ThreadPoolExecutor(4) as callers:
        list(callers.map(call, range(100)))


def test_several_threads_compile_and_evaluate():
    def work(seed):
        check(refold.compile(MATMUL), *operands(seed))
        check(lambda a, b: refold.reference(MATMUL, a, b), *operands(seed))

    with ThreadPoolExecutor(4) as callers:
        list(callers.map(work, range(4)))


def test_the_default_count_follows_the_affinity():
    script = """
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    print(refold.compile(MATMUL).threads)
    """
    assert run_alone(script) == [b"1"]


def test_kernels_share_one_pool():
    script = """
    for threads in 1, 2, 2, 1:
        refold.compile(MATMUL, threads=threads)(x, x)
        print(count_threads())
    """
    assert run_alone(script) == [b"1", b"2", b"2", b"2"]


def test_a_child_forked_during_a_call_gets_its_own_workers():
    script = """
    kernel, done = refold.compile(MATMUL, threads=2), threading.Event()
    def keep_busy():
        while not done.is_set():
            kernel(x, x)
    kernel(x, x)
    threading.Thread(target=keep_busy).start()
    for _ in range(10):
        if (child := os.fork()) == 0:
            signal.alarm(60)
            os._exit(count_threads() if (kernel(x, x) == 384).all() else 0)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    done.set()
    """
    assert run_alone(script) == [b"2"] * 10
