"""Writing one function of the `refold` dialect."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import TypeAlias

import sympy
import torch
from torch.utils._sympy import functions

from .factors import Dims, Extent, Factors, Index, flatten, group, join, match_runs, nest, product
from .scalars import TYPES, Block, Number, Scalar, literal

Compute: TypeAlias = Callable[["Body", Index], Scalar]

INDEX_OPS = {
    sympy.Add: "addi",
    sympy.Mul: "muli",
    functions.Max: "maxsi",
    functions.Min: "minsi",
    functions.FloorDiv: "floordivsi",
    functions.CleanDiv: "floordivsi",
    functions.Mod: "remsi",
}


@dataclass(frozen=True)
class Tensor:
    """A way to read elements. A view only changes where it reads, and so emits no op."""

    dtype: torch.dtype
    dims: Dims
    read: Compute
    name: str | None = None
    """The value that holds it, with a dimension for each factor, if one does."""

    @property
    def shape(self) -> tuple[Extent, ...]:
        return tuple(map(product, self.dims))

    @property
    def type(self) -> str:
        return tensor_type(flatten(self.dims), self.dtype)

    def view(self, dims: Iterable[Factors], source: Callable[[Index], Iterable[Factors]]) -> Tensor:
        """A view of a view reads its base in one step, however long the chain."""
        dims = tuple(dims)
        axes = tuple(sympy.Dummy(integer=True) for _ in flatten(dims))
        at = tuple(tuple(map(sympy.sympify, own)) for own in source(nest(axes, dims)))
        if isinstance(self.read, _Move):
            return Tensor(self.dtype, dims, _Move(self.read.base, axes, self.read.locate(at)))
        return Tensor(self.dtype, dims, _Move(self.read, axes, at))


@dataclass(frozen=True)
class _Move:
    """Reads `base` at `positions`, which are expressions of `axes`."""

    base: Compute
    axes: tuple[sympy.Symbol, ...]
    positions: Index

    def locate(self, at: Index) -> Index:
        known = dict(zip(self.axes, map(sympy.sympify, flatten(at)), strict=True))
        return tuple(tuple(x.xreplace(known) for x in own) for own in self.positions)

    def __call__(self, body: Body, at: Index) -> Scalar:
        return self.base(body, self.locate(at))


def tensor_type(extents: Iterable[Extent], dtype: torch.dtype) -> str:
    shape = "".join(f"{extent}x" if extent.is_number else "?x" for extent in extents)
    return f"tensor<{shape}{TYPES[dtype]}>"


def stored(name: str, dims: Dims, dtype: torch.dtype) -> Tensor:
    tensor: Tensor = Tensor(dtype, dims, lambda body, at: body.load(tensor, flatten(at)), name)
    return tensor


def is_linear(expression: sympy.Expr) -> bool:
    return all(term == 1 or term.is_Symbol for term in expression.as_coefficients_dict())


class Body(Block):
    """The map of one stage, with its axes and its inputs."""

    def __init__(self, function: Function) -> None:
        super().__init__("s")
        self.function = function
        self.axes: dict[sympy.Symbol, str] = {}
        self.inputs: list[str] = []

    def add_axes(self, dims: Dims, kind: str = "") -> Index:
        symbols = []
        for extent in flatten(dims):
            symbols.append(symbol := sympy.Symbol(f"%i{len(self.axes)}", integer=True))
            self.axes[symbol] = f"{kind}{symbol} = {self.function.mixed(extent)}"
        return nest(symbols, dims)

    def _spell(self, position: sympy.Expr) -> str | None:
        """A position as an access map has it, unless an axis has a dynamic coefficient."""
        offset, moving = sympy.expand(position).as_independent(*self.axes, as_Add=True)
        if not is_linear(moving):
            return None
        steps = moving.as_coefficients_dict()
        terms = [f"{steps[axis]} * {axis}" for axis in self.axes if steps[axis]]
        return " + ".join([*terms, self.function.mixed(offset)])

    def index(self, position: sympy.Expr) -> str:
        if position in self.axes:
            return str(position)
        if position.free_symbols.isdisjoint(self.axes):
            return self.function.extent(position)
        return fold(self, INDEX_OPS[position.func], map(self.index, position.args))

    def number(self, position: sympy.Expr) -> Scalar:
        cast = self.let(f"arith.index_cast {self.index(position)} : index to i64")
        return Scalar(self, cast, torch.int64)

    def load(
        self, array: Tensor, positions: Sequence[sympy.Expr | Scalar], fill: Number | None = None
    ) -> Scalar:
        """Reads a stored tensor, which is `fill` outside its bounds."""
        maps = [None if isinstance(at, Scalar) else self._spell(at) for at in positions]
        if None in maps:
            indices = [
                at.as_index() if isinstance(at, Scalar) else self.index(at) for at in positions
            ]
            read = f"tensor.extract {array.name}[{', '.join(indices)}] : {array.type}"
            return Scalar(self, self.let(read), array.dtype)
        name = f"%x{len(self.inputs)}"
        otherwise = "" if fill is None else f" else {literal(fill, array.dtype)}"
        self.inputs.append(
            f"{name} = {array.name}[{', '.join(map(str, maps))}] : {array.type}{otherwise}"
        )
        return Scalar(self, name, array.dtype)


def fold(block: Block, op: str, operands: Iterable[str]) -> str:
    return reduce(lambda left, right: block.let(f"arith.{op} {left}, {right} : index"), operands)


def region(block: Block, result: Scalar) -> str:
    return f"{{ {' '.join(block.lines)} refold.yield {result.name} : {result.type} }}"


class Function(Block):
    """Each op takes one line, so that a remark's line says which op it is about."""

    def __init__(self) -> None:
        super().__init__("v")
        self.arguments: list[str] = []
        self.symbols: list[Extent] = []
        """The sizes that the caller works out. They are the last arguments."""
        self.resources: list[str] = []
        self.pins = False
        """Whether the stages to come are computed in another kernel too."""
        self._extents: dict[Extent, str] = {}

    def text(self, results: Sequence[Tensor]) -> str:
        """The ops start on line 2."""
        sizes = (f"{self._extents[symbol]}: index" for symbol in self.symbols)
        types = ", ".join(result.type for result in results)
        names = ", ".join(str(result.name) for result in results)
        head = f"func.func @kernel({', '.join([*self.arguments, *sizes])}) -> ({types}) {{"
        blobs = f"{{-# dialect_resources: {{ builtin: {{ {', '.join(self.resources)} }} }} #-}}"
        return "\n".join([head, *self.lines, f"return {names} : {types}", "}", blobs])

    # Extents

    def mixed(self, extent: Extent) -> str:
        return str(extent) if extent.is_Integer else self.extent(extent)

    def extent(self, extent: Extent) -> str:
        if extent not in self._extents:
            self._extents[extent] = self._create_extent(extent)
        return self._extents[extent]

    def _create_extent(self, extent: Extent) -> str:
        if extent.is_Integer:
            return self.let(f"arith.constant {extent} : index")
        if extent.is_Symbol:
            return self._ask_for(extent)
        constant, rest = extent.as_coeff_Add()
        steps = rest.as_coefficients_dict()
        if rest.is_Add or constant or not any(step == 1 for step in steps.values()):
            if all(number.is_Integer for number in (constant, *steps.values())):
                names = [f"s{n}" for n in range(len(steps))]
                terms = (
                    f"{name} * {step}" for name, step in zip(names, steps.values(), strict=True)
                )
                linear = f"affine_map<()[{', '.join(names)}] -> ({' + '.join(terms)} + {constant})>"
                return self.let(f"affine.apply {linear}()[{', '.join(map(self.extent, steps))}]")
        elif extent.is_Pow and extent.exp.is_Integer and extent.exp > 0:
            return fold(self, "muli", [self.extent(extent.base)] * int(extent.exp))
        elif extent.func in INDEX_OPS and all(part.is_integer for part in extent.args):
            return fold(self, INDEX_OPS[extent.func], list(map(self.extent, extent.args)))
        # Such as a size that is rounded from a float.
        return self._ask_for(extent)

    def _ask_for(self, extent: Extent) -> str:
        self.symbols.append(extent)
        return f"%n{len(self.symbols)}"

    # Tensors

    def argument(self, dims: Dims, dtype: torch.dtype) -> Tensor:
        tensor = stored(f"%arg{len(self.arguments)}", dims, dtype)
        self.arguments.append(f"{tensor.name}: {tensor.type}")
        for dim, extent in enumerate(flatten(dims)):
            if extent.is_Symbol and extent not in self._extents:
                position = self.extent(sympy.Integer(dim))
                self._extents[extent] = self.let(
                    f"tensor.dim {tensor.name}, {position} : {tensor.type}"
                )
        return tensor

    def dense(self, data: bytes, dims: Dims, dtype: torch.dtype) -> Tensor:
        """A constant, from its elements in row-major order."""
        name, alignment = f"constant{len(self.resources)}", (64).to_bytes(4, "little")
        self.resources.append(f'{name}: "0x{alignment.hex()}{data.hex()}"')
        type = tensor_type(flatten(dims), dtype)
        return stored(self.let(f"arith.constant dense_resource<{name}> : {type}"), dims, dtype)

    def _stage(self, body: Body, term: Scalar, combine: str, at: Index, dims: Dims) -> Tensor:
        inputs = f"ins({', '.join(body.inputs)})" if body.inputs else ""
        type = tensor_type(flatten(dims), term.dtype)
        name = self.let(
            f"refold.map_reduce ({', '.join(body.axes.values())}) {inputs} {region(body, term)} "
            f"{combine} outs([{', '.join(map(str, flatten(at)))}] : {type})"
            + (" {pinned}" if self.pins else "")
        )
        return stored(name, dims, term.dtype)

    def _combiner(self, kind: str, identity: Number, dtype: torch.dtype) -> str:
        block, start = Block("c"), self.constant(identity, dtype)
        result = Scalar(block, "%total", dtype).binary(kind, Scalar(block, "%term", dtype))
        arguments = f"%total: {start.type}, %term: {start.type}"
        return f"from({start.name} : {start.type}) combine({arguments}) {region(block, result)}"

    def map(self, dims: Iterable[Factors], compute: Compute) -> Tensor:
        body, dims = Body(self), tuple(dims)
        at = body.add_axes(dims)
        return self._stage(body, compute(body, at), "", at, dims)

    def reduce(
        self,
        dims: Iterable[Factors],
        over: Iterable[Factors],
        compute: Callable[[Body, Index, Index], Scalar],
        combiner: tuple[str, Number] = ("add", 0),
    ) -> Tensor:
        body, dims, over = Body(self), tuple(dims), tuple(over)
        at = body.add_axes(dims)
        term = compute(body, at, body.add_axes(over, "reduce "))
        combine = self._combiner(*combiner, term.dtype) if flatten(over) else ""
        return self._stage(body, term, combine, at, dims)

    def scan(self, tensor: Tensor, dim: int, combiner: tuple[str, Number]) -> Tensor:
        """`dim` has at most one factor."""
        if not tensor.dims or not tensor.dims[dim]:
            return tensor
        array, axis = self.store(tensor), len(flatten(tensor.dims[:dim]))
        combine = self._combiner(*combiner, tensor.dtype)
        name = self.let(f"refold.scan ({array.name} : {array.type}) axis {axis} {combine}")
        return stored(name, tensor.dims, tensor.dtype)

    def concatenate(self, pieces: Sequence[Tensor], dim: int, dims: Dims) -> Tensor:
        """The pieces have the other dimensions of `dims`, and one factor at most in `dim`."""
        one, types, names = (sympy.S.One,), [], []
        for piece in pieces:
            # Even a piece with one element along `dim` needs that dimension.
            own = (*dims[:dim], piece.dims[dim] or one, *dims[dim + 1 :])
            array = self.store(
                piece
                if piece.dims[dim]
                else piece.view(own, lambda at: (*at[:dim], (), *at[dim + 1 :]))
            )
            names.append(str(array.name))
            types.append(array.type)
        dtype, axis = pieces[0].dtype, len(flatten(dims[:dim]))
        signature = f"({', '.join(types)}) -> {tensor_type(flatten(dims), dtype)}"
        return stored(
            self.let(f"tensor.concat dim({axis}) {', '.join(names)} : {signature}"), dims, dtype
        )

    def store(self, tensor: Tensor) -> Tensor:
        return tensor if tensor.name else self.map(tensor.dims, tensor.read)

    def regroup(self, tensor: Tensor, dims: Iterable[Factors]) -> Tensor:
        """The same elements in the same order, with exactly these factors."""
        dims = tuple(dims)
        old, new = flatten(tensor.dims), flatten(dims)
        if old == new and tensor.name:
            return stored(tensor.name, dims, tensor.dtype)
        runs = group(new, old)
        # A dynamic stride makes a gather, unless the tensor does not move along it.
        if runs is not None and (
            not tensor.name or all(n.is_number for run in runs for n in run[1:])
        ):
            return tensor.view(
                dims, lambda at: nest(map(join, nest(flatten(at), runs), runs), tensor.dims)
            )

        array, pairs = self.store(tensor), match_runs(old, new)
        name = array.name
        middle = tensor_type((product(old[n] for n in run) for run, _ in pairs), tensor.dtype)
        if len(pairs) < len(old):
            groups = [list(run) for run, _ in pairs]
            name = self.let(f"tensor.collapse_shape {name} {groups} : {array.type} into {middle}")
        if len(pairs) < len(new):
            groups, shape = [list(run) for _, run in pairs], ", ".join(map(self.mixed, new))
            types = f"{middle} into {tensor_type(new, tensor.dtype)}"
            name = self.let(f"tensor.expand_shape {name} {groups} output_shape [{shape}] : {types}")
        return stored(str(name), dims, tensor.dtype)
