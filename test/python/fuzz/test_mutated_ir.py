"""The IR of the lit tests, mutated, gets a result or an error, and never a crash or a hang.

A longer run: PYTHONPATH=test/python .venv/bin/python test/python/fuzz/test_mutated_ir.py FIRST_SEED COUNT [BUILD]
"""

import random
import re
import subprocess
import sys
from collections import Counter
from functools import cache
from pathlib import Path

import pytest

from helpers.paths import ROOT

SEPARATOR = "\n// -----\n"
MUTANTS = 24
"""Of one test's programs, for each seed."""
CPU_SECONDS = 30

NUMBERS = "0", "1", "2", "3", "7", "33", "65", "-1", "4294967297", "9223372036854775807"
ELEMENTS = "f16", "bf16", "f32", "f64", "i1", "i8", "i32", "ui32", "i64", "index", "complex<f32>"
# What a token looks like, and what it may become if not another such token of the program.
TOKENS = [
    (r"(?<![\w%#.^@-])\d+(?![\d.])|(?<=[\d?]x)\d+", NUMBERS),
    (r"(?<=[<x])(?:\d+|\?)(?=x)", ("?", "0", "1", "5", "2x2")),
    (r"(?<=[ <x(])(?:b?f16|f32|f64|i1|i8|i32|i64|index)\b", ELEMENTS),
    (r"%\w+", ()),
    (r"\b(?:arith|math)\.\w+", ("arith.mulf", "arith.maxnumf", "arith.divsi", "math.exp")),
    (r"(?<=[ (\[])(?:[a-k]|[ds]\d)(?=[ ,)\]])", ()),
    (r"\b(?:parallel|reduction|exclusive|reverse)\b", ("parallel", "reduction", "")),
    (r"\b(?:tensor|memref)(?=<)", ("tensor", "memref", "vector")),
    (r"\w+|\S", ()),
]


def split_programs(text):
    """Each function that stands alone, and otherwise each part of the file."""
    for part in text.split(SEPARATOR):
        part = re.sub(r"^ *//.*\n", "", part, flags=re.M)
        head, *functions = re.split(r"^(?=func\.func)", part, flags=re.M)
        stand_alone = part.count("@") == len(functions) > 0
        yield from [head + function for function in functions] if stand_alone else [part]


@cache
def read_corpus():
    """For each lit test, its programs and the passes of each of its commands."""
    corpus = {}
    for path in sorted([*ROOT.glob("test/**/*.mlir"), *ROOT.glob("examples/*.mlir")]):
        text = path.read_text()
        commands = re.sub(r"\\\n// \w+:", "", text).splitlines()
        flags = (re.findall(r"--refold-[\w-]+(?:='[^'%]*'|=[^\s'%]+)?", line) for line in commands)
        runs = [[flag.replace("'", "") for flag in run] for run in flags if run]
        # Timing runs the program, which a mutant can make as long as it likes.
        runs = [run for run in runs if "timing" not in "".join(run)]
        if programs := [p for p in split_programs(text) if p.strip() and len(p) < 8000]:
            corpus[path.relative_to(ROOT)] = programs, runs or [["--refold-compile"]]
    return corpus


def mutate(text, chooser):
    if chooser.random() < 0.15:
        lines = text.splitlines(keepends=True)
        line = lines.pop(chooser.randrange(len(lines)))
        for _ in range(chooser.randrange(3)):
            lines.insert(chooser.randint(0, len(lines)), line)
        return "".join(lines) or text
    pattern, choices = chooser.choice(TOKENS)
    if not (tokens := list(re.finditer(pattern, text))):
        return text
    old, new = chooser.choice(tokens), chooser.choice(choices or [token[0] for token in tokens])
    # Types only stay consistent if all their mentions change.
    if choices and chooser.random() < 0.6:
        return re.sub(pattern, lambda token: new if token[0] == old[0] else token[0], text)
    return text[: old.start()] + new + text[old.end() :]


def generate(seed):
    """Some passes, and the mutants to run them on."""
    chooser = random.Random(seed)
    # A new test takes few seeds from the others.
    path = max(read_corpus(), key=lambda path: random.Random(f"{seed} {path}").random())
    programs, runs = read_corpus()[path]
    whole = ["--refold-compile"], ["--refold-compile=arch=sm_80"]
    passes = chooser.choice(whole if chooser.random() < 0.25 else runs)
    mutants = chooser.choices(programs, k=MUTANTS)
    for n in range(MUTANTS):
        for _ in range(chooser.randint(1, 2)):
            mutants[n] = mutate(mutants[n], chooser)
    return passes, mutants


def run(tool, passes, mutants):
    flags = "--split-input-file", "--allow-unregistered-dialect", "--mlir-disable-threading"
    command = ["prlimit", f"--cpu={CPU_SECONDS}", "--core=0", tool, *flags, *passes]
    text = SEPARATOR.join(mutants)
    return subprocess.run(command, input=text, capture_output=True, text=True, errors="replace")


def crashed(done):
    return done.returncode not in (0, 1)


def upstream_parser_in(trace):
    ops = re.findall(r"custom op parser '([\w.]+)'", trace)
    return ops[-1] if ops and not ops[-1].startswith(("refold.", "compile.")) else None


def find_crash(build, seed, upstream):
    """Returns how many mutants got through the passes, and a report of one that crashes.

    MLIR's parsers of some of its own ops crash on malformed text. Those ops go into `upstream`.
    """
    passes, mutants = generate(seed)
    tool = build / "bin" / "tensor-opt"
    if not crashed(done := run(tool, passes, mutants)):
        return sum(bool(part.strip()) for part in done.stdout.split(SEPARATOR.strip())), ""
    status, innocent = f"// seed {seed}: {' '.join(passes)}", []
    for mutant in mutants:
        if not crashed(alone := run(tool, passes, [mutant])):
            innocent.append(mutant)
        elif op := upstream_parser_in(alone.stderr):
            upstream[op] += 1
        else:
            return 0, f"{status} ends with {alone.returncode}\n{mutant}\n{alone.stderr}"
    # Such a parser can also corrupt the heap, and so crash a later mutant.
    if crashed(done := run(tool, passes, innocent)) and not upstream_parser_in(done.stderr):
        return 0, f"{status} crashes only on all its mutants\n{done.stderr}"
    return 0, ""


@pytest.mark.parametrize("first", [0, 12])
def test_mutants_crash_nothing(build, first):
    results = [find_crash(build, seed, Counter()) for seed in range(first, first + 12)]
    assert [report for _, report in results if report] == []
    assert sum(compiled for compiled, _ in results) > len(results) * MUTANTS / 10


def main(first, count, build=ROOT / "build"):
    total, crashes, upstream = 0, 0, Counter()
    for seed in range(int(first), int(first) + int(count)):
        compiled, report = find_crash(Path(build), seed, upstream)
        total, crashes = total + compiled, crashes + bool(report)
        print(report, end="", flush=True)
    print(f"{int(count) * MUTANTS} mutants, {total} through their passes, {crashes} crashes")
    print(f"MLIR's own parsers crashed on {dict(upstream)}")
    return crashes > 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
