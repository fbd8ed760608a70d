"""Each instruction of the simulator, against values that NumPy computes."""

import math
from fractions import Fraction

import numpy as np
import pytest
from ml_dtypes import bfloat16
from numpy.testing import assert_allclose, assert_array_equal

from helpers.simulation import BARRIER, COMMIT, only_if, repeat, shared, wait
from refold._gpu import find_in_toolkit

LANES = np.arange(32)
TYPES = {
    np.dtype(name): llvm
    for name, llvm in [
        (np.float64, "double"),
        (np.float32, "float"),
        (np.float16, "half"),
        (bfloat16, "bfloat"),
        (np.int32, "i32"),
        (np.uint32, "i32"),
        (np.int64, "i64"),
        (np.uint64, "i64"),
    ]
}


def elementwise(simulate, text, dtype, *operands, prelude=""):
    """`text` computes %r from %x0, %x1 and so on, in one thread for each element."""
    body = ""
    for i, operand in enumerate(operands):
        body += f"""
          %p{i} = getelementptr {TYPES[operand.dtype]}, ptr %in{i}, i32 %t
          %x{i} = load {TYPES[operand.dtype]}, ptr %p{i}"""
    out = np.zeros(len(operands[0]), dtype)
    body += f"""
      {text}
      %q = getelementptr {TYPES[out.dtype]}, ptr %out, i32 %t
      store {TYPES[out.dtype]} %r, ptr %q"""
    simulate(
        body,
        {f"in{i}": x for i, x in enumerate(operands)},
        {"out": out},
        prelude,
        block_size=len(out),
    )
    return out


def intrinsic(simulate, name, dtype, *operands):
    arguments = ", ".join(f"{TYPES[x.dtype]} %x{i}" for i, x in enumerate(operands))
    text = f"%r = call {TYPES[np.dtype(dtype)]} @llvm.nvvm.{name}({arguments})"
    return elementwise(simulate, text, dtype, *operands)


def test_special_registers(simulate):
    names = ["tid.x", "ntid.x", "ctaid.x", "nctaid.x", "laneid", "warpsize", "tid.y", "nctaid.z"]
    body = "".join(
        f"""
          %v{i} = call i32 @llvm.nvvm.read.ptx.sreg.{name}()
          %p{i} = getelementptr [8 x i32], ptr %out, i32 %id, i32 {i}
          store i32 %v{i}, ptr %p{i}"""
        for i, name in enumerate(names)
    )
    out = np.zeros((6, 40, 8), np.int32)
    simulate(body, outputs={"out": out}, blocks=6, block_size=40)
    assert out.tolist() == [[[t, 40, b, 6, t % 32, 32, 0, 1] for t in range(40)] for b in range(6)]


@pytest.mark.parametrize(
    ("mode", "operand", "clamp", "source"),
    [
        ("bfly", 5, 31, LANES ^ 5),
        ("bfly", 16, 15, np.where(LANES < 16, LANES, LANES - 16)),
        ("down", 3, 31, np.where(LANES < 29, LANES + 3, LANES)),
        ("down", 1, 0x181F, np.where(LANES % 8 < 7, LANES + 1, LANES)),
        ("up", 2, 0, np.where(LANES >= 2, LANES - 2, LANES)),
        ("idx", 3, 0x181F, LANES // 8 * 8 + 3),
    ],
)
def test_shuffle(simulate, mode, operand, clamp, source):
    x = np.arange(64, dtype=np.float32) + 0.5
    text = f"%r = call float @llvm.nvvm.shfl.sync.{mode}.f32(i32 -1, float %x0, i32 {operand}, i32 {clamp})"
    assert_array_equal(elementwise(simulate, text, np.float32, x), x.reshape(2, 32)[:, source].flat)


def test_shuffle_says_whether_its_source_is_in_range(simulate):
    text = """
      %pair = call {i32, i1} @llvm.nvvm.shfl.sync.down.i32p(i32 -1, i32 %x0, i32 4, i32 31)
      %valid = extractvalue {i32, i1} %pair, 1
      %r = zext i1 %valid to i32"""
    assert_array_equal(elementwise(simulate, text, np.int32, np.int32(LANES)), LANES < 28)


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("count", [1, 2, 4])
def test_ldmatrix(simulate, count, transposed):
    data = np.arange(32 * 8, dtype=np.int16).reshape(32, 8)
    rows = np.random.default_rng(0).permutation(32).astype(np.int32)
    # The lanes beyond the last matrix give no address.
    rows[8 * count :] = 1000
    result = "i32" if count == 1 else "{" + ", ".join(["i32"] * count) + "}"
    out = np.zeros((32, count, 2), np.int16)
    body = f"""
      %from = getelementptr <8 x i16>, ptr %data, i32 %t
      %line = load <8 x i16>, ptr %from
      {shared("to", "<8 x i16>", "%t")}
      store <8 x i16> %line, ptr addrspace(3) %to
      {BARRIER}
      %at = getelementptr i32, ptr %rows, i32 %t
      %row = load i32, ptr %at
      {shared("p", "<8 x i16>", "%row")}
      %r = call {result} @llvm.nvvm.ldmatrix.sync.aligned.m8n8.x{count}{".trans" * transposed}.b16.p3(ptr addrspace(3) %p)
      %q = getelementptr {result}, ptr %out, i32 %t
      store {result} %r, ptr %q"""
    simulate(body, {"data": data, "rows": rows}, {"out": out}, shared=512)
    matrices = data[rows[: 8 * count]].reshape(count, 8, 8)
    if transposed:
        matrices = matrices.transpose(0, 2, 1)
    assert_array_equal(out.transpose(1, 0, 2).reshape(count, 8, 8), matrices)


def fragments(matrix, width):
    """Deals a matrix out in tiles of 8 rows, down first. Four lanes share each row of a tile."""
    rows, columns = matrix.shape
    tiles = matrix.reshape(rows // 8, 8, columns // (4 * width), 4, width)
    return tiles.transpose(1, 3, 2, 0, 4).reshape(32, -1)


@pytest.mark.parametrize(
    ("name", "dtype", "register"),
    [
        ("m16n8k16.row.col.f32.f32", np.float16, "<2 x half>"),
        ("m16n8k16.row.col.bf16", bfloat16, "i32"),
        ("m16n8k8.row.col.tf32", np.float32, "i32"),
    ],
)
def test_mma(simulate, name, dtype, register):
    width = 4 // np.dtype(dtype).itemsize
    rng = np.random.default_rng(0)
    a, b, c = (rng.integers(-99, 99, s) / 8 for s in [(16, 8 * width), (8 * width, 8), (16, 8)])
    # TF32 drops what this adds.
    noise = 1 + 2**-12 * (dtype is np.float32)
    inputs = {
        "a": fragments(a * noise, width).astype(dtype),
        "b": fragments(b.T * noise, width).astype(dtype),
        "c": fragments(c, 2).astype(np.float32),
    }
    body, operands = "", []
    for array, element, count in [("a", register, 4), ("b", register, 2), ("c", "float", 4)]:
        for i in range(count):
            body += f"""
              %{array}{i}.at = getelementptr [{count} x i32], ptr %{array}, i32 %t, i32 {i}
              %{array}{i} = load {element}, ptr %{array}{i}.at"""
            operands.append(f"{element} %{array}{i}")
    body += f"""
      %d = call {{float, float, float, float}} @llvm.nvvm.mma.{name}({", ".join(operands)})
      %q = getelementptr [4 x float], ptr %out, i32 %t
      store {{float, float, float, float}} %d, ptr %q"""
    out = np.zeros((32, 4), np.float32)
    assert simulate(body, inputs, {"out": out})["mma"] == 1
    assert_array_equal(out, fragments(a @ b + c, 2))


@pytest.mark.parametrize(("cache", "size"), [("ca", 4), ("ca", 8), ("ca", 16), ("cg", 16)])
@pytest.mark.parametrize("partial", [False, True])
def test_async_copy(simulate, cache, size, partial):
    data = np.random.default_rng(0).integers(1, 99, (32, size), np.int8)
    out = np.ones_like(data)
    line = f"<{size} x i8>"
    body = f"""
      %p = getelementptr {line}, ptr %data, i32 %t
      %from = addrspacecast ptr %p to ptr addrspace(1)
      {shared("to", line, "%t")}
      %size = urem i32 %t, {size + 1}
      call void @llvm.nvvm.cp.async.{cache}.shared.global.{size}{".s" * partial}(
          ptr addrspace(3) %to, ptr addrspace(1) %from {", i32 %size" * partial})
      {COMMIT}
      {wait(0)}
      %v = load {line}, ptr addrspace(3) %to
      %q = getelementptr {line}, ptr %out, i32 %t
      store {line} %v, ptr %q"""
    simulate(body, {"data": data}, {"out": out}, shared=32 * size)
    taken = LANES[:, None] % (size + 1) if partial else size
    assert_array_equal(out, np.where(np.arange(size) < taken, data, 0))


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.float16, bfloat16])
def test_each_block_finds_nan_in_shared_memory(simulate, dtype):
    out = np.zeros(96, dtype)
    element = TYPES[out.dtype]
    body = f"""
      {shared("p", element, "%t")}
      %v = load {element}, ptr addrspace(3) %p
      store {element} 0.0, ptr addrspace(3) %p
      %q = getelementptr {element}, ptr %out, i32 %id
      store {element} %v, ptr %q"""
    simulate(body, outputs={"out": out}, blocks=3, shared=256)
    assert all(math.isnan(x) for x in out.tolist())


@pytest.mark.parametrize("seed", range(3))
def test_tree_reduction(simulate, seed):
    x = np.arange(5 * 128, dtype=np.int32) ** 2
    step = f"""
      %other = add i32 %t, %half
      {shared("theirs", "i32", "%other")}
      %a = load i32, ptr addrspace(3) %mine
      %b = load i32, ptr addrspace(3) %theirs
      %sum = add i32 %a, %b
      store i32 %sum, ptr addrspace(3) %mine"""
    level = f"""
      {BARRIER}
      %half = lshr i32 64, %i
      %active = icmp ult i32 %t, %half
      {only_if("%active", step)}"""
    finish = """
      %generic = addrspacecast ptr addrspace(3) @shared to ptr
      %total = load i32, ptr %generic
      %q = getelementptr i32, ptr %out, i32 %block
      store i32 %total, ptr %q"""
    body = f"""
      %p = getelementptr i32, ptr %x, i32 %id
      %v = load i32, ptr %p
      {shared("mine", "i32", "%t")}
      store i32 %v, ptr addrspace(3) %mine
      {repeat("i", 7, level)}
      %leads = icmp eq i32 %t, 0
      {only_if("%leads", finish, "finish")}"""
    out = np.zeros(5, np.int32)
    counts = simulate(body, {"x": x}, {"out": out}, blocks=5, block_size=128, shared=512, seed=seed)
    assert_array_equal(out, x.reshape(5, 128).sum(1))
    assert counts["barriers"] == 35


def test_tables_and_local_memory(simulate):
    body = """
      %local = alloca [4 x i32]
      %table = addrspacecast ptr addrspace(1) @table to ptr
      call void @llvm.memcpy.p0.p0.i64(ptr align 4 %local, ptr align 4 %table, i64 16, i1 false)
      %p = getelementptr i32, ptr %local, i32 %t
      %v = load i32, ptr %p
      %q = getelementptr i32, ptr %out, i32 %t
      store i32 %v, ptr %q"""
    table = (
        "@table = internal addrspace(1) constant [4 x i32] [i32 2, i32 3, i32 5, i32 7], align 4"
    )
    out = np.zeros(4, np.int32)
    simulate(body, outputs={"out": out}, prelude=table, block_size=4)
    assert out.tolist() == [2, 3, 5, 7]


def test_division_does_not_trap(simulate):
    x, y = np.int32([7, -7, 1, -(2**31)]), np.int32([2, -1, 0, -1])
    assert elementwise(simulate, "%r = sdiv i32 %x0, %x1", np.int32, x, y)[:2].tolist() == [3, 7]


def rounded(exact, dtype, mode):
    nearest = dtype(float(exact))
    error = Fraction(float(nearest)) - exact
    down = np.nextafter(nearest, dtype(-np.inf)) if error > 0 else nearest
    up = np.nextafter(nearest, dtype(np.inf)) if error < 0 else nearest
    return {"rn": nearest, "rm": down, "rp": up, "rz": down if exact > 0 else up}[mode]


def root(x):
    return Fraction(math.isqrt(int(x * 4**200)), 2**200)


@pytest.mark.parametrize("mode", ["rn", "rz", "rm", "rp"])
@pytest.mark.parametrize(
    ("name", "source", "dtype", "function"),
    [
        ("add.{}.f", np.float32, np.float32, lambda x, y: x + y),
        ("mul.{}.d", np.float64, np.float64, lambda x, y: x * y),
        ("div.{}.f", np.float32, np.float32, lambda x, y: x / y),
        ("fma.{}.f", np.float32, np.float32, lambda x, y, z: x * y + z),
        ("rcp.{}.d", np.float64, np.float64, lambda x: 1 / x),
        ("sqrt.{}.f", np.float32, np.float32, root),
        ("d2f.{}", np.float64, np.float32, lambda x: x),
        ("i2f.{}", np.int32, np.float32, lambda x: x),
        ("ull2d.{}", np.uint64, np.float64, lambda x: x),
    ],
)
def test_rounding_modes(simulate, name, source, dtype, function, mode):
    rng = np.random.default_rng(0)
    shape = (function.__code__.co_argcount, 32)
    if np.issubdtype(source, np.integer):
        operands = rng.integers(np.iinfo(source).min, np.iinfo(source).max, shape, source)
    else:
        operands = rng.normal(size=shape).astype(source)
    if function is root:
        operands = abs(operands)
    expected = [rounded(function(*map(Fraction, x)), dtype, mode) for x in operands.T.tolist()]
    assert_array_equal(intrinsic(simulate, name.format(mode), dtype, *operands), expected)


@pytest.mark.parametrize(
    ("name", "function"),
    [
        ("ex2.approx.f32", np.exp2),
        ("lg2.approx.f", np.log2),
        ("rcp.approx.ftz.f", np.reciprocal),
        ("rsqrt.approx.f", lambda x: x**-0.5),
        ("sqrt.approx.f", np.sqrt),
        ("sin.approx.f", np.sin),
        ("cos.approx.f", np.cos),
    ],
)
def test_approximations(simulate, name, function):
    x = np.linspace(0.1, 9, 32, dtype=np.float32)
    assert_allclose(intrinsic(simulate, name, np.float32, x), function(np.float64(x)), rtol=2e-7)


f32, f64, nan = np.float32, np.float64, np.nan


@pytest.mark.parametrize(
    ("name", "operands", "expected"),
    [
        ("ex2.approx.f32", [f32([-130, -np.inf])], f32([2**-130, 0])),
        ("ex2.approx.ftz.f32", [f32([-130, -126])], f32([0, 2**-126])),
        ("mul.rn.ftz.f", [f32([-(2**-130), 3]), f32([2**20, 2])], f32([-0.0, 6])),
        ("saturate.f", [f32([-1, 0.25, 2, nan])], f32([0, 0.25, 1, 0])),
        ("round.f", [f32([0.5, 1.5, -2.5])], f32([0, 2, -2])),
        ("floor.d", [f64([-0.5, 1.5])], f64([-1, 1])),
        ("fmax.f", [f32([1, nan, 3]), f32([2, 2, nan])], f32([2, 2, 3])),
        ("fmin.d", [f64([1, nan]), f64([2, 2])], f64([1, 2])),
        ("f2i.rn", [f32([2.5, -3.5, 1e20, nan])], np.int32([2, -4, 2**31 - 1, 0])),
        ("f2ui.rp", [f32([2.1, -3])], np.uint32([3, 0])),
        ("d2ll.rm", [f64([-2.1, -1e30])], np.int64([-3, -(2**63)])),
        ("d2i.hi", [f64([1 + 2**-52])], np.int32([0x3FF00000])),
        ("d2i.lo", [f64([1 + 2**-52])], np.int32([1])),
        ("lohi.i2d", [np.int32([1]), np.int32([0x3FF00000])], f64([1 + 2**-52])),
        ("mulhi.i", [np.int32([-(2**30)]), np.int32([12])], np.int32([-3])),
        ("mulhi.ull", [np.uint64([2**63]), np.uint64([6])], np.uint64([3])),
        ("f2bf16.rn", [f32([1 + 3 * 2**-8, 2**-130])], f32([1 + 2**-6, 2**-130]).astype(bfloat16)),
        ("f2tf32.rna", [f32([1 + 2**-11, -1 - 2**-12])], f32([1 + 2**-10, -1]).view(np.int32)),
        ("f2tf32.rn", [f32([1 + 2**-11, 1 + 3 * 2**-11])], f32([1, 1 + 2**-9]).view(np.int32)),
    ],
)
def test_scalar_intrinsics(simulate, name, operands, expected):
    assert intrinsic(simulate, name, expected.dtype, *operands).tobytes() == expected.tobytes()


def test_inline_assembly_of_floats(simulate):
    text = '%r = call float asm "sub.rm.f32 $0, $2, $1;", "=f,f,f"(float %x0, float %x1)'
    assert elementwise(simulate, text, f32, f32([2**-30]), f32([1])) == 1 - 2**-24


def test_inline_assembly_carries(simulate):
    x, y = np.random.default_rng(0).integers(0, 2**64, (2, 32), np.uint64)
    text = """
      %r = call i64 asm "{ .reg .u32 a, b, c, d, e, f;
          mov.b64 {a, b}, $1;
          mov.b64 {c, d}, $2;
          mad.lo.cc.u32 e, a, b, c;
          madc.hi.u32 f, a, b, d;
          sub.cc.u32 e, e, a;
          subc.u32 f, f, 0;
          mov.b64 $0, {e, f}; }", "=l,l,l"(i64 %x0, i64 %x1)"""
    low, high = x % 2**32, x >> 32
    assert_array_equal(elementwise(simulate, text, np.uint64, x, y), low * high + y - low)


@pytest.mark.parametrize("dtype", [np.float16, bfloat16, np.float32])
def test_vectors_of_floats_through_a_loop(simulate, dtype):
    x = np.random.default_rng(0).normal(size=(32, 4)).astype(dtype)
    element = TYPES[x.dtype]
    vector = f"<4 x {element}>"
    body = f"""
      %p = getelementptr {vector}, ptr %x, i32 %t
      %v = load {vector}, ptr %p
      %lane = and i32 %t, 3
      %steps = add i32 %lane, 1
      {
        repeat(
            "i",
            "%steps",
            f'''
        %sum = phi {vector} [splat ({element} 0.5), %i.start], [%next, %i.latch]
        %turned = shufflevector {vector} %sum, {vector} poison, <4 x i32> <i32 1, i32 2, i32 3, i32 0>
        %next = fadd {vector} %turned, %v''',
        )
    }
      %own = extractelement {vector} %next, i32 %lane
      %last = extractelement {vector} %next, i32 3
      %less = fcmp olt {element} %own, %last
      %least = select i1 %less, {element} %own, {element} %last
      %r = insertelement {vector} %next, {element} %least, i32 0
      %q = getelementptr {vector}, ptr %out, i32 %t
      store {vector} %r, ptr %q"""
    out = np.zeros_like(x)
    simulate(body, {"x": x}, {"out": out})
    for t in range(32):
        expected = np.full(4, 0.5, dtype)
        for _ in range(t % 4 + 1):
            expected = np.roll(expected, -1) + x[t]
        expected[0] = min(expected[t % 4], expected[3])
        assert_array_equal(out[t], expected)


@pytest.mark.parametrize("dtype", [f32, f64])
@pytest.mark.parametrize("name", ["sin", "exp", "log", "tanh", "cbrt"])
def test_libdevice(simulate, llvm, name, dtype):
    libdevice = find_in_toolkit("nvvm/libdevice/libdevice.10.bc")
    simulate.steps = (
        [llvm / "bin/llvm-link", "--only-needed", "--internalize", "k.ll", libdevice, "-o", "k.bc"],
        [llvm / "bin/opt", "-O2", "-mcpu=sm_80", "-S", "k.bc", "-o", "k.ll"],
    )
    # The sine of a huge number takes a long path, through a table and inline assembly.
    x = np.geomspace(1e-3, 80 if name == "exp" else 1e30, 64).astype(dtype)
    element = TYPES[x.dtype]
    function = f"{element} @__nv_{name}{'f' * (dtype is f32)}"
    text, prelude = f"%r = call {function}({element} %x0)", f"declare {function}({element})"
    out = elementwise(simulate, text, dtype, x, prelude=prelude)
    assert_allclose(out, getattr(np, name)(f64(x)), rtol=4 * np.finfo(dtype).eps)
