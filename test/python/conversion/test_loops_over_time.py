"""JAX's loops and branches, and `scf` loops on tensors and on buffers."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

import refold
from helpers.arrays import assert_close, random
from helpers.programs import each, traced

pytestmark = pytest.mark.every_target


def gated_delta(q, k, v, gate, rate, reverse=False):
    def step(s, x):
        q, k, v, gate, rate = x
        k, s = k / jnp.linalg.norm(k), s * jax.nn.sigmoid(gate + 3)
        s = s + jnp.outer(k, jax.nn.sigmoid(rate) * (v - k @ s))
        return s, q @ s

    start = jnp.zeros((k.shape[1], v.shape[1]), q.dtype)
    return lax.scan(step, start, (q, k, v, gate, rate), reverse=reverse)


def gradient(*inputs):
    return jax.grad(lambda *x: jnp.sin(gated_delta(*x)[1]).sum(), range(5))(*inputs)


def fills_rows(x):
    return lax.fori_loop(
        1, len(x), lambda t, y: lax.dynamic_update_index_in_dim(y, y[t - 1] / 2 + x[t], t, 0), x * 2
    )


def halves(x):
    return lax.while_loop(
        lambda c: abs(c[1]).max() > 0.1, lambda c: (c[0] + 1, c[1] / 2), (x[0, 0] * 0, x)
    )


def switches(x, n):
    return lax.switch(n, [jnp.sin, jnp.cos, lambda x: x @ x.T @ x], x)


def repeats(q, k, v, c):
    def step(s, x):
        s = s / 2 + jnp.outer(x[1], x[2])
        return s, (x[0] @ s, c)

    return lax.scan(step, jnp.zeros((16, 24), q.dtype), (q, k, v))[1]


DELTA = (45, 16), (45, 16), (45, 24), (45,), (45,)
JAX = {
    "scan": traced(gated_delta, *DELTA),
    "reversed-scan": traced(lambda *x: gated_delta(*x, reverse=True), *DELTA),
    "scan-gradient": traced(gradient, *DELTA),
    "batched-scan": traced(jax.vmap(gated_delta), *((3, *shape) for shape in DELTA)),
    "scan-with-no-inputs": traced(
        lambda x: lax.scan(lambda h, _: (jnp.cos(h), h), x, length=9), (20,)
    ),
    "fori-loop": traced(
        lambda x: lax.fori_loop(2, 19, lambda t, h: h / 2 + x[t] * t, x[0]), (20, 9)
    ),
    "fori-loop-that-fills-rows": traced(fills_rows, (20, 9)),
    "fori-loop-with-a-bound-that-is-data": traced(
        lambda x, n: lax.fori_loop(0, n, lambda t, h: h / 2 + x[t], x[0]), (20, 9), np.int32(13)
    ).on(*([(20, 9), np.int32(n)] for n in (13, 0, -2, 25))),
    "while-loop": traced(halves, (20, 9)),
    "cond": traced(lambda x: lax.cond(x[0, 0] > 0, jnp.sin, jnp.cos, x), (20, 9)).on(
        [np.ones((20, 9), np.float32)], [-np.ones((20, 9), np.float32)]
    ),
    "switch": traced(switches, (20, 9), np.int32(0)).on(
        *([(20, 9), np.int32(n)] for n in (-1, 0, 1, 2, 3))
    ),
    "cond-in-a-scan": traced(
        lambda x: lax.scan(
            lambda h, x: (lax.cond(x[0] > 0, jnp.add, jnp.subtract, h, x), h), x[0], x
        ),
        (20, 9),
    ),
}


@each(JAX)
def test_jax(program):
    program.check()


@pytest.mark.parametrize("name", ["scan", "reversed-scan", "scan-gradient", "batched-scan"])
def test_a_scan_from_jax_gets_chunks(name):
    kernel = JAX[name].check(options={"recurrence-chunk": 16, "require": "recurrence"})
    assert any("plus rank 1, so it runs as contractions" in x.text for x in kernel.remarks)
    assert not any(x.member == "recurrence" and x.verdict != "applied" for x in kernel.remarks)


def test_an_output_that_is_the_same_in_every_step():
    traced(repeats, *DELTA[:3], ()).check(options={"recurrence-chunk": 16, "require": "recurrence"})


def moving_average(a, x):
    h, rows = np.zeros(x.shape[1]), []
    for own, row in zip(a, x, strict=True):
        rows.append(h := own * h + row)
    return np.reshape(rows, x.shape)


ON_TENSORS = """
func.func @f(%a: tensor<?x8xf32>, %x: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = tensor.dim %x, %c0 : tensor<?x8xf32>
  %zeros = arith.constant dense<0.0> : tensor<8xf32>
  %last, %all = scf.for %t = %c0 to %n step %c1 iter_args(%h = %zeros, %y = %x)
      -> (tensor<8xf32>, tensor<?x8xf32>) {
    %own = tensor.extract_slice %a[%t, 0] [1, 8] [1, 1] : tensor<?x8xf32> to tensor<8xf32>
    %row = tensor.extract_slice %y[%t, 0] [1, 8] [1, 1] : tensor<?x8xf32> to tensor<8xf32>
    %kept = arith.mulf %own, %h : tensor<8xf32>
    %next = arith.addf %kept, %row : tensor<8xf32>
    %more = tensor.insert_slice %next into %y[%t, 0] [1, 8] [1, 1] : tensor<8xf32> into tensor<?x8xf32>
    scf.yield %next, %more : tensor<8xf32>, tensor<?x8xf32>
  }
  return %all : tensor<?x8xf32>
}"""
ON_BUFFERS = """
func.func @f(%a: memref<?x8xf32>, %x: memref<?x8xf32>) {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %n = memref.dim %x, %c0 : memref<?x8xf32>
  affine.for %i = 0 to 8 {
    affine.for %t = 0 to %n iter_args(%h = %zero) -> f32 {
      %own = affine.load %a[%t, %i] : memref<?x8xf32>
      %term = affine.load %x[%t, %i] : memref<?x8xf32>
      %kept = arith.mulf %own, %h : f32
      %next = arith.addf %kept, %term : f32
      affine.store %next, %x[%t, %i] : memref<?x8xf32>
      affine.yield %next : f32
    }
  }
  return
}"""


@pytest.mark.parametrize("text", [ON_TENSORS, ON_BUFFERS], ids=["tensors", "buffers"])
@pytest.mark.parametrize("chunk", ["auto", 4])
def test_a_moving_average_of_any_length(text, chunk):
    kernel = refold.compile(text, options={"recurrence-chunk": chunk})
    for length in 0, 1, 4, 37:
        a, x = np.full((length, 8), 0.9, np.float32), random((length, 8), np.float32, length)
        assert_close(kernel(a, x), moving_average(a, x))
    assert any("the step is affine" in x.text for x in kernel.remarks)


@pytest.mark.cpu_only
def test_a_series_that_is_too_short_is_an_error():
    with pytest.raises(ValueError, match="too small"):
        refold.compile(ON_TENSORS)(np.ones((5, 8), np.float32), np.ones((6, 8), np.float32))


DELTA_NEST = """
func.func @f(%k: memref<37x12xf32>, %v: memref<37x20xf32>) {
  %zero = arith.constant 0.0 : f32
  %rate = arith.constant 0.05 : f32
  %s = memref.alloca() : memref<12x20xf32>
  linalg.fill ins(%zero : f32) outs(%s : memref<12x20xf32>)
  affine.for %t = 0 to 37 {
    affine.for %j = 0 to 20 {
      %old = affine.for %i = 0 to 12 iter_args(%sum = %zero) -> f32 {
        %key = affine.load %k[%t, %i] : memref<37x12xf32>
        %own = affine.load %s[%i, %j] : memref<12x20xf32>
        %term = arith.mulf %key, %own : f32
        %next = arith.addf %sum, %term : f32
        affine.yield %next : f32
      }
      %value = affine.load %v[%t, %j] : memref<37x20xf32>
      %error = arith.subf %value, %old : f32
      %written = arith.mulf %rate, %error : f32
      affine.store %error, %v[%t, %j] : memref<37x20xf32>
      affine.for %i = 0 to 12 {
        %key = affine.load %k[%t, %i] : memref<37x12xf32>
        %own = affine.load %s[%i, %j] : memref<12x20xf32>
        %term = arith.mulf %key, %written : f32
        %next = arith.addf %own, %term : f32
        affine.store %next, %s[%i, %j] : memref<12x20xf32>
      }
    }
  }
  return
}"""


def test_the_delta_rule_as_a_loop_nest_gets_chunks():
    def errors(k, v):
        s, rows = np.zeros((12, 20)), []
        for key, value in zip(k, v, strict=True):
            rows.append(value - key @ s)
            s = s + np.outer(key, np.float32(0.05) * rows[-1])
        return np.stack(rows)

    k, v = random((37, 12), np.float32, 0), random((37, 20), np.float32, 1)
    for chunk in "auto", 8:
        kernel = refold.compile(DELTA_NEST, options={"recurrence-chunk": chunk})
        assert_close(kernel(k, v), errors(k, v))
    assert any("plus rank 1, so it runs as contractions" in x.text for x in kernel.remarks)


LOOKS_UP = """
func.func @f(%h: tensor<?xi32>, %table: tensor<8xi32>, %how: tensor<3xi32>) -> tensor<?xi32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %steps = tensor.extract %how[%c0] : tensor<3xi32>
  %place = tensor.extract %how[%c1] : tensor<3xi32>
  %divisor = tensor.extract %how[%c2] : tensor<3xi32>
  %n = arith.index_cast %steps : i32 to index
  %k = arith.index_cast %place : i32 to index
  %size = tensor.dim %h, %c0 : tensor<?xi32>
  %last = scf.for %t = %c0 to %n step %c1 iter_args(%old = %h) -> tensor<?xi32> {
    %entry = tensor.extract %table[%k] : tensor<8xi32>
    %term = arith.divsi %entry, %divisor : i32
    %terms = tensor.splat %term[%size] : tensor<?xi32>
    %next = arith.addi %old, %terms : tensor<?xi32>
    scf.yield %next : tensor<?xi32>
  }
  return %last : tensor<?xi32>
}"""


def test_a_loop_with_no_steps_does_nothing_that_could_fail():
    kernel, h, table = refold.compile(LOOKS_UP), np.int32([5, 6]), np.arange(8, dtype=np.int32)
    assert_close(kernel(h, table, np.int32([3, 7, 2])), h + 9)
    assert_close(kernel(h, table, np.int32([0, 2**30, 0])), h)


SHAPES_VARY = """
func.func @f(%x: tensor<9xf32>) -> (tensor<f32>, tensor<9x2xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c9 = arith.constant 9 : index
  %zero = arith.constant 0.0 : f32
  %one = arith.constant dense<1.0> : tensor<f32>
  %zeros = arith.constant dense<0.0> : tensor<9x2xf32>
  %last:3 = scf.for %t = %c0 to %c9 step %c1 iter_args(%m = %one, %sum = %one, %y = %zeros)
      -> (tensor<f32>, tensor<f32>, tensor<9x2xf32>) {
    %twice = arith.addf %m, %m : tensor<f32>
    %past = tensor.extract_slice %x[0] [%t] [1] : tensor<9xf32> to tensor<?xf32>
    %empty = tensor.empty(%t) : tensor<?xf32>
    %wide = linalg.broadcast ins(%m : tensor<f32>) outs(%empty : tensor<?xf32>) dimensions = [0]
    %scaled = arith.mulf %wide, %past : tensor<?xf32>
    %more = linalg.reduce { arith.addf } ins(%scaled : tensor<?xf32>) outs(%sum : tensor<f32>)
        dimensions = [0]
    %own = tensor.extract %x[%t] : tensor<9xf32>
    %up = arith.cmpf ogt, %own, %zero : f32
    %side = scf.if %up -> index {
      %entry = tensor.extract %x[%c0] : tensor<9xf32>
      %flag = arith.cmpf oeq, %entry, %entry : f32
      %index = arith.index_castui %flag : i1 to index
      scf.yield %index : index
    } else {
      scf.yield %c0 : index
    }
    %filled = tensor.insert_slice %m into %y[%t, %side] [1, 1] [1, 1]
        : tensor<f32> into tensor<9x2xf32>
    scf.yield %twice, %more, %filled : tensor<f32>, tensor<f32>, tensor<9x2xf32>
  }
  return %last#1, %last#2 : tensor<f32>, tensor<9x2xf32>
}"""


def test_sizes_and_places_that_a_step_computes_stay_in_the_loop():
    x, m = random((9,), np.float32, 0), 2.0 ** np.arange(9)
    total, y = refold.compile(SHAPES_VARY)(x)
    assert_close(total, 1 + m @ (x.cumsum() - x))
    assert_close(y, m[:, None] * np.stack([x <= 0, x > 0], 1))
