"""Long programs: a stack of transformer layers in one function, and many inputs or results.

To measure: PYTHONPATH=test/python .venv/bin/python test/python/robustness/test_growth.py TARGET LAYERS...
"""

import re
import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import refold
from helpers.arrays import random
from helpers.programs import traced

LENGTH, WIDTH, HEADS = 256, 64, 2
WEIGHTS = (WIDTH, 3 * WIDTH), (WIDTH, WIDTH), (WIDTH, 4 * WIDTH), (4 * WIDTH, WIDTH)

MEASURE = """
import os, re, sys, refold
from pathlib import Path
refold.compile(sys.stdin.read(), target=sys.argv[1])
worker = Path("/proc", Path(f"/proc/self/task/{os.getpid()}/children").read_text().strip())
ticks = sum(map(int, (worker / "stat").read_text().split()[13:15]))
peak = int(re.search(r"VmHWM:(.*)kB", (worker / "status").read_text())[1])
print(f"{ticks / os.sysconf('SC_CLK_TCK'):.1f} s, {peak >> 10} MiB")
"""


def norm(x):
    centred = x - x.mean(-1, keepdims=True)
    return centred * jax.lax.rsqrt((centred**2).mean(-1, keepdims=True) + 1e-5)


def transformer(x, *weights):
    for n in range(0, len(weights), 4):
        qkv, out, up, down = weights[n : n + 4]
        q, k, v = (norm(x) @ qkv).reshape(LENGTH, 3, HEADS, -1).transpose(1, 2, 0, 3)
        scores = jnp.where(jnp.tri(LENGTH, dtype=bool), q @ k.mT / 8, -jnp.inf)
        x += (jax.nn.softmax(scores) @ v).transpose(1, 0, 2).reshape(x.shape) @ out
        x += jax.nn.gelu(norm(x) @ up) @ down
    return x


def stack(layers):
    weights = (random(shape, seed=n) / 16 for n, shape in enumerate(WEIGHTS * layers))
    return traced(transformer, (LENGTH, WIDTH), *weights)


def test_layers_that_share_their_code():
    def count_tasks(program):
        return len(re.findall(r"define .*@task", refold.emit(program.text, "llvm").text))

    stack(3).check()
    assert 0 < count_tasks(stack(4)) == count_tasks(stack(3))


def test_launches_that_share_their_kernel():
    def formula(x, *weights):
        for weight in weights:
            x = x @ weight @ x
        return x

    program = traced(formula, *[(64, 64)] * 4)
    kernel = refold.compile(program.text, target="cuda-sim")
    program.check_runner(kernel)
    assert kernel.ir("ptx").count(".entry") < kernel.ir("gpu").count("gpu.launch ")


def function_of(types, body, result):
    arguments = ", ".join(f"%x{n}: {type}" for n, type in enumerate(types))
    return f"func.func @f({arguments}) -> {result} {{\n%y = {body}\nreturn %y : {result} }}"


@pytest.mark.every_target
@pytest.mark.parametrize(("count", "width"), [(17, "?"), (300, "2")])
def test_each_element_of_a_long_concatenation_reads_few_pieces(count, width):
    types = [f"tensor<3x{width}xf32>"] * count
    result = f"tensor<3x{width if width == '?' else 2 * count}xf32>"
    pieces = ", ".join(f"%x{n}" for n in range(count))
    text = function_of(
        types, f"tensor.concat dim(1) {pieces} : ({', '.join(types)}) -> {result}", result
    )
    inputs = [random((3, n % 3 if width == "?" else 2), seed=n) for n in range(count)]
    kernel = refold.compile(text)
    np.testing.assert_array_equal(kernel(*inputs), np.concatenate(inputs, 1))
    assert max(reads.count("= %") for reads in re.findall(r" ins\(.*", kernel.ir("tiles"))) <= 40


@pytest.mark.every_target
def test_each_stage_of_a_long_sum_reads_few_tensors():
    tiles = traced(lambda *xs: sum(xs), *[(8, 16)] * 200).check().ir("tiles")
    assert max(reads.count("= %") for reads in re.findall(r" ins\(.*", tiles)) <= 40


def test_many_small_loops_share_their_code():
    program = traced(lambda *xs: [x * x for x in xs], *[(8, 16)] * 40)
    assert program.check().ir("llvm").count("fmul") < 5


def test_more_parameters_than_a_launch_takes(ptxas):
    """One op reads every input, so they all reach one kernel."""
    count = 544
    one, terms = "tensor<2xi32>", [f"%e{n}" for n in range(count)]
    arguments, body = ", ".join(f"{term}: i32" for term in terms), ""
    while len(terms) > 1:
        body += f"%s{len(terms)} = arith.addi {terms[0]}, {terms[1]} : i32\n"
        terms = [*terms[2:], f"%s{len(terms)}"]
    maps = ", ".join(["affine_map<(i) -> (i)>"] * (count + 1))
    generic = f"""linalg.generic {{indexing_maps = [{maps}], iterator_types = ["parallel"]}}
        ins({", ".join(f"%x{n}" for n in range(count))} : {", ".join([one] * count)}) outs(%x0 : {one}) {{
      ^bb0({arguments}, %old: i32):
        {body} linalg.yield {terms[0]} : i32 }} -> {one}"""
    text = function_of([one] * count, generic, one)
    ptx = refold.emit(text, "ptx", target="cuda", arch="sm_90").text
    ptxas(ptx, "sm_90")
    # Past 32 KiB, no version of PTX would take them one by one.
    assert "kernel0_param_0" in ptx
    assert "kernel0_param_1" not in ptx
    # The launches that fill the block take a piece each, of at most 4 KiB.
    assert "_param_512" not in ptx
    inputs = random((count, 2), np.int32)
    np.testing.assert_array_equal(refold.compile(text, target="cuda-sim")(*inputs), inputs.sum(0))


def main(target, *counts):
    for layers in counts:
        print(f"{layers} layers:", end=" ", flush=True)
        text = stack(int(layers)).text
        subprocess.run([sys.executable, "-c", MEASURE, target], input=text, text=True, check=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
