"""Each fault that the simulator reports, beside a near miss that it accepts."""

import numpy as np
import pytest

from helpers.simulation import BARRIER, COMMIT, MMA, Report, by_thread, only_if, shared, wait

every_seed = pytest.mark.parametrize("seed", range(3))
SHUFFLE = "call i32 @llvm.nvvm.shfl.sync.bfly.i32(i32 {}, i32 %t, i32 {}, i32 31)"
LDMATRIX = "call i32 @llvm.nvvm.ldmatrix.sync.aligned.m8n8.x1.b16.p3(ptr addrspace(3) {})"


def words(count=64):
    return np.zeros(count, np.int32)


def touch(action, pointer, element="i32"):
    return f"store {element} 1, {pointer}" if action == "store" else f"load {element}, {pointer}"


HAZARDS = [("store", "load"), ("load", "store"), ("store", "store")]


@every_seed
@pytest.mark.parametrize(("first", "second"), HAZARDS)
@pytest.mark.parametrize("other", [4, 40], ids=["same warp", "other warp"])
@pytest.mark.parametrize(
    ("space", "pointer"), [("shared", "ptr addrspace(3) @shared"), ("global", "ptr %out")]
)
def test_only_a_barrier_orders_threads(simulate, space, pointer, other, first, second, seed):
    body = f"""
      {by_thread(3, touch(first, pointer), "first")}
      {SHUFFLE.format(-1, 1)}
      {BARRIER}
      {by_thread(other, touch(second, pointer), "second")}"""
    launch = {"outputs": {"out": words()}, "block_size": 64, "shared": 4, "seed": seed}
    assert simulate(body, **launch)["barriers"] == 1
    with pytest.raises(Report, match=f"^kernel k, block 0: race in {space} memory") as report:
        simulate(body, drop_barrier=0, **launch)
    for part in ["thread 3 ", f"thread {other} ", "byte 0 of", "with no barrier between"]:
        assert part in str(report.value)


def test_races_are_exact_to_the_byte(simulate):
    def run(offset):
        body = f"""
          {shared("p", "i8", offset)}
          {by_thread(0, touch("store", "ptr addrspace(3) @shared", "i64"), "wide")}
          {by_thread(1, touch("store", "ptr addrspace(3) %p", "i8"), "narrow")}"""
        return simulate(body, shared=16)

    assert run(8)["shared_accesses"] == 2
    with pytest.raises(Report, match=r"race in shared memory.* byte 7\b"):
        run(7)


@every_seed
def test_a_write_races_with_any_of_many_reads(simulate, seed):
    read = "load i32, ptr addrspace(3) @shared"
    write = by_thread(9, "store i32 1, ptr addrspace(3) @shared", "write")
    assert simulate(by_thread(9, read, "read") + "\n" + write, shared=4, seed=seed)
    with pytest.raises(Report, match="race in shared memory"):
        simulate(read + "\n" + write, shared=4, seed=seed)


def test_equal_stores_can_be_allowed(simulate):
    def run(value, **flags):
        return simulate(f"store i32 {value}, ptr addrspace(3) @shared", shared=4, **flags)

    assert run(7, allow_equal_stores=True)
    for value, allowed in [(7, False), ("%t", True)]:
        with pytest.raises(Report, match="race in shared memory"):
            run(value, allow_equal_stores=allowed)


def test_ldmatrix_reads_for_other_lanes(simulate):
    body = f"""
      {shared("p", "i128", "%t")}
      store i128 1, ptr addrspace(3) %p, align 16
      {BARRIER}
      {LDMATRIX.format("%p")}
      {BARRIER}
      store i128 2, ptr addrspace(3) %p, align 16"""
    assert simulate(body, shared=512)["barrier_sites"] == 2
    for barrier, culprit in enumerate(["ldmatrix 0", "store 1"]):
        with pytest.raises(Report, match=f"race in shared memory: in {culprit}"):
            simulate(body, shared=512, drop_barrier=barrier)


@every_seed
@pytest.mark.parametrize(("first", "second"), HAZARDS)
def test_nothing_orders_blocks(simulate, first, second, seed):
    def run(index):
        body = f"""
          %p = getelementptr i32, ptr %out, i32 {index}
          {by_thread(0, touch(first, "ptr %out"), "first")}
          {BARRIER}
          {by_thread(64, touch(second, "ptr %p"), "second")}"""
        return simulate(body, outputs={"out": words()}, blocks=3, seed=seed)

    assert run(1)["barriers"] == 3
    with pytest.raises(Report, match=r"block [02]: race in global memory.* of block [02] "):
        run(0)


@every_seed
def test_a_blocks_own_read_does_not_hide_anothers(simulate, seed):
    body = f"""
      load i32, ptr %out
      {BARRIER}
      {by_thread(0, "store i32 1, ptr %out", "write")}"""
    assert simulate(body, outputs={"out": words()}, seed=seed)
    with pytest.raises(Report, match="race in global memory"):
        simulate(body, outputs={"out": words()}, blocks=2, seed=seed)


def test_seed_chooses_the_order(simulate):
    def first_fault(seed):
        with pytest.raises(Report) as report:
            simulate("store i32 1, ptr %x", {"x": words()}, blocks=9, block_size=128, seed=seed)
        text = str(report.value)
        thread = int(text.split("thread ")[1].split()[0])
        return text.split(":")[0], thread // 32, thread % 32

    faults = [first_fault(seed) for seed in range(6)]
    assert first_fault(0) == faults[0]
    assert all(len(set(choices)) > 1 for choices in zip(*faults, strict=True))


def copy(slot, size=4):
    """Each thread copies a word of %x into its word of a slot."""
    return f"""
      %from{slot} = addrspacecast ptr %x to ptr addrspace(1)
      %at{slot} = add i32 %t, {32 * slot}
      {shared(f"slot{slot}", "i32", f"%at{slot}")}
      call void @llvm.nvvm.cp.async.ca.shared.global.4.s(
          ptr addrspace(3) %slot{slot}, ptr addrspace(1) %from{slot}, i32 {size})"""


PENDING = r"race in shared memory.*has not waited for its copy"


@pytest.mark.parametrize("action", ["load", "store"])
@pytest.mark.parametrize(("groups", "finished"), [(0, 2), (1, 1), (2, 0)])
def test_a_wait_covers_older_groups(simulate, groups, finished, action):
    # The last copy is in no group.
    start = "\n".join([copy(0), COMMIT, copy(1), COMMIT, copy(2), wait(groups), BARRIER, ""])
    for slot in range(3):
        body = start + touch(action, f"ptr addrspace(3) %slot{slot}")
        if slot < finished:
            assert simulate(body, {"x": words()}, shared=384)["async_copies"] == 3
        else:
            with pytest.raises(Report, match=PENDING):
                simulate(body, {"x": words()}, shared=384)


@every_seed
def test_others_need_a_wait_and_then_a_barrier(simulate, seed):
    launch = {"inputs": {"x": words()}, "shared": 128, "seed": seed}
    read = "load i32, ptr addrspace(3) @shared"
    body = "\n".join([copy(0), COMMIT, wait(0), BARRIER, read])
    assert simulate(body, **launch)["wait_sites"] == 1
    with pytest.raises(Report, match=PENDING):
        simulate(body, drop_wait=0, **launch)
    with pytest.raises(Report, match="race in shared memory"):
        simulate("\n".join([copy(0), COMMIT, BARRIER, wait(0), read]), **launch)


def test_a_copy_races_with_an_earlier_read(simulate):
    body = "\n".join(["load i32, ptr addrspace(3) @shared", BARRIER, copy(0)])
    assert simulate(body, {"x": words()}, shared=128, blocks=2)
    with pytest.raises(Report, match="race in shared memory"):
        simulate(body, {"x": words()}, shared=128, drop_barrier=0)


def test_a_copy_reads_only_its_source_size(simulate):
    x = {"x": np.zeros(3, np.int8)}
    assert simulate(copy(0, size=3), x, shared=128)["global_reads"]["requested_bytes"] == 96
    with pytest.raises(Report, match=r"out of bounds: in cp\.async 0"):
        simulate(copy(0, size=4), x, shared=128)
    with pytest.raises(Report, match="takes 5 bytes for a copy of 4"):
        simulate(copy(0, size=5), x, shared=128)


def below(limit, body):
    return f"%below = icmp ult i32 %t, {limit}" + only_if("%below", body)


def test_divergent_barrier(simulate):
    assert simulate(below(64, BARRIER), block_size=64)["barriers"] == 1
    with pytest.raises(Report, match=r"divergent barrier: .*, but thread 32 has exited"):
        simulate(below(32, BARRIER), block_size=64)
    with pytest.raises(
        Report, match="thread 0 waits at barrier 0, but thread 32 waits at barrier 1"
    ):
        simulate(below(32, BARRIER) + BARRIER, block_size=64)


@pytest.mark.parametrize(
    ("name", "call"),
    [("shuffle", SHUFFLE.format(-1, 1)), ("ldmatrix", LDMATRIX.format("@shared")), ("mma", MMA)],
    ids=lambda text: text.split()[0],
)
def test_divergent_warp(simulate, name, call):
    assert simulate(below(32, call) + BARRIER, block_size=64, shared=16)
    with pytest.raises(
        Report, match=f"divergent warp: .* {name} 0, but thread 48 waits at barrier"
    ):
        simulate(below(48, call) + BARRIER, block_size=64, shared=16)


def test_mma_needs_a_whole_warp(simulate):
    with pytest.raises(Report, match="thread 16 is not in the block"):
        simulate(MMA, block_size=16)


def test_shuffle_of_some_lanes(simulate):
    assert simulate(below(8, SHUFFLE.format(0xFF, 4)))["shuffles"] == 1
    with pytest.raises(Report, match="thread 0 reads thread 8, which takes no part"):
        simulate(below(8, SHUFFLE.format(0xFF, 8)))
    with pytest.raises(Report, match="thread 8 is not in its mask"):
        simulate(below(9, SHUFFLE.format(0xFF, 4)))


@pytest.mark.parametrize("action", ["load", "store"])
@pytest.mark.parametrize(
    ("name", "pointer", "base"),
    [("out", "ptr", "%out"), ("shared memory", "ptr addrspace(3)", "@shared")],
)
def test_bounds(simulate, name, pointer, base, action):
    def run(shift):
        body = f"""
          %i = add i32 %t, {shift}
          %p = getelementptr i32, {pointer} {base}, i32 %i
          {touch(action, f"{pointer} %p")}"""
        return simulate(body, outputs={"out": words(32)}, shared=128)

    assert run(0)
    for shift, thread, byte in [(1, 31, 128), (-1, 0, -4)]:
        place = rf"thread {thread} \w+ 4 bytes at byte {byte} of {name} \(128 bytes\)"
        with pytest.raises(Report, match=f"out of bounds: in {action} 0, {place}"):
            run(shift)


def test_wild_pointer(simulate):
    with pytest.raises(Report, match=r"out of bounds: .* at address 0x0"):
        simulate("load i32, ptr null")


def test_read_only_memory(simulate):
    assert simulate("load i32, ptr %x", {"x": words()})
    with pytest.raises(Report, match=r"write to read-only memory: .* byte 0 of x"):
        simulate("store i32 1, ptr %x", {"x": words()})


@pytest.mark.parametrize(
    "access",
    [
        "load <4 x float>, ptr %p, align 16",
        "load <4 x float>, ptr addrspace(3) %s, align 16",
        LDMATRIX.format("%s"),
    ],
    ids=["global", "shared", "ldmatrix"],
)
def test_alignment(simulate, access):
    def run(offset):
        body = f"%p = getelementptr i8, ptr %x, i32 {offset}\n{shared('s', 'i8', offset)}\n{access}"
        return simulate(body, {"x": words()}, shared=64)

    assert run(16)
    with pytest.raises(Report, match=r"misaligned access: .* byte 8 of .* alignment of 16"):
        run(8)


def test_trap(simulate):
    assert simulate(by_thread(32, "call void @llvm.trap()", "trap"))
    with pytest.raises(Report, match="block 0: thread 31 reached a trap"):
        simulate(by_thread(31, "call void @llvm.trap()", "trap"))


def test_failed_assertion(simulate):
    prelude = r"""
      @message = private constant [13 x i8] c"out of range\00"
      @file = private constant [5 x i8] c"k.py\00"
      declare void @__assertfail(ptr, ptr, i32, ptr, i64)"""
    fail = "call void @__assertfail(ptr @message, ptr @file, i32 7, ptr null, i64 1)"
    assert simulate(by_thread(32, fail, "fail"), prelude=prelude)
    with pytest.raises(Report, match=r"thread 31 failed an assertion at k\.py:7: out of range$"):
        simulate(by_thread(31, fail, "fail"), prelude=prelude)


@pytest.mark.parametrize(
    ("body", "prelude", "message"),
    [
        ("call i32 @llvm.nvvm.read.ptx.sreg.clock()", "", "llvm.nvvm.read.ptx.sreg.clock is not"),
        ("call i32 @llvm.nvvm.mul24.i(i32 1, i32 1)", "", "llvm.nvvm.mul24.i is not supported"),
        ("call half @llvm.nvvm.f2f16.rn.relu(float 1.0)", "", "f2f16.rn.relu is not supported"),
        ('call void asm "exit;", ""()', "", 'inline assembly "exit;" is not supported'),
        ('call void asm "top: bra top;", ""()', "", 'assembly "top: bra top;" is not supported'),
        ("atomicrmw add ptr null, i32 1 monotonic", "", "atomics and fences are not supported"),
        ("call void @missing()", "declare void @missing()", "function missing is not defined"),
        ("", "@tile = addrspace(3) global i32 undef", "static shared memory, such as tile"),
    ],
)
def test_unsupported_code(simulate, body, prelude, message):
    with pytest.raises(Report, match=f"^cannot simulate the device code: .*{message}"):
        simulate(body, prelude=prelude)


def test_limits_of_a_launch(simulate):
    bound = '"nvvm.maxntid"="64"'
    assert simulate("call void @llvm.trap()", blocks=0, block_size=64, attributes=bound)
    for launch, message in [
        ({"kernel": "other"}, "has no kernel other"),
        ({"blocks": -1}, "cannot have -1 blocks"),
        ({"block_size": 0}, "cannot have 0 threads"),
        ({"block_size": 65, "attributes": bound}, "cannot have 65 threads"),
        ({"shared": 2**20}, "cannot have 1048576 bytes of shared memory"),
    ]:
        with pytest.raises(Report, match=message):
            simulate("", **launch)
