"""The simulator's counts, for accesses whose cost is known."""

import numpy as np
import pytest

from helpers.simulation import MMA, only_if, repeat, shared

X = {"x": np.zeros(8192, np.int8)}


def widths(traffic):
    return {int(width): count for width, count in traffic["accesses"].items() if count}


@pytest.mark.parametrize(
    ("width", "stride", "offset", "sectors"),
    [(4, 4, 0, 4), (4, 4, 4, 5), (4, 0, 0, 1), (4, 32, 0, 32), (16, 16, 0, 16), (2, 4, 0, 4)],
)
def test_sectors(simulate, width, stride, offset, sectors):
    body = f"""
      %start = getelementptr i8, ptr %x, i32 {offset}
      %p = getelementptr [{stride} x i8], ptr %start, i32 %id
      load <{width} x i8>, ptr %p, align {width}"""
    counts = simulate(body, X, blocks=3, block_size=64)
    reads = counts["global_reads"]
    assert (reads["bytes"], reads["requested_bytes"]) == (6 * 32 * sectors, 192 * width)
    assert widths(reads) == {width: 6}
    assert counts["global_writes"]["bytes"] == 0


def test_alignment_decides_the_width(simulate):
    body = """
      %p = getelementptr <4 x float>, ptr %x, i32 %t
      store <4 x float> zeroinitializer, ptr %p, align 4"""
    writes = simulate(body, outputs=X)["global_writes"]
    assert (writes["bytes"], writes["requested_bytes"]) == (4 * 512, 512)
    assert widths(writes) == {4: 4}


@pytest.mark.parametrize("seed", range(3))
def test_lanes_that_skip_iterations(simulate, seed):
    # In each of the 3 x 4 iterations, eight other lanes read one sector.
    inner = f"""
      %group = lshr i32 %t, 3
      %turn = icmp eq i32 %group, %j
      %p = getelementptr [32 x i32], ptr %x, i32 %i, i32 %t
      {only_if("%turn", "load i32, ptr %p")}"""
    reads = simulate(repeat("i", 3, repeat("j", 4, inner)), X, seed=seed)["global_reads"]
    assert (reads["bytes"], widths(reads)) == (12 * 32, {4: 12})


def access(kind, width):
    return {
        "load": f"load <{width} x i8>, ptr addrspace(3) %p, align {width}",
        "ldmatrix": "call {i32, i32, i32, i32} @llvm.nvvm.ldmatrix.sync.aligned.m8n8.x4.b16.p3(ptr addrspace(3) %p)",
        "cp.async": f"""
          %from = addrspacecast ptr %x to ptr addrspace(1)
          call void @llvm.nvvm.cp.async.ca.shared.global.{width}(ptr addrspace(3) %p, ptr addrspace(1) %from)""",
    }[kind]


LANES = np.arange(32)
SWIZZLED = LANES * 128 + LANES % 8 * 16


@pytest.mark.parametrize(
    ("kind", "width", "offsets", "conflicts"),
    [
        ("load", 4, LANES * 4, 0),
        ("load", 4, LANES * 0, 0),
        ("load", 4, LANES * 8, 1),
        ("load", 4, LANES * 128, 31),
        ("load", 4, LANES * 132, 0),
        ("load", 4, LANES // 8 * 128, 3),
        ("load", 2, LANES * 2, 0),
        ("load", 8, LANES * 8, 0),
        ("load", 8, LANES * 16, 2),
        ("load", 16, LANES * 16, 0),
        ("load", 16, LANES * 32, 4),
        ("ldmatrix", 16, LANES * 128, 28),
        ("ldmatrix", 16, SWIZZLED, 0),
        ("cp.async", 16, LANES * 64, 12),
        ("cp.async", 16, SWIZZLED, 0),
        ("cp.async", 4, LANES * 16, 3),
    ],
)
def test_bank_conflicts(simulate, kind, width, offsets, conflicts):
    body = f"""
      %at = getelementptr i32, ptr %offsets, i32 %t
      %offset = load i32, ptr %at
      {shared("p", "i8", "%offset")}
      {access(kind, width)}"""
    counts = simulate(body, X | {"offsets": np.int32(offsets)}, shared=8192)
    assert (counts["shared_accesses"], counts["bank_conflicts"]) == (1, conflicts)
    assert (counts["ldmatrix"], counts["async_copies"]) == (kind == "ldmatrix", kind == "cp.async")


def test_conflicts_in_a_main_loop(simulate):
    conflict = "load i32, ptr addrspace(3) %p"
    body = f"""
      {shared("p", "i64", "%t")}
      {conflict}
      {repeat("a", 2, conflict)}
      {repeat("i", 3, repeat("j", 4, conflict) + repeat("k", 5, MMA))}"""
    counts = simulate(body, blocks=2, block_size=64, shared=512)
    assert (counts["bank_conflicts"], counts["main_loop_bank_conflicts"]) == (4 * 15, 4 * 12)
    assert counts["mma"] == 4 * 15
    assert [counts[key] for key in ["kernel", "blocks", "threads", "shared_bytes"]] == [
        "k",
        2,
        64,
        512,
    ]
