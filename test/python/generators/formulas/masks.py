"""Conditions on a row and a column, and the ways in which programs apply them."""

import ml_dtypes
import numpy as np

from .graph import DTYPES, apply, index, table, where


def triangle(draft, i, j):
    choose = draft.choose
    offset = choose("diagonal", 0, 0, 0, 0, -1, 1, 3, -4, 40)
    way = choose("triangle", "le", "le", "le", "lt", "ge", "gt")
    form = choose("comparison", "plain", "plain", "difference", "complement", "constant")
    if form == "constant" and not i.dynamic and not j.dynamic:
        rows, columns = np.indices([i.sizes[0], j.sizes[0]])
        return table([i, j], "i1", getattr(columns, f"__{way}__")(rows + offset))
    if form == "difference":
        return apply(way, index(j) - index(i), offset)
    row = index(i) + offset if offset else index(i)
    if form == "complement":
        return ~apply({"le": "gt", "lt": "ge", "ge": "lt", "gt": "le"}[way], index(j), row)
    return apply(way, index(j), row)


def condition(draft, kind, batch, i, j):
    width = kind in ("band", "prefix", "blocks", "stripes") and draft.choose("width", 2, 1, 5, 16)
    match kind:
        case "triangle":
            return triangle(draft, i, j)
        case "band":
            return triangle(draft, i, j) & (apply("abs", index(i) - index(j)) < width)
        case "prefix":
            return triangle(draft, i, j) | (index(j) < width)
        case "steep":
            return index(j) <= index(i) * 2
        case "antidiagonal":
            return index(j) + index(i) < 9
        case "blocks":
            return index(j) / width <= index(i) / width
        case "stripes":
            return apply("ne", apply("rem", index(i) + index(j), width), 1)
        case "data":
            return draft.input("keep", *batch[:1], i, j, type="i1")
        case "padding":
            return draft.input("keep", *batch[:1], j, type="i1")
        case "padded triangle":
            return triangle(draft, i, j) & draft.input("keep", *batch[:1], j, type="i1")
        case "lengths":
            return index(j) < draft.input("length", *batch[:1], kind="label", type="i32", limit=j)
        case "rows":
            return draft.input("keep", i, type="i1")


CONDITIONS = ["band", "prefix", "steep", "antidiagonal", "blocks", "stripes"]
CONDITIONS += ["data", "padding", "padded triangle", "lengths", "rows"]


def mask_scores(draft, scores, keep, sign):
    """Takes scores out of a softmax about the maximum, or the minimum if `sign` is -1."""
    lowest = float(ml_dtypes.finfo(DTYPES[scores.type]).min)
    fills = {"infinite": -np.inf, "lowest": lowest, "large": -3e4, "small": -10}
    fill = sign * fills[draft.choose("fill", "infinite", "infinite", *fills)]
    if draft.choose.one_in(3, "added mask"):
        return scores + where(keep, 0, fill, scores.type)
    return where(keep, scores, fill)


def mask_terms(draft, terms, keep):
    """Takes terms out of a sum."""
    match draft.choose("masking", "select", "select", "cast", "ones", "complement", "exp", "leak"):
        case "select":
            return where(keep, terms, 0)
        case "cast":
            return terms * keep.to(terms.type)
        case "ones":
            return terms * where(keep, 1, 0, terms.type)
        case "complement":
            return terms * (1 - (~keep).to(terms.type))
        case "exp" if terms.type[0] != "i":
            return terms * apply("exp", where(keep, 0, -np.inf, terms.type))
    return where(keep, terms, 1)
