"""The recurrent layers of models from Transformers, with random weights."""

import pytest
import torch

from bench.mixers import create_mixer
from helpers.torch_checks import check_gradients, fresh  # noqa: F401


@pytest.mark.parametrize("name", ["mamba", "mamba-2", "qwen3-next"])
def test_nothing_is_left_to_pytorch(name):
    x = torch.randn(2, 530, 64, requires_grad=True)
    explanation = check_gradients(create_mixer(name, 64).requires_grad_(), x, tolerance=1e-3)
    assert name == "mamba-2" or "refold.loop" in "".join(explanation.kernels)
