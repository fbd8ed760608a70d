"""A batch of generated formulas, and those that once failed. docs/numerics.md has the long run."""

from pathlib import Path

import numpy as np
import pytest

import refold
from bench import accuracy
from generators.formulas.case import Case, Violation
from generators.formulas.choices import Choices, shrink
from helpers.arrays import assert_same_bits, bfloat16

DYNAMIC_BATCH = {
    "dynamic": True,
    "j dynamic": True,
    "batch": 3,
    "b dynamic": True,
    "h dynamic": True,
    "g": 3,
}
MASKED_WEIGHTS = {"mask": "triangle", "masked weights": True}
NARROW_WEIGHTS = {
    "type": "f16",
    "use": "attention",
    "scores": "product",
    "wide softmax": True,
    "narrow weights": True,
}

# fmt: off
SHRUNK = {
    "an empty row is 0 / 0": MASKED_WEIGHTS | {"use": "attention", "diagonal": 1, "triangle": "ge"},
    "an empty row is 0 / 0 under dropout": MASKED_WEIGHTS | {"use": "dropout", "j": 5, "scores": "product", "modifier": "data mask"},
    "a masked score is the pivot of a rising exponent": {"batch": 1, "mask": "data", "fill": "lowest", "rate": "input", "masked weights": True},
    "a rising exponent leaves f16": NARROW_WEIGHTS | {"rate": -0.125, "profile": "approximate"},
    "an unknown rate leaves f16": NARROW_WEIGHTS | {"scale": 2, "rate": "input"},
    "a product meets a maximum that compares": {"scores": "product", "scale": 0.3, "statistic": "max_by_comparison", "fuse": True, "online-softmax-block": 4, "inputs": 1},
    "a masked variance cancels": {"family": "moments", "j": 16, "batch": 1, "b": 17, "use": "masked", "online-softmax-block": 0, "inputs": 11},
    "one live lane is divided safely": MASKED_WEIGHTS | {"use": "brier", "j": 1, "oblong": True, "triangle": "ge", "safe divisor": True},
    "one core takes dynamic axes whole": DYNAMIC_BATCH | {"online-softmax-block": 0, "cores": 1},
    "a merge takes dynamic axes whole": DYNAMIC_BATCH | {"use": "labels", "scores": "product", "q layout": 1},
    "a guard strides over blocks": {"use": "attention", "j": 8, "oblong": True, "i": 37, "mask": "triangle", "triangle": "lt", "ve": 4, "split": True, "target": "cuda-sim"},
    "a GPU stores indices": {"dynamic": True, "use": "labels", "j dynamic": True, "scores": "product", "target": "cuda-sim"},
    "a mask is spelt both ways round": {"type": "f16", "batch": 1, "wide softmax": True, "mask": "triangle", "commute": True, "fuse": True, "spelling": 2},
    "a length is compared both ways round": {"modifier": "cap", "mask": "lengths", "commute": True, "fuse": True, "spelling": 9},
    "a mean computes what its variance reads": {"family": "moments", "residual": True, "reciprocal": True, "fuse": True, "spelling": 1},
    "a mean of halves computes what its variance reads": {"type": "f16", "family": "moments", "wide": False, "residual": True, "fuse": True},
    "the reference returns a dynamic slice": {"dynamic": True, "family": "anything", "j dynamic": True, "axis 0": 1, "op 0": "shift"},
    "a shifted decay overflows past the last column": {"dynamic": True, "family": "linear_attention", "j dynamic": True, "diagonal": 3, "decay": "rate", "inputs": 1},
    "a row of NaN has no columns": {"dynamic": True, "family": "linear_attention", "j": 2, "j dynamic": True, "oblong": True, "i": 5, "d": 8, "inputs": 7},
    "a scalar overflows with a masked value": {"family": "linear_attention", "diagonal": 1, "triangle": "ge", "decay": "power", "scale": "input", "masked decay": True, "inputs": 4},
    "a dynamic reshape is returned twice": {"dynamic": True, "family": "anything", "i dynamic": True, "j": 8, "steps": 2, "kept": 2, "split": True},
    "a variance's weights may rise": {"use": "score variance", "batch": 1, "b": 3, "rate": "input", "profile": "approximate"},
    "two extents equal a third": {"dynamic": True, "use": "dropout", "j dynamic": True, "batch": 1, "mask": "triangle", "pivot": "unmasked", "commute": True},
    "squared weights underflow under a clamp": {"use": "squared weights", "modifier": "square", "mask": "triangle", "pivot": "clamped"},
    "a deviation changes sign under an infinite weight": {"family": "moments", "j": 5, "batch": 1, "use": "norm and matmul", "then": "relu", "inputs": 2},
    "a rising weight nears the largest float": {"type": "f16", "j": 24, "batch": 1, "b": 3, "grouped": True, "scores": "product", "d": 4, "wide scores": True, "scale": 0.25, "rate": "input", "inputs": 9},
    "the square of a scale overflows": {"family": "linear_attention", "d empty": True, "scale": "input", "kernel": "square", "inputs": 4},
    "a dilated filter is widened": {"type": "f16", "family": "convolution", "windows": 2, "xtap": 2, "x steps": (2, 2), "x padding": (1, 1), "x zeros": True, "x": 3, "y steps": (2, 1), "channels": "grouped", "wide": True, "fuse": True, "profile": "approximate"},
    "a reshape splits the rows of a running sum": {"family": "anything", "k": 3, "l": 4, "x axes": "jkl", "steps": 2, "axis 1": 2, "op 1": "running", "split": True, "online-softmax-block": 4, "prefix-scan-chunk": 4},
    "a constant mask lies between reshapes": {"family": "linear_attention", "comparison": "constant", "decay": "power", "scale": 0.25, "masked decay": True, "merge": True},
    "a factor of a gradient is stored or fused": {"gradients": True, "use": "divergence", "scores": "product", "fuse": True, "spelling": 3},
    "a selected mask hides an infinity that a product spreads": {"family": "linear_attention", "gradients": True, "j": 37, "e": 4, "decay": "masked exponent", "masked decay": True},
}
# fmt: on


@pytest.mark.parametrize("seed", range(100))
def test_generated(seed):
    Case(Choices(seed)).check()


@pytest.mark.parametrize("given", SHRUNK.values(), ids=list(SHRUNK))
def test_shrunk(given):
    case = Case(Choices(given=given))
    assert case.choices.made == given, "the generator no longer makes this case"
    case.check()


def test_the_reference_expands_an_empty_tensor():
    text = """
    func.func @f(%x: tensor<0x6xf32>) -> tensor<0x2x3xf32> {
      %y = tensor.expand_shape %x [[0], [1, 2]] output_shape [0, 2, 3] : tensor<0x6xf32> into tensor<0x2x3xf32>
      return %y : tensor<0x2x3xf32>
    }"""
    assert refold.reference(text, np.zeros((0, 6), np.float32)).shape == (0, 2, 3)


def test_the_reference_pads_an_empty_tensor():
    text = """
    func.func @f(%x: tensor<?x0xf32>) -> tensor<?x2xf32> {
      %seven = arith.constant 7.0 : f32
      %y = tensor.pad %x low[1, 2] high[0, 0] {
      ^bb0(%i: index, %j: index):
        tensor.yield %seven : f32
      } : tensor<?x0xf32> to tensor<?x2xf32>
      return %y : tensor<?x2xf32>
    }"""
    assert refold.reference(text, np.zeros((1, 0), np.float32)).tolist() == [[7, 7], [7, 7]]


@pytest.mark.parametrize(
    ("dtype", "type"), [(np.float32, "f32"), (np.float16, "f16"), (bfloat16, "bf16")]
)
def test_reproducible_orders_the_zeros(dtype, type):
    rows, row = f"tensor<4x19x{type}>", f"tensor<4x{type}>"
    text = f"""
    func.func @f(%x: {rows}, %start: {row}) -> ({row}, {row}) {{
      %most = linalg.reduce {{ arith.maximumf }} ins(%x : {rows}) outs(%start : {row}) dimensions = [1]
      %least = linalg.reduce {{ arith.minimumf }} ins(%x : {rows}) outs(%start : {row}) dimensions = [1]
      return %most, %least : {row}, {row}
    }}"""
    start = np.array([0.0, -0.0, 0.0, -0.0], dtype)
    x = np.repeat(start[:, None], 19, 1)
    x[2:, 5] = -start[2:]
    results = refold.compile(text, "reproducible")(x, start)
    for most, least in results, refold.reference(text, x, start, widen=False):
        assert_same_bits(most, np.array([0.0, -0.0, 0.0, 0.0], dtype))
        assert_same_bits(least, np.array([0.0, -0.0, -0.0, -0.0], dtype))


def test_a_slightly_wrong_result_fails():
    case = Case(Choices(given={"use": "attention", "j": 17}))
    kernel = refold.compile(case.text)
    with pytest.raises(Violation, match="a result is wrong"):
        case.check_values(lambda *inputs: kernel(*inputs) * np.float32(1.0001), set(), quick=True)


def test_shrinking_keeps_only_what_fails():
    def attempt(choose):
        numbers = [choose(f"number {n}", *range(100)) for n in range(20)]
        return choose if numbers[3] >= 2 and numbers[11] else None

    found = shrink(attempt(Choices(0)), lambda given: attempt(Choices(given=given)))
    assert found.made == {"number 3": 2, "number 11": 1}


FORMULAS = {formula.name: formula for formula in accuracy.FORMULAS}
HAS_AVX512 = "avx512vl" in Path("/proc/cpuinfo").read_text()


@pytest.mark.parametrize("name", ["Entropy", "Variance", "Running sum"])
def test_accuracy(name):
    for row in accuracy.measure(FORMULAS[name]):
        assert row.holds, row


@pytest.mark.parametrize(
    "name", ["Causal attention", "KL divergence", "Layer norm and matmul", "Mamba-2"]
)
def test_reproducible_has_the_same_bits_everywhere(name):
    text, calls = FORMULAS[name].text(), [inputs for _, inputs in FORMULAS[name].inputs()]
    if HAS_AVX512:
        narrow, wide = {"arch": "x86-64-v3"}, {"arch": "x86-64-v4"}
    else:
        narrow, wide = ({"options": {"vector-bits": bits}} for bits in (256, 512))
    first, *others = (
        refold.compile(text, "reproducible", threads=threads, **machine)
        for threads, machine in [(1, narrow), (2, wide), (7, narrow), (7, wide)]
    )
    assert any(loop["parallel"] for loop in first.describe("tiles", details=True)["loops"])
    for inputs in calls:
        for kernel in others:
            assert_same_bits(kernel(*inputs), first(*inputs))
