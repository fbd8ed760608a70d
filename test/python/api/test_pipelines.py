"""A source that carries its own pipeline."""

import re

import jax
import numpy as np
import pytest

import refold
from helpers.arrays import assert_close
from helpers.programs import traced

SOFTMAX = traced(lambda x, v: jax.nn.softmax(x @ x.T) @ v, (200, 8), (200, 8))


@pytest.mark.every_target
def test_a_printed_pipeline_runs_as_the_stock_one(target):
    text = refold.emit(SOFTMAX.text, "pipeline", target=target).text
    assert "compile.script" in text
    kernel = refold.compile(text)
    SOFTMAX.check_runner(kernel)
    assert kernel.ir("llvm") == refold.compile(SOFTMAX.text).ir("llvm")


def test_an_edit_holds_unless_the_call_overrides_it():
    text = refold.emit(SOFTMAX.text, "pipeline").text.replace('"balanced"', '"reproducible"')
    (inputs,) = SOFTMAX.inputs
    strict = refold.compile(SOFTMAX.text, "reproducible")(*inputs)
    assert np.array_equal(refold.compile(text)(*inputs), strict)
    assert not np.array_equal(refold.compile(text, "balanced")(*inputs), strict)


def test_the_reference_ignores_a_pipeline():
    (inputs,), ((expected,),) = SOFTMAX.inputs, SOFTMAX.expected
    assert_close(refold.reference(refold.emit(SOFTMAX.text, "pipeline").text, *inputs), expected)


def test_a_pipeline_must_end_in_a_kernel_for_the_target():
    text = refold.emit(SOFTMAX.text, "pipeline").text
    short = re.sub(r'(compile.pipeline "cpu") \(.*\)', r"\1 (%formulas)", text)
    with pytest.raises(refold.CompileError, match="does not end in a kernel for a CPU"):
        refold.compile(short)
    with pytest.raises(refold.CompileError, match=r"its phases are: formulas$"):
        refold.emit(short, "tiles")
    with pytest.raises(refold.CompileError, match="does not end in a kernel for a CPU"):
        refold.compile(refold.emit(SOFTMAX.text, "pipeline", target="cuda").text)
    with pytest.raises(refold.CompileError):
        refold.compile(text, target="cuda-sim")


def test_an_op_that_a_pipeline_leaves_is_named():
    text = refold.emit(SOFTMAX.text, "pipeline").text
    text = text.replace('compile.pass "convert-scf-to-cf"', "compile.null_pass")
    with pytest.raises(refold.CompileError, match=r":\d+: error: 'scf.\w+' op is not lowered"):
        refold.compile(text)


def test_debug_phases_print_from_level_2(capfd):
    refold.compile(SOFTMAX.text, options={"log-level": 1})
    assert capfd.readouterr().err == ""
    refold.compile(SOFTMAX.text, options={"log-level": 2})
    first, last = capfd.readouterr().err.splitlines()
    assert first == "public symbols: @main"
    assert "@refold_run" in last


ROTATE = """
!bytes = memref<?xi8, #gpu.address_space<workgroup>>
!tile = memref<128xi32, #gpu.address_space<workgroup>>
!view = memref<1xi32, strided<[1], offset: ?>, #gpu.address_space<workgroup>>
func.func @rotate(%trips: index) -> tensor<128xi32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 128 : index
  %size = arith.constant 512 : i32
  %y = memref.alloc() : memref<128xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%t, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1)
             dynamic_shared_memory_size %size {
    %shared = gpu.dynamic_shared_memory : !bytes
    %tile = memref.view %shared[%c0][] : !bytes to !tile
    %peer = affine.apply affine_map<(t) -> ((t + 32) mod 128)>(%t)
    %view = memref.subview %tile[%peer] [1] [1] : !tile to !view
    %own = arith.index_cast %t : index to i32
    %last = scf.for %i = %c0 to %trips step %c1 iter_args(%v = %own) -> i32 {
      memref.store %v, %tile[%t] : !tile
      gpu.barrier
      %step = arith.index_cast %i : index to i32
      gpu.barrier
      %read = memref.load %view[%c0] : !view
      gpu.barrier
      %next = arith.addi %read, %step : i32
      gpu.barrier
      scf.yield %next : i32
    }
    memref.store %last, %y[%t] : memref<128xi32>
    gpu.terminator
  }
  %result = bufferization.to_tensor %y restrict : memref<128xi32> to tensor<128xi32>
  return %result : tensor<128xi32>
}"""


def test_coalescing_keeps_the_barriers_that_a_kernel_needs():
    text = refold.emit(ROTATE, "pipeline", target="cuda-sim").text
    without = text.replace('compile.pass "refold-barrier-coalesce"', "compile.null_pass")
    for source, barriers in (without, 4), (text, 2):
        kernel = refold.compile(source, target="cuda-sim")
        assert kernel.simulator.barriers == barriers
        for trips in 0, 5:
            want = (np.arange(128) + 32 * trips) % 128 + sum(range(trips))
            np.testing.assert_array_equal(kernel(trips), want)
