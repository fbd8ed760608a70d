"""Convolutions, their transposes and their gradients."""

from collections.abc import Sequence

import torch

from .function import Body, Function, Index, Shape, Tensor, extent_of, shape_of
from .moves import put
from .parts import FILTER_GRADIENT, INPUT_GRADIENT
from .pointwise import convert, elementwise
from .scalars import Scalar, UnsupportedError, widened
from .table import Context, Kind, aten, rule
from .windows import Window


class Convolution:
    """`y[n, f, o] = sum(x[n, c, window(o, t)] * filters[f, c, t])`, within each group of channels.

    Each method computes one of the three tensors from the other two, before it is rounded. A
    transposed convolution computes `x` from `y`.
    """

    def __init__(
        self,
        context: Context,
        filters: Tensor,
        stride: Sequence[int],
        padding: Sequence[int],
        dilation: Sequence[int],
        groups: int,
    ) -> None:
        if not all(extent.is_number for extent in filters.shape):
            raise UnsupportedError("its filter is dynamic")
        features, self.channels, *size = filters.shape
        self.function: Function = context.function
        self.shape: Shape = context.shape
        self.wide: torch.dtype = widened(context.dtype)
        self.window = Window(len(size), list(map(int, size)), stride, padding, dilation)
        self.padding = 0 if any(padding) else None
        self.groups, self.features = extent_of(groups), features // groups

    def _split(self, filters: Tensor) -> Tensor:
        return self.function.reshape(filters, put(filters.shape, 0, self.groups, self.features))

    def find_y(self, x: Tensor, filters: Tensor) -> Tensor:
        x, filters = self.window.keep(self.function, x), self._split(filters)

        def term(body: Body, at: Index, over: Index) -> Scalar:
            (image, group, feature), channel = at[:3], over[0]
            pixel = self.window.locate(at[3:], over[1:])
            element = body.load(x, [image, group * self.channels + channel, *pixel], self.padding)
            return element.to(self.wide) * body.load(filters, (group, feature, *over)).to(self.wide)

        shape = put(self.shape, 1, self.groups, self.features)
        total = self.function.reduce(shape, filters.shape[2:], term)
        return self.function.reshape(total, self.shape)

    def find_x(self, y: Tensor, filters: Tensor) -> Tensor:
        y, filters = self.window.keep(self.function, y), self._split(filters)

        def term(body: Body, at: Index, over: Index, pixel: Index, taps: Index) -> Scalar:
            (image, group, channel), (feature,) = at, over
            element = body.load(y, [image, group * self.features + feature, *pixel], 0)
            weight = body.load(filters, (group, feature, channel, *taps))
            return element.to(self.wide) * weight.to(self.wide)

        shape = put(self.shape, 1, self.groups, self.channels)
        total = self.window.spread(self.function, shape, self.wide, (self.features,), term)
        return self.function.reshape(total, self.shape)

    def find_filters(self, x: Tensor, y: Tensor) -> Tensor:
        x = self.window.keep(self.function, x)

        def term(body: Body, at: Index, over: Index) -> Scalar:
            (group, feature, channel), image = at[:3], over[0]
            pixel = self.window.locate(over[1:], at[3:])
            element = body.load(x, [image, group * self.channels + channel, *pixel], self.padding)
            weight = body.load(y, [image, group * self.features + feature, *over[1:]])
            return element.to(self.wide) * weight.to(self.wide)

        shape = put(self.shape, 0, self.groups, self.features)
        return self.function.reshape(self.function.reduce(shape, put(y.shape, 1), term), self.shape)


@rule(Kind.CONTRACTION, aten.convolution.default)
def convolution(
    context: Context,
    x: Tensor,
    filters: Tensor,
    bias: Tensor | None,
    stride: Sequence[int],
    padding: Sequence[int],
    dilation: Sequence[int],
    transposed: bool,
    _: object,
    groups: int,
) -> Tensor:
    law = Convolution(context, filters, stride, padding, dilation, groups)
    total = law.find_x(x, filters) if transposed else law.find_y(x, filters)
    if not bias:
        return convert(context, total)
    column = context.function.reshape(bias, bias.shape + shape_of([1] * law.window.rank))
    return elementwise(context, lambda a, b: a + b, [total, column], law.wide)


@rule(Kind.CONTRACTION, INPUT_GRADIENT, FILTER_GRADIENT)
def convolution_gradient(
    context: Context,
    gradient: Tensor,
    x: Tensor,
    filters: Tensor,
    _: object,
    stride: Sequence[int],
    padding: Sequence[int],
    dilation: Sequence[int],
    transposed: bool,
    __: object,
    groups: int,
    ___: object,
) -> Tensor:
    law = Convolution(context, filters, stride, padding, dilation, groups)
    if context.node.target is INPUT_GRADIENT:
        total = law.find_y(gradient, filters) if transposed else law.find_x(gradient, filters)
    else:
        total = law.find_filters(gradient, x) if transposed else law.find_filters(x, gradient)
    return convert(context, total)
