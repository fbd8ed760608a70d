"""Oracles in NumPy, for programs that JAX did not write."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def softmax(x, axis=-1):
    e = np.exp(x - x.max(axis, keepdims=True, initial=-np.inf))
    return e / e.sum(axis, keepdims=True)


def attention(q, k, v, keep=True, bias=0):
    return softmax(np.where(keep, q @ k.mT / np.sqrt(q.shape[-1]) + bias, -np.inf)) @ v


def causal_attention(q, k, v):
    return attention(q, k, v, np.tri(q.shape[-2], k.shape[-2], dtype=bool))


def windows(x, size, stride=1, dilation=1, pad=0, fill=0):
    """The square windows of an NCHW image, as [n, c, row, column, size, size]."""
    x = np.pad(x, [(0, 0), (0, 0), (pad, pad), (pad, pad)], constant_values=fill)
    span = (size - 1) * dilation + 1
    return sliding_window_view(x, (span, span), (2, 3))[
        :, :, ::stride, ::stride, ::dilation, ::dilation
    ]


def conv(x, w, **geometry):
    """An NCHW image with FCHW filters."""
    return np.einsum("nchwrs,fcrs->nfhw", windows(x, w.shape[-1], **geometry), w)


def nchw(x):
    return x.transpose(0, 3, 1, 2)


def nhwc(x):
    return x.transpose(0, 2, 3, 1)
