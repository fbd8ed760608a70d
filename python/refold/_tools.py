"""The tools for MLIR that come with the package."""

import os
import re
import signal
import sys
from pathlib import Path
from typing import NoReturn

PLUGIN = Path(__file__).with_name("lib") / "RefoldPlugin.so"
"""What mlir-opt 22 takes as `--load-dialect-plugin` and `--load-pass-plugin`."""


def run_tensor_opt() -> NoReturn:
    # A plugin would bring a second MLIR into the process.
    if any(re.match("--?load-(dialect|pass)-plugin", flag) for flag in sys.argv[1:]):
        sys.exit(
            "tensor-opt: error: the wheel's tensor-opt cannot load a plugin, since its MLIR is "
            f"linked in; give mlir-opt that plugin and {PLUGIN}"
        )
    # Python ignores this signal, and the tool would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(Path(__file__).with_name("bin") / "tensor-opt", sys.argv)
