"""Runs tests of the PyTorch backend as if their tensors were on a GPU.

Dynamo and AOTAutograd see a fake CUDA tensor for each of a test's CPU tensors, so the graph is
traced, decomposed and partitioned as on a GPU. Python's floats stay on the CPU, as they do there.
The program then runs on the test's own tensors, with its kernels in the simulator.
"""

import atexit
import ctypes
from contextlib import contextmanager
from functools import cache, partial

import pytest
import torch
from torch._dynamo.source import FloatTensorSource
from torch._subclasses.fake_tensor import FakeTensorConverter, FakeTensorMode
from torch.fx import GraphModule
from torch.fx.node import map_aggregate

from refold._torch import kernels, writer

CPU, GPU = torch.device("cpu"), torch.device("cuda", 0)


def _swap(old, new, arguments):
    return map_aggregate(
        arguments, lambda x: new if isinstance(x, torch.device) and x == old else x
    )


@cache
def let_autograd_do_without_a_gpu():
    """It asks PyTorch's `CUDAHooks` whether GPU 0 has a context, which fails with no driver.

    So that object gets a table of virtual functions with another answer. This holds until
    Python exits, and the cache keeps the table alive.
    """
    get_hooks = ctypes.CDLL(torch._C.__file__)._ZN2at6detail12getCUDAHooksEv
    get_hooks.restype = ctypes.POINTER(ctypes.c_void_p)
    hooks, entry = get_hooks(), ctypes.sizeof(ctypes.c_void_p)
    # The table has two entries before its address, and `hasPrimaryContext` is the fifth after.
    table = (ctypes.c_void_p * 128).from_buffer_copy(
        ctypes.string_at(hooks[0] - 2 * entry, 128 * entry)
    )
    has_context = ctypes.CFUNCTYPE(ctypes.c_bool)(lambda: False)
    table[2 + 4] = ctypes.cast(has_context, ctypes.c_void_p)
    atexit.register(hooks.__setitem__, 0, hooks[0])
    hooks[0] = ctypes.addressof(table) + 2 * entry
    torch._C._ensureCUDADeviceGuardSet()
    return table, has_context


def keep_on_cpu(tensor):
    tensor.is_kept = True
    return tensor


@contextmanager
def _tracing_on_gpu():
    convert, dispatch = FakeTensorConverter.from_real_tensor, FakeTensorMode.dispatch

    def from_real_tensor(self, mode, tensor, *args, **how):
        fake = convert(self, mode, tensor, *args, **how)
        if not isinstance(how.get("source"), FloatTensorSource) and not hasattr(tensor, "is_kept"):
            for x in fake, fake._base, fake.grad if fake.is_leaf else None:
                if getattr(x, "fake_device", None) == CPU:
                    x.fake_device = GPU
        return fake

    def create_on_gpu(self, op, types, args=(), kwargs=None):
        return dispatch(self, op, types, args, dict(_swap(CPU, GPU, kwargs or {})))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(FakeTensorConverter, "from_real_tensor", from_real_tensor)
        patch.setattr(FakeTensorMode, "dispatch", create_on_gpu)
        yield


def trace_on_gpu(patch):
    compile = torch.compile

    def compile_on_gpu(function, *, backend="eager", **how):
        """Eager PyTorch traces its `scan` too, with a backend of its own."""
        compiled = compile(function, backend=backend, **how)
        is_ours = "eager" not in repr(backend)
        return _tracing_on_gpu()(partial(compiled)) if is_ours else compiled

    patch.setattr(torch, "compile", compile_on_gpu)
    patch.setattr(torch.cuda, "get_device_capability", lambda device=None: (9, 0))


def run_in_simulator(patch):
    """Returns the list that the kernels are added to."""
    compile, create_launch, finish = kernels.compile, writer.create_launch, writer.Writer.finish
    launched = []

    def simulate(text, *, target, **how):
        return compile(text, target=target.replace("cuda", "cuda-sim"), **how)

    def launch_on_cpu(kernel, parameters, device):
        launched.append(kernel)
        return create_launch(kernel, [x._replace(device=CPU) for x in parameters], CPU)

    def finish_on_cpu(self, module):
        bodies = [x for x in module.modules() if x is not module and isinstance(x, GraphModule)]
        for graph in self._graph, *(body.graph for body in bodies):
            for node in graph.nodes:
                node.args, node.kwargs = _swap(GPU, CPU, (node.args, node.kwargs))
        for body in bodies:
            body.recompile()
        return finish(self, module)

    patch.setattr(kernels, "compile", simulate)
    patch.setattr(writer, "create_launch", launch_on_cpu)
    patch.setattr(writer.Writer, "finish", finish_on_cpu)
    return launched


@contextmanager
def faking_cuda(may_wait):
    """Yields the kernels that are launched. Unless they `may_wait`, a CUDA graph could hold each."""
    let_autograd_do_without_a_gpu()
    # If autograd has run before, it has found no GPU, and has no thread for one.
    with pytest.MonkeyPatch.context() as patch, torch.autograd.set_multithreading_enabled(False):
        trace_on_gpu(patch)
        launched = run_in_simulator(patch)
        yield launched
    waits = [x for kernel in launched for x in kernel.remarks if "the host waits" in x.text]
    assert may_wait or not waits, waits
