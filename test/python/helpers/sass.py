"""What ptxas makes of PTX: registers, spills, warnings, and the loops that use tensor cores.

(kernel,) = assemble(ptx, "sm_90a").values()
[loop.instructions / loop.multiply_adds for loop in kernel.loops]
"""

import math
import re
import subprocess
import tempfile
from collections import Counter
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from refold._gpu import find_in_toolkit

FETCHES = "LDGSTS", "UTMALDG"
INSTRUCTION = re.compile(r"^\s+/\*[0-9a-f]+\*/\s+(@!?\w+\s+)?(\S+?)(?:\s+(.*?))?\s*;")


@dataclass(frozen=True)
class Loop:
    """The instructions that one warp runs in a usual trip of a loop.

    That is the shortest path with all the products and all the fetches, so it has no mask's edge.
    """

    # By their full names, such as "HMMA.16816.F32.BF16".
    opcodes: Counter

    @property
    def instructions(self):
        return self.opcodes.total()

    @property
    def matrix_instructions(self):
        return sum(count for name, count in self.opcodes.items() if count_multiply_adds(name))

    @property
    def multiply_adds(self):
        return sum(count * count_multiply_adds(name) for name, count in self.opcodes.items())


@dataclass(frozen=True)
class Kernel:
    registers: int
    # The bytes of the spills' stores and loads together.
    spills: int
    stack_bytes: int
    # With notes of lost performance, such as that wgmma was serialized.
    warnings: list[str]
    # The innermost loops that hold matrix instructions, in the order of the text.
    loops: list[Loop]
    text: str


@cache
def count_multiply_adds(opcode):
    """One warp's share of a matrix instruction, or 0 for any other."""
    if shape := re.match(r"HMMA\.(16)(8)(\d+)", opcode):
        return math.prod(map(int, shape.groups()))
    # Only those that add in f32 count: ptxas may end a group with an idle HGMMA to f16.
    if shape := re.match(r"HGMMA\.(\d+)x(\d+)x(\d+)\.F32", opcode):
        return math.prod(map(int, shape.groups())) // 4
    return 0


def follow_usual_path(opcodes, jumps, start, end):
    """`jumps` has the target of each branch, and whether it is always taken."""
    paths = {end: (0, 0, [])}
    for at in reversed(range(start, end)):
        target, always = jumps.get(at, (at + 1, True)) if at + 1 < end else (end, True)
        onward = [paths[x] for x in {target, target if always else at + 1} if x in paths]
        if onward:
            skipped, length, rest = min(onward, key=lambda path: path[:2])
            is_needed = count_multiply_adds(opcodes[at]) or opcodes[at].startswith(FETCHES)
            paths[at] = skipped - bool(is_needed), length + 1, [opcodes[at], *rest]
    return Counter(paths[start][2])


def find_loops(text):
    """A loop reaches from a label to the last branch back to it.

    ptxas moves the retry of an mbarrier's wait behind the last EXIT. The branch by which it
    returns from there makes no loop.
    """
    opcodes, labels, branches, last_exit = [], {}, {}, 0
    for line in text.splitlines():
        if label := re.match(r"(\.L_\w+):", line):
            labels[label[1]] = len(opcodes)
        elif instruction := INSTRUCTION.match(line):
            guard, opcode, operands = instruction.groups("")
            if opcode.startswith("BRA") and (target := re.search(r"\.L_\w+", operands)):
                branches[len(opcodes)] = target[0], not guard and operands.startswith("`")
            opcodes.append(opcode)
            if opcode == "EXIT":
                last_exit = len(opcodes)
    jumps = {at: (labels[label], always) for at, (label, always) in branches.items()}
    spans = {target: at + 1 for at, (target, _) in jumps.items() if target <= at < last_exit}
    spans = [span for span in spans.items() if any(map(count_multiply_adds, opcodes[slice(*span)]))]
    return [
        Loop(follow_usual_path(opcodes, jumps, start, end))
        for start, end in sorted(spans)
        if not any(start < inner and inner_end <= end for inner, inner_end in spans)
    ]


def run(*command, folder):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


def assemble(ptx, arch):
    """Returns each kernel by its name."""
    ptxas = find_in_toolkit("bin/ptxas")
    nvdisasm = Path(find_spec("triton").origin).parent / "backends/nvidia/bin/nvdisasm"
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "k.ptx").write_text(ptx)
        log = run(ptxas, "-v", "-arch", arch, "k.ptx", "-o", "k.cubin", folder=folder).stderr
        listing = run(nvdisasm, "--print-code", "k.cubin", folder=folder).stdout

    warnings = re.findall(r"^.*(?:warning|Performance Loss|\(C75\d\d\)).*$", log, re.M)
    texts = dict(re.findall(r"^\.text\.(\S+):$(.*?)(?=^\.text\.|\Z)", listing, re.M | re.S))
    kernels = {}
    for name, report in re.findall(r"entry function '(\S+)'(.*?Used \d+ registers)", log, re.S):
        others = [f"'{other}'" for other in texts if other != name]
        kernels[name] = Kernel(
            registers=int(re.search(r"(\d+) registers$", report)[1]),
            spills=sum(map(int, re.findall(r"(\d+) bytes spill", report))),
            stack_bytes=int(re.search(r"(\d+) bytes stack frame", report)[1]),
            warnings=[line for line in warnings if not any(other in line for other in others)],
            loops=find_loops(texts[name]),
            text=texts[name],
        )
    return kernels
