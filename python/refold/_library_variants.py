"""The code with which a library chooses among its variants."""

from . import _core

WRAP = "-Wl,--wrap=refold_plan,--wrap=refold_run"
"""Sends the library's calls to the functions below, which reach the general code as `__real_`."""

_CHOICE = """\
#include "refold/Runtime/Abi.h"
#include <type_traits>

using Plan = std::remove_pointer_t<RefoldPlan>;
using Run = std::remove_pointer_t<RefoldRun>;
extern "C" Plan __real_refold_plan, {plans};
extern "C" Run __real_refold_run, {runs};

static Plan *const plans[] = {{{plans}, __real_refold_plan}};
static Run *const runs[] = {{{runs}, __real_refold_run}};

static bool within(int64_t size, int64_t least, int64_t most) {{
  return least <= size && size <= most;
}}

static int choose(const RefoldTensor *inputs) {{
{tests}
  return {general};
}}

extern "C" const char *__wrap_refold_plan(const RefoldTensor *inputs, RefoldTensor *outputs,
                                          int64_t threads, int64_t *scratchBytes) {{
  return plans[choose(inputs)](inputs, outputs, threads, scratchBytes);
}}

extern "C" const char *__wrap_refold_run(const RefoldTensor *inputs, const RefoldTensor *outputs,
                                         void *scratch, RefoldThreads *threads) {{
  return runs[choose(inputs)](inputs, outputs, scratch, threads);
}}
"""


def write_choice(kernel: _core.Object) -> str:
    def test(position: int, dim: int, least: int, most: int) -> str:
        _, _, is_scalar = kernel.inputs[position]
        given = f"inputs[{position}]"
        size = f"*static_cast<int64_t *>({given}.data)" if is_scalar else f"{given}.extents[{dim}]"
        return f"within({size}, {least}, {most})"

    tests = [" && ".join(test(*x) for x in limits) or "true" for _, limits in kernel.variants]
    return _CHOICE.format(
        plans=", ".join(f"refold_plan_{n}" for n in range(len(tests))),
        runs=", ".join(f"refold_run_{n}" for n in range(len(tests))),
        tests="\n".join(f"  if ({own}) return {n};" for n, own in enumerate(tests)),
        general=len(tests),
    )
