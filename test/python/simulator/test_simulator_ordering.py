"""What mbarriers, named barriers and the other meetings of threads order, and how they stall."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from helpers.hopper import arrive, at, await_phase, by_warps, init, lines
from helpers.simulation import BARRIER, COMMIT, Report, by_thread, repeat, shared, wait

every_seed = pytest.mark.parametrize("seed", range(3))
WORD, FULL, EMPTY = 0, 512, 520
LAUNCH = {"block_size": 96, "shared": 528}
READ, WRITE = f"load i32, {at(WORD)}", f"store i32 1, {at(WORD)}"
RACE = "race in shared memory"


def named(action, name, threads):
    return f"call void @llvm.nvvm.barrier.cta.{action}.aligned.count(i32 {name}, i32 {threads})"


@every_seed
def test_an_arrival_releases_only_what_came_before_it(simulate, seed):
    def run(*producer, **flags):
        body = lines(
            init({FULL: 1}),
            by_thread(0, lines(*producer), "producer"),
            by_thread(40, lines(await_phase(FULL), READ), "consumer"),
        )
        return simulate(body, seed=seed, **LAUNCH, **flags)

    assert run(WRITE, arrive(FULL))["wait_sites"] == 1
    with pytest.raises(Report, match=RACE):
        run(arrive(FULL), WRITE)
    with pytest.raises(Report, match=RACE):
        run(WRITE, arrive(FULL), drop_wait=0)


@every_seed
def test_order_passes_through_a_third_thread(simulate, seed):
    body = lines(
        init({FULL: 1, EMPTY: 1}),
        by_thread(0, lines(WRITE, arrive(FULL)), "first"),
        by_thread(32, lines(await_phase(FULL), arrive(EMPTY)), "second"),
        by_thread(64, lines(await_phase(EMPTY), READ), "third"),
    )
    assert simulate(body, seed=seed, **LAUNCH)
    with pytest.raises(Report, match=RACE):
        simulate(body, seed=seed, drop_wait=0, **LAUNCH)


@every_seed
def test_a_write_must_follow_each_of_many_readers(simulate, seed):
    def run(silent):
        body = lines(
            init({EMPTY: 64 - (silent < 96)}),
            f"%speaks = icmp ne i32 %t, {silent}",
            by_warps(
                1,
                2,
                f"""{READ}
                call void asm sideeffect "@$0 mbarrier.arrive.shared::cta.b64 _, [$1];", "b,r"(
                    i1 %speaks, {at(EMPTY)})""",
                "readers",
            ),
            by_thread(0, lines(await_phase(EMPTY), WRITE), "writer"),
        )
        return simulate(body, seed=seed, **LAUNCH)

    assert run(silent=96)
    with pytest.raises(Report, match=f"{RACE}.* thread 50 "):
        run(silent=50)


@every_seed
def test_phases_alternate(simulate, seed):
    """One thread hands the numbers up to 9 to another, through one word."""
    produce = f"""
      %before = xor i32 %i, 1
      {await_phase(EMPTY, "%before")}
      store i32 %i, {at(WORD)}
      {arrive(FULL)}"""
    consume = f"""
      {await_phase(FULL, "%j")}
      %value = {READ}
      {arrive(EMPTY)}
      %to = getelementptr i32, ptr %out, i32 %j
      store i32 %value, ptr %to"""
    body = lines(
        init({FULL: 1, EMPTY: 1}),
        by_thread(0, repeat("i", 10, produce), "producer"),
        by_thread(64, repeat("j", 10, consume), "consumer"),
    )
    out = np.zeros(10, np.int32)
    simulate(body, outputs={"out": out}, seed=seed, **LAUNCH)
    assert_array_equal(out, range(10))


def test_a_wait_that_nothing_ends_is_a_deadlock(simulate):
    def run(count):
        body = lines(init({FULL: count}), arrive(FULL), await_phase(FULL), BARRIER)
        return simulate(body, **LAUNCH)

    assert run(96)
    with pytest.raises(Report, match=r"deadlock: in wait 0, .* byte 512, .* 96 of 97 arrivals"):
        run(97)


INVALIDATE = f"call void @llvm.nvvm.mbarrier.inval.shared({at(FULL)})"
TWO_ARRIVALS = f"call i64 @llvm.nvvm.mbarrier.arrive.scope.cta.space.cta({at(FULL)}, i32 2)"


@pytest.mark.parametrize(
    ("counts", "misuse", "message"),
    [
        ({EMPTY: 1}, "", "no mbarrier.init is ordered before"),
        ({FULL: 1}, INVALIDATE, "no mbarrier.init is ordered before"),
        ({FULL: 1}, f"store i8 0, {at(FULL + 7)}", "has been overwritten"),
        ({FULL: 1}, TWO_ARRIVALS, "gets 2 more arrivals, but its phase 0 has had 0 of 1"),
        ({FULL: 1}, arrive(FULL, 2**20), "expects 1048576 bytes"),
        ({FULL: 0}, "", "count of 0"),
        ({FULL + 4: 1}, "", "needs an alignment of 8"),
    ],
)
def test_misuse_of_an_mbarrier(simulate, counts, misuse, message):
    with pytest.raises(Report, match=message):
        simulate(init(counts) + by_thread(5, lines(misuse, arrive(FULL)), "user"), **LAUNCH)


@every_seed
def test_an_mbarrier_needs_a_barrier_after_its_init(simulate, seed):
    body = init({FULL: 1}) + by_thread(40, arrive(FULL), "user")
    assert simulate(body, seed=seed, **LAUNCH)
    with pytest.raises(Report, match=r"no mbarrier\.init is ordered before"):
        simulate(body, seed=seed, drop_barrier=0, **LAUNCH)


@pytest.mark.parametrize("counts_itself", [True, False])
def test_copies_complete_on_an_mbarrier(simulate, counts_itself):
    suffix = "noinc.shared" if counts_itself else "shared"
    fetch = f"""
      %source = getelementptr i32, ptr %x, i32 %t
      %from = addrspacecast ptr %source to ptr addrspace(1)
      {shared("to", "i32", "%t")}
      call void @llvm.nvvm.cp.async.ca.shared.global.4(ptr addrspace(3) %to, ptr addrspace(1) %from)
      call void @llvm.nvvm.cp.async.mbarrier.arrive.{suffix}({at(FULL)})
      {"" if counts_itself else arrive(FULL)}
      {COMMIT}
      {wait(0)}
      load i32, ptr addrspace(3) %to"""
    use = lines(await_phase(FULL), f"%last = load i32, {at(124)}", "store i32 %last, ptr %out")
    body = init({FULL: 32}) + by_warps(0, 0, fetch, "fetch") + by_thread(64, use, "use")
    arrays = {"x": np.arange(32, dtype=np.int32)}, {"out": np.zeros(1, np.int32)}
    simulate(body, *arrays, **LAUNCH)
    assert arrays[1]["out"] == 31
    for dropped in range(2):
        with pytest.raises(Report, match=RACE):
            simulate(body, *arrays, drop_wait=dropped, **LAUNCH)


@every_seed
def test_a_named_barrier_orders_only_its_threads(simulate, seed):
    def run(reader):
        body = lines(
            by_thread(0, WRITE, "write"),
            by_warps(0, 1, named("sync", 1, 64), "meet"),
            by_thread(reader, READ, "read"),
        )
        return simulate(body, seed=seed, **LAUNCH)

    assert run(63)["barriers"] == 1
    with pytest.raises(Report, match=RACE):
        run(64)


@every_seed
def test_an_arrival_at_a_named_barrier_does_not_wait(simulate, seed):
    def run(writer, reader):
        body = lines(
            by_thread(writer, WRITE, "write"),
            by_warps(0, 0, named("arrive", 1, 64), "arrive"),
            by_warps(1, 1, named("sync", 1, 64), "meet"),
            by_thread(reader, READ, "read"),
        )
        return simulate(body, seed=seed, **LAUNCH)

    assert run(0, 32)["barrier_sites"] == 2
    with pytest.raises(Report, match=RACE):
        run(32, 0)


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        ((1, 96), (1, 96), "deadlock: in barrier 0, thread 0 waits for 96 threads, and 64 have"),
        ((1, 64), (2, 64), "deadlock: in barrier 0, thread 0 waits for 64 threads, and 32 have"),
        ((1, 64), (1, 96), "bad barrier: .* and an earlier one"),
        ((1, 48), (1, 48), "bad barrier: .* not whole warps"),
        ((16, 64), (16, 64), "bad barrier: .* the name 16"),
    ],
)
def test_misuse_of_a_named_barrier(simulate, first, second, message):
    body = by_warps(0, 0, named("sync", *first), "a") + by_warps(1, 1, named("sync", *second), "b")
    with pytest.raises(Report, match=message):
        simulate(body, **LAUNCH)


def test_a_warp_barrier_orders_its_lanes(simulate):
    def run(reader):
        meet = "call void @llvm.nvvm.bar.warp.sync(i32 -1)"
        return simulate(
            lines(by_thread(0, WRITE, "write"), meet, by_thread(reader, READ, "read")), **LAUNCH
        )

    assert run(31)
    with pytest.raises(Report, match=RACE):
        run(32)


ELECT = "%pair = call {i32, i1} @llvm.nvvm.elect.sync(i32 -1)"


def test_each_warp_elects_one_lane(simulate):
    body = f"""
      {ELECT}
      %elected = extractvalue {{i32, i1}} %pair, 1
      %word = zext i1 %elected to i32
      %to = getelementptr i32, ptr %out, i32 %t
      store i32 %word, ptr %to"""
    out = np.zeros((3, 32), np.int32)
    simulate(body, outputs={"out": out}, **LAUNCH)
    assert_array_equal(out.sum(1), 1)
    with pytest.raises(Report, match="divergent warp: thread 0 waits at elect 0"):
        simulate(by_thread(0, ELECT, "alone"), **LAUNCH)


def set_registers(direction, count):
    return f"call void @llvm.nvvm.setmaxnreg.{direction}.sync.aligned.u32(i32 {count})"


def share_registers(simulate, low, high, last_producer=3, **flags):
    """Each of the 384 threads starts with 168 registers."""
    body = by_warps(0, last_producer, set_registers("dec", low), "producer")
    body += by_warps(4, 11, set_registers("inc", high), "consumers")
    return simulate(body, block_size=384, attributes='"nvvm.maxntid"="384"', **flags)


@every_seed
def test_warpgroups_trade_registers(simulate, seed):
    assert share_registers(simulate, 40, 232, seed=seed)
    with pytest.raises(Report, match=r"deadlock: .* 240 registers, and the block can give it 224"):
        share_registers(simulate, 40, 240, seed=seed)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((40, 232, 0), "divergent warpgroup: thread 0 waits at setmaxnreg 0, but thread 32"),
        ((176, 168), "falls from 168 to 176"),
        ((40, 160), "rises from 168 to 160"),
    ],
)
def test_misuse_of_setmaxnreg(simulate, arguments, message):
    with pytest.raises(Report, match=message):
        share_registers(simulate, *arguments)
