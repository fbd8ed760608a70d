"""What the GPU back end generates: tensor cores, traffic, banks, barriers and registers."""

import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch

import refold
from cases.attention import soft_cap
from cases.gpu import (
    ARCHS,
    AWKWARD,
    FORMULAS,
    MASKS,
    ONE_CORE,
    attention,
    dot,
    faults_without,
    halves,
    linear_attention,
    simulate,
    steps_of,
    total,
    traffic,
)
from cases.small import add
from cases.tasks import ASK_THE_GPU, GRID, order_of_tasks
from helpers.arrays import assert_same_bits, random
from helpers.gpu_sources import trace
from helpers.paths import ROOT
from helpers.programs import each, lower, traced

INSTRUCTIONS = {
    "sm_80": ["mma.sync.aligned.m16n8k16", "ldmatrix", "cp.async.cg"],
    "sm_90a": ["wgmma.mma_async", "cp.async.bulk.tensor", "mbarrier.try_wait", "setmaxnreg"],
}


@pytest.mark.parametrize("arch", ARCHS)
@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/*.mlir")), ids=lambda path: path.stem)
def test_ptxas_accepts_every_example(ptxas, path, arch):
    for profile in ["balanced", "approximate"]:
        ptx = refold.emit(path.read_text(), "ptx", profile, target="cuda", arch=arch).text
        assert f"for '{arch}'" in ptxas(ptx, arch)


@pytest.mark.parametrize("arch", ARCHS)
@pytest.mark.parametrize("depth", [64, 128])
@pytest.mark.parametrize("name", FORMULAS)
def test_tensor_cores_and_no_spills(ptxas, name, depth, arch):
    text = lower(FORMULAS[name], *[jax.ShapeDtypeStruct((1, 16, 8192, depth), np.float16)] * 3)
    ptx = refold.emit(text, "ptx", target="cuda", arch=arch).text
    for instruction in INSTRUCTIONS[arch]:
        assert instruction in ptx
    assert set(re.findall(r"(\d+) bytes (?:stack frame|spill)", ptxas(ptx, arch))) == {"0"}


@pytest.mark.parametrize("depth", [64, 128])
@pytest.mark.parametrize("name", MASKS)
def test_attention_moves_what_its_tiles_need(name, depth):
    length = 1024
    kernel = simulate(halves(FORMULAS[name], *[(length, depth)] * 3), **ONE_CORE)
    [queries], [keys] = steps_of(kernel)
    assert queries >= 128
    seen = MASKS[name](*np.ogrid[:length, :length])
    blocks = seen.reshape(-1, queries, length // keys, keys).any((1, 3)).sum()
    row = 2 * depth
    needed = (2 * length + 2 * keys * blocks) * row
    assert needed <= traffic(kernel, "global_reads") + traffic(kernel, "global_writes")
    assert traffic(kernel, "global_reads") + traffic(kernel, "global_writes") <= 1.1 * needed
    assert total(kernel, "mma") == blocks * queries * keys * depth * 2 // (16 * 8 * 16)
    assert total(kernel, "bank_conflicts") == 0
    # Only Q, and two slots each for K and V, are in shared memory. So the scores are not.
    assert total(kernel, "shared_bytes") == (queries + 4 * keys) * row


@pytest.mark.parametrize(
    ("depth", "dtype"), [(160, np.float16), (256, np.float16), (128, np.float32)]
)
def test_wide_heads_stay_in_shared_memory(depth, dtype):
    program = halves(FORMULAS["causal"], *[(512, depth)] * 3, dtype=dtype)
    kernel = simulate(program, **ONE_CORE)
    assert kernel.scratch_bytes(*program.inputs[0]) == 0
    assert not any("gpu: " in remark for remark in kernel.remarks)


def test_what_will_be_slow_gets_a_remark():
    wide = halves(FORMULAS["full"], *[(512, 256)] * 3)
    options = {"online-softmax-block": 128, **ONE_CORE}
    remarks = refold.emit(wide.text, "gpu", target="cuda", options=options).remarks
    assert any("stays in global memory" in remark for remark in remarks)
    leftover = traced(lambda x: jnp.abs(jnp.exp(1j * x)), (64,))
    assert any("one thread runs it" in remark for remark in simulate(leftover).remarks)


@pytest.mark.parametrize(("padding", "bytes_in_access"), [(8, 16), (1, 2)])
def test_dynamic_strides_keep_wide_accesses(padding, bytes_in_access):
    kernel = refold.compile(add("tensor<?x64xf16>"), target="cuda-sim", options=ONE_CORE)
    x = random((512, 64 + padding), np.float16)[:, :64]
    assert_same_bits(kernel(x, x), x + x)
    [launch] = kernel.simulator.launches
    assert {int(size) for size, n in launch["global_reads"]["accesses"].items() if n} == {
        bytes_in_access
    }


def widths_of_reads(kernel):
    reads = kernel.simulator.launches[0]["global_reads"]["accesses"]
    return {int(size) for size, count in reads.items() if count}


@pytest.mark.parametrize(
    "formula",
    [lambda x: x + x.flip(0), lambda x: x.T.contiguous() * 2, lambda x: x.amax(-1)],
    ids=["map", "transpose", "reduction"],
)
def test_dynamic_rows_of_whole_vectors_move_as_vectors(formula):
    example = torch.empty(72, 1024)
    torch._dynamo.mark_dynamic(example, 1)
    [source] = trace(formula, example)
    kernel = source.compile("sm_80", **ONE_CORE)
    for columns, widths in (1024, {16}), (2052, {16}), (1023, {4}), (3, {4}):
        x = random((72, columns))
        np.testing.assert_allclose(kernel(x), formula(torch.tensor(x)), rtol=1e-5)
        assert widths_of_reads(kernel) == widths


@pytest.mark.parametrize("heads", [3, 8, 11])
def test_heads_that_advance_together_all_run(heads):
    simulate(halves(FORMULAS["causal"], *[(heads, 300, 16)] * 3), **ONE_CORE)
    order = refold.compile(GRID.format(rows=heads, number=ASK_THE_GPU), target="cuda-sim")()
    assert order.tolist() == order_of_tasks(heads, together=8)


@pytest.mark.parametrize("depth", [64, 128])
def test_linear_attention_moves_what_its_tiles_need(depth):
    length = 1024
    kernel = simulate(halves(linear_attention, *[(length, depth)] * 3), **ONE_CORE)
    # Each task takes some of V's columns, and all of Q and K.
    needed = (2 * total(kernel, "blocks") + 2) * length * depth * 2
    assert total(kernel, "blocks") <= 2
    assert traffic(kernel, "global_reads") + traffic(kernel, "global_writes") <= 1.1 * needed
    assert total(kernel, "mma") > 0
    assert total(kernel, "bank_conflicts") == 0


@pytest.mark.parametrize(
    ("setting", "count"), [("drop_barrier", "barriers"), ("drop_wait", "waits")]
)
@each(
    {
        "attention": halves(FORMULAS["causal"], *[(256, 64)] * 3),
        "linear": halves(linear_attention, *[(256, 64)] * 3),
        "matmul": halves(dot, (64, 1024), (1024, 64)),
    }
)
def test_every_barrier_and_wait_is_needed(program, setting, count):
    faults = faults_without(program, setting, count)
    assert faults
    assert all("race" in fault for fault in faults)


@pytest.mark.parametrize("options", [{}, ONE_CORE], ids=["gpu", "one-core"])
@each(AWKWARD)
def test_tensor_cores_on_awkward_shapes(program, options):
    assert total(simulate(program, **options), "mma") > 0


def test_one_kernel_of_tensor_cores_serves_every_length():
    source = (ROOT / "test/python/gpu/causal-dynamic.mlir").read_text()
    kernel = refold.compile(source, target="cuda-sim")
    for length in [1, 63, 64, 65, 300]:
        program = halves(FORMULAS["causal"], *[(1, 2, length, 64)] * 3)
        program.check_runner(kernel)
        assert total(kernel, "mma") > 0


@pytest.mark.parametrize("shared_bytes", [1024, 16384])
@each({name: AWKWARD[name] for name in ["primes", "attention", "linear"]})
def test_little_shared_memory(program, shared_bytes):
    kernel = simulate(program, **{"l1-bytes": shared_bytes})
    assert all(launch["shared_bytes"] <= shared_bytes for launch in kernel.simulator.launches)


def error_of(kernel, a, b):
    want = a.astype(np.float64) @ b.astype(np.float64)
    return np.abs(kernel(a, b) - want).max() / np.abs(want).max()


def test_tf32_has_a_key_of_its_own():
    a, b = random((64, 256)), random((256, 64), seed=1)
    exact, rounded = (
        refold.compile(lower(dot, a, b), "approximate", target="cuda-sim", options=options)
        for options in [{}, {"tf32": True}]
    )
    assert error_of(exact, a, b) < 2e-6 < error_of(rounded, a, b) < 1e-3
    assert total(exact, "mma") == 0 < total(rounded, "mma")


def test_an_f32_factor_beside_a_half_keeps_its_precision_and_its_infinities():
    a, b = random((32, 64)), random((64, 32), np.float16, seed=1)
    kernel = refold.compile(lower(lambda a, b: a @ b.astype(a.dtype), a, b), target="cuda-sim")
    assert error_of(kernel, a, b) < 2e-6
    assert total(kernel, "mma") > 0
    a[0, 0], a[1, 1], a[2, 1], b[1, 1] = -np.inf, 1, 0, np.inf
    with np.errstate(invalid="ignore"):
        want = np.einsum("ik,kj->ij", a, b.astype(np.float32))
    np.testing.assert_allclose(kernel(a, b), want, atol=1e-4)


def test_a_division_by_a_constant_is_rounded_as_a_division():
    x = np.concatenate([np.arange(4096) * 49, random(4096), [np.inf, -np.inf, -0.0, 3e38]])
    x = x.astype(np.float32)
    kernel = refold.compile(lower(lambda x: x / 49, x), target="cuda-sim")
    assert "div." not in kernel.ir("ptx")
    assert_same_bits(kernel(x), x / np.float32(49))


@each(
    {
        "map": traced(lambda a, b: a * b + 1, (64, 1024), (64, 1024)),
        "transpose": traced(lambda a, b: a + b.T, (256, 256), (256, 256)),
        "softmax": traced(jax.nn.softmax, (16, 2048)),
        "row-sums": halves(lambda x: x.sum(1, keepdims=True) * x, (16, 2048)),
    }
)
def test_maps_and_reductions_move_whole_vectors(program):
    for launch in simulate(program, **ONE_CORE).simulator.launches:
        for moved in [launch["global_reads"], launch["global_writes"]]:
            assert {width for width, count in moved["accesses"].items() if count} == {"16"}
            assert moved["bytes"] == moved["requested_bytes"]


@each(
    {
        "decode": halves(FORMULAS["full"], (1, 64), (20_000, 64), (20_000, 64)),
        "scan": traced(jnp.cumsum, (100_000,)),
        "total": traced(jnp.sum, (500_000,)),
        "linear": halves(linear_attention, *[(4096, 16)] * 3),
    }
)
def test_one_long_row_is_split_across_blocks(program):
    assert simulate(program).simulator.launches[0]["blocks"] >= 4


def test_lanes_add_up_a_running_sum_only_after_its_loop():
    kernel = simulate(halves(FORMULAS["full"], (128, 64), *[(1024, 64)] * 2), **ONE_CORE)
    [launch] = kernel.simulator.launches
    # Eight rows take two shuffles: for the maximum in each of 16 blocks, and for the sum once. The
    # rest widen the stores.
    for_maximum = 128 // 8 * 2 * 16
    assert for_maximum < launch["shuffles"] < 1.5 * for_maximum


def test_reproducible_gives_the_bits_of_the_cpu():
    program = traced(attention(soft_cap), (2, 67, 19), *[(2, 301, 19)] * 2)
    gpu, cpu = simulate(program, "reproducible"), refold.compile(program.text, "reproducible")
    assert_same_bits(gpu(*program.inputs[0]), cpu(*program.inputs[0]))
