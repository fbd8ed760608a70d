"""A kernel computes the new value of an input where the old one lies."""

import numpy as np
import pytest
import torch

import refold
from helpers.torch_checks import assert_same, compiled, fresh  # noqa: F401
from refold._torch.backend import compile_graph

pytestmark = pytest.mark.filterwarnings("error:refold leaves")


def count_overwrites(explanation):
    return sum(text.count("refold.overwrites") for text in explanation.kernels)


@pytest.mark.parametrize("is_tensor", [False, True])
@pytest.mark.parametrize("foreach", [False, True])
@pytest.mark.parametrize(
    ("kind", "how", "changed"),
    [
        (torch.optim.SGD, {"momentum": 0.9, "weight_decay": 0.1}, 2),
        (torch.optim.Adam, {"weight_decay": 0.1}, 4),
        (torch.optim.AdamW, {}, 4),
    ],
)
def test_optimizers(kind, how, changed, foreach, is_tensor):
    def create():
        torch.manual_seed(0)
        weights = [torch.nn.Parameter(torch.randn(300, 70)) for _ in range(2)]
        for weight in weights:
            weight.grad = torch.randn_like(weight)
        optimizer = kind(weights, torch.tensor(0.1) if is_tensor else 0.1, **how)
        optimizer.param_groups[0]["foreach"] = False
        optimizer.step()
        return optimizer, [x for w in weights for x in (w, *optimizer.state[w].values())]

    (ours, got), (theirs, expected) = create(), create()
    # PyTorch demands `capturable` for Adam's foreach with a tensor.
    ours.param_groups[0] |= {"foreach": foreach, "capturable": foreach and is_tensor}
    explanation = refold.Explanation()
    step = torch.compile(ours.step, backend=lambda *x: compile_graph(*x, explanation=explanation))
    for _ in range(2):
        versions = [x._version for x in got]
        step()
        theirs.step()
        assert_same(got, expected, 1e-5)
        assert all(x._version > before for x, before in zip(got, versions, strict=True))
    assert not explanation.fallbacks
    assert count_overwrites(explanation) == 2 * changed
    assert len(set(explanation.kernels)) == 1


def swap(x, y):
    old = x.clone()
    x.copy_(y * 2)
    y.copy_(old + 1)


UPDATES = {
    "elementwise": (lambda x, y: (x.mul_(2).add_(y), y.sub_(x))[0].sum(), 2),
    "transposed": (lambda x, y: x.copy_(x.t() + 1).sum(), 1),
    "shifted": (lambda x, y: x.add_(x.flip(0) * y).sum(), 1),
    "normalized": (lambda x, y: x.div_(x.abs().sum(0)).sum(), 1),
    "product": (lambda x, y: x.copy_(x @ y / 16).sum(), 1),
    "old-value-returned": (lambda x, y: (x + y, x.mul_(3))[0], 1),
    "old-value-read-by-pytorch": (lambda x, y: (x.t().median(0).values, x.mul_(3))[0], 0),
    "swap": (swap, None),
}


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("name", UPDATES)
def test_no_element_is_overwritten_early(name, dynamic):
    function, overwrites = UPDATES[name]
    got = [torch.randn(259, 259) for _ in range(2)]
    expected = [x.clone() for x in got]
    ours, explanation = compiled(function, dynamic=dynamic)
    assert_same((ours(*got), got), (function(*expected), expected), 1e-3)
    assert overwrites in (None, count_overwrites(explanation))


ROWS = {
    "copied": (lambda cache, at, x: cache.index_copy_(2, at, x), 1),
    "assigned": (lambda cache, at, x: cache.__setitem__((..., at, slice(None)), x), 1),
    "several-columns": (
        lambda cache, at, x: cache.index_copy_(1, at, x[:, :2, :1].expand(2, 2, 300, 16)),
        0,
    ),
    "added": (lambda cache, at, x: cache.index_add_(2, at, x), 0),
}


@pytest.mark.cpu_only
@pytest.mark.parametrize(("name", "dynamic"), [*((x, False) for x in ROWS), ("copied", True)])
def test_a_kernel_writes_only_the_new_rows_of_a_cache(name, dynamic):
    write, overwrites = ROWS[name]

    def function(cache, at, x):
        write(cache, at, x * 2)
        return (x @ cache.mT).softmax(-1) @ cache

    got, x, at = torch.randn(2, 3, 300, 16), torch.randn(2, 3, 2, 16), torch.tensor([2, 0])
    expected = got.clone()
    ours, explanation = compiled(function, dynamic=dynamic)
    assert_same((ours(got, at, x), got), (function(expected, at, x), expected))
    assert (count_overwrites(explanation), len(explanation.fallbacks)) == (
        overwrites,
        1 - overwrites,
    )
    if overwrites:
        with pytest.raises(ValueError, match="bounds"):
            ours(got, at + 299, x)
        assert_same(got, expected)


def test_halves_in_another_order():
    def function(x, y):
        x.lerp_(y, 0.25)

    x, y = torch.randn(2, 33, 65).bfloat16()
    got, expected = x.t(), x.t().clone()
    ours, explanation = compiled(function)
    ours(got, y.t())
    function(expected, y.t())
    assert_same(got, expected, 1e-2)
    assert count_overwrites(explanation) == 1


@pytest.mark.parametrize("target", ["cpu", "cuda-sim"])
@pytest.mark.parametrize("name", ["elementwise", "transposed"])
def test_a_caller_may_keep_its_input(name, target):
    function = UPDATES[name][0]
    x, y = torch.randn(2, 70, 70)
    given = [x.numpy().copy(), y.numpy().copy()]
    (text,) = refold.explain(function, x, y).kernels
    kernel = refold.compile(text, target=target)
    arguments = [a.copy(order="F" if target == "cpu" else "C") for a in given[: len(kernel.inputs)]]
    np.testing.assert_allclose(kernel(*arguments)[0], x, rtol=1e-6)
    np.testing.assert_array_equal(arguments[0], given[0])


def test_the_norms_of_a_list_in_a_wider_type():
    def norms(*tensors):
        return torch._foreach_norm(tensors, 2, dtype=torch.float64)

    tensors = torch.randn(7, 9), torch.randn(30)
    assert_same(compiled(norms)[0](*tensors), norms(*tensors))
