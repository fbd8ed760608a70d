"""Composes a PyTorch function, as text.

    function = matrix, then one to three readers of it, each along one of its axes
    matrix   = source, then steps        steps keep the shape
    reader   = steps, then a fold        a fold takes the axis away

A matrix has the axes `i` and `j`, and perhaps a batch `b`. Its factors also have `d` or `e`. Each
decision is named for its place in this tree, so dropping one leaves the others as they were.
"""

import math
from dataclasses import dataclass, replace

SHORT = 5, 1, 2, 3, 7, 8, 9, 15, 16, 17, 31, 32, 33
"""Around a vector, the shortest scan that pays, and a chunk of linear attention."""
BLOCKS = 63, 64, 65, 127, 128, 129, 200, 255, 256, 257, 300, 511, 513
"""Around the blocks of a softmax whose scores are computed."""
STREAMED = 1023, 1024, 1025, 2048, 2049, 4100
"""Around the blocks of a softmax whose scores lie in memory."""
LONG = 20_000, 32_768, 70_001, 160_000
PAST_CACHES = 1_100_000, 4_200_000
LARGE = 300, 500, 513, 1023, 1025, 1025, 1100, 1100, 1100, 2048
"""For both axes, so that a matrix no longer fits in L2."""
DEPTHS = 4, 1, 3, 8, 16, 16, 17, 32, 40, 64


@dataclass(frozen=True)
class Value:
    text: str
    axes: str
    positive: bool = False

    def __str__(self):
        return self.text

    def dim(self, axis):
        return self.axes.index(axis) - len(self.axes)

    def without(self, axis):
        return self.axes.replace(axis, "")

    def over(self, axes):
        """The text of a view that broadcasts against a tensor with `axes`."""
        own = [axis for axis in axes if axis in self.axes]
        order = [self.axes.index(axis) for axis in own]
        text = self.text
        if order != sorted(order):
            text += ".T" if len(order) == 2 else f".permute({order})"
        index = [":" if axis in own else "None" for axis in axes[axes.index(own[0]) :]]
        return f"{text}[{', '.join(index)}]" if "None" in index else text


def across(axis):
    return "j" if axis == "i" else "i"


def repeated(weights):
    return [name for name, weight in weights.items() for _ in range(weight)]


def draw_sizes(choose):
    """Most matrices are small enough that running them costs less than compiling them."""
    lengths = {"short": SHORT, "blocks": BLOCKS, "streamed": STREAMED, "long": LONG, "large": LARGE}
    kind = choose("length", *["short"] * 3, *["blocks"] * 4, *["streamed"] * 2, "long", "large")
    j = choose("j", *lengths[kind])
    if kind == "long" and choose.one_in(30, "past the caches"):
        j = choose("longest j", *PAST_CACHES)
    room = 2**22 if kind == "large" else 2**17

    def fitting(name, sizes, room):
        return choose(name, *[n for n in sizes if n <= max(room, 3)])

    is_square = j * j <= room and choose("square", False, True, True)
    others = LARGE[:3] if kind == "large" else SHORT + BLOCKS + STREAMED[:3]
    i = j if is_square else fitting("i", others, room // j)
    b = 0 if kind == "large" else fitting("b", (0,) * 12 + (1, 2, 3, i), room // (i * j))
    if choose.one_in(3, "tall"):
        i, j = j, i
    depths = [n for n in (*DEPTHS, min(i, j, 64)) if n * max(i, j) <= 2**19 or n == 1]
    return {"b": b, "i": i, "j": j, "d": choose("d", *depths), "e": choose("e", *depths)}


class Function:
    def __init__(self, choose, lowest):
        self.choose, self.lowest, self.sizes = choose, lowest, draw_sizes(choose)
        self.batch = "b" * bool(self.sizes["b"])
        self.is_square = self.sizes["i"] == self.sizes["j"]
        self.is_large = self.elements("ij") > 2**17 and min(self.sizes["i"], self.sizes["j"]) > 3
        """If so it is mostly computed, and often read along both axes."""
        self.is_plain = not choose("any steps", False, True)
        """Most steps hide a pattern from the tier, so half of the functions do without them."""
        self.inputs = {}
        """The role of each, which is "data", "gate", "mask", or the axis that it has labels of."""
        self.lines, self.shared, self.has_masks = [], {}, False
        self.largest = 0
        """The elements of the largest tensor."""
        self.matrices = []
        """Those that a later step may read again."""

        self.first = self.source("source")
        matrix = self.steps("step", self.first, "j", 2)
        results = [self.reader("reader 0", matrix, "j")]
        if choose.one_in(2 if self.is_large else 6, "mirrored"):
            results.append(self.reader("reader 0", matrix, "i"))
        for n, odds in (1, 5), (2, 20):
            if choose.one_in(odds, f"reader {n}"):
                results.append(self.reader(f"reader {n}", matrix, choose(f"axis {n}", "j", "i")))
        self.lines.append(f"return {self.finish(results)}")

    def __str__(self):
        return "\n    ".join([f"def f({', '.join(map(str, self.inputs))}):", *self.lines])

    # Names.

    def let(self, text, axes, positive=False):
        value = Value(f"t{len(self.lines)}", axes, positive)
        self.lines.append(f"{value} = {text}")
        self.largest = max(self.largest, self.elements(axes))
        return value

    def input(self, axes, role="data"):
        value = Value(f"x{len(self.inputs)}", axes)
        self.inputs[value] = role
        return value

    def elements(self, axes):
        return math.prod(self.sizes[axis] for axis in axes)

    def once(self, key, make):
        if key not in self.shared:
            self.shared[key] = make()
        return self.shared[key]

    def extent(self, axis):
        axis = "i" if self.is_square else axis
        owner = next(x for x in self.inputs if axis in x.axes)
        return f"{owner}.shape[{owner.dim(axis)}]"

    def positions(self, axis):
        """Both axes of a square have one tensor."""
        key = "j" if self.is_square else axis
        made = self.once(key, lambda: self.let(f"torch.arange({self.extent(key)})", key))
        return replace(made, axes=axis)

    def labels(self, at, x, axis):
        """A position along `axis` for each one across it."""
        rows = across(axis)
        match self.choose(f"{at} labels", "diagonal", "diagonal", "input", "input", "argmax"):
            case "diagonal" if self.sizes[rows] <= self.sizes[axis]:
                return self.positions(rows)
            case "argmax":
                return self.let(f"{self.first}.argmax({self.first.dim(axis)})", x.without(axis))
        key = "labels", self.is_square or axis
        return replace(self.once(key, lambda: self.input(rows, axis)), axes=rows)

    # Matrices.

    def source(self, at):
        axes, choose = self.batch + "ij", self.choose
        # The rewrites of a product with values start from scores that are a product too.
        is_mixed = self.fold("reader 0") == "mix"
        kinds = ["input"] * (1 if self.is_large or is_mixed else 7) + ["product"] * 5
        kind = choose(at, *kinds, "outer", "distances", "distances")
        if kind == "input":
            made = self.input(choose.rarely(f"{at} layout", axes, self.batch + "ji", n=5))
            made = made if made.axes == axes else self.let(f"{made}.mT", axes)
        elif kind == "outer":
            a, b = self.input(self.batch + "i"), self.input("j")
            form = choose(f"{at} form", "{0} * {1}", "{0} - {1}", *["{0} * {1} + {1}"] * 3)
            made = self.let(form.format(a.over(axes), b), axes)
        else:
            a = self.input(self.batch + "id")
            is_own = self.is_square and choose.one_in(6, f"{at} with itself")
            b = replace(a, axes=self.batch + "jd") if is_own else self.input(self.batch + "jd")
            if kind == "product" or self.elements(axes + "d") > 2 ** (23 if self.is_large else 20):
                made = self.let(f"{a} @ {b}.mT", axes)
            else:
                size = choose(f"{at} norm", "square", "square", "abs")
                apart = f"{a.over(axes + 'd')} - {b.over(axes + 'd')}"
                terms = self.let(f"({apart}).{size}()", axes + "d")
                made = self.let(f"{terms}.sum(-1)", axes)
        self.matrices.append(made)
        return made

    def partner(self, at):
        """A second matrix: an earlier one, its transpose, or one that is made like the first."""
        kind = self.choose(f"{at} partner", "twin", "twin", "first", "latest", "transpose")
        if kind == "transpose" and self.is_square:
            return self.let(f"{self.first}.mT", self.first.axes)
        if kind == "twin":
            return self.once("twin", lambda: self.source("source"))
        return self.matrices[0 if kind == "first" else max(0, len(self.matrices) - 2)]

    def steps(self, at, x, axis, most):
        for n in range(most):
            kinds, odds = (["affine"], 5) if self.is_plain else (repeated(STEPS), 2)
            if kind := self.choose.rarely(f"{at} {n}", None, *kinds, n=odds):
                along = across(axis) if self.choose.one_in(5, f"{at} {n} across") else axis
                x = getattr(self, kind)(f"{at} {n}", x, along)
                self.matrices.append(x)
        return x

    def unary(self, at, x, axis):
        forms = ["{}.tanh()", "{}.relu()", "{}.abs()", "{}.square()", "{}.sin()", "-{}"]
        forms += ["F.gelu({})", "F.silu({})", "{}.clamp(-1, 2)", "({}.square() + 1).rsqrt()"]
        forms += ["{}.log()", "{}.sqrt()", "1 / {}"] * 4 * x.positive
        positive = ["{}.sigmoid()", "F.softplus({})", "(-{}.abs()).exp()"]
        form = self.choose(f"{at} function", *forms, *positive)
        return self.let(form.format(x), x.axes, form in positive)

    def affine(self, at, x, axis):
        form = self.choose(f"{at} form", "* 0.3", "/ 8", "* 14", "* -1.7", "+ 100", "*", "+", "*+")
        if form[-1] in "*+":
            form = " ".join(f"{sign} {self.input(axis).over(x.axes)}" for sign in form)
        return self.let(f"{x} {form}", x.axes)

    def binary(self, at, x, axis):
        forms = ["{0} + {1}", "{0} - {1}", "{0} * {1}", "{0} * {0} - {1} * {1}"]
        forms += ["torch.maximum({0}, {1})", "torch.where({0} > {1}, {0}, 0)"]
        return self.let(self.choose(f"{at} form", *forms).format(x, self.partner(at)), x.axes)

    def predicate(self, at, axis):
        kind = self.choose(f"{at} keeps", *["triangle"] * 3, "band", "off diagonal", "tail", "data")
        if kind == "data":
            return self.once(("mask", axis), lambda: self.input(axis, "mask")).over("ij")
        i, j = self.positions(across(axis)).over("ij"), self.positions(axis).over("ij")
        if kind == "triangle":
            test = f"{i} {self.choose(f'{at} side', '>=', '>=', '>', '<=')} {j}"
        else:
            tail = f"{j} >= {self.extent(axis)} // 2"
            test = {"band": f"({i} - {j}).abs() < 20", "off diagonal": f"{i} != {j}", "tail": tail}
            test = test[kind]
        return self.once(test, lambda: self.let(test, "ij"))

    def mask(self, at, x, axis):
        self.has_masks = True
        forms = ["{x}.tril()", "{x}.triu(1)", "{x} * {keep}", "torch.where({keep}, {x}, 0)"]
        form = self.choose(f"{at} form", *forms)
        keep = "keep" in form and self.predicate(at, axis)
        return self.let(form.format(x=x, keep=keep), x.axes)

    def hidden(self, at, x, axis):
        """Scores, some of which a softmax or a maximum is to ignore."""
        if not self.choose.one_in(3, f"{at} hides"):
            return x
        self.has_masks = True
        forms = ["{x}.masked_fill(~{keep}, {fill})", "torch.where({keep}, {x}, {fill})"]
        forms += ["{x} + torch.zeros_like({x}).masked_fill(~{keep}, {fill})"]
        fill = self.choose(f"{at} fill", "-torch.inf", "-torch.inf", self.lowest, "-1e4")
        form = self.choose(f"{at} hiding", *forms)
        return self.let(form.format(x=x, keep=self.predicate(at, axis), fill=fill), x.axes)

    def statistic(self, at, x, axis, *names):
        name, dim = self.choose(f"{at} statistic", *names), x.dim(axis)
        if name == "scaled sum":
            return f"{x}.sum({dim}, keepdim=True) * (1 / {self.extent(axis)})"
        return f"{x}.{name}({dim}, keepdim=True)"

    def centre(self, at, x, axis):
        centre = self.statistic(at, x, axis, "mean", "scaled sum", "amax", "amin", "logsumexp")
        return self.let(f"{x} - {centre}", x.axes)

    def compare(self, at, x, axis):
        limit = self.statistic(at, x, axis, "amax", "amax", "amin", "mean")
        tests = {"amax": (">=", "==", "<"), "amin": ("<=", "==", ">"), "mean": (">",)}
        sign = self.choose(f"{at} test", *next(tests[name] for name in tests if name in limit))
        test = self.once((limit, sign), lambda: self.let(f"{x} {sign} {limit}", x.axes))
        forms = "torch.where({0}, {1}, 0)", "{1} * {0}", "torch.where({0}, {2}, -{1})"
        return self.let(self.choose(f"{at} form", *forms).format(test, x, self.first), x.axes)

    def softmax(self, at, x, axis):
        x, dim = self.hidden(at, x, axis), x.dim(axis)
        form = self.choose(f"{at} form", "op", "op", "op", "spelt", "logsumexp", "unscaled")
        if form == "op":
            return self.let(f"{x}.softmax({dim})", x.axes, True)
        shift = "logsumexp" if form == "logsumexp" else "amax"
        e = self.let(f"({x} - {x}.{shift}({dim}, keepdim=True)).exp()", x.axes, True)
        if form == "spelt":
            return self.let(f"{e} / {e}.sum({dim}, keepdim=True)", x.axes, True)
        return e

    def normalize(self, at, x, axis):
        forms = ["{x} * ({x}.square().mean({dim}, keepdim=True) + 1e-5).rsqrt()"]
        forms += ["F.normalize({x}, dim={dim})", "{x}.log_softmax({dim})"]
        forms += ["F.layer_norm({x}, {x}.shape[-1:])"] * 2
        forms += ["{x} / {x}.sum({dim}, keepdim=True)"] * 4 * x.positive
        return self.let(self.choose(f"{at} form", *forms).format(x=x, dim=x.dim(axis)), x.axes)

    def scan(self, at, x, axis):
        forms = ["{x}.cumsum({dim})"] * 3 + ["{x}.flip({dim}).cumsum({dim})"]
        forms += ["{x}.cumsum({dim}) - {x}", "{x}.sigmoid().cumprod({dim})"]
        return self.let(self.choose(f"{at} form", *forms).format(x=x, dim=x.dim(axis)), x.axes)

    def move(self, at, x, axis):
        forms = ["{x}.flip({dim})", "{x}.roll(1, {dim})", "{x}.mT.contiguous().mT"]
        forms += ["F.pad({x}, (1, 0))[..., :-1]", "torch.cat([{x}[..., 1:], {x}[..., :1]], -1)"]
        form = self.choose(f"{at} form", *forms)
        return self.let(form.format(x=x, dim=x.dim(axis)), x.axes, x.positive and "pad" not in form)

    def decay(self, at, x, axis):
        """Weights that fall with the distance from the diagonal, under a triangle."""
        forms = ["({0} - {1}).exp()", "({0}.exp() * (-{1}).exp())", "({0} / {1})"]
        form = self.choose(f"{at} form", "0.9 ** ({0} - {1}).abs().to({2}.dtype)", *forms)
        if form in forms and self.is_square:
            gate = self.input("j", "gate")
            g = self.let(f"{gate}.cumprod(0)" if "/" in form else f"{gate}.log().cumsum(0)", "j")
            i, j = replace(g, axes="i"), g
        else:
            form = "0.9 ** ({0} - {1}).abs().to({2}.dtype)"
            i, j = self.positions("i"), self.positions("j")
        self.has_masks = True
        return self.let(f"({x} * {form.format(i.over('ij'), j, x)}).tril()", x.axes)

    # Readers.

    def fold(self, at):
        return self.choose(f"{at} fold", *repeated(FOLDS))

    def reader(self, at, x, axis):
        x = self.steps(f"{at} step", x, axis, 1)
        kind = self.fold(at)
        return x if kind == "whole" else getattr(self, kind)(at, x, axis)

    def total(self, at, x, axis):
        if self.choose.one_in(3, f"{at} selects"):
            x = self.compare(f"{at} selection", x, axis)
        names = "sum", "sum", "mean", "mean", "norm(2, ", "var", "std"
        name = self.choose(f"{at} total", *names[: 5 if self.sizes[axis] == 1 else None])
        return self.let(f"{x}.{name if '(' in name else name + '('}{x.dim(axis)})", x.without(axis))

    def extreme(self, at, x, axis):
        forms = ["{}.amax({})", "{}.amin({})", "{}.max({}).values", "{}.argmin({})"]
        form = self.choose(f"{at} extreme", *forms, *["{}.logsumexp({})"] * 2)
        x = x if "min" in form else self.hidden(at, x, axis)
        return self.let(form.format(x, x.dim(axis)), x.without(axis))

    def mix(self, at, x, axis):
        weighting = self.choose(f"{at} weights", None, *["softmax", "decay"] * 3, "mask")
        x = getattr(self, weighting)(f"{at} weights", x, axis) if weighting else x
        values = self.input(self.batch + axis + "e")
        return self.let(f"{x}{'.mT' * (axis == 'i')} @ {values}", x.without(axis) + "e")

    def expect(self, at, x, axis):
        """A sum under the weights of a softmax, such as an entropy or a divergence."""
        dim = x.dim(axis)
        forms = ["{x}", "{x}.log_softmax({dim})", "{y}", "{y}.log_softmax({dim})"]
        forms += ["({x}.log_softmax({dim}) - {y}.log_softmax({dim}))"] * 2 + [
            "({x} - {y}).square()"
        ]
        form = self.choose(f"{at} term", *forms)
        term = form.format(x=x, dim=dim, y="{y}" in form and self.partner(at))
        weights = self.softmax(f"{at} weights", x, axis)
        return self.let(f"({weights} * {term}).sum({dim})", x.without(axis))

    def pick(self, at, x, axis):
        """Reads one element of each row, as a loss does."""
        labels, dim, rest = self.labels(at, x, axis), x.dim(axis), x.without(axis)
        form = self.choose(f"{at} pick", "loss", "loss", "loss", "gather", "one-hot")
        if form == "loss" and not self.batch:
            keys = "", "", ", reduction='sum'", ", label_smoothing=0.1", ", reduction='none'"
            key = self.choose(f"{at} loss", *keys)
            logits = f"{x}{'.T' * (axis == 'i')}"
            return self.let(f"F.cross_entropy({logits}, {labels}{key})", rest * ("none" in key))
        if self.choose(f"{at} of logarithms", False, True):
            x = self.let(f"{x}.log_softmax({dim})", x.axes)
        if form == "one-hot":
            self.has_masks = True
            chosen = f"{self.positions(axis).over(x.axes)} == {labels.over(x.axes)}"
            return self.let(f"torch.where({chosen}, {x}, 0).sum({dim})", rest)
        index = f"{labels.over(x.axes)}.expand_as({x}.narrow({dim}, 0, 1))"
        return self.let(f"{x}.gather({dim}, {index}).squeeze({dim})", rest)

    def finish(self, results):
        ending = self.choose.rarely("ending", None, "mean", "sum", n=4)
        if ending and not any("argmin" in line for line in self.lines):
            return " + ".join(f"{x}.{ending}()" for x in results)
        return ", ".join(map(str, results))


STEPS = {
    "unary": 3,
    "affine": 4,
    "binary": 2,
    "mask": 1,
    "centre": 2,
    "compare": 3,
    "softmax": 1,
    "normalize": 2,
    "scan": 2,
    "move": 1,
}
FOLDS = {"whole": 2, "total": 3, "extreme": 3, "mix": 4, "expect": 3, "pick": 3}
"""How often each is drawn. They are methods of `Function`."""
