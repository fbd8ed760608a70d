"""The values of `wgmma` and `stmatrix`, and the rules for the registers and tiles of a `wgmma`."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from helpers.hopper import PROXY_FENCE, at, by_warps, lines, swizzle
from helpers.simulation import BARRIER, COMMIT, Report, by_thread, repeat, shared, wait

FENCE = "call void @llvm.nvvm.wgmma.fence.sync.aligned()"
GROUP = "call void @llvm.nvvm.wgmma.commit_group.sync.aligned()"
B_START = 8192
LAUNCH = {"block_size": 128, "shared": 16384}
THREADS = np.arange(128)[:, None]


def await_groups(pending=0):
    return f"call void @llvm.nvvm.wgmma.wait_group.sync.aligned(i64 {pending})"


FINISH = lines(GROUP, await_groups())


def descriptor(start, leading=0, stride=0, span=0):
    mode = {0: 0, 128: 1, 64: 2, 32: 3}[span]
    return f"i64 {start >> 4 | leading >> 4 << 16 | stride >> 4 << 32 | mode << 62}"


def wgmma(name, d=("0.0",) * 4, a=None, b=None, flags="1, 1, 1, 0, 0"):
    """Defines %name.0, %name.1 and so on. `a` is a descriptor, or a list of four words."""
    count, a = len(d), a or descriptor(0)
    inputs = (
        [*a, b or descriptor(B_START)] if isinstance(a, list) else [a, b or descriptor(B_START)]
    )

    def operands(first, number):
        return ", ".join(f"${first + i}" for i in range(number))

    text = f"""wgmma.mma_async.sync.aligned.m64n{2 * count}k16.f32.f16.f16 {{{operands(0, count)}}},
        {operands(2 * count, len(inputs))}, {flags};""".replace("\n", "")
    constraints = ["=f"] * count + list(map(str, range(count)))
    constraints += ["l" if operand.startswith("i64") else "r" for operand in inputs]
    struct = f"{{{', '.join(['float'] * count)}}}"
    return lines(
        f'%{name} = call {struct} asm sideeffect "{text}", "{",".join(constraints)}"(',
        ", ".join([f"float {value}" for value in d] + inputs) + ")",
        *(f"%{name}.{i} = extractvalue {struct} %{name}, {i}" for i in range(count)),
    )


def results(name, count=4):
    return [f"%{name}.{i}" for i in range(count)]


def lay_out(image, start, matrix, span):
    """Puts the lines of a matrix of halves into `image`, and returns the two offsets.

    Eight lines of one span follow each other. Then comes the next span, and last the next lines.
    """
    width = span or 16
    line, byte = np.indices(matrix.shape) * np.array([1, 2])[:, None, None]
    along, across = 8 * width, 8 * width * -(-matrix[0].nbytes // width)
    offsets = line // 8 * across + byte // width * along + line % 8 * width + byte % width
    image[swizzle(start + offsets, span) // 2] = matrix
    return along, across


def place(image, start, matrix, span, transposed):
    """`matrix` has K as its second axis. Returns its descriptor."""
    along, across = lay_out(image, start, matrix.T if transposed else matrix, span)
    leading, stride = (across, along) if transposed and not span else (along, across)
    return descriptor(start, leading, stride, span)


def fill_shared():
    body = f"""
      %chunk = add i32 %t, %first
      %source = getelementptr i128, ptr %image, i32 %chunk
      {shared("target", "i128", "%chunk")}
      %bits = load i128, ptr %source, align 16
      store i128 %bits, ptr addrspace(3) %target, align 16"""
    return lines(repeat("i", 8, "%first = mul i32 %i, 128" + body), PROXY_FENCE, BARRIER)


def multiply(simulate, columns, span=0, transposed=False, in_registers=False, scales="1, 1, 1"):
    """Returns A @ B from NumPy, and what a wgmma makes of accumulators that hold 100."""
    random = np.random.default_rng(0)
    a, b = (np.float16(random.integers(-8, 8, (size, 16))) for size in (64, columns))
    image = np.zeros(8192, np.float16)
    rows = THREADS // 32 * 16 + THREADS % 32 // 4
    index = np.arange(8)
    fragments = a[rows + index // 2 % 2 * 8, THREADS % 4 * 2 + index % 2 + index // 4 * 8]
    body = fill_shared()
    for word in range(4):
        body += f"""
          %at{word} = getelementptr [4 x i32], ptr %fragments, i32 %t, i32 {word}
          %a{word} = load i32, ptr %at{word}\n"""

    words = [f"i32 %a{word}" for word in range(4)]
    left = words if in_registers else place(image, 0, a, span, transposed)
    flags = scales + f", {int(transposed)}" * (1 if in_registers else 2)
    right = place(image, B_START, b, span, transposed)
    body += lines(FENCE, wgmma("d", ["100.0"] * (columns // 2), left, right, flags), FINISH)
    for i in range(columns // 2):
        body += f"""
          %to{i} = getelementptr [{columns // 2} x float], ptr %out, i32 %t, i32 {i}
          store float %d.{i}, ptr %to{i}"""
    out = np.zeros((128, columns // 2), np.float32)
    counts = simulate(body, {"image": image, "fragments": fragments}, {"out": out}, **LAUNCH)
    assert counts["wgmma"] == 1

    index, d = np.arange(columns // 2), np.zeros((64, columns), np.float32)
    d[rows + index // 2 % 2 * 8, index // 4 * 8 + THREADS % 4 * 2 + index % 2] = out
    return np.float32(a) @ np.float32(b).T, d


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize(("span", "columns"), [(0, 24), (32, 40), (64, 64), (128, 56)])
def test_layouts_in_shared_memory(simulate, span, columns, transposed):
    product, d = multiply(simulate, columns, span, transposed)
    assert_array_equal(d, 100 + product)


def test_a_in_registers(simulate):
    product, d = multiply(simulate, 8, in_registers=True)
    assert_array_equal(d, 100 + product)


@pytest.mark.parametrize(
    ("scales", "start", "sign"), [("0, 1, 1", 0, 1), ("1, -1, 1", 100, -1), ("1, -1, -1", 100, 1)]
)
def test_scales(simulate, scales, start, sign):
    product, d = multiply(simulate, 8, scales=scales)
    assert_array_equal(d, start + sign * product)


@pytest.mark.parametrize("transposed", [False, True])
def test_stmatrix(simulate, transposed):
    body = f"""
      %mine = getelementptr [2 x i32], ptr %x, i32 %t
      %second = getelementptr i32, ptr %mine, i32 1
      %r0 = load i32, ptr %mine
      %r1 = load i32, ptr %second
      {shared("row", "i128", "%t")}
      call void @llvm.nvvm.stmatrix.sync.aligned.m8n8.x2{".trans" * transposed}.b16.p3(
          ptr addrspace(3) %row, i32 %r0, i32 %r1)
      {BARRIER}
      {shared("from", "i64", "%t")}
      %to = getelementptr i64, ptr %out, i32 %t
      %bits = load i64, ptr addrspace(3) %from
      store i64 %bits, ptr %to"""
    x, out = np.arange(128, dtype=np.int16).reshape(8, 4, 2, 2), np.zeros((2, 8, 8), np.int16)
    assert simulate(body, {"x": x}, {"out": out}, shared=256)["stmatrix"] == 1
    matrices = x.transpose(2, 0, 1, 3).reshape(2, 8, 8)
    assert_array_equal(out, matrices.mT if transposed else matrices)


def run(simulate, *parts, **flags):
    return simulate(lines(*parts), {"x": np.zeros(4, np.int32)}, **LAUNCH | flags)


IN_FLIGHT = "register in flight: thread .* uses an accumulator of wgmma"


@pytest.mark.parametrize(("pending", "finished"), [(0, 2), (1, 1), (2, 0)])
def test_a_wait_covers_older_groups(simulate, pending, finished):
    # The last wgmma is in no group.
    start = [FENCE, wgmma("d0"), GROUP, wgmma("d1"), GROUP, wgmma("d2"), await_groups(pending)]
    for number in range(3):
        body = [*start, f"fneg float %d{number}.3", FINISH]
        if number < finished:
            assert run(simulate, *body)
        else:
            with pytest.raises(Report, match=f"{IN_FLIGHT} {number}"):
                run(simulate, *body)


def loop(*parts):
    """Runs twice. %c.0 to %c.3 start as zeros, and are then the results of the wgmma %d."""
    phis = [f"%c.{i} = phi float [0.0, %i.start], [%d.{i}, %i.latch]" for i in range(4)]
    return repeat("i", 2, lines(*phis, *parts))


def test_accumulators_stay_in_flight_around_a_loop(simulate):
    step = [FENCE, wgmma("d", results("c")), GROUP, await_groups(1)]
    assert run(simulate, loop(*step), await_groups(), "fneg float %d.0")["wgmma"] == 2
    with pytest.raises(Report, match=IN_FLIGHT):
        run(simulate, loop("fmul float %c.2, 2.0", *step), await_groups())


def test_a_is_not_changed_in_flight(simulate):
    def attempt(pending, word):
        product = wgmma("d", results("c"), [f"i32 {word}"] * 4, flags="1, 1, 1, 0")
        step = ["%a = add i32 %i, %t", FENCE, product, GROUP, await_groups(pending)]
        return run(simulate, loop(*step), await_groups())

    assert attempt(0, "%a")
    assert attempt(1, "%t")
    with pytest.raises(Report, match="changes the A operand of wgmma 0 before the wait"):
        attempt(1, "%a")


def test_the_first_wgmma_needs_a_fence(simulate):
    assert run(simulate, FENCE, wgmma("d"), FINISH)["wait_sites"] == 2
    with pytest.raises(Report, match=r"missing wgmma\.fence: none comes before wgmma 0"):
        run(simulate, FENCE, wgmma("d"), FINISH, drop_wait=0)


@pytest.mark.parametrize(
    ("touch", "second"),
    [
        ("%new = sitofp i32 %t to float", wgmma("e", ["%new", *results("d")[1:]])),
        ("%new = add i32 %t, 1", wgmma("e", a=["i32 %new"] * 4, flags="1, 1, 1, 0")),
        ("fneg float %d.0", wgmma("e", results("d"))),
    ],
    ids=["written accumulator", "written A", "read accumulator"],
)
def test_a_touched_register_needs_another_fence(simulate, touch, second):
    first = lines(FENCE, wgmma("d"), FINISH)
    assert run(simulate, first, touch, FENCE, second, FINISH)
    with pytest.raises(Report, match=r"missing wgmma\.fence: a register of wgmma 1 was touched"):
        run(simulate, first, FENCE, touch, second, FINISH)


@pytest.mark.parametrize("byte", [0, B_START + 124], ids=["A", "B"])
def test_a_tile_is_not_overwritten_in_flight(simulate, byte):
    write = by_thread(70, f"store i32 1, {at(byte)}", "write")
    assert run(simulate, FENCE, wgmma("d"), FINISH, write)
    with pytest.raises(Report, match=f"a wgmma of warpgroup 0 read byte {byte} with no wait"):
        run(simulate, FENCE, wgmma("d"), BARRIER, write, FINISH)


def test_a_wait_says_nothing_of_another_warpgroup(simulate):
    body = [FENCE, wgmma("d"), FINISH, BARRIER, by_thread(0, f"store i32 1, {at(0)}", "write")]
    assert run(simulate, *body, block_size=256)
    with pytest.raises(Report, match="race in shared memory"):
        run(simulate, *body, block_size=256, drop_barrier=0)


COPY = f"""
  %from = addrspacecast ptr %x to ptr addrspace(1)
  call void @llvm.nvvm.cp.async.cg.shared.global.16({at(0)}, ptr addrspace(1) %from)
  {COMMIT}
  {wait(0)}"""


@pytest.mark.parametrize("write", [f"store i32 1, {at(0)}", COPY], ids=["store", "cp.async"])
def test_a_tile_needs_a_proxy_fence_and_a_barrier(simulate, write):
    def attempt(*between):
        return run(simulate, by_thread(70, write, "write"), *between, FENCE, wgmma("d"), FINISH)

    assert attempt(PROXY_FENCE, BARRIER)
    with pytest.raises(Report, match=r"missing proxy fence: in wgmma 0, .* thread 70 wrote byte 0"):
        attempt(BARRIER)
    with pytest.raises(Report, match="race in shared memory: in wgmma 0"):
        attempt(PROXY_FENCE)


def test_a_swizzled_tile_is_aligned(simulate):
    def attempt(start):
        return run(simulate, FENCE, wgmma("d", a=descriptor(start, span=128)), FINISH)

    assert attempt(1024 + 96)
    with pytest.raises(Report, match=r"misaligned tile: .* byte 512 .* alignment of 1024"):
        attempt(512)


def test_exit_with_a_wgmma_in_flight(simulate):
    with pytest.raises(Report, match="no thread has waited for a wgmma of warpgroup 0"):
        run(simulate, FENCE, wgmma("d"), GROUP)


def test_a_warpgroup_is_four_aligned_warps(simulate):
    assert run(simulate, by_warps(4, 7, FENCE, "some"), block_size=256)
    with pytest.raises(Report, match=r"divergent warpgroup: thread 32 .* thread 0 has exited"):
        run(simulate, by_warps(1, 4, FENCE, "some"), block_size=256)
    with pytest.raises(Report, match="threads 0 and 1 give different descriptors"):
        run(simulate, "%own = zext i32 %t to i64", FENCE, wgmma("d", a="i64 %own"), FINISH)
