"""Runs the examples of a Markdown page, and follows its links. docs/tests.md has the rules."""

import re
import subprocess
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from markdown_it import MarkdownIt

from helpers.paths import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
NEEDS = "gpu", "install", "minutes"
CPU_SECONDS = 60
# CI itself runs under ./dev, and test_examples.py runs the scripts.
DEV = re.compile(r"^\./dev (\S+).*", re.M)
SCRIPT = re.compile(r"^\.venv/bin/python (examples/\S+\.py) *(?:#.*)?$", re.M)


def parse(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text())


@dataclass
class Block:
    page: Path
    line: int
    language: str
    marks: dict
    text: str


def blocks_of(page):
    for token in parse(page):
        if token.type == "fence" and token.info:
            language, *marks = token.info.split()
            marks = dict(mark.partition("=")[::2] for mark in marks)
            yield Block(page, token.map[0] + 1, language, marks, token.content)


def assert_quotes(quotation, whole):
    """Spaces do not count, and `...` stands for anything."""
    rest = "".join(whole.split())
    for piece in quotation.split("..."):
        wanted = "".join(piece.split())
        assert wanted in rest, f"{piece.strip()}\nis not in its place in\n{whole}"
        rest = rest[rest.index(wanted) + len(wanted) :]


class Reader:
    """Tries blocks in the current folder. `take_output` returns what was printed since it last did."""

    def __init__(self, take_output):
        self.take_output = take_output
        self.names = {"__name__": "__main__"}

    def follow(self, block):
        match block.language, block.marks:
            case _, {"from": path, **rest} if not rest:
                assert_quotes(block.text, Path(path).read_text())
            case "text", {"output": "", **rest} if not rest:
                assert_quotes(block.text, self.take_output())
            case "text", {**rest} if not rest:
                pass
            case "mlir", {"save": name, **rest} if not rest:
                with Path(name).open("x") as file:
                    file.write(block.text)
                subprocess.run(["tensor-opt", name, "-o", "/dev/null"], check=True)
            case "mlir", {**rest} if not rest:
                parse_fragment(block.text)
            case "python" | "sh", {**rest} if not rest:
                self.take_output()
                self.run(block)
            case "python", {"needs": need, **rest} if need in NEEDS and not rest:
                compile_python(block)
            case "sh", {"needs": need, **rest} if need in NEEDS and not rest:
                subprocess.run(["bash", "-n", "-c", block.text], check=True)
            case _:
                raise AssertionError(f"nothing checks {block.language} with {block.marks}")

    def run(self, block):
        if block.language == "python":
            exec(compile_python(block), self.names)
            return
        for command in DEV.findall(block.text):
            assert f"\n  {command} " in subprocess.check_output([ROOT / "dev", "--help"], text=True)
        for script in SCRIPT.findall(block.text):
            assert "__main__" in Path(script).read_text()
        commands = f"exec 2>&1; ulimit -t {CPU_SECONDS}\n" + SCRIPT.sub("", DEV.sub("", block.text))
        subprocess.run(["bash", "-euo", "pipefail", "-c", commands], check=True)


def compile_python(block):
    """Its lines keep their numbers on the page."""
    return compile("\n" * block.line + block.text, block.page, "exec")


def parse_fragment(text):
    """A fragment may use values that it does not define, and have `...` for a line."""
    done = subprocess.run(
        ["tensor-opt", "--mlir-very-unsafe-disable-verifier-on-parsing", "--verify-each=false"],
        input=re.sub(r"^ *\.\.\.$", "", text, flags=re.M),
        capture_output=True,
        text=True,
    )
    errors = set(re.findall(r"error: (.*)", done.stderr))
    assert done.returncode == 0 or errors == {"use of undeclared SSA value name"}, done.stderr


def links_of(page):
    for token in parse(page):
        for child in token.children or ():
            if target := child.attrs.get("href") or child.attrs.get("src"):
                yield target


def anchors_of(page):
    """As GitHub names them."""
    for before, token in pairwise(parse(page)):
        if before.type == "heading_open":
            title = "".join(child.content for child in token.children)
            yield re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")


def resolve(page, link):
    path = link.partition("#")[0]
    return (page.parent / path).resolve() if path else page


def broken_links(page):
    for link in links_of(page):
        if "://" in link:
            continue
        target, anchor = resolve(page, link), link.partition("#")[2]
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            yield link
