"""A remark is the line that is printed, and a record with fields."""

import copy
import pickle

import pytest

import refold
from helpers.paths import ROOT


def remarks_of(example, member, profile="balanced", **options):
    text = (ROOT / "examples" / example).read_text()
    listing = refold.emit(text, "algorithms", profile, options=options, filename="a: b.mlir")
    return [remark for remark in listing.remarks if remark.member == member]


@pytest.mark.parametrize(
    ("example", "member", "key", "size", "verdict", "figures"),
    [
        ("attention-causal.mlir", "online-softmax", "block", 48, "applied", {"block": 48}),
        (
            "attention-causal.mlir",
            "online-softmax",
            "block",
            4096,
            "declined",
            {"terms": 2048, "block": 4096},
        ),
        ("linear-attention.mlir", "prefix-scan", "chunk", 24, "applied", {"chunk": 24}),
        ("convolution.mlir", "winograd", "tile", 3, "applied", {"tile": 3}),
    ],
)
def test_fields(example, member, key, size, verdict, figures):
    remarks = remarks_of(example, member, "approximate", **{f"{member}-{key}": size})
    remark = next(remark for remark in remarks if remark.figures)
    assert (remark.verdict, remark.figures, remark.filename) == (verdict, figures, "a: b.mlir")
    assert remark.line > 0
    assert remark == f"a: b.mlir:{remark.line}:{remark.column}: {member}: {verdict}: {remark.text}"


def test_fields_survive_copies_and_the_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("REFOLD_CACHE_DIR", str(tmp_path))
    text = (ROOT / "examples" / "masked-sum.mlir").read_text()
    [first], [cached] = (refold.compile(text, options={"cache": True}).remarks for _ in range(2))
    assert first.member == "prefix-scan"
    for other in cached, copy.deepcopy(first), pickle.loads(pickle.dumps(first)):
        assert (other, vars(other)) == (first, vars(first))
