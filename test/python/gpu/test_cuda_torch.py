"""PyTorch's CUDA tensors on the mock driver: what a call asks of the driver and of PyTorch."""

import sys

import pytest

from helpers.paths import TESTS

# Importing PyTorch is slow, so one process plays all the scenes.
SCRIPT = f"""
import ctypes, gc, math, sys
sys.path.append({str(TESTS)!r})
libc = ctypes.CDLL(None)
libc.setvbuf(ctypes.c_void_p.in_dll(libc, "stdout"), None, 2, 0)
import torch, torch.nn.functional as F, refold
from cases.small import ADD
from helpers.mock_torch import GPUS, capturing, empty, live

def layer(tokens, table, cache, scale):
    x = F.embedding(tokens, table)
    y = (x @ x.mT / math.sqrt(x.shape[-1]) * scale).softmax(-1) @ x
    return cache.index_copy(0, tokens, y).flatten().cumsum(0)

def create_inputs(length, device):
    return empty(length, dtype=torch.int64, device=device), *(empty(99, 16, device=device) for _ in "tc"), 0.5

ours = torch.compile(layer, backend="refold", dynamic=True)
ours(*create_inputs(400, "cuda:0"))
inputs = create_inputs(300, "cuda:0")
gc.collect()
before, address = len(live), GPUS[0].next.value
print("--- captured")
with capturing():
    y = ours(*inputs)
print("--- memory")
print(len(live) - before, GPUS[0].next.value - address > 2 * y.nbytes)

print("--- full")
GPUS[0].end = GPUS[0].next.value + y.nbytes + 512
try:
    ours(*inputs)
except torch.OutOfMemoryError as error:
    print(error)

print("--- another GPU")
torch.compile(torch.exp, backend="refold")(empty(8, device="cuda:1"))

print("--- parameter")
weight = torch.nn.Parameter(empty(3, 4, device="cuda:1"))
refold.compile(ADD, target="cuda")(weight, weight, out=empty(3, 4, device="cuda:1"))
print("--- end")
"""


@pytest.fixture(scope="module")
def scenes(mock_cuda):
    """The lines that each scene prints."""
    parts = "\n".join(mock_cuda.run(sys.executable, "-u", "-c", SCRIPT)).split("--- ")[1:]
    return {name: lines for name, *lines in map(str.splitlines, parts)}


def test_a_steady_call_only_launches_on_the_current_stream(scenes):
    assert {line.partition(" kernel")[0] for line in scenes["captured"]} == {
        "cuda: context 1: stream 1: launch"
    }


def test_scratch_memory_is_pytorchs_and_goes_back_to_it(scenes):
    """Only the result is still held, though much more was taken."""
    assert scenes["memory"] == ["1 True"]


def test_a_full_gpu_raises_pytorchs_error(scenes):
    assert scenes["full"] == ["the mock's arena is full"]


@pytest.mark.parametrize(("scene", "stream"), [("another GPU", 2), ("parameter", 0)])
def test_a_tensor_need_not_be_on_the_current_gpu(scenes, scene, stream):
    (launch,) = (line for line in scenes[scene] if "launch" in line)
    assert launch.startswith(f"cuda: context 2: stream {stream}: launch kernel0")
