"""Programs with a model's weights compiled in, which last only as long as those weights do."""

import ctypes
import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch.fx import Graph

from .constants import suits
from .lowering import Constants
from .nodes import is_tensor
from .writer import Boxed, boxed

WHOLE_BYTES = 16 << 10
SAMPLES = 256
MOST_CHANGES = 2
"""A weight that changes more often becomes an ordinary input, since each change compiles anew."""


def _stamp(weight: torch.Tensor) -> object:
    """Differs after the weight has changed.

    PyTorch counts writes, but not those through `.data` or NumPy, or to a tensor that was made in
    inference mode. So a stamp holds a small weight's bytes too, and a sample of a large one's.
    """
    writes = None if weight.is_inference() else weight._version
    address, storage = weight.data_ptr(), weight.untyped_storage()
    size = min(weight.nbytes, storage.data_ptr() + storage.nbytes() - address)
    if not weight.is_cpu or size <= 0:
        return writes, address
    data = memoryview((ctypes.c_char * size).from_address(address))
    return writes, address, bytes(data if size <= WHOLE_BYTES else data[:: size // SAMPLES | 1])


@dataclass
class Model:
    """What is known of one set of weights. It holds none of them."""

    changes: dict[int, int]
    """For the position of each weight that is compiled in, how often it has changed."""
    watchers: list[weakref.ref[torch.UntypedStorage]]
    stamps: dict[int, object] = field(default_factory=dict)
    function: Boxed | None = None


def freeze(graph: Graph, positions: Sequence[int], compile: Callable[[Constants], Boxed]) -> Boxed:
    """Dynamo runs one graph for all the modules of a class, so each gets a program of its own."""
    placeholders = graph.find_nodes(op="placeholder")
    positions = [n for n in positions if is_tensor(placeholders[n]) and suits(placeholders[n])]
    models: dict[tuple[tuple[int, int], ...], Model] = {}

    def find(arguments: list[Any]) -> Model:
        weights = [arguments[n] for n in positions]
        key = tuple([(id(x.untyped_storage()), x.storage_offset()) for x in weights])
        if key not in models:
            watchers = [
                weakref.ref(x.untyped_storage(), lambda _: models.pop(key, None)) for x in weights
            ]
            models[key] = Model(dict.fromkeys(positions, 0), watchers)
        return models[key]

    def call(arguments: list[Any]) -> Any:
        model = find(arguments)
        stamps = {n: _stamp(arguments[n]) for n in model.changes}
        if not model.function or stamps != model.stamps:
            counts = {
                n: count + (stamps[n] != model.stamps.get(n, stamps[n]))
                for n, count in model.changes.items()
            }
            changes = {n: count for n, count in counts.items() if count <= MOST_CHANGES}
            function = compile({placeholders[n]: arguments[n] for n in changes})
            model.function, model.changes = function, changes
            model.stamps = {n: stamps[n] for n in changes}
        return model.function(arguments)

    return boxed(call)
