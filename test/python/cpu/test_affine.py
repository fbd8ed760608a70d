"""The last phase before LLVM is affine, and upstream's affine passes can run on it."""

import re
from itertools import product

import jax
import jax.numpy as jnp
import pytest

import refold
from helpers.programs import traced


def causal(q, k, v):
    return jax.nn.softmax(jnp.where(jnp.tri(len(q), dtype=bool), q @ k.T / 4, -jnp.inf)) @ v


PROGRAMS = {
    "whole blocks": traced(causal, *[(256, 16)] * 3),
    "a short last block": traced(causal, *[(203, 24)] * 3),
    "product": traced(lambda a, b: jnp.tanh(a @ b), (96, 1280), (1280, 80)),
}
PHASES = {"cpu": "loops", "cuda-sim": "gpu"}
NORMALIZE = '"affine-loop-normalize" on "func.func"'
HOIST = '"affine-loop-invariant-code-motion" on "func.func"'
UNROLL = '"affine-loop-unroll" on "func.func" with {"unroll-factor" = 2}'


def count(op, text):
    return len(re.findall(rf"\b{op}\b", text))


def with_passes(program, target, *passes):
    """The program with a pipeline of its own, which runs `passes` once its loops are affine."""
    text = refold.emit(program.text, "pipeline", target=target).text
    ops = "".join(f"%added{n} = compile.pass {one}\n" for n, one in enumerate(passes))
    added = "".join(f", %added{n}" for n in range(len(passes)))
    edited, found = re.subn(
        r"(%\w+ = compile.list\(%raise-affine, %dce)\)", rf"{ops}\1{added})", text
    )
    assert found == 1
    return edited


@pytest.mark.parametrize("name", PROGRAMS)
def test_no_plain_loop_or_access_remains(name):
    text = refold.emit(PROGRAMS[name].text, "loops").text
    assert count("affine.for", text) and count("affine.vector_load", text)
    assert not count(r"(scf\.for|(memref|vector)\.(load|store))", text)


def test_the_tile_loops_of_a_gpu_are_affine():
    text = refold.emit(PROGRAMS["product"].text, "gpu", target="cuda").text
    launch = text[text.index("gpu.launch") :]
    assert count("affine.for", launch) and count("affine.load", launch)
    assert not count("scf.for", launch)


@pytest.mark.parametrize("target", PHASES)
@pytest.mark.parametrize(
    ("name", "stock"),
    [
        *product(PROGRAMS, [NORMALIZE, HOIST]),
        # Upstream's loop for the remaining trips mixes up sums that start from one value.
        *product(["whole blocks", "product"], [UNROLL]),
    ],
)
def test_a_stock_pass_changes_the_loops_and_not_the_values(name, target, stock):
    program = PROGRAMS[name]
    kernel = refold.compile(with_passes(program, target, stock), target=target)
    program.check_runner(kernel)
    assert (
        kernel.ir(PHASES[target]) != refold.emit(program.text, PHASES[target], target=target).text
    )
