"""Runs kernels, written by hand in LLVM IR, under the simulator."""

import json
import subprocess
from dataclasses import dataclass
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
        arrays = {"in": inputs or {}, "out": outputs or {}}
        parameters = ", ".join(f"ptr %{name}" for group in arrays.values() for name in group)
        (self.folder / "k.ll").write_text(f"""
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
            }}""")
        for step in self.steps:
            subprocess.run(step, cwd=self.folder, check=True)
        command = [self.tool, *(f"--{k.replace('_', '-')}={v}" for k, v in flags.items()), "k.ll"]
        for mode, group in arrays.items():
            for name, array in group.items():
                (self.folder / name).write_bytes(array.tobytes())
                command.append(f"{mode}:{name}")
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
        if done.returncode == 1:
            raise Report(done.stderr.removeprefix("error: ").strip())
        assert done.returncode == 0, done.stderr
        for name, array in arrays["out"].items():
            array.flat = np.frombuffer((self.folder / name).read_bytes(), array.dtype)
        return json.loads(done.stdout)
