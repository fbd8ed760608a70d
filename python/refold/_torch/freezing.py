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
    """Differs after a write to the weight.

    PyTorch counts writes, but not those through `.data` or NumPy. So a stamp holds a small
    weight's bytes too, and a sample of a large one's.
    """
    address, storage = weight.data_ptr(), weight.untyped_storage()
    size = min(weight.nbytes, storage.data_ptr() + storage.nbytes() - address)
    if not weight.is_cpu or size <= 0:
        return weight._version
    data = memoryview((ctypes.c_char * size).from_address(address))
    return weight._version, bytes(data if size <= WHOLE_BYTES else data[:: size // SAMPLES | 1])


@dataclass
class Frozen:
    """A weight as it was compiled in. This does not keep it alive."""

    storage: weakref.ref[torch.UntypedStorage]
    address: int
    stamp: object
    changes: int

    def lies_in(self, weight: torch.Tensor) -> bool:
        return self.storage() is weight.untyped_storage() and self.address == weight.data_ptr()

    def is_current(self, weight: torch.Tensor) -> bool:
        return self.lies_in(weight) and self.stamp == _stamp(weight)


@dataclass
class Model:
    frozen: dict[int, Frozen] = field(default_factory=dict)
    """By position among the arguments."""
    tensors: dict[int, weakref.ref[torch.Tensor]] = field(default_factory=dict)
    """These identify the model once the memory of a weight has been replaced."""
    function: Boxed | None = None
    """None once the memory of a frozen weight has been freed."""

    def serves(self, arguments: list[Any]) -> bool:
        same = (tensor() is arguments[n] for n, tensor in self.tensors.items())
        if not self.function:
            return any(same)
        return all(same) or all(weight.lies_in(arguments[n]) for n, weight in self.frozen.items())

    def is_current(self, arguments: list[Any]) -> bool:
        return bool(self.function) and all(
            weight.is_current(arguments[n]) for n, weight in self.frozen.items()
        )

    def is_alive(self) -> bool:
        return any(tensor() is not None for tensor in self.tensors.values())

    def retire(self, _: object) -> None:
        self.function = None


def freeze(graph: Graph, positions: Sequence[int], compile: Callable[[Constants], Boxed]) -> Boxed:
    """Dynamo runs one graph for all the modules of a class, so each gets a program of its own."""
    placeholders = graph.find_nodes(op="placeholder")
    positions = [n for n in positions if is_tensor(placeholders[n]) and suits(placeholders[n])]
    models: list[Model] = []

    def update(model: Model, arguments: list[Any]) -> None:
        counts = dict.fromkeys(positions, 0)
        if model.tensors:
            counts = {
                n: weight.changes + (not weight.is_current(arguments[n]))
                for n, weight in model.frozen.items()
            }
        # PyTorch counts no write to a tensor that was made in inference mode.
        weights = {
            n: arguments[n]
            for n, count in counts.items()
            if count <= MOST_CHANGES and not arguments[n].is_inference()
        }
        model.function = compile({placeholders[n]: x for n, x in weights.items()})
        model.tensors = {n: weakref.ref(arguments[n]) for n in positions}
        model.frozen = {
            n: Frozen(
                weakref.ref(x.untyped_storage(), model.retire), x.data_ptr(), _stamp(x), counts[n]
            )
            for n, x in weights.items()
        }

    def call(arguments: list[Any]) -> Any:
        model = next((model for model in models if model.serves(arguments)), None) or Model()
        if not model.is_current(arguments):
            update(model, arguments)
            others = [other for other in models if other is not model and other.is_alive()]
            # A model with nothing frozen serves any arguments, so it is asked last.
            models[:] = sorted([model, *others], key=lambda one: not one.frozen)
        assert model.function
        return model.function(arguments)

    return boxed(call)
