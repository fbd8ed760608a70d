"""PyTorch functions, with the shapes of their inputs."""

import math

import torch
import torch.nn.functional as F


def scores(q, k):
    return q @ k.mT / math.sqrt(q.shape[-1])


def age(s):
    return torch.arange(s.shape[-2])[:, None] - torch.arange(s.shape[-1])


def causal(s):
    return s.masked_fill(age(s) < 0, -math.inf)


ATTENTION = {
    "full": lambda q, k, v: scores(q, k).softmax(-1) @ v,
    "causal": lambda q, k, v: causal(scores(q, k)).softmax(-1) @ v,
    "tril": lambda q, k, v: (
        scores(q, k)
        .masked_fill(torch.ones(q.shape[-2], k.shape[-2]).tril() == 0, -math.inf)
        .softmax(-1)
        @ v
    ),
    "soft-cap": lambda q, k, v: causal(30 * torch.tanh(scores(q, k) / 30)).softmax(-1) @ v,
    "einsum": lambda q, k, v: torch.einsum(
        "bhij,bhjd->bihd", torch.einsum("bhid,bhjd->bhij", q * 0.25, k).clone().softmax(-1), v
    ),
    "dropout-off": lambda q, k, v: F.dropout(scores(q, k).softmax(-1), 0.5, training=False) @ v,
    "sdpa": lambda q, k, v: F.scaled_dot_product_attention(q, k, v, is_causal=True),
    "sdpa-grouped": lambda q, k, v: F.scaled_dot_product_attention(
        q, k[:, :1], v[:, :1], enable_gqa=True
    ),
}


def linear_attention(q, k, v):
    return (q @ k.mT).tril() @ v


def ints(x):
    return (x * 5).long()


def rows(x):
    return ints(x).abs() % x.shape[0]


def assigned(x, where, value):
    x = x * 2
    x[where] = value
    return x


# Each takes x and y of shape (6, 10), and returns several results, to share one compilation.
OPS = {
    "arithmetic": lambda x, y: (x + y[0], torch.add(x, y, alpha=2), 1 - x, x * 3, x / y, x.true_divide(2), -x, x.abs(), x.reciprocal(), x.sign(), x.round(), x.floor()),
    "functions": lambda x, y: (x.exp(), x.abs().log(), x.tanh(), x.sin(), x.erf(), x.abs().sqrt(), x.abs().rsqrt(), x.atan2(y), x.expm1()),
    "powers": lambda x, y: (x**2, x**3, x.abs() ** 0.5, x.abs() ** y, 2**x, ints(x) ** 2, x**-2),
    "activations": lambda x, y: (F.relu(x), F.gelu(x), F.gelu(x, approximate="tanh"), F.silu(x), F.elu(x), F.leaky_relu(x), F.softplus(x), F.hardtanh(x), x.sigmoid(), F.glu(x)),
    "comparisons": lambda x, y: (x < y, x >= 0, ints(x) == y.round(), ints(x) > 0.5, (x > 0) & ~(y > 0), x.logical_xor(y > 0), (x / 0).isinf(), x.log().isnan()),
    "selection": lambda x, y: (torch.where(x > 0, x, 2), x.clamp(-0.5, 0.5), x.clamp(min=y), x.maximum(y), x.tril(1), x.triu(), x.masked_fill(y > 0, -math.inf)),
    "integers": lambda x, y: (ints(x) // 3, ints(x) % 3, ints(x).fmod(3), ints(x) / 2, ints(x) * y, ints(x).to(torch.uint8) + 200, ints(x).to(torch.uint8).float(), ints(x).int() & 6, (x > 0) + (y > 0), ints(x).abs()),
    "shifts": lambda x, y: (ints(x) << 3, ints(x).int() >> 1, ints(x).to(torch.uint8) >> 4, ints(x).to(torch.int8) << ints(y).to(torch.int8), ints(x).to(torch.int8) >> ints(y).to(torch.int8), ints(x).to(torch.uint8).bitwise_right_shift(ints(y).to(torch.uint8))),
    "types": lambda x, y: (x.half(), x.bfloat16(), x.double() + y, x.bool(), (x > 0).half(), (x > 0) * 2.5, x.to(torch.int8), x + y[0, 0].double()),
    "sums": lambda x, y: (x.sum(), x.sum(0), x.mean(1, keepdim=True), x.prod(1), x.var(1), x.std(0, correction=0), (x > 0).sum(1), x.norm(dim=1), x.logsumexp(1)),
    "extremes": lambda x, y: (x.amax(1), x.min(), *x.max(0), ints(x).argmax(1), x.argmin(), x.log().argmax(1), (x > 2).any(1), (x > -1).all(0)),
    "scans": lambda x, y: (x.cumsum(1), x.cumprod(0), (x > 0).cumsum(0), ints(x).to(torch.int8).cumsum(1), x[0, 0].cumsum(0)),
    "norms": lambda x, y: (F.layer_norm(x, x.shape[1:], y[0], y[1]), F.rms_norm(x, x.shape[1:], y[0]), F.group_norm(x, 2), x.log_softmax(0), F.normalize(x), x[0, 0].softmax(0)),
    "views": lambda x, y: (x.t() + 1, x[1:5:2, -3:] * 2, x[-1] + y[:, :1], x.view(-1, 2) * 2, (x * y).t().reshape(-1) + 1, (x + 1).view(y.t().shape) * y.t(), x[None].expand(3, -1, -1).sum(0)),
    "pieces": lambda x, y: (torch.cat([x, y * 2]), torch.cat([x[:, :1], y], 1), torch.stack([x, y], 1), math.prod(x.chunk(2, 1)), x.flip(1), x.repeat(2, 3), F.pad(x, (1, 2, 0, -1), value=7), x.repeat_interleave(2, 0), x.select_scatter(y[0], 0, -2), (x * 2).t().select_scatter(y[1], 1, 3)),
    "assignments": lambda x, y: (assigned(x, (slice(None), 2), y[:, 0]), assigned(x, (slice(1, 3), slice(2, 5)), y[0, :3]), assigned(x, (slice(1, 4), -1), 7)),
    "gathers": lambda x, y: (F.embedding(rows(y), x), x[rows(y)[0] - x.shape[0]], x[rows(y)[0], rows(y)[1]], x[:, rows(y)[0]], x.gather(0, rows(y)), x.gather(1, rows(y)[:2]), x.index_select(0, rows(y)[0]), F.cross_entropy(x, rows(y)[:, 0]), x.scatter(0, rows(y)[:1], y[:1]), x.t().scatter(-1, rows(y)[:1].t(), 2)),
    "products": lambda x, y: (x @ y.t(), F.linear(x, y, y[:, 0]), x[0] @ y.t(), x[0] @ y[0], torch.outer(x[0], y[0]), torch.addmm(x.log(), x @ x.t(), y, beta=0, alpha=2), ints(x) @ ints(y).t()),
    "creation": lambda x, y: (torch.zeros_like(x), torch.full((2, 3), 1.5) + x[0, 0], torch.arange(2, 12) * x, torch.eye(x.shape[0]) @ x, x + torch.tensor(2.0), x[:, :2] * torch.tensor([1.0, 2.0]), x * x.shape[0]),
}  # fmt: skip

# Each takes an image of shape (2, 4, 9, 11) and a filter of shape (6, 4, 3, 3).
WINDOWS = {
    "convolutions": lambda x, w: (F.conv2d(x, w), F.conv2d(x, w, w[:, 0, 0, 0], 2, (0, 1)), F.conv2d(x, w[:, :2], padding=2, dilation=2, groups=2), F.conv2d(x, w[:4, :1], groups=4), F.conv1d(x[:, :, 0], w[:, :, 0], padding=1), F.conv2d(x[:1], w[:, :, :1, :1])),
    "pools": lambda x, w: (F.max_pool2d(x, 3, 2, 1), F.max_pool2d(x, 2, ceil_mode=True), F.avg_pool2d(x, 3, 2, 1), F.adaptive_avg_pool2d(x, 1), F.batch_norm(x, w[0, :, 0, 0], w[1, :, 0, 0].abs())),
}  # fmt: skip
