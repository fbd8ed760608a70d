"""The GPU benchmark: its rehearsals, its judgements, and how it outlives faults."""

import importlib
import json
import math
import os
import subprocess
import sys
import threading
import time
from dataclasses import replace
from functools import partial

import pytest
import torch

from bench.gpu import pack, unpack
from bench.gpu.accuracy import TOLERANCES, compare, take_step
from bench.gpu.devices import Simulator
from bench.gpu.jobs import Job, Outcome, Trial
from bench.gpu.plan import STAGES, plan
from bench.gpu.report import Report
from bench.gpu.schedule import Schedule
from bench.gpu.trials import Trials
from bench.gpu.worker import HangError, OutOfTimeError, Worker, WorkerError
from bench.gpu.workloads import CUDNN, FLASH, TINY, list_workloads

WORKLOADS = {workload.name: workload for workload in list_workloads(TINY)}
RIGHT = Outcome(error=1e-3, tolerance=1e-2, worst="result")
ENTRY = Job("full-64", Trial.RACE, trains=False, arch="sm_90a")

# What NumPy and ml_dtypes take, which only `./dev gpu-bundle` downloads.
WHEELS_BYTES = 17 << 20


@pytest.fixture(scope="module")
def bundle(build_with_wheel, tmp_path_factory):
    folder = tmp_path_factory.mktemp("bundle") / "gpu-bundle"
    assert pack.pack(folder, build_with_wheel) + WHEELS_BYTES < pack.MAX_BYTES
    return folder


def rehearse(bundle, folder, *arguments):
    """The jobs of a run, by name. `-E` and the folder keep the checkout out of its reach."""
    command = sys.executable, "-E", bundle, "--budget=3600", *arguments
    environment = os.environ | {"OUT": str(folder / "out")}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert (folder / "out/results.txt").read_text() in done.stdout
    results = json.loads((folder / "out/results.json").read_text())
    return results["jobs"]


def test_the_bundle_rehearses_each_stage(bundle, tmp_path):
    jobs = rehearse(bundle, tmp_path, "--target=cuda-sim", "--match=forward", "causal-64")
    for arch in None, "sm_90a":
        assert {job["trial"] for job in jobs if job["arch"] == arch} == set(Trial)
    assert all(job["verdict"] == "right" for job in jobs if not job["keys"])
    entry = next(job for job in jobs if job["arch"] and "ratios" in job)
    (ratio,) = entry["ratios"]
    assert (ratio["peer"], ratio["needed"]) == (FLASH, 1.3)
    assert ratio["ratio"] == ratio["ms"] / entry["ms"]
    narrow = next(job for job in jobs if job["keys"] == {"online-softmax-block": 32})
    assert any("blocks of 32" in note for note in narrow["notes"])


def test_the_bundle_names_a_package_that_is_missing(bundle, tmp_path):
    command = sys.executable, "-E", "-S", bundle
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.stderr == "this needs ml_dtypes 0.5 or later, and has none for this Python\n"


def test_a_package_counts_only_if_it_is_new_enough():
    assert unpack.has_package("numpy", [2, 1])
    assert not unpack.has_package("numpy", [2, 100])
    assert not unpack.has_package("no-such-package", [0])


def test_packing_replaces_only_a_bundle_and_only_with_a_whole_one(build, tmp_path, monkeypatch):
    with pytest.raises(ValueError, match="is not a bundle"):
        pack.pack(tmp_path, build)
    folder = tmp_path / "bundle"
    folder.mkdir()
    (folder / "bundle.json").write_text("old")
    monkeypatch.setattr(pack, "MAX_BYTES", 1000)
    monkeypatch.setattr(pack, "pack_compiler", lambda build, archive: archive.touch())
    with pytest.raises(ValueError, match="must stay under"):
        pack.pack(folder, build)
    assert [path.read_text() for path in tmp_path.rglob("*.*")] == ["old"]


@pytest.fixture
def trials():
    threads = torch.get_num_threads()
    yield Trials("cpu", {})
    torch.set_num_threads(threads)


@pytest.mark.parametrize("name", [name for name in WORKLOADS if not name.endswith("-128")])
def test_each_formula_trains_within_its_tolerance(trials, name):
    assert trials.check(Job(name, Trial.RAGGED, trains=True)).is_right


@pytest.mark.parametrize("flaw", [0.0, math.nan], ids=["zero", "nan"])
def test_one_wrong_row_of_one_gradient_is_found(flaw):
    workload = WORKLOADS["causal-64"]
    *inputs, seed = *workload.draw(TINY.check), workload.draw(TINY.check)[0]
    results = take_step(workload.formula, inputs, seed)
    assert compare(workload, inputs, seed, results, samples=False)[0] < TOLERANCES[seed.dtype]
    results[2][0, 1, 100] = flaw
    error, worst = compare(workload, inputs, seed, results, samples=False)
    assert error > TOLERANCES[seed.dtype] and worst == "gradient 2"


def test_the_worker_outlives_errors_crashes_and_hangs(tmp_path):
    def create(module, budget=3600):
        server = partial(importlib.import_module, module)
        return Worker(server, tmp_path / "log", time.monotonic() + budget)

    worker = create("os")
    call = partial(worker.call, patience=600)
    first = call("getpid")
    assert call("getpid") == first
    with pytest.raises(WorkerError, match="FileNotFoundError"):
        call("stat", "")
    assert "Traceback" in (tmp_path / "log").read_text()
    assert call("getpid") != first
    with pytest.raises(WorkerError, match="ended with status 3"):
        call("_exit", 3)
    worker.stop()

    with pytest.raises(HangError, match=r"no answer in 0\.1 seconds"):
        create("signal").call("pause", patience=0.1)
    with pytest.raises(OutOfTimeError):
        create("signal", budget=0.1).call("pause", patience=600)


class Scripted:
    """A worker whose answers are those of `script`, which takes a method and a job."""

    def __init__(self, script):
        self._script, self._job = script, None

    def call(self, method, job=None, *, patience):
        self._job = job or self._job
        return self._script(method, self._job)

    def stop(self):
        self._job = None


def run_script(jobs, script, workers=1):
    schedule = Schedule(jobs, publish=lambda *_: None)
    schedule.run([Scripted(script) for _ in range(workers)])
    return schedule.outcomes


def test_a_wrong_kernel_has_no_search_and_the_budget_ends_the_rest():
    def script(method, job):
        if job.trains:
            raise OutOfTimeError
        return replace(RIGHT, ms=1.0, error=math.inf if job.arch else 1e-3)

    right = replace(ENTRY, arch=None)
    candidates = [replace(entry, keys=(("block", 32),)) for entry in (ENTRY, right)]
    late = replace(right, trains=True), replace(right, workload="product")
    outcomes = run_script([ENTRY, right, *candidates, *late], script)
    assert list(outcomes) == [ENTRY, right, candidates[1]]


def test_a_time_that_was_taken_beside_a_hung_kernel_is_taken_again():
    hangs = Job("causal-64", Trial.ALIGNED, trains=False)
    has_begun, was_timed, times = threading.Event(), threading.Event(), [9.0, 1.0]

    def script(method, job):
        if job == hangs:
            has_begun.set()
            was_timed.wait()
            raise HangError("a kernel has not ended")
        has_begun.wait()
        if method == "prepare":
            return None
        was_timed.set()
        return replace(RIGHT, ms=times.pop(0))

    outcomes = run_script([hangs, ENTRY], script, workers=2)
    assert outcomes[hangs].hung and outcomes[ENTRY] == replace(RIGHT, ms=1.0)


def test_a_kernel_that_hung_has_no_further_trials():
    def script(method, job):
        if job.arch:
            raise HangError("a kernel has not ended")
        return RIGHT

    first, other = (replace(ENTRY, trial=Trial.ALIGNED, arch=x) for x in ("sm_90a", None))
    assert list(run_script([first, ENTRY, other], script)) == [first, other]


def test_the_plan_has_values_before_races_and_the_search_last():
    jobs = plan([WORKLOADS["full-64"]], Simulator(), STAGES, words=[])
    assert jobs[0].trial == Trial.ALIGNED and jobs[-1].keys
    assert jobs.index(replace(ENTRY, trial=Trial.GRAPH)) < jobs.index(ENTRY)
    narrowed = plan([WORKLOADS["full-64"]], Simulator(), ["search"], ["sm_90a", "softmax-block=32"])
    assert narrowed[0] == ENTRY and len(narrowed) == 3


@pytest.mark.parametrize(
    ("flash", "text"),
    [
        (replace(RIGHT, ms=2.7), "SDPA flash 2.700 = 1.35 of 1.3 met"),
        (replace(RIGHT, ms=2.5), "SDPA flash 2.500 = 1.25 of 1.3 MISSED"),
        (replace(RIGHT, ms=9.0, error=math.inf), "SDPA flash of 1.3 WRONG"),
        (Outcome(failure="no kernel"), "SDPA flash of 1.3 FAILED"),
    ],
)
def test_a_ratio_is_judged_against_the_needed_one(flash, text):
    peers = [Job(ENTRY.workload, Trial.RACE, False, runner=peer) for peer in (FLASH, CUDNN)]
    fast, wrong = (replace(ENTRY, keys=(("block", n),)) for n in (32, 64))
    outcomes = {
        ENTRY: replace(RIGHT, ms=2.0),
        peers[0]: flash,
        fast: replace(RIGHT, ms=1.6),
        wrong: replace(RIGHT, ms=0.1, error=1.0),
    }
    report = Report("a GPU", True, WORKLOADS, [ENTRY, *peers, fast, wrong], outcomes)
    assert f"2.000 | {text} | SDPA cuDNN not run" in report.as_text()
    assert "1.600  1.25  block=32" in report.as_text()
    results = json.loads(report.as_json(), parse_constant=pytest.fail)
    assert results["passed"] == text.endswith("met")
