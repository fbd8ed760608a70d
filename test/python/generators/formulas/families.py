"""Formulas that aim at each member of the tier, and just beside it. Each returns its results."""

import ast
import re

import numpy as np

from helpers.paths import ROOT

from .draft import LONG, SHORT
from .gradients import gradients
from .graph import FLOATS, Linear, apply, dot, extent, index, lift, square_of_sum, table, where
from .masks import CONDITIONS, condition, mask_scores, mask_terms
from .squares import pairs, seams, sides


def exp(x):
    return apply("exp", x)


def log(x):
    return apply("log", x)


def rows_and_columns(draft, least=0):
    if draft.has_gradients:
        return sides(draft, least)
    j = draft.axis("j", LONG, least=least)
    if draft.choose.one_in(3, "oblong") or j.sizes[0] > 70:
        return draft.axis("i", LONG), j
    draft.volume *= j.sizes[0]
    return j.derived("i"), j


def scaled_scores(draft, q, k, d):
    """A respelling moves the scale, which is exact if that is a power of two."""
    scale = draft.choose("scale", 1, 0.25, 0.25, 2, -0.5, 0.3, "input")
    place = draft.choose("scale at", "scores", "q", "k", "divisor") if draft.respelt else "scores"
    if scale == "input":
        return dot(q, k, d) * draft.input("scale", type=q.type)
    if scale == 1:
        return dot(q, k, d)
    # Prefix scan keeps a state under a scale above 1 in a wider type, and f64 has none.
    if place == "scores" or scale == 0.3 or (scale == 2 and q.type == "f64"):
        return dot(q, k, d) * scale
    if place == "divisor":
        return dot(q, k, d) / (1 / scale)
    return dot(q * scale, k, d) if place == "q" else dot(q, k * scale, d)


def softmax(draft):
    choose = draft.choose
    use = choose(
        "use",
        *["logsumexp", "attention", "attention", "late division", "late division", "reciprocal"],
        *["softmax", "log-softmax", "entropy", "p log p", "guarded entropy", "dense labels"],
        *["labels", "one-hot", "divergence", "two values", "kept weights", "sink", "dropout"],
        *["squared weights", "mean score", "score variance", "deviation", "brier", "plain shift"],
    )
    i, j = rows_and_columns(draft, least=int(use in ("labels", "one-hot")))
    batch = draft.batch()
    over = [j, draft.axis("k", SHORT)] if use != "labels" and choose.one_in(12, "two axes") else [j]
    shared = batch[: len(batch) - choose.one_in(3, "grouped")]
    if choose("scores", "input", "product", "product") == "input":
        x = draft.input("x", *batch, i, *over)
    else:
        d = draft.axis("d")
        q, k = draft.input("q", *batch, i, d), draft.input("key", *shared, *over, d)
        if draft.type in ("f16", "bf16") and choose("wide scores", False, True):
            q, k = q.to("f32"), k.to("f32")
        x = scaled_scores(draft, q, k, d)
    if draft.type in ("f16", "bf16") and choose("wide softmax", False, True):
        x = x.to("f32")
    match choose.rarely("modifier", "none", "cap", "alibi", "bias", "data mask", "square", n=3):
        case "cap":
            x = apply("tanh", x / 4) * 4
        case "alibi":
            x = x - apply("abs", index(i) - index(j)).to(x.type) * 0.25
        case "bias":
            x = x + draft.input("bias", j, type=x.type)
        case "data mask":
            x = x + draft.input("bias", i, j, kind="mask", type=x.type)
        case "square":
            x = -(x * x)

    combiner = choose("statistic", *["max"] * 4, "maxnum", "max_by_comparison", "min", "minnum")
    sign = -1 if "min" in combiner else 1
    kind = choose("mask", *["none"] * 8, *["triangle"] * 8, *CONDITIONS)
    keep = kind != "none" and condition(draft, kind, batch, i, j)
    raw, x = x, mask_scores(draft, x, keep, sign) if keep else x

    pivot = choose.rarely(
        "pivot", "plain", "safe", "safe", "clamped", "start", "unmasked", "global", "other", n=3
    )
    m = x.reduce(combiner, *over, start=0 if pivot == "start" else None).as_pivot()
    if pivot == "safe":
        m = where(apply("abs", m) < np.inf, m, 0)
    elif pivot == "clamped":
        m = apply(combiner[:3], m, -sign * 2)
    elif pivot == "unmasked":
        m = raw.reduce(combiner, *over)
    elif pivot == "global":
        m = m.reduce(combiner, i)
    elif pivot == "other":
        m = draft.input("other", *batch, i, *over, type=x.type).reduce(combiner, *over)

    bounded = pivot != "other"
    z = (x - m if sign > 0 else m - x).within(most=0 if bounded else np.inf)
    rate = choose.rarely("rate", 1, 0.5, 3, -0.125, "input", n=5)
    if rate != 1:
        z = z * (draft.input("rate", type=x.type) if rate == "input" else rate)
    e = apply(choose.rarely("exponential", "exp", "exp2", n=6), z)
    if keep and choose.one_in(5, "masked weights"):
        e = where(keep, e, 0)
    s = e.sum(*over)
    if use == "sink":
        s = s + exp(draft.input("sink", *batch[:1], type=x.type) - m)
    elif pivot in ("plain", "safe") and rate == 1 and e.op != "select":
        s.within(least=1)
    divisor = where(apply("eq", s, 0), 1, s) if choose.one_in(6, "safe divisor") else s
    p, log_p = e / divisor, z - log(s)

    def values(name="v"):
        return draft.input(name, *shared, *over, draft.axis(f"{name}e"))

    def attend(weights, name="v"):
        v = values(name)
        if weights.type != v.type and choose("narrow weights", False, True):
            return dot(weights.to(v.type), v, *over)
        return dot(weights, v.to(weights.type), *over)

    def like_scores(name, kind="data"):
        return draft.input(name, *batch, i, *over, kind=kind, type=x.type)

    def label():
        return draft.input("label", *batch, i, kind="label", type="i32", limit=j)

    def divided(o):
        return o / divisor.to(o.type)

    def divergence():
        y = like_scores("y")
        y = (y - y.reduce("max", *over).as_pivot()).within(most=0)
        return (p * (log_p - (y - log(exp(y).sum(*over).within(least=1))))).sum(*over)

    def score_variance():
        deviation = raw - (p * raw).sum(*over)
        return (p * deviation * deviation).sum(*over)

    def brier():
        miss = p - like_scores("y")
        return (miss * miss).sum(*over)

    results = {
        "logsumexp": lambda: [log(s) + m],
        "attention": lambda: [attend(p)],
        "late division": lambda: [divided(attend(e))],
        "reciprocal": lambda: [attend(e * (1 / divisor)), log(s) + m],
        "softmax": lambda: [p],
        "log-softmax": lambda: [log_p],
        "entropy": lambda: [-(p * log_p).sum(*over)],
        "p log p": lambda: [-(p * log(p)).sum(*over)],
        "guarded entropy": lambda: [where(keep or (p > 0), p * log_p, 0).sum(*over)],
        "dense labels": lambda: [-(like_scores("y", "positive") * log_p).sum(*over)],
        "labels": lambda: [-log_p.gather(j, label())],
        "one-hot": lambda: [where(apply("eq", index(j), label()), log_p, 0).sum(*over)],
        "divergence": lambda: [divergence()],
        "two values": lambda: [attend(p), attend(p, "w"), x.reduce("min", *over)],
        "kept weights": lambda: [attend(p), p],
        "sink": lambda: [attend(p), m],
        "dropout": lambda: [attend(where(draft.input("kept", i, j, type="i1"), p * 2, 0))],
        "squared weights": lambda: [(p * p).sum(*over)],
        "mean score": lambda: [(p * raw).sum(*over)],
        "score variance": lambda: [score_variance()],
        "deviation": lambda: [(p * apply("abs", raw - m)).sum(*over)],
        "brier": lambda: [brier()],
        "plain shift": lambda: [z.sum(*over), s],
    }
    return results[use]()


def moments(draft):
    choose = draft.choose
    j = draft.axis("j", LONG)
    rows = [*draft.batch(), draft.axis("i")]
    over = [j, draft.axis("k")] if choose.one_in(5, "two axes") else [j]
    x = draft.input("x", *rows, *over)
    if draft.type in ("f16", "bf16") and choose("wide", True, True, False):
        x = x.to("f32")
    if choose.one_in(4, "residual"):
        x = x + draft.input("residual", *rows, *over, type=x.type)
    count = extent(j, x.type) if len(over) == 1 else extent(j, x.type) * extent(over[1], x.type)

    def mean(terms):
        total = terms.sum(*over)
        return total * (1 / count) if choose.one_in(4, "reciprocal") else total / count

    def project(y):
        if choose("affine", False, True):
            y = y * draft.input("gain", *over, type=x.type) + draft.input("bias", j, type=x.type)
        return dot(y, draft.input("w", *over, draft.axis("e"), type=x.type), *over)

    centre = choose.rarely("centre", "mean", "sum", "masked", "max", "shifted", n=3)
    keep = draft.input("keep", j, type="i1")
    m = mean(where(keep, x, 0) if centre == "masked" else x)
    m = {"sum": x.sum(*over), "max": x.reduce("max", *over), "shifted": m + 0.5}.get(centre, m)
    d = x - m
    variance = mean(apply("pow", d, 2) if choose.one_in(4, "power") else d * d)
    norm = apply("rsqrt", (variance + 1e-3).within(least=1e-3))
    y = draft.input("y", *rows, *over, type=x.type)
    rms = x * apply("rsqrt", (mean(x * x) + 1e-3).within(least=1e-3))
    results = {
        "variance": lambda: [variance, m],
        "norm": lambda: [d * norm],
        "norm and matmul": lambda: [project(d * norm)],
        "rms and matmul": lambda: [project(rms)],
        "third moment": lambda: [mean(d * d * d), variance],
        "fourth moment": lambda: [mean(apply("pow", d, 4)) / (variance * variance)],
        "skewness": lambda: [mean(apply("pow", d * norm, 3))],
        "covariance": lambda: [mean(d * (y - mean(y)))],
        "weighted": lambda: [mean(d * d * y)],
        "masked": lambda: [mean(where(keep, d * d, 0))],
        "deviation": lambda: [mean(apply("abs", d))],
        "shares": lambda: [(x / m * y).sum(*over)],
    }
    return results[choose("use", *results)]()


def running(draft, x, combiner, j, i, name=""):
    """The reduction of `x` up to each `i`, as a padded window or under a mask."""
    neutral = {"add": 0, "mul": 1}[combiner]
    may_slide = not j.dynamic and j.sizes[0] and not draft.has_gradients
    if may_slide and draft.choose(f"{name}window", False, True):
        r = j.derived("r")
        window = Linear({i: 1, r: 1}, low=j.sizes[0] - 1)
        return x.at({j: window}, neutral).reduce(combiner, r)
    return where(index(j) <= index(i), x, neutral).reduce(combiner, j)


def scan(draft):
    choose = draft.choose
    i, j = rows_and_columns(draft)
    batch = draft.batch()
    type = choose.rarely("integers", draft.type, "i32", "i64", "i8", n=4)
    others = ["maxnum", "minnum"] if type in FLOATS else ["and", "or", "xor"]
    combiner = choose("combiner", *["add"] * 7, "mul", "max", "min", *others)
    x = draft.input("x", *batch, j, type=type, kind="positive" if combiner == "mul" else "data")
    shape = choose(
        "mask", *["triangle"] * 16, "window", "window", "window", *CONDITIONS[:4], "data"
    )
    if shape == "window" and combiner in ("add", "mul") and i.root == j:
        return [running(draft, x, combiner, j, i)]

    keep = condition(draft, shape.replace("window", "triangle"), batch, i, j)
    match choose.rarely("term", "plain", "square", "row factor", "row added", "matrix", "sum"):
        case "square":
            x = x * x
        case "row factor":
            x = x * draft.input("y", i, type=type)
        case "row added":
            x = x + draft.input("y", i, type=type)
        case "matrix":
            x = x * draft.input("y", i, j, type=type)
        case "sum":
            d = draft.axis("d")
            x = dot(x, draft.input("y", j, d, type=type), d)
    if combiner == "add" or choose.one_in(8, "masked like a sum"):
        terms = mask_terms(draft, x, keep)
    elif type in FLOATS and combiner != "mul":
        terms = mask_scores(draft, x, keep, 1 if "max" in combiner else -1)
    else:
        terms = where(keep, x, {"mul": 1, "and": -1, "max": -128, "min": 127}.get(combiner, 0))
    start = choose.rarely("start", None, 2, "input", n=4)
    start = draft.input("start", i, type=type) if start == "input" else start
    y = terms.reduce(combiner, j, start=start)
    if type in FLOATS and choose.one_in(5, "running mean"):
        y = y / (index(i) + 1).to(type)
    return [y]


def linear_attention(draft):
    choose = draft.choose
    i, j = rows_and_columns(draft)
    d, e, batch = draft.axis("d"), draft.axis("e"), draft.batch()
    normalized = choose.rarely("denominator", None, "late", "early", n=3)
    kind = "positive" if normalized else "data"
    q, k = draft.input("q", *batch, i, d, kind=kind), draft.input("key", *batch, j, d, kind=kind)
    v = draft.input("v", *batch, j, e)
    if draft.type in ("f16", "bf16") and choose("wide", False, True):
        q, k, v = (x.to("f32") for x in (q, k, v))
    if choose.one_in(4, "features"):
        q, k = (where(x > 0, x + 1, exp(x)) for x in (q, k))
    keep = condition(
        draft, choose("mask", *["triangle"] * 12, "padded triangle", "band"), batch, i, j
    )

    distance = (index(i) - index(j)).to(q.type)
    decay = choose("decay", "none", "none", "power", "rate", "distance", *DECAYS * (i.root == j))
    weight = None
    if decay == "power":
        weight = apply("pow", lift(0.875, q.type), distance)
    elif decay == "rate":
        weight = exp(draft.input("rate", *batch[:1], kind="rate", type=q.type) * distance)
    elif decay == "distance":
        weight = exp(apply("abs", distance) * -0.25)
    elif decay != "none":
        each = [d] if choose.one_in(4, "decay for each feature") else []
        weight = gated(draft, decay, draft.input("gate", *batch, j, *each, kind="gate"), i, j, keep)
        weight = weight.to(q.type)
    if weight and d in weight.axes:
        s, weight = dot(q * weight, k, d), None
    else:
        s = scaled_scores(draft, q, k, d)
    match choose.rarely("kernel", "linear", "taylor", "square", "tanh", "shifted", n=4):
        case "taylor":
            s = 1 + s + square_of_sum(s) * 0.5
        case "square":
            s = square_of_sum(s)
        case "tanh":
            s = apply("tanh", s)
        case "shifted":
            s = s + draft.input("shift", i, type=s.type, kind=kind)
    if weight and choose("masked decay", False, True):
        a = s * mask_terms(draft, weight, keep)
    else:
        a = mask_terms(draft, s * weight if weight else s, keep)

    total = a.sum(j) + 0.01
    y = dot(a / total if normalized == "early" else a, v, j)
    return [y / total if normalized == "late" else y] + [a] * choose.one_in(12, "kept scores")


DECAYS = ["difference", "masked exponent", "two factors", "ratio", "segments", "raw", "sum"]


def gated(draft, decay, gate, i, j, keep):
    if decay == "segments":
        t = j.derived("t")
        terms = where(index(t) > index(j), gate.at({j: t}), 0)
        return exp(where(index(t) <= index(i), terms, 0).sum(t))
    if decay == "ratio":
        g = running(draft, exp(gate), "mul", j, i, "gate ")
        return g / g.at({i: j})
    g = gate.at({j: i}) if decay == "raw" else running(draft, gate, "add", j, i, "gate ")
    earlier = g.at({i: j})
    if decay == "two factors":
        return exp(g) * exp(-earlier)
    if decay == "masked exponent":
        return exp(where(keep, g - earlier, -np.inf))
    return exp(g + earlier if decay == "sum" else g - earlier)


def convolution(draft):
    choose = draft.choose
    type = choose.rarely("integers", draft.type, "i32", n=20)
    image, taps, place, spreads = [], [], {}, []
    for name in "xyz"[: choose("windows", 1, 1, 1, 1, 1, 2, 2, 2, 2, 2, 2, 3)]:
        tap = draft.axis(f"{name}tap", (3, 3, 3, 3, 2, 2, 1, 4, 5, 8), static=True)
        stride, dilation = choose.rarely(f"{name} steps", (1, 1), (2, 1), (1, 2), (2, 2), n=4)
        low, high = choose(f"{name} padding", (0, 0), (0, 0), (1, 1), (1, 1), (2, 0), (0, 3))
        taps.append(tap)
        if dilation > 1 and tap.sizes[0] > 1 and choose(f"{name} zeros", False, True):
            wider = tap.derived(f"{name}wide", tap.sizes[0] - 1)
            spreads.append((tap, wider))
            tap, dilation = wider, 1
        span = (tap.sizes[0] - 1) * dilation + 1
        least = max(1, span - low - high)
        sizes = [least + n for n in (1, 0, 2, 3, 4, 5, 7, 8, 11, 16)]
        image.append(draft.axis(name, sizes, least=least))
        out = image[-1].derived(f"{name}out", low + high - span + stride, stride)
        flip = choose.one_in(6, f"{name} flipped")
        terms = {out: stride, tap: -dilation if flip else dilation}
        place[image[-1]] = Linear(terms, (span - 1) * flip, low, high)
    kind = choose.rarely("channels", "dense", "depthwise", "grouped", "single", "pool", n=2)
    c = [draft.axis("c")] if kind in ("dense", "grouped") else []
    f = [draft.axis("f")] if kind in ("dense", "grouped") else []
    groups = [draft.axis("groups")] if kind in ("depthwise", "grouped", "pool") else []
    batch = [draft.axis("n")] if choose("batch", False, True) else []
    x = draft.input("image", *batch, *groups, *image, *c, type=type)
    axes = [*groups, *taps, *c, *f]
    if not any(a.dynamic for a in axes) and choose.one_in(3, "constant filter"):
        shape = [axis.sizes[0] for axis in axes]
        w = table(axes, type, 3 * np.cos(np.arange(np.prod(shape)) ** 2).reshape(shape))
    else:
        w = draft.input("w", *axes, type=type)
    for tap, wider in spreads:
        w, taps = w.spread(tap, wider), [wider if a == tap else a for a in taps]
    if type in ("f16", "bf16") and choose("wide", False, True):
        x, w = x.to("f32"), w.to("f32")
    window = x.at(place, choose.rarely("padded with", 0, 1, n=8))
    if kind == "pool":
        return [window.reduce(choose("pool", "max", "add"), *taps)]
    bias = draft.input("bias", *f, *groups, type=x.type) if choose.one_in(3, "bias") else None
    if choose.one_in(5, "stored products"):
        return [(window * w * choose("product scale", 2, -1)).reduce("add", *taps, *c, start=bias)]
    return [dot(window, w, *taps, *c, start=bias)]


def chain(draft):
    """(A B) C, which may be cheaper as A (B C)."""
    choose = draft.choose
    i, j, k, e = draft.axis("i", LONG), draft.axis("j", LONG), draft.axis("k"), draft.axis("e")
    batch = draft.batch()
    a, b, c = (
        draft.input(name, *batch[choose.rarely(f"{name} rank", 0, 1, 9) :], *axes)
        for name, axes in {"left": (i, k), "middle": (k, j), "right": (j, e)}.items()
    )
    between = choose.rarely("between", None, "start", "scale", "relu", "kept", n=3)
    ab = dot(a, b, k, start=1 if between == "start" else None)
    ab = {"scale": ab * 0.5, "relu": apply("max", ab, 0)}.get(between, ab)
    return [dot(ab, c, j)] + [ab] * (between == "kept")


def read_rules():
    """The name and the left side of each rule of float algebra, which is Python too."""
    text = (ROOT / "lib/Tier/FloatAlgebra/Rules.cpp").read_text()
    lines = (
        ast.parse(line, mode="eval").body.elts for line in re.findall(r'\{(".*)\},$', text, re.M)
    )
    return {name.value: ast.unparse(before) for name, before, *_ in lines}


RULES = read_rules()
NEAR_RULES = ["x * y - y * x", "x / y + x / z", "exp(x) + exp(y)", "sqrt(x * y)", "pow(x, 3)"]
NEAR_RULES += ["(x + y) - z", "c / x", "0 / x", "x - 0", "x * 1", "-x + 0", "pow(x, 2)"]


def algebra(draft):
    choose = draft.choose
    axes = [*draft.batch(), draft.axis("j", LONG)]
    kind = choose("values", "data", "positive")
    x, y, z = (
        draft.input(name, *axes[choose.rarely(f"{name} rank", 0, 1, 9) :], kind=kind)
        for name in "xyz"
    )
    if choose.one_in(6, "mask"):
        y = where(index(axes[-1]) < 2, y, -np.inf)
    for step in range(choose("rules", 1, 2, 3)):
        names = {
            name: lambda *args, op=name: apply(op, *args) for name in ("exp", "log", "sqrt", "pow")
        }
        names |= {"x": x, "y": y, "z": z, "f": y, "c": choose("c", 3, 0.7, -2, 1e-3), "d": 1.5}
        form = choose(f"rule {step}", *RULES, *NEAR_RULES)
        x, y, z = eval(RULES.get(form, form), names), z, x
    return [x]


def anything(draft):
    """Maps, reductions, contractions and views at random, for import and the back ends."""
    choose = draft.choose
    axes = [draft.axis("i", LONG), draft.axis("j", LONG), draft.axis("k"), draft.axis("l")]

    def some(name):
        chosen = choose(f"{name} axes", "ij", "ij", "i", "j", "jk", "ik", "ijk", "jkl", "ijkl", "")
        return draft.input(name, *(axis for axis in axes if axis.name in chosen))

    made = [some("x")]
    for step in range(choose("steps", 1, 2, 3, 4, 5, 7)):

        def pick(what, *options, step=step):
            return choose(f"{what} {step}", *options)

        x, y = made[-1], pick("operand", "new", "new", *range(step + 1))
        y = some(f"y{step}") if y == "new" else made[y]
        axis = x.axes[pick("axis", 0, 1, 2, 3) % len(x.axes)] if x.axes else None
        op = pick("op", "add", "mul", "sub", "max", "unary", "select", "cast", *MOVES * bool(axis))
        made.append(step_of(draft, op, pick, x, y, axis))
    kept = made[choose.rarely("kept", 0, 1, 2, 3) % len(made)]
    return [made[-1]] + [kept] * (kept.op != "input")


MOVES = ["reduce", "reduce", "dot", "dot", "dot", "shift", "flip", "iota", "gather", "running"]


def step_of(draft, op, pick, x, y, axis):
    match op:
        case "unary":
            return apply(pick("function", "neg", "abs", "tanh", "exp", "erf", "floor"), x)
        case "select":
            return where(x > y, x, y * 0.5)
        case "cast":
            return x.to(pick("through", "f16", "bf16", "f32", "f64")).to(x.type)
        case "reduce":
            return x.reduce(pick("combiner", "add", "add", "max", "min"), axis)
        case "dot":
            return dot(x, y, axis)
        case "shift":
            low, high = pick("padding", (1, 0), (0, 1), (3, 0), (0, 2))
            return x.at({axis: Linear({axis: 1}, high, low, high)}, pick("fill", 0, -1))
        case "flip" if not axis.dynamic and axis.sizes[0]:
            return x.at({axis: Linear({axis: -1}, axis.sizes[0] - 1)})
        case "gather":
            name = f"label{len(draft.inputs)}"
            return x.gather(axis, draft.input(name, axis, kind="label", type="i64", limit=axis))
        case "running" if np.prod([a.sizes[0] for a in x.axes]) * axis.sizes[0] < 50_000:
            other = axis.derived("t")
            return where(index(other) <= index(axis), x.at({axis: other}), 0).sum(other)
        case "add" | "mul" | "sub" | "max":
            return apply(op, x, y)
    return x + index(axis).to(x.type)


SHARES = {softmax: 8, moments: 2, scan: 2, linear_attention: 4, convolution: 4, algebra: 4}
SHARES |= {anything: 4, chain: 1, pairs: 3, seams: 2}
FAMILIES = {family.__name__: family for family in SHARES}
TRAINED = softmax, moments, linear_attention, chain, pairs, seams


def generate(draft):
    """A formula of some family, perhaps with what a model would do next, and with gradients."""
    choose = draft.choose
    names = (name for name, family in FAMILIES.items() for _ in range(SHARES[family]))
    family = FAMILIES[choose("family", *names)]
    draft.has_gradients = family in TRAINED and choose.one_in(3, "gradients")
    y, *others = family(draft)
    match choose.rarely("then", None, "relu", "residual", "cast", "sum", "max", "matmul", n=3):
        case "relu":
            y = apply("max", y, 0)
        case "residual":
            y = y + draft.input("skip", *y.axes, type=y.type)
        case "cast":
            y = y.to(draft.type)
        case "sum" | "max" as combiner if y.axes:
            y = y.reduce(combiner.replace("sum", "add"), y.axes[0])
        case "matmul" if y.axes:
            y = dot(y, draft.input("next", y.axes[-1], draft.axis("o"), type=y.type), y.axes[-1])
    results = [y, *others]
    if draft.has_gradients and (found := gradients(draft, results)):
        results = found if choose.one_in(4, "only gradients") else results + found
    return draft.finish(results)
