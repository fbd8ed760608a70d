"""Runs kernels in LLVM IR under the simulator."""

import json
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

BARRIER = "call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)"
COMMIT = "call void @llvm.nvvm.cp.async.commit.group()"
MMA = f"""call {{float, float, float, float}} @llvm.nvvm.mma.m16n8k8.row.col.tf32(
    {", ".join(["i32 0"] * 6 + ["float 0.0"] * 4)})"""


def wait(groups):
    return f"call void @llvm.nvvm.cp.async.wait.group(i32 {groups})"


def shared(name, element, index):
    return f"%{name} = getelementptr {element}, ptr addrspace(3) @shared, i32 {index}"


def only_if(condition, body, label="then"):
    return f"""
      br i1 {condition}, label %{label}, label %{label}.end
    {label}:
      {body}
      br label %{label}.end
    {label}.end:"""


def by_thread(thread, body, label):
    return f"%{label}.is = icmp eq i32 %id, {thread}" + only_if(f"%{label}.is", body, label)


def repeat(index, count, body):
    """Runs `body` at least once."""
    return f"""
      br label %{index}.start
    {index}.start:
      br label %{index}.loop
    {index}.loop:
      %{index} = phi i32 [0, %{index}.start], [%{index}.next, %{index}.latch]
      {body}
      br label %{index}.latch
    {index}.latch:
      %{index}.next = add i32 %{index}, 1
      %{index}.more = icmp slt i32 %{index}.next, {count}
      br i1 %{index}.more, label %{index}.loop, label %{index}.end
    {index}.end:"""


class Report(Exception):
    """What the simulator found wrong."""


@dataclass
class TensorMap:
    """An array that a kernel gets as a tensor map. `box` has NumPy's order of axes."""

    array: np.ndarray
    box: tuple
    swizzle: int = 0
    # Replaces fields of `describe`.
    changes: dict = field(default_factory=dict)

    def describe(self):
        return {
            "element": self.array.itemsize,
            "extents": self.array.shape[::-1],
            "strides": np.ascontiguousarray(self.array).strides[-2::-1],
            "box": self.box[::-1],
            "swizzle": self.swizzle,
        } | self.changes


def declare(name, argument):
    if isinstance(argument, TensorMap):
        return f'ptr byval([128 x i8]) align 64 "nvvm.grid_constant" %{name}'
    return f"ptr %{name}"


@dataclass
class Simulator:
    tool: Path
    folder: Path
    # Commands that change k.ll before it runs.
    steps: tuple = ()

    def __call__(self, body, inputs=None, outputs=None, prelude="", attributes="", **flags):
        """Updates `outputs`, and returns the statistics.

        The kernel has a pointer for each array, under its name. It knows its thread as %t, its
        block as %block, and its place in the grid as %id.
        """
        arguments = (inputs or {}) | (outputs or {})
        parameters = ", ".join(declare(*item) for item in arguments.items())
        module = f"""
            target datalayout = "e-i64:64-i128:128-v16:16-v32:32-n16:32:64"
            target triple = "nvptx64-nvidia-cuda"
            @shared = external addrspace(3) global [0 x i8], align 16
            {prelude}
            define ptx_kernel void @k({parameters}) {attributes} {{
              %t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
              %block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
              %threads = call i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
              %first.id = mul i32 %block, %threads
              %id = add i32 %first.id, %t
              {body}
              ret void
            }}"""
        return self.launch(module, arguments, outputs or (), **flags)

    def launch(self, module, arguments, written, **flags):
        """Runs a whole module. `arguments` holds numbers, arrays and tensor maps by name.

        Updates those whose names are in `written`, and returns the statistics.
        """
        (self.folder / "k.ll").write_text(module)
        for step in self.steps:
            subprocess.run(step, cwd=self.folder, check=True)
        command = [self.tool, *(f"--{k.replace('_', '-')}={v}" for k, v in flags.items()), "k.ll"]
        arrays = {}
        for name, argument in arguments.items():
            if isinstance(argument, int):
                command.append(str(argument))
                continue
            is_map = isinstance(argument, TensorMap)
            arrays[name] = argument.array if is_map else argument
            (self.folder / name).write_bytes(arrays[name].tobytes())
            suffix = f":{json.dumps(argument.describe())}" if is_map else ""
            command.append(f"{'out' if name in written else 'in'}:{name}{suffix}")
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
        if done.returncode == 1:
            raise Report(done.stderr.removeprefix("error: ").strip())
        assert done.returncode == 0, done.stderr
        for name in written:
            array = arrays[name]
            array.flat = np.frombuffer((self.folder / name).read_bytes(), array.dtype)
        return json.loads(done.stdout)
