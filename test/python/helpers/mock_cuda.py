"""A stand-in for the NVIDIA driver. Inputs/cuda/MockCuda.cpp says what it does."""

import os
import subprocess
import sysconfig
from pathlib import Path

from helpers.paths import INPUTS

SOURCES = INPUTS / "cuda"
# From the package nvidia-cuda-runtime.
INCLUDE = Path(sysconfig.get_path("purelib"), "nvidia", "cu13", "include")


class MockCuda:
    def __init__(self, folder):
        self.library = folder / "libcuda.so.1"
        flags = "-std=c++17", "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", f"-I{INCLUDE}"
        subprocess.run(["c++", *flags, SOURCES / "MockCuda.cpp", "-o", self.library], check=True)

    def run(self, *command, fail=None, arch=None, status=0):
        """Runs a program on the mock. Returns the lines of its output, and then of its errors."""
        settings = {"MOCK_CUDA_FAIL": fail, "MOCK_CUDA_ARCH": arch}
        environment = {
            **os.environ,
            "LD_LIBRARY_PATH": str(self.library.parent),
            **{name: str(value) for name, value in settings.items() if value},
        }
        result = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert result.returncode == status, result.stderr
        return (result.stdout + result.stderr).splitlines()
