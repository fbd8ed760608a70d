"""torch.compile(backend="refold") gives what eager PyTorch gives."""

import importlib
import inspect
import math
import re
import subprocess
import sys
import threading
import weakref

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.testing._internal.two_tensor import TwoTensor
from torch.utils.checkpoint import checkpoint

import refold
from cases.pytorch import ATTENTION, OPS, WINDOWS, causal, linear_attention, scores
from helpers.torch_checks import assert_same, compiled, fresh  # noqa: F401
from refold._torch.memory import LARGE_BYTES, share_storages

pytestmark = pytest.mark.filterwarnings("error:refold leaves")


def check(function, *inputs, tolerance=1e-4, **how):
    ours, explanation = compiled(function, **how)
    assert_same(ours(*inputs), function(*inputs), tolerance)
    return explanation


def randn(*shapes, **how):
    return [torch.randn(shape, **how) for shape in shapes]


def fired(explanation, member):
    return any(finding.subject == member for finding in explanation.derived)


def largest_bytes(explanation):
    """Of any tensor that a kernel keeps, once it is tiled."""
    return max(
        refold.describe(text, "tiles")["largest_intermediate_bytes"] for text in explanation.kernels
    )


def test_the_backend_is_found_by_name():
    (x,) = randn((3, 4))
    assert_same(
        torch.compile(torch.exp, backend="refold", options={"profile": "approximate"})(x), x.exp()
    )


def test_refold_imports_without_torch_or_ml_dtypes():
    script = "import sys; sys.modules.update(torch=None, ml_dtypes=None); import refold; print(refold.explain.__name__)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "explain\n"


@pytest.mark.parametrize("version", ["2.9.1", "2.17.0.dev20270101+cu132"])
def test_another_version_of_pytorch_is_told_the_range(monkeypatch, version):
    monkeypatch.setattr(torch, "__version__", version)
    with pytest.raises(ImportError, match=f"PyTorch 2.11 to 2.16, but this is {version[:4]}"):
        importlib.reload(refold._torch)


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("name", OPS)
def test_ops(name, dynamic):
    assert not check(OPS[name], *randn((6, 10), (6, 10)), dynamic=dynamic).fallbacks


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last], ids=str)
@pytest.mark.parametrize("name", WINDOWS)
def test_windows(name, layout):
    x, w = randn((2, 4, 9, 11), (6, 4, 3, 3))
    assert not check(WINDOWS[name], x.contiguous(memory_format=layout), w).fallbacks


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float64], ids=str)
@pytest.mark.parametrize("name", ["activations", "sums", "norms"])
def test_other_floats(name, dtype):
    check(OPS[name], *randn((6, 10), (6, 10), dtype=dtype), tolerance=8 * torch.finfo(dtype).eps)


@pytest.mark.parametrize("name", ATTENTION)
def test_attention_is_fused(name):
    explanation = check(ATTENTION[name], *randn(*[(2, 3, 600, 16)] * 3))
    assert fired(explanation, "online-softmax")
    assert not explanation.fallbacks
    assert largest_bytes(explanation) < 600 * 600 * 4


@pytest.mark.parametrize(
    ("function", "member"),
    [(ATTENTION["causal"], "online-softmax"), (linear_attention, "prefix-scan")],
)
def test_one_graph_serves_every_length(function, member):
    ours, explanation = compiled(function, dynamic=True)
    for batch, length in (2, 70), (4, 333), (3, 129):
        inputs = randn(*[(batch, 5, length, 16)] * 3)
        assert_same(ours(*inputs), function(*inputs), 1e-3)
    assert explanation.graphs == 1
    assert fired(explanation, member)


def test_an_op_outside_the_table_runs_between_kernels():
    def function(q, k, v):
        weights = scores(q, k).softmax(-1)
        return weights @ (v * 2).lgamma()

    explanation = check(function, *randn(*[(300, 8)] * 3))
    line = inspect.getsourcelines(function)[1] + 2
    assert explanation.fallbacks == [
        (f"{__file__}:{line}", "aten.lgamma.default", "Refold does not compile this op")
    ]
    assert fired(explanation, "online-softmax")


@pytest.mark.parametrize(
    "function",
    [
        lambda x: torch.fft.rfft(x * 2).abs() + 1,
        lambda x: (x[:0] + 1, x[:0].sum(0) + x[0]),
        lambda x: x.long() ** x.long().abs() + 1,
        lambda x: (x + 1)[:, :3].as_strided((2, 2), (1, 3)) * 2,
        lambda x: (x + 1)[x > 0].exp().sum(),
    ],
    ids=["complex", "empty", "power", "as-strided", "mask"],
)
def test_what_falls_back_is_still_right(function):
    assert check(function, *randn((4, 6))).fallbacks


@pytest.mark.parametrize(
    "view",
    [lambda x: x.t(), lambda x: x[::2, 1:], lambda x: x[:1].expand(5, -1), lambda x: x[2:]],
    ids=["transposed", "sliced", "expanded", "offset"],
)
def test_strided_inputs(view):
    check(lambda x: (x * 2, x.sum(0)), view(torch.randn(8, 6)))


def test_weights_that_a_file_leaves_misaligned():
    x, w = randn((50, 70), (70, 90))
    mapped = torch.frombuffer(bytearray(b"." + w.numpy().tobytes()), dtype=w.dtype, offset=1).view(
        w.shape
    )
    assert_same(compiled(lambda x, w: (x @ w, w * 2))[0](x, mapped), (x @ w, w * 2))


def test_mutation_and_aliasing():
    def function(x, y):
        x[1:3].mul_(2)
        y[0] = x[1]
        z = x + y
        return x.t(), z, z[1], x.clone()

    inputs = randn((4, 4), (4, 4))
    copies = [x.clone() for x in inputs]
    results = compiled(function)[0](*inputs)
    assert_same((results, inputs), (function(*copies), copies))
    storages = [x.untyped_storage().data_ptr() for x in (inputs[0], *results)]
    assert storages[0] == storages[1] != storages[2] == storages[3] != storages[4] != storages[0]


def test_equal_results_do_not_share_memory_with_each_other_or_later_calls():
    ours, x = compiled(lambda x: (x + 1, x + 1))[0], torch.zeros(3)
    first, second = ours(x)
    first += 1
    ours(x + 5)
    assert (first.tolist(), second.tolist()) == ([2] * 3, [1] * 3)


@pytest.fixture
def large():
    """A function with a large result, and an input for it."""
    return compiled(lambda x: x[:, None] + x)[0], torch.zeros(math.isqrt(LARGE_BYTES // 4) + 1)


@pytest.mark.cpu_only
def test_a_large_result_takes_the_memory_of_one_that_is_gone(large):
    ours, x = large
    storage = weakref.ref(ours(x).untyped_storage())
    result = ours(x + 1)
    assert result.untyped_storage() is storage()
    assert result.resize_(2 * result.numel())[0] == 2


@pytest.mark.parametrize(
    "keep",
    [lambda y: y[0], lambda y: y.untyped_storage(), lambda y: y.numpy()[0]],
    ids=["view", "storage", "numpy"],
)
@pytest.mark.cpu_only
def test_a_large_result_is_not_overwritten_while_any_of_it_is_held(large, keep):
    ours, x = large
    kept = keep(ours(x))
    ours(x + 1)
    assert [kept[n] for n in range(4)] == [0] * 4


@pytest.mark.parametrize(
    "spoil",
    [torch.Tensor.share_memory_, torch.Tensor.numpy, lambda y: y.untyped_storage().resize_(0)],
    ids=["shared", "fixed", "emptied"],
)
@pytest.mark.cpu_only
def test_a_large_result_takes_no_storage_that_was_changed(large, spoil):
    ours, x = large
    result = ours(x)
    spoil(result)
    storage = weakref.ref(result.untyped_storage())
    del result
    assert ours(x + 1)[-1, -1] == 2
    assert storage() is None


@pytest.mark.cpu_only
def test_tensors_between_kernels_take_the_same_memory_in_each_call():
    """They are too large for the launches to be chained."""

    def function(x, w):
        for rows in 40000, 40000, 38000, 36000:
            x = x[:rows] * 2
            x = (x @ w).relu() @ w + x
        return x

    ours, (x, w) = compiled(function)[0], randn((40000, 128), (128, 128))
    w /= 16
    first, kept = ours(x, w), share_storages(is_private=True)._storages
    addresses = [storage.data_ptr() for storage in kept]
    second = ours(-x, w)
    assert 0 < len(addresses) <= 2
    assert [storage.data_ptr() for storage in kept] == addresses
    assert first.untyped_storage().nbytes() == first.nbytes
    torch.testing.assert_close(
        (first, second), (function(x, w), function(-x, w)), atol=1e-3, rtol=0
    )


@pytest.mark.parametrize(
    "function", [F.embedding, lambda i, x: x.scatter(0, i[None], 2.0)], ids=["gather", "scatter"]
)
def test_an_index_out_of_bounds_raises(function, bounds_error):
    with pytest.raises(bounds_error, match="out of bounds"):
        compiled(function)[0](torch.tensor([1, 4]), torch.ones(4, 2))


def test_numbers_that_do_not_fit_the_type():
    def function(x, n):
        return x.clamp(max=1000), x.to(torch.uint8).clamp(min=-5), x.clamp(max=n), (x > 0).isinf()

    ours, x = compiled(function, dynamic=True)[0], torch.tensor([-128, 0, 127], dtype=torch.int8)
    for n in 5, 300:
        assert_same(ours(x, n), function(x, n))
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        compiled(lambda x: x % 2**32)[0](x.int())


def test_a_cache_that_is_written_at_a_dynamic_position():
    def function(cache, x, position):
        cache[position] = x
        return cache[position - 1] * 2

    ours, explanation = compiled(function, dynamic=True)
    cache, x = randn((9, 4), (4,))
    copy = cache.clone()
    for position in 3, 4, 8, -2:
        assert_same((ours(cache, x, position), cache), (function(copy, x, position), copy))
    assert explanation.graphs < 4


WRITES = {
    "row": lambda cache, x: cache[:, 2].copy_(x[:, 0]),
    "slice": lambda cache, x: cache[:, 1:3].add_(x),
    "index_add_": lambda cache, x: cache.index_add_(1, torch.tensor([4, 4]), x),
    "index_copy_": lambda cache, x: cache.index_copy_(1, torch.tensor([4, 0]), x),
    "index_fill_": lambda cache, x: cache.index_fill_(1, torch.tensor([4, -1]), 7),
    "index_put_": lambda cache, x: cache.index_put_((torch.tensor([3, -4]),), x[:2, :1]),
}


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("name", WRITES)
def test_a_piece_of_an_input_is_written_where_it_lies(name, dynamic):
    def function(cache, x):
        WRITES[name](cache, x * 2)
        return cache.t().sum(1)

    ours, explanation = compiled(function, dynamic=dynamic)
    cache, x = randn((4, 9), (4, 2))
    torch._dynamo.mark_static(x, 1)
    copy = cache.clone()
    assert_same((ours(cache, x), cache), (function(copy, x), copy))
    assert {x.subject.split(".")[1] for x in explanation.fallbacks} <= {name}
    texts = [text for text in explanation.kernels if "refold.overwrites" not in text]
    shapes = [x.shape for text in texts for x in refold.compile(text).outputs]
    assert not {(4, 9), (None, None)} & set(shapes)
    assert name == "index_put_" or texts == explanation.kernels


@pytest.mark.parametrize(
    "function",
    [
        lambda x: (x.sum(0), x[2].fill_(7))[0] + x[2],
        lambda x: x.copy_(x.slice_scatter(x[:-1], 0, 1)).sum(),
        lambda x: (y := x.select_scatter(torch.ones(4), 0, 2), x.copy_(y))[0].t(),
        lambda x: (y := x.select_scatter(torch.ones(4), 0, 2), x.copy_(y))[0].diagonal(),
    ],
    ids=["old-elements-read", "overlapping", "returned", "returned-by-pytorch"],
)
def test_an_input_is_not_overwritten_early(function):
    x = torch.randn(9, 4)
    copy = x.clone()
    got, expected = compiled(function)[0](x), function(copy)
    assert_same(x, copy)
    x.zero_()
    assert_same(got, expected)


def test_a_growing_cache_is_copied_once():
    def function(cache, x):
        cache = torch.cat([cache, x], 1)
        return cache, (x @ cache.mT).softmax(-1) @ cache

    cache, x = randn((12, 900, 64), (12, 1, 64))
    torch._dynamo.mark_dynamic(cache, 1)
    (text,) = check(function, cache, x, tolerance=1e-3).kernels
    assert refold.compile(text, threads=1).scratch_bytes(cache, x[:, 0]) < cache.nbytes


def test_the_next_graph_knows_that_a_result_is_dynamic():
    first, (second, explanation) = compiled(lambda x: x + 1, True)[0], compiled(lambda x: x * 2)
    for length in 3, 4, 5:
        assert second(first(torch.ones(length))).tolist() == [4] * length
    assert explanation.graphs == 1


@pytest.mark.parametrize(
    "function",
    [
        lambda x: F.interpolate(x, scale_factor=0.5),
        lambda x: F.interpolate(x, scale_factor=1.5, mode="bilinear"),
        lambda x: x[..., : int(x.shape[-1] * 0.3)].exp() + round(x.shape[-1] / 3),
        lambda x: F.pad(x, (math.ceil(x.shape[-1] / 8), -x.shape[-1] % 7)) * 2,
        lambda x: x[..., math.floor(math.sqrt(x.shape[-1])) :].sum(-1),
    ],
    ids=["nearest", "bilinear", "truncated", "padded", "root"],
)
def test_sizes_that_are_rounded_from_floats(function):
    ours = compiled(function)[0]
    for side in 12, 20, 34:
        x = torch.randn(1, 2, side, side)
        assert_same(ours(x), function(x))


def test_floats_that_follow_from_sizes():
    def function(x):
        root = math.sqrt(x.shape[-1])
        return (
            F.scaled_dot_product_attention(x, x, x),
            x.clamp(max=1 / root) * (x.long() < root / 3) + torch.full_like(x, root),
        )

    ours, explanation = compiled(function, dynamic=True)
    for depth in 6, 10:
        x = torch.randn(2, 3, 7, depth)
        torch.testing.assert_close(ours(x), function(x))
    assert not explanation.fallbacks, str(explanation)
    assert explanation.graphs == 1


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x.flatten().cumsum(0),
        lambda x: x.unflatten(2, (-1, 2)).flatten(0, 2).clone(),
        lambda x: torch.cat([(y := x.unflatten(0, (-1, 2))) + y.cos(), y * 2], 1),
    ],
    ids=["scan", "regrouped", "unit"],
)
def test_a_result_with_merged_dynamic_sizes(function):
    assert not check(function, torch.randn(2, 3, 4), dynamic=True).fallbacks


@pytest.mark.parametrize(
    ("function", "shapes"),
    [
        (lambda x: x[::4] + x, [(3, 8), (4, 5)]),
        (lambda x: x[::4].view(1, -1) * x, [(3, 8), (2, 9)]),
        (lambda x: (x[::2] + 1).view(2, 2).sum(0), [(7,), (8,)]),
        (lambda x: x.relu().flatten(1) @ torch.arange(120.0).view(24, 5), [(2, 3, 8), (5, 6, 4)]),
    ],
    ids=["broadcast", "unit view", "split", "classifier"],
)
def test_a_dynamic_size_that_a_guard_holds_equal_to_a_number(function, shapes):
    ours, explanation = compiled(function, dynamic=True)
    for x in randn(*shapes):
        x.requires_grad_()
        results = [(y := f(x), *torch.autograd.grad(y.square().sum(), x)) for f in (ours, function)]
        assert_same(*results)
    assert not [op for op in explanation.fallbacks if "slice" not in str(op)]


def test_a_chain_of_views_longer_than_any_recursion():
    def function(x):
        for _ in range(sys.getrecursionlimit() // 2):
            x = x[1:].t()
        return x + 1, x.lgamma()

    check(function, torch.randn([sys.getrecursionlimit() // 4 + 3] * 2))


def test_a_result_of_a_tensor_subclass():
    result = compiled(lambda x: TwoTensor(x + 1, x * 3))[0](torch.ones(2))
    assert (result.a.tolist(), result.b.tolist()) == ([2, 2], [3, 3])


class Layer(nn.Module):
    def __init__(self, width=32):
        super().__init__()
        self.norm, self.qkv, self.out = (
            nn.LayerNorm(width),
            nn.Linear(width, 3 * width),
            nn.Linear(width, width),
        )
        self.mlp = nn.Sequential(
            nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, width)
        )

    def forward(self, x):
        q, k, v = (
            part.unflatten(-1, (2, -1)).transpose(1, 2)
            for part in self.qkv(self.norm(x)).chunk(3, -1)
        )
        x = x + self.out((causal(scores(q, k)).softmax(-1) @ v).transpose(1, 2).flatten(2))
        return x + self.mlp(x)


@torch.no_grad()
def test_like_layers_compile_once():
    explanation = check(nn.Sequential(*(Layer() for _ in range(4))), torch.randn(2, 200, 32))
    assert (len(explanation.kernels), len(set(explanation.kernels))) == (8, 2)
    assert sum(finding.subject == "online-softmax" for finding in explanation.derived) >= 4


@torch.no_grad()
def test_images_pass_between_kernels_with_their_channels_last():
    convolutions = [nn.Conv2d(16, 16, 3, padding=1) for _ in range(6)]

    def function(x):
        for first, second in zip(convolutions[::2], convolutions[1::2], strict=True):
            x = x + second(first(x).relu())
        return x

    kernels = check(function, torch.randn(2, 16, 9, 11)).kernels
    shapes = [refold.compile(text).outputs[0].shape for text in kernels]
    assert shapes == [(2, 9, 11, 16), (2, 9, 11, 16), (2, 16, 9, 11)]


@torch.no_grad()
@pytest.mark.parametrize("first", [0, 1])
def test_no_reshape_divides_a_layer_with_dynamic_sizes(first):
    layer = Layer()
    (text, *_) = check(lambda x: layer(x[:, first:]), torch.randn(3, 200, 32), dynamic=True).kernels
    assert "collapse_shape" in text
    assert not re.search("collapse_shape|expand_shape|reshape", refold.compile(text).ir("formulas"))


def gradients(function, inputs, parameters=()):
    """Also returns the most elements of any tensor that was saved."""
    saved = [0]
    with torch.autograd.graph.saved_tensors_hooks(
        lambda x: (saved.append(x.numel()), x)[1], lambda x: x
    ):
        result = function(*inputs)
    weights = torch.linspace(-1, 1, result.numel()).view(result.shape)
    return torch.autograd.grad((result * weights).sum(), [*inputs, *parameters]), max(saved)


@pytest.mark.parametrize(
    "function",
    [ATTENTION["causal"], ATTENTION["soft-cap"], ATTENTION["sdpa"], linear_attention],
    ids=["causal", "soft-cap", "sdpa", "linear"],
)
def test_gradients_need_no_square_tensor(function):
    length = 1100
    inputs = randn(*[(1, 2, length, 16)] * 3, requires_grad=True)
    ours, explanation = compiled(function)
    (got, saved), (expected, _) = gradients(ours, inputs), gradients(function, inputs)
    torch.testing.assert_close(got, expected, rtol=1e-3, atol=1e-3)
    assert saved <= inputs[0].numel()
    assert not explanation.fallbacks
    assert largest_bytes(explanation) < length * length


def test_gradients_of_a_model():
    model, inputs = Layer(), randn((2, 70, 32), requires_grad=True)
    got, expected = (
        gradients(run, inputs, model.parameters())[0] for run in (compiled(model)[0], model)
    )
    torch.testing.assert_close(got, expected, rtol=1e-3, atol=1e-3)


def assert_same_gradients(function, *inputs):
    ours, explanation = compiled(function)
    (got, saved), (expected, _) = gradients(ours, inputs), gradients(function, inputs)
    torch.testing.assert_close(got, expected, rtol=1e-3, atol=1e-3)
    return explanation, saved


@pytest.mark.parametrize("caller", ["module", "checkpoint", "unseen"])
def test_gradients_of_attention_that_is_called_indirectly(caller, fake_cuda):
    heads = nn.MultiheadAttention(8, 2).requires_grad_(False)
    function = {
        "module": lambda x: heads(x[0], x[0], x[0], need_weights=False)[0],
        "checkpoint": lambda x: checkpoint(ATTENTION["sdpa"], x, x, x, use_reentrant=False),
        "unseen": lambda x: torch.ops.aten.scaled_dot_product_attention(x, x, x),
    }[caller]
    explanation, _ = assert_same_gradients(function, *randn((1, 4, 4, 8), requires_grad=True))
    # PyTorch chooses no fused kernel for a GPU that is not there.
    assert bool(explanation.fallbacks) == (caller == "unseen" and fake_cuda is None)


@pytest.mark.parametrize(
    "maximum", [lambda s: s.amax(-1), lambda s: s.max(-1).values], ids=["amax", "max"]
)
def test_the_gradient_of_a_maximum_finds_it_among_recomputed_scores(maximum):
    def function(q, k):
        return maximum(q @ k.T * 0.3 + k[:, 0] * 0.7)

    explanation, saved = assert_same_gradients(
        function, *randn((90, 8), (70, 8), requires_grad=True)
    )
    assert saved <= 90 * 8
    assert not explanation.fallbacks


@pytest.mark.parametrize("shapes", [((40, 3), (3,)), ((40, 1), (30,))], ids=["map", "outer"])
def test_the_gradient_of_a_maximum_that_another_kernel_feeds(shapes):
    def function(x, w):
        y = x * w + 0.7
        return y.detach().median(1).values + y.amax(1)

    assert_same_gradients(function, *randn(*shapes, requires_grad=True))


@pytest.mark.parametrize("static_depth", [False, True])
def test_a_short_first_call_does_not_decide_what_is_saved(static_depth):
    ours, explanation = compiled(lambda q, k: (q @ k.T).tanh().sum(0), dynamic=True)
    for length in 3, 200:
        inputs = randn(*[(length, 8)] * 2, requires_grad=True)
        for x in inputs * static_depth:
            torch._dynamo.mark_static(x, 1)
        _, saved = gradients(ours, inputs)
    assert saved <= 200 * 8
    assert explanation.graphs == (2 if static_depth else 4)


def test_distances_between_all_pairs_are_not_saved():
    def function(q, k):
        return (-(q[:, None] - k).square().sum(-1)).exp() @ k

    _, saved = assert_same_gradients(function, *randn((90, 4), (70, 4), requires_grad=True))
    assert saved <= 90 * 4


def test_explain_names_layers_and_covers_gradients():
    model = nn.Sequential(nn.ReLU(), nn.Sequential(nn.FractionalMaxPool2d(2, 3)))
    x = torch.ones(1, 2, 4, 4, requires_grad=True)
    assert str(refold.explain(model, x)).splitlines()[1:-1] == [
        "Left to PyTorch:",
        "  FractionalMaxPool2d 1.0: aten.fractional_max_pool2d.default: Refold does not compile this op",
        "  FractionalMaxPool2d 1.0: aten.fractional_max_pool2d_backward.default: Refold does not compile this op",
    ]


def test_a_function_can_be_explained_any_number_of_times():
    def function(x):
        return -x

    assert all(refold.explain(function, torch.ones(2)).graphs == 1 for _ in range(10))


def test_explain_prints_one_member_for_a_line():
    fused, scan = ("a:1", "online-softmax", "fused"), ("a:2", "prefix-scan", "why")
    minor = [("a:1", "prefix-scan", "why"), ("a:2", "float-algebra", "why")]
    derived, declined = ([refold.Finding(*x) for x in xs] for xs in ([fused], [*minor, scan]))
    explanation = refold.Explanation(derived, declined, minor={declined[1]})
    assert str(explanation).splitlines()[1:-1] == [
        "Derived:",
        "  a:1: online-softmax: fused",
        "Nearly derived:",
        "  a:2: prefix-scan: why",
    ]


def test_explain_names_the_users_lines():
    def function(q, k, v):
        weights = (q @ k.T).softmax(-1)
        short = (q[:8] @ k[:8].T).softmax(-1)
        return weights @ v, short @ v[:8]

    explanation = refold.explain(function, *randn(*[(300, 8)] * 3))
    first = inspect.getsourcelines(function)[1]
    assert f"{__file__}:{first + 1}: online-softmax: a reduction and its sums" in str(explanation)
    assert any(
        x.place.endswith(f":{first + 2}") and "one block" in x.text for x in explanation.declined
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"profle": "balanced"}, "unknown key 'profle'"),
        ({"freeze": "no"}, "freeze must be True or False"),
        ({"require": "winograd"}, "winograd is required, but did not fire"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(torch._dynamo.exc.BackendCompilerFailed, match=message):
        torch.compile(torch.exp, backend="refold", options=options)(torch.ones(2))


@pytest.mark.cpu_only
def test_kernels_run_on_pytorchs_threads():
    script = """if True:
        import os, torch
        torch.set_num_threads(3)
        x = torch.ones(1000, 1000)
        ours = torch.compile(lambda x: (x @ x).exp(), backend="refold")
        count = lambda: len(os.listdir("/proc/self/task"))
        import refold._torch.launch as launch
        assert launch._PARALLEL
        ours(x), x.exp()
        before = count()
        torch.set_num_threads(5)
        x.exp()
        theirs = count()
        ours(x)
        print(theirs > before, count() - theirs)"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "True 0\n"


def test_several_threads_call_one_graph():
    ours, inputs = compiled(ATTENTION["full"])[0], randn(*[(200, 8)] * 3)
    expected, results = ours(*inputs), []
    threads = [threading.Thread(target=lambda: results.append(ours(*inputs))) for _ in range(4)]
    for step in ("start", "join"):
        for thread in threads:
            getattr(thread, step)()
    assert_same(results, [expected] * 4, 0)


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda s, v: s.softmax(-1) @ v, [4, math.nan]),
        (lambda s, v: F.scaled_dot_product_attention(v[None] * 0, v[None], v[None], s)[0], [4, 0]),
    ],
    ids=["softmax", "sdpa"],
)
def test_a_fully_masked_row_keeps_its_answer(function, expected):
    s, v = torch.tensor([[0, 0], [-math.inf, -math.inf]]), torch.tensor([[2.0], [6.0]])
    ours = compiled(function, **{"online-softmax-block": 1})[0]
    assert_same(ours(s, v).flatten(), torch.tensor(expected, dtype=torch.float32))


@pytest.mark.parametrize(
    ("mask", "expected"), [([0, 1], 0.731059), ([False, True], 0.731059), ([[5.0]], 0.5)], ids=str
)
def test_an_added_mask_is_added(mask, expected):
    ours = compiled(lambda s, m, v: (s + m).softmax(-1) @ v, **{"online-softmax-block": 1})[0]
    assert ours(
        torch.zeros(1, 2), torch.tensor(mask), torch.tensor([0.0, 1.0])
    ).item() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("scale", "expected"), [(-500.0, [1, 0, 0]), (3e13, [0, 0, 1]), (0.0, [1 / 3] * 3)]
)
def test_scales_that_overflow(scale, expected):
    ours = compiled(lambda x, c: (x * c).softmax(0))[0]
    for given in scale, torch.tensor(scale):
        assert ours(torch.tensor([1.0, 2, 3]), given).tolist() == pytest.approx(expected)


def test_dropout_of_reused_weights():
    def function(s, v, p):
        weights = s.softmax(0)
        return F.dropout(weights, p) @ v, weights

    ours, inputs = compiled(function)[0], (torch.tensor([0, math.log(3)]), torch.tensor([4.0, 8.0]))
    assert_same(ours(*inputs, 0.0), (torch.tensor(7.0), torch.tensor([0.25, 0.75])))
    assert ours(*inputs, 1.0)[0] == 0
    assert {round(ours(*inputs, 0.5)[0].item(), 3) for _ in range(60)} == {0, 2, 12, 14}


def test_attention_of_nothing():
    for queries, keys in ((0, 2, 5, 8), (0, 2, 3, 8)), ((5, 8), (0, 8)):
        check(ATTENTION["full"], *randn(queries, keys, keys), dynamic=False)


def test_attention_keeps_its_scale_its_keys_and_a_huge_mask():
    def function(q, k, v, half, mask, ramp):
        return (
            ((q @ k.T)[0] / 0.5).softmax(-1) @ (v * 10),
            ((q @ k.T)[0] / half).softmax(-1) @ (v * 10),
            (q @ k.T).softmax(-1) @ (v * 4),
            (q @ k).softmax(-1) @ (v * 4),
            (q @ torch.zeros(2, 256) + mask).softmax(-1) @ ramp,
        )

    k, mask = torch.tensor([[0, 0], [math.log(3), 0]]), torch.full((2, 256), torch.finfo().min)
    mask[1, 192:] = 0
    inputs = torch.eye(2), k, torch.tensor([0.0, 1]), torch.tensor(0.5), mask, torch.arange(256.0)
    results = compiled(function, **{"online-softmax-block": 1})[0](*inputs)
    assert torch.hstack(results).tolist() == pytest.approx([9, 9, 3, 2, 2, 1, 127.5, 223.5])


def test_triangular_products_lose_no_small_terms():
    def function(ones, x):
        return (ones.new_ones(512, 512).tril() @ ones)[-1], torch.ones(4, 4).triu() @ x

    inputs = torch.ones(512, dtype=torch.bfloat16), torch.tensor([2.0**30, 1, 2, 3])
    assert torch.hstack(compiled(function)[0](*inputs)).tolist() == [512, 2**30, 6, 5, 3]


def test_scans_keep_their_result_type():
    def function(x):
        truths = torch.ones(3, dtype=torch.bool)
        return truths.cumsum(0), truths.cumsum(0, dtype=torch.float16), x.cumsum(0)

    check(function, torch.full((3,), 100, dtype=torch.int8))


def test_strict_floats():
    def function(x):
        return x * 0, x - x, 1 / (x + 0.0), (x * 120).exp() * (x * -120).exp()

    check(function, torch.tensor([math.inf, math.nan, -2, -0.0, 1]), profile="reproducible")
