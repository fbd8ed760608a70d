"""Families whose matrix is far larger than the inputs, and need never be stored whole."""

from .graph import Linear, apply, dot, index, joined, where
from .masks import CONDITIONS, condition, mask_scores, mask_terms

SIDES = (13, 16, 17, 24, 31, 32, 37, 64, 67, 5, 8)


def sides(draft, least=0):
    j = draft.axis("j", SIDES, least=least)
    if draft.choose.one_in(3, "oblong"):
        return draft.axis("i", SIDES, least=least), j
    draft.volume *= j.sizes[0]
    return j.derived("i"), j


def square(draft, batch, i, j, name=""):
    """A value for each pair of points. One that is an input is no square."""
    kinds = "product", "product", "product", "distances", "outer sum", "same points", "input"
    kind = draft.choose(f"{name}square", *kinds)
    if kind == "input":
        return draft.input(f"{name}x", *batch, i, j)
    if kind == "outer sum":
        return draft.input(f"{name}a", *batch, i) + draft.input(f"{name}b", *batch, j)
    d = draft.axis(f"{name}d", (2, 3, 4, 1, 5, 8))
    a = draft.input(f"{name}a", *batch, i, d)
    if kind == "same points" and i.root == j:
        return dot(a, a.at({i: j}), d)
    b = draft.input(f"{name}b", *batch[draft.choose.one_in(4, "grouped") :], j, d)
    if kind == "distances":
        gap = a - b
        return -(gap * gap).sum(d)
    return dot(a, b, d)


def shifted(x, axis):
    """`x` less its maximum, the exponential of that, and the maximum."""
    m = x.reduce("max", axis).as_pivot()
    z = (x - m).within(most=0)
    return z, apply("exp", z), m


def softmax(x, axis):
    _, e, _ = shifted(x, axis)
    return e / e.sum(axis).within(least=1)


def log_softmax(x, axis):
    z, e, _ = shifted(x, axis)
    return z - apply("log", e.sum(axis).within(least=1))


def logsumexp(x, axis):
    _, e, m = shifted(x, axis)
    return apply("log", e.sum(axis).within(least=1)) + m


def pairs(draft):
    """Readers of one square, most of them along both of its sides."""
    choose = draft.choose
    (i, j), batch = sides(draft, least=1), draft.batch()
    s = square(draft, batch, i, j)
    if choose.one_in(4, "temperature"):
        s = s / draft.input("temperature", *batch[:1], kind="positive")
    kind = choose("mask", *["none"] * 10, *["triangle"] * 4, *CONDITIONS)
    keep = kind != "none" and condition(draft, kind, batch, i, j)
    scores = mask_scores(draft, s, keep, 1) if keep else s
    terms = mask_terms(draft, apply("tanh", s), keep) if keep else apply("tanh", s)

    def products():
        e = draft.axis("e")
        v, w = draft.input("v", *batch, j, e), draft.input("w", *batch, i, e)
        return [dot(terms, v, j), dot(terms, w, i)]

    def labels(axis, among):
        if i.root == j and choose("diagonal labels", True, False):
            return index(axis)
        return draft.input(f"{axis.name}label", *batch, axis, kind="label", type="i32", limit=among)

    def cross_entropy(rows, columns):
        return -log_softmax(scores, columns).gather(columns, labels(rows, columns)).sum(rows)

    def sinkhorn():
        f = -logsumexp(scores, j)
        for _ in range(choose("iterations", 1, 1, 2)):
            g = -logsumexp(scores + f, i)
            f = -logsumexp(scores + g, j)
        return [f, g]

    def distillation():
        teacher = log_softmax(square(draft, batch, i, j, "teacher_"), j)
        return [(apply("exp", teacher) * (teacher - log_softmax(s, j))).sum(j)]

    results = {
        "sums": lambda: [terms.sum(j), terms.sum(i)],
        "products": products,
        "chamfer": lambda: [scores.reduce("max", j).sum(i) + scores.reduce("max", i).sum(j)],
        "contrastive": lambda: [cross_entropy(i, j) + cross_entropy(j, i)],
        "cross-entropy": lambda: [cross_entropy(i, j)],
        "sinkhorn": sinkhorn,
        "distillation": distillation,
        "column shares": lambda: [softmax(scores, j).sum(i)],
        "total": lambda: [terms.sum(i, j), scores.reduce("max", i)],
        "one side": lambda: [terms.sum(j), scores.reduce("max", j)],
        "kept square": lambda: [terms.sum(j), terms.sum(i), terms],
        "in order": lambda: [(1 + terms / 8).reduce("mul", j), terms.sum(i)],
    }
    return results[choose("use", *results)]()


def seams(draft):
    """A softmax of scores that are joined to further columns, padded or sliced."""
    choose = draft.choose
    (i, j), batch = sides(draft, least=4), draft.batch()
    s = square(draft, batch, i, j)
    kind = choose("mask", *["none"] * 8, *["triangle"] * 8, *CONDITIONS)
    if kind != "none":
        s = mask_scores(draft, s, condition(draft, kind, batch, i, j), 1)

    seam = choose("seam", "sink", "sink", "columns", "squares", "padding", "slice", "rows")
    n = 1 if seam == "sink" else choose("seam width", 1, 2, 3)
    # Only a static extent can be an offset.
    leads = choose("seam leads", False, True) or (j.dynamic and seam not in ("slice", "rows"))
    over = j if seam == "rows" else j.derived("n", -n if seam == "slice" else n)
    if seam == "rows":
        x = s.at({i: Linear({i.derived("m", -n): 1}, n * leads)})
    elif seam == "slice":
        x = s.at({j: Linear({over: 1}, n * leads)})
    elif seam == "padding":
        x = s.at({j: Linear({over: 1}, 0, n * leads, n * (not leads))})
    else:
        c = draft.axis("c", (n * 8 if seam == "squares" else n,), static=True)
        over = j.derived("n", c.sizes[0])
        if seam == "squares":
            more = square(draft, batch, i, c, "more_")
        else:
            more = draft.input("more", *([*batch, i] if seam == "columns" else batch[:1]), c)
        parts = [(s, j), (more, c)]
        x = joined(*parts[:: -1 if leads else 1], over)

    def attend(weights, axis):
        return dot(weights, draft.input("v", *batch, axis, draft.axis("e")), axis)

    def own_columns():
        if seam in ("slice", "rows"):
            return attend(softmax(x, over), over)
        first = (over.sizes[0] - j.sizes[0]) * leads
        return attend(softmax(x, over).at({over: Linear({j: 1}, first)}), j)

    results = {
        "own columns": lambda: [own_columns()],
        "all columns": lambda: [attend(softmax(x, over), over)],
        "logsumexp": lambda: [logsumexp(x, over)],
        "kept square": lambda: [own_columns(), x],
        "in order": lambda: [where(x > 0, 1.125, 1, x.type).reduce("mul", over)],
    }
    return results[choose("use", "own columns", "own columns", *results)]()
