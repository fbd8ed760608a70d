"""What the compiler says about a program."""


class Remark(str):
    """The line that `--explain` prints, "file:line:col: ...", with its parts as fields."""

    member: str
    """A member of the tier, or another part of the compiler such as "autotune". May be empty."""
    verdict: str
    """One of "applied", "declined", "note" and "warning"."""
    text: str
    filename: str
    line: int
    """0 if it is about the whole file."""
    column: int
    figures: dict[str, int]
    """The numbers in the text, such as `{"block": 64}`."""
