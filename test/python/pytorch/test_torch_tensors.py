"""A kernel converts or refuses a tensor that is not what it was compiled for."""

import numpy as np
import pytest
import torch
from torch.autograd.graph import saved_tensors_hooks

import refold
from cases.small import ADD
from helpers.torch_checks import assert_same, compiled, fresh  # noqa: F401


def with_storage_of(size):
    def shrink(x):
        x = x.clone()
        x.untyped_storage().resize_(size)
        return x

    return shrink


def lazy_zero(x):
    return torch._efficientzerotensor(x.shape)


LAZY = {
    "negation": lambda x: x._neg_view(),
    "imaginary-part": lambda x: torch.complex(x, x).conj().imag,
    "zero": lazy_zero,
}


def gradient_after(unpack, function):
    x = torch.linspace(0, 1, 12).view(3, 4).requires_grad_()
    with saved_tensors_hooks(lambda saved: saved, unpack):
        y = function(x)
    return torch.autograd.grad(y.sum(), x)[0]


def test_a_saved_tensor_is_converted():
    ours = compiled(torch.sin)[0]
    transposed = lambda x: x.t().contiguous().t()  # noqa: E731
    for unpack in torch.Tensor.bfloat16, torch.Tensor.double, transposed, *LAZY.values():
        expected = unpack(torch.linspace(0, 1, 12).view(3, 4)).float() + torch.zeros(3, 4)
        torch.testing.assert_close(gradient_after(unpack, ours), expected.cos())


def test_a_saved_tensor_is_refused():
    ours = compiled(torch.sin)[0]
    for unpack, error, message in [
        (
            torch.Tensor.cfloat,
            TypeError,
            "compiled for torch.float32, but is given torch.complex64",
        ),
        (torch.flatten, ValueError, r"the shape \[3, 4\], but is given \[12\]"),
        (lambda x: x[:2], ValueError, r"is given \[2, 4\]"),
        (lambda x: x.to("meta"), ValueError, "has 0 on meta"),
        (torch.Tensor.to_sparse, TypeError, "torch.sparse_coo"),
        (with_storage_of(0), ValueError, "needs 48 bytes of storage, but has 0"),
        (with_storage_of(44), ValueError, "needs 48 bytes of storage, but has 44"),
    ]:
        with pytest.raises(error, match=message):
            gradient_after(unpack, ours)


@pytest.mark.parametrize("rows", [2, 6])
def test_a_saved_tensor_has_another_dynamic_size(rows):
    with pytest.raises(ValueError, match="sizes that must be equal"):
        gradient_after(lambda x: torch.ones(rows, 4), compiled(torch.sin, dynamic=True)[0])


@pytest.mark.parametrize("shape", [(), (5,)])
def test_lazy_gradients_and_inputs(shape):
    ours, x = compiled(torch.sin)[0], torch.ones(shape, requires_grad=True)
    for lazy in LAZY.values():
        given = lazy(torch.full(shape, 2.0))
        values = given + torch.zeros(shape)
        assert_same(torch.autograd.grad(ours(x), x, given)[0], values * x.detach().cos())
        torch.testing.assert_close(ours(given), values.sin())


def test_an_input_whose_storage_was_freed():
    ours, x = compiled(torch.sin)[0], torch.ones(8)
    ours(x)
    x.untyped_storage().resize_(0)
    with pytest.raises(ValueError, match="needs 32 bytes of storage"):
        ours(x)


def test_a_kernel_of_mlir_checks_pytorchs_tensors():
    kernel, x = refold.compile(ADD), torch.arange(12.0).view(3, 4)
    for lazy in LAZY.values():
        expected = (lazy(x) + x).numpy()
        np.testing.assert_array_equal(kernel(lazy(x), x), expected)
        np.testing.assert_array_equal(refold.reference(ADD, lazy(x), x), expected)
        with pytest.raises(ValueError, match="output 0 is a lazy"):
            kernel(x, x, out=lazy(x.clone()))
    for size in 0, 44:
        with pytest.raises(ValueError, match="input 1 needs 48 bytes"):
            kernel(x, with_storage_of(size)(x))
        with pytest.raises(ValueError, match="output 0 needs 48 bytes"):
            kernel(x, x, out=with_storage_of(size)(x))
    with pytest.raises(TypeError, match="input 0 is no plain strided tensor"):
        kernel(x.to_sparse(), x)


def read_before(rows, other):
    change = 5 - other
    rows[0] = 5
    return change


def read_after(rows, other):
    rows.add_(1)
    return other * 2


def write_both(rows, other):
    rows[0].mul_(2)
    other.add_(1)
    return rows.sum()


@pytest.mark.parametrize("function", [read_before, read_after, write_both])
@pytest.mark.parametrize("first", [0, 1, 3])
def test_an_argument_shares_memory_with_a_written_one(function, first):
    """The graph is traced on any of the views."""
    views = [
        lambda rows: torch.ones(3),
        lambda rows: rows[0],
        lambda rows: rows[2],
        lambda rows: torch.from_numpy(rows.numpy()[0]),
    ]
    ours = compiled(function)[0]
    for view in views[first:] + views[:first]:
        rows, copy = (torch.arange(12.0).view(4, 3) for _ in range(2))
        assert_same((ours(rows, view(rows)), rows), (function(copy, view(copy)), copy))


def test_separate_pieces_of_one_storage_still_get_the_kernel():
    ours, pool = compiled(read_after)[0], torch.zeros(2, 3)
    ours(torch.zeros(3), torch.zeros(3))
    with torch.profiler.profile() as profile:
        ours(pool[0], pool[1])
    assert "aten::mul" not in {event.name for event in profile.events()}
    assert pool.tolist() == [[1] * 3, [0] * 3]


@pytest.mark.parametrize(
    ("shape", "inside"), [((), True), ((1,), True), ((5000, 1), True), ((), False)]
)
def test_an_input_changes_before_the_backward_pass(shape, inside):
    def function(x, count):
        y = x * (torch.arange(8) > count.unsqueeze(0))
        if inside:
            count += 1
        return y

    x, count = torch.ones(8, requires_grad=True), torch.full(shape, 3)
    y = compiled(function)[0](x, count)
    count += 1
    y.sum().backward()
    assert x.grad.tolist() == [0] * 4 + [count.numel()] * 4
    assert (count == 4 + inside).all()


def test_views_of_an_input_that_changes():
    def function(x, table):
        y = x * table.diagonal().exp() * table.as_strided((3,), (2,), 1).sin()
        table.mul_(2)
        return y

    def gradient(run):
        x = torch.ones(3, requires_grad=True)
        return torch.autograd.grad(run(x, torch.linspace(0, 1, 12).view(4, 3)[1:]).sum(), x)

    assert_same(gradient(compiled(function)[0]), gradient(function))


@pytest.mark.parametrize("name", ["index_add", "index_add_", "index_copy", "index_copy_"])
def test_a_negative_index_writes_nothing(name, bounds_error):
    ours = compiled(lambda x, index: getattr(x, name)(0, index, torch.ones(1, 4)))[0]
    x = torch.zeros(5, 4)
    with pytest.raises(bounds_error, match="out of bounds"):
        ours(x, torch.tensor([-1]))
    assert not x.any()


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x.masked_fill(x > 0, 300),
        lambda x: torch.full_like(x, 1e10),
        lambda x: torch.add(x, x, alpha=300),
        lambda x: torch.nn.functional.pad(x, (1, 1), value=300),
    ],
)
def test_a_number_that_does_not_fit_is_refused(function):
    with pytest.raises(RuntimeError, match="without overflow"):
        compiled(function)[0](torch.ones(5, dtype=torch.int8))


ROWS = torch.tensor([4, 0, 2])
IN_PLACE = {
    "addmm_": lambda x, y: x.addmm_(y[:, :2], y[:2]),
    "cumsum_": lambda x, y: x.cumsum_(0),
    "index_add_": lambda x, y: x.index_add_(0, ROWS, y[:3], alpha=2),
    "index_copy_": lambda x, y: x.index_copy_(0, ROWS, y[:3]),
    "masked_fill_": lambda x, y: x.masked_fill_(y > 0, 7),
    "scatter_": lambda x, y: x.scatter_(0, ROWS[:, None], y),
    "tril_": lambda x, y: x.tril_(),
}


@pytest.mark.parametrize("name", IN_PLACE)
def test_a_method_that_writes_keeps_the_strides(name):
    def function(x, y):
        x = x.t() * 2
        IN_PLACE[name](x, y)
        return x, x.t().view(-1).sin(), x.as_strided((4,), (1,)) * 3

    inputs = torch.randn(4, 6, requires_grad=True), torch.randn(6, 4)
    got, expected = compiled(function)[0](*inputs), function(*inputs)
    assert_same(got, expected)
    torch.testing.assert_close(
        *(torch.autograd.grad(y[1].sum(), inputs[0])[0] for y in (got, expected))
    )
