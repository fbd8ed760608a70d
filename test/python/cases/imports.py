"""Programs that exercise import, export and the back end, apart from any rewrite."""

import math

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from helpers import textbook
from helpers.arrays import bfloat16, random, weights
from helpers.programs import ELEMENT_TYPES, from_torch, traced, written
from helpers.textbook import conv, nchw, nhwc, windows


def pooling(x, y):
    seen = windows(nchw(x), 3, stride=2)
    return np.maximum(y, nhwc(seen.max((4, 5)))), y + nhwc(seen.sum((4, 5)))


def pack(x):
    return np.pad(x, [(0, 3), (0, 0)], constant_values=9).reshape(4, 4, 2, 8).swapaxes(1, 2)


def all_written(**oracles):
    return {name: written(name, oracle) for name, oracle in oracles.items()}


NAMED = all_written(
    matmul=lambda a, b, c: a @ b + c,
    matmul_transposed=lambda a, b, c: a.T @ b.T + c,
    matmul_i8=lambda a, b, c: a.astype(np.int32) @ b + c,
    matmul_f16_to_f32=lambda a, b, c: a @ b + c,
    batch_matmul=lambda a, b, c: a @ b + c,
    batch_reduce_matmul=lambda a, b, c: (a @ b).sum(0) + c,
    matvec_vecmat_dot=lambda a, x, c: (a @ x + x, x @ a + x, x @ x + c),
    conv_strided=lambda x, w, y: conv(x, w, stride=2) + y,
    conv_dilated=lambda x, w, y: nhwc(conv(nchw(x), w.transpose(3, 2, 0, 1), dilation=2)) + y,
    conv_depthwise=lambda x, w, y: np.einsum("nchwrs,rsc->nhwc", windows(nchw(x), 3), w) + y,
    pooling=pooling,
    reduce=lambda x, init: x.sum((0, 2)) + init,
    broadcast_transpose_map=lambda x, y: x[:, None] - y.transpose(2, 0, 1),
    elementwise=lambda x, scalar: scalar / np.exp(x),
    softmax=lambda x: textbook.softmax(x, 1),
    pack=pack,
    unpack=lambda x: x.swapaxes(1, 2).reshape(16, 16)[:13],
)


def pad_concat_insert(x, fill):
    padded = np.pad(x, [(1, 2), (0, 3)], constant_values=fill)
    both = np.concatenate([padded, padded[::2]])
    both[2::3, 3:] = x
    return both


IRREGULAR = all_written(
    fibonacci=lambda x, y: (3 * x + 5 * y, 5 * x + 8 * y),
    pad_concat_insert=pad_concat_insert,
    pad_with_position=lambda x: np.concatenate([[0, 1], x, [7, 8, 9]]),
    generate=lambda x: x[np.outer(range(5), range(7))],
    divided_map=lambda x: -x.ravel(),
    set_diagonal=lambda x, a: np.where(np.eye(19), x, a),
    loop_in_body=np.cumsum,
    index_maximum=lambda: np.maximum(np.arange(37), 3),
    clamp=lambda x: x.clip(0, 1),
) | {
    "horner": written("horner", np.polyval).on([(37,), np.linspace(-1, 1, 19, dtype=np.float32)]),
    "for_loop": written(
        "for_loop", lambda a, x, n: np.linalg.matrix_power(a + np.eye(19), n) @ x
    ).on(*([(19, 19), (19,), n] for n in (0, 1, 4))),
    "while_loop": written("while_loop", lambda x: 2 * x).on([np.arange(37, dtype=np.int32)]),
    "branch": written("branch", lambda x, taken: np.exp(x) if taken else x).on(
        [(5, 37), True], [(5, 37), False]
    ),
    "histogram": written("histogram", lambda bins, old: old + np.bincount(bins, minlength=8)).on(
        [random((37,), np.int32) % 8, (8,)]
    ),
}

DYNAMIC = {
    "dynamic_matmul": written("dynamic_matmul", np.matmul).on(
        *(
            [(m, k), (k, n)]
            for m, k, n in [(1, 1, 1), (7, 5, 3), (6, 64, 64), (131, 601, 77), (0, 4, 5), (4, 0, 5)]
        )
    ),
    "dynamic_add": written("dynamic_add", np.add).on(
        *([shape] * 2 for shape in [(1, 1), (3, 37), (301, 1), (0, 5), (5, 0)])
    ),
    "dynamic_sum": written("dynamic_sum", np.sum).on(
        *([np.arange(n, dtype=np.float32) % 7] for n in (0, 1, 15, 17, 100_003))
    ),
    "dynamic_reshape": written(
        "dynamic_reshape",
        lambda x: np.hstack([np.pad(x, [(0, 0), (1, 2)], constant_values=9), x]).ravel(),
    ).on([(3, 37)], [(1, 1)], [(2, 0)]),
    "dynamic_gather": written("dynamic_gather", lambda table, at: table[at]).on(
        [(50,), random((37,), np.int64) % 50], [(1,), [0]], [(0,), (0,)]
    ),
}

SHAPES = [[(5, 37)], [(1, 1)], [(0, 4)]]

DYNAMIC |= {
    name: program.on(*SHAPES)
    for name, program in all_written(
        dynamic_for=lambda x: 8 * x,
        dynamic_while=lambda x: 8 * x,
        dynamic_regroup=lambda x: np.exp(x).reshape(x.shape[::-1]),
    ).items()
} | {
    "dynamic_branch": written("dynamic_branch", lambda x, taken: np.exp(x) if taken else x).on(
        [(5, 37), True], [(3, 2), False]
    )
}

INDICES = random((3, 7), np.int32) % 11

MOVEMENT = {
    "identity": traced(lambda x: (x, x), (3, 5)),
    "constant": traced(lambda x: (jnp.arange(37), jnp.ones((2, 3)), weights(3, 5)), (3,)),
    "rank-0": traced(lambda x, y: x * y + 1, (), ()),
    "unit-axes": traced(lambda x: x[None, :, :, None].sum(2) * 2, (37, 1)),
    "transpose": traced(lambda x: x.transpose(2, 0, 1), (3, 67, 71)),
    "reshape-splits": traced(lambda x, y: x.reshape(3, 4, 5, 7) + y, (12, 35), (4, 1, 7)),
    "reshape-merges": traced(lambda x: x.swapaxes(0, 1).reshape(12, 5).sum(0), (3, 4, 5)),
    "reshape-regroups": traced(lambda x, y: jnp.exp(x.T).reshape(4, 9) @ y, (6, 6), (9, 5)),
    "slices": traced(lambda x: x[1:, 3:40:3] - x[:-1, 30:43] + x[2, :13], (5, 43)),
    "reverse": traced(lambda x: x[::-1, ::-1] - x, (5, 37)),
    "pad": traced(lambda x: jnp.pad(jnp.exp(x), [(1, 2), (3, 20)], constant_values=7) * 2, (5, 37)),
    "pad-twice": traced(lambda x: jnp.pad(jnp.pad(x, 1, constant_values=3), 2).sum(0), (5, 37)),
    "pad-inside-and-crop": traced(lambda x: lax.pad(x, 7.0, [(1, -1, 1), (-2, 3, 2)]), (5, 13)),
    "concatenate": traced(lambda x, y: jnp.concatenate([x, -y, x], 1) * 2, (3, 5), (3, 19)),
    "repeat-and-tile": traced(lambda x: jnp.repeat(x, 3, 1) - jnp.tile(x, (1, 3)), (4, 7)),
    "gather": traced(lambda x, at: (x[at], x[:, at].sum(0)), (11, 19), INDICES),
    "gather-along": traced(lambda x, at: jnp.take_along_axis(x, at, 1), (3, 11), INDICES),
    "slice-at-data": traced(
        lambda x, at: lax.dynamic_update_slice(x, -lax.dynamic_slice(x, [at], [9]), [at + 5]),
        (37,),
        np.int32(4),
    ).on([(37,), np.int32(4)], [(37,), np.int32(35)]),
    "no-elements": traced(lambda x, y: (x * 2, x @ y, y.T @ y), (5, 0), (0, 7)),
}


def layer_norm(x):
    centred = x - x.mean(-1, keepdims=True)
    return centred / ((centred**2).mean(-1, keepdims=True) + 1e-5) ** 0.5


def conv_nhwc(x, w):
    return lax.conv_general_dilated(
        x, w, (2, 1), "SAME", dimension_numbers=("NHWC", "OHWI", "NCHW")
    )


TIES = np.float32([[1, 3, 3, 0], [-np.inf] * 4, [2, np.nan, 5, np.nan]]).repeat(9, 1)

REDUCTIONS = {
    "each-axis": traced(lambda x: (x.sum(0), x.max(1), x.min(2), x.prod(0)), (5, 7, 37)),
    "argmax": traced(lambda x: (x.argmax(1), x.argmin(1), x.max(1)), TIES),
    "layer-norm": traced(layer_norm, (7, 301)),
    "cumsum": traced(lambda x: (x.cumsum(1), lax.cummax(x, 0)), (5, 37)),
    "conv-same": traced(lambda x, w: lax.conv(x, w, (1, 1), "SAME"), (2, 3, 9, 19), (5, 3, 3, 3)),
    "conv-mixed-layout": traced(conv_nhwc, (2, 9, 11, 3), (5, 3, 2, 3)),
    "outer-product": traced(jnp.outer, (37,), (41,)),
    "two-axes-contracted": traced(
        lambda a, b: jnp.einsum("kil,ljk->ji", a, b), (5, 9, 7), (7, 19, 5)
    ),
    "gelu-of-affine": traced(lambda x, w, b: jax.nn.gelu(x @ w + b), (13, 29), (29, 67), (67,)),
}


def arithmetic(x, y):
    return x + y, x * y, jnp.maximum(x, y), x < y, x.max(0), x @ y.T, x.astype(jnp.float32)


def integer_arithmetic(x, y):
    return x // y, x % y, x >> 2, x ^ y, abs(x)


def four_bits(x):
    y = x.astype(jnp.int4)
    return [part.astype(jnp.int32) for part in (y, y.T + y.T, y.max(0))]


TYPES = {
    name: traced(arithmetic, (5, 19), (5, 19), dtype=t) for name, t in ELEMENT_TYPES.items()
} | {
    "integer-division": traced(
        integer_arithmetic, (5, 37), np.arange(-18, 19, dtype=np.int32), dtype=np.int32
    ),
    "any-and-all": traced(lambda x: (x.any(0), x.all(0), x.sum(1), ~x), (3, 37), dtype=np.bool_),
    "float-to-integer": traced(lambda x: ((x * 16).astype(jnp.int8), x.astype(bool)), (5, 37)),
    "i4": traced(four_bits, (19, 37), dtype=np.int32),
    "boolean-constant": traced(lambda x: jnp.where(weights(13, 19) > 0, x, 7), (13, 19)),
    "powers": traced(
        lambda x: (2.0**x, x**2.0, x**3.0, x**-1.0),
        np.float32([-np.inf, -3, -0.0, 0, 0.3, 1, 7, np.inf, np.nan]),
    ),
    "complex-inside": traced(lambda x, y: abs(jnp.exp(x + 1j * y) * y), (5, 37), (5, 37)),
    "narrowing": traced(lambda x: (x.astype(np.float16), x.astype(bfloat16)), (5, 37)),
}


def mlp(x):
    return np.maximum(x @ weights(20, 12).T + weights(20), 0) @ weights(7, 20).T


TORCH = {
    f"torch-{name}": from_torch(name, oracle)
    for name, oracle in {
        "mlp": mlp,
        "conv": lambda x: conv(x, weights(5, 3, 3, 3), pad=1) + weights(5, 1, 1),
        "max_pool": lambda x: windows(x, 3, stride=2, pad=1, fill=-np.inf).max((4, 5)),
        "average_pool": lambda x: windows(x, 2, stride=2).mean((4, 5)),
        "layer_norm": lambda x, w, b: layer_norm(x) * w + b,
        "gelu": lambda x: x * (1 + np.vectorize(math.erf)(x / math.sqrt(2))) / 2,
        "log_softmax": lambda x: np.log(textbook.softmax(x)),
        "argmax": lambda x: x.argmax(-1),
        "cat": lambda a, b: np.concatenate([a, b * 2, a], 1),
        "gpt2": lambda q, k, v: textbook.attention(q, k, v, np.tri(37, 53, 16)),
    }.items()
} | {
    "torch-embedding": from_torch("embedding", lambda at, table: table[at]).on(
        [random((2, 9), np.int64) % 50, (50, 19)]
    )
}

CASES = NAMED | IRREGULAR | DYNAMIC | MOVEMENT | REDUCTIONS | TYPES | TORCH
