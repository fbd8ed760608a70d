"""A pipelined product in MLIR's NVVM dialect, as stock tools lower and optimize it.

One warp fetches, through two stages with a full and an empty mbarrier each. Two warpgroups
multiply, and each stores its half of the 128 x 8 result through shared memory.
"""

import subprocess

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from helpers.simulation import Report, TensorMap

STEPS = 6
# A stage has A at its start, and B at 16384.
STAGE, RESULT, FULL, EMPTY = 17408, 34816, 38912, 38928
MAP = "!llvm.ptr {llvm.byval = !llvm.array<128 x i8>, llvm.align = 64 : i64, nvvm.grid_constant}"
NUMBERS = [0, 1, 2, 32, 64, 128, 256, 8192, STAGE, RESULT, FULL, EMPTY]


def pointer(name, offset):
    return f"%{name} = llvm.getelementptr %shared[{offset}] : (!s, i32) -> !s, i8"


def find_stage():
    return f"""
      %stage = arith.andi %step, %c1 : i32
      %round = arith.shrui %step, %c1 : i32
      %parity = arith.andi %round, %c1 : i32
      %offset = arith.muli %stage, %c{STAGE} : i32
      {pointer("tile", "%offset")}
      %full = llvm.getelementptr %fulls[%stage] : (!s, i32) -> !s, i64
      %empty = llvm.getelementptr %empties[%stage] : (!s, i32) -> !s, i64"""


def describe(name, base, offset):
    """A descriptor with the 128-byte swizzle, and 1024 bytes from eight rows to the next."""
    return f"""
      %{name}.at = llvm.getelementptr {base}[{offset}] : (!s, i32) -> !s, i8
      %{name}.byte = llvm.ptrtoint %{name}.at : !s to i64
      %{name}.start = arith.shrui %{name}.byte, %four : i64
      %{name} = arith.ori %{name}.start, %layout : i64"""


def multiply(k):
    return f"""
      {describe(f"a{k}", "%rows", f"%k{k}")}
      {describe(f"b{k}", "%columns", f"%k{k}")}
      %d{k + 1} = nvvm.wgmma.mma_async %a{k}, %b{k}, %d{k}, #nvvm.shape<m = 64, n = 8, k = 16>,
          D [<f32>, #nvvm.wgmma_scale_out<one>], A [<f16>, #nvvm.wgmma_scale_in<one>, <row>],
          B [<f16>, #nvvm.wgmma_scale_in<one>, <col>] : !d -> !d"""


def put(i):
    return f"""
      %v{i} = llvm.extractvalue %total[{i}] : !d
      %p{i} = llvm.getelementptr %mine[{i % 2 + i // 2 * 64}] : (!s) -> !s, f32
      llvm.store %v{i}, %p{i} : f32, !s"""


def each(function, values):
    return "\n".join(map(function, values))


SOURCE = f"""
!s = !llvm.ptr<3>
!d = !llvm.struct<(f32, f32, f32, f32)>
llvm.mlir.global external @memory() {{addr_space = 3 : i32}} : !llvm.array<0 x i8>
llvm.func @k(%a: {MAP}, %b: {MAP}, %c: {MAP}, %steps: i32)
    attributes {{nvvm.kernel, nvvm.maxntid = array<i32: 384>, nvvm.minctasm = 1 : i32}} {{
  {each(lambda n: f"%c{n} = arith.constant {n} : i32", NUMBERS)}
  {each(lambda k: f"%k{k} = arith.constant {32 * k} : i32", range(4))}
  %four = arith.constant 4 : i64
  %layout = arith.constant {1 << 62 | 64 << 32} : i64
  %shared = llvm.mlir.addressof @memory : !s
  {pointer("fulls", f"%c{FULL}")}
  {pointer("empties", f"%c{EMPTY}")}
  %t = nvvm.read.ptx.sreg.tid.x : i32
  %member = arith.remui %t, %c128 : i32
  %group = arith.divui %t, %c128 : i32
  %leads = arith.cmpi eq, %member, %c0 : i32
  %isFirst = arith.cmpi eq, %t, %c0 : i32
  nvvm.prefetch tensormap, %a, predicate = %isFirst : !llvm.ptr, i1
  scf.for %step = %c0 to %c2 step %c1 : i32 {{
    {find_stage()}
    nvvm.mbarrier.init %full, %c1, predicate = %isFirst : !s, i32, i1
    nvvm.mbarrier.init %empty, %c2, predicate = %isFirst : !s, i32, i1
  }}
  nvvm.fence.mbarrier.init
  nvvm.barrier0

  %fetches = arith.cmpi eq, %group, %c2 : i32
  scf.if %fetches {{
    nvvm.setmaxregister decrease 40
    %isFirstWarp = arith.cmpi ult, %member, %c32 : i32
    scf.if %isFirstWarp {{
      %elected = nvvm.elect.sync -> i1
      scf.for %step = %c0 to %steps step %c1 : i32 {{
        {find_stage()}
        %before = arith.xori %parity, %c1 : i32
        nvvm.mbarrier.try_wait.parity %empty, %before, %c256 : !s, i32, i32
        %k = arith.muli %step, %c64 : i32
        %left = llvm.addrspacecast %tile : !s to !llvm.ptr<7>
        %right = llvm.getelementptr %left[16384] : (!llvm.ptr<7>) -> !llvm.ptr<7>, i8
        nvvm.mbarrier.arrive.expect_tx %full, %c{STAGE}, predicate = %elected : !s, i32, i1
        nvvm.cp.async.bulk.tensor.shared.cluster.global %left, %a, %full, box[%k, %c0]
            predicate = %elected : !llvm.ptr<7>, !llvm.ptr
        scf.if %elected {{
          nvvm.cp.async.bulk.tensor.shared.cluster.global %right, %b, %full, box[%k, %c0]
              : !llvm.ptr<7>, !llvm.ptr
        }}
      }}
    }}
  }} else {{
    nvvm.setmaxregister increase 232
    %zeros = llvm.mlir.zero : !d
    %total = scf.for %step = %c0 to %steps step %c1 iter_args(%d0 = %zeros) -> !d : i32 {{
      {find_stage()}
      nvvm.mbarrier.try_wait.parity %full, %parity, %c256 : !s, i32, i32
      %half = arith.muli %group, %c8192 : i32
      %rows = llvm.getelementptr %tile[%half] : (!s, i32) -> !s, i8
      %columns = llvm.getelementptr %tile[16384] : (!s) -> !s, i8
      nvvm.wgmma.fence.aligned
      {each(multiply, range(4))}
      nvvm.wgmma.commit.group.sync.aligned
      nvvm.wgmma.wait.group.sync.aligned 1
      // That has finished the step before, whose stage is the other.
      %follows = arith.cmpi ne, %step, %c0 : i32
      %releases = arith.andi %follows, %leads : i1
      scf.if %releases {{
        %other = arith.xori %stage, %c1 : i32
        %done = llvm.getelementptr %empties[%other] : (!s, i32) -> !s, i64
        nvvm.mbarrier.arrive %done : !s
      }}
      scf.yield %d4 : !d
    }}
    nvvm.wgmma.wait.group.sync.aligned 0

    {pointer("result", f"%c{RESULT}")}
    %warp = arith.divui %t, %c32 : i32
    %lane = arith.remui %t, %c32 : i32
    %mine = llvm.getelementptr %result[%warp, %lane] : (!s, i32, i32) -> !s, !llvm.array<64 x i64>
    {each(put, range(4))}
    nvvm.fence.proxy {{kind = #nvvm.proxy_kind<async.shared>, space = #nvvm.shared_space<cta>}}
    %name = arith.addi %group, %c1 : i32
    nvvm.barrier id = %name number_of_threads = %c128
    %row = arith.muli %group, %c64 : i32
    %from = llvm.getelementptr %result[%row] : (!s, i32) -> !s, !llvm.array<8 x f32>
    nvvm.cp.async.bulk.tensor.global.shared.cta %c, %from, box[%c0, %row], predicate = %leads
        : !llvm.ptr, !s
    nvvm.cp.async.bulk.commit.group
    nvvm.cp.async.bulk.wait_group 0 {{read}}
  }}
  llvm.return
}}"""


@pytest.fixture(scope="module")
def module(llvm):
    text = SOURCE
    for tool, *flags in [
        ["mlir-opt", "--convert-scf-to-cf", "--convert-nvvm-to-llvm", "--convert-to-llvm"],
        ["mlir-translate", "--mlir-to-llvmir"],
        ["opt", "-S", "-O3", "--disable-loop-unrolling", "--mtriple=nvptx64-nvidia-cuda"],
    ]:
        command = [llvm / "bin" / tool, *flags]
        text = subprocess.check_output(command, input=text, text=True)
    return text


def run(simulate, module, **flags):
    random = np.random.default_rng(0)
    a, b = (np.float16(random.integers(-4, 4, (size, 64 * STEPS))) for size in (128, 8))
    c = np.zeros((128, 8), np.float32)
    arguments = {
        "a": TensorMap(a, (128, 64), 128),
        "b": TensorMap(b, (8, 64), 128),
        "c": TensorMap(c, (64, 8)),
        "steps": STEPS,
    }
    counts = simulate.launch(module, arguments, ["c"], block_size=384, shared=EMPTY + 16, **flags)
    assert_array_equal(c, np.float32(a) @ np.float32(b).T)
    return counts


@pytest.mark.parametrize("seed", range(4))
def test_values(simulate, module, seed):
    counts = run(simulate, module, seed=seed)
    assert [counts[key] for key in ["wgmma", "tensor_loads", "tensor_stores", "barriers"]] == [
        2 * 4 * STEPS,
        2 * STEPS,
        2,
        3,
    ]
    assert counts["global_reads"]["bytes"] == STEPS * STAGE


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(("kind", "count"), [("barrier", 2), ("wait", 7)])
def test_each_barrier_wait_and_fence_is_needed(simulate, module, kind, count, seed):
    assert run(simulate, module)[f"{kind}_sites"] == count
    for number in range(count):
        with pytest.raises(Report, match=r"^kernel k, block 0: "):
            run(simulate, module, seed=seed, **{f"drop_{kind}": number})
