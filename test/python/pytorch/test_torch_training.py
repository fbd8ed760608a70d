"""The backward pass is derived: its gradients are eager's, and it stores no square."""

import math

import pytest
import torch
from torch.nn import functional

from helpers.torch_checks import assert_same, compiled, fresh  # noqa: F401
from helpers.training import (
    CHUNKS,
    EXCHANGES,
    FOLDS,
    LENGTH,
    PICKS,
    RECOMPUTES,
    SHARES,
    SKIPS,
    SPLITS,
    ages,
    assert_as_accurate,
    assert_fired,
    causal,
    check_steps,
    hide_future,
    in_f64,
    missing,
    qkv,
    scores,
    step,
    waves,
)

pytestmark = pytest.mark.filterwarnings("error:refold leaves")
FLASH = FOLDS, EXCHANGES, SHARES
MASKED = (*FLASH, SKIPS)


def full(q, k, v):
    return scores(q, k).softmax(-1) @ v


def window(q, k, v):
    s = scores(q, k)
    return s.masked_fill((ages(s) < 0) | (ages(s) >= 100), -math.inf).softmax(-1) @ v


def documents(q, k, v, ids):
    return hide_future(scores(q, k)).masked_fill(ids[:, None] != ids, -math.inf).softmax(-1) @ v


def packed():
    return [*qkv(), torch.repeat_interleave(torch.tensor([130, 1, 300, 64, LENGTH - 495]))]


def soft_cap(q, k, v):
    return hide_future(5 * torch.tanh(scores(q, k) / 5)).softmax(-1) @ v


def grouped(q, k, v):
    return causal(q, k.repeat_interleave(2, 0), v.repeat_interleave(2, 0))


def library(q, k, v):
    return functional.scaled_dot_product_attention(q[None], k[None], v[None], is_causal=True)


def biased(q, k, v, bias):
    return hide_future(scores(q, k) + bias).softmax(-1) @ v


def sloped(q, k, v, slopes):
    s = scores(q, k)
    return hide_future(s - slopes[:, None, None] * ages(s)).softmax(-1) @ v


def forgetting(q, k, v, gates):
    g = functional.logsigmoid(gates).cumsum(-1)
    return hide_future(scores(q, k) + (g[:, :, None] - g[:, None])).softmax(-1) @ v


def tempered(q, k, v, temperature):
    return hide_future(scores(q, k) / temperature).softmax(-1) @ v


def with_sinks(q, k, v, sinks):
    s = hide_future(scores(q, k))
    column = sinks[:, None, None].expand(-1, s.shape[1], 1)
    return torch.cat([s, column], -1).softmax(-1)[..., :-1] @ v


def with_memory(q, k, v, keys, values):
    s = torch.cat([scores(q, keys), hide_future(scores(q, k))], -1)
    return s.softmax(-1) @ torch.cat([values, v], 1)


def with_sinks_and_maximum(q, k, v, sinks):
    """As gpt-oss has it."""
    s = torch.cat([hide_future(scores(q, k)), sinks[:, None, None].expand(-1, LENGTH, 1)], -1)
    return (s - s.max(-1, keepdim=True).values).softmax(-1)[..., :-1] @ v


def relative(q, k, v, table):
    s = scores(q, k)
    return hide_future(s + table[:, ages(s).clamp(0, 31)]).softmax(-1) @ v


def bucketed(q, k, v, table):
    s = scores(q, k)
    buckets = (ages(s).abs() + 1).log2().long()
    return (s + functional.embedding(buckets, table).permute(2, 0, 1)).softmax(-1) @ v


def also(*shapes, scale=1.0, offset=0.0):
    return lambda: [*qkv(), *(torch.randn(shape) * scale + offset for shape in shapes)]


ATTENTION = {
    "full": (full, qkv, FLASH),
    "causal": (causal, qkv, MASKED),
    "window": (window, qkv, MASKED),
    "documents": (documents, packed, MASKED),
    "soft-cap": (soft_cap, qkv, MASKED),
    "grouped": (grouped, lambda: [qkv(4)[0], *qkv(2)[1:]], MASKED),
    "library": (library, qkv, MASKED),
    "odd-lengths": (full, lambda: [qkv(3, 601, 12)[0], *qkv(3, 1031, 12)[1:]], FLASH),
    "one-long-head": (causal, lambda: qkv(1, 1100), MASKED),
    "bias-of-keys": (biased, also((2, 1, LENGTH)), MASKED),
    "bias-of-pairs": (biased, also((LENGTH, LENGTH)), MASKED),
    "slopes": (sloped, lambda: [*qkv(heads=6), 2 ** -torch.arange(2.0, 8)], MASKED),
    "gates": (forgetting, also((2, LENGTH), offset=4), MASKED),
    "temperature": (tempered, also((), scale=0.1, offset=1.5), MASKED),
    "sinks": (with_sinks, also((2,), offset=3), (*MASKED, SPLITS)),
    "sinks-and-maximum": (with_sinks_and_maximum, also((2,), offset=3), (SHARES, SPLITS)),
    "relative": (relative, also((2, 32)), MASKED),
    "buckets": (bucketed, also((10, 2)), FLASH),
    "memory": (with_memory, also((2, 5, 16), (2, 5, 16)), (SHARES, SKIPS, SPLITS)),
    "bf16": (causal, lambda: [x.bfloat16() for x in qkv()], MASKED),
}


def cross_entropy(h, w, labels):
    return functional.cross_entropy(h @ w.T, labels)


def vocabulary():
    labels = torch.randint(1531, (LENGTH,))
    w = torch.randn(1531, 16) / 2
    h = waves(LENGTH, 16) + w[labels]
    return [h, w, labels.masked_fill(torch.arange(LENGTH) % 7 == 0, -100)]


def biased_head(h, w, labels, bias):
    return functional.cross_entropy(functional.linear(h, w, bias), labels)


def policy(h, w, labels):
    """A token's log-probability, and an entropy bonus."""
    logs = (h @ w.T).log_softmax(-1)
    return logs.gather(1, labels.clamp(min=0)[:, None])[:, 0] + (logs.exp() * logs).sum(1)


def indexed(h, w, labels):
    return (h @ w.T).log_softmax(-1)[torch.arange(len(h)), labels].mean()


def shifted(h, w, labels):
    logits = h[:-1].unflatten(0, (2, -1)) @ w.T
    targets = labels[:-1].view(2, -1)[:, 1:]
    return functional.cross_entropy(logits[:, :-1].flatten(0, 1), targets.flatten())


def info_nce(a, b, temperature):
    return -(a @ b.T / temperature).log_softmax(-1).diagonal().mean()


def contrastive(a, b, temperature):
    s, labels = a @ b.T / temperature, torch.arange(len(a))
    return functional.cross_entropy(s, labels) + functional.cross_entropy(s.T, labels)


def distillation(h, w, teacher_h, teacher_w):
    student, teacher = (h @ w.T).log_softmax(-1), (teacher_h @ teacher_w.T).log_softmax(-1)
    return (teacher.exp() * (teacher - student)).sum(-1)


def distances(x, y):
    return ((x[:, None] - y) ** 2).sum(-1)


def chamfer(x, y):
    d = distances(x, y)
    return d.amin(0).mean() + d.amin(1).mean()


def sinkhorn(x, y):
    s, f = -distances(x, y), x.new_zeros(len(x))
    for _ in range(2):
        g = -(s + f[:, None]).logsumexp(0)
        f = -(s + g).logsumexp(1)
    return f


def clouds():
    return [waves(1001, 3), waves(1100, 3) + 0.5]


def embeddings():
    return [*(x[0] for x in qkv(1, 1100)[:2]), torch.tensor(4.0)]


def student_and_teacher():
    return [waves(n, depth, scale=0.5) for depth in (16, 24) for n in (LENGTH, 1531)]


LOSSES = {
    "cross-entropy": (cross_entropy, vocabulary, (FOLDS, SHARES)),
    "biased-head": (biased_head, lambda: [*vocabulary(), torch.randn(1531)], (FOLDS, SHARES)),
    "policy": (policy, vocabulary, (FOLDS, SHARES)),
    "indexed": (indexed, vocabulary, (FOLDS, SHARES)),
    "shifted": (shifted, vocabulary, (FOLDS, SHARES)),
    "info-nce": (info_nce, embeddings, (FOLDS, SHARES)),
    "contrastive": (contrastive, embeddings, (PICKS, SHARES)),
    "distillation": (distillation, student_and_teacher, (FOLDS, SHARES)),
    "chamfer": (chamfer, clouds, (SHARES,)),
    "sinkhorn": (sinkhorn, clouds, (RECOMPUTES,)),
}


def linear_attention(q, k, v):
    return (q @ k.mT).tril() @ v


def retention(q, k, v, rates):
    s = q @ k.mT
    return (s * hide_future(-rates[:, None, None] * ages(s)).exp()) @ v


def retention_by_powers(q, k, v, gammas):
    s = q @ k.mT
    return (s * (gammas[:, None, None] ** ages(s).clamp(min=0)).tril()) @ v


def retention_by_signed_powers(q, k, v, gammas):
    s = q @ k.mT
    return (s * (gammas[:, None, None] ** ages(s)).tril()) @ v


def retention_by_floats(q, k, v, rates):
    t = torch.arange(q.shape[-2], dtype=q.dtype)
    return (q @ k.mT * (-rates[:, None, None] * (t[:, None] - t).abs()).exp()).tril() @ v


def mamba(q, k, v, gates):
    g = gates.cumsum(-1)
    return (q @ k.mT * hide_future(g[:, :, None] - g[:, None]).exp()) @ v


def gated(heads=2, length=LENGTH, depth=16):
    return [*qkv(heads, length, depth), -functional.softplus(torch.randn(heads, length)) / 16]


LINEAR = {
    "linear-attention": (linear_attention, qkv, (CHUNKS,)),
    "retention": (retention, lambda: [*qkv(), torch.tensor([1 / 32, 1 / 256])], (CHUNKS,)),
    "powers": (retention_by_powers, lambda: [*qkv(), torch.tensor([0.9, 0.995])], (CHUNKS,)),
    "signed": (retention_by_signed_powers, lambda: [*qkv(), torch.tensor([0.95, 0.99])], (CHUNKS,)),
    "floats": (retention_by_floats, lambda: [*qkv(), torch.tensor([1 / 32, 1 / 256])], (CHUNKS,)),
    "mamba-2": (mamba, gated, (CHUNKS,)),
}
CASES = ATTENTION | LOSSES | LINEAR


def laws_on_gpu(name, laws):
    """There, gradients along different sides take a pass each. Only attention has two along one.

    With a memory, the keys' gradient waits for a sum over the square, and the values' does not.
    """
    is_apart = name in LOSSES or name == "memory"
    return [RECOMPUTES if law == SHARES and is_apart else law for law in laws]


@pytest.mark.parametrize("name", CASES)
def test_a_step_is_derived(name, fake_cuda):
    function, draw, laws = CASES[name]
    explanation = check_steps(function, draw())
    assert_fired(explanation, *(laws if fake_cuda is None else laws_on_gpu(name, laws)))
    if name in LINEAR:
        assert missing(explanation, RECOMPUTES), "some gradient takes quadratic time"


@pytest.mark.parametrize("side", [torch.tril, torch.triu])
@pytest.mark.parametrize(("edge", "special"), [(0, 0), (-1, -1), (1, 1), (-2, -2), (0, -1), (0, 1)])
def test_a_diagonal_that_is_a_special_case(side, edge, special):
    def function(q, k, v):
        s = q @ k.mT
        return side(torch.where(ages(s) == -special, 3 * s, s), edge) @ v

    explanation = check_steps(function, qkv())
    if edge == special == 0:
        assert_fired(explanation, CHUNKS)


def test_the_gradient_of_a_gate_stays_accurate_in_a_long_sequence():
    """It is a running sum of differences between row sums and column sums, which cancel."""
    assert_fired(check_steps(mamba, gated(1, 4096, 8)), CHUNKS)


def mamba_in_halves(q, k, v, gates):
    g = gates.cumsum(-1)
    return (q @ k.mT * hide_future(g[:, :, None] - g[:, None]).exp().to(v.dtype)) @ v


@pytest.mark.parametrize("where", ["cpu", pytest.param("gpu", marks=pytest.mark.fake_cuda)])
@pytest.mark.parametrize(
    ("frozen", "options", "laws"),
    [
        pytest.param(False, {}, (EXCHANGES, CHUNKS), id="both-exchanged"),
        pytest.param(True, {}, (EXCHANGES, CHUNKS), id="one-exchanged"),
        pytest.param(False, {"prefix-scan": False, "recompute-block": 64}, (), id="no-chunks"),
    ],
)
def test_an_f32_gate_among_halves(frozen, options, laws, where):
    """Under a strong decay, the diagonal outweighs the gradient, and cancels with its rounding."""

    def function(q, k, v, gates):
        return mamba_in_halves(q.detach() if frozen else q, k, v, gates) + 0 * q

    halves = [x.bfloat16() for x in qkv(1)]
    calls = [[*halves, -rate * torch.rand(1, LENGTH)] for rate in (1, 20)]
    assert_fired(check_steps(function, *calls, **options), *laws)


DYNAMIC = {
    "causal": (causal, lambda: [qkv(2, 601), qkv(3, 777), qkv(2, 5)], MASKED),
    "equal-sizes": (causal, lambda: [qkv(8, 601, 8), qkv(4, 650, 4)], MASKED),
    "equal-lengths-first": (full, lambda: [qkv(), [qkv(2, 601)[0], *qkv(2, 900)[1:]]], FLASH),
    "library": (library, lambda: [qkv(2, 601), qkv(3, 650, 12)], MASKED),
    "short-call-first": (causal, lambda: [qkv(2, 16, 16), qkv(2, LENGTH, 16)], MASKED),
    "sinks": (with_sinks, lambda: [also((2,))(), [*qkv(3, 601), torch.ones(3)]], (SHARES, SPLITS)),
    "cross-entropy": (cross_entropy, lambda: [vocabulary()], (SHARES,)),
    "mamba-2": (mamba, lambda: [gated(), gated(3, 601)], (CHUNKS,)),
}


@pytest.mark.parametrize("name", DYNAMIC)
def test_dynamic_shapes(name, fake_cuda):
    function, draw, laws = DYNAMIC[name]
    explanation = check_steps(function, *draw(), dynamic=True)
    assert_fired(explanation, *(laws if fake_cuda is None else laws_on_gpu(name, laws)))


def padded(fill):
    def attend(q, k, v, keep):
        s = scores(q, k)
        return s.masked_fill((ages(s) < 0) | ~keep[:, None], fill).softmax(-1) @ v

    return attend


def padded_in_library(q, k, v, keep):
    mask = keep[:, None] & (ages(scores(q, k)) >= 0)
    return functional.scaled_dot_product_attention(q[None], k[None], v[None], mask)


@pytest.mark.parametrize(
    "function",
    [padded(-math.inf), padded(torch.finfo().min), padded_in_library],
    ids=["nan", "uniform", "zero"],
)
def test_a_row_that_is_fully_masked_gets_eagers_answer(function):
    """The first head is padded on the left, so its first 200 queries see no key."""
    keep = torch.arange(LENGTH) >= torch.tensor([[200], [0]])
    assert_fired(check_steps(function, [*qkv(), keep]), SHARES, SKIPS)


def test_a_row_that_one_of_two_masks_empties_gets_eagers_answer():
    def function(q, k, v):
        s = scores(q, k)
        return (hide_future(s).softmax(-1) + s.masked_fill(ages(s) < 1, -math.inf).softmax(-1)) @ v

    assert_fired(check_steps(function, qkv()), SHARES)


def diagonal_of(s):
    return s[:, torch.arange(LENGTH), torch.arange(LENGTH)]


def scaled_by_diagonal(q, k):
    e = scores(q, k).exp()
    return e, (e * diagonal_of(e)[..., None]).sum(1)


def shifted_by_diagonal(q, k):
    s = scores(q, k)
    bias = torch.zeros(LENGTH, LENGTH).masked_fill(ages(s) < 0, -math.inf)
    e = (s - diagonal_of(s)[..., None] + bias).exp()
    return s, e.sum(1), e.sum(2)


@pytest.mark.parametrize("function", [scaled_by_diagonal, shifted_by_diagonal])
def test_a_square_that_is_returned_and_read_along_its_diagonal(function):
    q, k, _ = qkv()
    assert_same(compiled(function)[0](q / 4, k), function(q / 4, k))


@pytest.mark.parametrize("function", [causal, window])
def test_a_nan_in_a_skipped_block_is_not_hidden(function):
    """A mask may keep a NaN from spreading, but the rows that see it have to show it."""
    ours, explanation = compiled(function)
    for spoilt in range(3):
        inputs = qkv()
        clean = step(ours, inputs)
        inputs[spoilt][0, 400, 3] = math.nan
        got, eager = step(ours, inputs), step(function, inputs)
        assert got[0][0, 400].isnan().any()
        for mine, theirs, before in zip(got, eager, clean, strict=True):
            assert mine[0, 400].isnan().any() == theirs[0, 400].isnan().any()
            assert not (mine.isnan() & ~theirs.isnan()).any()
            assert_same(mine[~theirs.isnan()], theirs[~theirs.isnan()])
            assert torch.equal(mine[1], before[1])
    assert_fired(explanation, SKIPS)


def test_a_nan_behind_the_padding_spoils_both_passes_or_neither():
    function, keep = padded(-math.inf), (torch.arange(LENGTH) < 300).expand(2, -1)
    inputs = [*qkv(), keep]
    inputs[2][0, 650, 3] = math.nan
    ours, explanation = compiled(function)
    y, *gradients = step(ours, inputs)
    assert y.isnan().any() or not any(x.isnan().any() for x in gradients)
    assert_fired(explanation, SKIPS)


@pytest.mark.parametrize("name", ["one-long-head", "temperature", "contrastive", "mamba-2"])
def test_the_bits_do_not_depend_on_the_threads(name, request):
    """With 8 cores and few heads, tasks meet in an output."""
    function, draw, _ = CASES[name]
    inputs, (ours, _), before = draw(), compiled(function, cores=8), torch.get_num_threads()
    request.addfinalizer(lambda: torch.set_num_threads(before))
    steps = []
    for threads in 1, 2, 3:
        torch.set_num_threads(threads)
        steps.append(step(ours, inputs))
    for other in steps[1:]:
        torch.testing.assert_close(other, steps[0], rtol=0, atol=0)
    assert_as_accurate(steps[0], step(function, inputs), step(function, in_f64(inputs)))
