"""Spells a formula as linalg on tensors, in one of many ways that mean the same."""

import random
from typing import NamedTuple

import numpy as np

from .graph import COMPARISONS, DTYPES, FLOATS, Axis, Linear, union

SPELLINGS = ["commute", "transpose", "fuse", "broadcast", "keepdims", "named", "merge", "split"]

FLOAT_OPS = {
    **{op: f"arith.{op}f" for op in ("add", "sub", "mul", "div", "neg", "maxnum", "minnum")},
    **{op: f"math.{op}" for op in ("exp", "exp2", "log", "sqrt", "rsqrt", "tanh", "erf", "floor")},
    **{"max": "arith.maximumf", "min": "arith.minimumf", "abs": "math.absf", "pow": "math.powf"},
}
INTEGER_OPS = {
    **{op: f"arith.{op}i" for op in ("add", "sub", "mul", "and", "or", "xor")},
    **{op: f"arith.{op}si" for op in ("max", "min", "div", "rem")},
    "abs": "math.absi",
}
COMMUTATIVE = {"add", "mul", "max", "min", "maxnum", "minnum", "and", "or", "xor"}
STORED = {"input", "reduce", "spread", "concat"}


class Tensor(NamedTuple):
    name: str
    layout: tuple
    """The axes in order. None stands for an axis of extent 1 that is kept."""
    element: str

    @property
    def type(self):
        sizes = ("1" if not a else "?" if a.dynamic else str(a.sizes[0]) for a in self.layout)
        return f"tensor<{'x'.join([*sizes, self.element])}>"

    @property
    def is_empty(self):
        """MLIR then allows no slice of it."""
        return any(axis and not any(axis.sizes) for axis in self.layout)

    def __str__(self):
        return f"{self.name} : {self.type}"


def identity(combiner, type):
    if combiner.startswith(("max", "min")):
        limits = (
            (-np.inf, np.inf)
            if type in FLOATS
            else (np.iinfo(DTYPES[type]).min, np.iinfo(DTYPES[type]).max)
        )
        return limits[combiner.startswith("min")]
    return {"mul": 1, "and": -1}.get(combiner, 0)


def literal(value, type):
    if type == "i1":
        return str(bool(value)).lower()
    if type not in FLOATS:
        return str(int(value))
    value = np.asarray(value, DTYPES[type])
    return f"{float(value):.16e}" if np.isfinite(value) else hex(value.view(f"u{value.itemsize}"))


def listed(items):
    return ", ".join(map(str, items))


class Writer:
    def __init__(self, formula, spellings=(), seed=0):
        self.spellings, self.seed = spellings, seed
        self.lines, self.count, self.known = [], 0, {}
        self.arguments = [
            Tensor(f"%{node.detail.name}", node.axes, node.type) for node in formula.inputs
        ]
        self.stored = {tensor.name: tensor for tensor in self.arguments}
        results = [
            self.transpose(self.store(node, layout), layout)
            for node, layout in zip(formula.results, formula.layouts, strict=True)
        ]
        types = listed(result.type for result in results)
        self.lines.append(f"return {listed(result.name for result in results)} : {types}")
        body = "".join(f"  {line}\n" for line in self.lines)
        self.text = f"func.func @formula({listed(self.arguments)}) -> ({types}) {{\n{body}}}\n"

    def dice(self, *about):
        """A node keeps its spelling while the rest of the formula shrinks."""
        words = (
            f"{it.op} {sorted(a.name for a in it.axes)} {[arg.op for arg in it.args]}"
            if hasattr(it, "op")
            else it
            for it in about
        )
        return random.Random(f"{self.seed} {listed(words)}")

    def spells(self, way, *about):
        return way in self.spellings and self.dice(way, *about).random() < 0.5

    def order(self, axes, *about):
        if not self.spells("transpose", *about):
            return tuple(axes)
        return tuple(self.dice(*about).sample(axes, len(axes)))

    def emit(self, text, lines=None):
        self.count += 1
        (self.lines if lines is None else lines).append(f"%{self.count} = {text}")
        return f"%{self.count}"

    def once(self, text):
        if text not in self.known:
            self.known[text] = self.emit(text)
        return self.known[text]

    def number(self, value, type="index"):
        suffix = "" if type == "i1" else f" : {type}"
        return self.once(f"arith.constant {literal(value, type)}{suffix}")

    def extent(self, axis):
        """Any argument that has the axis may give its extent."""
        sources = [
            f"tensor.dim {tensor.name}, {self.number(position)} : {tensor.type}"
            for tensor in self.arguments
            for position, other in enumerate(tensor.layout)
            if other.root == axis.root
        ]
        if sources:
            other = self.spells("commute", self.count)
            return self.once(self.dice(self.count).choice(sources) if other else sources[0])
        source, plus, over = axis.root.origin
        total = self.once(f"arith.addi {self.extent(source)}, {self.number(plus)} : index")
        return self.once(f"arith.divui {total}, {self.number(over)} : index")

    def sizes(self, layout):
        return listed(1 if not a else self.extent(a) if a.dynamic else a.sizes[0] for a in layout)

    def make(self, text, layout, element):
        """`text` has `{}` in the place of its result's type."""
        result = Tensor("", tuple(layout), element)
        return result._replace(name=self.emit(text.replace("{}", result.type)))

    def empty(self, layout, element):
        sizes = listed(self.extent(axis) for axis in layout if axis and axis.dynamic)
        return self.make(f"tensor.empty({sizes}) : {{}}", layout, element)

    def fill(self, value, layout, element):
        scalar, out = self.number(value, element), self.empty(layout, element)
        return self.make(f"linalg.fill ins({scalar} : {element}) outs({out}) -> {{}}", *out[1:])

    def transpose(self, tensor, layout):
        if tensor.layout == tuple(layout):
            return tensor
        out, order = self.empty(layout, tensor.element), [tensor.layout.index(a) for a in layout]
        text = f"linalg.transpose ins({tensor}) outs({out}) permutation = {order}"
        return self.make(text, *out[1:])

    def broadcast(self, tensor, layout):
        tensor = self.transpose(tensor, [axis for axis in layout if axis in tensor.layout])
        added = [n for n, axis in enumerate(layout) if axis not in tensor.layout]
        if not added:
            return tensor
        out = self.empty(layout, tensor.element)
        text = f"linalg.broadcast ins({tensor}) outs({out}) dimensions = {added}"
        return self.make(text, *out[1:])

    @staticmethod
    def groups(rank, first):
        """The reassociation of `rank` axes that joins `first` with the next."""
        return [[n, n + 1] if n == first else [n] for n in range(rank) if n != first + 1]

    def expand(self, tensor, axis, parts):
        if axis not in tensor.layout:
            return tensor
        n = tensor.layout.index(axis)
        layout = (*tensor.layout[:n], *parts, *tensor.layout[n + 1 :])
        text = f"tensor.expand_shape {tensor.name} {self.groups(len(layout), n)} output_shape [{self.sizes(layout)}] : {tensor.type} into {{}}"
        return self.make(text, layout, tensor.element)

    def collapse(self, tensor, parts, axis):
        if parts[0] not in tensor.layout:
            return tensor
        rest = [a for a in tensor.layout if a != parts[1]]
        n = rest.index(parts[0])
        tensor = self.transpose(tensor, (*rest[:n], *parts, *rest[n + 1 :]))
        text = f"tensor.collapse_shape {tensor.name} {self.groups(len(rest) + 1, n)} : {tensor.type} into {{}}"
        return self.make(text, (*rest[:n], axis, *rest[n + 1 :]), tensor.element)

    def pad(self, tensor, indices, fill):
        low, high = ([getattr(indices[a], side) for a in tensor.layout] for side in ("low", "high"))
        if not any(low + high):
            return tensor
        value, arguments = self.number(fill, tensor.element), range(len(low))
        region = f"^bb0({listed(f'%p{n}: index' for n in arguments)}): tensor.yield {value} : {tensor.element}"
        layout = [
            a.derived(a.name, x + y) for a, x, y in zip(tensor.layout, low, high, strict=True)
        ]
        text = (
            f"tensor.pad {tensor.name} low{low} high{high} {{ {region} }} : {tensor.type} to {{}}"
        )
        return self.make(text, layout, tensor.element)

    def slice(self, tensor, place):
        layout = union(index.terms for index in place)
        is_whole = [axis.sizes for axis in layout] == [axis.sizes for axis in tensor.layout]
        if is_whole and not any(index.low + index.high for index in place):
            return tensor._replace(layout=layout)
        if tensor._replace(layout=layout).is_empty:
            return self.empty(layout, tensor.element)
        offsets = [index.offset for index in place]
        text = f"tensor.extract_slice {tensor.name}{offsets} [{self.sizes(layout)}] {[1] * len(place)} : {tensor.type} to {{}}"
        return self.make(text, layout, tensor.element)

    def store(self, node, layout=None):
        """The tensor that holds `node`, which gets `layout` if it is new."""
        if node.op == "input":
            return self.stored[f"%{node.detail.name}"]
        if node not in self.stored:
            self.stored[node] = self.compute(node, self.order(layout or node.axes, node))
        return self.stored[node]

    def compute(self, node, layout):
        if node.op == "table":
            values = node.detail.astype(object if node.type == "i1" else np.float64)
            nested = np.frompyfunc(lambda value: literal(value, node.type), 1, 1)(values)
            text = str(np.asarray(nested).tolist()).replace("'", "") if values.size else ""
            tensor = Tensor("", node.axes, node.type)
            return tensor._replace(name=self.once(f"arith.constant dense<{text}> : {tensor.type}"))
        if node.op == "spread":
            return self.spread(node)
        if node.op == "concat":
            return self.concat(node, layout)
        if node.op != "reduce":
            body = Body(self, node, layout)
            return body.finish(body.compute(node), self.empty(layout, node.type))

        combiner, axes = node.detail
        if len(node.args) == 1:
            out = self.fill(identity(combiner, node.type), layout, node.type)
        elif node.args[1].op == "table" and not node.args[1].axes:
            out = self.fill(node.args[1].detail, layout, node.type)
        else:
            out = self.broadcast(self.store(node.args[1]), layout)
        body = Body(self, node, self.order((*layout, *axes), node, "loops"))
        term = body.operand(node.args[0], node)
        if combiner.endswith("_by_comparison"):
            better = body.scalar("gt" if "max" in combiner else "lt", [term, "%out"], node.type)
            return body.finish(body.scalar("select", [better, term, "%out"], node.type), out)
        return body.finish(body.scalar(combiner, ["%out", term], node.type), out)

    def concat(self, node, layout):
        parts, whole = node.detail
        pieces = [
            self.transpose(self.store(arg), [part if axis == whole else axis for axis in layout])
            for arg, part in zip(node.args, parts, strict=True)
        ]
        names, types = listed(x.name for x in pieces), listed(x.type for x in pieces)
        text = f"tensor.concat dim({layout.index(whole)}) {names} : ({types}) -> {{}}"
        return self.make(text, layout, node.type)

    def spread(self, node):
        axis, wider = node.detail
        source = self.store(node.args[0])
        out = self.fill(0, [wider if a == axis else a for a in source.layout], node.type)
        if out.is_empty:
            return out
        step = (wider.sizes[0] - 1) // (axis.sizes[0] - 1)
        steps = [step if a == axis else 1 for a in source.layout]
        text = f"tensor.insert_slice {source.name} into {out.name}{[0] * len(steps)} [{self.sizes(source.layout)}] {steps} : {source.type} into {{}}"
        return self.make(text, *out[1:])


class Body:
    """One linalg op."""

    def __init__(self, writer, root, loops):
        self.writer, self.root, self.loops = writer, root, list(loops)
        self.lines, self.values = [], {}
        self.operands = []
        """Tensors, each with its `Linear` indices, or with None if its axes are the loops'."""
        self.indexed = set()

    def emit(self, text):
        return self.writer.emit(text, self.lines)

    def read(self, tensor, indices=None):
        self.operands.append((tensor, indices))
        return f"%in{len(self.operands) - 1}"

    def operand(self, node, user):
        if node not in self.values:
            self.values[node] = self.fetch(node, user)
        return self.values[node]

    def fetch(self, node, user):
        writer = self.writer
        if node.op == "table" and not node.axes:
            if writer.spells("broadcast", node, user):
                return self.read(writer.fill(node.detail, self.loops, node.type))
            return writer.number(node.detail, node.type)
        inlined = node.op in ("view", "extent") or (node.op == "mul" and node.detail == "inlined")
        if inlined or (node.op not in STORED | {"table"} and writer.spells("fuse", node, user)):
            return self.compute(node)
        tensor = writer.store(node)
        if user.op != "mul" and writer.spells("broadcast", node, user):
            tensor = writer.broadcast(tensor, self.loops)
        if writer.spells("transpose", node, user):
            tensor = writer.transpose(tensor, writer.order(tensor.layout, node, user, "read"))
        if tensor.layout and node.op == "reduce" and writer.spells("keepdims", node):
            tensor = writer.expand(tensor, tensor.layout[-1], (tensor.layout[-1], None))
        return self.read(tensor)

    def position(self, axis):
        self.indexed.add(axis)
        return self.emit(f"linalg.index <{axis.name}> : index")

    def compute(self, node):
        writer = self.writer
        if node.op == "index":
            return self.emit(f"arith.index_cast {self.position(node.axes[0])} : index to i32")
        if node.op == "extent":
            return writer.once(f"arith.index_cast {writer.extent(node.detail)} : index to i32")
        if node.op == "view":
            (indices, fill), tensor = node.detail, writer.store(node.args[0])
            place, tensor = [indices[a] for a in tensor.layout], writer.pad(tensor, indices, fill)
            if all(list(index.terms.values()) == [1] for index in place):
                return self.read(writer.slice(tensor, place))
            return self.read(tensor, place)
        if node.op == "gather":
            tensor, label = writer.store(node.args[0]), self.operand(node.args[1], node)
            label = self.emit(f"arith.index_cast {label} : {node.args[1].type} to index")
            place = listed([label if a == node.detail else self.position(a) for a in tensor.layout])
            return self.emit(f"tensor.extract {tensor.name}[{place}] : {tensor.type}")
        operands = [self.operand(arg, node) for arg in node.args]
        if node.op == "broadcast":
            return operands[0]
        if node.op == "cast":
            return self.cast(operands[0], node.args[0].type, node.type)
        return self.scalar(node.op, operands, node.args[-1].type)

    def cast(self, value, source, target):
        widens = np.dtype(DTYPES[source]).itemsize < np.dtype(DTYPES[target]).itemsize
        if {source, target} == {"f16", "bf16"}:
            return self.cast(self.cast(value, source, "f32"), "f32", target)
        if source in FLOATS:
            op = "extf" if widens else "truncf"
        elif source == "i1":
            op = "uitofp" if target in FLOATS else "extui"
        else:
            op = "sitofp" if target in FLOATS else "extsi" if widens else "trunci"
        return self.emit(f"arith.{op} {value} : {source} to {target}")

    def scalar(self, op, operands, type):
        about = (op,) if op in COMPARISONS else (op, self.root)
        if self.writer.spells("commute", *about):
            if op in COMMUTATIVE or op in COMPARISONS:
                op, operands = COMPARISONS.get(op, op), operands[::-1]
            elif op == "select":
                true = self.writer.number(True, "i1")
                operands = [self.emit(f"arith.xori {operands[0]}, {true} : i1"), *operands[:0:-1]]
        if op == "select":
            name = "arith.select"
        elif op in COMPARISONS and type in FLOATS:
            name = f"arith.cmpf {'u' if op == 'ne' else 'o'}{op},"
        elif op in COMPARISONS:
            name = f"arith.cmpi {'' if op in ('eq', 'ne') else 's'}{op},"
        else:
            name = (FLOAT_OPS if type in FLOATS else INTEGER_OPS)[op]
        return self.emit(f"{name} {listed(operands)} : {type}")

    def finish(self, value, out):
        """Emits the op, perhaps between reshapes that merge two loops or split one."""
        writer = self.writer
        fixed = self.indexed | set(union(i.terms for _, at in self.operands for i in at or ()))
        free = [a for a in self.loops if a not in fixed and not a.dynamic and a.sizes[0]]
        tensors = [out, *(tensor for tensor, at in self.operands if at is None)]
        # Upstream folds the reshape of a constant, which loses the pattern of a mask.
        if any(None in t.layout or t.name in writer.known.values() for t in tensors):
            free = []
        pairs = [
            (a, b)
            for n, a in enumerate(free)
            for b in free[n + 1 :]
            if all((a in tensor.layout) == (b in tensor.layout) for tensor in tensors)
        ]
        even = [axis for axis in free if axis.sizes[0] % 2 == 0]
        if pairs and writer.spells("merge", self.root):
            parts = writer.dice(self.root).choice(pairs)
            whole = Axis("merged", (parts[0].sizes[0] * parts[1].sizes[0],))
            self.loops = [whole if a == parts[0] else a for a in self.loops if a != parts[1]]
            out = self.reshaped(lambda tensor: writer.collapse(tensor, parts, whole), out)
            return writer.expand(self.op(value, out), whole, parts)
        if even and writer.spells("split", self.root):
            whole = writer.dice(self.root).choice(even)
            parts = Axis("outer", (whole.sizes[0] // 2,)), Axis("inner", (2,))
            self.loops = [part for a in self.loops for part in (parts if a == whole else [a])]
            out = self.reshaped(lambda tensor: writer.expand(tensor, whole, parts), out)
            return writer.collapse(self.op(value, out), parts, whole)
        return self.op(value, out)

    def reshaped(self, reshape, out):
        self.operands = [(t, at) if at else (reshape(t), None) for t, at in self.operands]
        return reshape(out)

    def op(self, value, out):
        def plain(tensor):
            return [Linear({axis: 1} if axis else {}) for axis in tensor.layout]

        def affine(indices):
            sums = (
                " + ".join([*(f"{a.name} * {c}" for a, c in i.terms.items()), str(i.offset)])
                for i in indices
            )
            text = listed(sums).replace(" * 1 ", " ").replace(" + 0", "")
            return f"affine_map<({listed(axis.name for axis in self.loops)}) -> ({text})>"

        # linalg takes each extent from an operand that the loop indexes alone.
        tensors = [tensor for tensor, _ in self.operands]
        maps = [at or plain(tensor) for tensor, at in self.operands]
        alone = [index[:2] for indices in [*maps, plain(out)] for index in indices]
        if missing := [axis for axis in self.loops if ({axis: 1}, 0) not in alone]:
            tensors.append(self.writer.empty(missing, "f32"))
            maps.append(plain(tensors[-1]))

        body = " ".join([*self.lines, f"linalg.yield {value} : {out.element}"])
        for position, axis in enumerate(self.loops):
            body = body.replace(f"<{axis.name}>", str(position))
        arguments = [f"%in{n}: {tensor.element}" for n, tensor in enumerate(tensors)]
        arguments = listed([*arguments, f"%out: {out.element}"])
        ins = f"ins({listed(t.name for t in tensors)} : {listed(t.type for t in tensors)}) "
        kept = tuple(axis for axis in self.loops if axis in out.layout)
        if (
            [plain(tensor) for tensor in tensors] == maps == [[Linear({a: 1}) for a in self.loops]]
            and kept == out.layout != tuple(self.loops)
            and not self.indexed
            and self.writer.spells("named", self.root)
        ):
            folded = [n for n, axis in enumerate(self.loops) if axis not in kept]
            text = (
                f"linalg.reduce {ins}outs({out}) dimensions = {folded} ({arguments}) {{ {body} }}"
            )
            return self.writer.make(text, *out[1:])
        kinds = listed('"parallel"' if axis in kept else '"reduction"' for axis in self.loops)
        traits = f"indexing_maps = [{listed(map(affine, [*maps, plain(out)]))}], iterator_types = [{kinds}]"
        text = f"linalg.generic {{{traits}}} {ins if tensors else ''}outs({out})\n    {{ ^bb0({arguments}): {body} }} -> {{}}"
        return self.writer.make(text, *out[1:])
