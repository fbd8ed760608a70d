"""Launches that follow each other on a CPU run in one native call."""

import pytest
import torch

from helpers.torch_checks import assert_same, compiled, fresh  # noqa: F401
from refold._torch import writer

pytestmark = pytest.mark.cpu_only


@pytest.fixture
def chains(monkeypatch):
    """For each chain that is made, its number of launches and the buffer of each temporary."""
    made, create = [], writer.create_chain

    def record(links, temporaries):
        made.append((len(links), [x.buffer for x in temporaries]))
        return create(links, temporaries)

    monkeypatch.setattr(writer, "create_chain", record)
    return made


def layers(x, weights):
    states = []
    for up, down in weights:
        states.append(x := x + (x @ up).relu() @ down)
    return states


def create_weights(count=5):
    return [(torch.randn(64, 256) / 8, torch.randn(256, 64) / 16) for _ in range(count)]


def test_temporaries_share_buffers_at_any_length(chains):
    def function(x, weights):
        return layers(x, weights)[-1]

    ours, weights = compiled(function)[0], create_weights()
    # The later calls of each graph keep one team of threads.
    for rows in 300, 300, 700, 3, 1500:
        x = torch.randn(rows, 64)
        assert_same(ours(x, weights), function(x, weights))
    assert chains == [(5, [0, 1, 0, 1])] * 2


def test_what_is_read_after_a_chain_is_no_temporary(chains):
    def function(x, weights):
        first, second, third = layers(x, weights[:3])
        return first[1:].T, layers(torch.fft.fft(third).real + second, weights[3:])[-1]

    x, weights = torch.randn(300, 64), create_weights()
    assert_same(compiled(function)[0](x, weights), function(x, weights), 1e-3)
    assert chains == [(3, []), (2, [0])]


def test_a_chain_checks_its_inputs_and_reports_its_failures(chains):
    def function(table, rows, weights):
        return layers(table[rows], weights)[-1]

    ours, table, weights = compiled(function)[0], torch.randn(9, 64), create_weights()
    rows = torch.randint(9, (100,))
    for _ in range(2):
        assert_same(ours(table, rows, weights), function(table, rows, weights))
    with pytest.raises(ValueError, match="bounds"):
        ours(table, rows + 9, weights)
    weights[-1][1].untyped_storage().resize_(64)
    with pytest.raises(ValueError, match="bytes of storage"):
        ours(table, rows, weights)
    assert len(chains) == 1
