"""What ptxas makes of the benchmark's formulas at their full size."""

from functools import cache

import pytest

from bench.gpu.workloads import REAL, list_workloads
from helpers.gpu_sources import trace
from helpers.sass import assemble

WORKLOADS = {workload.name: workload for workload in list_workloads(REAL)}


@cache
def sources_of(name, trains):
    workload = WORKLOADS[name]
    return trace(workload.formula, *(x.requires_grad_(trains) for x in workload.draw(REAL.race)))


def with_heads(*names, trains):
    return [(f"{name}-{head}", trains) for name in names for head in (64, 128)]


@pytest.mark.parametrize("arch", ["sm_80", "sm_90a"])
@pytest.mark.parametrize(
    ("name", "trains"),
    [
        ("product", False),
        *with_heads("full", "delta", trains=False),
        *with_heads("causal", "linear", "delta", trains=True),
    ],
)
def test_nothing_spills_and_no_product_is_serialized(name, trains, arch):
    for source in sources_of(name, trains):
        kernels = assemble(source.emit("ptx", arch).text, arch)
        assert {name: x.spills for name, x in kernels.items() if x.spills or x.stack_bytes} == {}
        assert [line for x in kernels.values() for line in x.warnings] == []
        text = "".join(x.text for x in kernels.values())
        assert ("HGMMA" if arch == "sm_90a" and "delta" not in name else "MMA") in text
        # Warps that trade registers would wait for ever if the block began with fewer.
        assert {x.registers for x in kernels.values() if "USETMAXREG" in x.text} <= {128, 168}
