import re
import subprocess
from functools import partial
from pathlib import Path

import pytest

import refold
from helpers.mock_cuda import MockCuda
from helpers.paths import ROOT
from helpers.simulation import Simulator
from refold._gpu import find_in_toolkit

pytest.register_assert_rewrite("helpers.arrays", "helpers.fusion", "helpers.programs")


@pytest.fixture(scope="session")
def build():
    """The folder that `./dev build` fills."""
    return ROOT / "build"


@pytest.fixture(scope="session")
def build_with_wheel(build):
    """The same, once the wheel's files are linked. Other processes of pytest may want that too."""
    link = "flock", build, "cmake", "--build", build, "--target", "wheel"
    subprocess.run(link, check=True, stdout=subprocess.DEVNULL)
    return build


@pytest.fixture(scope="session")
def llvm(build):
    """The installation that Refold was built against."""
    (folder,) = re.findall(r"^MLIR_DIR:\w+=(.*)", (build / "CMakeCache.txt").read_text(), re.M)
    return Path(folder).parents[2]


def pytest_addoption(parser):
    parser.addoption(
        "--fake-cuda",
        action="store_true",
        help="trace PyTorch's tests as for CUDA tensors, and run their kernels in the simulator",
    )


def pytest_generate_tests(metafunc):
    marks = {mark.name for mark in metafunc.definition.iter_markers()}
    if "every_target" in marks and "cpu_only" not in marks:
        metafunc.parametrize("target", ["cpu", "cuda-sim"], indirect=True)


@pytest.fixture(autouse=True)
def target(request, monkeypatch):
    """What `refold.compile` compiles for, unless a test says so itself."""
    name = getattr(request, "param", "cpu")
    monkeypatch.setattr(refold, "compile", partial(refold.compile, target=name))
    return name


@pytest.fixture(autouse=True)
def fake_cuda(request):
    """Where CUDA tensors are faked, the kernels that the test has launched so far."""
    if not (
        request.config.getoption("--fake-cuda") or request.node.get_closest_marker("fake_cuda")
    ):
        yield None
        return
    if request.node.get_closest_marker("cpu_only"):
        pytest.skip("it is about the CPU")
    # Most tests do without the time that importing PyTorch takes.
    from helpers.fake_cuda import faking_cuda

    with faking_cuda(may_wait=bool(request.node.get_closest_marker("waits_for_gpu"))) as kernels:
        yield kernels


@pytest.fixture
def bounds_error(fake_cuda):
    """What the PyTorch backend raises for an index out of bounds."""
    return ValueError if fake_cuda is None else refold.DeviceError


@pytest.fixture
def simulate(build, tmp_path):
    return Simulator(build / "bin" / "sim-test-run", tmp_path)


@pytest.fixture
def ptxas(tmp_path):
    """A function that assembles PTX for an arch, and returns what ptxas says of each kernel."""
    program = find_in_toolkit("bin/ptxas")
    assert program, "there is no ptxas in CUDA_HOME, or from requirements/test.txt"

    def assemble(ptx, arch="sm_80"):
        (tmp_path / "kernel.ptx").write_text(ptx)
        command = [program, "--verbose", "--gpu-name", arch, "kernel.ptx"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stderr

    return assemble


@pytest.fixture(scope="session")
def mock_cuda(tmp_path_factory):
    return MockCuda(tmp_path_factory.mktemp("driver"))


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """No test reads or fills the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("REFOLD_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield
