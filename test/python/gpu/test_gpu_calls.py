"""Calling a GPU kernel in the simulator: its tensors, its host code and its faults."""

import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import refold
from cases.capture import CAPTURED, DEVICE_ASSERTS, INDEXED
from cases.small import ADD, ASSERTING, DYNAMIC_ADD, MATMUL, STAGED, SUM_AND_DIFFERENCE
from helpers.arrays import assert_close, assert_same_bits, random
from helpers.programs import ELEMENT_TYPES

A, B = random((3, 4)), random((3, 4), seed=1)


def simulate(text, **keywords):
    return refold.compile(text, target="cuda-sim", **keywords)


@pytest.fixture(scope="module")
def add():
    return simulate(DYNAMIC_ADD)


@pytest.fixture
def staged():
    return simulate(STAGED)


LAYOUTS = {
    "transposed": lambda x: np.ascontiguousarray(x.T).T,
    "gaps": lambda x: np.repeat(x, 2, axis=1)[:, ::2],
    "broadcast": lambda x: np.broadcast_to(x[:1], x.shape),
    "reversed": lambda x: x[::-1],
    "unaligned": lambda x: np.append(np.float32(0), x)[1:].reshape(x.shape),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_inputs_may_lie_anyhow(add, layout):
    a, b = LAYOUTS[layout](random((37, 20))), random((37, 20), seed=1)
    assert_same_bits(add(a, b), a + b)


@pytest.mark.parametrize("shape", [(0, 4), (4, 0)])
def test_empty_tensors_launch_nothing(add, shape):
    assert add(random(shape), random(shape)).shape == shape
    assert add.simulator.launches == []


def test_results_go_to_out():
    out = np.zeros_like(A), np.zeros(13, np.float32)[1:].reshape(3, 4)
    assert simulate(SUM_AND_DIFFERENCE)(A, B, out=out) is out
    assert_same_bits(out[0], A + B)
    assert_same_bits(out[1], A - B)


def test_extents_must_agree():
    with pytest.raises(ValueError, match="extent"):
        simulate(MATMUL)(A, B)


def test_a_false_assertion_leaves_out_as_it_was():
    out = np.ones(4, np.float32)
    with pytest.raises(ValueError, match="the first element is 100%"):
        simulate(ASSERTING)(np.float32([-1, 0, 0, 0]), out=out)
    assert (out == 1).all()


@pytest.mark.parametrize("name", CAPTURED)
def test_what_a_graph_can_capture_has_the_right_values(ptxas, name):
    text, inputs = CAPTURED[name]
    kernel = simulate(text, options=DEVICE_ASSERTS)
    assert_same_bits(kernel(*inputs(62)), refold.compile(text, target="cpu")(*inputs(62)))
    assert not any("the host waits" in remark.text for remark in kernel.remarks)
    assert "kernel0" in ptxas(kernel.ir("ptx"))


@pytest.mark.parametrize("name", INDEXED)
def test_an_index_is_checked_before_it_is_used(name):
    """The simulator would report an access out of bounds in other words."""
    text, inputs = INDEXED[name]
    on_host, on_device = simulate(text), simulate(text, options=DEVICE_ASSERTS)
    assert any("the host waits" in remark.text for remark in on_host.remarks)
    for kernel, error in (on_host, ValueError), (on_device, refold.DeviceError):
        for at in -1, 64, 2**40:
            with pytest.raises(error, match=r"an index is out of bounds|an input is too small"):
                kernel(*inputs(at))


@pytest.mark.parametrize("element", ["f64", "f16", "bf16", "i8", "i1"])
def test_scalars_pass_both_ways(element):
    kernel = simulate(f"""
        func.func @f(%x: {element}, %n: index) -> (tensor<?x{element}>, {element}) {{
          %empty = tensor.empty(%n) : tensor<?x{element}>
          %y = linalg.fill ins(%x : {element}) outs(%empty : tensor<?x{element}>) -> tensor<?x{element}>
          return %y, %x : tensor<?x{element}>, {element}
        }}""")
    x = np.array(3, ELEMENT_TYPES[element])
    filled, same = kernel(x, 70)
    assert_same_bits(filled, np.full(70, x))
    assert_same_bits(same, x)


def test_a_size_that_is_data_and_a_constant():
    kernel = simulate("""
        func.func @f(%sizes: tensor<?xi64>, %at: index) -> f32 {
          %table = arith.constant dense<[1.0, 2.0, 4.0]> : tensor<3xf32>
          %zero = arith.constant dense<0.0> : tensor<f32>
          %size = tensor.extract %sizes[%at] : tensor<?xi64>
          %n = arith.index_cast %size : i64 to index
          %step = tensor.extract %table[%at] : tensor<3xf32>
          %c0 = arith.constant 0 : index
          %c1 = arith.constant 1 : index
          %first = tensor.splat %step[%n] : tensor<?xf32>
          %last = scf.for %i = %c0 to %at step %c1 iter_args(%x = %first) -> tensor<?xf32> {
            %next = arith.addf %x, %first : tensor<?xf32>
            scf.yield %next : tensor<?xf32>
          }
          %sum = linalg.reduce { arith.addf } ins(%last : tensor<?xf32>) outs(%zero : tensor<f32>) dimensions = [0]
          %result = tensor.extract %sum[] : tensor<f32>
          return %result : f32
        }""")
    assert kernel(np.int64([0, 0, 100]), 2) == 3 * 4 * 100
    assert kernel(np.int64([0, 0, 100]), 1) == 0


def test_a_grid_has_a_limit(staged):
    with pytest.raises(ValueError, match="more than the 2147483647 blocks"):
        staged(random(128), 2**31)


def test_each_launch_is_counted(staged):
    x = random(128)
    assert_same_bits(staged(x, 1), x[::-1])
    (launch,) = staged.simulator.launches
    assert (launch["blocks"], launch["threads"], launch["shared_bytes"]) == (1, 128, 512)
    assert launch["global_reads"]["bytes"] == launch["global_writes"]["bytes"] == x.nbytes
    assert (launch["async_copies"], launch["barriers"]) == (4, 1)


@pytest.mark.parametrize(
    ("setting", "count"), [("drop_barrier", "barriers"), ("drop_wait", "waits")]
)
def test_a_dropped_barrier_or_wait_is_caught(staged, setting, count):
    x = random(128)
    assert getattr(staged.simulator, count) == 1
    setattr(staged.simulator, setting, 0)
    with pytest.raises(refold.DeviceError, match="kernel0"):
        staged(x, 1)
    setattr(staged.simulator, setting, 1)
    with pytest.raises(ValueError, match="since the code holds 1"):
        staged(x, 1)
    setattr(staged.simulator, setting, None)
    assert_same_bits(staged(x, 1), x[::-1])


def test_the_seed_chooses_which_fault_comes_first(staged):
    def fault(seed):
        staged.simulator.seed, staged.simulator.drop_barrier = seed, 0
        with pytest.raises(refold.DeviceError) as raised:
            staged(random(128), 1)
        return str(raised.value)

    assert fault(1) == fault(1)
    assert len({fault(seed) for seed in range(8)}) > 1


def test_a_fault_names_its_tensor(staged):
    with pytest.raises(refold.DeviceError, match="input 0"):
        staged(random(127), 1)


def test_threads_share_a_kernel():
    kernel, inputs = simulate(MATMUL), [random((20 + n, 20 + n), seed=n) for n in range(4)]
    with ThreadPoolExecutor(4) as pool:
        for x, y in zip(inputs, pool.map(lambda x: kernel(x, x), inputs), strict=True):
            assert_close(y, x.astype(np.float64) @ x)


@pytest.mark.parametrize("arch", ["sm_80", "sm_89", "sm_90a", "sm_120"])
def test_phases(ptxas, arch):
    kernel = refold.compile(ADD, target="cuda", arch=arch)
    assert "gpu.launch" in kernel.ir("gpu")
    assert "define ptx_kernel" in kernel.ir("llvm")
    assert "refold_run:" in kernel.ir("asm")
    assert f"\n.target {arch}\n" in kernel.ir("ptx")
    assert "kernel0" in ptxas(kernel.ir("ptx"), arch)


def test_ptxas_knows_each_arch_that_is_offered(ptxas):
    with pytest.raises(refold.CompileError, match="called sm_110 since CUDA 13") as raised:
        refold.compile(ADD, target="cuda", arch="sm_101")
    archs = re.findall(r"sm_\w+", str(raised.value).partition("choose from")[2])
    assert "sm_100f" in archs
    for arch in archs:
        assert "kernel0" in ptxas(refold.emit(ADD, "ptx", target="cuda", arch=arch).text, arch)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"target": "rocm"}, "unknown target 'rocm'"),
        ({"target": "cuda", "arch": "sm_75"}, "'sm_75' is too old; choose from sm_80, sm_86"),
        ({"target": "cuda", "arch": "sm_99"}, "'sm_99' is no NVIDIA GPU"),
        ({"target": "cuda-sim", "arch": "haswell"}, "'haswell' is no NVIDIA GPU"),
        ({"arch": "sm_80"}, "needs the target cuda"),
        ({}, "the phases gpu and ptx need the target cuda"),
    ],
)
def test_bad_targets_are_named(keywords, message):
    with pytest.raises(refold.CompileError, match=message):
        refold.emit(ADD, "ptx", **keywords)


@pytest.mark.parametrize("target", ["cpu", "cuda-sim"])
def test_only_cuda_has_streams_and_memory(target):
    kernel = refold.compile(ADD, target=target)
    with pytest.raises(ValueError, match="only the target cuda"):
        kernel(A, B, stream=64)
    with pytest.raises(ValueError, match="only the target cuda"):
        kernel.to_device(A, B)


def test_tensors_of_indices():
    text = """
    func.func @least(%x: tensor<3x2xindex>, %first: tensor<3xindex>) -> tensor<3xindex> {
      %y = linalg.reduce { arith.minsi } ins(%x : tensor<3x2xindex>) outs(%first : tensor<3xindex>) dimensions = [1]
      return %y : tensor<3xindex>
    }"""
    x, first = np.int64([[5, -(2**40)], [2**41, 2**40], [7, 8]]), np.int64([0, 2**42, 6])
    assert refold.compile(text, target="cuda-sim")(x, first).tolist() == [-(2**40), 2**40, 6]
