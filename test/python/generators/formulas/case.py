"""One generated program, the way to compile it, and the properties that must hold."""

import re

import numpy as np

import refold
from helpers.arrays import as_tuple
from refold import _compiler, _core

from .bounds import ANYTHING, NOT_FINITE, bounds_of
from .draft import CALLS, Draft, draw_inputs
from .families import RULES, generate
from .graph import FLOATS, nodes_of
from .violation import Violation
from .writer import SPELLINGS, Writer

SLACK = 4
"""How many times the running error bound a result may be off."""

ALGORITHMS = [
    "online-softmax: a factor leaves the sum",
    "online-softmax: a reduction and its sums run in one pass, by blocks of N",
    "online-softmax: a reduction and its sums run in one pass, with no blocks",
    "prefix-scan: a reduction under a triangle is a scan",
    "prefix-scan: a separable sum under a triangle runs in linear time, by chunks of N",
    "winograd: a convolution runs in tiles of N outputs along each window",
]
EXCHANGE = "exchange-sums: a sum over a square follows from a sum that exists"
SHARED_STATE = "prefix-scan: two sums read one state"
TURNS = "schedule: tiles meet in an output, and take turns"
BY_BLOCKS = "recompute: a square is computed by blocks of N, for N "
REWRITES = [
    *ALGORITHMS,
    "split-seams: a slice of a square is computed on its own",
    "split-seams: a reduction takes the pieces of a square apart",
    EXCHANGE,
    "recompute: a few elements of a square are computed on their own",
    SHARED_STATE,
    TURNS,
    *(
        BY_BLOCKS + readers + skipping
        for readers in ("reader", "readers at once")
        for skipping in ("", ", and masked blocks are skipped")
    ),
    "matrix-chain: a chain of products runs in a cheaper order",
    "float-algebra: a sum skips the zeros between the taps of a dilated filter",
    *(f"float-algebra: {name}" for name in RULES),
]

RECOMPUTE_KEYS = {"recompute-block": (4, 4, 2, 8, 8, 16, 3, 5, 1, "auto")}
SIZE_KEYS = {
    "softmax": {"online-softmax-block": (2, 4, 8, 16, 3, 5, 1, 0, 0, "auto", "auto")},
    "moments": {"online-softmax-block": (2, 4, 8, 16, 3, 1, 0, 0, "auto")},
    "scan": {"prefix-scan-chunk": (2, 2, 0, "auto")},
    "linear_attention": {"prefix-scan-chunk": (2, 4, 4, 8, 16, 3, 5, 1, 0, "auto")},
    "convolution": {"winograd-tile": (2, 2, 4, 3, 6, "auto")},
    "algebra": {},
    "chain": {},
    "pairs": {"online-softmax-block": (4, 8, 3, 0, "auto")} | RECOMPUTE_KEYS,
    "seams": {"online-softmax-block": (4, 8, 3, 0, "auto")} | RECOMPUTE_KEYS,
    "anything": {"online-softmax-block": ("auto", 4), "prefix-scan-chunk": ("auto", 4)},
}
LIMITS = {
    "cores": (1, 2, 7, 64),
    "vector-bits": (128, 256, 512),
    "vector-registers": (16, 32),
    "l1-bytes": (1024,),
    "l2-bytes": (2048, 16384),
    "block": (4, 16),
}
ROUNDS_FREELY = {"exp", "exp2", "log", "tanh", "erf", "pow", "rsqrt", "maxnum", "minnum"}


class Case:
    def __init__(self, choose):
        self.choices = choose
        self.plain = generate(Draft(choose, respelt=False))
        self.formula = generate(Draft(choose, respelt=True))
        family = choose.made.get("family", "softmax")
        spellings = [way for way in SPELLINGS if choose.one_in(3, way)]
        writer = Writer(self.formula, spellings, choose("spelling", *range(16)))
        self.text = writer.text
        self.plain_text = Writer(self.plain).text

        profiles = ["balanced"] * 5 + ["approximate"] * 2 + ["reproducible"]
        if family in ("convolution", "algebra", "chain"):
            profiles += ["approximate"] * 12
        self.profile = choose("profile", *profiles)
        self.target = choose.rarely("target", "cpu", "cuda-sim", n=12)
        keys = SIZE_KEYS[family] | (RECOMPUTE_KEYS if "gradients" in choose.made else {})
        self.options = {key: choose(key, *sizes) for key, sizes in keys.items()}
        self.threads, self.strided = None, False
        if self.target == "cpu":
            self.threads = choose("threads", 1, 1, 2, 2, 7)
            self.strided = choose.one_in(16, "strided")
            limits = {key: choose.rarely(key, None, *sizes) for key, sizes in LIMITS.items()}
            self.options |= {key: size for key, size in limits.items() if size}
        for key in "fp-contract", "fp-reorder":
            if self.profile != "reproducible" and choose.one_in(12, f"no {key}"):
                self.options[key] = False
        self.seed = choose("inputs", *range(16))

    def __str__(self):
        return f"// {self.profile} {self.target} threads={self.threads} {self.options}\n{self.text}"

    def check(self, quick=False):
        """Raises a `Violation`, or returns the rewrites that fired.

        If `quick`, the values of the error analysis stand in for the reference evaluator's.
        """
        kernel = refold.compile(self.text, self.profile, threads=self.threads, **self.settings)
        fired = rewrites_in(kernel.remarks)
        fired |= unremarked_in(kernel, fired)
        self.check_values(kernel, fired, quick)
        self.check_respelling(kernel.remarks)
        if self.profile == "reproducible" and self.target == "cpu" and not self.is_exact():
            self.check_bits(kernel)
        return fired

    @property
    def settings(self):
        return {"options": self.options, "target": self.target}

    def check_respelling(self, remarks):
        # Where the size is `auto`, a layout may rightly tip a cost model.
        if self.profile == "reproducible" or "auto" in self.options.values():
            return
        plain = refold.emit(self.plain_text, "algorithms", self.profile, **self.settings).remarks
        # In a gradient, the factors that can leave a sum depend on what the source stores.
        compared = ALGORITHMS[1:] if "gradients" in self.choices.made else ALGORITHMS
        if changed := (rewrites_in(remarks) ^ rewrites_in(plain)) & set(compared):
            evidence = f"{changed}\nplain: {plain}\nrespelt: {remarks}"
            raise Violation("a respelling changes what fires", evidence)

    def check_bits(self, kernel):
        other = refold.compile(self.text, self.profile, threads=3, options={"vector-bits": 128})
        for call in range(CALLS):
            arrays, twists = draw_inputs(self.plain, call, self.seed, False)
            results = (as_tuple(one(*arrays)) for one in (kernel, other))
            if any(mask.any() for mask in map(differing_bits, *results)):
                raise Violation("the bits depend on the machine", f"call {call} {twists}")

    def is_exact(self):
        """Whether the profile fixes every bit."""
        return self.profile == "reproducible" and not any(
            node.op in ROUNDS_FREELY
            or (node.op == "reduce" and (node.type in ("f16", "bf16") or node.detail[0][3:]))
            for node in nodes_of(self.formula.results)
        )

    def check_values(self, kernel, fired, quick):
        """The reference runs the plain spelling, unless the order of each sum matters."""
        exact = self.is_exact()
        source = _compiler._source(self.text if exact else self.plain_text, "<reference>", None)
        reference = (exact or not quick) and _core.Reference.compile(source, not exact)
        for call in range(CALLS):
            arrays, twists = draw_inputs(self.plain, call, self.seed, self.profile == "approximate")
            results = as_tuple(kernel(*(map(strided, arrays) if self.strided else arrays)))
            bounds = [] if exact else self.bounds(arrays, call, fired)
            if reference:
                wanted = as_tuple(reference.run(tuple(arrays)))
            else:
                wanted = [bound.value for bound in bounds[0]]
            wrong = map(differing_bits if exact else out_of_bounds, results, wanted, *bounds)
            if EXCHANGE in fired and has_spoilt_results(arrays, wanted):
                # A sum that follows from another one takes over its NaN.
                wrong = [mask & (got == got) for mask, got in zip(wrong, results, strict=True)]
            for n, (got, want, mask) in enumerate(zip(results, wanted, wrong, strict=True)):
                if mask.any():
                    place = tuple(map(int, np.argwhere(mask)[0]))
                    raise Violation(
                        "a result is wrong",
                        f"call {call} {twists}: result {n} of shape {got.shape} has {got[place]} "
                        f"for {want[place]} at {place}, and {mask.sum() - 1} more are wrong",
                    )

    def bounds(self, arrays, call, fired):
        """The bounds of the plain formula, and those of the other if a scale has moved."""
        winograd, skips = (any(x in name for name in fired) for x in ("winograd", "are skipped"))
        factor = winograd * 10 ** (1 + self.choices.made.get("windows", 1))
        moved = "scale at" in self.choices.made
        formulas = [self.plain, self.formula][: 1 + moved]
        return [bounds_of(one, arrays, call, self.profile, factor, skips) for one in formulas]


def rewrites_in(remarks):
    found = (re.search(r"([\w-]+): applied(: .*)", remark) for remark in remarks)
    return {re.sub(r"\d+", "N", match[1] + match[2]) for match in found if match}


def unremarked_in(kernel, fired):
    """The rewrites that only the IR tells of."""
    found, said = set(), " ".join(fired)
    if "by chunks" in said and BY_BLOCKS not in said:
        # A loop over chunks carries an output for each sum, its states, and their smaller decays.
        for loop in kernel.ir("algorithms").split("refold.loop")[1:]:
            outputs = re.findall(r"refold.accumulate \S+ into (%\w+)", loop)
            carried = re.findall(r"(%\w+) = \S+ : tensor<(\S*?)>", loop.partition("\n")[0])
            ranks = [type.count("x") for name, type in carried if name not in outputs]
            if ranks and ranks.count(max(ranks)) < len(outputs):
                found.add(SHARED_STATE)
    # Only tiles that meet combine their values with what an output holds.
    if "readers at once" in said and re.search(r"refold.accumulate .* combine", kernel.ir("tiles")):
        found.add(TURNS)
    return found


def has_spoilt_results(inputs, results):
    """Whether an input is not finite, and some result of the source has a NaN."""
    return not all(np.isfinite(x).all() for x in inputs) and any((y != y).any() for y in results)


def strided(array):
    """The same values in Fortran's order, with gaps."""
    return np.asfortranarray(np.stack([array, array]))[0, ...]


def differing_bits(got, want):
    assert (got.shape, got.dtype) == (want.shape, want.dtype)
    bits = f"u{got.itemsize}"
    return (got.view(bits) != want.view(bits)) & ((got == got) | (want == want))


def out_of_bounds(got, want, *bounds):
    assert got.shape == want.shape
    doubt = np.max([bound.doubt for bound in bounds], 0)
    if got.dtype.type not in FLOATS.values():
        return (got != want) & (doubt < ANYTHING)
    got = got.astype(np.float64)
    with np.errstate(all="ignore"):
        near = np.abs(got - want) <= SLACK * np.max([bound.error for bound in bounds], 0)
    same = (got == want) | (np.isnan(got) & np.isnan(want))
    same |= (doubt == NOT_FINITE) & ~np.isfinite(got) & ~np.isfinite(want)
    return ~(near | same) & (doubt < ANYTHING)
