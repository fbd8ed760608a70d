"""What became of a PyTorch program, at the user's lines."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ._compiler import Options


class Finding(NamedTuple):
    place: str
    """The Python line, as "file:line". In a model of PyTorch's own layers, the layer."""
    subject: str
    """A member of the tier, or the op that fell back."""
    text: str


class StoredTensor(NamedTuple):
    """An intermediate that is far larger than what it is made from, and is stored all the same."""

    place: str
    subject: str
    """The op that makes it."""
    text: str
    """The reason."""
    bytes: int
    """With dynamic shapes, its size in the call that was explained."""


def _list(title: str, lines: list[str]) -> list[str]:
    counts = Counter(lines)
    entries = [f"  {line}" + (f" ({n} times)" if n > 1 else "") for line, n in counts.items()]
    return [f"{title}:", *entries] if entries else []


@dataclass
class Explanation:
    """A finding is listed once for each layer that it holds for."""

    derived: list[Finding] = field(default_factory=list)
    declined: list[Finding] = field(default_factory=list)
    fallbacks: list[Finding] = field(default_factory=list)
    graphs: int = 0
    """More than one means that Dynamo broke the graph, or that gradients were compiled."""
    kernels: list[str] = field(default_factory=list)
    """The MLIR of each launch, which `tensor-run` accepts."""
    stored: list[StoredTensor] = field(default_factory=list)
    minor: set[Finding] = field(default_factory=set, repr=False)
    """The findings that printing omits."""

    def __str__(self) -> str:
        derived, declined = (
            [x for x in findings if x not in self.minor]
            for findings in (self.derived, self.declined)
        )
        # A line is about the first member that speaks of it.
        members = {x.place: x.subject for x in reversed(derived + declined)}
        declined = [x for x in declined if members[x.place] == x.subject]
        stored = [f"{x.place}: {x.bytes / 2**20:,.0f} MiB, because {x.text}" for x in self.stored]
        lines = _list("Large matrices that are stored", stored) or ["No large matrix is stored."]
        lines += _list("Derived", list(map(": ".join, derived)))
        lines += _list("Nearly derived", list(map(": ".join, declined)))
        lines += _list("Left to PyTorch", list(map(": ".join, self.fallbacks)))
        launches, distinct = len(self.kernels), len(set(self.kernels))
        lines.append(f"graphs: {self.graphs}, launches: {launches}, distinct kernels: {distinct}")
        return "\n".join(lines)


def explain(
    function: Callable[..., Any], /, *args: Any, options: Options | None = None, **kwargs: Any
) -> Explanation:
    """Compiles a PyTorch function or module as `torch.compile` would, and calls it once."""
    from ._torch import backend

    return backend.explain(function, args, kwargs, options)
