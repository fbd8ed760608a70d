"""A long inference graph is traced and lowered a layer's worth, and its program is kept on disk."""

from collections import Counter
from functools import lru_cache
from itertools import cycle

import pytest
import torch
import torch.nn.functional as F

import refold
from helpers.torch_checks import assert_same, compiled, fresh  # noqa: F401
from refold._torch import backend, layers, recording, tracing

pytestmark = pytest.mark.cpu_only


@pytest.fixture(autouse=True)
def calls(tmp_path, monkeypatch):
    """Counts the calls of the steps that take time. Any graph counts as a long one."""
    monkeypatch.setenv("REFOLD_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(tracing, "LEAST_NODES", 0)
    counts = Counter()

    def count(owner, name):
        function = getattr(owner, name)

        def counted(*args, **kwargs):
            counts[name] += 1
            return function(*args, **kwargs)

        monkeypatch.setattr(owner, name, counted)

    count(backend, "aot_autograd")
    count(backend, "rewrite")
    count(recording.Recorder, "record")
    count(layers, "lower")
    return counts


def compile_anew(function, **how):
    """As a new process would."""
    torch.compiler.reset()
    return torch.compile(function, backend="refold", fullgraph=True, **how)


def copy(value):
    return torch.utils._pytree.tree_map_only(torch.Tensor, torch.clone, value)


def check(ours, function, *inputs):
    """Compares the results, and what becomes of the inputs."""
    mine, theirs = copy(inputs), copy(inputs)
    assert_same((ours(*mine), mine), (function(*theirs), theirs))


def decode(x, weights, caches):
    grown = []
    for weight, cache in zip(weights, caches, strict=True):
        grown.append(keys := torch.cat([cache, x @ weight]))
        x = x + (x @ keys.T).softmax(-1) @ keys
    return x, grown


def decode_in_place(x, weights, caches, position):
    for weight, cache in zip(weights, caches, strict=True):
        cache.index_copy_(0, position, x @ weight)
        x = x + (x @ cache.T).softmax(-1) @ cache
    return x, position.add_(1).to(x.device)


def create_layers(lengths):
    weights = [torch.randn(16, 16) / 8 for _ in lengths]
    return torch.randn(1, 16), weights, [torch.randn(length, 16) for length in lengths]


def test_more_layers_take_no_more_tracing_or_lowering(calls):
    counts = []
    for depth in 5, 11:
        calls.clear()
        check(compile_anew(decode), decode, *create_layers([7] * depth))
        counts.append(dict(calls))
    assert counts[0] == counts[1] and "aot_autograd" not in calls and calls["lower"] <= 3


def test_the_first_and_the_last_layer_share_the_code_of_the_others():
    def function(x, angles, weights):
        x, turn = x.exp(), torch.cat([angles, angles]).cos()
        for weight in weights:
            x = x + (x @ weight * turn) @ weight
        return (x * 2).tanh() @ weights[0]

    (x, weights, _), (ours, explanation) = create_layers([2] * 20), compiled(function)
    check(ours, function, x, torch.randn(8), weights)
    assert sorted(Counter(explanation.kernels).values()) == [1, 1, 20]
    assert sum("math.cos" in text for text in explanation.kernels) == 1


def test_narrow_weights_are_decoded_beside_their_products():
    def function(x, codes, scales):
        weights = [a.float() * b for a, b in zip(codes, scales, strict=True)]
        for weight in weights:
            x = x + torch.fft.fft(x @ weight.T).real @ weight
        return x

    codes = [torch.randint(-9, 9, (32, 32), dtype=torch.int8) for _ in range(3)]
    ours, explanation = compiled(function)
    check(ours, function, torch.randn(1, 32), codes, [torch.rand(32, 1) / 99 for _ in codes])
    shapes = {x.shape for text in set(explanation.kernels) for x in refold.compile(text).outputs}
    assert shapes == {(32,)}


def test_layers_that_differ_in_a_detail_share_nothing():
    def function(x, weights):
        for weight, number in zip(weights, [0.0, -0.0, 0.0, 1, 1.0, True], strict=True):
            x = x + (x @ weight).tanh() @ weight * torch.full((), number).reciprocal().atan()
        return x, [x.long() + number for number in (1, 1.0, True)], x * x, x * x.exp()

    x, weights, _ = create_layers([2] * 6)
    weights[2] = weights[2].T
    check(compile_anew(function), function, x, weights)


def test_a_dynamic_graph_comes_from_the_disk_with_its_guards(calls):
    for rewrites in 2, 0:
        calls.clear()
        ours = compile_anew(decode)
        for length in 5, 6, 9:
            check(ours, decode, *create_layers([length] * 5))
        assert calls["rewrite"] == rewrites
    check(ours, decode, *create_layers([4, 4, 8, 4, 4]))
    assert calls["rewrite"] == 1 and not calls["aot_autograd"]


def test_sizes_with_limits_of_their_own_are_not_equated():
    inputs = create_layers([8] * 4)
    for cache, most in zip(inputs[2], [10, 100, 50, 10], strict=True):
        torch._dynamo.mark_dynamic(cache, 0, min=2, max=most)
    assert_same(compile_anew(decode)(*inputs), decode(*inputs))


@pytest.mark.parametrize("least_nodes", [0, 100])
def test_a_write_is_counted_though_the_call_then_fails(least_nodes, monkeypatch):
    def function(x, divisors):
        return torch.fft.fft(x.add_(1) * 2).real.long() // divisors

    monkeypatch.setattr(tracing, "LEAST_NODES", least_nodes)
    x, scale = torch.zeros(4), torch.ones(4, requires_grad=True)
    loss = (x * scale).sum()
    with pytest.raises(ValueError, match="divided by zero"):
        compile_anew(function)(x, torch.zeros(4, dtype=torch.int64))
    assert_same(x, torch.ones(4))
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_a_graph_that_writes_a_cache_comes_from_the_disk(calls):
    inputs = *create_layers([9] * 4), torch.tensor([3])
    for _ in range(2):
        ours = compile_anew(decode_in_place)
        check(ours, decode_in_place, *inputs)
    versions = [x._version for x in inputs[2]]
    ours(*inputs)
    assert all(x._version > old for x, old in zip(inputs[2], versions, strict=True))
    assert calls["rewrite"] == 1 and not calls["aot_autograd"]

    def overlap():
        memory = torch.arange(12 * 16.0).view(12, 16).sin()
        return *inputs[:2], [memory[n : n + 9] for n in range(4)], torch.tensor([3])

    assert_same(ours(*overlap()), decode_in_place(*overlap()))


def test_no_program_outlives_a_definition(calls, monkeypatch):
    def function(x, offset):
        return F.silu(F.relu(torch.ops.layers.scale(x)) - torch.tensor([1.0, offset]))

    x = torch.tensor([[1.0, -2.0], [3.0, 4.0]])
    for factor, offset, relu in (2, 1, None), (3, 1, None), (3, 2, None), (3, 2, torch.tanh):
        with torch.library._scoped_library("layers", "DEF") as library:
            library.define("scale(Tensor x) -> Tensor")
            library.impl("scale", lambda x, n=factor: x * n, "CompositeImplicitAutograd")
            monkeypatch.setattr(torch, "relu", relu or torch.relu)
            for _ in range(2):
                check(compile_anew(function), function, x, offset)
    assert calls["rewrite"] == 4 and not calls["aot_autograd"]


def test_settings_and_options_get_programs_of_their_own(calls):
    def function(x):
        return x @ x.T + torch.ones(2)

    x = torch.randn(2, 3)
    for options in {}, {"profile": "reproducible"}, {"cache": False}, {"cache": False}, {}:
        check(compile_anew(function, options=options), function, x)
    assert calls["rewrite"] == 4
    with torch.autocast("cpu"):
        assert_same(compile_anew(function)(x), function(x), 2e-2)
    torch.set_default_dtype(torch.float64)
    try:
        check(compile_anew(function), function, x)
    finally:
        torch.set_default_dtype(torch.float32)


def test_explain_and_require_see_a_graph_that_is_on_the_disk():
    inputs = create_layers([2000] * 4)
    compile_anew(decode)(*inputs)
    explanation = refold.explain(decode, *inputs)
    lines = {x.place for x in explanation.derived if x.subject == "online-softmax"}
    assert lines == {f"{__file__}:{decode.__code__.co_firstlineno + 4}"}
    assert len(explanation.kernels) == 4
    with pytest.raises(torch._dynamo.exc.BackendCompilerFailed, match="winograd is required"):
        compile_anew(decode, options={"require": "winograd"})(*inputs)


def read_a_stale_view(x):
    y = x + 1
    row = y[0]
    y.mul_(2)
    return row + 1


def write_a_view(x):
    y = x + 1
    y[0].mul_(2)
    return y


def change_the_mode(x):
    with torch.autocast("cpu"):
        y = x @ x
    return y, x @ x


@torch.compiler.allow_in_graph
@lru_cache(0)
def alternate(x, factors=cycle([2, 3])):  # noqa: B008
    """It has a state, and is no plain function."""
    return x * next(factors)


@pytest.mark.parametrize(
    "function",
    [
        read_a_stale_view,
        write_a_view,
        change_the_mode,
        lambda x: x.add_(1)[0],
        lambda x: (x + 1).t_(),
        lambda x: alternate(alternate(x)),
        lambda x: (x + 1, torch.tensor([1.0], device="meta")),
    ],
)
def test_the_rest_is_left_to_aot_autograd(calls, function):
    check(compile_anew(function), function, torch.arange(4.0).view(2, 2))
    assert calls["aot_autograd"] == 1


def test_each_use_of_a_random_op_draws_anew(calls):
    first, second = compile_anew(lambda x: (F.dropout(x), F.dropout(x)))(torch.ones(200))
    assert not torch.equal(first, second) and not calls["aot_autograd"]


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_frozen_weights_of_a_long_graph(calls, mode):
    model, x = torch.nn.Sequential(torch.nn.Linear(4, 4), torch.nn.GELU()), torch.randn(2, 3, 4)
    ours, explanation = compiled(model, freeze=True)
    with mode():
        assert_same(ours(x), model(x))
        model[0].bias.add_(1)
        assert_same(ours(x), model(x))
    assert "refold.weight" in explanation.kernels[0] and not calls["aot_autograd"]
