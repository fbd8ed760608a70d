"""Narrow weights, in the ways that libraries store and decode them.

Each format takes the counts of columns and terms, a group size and a float type. It returns a
function that gives the weights as columns x terms, and that function's arguments.
"""

import torch


def _bytes(*shape):
    return torch.randint(256, shape, dtype=torch.uint8)


def _signed(*shape):
    return torch.randint(-128, 128, shape, dtype=torch.int8)


def _scales(dtype, *shape):
    """Neighbours differ by orders of magnitude, so that a wrong one shows."""
    return (torch.randn(shape) * 4.0 ** torch.randint(-3, 1, shape)).to(dtype)


def _scaled(values, scales):
    return (values.unflatten(1, (scales.shape[1], -1)) * scales[..., None]).flatten(1)


def _interleaved(w):
    return torch.stack([w & 15, w >> 4], -1).flatten(1)


def _by_groups(codes, per_byte=2):
    """A format whose `codes(w, s)` are scaled for each group."""

    def create(n, k, group, dtype):
        def decode(w, s):
            return _scaled(codes(w, s).to(dtype), s)

        return decode, [_bytes(n, k // per_byte), _scales(dtype, n, k // group)]

    return create


def _halves_of_groups(w, s):
    w = w.unflatten(1, (s.shape[1], -1))
    return torch.cat([w & 15, w >> 4], -1).flatten(1).to(s.dtype) - 8


def _signed_nibbles(w, _):
    w = w.to(torch.int8)
    return torch.stack([w >> 4, (w << 4) >> 4], -1).flatten(1)


def _shifts(bits, width, dtype):
    return torch.arange(0, width, bits, dtype=dtype)


def int8_rows(n, k, _, dtype):
    return (lambda w, s: w.to(dtype) * s[:, None]), [_signed(n, k), _scales(dtype, n)]


def f8_rows(n, k, _, dtype):
    weights = torch.randn(n, k).to(torch.float8_e4m3fn)
    return (lambda w, s: w.to(dtype) * s[:, None]), [weights, _scales(dtype, n)]


def int8_transposed(n, k, _, dtype):
    return (lambda w, s: (w.to(dtype) * s).T), [_signed(k, n), _scales(dtype, n)]


def int8_repeated_scales(n, k, group, dtype):
    def decode(w, s):
        return w.to(dtype) * s.repeat_interleave(group, 1)

    return decode, [_signed(n, k), _scales(dtype, n, k // group)]


def int4_zero_points(n, k, group, dtype):
    def decode(w, s, z):
        codes = _interleaved(w).unflatten(1, (-1, group)).to(dtype)
        return ((codes - z.to(dtype)) * s).flatten(1)

    shape = n, k // group, 1
    return decode, [_bytes(n, k // 2), _scales(dtype, *shape), _bytes(*shape) & 15]


def int4_words(n, k, group, dtype):
    def decode(w, s):
        codes = (w[..., None] >> _shifts(4, 32, w.dtype)) & 15
        return _scaled(codes.flatten(1).to(dtype) - 8, s)

    return decode, [_bytes(n, k // 2).view(torch.int32), _scales(dtype, n, k // group)]


def int4_words_transposed(n, k, group, dtype):
    """As GPTQ has them."""

    def decode(w, s):
        codes = (w[:, None] >> _shifts(4, 32, w.dtype)[:, None]) & 15
        return ((codes.reshape(-1, group, n) - 8).to(dtype) * s[:, None]).flatten(0, 1).T

    return decode, [_bytes(k // 8, 4 * n).view(torch.int32), _scales(dtype, k // group, n)]


def code_book(n, k, group, dtype):
    """As NF4 has it."""

    def decode(w, s, book):
        return _scaled(book[_interleaved(w).long()], s)

    return decode, [_bytes(n, k // 2), _scales(dtype, n, k // group), torch.randn(16).to(dtype)]


def powers_of_two(n, k, group, dtype):
    """As MXFP4 has it."""

    def decode(w, exponents, book):
        values = torch.empty(n, k // group, group, dtype=dtype)
        values[..., 0::2], values[..., 1::2] = book[(w & 15).long()], book[(w >> 4).long()]
        return torch.ldexp(values, exponents.int()[..., None] - 127).flatten(1)

    exponents = 120 + (_bytes(n, k // group) & 7)
    return decode, [_bytes(n, k // group, group // 2), exponents, torch.randn(16).to(dtype)]


FORMATS = {
    "int8-rows": int8_rows,
    "f8-rows": f8_rows,
    "int8-transposed": int8_transposed,
    "int8-repeated-scales": int8_repeated_scales,
    "int4-interleaved": _by_groups(lambda w, s: _interleaved(w).to(s.dtype) - 8),
    "int4-halves-of-rows": _by_groups(lambda w, _: torch.cat([w % 16, w // 16], 1).int() - 8),
    "int4-halves-of-groups": _by_groups(_halves_of_groups),
    "int4-signed": _by_groups(_signed_nibbles),
    "int4-zero-points": int4_zero_points,
    "int4-words": int4_words,
    "int4-words-transposed": int4_words_transposed,
    "int2": _by_groups(lambda w, _: (w[..., None] >> _shifts(2, 8, w.dtype) & 3).flatten(1), 4),
    "code-book": code_book,
    "powers-of-two": powers_of_two,
}
