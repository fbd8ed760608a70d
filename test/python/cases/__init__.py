"""Tables of programs that the tests run."""
