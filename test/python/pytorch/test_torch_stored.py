"""An explanation says first whether a large matrix was stored, how large it is, and why."""

import inspect

import pytest
import torch
from torch.nn import functional

import refold
from helpers.torch_checks import fresh  # noqa: F401
from helpers.training import LENGTH, causal, qkv

SQUARE_BYTES = 2 * LENGTH**2 * 4


def place_of(function, words):
    """The end of the place of the line that has `words`."""
    lines, first = inspect.getsourcelines(function)
    (number,) = (n for n, line in enumerate(lines, first) if words in line)
    return f"test_torch_stored.py:{number}"


def returns_weights(q, k, v):
    s = q @ k.mT
    weights = s.softmax(-1)
    return weights @ v, weights


def leaves_scores(q, k, v):
    s = q @ k.mT
    return s.lgamma() @ v


@pytest.mark.parametrize("dynamic", [False, True])
def test_a_square_that_is_returned(dynamic):
    inputs = qkv()
    for x in inputs * dynamic:
        torch._dynamo.mark_dynamic(x, 1)
    (stored,) = refold.explain(returns_weights, *inputs).stored
    assert stored.place.endswith(place_of(returns_weights, "softmax"))
    assert stored.bytes == SQUARE_BYTES
    assert "returns it" in stored.text


@pytest.mark.filterwarnings("ignore:refold leaves")
def test_a_square_that_pytorch_needs():
    explanation = refold.explain(leaves_scores, *qkv())
    (stored,) = explanation.stored
    assert stored.place.endswith(place_of(leaves_scores, "k.mT"))
    assert stored.bytes == SQUARE_BYTES
    assert "aten.lgamma" in stored.text

    heading, line, *_ = str(explanation).splitlines()
    assert "stored" in heading
    assert all(part in line for part in (stored.place, "4 MiB", stored.text))


def test_a_square_that_the_options_keep():
    inputs = [x.requires_grad_() for x in qkv()]
    assert not refold.explain(causal, *inputs).stored
    stored = refold.explain(causal, *inputs, options={"recompute": False}).stored
    assert stored
    assert all(x.bytes == SQUARE_BYTES and "training.py:" in x.place for x in stored)


def test_a_small_square_is_not_worth_a_word():
    assert not refold.explain(returns_weights, *qkv(length=100, depth=4)).stored


class Block(torch.nn.Module):
    def __init__(self, width=64):
        super().__init__()
        self.norms = torch.nn.ModuleList([torch.nn.LayerNorm(width), torch.nn.RMSNorm(width)])
        sizes = [(1, 3), (1, 1), (1, 4), (4, 1)]
        self.layers = torch.nn.ModuleList(torch.nn.Linear(a * width, b * width) for a, b in sizes)

    def forward(self, x):
        split, mix, up, down = self.layers
        q, k, v = split(self.norms[0](x)).unflatten(-1, (3, 4, -1)).permute(2, 0, 3, 1, 4)
        y = causal(q, k, v)
        x = x + mix(y.transpose(1, 2).flatten(2))
        return x + down(functional.gelu(up(self.norms[1](x))))


@pytest.mark.parametrize("trains", [False, True])
def test_the_printout_of_a_small_gpt_speaks_only_of_its_attention(trains):
    model = torch.nn.Sequential(torch.nn.Embedding(256, 64), Block(), Block())
    model.extend([torch.nn.LayerNorm(64), torch.nn.Linear(64, 256)])
    with torch.set_grad_enabled(trains):
        explanation = refold.explain(model, torch.randint(256, (2, LENGTH)))
    answer, heading, *remarks, _ = str(explanation).splitlines()
    assert (answer, heading) == ("No large matrix is stored.", "Derived:")
    assert any("online-softmax" in line for line in remarks)
    assert any("recompute" in line for line in remarks) == trains
    assert all("helpers/training.py:" in line for line in remarks), str(explanation)
