"""How the ops outside the table become ops in it."""

import math
from collections.abc import Sequence
from functools import cache, partial
from itertools import accumulate
from typing import Any

import torch
from torch._decomp import core_aten_decompositions, get_decompositions
from torch.utils._pytree import tree_map

from .adaptive import ADAPTIVE_POOLS
from .foreach import foreach_decompositions
from .groups import grouped_decompositions
from .masks import MASKED_WRITES
from .moves import put
from .pointwise import scales_exactly
from .quantized import FAKE_QUANTIZERS, decomposed_quantizers
from .random import DISTRIBUTIONS
from .ranks import RANKINGS
from .scalars import widened
from .sorts import SORTS
from .table import aten, find_rule
from .vectors import VECTOR_PRODUCTS

# PyTorch has these decompositions too, but counts the ops among its core, in some versions or all.
FURTHER = [
    aten._adaptive_avg_pool2d,
    aten._log_softmax,
    aten._native_batch_norm_legit,
    aten._native_batch_norm_legit_functional,
    aten._native_batch_norm_legit_no_training,
    aten._softmax,
    aten.arange,
    aten.dist,
    aten.elu,
    aten.gelu,
    aten.hardtanh,
    aten.leaky_relu,
    aten.linalg_vector_norm,
    aten.native_group_norm,
    aten.native_layer_norm,
    aten.native_batch_norm_backward,
    aten.native_group_norm_backward,
    aten.native_layer_norm_backward,
    aten.softshrink_backward,
]
ROUND_THEIR_NUMBERS = aten.addr, aten.logit, aten.logit_backward, aten.special_xlog1py, aten.xlogy

# Their decompositions let a negative index count from the end, where eager PyTorch raises an error.
# `index_fill` does count so, and decomposes into `index_copy`.
LEFT_WHOLE = (
    *(aten.index_add, aten.index_copy, aten.index_fill),
    *(aten.index_add_, aten.index_copy_, aten.index_fill_),
)
# The body of a loop has these in the place of its views.
COPIED_VIEWS = {
    aten.as_strided_copy.default: aten.as_strided,
    aten.detach_copy.default: aten.detach,
    aten.diagonal_copy.default: aten.diagonal,
    aten.narrow_copy.default: aten.narrow,
    aten.permute_copy.default: aten.permute,
    aten.select_copy.int: aten.select,
    aten.slice_copy.Tensor: aten.slice,
    aten.split_copy.Tensor: aten.split,
    aten.unbind_copy.int: aten.unbind,
    aten.view_copy.default: aten.reshape,
}
HIDE_A_NAN = aten.elu_backward, aten.hardswish_backward, aten.smooth_l1_loss_backward


def _reduced(x: torch.Tensor, dim: Sequence[int] | None) -> tuple[list[int], Any]:
    dims = list(dim or range(x.ndim)) if x.ndim else []
    return dims, math.prod(x.shape[d] for d in dims)


def mean(
    x: torch.Tensor,
    dim: Sequence[int] | None = None,
    keepdim: bool = False,
    dtype: torch.dtype | None = None,
) -> torch.Tensor:
    dims, count = _reduced(x, dim)
    dtype = dtype or x.dtype
    return (x.sum(dims, keepdim, dtype=widened(dtype)) / count).to(dtype)


def var_mean(
    x: torch.Tensor,
    dim: Sequence[int] | None = None,
    *,
    correction: Any = None,
    keepdim: bool = False,
) -> Any:
    if x.is_complex():
        return NotImplemented
    (dims, count), wide = _reduced(x, dim), x.to(widened(x.dtype))
    # Eager's is a running mean, which is exact for equal elements.
    exact = mean(wide, dims, keepdim=True, dtype=torch.float64)
    centre = exact.to(wide.dtype)
    lost = 1 if correction is None else correction
    freedom = torch.sym_max(count - (int(lost) if lost == int(lost) else lost), 0)
    squares = (wide - centre).double().square().sum(dims, keepdim)
    if centre.dtype != exact.dtype:
        # Rounding the centre has added this much to them.
        squares = squares - (exact - centre).square().view(squares.shape) * count
    return (squares / freedom).to(x.dtype), centre.view(squares.shape).to(x.dtype)


def std_mean(x: torch.Tensor, *args: Any, **kwargs: Any) -> Any:
    """A deviation is in range where its square is not."""
    if x.is_complex():
        return NotImplemented
    variance, centre = var_mean(x.double(), *args, **kwargs)
    return variance.sqrt().to(x.dtype), centre.to(x.dtype)


def without_mean(decompose: Any, x: torch.Tensor, *args: Any, **kwargs: Any) -> Any:
    return NotImplemented if x.is_complex() else decompose(x, *args, **kwargs)[0]


def split(x: torch.Tensor, sizes: Sequence[int], dim: int = 0) -> list[torch.Tensor]:
    ends = accumulate(sizes)
    return [aten.slice(x, dim, end - size, end) for size, end in zip(sizes, ends, strict=True)]


def concatenate(pieces: Sequence[torch.Tensor], dim: int = 0) -> Any:
    """Drops empty pieces, such as the cache before the first token."""
    kept = [
        piece for piece in pieces if not any(isinstance(n, int) and n == 0 for n in piece.shape)
    ]
    if not 0 < len(kept) < len(pieces) or len({piece.dtype for piece in pieces}) > 1:
        return NotImplemented
    return torch.cat(kept, dim)


def repeat(x: torch.Tensor, counts: Sequence[int]) -> torch.Tensor:
    shape = [1] * (len(counts) - x.ndim) + list(x.shape)
    spaced = x.reshape([n for size in shape for n in (1, size)])
    tiles = spaced.expand([n for pair in zip(counts, shape, strict=True) for n in pair])
    sizes = [count * size for count, size in zip(counts, shape, strict=True)]
    return tiles.clone(memory_format=torch.contiguous_format).view(sizes)


def eye(rows: int, columns: int | None = None, *, dtype: Any = None, **where: Any) -> torch.Tensor:
    """PyTorch's own counts in uint16, which neither a kernel nor PyTorch can do."""
    down = torch.arange(rows, **where)
    across = down if columns is None else torch.arange(columns, **where)
    return (down[:, None] == across).to(dtype or torch.get_default_dtype())


def is_infinite(x: torch.Tensor) -> Any:
    return x.abs() == math.inf if x.is_floating_point() else NotImplemented


def times_power_of_two(x: torch.Tensor, exponent: torch.Tensor) -> Any:
    if scales_exactly(x, exponent) or x.is_complex():
        return NotImplemented
    return x * x.new_full((), 2.0, dtype=torch.result_type(x, 2.0)).pow(exponent)


def copy_of_view(view: Any, *args: Any, **kwargs: Any) -> Any:
    return tree_map(lambda x: x.clone(memory_format=torch.contiguous_format), view(*args, **kwargs))


def replication_gradient(
    gradient: torch.Tensor, x: torch.Tensor, widths: Sequence[int]
) -> torch.Tensor:
    total = gradient.to(widened(gradient.dtype))
    for dim, before in zip(range(-1, -x.ndim, -1), widths[::2], strict=False):
        sources = torch.arange(total.shape[dim], device=x.device) - before
        zeros = total.new_zeros(put(total.shape, dim % x.ndim, x.shape[dim]))
        total = zeros.index_add(dim, sources.clamp(0, x.shape[dim] - 1), total)
    return total.to(x.dtype)


def add_product_with_vector(
    x: torch.Tensor, matrix: torch.Tensor, vector: torch.Tensor, **scales: Any
) -> torch.Tensor:
    return torch.addmm(x, vector[None], matrix.T, **scales)[0]


def add_sum_of_products(
    x: torch.Tensor, left: torch.Tensor, right: torch.Tensor, **scales: Any
) -> torch.Tensor:
    return torch.addmm(x, left.transpose(0, 1).flatten(1), right.flatten(0, 1), **scales)


def put_flat(
    x: torch.Tensor, places: torch.Tensor, values: torch.Tensor, accumulate: bool = False
) -> Any:
    if not x.is_contiguous() or places.numel() != values.numel() or places.dtype != torch.int64:
        return NotImplemented
    return x.flatten().index_put([places.flatten()], values.flatten(), accumulate).view(x.shape)


def weight_norm_gradient(
    gradient: torch.Tensor, v: torch.Tensor, g: torch.Tensor, norms: torch.Tensor, dim: int
) -> Any:
    if v.ndim < 2:
        return NotImplemented
    wide = widened(v.dtype)
    terms, direction = gradient.to(wide), v.to(wide) / norms
    along = (terms * direction).sum([d for d in range(v.ndim) if d != dim], keepdim=True)
    return (g / norms * (terms - direction * along)).to(v.dtype), along.to(g.dtype)


def threshold_gradient(gradient: torch.Tensor, x: torch.Tensor, threshold: Any) -> torch.Tensor:
    """A CPU compares halves with a threshold in f32."""
    return torch.where((x.to(widened(x.dtype)) if x.is_cpu else x) <= threshold, 0, gradient)


def keep_nan(decompose: Any, gradient: torch.Tensor, *args: Any, **kwargs: Any) -> torch.Tensor:
    """The decomposition compares its input, less any target, and takes a NaN for a large number."""
    x, *targets = filter(torch.is_tensor, args)
    is_number = ~(x - targets[0] if targets else x).isnan()
    return torch.where(is_number, decompose(gradient, *args, **kwargs), math.nan)


def unless_halves_meet_a_number(decompose: Any, *args: Any, **kwargs: Any) -> Any:
    """Eager PyTorch rounds this op's number in a way of its own, so the op stays with it."""
    given = [x for x in (*args, *kwargs.values()) if x is not None]
    has_number = any(not torch.is_tensor(x) or x.ndim == 0 for x in given)
    has_halves = any(torch.is_tensor(x) and widened(x.dtype) != x.dtype for x in given)
    return NotImplemented if has_number and has_halves else decompose(*args, **kwargs)


def decompositions() -> dict[Any, Any]:
    return _collect() | grouped_decompositions() | decomposed_quantizers()


@cache
def _collect() -> dict[Any, Any]:
    theirs = {**core_aten_decompositions(), **get_decompositions(FURTHER)}
    # It returns the weights in place of their logarithmic sums, which the gradient reads.
    del theirs[aten._scaled_dot_product_flash_attention_for_cpu.default]
    for op in list(theirs):
        packet = op.overloadpacket
        if packet in HIDE_A_NAN:
            theirs[op] = partial(keep_nan, theirs[op])
        if packet in ROUND_THEIR_NUMBERS:
            theirs[op] = partial(unless_halves_meet_a_number, theirs[op])
        if packet in LEFT_WHOLE:
            del theirs[op]
    return {
        **{op: function for op, function in theirs.items() if not find_rule(op)},
        **{op: partial(copy_of_view, view) for op, view in COPIED_VIEWS.items()},
        **ADAPTIVE_POOLS,
        **DISTRIBUTIONS,
        **FAKE_QUANTIZERS,
        **MASKED_WRITES,
        **RANKINGS,
        **SORTS,
        **VECTOR_PRODUCTS,
        **foreach_decompositions(),
        aten._weight_norm_interface_backward.default: weight_norm_gradient,
        aten.addbmm.default: add_sum_of_products,
        aten.addmv.default: add_product_with_vector,
        aten.cat.default: concatenate,
        aten.eye.default: eye,
        aten.eye.m: eye,
        aten.isinf.default: is_infinite,
        aten.ldexp.Tensor: times_power_of_two,
        aten.max.default: lambda x: x.amax(),
        aten.mean.default: mean,
        aten.mean.dim: mean,
        aten.min.default: lambda x: x.amin(),
        aten.put.default: put_flat,
        aten.repeat.default: repeat,
        aten.replication_pad1d_backward.default: replication_gradient,
        aten.replication_pad2d_backward.default: replication_gradient,
        aten.replication_pad3d_backward.default: replication_gradient,
        aten.split_with_sizes.default: split,
        aten.std.correction: partial(without_mean, std_mean),
        aten.std_mean.correction: std_mean,
        aten.threshold_backward.default: threshold_gradient,
        aten.var.correction: partial(without_mean, var_mean),
        aten.var_mean.correction: var_mean,
    }
