"""Rewriting an ATen graph so that kernels do all of its work that they can."""

import warnings
from collections import Counter

import torch
from torch.fx import GraphModule, Node

from .._compiler import Kernel
from .._explanation import Explanation, Finding
from .chains import Chain, Launch, join
from .crossing import is_repeated
from .kernels import compile_all
from .layers import Layers
from .lowering import Constants, Source, Support, order_inputs
from .nodes import is_tensor, place_of
from .partition import Partition, Segment
from .random import SEED
from .remarks import record_remarks
from .scalars import UnsupportedError
from .squares import Squares
from .stored import explain_crossings
from .targets import Target, Targets
from .updates import plan_updates
from .writer import Program, Writer, find_symbols


def rewrite(
    module: GraphModule,
    constants: Constants,
    targets: Targets,
    explanation: Explanation,
    returned: int | None = None,
    is_backward: bool = False,
) -> Program:
    """Returns a program that computes what `module` does.

    If it is a forward pass, only so many of its results are `returned`, and the rest are saved.
    """
    graph, symbols = module.graph, find_symbols(module.graph)
    support, compiled, steps, fallbacks = Support(symbols), set(), [], []
    for node in graph.nodes:
        if node.op in ("placeholder", "get_attr") or node in constants or support.is_size(node):
            continue
        if not (reason := support.why_not(node)):
            compiled.add(node)
            continue
        steps.append(node)
        if isinstance(node.target, torch._ops.OperatorBase) and node.target is not SEED:
            fallbacks.append(Finding(place_of(node), str(node.target), reason))

    squares = Squares(graph)
    partition = Partition(graph, set(filter(is_tensor, compiled)), steps, squares)
    plan = plan_updates(list(partition))
    chosen: dict[int, Target] = {}
    for position, step in enumerate(plan):
        if isinstance(step, Segment):
            chosen[position] = targets.choose(step.device, step.nodes, returned is not None)
            order_inputs(step.nodes, step.outputs, partition.is_private, chosen[position])
    copies = Counter(node for step in plan if isinstance(step, Segment) for node in step.nodes)
    repeated = {node for node, count in copies.items() if count > 1 or is_repeated(node)}
    sources: dict[int, Source] = {}
    outcomes: dict[int, Kernel | Exception] = {}
    requests, layers = [], Layers(constants, repeated)
    for position, step in enumerate(plan):
        if isinstance(step, Segment):
            try:
                sources[position] = layers.lower(step)
                requests.append((sources[position].text, chosen[position]))
            except UnsupportedError as reason:
                outcomes[position] = reason
    outcomes |= zip(sources, compile_all(requests), strict=True)

    work: list[Node | Launch] = []
    for position, step in enumerate(plan):
        if isinstance(step, Node):
            work.append(step)
        elif isinstance(outcome := outcomes[position], Kernel):
            work.append(Launch(step, sources[position], chosen[position], outcome))
            record_remarks(outcome, sources[position], squares, explanation)
            explanation.stored += explain_crossings(step, squares, compiled, returned)
        else:
            failure = Finding(place_of(step.outputs[0]), f"{len(step.nodes)} ops", str(outcome))
            warnings.warn(
                f"refold leaves {failure.subject} at {failure.place} to PyTorch: {outcome}",
                stacklevel=1,
            )
            fallbacks.append(failure)
            work += step.nodes
    explanation.graphs += 1
    explanation.fallbacks += fallbacks

    writer = Writer(graph, symbols, support)
    # A chain would hold the saved tensors that a backward pass frees as it goes.
    for part in work if is_backward else join(work):
        if isinstance(part, Chain):
            writer.chain(part)
        elif isinstance(part, Launch):
            writer.launch(part)
        else:
            writer.value(part)
    has_failures = not all(isinstance(x, Kernel) for x in outcomes.values())
    return writer.finish(module)._replace(has_failures=has_failures)
