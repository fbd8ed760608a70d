"""The header of an emitted library, and the C++ that defines its functions."""

from collections.abc import Iterator
from typing import NamedTuple

from . import _core
from ._arrays import dtype_of

VERSION = 1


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
{for_weights}
#ifdef __cplusplus
}}
#endif

#endif
"""

_HEADER_FOR_WEIGHTS = """
/* `run` prepares the weights in each call. The functions below do so once, into a
 * block of this many bytes, which is aligned to 64. It holds no addresses, so it
 * can be copied or saved, but it suits only this very library. */
int64_t {name}_prepared_bytes(void);

/* Fills the block. It looks only at the inputs that are weights. */
{prepare};

/* As `run`, for the weights that the block was made from. Here and in `plan`, the
 * data of a weight that the block replaces may be null. */
{run_prepared};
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
extern "C" Function<RefoldPlan> refold_prepare_plan;
extern "C" Function<RefoldRun> refold_prepare_run;

constexpr Library library = {{
  {{{{{inputs}}}, {{{outputs}}}}}, refold_plan, refold_run, {text}, {preparer}}};

int {name}_version(void) {{ return {version}; }}
{plan} {{ return library.plan(inputs, outputs, scratch_bytes, {workers}); }}
{run} {{ return library.run(inputs, outputs, scratch, scratch_bytes, {workers}); }}
"""

_DEFINITIONS_FOR_WEIGHTS = """\
int64_t {name}_prepared_bytes(void) {{ return {prepared_bytes}; }}
{prepare} {{ return library.prepare(inputs, prepared, {workers}); }}
{run_prepared} {{
  return library.runPrepared(inputs, prepared, outputs, scratch, scratch_bytes, {workers});
}}
"""


def list_functions(kernel: _core.Object) -> list[str]:
    for_weights = ["prepared_bytes", "prepare", "run_prepared"] if kernel.weights else []
    return ["version", "plan", "run", *for_weights]


def write_header(kernel: _core.Object, name: str) -> str:
    fields = _fields(kernel, name)
    return _HEADER.format(
        start=HEADER_START,
        arch=kernel.arch,
        signature="\n".join(_describe(kernel)),
        inputs=len(kernel.inputs),
        outputs=len(kernel.outputs),
        for_weights=_HEADER_FOR_WEIGHTS.format(**fields) if kernel.weights else "",
        **fields,
    )


def write_definitions(kernel: _core.Object, name: str) -> str:
    def parameters(types: "_core._Types", *flags: list[int]) -> str:
        rows = (
            [dtype_of(kind).itemsize, len(shape), bool(kernel.ptx) and not scalar]
            + [index in positions for positions in flags]
            for index, (kind, shape, scalar) in enumerate(types)
        )
        return ", ".join(f"{{{', '.join(str(int(x)) for x in row)}}}" for row in rows)

    preparer = f"{{{kernel.prepared_bytes}, refold_prepare_plan, refold_prepare_run}}"
    return (_DEFINITIONS + (_DEFINITIONS_FOR_WEIGHTS if kernel.weights else "")).format(
        header=write_header(kernel, name),
        inputs=parameters(kernel.inputs, kernel.sources, kernel.replaced),
        outputs=parameters(kernel.outputs),
        text=_literal(kernel.ptx or f" {' '.join(kernel.features)} ".encode()),
        preparer=preparer if kernel.prepared_bytes else "",
        prepared_bytes=kernel.prepared_bytes,
        **_fields(kernel, name),
    )


def _fields(kernel: _core.Object, name: str) -> dict[str, object]:
    """What the templates share."""
    target = _CUDA if kernel.ptx else _CPU

    def declare(function: str, *parameters: str) -> str:
        start = f"const char *{name}_{function}("
        every = ["const refold_tensor *inputs", *parameters, target.workers_type + target.workers]
        first, rest = ", ".join(every[:2]), ", ".join(every[2:])
        return f"{start}{first},\n{'':{len(start)}}{rest})"

    running = "const refold_tensor *outputs", "void *scratch", "int64_t scratch_bytes"
    return {
        **target._asdict(),
        "name": name,
        "version": VERSION,
        "plan": declare("plan", "refold_tensor *outputs", "int64_t *scratch_bytes"),
        "run": declare("run", *running),
        "prepare": declare("prepare", "void *prepared"),
        "run_prepared": declare("run_prepared", "const void *prepared", *running),
    }


def _describe(kernel: _core.Object) -> Iterator[str]:
    roles = {f"inputs[{n}]": ", a weight" for n in kernel.weights}
    roles |= {f"inputs[{n}]": ", a weight that the block replaces" for n in kernel.replaced}
    for side, types in [("inputs", kernel.inputs), ("outputs", kernel.outputs)]:
        for index, (element, shape, scalar) in enumerate(types):
            extents = "".join(f"{'?' if extent is None else extent}x" for extent in shape)
            kind = f"scalar {element}" if scalar else f"tensor<{extents}{element}>"
            place = f"{side}[{index}]"
            yield f" *   {place:<12}{kind}{roles.get(place, '')}"


def _literal(text: bytes) -> str:
    return '"' + "".join(f"\\{byte:03o}" for byte in text) + '"'
