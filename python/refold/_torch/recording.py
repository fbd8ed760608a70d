"""The ATen ops that one node of Dynamo's graph comes to, as AOTAutograd would trace them."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch._dispatch.python import enable_python_dispatcher
from torch._subclasses.fake_tensor import FakeTensor, FakeTensorMode
from torch._subclasses.functional_tensor import FunctionalTensor, FunctionalTensorMode
from torch.fx.experimental.symbolic_shapes import ShapeEnv
from torch.fx.node import map_aggregate
from torch.utils._python_dispatch import autograd_would_have_decomposed

from .decompositions import decompositions
from .table import aten


class IrregularError(Exception):
    """The graph needs something that only AOTAutograd does."""


class Layout(NamedTuple):
    """All that tracing can see of a tensor. A size is an int or a formula."""

    dtype: torch.dtype
    device: torch.device
    shape: tuple[Any, ...]
    strides: tuple[Any, ...]
    offset: Any


def formula_of(size: int | torch.SymInt) -> Any:
    return size if isinstance(size, int) else size.node.expr


def _check_plain(x: torch.Tensor) -> None:
    if x.layout != torch.strided or x.is_nested or x.is_neg() or x.is_conj() or x.is_quantized:
        raise IrregularError("a tensor is not plain")


def layout_of(x: torch.Tensor) -> Layout:
    _check_plain(x)
    shape, strides = (tuple(map(formula_of, sizes)) for sizes in (x.shape, x.stride()))
    return Layout(x.dtype, x.device, shape, strides, formula_of(x.storage_offset()))


@dataclass(frozen=True)
class Slot:
    """Stands for a tensor. A recording numbers its inputs, and then the results of its ops."""

    number: int


class Op(NamedTuple):
    target: Any
    """A real tensor, if the op is a constant."""
    args: Any
    kwargs: Any
    value: Any
    """What it gave while it was traced."""


@dataclass(frozen=True)
class Result:
    """A tensor that a node returns, or the new value of one that it writes."""

    slot: int
    layout: Layout
    requires_grad: bool
    memory: int
    """The number of the input whose memory it lies in. Higher numbers stand for fresh memory."""
    is_view: bool
    is_input: bool
    """Whether it is that input itself, as what an in-place op returns is."""


class Recording(NamedTuple):
    ops: list[Op]
    results: Any
    """What the node returns, with a `Result` for each tensor."""
    writes: list[Result]


class Recorder(FakeTensorMode):  # type: ignore[misc]
    """Sees each op after functionalization, and just before it runs on fake tensors."""

    def __init__(self, shape_env: ShapeEnv) -> None:
        super().__init__(shape_env=shape_env)
        self.examples: dict[Layout, torch.Tensor] = {}
        """A fake tensor of each layout that has been seen."""
        self._decompositions = decompositions()
        self._is_recording = False
        self._ops: list[Op] = []
        self._slots: dict[int, Slot] = {}
        self._count = 0

    def create(self, like: torch.Tensor) -> torch.Tensor:
        """A fake tensor of this mode, with the layout of `like`."""
        with self:
            how, offset = {"dtype": like.dtype, "device": like.device}, like.storage_offset()
            x = torch.empty_strided(like.shape, like.stride(), **how)
            if formula_of(offset) == 0:
                return x
            memory = torch.empty(offset + x.untyped_storage().nbytes() // x.itemsize, **how)
            return memory.as_strided(x.shape, x.stride(), offset)

    def record(
        self, function: Callable[..., Any], inputs: Sequence[tuple[Layout, bool]]
    ) -> Recording:
        """Each input is a layout among the `examples`, and whether it requires a gradient."""
        self._ops, self._slots, self._count = [], {}, 0
        fakes = []
        for layout, _ in inputs:
            example = self.examples[layout]
            fakes.append(self.create(example) if id(example) in self._slots else example)
            self._number(fakes[-1])
        with self, enable_python_dispatcher(), FunctionalTensorMode():
            tensors = list(map(FunctionalTensor.to_functional, fakes))
            for x, (_, requires_grad) in zip(tensors, inputs, strict=True):
                x.requires_grad = requires_grad
            self._is_recording = True
            try:
                returned = function(*tensors)
                if [x.requires_grad for x in tensors] != [flag for _, flag in inputs]:
                    raise IrregularError("a tensor comes to require a gradient, or ceases to")
                return self._conclude(tensors, returned)
            finally:
                self._is_recording = False

    def _conclude(self, inputs: list[FunctionalTensor], returned: Any) -> Recording:
        memories = {x.untyped_storage()._cdata: n for n, x in enumerate(inputs)}

        def describe(x: Any) -> Any:
            if not isinstance(x, torch.Tensor):
                return _check_literal(x)
            fake = x.from_functional()
            layout = layout_of(fake)
            self.examples.setdefault(layout, fake)
            memory = memories.setdefault(x.untyped_storage()._cdata, len(memories))
            is_input = any(x is given for given in inputs)
            if x.requires_grad and memory >= len(inputs):
                raise IrregularError("a result requires a gradient")
            slot = self._slots[id(fake)].number
            return Result(slot, layout, x.requires_grad, memory, not x.is_base_tensor(), is_input)

        for x in inputs:
            if torch._functionalize_was_storage_changed(x.elem) or (
                torch._functionalize_has_metadata_mutation(x.elem)
            ):
                raise IrregularError("a tensor's layout changes")
        writes = [describe(x) for x in inputs if torch._functionalize_has_data_mutation(x.elem)]
        results = map_aggregate(returned, describe) if returned is not None else None
        if returned is None and not self._ops:
            raise IrregularError("an op has an effect that no ATen op shows")
        return Recording(self._ops, results, writes)

    def _number(self, value: Any) -> Slot:
        slot = self._slots[id(value)] = Slot(self._count)
        self._count += 1
        return slot

    def _add(self, op: Op) -> Slot:
        if isinstance(op.value, torch.Tensor):
            _check_plain(op.value)
        self._ops.append(op)
        slot = self._number(op.value)
        if isinstance(op.value, tuple | list):
            for n, part in enumerate(op.value):
                self._add(Op(operator.getitem, (slot, n), {}, part))
        return slot

    def _replace(self, x: Any) -> Any:
        return self._slots[id(x)] if isinstance(x, torch.Tensor) else _check_literal(x)

    def __torch_dispatch__(
        self, op: Any, types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        kwargs = kwargs or {}
        if not self._is_recording or op in FunctionalTensor.metadata_fns:
            return super().__torch_dispatch__(op, types, args, kwargs)
        if (result := self._decompose(op, args, kwargs)) is not NotImplemented:
            return result
        if op._schema.is_mutable or torch.Tag.data_dependent_output in op.tags:
            raise IrregularError(f"{op} is no function of its arguments' layouts")
        self._is_recording = False
        try:
            if op is aten.lift_fresh.default:
                return self._add_constant(args[0])
            result = super().__torch_dispatch__(op, types, args, kwargs)
        finally:
            self._is_recording = True
        operands, named = map_aggregate((args, kwargs), self._replace)
        self._add(Op(op, operands, named, result))
        return result

    def _decompose(self, op: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        result = NotImplemented
        with self:
            if decomposition := self._decompositions.get(op):
                result = decomposition(*args, **kwargs)
            if result is NotImplemented and autograd_would_have_decomposed(op, args):
                result = op.decompose(*args, **kwargs)
        return result

    def _add_constant(self, constant: torch.Tensor) -> Any:
        if isinstance(constant, FakeTensor):
            return constant
        if constant.is_meta:
            raise IrregularError("a constant has no elements to describe it by")
        self._add(Op(constant, (), {}, fake := self.create(constant)))
        with self:
            self._is_recording = True
            return aten.lift_fresh_copy.default(fake)


def _check_literal(x: Any) -> Any:
    """A recording holds only what its text describes in full."""
    named = torch.dtype | torch.device | torch.layout | torch.memory_format
    if x is None or isinstance(x, int | float | complex | str | torch.SymInt | named):
        return x
    raise IrregularError(f"an op takes or returns a {type(x).__name__}")
