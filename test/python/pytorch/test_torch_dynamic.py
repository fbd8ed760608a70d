"""What Dynamo knows of dynamic sizes reaches the compiler."""

import pytest
import torch

from helpers.gpu_sources import trace
from helpers.torch_checks import assert_same, compiled, fresh  # noqa: F401


def attention(q, k, v):
    return (q @ k.mT / 4).softmax(-1) @ v


def test_a_head_is_expected_to_keep_its_size_but_may_change():
    ours, explanation = compiled(attention, dynamic=True)
    for shape in (3, 100, 24), (3, 300, 24), (3, 100, 40):
        inputs = [torch.randn(shape) for _ in range(3)]
        assert_same(ours(*inputs), attention(*inputs))
    [kernel] = explanation.kernels
    assert "[{hint = 3}, {hint = 128}, {expect = 24}]" in kernel


@pytest.mark.parametrize("dynamic", [None, True])
def test_a_marked_size_has_its_range_and_is_not_expected_to_stay(dynamic):
    x = torch.randn(300, 40)
    torch._dynamo.mark_dynamic(x, 1, min=20, max=50)
    ours, explanation = compiled(lambda x: x.softmax(-1), dynamic)
    for given in x, torch.randn(300, 20), torch.randn(300, 50):
        assert_same(ours(given), given.softmax(-1))
    [kernel] = explanation.kernels
    assert "{hint = 64, min = 20, max = 50}" in kernel


@pytest.mark.cpu_only
def test_a_growing_cache_stops_compiling(tmp_path, monkeypatch):
    monkeypatch.setenv("REFOLD_CACHE_DIR", str(tmp_path))
    ours, _ = compiled(attention)
    for length in range(3, 120):
        inputs = torch.randn(4, 1, 16), torch.randn(4, length, 16), torch.randn(4, length, 16)
        assert_same(ours(*inputs), attention(*inputs))
    # The static graph, and lengths up to 16, 64 and 256.
    assert len(list(tmp_path.glob("kernels/llvmcache-*"))) == 4


def test_a_filter_stays_static():
    ours, explanation = compiled(torch.nn.functional.conv2d, dynamic=True)
    filters = torch.randn(8, 4, 3, 3)
    for shape in (2, 4, 20, 30), (5, 4, 21, 30):
        images = torch.randn(shape)
        assert_same(ours(images, filters), torch.nn.functional.conv2d(images, filters))
    assert not explanation.fallbacks
    assert explanation.graphs == 1


def test_both_passes_find_the_same_maximum_in_each_range():
    def best(a, b):
        return (a @ b.T).amax(-1)

    ours, _ = compiled(best, dynamic=True)
    for rows, columns, terms in (700, 900, 40), (3, 1100, 40), (300, 600, 300):
        a = torch.randn(rows, terms, requires_grad=True)
        b = torch.randn(columns, terms)
        [gradient] = torch.autograd.grad(ours(a, b).sum(), a)
        assert_same(gradient, b[(a.double() @ b.double().T).argmax(-1)])


def test_hopper_multiplies_a_dynamic_head_in_groups():
    x = (torch.randn(2, 256, 64) / 2).half()
    with torch._dynamo.config.patch(assume_static_by_default=False):
        [source] = trace(lambda x: attention(x, x, x), x)
    assert "expect = 64" in source.text
    kernel = source.compile("sm_90a", cores=1)
    got = torch.from_numpy(kernel(x.numpy()))
    assert_same(got.float(), attention(*[x.float()] * 3), 1e-2)
    assert any(launch["wgmma"] for launch in kernel.simulator.launches)


@torch.no_grad()
def test_frozen_weights_serve_each_range():
    model = torch.nn.Sequential(
        torch.nn.Linear(256, 512), torch.nn.ReLU(), torch.nn.Linear(512, 96)
    )
    ours, explanation = compiled(model, dynamic=True, freeze=True)
    for rows in 200, 3, 40, 200:
        x = torch.randn(rows, 256)
        assert_same(ours(x), model(x))
    assert explanation.graphs == 1
