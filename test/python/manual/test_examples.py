"""Each example runs, derives something, and prints small errors."""

import re
import subprocess
import sys

import pytest

from helpers.paths import ROOT

FOLDER = ROOT / "examples"
SCRIPTS = sorted(path for path in FOLDER.glob("*.py") if "__main__" in path.read_text())


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.stem)
def test_example(script):
    text = subprocess.check_output([sys.executable, script], text=True)
    assert ": applied: " in text or "Derived:" in text
    errors = [float(error) for error in re.findall(r" (?:MiB|ms) +(\S+)$", text, re.M)]
    assert len(errors) >= 2
    assert all(error < 1e-4 for error in errors)
