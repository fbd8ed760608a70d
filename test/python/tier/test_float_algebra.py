"""Every line of the table of rules, on awkward values, with its licence and without."""

import ast
import itertools
import re
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import refold
from helpers.arrays import assert_same_bits, random
from helpers.fusion import assert_fired
from helpers.paths import ROOT
from helpers.programs import each, lower, traced

pytestmark = pytest.mark.every_target

TABLE = ROOT / "lib/Tier/FloatAlgebra/Rules.cpp"
KEYS = {"Contract": "fp-contract", "Reassociate": "fp-reassociate", "FiniteMath": "fp-finite-math"}

FINITE = [0.0, -0.0, 1, -1, 1 + 2**-12, 0.1, -3, 9, 120, -120, 1e-20, 1e-42, 1e20, -3e38]
AWKWARD = np.float32([*FINITE, np.inf, -np.inf, np.nan])


class Rule(NamedTuple):
    name: str
    before: str
    after: str
    keys: list


def read_rules():
    for line in re.findall(r'^ +\{(".*)\},$', TABLE.read_text(), re.M):
        name, before, after, needs = map(ast.unparse, ast.parse(line, mode="eval").body.elts)
        yield Rule(name.strip("'"), before, after, [KEYS[key] for key in needs.split(" | ")])


RULES = list(read_rules())
each_rule = pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.name)


def evaluate(form, x, y, z):
    """The table's syntax is Python's too. JAX emits these functions as they are written."""
    names = {"x": x, "y": y, "z": z, "f": y, "c": 3.0, "d": 0.7, "fma": lambda a, b, c: a * b + c}
    xp = np if isinstance(x, np.ndarray) else jnp
    functions = {name: getattr(xp, name) for name in ("abs", "exp", "log", "sqrt")}
    power = {"pow": lambda a, b: xp.power(a, 1.0 * b if np.isscalar(b) else b)}
    with np.errstate(all="ignore"):
        return eval(form, names | functions | power)


def compiled(form, inputs, keys):
    text = lower(lambda *arrays: evaluate(form, *arrays), *inputs)
    return refold.compile(text, "reproducible", options=dict.fromkeys(keys, True))


def applied(kernel):
    return re.findall(r"float-algebra: applied: (\S+)", "\n".join(kernel.remarks))


def triples(values):
    return list(np.float32(list(itertools.product(values, repeat=3))).T.copy())


@each_rule
def test_rule_is_an_identity(rule):
    inputs = [np.abs(random((99,), np.float64, seed)) for seed in range(3)]
    np.testing.assert_allclose(evaluate(rule.after, *inputs), evaluate(rule.before, *inputs))


@each_rule
def test_rule_on_awkward_values(rule):
    """Each result is that of one side or the other, in f32 or in f64."""
    inputs = triples(FINITE if "fp-finite-math" in rule.keys else AWKWARD)
    kernel = compiled(rule.before, inputs, rule.keys)
    assert applied(kernel) == [rule.name]
    got = kernel(*inputs)
    agrees = np.zeros(got.shape, bool)
    for form, dtype in itertools.product((rule.before, rule.after), (np.float32, np.float64)):
        with np.errstate(over="ignore"):
            want = np.float32(evaluate(form, *(array.astype(dtype) for array in inputs)))
        agrees |= np.isclose(got, want, rtol=2e-5, atol=1e-44, equal_nan=True)
    assert agrees.all(), [array[~agrees] for array in (*inputs, got)]


@each_rule
def test_rule_stays_off_without_its_licence(rule):
    inputs = triples(AWKWARD)
    strict = compiled(rule.before, inputs, [])(*inputs)
    for missing in rule.keys:
        kernel = compiled(rule.before, inputs, set(KEYS.values()) - {missing})
        assert rule.name not in applied(kernel)
        if not applied(kernel):
            assert_same_bits(kernel(*inputs), strict)


def run(formula, *inputs, profile):
    inputs = [np.float32(values) for values in inputs]
    return refold.compile(lower(formula, *inputs), profile)(*inputs)


def assert_identical(got, want):
    """The same numbers and signs of zero. A NaN may have either sign."""
    np.testing.assert_array_equal(got, want)
    assert_same_bits(got[~np.isnan(got)], np.float32(want)[~np.isnan(got)])


SPECIAL = [np.inf, np.nan, -2]
FAULTS = {
    "times-0": (lambda x: x * 0, SPECIAL, [np.nan, np.nan, -0.0]),
    "times-0.0": (lambda x: x * 0.0, SPECIAL, [np.nan, np.nan, -0.0]),
    "minus-itself": (lambda x: x - x, SPECIAL, [np.nan, np.nan, 0.0]),
    "plus-zero": (lambda x: 1 / (x + 0.0), [-0.0], [np.inf]),
    "plus-negative-zero": (lambda x: 1 / (x + -0.0), [-0.0], [-np.inf]),
    "zero-minus": (lambda x: 0.0 - x, [0.0], [0.0]),
    "power-half": (lambda x: jnp.power(x, 0.5), [-np.inf, -0.0, 9], [np.inf, 0.0, 3]),
    "power-three": (lambda x: jnp.power(x, 3.0), [-3], [-27]),
    "exp-product": (lambda x: jnp.exp(x) * jnp.exp(-x), [120], [np.nan]),
}


@pytest.mark.parametrize("profile", ["reproducible", "balanced"])
@pytest.mark.parametrize("name", FAULTS)
def test_identities_of_the_reals_stay_off(name, profile):
    formula, x, want = FAULTS[name]
    assert_identical(run(formula, x, profile=profile), want)


def test_a_fused_product_is_not_rounded():
    x = [1 + 2**-12]
    assert run(lambda x: x * x - 1, x, profile="approximate") == 2**-11 + 2**-24
    assert run(lambda x: x * x - 1, x, profile="balanced") == 2**-11
    assert run(lambda x: x * x - 1, x, profile="reproducible") == 2**-11


@pytest.mark.parametrize("profile", ["balanced", "approximate"])
@pytest.mark.parametrize("size", ["auto", 0, 16])
def test_a_score_is_exactly_its_maximum(profile, size):
    x, bias = random((3, 50)), random((50,), seed=1)
    text = lower(lambda x, bias: jax.nn.softmax(x / 7 * 3e13 + bias), x, bias)
    got = refold.compile(text, profile, options={"online-softmax-block": size})(x, bias)
    np.testing.assert_array_equal(got, x == x.max(-1, keepdims=True))


def test_equal_products_cancel():
    x, y = random((2, 99))
    assert not run(lambda x, y: x * y - y * x, x, y, profile="balanced").any()


def test_a_quotient_that_is_rounded_down_stays_exact():
    whole = np.arange(1000)
    got = run(lambda x: jnp.floor(x / 41), whole, profile="approximate")
    np.testing.assert_array_equal(got, whole // 41)


def masked(x):
    return jnp.where(x > 0, x, -jnp.inf)


MASKS = {
    "times-zero": lambda x: jnp.isnan(masked(x) * 0),
    "minus-itself": lambda x: masked(x) - masked(x) == 0,
    "logarithm": lambda x: jnp.isnan(jnp.log(jnp.maximum(x, 0)) * 0),
    "power-half": lambda x: jnp.power(masked(x), 0.5),
    "exp-product": lambda x: jnp.exp(masked(x)) * jnp.exp(x),
    "log-exp": lambda x: jnp.log(jnp.exp(masked(x) / 3)),
    "softmax": lambda x: jax.nn.softmax(masked(x) / 3 + 0),
}


@each({name: traced(formula, (5, 50)) for name, formula in MASKS.items()})
def test_infinities_that_the_program_writes_still_work(program):
    program.check("approximate")


def test_a_mean_of_finite_terms_is_finite():
    program = traced(lambda x: x * ((x * x).mean(-1, keepdims=True) + 1e-5) ** -0.5, (5, 50))
    assert "power-minus-half" in applied(program.check("approximate"))


def test_a_rule_exposes_a_softmax():
    def formula(x, y):
        m = x.max(-1, keepdims=True)
        return jnp.exp((x - m) + y * 0).sum(-1)

    program = traced(formula, (5, 50), (5, 50))
    options = {"online-softmax-block": 16}
    assert not any("applied" in remark for remark in program.check(options=options).remarks)
    kernel = program.check("approximate", options=options)
    assert "multiply-zero" in applied(kernel)
    assert_fired(kernel)


def test_a_fused_product_hides_no_layer_norm():
    def formula(x, y, gain, bias, w):
        mean = x.mean(-1, keepdims=True)
        return ((x - (mean + y * 0)) * gain + bias) @ w

    program = traced(formula, (5, 50), (5, 50), (50,), (50,), (50, 3))
    kernel = program.check("approximate", options={"online-softmax-block": 16})
    assert "fuse-add" in applied(kernel)
    assert_fired(kernel)
