"""Generates tensor formulas, checks the compiler on them, and shrinks those that fail."""
