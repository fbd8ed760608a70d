"""Formulas for tensor cores, and how to run them in the simulator."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import refold
from cases.attention import causal, masked, soft_cap
from helpers.arrays import bfloat16
from helpers.programs import traced

ARCHS = ["sm_80", "sm_90a"]
# With one core, a short input gets the tiles that a long one gets on a whole GPU.
ONE_CORE = {"cores": 1}


def dot(a, b):
    return jnp.matmul(a, b, preferred_element_type=jnp.promote_types(a.dtype, jnp.float32))


def attention(modify=lambda s: s):
    def formula(q, k, v):
        p = jax.nn.softmax(modify(dot(q, k.mT) / q.shape[-1] ** 0.5))
        return dot(p.astype(v.dtype), v).astype(v.dtype)

    return formula


def linear_attention(q, k, v):
    return dot(jnp.tril(dot(q, k.mT)).astype(v.dtype), v).astype(v.dtype)


def retention(q, k, v):
    age = jnp.arange(q.shape[-2])[:, None] - jnp.arange(q.shape[-2])
    return dot((dot(q, k.mT) * jnp.where(age >= 0, 0.9**age, 0)).astype(v.dtype), v)


def convolution(layout):
    return lambda x, w: jax.lax.conv_general_dilated(x, w, (1, 1), "SAME", dimension_numbers=layout)


MASKS = {
    "full": lambda i, j: j >= 0 * i,
    "causal": lambda i, j: j <= i,
    "window": lambda i, j: (j <= i) & (i - j < 256),
}
FORMULAS = {
    "full": attention(),
    "causal": attention(causal),
    "window": attention(masked(MASKS["window"])),
    "soft-cap": attention(soft_cap),
    "linear": linear_attention,
}


def simulate(program, profile="balanced", arch=None, **options):
    """Checks the values, and returns the kernel with the counts of its last call."""
    kernel = refold.compile(program.text, profile, target="cuda-sim", arch=arch, options=options)
    program.check_runner(kernel)
    return kernel


def total(kernel, key):
    return sum(launch[key] for launch in kernel.simulator.launches)


def traffic(kernel, key):
    return sum(launch[key]["bytes"] for launch in kernel.simulator.launches)


def steps_of(kernel):
    """The step of each extent of each loop of the schedule."""
    return [loop["steps"] for loop in kernel.describe("tiles", details=True)["loops"]]


def halves(formula, *shapes, dtype=np.float16):
    return traced(formula, *shapes, dtype=dtype)


AWKWARD = {
    "primes": halves(dot, (67, 131), (131, 37)),
    "short-sum": halves(dot, (40, 5), (5, 24)),
    "long-sum": halves(dot, (24, 3001), (3001, 40)),
    "transposed": halves(lambda a, b: dot(a.T, b.T).T, (136, 72), (48, 136)),
    "batched": halves(dot, (5, 20, 48), (5, 48, 12)),
    "bf16": halves(dot, (72, 200), (200, 56), dtype=bfloat16),
    "widened-first": halves(
        lambda a, b: jnp.float32(a) @ jnp.float32(abs(b)), (72, 200), (200, 56)
    ),
    "scaled-factors": halves(lambda a, b: dot(a * 0.5, jax.nn.relu(b)), (72, 200), (200, 56)),
    "attention": halves(FORMULAS["window"], (2, 333, 80), (2, 333, 80), (2, 333, 40)),
    "attention-bf16": halves(FORMULAS["causal"], *[(201, 24)] * 3, dtype=bfloat16),
    "grouped-decode": halves(FORMULAS["full"], (2, 4, 64), (2, 2000, 64), (2, 2000, 64)),
    "linear": halves(linear_attention, (2, 1500, 24), (2, 1500, 24), (2, 1500, 40)),
    "retention": halves(retention, *[(700, 32)] * 3),
    "nhwc": halves(convolution(("NHWC", "HWIO", "NHWC")), (2, 9, 19, 24), (3, 3, 24, 40)),
    "nchw": halves(convolution(("NCHW", "OIHW", "NCHW")), (2, 19, 9, 11), (20, 19, 3, 3)),
}


def faults_without(program, setting, count, arch=None):
    """What the simulator reports without each barrier, or without each wait."""
    kernel = simulate(program, arch=arch, **ONE_CORE)
    faults = []
    for number in range(getattr(kernel.simulator, count)):
        setattr(kernel.simulator, setting, number)
        with pytest.raises(refold.DeviceError) as fault:
            kernel(*program.inputs[0])
        faults.append(str(fault.value))
    return faults
