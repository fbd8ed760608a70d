"""Code for sm_90a in the simulator: wgmma, tensor copies, and warps that only fetch."""

import jax
import numpy as np
import pytest
import torch

import refold
from cases.gpu import (
    AWKWARD,
    FORMULAS,
    ONE_CORE,
    dot,
    faults_without,
    halves,
    linear_attention,
    simulate,
    total,
)
from helpers.arrays import bfloat16, random
from helpers.gpu_sources import trace
from helpers.paths import ROOT
from helpers.programs import each, lower, traced
from helpers.sass import assemble

ARCH = "sm_90a"


def units_of(kernel):
    """Which of the three ran."""
    return {key for key in ["mma", "wgmma", "tensor_loads"] if total(kernel, key)}


def compile_for_hopper(text, **options):
    return refold.compile(text, target="cuda-sim", arch=ARCH, options=ONE_CORE | options)


def assert_is_product(got, a, b):
    np.testing.assert_allclose(np.float32(got), np.float32(a) @ np.float32(b), rtol=2e-3, atol=1e-3)


@each(
    {
        "plain": halves(dot, (300, 512), (512, 200)),
        "bf16": halves(dot, (256, 320), (320, 256), dtype=bfloat16),
        "left-transposed": halves(lambda a, b: dot(a.T, b), (256, 136), (256, 200)),
        "right-transposed": halves(lambda a, b: dot(a, b.T), (300, 256), (200, 256)),
        "both-transposed": halves(lambda a, b: dot(a.T, b.T), (256, 136), (200, 256)),
        "swizzle-of-64": halves(dot, (256, 32), (32, 32)),
        "swizzle-of-32": halves(dot, (256, 16), (16, 16)),
        "part-of-a-panel": halves(dot, (256, 80), (80, 80)),
        "few-rows": halves(dot, (64, 512), (512, 512)),
        "batched": halves(dot, (2, 3, 128, 64), (2, 3, 64, 128)),
        "computed-left": halves(lambda a, b: dot(jax.nn.relu(a), b), (256, 64), (64, 64)),
        "chain": halves(
            lambda a, b, c: dot(dot(a, b).astype(a.dtype) / 8, c).astype(a.dtype),
            (256, 64),
            (64, 64),
            (64, 32),
        ),
        **{
            f"{name}-{depth}": halves(FORMULAS[name], *[(512, depth)] * 3)
            for name, depth in [("full", 32), ("window", 80), ("causal", 128), ("soft-cap", 256)]
        },
    }
)
def test_groups_of_warps_multiply_what_tensor_copies_bring(program):
    kernel = simulate(program, arch=ARCH, **ONE_CORE)
    assert units_of(kernel) == {"wgmma", "tensor_loads"}
    assert total(kernel, "bank_conflicts") == 0
    assert [x.warnings for x in assemble(kernel.ir("ptx"), ARCH).values() if x.warnings] == []


@pytest.mark.parametrize("options", [{}, ONE_CORE], ids=["gpu", "one-core"])
@each(AWKWARD)
def test_awkward_shapes(program, options):
    assert units_of(simulate(program, arch=ARCH, **options)) & {"mma", "wgmma"}


@pytest.mark.parametrize(
    ("program", "units"),
    [
        pytest.param(halves(dot, (32, 512), (512, 32)), {"mma"}, id="too-few-rows"),
        pytest.param(halves(dot, (256, 72), (72, 64)), {"mma", "tensor_loads"}, id="odd-terms"),
        pytest.param(
            halves(dot, (256, 1032), (1032, 256)), {"mma", "wgmma", "tensor_loads"}, id="last-block"
        ),
        pytest.param(
            halves(lambda a, b: dot(a.T, b), (512, 130), (512, 130)), {"wgmma"}, id="unaligned"
        ),
        pytest.param(traced(dot, (256, 256), (256, 256)), set(), id="f32"),
    ],
)
def test_what_a_unit_cannot_take_goes_the_older_way(program, units):
    assert units_of(simulate(program, arch=ARCH, **ONE_CORE)) == units


def test_one_group_takes_no_more_columns_than_its_first_registers_hold():
    program = halves(lambda a, b: dot(a, b).astype(a.dtype), (64, 64), (64, 256))
    kernel = simulate(program, arch=ARCH, **ONE_CORE)
    assert {x["threads"] for x in kernel.simulator.launches if x["wgmma"]} == {256}
    assert assemble(kernel.ir("ptx"), ARCH)


@pytest.mark.parametrize(
    "program",
    [
        pytest.param(halves(FORMULAS["causal"], (4, 256, 64), *[(1, 256, 64)] * 2), id="one-key"),
        pytest.param(halves(dot, (6, 197, 256), (256, 512)), id="batch-of-rows"),
    ],
)
def test_a_tile_takes_its_rows_from_one_axis(program):
    assert "wgmma" in units_of(simulate(program, arch=ARCH, **ONE_CORE))


@pytest.mark.parametrize("arch", ["sm_90", "sm_100", "sm_100a"])
def test_no_other_arch_has_these_units(arch):
    program = halves(dot, (256, 256), (256, 256))
    assert units_of(simulate(program, arch=arch, **ONE_CORE)) == {"mma"}


@each(
    {
        "attention": halves(FORMULAS["causal"], *[(512, 64)] * 3),
        "matmul": halves(dot, (128, 1024), (1024, 128)),
    }
)
def test_every_barrier_wait_and_fence_is_needed(program):
    assert faults_without(program, "drop_barrier", "barriers", ARCH)
    faults = "\n".join(faults_without(program, "drop_wait", "waits", ARCH))
    for kind in ["race in shared memory", "missing wgmma.fence", "register in flight"]:
        assert kind in faults


def test_a_slot_that_threads_read_is_freed_behind_a_fence():
    def count_fences(terms):
        text = halves(dot, (256, terms), (terms, 256)).text
        return compile_for_hopper(text).ir("ptx").count("fence.proxy.async")

    assert (count_fences(1024), count_fences(1032)) == (0, 1)


def test_a_computed_tile_that_is_also_read_by_rows():
    def formula(a, b, c):
        tile = dot(b, c).astype(a.dtype)
        return (dot(a, tile) + tile[-1] + tile[0]).astype(a.dtype)

    assert "wgmma" in units_of(simulate(halves(formula, *[(64, 64)] * 3), arch=ARCH, **ONE_CORE))


def test_a_stride_that_no_index_uses_has_to_be_aligned_too():
    program = halves(lambda a, b: dot(a[:, 0, :64], b), (256, 2, 68), (64, 64))
    assert "wgmma" in units_of(simulate(program, arch=ARCH, **ONE_CORE))


def test_what_threads_fetch_needs_a_fence_and_a_barrier():
    program = halves(lambda a, b: dot(a.T, b), (512, 130), (512, 130))
    assert any(
        "missing proxy fence" in x for x in faults_without(program, "drop_wait", "waits", ARCH)
    )
    assert faults_without(program, "drop_barrier", "barriers", ARCH)


@pytest.mark.parametrize("shared_bytes", [1024, 16384, 40_000, 70_000])
@each({"attention": AWKWARD["attention"], "linear": halves(linear_attention, *[(512, 64)] * 3)})
def test_little_shared_memory(program, shared_bytes):
    kernel = simulate(program, arch=ARCH, **{"l1-bytes": shared_bytes}, **ONE_CORE)
    assert all(launch["shared_bytes"] <= shared_bytes for launch in kernel.simulator.launches)


def test_one_kernel_serves_every_length():
    text = (ROOT / "test/python/gpu/causal-dynamic.mlir").read_text()
    kernel = compile_for_hopper(text, variants=False)
    for length in [1, 63, 64, 65, 300]:
        program = halves(FORMULAS["causal"], *[(1, 2, length, 64)] * 3)
        program.check_runner(kernel)
        assert ("wgmma" in units_of(kernel)) and "tensor_loads" in units_of(kernel)


@pytest.mark.parametrize("terms", [0, 8, 200, 203])
def test_a_dynamic_number_of_terms(terms):
    a, b = torch.empty(256, 320).half(), torch.empty(320, 128).half()
    torch._dynamo.mark_dynamic(a, 1)
    torch._dynamo.mark_dynamic(b, 0)
    [source] = trace(torch.matmul, a, b)
    a, b = random((256, terms), np.float16), random((terms, 128), np.float16, seed=1)
    assert_is_product(source.compile(ARCH, **ONE_CORE)(a, b), a, b)


def test_a_nan_beyond_the_last_term_stays_out():
    a, b = random((256, 512), np.float16), random((512, 128), np.float16, seed=1)
    a[:, 328:], b[328:] = np.nan, np.nan
    kernel = compile_for_hopper(lower(lambda a, b: dot(a[:, :328], b[:328]), a, b))
    assert_is_product(kernel(a, b), a[:, :328], b[:328])
    assert "tensor_loads" in units_of(kernel)


@pytest.mark.parametrize(
    ("view", "loads_both"),
    [
        pytest.param(lambda x: x[:256, :256], True, id="padded"),
        pytest.param(lambda x: x[:256, :256].T, True, id="transposed"),
        pytest.param(lambda x: x[::2, :256], True, id="every-other-row"),
        pytest.param(lambda x: np.broadcast_to(x[0, :256], (256, 256)), False, id="one-row"),
        pytest.param(lambda x: x[:256, ::2], False, id="every-other-column"),
    ],
)
def test_strided_inputs(view, loads_both):
    a, b = view(random((512, 512), np.float16)), random((256, 256), np.float16, seed=1)
    kernel = compile_for_hopper(lower(dot, a, b))
    assert_is_product(kernel(a, b), a, b)
    assert (total(kernel, "async_copies") == 0 < total(kernel, "tensor_loads")) >= loads_both
