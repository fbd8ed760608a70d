"""What a generated program raises when a property does not hold."""


class Violation(Exception):
    """The first argument names the property, and the second gives the evidence."""
