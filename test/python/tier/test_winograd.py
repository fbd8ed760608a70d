"""Winograd fires on every form of convolution, and keeps the values."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import refold
from helpers.arrays import assert_close, assert_same_bits, bfloat16, random, weights
from helpers.fusion import details, tensors_in
from helpers.programs import each, from_torch, lower, traced, written

pytestmark = pytest.mark.every_target

f32 = np.float32


def conv(x, w, layout=None, padding="SAME", stride=1, dilation=1, **more):
    windows = x.ndim - 2
    return jax.lax.conv_general_dilated(
        x,
        jnp.asarray(w, x.dtype),
        (stride,) * windows if isinstance(stride, int) else stride,
        padding,
        rhs_dilation=(dilation,) * windows,
        dimension_numbers=layout,
        **more,
    )


def with_options(**options):
    return lambda x, w: conv(x, w, **options)


def products(x, w):
    """Each term of a convolution along one window, by filter, channel, position and tap."""
    return x[:, jnp.arange(x.shape[1] - 2)[:, None] + jnp.arange(3)] * w[:, :, None]


def tile(size):
    return {"winograd-tile": size}


def assert_tiled(kernel, points):
    """No sum runs over a window any more, and some tensor has a dimension of points."""
    assert not sums_over_a_window(kernel)
    assert any(points in t.shape for t in tensors_in(details(kernel)))


def sums_over_a_window(kernel):
    return any(stage["window"] for stage in details(kernel)["domains"])


def assert_direct(kernel, reason):
    assert any("winograd: declined" in r and reason in r for r in kernel.remarks), kernel.remarks
    assert sums_over_a_window(kernel)


X, W = (2, 5, 13, 11), (19, 5, 3, 3)
NHWC = ("NHWC", "HWIO", "NHWC")

FORMS = {
    "nchw": traced(conv, X, W),
    "nhwc": traced(with_options(layout=NHWC), (2, 13, 11, 5), (3, 3, 5, 19)),
    "mixed-layouts": traced(
        with_options(layout=("WCNH", "IWOH", "HNWC")), (11, 5, 2, 13), (5, 3, 19, 3)
    ),
    "no-padding": traced(with_options(padding="VALID"), X, W),
    "uneven-padding": traced(with_options(padding=[(0, 3), (2, -1)]), X, W),
    "groups": traced(with_options(feature_group_count=3), (2, 12, 9, 10), (9, 4, 3, 3)),
    "depthwise": traced(with_options(feature_group_count=9), (2, 9, 9, 10), (9, 1, 3, 3)),
    "one-channel": traced(conv, (1, 1, 13, 11), (1, 1, 3, 3)),
    "one-window": traced(conv, (2, 5, 301), (19, 5, 3)),
    "three-windows": traced(conv, (1, 3, 5, 9, 7), (9, 3, 3, 3, 3)),
    "one-row-of-taps": traced(conv, X, (19, 5, 1, 3)),
    "smaller-than-a-tile": traced(conv, (2, 5, 2, 3), W),
    "flipped": traced(lambda x, w: conv(x, w[..., ::-1, ::-1]), X, W),
    "flipped-data": traced(lambda x, w: conv(x[..., ::-1], w), X, W),
    "transposed": traced(with_options(lhs_dilation=(2, 2), padding=[(1, 1)] * 2), X, W),
    "reflected": traced(
        lambda x, w: conv(
            jnp.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)], "reflect"), w, None, "VALID"
        ),
        X,
        W,
    ),
    "summed-products": traced(lambda x, w: products(x, w).sum((1, 3)), (5, 21), (7, 5, 3)),
    "scaled-products": traced(lambda x, w: (-products(x, w) * 0.3).sum((1, 3)), (5, 21), (7, 5, 3)),
    "constant-filter": traced(lambda x: conv(x, weights(32, 5, 3, 3)), X),
    "constant-odd-filters": traced(lambda x: conv(x, weights(*W)), X),
    "two-layers": traced(lambda x, w, v: conv(jnp.tanh(conv(x, w) / 9), v), X, W, (4, 19, 3, 3)),
    "f64": traced(conv, X, W, dtype=np.float64),
    "f16": traced(conv, X, W, dtype=np.float16),
    "bf16": traced(conv, X, W, dtype=bfloat16),
}


@each(FORMS)
def test_form(program):
    assert_tiled(program.check("approximate", options=tile(4)), points=6)


@pytest.mark.parametrize(("size", "taps"), [(2, 3), (3, 3), (6, 3), (2, 5), (4, 5), (2, 7), (7, 2)])
def test_tile(size, taps):
    program = traced(conv, (2, 17, 26, 24), (24, 17, taps, taps))
    assert_tiled(program.check("approximate", options=tile(size)), points=size + taps - 1)


@pytest.mark.parametrize("bits", [128, 256, 512])
@pytest.mark.parametrize("size", [2, 4, 6, 0])
def test_vector_width(bits, size):
    """A tile of 0 leaves the direct form."""
    program = traced(lambda x: conv(x, weights(64, 35, 3, 3)), (2, 35, 24, 24))
    limits = {"vector-bits": bits, "vector-registers": 32 if bits == 512 else 16}
    program.check("approximate", options=tile(size) | limits)


def test_small_integers_are_exact_in_tiles_of_two():
    x, w = (random(shape, np.int32, seed).astype(f32) // 8 for seed, shape in enumerate([X, W]))
    text = lower(conv, x, w)
    kernel = refold.compile(text, "approximate", options=tile(2))
    assert_tiled(kernel, points=4)
    assert_same_bits(kernel(x, w) + f32(0), refold.reference(text, x, w).astype(f32) + f32(0))


def test_constant_filters_are_transformed_once():
    scale = np.abs(weights(32, 1, 1, 1)) + f32(1)
    program = traced(lambda x: conv(x, jnp.asarray(weights(32, 5, 3, 3)) / jnp.sqrt(scale)), X)
    program.check("approximate", options=tile(4))
    text = refold.emit(program.text, "tiles", "approximate", options=tile(4), target="cpu").text
    assert "call @prepare() : () -> tensor<6x6x5x32xf32>" in text


@pytest.mark.parametrize("side", [32, 30])
def test_bias_activation_and_residual_take_no_pass_of_their_own(side):
    def plain(x, w, bias):
        return conv(x, w)

    def layer(x, w, bias):
        return jax.nn.relu(conv(x, w) + bias[:, None, None] + x)

    def stages(formula):
        program = traced(formula, (4, 16, side, side), (16, 16, 3, 3), (16,))
        return program.check("approximate", options=tile(4)).describe("tiles")["stages"]

    assert stages(layer) == stages(plain)


def test_torch_convolution_with_a_bias():
    program = from_torch("conv")
    kernel = refold.compile(program.text, "approximate", options=tile(2))
    assert_tiled(kernel, points=4)
    assert_close(kernel(*program.inputs[0]), refold.reference(program.text, *program.inputs[0]))


@pytest.mark.parametrize("options", [tile(4), {}, {"winograd": False}], ids=str)
def test_one_kernel_serves_every_size(options):
    text = written("dynamic_convolution").text
    kernel = refold.compile(text, "approximate", options=options)
    if options == tile(4):
        assert_tiled(kernel, points=6)
    for shape in [(2, 24, 15, 9), (1, 24, 3, 3), (3, 24, 10, 70), (0, 24, 5, 5), (1, 24, 2, 5)]:
        inputs = random(shape), random((40, 24, 3, 3), seed=1)
        assert_close(kernel(*inputs), refold.reference(text, *inputs))


def test_nothing_outside_the_windows_is_read():
    x = np.full((1, 4, 16, 16), np.nan, f32)
    x[..., 2:9, 1:12] = random((1, 4, 7, 11))
    program = traced(lambda x, w: conv(x[..., 2:9, 1:12], w, None, "VALID"), x, (8, 4, 3, 3))
    assert np.isfinite(program.expected[0][0]).all()
    assert_tiled(program.check("approximate", options=tile(4)), points=6)


def test_a_stride_along_one_window_leaves_the_other():
    kernel = traced(with_options(stride=(2, 1)), X, W).check("approximate", options=tile(4))
    assert any(t.shape.count(6) == 1 for t in tensors_in(details(kernel)))


@pytest.mark.parametrize(
    ("stride", "dilation", "layout"), [(2, 1, None), (1, 4, None), (3, 2, None), (2, 1, NHWC)]
)
@pytest.mark.parametrize("constant", [False, True])
def test_strides_and_dilations_stay_direct(stride, dilation, layout, constant):
    x, w = ((2, 21, 23, 70), (3, 3, 70, 48)) if layout else ((2, 70, 21, 23), (48, 70, 3, 3))
    formula = with_options(stride=stride, dilation=dilation, layout=layout)
    program = traced(lambda x: formula(x, weights(*w)), x) if constant else traced(formula, x, w)
    assert_direct(program.check("approximate", options=tile(2)), f"its stride is {stride}")


@pytest.mark.parametrize("dtype", [f32, np.float16])
@pytest.mark.parametrize("flip", [1, -1])
def test_a_dilated_filter_costs_only_its_taps(flip, dtype):
    program = traced(lambda x, w: conv(x, w[..., ::flip], dilation=5), X, W, dtype=dtype)
    assert [n for stage in details(program.check())["domains"] for n in stage["reduced"]] == [
        5,
        3,
        3,
    ]


@pytest.mark.parametrize("stride", [1, 2])
def test_depthwise_stays_direct(stride):
    formula = with_options(feature_group_count=24, stride=stride)
    program = traced(lambda x: formula(x, weights(24, 1, 3, 3)), (2, 24, 37, 41))
    assert_direct(program.check("approximate"), "")


def test_the_cost_model_takes_tiles_for_a_wide_layer_and_only_when_approximate():
    program = traced(conv, (2, 32, 16, 16), (32, 32, 3, 3))
    assert not sums_over_a_window(program.check("approximate"))
    assert sums_over_a_window(program.check("balanced"))


# The faults that Winograd convolutions have shipped with.


@pytest.mark.parametrize("size", [2, 4, 6])
def test_leftover_tiles(size):
    kernel = refold.compile(written("dynamic_box").text, "approximate", options=tile(size))
    assert_tiled(kernel, points=size + 2)
    for height in range(3, 16):
        for width in range(3, 16):
            h, w = np.indices((height, width))
            got = kernel((10 * h + w).astype(f32), np.ones((3, 3), f32))
            assert_close(got, 9.0 * (10 * h + w + 11)[:-2, :-2])


def test_f16_does_not_overflow_in_the_transforms():
    x, w = np.full((1, 1, 10, 10), 4096, np.float16), np.full((1, 1, 3, 3), 1 / 64, np.float16)
    program = traced(with_options(padding="VALID"), x, w).giving(np.full((1, 1, 8, 8), 576))
    assert_tiled(program.check("approximate", options=tile(4)), points=6)


@pytest.mark.parametrize(
    ("rows", "columns", "expected"),
    [(0, 0, [[9, 9]]), (0, 1, [[6, 9, 9, 6]]), (1, 0, [[6, 6], [9, 9], [6, 6]])],
)
def test_padding_is_the_convolutions_own(rows, columns, expected):
    formula = with_options(padding=[(rows, rows), (columns, columns)])
    program = traced(formula, np.ones((1, 1, 3, 4), f32), np.ones((1, 1, 3, 3), f32))
    kernel = program.giving(f32([[expected]])).check("approximate", options=tile(2))
    assert_tiled(kernel, points=4)
