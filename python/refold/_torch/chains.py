"""Joining launches that follow each other on a CPU, so that one native call runs them all."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from torch.fx import Node

from .._compiler import Kernel
from .lowering import Source
from .memory import LARGE_BYTES
from .nodes import OVERWRITES, kind_of, reach, size_of, tensor_inputs, value_of
from .partition import Segment
from .table import Kind
from .targets import Target


class Launch(NamedTuple):
    segment: Segment
    source: Source
    target: Target
    kernel: Kernel


@dataclass(frozen=True)
class Chain:
    launches: list[Launch]
    buffers: dict[Node, int]
    """For each result that only these launches read, the number of the buffer that it lies in."""


def _group(steps: Iterable[Node | Launch]) -> Iterator[Node | list[Launch]]:
    """A chain's results are all allocated at its start, so they may not add up to much."""
    group: list[Launch] = []
    held = 0
    for step in steps:
        size = LARGE_BYTES
        if isinstance(step, Launch) and step.segment.device.type == "cpu":
            size = sum(size_of(x) * value_of(x).itemsize for x in step.segment.outputs)
        if group and held + size >= LARGE_BYTES:
            yield group
            group, held = [], 0
        if isinstance(step, Launch):
            group.append(step)
            held += size
        else:
            yield step
    if group:
        yield group


def _assign_buffers(launches: Sequence[Launch], needed: Collection[Node]) -> dict[Node, int]:
    """A result takes the buffer that was given up last, which is the likeliest to be cached."""
    last_readers = {x: launch for launch in launches for x in launch.source.inputs}
    buffers: dict[Node, int] = {}
    free = list(reversed(range(sum(len(x.segment.outputs) for x in launches))))
    for launch in launches:
        results = (x for x in launch.segment.outputs if OVERWRITES not in x.meta)
        buffers |= {x: free.pop() for x in results if x not in needed}
        ended = (x for x in launch.source.inputs if last_readers[x] is launch)
        free += (buffers[x] for x in ended if x in buffers)
    return buffers


def join(steps: Sequence[Node | Launch]) -> list[Node | Launch | Chain]:
    joined: list[Node | Launch | Chain] = []
    needed: set[Node] = set()
    """What later steps read."""
    for group in reversed(list(_group(steps))):
        if isinstance(group, Node):
            joined.append(group)
            needed |= reach(
                tensor_inputs(group), lambda x: tensor_inputs(x) if kind_of(x) == Kind.VIEW else ()
            )
            continue
        joined.append(Chain(group, _assign_buffers(group, needed)) if len(group) > 1 else group[0])
        needed.update(x for launch in group for x in launch.source.inputs)
    return joined[::-1]
