"""The outcomes of a run, as tables or as JSON."""

import json
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import NamedTuple

from bench.gpu.jobs import REFOLD, Job, Outcome, Trial
from bench.gpu.workloads import Workload

MOST_COMPLAINTS = 12


class Ratio(NamedTuple):
    """A peer's time over that of one of Refold's entries."""

    peer: str
    ms: float | None
    ratio: float | None
    needed: float | None
    verdict: str

    def __str__(self) -> str:
        figures = f" {self.ms:.3f}" if self.ms else ""
        figures += f" = {self.ratio:.2f}" if self.ratio else ""
        figures += f" of {self.needed:g}" if self.needed else ""
        return f"{self.peer}{figures} {self.verdict}".rstrip()


def describe(outcome: Outcome | None) -> str:
    if outcome is None:
        return "not run"
    if outcome.failure:
        return f"FAILED {' '.join(outcome.failure.split())[:160]}"
    time = f", {outcome.ms:.3f} ms" if outcome.ms else ""
    return f"{outcome.verdict}, {outcome.worst} off by {outcome.error:.0e}{time}"


def label(job: Job) -> str:
    return f"{job.row:<21}{job.arch or 'default':<8}"


@dataclass(frozen=True)
class Report:
    machine: str
    times_count: bool
    """In a rehearsal they mean nothing."""
    workloads: Mapping[str, Workload]
    jobs: Sequence[Job]
    outcomes: Mapping[Job, Outcome]

    @property
    def entries(self) -> list[Job]:
        """Refold's races with the sizes that it chooses."""
        return [j for j in self.jobs if j.trial == Trial.RACE and j.runner == REFOLD and not j.keys]

    @property
    def passed(self) -> bool:
        checks = (job for job in self.jobs if job.runner == REFOLD and not job.keys)
        is_fast = not self.times_count or all(x.verdict == "met" for x in self._list_goals())
        return is_fast and all(self._judge(job) == "right" for job in checks)

    def compare(self, entry: Job) -> Iterator[Ratio]:
        workload, ours = self.workloads[entry.workload], self._time(entry)
        for peer in workload.peers:
            job = Job(entry.workload, Trial.RACE, entry.trains, runner=peer)
            if job not in self.jobs:
                continue
            theirs, needed = self._time(job), workload.needed(entry.arch, entry.trains).get(peer)
            ratio = theirs / ours if theirs and ours else None
            verdict = "" if theirs else self._judge(job).replace("right", "not timed")
            if ratio and needed:
                verdict = "met" if ratio >= needed else "MISSED"
            yield Ratio(peer, theirs, ratio, needed, verdict)

    def find_best(self, entry: Job) -> Job | None:
        """The fastest right candidate of the search."""
        timed = (j for j in self.outcomes if j.keys and label(j) == label(entry) and self._time(j))
        return min(timed, key=lambda job: self._time(job) or math.inf, default=None)

    def as_text(self, most_complaints: int | None = None) -> str:
        complaints = [
            f"{job}: {describe(outcome)}"
            for job, outcome in self.outcomes.items()
            if not outcome.is_right
        ]
        sections = {
            "Failed or wrong": complaints[:most_complaints],
            "The best sizes of the search, in ms, and the gain": list(self._tabulate_search()),
            "Races, in ms. A ratio is the peer's time over Refold's": list(self._tabulate_races()),
            self.machine: list(self._summarize()),
        }
        return "\n".join(
            "\n  ".join([f"{title}:", *lines]) for title, lines in sections.items() if lines
        )

    def as_json(self) -> str:
        entries = set(self.entries)

        def record(job: Job) -> dict[str, object]:
            fields = asdict(job) | {"keys": dict(job.keys), "verdict": self._judge(job)}
            if outcome := self.outcomes.get(job):
                # JSON has no infinity.
                is_finite = math.isfinite(outcome.error or 0)
                fields |= asdict(outcome if is_finite else replace(outcome, error=None))
            if job in entries:
                fields["ratios"] = [ratio._asdict() for ratio in self.compare(job)]
            return fields

        jobs = list(map(record, self.jobs))
        return json.dumps({"machine": self.machine, "passed": self.passed, "jobs": jobs}, indent=1)

    def _judge(self, job: Job) -> str:
        return self.outcomes[job].verdict if job in self.outcomes else "not run"

    def _time(self, job: Job) -> float | None:
        outcome = self.outcomes.get(job, Outcome())
        return outcome.ms if outcome.is_right and not outcome.is_disturbed else None

    def _list_goals(self) -> list[Ratio]:
        return [ratio for entry in self.entries for ratio in self.compare(entry) if ratio.needed]

    def _tabulate_races(self) -> Iterator[str]:
        for entry in self.entries:
            ms = self._time(entry)
            own = f"{ms:.3f}" if ms else self._judge(entry).replace("right", "not timed")
            yield " | ".join([f"{label(entry)}{own:>9}", *map(str, self.compare(entry))])

    def _tabulate_search(self) -> Iterator[str]:
        for entry in self.entries:
            best, own = self.find_best(entry), self._time(entry)
            if best and own and (ms := self._time(best)):
                yield f"{label(entry)}{ms:7.3f} {own / ms:5.2f}  {best.settings}"

    def _summarize(self) -> Iterator[str]:
        groups: dict[str, Counter[str]] = {}
        for job in self.jobs:
            if job.runner != REFOLD:
                group = "peers"
            else:
                kind = "search" if job.keys else "races" if job.trial == Trial.RACE else "values"
                group = f"{kind}, {job.arch or 'default'}"
            groups.setdefault(group, Counter())[self._judge(job)] += 1
        for group, counts in groups.items():
            yield f"{group}: " + ", ".join(f"{n} {verdict}" for verdict, n in counts.items())
        if not self.times_count:
            yield "This is a rehearsal, so its times mean nothing."
        elif goals := self._list_goals():
            yield f"{sum(ratio.verdict == 'met' for ratio in goals)} of {len(goals)} ratios are met"
