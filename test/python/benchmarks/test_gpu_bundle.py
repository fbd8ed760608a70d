"""The parts of the GPU benchmark that need no PyTorch."""

import json
import math
import subprocess
import sys
from functools import partial

import jax
import numpy as np
import pytest

import refold
from bench.gpu import pack, report, run
from bench.gpu.bundle import Bundle
from bench.gpu.kernel import Dense, Kernel
from bench.gpu.report import REFOLD, Figures, Row
from bench.gpu.worker import OutOfTimeError, Worker, WorkerError
from bench.gpu.workloads import COMPILED, CUDNN, FLASH, FLEX, list_workloads
from helpers.arrays import assert_close, random, widen

WORKLOADS = {workload.name: workload for workload in list_workloads(small=False)}


def test_a_packed_kernel_computes_its_formula(tmp_path):
    folder, bundle = tmp_path / "bundle", Bundle("cpu", None, small=True).select(["causal-dyn"])
    pack.pack(folder, bundle)
    assert Bundle.read(folder) == bundle
    (workload,) = bundle.list_workloads()
    inputs = [random(shape, np.float16, seed) for seed, shape in enumerate(workload.shapes)]

    path = bundle.find_library(folder, workload.name)
    kernel = Kernel(path, [Dense(x.ctypes.data, x.shape) for x in inputs], workers=2)
    shape, size = kernel.plan(rank=4)
    result, memory = np.full(shape, np.nan, np.float16), np.empty(size + 64, np.uint8)
    scratch = memory.ctypes.data + -memory.ctypes.data % 64
    kernel.bind(Dense(result.ctypes.data, shape), scratch, size)()
    assert_close(result, jax.jit(partial(workload.formula, pack.JAX))(*inputs))
    with pytest.raises(RuntimeError, match="the scratch must have"):
        kernel.bind(Dense(result.ctypes.data, shape), scratch, 0)()

    # Without site packages, there is neither Refold nor PyTorch.
    command = sys.executable, "-S", "-E", folder
    finished = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert finished.returncode == 1
    assert finished.stderr.startswith("cannot start PyTorch on cpu: ModuleNotFoundError")


@pytest.mark.parametrize("name", [name for name, w in WORKLOADS.items() if w.needed])
def test_the_formulas_with_a_goal_are_rewritten(name):
    member = "prefix-scan" if name.startswith("linear") else "online-softmax"
    text = pack.write_program(WORKLOADS[name])
    listing = refold.emit(text, "algorithms", target="cuda", arch="sm_90")
    assert any(f"{member}: applied" in remark for remark in listing.remarks)


@pytest.mark.parametrize("workload", list_workloads(small=True), ids=lambda w: w.name)
def test_each_workload_meets_its_tolerance_in_the_simulator(workload):
    text, dtype = pack.write_program(workload), jax.numpy.dtype(workload.dtype)
    kernel = refold.compile(text, workload.profile, target="cuda-sim", arch="sm_90")
    inputs = [random(shape, dtype, seed) for seed, shape in enumerate(workload.shapes)]
    formula = jax.jit(partial(workload.formula, pack.JAX))
    wanted = np.asarray(formula(*(x.astype(np.float32) for x in inputs)))
    errors = np.linalg.norm(widen(kernel(*inputs)) - wanted, axis=-1)
    assert (errors <= report.TOLERANCES[workload.dtype] * np.linalg.norm(wanted, axis=-1)).all()


def test_packing_replaces_only_a_bundle_and_only_with_a_whole_one(tmp_path, monkeypatch):
    bundle = Bundle("cpu", None, small=True).select(["softmax"])
    with pytest.raises(ValueError, match="is not a bundle"):
        pack.pack(tmp_path, bundle)
    folder = tmp_path / "bundle"
    folder.mkdir()
    (folder / "bundle.json").write_text("old")
    monkeypatch.setattr(pack, "MAX_BYTES", 1000)
    with pytest.raises(ValueError, match="must stay under"):
        pack.pack(folder, bundle)
    assert [path.read_text() for path in tmp_path.rglob("*.*")] == ["old"]


def test_the_worker_outlives_errors_crashes_and_hangs():
    worker = Worker("os", budget=math.inf, patience=600)
    first = worker.call("getpid")
    assert worker.call("getpid") == first
    with pytest.raises(WorkerError, match="FileNotFoundError"):
        worker.call("stat", "")
    assert worker.call("getpid") != first
    with pytest.raises(WorkerError, match="ended with status 3"):
        worker.call("_exit", 3)
    worker.stop()

    with pytest.raises(WorkerError, match=r"no answer in 0\.1 seconds"):
        Worker("signal", budget=math.inf, patience=0.1).call("pause")
    with pytest.raises(OutOfTimeError):
        Worker("signal", budget=0.1, patience=600).call("pause")


def test_the_needed_races_come_first_and_a_wrong_kernel_has_none():
    rows = [Row(WORKLOADS[name]) for name in ("full-64", "causal-64", "window-64")]
    races = []

    class Scripted:
        def call(self, function, folder, name, peer):
            races.append((name, peer))
            if peer == CUDNN:
                raise WorkerError("no kernel")
            if peer == COMPILED:
                raise OutOfTimeError
            return Figures(math.inf if name == "causal-64" else 1e-3, 2.0, 1.0)

    with pytest.raises(OutOfTimeError):
        run.run_races(Scripted(), None, rows)
    assert races[3:5] == [("full-64", FLASH), ("window-64", FLEX)]
    assert [[row.judge(runner) for runner in row.runners] for row in rows] == [
        ["right", "met", "FAILED", "right", "not run"],
        ["WRONG", *["not run"] * 4],
        ["right", "met", "not run"],
    ]
    assert [row.passed for row in rows] == [True, False, True]
    assert report.as_text("a GPU", rows).endswith(
        "2 of 3 kernels are right, and 2 of 3 ratios are met."
    )
    json.loads(report.as_json("a GPU", "sm_90", rows), parse_constant=pytest.fail)


@pytest.mark.parametrize(
    ("flash", "line"),
    [
        (Figures(1e-3, 1.9, 2.0), "SDPA flash 1.900 1e-03 0.95 0.9 met"),
        (Figures(1e-3, 1.7, 2.0), "SDPA flash 1.700 1e-03 0.85 0.9 MISSED"),
        (Figures(math.nan, 9.0, 2.0), "SDPA flash 9.000 nan 4.50 0.9 WRONG"),
    ],
)
def test_a_ratio_is_judged_against_the_needed_one(flash, line):
    row = Row(WORKLOADS["full-64"], {REFOLD: Figures(1e-3, 1.0, 1.0), FLASH: flash})
    assert line.split() in [text.split() for text in report.table(row)]
    assert json.loads(report.as_json("a GPU", "sm_90", [row]))["passed"] == line.endswith("met")
