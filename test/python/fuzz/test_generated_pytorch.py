"""A batch of generated PyTorch programs, and those that once failed. See docs/numerics.md."""

import pytest

from generators.formulas.choices import Choices
from generators.formulas.script import Script

# fmt: off
SHRUNK = {
    "losses along both axes share their labels": {"length": "large", "j": 1100, "square": True, "reader 0 fold": "pick", "source": "product", "mirrored": True},
    "whole blocks hold the lowest float": {"length": "long", "reader 0 fold": "expect", "call 0": True, "call 0 flaw": "lowest"},
    "a logsumexp meets distances that are computed again": {"any steps": True, "source": "distances", "step 1": "softmax", "step 1 form": "logsumexp", "gradients": True, "call 2": True, "call 2 x1": "wide"},
    "the mean of a constant": {"length": "streamed", "i": 65, "ending": "mean", "call 2": True, "call 2 x0": "constant"},
}
# fmt: on
ONCE_FAILED = 258, 638, 774, 1223, 1690, 1916, 1974, 2053, 2376, 4261, 5000, 6069


@pytest.mark.parametrize("seed", [*range(200), *ONCE_FAILED])
def test_generated(seed):
    Script(Choices(seed)).check()


@pytest.mark.parametrize("given", SHRUNK.values(), ids=list(SHRUNK))
def test_shrunk(given):
    script = Script(Choices(given=given))
    assert script.choices.made == given, "the generator no longer makes this program"
    script.check()
