"""Telling kernels which inputs are weights, and keeping what they prepare of those.

One kernel serves all like layers, and Dynamo runs one graph for all the modules of a class. So
prepared data belongs to a set of weights, and lasts as long as they and a launch that reads them.
"""

import ctypes
import weakref
from collections.abc import Iterable, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import torch
from torch._subclasses.fake_tensor import get_plain_tensors
from torch.fx import Graph
from torch.nn.parameter import is_lazy
from torch.optim.optimizer import Optimizer, register_optimizer_step_post_hook

from .. import _core
from .nodes import WEIGHT, is_tensor

WHOLE_BYTES = 16 << 10
SAMPLES = 256


def find_weights(
    positions: Iterable[int], mutated: Sequence[bool], examples: Sequence[Any]
) -> list[int]:
    """PyTorch counts no write to a tensor that was made in inference mode, so that is no weight."""
    uncounted = {n for n, x in enumerate(examples) if torch.is_tensor(x) and x.is_inference()}
    # Tensor subclasses give the graph other inputs than Dynamo's. A launch looks again in any case.
    if len(examples) != len(mutated):
        uncounted.clear()
    return [n for n in positions if not mutated[n] and n not in uncounted]


def mark_weights(graph: Graph, positions: Iterable[int]) -> None:
    placeholders = graph.find_nodes(op="placeholder")
    for node in filter(is_tensor, (placeholders[n] for n in positions)):
        node.meta[WEIGHT] = True


_steps: weakref.WeakKeyDictionary[torch.UntypedStorage, int] = weakref.WeakKeyDictionary()
"""How often an optimizer has written to each storage.

Raising the tensor's own version would make autograd refuse programs that it accepts without us.
"""


@torch.compiler.disable  # type: ignore[untyped-decorator]
def _count_step(optimizer: Optimizer) -> None:
    for parameter in (x for group in optimizer.param_groups for x in group["params"]):
        if not is_lazy(parameter) and (parameter.requires_grad or parameter.grad is not None):
            for x in get_plain_tensors(parameter, out=[]):
                if isinstance(x, torch.Tensor) and x.layout == torch.strided:
                    storage = x.untyped_storage()
                    _steps[storage] = _steps.get(storage, 0) + 1


def _after_step(optimizer: Optimizer, *_: object) -> None:
    """A compiled step counts its writes and stays one graph, unless it is fused."""
    if not torch.compiler.is_compiling() or any(x.get("fused") for x in optimizer.param_groups):
        _count_step(optimizer)


@cache
def _watch_optimizers() -> None:
    """PyTorch counts no write of a fused optimizer, nor of one that goes through `.data`."""
    register_optimizer_step_post_hook(_after_step)


def _stamp(weight: torch.Tensor) -> object:
    """Differs after a write to the weight.

    PyTorch counts writes, but not those through `.data` or NumPy. So a stamp holds a small
    weight's bytes too, and a sample of a large one's.
    """
    if weight.is_inference():
        return object()
    address, storage = weight.data_ptr(), weight.untyped_storage()
    size = max(0, min(weight.nbytes, storage.data_ptr() + storage.nbytes() - address))
    data = memoryview((ctypes.c_char * size).from_address(address))
    sample = bytes(data if size <= WHOLE_BYTES else data[:: size // SAMPLES | 1])
    return weight._version, _steps.get(storage), address, weight.stride(), weight.is_neg(), sample


class _Entry:
    """What has been made of some weights. It keeps none of them alive."""

    def __init__(self, weights: dict[int, torch.Tensor]) -> None:
        self._renew(weights)

    def _renew(self, weights: dict[int, torch.Tensor]) -> None:
        # One assignment, since another thread may look at any time.
        self.state = _core.Prepared(), {n: _stamp(x) for n, x in weights.items()}

    def update(self, weights: dict[int, torch.Tensor]) -> _core.Prepared:
        prepared, stamps = self.state
        if any(stamps[n] != _stamp(weights[n]) for n in prepared.sources):
            self._renew(weights)
        return self.state[0]


class _Use(NamedTuple):
    entry: _Entry
    tensors: list[int]
    """Their ids. `swap_tensors` would refuse a tensor with a weak reference."""
    storages: list[weakref.ref[torch.UntypedStorage]]
    """Each ends the use when it is freed."""


_shared: weakref.WeakValueDictionary[object, _Entry] = weakref.WeakValueDictionary()
"""The graphs for a model's several shapes mostly pack its weights alike."""


def _forget(owner: weakref.ref["Preparations"], key: object, _: object) -> None:
    _shared.pop(key, None)
    if preparations := owner():
        preparations.uses.pop(key, None)


class Preparations:
    """The prepared data that one launch reads."""

    def __init__(self, positions: tuple[int, ...]) -> None:
        _watch_optimizers()
        self._positions = positions
        """Of the weights among the kernel's arguments."""
        self.uses: dict[object, _Use] = {}
        """By where the weights lie."""

    def __call__(self, *weights: torch.Tensor) -> _core.Prepared:
        """Returns what has been made of the weights, or an empty place for it if they are new."""
        key = self._positions, *((id(x.untyped_storage()), x.storage_offset()) for x in weights)
        given = dict(zip(self._positions, weights, strict=True))
        if use := self.uses.get(key):
            return use.entry.update(given)

        # A parameter may have been given other memory, while its old one lives on.
        tensors = list(map(id, weights))
        for old_key, old in list(self.uses.items()):
            if old.tensors == tensors:
                self.uses.pop(old_key, None)
        entry = _shared.get(key) or _shared.setdefault(key, _Entry(given))
        forget = partial(_forget, weakref.ref(self), key)
        storages = [weakref.ref(x.untyped_storage(), forget) for x in weights]
        self.uses[key] = _Use(entry, tensors, storages)
        return entry.update(given)
