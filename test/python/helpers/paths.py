"""Folders of the checkout."""

from pathlib import Path

ROOT = Path(__file__).parents[3]
TESTS = ROOT / "test" / "python"
"""A subprocess that starts here can import `cases`, `generators` and `helpers`."""
INPUTS = TESTS / "Inputs"
