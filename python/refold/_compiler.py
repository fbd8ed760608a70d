"""Compiling a program, and running it in the reference evaluator."""

import json
import operator
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from . import _core
from ._arrays import DeviceArray, TensorType, as_tuple, dtype_of, order_on
from ._gpu import Simulator, find_libdevice, simulating, stream_handle
from ._remarks import Remark

Options: TypeAlias = Mapping[str, str | int | bool]
Facts: TypeAlias = dict[str, Any]

PHASES = tuple(_core.Phase.__members__)
TARGETS = {name.replace("_", "-"): target for name, target in _core.Target.__members__.items()}
UNNAMED = "<mlir>"
PLAIN_CALL = _core.CallOptions()

_core.use_workers(os.fsencode(Path(__file__).with_name("bin") / "refold-worker"))


class Listing(NamedTuple):
    """A program's text at some phase, and what the tier said on the way there."""

    text: str
    remarks: list[Remark]


class Kernel:
    """A compiled function, as `compile` returns it. Several threads may call it at once."""

    def __init__(
        self, source: _core.Source, options: _core.Options, target: str, threads: int | None
    ) -> None:
        self._source, self._options = source, options
        self._native = native = _core.Kernel.compile(source, options, threads)
        self.inputs = tuple(TensorType(dtype_of(e), shape) for e, shape, _ in native.inputs)
        self.outputs = tuple(TensorType(dtype_of(e), shape) for e, shape, _ in native.outputs)
        self.weights = native.weights
        """The positions of the inputs that have `refold.weight`."""
        self.threads = native.threads
        self.remarks = native.remarks
        """What the tier applied and declined."""
        self.target = target
        self.simulator = None
        """The settings and counts of the simulator, if the target is "cuda-sim"."""
        if target == "cuda-sim":
            self.simulator = Simulator(native.barriers, native.waits)

    def __call__(self, *inputs: Any, out: Any = None, stream: Any = None) -> Any:
        """Returns a new array, or a tuple of them unless there is exactly one result.

        The inputs are NumPy arrays or anything with DLPack, and are read where they lie. With
        `out`, an array or a tuple of them, the results go there and `out` is returned.

        The target "cuda" works on `stream`. If an input is on the GPU, the results are
        `DeviceArray`s, and the call does not wait for them.
        """
        return self._call(inputs, out, stream, PLAIN_CALL)

    def bind(self, *weights: Any) -> "BoundKernel":
        """Returns a function of the other inputs, which prepares `weights` in its first call.

        It holds on to them, and they may not change while it is in use.
        """
        return BoundKernel(self, weights)

    def _call(
        self, inputs: tuple[Any, ...], out: Any, stream: Any, on_cpu: _core.CallOptions
    ) -> Any:
        outputs = None if out is None else as_tuple(out)
        if self.target == "cpu" and stream is None:
            results = self._run(inputs, outputs, on_cpu)
        elif self.simulator:
            with simulating(self.simulator, stream_handle(stream)) as call:
                results = self._run(inputs, outputs, call)
        else:
            handle = stream_handle(stream)
            for index, output in enumerate(outputs or ()):
                if isinstance(output, DeviceArray) and not output.is_on(handle):
                    raise ValueError(f"output {index} belongs to another stream")
            outputs = outputs and order_on(handle, outputs, "output")
            results = self._run(order_on(handle, inputs), outputs, _core.GpuCall(handle))
        return results if out is None else out

    def _run(
        self, inputs: tuple[Any, ...], outputs: tuple[Any, ...] | None, how: _core.CallOptions
    ) -> Any:
        if outputs is None:
            return self._native.run(inputs, how)
        return self._native.run_into(inputs, outputs, how)

    def to_device(self, *inputs: Any, stream: Any = None) -> tuple[Any, ...]:
        """Copies dense inputs to the GPU, so that calls need not. A scalar stays as it is."""
        return self._native.upload(inputs, _core.GpuCall(stream_handle(stream)))

    def scratch_bytes(self, *inputs: Any) -> int:
        """The memory that a call with these inputs needs beside them and its results."""
        return self._native.scratch_bytes(order_on(0, inputs), PLAIN_CALL)

    def ir(self, phase: str) -> str:
        """The program at one of `PHASES`, such as "tiles", "llvm" or "ptx", compiled anew."""
        text, _ = _core.emit(self._source, self._options, _phase(phase))
        return text

    def describe(self, phase: str = "formulas", *, details: bool = False) -> Facts:
        """What the program computes at `phase`, compiled anew. See `describe`."""
        return _describe(self._source, self._options, phase, details)


class BoundKernel:
    """A kernel with its weights, as `Kernel.bind` returns it."""

    def __init__(self, kernel: Kernel, weights: tuple[Any, ...]) -> None:
        if len(weights) != len(kernel.weights):
            raise TypeError(f"expected {len(kernel.weights)} weights, but got {len(weights)}")
        self.kernel, self._weights = kernel, dict(zip(kernel.weights, weights, strict=True))
        self._prepared = _core.Prepared()
        self._how = _core.CallOptions(self._prepared)

    @property
    def prepared_bytes(self) -> int:
        """The memory that holds what has been made of the weights so far."""
        return self._prepared.bytes

    def __call__(self, *inputs: Any, out: Any = None, stream: Any = None) -> Any:
        """Takes the inputs that are no weights. Otherwise it is like the kernel's own call."""
        expected = len(self.kernel.inputs) - len(self._weights)
        if len(inputs) != expected:
            raise TypeError(f"expected {expected} inputs beside the weights, but got {len(inputs)}")
        merged = list(inputs)
        for position, weight in self._weights.items():
            merged.insert(position, weight)
        return self.kernel._call(tuple(merged), out, stream, self._how)


def compile(
    source: str | bytes,
    profile: str | None = None,
    *,
    entry: str | None = None,
    options: Options | None = None,
    target: str = "cpu",
    arch: str | None = None,
    threads: int | None = None,
    filename: str | os.PathLike[str] = UNNAMED,
) -> Kernel:
    """Compiles MLIR text or bytecode.

    Args:
        profile: "reproducible", "balanced" or "approximate". By default, "balanced", unless
            the source has a pipeline of its own.
        entry: The function to compile. By default, the only public one.
        options: Keys of the tier, which override the profile, and limits of the target.
        target: "cpu", "cuda", or "cuda-sim", which simulates the GPU on the CPU.
        arch: An LLVM processor name such as "haswell". By default, the host or "sm_80".
        threads: By default, as many as the CPUs that this process may use.
        filename: What errors and remarks call the source.

    Raises:
        CompileError: If the program or the options cannot be compiled.
    """
    if threads is not None:
        threads = operator.index(threads)
    request = _source(source, filename, entry), _options(profile, options, target, arch)
    return Kernel(*request, target, threads)


def emit(
    source: str | bytes,
    phase: str,
    profile: str | None = None,
    *,
    entry: str | None = None,
    options: Options | None = None,
    target: str = "cpu",
    arch: str | None = None,
    filename: str | os.PathLike[str] = UNNAMED,
) -> Listing:
    """Compiles only as far as `phase`. See `compile` and `Kernel.ir`."""
    request = _source(source, filename, entry), _options(profile, options, target, arch)
    return Listing(*_core.emit(*request, _phase(phase)))


def describe(
    source: str | bytes,
    phase: str = "formulas",
    profile: str | None = None,
    *,
    details: bool = False,
    entry: str | None = None,
    options: Options | None = None,
    target: str = "cpu",
    arch: str | None = None,
    filename: str | os.PathLike[str] = UNNAMED,
) -> Facts:
    """The facts of `refold-describe` about the entry. See `compile`.

    Args:
        phase: "formulas", "algorithms" or "tiles".
        details: Also lists the stages, loops and tensors.
    """
    request = _source(source, filename, entry), _options(profile, options, target, arch)
    return _describe(*request, phase, details)


def reference(
    source: str | bytes,
    *inputs: Any,
    entry: str | None = None,
    widen: bool = True,
    filename: str | os.PathLike[str] = UNNAMED,
) -> Any:
    """Runs the program as it is written, with none of Refold's rewrites or code generation.

    It takes the inputs that a kernel takes. With `widen` it computes and returns all floats as
    f64, and otherwise in the source's own types.
    """
    return _core.Reference.compile(_source(source, filename, entry), widen).run(inputs)


def is_on(options: Options, key: str) -> bool:
    """Whether `key` is given, with one of the spellings of true."""
    return str(options.get(key)).lower() in ("true", "1")


def _describe(source: _core.Source, options: _core.Options, phase: str, details: bool) -> Facts:
    facts: Facts = json.loads(_core.describe(source, options, _phase(phase), bool(details)))
    return facts


def _source(
    source: str | bytes, filename: str | os.PathLike[str], entry: str | None
) -> _core.Source:
    if not isinstance(source, str | bytes):
        raise TypeError(f"the source must be str or bytes, but is a {type(source).__name__}")
    data = source.encode() if isinstance(source, str) else source
    return _core.Source(data, os.fsencode(filename), entry or "")


def _options(
    profile: str | None, options: Options | None, target: str, arch: str | None
) -> _core.Options:
    if target not in TARGETS:
        raise _core.CompileError(f"unknown target {target!r}; the targets are {', '.join(TARGETS)}")
    libdevice = None if target == "cpu" else find_libdevice()
    chosen = {} if profile is None else {"profile": profile}
    settings = {
        key: str(value).lower() if isinstance(value, bool) else str(value)
        for key, value in {**chosen, **(options or {})}.items()
    }
    return _core.Options(settings, TARGETS[target], arch or "", os.fsencode(libdevice or ""))


def _phase(name: str) -> _core.Phase:
    if name not in PHASES:
        raise ValueError(f"unknown phase {name!r}; the phases are {', '.join(PHASES)}")
    return _core.Phase[name]
