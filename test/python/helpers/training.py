"""Formulas that are trained in PyTorch, and the check of one step against eager's."""

import math

import torch

from helpers.torch_checks import compiled

LENGTH = 701
"""Past every block size, and a multiple of none. Two such squares outgrow a core's cache."""


def waves(*shape, scale=1.0):
    """Noise on top of a drift along the rows, so that each block has a maximum of its own."""
    rows = torch.linspace(0, 9, shape[-2])[:, None]
    return (torch.randn(shape) + torch.sin(rows + torch.arange(shape[-1]))) * scale


def qkv(heads=2, length=LENGTH, depth=16):
    """Each query resembles its own key, and the values have an offset."""
    q = waves(heads, length, depth)
    return [q, q / 2 + waves(heads, length, depth), waves(heads, length, depth) + 1]


def ages(x):
    """How far each column lies before each row."""
    return torch.arange(x.shape[-2])[:, None] - torch.arange(x.shape[-1])


def scores(q, k):
    return q @ k.mT / math.sqrt(q.shape[-1])


def hide_future(s):
    return s.masked_fill(ages(s) < 0, -math.inf)


def causal(q, k, v):
    return hide_future(scores(q, k)).softmax(-1) @ v


def step(function, inputs):
    """The result, and the gradient of each float input."""
    leaves = [x.detach().requires_grad_(x.is_floating_point()) for x in inputs]
    y = function(*leaves)
    seed = torch.randn(y.shape, generator=torch.Generator().manual_seed(1)).bfloat16().to(y.dtype)
    return [y.detach(), *torch.autograd.grad(y, [x for x in leaves if x.requires_grad], seed)]


def in_f64(inputs):
    return [x.double() if x.is_floating_point() else x for x in inputs]


def assert_as_accurate(got, eager, exact):
    """What `balanced` promises: 8 times eager's error, or 2^-19 of the largest element."""
    for n, (ours, theirs, right) in enumerate(zip(got, eager, exact, strict=True)):
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
        finite = theirs.isfinite()
        assert torch.equal(ours.isfinite(), finite), f"tensor {n} is finite in other places"
        error, allowed, scale = (
            float(x.where(finite, 0).abs().max()) for x in (ours - right, theirs - right, right)
        )
        assert error <= max(8 * allowed, 2**-19 * scale), f"tensor {n}: {error=}, eager's {allowed}"


def check_steps_against(plain, function, *calls, **how):
    """Checks a step for each list of inputs, against eager `plain`. Nothing is left to PyTorch."""
    ours, explanation = compiled(function, **how)
    for inputs in calls:
        exact = step(plain, in_f64(inputs))
        assert_as_accurate(step(ours, inputs), step(plain, inputs), exact)
    assert not explanation.fallbacks, str(explanation)
    return explanation


def check_steps(function, *calls, **how):
    """The same, against the function itself. Nor may anything be stored."""
    explanation = check_steps_against(function, function, *calls, **how)
    assert not explanation.stored, str(explanation)
    return explanation


RECOMPUTES = "recompute", "by blocks"
SHARES = "recompute", "readers at once"
SKIPS = "recompute", "masked blocks are skipped"
PICKS = "recompute", "a few elements"
EXCHANGES = "exchange-sums", ""
SPLITS = "split-seams", ""
CHUNKS = "prefix-scan", "linear time"
FOLDS = "online-softmax", "one pass"


def missing(explanation, *laws):
    """Those of `laws` that did not fire. Each is a member, and some words of its remark."""
    return [
        (member, words)
        for member, words in laws
        if not any(x.subject == member and words in x.text for x in explanation.derived)
    ]


def assert_fired(explanation, *laws):
    assert not missing(explanation, *laws), str(explanation)
