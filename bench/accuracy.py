"""Prints each member's error against f64 beside the source's, as docs/numerics.md has it.

Exits with 1 if an error under `balanced` is above both 4 times the source's and the rounding bound.
"""

import sys
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

import refold
from bench.stablehlo import to_linalg

Inputs = list[Any]


def normal(*shapes: tuple[int, ...]) -> Inputs:
    return [np.random.default_rng(n).standard_normal(shape) for n, shape in enumerate(shapes)]


class Formula(NamedTuple):
    name: str
    member: str
    function: Callable[..., Any]
    """Its first argument is applied to the terms of the last sum: the identity, or `abs`."""
    terms: int
    shapes: list[tuple[int, ...]]
    hard: dict[str, Callable[..., Inputs]]
    """Each makes hard inputs from ordinary ones."""
    options: dict[str, int]
    profile: str = "balanced"

    def text(self, size: Callable[[Any], Any] = lambda x: x) -> str:
        arrays = [np.zeros(shape, np.float32) for shape in self.shapes]
        return to_linalg(lambda *inputs: self.function(size, *inputs), *arrays)

    def inputs(self) -> Iterator[tuple[str, Inputs]]:
        ordinary: dict[str, Callable[..., Inputs]] = {"Normal": lambda *arrays: list(arrays)}
        for name, make in (ordinary | self.hard).items():
            yield name, [array.astype(np.float32) for array in make(*normal(*self.shapes))]


def attention(size: Any, q: Any, k: Any, v: Any) -> Any:
    return jax.nn.softmax(jnp.where(jnp.tri(len(q), dtype=bool), q @ k.T / 8, -jnp.inf)) @ size(v)


def entropy(size: Any, x: Any) -> Any:
    return size(-jax.nn.softmax(x) * jax.nn.log_softmax(x)).sum(-1)


def divergence(size: Any, x: Any, y: Any) -> Any:
    return size(jax.nn.softmax(x) * (jax.nn.log_softmax(x) - jax.nn.log_softmax(y))).sum(-1)


def variance(size: Any, x: Any) -> Any:
    return ((x - x.mean(-1, keepdims=True)) ** 2).mean(-1)


def norm_and_matmul(size: Any, x: Any, w: Any) -> Any:
    centred = x - x.mean(-1, keepdims=True)
    return size(centred * jax.lax.rsqrt(variance(size, x)[:, None] + 1e-5)) @ size(w)


def linear_attention(size: Any, q: Any, k: Any, v: Any) -> Any:
    return jnp.tril(size(q) @ size(k).T) @ size(v)


def mamba(size: Any, q: Any, k: Any, v: Any, gate: Any) -> Any:
    g = jnp.cumsum(-jnp.abs(gate) / 16)
    decay = jnp.exp(jnp.where(jnp.tri(len(g), dtype=bool), g[:, None] - g, -jnp.inf))
    return (size(q) @ size(k).T * decay) @ size(v)


def chain(size: Any, q: Any, k: Any, v: Any) -> Any:
    return size(q) @ size(k).T @ size(v)


def convolution(size: Any, x: Any, w: Any) -> Any:
    return jax.lax.conv(size(x), size(w), (1, 1), "SAME")


def multiply_add(size: Any, x: Any, y: Any, z: Any) -> Any:
    return size(x * y) + size(z)


def regrouped(size: Any, x: Any, y: Any, z: Any) -> Any:
    return size(jnp.exp(x) * jnp.exp(y) / 3) + size(z**4.0)


ROWS, TOKENS = (16, 8192), (1024, 64)
BLOCKS, CHUNKS = {"online-softmax-block": 256}, {"prefix-scan-chunk": 32}
SHARP: dict[str, Callable[..., Inputs]] = {
    "Scores times 30": lambda x, *rest: [x * 30, *rest],
}
RISING: dict[str, Callable[..., Inputs]] = {
    "Rising scores": lambda x: [np.sort(x)],
}
OFFSET: dict[str, Callable[..., Inputs]] = {
    "1e4 + noise": lambda x, *rest: [x + 1e4, *rest],
}
POSITIVE: dict[str, Callable[..., Inputs]] = {
    "All positive": lambda *arrays: list(map(np.abs, arrays)),
}

# fmt: off
FORMULAS = [
    Formula("Causal attention", "online-softmax", attention, 1024, [TOKENS] * 3,
            SHARP | {"Values 1e4 + noise": lambda q, k, v: [q, k, v + 1e4]},
            {"online-softmax-block": 64}),
    Formula("Logsumexp", "online-softmax", lambda size, x: jax.nn.logsumexp(x, -1), 8192, [ROWS],
            SHARP | RISING, BLOCKS),
    Formula("Entropy", "online-softmax", entropy, 8192, [ROWS], SHARP | RISING | OFFSET, BLOCKS),
    Formula("KL divergence", "online-softmax", divergence, 8192, [ROWS] * 2,
            SHARP | {"Logits 0.01 apart": lambda x, y: [x, x + y / 100]}, BLOCKS),
    Formula("Variance", "online-softmax", variance, 8192, [ROWS],
            OFFSET | {"Sorted": lambda x: [np.sort(x)]}, BLOCKS),
    Formula("Layer norm and matmul", "online-softmax", norm_and_matmul, 8192, [ROWS, (8192, 32)],
            OFFSET, BLOCKS),
    Formula("Running sum", "prefix-scan", lambda size, x: jnp.cumsum(size(x), -1), 2048,
            [(16, 2048)],
            POSITIVE | {"Terms that cancel": lambda x: [np.diff(x, prepend=0) * 1e4 + x]}, CHUNKS),
    Formula("Linear attention", "prefix-scan", linear_attention, 1024, [TOKENS] * 3,
            POSITIVE | {"Scores that cancel": lambda q, k, v: [q - q.mean(1)[:, None], k + 100, v]},
            CHUNKS),
    Formula("Mamba-2", "prefix-scan", mamba, 1024, [TOKENS] * 3 + [(1024,)],
            {"Gates times 100": lambda q, k, v, gate: [q, k, v, gate * 100],
             "Gates over 100": lambda q, k, v, gate: [q, k, v, gate / 100]}, CHUNKS),
    Formula("`x * y + z`", "float-algebra", multiply_add, 2, [ROWS] * 3,
            {"z near -x * y": lambda x, y, z: [x, y, z / 1e3 - x * y]}, {}, "approximate"),
    Formula("`exp(x) * exp(y) / 3 + z^4`", "float-algebra", regrouped, 2, [ROWS] * 3,
            {"x and y times 8": lambda x, y, z: [x * 8, y * 8, z]}, {}, "approximate"),
    Formula("`(Q K^T) V`", "matrix-chain", chain, 1024, [TOKENS] * 3,
            POSITIVE | {"Scores that cancel": lambda q, k, v: [q - q.mean(1)[:, None], k + 100, v]},
            {}, "approximate"),
    *(Formula(f"3 x 3 convolution, F({tile}, 3)", "winograd", convolution, 576,
              [(1, 64, 24, 24), (64, 64, 3, 3)], OFFSET, {"winograd-tile": tile}, "approximate")
      for tile in (2, 4, 5, 6)),
]
# fmt: on


class Row(NamedTuple):
    formula: Formula
    inputs: str
    source: float
    rewritten: float
    bound: float

    @property
    def holds(self) -> bool:
        limit = max(4 * self.source, self.bound)
        return self.formula.profile != "balanced" or self.rewritten <= limit


def measure(formula: Formula) -> Iterator[Row]:
    text, sizes = formula.text(), formula.text(jnp.abs)
    options: dict[str, int | str] = {**formula.options, "require": formula.member}
    kernel = refold.compile(text, formula.profile, options=options)
    for name, inputs in formula.inputs():
        right = refold.reference(text, *inputs)
        source, rewritten = (
            refold.compare(got, right).error
            for got in (refold.reference(text, *inputs, widen=False), kernel(*inputs))
        )
        condition = np.abs(refold.reference(sizes, *inputs)).max() / np.abs(right).max()
        yield Row(formula, name, source, rewritten, formula.terms * 2.0**-24 * condition)


def main() -> int:
    print("| Member | Profile | Formula | Inputs | Source | Rewritten | Bound |")
    print("|---|---|---|---|---|---|---|")
    rows = [row for formula in FORMULAS for row in measure(formula)]
    for formula, inputs, source, rewritten, bound in rows:
        names = f"`{formula.member}` | `{formula.profile}` | {formula.name}"
        errors = f"{source:.1e} | {rewritten:.1e} | {bound:.1e}"
        print(
            f"| {names if inputs == 'Normal' else '| |'} | {inputs} | {errors} |".replace(
                "e-0", "e-"
            )
        )
    return 0 if all(row.holds for row in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
