"""The header of an emitted library, and the C++ that defines its functions."""

from collections.abc import Iterator
from typing import NamedTuple

from . import _core
from ._arrays import dtype_of

VERSION = 1
FUNCTIONS = ("version", "plan", "run")


class _Target(NamedTuple):
    struct: str
    workers: str
    """The last parameter of `plan` and `run`, which says where they work."""
    workers_type: str
    notes: str


_CPU = _Target(
    "CpuLibrary",
    "threads",
    "int64_t ",
    """\
 * Each tensor is aligned to its elements. `threads` is from 1 to 1024, or 0 for
 * all the CPUs that the process may use. More threads may need more scratch.""",
)
_CUDA = _Target(
    "CudaLibrary",
    "stream",
    "void *",
    """\
 * The tensors and the scratch lie in one GPU's memory, and each tensor is aligned
 * to 16 bytes. Scalars, extents and strides lie in the host's memory. `stream` is
 * a CUstream or cudaStream_t of that GPU, or null for the default one. A run may
 * return before the GPU has done its work.""",
)

HEADER_START = "/* A kernel that Refold compiled"
"""Tells a header that may be replaced from one of the user's own."""

_HEADER = """\
{start} for {arch}.
 *
{signature}
 *
 * Tensors are dense and row-major. A `?` is an extent that the call decides, a
 * scalar has no extents, and an i1 takes one byte. The caller owns all memory.
 *
{notes}
 *
 * A function that fails returns a message, which lasts until the thread's next
 * call. Otherwise it returns null. Several threads may call at once, each with
 * its own outputs and scratch.
 */

#ifndef REFOLD_LIBRARY_{name}
#define REFOLD_LIBRARY_{name}

#include <stdint.h>

#ifdef __cplusplus
extern "C" {{
#endif

#ifndef REFOLD_TENSOR_DEFINED
#define REFOLD_TENSOR_DEFINED
typedef struct refold_tensor {{
  void *data;
  int64_t *extents;
  int64_t *strides; /* In elements. Null stands for those of a dense tensor. */
}} refold_tensor;
#endif

enum {{ {name}_input_count = {inputs}, {name}_output_count = {outputs} }};

/* The version of this interface, which is {version}. */
int {name}_version(void);

/* Checks the inputs. Fills in the extents of the outputs, their strides unless
 * those are null, and the size of the scratch. */
{plan};

/* Computes the outputs. They and the scratch overlap nothing, and the scratch is
 * aligned to 64 bytes. */
{run};

#ifdef __cplusplus
}}
#endif

#endif
"""

_DEFINITIONS = """\
#include "refold/Runtime/Library.h"
#include <type_traits>

#define REFOLD_TENSOR_DEFINED
using refold_tensor = RefoldTensor;
{header}
using Library = refold::runtime::{struct};

template <typename Pointer> using Function = std::remove_pointer_t<Pointer>;
extern "C" Function<decltype(Library::planKernel)> refold_plan;
extern "C" Function<decltype(Library::runKernel)> refold_run;

constexpr Library library = {{{{{{{inputs}}}, {{{outputs}}}}}, refold_plan, refold_run, {text}}};

int {name}_version(void) {{ return {version}; }}
{plan} {{ return library.plan(inputs, outputs, scratch_bytes, {workers}); }}
{run} {{ return library.run(inputs, outputs, scratch, scratch_bytes, {workers}); }}
"""


def write_header(kernel: _core.Object, name: str) -> str:
    return _HEADER.format(
        start=HEADER_START,
        arch=kernel.arch,
        signature="\n".join(_describe(kernel)),
        inputs=len(kernel.inputs),
        outputs=len(kernel.outputs),
        **_fields(kernel, name),
    )


def write_definitions(kernel: _core.Object, name: str) -> str:
    def parameters(types: "_core._Types") -> str:
        return ", ".join(
            f"{{{dtype_of(kind).itemsize}, {len(shape)}, {int(bool(kernel.ptx) and not scalar)}}}"
            for kind, shape, scalar in types
        )

    return _DEFINITIONS.format(
        header=write_header(kernel, name),
        inputs=parameters(kernel.inputs),
        outputs=parameters(kernel.outputs),
        text=_literal(kernel.ptx or f" {' '.join(kernel.features)} ".encode()),
        **_fields(kernel, name),
    )


def _fields(kernel: _core.Object, name: str) -> dict[str, object]:
    """What the two templates share."""
    target = _CUDA if kernel.ptx else _CPU

    def declare(function: str, outputs: str, scratch: str) -> str:
        start = f"const char *{name}_{function}("
        return (
            f"{start}const refold_tensor *inputs, {outputs} *outputs,\n"
            f"{'':{len(start)}}{scratch}, {target.workers_type}{target.workers})"
        )

    return {
        **target._asdict(),
        "name": name,
        "version": VERSION,
        "plan": declare("plan", "refold_tensor", "int64_t *scratch_bytes"),
        "run": declare("run", "const refold_tensor", "void *scratch, int64_t scratch_bytes"),
    }


def _describe(kernel: _core.Object) -> Iterator[str]:
    for side, types in [("inputs", kernel.inputs), ("outputs", kernel.outputs)]:
        for index, (element, shape, scalar) in enumerate(types):
            extents = "".join(f"{'?' if extent is None else extent}x" for extent in shape)
            kind = f"scalar {element}" if scalar else f"tensor<{extents}{element}>"
            yield f" *   {f'{side}[{index}]':<12}{kind}"


def _literal(text: bytes) -> str:
    return '"' + "".join(f"\\{byte:03o}" for byte in text) + '"'
