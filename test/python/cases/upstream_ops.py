"""A use of each op and attribute of `arith`, `math` and `vector`, with what NumPy makes of it."""

import math
from collections.abc import Callable
from typing import NamedTuple

import ml_dtypes
import numpy as np


class Use(NamedTuple):
    """Lines that define %r from %x, %y and %z.

    In a use of an elementwise op `T` is the type of those, and `T(i1)` is the same with elements
    of i1.
    """

    text: str
    oracle: Callable
    result: str = "T"
    """The type of %r. An elementwise op gives only its element type."""


def unary(op, oracle, result="T"):
    return Use(f"%r = {op} %x : T", lambda x, y, z: oracle(x), result)


def binary(op, oracle, flags="", result="T"):
    return Use(f"%r = {op} %x, %y {flags} : T", lambda x, y, z: oracle(x, y), result)


def cast(op, to, oracle):
    return Use(f"%r = {op} %x : T to T({to})", lambda x, y, z: oracle(x), to)


def comparison(op, predicate, oracle):
    return binary(f"{op} {predicate},", oracle, result="i1")


# Elementwise ops on floats. The oracles get f64, unless they are in TYPED_FLOAT_USES.


def lifted(function):
    return np.vectorize(function, otypes=[float])


def round_away(x):
    return np.copysign(np.floor(np.abs(x) + 0.5), x)


def saturated(x, dtype):
    least, most = np.iinfo(dtype).min, np.iinfo(dtype).max
    whole = [0 if v != v else int(min(max(v, least), most)) for v in x.ravel().tolist()]
    return np.array(whole, dtype).reshape(x.shape)


def is_unordered(x, y):
    return np.isnan(x) | np.isnan(y)


ORDERS = {"eq": np.equal, "gt": np.greater, "ge": np.greater_equal}
ORDERS |= {"lt": np.less, "le": np.less_equal, "ne": np.not_equal}
FUNCTIONS = (
    "cbrt ceil cos cosh exp exp2 expm1 floor log log10 log1p log2 sin sinh sqrt tan tanh trunc"
)
INVERSES = "acos acosh asin asinh atan atanh"
FAST_MATH = "none reassoc nsz arcp contract afn"

FLOAT_USES = [
    binary("arith.addf", np.add),
    binary("arith.subf", np.subtract),
    binary("arith.mulf", np.multiply),
    binary("arith.divf", np.divide),
    binary("arith.remf", np.fmod),
    binary("arith.maximumf", np.maximum),
    binary("arith.minimumf", np.minimum),
    binary("arith.maxnumf", np.fmax),
    binary("arith.minnumf", np.fmin),
    unary("arith.negf", np.negative),
    *(binary("arith.mulf", np.multiply, f"fastmath<{flag}>") for flag in FAST_MATH.split()),
    *(
        comparison("arith.cmpf", f"o{name}", lambda x, y, f=f: f(x, y) & ~is_unordered(x, y))
        for name, f in ORDERS.items()
    ),
    *(
        comparison("arith.cmpf", f"u{name}", lambda x, y, f=f: f(x, y) | is_unordered(x, y))
        for name, f in ORDERS.items()
    ),
    comparison("arith.cmpf", "uno", is_unordered),
    comparison("arith.cmpf", "ord", lambda x, y: ~is_unordered(x, y)),
    comparison("arith.cmpf", "true", lambda x, y: np.ones(x.shape, bool)),
    comparison("arith.cmpf", "false", lambda x, y: np.zeros(x.shape, bool)),
    Use(
        "%c = arith.cmpf olt, %x, %y : T\n%r = arith.select %c, %y, %z : T(i1), T",
        lambda x, y, z: np.where(x < y, y, z),
    ),
    *(
        cast(f"arith.fpto{sign}i", f"i{bits}", lambda x, d=f"{kind}{bits}": saturated(x, d))
        for sign, kind in (("s", "int"), ("u", "uint"))
        for bits in (8, 16, 32, 64)
    ),
    *(unary(f"math.{name}", getattr(np, name)) for name in FUNCTIONS.split()),
    *(unary(f"math.{name}", getattr(np, f"arc{name[1:]}")) for name in INVERSES.split()),
    unary("math.absf", np.abs),
    unary("math.erf", lifted(math.erf)),
    unary("math.erfc", lifted(math.erfc)),
    unary("math.rsqrt", lambda x: 1 / np.sqrt(x)),
    unary("math.round", round_away),
    unary("math.roundeven", np.rint),
    unary("math.isnan", np.isnan, "i1"),
    unary("math.isinf", np.isinf, "i1"),
    unary("math.isfinite", np.isfinite, "i1"),
    binary("math.atan2", np.arctan2),
    binary("math.copysign", np.copysign),
    binary("math.powf", np.power),
    Use("%r = math.fma %x, %y, %z : T", lambda x, y, z: x * y + z),
    Use(
        "%top = math.absf %z : T\n%low = arith.negf %top : T\n"
        "%r = math.clampf %x to [%low, %top] : T",
        lambda x, y, z: np.clip(x, -abs(z), abs(z)),
    ),
    Use("%r, %c = math.sincos %x : T", lambda x, y, z: np.sin(x)),
    Use("%s, %r = math.sincos %x : T", lambda x, y, z: np.cos(x)),
    *(
        Use(
            f"%n = arith.fptosi %z : T to T({whole})\n%r = math.fpowi %x, %n : T, T({whole})",
            lambda x, y, z: x ** np.trunc(z),
        )
        for whole in ("i8", "i32", "i64")
    ),
]


def rounded(x, dtype, mode):
    """`x` is f64. NumPy rounds only to the nearest, so this chooses between two neighbours."""
    near = x.astype(dtype)
    below = np.where(near > x, np.nextafter(near, dtype(-np.inf)), near).astype(float)
    above = np.where(near < x, np.nextafter(near, dtype(np.inf)), near).astype(float)
    is_tie = (above - x == x - below) & np.isfinite(x)
    return {
        "to_nearest_even": near.astype(float),
        "downward": below,
        "upward": above,
        "toward_zero": np.where(x < 0, above, below),
        "to_nearest_away": np.where(is_tie, np.where(x < 0, below, above), near.astype(float)),
    }[mode]


FLOATS = {"f64": np.float64, "f32": np.float32, "f16": np.float16, "bf16": ml_dtypes.bfloat16}
ROUNDING_MODES = "to_nearest_even", "downward", "upward", "toward_zero", "to_nearest_away"


def exact_float_uses(element):
    """These depend on the type of the floats, and their results have no error."""
    dtype, info = FLOATS[element], ml_dtypes.finfo(FLOATS[element])
    yield unary("math.isnormal", lambda x: np.isfinite(x) & (abs(x) >= float(info.tiny)), "i1")
    yield cast(
        "arith.bitcast", f"i{info.bits}", lambda x: x.astype(dtype).view(f"i{info.bits // 8}")
    )
    for to, other in FLOATS.items():
        if ml_dtypes.finfo(other).bits > info.bits:
            yield cast("arith.extf", to, lambda x: x)
        elif ml_dtypes.finfo(other).bits < info.bits:
            for mode in ROUNDING_MODES:
                text = f"%r = arith.truncf %x {mode} : T to T({to})"
                yield Use(text, lambda x, y, z, d=other, m=mode: rounded(x, d, m), to)


# Elementwise ops on integers. The oracles get Python's, and a result wraps. %y is neither 0 nor
# -1, and %z is from 0 to 7.


def integer_uses(bits):
    def u(x):
        return x % 2**bits

    def quotient(x, y):
        return abs(x) // abs(y) * (1 if (x < 0) == (y < 0) else -1)

    def by_z(op, oracle, flags=""):
        return Use(f"%r = {op} %x, %z {flags} : T", lambda x, y, z: oracle(x, z))

    for op, oracle in {
        "addi": lambda x, y: x + y,
        "subi": lambda x, y: x - y,
        "muli": lambda x, y: x * y,
        "andi": lambda x, y: x & y,
        "ori": lambda x, y: x | y,
        "xori": lambda x, y: x ^ y,
        "divsi": quotient,
        "remsi": lambda x, y: x - y * quotient(x, y),
        "divui": lambda x, y: u(x) // u(y),
        "remui": lambda x, y: u(x) % u(y),
        "floordivsi": lambda x, y: x // y,
        "ceildivsi": lambda x, y: -(-x // y),
        "ceildivui": lambda x, y: -(-u(x) // u(y)),
        "maxsi": max,
        "minsi": min,
        "maxui": lambda x, y: max(u(x), u(y)),
        "minui": lambda x, y: min(u(x), u(y)),
    }.items():
        yield binary(f"arith.{op}", oracle)
    yield by_z("arith.shli", lambda x, z: x << z)
    yield by_z("arith.shrsi", lambda x, z: x >> z)
    yield by_z("arith.shrui", lambda x, z: u(x) >> z)
    yield by_z("math.ipowi", lambda x, z: x**z)
    for name, f in ORDERS.items():
        for sign in [""] if name in ("eq", "ne") else "su":
            of = u if sign == "u" else int
            yield comparison(
                "arith.cmpi", sign + name, lambda x, y, f=f, of=of: f(of(x), of(y), dtype=object)
            )

    for flags in "nsw", "nuw", "nsw, nuw":
        yield Use(f"%r = arith.muli %z, %z overflow<{flags}> : T", lambda x, y, z: z * z)
    for op in "divsi", "divui":
        yield Use(f"%r = arith.{op} %y, %y exact : T", lambda x, y, z: 1)
    for op in "shrsi", "shrui":
        text = f"%zero = arith.subi %z, %z : T\n%r = arith.{op} %x, %zero exact : T"
        yield Use(text, lambda x, y, z: x)

    yield Use("%r, %c = arith.addui_extended %x, %y : T, T(i1)", lambda x, y, z: x + y)
    text = "%s, %r = arith.addui_extended %x, %y : T, T(i1)"
    yield Use(text, lambda x, y, z: (u(x) + u(y)) >> bits, "i1")
    for op, of in ("mulsi", int), ("mului", u):
        text = f"%low, %r = arith.{op}_extended %x, %y : T"
        yield Use(text, lambda x, y, z, of=of: of(x) * of(y) >> bits)

    yield unary("math.absi", abs)
    yield unary("math.ctlz", lambda x: bits - u(x).bit_length())
    yield unary("math.cttz", lambda x: (x & -x).bit_length() - 1 if x else bits)
    yield unary("math.ctpop", lambda x: u(x).bit_count())
    for to in FLOATS:
        yield cast("arith.sitofp", to, float)
        yield cast("arith.uitofp", to, lambda x: float(u(x)))
    for op, of in ("index_cast", int), ("index_castui", u):
        text = f"%i = arith.{op} %x : T to T(index)\n%r = arith.{op} %i : T(index) to T(i64)"
        yield Use(text, lambda x, y, z, of=of: of(x), "i64")
    yield cast("arith.trunci", "i1", lambda x: x & 1)
    if bits < 64:
        yield cast("arith.extsi", "i64", int)
        yield cast("arith.extui", "i64", u)
    if bits > 8:
        yield Use("%r = arith.trunci %z overflow<nsw, nuw> : T to T(i8)", lambda x, y, z: z, "i8")


# Ops on vectors. `E` is the element type, and `V` is vector<4x6xE>. Beside %x, %y and %z there are:

VECTOR_PRELUDE = """
%row = vector.extract %x[1] : vector<6xE> from V
%other = vector.extract %y[2] : vector<6xE> from V
%column = vector.extract_strided_slice %row {offsets = [2], sizes = [4], strides = [1]} : vector<6xE> to vector<4xE>
%one = vector.extract %z[0, 0] : E from V
%some = arith.constant dense<[true, false, true, true, false, true]> : vector<6xi1>
%corner = vector.create_mask %c3, %two : vector<4x6xi1>
%places = arith.constant dense<[3, 99, 0, 1, -99, 4]> : vector<6xi32>
"""
# %two is an argument, and so not known. %tensor holds x, as does %memory, which is a use's own.

SOME = np.array([1, 0, 1, 1, 0, 1], bool)
CORNER = np.outer(np.arange(4) < 3, np.arange(6) < 2)
MEMORY = "memref<4x6xE>"
LOAD_ALL = f"\n%r = vector.load %memory[%c0, %c0] : {MEMORY}, V"


def vector(shape, text, oracle):
    return Use(text, oracle, f"vector<{shape}xE>" if shape else "E")


def updated(array, where, values):
    array = array.copy()
    array[where] = values
    return array


def store(text, oracle):
    return vector("4x6", text + LOAD_ALL, oracle)


def padded(x, z):
    return np.pad(x, (0, 6), constant_values=z[0, 0])


def contraction(kind, maps, iterators, operands, types):
    maps = ", ".join(f"affine_map<({maps[0]}) -> ({indices})>" for indices in maps[1:])
    iterators = ", ".join({"p": '"parallel"', "r": '"reduction"'}[c] for c in iterators)
    attributes = f"indexing_maps = [{maps}], iterator_types = [{iterators}]"
    return f"vector.contract {{{attributes}, kind = #vector.kind<{kind}>}} {operands} : {types}"


MOVES = [
    vector("6", "%r = vector.extract %x[%two] : vector<6xE> from V", lambda x, y, z: x[2]),
    vector("", "%r = vector.extract %x[1, %two] : E from V", lambda x, y, z: x[1, 2]),
    vector("", "%r = vector.extract %x[%two, %two] : E from V", lambda x, y, z: x[2, 2]),
    vector(
        "4x6",
        "%r = vector.insert %row, %y[3] : vector<6xE> into V",
        lambda x, y, z: updated(y, 3, x[1]),
    ),
    vector(
        "4x6",
        "%r = vector.insert %one, %y[%two, %two] : E into V",
        lambda x, y, z: updated(y, (2, 2), z[0, 0]),
    ),
    vector("4x6", "%r = vector.broadcast %row : vector<6xE> to V", lambda x, y, z: x[[1] * 4]),
    vector(
        "2x3",
        "%r = vector.broadcast %one : E to vector<2x3xE>",
        lambda x, y, z: np.full((2, 3), z[0, 0]),
    ),
    vector(
        "",
        "%v = vector.broadcast %one : E to vector<E>\n%r = vector.extract %v[] : E from vector<E>",
        lambda x, y, z: z[0, 0],
    ),
    vector("6x4", "%r = vector.transpose %x, [1, 0] : V to vector<6x4xE>", lambda x, y, z: x.T),
    vector(
        "3x8", "%r = vector.shape_cast %x : V to vector<3x8xE>", lambda x, y, z: x.reshape(3, 8)
    ),
    vector(
        "3x6", "%r = vector.shuffle %x, %y [5, 0, 7] : V, V", lambda x, y, z: np.r_[x, y][[5, 0, 7]]
    ),
    vector(
        "5",
        "%r = vector.shuffle %row, %column [9, 0, 6, 5, 5] : vector<6xE>, vector<4xE>",
        lambda x, y, z: x[1, [5, 0, 2, 5, 5]],
    ),
    vector(
        "4x12",
        "%r = vector.interleave %x, %y : V -> vector<4x12xE>",
        lambda x, y, z: np.stack([x, y], -1).reshape(4, 12),
    ),
    vector(
        "4x3", "%even, %r = vector.deinterleave %x : V -> vector<4x3xE>", lambda x, y, z: x[:, 1::2]
    ),
    vector(
        "3",
        "%r, %odd = vector.deinterleave %row : vector<6xE> -> vector<3xE>",
        lambda x, y, z: x[1, ::2],
    ),
    vector(
        "2x3",
        "%r = vector.extract_strided_slice %x {offsets = [1, 2], sizes = [2, 3], strides = [1, 1]} : V to vector<2x3xE>",
        lambda x, y, z: x[1:3, 2:5],
    ),
    vector(
        "4x6",
        "%r = vector.insert_strided_slice %column, %y {offsets = [3, 1], strides = [1]} : vector<4xE> into V",
        lambda x, y, z: updated(y, np.s_[3, 1:5], x[1, 2:]),
    ),
    vector(
        "2x2",
        "%e:24 = vector.to_elements %x : V\n"
        "%r = vector.from_elements %e#23, %one, %e#7, %e#0 : vector<2x2xE>",
        lambda x, y, z: np.array([[x[3, 5], z[0, 0]], [x[1, 1], x[0, 0]]]),
    ),
    vector(
        "4x6",
        "%r = arith.select %corner, %x, %y : vector<4x6xi1>, V",
        lambda x, y, z: np.where(CORNER, x, y),
    ),
    vector(
        "4x6",
        "%m = vector.constant_mask [3, 2] : vector<4x6xi1>\n"
        "%r = arith.select %m, %x, %y : vector<4x6xi1>, V",
        lambda x, y, z: np.where(CORNER, x, y),
    ),
    vector(
        "6",
        "%i = vector.step : vector<6xindex>\n"
        "%n = vector.broadcast %two : index to vector<6xindex>\n"
        "%m = arith.cmpi ult, %i, %n : vector<6xindex>\n"
        "%r = arith.select %m, %row, %other : vector<6xi1>, vector<6xE>",
        lambda x, y, z: np.r_[x[1, :2], y[2, 2:]],
    ),
    vector(
        "4x6",
        "%r = vector.mask %corner, %y { vector.yield %x : V } : vector<4x6xi1> -> V",
        lambda x, y, z: np.where(CORNER, x, y),
    ),
]

READ = "vector.transfer_read %memory"
WRITE = "vector.transfer_write"
SWAP = "permutation_map = affine_map<(i, j) -> (j, i)>"
GATHERED = f"{MEMORY}, vector<6xi32>, vector<6xi1>, vector<6xE>"
MASKED = f"{MEMORY}, vector<6xi1>, vector<6xE>"

ACCESSES = [
    vector(
        "4",
        f"%r = vector.load %memory[%two, %c1] : {MEMORY}, vector<4xE>",
        lambda x, y, z: x[2, 1:5],
    ),
    vector(
        "2x3",
        f"%r = vector.load %memory[%two, %c1] {{alignment = 1, nontemporal = true}} : {MEMORY}, vector<2x3xE>",
        lambda x, y, z: x[2:, 1:4],
    ),
    store(
        f"vector.store %row, %memory[%two, %c0] : {MEMORY}, vector<6xE>",
        lambda x, y, z: updated(x, 2, x[1]),
    ),
    store(f"vector.store %y, %memory[%c0, %c0] : {MEMORY}, V", lambda x, y, z: y),
    vector(
        "6",
        f"%r = vector.maskedload %memory[%two, %c0], %some, %other : {MASKED} into vector<6xE>",
        lambda x, y, z: np.where(SOME, x[2], y[2]),
    ),
    store(
        f"vector.maskedstore %memory[%two, %c0], %some, %other : {MASKED}",
        lambda x, y, z: updated(x, (2, SOME), y[2, SOME]),
    ),
    vector(
        "6",
        f"%r = vector.expandload %memory[%two, %c1], %some, %other : {MASKED} into vector<6xE>",
        lambda x, y, z: updated(y[2], SOME, x[2, 1:5]),
    ),
    store(
        f"vector.compressstore %memory[%two, %c1], %some, %other : {MASKED}",
        lambda x, y, z: updated(x, np.s_[2, 1:5], y[2, SOME]),
    ),
    *(
        vector(
            "6",
            f"%r = vector.gather {source}[%two, %c1] [%places], %some, %other : {types} into vector<6xE>",
            lambda x, y, z: updated(y[2], SOME, x[2, [4, 1, 2, 5]]),
        )
        for source, types in [
            ("%memory", GATHERED),
            ("%tensor", GATHERED.replace("memref", "tensor")),
        ]
    ),
    store(
        f"vector.scatter %memory[%two, %c1] [%places], %some, %other : {GATHERED}",
        lambda x, y, z: updated(x, (2, [4, 1, 2, 5]), y[2, SOME]),
    ),
    vector(
        "4x6", f"%r = {READ}[%two, %c1], %one : {MEMORY}, V", lambda x, y, z: padded(x, z)[2:6, 1:7]
    ),
    vector(
        "6",
        f"%r = {READ}[%two, %two], %one : {MEMORY}, vector<6xE>",
        lambda x, y, z: padded(x, z)[2, 2:8],
    ),
    vector(
        "6x4",
        f"%r = {READ}[%c0, %c0], %one, %corner {{in_bounds = [true, true], {SWAP}}} : {MEMORY}, vector<6x4xE>",
        lambda x, y, z: np.where(CORNER, x, z[0, 0]).T,
    ),
    vector(
        "3x4",
        f"%r = {READ}[%c1, %two], %one {{in_bounds = [true, false], "
        f"permutation_map = affine_map<(i, j) -> (0, i)>}} : {MEMORY}, vector<3x4xE>",
        lambda x, y, z: np.tile(padded(x, z)[1:5, 2], (3, 1)),
    ),
    vector(
        "4x6",
        f"%v = vector.mask %corner {{ {READ}[%c1, %c1], %one : {MEMORY}, V }} : vector<4x6xi1> -> V\n"
        "%r = arith.select %corner, %v, %y : vector<4x6xi1>, V",
        lambda x, y, z: np.where(CORNER, padded(x, z)[1:5, 1:7], y),
    ),
    store(
        f"{WRITE} %y, %memory[%two, %c1] : V, {MEMORY}",
        lambda x, y, z: updated(x, np.s_[2:, 1:], y[:2, :5]),
    ),
    store(
        f"{WRITE} %other, %memory[%two, %c1], %some : vector<6xE>, {MEMORY}",
        lambda x, y, z: updated(x, (2, [1, 3, 4]), y[2, [0, 2, 3]]),
    ),
    store(
        f"{WRITE} %y, %memory[%c0, %c0] {{{SWAP}}} : V, {MEMORY}",
        lambda x, y, z: updated(x, np.s_[:, :4], y.T[:4]),
    ),
    store(
        f"vector.mask %corner {{ {WRITE} %y, %memory[%c0, %c0] : V, {MEMORY} }} : vector<4x6xi1>",
        lambda x, y, z: np.where(CORNER, y, x),
    ),
    vector(
        "4x6",
        f"%t = {WRITE} %other, %tensor[%two, %c0] : vector<6xE>, tensor<4x6xE>\n"
        "%r = vector.transfer_read %t[%c0, %c0], %one : tensor<4x6xE>, V",
        lambda x, y, z: updated(x, 2, y[2]),
    ),
]


def unsigned(function):
    return lambda x, y: np.where(function(x % 2**32, y % 2**32) == x % 2**32, x, y)


SHARED_KINDS = {"add": np.add, "mul": np.multiply}
FLOAT_KINDS = SHARED_KINDS | {"minnumf": np.fmin, "maxnumf": np.fmax}
FLOAT_KINDS |= {"minimumf": np.minimum, "maximumf": np.maximum}
INTEGER_KINDS = SHARED_KINDS | {"minsi": np.minimum, "maxsi": np.maximum}
INTEGER_KINDS |= {"minui": unsigned(np.minimum), "maxui": unsigned(np.maximum)}
INTEGER_KINDS |= {"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor}


def combining_uses(kind, combine):
    def fold(start, terms):
        for term in terms:
            start = combine(start, term)
        return start

    def scanned(start, terms):
        return np.array([fold(start, terms[:n]) for n in range(len(terms) + 1)])

    reduction = f"vector.reduction <{kind}>, %row, %one : vector<6xE> into E"
    yield vector("", f"%r = {reduction}", lambda x, y, z: fold(z[0, 0], x[1]))
    text = f"%r = vector.mask %some {{ {reduction} }} : vector<6xi1> -> E"
    yield vector("", text, lambda x, y, z: fold(z[0, 0], x[1, SOME]))
    yield vector("", text.replace(", %one", ""), lambda x, y, z: fold(x[1, 0], x[1, SOME][1:]))
    text = f"%r = vector.multi_reduction <{kind}>, %y, %row [0] : V to vector<6xE>"
    yield vector("6", text, lambda x, y, z: fold(x[1], y))
    text = f"vector.multi_reduction <{kind}>, %y, %one [0, 1] : V to E"
    text = f"%r = vector.mask %corner {{ {text} }} : vector<4x6xi1> -> E"
    yield vector("", text, lambda x, y, z: fold(z[0, 0], y[CORNER]))
    text = f"%r, %last = vector.scan <{kind}>, %y, %row {{inclusive = %s, reduction_dim = 0}} : V, vector<6xE>"
    yield vector("4x6", text.replace("%s", "true"), lambda x, y, z: scanned(y[0], y[1:]))
    yield vector("4x6", text.replace("%s", "false"), lambda x, y, z: scanned(x[1], y[:3]))
    text = f"%r = vector.outerproduct %column, %other, %z {{kind = #vector.kind<{kind}>}} : vector<4xE>, vector<6xE>"
    yield vector("4x6", text, lambda x, y, z: combine(z, np.outer(x[1, 2:], y[2])))
    maps = "i, j", "i, j", "j", "i"
    text = contraction(kind, maps, "pr", "%y, %row, %column", "V, vector<6xE> into vector<4xE>")
    yield vector("4", f"%r = {text}", lambda x, y, z: fold(x[1, 2:], (y * x[1]).T))


DOT = contraction("add", ("i, j", "i, j", "i, j", ""), "rr", "%x, %y, %one", "V, V into E")
PRODUCTS = [
    vector("", f"%r = {DOT}", lambda x, y, z: z[0, 0] + (x * y).sum()),
    vector(
        "",
        f"%r = vector.mask %corner {{ {DOT} }} : vector<4x6xi1> -> E",
        lambda x, y, z: z[0, 0] + (x * y)[CORNER].sum(),
    ),
    vector(
        "4x4",
        "%start = vector.broadcast %one : E to vector<4x4xE>\n%r = "
        + contraction(
            "add",
            ("i, j, k", "i, k", "j, k", "i, j"),
            "ppr",
            "%x, %y, %start",
            "V, V into vector<4x4xE>",
        ),
        lambda x, y, z: z[0, 0] + x @ y.T,
    ),
]


def vector_uses(element):
    """The elements are small whole numbers, so that every result is exact."""
    if element == "i1":
        return MOVES + ACCESSES
    is_float = element in FLOATS
    kinds = FLOAT_KINDS if is_float else INTEGER_KINDS
    uses = [use for kind in kinds.items() for use in combining_uses(*kind)]
    if is_float:
        uses.append(vector("4x6", "%r = vector.fma %x, %y, %z : V", lambda x, y, z: x * y + z))
    dtype = np.dtype(FLOATS[element] if is_float else f"int{element[1:]}")
    bytes_type = f"vector<4x{6 * dtype.itemsize}xi8>"
    text = f"%r = vector.bitcast %x : V to {bytes_type}"
    uses.append(Use(text, lambda x, y, z: x.astype(dtype).view(np.int8), bytes_type))
    return MOVES + ACCESSES + PRODUCTS + uses


# Each defines an f32 %r from an f32 %x, a vector<4xf32> %v and a memref<4xf32> %memory.

SCALABLE = "%s = arith.constant dense<1.0> : vector<[4]xf32>\n"
FIRST = "\n%r = vector.extract %w[0] : f32 from vector<4xf32>"
REFUSED = {
    "arith.scaling_extf": "%h = arith.truncf %x : f32 to f16\n"
    "%r = arith.scaling_extf %h, %x : f16, f32 to f32",
    "arith.scaling_truncf": "%h = arith.scaling_truncf %x, %x : f32, f32 to f16\n"
    "%r = arith.extf %h : f16 to f32",
    "arith.truncf": "%h = arith.truncf %x : f32 to f6E2M3FN\n%r = arith.extf %h : f6E2M3FN to f32",
    "vector.print": "vector.print %v : vector<4xf32>\n%r = arith.negf %x : f32",
    "vector.vscale": "%n = vector.vscale\n%r = memref.load %memory[%n] : memref<4xf32>",
    "vector.scalable.insert": SCALABLE
    + "%t = vector.scalable.insert %v, %s[0] : vector<4xf32> into vector<[4]xf32>\n"
    "%r = vector.reduction <add>, %t : vector<[4]xf32> into f32",
    "vector.scalable.extract": "%s = vector.broadcast %x : f32 to vector<[4]xf32>\n"
    "%w = vector.scalable.extract %s[0] : vector<4xf32> from vector<[4]xf32>" + FIRST,
    "vector.type_cast": "%m = vector.type_cast %memory : memref<4xf32> to memref<vector<4xf32>>\n"
    "%w = memref.load %m[] : memref<vector<4xf32>>" + FIRST,
}
