"""The cache of compiled code, as fresh processes see it."""

import subprocess
import sys

import numpy as np
import pytest

import refold
from cases.small import ADD
from helpers.paths import ROOT

SCRIPT = """
import sys, numpy as np, refold
text, profile, fill = sys.stdin.read(), sys.argv[1], float(sys.argv[2])
kernel = refold.compile(text, profile, options={"cache": True, "log-level": 2})
print(kernel(np.full(2000, fill, np.float32)))
"""


def weighted_sum(weights):
    return f"""
    func.func @main(%x: tensor<2000xf32>) -> tensor<f32> {{
      %c = arith.constant dense<{[float(w) for w in weights]}> : tensor<2000xf32>
      %zero = arith.constant dense<0.0> : tensor<f32>
      %sum = linalg.dot ins(%c, %x : tensor<2000xf32>, tensor<2000xf32>) outs(%zero : tensor<f32>) -> tensor<f32>
      return %sum : tensor<f32>
    }}"""


ONES = weighted_sum([1] * 2000)


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("REFOLD_CACHE_DIR", str(tmp_path))
    return tmp_path / "kernels"


def start(text, profile="balanced", fill=1):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    process = subprocess.Popen(
        [sys.executable, "-c", SCRIPT, profile, str(fill)], text=True, **pipes
    )
    process.stdin.write(text)
    process.stdin.close()
    return process


def finish(process):
    """The result, and whether the pipeline ran."""
    with process:
        return float(process.stdout.read()), "public symbols" in process.stderr.read()


def run(*args):
    return finish(start(*args))


def test_a_second_process_compiles_nothing():
    assert [run(ONES), run(ONES)] == [(2000, True), (2000, False)]


def test_one_element_of_a_constant_changes_the_key():
    assert [run(ONES), run(weighted_sum([1] * 1000 + [3] + [1] * 999))] == [
        (2000, True),
        (2002, True),
    ]


def test_the_profile_changes_the_key():
    zeros = weighted_sum([0] * 2000)
    assert run(zeros, "approximate", "inf") == (0, True)
    assert np.isnan(run(zeros, "reproducible", "inf")[0])


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: data[:-99] + b"x" + data[-98:],
    ],
    ids=["empty", "truncated", "changed"],
)
def test_a_damaged_entry_is_compiled_again(cache, damage):
    run(ONES)
    (entry,) = cache.glob("llvmcache-*")
    entry.write_bytes(damage(entry.read_bytes()))
    assert [run(ONES), run(ONES)] == [(2000, True), (2000, False)]


def test_four_writers_at_once(cache):
    assert [finish(process)[0] for process in [start(ONES) for _ in range(4)]] == [2000] * 4
    assert len(list(cache.glob("llvmcache-*"))) == 1
    assert run(ONES) == (2000, False)


def test_a_folder_that_cannot_be_made_is_no_error(cache):
    cache.write_text("a file")
    assert run(ONES) == (2000, True)


def test_layouts_and_limits_change_the_key(cache):
    x = np.arange(12, dtype=np.float32).reshape(3, 4)
    for _ in range(2):
        for cores in 1, 2:
            kernel = refold.compile(ADD, options={"cache": True, "cores": cores})
            assert np.array_equal(kernel(x, np.asfortranarray(x)), x + x)
    assert len(list(cache.glob("llvmcache-*"))) == 4


def test_remarks_come_from_the_cache_too():
    text = (ROOT / "examples" / "masked-sum.mlir").read_text()
    first, second = (refold.compile(text, options={"cache": True}) for _ in range(2))
    assert first.remarks == second.remarks != []


def test_types_come_from_the_cache_too(cache, capfd):
    text = """
    func.func @main(%x: tensor<?x300xbf16>, %m: tensor<2xi1>, %n: ui8) -> (tensor<?x300xbf16>, ui8) {
      return %x, %n : tensor<?x300xbf16>, ui8
    }"""
    options = {"cache": True, "log-level": 2}
    first = refold.compile(text, options=options)
    assert "public symbols" in capfd.readouterr().err
    second = refold.compile(text, options=options)
    assert not capfd.readouterr().err
    assert (second.inputs, second.outputs) == (first.inputs, first.outputs)
    x = np.ones((5, 300), first.inputs[0].dtype)
    y, n = second(x, np.ones(2, bool), 200)
    assert np.array_equal(y, x) and n == 200


def test_nothing_is_cached_unasked(cache):
    refold.compile(ADD)
    assert not cache.exists()
