"""Tiling, fusion and threads, on each shape of machine."""

import re
import subprocess

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import refold
from cases.attention import DYNAMIC, KEYS, QUERIES, VARIANTS, attend, soft_cap
from cases.imports import CASES, layer_norm
from helpers.arrays import as_tuple, assert_same_bits, bfloat16, random
from helpers.fusion import assert_flash
from helpers.programs import each, lower, traced

pytestmark = pytest.mark.every_target

AVX512 = {"vector-bits": 512, "vector-registers": 32}
NEON = {"vector-bits": 128, "vector-registers": 32}
TINY_CACHES = {"l1-bytes": 4096, "l2-bytes": 32768}

LARGE = {
    "matmul": traced(jnp.matmul, (263, 1031), (1031, 521)),
    "matmul-transposed": traced(lambda a, b: a.T @ b.T, (521, 131), (263, 521)),
    "matmul-f64": traced(jnp.matmul, (67, 521), (521, 131), dtype=np.float64),
    "matrix-vector": traced(lambda a, x, y: (a @ x, y @ a), (521, 1031), (1031,), (521,)),
    "few-rows": traced(jnp.matmul, (3, 131), (131, 1031)),
    "few-rows-transposed": traced(lambda a, b: a @ b.T, (5, 1031), (131, 1031)),
    "few-columns": traced(jnp.matmul, (263, 521), (521, 3)),
    "few-terms": traced(jnp.matmul, (263, 5), (5, 521)),
    "short-rows": traced(lambda x, w: jax.nn.relu(x @ w) @ w.T + x, (3, 5, 19, 67), (67, 131)),
    "depthwise": traced(
        lambda x, w: jax.lax.conv_general_dilated(x, w, (2, 2), "SAME", feature_group_count=5),
        (2, 5, 37, 45),
        (5, 1, 3, 5),
    ),
    "every-other": traced(lambda x: x[:, ::2] + x[:, 1::2], (5, 262)),
    "softmax": traced(jax.nn.softmax, (67, 4099)),
}


@pytest.mark.parametrize("machine", [{}, AVX512, TINY_CACHES], ids=["host", "avx512", "tiny"])
@each(LARGE)
def test_tiles_and_tails(program, machine):
    program.check(options=machine)


@pytest.mark.parametrize("profile", ["reproducible", "balanced"])
def test_channels_go_last_between_convolutions(profile):
    def formula(x, wide, narrow):
        y = jax.nn.relu(jax.lax.conv(x, wide, (2, 2), "SAME"))
        y = jax.lax.reduce_window(y, -jnp.inf, jax.lax.max, (1, 1, 2, 2), (1, 1, 1, 1), "VALID")
        return y + jax.lax.conv(y, narrow, (1, 1), "SAME")

    program = traced(formula, (2, 3, 13, 11), (35, 3, 3, 3), (35, 35, 3, 3))
    assert "x35xf32>" in program.check(profile).ir("tiles")


@pytest.mark.parametrize("machine", [{}, AVX512], ids=["host", "avx512"])
@pytest.mark.parametrize(("batch", "stride"), [(1, 1), (8, 1), (3, 2)])
def test_taps_on_padding_are_skipped(batch, stride, machine):
    def formula(x, w):
        return jax.lax.conv(x, w, (stride, stride), [(2, 1), (1, 3)])

    program = traced(formula, (batch, 80, 5, 6), (48, 80, 3, 3))
    program.check(options=machine)
    assert "scf.if" in refold.emit(program.text, "loops", options=machine, target="cpu").text


@pytest.mark.parametrize("is_constant", [False, True])
def test_a_tap_that_is_not_finite_meets_the_padding(is_constant):
    x, w = random((8, 80, 5, 6)), random((48, 80, 3, 3))
    w[7, 3, 0, 0], w[40, 79, 2, 1] = np.nan, np.inf
    program = traced(lambda x, v: jax.lax.conv(x, w if is_constant else v, (1, 1), "SAME"), x, w)
    y = refold.compile(program.text)(x, w)
    assert np.isnan(y[:, 7]).all()
    assert np.isnan(y[:, 40, -1]).all()
    assert np.isinf(y[:, 40, :-1]).all()
    assert np.isfinite(np.delete(y, [7, 40], 1)).all()


@pytest.mark.parametrize("shift", [0, -80, -100, 84, -np.inf])
def test_the_reciprocal_of_a_tiny_or_huge_sum(shift):
    program = traced(lambda x: jnp.exp(x) / jnp.exp(x).sum(-1, keepdims=True), (3, 32))
    x = np.full((3, 32), shift, np.float32)
    want = np.nan if np.isinf(shift) else 1 / 32
    np.testing.assert_allclose(refold.compile(program.text)(x), np.full_like(x, want), rtol=1e-6)


def test_masks_of_vectors_that_are_wider_than_a_register():
    program = traced(lambda x: jnp.cumsum(x, -1), (12, 12))
    program.check("reproducible", options=AVX512)


def test_padding_in_the_upper_half_of_a_wide_vector():
    def formula(x, w):
        return jax.lax.conv(jnp.tanh(x), w, (1, 1), "SAME")

    traced(formula, (2, 8, 5, 7), (8, 8, 3, 3)).check(options=AVX512)


@pytest.mark.parametrize("machine", [AVX512, NEON], ids=["avx512", "neon"])
@pytest.mark.parametrize("name", ["full", "window", "soft-cap", "data-boolean", "bf16"])
def test_attention_on_other_machines(name, machine):
    assert_flash(VARIANTS[name].check(options=machine), VARIANTS[name], QUERIES, KEYS)


@each(
    DYNAMIC,
    {name: CASES[name] for name in ["dynamic_matmul", "conv-same", "argmax", "gather", "i8", "i1"]},
)
def test_avx512_schedule(program):
    program.check(options=AVX512)


@pytest.mark.parametrize(
    ("arch", "multiply_add"),
    [
        ("haswell", r"vfmadd\d+ps\s.*%ymm"),
        ("znver4", r"vfmadd\d+ps\s.*%zmm"),
        ("neoverse-v1", r"fmla\s+(v\d+\.4s|z\d+\.s)"),
    ],
    ids=["avx2", "avx512", "aarch64"],
)
@each({"matmul": LARGE["matmul"], "attention": VARIANTS["soft-cap"]})
def test_other_processors_get_their_own_vector_code(
    program, arch, multiply_add, build, llvm, tmp_path
):
    (tmp_path / "f.mlir").write_text(program.text)
    emit = [build / "bin" / "tensor-run", "f.mlir", "--arch", arch, "--emit", "llvm", "-o", "f.ll"]
    subprocess.run(emit, cwd=tmp_path, check=True)
    subprocess.run([llvm / "bin" / "llc", f"-mcpu={arch}", "f.ll"], cwd=tmp_path, check=True)
    assembly = (tmp_path / "f.s").read_text()
    assert re.search(multiply_add, assembly)
    assert not re.search(r"\b(call\w*|bl)\s+(expf|tanhf)\b", assembly)


@pytest.mark.parametrize("threads", [1, 3, 64])
@pytest.mark.parametrize("name", ["causal", "window"])
def test_uneven_work_on_any_number_of_threads(name, threads):
    VARIANTS[name].check(threads=threads)


LAYOUTS = {
    "column-major": np.asfortranarray,
    "every-other": lambda x: x.repeat(2, -1)[..., ::2],
    "reversed": lambda x: np.flip(np.flip(x).copy()),
    "padded-rows": lambda x: np.concatenate([x, np.full_like(x, np.nan)], -1)[..., : x.shape[-1]],
}


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=list(LAYOUTS))
@each({"matmul": LARGE["matmul"], "softmax": LARGE["softmax"], "attention": VARIANTS["causal"]})
def test_strided_inputs(program, layout):
    kernel = refold.compile(program.text)
    program.check_runner(lambda *inputs: kernel(*map(layout, inputs)))


N = 2053

CHAINS = {
    "relu": lambda q, k, v: jax.nn.relu(q @ k.T) @ v,
    "triangle": lambda q, k, v: jnp.tril(q @ k.T) @ v,
    "gated": lambda q, k, v: (jax.nn.silu(q @ k.T) * (q @ v.T)) @ v,
    "nearest": lambda q, k, v: ((q[:, None] - k) ** 2).sum(-1).min(1),
    "logsumexp": lambda q, k, v: jax.nn.logsumexp(q @ k.T, 1),
}


@each({name: traced(chain, *[(N, 8)] * 3) for name, chain in CHAINS.items()})
def test_chains_are_fused(program):
    assert program.check().scratch_bytes(*program.inputs[0]) < N * N


@pytest.mark.parametrize("threads", [1, 3])
def test_long_reductions(threads):
    """Small integers keep every order of summation exact."""
    x = (random((3_000_017,), np.int32) % 4).astype(np.float32)
    x[[1_700_001, 2_900_000]] = 9
    program = traced(lambda x: (x.sum().astype(jnp.int32), x @ (x - 2), x.max(), x.argmax()), x)
    program.check(threads=threads)


@pytest.mark.parametrize(("dtype", "n"), [(np.float16, 4096), (bfloat16, 512)])
def test_narrow_floats_accumulate_in_f32(dtype, n):
    """A running sum in the narrow type would stop at half of `n`."""
    traced(jnp.matmul, np.ones((3, n), dtype), np.ones((n, 5), dtype)).giving(
        np.full((3, 5), n)
    ).check()


@each(
    {
        "attention": traced(attend(soft_cap), (2, 67, 19), *[(2, 301, 19)] * 2),
        "layer-norm": traced(lambda x: jnp.log1p(layer_norm(x) ** 2), (67, 301)),
        "total": traced(lambda x: jnp.exp(x / 8).sum(), (20_011,)),
    }
)
def test_reproducible_gives_the_same_bits_everywhere(program):
    first, *others = (
        as_tuple(program.check("reproducible", threads, {"vector-bits": bits})(*program.inputs[0]))
        for threads, bits in [(1, 256), (3, 256), (1, 128), (3, 512)]
    )
    for results in others:
        for got, want in zip(results, first, strict=True):
            assert_same_bits(got, want)


def test_reproducible_sums_in_source_order_without_contraction():
    program = traced(jnp.matmul, (37, 1031), (1031, 41))
    a, b = program.inputs[0]
    want = np.add.accumulate(a[:, :, None] * b, axis=1)[:, -1]
    assert_same_bits(refold.compile(program.text, "reproducible", threads=3)(a, b), want)


def test_reproducible_keeps_a_masked_nan():
    """The source multiplies a masked value by a weight of zero."""
    q, k, v = (array.copy() for array in VARIANTS["causal"].inputs[0])
    v[0, -1, 0] = np.inf
    VARIANTS["causal"].on([q, k, v]).check("reproducible")


@pytest.mark.parametrize("name", ["causal", "causal-added", "fill-lowest"])
def test_masks_survive_the_approximate_profile(name):
    """Inputs are taken to be finite, but not the constants that the program writes."""
    assert_flash(VARIANTS[name].check("approximate"), VARIANTS[name], QUERIES, KEYS)


def convolve(x, w, stride):
    layout = ("NHWC", "OIHW", "NHWC")
    return jax.lax.conv_general_dilated(x, w, (stride, stride), "SAME", dimension_numbers=layout)


@pytest.mark.cpu_only
@pytest.mark.parametrize("machine", [{}, AVX512, NEON], ids=["host", "avx512", "neon"])
@pytest.mark.parametrize(("batch", "side", "stride"), [(8, 7, 1), (1, 15, 2), (3, 10, 1)])
def test_a_padded_image_is_read_where_it_lies(batch, side, stride, machine):
    def formula(x, w):
        return jax.nn.relu(convolve(x, w, stride))

    inputs = (batch, side, side, 160), (64, 160, 3, 3)
    traced(formula, *inputs).check(options=machine)


@pytest.mark.cpu_only
@pytest.mark.parametrize("batch", [1, 8])
def test_an_infinite_tap_meets_the_padding(batch):
    x, w = np.ones((batch, 7, 7, 160), np.float32), np.ones((128, 160, 3, 3), np.float32)
    w[70, 150, 0, 0] = np.inf
    kernel = refold.compile(lower(lambda x, w: convolve(x, w, 1), x, w), options=AVX512)
    assert "memref.prefetch" in kernel.ir("loops") or "affine.prefetch" in kernel.ir("loops")
    y = kernel(x, w)
    assert np.isnan(y[:, 0, :, 70]).all() and np.isnan(y[:, :, 0, 70]).all()
    assert np.isposinf(y[:, 1:, 1:, 70]).all()
    taps = np.array([2, 3, 3, 3, 3, 3, 2])
    assert (np.delete(y, 70, -1) == 160 * np.outer(taps, taps)[..., None]).all()


@pytest.mark.cpu_only
def test_a_long_row_is_normalized_without_a_copy():
    def formula(x, scale):
        centred = x - x.mean((1, 2), keepdims=True)
        return centred * jax.lax.rsqrt((centred * centred).mean((1, 2), keepdims=True)) * scale

    kernel = traced(formula, (3, 400, 512), (400, 512)).check()
    assert kernel.ir("tiles").count("tensor.empty() : tensor<3x400x512xf32>") == 1


@pytest.mark.parametrize("order", ["", "reverse", "exclusive", "exclusive reverse"])
@pytest.mark.parametrize("length", [5, 67, "?"])
def test_a_running_product_keeps_its_order(order, length):
    kernel = refold.compile(f"""
func.func @f(%x: tensor<5x{length}xf32>) -> tensor<5x{length}xf32> {{
  %one = arith.constant 1.0 : f32
  %y = refold.scan (%x : tensor<5x{length}xf32>) axis 1 {order} from(%one : f32)
      combine(%a: f32, %b: f32) {{
    %product = arith.mulf %a, %b : f32
    refold.yield %product : f32
  }}
  return %y : tensor<5x{length}xf32>
}}""")
    x = 1 + random((5, 43 if length == "?" else length)) / 8
    # Large factors after a zero would overflow in any other order.
    x[0], x[0, 0], x[0, -1] = 3e38, 0, 0
    terms = (x[:, ::-1] if "reverse" in order else x).astype(np.float64)
    want = np.cumprod(np.insert(terms, 0, 1, axis=1), axis=1).astype(np.float32)
    want = want[:, :-1] if "exclusive" in order else want[:, 1:]
    assert_same_bits(kernel(x), want[:, ::-1] if "reverse" in order else want)
