"""Writing one function of the `refold` dialect."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache, partial, reduce
from itertools import accumulate
from operator import mul
from typing import TypeAlias

import sympy
import torch
from torch.fx.experimental.symbolic_shapes import statically_known_true
from torch.utils._sympy import functions

from .scalars import TYPES, Block, Number, Scalar, literal

Extent: TypeAlias = sympy.Expr
Shape: TypeAlias = tuple[Extent, ...]
Index: TypeAlias = tuple[sympy.Expr, ...]
"""A position along each dimension."""
Step: TypeAlias = Callable[[Sequence[Scalar], Sequence[Scalar]], Sequence[Scalar]]
"""A combiner, which gives the next totals from the totals and the terms."""

INDEX_OPS = {
    sympy.Add: "addi",
    sympy.Mul: "muli",
    functions.Max: "maxsi",
    functions.Min: "minsi",
    functions.FloorDiv: "floordivsi",
    functions.CleanDiv: "floordivsi",
    functions.Mod: "remsi",
}


@lru_cache(maxsize=1024)
def _cancel_quotients(extent: Extent) -> Extent:
    """PyTorch splits `n * n` into `n` and `n * n // n`, where two sizes are equal."""

    def cancel(quotient: Extent) -> Extent:
        exact = sympy.cancel(quotient.args[0] / quotient.args[1])
        return exact if exact.is_integer and exact.is_polynomial() else quotient

    return extent.replace(lambda x: isinstance(x, functions.FloorDiv), cancel)


def extent_of(size: int | torch.SymInt) -> Extent:
    if not isinstance(size, torch.SymInt):
        return sympy.Integer(size)
    # To broadcast a size such as (n + 3) // 4, PyTorch guards that it is 1, and leaves it as it is.
    is_one = size.node.hint == 1 and statically_known_true(size == 1)
    return sympy.S.One if is_one else _cancel_quotients(size.node.expr)


def shape_of(sizes: Iterable[int | torch.SymInt]) -> Shape:
    return tuple(map(extent_of, sizes))


@dataclass(frozen=True)
class Tensor:
    """A value of the function. Its type leaves out the dimensions that have one element."""

    name: str
    shape: Shape
    dtype: torch.dtype
    kept: Collection[int] = ()
    """The dimensions that the type has in any case."""

    @property
    def dims(self) -> list[int]:
        """The dimensions that the type has."""
        return [dim for dim, extent in enumerate(self.shape) if extent != 1 or dim in self.kept]

    @property
    def extents(self) -> Shape:
        return tuple(self.shape[dim] for dim in self.dims)

    @property
    def type(self) -> str:
        shape = "".join(f"{extent}x" if extent.is_number else "?x" for extent in self.extents)
        return f"tensor<{shape}{TYPES[self.dtype]}>"


def names_of(tensors: Iterable[Tensor]) -> str:
    return ", ".join(x.name for x in tensors)


def types_of(tensors: Iterable[Tensor]) -> str:
    return ", ".join(x.type for x in tensors)


def match_runs(left: Shape, right: Shape) -> list[tuple[range, range]]:
    """The shortest runs of dimensions that have the same number of elements in both shapes."""
    ends = {sympy.expand(total): end for end, total in enumerate(accumulate(right[:-1], mul), 1)}
    cuts = [(0, 0)]
    for end, total in enumerate(accumulate(left[:-1], mul), 1):
        if sympy.expand(total) in ends:
            cuts.append((end, ends[sympy.expand(total)]))
    stops = [*cuts[1:], (len(left), len(right))]
    return [(range(a, c), range(b, d)) for (a, b), (c, d) in zip(cuts, stops, strict=True)]


def flat_position(at: Index, extents: Sequence[Extent]) -> sympy.Expr:
    """In row-major order."""
    position = sympy.S.Zero
    for own, extent in zip(at, extents, strict=True):
        position = position * extent + own
    return position


def is_linear(expression: sympy.Expr) -> bool:
    return all(term == 1 or term.is_Symbol for term in expression.as_coefficients_dict())


class Body(Block):
    """The map of one stage, with its axes and its inputs."""

    def __init__(self, function: Function) -> None:
        super().__init__("s")
        self.function = function
        self.axes: dict[sympy.Symbol, str] = {}
        self.inputs: list[str] = []

    def add_axis(self, extent: Extent, kind: str = "") -> sympy.Expr:
        """Returns the position along it."""
        if extent == 1:
            return sympy.S.Zero
        symbol = sympy.Symbol(f"%i{len(self.axes)}", integer=True)
        self.axes[symbol] = f"{kind}{symbol} = {self.function.mixed(extent)}"
        return symbol

    def _spell(self, position: sympy.Expr) -> str | None:
        """A position as an access map has it, unless an axis has a dynamic coefficient."""
        if position in self.axes:
            return str(position.name)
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

    def number(self, position: sympy.Expr, dtype: torch.dtype = torch.int64) -> Scalar:
        cast = self.let(f"arith.index_cast {self.index(position)} : index to {TYPES[dtype]}")
        return Scalar(self, cast, dtype)

    def load(
        self, array: Tensor, at: Sequence[sympy.Expr | Scalar], fill: Number | None = None
    ) -> Scalar:
        """Reads a tensor, which is broadcast as in PyTorch, and is `fill` outside its bounds."""
        positions = [at[dim - len(array.shape)] for dim in array.dims]
        maps = [None if isinstance(x, Scalar) else self._spell(x) for x in positions]
        if None in maps:
            indices = [x.as_index() if isinstance(x, Scalar) else self.index(x) for x in positions]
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


def binary_step(kind: str, totals: Sequence[Scalar], terms: Sequence[Scalar]) -> list[Scalar]:
    return [totals[0].binary(kind, terms[0])]


def region(block: Block, *results: Scalar) -> str:
    names, types = ", ".join(x.name for x in results), ", ".join(x.type for x in results)
    return f"{{ {' '.join(block.lines)} refold.yield {names} : {types} }}"


def combine_region(dtypes: Sequence[torch.dtype], step: Step) -> str:
    block = Block("c")
    totals, terms = (
        [Scalar(block, f"%{role}{n}", dtype) for n, dtype in enumerate(dtypes)]
        for role in ("total", "term")
    )
    arguments = ", ".join(f"{x.name}: {x.type}" for x in totals + terms)
    return f"combine({arguments}) {region(block, *step(totals, terms))}"


class Function(Block):
    """Each op takes one line, so that a remark's line says which op it is about."""

    def __init__(self) -> None:
        super().__init__("v")
        self._arguments: list[tuple[str, Shape]] = []
        """Each one's declaration, and its extents."""
        self.symbols: list[Extent] = []
        """The sizes and the floats that the caller works out. They are the last arguments."""
        self._reals: set[sympy.Expr] = set()
        """Those that are floats."""
        self.resources: list[str] = []
        self.pins = False
        """Whether the stages to come are computed in another kernel too."""
        self.overwrites: dict[int, int] = {}
        """The argument whose memory a result may be given."""
        self.weights: Collection[int] = ()
        """The arguments that stay the same between calls."""
        self._extents: dict[Extent, str] = {}

    def text(self, results: Sequence[Tensor], describe: Callable[[Extent], str]) -> str:
        """The ops start on line 2. `describe` says what is known of a dynamic extent."""

        def annotate(declaration: str, extents: Shape, is_weight: bool = False) -> str:
            facts = list(map(describe, extents))
            listed = ", ".join(f"{{{own}}}" for own in facts)
            marks = [f"refold.extents = [{listed}]"] * any(facts) + ["refold.weight"] * is_weight
            return f"{declaration} {{{', '.join(marks)}}}" if marks else declaration

        arguments = [annotate(*x, n in self.weights) for n, x in enumerate(self._arguments)]
        for x in self.symbols:
            name = self._extents[x]
            arguments.append(
                f"{name}: f64" if x in self._reals else annotate(f"{name}: index", (x,))
            )
        marks = {n: f" {{refold.overwrites = {old}}}" for n, old in self.overwrites.items()}
        marked = ", ".join(result.type + marks.get(n, "") for n, result in enumerate(results))
        head = f"func.func @kernel({', '.join(arguments)}) -> ({marked}) {{"
        blobs = f"{{-# dialect_resources: {{ builtin: {{ {', '.join(self.resources)} }} }} #-}}"
        return "\n".join(
            [head, *self.lines, f"return {names_of(results)} : {types_of(results)}", "}", blobs]
        )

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
        # Import has to see that 4 * n + 4 is the product of 4 and n + 1.
        parts = sympy.Mul.make_args(sympy.factor_terms(extent)) if extent.is_Add else ()
        if len(parts) > 1 and all(x.is_integer and not x.is_negative for x in parts):
            return fold(self, "muli", list(map(self.extent, parts)))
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

    def real(self, expression: sympy.Expr) -> str:
        """A float that follows from sizes, such as the root of a head's size, as an f64."""
        if expression not in self._reals:
            self._reals.add(expression)
            self._extents[expression] = self._ask_for(expression)
        return self._extents[expression]

    # Tensors

    def declare(
        self, inputs: Iterable[tuple[Shape, torch.dtype]], scalars: Collection[int]
    ) -> list[Tensor]:
        """Adds the arguments. A size is read where it first occurs, and asserted elsewhere.

        Those at the positions `scalars` have rank 0, and are passed by value.
        """
        tensors = [Tensor(f"%arg{n}", *given) for n, given in enumerate(inputs)]
        for n, x in enumerate(tensors):
            declaration = f"{x.name}: {TYPES[x.dtype] if n in scalars else x.type}"
            self._arguments.append((declaration, x.extents))
            if n in scalars:
                tensors[n] = self._define(f"tensor.from_elements {x.name} : {x.type}", x)
        sizes = [
            (extent, self.let(f"tensor.dim {x.name}, {self.extent(extent_of(dim))} : {x.type}"))
            for x in tensors
            for dim, extent in enumerate(x.extents)
            if not extent.is_number
        ]
        self._extents |= {extent: size for extent, size in reversed(sizes) if extent.is_Symbol}
        for extent, size in sizes:
            if self.extent(extent) != size:
                equal = self.let(f"arith.cmpi eq, {self.extent(extent)}, {size} : index")
                self.lines.append(f'cf.assert {equal}, "the sizes of the inputs do not agree"')
        return tensors

    @contextmanager
    def region(self, head: str, tail: str = "}") -> Iterator[None]:
        """The ops that are written meanwhile go between the two lines."""
        outer = dict(self._extents)
        self.lines.append(head)
        yield
        self.lines.append(tail)
        self._extents = outer | {symbol: self._extents[symbol] for symbol in self.symbols}

    def fresh(self, role: str, likes: Sequence[Tensor]) -> list[Tensor]:
        """Names for the results or the arguments of the op on the next line."""
        return [replace(x, name=f"%{role}{len(self.lines)}_{n}") for n, x in enumerate(likes)]

    def loop(
        self,
        length: Extent,
        inits: Sequence[Tensor],
        advance: Callable[[Extent, Sequence[Tensor]], Sequence[Tensor]],
    ) -> list[Tensor]:
        """`advance` gets the number of the step and what is carried, and returns the latter."""
        extent = self.mixed(length)
        results, carried = self.fresh("v", inits), self.fresh("carried", inits)
        step = sympy.Symbol(f"%step{len(self.lines)}", integer=True, nonnegative=True)
        pairs = (f"{x.name} = {y.name} : {x.type}" for x, y in zip(carried, inits, strict=True))
        loop = f"refold.loop ({step}, {step}_size) = {extent} by 1 carry({', '.join(pairs)})"
        with self.region(f"{names_of(results)} = {loop} {{"):
            self._extents[step] = step.name
            following = advance(step, carried)
            self.lines.append(f"refold.yield {names_of(following)} : {types_of(following)}")
        return results

    def empty(self, shape: Shape, dtype: torch.dtype, kept: Collection[int]) -> Tensor:
        result = Tensor("", shape, dtype, kept)
        sizes = ", ".join(self.extent(n) for n in result.extents if not n.is_number)
        return self._define(f"tensor.empty({sizes}) : {result.type}", result)

    def insert(self, x: Tensor, piece: Tensor, dim: int, position: Extent) -> Tensor:
        """The type of `piece` has the last dimensions of that of `x`."""
        offsets = ", ".join(self.mixed(position) if own == dim else "0" for own in x.dims)
        types = f"{piece.type} into {x.type}"
        return self._define(f"refold.accumulate {piece.name} into {x.name}[{offsets}] : {types}", x)

    def _define(self, op: str, like: Tensor) -> Tensor:
        return replace(like, name=self.let(op))

    def dense(self, data: bytes, shape: Shape, dtype: torch.dtype) -> Tensor:
        """A constant, from its elements in row-major order."""
        name, alignment = f"constant{len(self.resources)}", (64).to_bytes(4, "little")
        self.resources.append(f'{name}: "0x{alignment.hex()}{data.hex()}"')
        result = Tensor("", shape, dtype)
        return self._define(f"arith.constant dense_resource<{name}> : {result.type}", result)

    def _stage(
        self, body: Body, terms: Sequence[Scalar], combine: str, at: Index, like: Tensor
    ) -> list[Tensor]:
        """Each term gives a result of its own type, with the dimensions of `like`."""
        inputs = f"ins({', '.join(body.inputs)})" if body.inputs else ""
        name, place = f"%v{len(self.lines)}", ", ".join(str(at[dim]) for dim in like.dims)
        results = [
            replace(like, name=f"{name}_{n}" if n else name, dtype=term.dtype)
            for n, term in enumerate(terms)
        ]
        outputs = ", ".join(f"[{place}] : {x.type}" for x in results)
        self.lines.append(
            f"{', '.join(x.name for x in results)} = refold.map_reduce "
            f"({', '.join(body.axes.values())}) {inputs} {region(body, *terms)} "
            f"{combine} outs({outputs})" + (" {pinned}" if self.pins else "")
        )
        return results

    def _combine(self, starts: Sequence[Number], dtypes: Sequence[torch.dtype], step: Step) -> str:
        inits = ", ".join(f"{x.name} : {x.type}" for x in map(self.constant, starts, dtypes))
        return f"from({inits}) {combine_region(dtypes, step)}"

    def map(
        self, shape: Shape, compute: Callable[[Body, Index], Scalar], kept: Collection[int] = ()
    ) -> Tensor:
        body = Body(self)
        at = tuple(map(body.add_axis, shape))
        term = compute(body, at)
        return self._stage(body, [term], "", at, Tensor("", shape, term.dtype, kept))[0]

    def move(self, x: Tensor, shape: Shape, source: Callable[[Index], Iterable[Extent]]) -> Tensor:
        """A copy, whose elements come from `source`. Import folds it into its readers."""
        return self.map(shape, lambda body, at: body.load(x, tuple(source(at))))

    def keep(self, x: Tensor, dims: Collection[int]) -> Tensor:
        """Gives the type these dimensions, so that a position along them can be out of bounds."""
        if all(x.shape[dim] != 1 for dim in dims):
            return x
        return self.map(x.shape, lambda body, at: body.load(x, at), dims)

    def reduce(
        self,
        shape: Shape,
        over: Iterable[Extent],
        compute: Callable[[Body, Index, Index], Scalar],
        combiner: tuple[str, Number] = ("add", 0),
    ) -> Tensor:
        kind, start = combiner
        return self.reduce_tuples(
            shape, over, lambda *given: [compute(*given)], [start], partial(binary_step, kind)
        )[0]

    def reduce_tuples(
        self,
        shape: Shape,
        over: Iterable[Extent],
        compute: Callable[[Body, Index, Index], Sequence[Scalar]],
        starts: Sequence[Number],
        step: Step,
    ) -> list[Tensor]:
        """With nothing to reduce over, the results are the terms."""
        body = Body(self)
        at, along = (
            tuple(map(body.add_axis, shape)),
            tuple(body.add_axis(n, "reduce ") for n in over),
        )
        terms = compute(body, at, along)
        dtypes = [term.dtype for term in terms]
        combine = self._combine(starts, dtypes, step) if any(x != 0 for x in along) else ""
        return self._stage(body, terms, combine, at, Tensor("", shape, dtypes[0]))

    def scan(self, x: Tensor, dim: int, combiner: tuple[str | Step, Number]) -> Tensor:
        if dim not in x.dims:
            return x
        axis, (kind, start) = x.dims.index(dim), combiner
        step = partial(binary_step, kind) if isinstance(kind, str) else kind
        combine = self._combine([start], [x.dtype], step)
        return self._define(f"refold.scan ({x.name} : {x.type}) axis {axis} {combine}", x)

    def scatter(self, x: Tensor, indices: Tensor, values: Tensor, kind: str | None) -> Tensor:
        """Combines `values` into the rows of `x`, or with no `kind` replaces those."""
        axis = len(indices.shape) - 1
        dest, indices, values = (self.keep(tensor, [axis]) for tensor in (x, indices, values))
        combine = combine_region([x.dtype], partial(binary_step, kind)) if kind else ""
        result = self._define(
            f"refold.scatter {values.name} into {dest.name}[{indices.name} : {indices.type}] : "
            f"{values.type} into {dest.type} {combine}",
            dest,
        )
        return result if dest is x else self.move(result, x.shape, tuple)

    def concatenate(self, pieces: Sequence[Tensor], dim: int, shape: Shape) -> Tensor:
        pieces, result = [self.keep(x, [dim]) for x in pieces], Tensor("", shape, pieces[0].dtype)
        names, types = names_of(pieces), types_of(pieces)
        op = f"tensor.concat dim({result.dims.index(dim)}) {names} : ({types}) -> {result.type}"
        return self._define(op, result)

    def reshape(self, x: Tensor, shape: Shape) -> Tensor:
        """Merges runs of dimensions, and then splits them."""
        result = Tensor(x.name, shape, x.dtype)
        old, new = x.extents, result.extents
        runs = match_runs(old, new)
        before = tuple(math.prod(old[n] for n in run) for run, _ in runs)
        after = tuple(math.prod(new[n] for n in run) for _, run in runs)
        if len(runs) < len(old):
            merged, groups = Tensor("", before, x.dtype), [list(run) for run, _ in runs]
            op = f"tensor.collapse_shape {x.name} {groups} : {x.type} into {merged.type}"
            x = self._define(op, merged)
        # A guard may hold a product of symbols equal to a number.
        if old and (equal := Tensor("", after, x.dtype)).type != x.type:
            x = self._define(f"tensor.cast {x.name} : {x.type} to {equal.type}", equal)
        if len(runs) < len(new):
            groups, sizes = [list(run) for _, run in runs], ", ".join(map(self.mixed, new))
            op = f"tensor.expand_shape {x.name} {groups} output_shape [{sizes}]"
            x = self._define(f"{op} : {x.type} into {result.type}", result)
        return replace(result, name=x.name)
