"""Writes a Python function on arrays as MLIR loops, in the manner of a C front end.

An annotation gives each argument's type, as in `x: "8x?xf32"` or `n: "int"`. Run by Python on f32
arrays, the same function is the oracle, bit for bit.
"""

import ast
import inspect
import itertools
import struct
import textwrap
from typing import NamedTuple

import numpy as np

inf = np.float32("inf")
exp, sqrt, fmax, maximum, f32 = np.exp, np.sqrt, np.fmax, np.maximum, np.float32


def local(*shape):
    """A buffer that nothing has written."""
    return np.full(shape, np.nan, np.float32)


def div(a, b):
    """C's division."""
    return int(a / b)


def rem(a, b):
    return a - div(a, b) * b


class Style(NamedTuple):
    affine: bool
    integer: str
    on_stack: bool
    """Whether float variables are allocas, and not values that loops carry."""


STYLES = {
    "affine": Style(affine=True, integer="index", on_stack=False),
    "scf": Style(affine=False, integer="index", on_stack=True),
    "i32": Style(affine=False, integer="i32", on_stack=False),
}

OPERATORS = {ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "div"}
COMPARISONS = {
    ast.Lt: ("slt", "olt"),
    ast.LtE: ("sle", "ole"),
    ast.Gt: ("sgt", "ogt"),
    ast.GtE: ("sge", "oge"),
    ast.Eq: ("eq", "oeq"),
    ast.NotEq: ("ne", "une"),
}
FUNCTIONS = {
    "exp": "math.exp",
    "sqrt": "math.sqrt",
    "fmax": "arith.maxnumf",
    "maximum": "arith.maximumf",
    "max": "arith.maxsi",
    "min": "arith.minsi",
    "div": "arith.divsi",
    "rem": "arith.remsi",
}


class Value(NamedTuple):
    name: str
    type: str

    @property
    def element(self):
        return self.type.removeprefix("memref<").removesuffix(">").split("x")[-1]


def names(values):
    return ", ".join(value.name for value in values)


def types(values):
    return ", ".join(value.type for value in values)


class Writer:
    def __init__(self, style):
        self.style, self.lines, self.numbers = style, [], itertools.count()
        self.scope, self.cells, self.dims, self.symbols = {}, {}, set(), set()

    def fresh(self, type):
        return Value(f"%v{next(self.numbers)}", type)

    def emit(self, text, type):
        value = self.fresh(type)
        self.lines.append(f"{value.name} = {text}")
        return value

    def cast(self, value, type):
        if value.type == type:
            return value
        return self.emit(f"arith.index_cast {value.name} : {value.type} to {type}", type)

    def constant(self, number):
        if isinstance(number, int):
            return self.emit(f"arith.constant {number} : {self.style.integer}", self.style.integer)
        return self.emit(f"arith.constant 0x{struct.pack('>f', number).hex()} : f32", "f32")

    def linear(self, node, operands):
        """An affine expression that calls its operands d0, s0, d1 and so on, or None."""
        match node:
            case ast.Constant(int(number)):
                return str(number)
            case ast.Name(name) if name in self.dims | self.symbols:
                kind = "d" if name in self.dims else "s"
                operands[kind].append(self.scope[name])
                return f"{kind}{len(operands[kind]) - 1}"
            case ast.BinOp(left, op, right) if not isinstance(op, ast.Mult) or ast.Constant in (
                type(left),
                type(right),
            ):
                sides = self.linear(left, operands), self.linear(right, operands)
                sign = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*"}[type(op)]
                return f"({sides[0]} {sign} {sides[1]})" if all(sides) else None
        return None

    def affine_map(self, nodes):
        """A map with its operands, or None."""
        operands = {"d": [], "s": []}
        results = [self.linear(node, operands) for node in nodes]
        if not self.style.affine or not all(results):
            return None
        dims, symbols = (", ".join(f"{k}{n}" for n in range(len(operands[k]))) for k in "ds")
        return (
            f"affine_map<({dims})[{symbols}] -> ({', '.join(results)})>"
            f"({names(operands['d'])})[{names(operands['s'])}]"
        )

    def element(self, node):
        """The dialect that can access it, and the rest of that op."""
        array = self.scope[node.value.id]
        subscripts = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
        maps = [self.affine_map([subscript]) for subscript in subscripts]
        if all(maps):
            indices = [self.emit(f"affine.apply {map}", "index") for map in maps]
        else:
            indices = [self.cast(self.value(subscript), "index") for subscript in subscripts]
        return "affine" if all(maps) else "memref", f"{array.name}[{names(indices)}] : {array.type}"

    def choose(self, test, first, second):
        """Evaluates only the arm that is chosen."""
        condition, start = self.value(test), len(self.lines)
        for arm, end in ((first, "} else {"), (second, "}")):
            value = self.value(arm)
            self.lines += [f"scf.yield {value.name} : {value.type}", end]
        result = self.fresh(value.type)
        self.lines.insert(start, f"{result.name} = scf.if {condition.name} -> {value.type} {{")
        return result

    def compare(self, left, op, right):
        a, b = self.value(left), self.value(right)
        kind, predicate = "if"[a.type == "f32"], COMPARISONS[type(op)][a.type == "f32"]
        return self.emit(f"arith.cmp{kind} {predicate}, {a.name}, {b.name} : {a.type}", "i1")

    def value(self, node):
        match node:
            case ast.Constant(number):
                return self.constant(number)
            case ast.UnaryOp(ast.USub(), operand):
                return self.constant(-float(ast.unparse(operand)))
            case ast.Name(name) if name in self.cells:
                return self.emit(f"memref.load {self.cells[name].name}[] : memref<f32>", "f32")
            case ast.Name(name):
                return self.scope[name]
            case ast.Subscript(ast.Attribute(ast.Name(name), "shape"), ast.Constant(dim)):
                array, position = self.scope[name], self.cast(self.constant(dim), "index")
                size = self.emit(f"memref.dim {names([array, position])} : {array.type}", "index")
                return self.cast(size, self.style.integer)
            case ast.Subscript(ast.Name(name)):
                dialect, rest = self.element(node)
                value = self.emit(f"{dialect}.load {rest}", self.scope[name].element)
                return value if value.type == "f32" else self.cast(value, self.style.integer)
            case ast.BinOp(left, op, right):
                a, b = self.value(left), self.value(right)
                name = f"arith.{OPERATORS[type(op)]}{'if'[a.type == 'f32']}"
                return self.emit(f"{name} {a.name}, {b.name} : {a.type}", a.type)
            case ast.Compare(left, [op], [right]):
                return self.compare(left, op, right)
            case ast.BoolOp(op, [first, *others]):
                result, name = self.value(first), "andi" if isinstance(op, ast.And) else "ori"
                for other in others:
                    pair = names([result, self.value(other)])
                    result = self.emit(f"arith.{name} {pair} : i1", "i1")
                return result
            case ast.IfExp(test, first, second):
                return self.choose(test, first, second)
            case ast.Call(ast.Name("f32"), [operand]):
                whole = self.cast(self.value(operand), "i32")
                return self.emit(f"arith.sitofp {whole.name} : i32 to f32", "f32")
            case ast.Call(ast.Name("local"), shape):
                dynamic = [size for size in shape if not isinstance(size, ast.Constant)]
                sizes = [self.cast(self.value(size), "index") for size in dynamic]
                text = "".join("?x" if size in dynamic else f"{size.value}x" for size in shape)
                buffer = f"memref<{text}f32>"
                return self.emit(f"memref.alloca({names(sizes)}) : {buffer}", buffer)
            case ast.Call(ast.Name(name), arguments):
                values = [self.value(argument) for argument in arguments]
                scalar = values[0].type
                return self.emit(f"{FUNCTIONS[name]} {names(values)} : {scalar}", scalar)
        raise NotImplementedError(ast.unparse(node))

    def assign(self, target, value):
        if isinstance(target, ast.Subscript):
            value = self.cast(value, self.scope[target.value.id].element)
            dialect, rest = self.element(target)
            self.lines.append(f"{dialect}.store {value.name}, {rest}")
        elif self.style.on_stack and value.type == "f32":
            if target.id not in self.cells:
                cell = self.cells[target.id] = self.fresh("memref<f32>")
                self.lines.insert(0, f"{cell.name} = memref.alloca() : memref<f32>")
            self.lines.append(
                f"memref.store {value.name}, {self.cells[target.id].name}[] : memref<f32>"
            )
        else:
            self.scope[target.id] = value
            if value.type == "index" and not self.dims:
                self.symbols.add(target.id)

    def changed(self, node):
        """The variables from outside that `node` assigns to."""
        stores = (
            n.id
            for n in ast.walk(node)
            if isinstance(getattr(n, "ctx", 0), ast.Store) and isinstance(n, ast.Name)
        )
        return sorted(set(stores) & set(self.scope))

    def region(self, body, carried, bound, dialect):
        outer, self.scope = self.scope, self.scope | bound
        self.block(body)
        values = [self.scope[name] for name in carried]
        self.lines.append(f"{dialect}.yield {names(values)} : {types(values)}" if values else "")
        self.scope = outer

    def results(self, carried):
        values = [self.fresh(self.scope[name].type) for name in carried]
        return dict(zip(carried, values, strict=True)), f"{names(values)} = " if values else ""

    def loop(self, node):
        limits = node.iter.args
        lower, upper = limits[:2] if len(limits) > 1 else (ast.Constant(0), limits[0])
        step = limits[2] if len(limits) > 2 else ast.Constant(1)
        maps = [self.affine_map(b.args if isinstance(b, ast.Call) else [b]) for b in (lower, upper)]
        carried, index = self.changed(node), self.fresh(self.style.integer)
        (inside, _), (after, prefix) = self.results(carried), self.results(carried)
        pairs = ", ".join(f"{inside[name].name} = {self.scope[name].name}" for name in carried)
        suffix = f"iter_args({pairs}) -> ({types(after.values())})" if carried else ""
        dialect, dims = "affine" if all(maps) else "scf", self.dims
        if all(maps):
            bounds = f"max {maps[0]} to min {maps[1]} step {step.value}"
            self.dims = dims | {node.target.id}
        else:
            bounds = "{} to {} step {}".format(*(self.value(n).name for n in (lower, upper, step)))
            suffix += f" : {index.type}"
            self.dims = dims | {"no symbol is defined in a loop"}
        self.lines.append(f"{prefix}{dialect}.for {index.name} = {bounds} {suffix} {{")
        self.region(node.body, carried, inside | {node.target.id: index}, dialect)
        self.lines.append("}")
        self.scope, self.dims = self.scope | after, dims

    def branch(self, node):
        condition, carried = self.value(node.test), self.changed(node)
        after, prefix = self.results(carried)
        self.lines.append(f"{prefix}scf.if {condition.name} -> ({types(after.values())}) {{")
        for body, end in ((node.body, "} else {"), (node.orelse, "}")):
            self.region(body, carried, {}, "scf")
            self.lines.append(end)
        self.scope = self.scope | after

    def block(self, body):
        for node in body:
            match node:
                case ast.For():
                    self.loop(node)
                case ast.If():
                    self.branch(node)
                case ast.Assign([target], value):
                    self.assign(target, self.value(value))
                case ast.AugAssign(target, op, value):
                    self.assign(target, self.value(ast.BinOp(target, op, value)))


def write(function, style="affine"):
    """The MLIR of a Python function, or of its source."""
    source = function if isinstance(function, str) else inspect.getsource(function)
    (tree,) = ast.parse(textwrap.dedent(source)).body
    writer = Writer(STYLES[style])
    for argument in tree.args.args:
        text = argument.annotation.value
        type = {"int": writer.style.integer, "f32": "f32"}.get(text, f"memref<{text}>")
        writer.scope[argument.arg] = Value(f"%{argument.arg}", type)
        if type == "index":
            writer.symbols.add(argument.arg)
    arguments = ", ".join(f"{value.name}: {value.type}" for value in writer.scope.values())
    writer.block(tree.body)
    return "\n".join([f"func.func @{tree.name}({arguments}) {{", *writer.lines, "return", "}\n"])
