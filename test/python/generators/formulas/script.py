"""A generated PyTorch function with its calls. The script that is printed is the one that runs."""

import torch

from .grammar import Function

CALLS = 3
CPUS = "haswell", "znver4", "x86-64-v2", "skylake-avx512", "znver2", "sapphirerapids"
GPUS = "sm_80", "sm_86", "sm_89", "sm_90", "sm_90a", "sm_120"

STRUCTURES = {
    "normal": "{normal}",
    "small": "{normal} / 64",
    "wide": "{normal} * 30",
    "huge": "{normal} * 3000",
    "positive": "torch.rand({shape})",
    "offset": "torch.rand({shape}) + 100",
    "large offset": "{normal} + 1e4",
    "ties": "({normal} * 2).round()",
    "rising": "{normal} / 8 + torch.linspace(-20, 20, {length})",
    "constant": "torch.full({shape}, 0.1728)",
    "constant rows": "({normal}[..., :1] * 100).expand({shape}).clone()",
    "equal rows": "{normal}[:1].expand({shape}).clone()",
}
HEAD = """\
import torch
import torch.nn.functional as F

from generators.formulas.eager import Comparison

"""


class Script:
    def __init__(self, choose):
        self.choices = choose
        self.type = choose.rarely("type", "float32", "float64", n=5)
        self.lowest = f"torch.finfo(torch.{self.type}).min"
        self.function = Function(choose, self.lowest)
        self.dynamic = choose.rarely("dynamic", None, "all", "i", "j", "ij", n=12)

        # The gradient of an extreme looks for it among values that are computed a second time.
        searches = any(name in str(self.function) for name in ("amax", "amin", ".max("))
        settings = {
            "gradients": choose.one_in(3 if searches else 6, "gradients"),
            "has_masks": self.function.has_masks,
            "dynamic": self.dynamic == "all",
            "threads": choose.rarely("threads", None, 2, n=8),
        }
        given = "".join(f", {key}={value}" for key, value in settings.items() if value)
        self.lines = [f"comparison = Comparison(f{given})"]
        self.lines.append(f"torch.manual_seed({choose('inputs', *range(16))})")
        most = CALLS if self.function.largest < 2**19 else 1 + bool(self.dynamic)
        calls = [n for n in range(most) if choose(f"call {n}", False, *[True] * 30)]
        for n in calls or [CALLS]:
            self.call(n)
        if choose.one_in(10, "archs"):
            archs = choose("first cpu", *CPUS[::2]), choose("second cpu", *CPUS[1::2])
            self.lines.append(f"comparison.assemble{(*archs, choose('gpu', *GPUS))}")

    def __str__(self):
        return "\n".join([HEAD, str(self.function), "", "", *self.lines, ""])

    def check(self, quick=False):
        """Raises a `Violation`, or returns the rewrites that fired."""
        names = {"__name__": "script"}
        try:
            exec(compile(str(self), "<script>", "exec"), names)
        finally:
            torch.compiler.reset()
        return names["comparison"].rewrites

    def call(self, n):
        sizes, inputs = dict(self.function.sizes), self.function.inputs
        if self.dynamic:
            sizes |= self.resized(n)
        made = []
        for x, role in inputs.items():
            shape = tuple(sizes[axis] for axis in x.axes)
            if role == "mask":
                self.lines.append(f"{x} = torch.rand({shape}) < 0.7")
            elif role in sizes:
                self.lines.append(f"{x} = torch.randint({sizes[role]}, {shape})")
            else:
                twins = [other for other, its_shape in made if its_shape == shape]
                self.draw(f"call {n} {x}", x, shape, twins, role == "gate")
                made.append((x, shape))
        if self.type == "float64":
            self.lines += [f"{x} = {x}.double()" for x, _ in made]
        self.spoil(n, made)
        if self.dynamic and self.dynamic != "all":
            for x in inputs:
                if dims := [d for d, axis in enumerate(x.axes) if axis in self.dynamic]:
                    self.lines += [f"torch._dynamo.maybe_mark_dynamic({x}, {dims})"]
        self.lines.append(f"comparison.check({', '.join(map(str, inputs))})")

    def resized(self, n):
        """The dynamic sizes of a call. Those that are equal stay so."""
        sizes = self.function.sizes
        if self.function.is_square and self.dynamic in ("i", "j"):
            return {}
        axes = sizes if self.dynamic == "all" else self.dynamic
        growth = self.choices(f"call {n} growth", 0, 1, 6, 24)
        return {axis: sizes[axis] + growth for axis in axes if sizes[axis] > 1}

    def draw(self, at, x, shape, twins, is_gate):
        forms = dict(STRUCTURES)
        names = ["normal"] * 5 + list(STRUCTURES)
        if len(shape) > 1:
            forms["strong diagonal"] = f"{{normal}} + 12 * torch.eye{shape[-2:]}"
            names += ["strong diagonal"] * 2
        if twins and not is_gate:
            forms["equal"] = f"{twins[-1]}.clone()"
            forms["close"] = f"{twins[-1]} + {{normal}} / 100"
            names += ["equal", "close"] * 5
        form = forms[self.choices(at, *names)]
        text = form.format(normal=f"torch.randn({shape})", shape=shape, length=shape[-1])
        self.lines.append(f"{x} = ({text} + 1).sigmoid()" if is_gate else f"{x} = {text}")

    def spoil(self, n, made):
        """Writes a NaN into one input, or pads the matrices as a mask would."""
        flaws = "NaN", "NaN", "lowest", "lowest", "-inf"
        flaw = self.choices.rarely(f"call {n} flaw", None, *flaws, n=3)
        if flaw == "NaN":
            x, shape = made[self.choices(f"call {n} spoilt", *range(len(made)))]
            share = self.choices(f"call {n} place", 0, 0.4, 1)
            self.lines.append(
                f"{x}[{', '.join(str(int((n - 1) * share)) for n in shape)}] = torch.nan"
            )
        elif flaw:
            fill = self.lowest if flaw == "lowest" else "-torch.inf"
            for x, shape in made:
                if "i" in x.axes and "j" in x.axes:
                    axis = max("ji", key=self.function.sizes.get)
                    dim = x.dim(axis)
                    self.lines.append(f"{x}.narrow({dim}, 0, {shape[dim] // 2}).fill_({fill})")
