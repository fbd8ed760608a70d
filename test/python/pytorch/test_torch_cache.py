"""Nothing that is kept, on disk or by `freeze`, outlives what it was made from."""

import gc
import weakref
from functools import partial

import pytest
import torch
import torch.nn.functional as F
from torch import nn

import refold
from helpers.torch_checks import assert_same, compiled, fresh  # noqa: F401
from refold._torch.freezing import Preparations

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


@pytest.fixture
def find_prepared(monkeypatch):
    """Gives all the prepared data that the test's launches hold."""
    launches = []

    def create(positions):
        launches.append(Preparations(positions))
        return launches[-1]

    monkeypatch.setattr("refold._torch.launch.Preparations", create)
    return lambda: {use.entry.state[0] for x in launches for use in x.uses.values()}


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
    assert explanation.graphs == 1
    assert len(refold.compile(explanation.kernels[-1]).weights) == 6


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_freeze_sees_an_uncounted_update_of_a_large_weight(mode):
    with mode():
        model, x = nn.Linear(100, 100, bias=False), torch.randn(16, 100)
        ours = compiled(model, freeze=True)[0]
        ours(x)
        model.weight.data.mul_(2)
        assert_same(ours(x), model(x))


class ThroughData(torch.optim.Optimizer):
    def __init__(self, parameters, lr):
        super().__init__(parameters, {"lr": lr})

    def step(self):
        for x in self.param_groups[0]["params"]:
            x.data.sub_(x.grad, alpha=self.defaults["lr"])


@pytest.mark.cpu_only
@pytest.mark.parametrize(
    ("create", "compiles"),
    [
        (partial(torch.optim.Adam, fused=True), False),
        (partial(torch.optim.SGD, fused=True), False),
        (ThroughData, False),
        (partial(torch.optim.Adam, fused=True), True),
        (torch.optim.SGD, True),
    ],
    ids=["fused-adam", "fused-sgd", "data", "compiled-fused", "compiled"],
)
def test_freeze_sees_an_optimizer_change_a_few_rows(create, compiles):
    model, x = torch.nn.Linear(128, 1000, bias=False), torch.randn(32, 128)
    ours, optimizer = compiled(model, freeze=True)[0], create(model.parameters(), lr=0.01)
    step = torch.compile(optimizer.step, backend="refold") if compiles else optimizer.step
    for _ in range(3):
        with torch.no_grad():
            assert_same(ours(x), model(x))
        model(x)[:, -3:-1].square().sum().backward()
        step()


@torch.inference_mode()
def test_freeze_sees_a_write_to_part_of_an_inference_tensor():
    model, x = nn.Linear(100, 100, bias=False), torch.randn(16, 100)
    ours = compiled(model, freeze=True)[0]
    ours(x)
    model.weight[17, 3] = 5
    assert_same(ours(x), model(x))


@pytest.mark.parametrize(
    "change",
    [
        lambda model: model.weight.add_(1),
        lambda model: setattr(model.weight, "data", model.weight + 1),
        lambda model: setattr(model, "weight", nn.Parameter(model.weight + 1)),
        lambda model: [setattr(x, "data", x + 1) for x in model.parameters()],
        lambda model: (
            model.kept.append(model.weight.data),
            setattr(model.weight, "data", model.weight + 1),
        ),
    ],
    ids=["in-place", "new-data", "new-parameter", "all-new-data", "old-data-kept"],
)
@torch.no_grad()
@pytest.mark.cpu_only
def test_a_changed_weight_is_prepared_again_and_compiles_nothing(change, find_prepared):
    model, x = nn.Linear(24, 40), torch.randn(16, 24)
    model.kept = []
    ours, explanation = compiled(model, freeze=True)
    seen = set()
    for _ in range(4):
        change(model)
        assert_same(ours(x), model(x))
        gc.collect(1)
        (prepared,) = find_prepared()
        ours(x)
        assert find_prepared() == {prepared}
        seen.add(prepared)
    assert len(seen) == 4
    assert explanation.graphs == 1


@torch.no_grad()
def test_a_frozen_weight_can_be_swapped():
    model, x = nn.Linear(24, 40), torch.randn(16, 24)
    ours = torch.compile(model, backend="refold", options={"freeze": True})
    ours(x)
    torch.utils.swap_tensors(model.weight, nn.Parameter(model.weight + 1))
    assert_same(ours(x), model(x))


@torch.no_grad()
@pytest.mark.cpu_only
def test_models_share_code_and_each_frees_what_was_prepared_for_it(find_prepared):
    ours, explanation = compiled(lambda model, x: model(x), freeze=True)
    x = torch.randn(16, 24)
    kept, model = nn.Linear(24, 40), nn.Linear(24, 40)
    for one in (kept, model, kept, model):
        assert_same(ours(one, x), one(x))
    assert explanation.graphs == 1
    assert len(find_prepared()) == 2
    storage = weakref.ref(model.weight.untyped_storage())
    del model, one
    gc.collect()
    assert len(find_prepared()) == 1
    assert storage() is None


@torch.no_grad()
@pytest.mark.cpu_only
def test_the_graphs_and_variants_for_several_shapes_share_what_is_prepared(find_prepared):
    model = nn.Linear(96, 256)
    ours, explanation = compiled(model, freeze=True)
    for rows in (64, 100, 3000):
        x = torch.randn(rows, 96)
        assert_same(ours(x), model(x))
    assert explanation.graphs == 2
    assert [x.bytes for x in find_prepared()] == [model.weight.nbytes]


class Residual(nn.Sequential):
    def forward(self, x):
        return x + super().forward(x)


@torch.no_grad()
@pytest.mark.cpu_only
def test_like_layers_share_a_kernel_and_only_a_changed_one_prepares_again(find_prepared):
    blocks = (Residual(nn.Linear(32, 64), nn.ReLU(), nn.Linear(64, 32)) for _ in range(4))
    model, x = nn.Sequential(*blocks), torch.randn(16, 32)
    ours, explanation = compiled(model, freeze=True)
    assert_same(ours(x), model(x))
    before = find_prepared()
    assert len(before) == len(explanation.kernels) == 4
    assert len(set(explanation.kernels)) == 1
    model[2][0].weight.mul_(2)
    assert_same(ours(x), model(x))
    assert len(before - find_prepared()) == 1


@torch.no_grad()
def test_without_freeze_nothing_is_kept():
    model, x = nn.Linear(100, 100), torch.randn(16, 100)
    ours, explanation = compiled(model)
    ours(x)
    model.weight.data[17, 3] = 5
    assert_same(ours(x), model(x))
    assert "refold.weight" not in explanation.kernels[0]
