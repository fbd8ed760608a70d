"""Convolutions, pools and norms of images have the gradients that eager PyTorch gives them."""

import math

import pytest
import torch
import torch.nn.functional as F

from helpers.torch_checks import check_gradients, fresh  # noqa: F401

pytestmark = pytest.mark.filterwarnings("error:refold leaves")

# The shapes of an image and of the filters, and the other arguments.
CONVOLUTIONS = {
    "plain": ((2, 4, 7, 6), (6, 4, 3, 3), {"padding": 1}),
    "strided": ((2, 4, 9, 8), (6, 4, 3, 3), {"stride": 2, "padding": 1}),
    "shortcut": ((2, 4, 8, 7), (6, 4, 1, 1), {"stride": 2}),
    "patches": ((1, 3, 8, 9), (5, 3, 4, 4), {"stride": 4}),
    "depthwise": ((2, 4, 6, 1), (8, 1, 3, 3), {"padding": 1, "groups": 4}),
    "dilated": ((2, 4, 23), (6, 2, 4), {"stride": 4, "dilation": 6, "padding": 5, "groups": 2}),
    "volume": ((2, 2, 5, 6, 7), (3, 2, 2, 3, 2), {"stride": (1, 2, 3), "dilation": (2, 1, 2)}),
}


def randn(*shapes, **how):
    return [torch.randn(shape, requires_grad=True, **how) for shape in shapes]


def convolution(name):
    image, filters, how = CONVOLUTIONS[name]
    convolve = getattr(F, f"conv{len(image) - 2}d")
    return (lambda x, w, b: convolve(x, w, b, **how)), (image, filters, filters[:1])


@pytest.mark.parametrize("name", CONVOLUTIONS)
def test_convolution(name):
    function, shapes = convolution(name)
    check_gradients(function, *randn(*shapes))


def test_a_dynamic_channels_last_convolution():
    x = torch.randn(2, 4, 9, 8).contiguous(memory_format=torch.channels_last).requires_grad_()
    w = torch.nn.Parameter(torch.randn(6, 4, 3, 3))
    check_gradients(lambda x, w: F.conv2d(x, w, None, 2, 1), x, w, dynamic=True)


def test_a_convolution_of_halves():
    function, shapes = convolution("strided")
    check_gradients(function, *randn(*shapes, dtype=torch.bfloat16), tolerance=3e-2)


def test_only_the_wanted_gradients_are_computed():
    function, shapes = convolution("plain")
    x, w, b = randn(*shapes)
    check_gradients(function, x.detach(), w, b.detach())


@pytest.mark.parametrize(
    "how",
    [
        {"stride": 2, "padding": 1, "output_padding": 1},
        {"stride": (3, 1), "dilation": 2, "output_padding": 1, "groups": 2},
    ],
)
def test_transposed_convolution(how):
    def function(x, w, b):
        return F.conv_transpose2d(x, w, b, **how)

    check_gradients(function, *randn((2, 4, 5, 3), (4, 3, 3, 2), 3 * how.get("groups", 1)))


POOLS = {
    "max": lambda x: (
        F.max_pool2d(x, 3, 2, 1),
        *F.max_pool2d(x[0], (2, 3), 3, dilation=2, ceil_mode=True, return_indices=True),
    ),
    "average": lambda x: (
        F.avg_pool2d(x, 2),
        F.avg_pool2d(x, 3, 2, 1, count_include_pad=False),
        F.avg_pool2d(x, (4, 3), (3, 2), 1, ceil_mode=True),
    ),
    "other-ranks": lambda x: (F.max_pool1d(x[0], 2), F.max_pool3d(x, 2), F.avg_pool3d(x, 2, 1)),
    "adaptive": lambda x: (F.adaptive_avg_pool2d(x, (3, 4)), F.adaptive_avg_pool2d(x, (4, 11))),
}


@pytest.mark.parametrize("name", POOLS)
def test_pools(name):
    check_gradients(POOLS[name], *randn((2, 3, 9, 8)))


@pytest.mark.parametrize("name", ["max", "average"])
def test_dynamic_pools_of_halves(name):
    x = randn((2, 3, 9, 8), dtype=torch.bfloat16)
    check_gradients(POOLS[name], *x, dynamic=True, tolerance=3e-2)


def test_which_maximum_a_pool_picks():
    values = torch.tensor([-math.inf] * 6 + [0, 0, 1, math.nan])
    x = values[torch.randint(10, (4, 2, 7, 7))].requires_grad_()
    check_gradients(lambda x: F.max_pool2d(x, 3, 2, 1, return_indices=True), x)


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
def test_group_norm(layout, dynamic):
    x = torch.randn(2, 12, 5, 7).contiguous(memory_format=layout).requires_grad_()
    weights = map(torch.nn.Parameter, randn(12, 12))
    check_gradients(lambda x, w, b: F.group_norm(x, 3, w, b), x, *weights, dynamic=dynamic)
