"""The benchmark's arithmetic and its report, on made-up timings."""

import json
import math
from dataclasses import replace

import numpy as np
import pytest

from bench import report, timing
from bench.figures import Limits, Result, Row, Start, Work, relative_error

LIMITS = Limits(flops=100e9, read=20e9, copy=10e9)


def result(ms, error=1e-6):
    return Result(ms / 1e3, error, compile_seconds=0.25)


ROW = Row(
    "matmul",
    Work(flops=10**9, bytes_read=10**6, bytes_written=10**6),
    refold={"Refold": result(20)},
    peers={"slow": result(90), "fast": result(30), "wrong": result(1, error=0.5)},
    refusals={},
)


@pytest.mark.parametrize(
    ("work", "bound"),
    [
        (Work(10**11, 10**9, 10**9), (1, "FMA")),
        (Work(10**9, 10**10, 10**9), (0.5, "read")),
        (Work(0, 10**9, 10**9), (0.1, "copy")),
    ],
)
def test_the_tightest_limit_is_the_bound(work, bound):
    assert LIMITS.bound(work) == bound


def test_refold_is_compared_with_the_fastest_peer_that_is_right():
    row = json.loads(report.as_json("a machine", LIMITS, [ROW]))["workloads"]["matmul"]
    assert row["best_peer"] == "fast"
    assert row["refold"]["Refold"]["vs_best_peer"] == pytest.approx(1.5)
    assert row["refold"]["Refold"]["of_limit"] == pytest.approx(0.5)
    lines = [line.split() for line in report.table(ROW, LIMITS)]
    assert ["Refold", "20.00", "50%", "1.50x", "1e-06", "0.25"] in lines
    assert ROW.passed


@pytest.mark.parametrize("error", [1e-3, math.inf, math.nan])
def test_a_wrong_result_fails(error):
    row = replace(ROW, refold={"Refold": result(20, error)}, peers={})
    assert not row.passed
    assert "WRONG" in report.as_text("a machine", LIMITS, [row])
    json.loads(report.as_json("a machine", LIMITS, [row]), parse_constant=pytest.fail)


def test_refolds_share_of_a_start_stands_apart():
    starts = [("cold", Start(refold=4.5, dynamo=11, generating=0.5, graphs=3))]
    lines = report.as_text("a machine", LIMITS, [], starts).splitlines()
    assert lines[-1].split() == ["cold", "4.50", "11.00", "0.50", "3"]
    record = json.loads(report.as_json("a machine", LIMITS, [], starts))
    assert record["starts"]["cold"]["refold"] == 4.5


def test_a_refused_program_fails():
    row = replace(ROW, refusals={"Refold, dynamic": "no such op"})
    assert not row.passed
    assert "no such op" in report.as_text("a machine", LIMITS, [row])


@pytest.mark.parametrize(
    ("ours", "theirs", "is_cliff"), [(20, 17, True), (20, 19, False), (0.09, 0.01, False)]
)
def test_the_summary_marks_a_cliff(ours, theirs, is_cliff):
    row = replace(ROW, refold={"Refold": result(ours)}, peers={"peer": result(theirs)})
    _, line, mean = report.summary([row], LIMITS)
    assert line.endswith("CLIFF") == is_cliff
    assert mean.split()[-1] == f"{theirs / ours:.2f}x"


def test_runners_take_turns_and_keep_their_best(monkeypatch):
    monkeypatch.setattr(timing, "take_turn", lambda run, seconds: run())
    readings = iter([5, 8, 3, 9, 4, 7])
    runs = dict.fromkeys("ab", lambda: next(readings))
    assert timing.best_seconds(runs, rounds=3) == {"a": 3, "b": 7}


def test_a_training_row_is_also_given_in_forwards():
    row = replace(ROW, forward_seconds=5e-3)
    assert "4.0 forwards of 5.00 ms" in report.as_text("a machine", LIMITS, [row])
    _, line, _ = report.summary([row], LIMITS)
    assert line.split() == ["matmul", "20.000", "50%", "4.0", "1.50x", "fast"]
    assert report.record(row, LIMITS)["forwards"] == pytest.approx(4)
    assert report.record(ROW, LIMITS)["forwards"] is None


def test_each_gradient_is_held_to_its_own_scale():
    large, small = np.full(3, 1e6), np.full(2, 1e-6)
    assert relative_error((large, small * 1.5), (large, small)) == pytest.approx(0.5)
    assert math.isnan(relative_error((large, small * math.nan), (large, small)))
    assert relative_error((large,), (large, small)) == math.inf


def test_a_row_may_have_a_tolerance_of_its_own():
    assert replace(result(20, error=0.01), tolerance=0.03).is_right
    assert not replace(result(20, error=0.1), tolerance=0.03).is_right
