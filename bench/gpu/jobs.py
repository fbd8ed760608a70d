"""One piece of the benchmark's work, and what comes of it."""

from dataclasses import dataclass
from enum import StrEnum

REFOLD = "Refold"
# A peer need only compute the same function.
PEER_SLACK = 5


class Trial(StrEnum):
    ALIGNED = "aligned"
    RAGGED = "ragged"
    DYNAMIC = "dynamic"
    GRAPH = "graph"
    RACE = "race"


@dataclass(frozen=True)
class Job:
    workload: str
    trial: Trial
    trains: bool
    arch: str | None = None
    keys: tuple[tuple[str, str | int], ...] = ()
    """What the search changes."""
    runner: str = REFOLD

    @property
    def row(self) -> str:
        return f"{self.workload} {'training' if self.trains else 'forward'}"

    @property
    def settings(self) -> str:
        return " ".join(f"{key}={value}" for key, value in self.keys)

    @property
    def times_while_compiling(self) -> bool:
        return ("autotune", "timing") in self.keys

    def __str__(self) -> str:
        runner = (self.arch or "default") if self.runner == REFOLD else self.runner
        return f"{self.row} {self.trial} {runner} {self.settings}".rstrip()


@dataclass(frozen=True)
class Outcome:
    failure: str | None = None
    hung: bool = False
    error: float | None = None
    """The worst of the result's and the gradients'."""
    tolerance: float = 0
    worst: str = ""
    """Which of them that is."""
    ms: float | None = None
    spread: float | None = None
    """By what share the slowest turn exceeds the fastest."""
    is_disturbed: bool = False
    """Whether a kernel may have hung beside the timing."""
    notes: tuple[str, ...] = ()
    """What the compiler said."""

    @property
    def verdict(self) -> str:
        if self.error is None:
            return "FAILED"
        return "right" if self.error <= self.tolerance else "WRONG"

    @property
    def is_right(self) -> bool:
        return self.verdict == "right"
