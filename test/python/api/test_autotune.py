"""Timing keeps the results, remembers its choice, and says when it cannot be done."""

import json
import os
import pty
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import jax.numpy as jnp
import numpy as np
import pytest
from blake3 import blake3
from jax.nn import softmax

import refold
from helpers.arrays import assert_same_bits
from helpers.programs import each, traced, written

TIMING = {"autotune": "timing", "cores": 2}
ROWS = traced(lambda x: jnp.exp(x).sum(-1), (512, 257))


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    """A function that lists the entries of an empty cache."""
    monkeypatch.setenv("REFOLD_CACHE_DIR", str(tmp_path / "cache"))
    return lambda: sorted(tmp_path.glob("cache/autotune/llvmcache-*"))


def accounts(result):
    return [remark.split("autotune: ")[1] for remark in result.remarks if "autotune: " in remark]


def tune(text=None, **options):
    """What timing says of the tiles."""
    listing = refold.emit(text or ROWS.text, "tiles", options=TIMING | options)
    return accounts(listing)[-1]


def test_the_model_needs_no_cache(cache):
    assert not accounts(ROWS.check())
    assert not cache()


def test_a_choice_is_timed_once_and_then_obeyed(cache):
    [account] = accounts(ROWS.check(options=TIMING))
    assert account.startswith("tiles: timed") and "timed 0" not in account

    [entry] = cache()
    [[step]] = [
        loop["steps"]
        for loop in refold.describe(ROWS.text, "tiles", options={"cores": 2}, details=True)["loops"]
    ]
    choice = json.dumps([step // 2])
    entry.write_text(f"{blake3(choice.encode()).hexdigest()}\n{choice}")
    kernel = ROWS.check(options=TIMING)
    assert accounts(kernel) == ["tiles: from the cache"]
    assert kernel.describe("tiles", details=True)["loops"][0]["steps"] == [step // 2]


def test_the_key_covers_the_program_and_the_target(cache):
    other = traced(lambda x: jnp.exp(2 * x).sum(-1), (512, 257))
    assert all("timed" in account for account in [tune(), tune(other.text), tune(cores=3)])
    assert len(cache()) == 3


@pytest.mark.parametrize("damage", [b"", b"[12", b"[-1]", b"[1, 2, 3]", b"\xff\0"])
def test_a_damaged_entry_is_a_miss(cache, damage):
    tune()
    cache()[0].write_bytes(damage)
    assert "timed" in tune()
    assert "from the cache" in tune()


def test_writers_may_race(cache):
    text = ROWS.text
    with ThreadPoolExecutor(4) as pool:
        assert len(list(pool.map(tune, [text] * 4))) == 4
    assert len(cache()) == 1
    assert "from the cache" in tune()


def test_a_cache_that_cannot_be_written_is_reported(tmp_path):
    (tmp_path / "cache").touch()
    assert "not cached" in tune()


def test_another_layout_shares_the_choice(cache):
    kernel = ROWS.check(options=TIMING)
    ROWS.check_runner(lambda x: kernel(np.asfortranarray(x)))
    assert len(cache()) == 1


ATTENTION = traced(lambda q, k, v: softmax(q @ k.T) @ v, (48, 8), (2048, 8), (2048, 8))


def test_the_tiers_block_is_timed_too():
    block, *_ = accounts(ATTENTION.check(options=TIMING))
    assert block.startswith("block: timed") and "timed 0" not in block


def test_reproducible_keeps_its_bits():
    timed = ATTENTION.check("reproducible", options=TIMING)
    assert [account.split(":")[0] for account in accounts(timed)] == ["tiles"]
    inputs = ATTENTION.inputs[0]
    assert_same_bits(timed(*inputs), ATTENTION.check("reproducible")(*inputs))


FOREIGN = "neoverse-v1" if os.uname().machine == "x86_64" else "haswell"
REFUSED = {
    "has a dynamic extent": (written("dynamic_box"), {}),
    "may hold indices": (traced(lambda x, i: x[i], (9, 4), np.zeros(5, np.int32)), {}),
    "the simulator": (ROWS, {"target": "cuda-sim"}),
    "cannot run code for arch": (ROWS, {"arch": FOREIGN}),
}


@pytest.mark.parametrize("reason", REFUSED)
def test_what_cannot_be_timed(reason, cache):
    program, how = REFUSED[reason]
    with pytest.raises(refold.CompileError, match=f"cannot time this program: .*{reason}"):
        refold.compile(program.text, options=TIMING, **how)
    assert not cache()


@pytest.fixture
def command(build, tmp_path):
    (tmp_path / "f.mlir").write_text(ROWS.text)
    tool = build / "bin" / "tensor-run"
    return [tool, tmp_path / "f.mlir", "--set", "autotune=timing", "--emit", "tiles"]


def test_only_a_terminal_shows_progress(command, cache):
    assert subprocess.run(command, capture_output=True, check=True).stderr == b""
    cache()[0].unlink()
    screen, terminal = pty.openpty()
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=terminal, check=True)
    assert b"autotune: tiles [####" in os.read(screen, 4096)


def test_a_gpu_runs_its_candidates(command, mock_cuda):
    lines = mock_cuda.run(*command, "--target", "cuda", "--explain")
    assert sum("load PTX" in line for line in lines) > 2
    assert any("autotune: tiles: timed" in line for line in lines)


RESIZED = {
    "softmax": traced(softmax, (70, 130)),
    "matmul": traced(lambda a, b: a @ b, (150, 48), (48, 136), dtype=np.float16),
    "attention": traced(lambda q, k, v: softmax(q @ k.T) @ v, (70, 16), (150, 16), (150, 16)),
}


@pytest.mark.every_target
@pytest.mark.parametrize(("size", "warps"), [(1, 8), (8, 4), (64, 1)])
@each(RESIZED)
def test_any_sizes_give_the_same_values(program, size, warps, target, build):
    arch = "" if target == "cpu" else "arch=sm_80"
    passes = f"refold-import,refold-attach-target{{{arch}}},refold-tier{{profile=balanced}}"
    passes += ",refold-region-fusion-hint,refold-autotune"
    command = [build / "bin" / "tensor-opt", f"--pass-pipeline=builtin.module({passes})"]
    hinted = subprocess.check_output(command, input=program.text, text=True)

    def resize(sizes):
        return re.sub(r"\b[1-9]\d*", str(size), sizes[0])

    hinted = re.sub(r"warps \d ", f"warps {warps} ", re.sub(r"tile \[.*?\]", resize, hinted))
    kernel = refold.compile(hinted, options={"online-softmax": False})
    assert any(size in loop["steps"] for loop in kernel.describe("tiles", details=True)["loops"])
    program.check_runner(kernel)
