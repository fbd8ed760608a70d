"""Facts come from what a kernel does, and not from what it is called."""

import subprocess
from collections import Counter

import jax.numpy as jnp
import pytest
from jax import lax
from jax.nn import softmax

import refold
from cases.small import ADD
from helpers.programs import traced


def normalize(x):
    return x * lax.rsqrt((x * x).mean(-1, keepdims=True) + 1e-6)


def weighted_norm(x, weight):
    return normalize(x)


def plain(x, unused):
    return normalize(x) * unused


@pytest.mark.parametrize("shape", [(4, 8), (2, 4, 8)])
@pytest.mark.parametrize(("formula", "weights"), [(weighted_norm, 0), (plain, 1)])
def test_a_norm_is_weighted_only_if_it_reads_its_weight(formula, weights, shape):
    facts = refold.describe(traced(formula, shape, (8,)).text)
    assert facts["per_column_operands"] == weights
    assert facts["per_row_operands"] == 1
    assert facts["reductions"] == 1
    assert facts["special_functions"] == ["rsqrt"]


def test_tiles_do_the_work_of_their_formula():
    text = traced(lambda a, b: jnp.tanh(a @ b), (301, 70), (70, 259)).text
    kernel = refold.compile(text, options={"cores": 8})
    assert kernel.describe("tiles", details=True)["loops"]
    assert kernel.describe()["flops"] == kernel.describe("tiles")["flops"] == 301 * 259 * 141


@pytest.mark.parametrize(
    ("layout", "image", "weights", "groups", "order"),
    [
        ("NCHW", (2, 8, 9, 9), (8, 8, 3, 3), 1, [0, 2, 3, 1]),
        ("NCHW", (2, 8, 9, 9), (8, 1, 3, 3), 8, [0, 2, 3, 1]),
        ("NHWC", (2, 9, 9, 8), (8, 8, 3, 3), 1, [0, 1, 2, 3]),
        ("NCHW", (2, 8, 9, 9), (8, 8, 1, 1), 1, [0, 1, 2, 3]),
    ],
    ids=["first", "depthwise", "last-already", "nothing-slides"],
)
def test_a_convolution_asks_for_its_channels_last(layout, image, weights, groups, order):
    def formula(x, w):
        return lax.conv_general_dilated(
            x, w, (1, 1), "SAME", None, None, (layout, "OIHW", layout), groups
        )

    facts = refold.describe(traced(formula, image, weights).text, details=True)
    assert facts["input_orders"] == [order, [0, 1, 2, 3]]


def test_online_softmax_shrinks_the_largest_intermediate():
    text = traced(lambda q, k, v: softmax(q @ k.T) @ v, *[(2048, 16)] * 3).text
    scores = 2048 * 2048 * 4
    key = "largest_intermediate_bytes"
    assert refold.describe(text, "algorithms", "reproducible")[key] == scores
    assert refold.describe(text, "algorithms", "balanced")[key] <= scores / 8


def test_late_phases_are_refused():
    with pytest.raises(ValueError, match="only formulas, algorithms and tiles"):
        refold.describe(ADD, "llvm")


@pytest.mark.parametrize("stream", ["stdout", "stderr"])
def test_modules_in_parallel_lose_no_facts_and_no_remarks(build, stream):
    aliases, _, body = traced(softmax, (4, 512)).text.partition("module @jit_softmax")
    text = aliases + f"module{body}" * 300
    passes = "refold-describe,refold-import,refold-tier{profile=balanced explain}"
    command = [build / "bin" / "tensor-opt", "-o", "/dev/null"]
    command.append(f"--pass-pipeline=builtin.module(builtin.module({passes}))")

    def lines(*flags):
        done = subprocess.run(
            [*command, *flags], input=text, capture_output=True, check=True, text=True
        )
        return Counter(getattr(done, stream).splitlines())

    in_order = lines("--mlir-disable-threading")
    assert in_order.total() >= 300
    assert lines() == in_order
