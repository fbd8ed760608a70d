"""Refold's main loops and traffic beside those of Triton's kernels for the same tiles."""

import math
from functools import cache, partial

import numpy as np
import pytest
import torch
from torch.nn.functional import scaled_dot_product_attention

from cases.gpu import ARCHS, ONE_CORE
from helpers import triton_runs
from helpers.arrays import as_tuple, bfloat16, random
from helpers.gpu_sources import trace
from helpers.sass import assemble
from helpers.torch_checks import compiled, fresh  # noqa: F401
from helpers.triton_runs import Tiling
from refold._torch import writer

pytestmark = pytest.mark.parametrize("arch", ARCHS)

SLACK = 1.15


def empty(*shape, trains=False):
    return torch.empty(shape, dtype=torch.bfloat16, requires_grad=trains)


def attention(q, k, v, causal):
    return scaled_dot_product_attention(q, k, v, is_causal=causal)


@cache
def trace_attention(head, causal, trains):
    inputs = [empty(1, 16, 8192, head, trains=trains) for _ in range(3)]
    return trace(partial(attention, causal=causal), *inputs)


def count_warps(ptx, kernel):
    """Those that work. Warps that only fetch come as a group of four."""
    text = ptx.split(f".entry {kernel}(")[1].split(".entry")[0]
    return int(text.split(".reqntid")[1].split(",")[0]) // 32 - 4 * ("setmaxnreg" in text)


def find_main_loops(kernel, arch):
    """For each launch with a loop of products: its assembly, its warps and the steps of its loops."""
    ptx, launches = kernel.ir("ptx"), []
    for loop in kernel.describe("tiles", details=True)["loops"]:
        launches += [[]] * loop["parallel"]
        launches[-1] = launches[-1] + loop["steps"]
    kernels = assemble(ptx, arch)
    names = [f"kernel{number}" for number in range(len(launches))]
    return [
        (kernels[name], count_warps(ptx, name), steps)
        for name, steps in zip(names, launches, strict=True)
        if name in kernels and kernels[name].loops
    ]


def parts_of_attention(kernel, arch):
    """Our assembly of each part, and the tiling in which Triton does the same."""
    found, parts = find_main_loops(kernel, arch), {}
    names = ["out"] if len(found) == 1 else ["dq", "dkdv"]
    for name, (ours, warps, (*_, own, block)) in zip(names, found, strict=True):
        queries, keys = (block, own) if name == "dkdv" else (own, block)
        parts[name] = ours, Tiling(arch, queries, keys, warps=warps, stages=2)
    return parts


def product_in(kernel, arch):
    [(ours, warps, steps)] = find_main_loops(kernel, arch)
    return ours, Tiling(arch, *steps, warps=warps)


def cost_of(kernel):
    """The instructions for each multiply-add, in the cheapest loop, which is the one with no mask."""
    return min(loop.instructions / loop.multiply_adds for loop in kernel.loops)


def compare_costs(ours, theirs, arch):
    [theirs] = assemble(theirs.ptx, arch).values()
    ratio = cost_of(ours) / cost_of(theirs)
    print(f"instructions: {ratio:.2f} times Triton's")
    assert ratio <= SLACK


def compare_traffic(ours, theirs, extra=0):
    """The main loops only read. The results differ, since Refold saves more for the gradient."""

    def add_up(launches, key):
        return sum(launch[key]["bytes"] for launch in launches)

    launches = [x for x in ours.simulator.launches if x["mma"] or x["wgmma"]]
    ratio = add_up(launches, "global_reads") / (add_up(theirs, "global_reads") + extra)
    print(f"traffic: {ratio:.2f} times Triton's")
    assert 1 / SLACK <= ratio <= SLACK
    results = sum(math.prod(x.shape) * x.dtype.itemsize for x in ours.outputs)
    assert add_up(launches, "global_writes") <= SLACK * results


@pytest.fixture
def counted(fake_cuda, monkeypatch):
    """Sends the backend's launches through `Kernel`, which keeps the simulator's counts."""

    def create_launch(kernel, parameters, device):
        fake_cuda.append(kernel)

        def as_array(x):
            x = x.detach()
            return x.view(torch.uint16).numpy().view(bfloat16) if x.itemsize == 2 else x.numpy()

        def launch(arguments, results):
            shaped = (
                as_array(x).reshape(y.shape) for x, y in zip(arguments, kernel.inputs, strict=True)
            )
            for result, value in zip(results, as_tuple(kernel(*shaped)), strict=True):
                as_array(result)[...] = value.reshape(result.shape)

        return launch

    monkeypatch.setattr(writer, "create_launch", create_launch)


def test_instructions_of_a_product(arch):
    [source] = trace(lambda a, b: a @ b, empty(8192, 8192), empty(8192, 8192))
    ours, tiling = product_in(source.compile(arch), arch)
    compare_costs(ours, triton_runs.compile_product(tiling), arch)


@pytest.mark.parametrize("trains", [False, True], ids=["forward", "backward"])
@pytest.mark.parametrize("causal", [False, True], ids=["full", "causal"])
@pytest.mark.parametrize("head", [64, 128])
def test_instructions_of_attention(head, causal, trains, arch):
    kernel = trace_attention(head, causal, trains)[-1].compile(arch)
    for part, (ours, tiling) in parts_of_attention(kernel, arch).items():
        compare_costs(ours, triton_runs.compile_attention(tiling, head, causal, part), arch)


def test_traffic_of_a_product(simulate, arch):
    a, b = random((512, 1024), bfloat16), random((1024, 512), bfloat16, seed=1)
    [source] = trace(lambda a, b: a @ b, empty(*a.shape), empty(*b.shape))
    kernel = source.compile(arch, **ONE_CORE)
    want, theirs = triton_runs.run_product(simulate, product_in(kernel, arch)[1], a, b)
    np.testing.assert_allclose(np.float32(kernel(a, b)), np.float32(want), rtol=2**-7, atol=1e-3)
    compare_traffic(kernel, [theirs])


@pytest.mark.fake_cuda
@pytest.mark.parametrize("head", [64, 128])
def test_traffic_and_banks_of_a_training_step(fake_cuda, counted, simulate, head, arch):
    *qkv, seed = arrays = [random((1, 1536, head), bfloat16, seed=n) for n in range(4)]
    *inputs, slope = (torch.tensor(np.float32(x))[None].bfloat16() for x in arrays)
    ours, _ = compiled(partial(attention, causal=True), arch=arch, **ONE_CORE)
    result = ours(*(x.requires_grad_() for x in inputs))
    got = dict(zip(["dq", "dk", "dv"], torch.autograd.grad(result, inputs, slope), strict=True))
    forward, backward = fake_cuda

    _, tiling = parts_of_attention(forward, arch)["out"]
    out, lse, counts = triton_runs.run_attention(simulate, tiling, *qkv, causal=True)
    compare_traffic(forward, [counts])
    want, theirs = {"out": out}, []
    for part, (_, tiling) in parts_of_attention(backward, arch).items():
        gradients, counts = triton_runs.run_attention_backward(
            simulate, tiling, part, *qkv, out, lse, seed, causal=True
        )
        want |= gradients
        theirs.append(counts)
    # Triton's kernels are handed the rows' sums of `out * seed`.
    compare_traffic(backward, theirs, extra=out.nbytes + seed.nbytes)
    for name, value in (got | {"out": result}).items():
        np.testing.assert_allclose(value[0].detach().float(), np.float32(want[name]), atol=0.04)

    for kernel in forward, backward:
        assert sum(x["bank_conflicts"] for x in kernel.simulator.launches) == 0
        # No main loop stores anything, so the scores stay in registers.
        for ours, _ in parts_of_attention(kernel, arch).values():
            assert not [x for loop in ours.loops for x in loop.opcodes if x.startswith("ST")]
