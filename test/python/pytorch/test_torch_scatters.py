"""Scatters, and the gradients of gathers, give what eager PyTorch gives."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F

import refold
from helpers.torch_checks import assert_same, check_gradients, compiled, fresh  # noqa: F401

pytestmark = pytest.mark.filterwarnings("error:refold leaves")

# Each takes x and y of 20 x 70, and indices of that shape from 0 to 19, many of which are equal.
CASES = {
    "embedding": lambda x, y, i: (
        F.embedding(i[:3], x),
        F.embedding(i[0].int(), y, padding_idx=2, scale_grad_by_freq=True),
    ),
    "gather": lambda x, y, i: (x.gather(0, i), y.gather(1, i[:5]), x.gather(1, i[:, :1])),
    "select": lambda x, y, i: (x.index_select(0, i[0]), y.index_select(1, i[0, :1])),
    "index": lambda x, y, i: (
        x[i[0] - 20] + y[:, i[1]].sum(),
        x[i[0], i[1, :3, None]],
        y.unflatten(1, (2, 35))[i[0], :, i[1]],
    ),
    "ranges": lambda x, y, i: (
        x[torch.arange(len(x)), i[:, 0] - 9] + y[torch.arange(len(x))].sum(1),
        x[i, torch.arange(x.shape[1])] + y[torch.arange(len(y))[:, None], i],
        x[torch.arange(20), torch.arange(20)] + y[torch.arange(1, 21) - 1, i[:, 1]],
        x[torch.arange(19), i[1:, 0]] + y[torch.arange(1, 20), i[1:, 0]],
        x.view(4, 5, 70)[torch.arange(4)[:, None], torch.arange(5), i[:4, :5]],
        y.view(4, 5, 70)[i[0] % 4, :, torch.arange(70)],
    ),
    "add": lambda x, y, i: (
        x.scatter_add(1, i, y),
        x.scatter_add(0, i[:, :1].expand_as(y), y),
        x.index_add(0, i[:, 0], y, alpha=2),
        x[:1].index_add(0, i[:, 0] * 0, y),
    ),
    "put": lambda x, y, i: (
        x.index_put((i[:, 0] - 20,), y, accumulate=True),
        x.index_put((i[0], i[1]), y[0, 0], accumulate=True),
        x.index_fill(1, i[0] - 3, 7),
    ),
    "reduce": lambda x, y, i: tuple(
        x.scatter_reduce(0, i[:9], y[:9], kind, include_self=includes)
        for kind, includes in [("sum", False), ("mean", True), ("mean", False), ("amax", False)]
    ),
}


def operands(dtype=torch.float32):
    x, y = (torch.randn(20, 70, dtype=dtype, requires_grad=True) for _ in range(2))
    return x, y, torch.randint(20, (20, 70))


@pytest.mark.parametrize("name", CASES)
def test_values_and_gradients(name):
    check_gradients(CASES[name], *operands())


@pytest.mark.parametrize("name", ["embedding", "index", "add"])
def test_dynamic_shapes(name):
    check_gradients(CASES[name], *operands(), dynamic=True)


def test_halves_are_added_in_f32():
    def function(x, y, i):
        return x.index_add(0, i, y)

    x, y, i = torch.zeros(2, 3).bfloat16(), torch.ones(1000, 3).bfloat16(), torch.ones(1000).long()
    assert compiled(function)[0](x, y, i).tolist() == [[0] * 3, [1000] * 3]
    check_gradients(CASES["embedding"], *operands(torch.bfloat16), tolerance=0.15)


def test_the_last_of_equal_indices_wins():
    def function(x, y, i):
        few, many = x.scatter(1, i[:, :16], y[:, :16]), x.scatter(1, i, y)
        others = x.scatter_reduce(1, i, y, "prod"), x.scatter_reduce(1, i, y, "amin")
        return few, many, x.scatter(0, i[:, :9], 2.0), x.index_copy(0, i[:, 0], y), *others

    ours, explanation = compiled(function)
    with torch.no_grad():
        inputs = operands()
        assert_same(ours(*inputs), function(*inputs))
    assert not explanation.fallbacks
    assert "".join(explanation.kernels).count("refold.scatter") == 6


@pytest.mark.parametrize(
    ("function", "bad"),
    [
        (lambda x, i: x.scatter_add(0, i[:, None].expand(2, 4), x[:2]), -1),
        (lambda x, i: x.index_add(0, i, x[:2]), 4),
        (lambda x, i: x.index_put((i,), x[0], accumulate=True), -5),
        (lambda x, i: x.index_put((i * 0, i), x[0, 0], accumulate=True), 4),
    ],
)
def test_an_index_out_of_bounds_raises(function, bad, bounds_error):
    with pytest.raises(bounds_error, match="out of bounds"):
        compiled(function)[0](torch.ones(4, 4), torch.tensor([1, bad]))


SCATTER = """
func.func @f(%v: tensor<{v}xf32>, %x: tensor<{x}xf32>, %i: tensor<{i}xi64>) -> tensor<{x}xf32> {{
  %y = refold.scatter %v into %x[%i : tensor<{i}xi64>] : tensor<{v}xf32> into tensor<{x}xf32>
      combine(%old: f32, %new: f32) {{
    %sum = arith.addf %old, %new : f32
    refold.yield %sum : f32
  }}
  return %y : tensor<{x}xf32>
}}
"""


@pytest.mark.parametrize("target", ["cpu", "cuda-sim"])
@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize(("batch", "columns"), [((), ()), ((3,), ()), ((), (300,)), ((2,), (3, 5))])
def test_the_op_adds_in_order(batch, columns, dynamic, target):
    v, x = (torch.randn(*batch, rows, *columns).numpy() for rows in (40, 7))
    i = torch.randint(7, (*batch, 40)).numpy()
    shapes = ("x".join("?" if dynamic else str(n) for n in a.shape) for a in (v, x, i))
    text = SCATTER.format(**dict(zip("vxi", shapes, strict=True)))
    kernel = refold.compile(text, target=target)
    expected = x.copy()
    for at in np.ndindex(i.shape):
        expected[(*at[:-1], i[at])] += v[at]
    np.testing.assert_array_equal(kernel(v, x, i), expected)


@pytest.mark.parametrize("how", [(0, 0, 1), (2, 1, 2), (-3, 2, 0), (1, -1, -3), (4, 0, 2)], ids=str)
def test_diagonals(how):
    check_gradients(
        lambda x: x.diagonal(*how).exp().sum(-1), torch.randn(7, 9, 5, requires_grad=True)
    )


@pytest.mark.parametrize("widths", [(2, 3), (1, 0, 3, 2), (-1, 2, 0, 1, 2, 2)], ids=str)
def test_replicated_edges(widths):
    x = torch.randn(2, 3, 4, 5, 6)[(0,) * (3 - len(widths) // 2)].requires_grad_()
    check_gradients(lambda x: torch.nn.functional.pad(x, widths, "replicate"), x)
