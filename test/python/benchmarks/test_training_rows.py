"""At small sizes, each peer that is written by hand computes what its row's formula does."""

import pytest
import torch

from bench.figures import TOLERANCE, relative_error

pytest.importorskip("ncnn", reason="only ./dev bench installs the peers")

from bench import pairs, steps, training

ROWS = [
    *training.attentions(512),
    training.documents([70, 1, 130]),
    *training.recurrences((2, 256, 16)),
    training.cross_entropy(40, 300, 16),
    training.contrastive(100, 16),
    steps.gpt(2, 50, 128, 1, 200),
    steps.convnet(2, 8, (4, 8)),
    pairs.gaussian_sum(200),
    pairs.nearest(200),
]


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row.name)
@torch.no_grad()
def test_the_formula_and_the_peers_agree(row):
    torch.manual_seed(0)
    contest = row.prepare()
    peers = {name: peer for name, peer in contest.peers.items() if name.startswith("PyTorch")}
    for name, peer in ({"PyTorch eager": training.eager} | peers).items():
        got = peer(contest.formula, *contest.tensors)()
        assert relative_error(got, contest.expected) < TOLERANCE, name
