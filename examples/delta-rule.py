"""Derives the chunked algorithm of the gated delta rule from its one-line update."""

import timeit
from functools import partial
from typing import Any

import torch
from torch._higher_order_ops.scan import scan

import refold


def step(s: torch.Tensor, x: tuple[torch.Tensor, ...]) -> tuple[torch.Tensor, torch.Tensor]:
    """S = S (a (I - b k k^T)) + b v k^T, and o = S q, for each head."""
    q, k, v, a, b = x
    s = s @ (a * (torch.eye(k.shape[1], dtype=k.dtype) - b * k @ k.mT)) + b * v @ k.mT
    return s, s @ q


def delta_rule(*series: torch.Tensor) -> torch.Tensor:
    _, heads, depth, _ = series[0].shape
    outputs: torch.Tensor = scan(step, series[0].new_zeros(heads, depth, depth), series)[1]
    return outputs


def main() -> None:
    torch.manual_seed(0)
    (q, k, v), (a, b) = torch.randn(3, 1024, 4, 64, 1), torch.rand(2, 1024, 4, 1, 1)
    inputs = q, k / k.norm(dim=2, keepdim=True), v, 1 - a / 16, b
    exact = delta_rule(*(x.double() for x in inputs))

    print(f"{'':26}{'time':>12}{'error against f64':>20}")
    ways: dict[str, dict[str, Any]] = {
        "as written": {"recurrence": False},
        "as a loop": {"recurrence-chunk": 0},
        "by chunks": {"recurrence-chunk": 32},
    }
    for name, options in ways.items():
        run = torch.compile(delta_rule, backend="refold", options=options)
        error = (run(*inputs) - exact).abs().max() / exact.abs().max()
        ms = min(timeit.repeat(partial(run, *inputs), repeat=10, number=1)) * 1e3
        print(f"{name:26}{ms:9.2f} ms{error:20.1e}", flush=True)
    print(refold.explain(delta_rule, *inputs, options=ways["by chunks"]))


if __name__ == "__main__":
    main()
