"""All that differs between a run on a GPU and its rehearsals on a CPU."""

import platform
import time
from collections.abc import Callable, Mapping
from typing import Any, Protocol, TypeAlias

import torch

import refold
from bench.gpu.worker import HangError
from bench.gpu.workloads import REAL, TINY, Sizes
from refold._torch import kernels

# Starts some work, and returns the tensors that will hold its results.
Step: TypeAlias = Callable[[], list[torch.Tensor]]
Options: TypeAlias = Mapping[str, str | int]

HANG_SECONDS = 10


class Device(Protocol):
    name: str
    type: str
    """Where the tensors lie."""
    sizes: Sizes
    archs: tuple[str | None, ...]
    """None is the one that the backend picks."""
    shared_bytes: int | None
    """The most shared memory that a block may ask for."""
    can_autotune: bool = True
    turn_ms: float
    """For how long calls are timed at a stretch."""

    def aim(self, options: Options) -> Options:
        """What the backend is to be given for these options."""

    def settle(self) -> None:
        """Waits for the work that was started, or raises HangError."""

    def capture(self, step: Step) -> Step:
        """A replay of `step`, which reads the same tensors."""

    def time(self, step: Step, calls: int) -> list[float]:
        """The milliseconds of each call."""

    def release(self) -> None:
        """Lets other processes have the memory that this one is done with."""


class Gpu(Device):
    def __init__(self) -> None:
        properties = torch.cuda.get_device_properties(0)
        self.name, self.type, self.sizes, self.turn_ms = properties.name, "cuda", REAL, 50
        self.archs = (None, "sm_90a") if properties.major == 9 else (None,)
        self.shared_bytes = properties.shared_memory_per_block_optin

    def aim(self, options: Options) -> Options:
        return options

    def settle(self) -> None:
        done, deadline = torch.cuda.Event(), time.monotonic() + HANG_SECONDS
        done.record()
        while not done.query():
            if time.monotonic() > deadline:
                raise HangError(f"a kernel has not ended in {HANG_SECONDS} seconds")
            time.sleep(0.001)

    def capture(self, step: Step) -> Step:
        graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
        # Compiling and loading must be over, and cuBLAS have its workspace for this stream.
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            for _ in range(2):
                step()
                self.settle()
        with torch.cuda.graph(graph, stream=stream):
            results = step()

        def replay() -> list[torch.Tensor]:
            graph.replay()
            return results

        return replay

    def time(self, step: Step, calls: int) -> list[float]:
        eraser = torch.empty(512 << 20, dtype=torch.uint8, device="cuda")
        events = [[torch.cuda.Event(enable_timing=True) for _ in range(2)] for _ in range(calls)]
        for start, end in events:
            # This empties the cache, and gives the host time to queue the call.
            eraser.zero_()
            start.record()
            step()
            end.record()
        self.settle()
        return [start.elapsed_time(end) for start, end in events]

    def release(self) -> None:
        torch.cuda.empty_cache()


class Cpu(Device):
    def __init__(self) -> None:
        self.name, self.type, self.sizes, self.turn_ms = f"{platform.machine()} CPU", "cpu", TINY, 1
        self.archs: tuple[str | None, ...] = (None,)
        self.shared_bytes: int | None = None

    def aim(self, options: Options) -> Options:
        return options

    def settle(self) -> None:
        """A call returns when its work is done."""

    def capture(self, step: Step) -> Step:
        step()
        return step

    def time(self, step: Step, calls: int) -> list[float]:
        times = []
        for _ in range(calls):
            start = time.perf_counter()
            step()
            times.append((time.perf_counter() - start) * 1e3)
        return times

    def release(self) -> None:
        """PyTorch keeps no cache of the host's memory."""


class Simulator(Cpu):
    """The backend compiles for an H100, and the simulator runs that code on the CPU's tensors."""

    def __init__(self) -> None:
        super().__init__()
        self.name, self.archs, self.shared_bytes = "The simulator", (None, "sm_90a"), 227 << 10
        self.can_autotune = False

    def aim(self, options: Options) -> Options:
        keys = dict(options)
        chosen = str(keys.pop("arch", "sm_90"))

        def simulate(text: str, target: str, arch: str | None, **others: Any) -> refold.Kernel:
            return refold.compile(text, target="cuda-sim", arch=chosen, **others)

        vars(kernels)["compile"] = simulate
        kernels._in_use.clear()
        return keys


DEVICES: dict[str, Callable[[], Device]] = {"cuda": Gpu, "cpu": Cpu, "cuda-sim": Simulator}
