"""The chunks of a recurrence and of its gradient, in the simulator and under ptxas."""

from itertools import pairwise

import numpy as np
import pytest
import torch

import refold
from bench.gpu.formulas import delta_rule
from cases.recurrences import CHUNKED, SCANNED, by_scan
from helpers.arrays import as_tuple
from helpers.gpu_sources import trace
from helpers.programs import signature
from helpers.torch_checks import fresh  # noqa: F401


def kernels_of(case, dtype, length=150):
    """The forward and the backward pass. Queries, keys and values have `dtype`."""
    state, *series = case.inputs(length, 2, 32, 32)
    inputs = [state, *(x.to(dtype) for x in series[:3]), *series[3:]]

    def outputs(state, *given):
        return by_scan(case.step, state, *(x.float() for x in given))[0]

    return refold.explain(outputs, *(x.requires_grad_() for x in inputs)).kernels


def check_against_cpu(text, tolerance, **options):
    rng = np.random.default_rng(0)
    inputs = [(rng.random(x.shape) / 6).astype(x.dtype) for x in signature(text)[0]]
    kernel = refold.compile(text, target="cuda-sim", options=options)
    loop = refold.compile(text, options={"recurrence": False})
    for got, want in zip(as_tuple(kernel(*inputs)), as_tuple(loop(*inputs)), strict=True):
        error = abs(got.astype(np.float32) - want.astype(np.float32)).max()
        assert error <= tolerance * abs(want.astype(np.float32)).max()
    return kernel


@pytest.mark.parametrize("name", ["gated-linear", "gated-delta-by-errors"])
@pytest.mark.parametrize(
    ("dtype", "tf32", "tolerance"),
    [(torch.float32, False, 1e-5), (torch.float32, True, 1e-2), (torch.bfloat16, False, 1e-2)],
)
def test_chunks_use_tensor_cores(name, dtype, tf32, tolerance, ptxas):
    for text in kernels_of(CHUNKED[name], dtype):
        kernel = check_against_cpu(text, tolerance, tf32=tf32)
        assert any("as contractions" in x.text for x in kernel.remarks)
        ptx = kernel.ir("ptx")
        assert "mma.sync" in ptx
        assert "registers" in ptxas(ptx)


@pytest.mark.parametrize("chunk", ["auto", 16])
def test_a_loop_and_a_scan(chunk):
    for text in kernels_of(SCANNED["selective"], torch.float32, 70):
        check_against_cpu(text, 1e-5, **{"recurrence-chunk": chunk})


def test_a_split_loop_of_chunks_is_cut_along_its_heads():
    series = [torch.empty(16, 8192, *width) for width in [[64]] * 3 + [[]] * 2]
    [source] = trace(delta_rule, *series)
    loops = source.compile("sm_80").describe("tiles", details=True)["loops"]
    # Only a loop that is split has tasks which each walk a few of the 128 chunks.
    split = [
        tasks
        for tasks, inner in pairwise(loops)
        if tasks["parallel"]
        and not inner["parallel"]
        and tasks["extents"][-1] > 64
        and inner["extents"] != [64]
    ]
    assert len(split) == 2
    assert all((loop["extents"][0], loop["steps"][0]) == (16, 1) for loop in split)
