"""What the backend does otherwise for CUDA tensors. They are fake, and the kernels simulated."""

import math

import pytest
import torch
import torch.nn.functional as F

import refold
from helpers.fake_cuda import keep_on_cpu
from helpers.torch_checks import assert_same, check_gradients, compiled, fresh  # noqa: F401

pytestmark = [pytest.mark.fake_cuda, pytest.mark.filterwarnings("error:refold leaves")]


def attention(q, k, v, scale):
    return (q @ k.mT / math.sqrt(q.shape[-1]) * scale).softmax(-1) @ v


def on_gpu(kernels):
    return [kernel for kernel in kernels if kernel.target == "cuda-sim"]


def test_floats_of_python_do_not_cut_attention(fake_cuda):
    inputs = [torch.randn(2, 200, 16, requires_grad=True) for _ in range(3)]
    explanation = check_gradients(
        lambda *qkv: attention(*qkv, 0.5), *inputs, tolerance=1e-3, dynamic=True
    )
    assert len(on_gpu(fake_cuda)) == 2
    assert any(x.subject == "online-softmax" for x in explanation.derived)


def test_a_float_that_changes_is_passed_by_value(fake_cuda):
    ours, explanation = compiled(attention, dynamic=True)
    for length, scale in (200, 0.5), (90, 1.5):
        inputs = *torch.randn(3, 2, length, 16), scale
        assert_same(ours(*inputs), attention(*inputs))
    (kernel,) = on_gpu(fake_cuda)
    assert [x.shape for x in kernel.inputs].count(()) >= 1
    assert (explanation.graphs, explanation.fallbacks) == (1, [])


@pytest.mark.parametrize(
    "function",
    [
        lambda x, host: x * host[1].exp() + host.sum(),
        lambda x, host: torch.where(x > host[0], x, host[2]).sum(0),
        lambda x, host: ((x * host.amax()).sum(), host * 2),
        lambda x, host: x + (host[0] > 0) + host[1].to(torch.uint8) + host[2].bfloat16(),
    ],
    ids=["elements", "selection", "both-returned", "types"],
)
def test_each_device_gets_its_own_kernel(fake_cuda, function):
    inputs = torch.randn(50, 8), keep_on_cpu(torch.tensor([0.5, 2.0, 0.3]))
    assert_same(compiled(function)[0](*inputs), function(*inputs))
    assert len(on_gpu(fake_cuda)) == 1


def test_a_counter_on_the_cpu_is_read_before_and_after_it_changes():
    def function(x, count):
        before = x * count
        return before, x * count.add_(1)

    x, count = torch.ones(3), keep_on_cpu(torch.tensor(2.0))
    assert_same((*compiled(function)[0](x, count), count), (x * 2, x * 3, torch.tensor(3.0)))


def test_a_scalar_of_the_cpu_keeps_its_digits_beside_halves():
    """As in CUDA's eager kernels, which take it as a number."""
    x, scalar = torch.full((8,), 2048, dtype=torch.float16), keep_on_cpu(torch.tensor(1.0003))
    assert compiled(torch.add)[0](x, scalar).tolist() == [2050] * 8


@pytest.mark.parametrize(
    "function",
    [F.embedding, lambda i, x: x.scatter(0, i[None], 2.0), lambda i, x: x[i[1:]].exp()],
    ids=["gather", "scatter", "one-row"],
)
def test_the_device_checks_an_index(function):
    ours, table = compiled(function)[0], torch.randn(4, 2)
    assert_same(ours(torch.tensor([1, 3]), table), function(torch.tensor([1, 3]), table))
    with pytest.raises(refold.DeviceError, match=r"assert.*out of bounds"):
        ours(torch.tensor([1, 4]), table)


@pytest.mark.waits_for_gpu
def test_the_host_checks_an_index_on_request():
    ours, explanation = compiled(F.embedding, **{"device-asserts": False})
    with pytest.raises(ValueError, match="out of bounds"):
        ours(torch.tensor([1, 4]), torch.randn(4, 2))
    assert "a CUDA graph cannot capture" in str(explanation)


@pytest.mark.parametrize("kind", [torch.nn.GRUCell, torch.nn.LSTMCell])
def test_a_recurrent_cell_is_not_left_to_pytorch(kind):
    cell = kind(8, 16)
    inputs = torch.randn(5, 8, requires_grad=True), torch.randn(5, 8)
    check_gradients(lambda x, y: cell(y, cell(x)), *inputs)


def test_attention_under_autocast_multiplies_halves():
    """`torch.autocast` would turn itself off for a GPU that is not there."""
    inputs = torch.randn(3, 1, 2, 130, 32)
    ours, explanation = compiled(lambda *x: F.scaled_dot_product_attention(*x, is_causal=True))
    torch.set_autocast_enabled("cuda", True)
    try:
        result = ours(*inputs)
    finally:
        torch.set_autocast_enabled("cuda", False)
    assert_same(result, F.scaled_dot_product_attention(*inputs.half(), is_causal=True), 2e-3)
    assert (
        "mma.sync.aligned.m16n8k16" in refold.emit(*explanation.kernels, "ptx", target="cuda").text
    )


@pytest.fixture
def precision():
    """Starts with products that inherit their precision, and restores PyTorch's settings."""
    settings = torch.backends, torch.backends.cuda.matmul, torch.backends.cudnn.conv
    before = [setting.fp32_precision for setting in settings]
    torch.backends.cuda.matmul.fp32_precision = "none"
    yield
    torch.set_float32_matmul_precision("highest")
    for setting, value in zip(
        (*settings, torch.backends.mkldnn.matmul), (*before, "none"), strict=True
    ):
        setting.fp32_precision = value


def rounds_to_tf32(function, *shapes):
    """The factors have a bit that TF32 lacks."""
    x, y = (torch.full(shape, 1 + 2**-14) for shape in shapes)
    result = function(x, y).flatten()[0].item()
    return result == round(result)


@pytest.mark.parametrize(
    "allow",
    [
        lambda: torch.set_float32_matmul_precision("high"),
        lambda: setattr(torch.backends.cuda.matmul, "fp32_precision", "tf32"),
        lambda: setattr(torch.backends, "fp32_precision", "tf32"),
    ],
    ids=["matmul-precision", "fp32-precision", "inherited"],
)
def test_a_product_follows_pytorchs_precision(precision, allow):
    shapes = (128, 64), (64, 128)
    ours = compiled(torch.mm)[0]
    assert not rounds_to_tf32(ours, *shapes)
    allow()
    assert rounds_to_tf32(ours, *shapes)
    assert not rounds_to_tf32(compiled(torch.mm, tf32=False)[0], *shapes)
    assert not rounds_to_tf32(compiled(lambda x, y: (x[:, :, None] * y).sum(1))[0], *shapes)


def test_a_convolution_needs_both_settings(precision):
    shapes = (2, 64, 8, 8), (64, 64, 1, 1)
    torch.set_float32_matmul_precision("high")
    assert rounds_to_tf32(compiled(F.conv2d)[0], *shapes)
    torch.backends.cudnn.conv.fp32_precision = "ieee"
    assert not rounds_to_tf32(compiled(F.conv2d)[0], *shapes)


@pytest.mark.parametrize(
    ("capability", "options", "arch"),
    [
        ((9, 0), {}, "sm_90"),
        ((9, 0), {"arch": "sm_90a"}, "sm_90a"),
        ((9, 0), {"arch": "haswell"}, "sm_90"),
        ((10, 1), {}, "sm_100"),
        ((12, 9), {}, "sm_121"),
    ],
)
def test_the_arch_follows_the_gpu_unless_it_is_asked_for(
    fake_cuda, monkeypatch, capability, options, arch
):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: capability)
    assert compiled(torch.neg, **options)[0](torch.ones(2)).tolist() == [-1, -1]
    assert f"\n.target {arch}\n" in fake_cuda[0].ir("ptx")


def test_a_bad_arch_is_named():
    with pytest.raises(torch._dynamo.exc.BackendCompilerFailed, match="'sm_99' is no NVIDIA GPU"):
        compiled(torch.neg, arch="sm_99")[0](torch.ones(2))
