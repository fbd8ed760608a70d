"""Triton's kernels are right on hardware, so they must be right in the simulator too."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from helpers.sass import assemble
from helpers.simulation import Report
from helpers.triton_runs import (
    DTYPES,
    Tiling,
    compile_product,
    run_attention,
    run_attention_backward,
    run_product,
)


def describe(value):
    return "-".join(map(str, vars(value).values())) if isinstance(value, Tiling) else None


def factors(tiling, rows, columns, depth):
    """Small integers, whose sums are exact."""
    random = np.random.default_rng(0)
    return [
        random.integers(-3, 4, shape).astype(DTYPES[tiling.dtype])
        for shape in [(rows, depth), (depth, columns)]
    ]


def check_product(simulate, tiling, a, b, *transposes, **flags):
    c, counts = run_product(simulate, tiling, a, b, *transposes, **flags)
    assert_array_equal(c, (np.float32(a) @ np.float32(b)).astype(c.dtype))
    return counts


@pytest.mark.parametrize(
    ("tiling", "transpose_a", "transpose_b"),
    [
        (Tiling("sm_80", 64, 64, 32, dtype="fp16"), False, False),
        (Tiling("sm_80", 64, 64, 64), True, True),
        (Tiling("sm_80", 64, 32, 32, dtype="fp32"), False, True),
        (Tiling("sm_90", 64, 64, 64), False, False),
        # A line of 64, 32 or 16 halves has a swizzle of 128, 64 or 32 bytes.
        (Tiling("sm_90a", 128, 128, 64, warps=8, dtype="fp16"), False, False),
        (Tiling("sm_90a", 64, 256, 64), True, True),
        (Tiling("sm_90a", 64, 32, 32), False, False),
        (Tiling("sm_90a", 64, 16, 16), False, False),
        (Tiling("sm_90a", 64, 64, 32, dtype="fp32"), False, True),
        (Tiling("sm_90a", 64, 64, 64, specialize=True), False, True),
    ],
    ids=describe,
)
def test_product(simulate, tiling, transpose_a, transpose_b):
    a, b = factors(tiling, 2 * tiling.m, 2 * tiling.n, 5 * tiling.k)
    counts = check_product(simulate, tiling, a, b, transpose_a, transpose_b)
    assert counts["mma" if tiling.arch == "sm_80" else "wgmma"]
    assert counts["tensor_loads" if tiling.arch == "sm_90a" else "async_copies"]
    assert counts["global_reads"]["bytes"] == 2 * (a.nbytes + b.nbytes)
    # Triton gives a specialized tile of 64 rows to two warpgroups, and both store all of it.
    assert counts["global_writes"]["bytes"] == len(a) * b[0].nbytes * (1 + tiling.specialize)


SMALL = Tiling("sm_90a", 64, 32, 32)


def test_product_past_the_edges(simulate):
    check_product(simulate, SMALL, *factors(SMALL, 80, 48, 112))


def test_each_wait_of_a_product_is_needed(simulate):
    a, b = factors(SMALL, 64, 32, 256)
    faults = []
    for wait in range(check_product(simulate, SMALL, a, b)["wait_sites"]):
        with pytest.raises(Report) as report:
            run_product(simulate, SMALL, a, b, drop_wait=wait)
        faults.append(str(report.value).split(": ")[1])
    assert faults == [
        "race in shared memory",
        "missing wgmma.fence",
        "race in shared memory",
        "register in flight",
        "missing proxy fence",
        "exit with work in flight",
    ]


def attend(q, k, v, dout, causal):
    """The result and the gradients, in f64."""
    q, k, v, dout = (x.astype(np.float64) for x in (q, k, v, dout))
    scale = q.shape[-1] ** -0.5
    scores = q @ k.mT * scale
    if causal:
        scores = np.where(np.tri(q.shape[1], dtype=bool), scores, -np.inf)
    p = np.exp(scores - scores.max(-1, keepdims=True))
    p /= p.sum(-1, keepdims=True)
    out = p @ v
    ds = p * (dout @ v.mT - (out * dout).sum(-1, keepdims=True)) * scale
    return {"out": out, "dq": ds @ k, "dk": ds.mT @ q, "dv": p.mT @ dout}


@pytest.mark.parametrize(
    ("tiling", "head", "causal", "parts"),
    [
        (Tiling("sm_80", 64, 32), 64, False, []),
        (Tiling("sm_80", 64, 64, dtype="fp16"), 32, True, ["dkdv", "dq"]),
        (Tiling("sm_90a", 128, 64, warps=8), 128, False, []),
        (Tiling("sm_90a", 64, 64, dtype="fp16"), 64, True, ["dkdv", "dq"]),
        (Tiling("sm_90a", 64, 64, specialize=True), 64, False, []),
    ],
    ids=describe,
)
def test_attention(simulate, tiling, head, causal, parts):
    arrays = np.random.default_rng(0).normal(size=(4, 2, 256, head))
    q, k, v, dout = arrays.astype(DTYPES[tiling.dtype])
    out, lse, _ = run_attention(simulate, tiling, q, k, v, causal)
    results = {"out": out}
    for part in parts:
        gradients, _ = run_attention_backward(
            simulate, tiling, part, q, k, v, out, lse, dout, causal
        )
        results |= gradients
    expected = attend(q, k, v, dout, causal)
    tolerance = {"bf16": 2**-8, "fp16": 2**-9}[tiling.dtype]
    for name, result in results.items():
        assert_allclose(np.float64(result), expected[name], tolerance, tolerance, err_msg=name)


@pytest.mark.parametrize(
    ("tiling", "matrix_instructions"),
    [(Tiling("sm_80", 64, 64, 32, dtype="fp16"), 16), (SMALL, 2)],
    ids=describe,
)
def test_main_loop_in_sass(tiling, matrix_instructions):
    kernel = assemble(compile_product(tiling, False, False).ptx, tiling.arch)["product"]
    (loop,) = kernel.loops
    assert loop.multiply_adds == tiling.m * tiling.n * tiling.k // tiling.warps
    assert loop.matrix_instructions == matrix_instructions < loop.instructions
    assert (kernel.spills, kernel.warnings) == (0, [])
    assert 16 < kernel.registers < 128


def test_spills_and_warnings_of_ptxas():
    def limit(tiling, registers):
        ptx = compile_product(tiling, False, False).ptx
        limited = ptx.replace(".reqntid", f".maxnreg {registers}\n.reqntid")
        return assemble(limited, tiling.arch)["product"]

    kernel = limit(Tiling("sm_80", 64, 64, 32, dtype="fp16"), 32)
    assert kernel.registers == 32
    assert kernel.spills > 0
    assert any("maxnreg" in line or "register" in line for line in limit(SMALL, 300).warnings)
