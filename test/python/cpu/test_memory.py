"""At length 16,384 the whole process stays under 500 MiB. One score matrix would take 1,024."""

import subprocess
import sys
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from cases.attention import (
    LOWEST,
    alibi,
    attend,
    causal,
    divided_late,
    masked,
    repeated_heads,
    shifted,
    soft_cap,
    window,
    with_logsumexp,
)
from helpers import textbook
from helpers.arrays import assert_close, random
from helpers.programs import lower, signature, written

LENGTH = 16384
HEAD = (1, LENGTH, 64)
KEY = np.arange(LENGTH)
KEEP = random((LENGTH,), np.bool_)

# A child starts with its parent's peak, so the parent must be smaller than pytest.
PRINT_PEAK_KIB = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=sys.stderr)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


class Case(NamedTuple):
    formula: object
    last_row: object = np.asarray
    """What the formula makes of the last query's scores, before the softmax."""
    extra: tuple = ()
    queries: tuple = HEAD


def only(keep):
    return lambda s: np.where(keep, s, -np.inf)


CASES = {
    "full": Case(attend()),
    "causal": Case(attend(causal)),
    "causal-with-offset": Case(attend(masked(lambda i, j: j < i - 70)), only(KEY[-1] - 70 > KEY)),
    "window": Case(attend(window), only(KEY[-1] - KEY < 100)),
    "soft-cap": Case(attend(soft_cap), lambda s: 2 * np.tanh(s / 2)),
    "bias": Case(attend(alibi), lambda s: s - (KEY[-1] - KEY) / 64, (np.float32([1 / 64]),)),
    "finite-fill": Case(attend(masked(lambda i, j: j <= i, LOWEST))),
    "data-mask": Case(attend(lambda s, keep: jnp.where(keep, s, -jnp.inf)), only(KEEP), (KEEP,)),
    "grouped": Case(repeated_heads, queries=(2, LENGTH, 64)),
    "scale-on-q": Case(lambda q, k, v: jax.nn.softmax(causal(q / 8 @ k.mT)) @ v),
    "divided-late": Case(divided_late(lambda s: jnp.exp(shifted(causal(s / 8))))),
    "logsumexp-too": Case(with_logsumexp),
    "decode": Case(attend(), queries=(1, 1, 64)),
}


@pytest.fixture
def run_within_500_mib(build, tmp_path):
    """Runs a program in tensor-run, and returns its first result."""

    def run(text, *inputs):
        (tmp_path / "f.mlir").write_text(text)
        command = [build / "bin" / "tensor-run", "f.mlir"]
        for n, array in enumerate(inputs):
            np.save(tmp_path / f"x{n}.npy", array)
            command += ["--input", f"x{n}.npy"]
        for n in range(len(signature(text)[1])):
            command += ["--output", f"y{n}.npy"]
        peak = subprocess.check_output(
            [sys.executable, "-c", PRINT_PEAK_KIB, *command], cwd=tmp_path
        )
        assert int(peak) < 500 * 1024
        return np.load(tmp_path / "y0.npy")

    return run


@pytest.mark.parametrize("case", CASES.values(), ids=list(CASES))
def test_static_length(run_within_500_mib, case):
    q, k, v = (random(shape, seed=seed) for seed, shape in enumerate([case.queries, HEAD, HEAD]))
    y = run_within_500_mib(lower(case.formula, q, k, v, *case.extra), q, k, v, *case.extra)
    weights = textbook.softmax(case.last_row(k[0].astype(np.float64) @ q[-1, -1] / 8))
    assert_close(y[-1, -1], weights @ v[0])


def test_dynamic_length(run_within_500_mib):
    q, k, v = (random((LENGTH, 8), seed=seed) for seed in range(3))
    y = run_within_500_mib(written("dynamic_attention").text, q, k, v)
    assert_close(y[-100:], textbook.softmax(q[-100:].astype(np.float64) @ k.T) @ v)
