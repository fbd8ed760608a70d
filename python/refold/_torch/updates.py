"""Computing the new value of an input in that input's memory, as an optimizer needs.

Within a kernel, the compiler sees to it that this is safe. This file sees that nothing outside the
kernel still needs the old value.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from torch.fx import Node

from .nodes import OVERWRITES, kind_of, reach, size_of, tensor_inputs
from .partition import Segment
from .table import Kind


def _is_view(node: Node) -> bool:
    return kind_of(node) == Kind.VIEW


def _separate(segment: Segment) -> Iterator[Segment]:
    """Gives independent updates a kernel each, so that those of like tensors have equal text."""
    own, outputs = set(segment.nodes), set(segment.outputs)
    shared: set[Node] = set()
    """Views and scalars of the inputs, of which each kernel gets a copy."""
    for node in segment.nodes:
        is_cheap = _is_view(node) or (kind_of(node) == Kind.MAP and size_of(node) == 1)
        if is_cheap and node not in outputs and shared >= own.intersection(tensor_inputs(node)):
            shared.add(node)
    private = own - shared

    owners: dict[Node, Node] = {}
    for output in segment.outputs:
        if OVERWRITES in output.meta and output not in owners:
            linked = reach([output], lambda x: private.intersection([*tensor_inputs(x), *x.users]))
            owners |= dict.fromkeys(linked, output)
    results: dict[Node | None, list[Node]] = defaultdict(list)
    for output in segment.outputs:
        results[owners.get(output)].append(output)
    position = {node: n for n, node in enumerate(segment.nodes)}
    olds = {x.meta[OVERWRITES] for x in segment.outputs if OVERWRITES in x.meta}

    def select(outputs: list[Node]) -> Segment:
        nodes = reach(outputs, lambda x: own.intersection(tensor_inputs(x)))
        return Segment(sorted(nodes, key=position.__getitem__), outputs)

    def reads_what_others_update(part: Segment) -> bool:
        read = olds.intersection(x for node in part.nodes for x in tensor_inputs(node))
        return bool(read.difference(x.meta.get(OVERWRITES) for x in part.outputs))

    # What updates nothing comes first, and then whatever else reads old values.
    if None in results:
        yield select(results.pop(None))
    yield from sorted(map(select, results.values()), key=reads_what_others_update, reverse=True)


def plan_updates(steps: Sequence[Node | Segment]) -> list[Node | Segment]:
    """Leaves a result marked only if its kernel is the last reader of what it overwrites."""
    plan: list[Node | Segment] = []
    for step in steps:
        updates = isinstance(step, Segment) and any(OVERWRITES in x.meta for x in step.outputs)
        plan += _separate(step) if isinstance(step, Segment) and updates else [step]
    # What PyTorch reads, it may return a view of.
    shown = (x for step in plan if isinstance(step, Node) for x in tensor_inputs(step))
    needed = reach(shown, lambda x: tensor_inputs(x) if _is_view(x) else ())
    for step in reversed(plan):
        if isinstance(step, Segment):
            read = {x for node in step.nodes for x in tensor_inputs(node)}
            for output in step.outputs:
                if output.meta.get(OVERWRITES) not in read - needed:
                    output.meta.pop(OVERWRITES, None)
            needed |= read
    return plan
