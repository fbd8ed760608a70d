"""Runs a PyTorch function as another correct implementation might.

Eager's own error is one sample, and may be small by luck. These modes draw more samples. They
work on f64 tensors, beneath autograd, so they cover the backward pass too.
"""

import math
import zlib
from functools import partial

import numpy as np
import torch
from torch._decomp import get_decompositions
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map

aten = torch.ops.aten


def mean(x, dim=None, keepdim=False):
    total = x.sum(dim, keepdim)
    return total / (x.numel() // total.numel())


def var_mean(x, dim=None, *, correction=None, keepdim=False):
    centre = mean(x, dim, True)
    freedom = x.numel() // centre.numel() - (1 if correction is None else correction)
    variance = (x - centre).square().sum(dim, keepdim) / freedom
    return variance, centre.view(variance.shape)


def softmax(x, dim, _):
    """PyTorch's decompositions copy `x`, and would hide that its layout decides the order."""
    weights = (x - x.amax(dim, True)).exp()
    return weights / weights.sum(dim, True)


def log_softmax(x, dim, _):
    shifted = x - x.amax(dim, True)
    return shifted - shifted.exp().sum(dim, True).log()


PARTS = {
    **get_decompositions(
        [
            aten._log_softmax_backward_data,
            aten._softmax_backward_data,
            aten.gelu,
            aten.gelu_backward,
            aten.logsumexp,
            aten.native_layer_norm,
            aten.native_layer_norm_backward,
            aten.nll_loss_forward,
            aten.silu_backward,
            aten.threshold_backward,
        ]
    ),
    aten._log_softmax.default: lambda *args: log_softmax(*args).contiguous(),
    aten._softmax.default: lambda *args: softmax(*args).contiguous(),
    aten.mean.default: mean,
    aten.mean.dim: mean,
    aten.var.correction: lambda *args, **kwargs: var_mean(*args, **kwargs)[0],
    aten.std.correction: lambda *args, **kwargs: var_mean(*args, **kwargs)[0].sqrt(),
    aten.var_mean.correction: var_mean,
}
"""Ops that round, cancel or compare inside."""

PRODUCTS = aten.mm.default, aten.bmm.default
SUMS = aten.sum.default, aten.sum.dim_IntList, aten.cumsum.default
SUM_ULPS = 4
"""How many times further a sum moves than any other result."""


class InParts(TorchDispatchMode):
    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        with self:
            result = PARTS.get(op, op.decompose)(*args, **kwargs)
        if result is not NotImplemented:
            return result
        result = op(*args, **kwargs)
        return result if op.is_view else self.amend(result, op, args, kwargs)


class Deciding(InParts):
    """A decision is the result of a comparison, or a position.

    Each is recorded in `decisions`, and is taken from `replayed` if that is given.
    """

    def __init__(self, replayed=None):
        super().__init__()
        self.decisions, self.replayed = [], replayed and iter(replayed)

    def amend(self, result, op, args, kwargs):
        def amend_one(x):
            if not torch.is_tensor(x):
                return x
            if x.dtype == torch.float64 and op != aten.sgn.default:
                return x.copy_(self.moved(x, op, args, kwargs))
            if self.replayed:
                x.copy_(next(self.replayed))
            self.decisions.append(x.clone())
            return x

        return tree_map(amend_one, result)

    def moved(self, x, op, args, kwargs):
        return x


class Rounding(Deciding):
    """Moves each inexact result by up to `ulps`, and rounds it to the precision of `dtype`.

    The move depends only on the value, the op and a sum's operands. So equal values stay equal,
    a maximum is one of its terms, and `a * a - b * b` is 0 where `a` equals `b`. f64 is taken to
    have 48 bits.
    """

    def __init__(self, dtype, ulps, seed, replayed=None):
        super().__init__(replayed)
        self.dtype, self.seed = dtype, seed
        self.size = ulps * (2**-24 if dtype == torch.float32 else 2**-48)
        self.overflows = False

    def rounded(self, x):
        if self.dtype == torch.float32:
            return x.float().double()
        return ((x.view(torch.int64) + 16) & -32).view(torch.float64).where(x.abs() < 1e308, x)

    def moved(self, x, op, args, kwargs):
        if op in PRODUCTS and self.dtype == torch.float64 and not self.size:
            # Nothing else shows eager's own error in f64.
            with np.errstate(all="ignore"):
                a, b = (arg.detach().numpy().astype(np.longdouble) for arg in args)
                return self.rounded(torch.from_numpy((a @ b).astype(np.float64)))
        rounded, salt = self.rounded(x), f"{self.seed} {op}"
        self.overflows |= bool(rounded.isinf().any() and (rounded.isinf() & x.isfinite()).any())
        if op in PRODUCTS or op in SUMS:
            reach = SUM_ULPS * (x.abs() + partial_sums(op, args, kwargs))
            reach = reach * ~is_exact(op, args, kwargs)
            # Only the same terms in the same layout are sure to round alike.
            salt += str([describe(arg) if torch.is_tensor(arg) else arg for arg in args])
        elif torch.equal(rounded, x):
            return x
        else:
            reach = x.abs() * (rounded != x)
        bits = (rounded.view(torch.int64) >> 5) + zlib.crc32(salt.encode())
        for _ in range(2):
            bits = (bits ^ (bits >> 29)) * 0x2545F4914F6CDD1D
        move = bits.double() * 2.0**-63 * self.size * reach
        return self.rounded(x + move.nan_to_num(0, 0, 0))


def bytes_of(x):
    return x.detach().numpy().tobytes()


def describe(x):
    return x.stride(), zlib.crc32(bytes_of(x))


def partial_sums(op, args, kwargs):
    """The size of what is rounded on the way to a sum, whose axes may go in any order."""
    x, *rest = args
    if op in PRODUCTS:
        squares = op(x.square(), rest[0].square())
    elif op == aten.sum.default or (op == aten.sum.dim_IntList and not rest[0]):
        squares = x.square().sum() + sum(x.sum(dim).square().sum() for dim in range(x.ndim))
    else:
        squares = op(x.square(), *rest, **kwargs)
    return squares.sqrt().nan_to_num(0, 0)


def with_operands(op, args, kwargs, change):
    return op(*(change(x) if torch.is_tensor(x) else x for x in args), **kwargs)


def is_exact(op, args, kwargs):
    """Where no order of the terms rounds a sum: they are few eighths, or it adds only one."""
    total = partial(with_operands, op, args, kwargs)
    is_coarse = total(lambda x: x.abs().where((x * 8).frac() == 0, torch.inf)) < 2**18
    return is_coarse if op in PRODUCTS else is_coarse | (total(lambda x: (x != 0).double()) < 2)


class Overflowing(InParts):
    """Gives `fill` where finite operands overflow in some correct runs, and not in others.

    A sum may do so if its terms of one sign come first, and a product within a few last bits.
    """

    def __init__(self, dtype, fill):
        super().__init__()
        self.largest, self.fill = torch.finfo(dtype).max, fill

    def amend(self, result, op, args, kwargs):
        if op == aten.mul.Tensor and all(
            torch.is_tensor(x) and x.is_floating_point() for x in args
        ):
            return result.masked_fill_((result.abs() / self.largest - 1).abs() < 2**-21, self.fill)
        if op not in PRODUCTS + SUMS or not result.is_floating_point():
            return result
        total = partial(with_operands, op, args, kwargs)
        one_sign = total(torch.abs) / 2 + result.abs().nan_to_num(0) / 2
        overflows = (one_sign > self.largest) & total(lambda x: x * 0).isfinite()
        return result.masked_fill_(overflows, self.fill)


class Masking(InParts):
    """A factor of 0, or an added mask, removes a NaN or an infinity."""

    def amend(self, result, op, args, kwargs):
        if op == aten.mul.Tensor:
            return result.masked_fill_(torch.as_tensor((args[0] == 0) | (args[1] == 0)), 0)
        if op == aten.add.Tensor and torch.is_tensor(args[1]) and result.is_floating_point():
            return result.copy_(result.where(~(args[1] <= -1e4) | ~result.isnan(), args[1]))
        if op in PRODUCTS:
            a, b = args
            spoilt = op((~a.isfinite()).double(), (b != 0).double())
            spoilt += op((a != 0).double(), (~b.isfinite()).double())
            finite = op(a.nan_to_num(0, 0, 0), b.nan_to_num(0, 0, 0))
            return finite.masked_fill_(spoilt > 0, math.nan)
        return result
