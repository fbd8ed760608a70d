"""The jobs of each stage. What matters most comes first, in case the time runs out."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, zip_longest

from bench.gpu.devices import Device
from bench.gpu.jobs import Job, Trial
from bench.gpu.peers import PEERS
from bench.gpu.workloads import DELTA_BF16, DELTA_TF32, Workload

STAGES = "values", "races", "search"


def plan_values(workloads: Sequence[Workload], device: Device) -> Iterator[Job]:
    for trial in Trial.ALIGNED, Trial.RAGGED, Trial.GRAPH, Trial.DYNAMIC:
        for workload in workloads:
            for arch in device.archs:
                yield from (Job(workload.name, trial, trains, arch) for trains in (False, True))


def list_entries(workload: Workload, device: Device) -> list[Job]:
    """Refold's own races, with the sizes that it chooses."""
    return [
        Job(workload.name, Trial.RACE, trains, arch)
        for trains in workload.keys
        for arch in reversed(device.archs)
    ]


def plan_races(workloads: Sequence[Workload], device: Device) -> Iterator[Job]:
    for workload in workloads:
        yield from list_entries(workload, device)
        for trains in workload.keys:
            for peer in workload.peers:
                if device.type == "cuda" or trains in PEERS[peer].passes_on_cpu:
                    yield Job(workload.name, Trial.RACE, trains, runner=peer)


def list_candidates(entry: Job, workload: Workload, device: Device) -> list[Job]:
    """Each size with all of the GPU's shared memory, and then with the compiler's usual share,
    which often gives the same code."""
    sizes = [[(key, n)] for key, values in workload.keys[entry.trains].items() for n in values]
    rooms = [[("l1-bytes", device.shared_bytes)], []] if device.shared_bytes else [[]]
    return [replace(entry, keys=(*size, *room)) for room in rooms for size in [[], *sizes]]


def plan_search(workloads: Sequence[Workload], device: Device) -> Iterator[Job]:
    """The rows take turns. The autotuner goes last, since nothing is timed while it compiles."""
    entries = [(entry, w) for w in workloads for entry in list_entries(w, device)]
    for turn in zip_longest(*(list_candidates(entry, w, device) for entry, w in entries)):
        yield from filter(None, turn)
    if device.can_autotune:
        for entry, _ in sorted(entries, key=lambda pair: pair[0].trains):
            yield replace(entry, keys=(("autotune", "timing"),))


def plan(
    workloads: Sequence[Workload], device: Device, stages: Sequence[str], words: Sequence[str]
) -> list[Job]:
    """Only the jobs whose names have all the `words`, and the entries that those are sizes of."""
    planned = {
        "values": plan_values(workloads, device),
        "races": plan_races(workloads, device),
        "search": plan_search(workloads, device),
    }
    jobs = chain.from_iterable(planned[stage] for stage in STAGES if stage in stages)
    chosen = (job for job in jobs if all(word in str(job) for word in words))
    whole = dict.fromkeys(chain.from_iterable((replace(job, keys=()), job) for job in chosen))

    def rank(job: Job) -> int:
        # Inductor takes minutes over the unrolled chunks, so those start at once. A dynamic
        # length is slow to trace, and must not keep the races from their turn.
        if job.runner in (DELTA_TF32, DELTA_BF16):
            return 0
        return 3 if job.keys else 2 if job.trial == Trial.DYNAMIC else 1

    return sorted(whole, key=rank)
