"""Each example in the manual runs as it stands, and each link leads somewhere."""

import os
import subprocess

import pytest

from helpers.manual import PAGES, Reader, blocks_of, broken_links, links_of, resolve
from helpers.paths import ROOT

every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))

# What holds after a page's first block of Python, though the page does not spell it out.
CLAIMS = {
    ROOT / "README.md": "y.shape == (8, 4096, 64) and y.isfinite().all()",
    ROOT / "docs/pytorch.md": "not refold.explain(attention, q, k, v).fallbacks",
}


@pytest.fixture
def follow(build, llvm, tmp_path, monkeypatch, capfd):
    """Follows a page in a folder that looks like the checkout, with the tools on the path."""
    for entry in ROOT.iterdir():
        if entry.is_dir():
            (tmp_path / entry.name).symlink_to(entry)
    monkeypatch.chdir(tmp_path)
    for folder in llvm / "bin", build / "bin":
        monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)

    def follow_page(page):
        reader, claim = Reader(lambda: "".join(capfd.readouterr())), CLAIMS.get(page)
        for block in blocks_of(page):
            try:
                reader.follow(block)
            except Exception as error:
                error.add_note(f"in the block at {page}:{block.line}")
                raise
            if claim and block.language == "python":
                assert eval(claim, reader.names)
                claim = None
        assert not claim

    return follow_page


@every_page
def test_the_examples_run(page, follow):
    follow(page)


@every_page
def test_the_links_lead_somewhere(page):
    assert not list(broken_links(page))


def test_the_readme_lists_every_page():
    readme, *others = PAGES
    assert not set(others) - {resolve(readme, link) for link in links_of(readme)}


@pytest.mark.parametrize(
    "blocks",
    [
        ["sh\nfalse | cat\ntrue"],
        ["sh\n./dev fly"],
        ["sh\necho one two", "text output\ntwo ... one"],
        ["sh\necho one", "sh\necho two", "text output\none"],
        ["sh needs=luck\ntrue"],
        ["python\nassert False"],
        ["mlir\n%y = arith.addf %x : f32"],
        ["mlir save=f.mlir\n%y = arith.negf %x : f32"],
        ["cpp\nint main() {}"],
        ["c from=examples/attention.c\nint main(int)"],
    ],
    ids=lambda blocks: blocks[-1],
)
def test_a_wrong_example_is_noticed(blocks, follow, tmp_path):
    page = tmp_path / "page.md"
    page.write_text("".join(f"```{block}\n```\n" for block in blocks))
    with pytest.raises((AssertionError, subprocess.CalledProcessError)):
        follow(page)


def test_a_wrong_link_is_noticed(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# The `a.b` op\n[1](#the-ab-op) [2](page.md#the-op) ![3](gone.svg)")
    assert list(broken_links(page)) == ["page.md#the-op", "gone.svg"]
