"""Random recurrences in PyTorch, and their near misses. See docs/numerics.md."""

import argparse

import torch

from cases.recurrences import Recurrence, by_python, by_scan, identity, outer, read
from generators.formulas.choices import Choices
from helpers.torch_checks import compiled
from helpers.training import step

FLAWS = {
    "tanh": (lambda s, k: s.tanh(), "not affine"),
    "square": (lambda s, k: s - s * s.abs() / 64, "not affine"),
    "own gate": (lambda s, k: s * read(k, s).sigmoid()[:, None], "not affine"),
    "norm": (lambda s, k: s / (1 + s.square().mean((1, 2), keepdim=True)), "not affine"),
    "flip": (lambda s, k: s.flip(2), "moves the elements"),
    "dense": (lambda s, k: outer(k, k).sin() @ s, "not diagonal plus low rank"),
}
"""Each spoils a step, for which `recurrence` has to give this reason."""
SERIES = "any:k unit:k any:v gate: gate:k gate:v rate: unit:k"


class Generated:
    def __init__(self, choices):
        self.choices = choices
        self.decay = choices("decay", "none", "fixed", "scalar", "rows", "columns", "both", "each")
        self.ranks = choices("ranks", 0, 1, 1, 2) if self.decay != "each" else 0
        self.spelling = choices("spelling", "sums", "products", "einsum", "matrix")
        self.transposed = choices.one_in(2, "transposed")
        self.late_decay = choices.one_in(3, "late decay")
        self.output = choices("output", "after", "before", "both", "columns", "squashed")
        self.normalized = choices.one_in(4, "normalized")
        self.flaw = choices.rarely("flaw", None, *FLAWS, n=4)
        self.loop = choices("loop", by_scan, by_python)
        self.length = choices("length", 37, 8, 16, 17, 50)
        self.sizes = choices("heads", 2, 1), choices("keys", 6, 3, 17), choices("values", 5, 16, 33)
        self.chunk = choices("chunk", 8, 2, 5, 16, 0, "auto")
        self.dynamic = self.loop is by_scan and choices.one_in(5, "dynamic")
        self.resets = choices.one_in(3, "resets")

    def _read(self, k, s):
        if self.spelling == "einsum":
            return torch.einsum("hk,hkv->hv", k, s)
        return (k[:, :, None] * s).sum(1) if self.spelling == "sums" else read(k, s)

    def _decay(self, s, scalar, rows, columns):
        if self.decay == "rows" and self.spelling == "matrix":
            return torch.diag_embed(rows) @ s
        factors = {
            "none": lambda: 1,
            "fixed": lambda: 0.9,
            "scalar": lambda: scalar[:, None, None],
            "rows": lambda: rows[:, :, None],
            "columns": lambda: columns[:, None],
            "both": lambda: outer(rows, columns),
            "each": lambda: outer(rows - 1, columns).exp(),
        }
        return s * factors[self.decay]()

    def _erase(self, s, k, rate):
        if self.spelling == "matrix":
            return (identity(k) - rate[:, None, None] * outer(k, k)) @ s
        return s - outer(k, rate[:, None] * self._read(k, s))

    def advance(self, state, q, k, v, scalar, rows, columns, rate, other):
        old, total = state if self.normalized else (state, None)
        s = old = old.mT if self.transposed else old
        if self.flaw:
            s = FLAWS[self.flaw][0](s, k)
        if not self.late_decay:
            s = self._decay(s, scalar, rows, columns)
        for key in (k, other)[: self.ranks]:
            s = self._erase(s, key, rate)
        s = s + outer(k, v)
        if self.late_decay:
            s = self._decay(s, scalar, rows, columns)

        if self.output == "columns":
            y = self._read(v, s.mT)
        else:
            y = self._read(q, {"before": old, "both": old - s}.get(self.output, s))
        y = y.tanh() if self.output == "squashed" else y
        s = (s.mT if self.transposed else s).contiguous()
        if not self.normalized:
            return s, y
        total = scalar[:, None] * total + k.abs()
        return (s, total), y / (1 + (q.abs() * total).sum(-1, keepdim=True))

    def check(self):
        """The values and the gradients in f64, and that the member did as it should."""
        torch.manual_seed(0)
        torch.compiler.reset()
        states = ("vk" if self.transposed else "kv") + " k" * self.normalized
        case = Recurrence(self.advance, states, SERIES)
        inputs = case.inputs(self.length, *self.sizes, torch.float64)
        for gate in inputs[-5:-2] if self.resets else ():
            gate[:, 3::5] = 0

        def using_all(formula):
            return lambda *given: formula(*given) + 0 * sum(x.sum() for x in given)

        options = {"recurrence-chunk": self.chunk}
        ours, explanation = compiled(using_all(case.formula(self.loop)), self.dynamic, **options)
        expected = step(using_all(case.formula(by_python)), inputs)
        torch.testing.assert_close(step(ours, inputs), expected, rtol=1e-9, atol=1e-9)
        assert not explanation.fallbacks, str(explanation)

        applied, declined = (
            " ".join(x.text for x in findings if x.subject == "recurrence")
            for findings in (explanation.derived, explanation.declined)
        )
        is_whole = self.loop is by_scan or self.length > 8
        if self.flaw and is_whole:
            assert FLAWS[self.flaw][1] in declined, str(explanation)
            assert "contractions" not in applied, str(explanation)
        elif self.chunk not in (0, "auto") and is_whole:
            wanted = "as a scan" if self.decay == "each" else "as contractions"
            assert wanted in applied, str(explanation)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first", type=int)
    parser.add_argument("end", type=int)
    args = parser.parse_args()
    for seed in range(args.first, args.end):
        generated = Generated(Choices(seed))
        try:
            generated.check()
        except Exception as error:
            print(f"seed {seed}, {generated.choices.made}: {error}", flush=True)


if __name__ == "__main__":
    main()
