"""The decisions that make up a case. They have names, so a case can be edited and shrunk."""

import random


class Choices:
    """Takes each decision from `given`, else from `seed`. With neither it is the first option."""

    def __init__(self, seed=None, given=None):
        self.seed, self.given = seed, given or {}
        self.made = {}
        """The decisions that differ from their first option."""
        self.simpler = {}
        """For each of those, the options before it."""

    def __call__(self, name, *options):
        """One of `options`, which start with the simplest. Repeat one to make it likelier."""
        if self.seed is not None and name not in self.given:
            choice = random.Random(f"{self.seed} {name}").choice(options)
        else:
            choice = self.given.get(name, options[0])
            choice = choice if choice in options else options[0]
        if choice != options[0]:
            self.made[name] = choice
            self.simpler[name] = list(dict.fromkeys(options[: options.index(choice)]))
        return choice

    def one_in(self, n, name):
        return self(name, *[False] * (n - 1), True)

    def rarely(self, name, usual, *others, n=2):
        """`usual`, except once in `n` times."""
        return self(name, *[usual] * (len(others) * (n - 1)), *others)


def shrink(choices, attempt):
    """Drops runs of decisions, then single ones, and then simplifies those that the failure needs.

    `attempt(given)` returns the `Choices` that it made if the case fails, and otherwise None.
    """
    tried = [choices.made]

    def simplify(*candidates):
        nonlocal choices
        for given in candidates:
            if given not in tried:
                tried.append(given)
                if smaller := attempt(given):
                    choices = smaller
                    return

    for run in 6, 1:
        names = list(choices.made)[::-1]
        for first in range(0, len(names), run):
            simplify({k: v for k, v in choices.made.items() if k not in names[first : first + run]})
    for name in list(choices.made):
        simplify(*(choices.made | {name: option} for option in choices.simpler.get(name, [])[:3]))
    return choices
