"""The IR and the pipelines that each release wrote still run, and give their source's values.

Inputs/released has a folder for each release, and its files never change. NAME.PHASE.mlir is what
`tensor-run NAME.source.mlir --emit PHASE` printed.
"""

import subprocess
from functools import cache

import numpy as np
import pytest

import refold
from helpers.arrays import assert_close, random, widen
from helpers.paths import INPUTS

FILES = sorted(INPUTS.glob("released/*/*.mlir"))
# The oracles compute only these rows, which meet each position within a tile.
ROWS = slice(None, None, -13)


def is_causal(length):
    return np.arange(length)[ROWS, None] >= np.arange(length)


def attention(q, k, v):
    weights = np.exp(q[:, ROWS] @ k.mT / 8) * is_causal(k.shape[1])
    return weights @ v / weights.sum(-1, keepdims=True)


def linear_attention(q, k, v):
    return (q[:, ROWS] @ k.mT * is_causal(k.shape[1])) @ v


def cross_entropy(h, w, labels):
    return np.log(np.exp(h[ROWS] @ w.T).sum(-1)) - (h * w[labels]).sum(-1)[ROWS]


def tokens(*shape):
    return [random(shape, seed=seed) for seed in range(3)]


def words():
    labels = np.arange(1024, dtype=np.int32) * 49
    return random((1024, 256)) / 8, random((50257, 256), seed=1), labels


SOURCES = {
    "attention-causal": (attention, lambda: tokens(8, 2048, 64), np.s_[:, ROWS]),
    "linear-attention": (linear_attention, lambda: tokens(4, 4096, 64), np.s_[:, ROWS]),
    "cross-entropy": (cross_entropy, words, ROWS),
}


@cache
def case(name):
    oracle, make_inputs, rows = SOURCES[name]
    inputs = make_inputs()
    return inputs, rows, oracle(*map(widen, inputs))


def name_of(path):
    return f"{path.parent.name}-{path.stem}"


@pytest.mark.parametrize("path", FILES, ids=name_of)
def test_it_gives_the_sources_values(path):
    inputs, rows, expected = case(path.name.split(".")[0])
    assert_close(refold.compile(path.read_text())(*inputs)[rows], expected)


PHASES = [path for path in FILES if path.suffixes[0] not in (".source", ".pipeline")]


@pytest.mark.parametrize("path", PHASES, ids=name_of)
def test_a_pipeline_resumes_from_it(path, build):
    flag = f"--refold-compile=start-after={path.suffixes[0][1:]}"
    text = subprocess.check_output([build / "bin" / "tensor-opt", path, flag], text=True)
    assert "llvm.func @refold_run" in text
