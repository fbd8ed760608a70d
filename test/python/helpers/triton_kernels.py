"""A product and an attention in Triton, whose output is known to be right on hardware.

Each kernel takes its matrices as pointers, or as tensor descriptors. Grids
have one dimension. The lengths of an attention are multiples of its tiles.
"""

import triton
import triton.language as tl

LOG2_E = tl.constexpr(1.4426950408889634)


@triton.jit
def tile_at(matrix, row, column, stride, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    rows, columns = row + tl.arange(0, ROWS), column + tl.arange(0, COLUMNS)
    return matrix + rows[:, None] * stride + columns[None, :]


@triton.jit
def load(matrix, row, column, stride, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    if isinstance(matrix, tl.tensor_descriptor):
        tile = matrix.load([row, column])
    else:
        tile = tl.load(tile_at(matrix, row, column, stride, ROWS, COLUMNS))
    return tile


@triton.jit
def store(matrix, row, column, stride, tile):
    if isinstance(matrix, tl.tensor_descriptor):
        matrix.store([row, column], tile.to(matrix.dtype))
    else:
        tl.store(tile_at(matrix, row, column, stride, tile.shape[0], tile.shape[1]), tile)


@triton.jit
def product(
    a, b, c, rows, columns, depth,
    M: tl.constexpr, N: tl.constexpr, K: tl.constexpr,
    TRANSPOSE_A: tl.constexpr, TRANSPOSE_B: tl.constexpr, SPECIALIZE: tl.constexpr,
):  # fmt: skip
    """c = a @ b, where an operand may be stored transposed."""
    across = tl.cdiv(columns, N)
    row, column = tl.program_id(0) // across * M, tl.program_id(0) % across * N
    total = tl.zeros((M, N), tl.float32)
    for step in tl.range(tl.cdiv(depth, K), warp_specialize=SPECIALIZE):
        k = step * K
        left = load(a, k, row, rows, K, M).T if TRANSPOSE_A else load(a, row, k, depth, M, K)
        right = (
            load(b, column, k, depth, N, K).T if TRANSPOSE_B else load(b, k, column, columns, K, N)
        )
        total = tl.dot(left, right, total)
    store(c, row, column, columns, total)


@triton.jit
def attend(
    total, peak, weight, query, k, v, base, row, start, end, scale,
    N: tl.constexpr, MASKED: tl.constexpr, SPECIALIZE: tl.constexpr,
):  # fmt: skip
    """Adds the keys from `start` to `end` to an online softmax in base 2."""
    M: tl.constexpr = query.shape[0]
    D: tl.constexpr = query.shape[1]
    for key in tl.range(start, end, N, warp_specialize=SPECIALIZE):
        scores = tl.dot(query, load(k, base + key, 0, D, N, D).T)
        if MASKED:
            seen = row + tl.arange(0, M)[:, None] >= key + tl.arange(0, N)[None, :]
            scores = tl.where(seen, scores, -float("inf"))
        higher = tl.maximum(peak, tl.max(scores, 1) * scale)
        p = tl.exp2(scores * scale - higher[:, None])
        decay = tl.exp2(peak - higher)
        weight = weight * decay + tl.sum(p, 1)
        values = load(v, base + key, 0, D, N, D)
        total = tl.dot(p.to(values.dtype), values, total * decay[:, None])
        peak = higher
    return total, peak, weight


@triton.jit
def attention(
    q, k, v, out, lse, length,
    M: tl.constexpr, N: tl.constexpr, D: tl.constexpr,
    CAUSAL: tl.constexpr, SPECIALIZE: tl.constexpr,
):  # fmt: skip
    """A block has M queries. `lse` gets the logarithm in base 2 of each softmax's denominator."""
    first = tl.program_id(0) * M
    row = first % length
    base = first - row
    scale: tl.constexpr = LOG2_E * D**-0.5
    query = load(q, first, 0, D, M, D)
    total = tl.zeros((M, D), tl.float32)
    peak = tl.full((M,), -float("inf"), tl.float32)
    weight = tl.zeros((M,), tl.float32)
    end = row if CAUSAL else length
    total, peak, weight = attend(
        total, peak, weight, query, k, v, base, row, 0, end, scale, N, False, SPECIALIZE
    )
    if CAUSAL:
        total, peak, weight = attend(
            total, peak, weight, query, k, v, base, row, row, row + M, scale, N, True, SPECIALIZE
        )
    store(out, first, 0, D, total / weight[:, None])
    tl.store(lse + first + tl.arange(0, M), peak + tl.log2(weight))


@triton.jit
def gather_for_keys(
    dk, dv, keys, values, q, dout, lse, delta, base, key, start, end,
    M: tl.constexpr, MASKED: tl.constexpr,
):  # fmt: skip
    """Adds what the queries from `start` to `end` give to the gradients of a tile of keys."""
    N: tl.constexpr = keys.shape[0]
    D: tl.constexpr = keys.shape[1]
    for row in tl.range(start, end, M):
        rows = row + tl.arange(0, M)
        query, slope = load(q, base + row, 0, D, M, D), load(dout, base + row, 0, D, M, D)
        p = tl.exp2(
            tl.dot(keys, query.T) * (LOG2_E * D**-0.5) - tl.load(lse + base + rows)[None, :]
        )
        if MASKED:
            p = tl.where(rows[None, :] >= key + tl.arange(0, N)[:, None], p, 0.0)
        dv = tl.dot(p.to(slope.dtype), slope, dv)
        ds = p * (tl.dot(values, slope.T) - tl.load(delta + base + rows)[None, :])
        dk = tl.dot(ds.to(query.dtype), query, dk)
    return dk, dv


@triton.jit
def attention_dkdv(
    q, k, v, dout, lse, delta, dk, dv, length,
    M: tl.constexpr, N: tl.constexpr, D: tl.constexpr, CAUSAL: tl.constexpr,
):  # fmt: skip
    """A block has N keys. `delta` is the sum over each row of `out * dout`."""
    first = tl.program_id(0) * N
    key = first % length
    base = first - key
    keys, values = load(k, first, 0, D, N, D), load(v, first, 0, D, N, D)
    for_k, for_v = tl.zeros((N, D), tl.float32), tl.zeros((N, D), tl.float32)
    if CAUSAL:
        for_k, for_v = gather_for_keys(
            for_k, for_v, keys, values, q, dout, lse, delta, base, key, key, key + N, M, True
        )
    start = key + N if CAUSAL else 0
    for_k, for_v = gather_for_keys(
        for_k, for_v, keys, values, q, dout, lse, delta, base, key, start, length, M, False
    )
    store(dk, first, 0, D, for_k * D**-0.5)
    store(dv, first, 0, D, for_v)


@triton.jit
def gather_for_queries(
    dq, query, slope, lse, delta, k, v, base, row, start, end,
    N: tl.constexpr, MASKED: tl.constexpr,
):  # fmt: skip
    """Adds what the keys from `start` to `end` give to the gradient of a tile of queries."""
    M: tl.constexpr = query.shape[0]
    D: tl.constexpr = query.shape[1]
    for key in tl.range(start, end, N):
        keys, values = load(k, base + key, 0, D, N, D), load(v, base + key, 0, D, N, D)
        p = tl.exp2(tl.dot(query, keys.T) * (LOG2_E * D**-0.5) - lse[:, None])
        if MASKED:
            p = tl.where(row + tl.arange(0, M)[:, None] >= key + tl.arange(0, N)[None, :], p, 0.0)
        ds = p * (tl.dot(slope, values.T) - delta[:, None])
        dq = tl.dot(ds.to(keys.dtype), keys, dq)
    return dq


@triton.jit
def attention_dq(
    q, k, v, dout, lse, delta, dq, length,
    M: tl.constexpr, N: tl.constexpr, D: tl.constexpr, CAUSAL: tl.constexpr,
):  # fmt: skip
    """A block has M queries."""
    first = tl.program_id(0) * M
    row = first % length
    base = first - row
    query, slope = load(q, first, 0, D, M, D), load(dout, first, 0, D, M, D)
    rows = first + tl.arange(0, M)
    lse, delta = tl.load(lse + rows), tl.load(delta + rows)
    total = tl.zeros((M, D), tl.float32)
    end = row if CAUSAL else length
    total = gather_for_queries(total, query, slope, lse, delta, k, v, base, row, 0, end, N, False)
    if CAUSAL:
        total = gather_for_queries(
            total, query, slope, lse, delta, k, v, base, row, row, row + M, N, True
        )
    store(dq, first, 0, D, total * D**-0.5)
