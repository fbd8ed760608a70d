"""Nothing that is kept, on disk or by `freeze`, outlives what it was made from."""

import gc
import weakref

import pytest
import torch
import torch.nn.functional as F
from torch import nn

import refold
from helpers.torch_checks import assert_same, compiled, fresh  # noqa: F401
from refold._torch.freezing import MOST_CHANGES

X = torch.tensor([[1.0, -2.0], [3.0, 4.0]])


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("REFOLD_CACHE_DIR", str(tmp_path))
    return tmp_path


def check_anew(function, **options):
    """Compiles as a new process would."""
    torch.compiler.reset()
    gc.collect()
    assert_same(torch.compile(function, backend="refold", options=options)(X), function(X))


@pytest.mark.cpu_only
def test_code_is_written_once_and_only_if_wanted(folder):
    def entries():
        return {(file, file.stat().st_ino) for file in folder.glob("*/llvmcache-*")}

    check_anew(lambda x: x * 17, cache=False)
    assert not entries()
    check_anew(lambda x: x * 19)
    first = entries()
    check_anew(lambda x: x * 19)
    assert len(first) == 1 and entries() == first


def test_a_patch_to_pytorch_leaves_nothing_behind(monkeypatch):
    def function(x):
        return F.relu(x)

    with monkeypatch.context() as patch:
        patch.setattr(torch, "relu", torch.tanh)
        check_anew(function)
    check_anew(function)


def test_a_users_op_may_change_under_its_name():
    for factor in 2, 3:
        with torch.library._scoped_library("mine", "DEF") as library:
            library.define("scale(Tensor x) -> Tensor")
            library.impl("scale", lambda x, n=factor: x * n, "CompositeImplicitAutograd")
            check_anew(lambda x: torch.ops.mine.scale(x) + 1)


def create(width=4):
    return nn.Sequential(nn.Linear(2, width), nn.BatchNorm1d(width)).eval()


def train_a_step(model):
    with torch.enable_grad():
        model(X).sum().backward()
    torch.optim.SGD(model.parameters(), lr=1, fused=True).step()


CHANGES = {
    "load": lambda model: model.load_state_dict(create().state_dict()),
    "assign": lambda model: model.load_state_dict(create().state_dict(), assign=True),
    "element": lambda model: model[0].weight[1].fill_(7),
    "data": lambda model: model[0].weight.data[1, 1].fill_(7),
    "new-data": lambda model: setattr(model[0].weight, "data", torch.randn(4, 2)),
    "numpy": lambda model: model[0].bias.detach().numpy().fill(3),
    "optimizer": train_a_step,
    "statistics": lambda model: (model.train()(X), model.eval()),
}


@torch.no_grad()
def test_freeze_sees_each_change():
    ours, explanation = compiled(lambda model, x: model(x), freeze=True)
    for change in CHANGES.values():
        model = create()
        before = ours(model, X)
        change(model)
        assert_same(ours(model, X), model(X))
        assert not torch.equal(before, model(X))
        graphs = explanation.graphs
        ours(model, X)
        assert explanation.graphs == graphs
        assert len(refold.compile(explanation.kernels[-1]).inputs) == 1


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_freeze_sees_an_uncounted_update_of_a_large_weight(mode):
    with mode():
        model, x = nn.Linear(100, 100, bias=False), torch.randn(100)
        ours = compiled(model, freeze=True)[0]
        ours(x)
        model.weight.data.mul_(2)
        assert_same(ours(x), model(x))


@torch.inference_mode()
def test_freeze_sees_a_write_to_part_of_an_inference_tensor():
    model, x = nn.Linear(100, 100, bias=False), torch.randn(100)
    ours = compiled(model, freeze=True)[0]
    ours(x)
    model.weight[17, 3] = 5
    assert_same(ours(x), model(x))


@pytest.mark.parametrize(
    "change",
    [
        lambda model: model.bias.add_(1),
        lambda model: setattr(model.bias, "data", model.bias + 1),
        lambda model: setattr(model, "bias", nn.Parameter(model.bias + 1)),
        lambda model: [setattr(x, "data", x + 1) for x in model.parameters()],
        lambda model: (
            model.kept.append(model.bias.data),
            setattr(model.bias, "data", model.bias + 1),
        ),
    ],
    ids=["in-place", "new-data", "new-parameter", "all-new-data", "old-data-kept"],
)
@torch.no_grad()
def test_a_weight_that_keeps_changing_is_not_compiled_in(change):
    model = nn.Linear(2, 2)
    model.kept = []
    ours, explanation = compiled(model, freeze=True)
    for _ in range(MOST_CHANGES + 5):
        change(model)
        assert_same(ours(X), model(X))
    assert explanation.graphs == MOST_CHANGES + 2


@torch.no_grad()
@pytest.mark.cpu_only
def test_freeze_keeps_neither_a_deleted_model_nor_its_code():
    def count_kernels():
        gc.collect()
        return sum(type(x) is refold.Kernel for x in gc.get_objects())

    ours, kept = compiled(lambda model, x: model(x), freeze=True)[0], create()
    ours(kept, X)
    before, model = count_kernels(), create()
    assert_same(ours(model, X), model(X))
    storage = weakref.ref(model[0].weight.untyped_storage())
    assert count_kernels() == before + 1
    del model
    assert count_kernels() == before
    assert storage() is None
