"""Compiles the kernels of triton_kernels.py with no GPU, and runs them in the simulator.

    tiling = Tiling("sm_90a", m=128, n=64)
    compile_attention(tiling, head=64, causal=True).ptx
    out, lse, counts = run_attention(simulate, tiling, q, k, v, causal=True)

For sm_90a the matrices are tensor descriptors, and for any other arch they are pointers.
"""

import re
import struct
import tempfile
from dataclasses import dataclass
from functools import cache

import numpy as np
import triton
from ml_dtypes import bfloat16
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

from helpers import triton_kernels
from helpers.simulation import TensorMap

DTYPES = {"fp16": np.float16, "bf16": bfloat16, "fp32": np.float32}
VECTORS = "lse", "delta"
# PTX 8.8 is the newest that both the tests' ptxas and those in Triton's wheel read.
OPTIONS = {"ptx_version": 88, "enable_fp_fusion": True}


@dataclass(frozen=True)
class Tiling:
    """A tile has `m` rows or queries, `n` columns or keys, and in a product a depth of `k`."""

    arch: str
    m: int
    n: int
    k: int = 64
    warps: int = 4
    stages: int = 3
    # A key of DTYPES. Tensor cores take "fp32" as TF32.
    dtype: str = "bf16"
    # Whether some warps only fetch. Triton 3.9 does that with 4 warps and `m` of 64 at most, and
    # then computes each tile twice, so it is no measure of speed.
    specialize: bool = False


def respell(module):
    """Triton's LLVM IR for ours, which is older and has fewer forms of float literal."""

    def as_double(match):
        text = match[0]
        value = struct.unpack(">f", bytes.fromhex(text[3:]))[0] if "x" in text else float(text)
        return "0x" + struct.pack(">d", value).hex().upper()

    module = re.sub(r"(?<=[ (])(f0x[0-9A-F]{8}|[-+]inf)\b", as_double, module)
    # libdevice asks whether to flush subnormals, and Triton's back end answers yes.
    return re.sub(r"(tail )?call i32 @__nvvm_reflect\(.*", "or i32 1, 0", module)


class Kernel:
    """`tiles` has the shape in which each matrix is moved. The other parameters are `constants`,
    the vectors `lse` and `delta`, and sizes, which must be multiples of 16.
    """

    def __init__(self, function, tiling, tiles, **constants):
        def get_type(name):
            if name in tiles and tiling.arch == "sm_90a":
                return f"tensordesc<{tiling.dtype}{list(tiles[name])}>"
            if name in tiles:
                return f"*{tiling.dtype}"
            return "constexpr" if name in constants else "*fp32" if name in VECTORS else "i32"

        self.types = {name: get_type(name) for name in function.arg_names}
        aligned = {
            (index,): [["tt.divisibility", 16]]
            for index, text in enumerate(self.types.values())
            if text.startswith(("*", "i32"))
        }
        with tempfile.TemporaryDirectory() as folder, triton.knobs.cache.scope():
            triton.knobs.cache.dir = folder
            compiled = triton.compile(
                ASTSource(function, self.types, constants, aligned),
                target=GPUTarget("cuda", int(re.search(r"\d+", tiling.arch)[0]), 32),
                options=OPTIONS | {"num_warps": tiling.warps, "num_stages": tiling.stages},
            )
            self.ptx = compiled.asm["ptx"]
            self.module = respell(compiled.asm["llir"])
        self.metadata = compiled.metadata

    def run(self, simulate, blocks, inputs, outputs, **flags):
        """Updates `outputs`, and returns the statistics."""
        given, maps = inputs | outputs, iter(self.metadata.tensordesc_meta)
        arguments = {}
        for name, text in self.types.items():
            if text.startswith("tensordesc"):
                array, layout = given[name], next(maps)
                swizzle = [0, 32, 64, 128][layout["swizzle"]]
                arguments[name] = TensorMap(array, layout["block_size"], swizzle)
                # Triton passes the shape and the strides after each map.
                numbers = (*array.shape, array.shape[1], 1)
                arguments |= {f"{name}.{i}": number for i, number in enumerate(numbers)}
            elif text != "constexpr":
                arguments[name] = given[name]
        return simulate.launch(
            self.module,
            arguments | {"global scratch": 0, "profile scratch": 0},
            outputs,
            kernel=self.metadata.name,
            blocks=blocks,
            block_size=32 * self.metadata.num_warps,
            shared=self.metadata.shared,
            allow_equal_stores=True,
            **flags,
        )


@cache
def compile_product(tiling, transpose_a=False, transpose_b=False):
    m, n, k = tiling.m, tiling.n, tiling.k
    tiles = {"a": (k, m) if transpose_a else (m, k), "b": (n, k) if transpose_b else (k, n)}
    return Kernel(
        triton_kernels.product,
        tiling,
        tiles | {"c": (m, n)},
        M=m,
        N=n,
        K=k,
        TRANSPOSE_A=transpose_a,
        TRANSPOSE_B=transpose_b,
        SPECIALIZE=tiling.specialize,
    )


def run_product(simulate, tiling, a, b, transpose_a=False, transpose_b=False, **flags):
    """Returns a @ b and the statistics. The kernel gets an operand transposed where that is set.

    Only with tensor descriptors may the sizes be other than multiples of the tile.
    """
    (rows, depth), columns = a.shape, b.shape[1]
    c = np.zeros((rows, columns), a.dtype)
    inputs = {"a": a.T if transpose_a else a, "b": b.T if transpose_b else b}
    inputs |= {"rows": rows, "columns": columns, "depth": depth}
    blocks = triton.cdiv(rows, tiling.m) * triton.cdiv(columns, tiling.n)
    kernel = compile_product(tiling, transpose_a, transpose_b)
    return c, kernel.run(simulate, blocks, inputs, {"c": c}, **flags)


@cache
def compile_attention(tiling, head, causal, part="out"):
    """`part` is "out" for the forward pass, or "dkdv" or "dq" for a half of the backward pass.

    A block holds `n` keys for "dkdv", and otherwise `m` queries. In a causal attention, what it
    holds must be a multiple of the other size.
    """
    tiles = dict.fromkeys(["q", "out", "dout", "dq"], (tiling.m, head))
    tiles |= dict.fromkeys(["k", "v", "dk", "dv"], (tiling.n, head))
    constants = {"M": tiling.m, "N": tiling.n, "D": head, "CAUSAL": causal}
    if part == "out":
        constants["SPECIALIZE"] = tiling.specialize
    function = {
        "out": triton_kernels.attention,
        "dkdv": triton_kernels.attention_dkdv,
        "dq": triton_kernels.attention_dq,
    }[part]
    return Kernel(function, tiling, tiles, **constants)


def run_part(simulate, tiling, part, causal, inputs, outputs, **flags):
    heads, length, head = inputs["q"].shape

    def flatten(arrays):
        return {name: x.reshape(heads * length, -1) for name, x in arrays.items()}

    blocks = heads * length // (tiling.n if part == "dkdv" else tiling.m)
    return compile_attention(tiling, head, causal, part).run(
        simulate, blocks, flatten(inputs) | {"length": length}, flatten(outputs), **flags
    )


def run_attention(simulate, tiling, q, k, v, causal, **flags):
    """For arrays of [heads, length, head]. Returns the result, `lse` and the statistics."""
    out, lse = np.zeros(q.shape, q.dtype), np.zeros(q.shape[:2], np.float32)
    inputs, outputs = {"q": q, "k": k, "v": v}, {"out": out, "lse": lse}
    return out, lse, run_part(simulate, tiling, "out", causal, inputs, outputs, **flags)


def run_attention_backward(simulate, tiling, part, q, k, v, out, lse, dout, causal, **flags):
    """Returns the gradients of `part` by name, and the statistics."""
    delta = (np.float32(out) * np.float32(dout)).sum(-1)
    inputs = {"q": q, "k": k, "v": v, "dout": dout, "lse": lse, "delta": delta}
    gradients = {name: np.zeros(q.shape, q.dtype) for name in re.findall("d.", part)}
    return gradients, run_part(simulate, tiling, part, causal, inputs, gradients, **flags)
