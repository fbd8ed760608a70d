"""What a run measures, and what follows from it."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

# The largest error that passes, relative to the largest element of the result.
TOLERANCE = 1e-4


class Cliff(NamedTuple):
    """A ratio to the fastest peer below `ratio`, in a call that takes over `seconds`."""

    ratio: float = 0.9
    seconds: float = 1e-4


USUAL_CLIFF = Cliff()


def relative_error(result: Any, expected: Any) -> float:
    """Where a tuple is expected, as of a training step, the error of its worst member."""
    if isinstance(expected, tuple):
        if len(result) != len(expected):
            return np.inf
        return float(np.max(list(map(relative_error, result, expected))))
    result = np.asarray(result)
    if result.shape != expected.shape:
        return np.inf
    return float(np.abs(result - expected).max() / np.abs(expected).max())


@dataclass(frozen=True)
class Work:
    """What no algorithm for the formula can avoid: masked products and packing do not count."""

    flops: int
    bytes_read: int
    bytes_written: int


@dataclass(frozen=True)
class Limits:
    """Rates of the whole machine, per second."""

    flops: float
    read: float
    copy: float
    """A byte that is read and then written counts once."""

    def bound(self, work: Work) -> tuple[float, str]:
        """The least time for `work` in seconds, and the limit that sets it."""
        return max(
            (work.flops / self.flops, "FMA"),
            (work.bytes_read / self.read, "read"),
            (work.bytes_written / self.copy, "copy"),
        )


@dataclass(frozen=True)
class Result:
    seconds: float
    error: float | None
    """None for a program that gives only its time."""
    compile_seconds: float
    """For a peer this includes its first call, and Inductor may find its work on disk."""
    tolerance: float = TOLERANCE

    @property
    def is_right(self) -> bool:
        """False for an error of NaN too."""
        return self.error is None or self.error <= self.tolerance


@dataclass(frozen=True)
class Row:
    name: str
    work: Work
    refold: dict[str, Result]
    peers: dict[str, Result]
    refusals: dict[str, str]
    """The message for each program that Refold could not compile or run."""
    forward_seconds: float | None = None
    """In a row that trains, Refold's time for the same formula with no gradients."""
    cliff: Cliff = USUAL_CLIFF

    @property
    def passed(self) -> bool:
        return not self.refusals and all(result.is_right for result in self.refold.values())

    @property
    def fastest_peer(self) -> str | None:
        right = (name for name, result in self.peers.items() if result.is_right)
        return min(right, key=lambda name: self.peers[name].seconds, default=None)

    def speedup(self, result: Result) -> float | None:
        """How many times faster than the fastest peer `result` is."""
        peer = self.fastest_peer
        return self.peers[peer].seconds / result.seconds if peer else None

    @property
    def first(self) -> Result | None:
        """The result that stands for Refold."""
        return next(iter(self.refold.values()), None)

    @property
    def ratio(self) -> float | None:
        return self.speedup(self.first) if self.first else None

    @property
    def forwards(self) -> float | None:
        """How many of Refold's own forward passes its training step takes."""
        if not self.first or not self.forward_seconds:
            return None
        return self.first.seconds / self.forward_seconds

    @property
    def is_cliff(self) -> bool:
        if not self.first or not self.ratio:
            return False
        return self.ratio < self.cliff.ratio and self.first.seconds > self.cliff.seconds


class Start(NamedTuple):
    """The first `generate` of a language model, in seconds."""

    refold: float
    """Importing the backend, tracing to ATen, lowering, and compiling or loading, in calls too."""
    dynamo: float
    """What else the first call takes longer than the second."""
    generating: float
    graphs: int
