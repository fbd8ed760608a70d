"""Code that writes programs for the tests, most of it from a random seed."""
