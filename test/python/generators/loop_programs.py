"""Seeded loop programs over buffers that may alias. None traps or leaves its bounds."""

import random
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

EXTENT = 24
LARGEST_N = 5
VIEW = f"memref<{EXTENT}xi32, strided<[1], offset: ?>>"
FLOATS = f"memref<{EXTENT}xf32>"
SIGNATURE = f"({VIEW}, {VIEW}, {FLOATS}, index, i32) -> i32"
SHARED = f"memref.global @shared : memref<{EXTENT}xi32> = dense<0>"

INTEGERS = [0, 1, 2, 3, 4, 7, 8, 16, -2, -3, -4, -8, 255, 2**31 - 1, -(2**31)]
DIVISIONS = ["divsi", "remsi", "divui", "remui", "floordivsi", "ceildivsi"]
PREDICATES = ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "uge"]


@dataclass(frozen=True)
class Index:
    name: str
    least: int
    most: int
    is_affine: bool


@dataclass(frozen=True)
class Buffer:
    name: str
    type: str
    extent: int = EXTENT
    element: str = "i32"
    is_constant: bool = False


@dataclass
class Scope:
    """What the next statement may use."""

    values: dict = field(default_factory=lambda: {"i32": [], "f32": []})
    indices: list = field(default_factory=list)
    buffers: list = field(default_factory=list)
    n_is_positive: bool = False
    depth: int = 0

    def inner(self):
        values = {type: list(names) for type, names in self.values.items()}
        return Scope(values, [*self.indices], [*self.buffers], self.n_is_positive, self.depth + 1)


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.name = f"p{seed}"
        self.lines, self.count = [], 0
        self.scope = Scope()

    # Values

    def fresh(self):
        self.count += 1
        return f"%v{self.count}"

    def emit(self, text):
        self.lines.append("  " * (self.scope.depth + 1) + text)

    def let(self, text):
        name = self.fresh()
        self.emit(f"{name} = {text}")
        return name

    def define(self, text, type="i32"):
        name = self.let(text)
        self.scope.values[type].append(name)
        return name

    def chance(self, share):
        return self.random.random() < share

    def recent(self, items):
        return items[-1 - min(int(self.random.expovariate(0.6)), len(items) - 1)]

    def constant(self, value, type="i32"):
        return self.let(f"arith.constant {value} : {type}")

    def value(self, type="i32"):
        if self.scope.values[type] and self.chance(0.85):
            return self.recent(self.scope.values[type])
        choices = INTEGERS if type == "i32" else ["0.0", "-0.0", "1.0", "2.0", "0.3", "-4.0"]
        return self.constant(self.random.choice(choices), type)

    def buffer(self, element=None, writes=False):
        return self.recent(
            [
                buffer
                for buffer in self.scope.buffers
                if element in (None, buffer.element) and not (writes and buffer.is_constant)
            ]
        )

    def subscript(self, extent):
        """Returns `factor`, `index` and `offset`, whose combination stays below `extent`."""
        index = self.recent(self.scope.indices)
        factor = self.random.choice([0, 1, 1, 1, 1, 1, -1, 2])
        if abs(factor) * (index.most - index.least) >= extent:
            factor = 0
        least, most = sorted([factor * index.least, factor * index.most])
        return factor, index, self.random.randint(-least, min(extent - 1 - most, 2 - least))

    def position(self, extent, subscript=None):
        factor, index, offset = subscript or self.subscript(extent)
        if factor == 0:
            return self.constant(offset, "index")
        name = index.name
        if factor != 1:
            name = self.let(f"arith.muli {name}, {self.constant(factor, 'index')} : index")
        if offset:
            name = self.let(f"arith.addi {name}, {self.constant(offset, 'index')} : index")
        return name

    def place(self, buffer, subscript=None):
        """Returns a dialect, and its spelling of one element."""
        factor, index, offset = subscript = subscript or self.subscript(buffer.extent)
        if index.is_affine and self.chance(0.6):
            return "affine", f"{buffer.name}[{index.name} * {factor} + {offset}] : {buffer.type}"
        return "memref", f"{buffer.name}[{self.position(buffer.extent, subscript)}] : {buffer.type}"

    def condition(self):
        predicate = self.random.choice(PREDICATES)
        if self.chance(0.1):
            return self.let(f"arith.constant {self.random.choice(['true', 'false'])}")
        if self.chance(0.4):
            return self.let(f"arith.cmpi {predicate}, {self.value()}, {self.value()} : i32")
        index = self.recent(self.scope.indices)
        bound = self.constant(self.random.randint(index.least - 1, index.most + 1), "index")
        bound = self.random.choice([bound, bound, "%n"])
        return self.let(f"arith.cmpi {predicate}, {index.name}, {bound} : index")

    # Statements without regions

    def arithmetic(self):
        op = self.random.choice(["addi", "addi", "subi", "muli", "andi", "xori", "maxsi"])
        self.define(f"arith.{op} {self.value()}, {self.value()} : i32")

    def division(self):
        if self.scope.n_is_positive and self.chance(0.6):
            left, right = self.random.choice([self.value(), "%x"]), "%d"
        else:
            left, right = self.value(), self.constant(self.random.choice(INTEGERS[1:]))
        self.define(f"arith.{self.random.choice([*DIVISIONS, 'muli'])} {left}, {right} : i32")

    def index_as_value(self):
        index = self.recent(self.scope.indices)
        name, divisor = index.name, self.random.choice([2, 3, 4])
        if self.chance(0.5):
            op = self.random.choice(DIVISIONS)
            name = self.let(f"arith.{op} {name}, {self.constant(divisor, 'index')} : index")
        elif index.is_affine and self.chance(0.5):
            op = self.random.choice(["mod", "floordiv", "ceildiv"])
            name = self.let(f"affine.apply affine_map<(d) -> ((d - 3) {op} {divisor})>({name})")
        self.define(f"arith.index_cast {name} : index to i32")

    def float_arithmetic(self):
        self.define(f"arith.sitofp {self.value()} : i32 to f32", "f32")
        op = self.random.choice(["addf", "subf", "mulf", "divf"])
        self.define(f"arith.{op} {self.value('f32')}, {self.value('f32')} : f32", "f32")

    def load(self):
        buffer = self.buffer()
        self.define("{}.load {}".format(*self.place(buffer)), buffer.element)

    def store(self):
        buffer = self.buffer(writes=True)
        dialect, place = self.place(buffer)
        self.emit(f"{dialect}.store {self.value(buffer.element)}, {place}")

    def update(self):
        """A load and a store of one element, with or without something between them."""
        buffer = self.buffer("i32", writes=True)
        dialect, place = self.place(buffer)
        value = self.define(f"{dialect}.load {place}")
        if self.chance(0.3):
            self.store()
        if self.chance(0.8):
            value = self.define(f"arith.addi {value}, {self.value()} : i32")
        self.emit(f"{dialect}.store {value}, {place}")

    def vector_copy(self):
        source, target = self.buffer("i32"), self.buffer("i32", writes=True)
        width = self.random.choice([2, 4])
        at, to = (self.position(buffer.extent - width + 1) for buffer in (source, target))
        type = f"vector<{width}xi32>"
        lanes = self.let(f"vector.load {source.name}[{at}] : {source.type}, {type}")
        self.emit(f"vector.store {lanes}, {target.name}[{to}] : {target.type}, {type}")

    def atomic(self):
        buffer, value = self.buffer("i32", writes=True), self.value()
        place = f"{buffer.name}[{self.position(buffer.extent)}]"
        if self.chance(0.6):
            kind = self.random.choice(["addi", "andi", "maxs", "ori", "assign"])
            self.define(f"memref.atomic_rmw {kind} {value}, {place} : (i32, {buffer.type}) -> i32")
            return
        old, new = self.fresh(), self.fresh()
        # Upstream cannot lower a body that folds to a constant, as a maximum may.
        op = self.random.choice(["addi", "subi", "xori"])
        self.define(
            f"memref.generic_atomic_rmw {place} : {buffer.type} {{ ^bb0({old}: i32): "
            f"{new} = arith.{op} {old}, {value} : i32 memref.atomic_yield {new} : i32 }}"
        )

    def view(self):
        source = self.buffer("i32")
        extent = self.random.randint(min(8, source.extent), source.extent)
        offset = self.random.randint(0, min(2, source.extent - extent))
        loose = f"memref<{source.extent}xi32, strided<[1], offset: ?>>"
        name = self.let(f"memref.cast {source.name} : {source.type} to {loose}")
        type = f"memref<{extent}xi32, strided<[1], offset: ?>>"
        name = self.let(f"memref.subview {name}[{offset}] [{extent}] [1] : {loose} to {type}")
        self.scope.buffers.append(replace(source, name=name, type=type, extent=extent))

    def either(self):
        name = self.let(f"arith.select {self.condition()}, %a, %b : {VIEW}")
        self.scope.buffers.append(Buffer(name, VIEW))

    def get_global(self):
        type, is_constant = f"memref<{EXTENT}xi32>", self.chance(0.5)
        name = self.let(
            f"memref.get_global @{self.name + '_table' if is_constant else 'shared'} : {type}"
        )
        self.scope.buffers.append(Buffer(name, type, is_constant=is_constant))

    def allocate(self):
        type = f"memref<{EXTENT}xi32>"
        buffer = Buffer(
            self.let(f"memref.{self.random.choice(['alloc', 'alloca'])}() : {type}"), type
        )
        source = self.buffer("i32")
        if source.extent == EXTENT and self.chance(0.3):
            self.emit(f"memref.copy {source.name}, {buffer.name} : {source.type} to {type}")
        else:
            self.loop((0, EXTENT, 1), lambda: self.fill(buffer))
        self.scope.buffers.append(buffer)
        if self.chance(0.5):
            self.loop((0, EXTENT, 1), lambda: self.consume(buffer))

    def fill(self, buffer):
        index = self.scope.indices[-1]
        self.random.choice([self.load, self.index_as_value])()
        dialect, place = self.place(buffer, (1, index, 0))
        self.emit(f"{dialect}.store {self.value()}, {place}")

    def consume(self, buffer):
        subscript = (1, self.scope.indices[-1], 0) if self.chance(0.8) else None
        self.define("{}.load {}".format(*self.place(buffer, subscript)))
        self.random.choice([self.arithmetic, self.update, self.store])()

    def call(self):
        kind = self.random.choice(["step", "forward", "repeat", "exits", "apply"])
        value, buffer = self.value(), self.random.choice(["%a", "%b"])
        step, callee = f"({VIEW}, i32) -> i32", f"@{self.name}_{kind}"
        if kind == "repeat":
            count = self.random.choice(["%n", self.constant(2, "index")])
            self.define(
                f"func.call {callee}({buffer}, {value}, {count}) : ({VIEW}, i32, index) -> i32"
            )
        elif kind == "exits":
            pair = self.let(f"vector.from_elements {value}, {self.value()} : vector<2xi32>")
            self.define(f"func.call {callee}({pair}) : (vector<2xi32>) -> i32")
        elif kind == "apply":
            given = self.let(f"func.constant @{self.name}_step : {step}")
            self.define(
                f"func.call {callee}({given}, {buffer}, {value}) : ({step}, {VIEW}, i32) -> i32"
            )
        else:
            self.define(f"func.call {callee}({buffer}, {value}) : {step}")

    # Statements with regions

    @contextmanager
    def region(self):
        outer, self.scope = self.scope, self.scope.inner()
        yield
        self.scope = outer

    def bounds(self):
        """The upper bound is a number or an Index."""
        lower, step = self.random.choice([0, 0, 0, 1, 2, -3]), self.random.choice([1, 1, 1, 2, 3])
        if self.chance(0.4):
            return lower, self.recent(self.scope.indices), step
        return lower, lower + self.random.choice([-1, 0, 1, 2, 4, 5, 8, 13, 19]), step

    def loop(self, bounds=None, body=None, is_affine=None):
        lower, upper, step = bounds or self.bounds()
        is_affine = self.chance(0.5) if is_affine is None else is_affine
        if isinstance(upper, Index):
            most, end, is_affine = upper.most, upper.name, is_affine and upper.is_affine
        else:
            most, end = upper, str(upper) if is_affine else self.constant(upper, "index")
        index = Index(self.fresh(), lower, max(lower, most - 1), is_affine)
        if is_affine:
            end = f"affine_map<(d) -> (d)>({end})" if isinstance(upper, Index) else end
            head = f"affine.for {index.name} = {lower} to {end} step {step}"
        else:
            start, stride = self.constant(lower, "index"), self.constant(step, "index")
            head = f"scf.for {index.name} = {start} to {end} step {stride}"
        carried = [self.fresh() for _ in range(self.random.choice([0, 0, 1, 2]))]
        results, types = [self.fresh() for _ in carried], ", ".join(["i32"] * len(carried))
        if carried:
            inits = ", ".join(f"{name} = {self.value()}" for name in carried)
            head = f"{', '.join(results)} = {head} iter_args({inits}) -> ({types})"
        self.emit(head + " {")
        with self.region():
            self.scope.indices.append(index)
            self.scope.values["i32"] += carried
            self.scope.n_is_positive |= lower >= 0 and getattr(upper, "name", "") == "%n"
            (body or self.random.choice([self.block, self.block, self.branch, self.map]))()
            if carried:
                values = ", ".join(self.value() for _ in carried)
                self.emit(f"{'affine' if is_affine else 'scf'}.yield {values} : {types}")
        self.emit("}")
        self.scope.values["i32"] += results

    def map(self):
        for statement in (self.load, self.arithmetic, self.store):
            statement()

    def twin_loops(self):
        bounds, is_affine = self.bounds(), self.chance(0.5)
        for _ in range(self.random.choice([2, 3])):
            self.loop(bounds, self.random.choice([self.map, self.update, self.block]), is_affine)

    def while_loop(self):
        at, total, result = self.fresh(), self.fresh(), self.fresh()
        zero, one, value = self.constant(0, "index"), self.constant(1, "index"), self.value()
        self.emit(
            f"{result}:2 = scf.while ({at} = {zero}, {total} = {value}) : (index, i32) -> (index, i32) {{"
        )
        more = self.let(f"arith.cmpi slt, {at}, %n : index")
        self.emit(f"scf.condition({more}) {at}, {total} : index, i32")
        self.emit(f"}} do {{ ^bb0({at}: index, {total}: i32):")
        with self.region():
            self.scope.indices.append(Index(at, 0, LARGEST_N - 1, False))
            self.scope.values["i32"].append(total)
            self.scope.n_is_positive = True
            self.block()
            after = self.let(f"arith.addi {at}, {one} : index")
            self.emit(f"scf.yield {after}, {self.value()} : index, i32")
        self.emit("}")
        self.scope.values["i32"].append(f"{result}#1")

    def branch(self):
        """The arms may start and end alike."""
        index, guards_n = self.recent(self.scope.indices), self.chance(0.15)
        if guards_n:
            dialect, test = "scf", self.let(f"arith.cmpi ne, %d, {self.constant(0)} : i32")
        elif index.is_affine and self.chance(0.3):
            bound = self.random.randint(index.least - 1, index.most + 1)
            relation = self.random.choice([">=", "<=", "=="])
            dialect, test = "affine", f"affine_set<(d) : (d {relation} {bound})>({index.name})"
        else:
            dialect, test = "scf", self.condition()
        result, alike = self.chance(0.3) and self.fresh(), self.chance(0.5)
        self.emit(
            f"{result} = {dialect}.if {test} -> i32 {{" if result else f"{dialect}.if {test} {{"
        )
        first, last = self.random.random(), self.random.random()
        for arm in range(2 if result or self.chance(0.5) else 1):
            if arm:
                self.emit("} else {")
            with self.region():
                if alike:
                    self.replay(first)
                with self.region():
                    self.scope.n_is_positive |= guards_n and arm == 0
                    self.random.choice([self.block, self.block, self.store, self.branch_or_store])()
                if alike:
                    self.replay(last)
                if result:
                    self.emit(f"{dialect}.yield {self.value()} : i32")
        self.emit("}")
        if result:
            self.scope.values["i32"].append(result)

    def branch_or_store(self):
        (self.branch if self.scope.depth < 6 else self.store)()

    def nested_branches(self):
        """The inner test may be safe only under the outer one."""
        self.emit(f"scf.if {self.let(f'arith.cmpi ne, %d, {self.constant(0)} : i32')} {{")
        with self.region():
            self.scope.n_is_positive = True
            self.random.choice([self.arithmetic, self.arithmetic, self.division, self.load])()
            self.emit(f"scf.if {self.condition()} {{")
            with self.region():
                self.update()
            self.emit("}")
        self.emit("}")

    def replay(self, seed):
        """Emits the same statement for the same seed."""
        outer, self.random = self.random, random.Random(seed)
        self.random.choice([self.load, self.store, self.update, self.division, self.atomic])()
        self.random = outer

    def group(self):
        """Upstream cannot lower an alloca_scope that holds a loop or a branch."""
        result, is_scope = self.fresh(), self.chance(0.3)
        self.emit(
            f"{result} = {'memref.alloca_scope' if is_scope else 'scf.execute_region'} -> i32 {{"
        )
        with self.region():
            (self.map if is_scope else self.random.choice([self.block, self.group]))()
            self.emit(
                f"{'memref.alloca_scope.return' if is_scope else 'scf.yield'} {self.value()} : i32"
            )
        self.emit("}")
        self.scope.values["i32"].append(result)

    def block(self, most=4):
        weights = {
            self.arithmetic: 4, self.division: 3, self.index_as_value: 2, self.float_arithmetic: 1,
            self.load: 6, self.store: 7, self.update: 3, self.vector_copy: 1.5, self.atomic: 1,
            self.view: 2, self.either: 0.4, self.get_global: 1.5, self.call: 1.5,
        }  # fmt: skip
        nesting = {
            self.loop: 8, self.twin_loops: 3, self.branch: 6, self.allocate: 2, self.group: 1.5,
            self.while_loop: 0.7, self.nested_branches: 1.5,
        }  # fmt: skip
        for statement, weight in nesting.items():
            weights[statement] = weight / 2.5**self.scope.depth * (self.scope.depth < 4)
        count = self.random.randint(most // 2, most)
        for statement in self.random.choices(list(weights), list(weights.values()), k=count):
            statement()

    def program(self):
        self.scope.values["i32"] += ["%d", "%x"]
        self.scope.indices.append(Index("%n", 0, LARGEST_N, True))
        self.scope.buffers += [
            Buffer("%f", FLOATS, element="f32"),
            Buffer("%b", VIEW),
            Buffer("%a", VIEW),
        ]
        self.block(most=8)
        result = self.scope.values["i32"][0]
        for value in self.scope.values["i32"][-4:]:
            result = self.let(
                f"arith.addi {self.let(f'arith.muli {result}, %x : i32')}, {value} : i32"
            )
        table = [self.random.choice(INTEGERS) for _ in range(EXTENT)]
        body = "\n".join(self.lines)
        return f"""{SHARED}
memref.global "private" constant @{self.name}_table : memref<{EXTENT}xi32> = dense<{table}>
{helpers(self.name)}
func.func @{self.name}(%a: {VIEW}, %b: {VIEW}, %f: {FLOATS}, %n: index, %x: i32) -> i32 {{
  %d = arith.index_cast %n : index to i32
{body}
  return {result} : i32
}}
"""


def helpers(name):
    step = f"({VIEW}, i32) -> i32"
    return f"""
func.func private @{name}_step(%m: {VIEW}, %v: i32) -> i32 {{
  %old = affine.load %m[1] : {VIEW}
  %new = arith.subi %v, %old : i32
  affine.store %new, %m[2] : {VIEW}
  return %new : i32
}}
func.func private @{name}_forward(%m: {VIEW}, %v: i32) -> i32 {{
  %r = call @{name}_step(%m, %v) : {step}
  return %r : i32
}}
func.func private @{name}_apply(%g: {step}, %m: {VIEW}, %v: i32) -> i32 {{
  %r = func.call_indirect %g(%m, %v) : {step}
  %s = arith.xori %r, %v : i32
  return %s : i32
}}
func.func private @{name}_repeat(%m: {VIEW}, %v: i32, %n: index) -> i32 {{
  %one = arith.constant 1 : index
  %done = arith.cmpi slt, %n, %one : index
  cf.cond_br %done, ^exit, ^again
^exit:
  return %v : i32
^again:
  %old = memref.load %m[%n] : {VIEW}
  memref.store %v, %m[%n] : {VIEW}
  %left = arith.subi %n, %one : index
  %r = call @{name}_repeat(%m, %old, %left) : ({VIEW}, i32, index) -> i32
  return %r : i32
}}
func.func private @{name}_exits(%pair: vector<2xi32>) -> i32 {{
  %u = vector.extract %pair[0] : i32 from vector<2xi32>
  %v = vector.extract %pair[1] : i32 from vector<2xi32>
  %less = arith.cmpi slt, %u, %v : i32
  cf.cond_br %less, ^first, ^second
^first:
  return %u : i32
^second:
  %w = arith.subi %u, %v : i32
  return %w : i32
}}"""


def generate(seed):
    """A module whose public function `@p<seed>` has `SIGNATURE`, and takes n up to LARGEST_N."""
    return Generator(seed).program()
