"""The limits of docs/limits.md: input at one compiles, and input past one is refused."""

import subprocess

import numpy as np
import pytest

import refold
from cases.small import ADD, add
from helpers.arrays import assert_same_bits, random


def of_rank(rank):
    return add(f"tensor<{'1x' * rank}f32>")


def doubling(lines):
    """A function from `%x` to `%y`, whose `lines` may use `%twice`."""
    return f"""func.func @f(%x: f32) -> f32 {{
      %twice = arith.addf %x, %x : f32
      {lines}
      return %y : f32
    }}"""


def nested(depth):
    opening = "%y = scf.if %positive -> f32 {\n" * depth
    closing = "} else { scf.yield %x : f32 }\n"
    return doubling(
        "%positive = arith.cmpf ogt, %twice, %x : f32\n"
        f"{opening}scf.yield %twice : f32{closing}" + f"scf.yield %y : f32{closing}" * (depth - 1)
    )


def calling(depth, times=1):
    """Each function calls the one before it `times` times."""
    text = doubling("%y = arith.addf %x, %x : f32").replace("@f", "private @f0")
    for n in range(1, depth + 1):
        calls = (f"%{k + 1} = call @f{n - 1}(%{k}) : (f32) -> f32\n" for k in range(times))
        text += f"""
        func.func {"private" * (n < depth)} @f{n}(%0: f32) -> f32 {{
          {"".join(calls)} return %{times} : f32
        }}"""
    return text


def chain(length):
    steps = "".join(f"%{n + 1} = arith.addf %{n}, %x : f32\n" for n in range(length))
    return doubling(f"%0 = arith.addf %x, %x : f32\n{steps}%y = arith.addf %{length}, %twice : f32")


def holding(attribute):
    return f"module attributes {{user.note = {attribute}}} {{{ADD}}}"


def beside(line):
    return doubling(f"{line}\n%y = arith.negf %x : f32")


PAST = {
    "rank is 64": of_rank(65),
    "a tensor's elements": add(f"tensor<{2**32}x0x{2**32}xf32>"),
    "a vector's elements": beside("%v = vector.broadcast %x : f32 to vector<4097xf32>"),
    "an integer's bits": beside("%i = arith.fptosi %x : f32 to i257"),
    "the elements of a sparse": beside(
        f"%c = arith.constant sparse<1, 2.0> : tensor<{2**28 + 1}xf32>"
    ),
    "the elements of a sparse constant or a filled global": (
        f"memref.global @g : memref<{2**36}xf32> = dense<1.0>{ADD}"
    ),
    "nested regions": nested(200),
    "nested regions and calls": calling(5000),
    "nested brackets": holding("[" * 10**5 + "]" * 10**5),
    "operators in an index": holding(f"affine_map<(i) -> (i{' floordiv 3 + 1' * 10**5})>"),
    "a chain of scalar ops": chain(5000),
    "ops, with calls inlined": calling(40, times=2),
}


@pytest.mark.parametrize("limit", PAST)
def test_input_past_a_limit_is_refused(build, limit):
    message = rf"f\.mlir:\d+:\d+: error: the limit on {limit}"
    for function in refold.compile, refold.reference:
        with pytest.raises(refold.CompileError, match=message):
            function(PAST[limit], filename="f.mlir")
    capped = "prlimit", "--cpu=10", f"--data={1 << 30}"
    command = *capped, build / "bin" / "tensor-opt", "--refold-import"
    done = subprocess.run(command, input=PAST[limit], capture_output=True, text=True)
    assert done.returncode == 1
    assert f"error: the limit on {limit}" in done.stderr


def test_the_highest_rank():
    x = random((1,) * 64)
    assert_same_bits(refold.compile(of_rank(64))(x, x), x + x)


@pytest.mark.parametrize(
    ("text", "answer"),
    [(nested(199), 3), (calling(199), 3), (chain(4997), 1.5 * 5001)],
    ids=["regions", "calls", "chain"],
)
def test_input_at_a_limit_compiles(text, answer):
    assert refold.compile(text)(1.5) == answer


def test_text_that_only_looks_deep():
    brackets, numbers = "(" * 999, ", ".join(["-1.0e-3"] * 999)
    sets = ", ".join(["affine_set<(i) : (i <= 0, i >= 0)>"] * 999)
    text = f"// {brackets}\n" + holding(f'["\\"{brackets}", {numbers}, {sets}]')
    x = random((3, 4))
    assert_same_bits(refold.compile(text)(x, x), x + x)


def test_recursion_is_refused():
    with pytest.raises(refold.CompileError, match=r"cannot call 'f', which .* is recursive"):
        refold.compile(doubling("%z = call @f(%twice) : (f32) -> f32\n%y = arith.negf %z : f32"))


def test_a_tail_call_is_a_loop():
    text = doubling("""%limit = arith.constant 100.0 : f32
      %done = arith.cmpf ogt, %x, %limit : f32
      %y = scf.if %done -> f32 {
        scf.yield %x : f32
      } else {
        %z = func.call @f(%twice) : (f32) -> f32
        scf.yield %z : f32
      }""")
    assert refold.compile(text)(3.0) == 192


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("__elided__", "not in the file; print the module again"),
        ("short", "takes 8 bytes, but the resource 'short' has 4"),
    ],
)
def test_weights_that_are_left_out(name, message):
    text = beside(f"%w = arith.constant dense_resource<{name}> : tensor<2xf32>")
    text += '{-# dialect_resources: {builtin: {short: "0x040000000000803F"}} #-}'
    for function in refold.compile, refold.reference:
        with pytest.raises(refold.CompileError, match=f":3:12: error: .*{message}"):
            function(text)


def test_weights_of_a_dynamic_shape():
    text = beside("%w = arith.constant dense_resource<one> : tensor<?xf32>")
    text += '{-# dialect_resources: {builtin: {one: "0x040000000000803F"}} #-}'
    with pytest.raises(refold.CompileError, match=r":3:12: error: .* must have a static shape"):
        refold.compile(text)


@pytest.mark.parametrize("name", ["refold_plan", "malloc", "llvm.trap", "../a b*/;$(c)\né"])
def test_names_stay_text(name, tmp_path, monkeypatch):
    monkeypatch.setenv("REFOLD_CACHE_DIR", str(tmp_path / "cache é"))
    text = ADD.replace("@add", '@"' + name.replace("\n", r"\0A") + '"')
    kernel = refold.compile(text, entry=name, filename=name, options={"cache": True})
    x = np.ones((3, 4), np.float32)
    assert_same_bits(kernel(x, x), x + x)
    (entry,) = (path for path in tmp_path.rglob("llvmcache-*"))
    assert entry.parent == tmp_path / "cache é" / "kernels"
    assert entry.name.removeprefix("llvmcache-").isalnum()
