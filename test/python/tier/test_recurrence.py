"""Recurrences as loops, as chunks and as scans, each against its own loop in eager PyTorch."""

import math

import pytest
import torch

import refold
from cases.recurrences import (
    CHUNKED,
    NOT_AFFINE,
    SCANNED,
    Recurrence,
    by_python,
    by_scan,
    outer,
    read,
)
from helpers.programs import signature
from helpers.torch_checks import compiled, fresh  # noqa: F401
from helpers.training import assert_fired, check_steps, check_steps_against, missing, step

CONTRACTS = "recurrence", "as contractions"
GRADIENT = "recurrence", "one state for each"
SLABS = "recurrence", "by slabs of 512"
SCANS = "recurrence", "as a scan"
FACTORS = "recurrence", "no dense matrix"
KEEPS_FEW = "recompute", "one state for each"
ALL = CHUNKED | SCANNED
LONG = 333
"""Past every chunk size, and a multiple of none."""


def insist(chunk=16):
    return {"recurrence-chunk": chunk}


def check(case, *calls, **how):
    """Within what `balanced` promises, gradients included."""
    return check_steps_against(case.formula(by_python), case.formula(), *calls, **how)


def reasons(explanation):
    return " ".join(x.text for x in explanation.declined if x.subject == "recurrence")


@pytest.mark.parametrize("name", ALL)
def test_chunks_match_the_loop_in_f64(name):
    inputs = ALL[name].inputs(dtype=torch.float64)
    ours, explanation = compiled(ALL[name].formula(), **insist())
    expected = step(ALL[name].formula(by_python), inputs)
    torch.testing.assert_close(step(ours, inputs), expected, rtol=1e-11, atol=1e-11)
    assert_fired(explanation, *([CONTRACTS, GRADIENT] if name in CHUNKED else [SCANS]))
    assert not explanation.fallbacks


@pytest.mark.parametrize("name", ALL)
def test_the_default_options_keep_few_states(name):
    explanation = check(ALL[name], ALL[name].inputs(LONG, keys=32, values=48))
    assert not explanation.stored, str(explanation)
    if name != "minimal-gru":
        assert not missing(explanation, KEEPS_FEW) or not missing(explanation, GRADIENT)


@pytest.mark.parametrize("name", ["gated-linear", "gated-delta", "kimi-delta", "rwkv7"])
def test_a_factor_that_is_written_as_a_matrix_is_never_formed(name):
    case = CHUNKED[name]
    explanation = check(case, case.inputs(), **insist(0))
    assert_fired(explanation, FACTORS)
    heads, length, keys, values = 3, 77, 12, 20
    facts = refold.describe(explanation.kernels[0], "algorithms", options=insist(0))
    assert facts["flops"] < 16 * heads * length * keys * values


def test_the_model_takes_chunks_for_the_gradient_of_a_large_state():
    case = CHUNKED["mamba2"]
    assert_fired(check(case, case.inputs(LONG, 2, 128, 128)), CONTRACTS, GRADIENT)


def test_the_model_keeps_the_loop_of_a_small_state_and_says_why():
    case = CHUNKED["gated-delta-by-errors"]
    explanation = check(case, case.inputs(LONG, heads=256, keys=8, values=8))
    assert "diagonal plus rank 1, but the loop is faster" in reasons(explanation)


def test_the_model_scans_a_long_thin_recurrence():
    case = SCANNED["minimal-gru"]
    assert_fired(check(case, case.inputs(5003, heads=1, values=1)), SCANS)


@pytest.mark.parametrize("name", ["gated-linear", "gated-delta-by-errors", "selective"])
@pytest.mark.parametrize("chunk", ["auto", 16])
def test_one_kernel_takes_any_length(name, chunk):
    calls = [ALL[name].inputs(length) for length in (77, 2, 16, 17, 64)]
    explanation = check(ALL[name], *calls, dynamic=True, variants=False, **insist(chunk))
    assert explanation.graphs == 2
    assert not missing(explanation, KEEPS_FEW) or not missing(explanation, GRADIENT)


@pytest.mark.parametrize("name", ["gated-linear", "gated-delta-by-errors"])
@pytest.mark.parametrize("length", [1536, 1100])
def test_a_long_recurrence_runs_by_slabs(name, length):
    inputs = CHUNKED[name].inputs(length, heads=33, keys=16, values=20)
    assert_fired(check(CHUNKED[name], inputs, **insist()), SLABS, GRADIENT)


def test_a_short_recurrence_is_one_slab():
    case = CHUNKED["mamba2"]
    assert missing(check(case, case.inputs(1024, heads=33, keys=16), **insist()), SLABS)


def test_slabs_of_any_length():
    case = CHUNKED["mamba2"]
    calls = [case.inputs(length) for length in (1100, 512, 513, 3)]
    assert_fired(check(case, *calls, dynamic=True, variants=False, **insist()), SLABS, GRADIENT)


@pytest.mark.parametrize("length", [1, 2, 15, 16, 17, 32])
def test_lengths_around_a_chunk(length):
    case = CHUNKED["delta"]
    check(case, case.inputs(length), **insist())


@pytest.mark.parametrize("name", ["mamba2", "gated-linear", "gated-delta", "kimi-delta"])
def test_strong_zero_and_negative_gates(name):
    inputs = CHUNKED[name].inputs(LONG)
    gate = inputs[4]
    gate[0] = (-60 * torch.rand_like(gate[0])).exp()
    gate[1, ::7], gate[1, 100:140], gate[1, 1::7] = 0, 1, 1e-30
    gate[2, ::3] *= -1
    assert_fired(check(CHUNKED[name], inputs, **insist(32)), CONTRACTS)


@pytest.mark.parametrize("name", ["mamba2", "minimal-gru"])
def test_the_rounding_of_a_slow_decay_does_not_add_up(name):
    inputs = ALL[name].inputs(6000, heads=1, keys=4, values=4)
    inputs[4 if name == "mamba2" else 1].fill_(0.9999 if name == "mamba2" else 0.0001)
    check(ALL[name], [x.abs() for x in inputs], **insist())


@pytest.mark.parametrize("name", ["gated-linear", "gated-delta-by-errors", "selective"])
@pytest.mark.parametrize("bad", [math.nan, math.inf])
def test_a_nan_reaches_only_the_steps_after_it(name, bad):
    def outputs(function, inputs):
        return function(*inputs)[: 3 * 77 * 20].view(3, 77, 20)

    ours, plain = compiled(ALL[name].formula(), **insist())[0], ALL[name].formula(by_python)
    for number in range(1, len(ALL[name].inputs())):
        inputs = ALL[name].inputs()
        inputs[number][1, 40].view(-1)[0] = bad
        got, expected = outputs(ours, inputs), outputs(plain, inputs)
        assert torch.equal(got.isfinite(), expected.isfinite())
        torch.testing.assert_close(
            *(x.nan_to_num(0, 0, 0) for x in (got, expected)), rtol=0, atol=1e-3
        )


def resetting(h, reset, x):
    h = torch.where(reset > 0.8, 0, 0.9 * h) + x
    return h, h


def test_a_scan_drops_a_nan_where_a_select_does():
    case = Recurrence(resetting, "v", "rate:v any:v")
    inputs = case.inputs()
    inputs[2][:, 5] = math.nan
    ours, explanation = compiled(case.formula(), **insist())
    torch.testing.assert_close(ours(*inputs), case.formula(by_python)(*inputs), equal_nan=True)
    assert_fired(explanation, SCANS)


def near_miss(update, output=read):
    def advance(s, q, k, v):
        s = update(s, k, v)
        return s, output(q, s)

    return Recurrence(advance, "kv", "any:k unit:k any:v")


def adds(s, k, v):
    return s + outer(k, v)


NEAR_MISSES = {
    "tanh": (NOT_AFFINE, "not affine"),
    "square": (near_miss(lambda s, k, v: s * s / 40 + outer(k, v)), "not affine"),
    "clamp": (near_miss(lambda s, k, v: s.where(s < 1, 1) + outer(k, v)), "not affine"),
    "shift": (near_miss(lambda s, k, v: s.flip(1) / 2 + outer(k, v)), "moves the elements"),
    "dense": (
        near_miss(lambda s, k, v: outer(k, k).sin() @ s + outer(k, v)),
        "not diagonal plus low rank",
    ),
    "both-sides": (
        near_miss(lambda s, k, v: outer(k, read(k, s)) / 2 + outer(read(v, s.mT), v) / 99 + 1),
        "from both sides",
    ),
}


@pytest.mark.parametrize("name", NEAR_MISSES)
def test_a_near_miss_stays_a_loop(name):
    case, reason = NEAR_MISSES[name]
    explanation = check(case, case.inputs(40), **insist())
    assert reason in reasons(explanation)
    assert missing(explanation, CONTRACTS, SCANS) == [CONTRACTS, SCANS]


def test_an_output_that_is_no_contraction_leaves_a_scan():
    case = near_miss(adds, lambda q, s: read(q, s.tanh()))
    explanation = check(case, case.inputs(), **insist())
    assert_fired(explanation, SCANS)
    assert missing(explanation, CONTRACTS)


def test_the_gradient_of_a_step_that_is_not_affine_keeps_few_states_too():
    assert_fired(check(NOT_AFFINE, NOT_AFFINE.inputs(LONG, keys=32, values=32)), KEEPS_FEW)


@pytest.mark.parametrize("name", ["gated-linear", "gated-delta-by-errors"])
@pytest.mark.parametrize("chunk", ["auto", 32])
def test_training_at_length_16384_needs_little_memory(name, chunk):
    case = CHUNKED[name]
    inputs = [x.requires_grad_() for x in case.inputs(16384, 4, 64, 64)]

    def outputs(*given):
        return by_scan(case.step, *given)[0]

    explanation = refold.explain(outputs, *inputs, options=insist(chunk))
    kernels = [refold.compile(text, options=insist(chunk)) for text in explanation.kernels]
    assert not explanation.stored
    for kernel, text in zip(kernels, explanation.kernels, strict=True):
        arguments = [torch.empty(x.shape) for x in signature(text)[0]]
        assert kernel.scratch_bytes(*arguments) < 200 << 20


def test_a_sum_over_all_states_runs_in_the_loop():
    def energy(state, q, k, v, gate):
        def advance(s, k, v, gate):
            s = gate[:, None, None] * s + outer(k, v)
            return s, s

        return by_scan(advance, state, k, v, gate)[0].square().sum((1, 2)) * q[:, 0, :1]

    explanation = check_steps(energy, CHUNKED["mamba2"].inputs(LONG, keys=32, values=32))
    assert_fired(explanation, ("recompute", "step by step"))
