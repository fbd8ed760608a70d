"""tensor-run, as a shell runs it."""

import json
import os
import signal
import subprocess
from pathlib import Path

import jax
import ml_dtypes
import numpy as np
import pytest

from cases.small import (
    ADD,
    ASSERTING,
    DYNAMIC_ADD,
    STAGED,
    SUM_AND_DIFFERENCE,
    TWO_FUNCTIONS,
    add,
)
from helpers.arrays import assert_same_bits, bfloat16, random
from helpers.paths import ROOT
from helpers.programs import lower

EXAMPLE = ROOT / "examples" / "attention-causal.mlir"
A, B = random((3, 4)), random((3, 4), seed=1)
INPUTS = "--input", "a.npy", "--input", "b.npy"


@pytest.fixture
def run(build, tmp_path, monkeypatch):
    """Runs the tool in a folder that holds add.mlir, a.npy and b.npy."""
    monkeypatch.chdir(tmp_path)
    Path("add.mlir").write_text(ADD)
    np.save("a.npy", A)
    np.save("b.npy", B)

    def run(*arguments, status=0):
        command = [build / "bin" / "tensor-run", *arguments]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        assert result.returncode == status, result.stderr
        assert "Traceback" not in result.stderr
        return result

    return run


def write(text):
    Path("f.mlir").write_text(text)
    return "f.mlir"


def snapshot():
    return {path: path.read_bytes() for path in Path().iterdir()}


def test_inputs_and_outputs_follow_the_function(run):
    run(write(SUM_AND_DIFFERENCE), *INPUTS, "--output", "la somme é", "--output", "a.npy")
    assert_same_bits(np.load("la somme é"), A + B)
    assert_same_bits(np.load("a.npy"), A - B)


def test_paths_with_spaces_and_accents(run):
    Path("add.mlir").rename("l'été 1.mlir")
    Path("a.npy").rename("à b.npy")
    run("l'été 1.mlir", "--input", "à b.npy", "--input", "b.npy", "--output", "y.npy")
    assert_same_bits(np.load("y.npy"), A + B)


def test_entry(run):
    run(write(TWO_FUNCTIONS), "--entry", "subtract", *INPUTS, "--output", "y.npy")
    assert_same_bits(np.load("y.npy"), A - B)


def test_fortran_order_and_big_endian(run):
    np.save("a.npy", np.asfortranarray(A))
    np.save("b.npy", B.astype(">f4"))
    run("add.mlir", *INPUTS, "--output", "y.npy", "--check")
    assert_same_bits(np.load("y.npy"), A + B)


def test_an_input_from_a_pipe(run):
    os.mkfifo("pipe")
    with subprocess.Popen(["cp", "b.npy", "pipe"]):
        run("add.mlir", "--input", "a.npy", "--input", "pipe", "--output", "y.npy")
    assert_same_bits(np.load("y.npy"), A + B)


def test_a_broken_header_is_refused(run):
    Path("b.npy").write_bytes(Path("b.npy").read_bytes().replace(b"(3, 4)", b"(3, 4 "))
    assert "b.npy is not a usable .npy" in run("add.mlir", *INPUTS, status=1).stderr


def test_bf16_files(run):
    a, b = A.astype(bfloat16), B.astype(bfloat16)
    np.save("a.npy", a)
    np.save("b.npy", b)
    run(write(add("tensor<3x4xbf16>")), *INPUTS, "--output", "y.npy", "--check")
    assert_same_bits(np.load("y.npy").view(bfloat16), a + b)


def test_files_of_small_floats(run):
    program = write(add("tensor<3x4xf8E5M2>"))
    run(program, "--output", "x.npy", "--check")
    run(program, "--input", "x.npy", "--input", "x.npy", "--output", "y.npy", "--check")
    x, y = (np.load(name).view(ml_dtypes.float8_e5m2) for name in ("x.npy", "y.npy"))
    assert x.any()
    assert_same_bits(y, x + x)


def test_an_output_keeps_its_link_and_its_mode(run):
    Path("a.npy").chmod(0o600)
    Path("link.npy").symlink_to("a.npy")
    run("add.mlir", *INPUTS, "--output", "link.npy")
    assert_same_bits(np.load("a.npy"), A + B)
    assert Path("a.npy").stat().st_mode & 0o777 == 0o600


def test_a_pipe_is_written_and_not_replaced(run):
    os.mkfifo("pipe")
    with os.fdopen(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        run("add.mlir", *INPUTS, "--output", "pipe")
        assert reader.read().endswith((A + B).tobytes())
    assert Path("pipe").is_fifo()


def shell(build, command):
    env = os.environ | {"PATH": f"{build / 'bin'}:{os.environ['PATH']}"}
    return subprocess.run(["bash", "-ec", command], env=env, capture_output=True)


def test_a_dash_is_a_standard_stream(run, build):
    done = shell(build, "cat add.mlir | tensor-run - --emit formulas -o -")
    assert b"refold.map_reduce" in done.stdout
    done = shell(build, "cat b.npy | tensor-run add.mlir --input a.npy --input - --output - >y.npy")
    assert done.stderr.startswith(b"output 0: float32")
    assert Path("y.npy").read_bytes().endswith((A + B).tobytes())
    assert not Path("-").exists()
    run("add.mlir", *INPUTS, "--output", "./-")
    assert_same_bits(np.load("-"), A + B)


@pytest.mark.parametrize("tool", ["tensor-run --emit formulas", "tensor-opt"])
def test_a_descriptor_is_written_where_it_stands(run, build, tool):
    Path("link").symlink_to("/dev/fd/3")
    script = f"""echo first > log
        {tool} add.mlir -o /dev/stdout >> log
        ({tool} add.mlir -o link; echo last >&3) 3>> log"""
    assert shell(build, script).returncode == 0
    log = Path("log").read_text()
    assert log.startswith("first\n") and log.endswith("last\n") and log.count("func.func") == 2


@pytest.mark.parametrize("output", ["", "-o -"])
@pytest.mark.parametrize("tool", ["tensor-run --emit formulas", "tensor-opt"])
def test_a_closed_standard_output_is_an_error(run, build, tool, output):
    done = shell(build, f"{tool} add.mlir {output} >&-")
    assert done.returncode == 1 and done.stderr.count(b"\n") == 1, done.stderr


@pytest.mark.parametrize("tool", ["tensor-run --emit formulas", "tensor-opt"])
def test_a_full_disk_is_an_error(run, build, tool):
    before = snapshot()
    for command in f"{tool} add.mlir -o /dev/full", f"prlimit --fsize=9 {tool} add.mlir -o a.npy":
        done = shell(build, command)
        assert done.returncode == 1 and done.stderr.count(b"\n") == 1, done.stderr
    assert snapshot() == before


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_wide_text_is_named(run, build, encoding):
    Path("f.mlir").write_text(ADD, encoding)
    assert "UTF-16" in run("f.mlir", status=1).stderr
    assert b"UTF-16" in shell(build, "tensor-opt f.mlir").stderr


def test_random_inputs_are_seeded(run):
    def result(*flags):
        run(write(DYNAMIC_ADD), "--output", "y.npy", *flags)
        return np.load("y.npy")

    first = result()
    assert first.shape == (128, 128)
    assert_same_bits(result(), first)
    assert not np.array_equal(result("--seed", "1"), first)
    assert result("--extent", "5").shape == (5, 5)


@pytest.mark.parametrize("program", [add("f32"), add("tensor<9xi1>", "arith.xori")])
def test_random_inputs_of_other_types(run, program):
    assert "check: passed" in run(write(program), "--check").stdout


def test_json(run):
    flags = "--bench", "--check", "--explain", "--threads", "3", "--json"
    report = json.loads(run("add.mlir", *flags).stdout)
    assert report["best_ms"] > 0 and report["compile_ms"] > 0 and report["scratch_bytes"] >= 0
    assert report["threads"] == 3
    assert report["matches"] is True
    assert report["outputs"][0]["shape"] == [3, 4]
    assert isinstance(report["remarks"], list)


def test_the_example_is_derived_and_checked(run):
    short = write(EXAMPLE.read_text().replace("2048", "600"))
    result = run(short, "--explain", "--check", "--set", "require=online-softmax")
    assert "online-softmax: applied" in result.stderr
    assert "check: passed" in result.stdout


def test_a_mismatch_fails_and_saves_nothing(run):
    """A sum by blocks has neither the bits of the source's order, nor those of f64."""
    short = write(EXAMPLE.read_text().replace("2048", "600"))
    result = run(short, "--check", "--tolerance", "0", "--output", "y.npy", "--json", status=1)
    assert "output 0 differs from the reference" in result.stderr
    assert json.loads(result.stdout)["matches"] is False
    assert not Path("y.npy").exists()


def test_check_allows_for_a_narrow_float_on_the_way(run):
    def formula(q, k, v):
        return jax.nn.softmax(q @ k.T).astype(bfloat16).astype(np.float32) @ v

    text = lower(formula, random((70, 8)), random((200, 8)), random((200, 8)))
    assert "passed" in run(write(text), "--check").stdout
    run("f.mlir", "--check", "--tolerance", "1e-5", status=1)


def test_check_accepts_an_overflow_that_the_source_has(run):
    np.save("a.npy", np.full((3, 4), 3e38, np.float32))
    assert "passed" in run("add.mlir", "--input", "a.npy", "--input", "a.npy", "--check").stdout


@pytest.mark.parametrize(
    ("phase", "expected"),
    [
        ("formulas", "refold.map_reduce"),
        ("algorithms", "refold.loop"),
        ("tiles", "refold.loop"),
        ("llvm", "@refold_plan"),
        ("asm", "refold_run:"),
    ],
)
def test_emit(run, phase, expected):
    assert expected in run(EXAMPLE, "--emit", phase).stdout


def test_emit_for_another_processor(run):
    assert run("add.mlir", "--arch", "neoverse-v1", "--emit", "llvm", "-o", "f.ll").stdout == ""
    assert "aarch64" in Path("f.ll").read_text()


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("missing.mlir", 1, "No such file or directory: 'missing.mlir'"),
        ("malformed.mlir", 1, "malformed.mlir:3:12: error"),
        ("add.mlir --entry main", 1, "no function is named 'main'"),
        ("add.mlir --set blok=1", 1, "unknown key 'blok'"),
        ("add.mlir --set cores=many", 1, "cores must be a whole number"),
        ("add.mlir --set cores", 2, "expected KEY=VALUE"),
        ("add.mlir --profile fast", 2, "invalid choice: 'fast'"),
        ("add.mlir --arch abacus", 1, "abacus"),
        ("add.mlir --threads 0", 1, "threads must be from 1"),
        ("add.mlir --input a.npy", 1, "needs 2 of --input, but got 1"),
        ("add.mlir --input a.npy --input missing.npy", 1, "missing.npy"),
        ("add.mlir --input a.npy --input shape.npy", 1, "input 1 has the wrong shape"),
        ("add.mlir --input a.npy --input type.npy", 1, "input 1 has the wrong element type"),
        ("add.mlir --input a.npy --input pickled.npy", 1, "pickled.npy is not a usable .npy"),
        ("add.mlir --input a.npy --input truncated.npy", 1, "truncated.npy is not a usable .npy"),
        ("add.mlir --input a.npy --input add.mlir", 1, "add.mlir is not a usable .npy"),
        (
            "add.mlir --input a.npy --input both.npz",
            1,
            "both.npz is a zip archive, such as an .npz",
        ),
        ("- --input -", 2, "standard input can hold only one"),
        ("both.mlir --output - --json", 2, "--json needs standard output"),
        ("both.mlir --output - --output /dev/stdout", 1, "given for two outputs"),
        ("add.mlir --output z.npy", 1, "needs 1 of --output, but got 2"),
        ("both.mlir --output nowhere/z.npy", 1, "there is no directory"),
        ("both.mlir --output .", 1, "it is a directory"),
        ("both.mlir --output ./y.npy", 1, "given for two outputs"),
        ("asserting.mlir --input negative.npy", 1, "the first element is 100% {negative}"),
        ("add.mlir --drop-wait 0", 2, "go with --target cuda-sim"),
        ("add.mlir --target cpu --arch sm_80", 1, "needs the target cuda"),
        ("add.mlir --arch sm_75", 1, "is too old; choose from sm_80, "),
        ("add.mlir --emit shared", 2, "--emit shared needs -o"),
        ("add.mlir --emit llvm", 2, "--emit runs nothing"),
        ("add.mlir -o f.ll", 2, "-o goes with --emit"),
    ],
)
def test_bad_input_is_named_and_touches_nothing(run, arguments, status, message):
    Path("malformed.mlir").write_text(ADD.replace("arith.addf", "arith.plus"))
    Path("both.mlir").write_text(SUM_AND_DIFFERENCE)
    Path("asserting.mlir").write_text(ASSERTING)
    np.save("negative.npy", np.float32([-1, 0, 0, 0]))
    np.savez("both.npz", A, B)
    np.save("shape.npy", B.T)
    np.save("type.npy", B.astype(np.float64))
    np.save("pickled.npy", B.astype(object))
    Path("truncated.npy").write_bytes(Path("b.npy").read_bytes()[:-4])
    Path("y.npy").write_text("precious")
    before = snapshot()
    result = run("--output", "y.npy", *arguments.split(), status=status)
    assert message in result.stderr
    assert result.stdout == ""
    assert snapshot() == before


def test_a_failed_write_keeps_the_old_output(run, build):
    before = snapshot()
    tool = "prlimit", "--fsize=150", build / "bin" / "tensor-run"
    done = subprocess.run([*tool, "add.mlir", "--output", "a.npy"], capture_output=True)
    assert done.returncode == 1
    assert snapshot() == before


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_write_keeps_the_old_output(run, build, number):
    """The second result is more than a pipe holds, so the run waits with a draft of the first."""
    write(SUM_AND_DIFFERENCE.replace("3x4", "999x999"))
    before = snapshot()
    os.mkfifo("pipe")
    command = [build / "bin" / "tensor-run", "f.mlir", "--output", "a.npy", "--output", "pipe"]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
        with Path("pipe").open("rb") as pipe:
            process.send_signal(number)
            pipe.read()
        assert process.stderr.read() == b""
    assert process.returncode == 128 + number
    Path("pipe").unlink()
    assert snapshot() == before


def test_the_simulator_reports_each_launch(run):
    np.save("x.npy", random(128))
    np.save("one.npy", np.int64(1))
    command = write(STAGED), "--target", "cuda-sim", "--input", "x.npy", "--input", "one.npy"
    assert "global: 512 bytes read, 512 written" in run(*command).stdout
    (launch,) = json.loads(run(*command, "--json").stdout)["launches"]
    assert launch["barriers"] == 1
    assert "kernel0" in run(*command, "--drop-barrier", "0", "--output", "y.npy", status=1).stderr
    assert not Path("y.npy").exists()


def test_ptx_needs_no_target(run, ptxas):
    assert "kernel0" in ptxas(run("add.mlir", "--emit", "ptx").stdout)
