"""A batch of generated recurrences, and one for each near miss. See docs/numerics.md."""

import pytest

from generators.formulas.choices import Choices
from generators.recurrences import FLAWS, Generated


@pytest.mark.parametrize("seed", range(30))
def test_generated(seed):
    Generated(Choices(seed)).check()


@pytest.mark.parametrize("flaw", FLAWS)
def test_near_miss(flaw):
    Generated(Choices(given={"flaw": flaw, "decay": "scalar"})).check()
