"""What `jax.grad` writes gets the derivations that PyTorch's autograd gets."""

import subprocess

import jax
import jax.numpy as jnp
import pytest

import refold
from helpers.fusion import assert_no_score_matrix, details
from helpers.programs import traced

LENGTH = 701
LAWS = ["online-softmax: applied", "exchange-sums: applied", "readers at once", "are skipped"]


def causal(q, k, v):
    j = jnp.arange(q.shape[-2])
    return jax.nn.softmax(jnp.where(j <= j[:, None], q @ k.mT / 4, -jnp.inf)) @ v


def with_result(q, k, v, seed):
    y, pull_back = jax.vjp(causal, q, k, v)
    return y, *pull_back(seed)


def of_a_loss(q, k, v, target):
    return jax.grad(lambda *qkv: ((causal(*qkv) - target) ** 2).sum(), (0, 1, 2))(q, k, v)


def of_a_linear_loss(q, k, v, seed):
    """No gradient needs the result."""
    return jax.grad(lambda *qkv: (causal(*qkv) * seed).sum(), (0, 1, 2))(q, k, v)


def assert_derived(kernel, program, laws, length):
    assert not [law for law in laws if law not in "\n".join(kernel.remarks)], kernel.remarks
    assert not [remark for remark in kernel.remarks if remark.member == "stored"]
    assert_no_score_matrix(details(kernel, "tiles"), program.text, length, length)


@pytest.mark.parametrize(
    ("step", "laws"), [(with_result, LAWS), (of_a_loss, LAWS), (of_a_linear_loss, LAWS[2:])]
)
def test_the_gradient_of_causal_attention(step, laws):
    program = traced(step, *[(2, LENGTH, 16)] * 4)
    kernel = program.check(options={"cores": 2})
    assert_derived(kernel, program, laws, LENGTH)
    assert kernel.scratch_bytes(*program.inputs[0]) < LENGTH**2 * 4


@pytest.mark.every_target
def test_the_gradient_of_causal_attention_by_given_blocks():
    program = traced(with_result, *[(2, 151, 16)] * 4)
    kernel = program.check(options={"recompute-block": 32, "online-softmax-block": 32})
    assert_derived(kernel, program, LAWS, 151)


def test_exported_gradients_keep_their_values_and_store_no_square(build, llvm):
    program, plugin = traced(with_result, *[(2, 151, 8)] * 4), build / "lib" / "RefoldPlugin.so"
    tier = (
        "refold-tier{profile=balanced online-softmax-block=32 recompute-block=32 require=recompute}"
    )
    command = [
        llvm / "bin" / "mlir-opt",
        f"--load-dialect-plugin={plugin}",
        f"--load-pass-plugin={plugin}",
        f"--pass-pipeline=builtin.module(refold-import,{tier},refold-export)",
    ]
    exported = subprocess.check_output(command, input=program.text, text=True)
    assert "refold." not in exported
    assert_no_score_matrix(refold.describe(exported, details=True), program.text, 151, 151)
    program.check_runner(lambda *inputs: refold.reference(exported, *inputs, widen=False))


def test_reproducible_keeps_the_order_of_the_gradients_sums():
    program = traced(with_result, *[(2, 151, 16)] * 4)
    kernel = program.check("reproducible", options={"recompute-block": 32})
    assert not [
        remark
        for remark in kernel.remarks
        if remark.verdict == "applied" and remark.member == "exchange-sums"
    ]
