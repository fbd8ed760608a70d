"""Hopper's instructions in LLVM IR, for the kernels of `simulation.Simulator`."""

import numpy as np

from helpers.simulation import BARRIER, by_thread, only_if

PROXY_FENCE = "call void @llvm.nvvm.fence.proxy.async.shared_cta()"


def lines(*parts):
    return "\n".join(parts) + "\n"


def at(byte):
    """A pointer to shared memory."""
    return f"ptr addrspace(3) getelementptr (i8, ptr addrspace(3) @shared, i32 {byte})"


def by_warps(first, last, body, label):
    return f"""
      %{label}.from = sub i32 %t, {32 * first}
      %{label}.is = icmp ult i32 %{label}.from, {32 * (last - first + 1)}
      {only_if(f"%{label}.is", body, label)}"""


def init(counts):
    """Sets up an mbarrier at each byte of `counts` for the whole block."""
    calls = [
        f"call void @llvm.nvvm.mbarrier.init.shared({at(byte)}, i32 {count})"
        for byte, count in counts.items()
    ]
    return lines(by_thread(0, lines(*calls), "init"), BARRIER)


def arrive(byte, expected_bytes=None):
    if expected_bytes is None:
        return f"call i64 @llvm.nvvm.mbarrier.arrive.shared({at(byte)})"
    name = "llvm.nvvm.mbarrier.arrive.expect.tx.scope.cta.space.cta"
    return f"call i64 @{name}({at(byte)}, i32 {expected_bytes})"


def await_phase(byte, parity=0):
    name = "llvm.nvvm.mbarrier.try.wait.parity.scope.cta.space.cta"
    return f"call i1 @{name}({at(byte)}, i32 {parity})"


def swizzle(addresses, span):
    """The PTX ISA's patterns: in each 128 bytes, the chunks of 16 trade places."""
    addresses = np.asarray(addresses)
    return addresses ^ (addresses // 128 % (span // 16) * 16) if span else addresses
