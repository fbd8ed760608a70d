"""PyTorch's loops and branches, and Python's, against eager PyTorch."""

import math

import pytest
import torch
import torch.nn.functional as F
from torch._higher_order_ops.associative_scan import associative_scan
from torch._higher_order_ops.scan import scan
from torch.utils.checkpoint import checkpoint

from cases.recurrences import CHUNKED, SCANNED, by_python, by_scan, outer
from helpers.torch_checks import assert_same, check_gradients, compiled, fresh  # noqa: F401
from helpers.training import assert_fired, waves


def leaves(*shapes):
    return [torch.randn(shape, requires_grad=True) for shape in shapes]


def count_loops(explanation):
    return explanation.kernels[0].count("refold.loop")


def check_values(function, *inputs, **how):
    ours, explanation = compiled(function, **how)
    assert_same(ours(*inputs), function(*inputs))
    assert not explanation.fallbacks, explanation.fallbacks
    return explanation


def test_a_scan_has_a_first_and_a_last_state_and_runs_either_way():
    def both_ways(h, x):
        def advance(h, x):
            h = torch.tanh(h + x)
            return h, 2 * h

        return scan(advance, h, x, dim=1), scan(advance, h, x, dim=1, reverse=True)

    check_gradients(both_ways, *leaves((3, 20), (3, 37, 20)))


def test_a_gradient_passes_through_a_state_that_starts_without_one():
    def run(loop, x):
        return loop(lambda h, x: 2 * ((h + x).tanh(),), torch.zeros(3, 4), x)[0].sum()

    (x,) = leaves((3, 9, 4))
    results = compiled(run)[0](by_scan, x), run(by_python, x)
    torch.testing.assert_close(*(torch.autograd.grad(y, x) for y in results))


def lstm(loop, x, wi, wh, bias):
    def advance(state, x):
        i, f, g, o = (x @ wi.T + state[0] @ wh.T + bias).chunk(4, -1)
        c = f.sigmoid() * state[1] + i.sigmoid() * g.tanh()
        h = o.sigmoid() * c.tanh()
        return (h, c), h

    return loop(advance, tuple(x.new_zeros(len(x), wh.shape[1]) for _ in "hc"), x)[0]


def gru(loop, x, wi, wh, bias):
    def advance(h, x):
        h = torch.gru_cell(x, h, wi, wh, bias, bias / 2)
        return h, h

    return loop(advance, x.new_zeros(len(x), wh.shape[1]), x)[0]


@pytest.mark.parametrize("loop", [by_scan, by_python])
@pytest.mark.parametrize(("cell", "gates"), [(lstm, 4), (gru, 3)])
def test_a_layer_with_weights(cell, gates, loop):
    x, wi, wh, bias = leaves((5, 40, 24), (32 * gates, 24), (32 * gates, 32), 32 * gates)
    explanation = check_gradients(
        lambda x, wi, wh, bias: cell(loop, x, wi / 5, wh / 6, bias), x, wi, wh, bias
    )
    assert count_loops(explanation) == 1
    assert_fired(explanation, ("recurrence", "one sum over all steps"))
    assert any("not affine" in x.text for x in explanation.declined)


def test_the_cores_share_each_step_of_one_large_row():
    def power(x, a):
        return scan(lambda x, _: (F.normalize(a @ x, dim=0), x[0].clone()), x, torch.arange(9))

    check_values(power, torch.randn(2000), torch.randn(2000, 2000))


def test_a_step_looks_up_its_token_and_checks_it(bounds_error):
    def run(tokens, table):
        def advance(h, token):
            h = h / 2 + F.embedding(token, table)
            return h, h

        return by_scan(advance, table.new_zeros(3, 8), tokens)

    tokens, table = torch.randint(50, (3, 30)), torch.randn(50, 8)
    check_values(run, tokens, table)
    tokens[1, 7] = 50
    with pytest.raises(bounds_error, match="out of bounds"):
        compiled(run)[0](tokens, table)


def test_an_index_that_is_a_state_is_checked_in_its_step(bounds_error):
    def follow(start, table):
        return scan(lambda at, _: (table.gather(0, at), at.clone()), start, torch.arange(20))

    start, table = torch.tensor([0, 3]), torch.randperm(9)
    check_values(follow, start, table)
    with pytest.raises(bounds_error, match="out of bounds"):
        compiled(follow)[0](start, table + 5)


def test_attention_in_a_loop_over_layers_is_still_derived():
    def layers(x, weights):
        def layer(x, w):
            return x + ((x @ w) @ x.mT / 8).softmax(-1) @ x, x.mean()

        return scan(layer, x, weights)

    explanation = check_values(layers, waves(2, 700, 16), torch.randn(3, 16, 16) / 4)
    assert_fired(explanation, ("online-softmax", ""))


def test_a_scan_in_a_scan():
    def layers(x, gates):
        def layer(x, gate):
            y = by_scan(lambda h, x: (h * gate + x, h + x), x[:, 0] * 0, x)[0]
            return y.contiguous().tanh(), y.sum()

        return scan(layer, x, gates)

    check_values(layers, torch.randn(2, 30, 9), torch.rand(4, 9))


def test_a_step_that_needs_pytorch_stays_with_it():
    def run(x):
        return by_scan(lambda h, x: (torch.lgamma(h.abs() + 2) + x, h), x[:, 0].clone(), x)

    ours, explanation = compiled(run)
    x = torch.rand(2, 9, 3)
    assert_same(ours(x), run(x))
    assert "its body has aten.lgamma" in explanation.fallbacks[0].text


def affine(left, right):
    return left[0] * right[0], right[0] * left[1] + right[1]


@pytest.mark.parametrize("mode", ["pointwise", "generic"])
@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize("kept", [slice(1, 2), slice(0, 2)], ids=["state", "both"])
def test_an_associative_scan_is_one_loop(mode, reverse, kept):
    def run(a, b):
        return associative_scan(affine, (a.sigmoid(), b), 1, reverse, mode)[kept]

    def by_steps(a, b):
        a, b = (x.flip(1) if reverse else x for x in (a.sigmoid(), b))
        y = a.cumprod(1), by_python(lambda h, a, b: (a * h + b,) * 2, 0, a, b)[0]
        return [x.flip(1) if reverse else x for x in y][kept]

    inputs, (ours, explanation) = leaves((2, 45, 7), (2, 45, 7)), compiled(run)
    got, expected = (sum(x.sin() for x in f(*inputs)) for f in (ours, by_steps))
    torch.testing.assert_close(got, expected)
    gradients = [torch.autograd.grad(x.sum(), inputs) for x in (got, expected)]
    torch.testing.assert_close(*gradients)
    assert count_loops(explanation) == 1
    assert not explanation.fallbacks


@pytest.mark.waits_for_gpu
def test_a_while_loop_runs_as_long_as_its_data_says():
    def newton(a):
        def improve(n, x):
            return n + 1, (x + a / x) / 2

        return torch.while_loop(
            lambda n, x: (x * x - a).abs().max() > 1e-3, improve, (a.new_zeros(()), a + 1)
        )

    ours, explanation = compiled(newton)
    for scale in 0.1, 100:
        a = scale * torch.rand(40, 30) + 0.01
        assert_same(ours(a), newton(a))
    assert not explanation.fallbacks


@pytest.mark.cpu_only
def test_a_while_loop_that_counts_is_a_recurrence():
    def run(x, n):
        def advance(t, h):
            return t + 1, h / 2 + x.index_select(0, t[None])[0]

        return torch.while_loop(lambda t, h: t < n, advance, (torch.zeros_like(n), x[0].clone()))

    ours, explanation = compiled(run)
    x = torch.randn(30, 8)
    for n in map(torch.tensor, (30, 7, 0, -3)):
        assert_same(ours(x, n), run(x, n))
    assert any(x.subject == "recurrence" for x in explanation.declined)
    with pytest.raises(ValueError, match="out of bounds"):
        ours(x, torch.tensor(31))


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("sign", [-1, 1])
@pytest.mark.waits_for_gpu
def test_cond_and_its_gradient(sign, dynamic):
    def run(x, w):
        return torch.cond(x.sum() > 0, lambda x, w: (x @ w).sin(), lambda x, w: x.cos(), (x, w))

    x = (sign * torch.rand(40, 24)).requires_grad_()
    check_gradients(run, x, *leaves((24, 24)), dynamic=dynamic)


def appends(x, a):
    h, rows = x.new_zeros(3, 6), []
    for t in range(x.shape[1]):
        h = a * h + x[:, t]
        rows.append(h[:, None] * 2)
    return torch.cat(rows, 1), h


def assigns(x, a):
    h, y = x.new_zeros(3, 6), torch.zeros_like(x)
    for t in reversed(range(x.shape[1])):
        h = a * h + x[..., t, :]
        y[:, t] = h
    return y


def unbinds(x, a):
    h, rows = 0, []
    for row in x.unbind(1):
        h = a * h + row
        rows.append(h)
    return torch.stack(rows, -1), rows[7]


def iterates(x, a):
    h = a
    for row in x.transpose(0, 1):
        h = torch.tanh(h) + row
    return h


def adds_in_place(x, a):
    total, rows = x.new_zeros(3, 6), []
    for t in range(0, x.shape[1], 2):
        total += a * x.select(1, t)
        rows.append(total.clone())
    return torch.stack(rows)


def takes_blocks(x, a):
    h, rows = x.new_zeros(3, 1, 6), []
    for n, block in enumerate(x.split(4, 1)):
        rows.append(block.cumsum(1) + h + x[:, 4 * n : 4 * n + 4])
        h = rows[-1][:, -1:] * a
    return torch.cat(rows, 1)


def converges(x, a):
    for _ in range(70):
        x = torch.cos(x * a)
    return x


def counts(x, a):
    h = a
    for t in range(x.shape[1]):
        h = h + (x[:, t] - h) / (t + 1)
    return h


def masks_padding(x, a):
    h, lengths = x.new_zeros(3, 6), 10 + 9 * torch.arange(3)[:, None]
    for t in range(x.shape[1]):
        h = torch.where(t < lengths, a * h + 0.9**t * x[:, t], h)
    return h


def only_decays(x, a):
    h = a.expand(3, 6)
    for t in range(x.shape[1]):
        h = 0.9 * h + x[:, t]
    return h


def shares_its_start(x, a):
    h = c = x.new_zeros(3, 6)
    for t in range(x.shape[1]):
        c = c * h * a + x[:, t]
        h = c.tanh()
    return h


def transposes(x, a):
    s = x.new_zeros(6, 6)
    for t in range(x.shape[1]):
        s = (s.T * a + outer(x[0, t], x[1, t])).tanh()
    return s


def assigns_a_larger_rank(x, a):
    h, y = x.new_zeros(1, 6), torch.empty_like(x[0])
    for t in range(x.shape[1]):
        h = a * h + x[0, t]
        y[t] = h
    return y


def cuts_the_gradient(x, a):
    h = x.new_zeros(3, 6)
    for t in range(x.shape[1]):
        with torch.no_grad():
            scale = h.cos()
        h = a * h * scale + h.detach() / 9 + x[:, t]
    return h


ROLLED = appends, assigns, unbinds, iterates, adds_in_place, takes_blocks, converges, counts
AWKWARD = masks_padding, only_decays, shares_its_start, transposes, assigns_a_larger_rank


@pytest.mark.parametrize("function", [*ROLLED, *AWKWARD, cuts_the_gradient])
def test_a_python_loop_is_rolled_up(function):
    explanation = check_gradients(function, *leaves((3, 40, 6)), torch.rand(6, requires_grad=True))
    assert count_loops(explanation) == 1
    assert explanation.kernels[0].count("\n") < 80


def skips_a_step(x, a):
    rows = [a + x[:, 0], a + x[:, 1]]
    for t in range(2, x.shape[1]):
        rows.append(rows[-2] * a + x[:, t])
    return rows[-1]


def reads_what_it_assigns(x, a):
    y = x * a
    for t in range(1, x.shape[1]):
        y[:, t] = y[:, t - 1].clone() / 2 + x[:, t]
    return y


def records_an_alias(x, a):
    total, rows = x.new_zeros(3, 6), []
    for t in range(x.shape[1]):
        total += x[:, t]
        rows.append(total)
    return torch.stack(rows) * a


def writes_its_argument(x, a):
    total = a
    for t in range(x.shape[1]):
        total += x[0, t]
    return total * 2


def draws(x, a):
    h = a
    for t in range(x.shape[1]):
        h = h / 2 + x[:, t] + torch.rand(6).floor()
    return h


def needs_pytorch(x, a):
    h = a
    for t in range(x.shape[1]):
        h = torch.lgamma(h.abs() + 2) / 4 + x[:, t]
    return h


@pytest.mark.parametrize(
    "function",
    [reads_what_it_assigns, records_an_alias, writes_its_argument, draws, needs_pytorch],
)
def test_a_loop_that_a_scan_cannot_run_stays_unrolled(function):
    (ours, explanation), x, a = compiled(function), torch.randn(3, 12, 6), torch.rand(6)
    copy = a.clone()
    assert_same((ours(x, a), a), (function(x, copy), copy))
    assert not any("refold.loop" in text for text in explanation.kernels)
    assert all("scan" not in x.subject for x in explanation.fallbacks)


def test_a_state_that_is_updated_in_place():
    def run(x, a):
        h, rows = x.new_zeros(3, 6), []
        for t in range(x.shape[1]):
            h.mul_(a)
            h.addcmul_(x[:, t], a).sub_(1)
            rows.append(h.sum(0))
        return torch.stack(rows), h

    assert count_loops(check_values(run, torch.randn(3, 40, 6), torch.rand(6))) == 1


def test_a_result_that_is_changed_after_its_loop():
    def run(x):
        h, rows = x.new_zeros(3, 6), []
        for t in range(x.shape[1]):
            rows.append(h := (h + x[:, t]).tanh())
        rows[3][:, 0] = 0
        h.mul_(2)
        return torch.stack(rows)

    check_values(run, torch.randn(3, 16, 6))


def test_like_layers_are_no_loop():
    layers = [torch.nn.Linear(6, 6, bias=n != 4) for n in range(10)]
    model = torch.nn.Sequential(*(x for layer in layers for x in (layer, torch.nn.ReLU())))
    check_values(model, torch.randn(3, 6))


def test_a_rolled_loop_with_a_batch_of_any_size():
    inputs = *leaves((3, 40, 6)), torch.rand(6, requires_grad=True)

    def run(x, a):
        h = torch.zeros_like(x[:, 0])
        for t in range(40):
            h = a * h + x[:, t][:, :, None].sum(2)
        return h

    assert count_loops(check_gradients(run, *inputs, dynamic=True)) == 1


@pytest.mark.parametrize("trains", [False, True])
@pytest.mark.cpu_only
def test_a_rolled_loop_under_autocast(trains):
    def run(x):
        with torch.autocast("cpu", torch.bfloat16):

            def advance(s, x):
                s = s / 2 + outer(x, x)
                return s, torch.einsum("bk,bkv->bv", x, s)

            return by_python(advance, x.new_zeros(3, 6, 6), x)[0]

    (ours, explanation), x = compiled(run), torch.rand(3, 12, 6, requires_grad=trains)
    torch.testing.assert_close(ours(x), run(x))
    assert count_loops(explanation) == 1


@pytest.mark.parametrize("trains", [False, True])
@pytest.mark.cpu_only
def test_a_step_that_turns_autocast_off_keeps_its_precision(trains):
    def advance(h, x):
        with torch.autocast("cpu", enabled=False):
            h = h @ weights + x
        return h, h @ weights

    def run(x):
        with torch.autocast("cpu", torch.bfloat16):
            return by_python(advance, x[:, 0] * 2, x)

    x, weights = torch.rand(3, 12, 6, requires_grad=trains), torch.rand(6, 6) / 6
    ours, explanation = compiled(run)
    torch.testing.assert_close(ours(x), run(x))
    assert count_loops(explanation) == 1


def test_a_detached_state_stays_detached():
    def run(x):
        h, rows = x.new_zeros(3, 6), []
        for t in range(x.shape[1]):
            rows.append(h / 2 + x[:, t])
            h = rows[-1].detach()
        return torch.stack(rows), h

    ours, explanation = compiled(run)
    assert [y.requires_grad for y in ours(*leaves((3, 12, 6)))] == [True, False]
    assert count_loops(explanation) == 1


def scales_behind_autograd(x, a):
    h = a + x[:, 0]
    for t in range(x.shape[1]):
        h = h + x[:, t]
        with torch.no_grad():
            h.mul_(0.5)
    return h


def spikes(x, a):
    h, rows = a + x[:, 0], []
    for t in range(x.shape[1]):
        h = a * h + x[:, t]
        rows.append(h > 1)
    return h * torch.stack(rows).sum(0)


@pytest.mark.parametrize(
    "function",
    [
        spikes,
        scales_behind_autograd,
        lambda x, a: checkpoint(iterates, x, a, use_reentrant=False),
        lambda x, a: torch.vmap(iterates, (0, None))(x[None], a),
    ],
    ids=["integer-output", "no-grad", "checkpoint", "vmap"],
)
def test_a_loop_whose_gradient_a_scan_cannot_give_stays_unrolled(function):
    explanation = check_gradients(function, *leaves((3, 12, 6)), torch.rand(6, requires_grad=True))
    assert count_loops(explanation) == 0


def test_states_of_loops_that_differ_in_length():
    def run(k, v):
        def states(length):
            def advance(s, k, v):
                return ((s + outer(k, v)).tanh(),) * 2

            return by_scan(advance, k.new_zeros(1, 6, 6), k[:, :length], v[:, :length])

        (short, _), (long, last) = states(20), states(40)
        both = short.flip(1), long[:, :20].flip(1)
        return by_scan(lambda h, a, b: ((h + a * b).sin(), h.sum(1)), last.clone(), *both)[0], last

    check_values(run, *torch.randn(2, 1, 40, 6), **{"recompute-block": 8})


def test_a_state_from_two_steps_ago():
    check_values(skips_a_step, torch.randn(3, 41, 6), torch.rand(6))


@pytest.mark.parametrize("name", ["gated-delta", "mlstm", "selective"])
def test_a_rolled_loop_gets_the_same_algorithm(name):
    case = (CHUNKED | SCANNED)[name]
    inputs = [x.requires_grad_() for x in case.inputs(40)]
    explanation = check_gradients(case.formula(by_python), *inputs, **{"recurrence-chunk": 16})
    assert_fired(explanation, ("recurrence", "by chunks of 16"))


def test_decays_and_products_outside_the_loop_are_not_stored():
    def selective(x, delta, a, b, c):
        decays = (delta[..., None] * a).exp()
        writes = outer(delta * x, b)
        states = by_python(
            lambda h, a, b: (a * h + b,) * 2, torch.zeros(2, 128, 16), decays, writes
        )[0]
        return (states * c[:, :, None]).sum(-1), states[:, -1].clone()

    x, b, c = leaves((2, 70, 128), (2, 70, 16), (2, 70, 16))
    delta, a = torch.rand(2, 70, 128, requires_grad=True), (-torch.rand(128, 16)).requires_grad_()
    explanation = check_gradients(selective, x, delta, a, b, c, tolerance=1e-3)
    assert not explanation.stored, str(explanation)
    assert_fired(explanation, ("recompute", "one state for each"))


@pytest.mark.parametrize("upper", [False, True])
@pytest.mark.parametrize("left", [False, True])
@pytest.mark.parametrize("unit", [False, True])
def test_a_triangular_solve_reads_only_its_triangle(upper, left, unit):
    def solve(a, b):
        return torch.linalg.solve_triangular(a, b, upper=upper, left=left, unitriangular=unit)

    a = torch.randn(2, 1, 37, 37) / 8 + 2 * torch.eye(37)
    unread = torch.ones(37, 37, dtype=torch.bool).triu(1 - unit)
    a = a.masked_fill(unread.T if upper else unread, math.nan).requires_grad_()
    check_gradients(solve, a, *leaves((3, 37, 21) if left else (3, 21, 37)))


@pytest.mark.parametrize("rows", [1, 2, 300])
def test_a_triangular_solve_of_any_size(rows):
    def solve(a, b):
        return torch.linalg.solve_triangular(a, b, upper=False)

    a = torch.randn(rows, rows) / rows + torch.eye(rows)
    check_values(solve, a, torch.randn(rows, 1))
    check_values(solve, a, torch.randn(rows, 50), dynamic=True)


def test_the_parallel_form_of_the_delta_rule():
    def parallel(q, k, v, rate):
        system = (rate[..., None] * k @ k.mT).tril(-1)
        written = torch.linalg.solve_triangular(
            system, rate[..., None] * v, upper=False, unitriangular=True
        )
        return (q @ k.mT).tril() @ written

    _, *inputs = CHUNKED["delta"].inputs(150)
    check_gradients(parallel, *(x.requires_grad_() for x in inputs))


@pytest.mark.parametrize("running", [torch.cummax, torch.cummin])
@pytest.mark.parametrize("dim", [0, -1])
def test_running_extremes_have_ties_and_nans(running, dim):
    x = torch.randint(9, (70, 300)).float() + torch.arange(300) // 50
    x[3, 100], x[5, 200], x[0, 0] = math.nan, math.nan, -math.inf
    check_gradients(lambda x: tuple(running(x, dim)), x.requires_grad_())
    check_values(lambda x: tuple(running(x, dim)), torch.randint(-99, 99, (70, 300)))


@pytest.mark.parametrize("dim", [0, -1])
def test_logcumsumexp(dim):
    x = 30 * torch.randn(20, 3000)
    check_gradients(lambda x: x.logcumsumexp(dim), x.clone().requires_grad_())
    x[0, :5], x[:3, 9], x[4, 70:72], x[6, 80] = -math.inf, -math.inf, math.inf, math.nan
    check_values(lambda x: x.logcumsumexp(dim), x)
