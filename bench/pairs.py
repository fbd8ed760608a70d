"""Reductions over all pairs of two sets of points."""

from typing import Any

import torch

from bench.formulas import Library
from bench.hand_written import calling
from bench.peers import Peer, Run, inductor, xla
from bench.workloads import Workload


def squared_distances(x: Any, y: Any) -> Any:
    return ((x[:, None, :] - y[None, :, :]) ** 2).sum(-1)


def expanded_distances(x: Any, y: Any) -> Any:
    """|x|^2 - 2 x y + |y|^2, which is a matrix product, and cancels for close points."""
    return torch.addmm(y.square().sum(-1), x, y.T, alpha=-2).add_(x.square().sum(-1)[:, None])


def gaussian_sum(points: int = 8192, depth: int = 3) -> Workload:
    def formula(lib: Library, x: Any, y: Any, weights: Any) -> Any:
        return lib.array.exp(-squared_distances(x, y)) @ weights

    def by_hand(x: Any, y: Any, weights: Any) -> Any:
        return expanded_distances(x, y).neg_().exp_() @ weights

    def compiled(_: object, *tensors: torch.Tensor) -> Run:
        return inductor(lambda _, *inputs: by_hand(*inputs), *tensors)

    peers: dict[str, Peer] = {"Inductor, by matmul": compiled}
    return Workload(
        "pairs-gaussian",
        formula,
        [(points, depth), (points, depth), (points, 1)],
        points**2 * (depth + 1),
        peers | calling("PyTorch, by matmul", by_hand),
        general={"Inductor": inductor, "XLA": xla},
        exact=by_hand,
    )


def nearest(points: int = 8192, depth: int = 16, count: int = 8) -> Workload:
    """Eager PyTorch does not get the formula, whose differences would take 4 GiB."""

    def least(distances: Any) -> Any:
        return distances.topk(count, largest=False).values

    def by_hand(x: Any, y: Any) -> Any:
        return least(expanded_distances(x, y))

    return Workload(
        "pairs-nearest",
        lambda _, x, y: least(squared_distances(x, y)),
        [(points, depth)] * 2,
        points**2 * depth,
        calling("PyTorch, by matmul", by_hand),
        general={"Inductor": inductor},
        exact=by_hand,
        has_jax=False,
    )


PAIRS = [gaussian_sum(), nearest()]
