"""Reductions of one large input share their pass over it."""

import numpy as np
import pytest

from helpers.programs import traced

pytestmark = pytest.mark.every_target


@pytest.mark.parametrize(
    ("shape", "axis"), [((300, 1001), 1), ((300, 1001), 0), ((300_007,), 0)], ids=str
)
@pytest.mark.parametrize("dtype", [np.float32, np.int32])
def test_one_pass_serves_all(shape, axis, dtype):
    program = traced(
        lambda x: (x.min(axis), x.max(axis), (x * x).sum(axis, dtype)), shape, dtype=dtype
    )
    kernel = program.check(options={"l2-bytes": 1 << 18})
    assert kernel.describe("algorithms")["reductions"] == 3
    assert kernel.describe("tiles")["reductions"] == 1
