"""Tensor maps, and the copies that use them."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from helpers.hopper import PROXY_FENCE, arrive, at, await_phase, init, lines, swizzle
from helpers.simulation import BARRIER, Report, Simulator, TensorMap, by_thread, repeat, shared

FULL, EMPTY = 8192, 8200
LAUNCH = {"block_size": 64, "shared": 8208}
COMMIT = "call void @llvm.nvvm.cp.async.bulk.commit.group()"


def coordinates(corner):
    return ", ".join(f"i32 {index}" for index in corner[::-1])


def load(corner=(0, 0), tile=0):
    return f"""call void @llvm.nvvm.cp.async.bulk.tensor.g2s.cta.tile.{len(corner)}d(
        {at(tile)}, {at(FULL)}, ptr %x, {coordinates(corner)}, i64 0, i1 false)"""


def store(corner=(0, 0)):
    return f"""call void @llvm.nvvm.cp.async.bulk.tensor.s2g.tile.{len(corner)}d(
        {at(0)}, ptr %y, {coordinates(corner)}, i64 0, i1 false)"""


def await_stores(groups=0, suffix=".read"):
    return f"call void @llvm.nvvm.cp.async.bulk.wait.group{suffix}(i32 {groups})"


def numbered(*shape):
    return np.arange(1, np.prod(shape) + 1, dtype=np.int32).reshape(shape)


def copy_words(count, to, source):
    """Between the start of shared memory and an array. `to` and `source` say which is which."""
    body = f"""
      {shared("tile", "i32", "%i")}
      %array = getelementptr i32, ptr %words, i32 %i
      %word = load i32, {source}
      store i32 %word, {to}"""
    return repeat("i", count, body)


TILE, ARRAY = "ptr addrspace(3) %tile", "ptr %array"
BOXES = pytest.mark.parametrize(
    ("shape", "box", "corner", "span"),
    [
        ((10,), (8,), (4,), 0),
        ((20, 12), (16, 8), (8, 8), 32),
        ((20, 32), (16, 16), (3, 4), 64),
        ((3, 9, 40), (2, 8, 32), (1, 2, 12), 128),
        ((3, 3, 4, 8), (2, 2, 3, 4), (2, 0, 2, 4), 0),
        ((2, 3, 2, 3, 4), (2, 2, 1, 2, 8), (0, 2, 1, 1, 0), 0),
    ],
)


def window(corner, box):
    return tuple(slice(start, start + extent) for start, extent in zip(corner, box, strict=True))


def find_words(box, span):
    """Where the elements of a box lie in shared memory."""
    return (swizzle(4 * np.arange(np.prod(box)), span) // 4).reshape(box)


@BOXES
@pytest.mark.parametrize("shift", [0, -8], ids=["over the end", "before the start"])
def test_a_load_fills_with_zeros(simulate, shape, box, corner, span, shift):
    x, words = numbered(*shape), np.zeros(np.prod(box), np.int32)
    corner = (*corner[:-1], corner[-1] + shift)
    copy = [arrive(FULL, words.nbytes), load(corner), await_phase(FULL)]
    body = init({FULL: 1}) + by_thread(0, lines(*copy, copy_words(words.size, ARRAY, TILE)), "one")
    counts = simulate(body, {"x": TensorMap(x, box, span)}, {"words": words}, **LAUNCH)

    padded = np.pad(x, [(0, 2)] * (x.ndim - 2) + [(0, 8)] * (x.ndim > 1) + [(8, 8)])
    expected = padded[window((*corner[:-1], corner[-1] + 8), box)]
    assert_array_equal(words[find_words(box, span)], expected)
    assert counts["tensor_loads"] == 1
    assert counts["global_reads"]["requested_bytes"] == 4 * np.count_nonzero(expected)


@BOXES
def test_a_store_is_clipped(simulate, shape, box, corner, span):
    y, words = np.zeros(shape, np.int32), numbered(np.prod(box))
    steps = [copy_words(words.size, TILE, ARRAY), PROXY_FENCE, store(corner), COMMIT]
    body = by_thread(0, lines(*steps, await_stores()), "one")
    counts = simulate(body, {"words": words}, {"y": TensorMap(y, box, span)}, **LAUNCH)

    expected = np.zeros(np.add(shape, box), np.int32)
    expected[window(corner, box)] = words[find_words(box, span)]
    assert_array_equal(y, expected[window([0] * y.ndim, shape)])
    assert counts["tensor_stores"] == 1
    assert counts["global_writes"]["requested_bytes"] == 4 * np.count_nonzero(y)


def square(**options):
    """Its box has 512 bytes."""
    return TensorMap(numbered(32, 32), (16, 8), **options)


def run(simulate, *parts, x=None, **flags):
    body = init({FULL: 1, EMPTY: 1}) + lines(*parts)
    return simulate(body, {"x": x or square()}, {"y": square()}, **LAUNCH, **flags)


def fetch(*steps):
    return by_thread(0, lines(*steps), "fetch")


def use(*steps):
    return by_thread(40, lines(*steps), "use")


READ, WRITE = f"load i32, {at(508)}", f"store i32 1, {at(508)}"
every_seed = pytest.mark.parametrize("seed", range(3))


@pytest.mark.parametrize(("column", "sectors"), [(0, 16), (4, 32)])
def test_sectors_of_a_copy(simulate, column, sectors):
    counts = run(simulate, fetch(arrive(FULL, 512), load((0, column)), await_phase(FULL)))
    assert counts["global_reads"]["bytes"] == 32 * sectors


@every_seed
def test_a_tile_is_read_after_its_wait(simulate, seed):
    start = fetch(arrive(FULL, 512), load())
    assert run(simulate, start, use(await_phase(FULL), READ), seed=seed)
    with pytest.raises(Report, match="race in shared memory"):
        run(simulate, start, use(READ, await_phase(FULL)), seed=seed)


def test_a_copy_names_itself_in_a_race(simulate):
    with pytest.raises(Report, match="a tensor load on the mbarrier at byte 8192 wrote byte 508"):
        run(simulate, fetch(arrive(FULL, 512), load(), READ))


@every_seed
def test_a_stage_is_refilled_after_its_release(simulate, seed):
    fill = lines(arrive(FULL, 512), load())
    producer = fetch(fill, await_phase(EMPTY), fill)
    first, second = await_phase(FULL), await_phase(FULL, 1)
    assert run(simulate, producer, use(first, READ, arrive(EMPTY), second), seed=seed)
    with pytest.raises(Report, match="race in shared memory"):
        run(simulate, producer, use(first, arrive(EMPTY), READ, second), seed=seed)


def test_a_phase_is_awaited_before_the_next(simulate):
    with pytest.raises(Report, match="no thread has waited for the copies of its phase 0"):
        run(simulate, fetch(arrive(FULL, 512), load(), arrive(FULL, 512)))


@pytest.mark.parametrize(
    ("expected", "message"),
    [
        (1040, "deadlock: .* copies of 1024 bytes where 1040 are expected"),
        (1008, "bad mbarrier: .* copies of 1024 bytes where 1008 are expected"),
        (512, "no thread has waited for the copies of its phase 0"),
    ],
)
def test_expected_bytes(simulate, expected, message):
    def copy_two(count):
        return run(
            simulate, fetch(arrive(FULL, count), load(), load(tile=512)), use(await_phase(FULL))
        )

    assert copy_two(1024)
    with pytest.raises(Report, match=message):
        copy_two(expected)


@pytest.mark.parametrize(
    ("copy", "span", "message"),
    [
        (load(tile=64), 0, "misaligned tile: .* byte 64 .* alignment of 128"),
        (load(tile=128), 32, "misaligned tile: .* byte 128 .* alignment of 256"),
        (load((0, 2)), 0, "misaligned tile: .* element 2 of a row"),
        (load(tile=8320), 0, "access out of bounds"),
        (load((0,)), 0, "no map of rank 1"),
        (load(), 64, "narrower than its swizzle"),
        (store((-1, 0)), 0, "starts at the coordinate -1"),
    ],
    ids=lambda value: value[:16] if isinstance(value, str) else None,
)
def test_misplaced_copy(simulate, copy, span, message):
    with pytest.raises(Report, match=message):
        run(simulate, fetch(arrive(FULL, 512), copy, await_phase(FULL)), x=square(swizzle=span))


def test_a_map_may_not_reach_past_its_buffer(simulate):
    longer = square(changes={"extents": [32, 33]})
    with pytest.raises(Report, match=r"out of bounds: in tensor copy 0.* byte 4096 of x"):
        run(simulate, fetch(arrive(FULL, 512), load((17, 0)), await_phase(FULL)), x=longer)


@pytest.mark.parametrize(
    ("steps", "work"),
    [
        ([arrive(FULL, 512), load()], "a tensor load"),
        ([store(), COMMIT, await_stores(1)], "a tensor store"),
        ([store(), await_stores()], "a tensor store"),
    ],
    ids=["load", "store", "store in no group"],
)
def test_exit_with_a_copy_in_flight(simulate, steps, work):
    with pytest.raises(Report, match=f"exit with work in flight: no thread has waited for {work}"):
        run(simulate, fetch(*steps))


@every_seed
def test_a_proxy_fence_lies_between_a_write_and_a_store(simulate, seed):
    def attempt(before, after):
        copy = fetch(*after, store(), COMMIT, await_stores())
        return run(simulate, use(*before), BARRIER, copy, seed=seed)

    assert attempt([WRITE, PROXY_FENCE], [])
    assert attempt([WRITE], [PROXY_FENCE])
    with pytest.raises(Report, match=r"missing proxy fence: .* thread 40 wrote byte 508"):
        attempt([PROXY_FENCE, WRITE], [])


def test_a_tile_is_reused_after_its_store(simulate):
    assert run(simulate, fetch(store(), COMMIT, await_stores(), WRITE))
    with pytest.raises(Report, match="a tensor store of thread 0 read byte 508 with no wait"):
        run(simulate, fetch(store(), COMMIT, WRITE, await_stores()))


def test_a_wait_for_reads_does_not_cover_the_writes(simulate):
    def store_twice(suffix):
        return run(simulate, fetch(*[store(), COMMIT, await_stores(0, suffix)] * 2))

    assert store_twice("")
    with pytest.raises(Report, match="race in global memory"):
        store_twice(".read")


@pytest.mark.parametrize("lost", ['"nvvm.grid_constant"', "align 64"])
def test_a_map_is_an_aligned_grid_constant(simulate, lost):
    without = Simulator(simulate.tool, simulate.folder, [["sed", "-i", f"s/{lost}//g", "k.ll"]])
    with pytest.raises(Report, match="be a grid constant with an alignment of 64"):
        run(without, fetch(load()))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"element": 3}, "an element has 3 bytes"),
        ({"extents": []}, "the rank is 0"),
        ({"extents": [4] * 6}, "the rank is 6"),
        ({"offset": 8}, "the tensor is not aligned to 16 bytes"),
        ({"extents": [32, 0]}, "axis 1 has the extent 0"),
        ({"extents": [2**32 + 1, 1]}, "axis 0 has the extent 4294967297"),
        ({"strides": [136]}, "axis 1 has a stride of 136 bytes"),
        ({"strides": [2**40]}, "axis 1 has a stride of 1099511627776 bytes"),
        ({"box": [8, 257]}, "the box has the extent 257 on axis 1"),
        ({"box": [0, 8]}, "the box has the extent 0 on axis 0"),
        ({"box": [6, 8]}, "a row of the box has 24 bytes, which is not a multiple of 16"),
        ({"swizzle": 16}, "the swizzle has 16 bytes"),
        ({"box": [12, 8], "swizzle": 32}, "a row .* 48 bytes, which is more than the swizzle's 32"),
    ],
)
def test_maps_that_the_driver_rejects(simulate, changes, message):
    with pytest.raises(Report, match=f"^invalid tensor map: {message}"):
        run(simulate, x=square(changes=changes))


def test_the_largest_map(simulate):
    limits = {"extents": [2**32, 2**32], "strides": [2**40 - 16], "box": [256, 256]}
    assert run(simulate, x=square(changes=limits))
