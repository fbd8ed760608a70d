"""Mixtures of experts: sorting, counting, searching and grouped products."""

import math

import pytest
import torch
import torch.nn.functional as F
import transformers

from helpers.torch_checks import assert_same, check_gradients, compiled, fresh  # noqa: F401
from refold._torch.groups import GROUPED_PRODUCT

pytestmark = pytest.mark.filterwarnings("error:refold leaves")


def check(function, *inputs, tolerance=0, **how):
    ours, explanation = compiled(function, **how)
    assert_same(ours(*inputs), function(*inputs), tolerance)
    assert not explanation.fallbacks
    return explanation


def count(explanation, member):
    return sum(x.subject == member for x in explanation.derived)


def awkward(*shape):
    """Floats with many ties, both zeros, both infinities and NaNs of both signs."""
    special = torch.tensor([0.0, -0.0, math.inf, -math.inf, math.nan, -math.nan, 1e-40])
    x = torch.where(torch.rand(shape) < 0.5, torch.randn(shape), torch.randn(shape).round())
    return torch.where(torch.rand(shape) < 0.2, special[torch.randint(7, shape)], x)


@pytest.mark.parametrize("length", [9, 100, pytest.param(700, marks=pytest.mark.cpu_only)])
def test_sorting(length):
    def function(x, i):
        return (
            x.sort(stable=True),
            x.T.double().sort(dim=0, descending=True, stable=True),
            x[0].bfloat16().argsort(stable=True),
            i.sort(descending=True, stable=True),
            (i[1] % 5).sort(stable=True),
            (i[2] == 9).to(torch.uint8).argsort(stable=True),
        )

    i = torch.randint(-(2**63), 2**63 - 1, (3, length))
    i[0, :4] = torch.tensor([2**63 - 1, -(2**63), 2**63 - 1, -(2**63)])
    explanation = check(function, awkward(3, length), i)
    assert count(explanation, "sort-ranks") == 6 * (length > 128)


@pytest.mark.cpu_only
def test_one_graph_sorts_every_length():
    def function(x):
        return x.sort(stable=True)

    ours, explanation = compiled(function, dynamic=True)
    for shape in (5, 300), (2, 2), (3, 70000):
        x = awkward(*shape)
        assert_same(ours(x), function(x), 0)
    assert (explanation.graphs, count(explanation, "sort-ranks")) == (1, 1)


@pytest.mark.cpu_only
@pytest.mark.parametrize("dynamic", [False, True])
def test_no_source_of_keys_makes_a_sort_quadratic(dynamic):
    def function(x):
        keys = (x.T + 1).flatten(), x @ x.T, x[:, 0].expand(3, -1), torch.arange(len(x)) % 7
        orders = [key.argsort(stable=True) for key in keys]
        return orders[0].view(x.shape) * x, orders[1:]

    explanation = check(function, torch.randint(-3, 4, (600, 8)).float(), dynamic=dynamic)
    assert count(explanation, "sort-ranks") == 4


@pytest.mark.cpu_only
def test_a_sort_in_each_step_of_a_loop():
    def function(x):
        state = x[0]
        for t in range(1, 12):
            state = (state.flip(1) + x[t]).sort().values
        return state

    assert count(check(function, torch.randn(12, 3, 400)), "sort-ranks") == 1


@pytest.mark.parametrize(
    "function",
    [lambda i: i.argsort(stable=True), lambda i: (i.double() % 7, i.double() // 7)],
    ids=["integers", "f64"],
)
@pytest.mark.cpu_only
def test_what_pytorch_does_faster_stays_with_it(function):
    i = torch.randint(99, (2**19,))
    ours, explanation = compiled(function)
    assert_same(ours(i), function(i), 0)
    assert explanation.fallbacks


def test_the_gradient_of_a_sort():
    check_gradients(lambda x: x.sort(0).values.cumsum(0), torch.randn(200, 3, requires_grad=True))


@pytest.mark.parametrize("dynamic", [False, True])
def test_searching(dynamic):
    def function(x, rows, counts):
        return (
            torch.searchsorted(rows, x),
            torch.searchsorted(rows[0], x, side="right", out_int32=True),
            torch.bucketize(x, rows[1, :8]),
            x[0, :4].repeat_interleave(counts, output_size=9),
        )

    rows, counts = awkward(3, 21).sort().values, torch.tensor([4, 0, 5, 0])
    check(function, awkward(3, 50), rows, counts, dynamic=dynamic)


@pytest.mark.cpu_only
def test_histograms():
    def function(x):
        return x.histc(7, -1, 2), x.double().histc(1, 0, 0.5), (x * 9).round().histc(49, 0, 48)

    check(function, torch.cat([awkward(5000), torch.arange(-9, 60) / 9, torch.arange(22) / 7 - 1]))


# The groups have 0, 1, 3, 0, 300, 17 and 0 rows, and 31 rows are in none.
ENDS = torch.tensor([0, 1, 4, 4, 304, 321, 321], dtype=torch.int32)
FORMS = {
    "rows": ((352, 1104), (7, 1104, 40)),
    "columns": ((7, 24, 40), (40, 352)),
    "terms": ((24, 352), (352, 40)),
}


@pytest.mark.cpu_only
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
def test_grouped_products(form, dtype):
    """Small integers have exact sums. What no group uses may hold anything."""
    a, b = (torch.randint(-3, 4, shape).to(dtype) for shape in FORMS[form])
    b = b.mT.contiguous().mT
    for x, dim in (a, 0 if form == "rows" else 1), (b, 1 if form == "columns" else 0):
        (x[3] if x.ndim == 3 else x.narrow(dim, 321, 31)).fill_(math.nan)
    ours, explanation = compiled(lambda *given: torch._grouped_mm(*given))
    got, expected = ours(a, b, ENDS), torch._grouped_mm(a, b, ENDS)
    # Eager PyTorch leaves these unwritten.
    if form != "terms":
        expected.narrow(int(form == "columns"), 321, 31).zero_()
    assert_same(got, expected, 0)
    assert_same(GROUPED_PRODUCT(a, b, ENDS), expected, 0)
    assert not ours(a, b, ENDS * 0).any()
    assert not explanation.fallbacks and count(explanation, "group-rows") == 1


@pytest.mark.cpu_only
@pytest.mark.parametrize("dynamic", [False, True])
def test_gradients_of_a_grouped_product(dynamic):
    def function(x, w, ends):
        return F.grouped_mm(x.flatten(0, 1) * 2, w.mT, offs=ends).view(-1, 2, 20).tanh().sum(1)

    x, w = torch.randn(175, 8, 32, requires_grad=True), torch.randn(7, 20, 32, requires_grad=True)
    ends = torch.cat([ENDS[:-1], ENDS.new_tensor([1400])])
    explanation = check_gradients(function, x, w, ends, tolerance=1e-3, dynamic=dynamic)
    assert count(explanation, "group-rows") == 3


@pytest.mark.parametrize("rows", [2, 200])
def test_weights_that_each_token_picks(rows, fake_cuda):
    def function(x, w, bias, experts):
        return torch.einsum("tk,tenk->ten", x, w[experts]) + bias[experts]

    shapes = (rows, 40), (9, 24, 40), (9, 24)
    inputs = [torch.randn(shape, requires_grad=True) for shape in shapes]
    explanation = check_gradients(function, *inputs, torch.randint(-9, 9, (rows, 2)))
    assert count(explanation, "group-rows") == 3 * (fake_cuda is None)


@pytest.mark.cpu_only
@pytest.mark.parametrize("rows", [1, 90])
def test_narrow_weights_are_decoded_in_their_product(rows):
    def function(x, codes, scales, experts):
        weights = codes.index_select(0, experts) * scales.index_select(0, experts)
        return (weights @ x[..., None])[..., 0]

    codes, scales = torch.randint(-99, 99, (5, 200, 256), dtype=torch.int8), torch.rand(5, 200, 1)
    inputs = torch.randn(rows, 256), codes, scales / 99, torch.randint(5, (rows,))
    assert count(check(function, *inputs, tolerance=1e-4), "group-rows") == 1


MODELS = {
    "mixtral": {"num_local_experts": 8},
    "deepseek_v3": {
        **{"n_routed_experts": 8, "n_group": 2, "topk_group": 1, "first_k_dense_replace": 0},
        **{"moe_intermediate_size": 16, "kv_lora_rank": 16, "q_lora_rank": 16, "v_head_dim": 16},
        **{"qk_rope_head_dim": 8, "qk_nope_head_dim": 8},
    },
}


@pytest.mark.cpu_only
@pytest.mark.parametrize("kind", MODELS)
def test_a_model_trains_with_no_fallback(kind):
    sizes = {"vocab_size": 64, "hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 1}
    heads = {"num_attention_heads": 2, "num_key_value_heads": 2, "num_experts_per_tok": 2}
    config = transformers.AutoConfig.for_model(
        kind, **sizes, **heads, **MODELS[kind], initializer_range=0.2
    )
    model, tokens = (
        transformers.AutoModelForCausalLM.from_config(config),
        torch.randint(64, (2, 40)),
    )
    explanation = check_gradients(
        lambda *_: model(tokens, use_cache=False).logits, *model.parameters(), tolerance=2e-4
    )
    assert count(explanation, "group-rows") == 6
