"""What a kernel is compiled for, from its device, the user's options and PyTorch's settings."""

from collections.abc import Iterable
from typing import NamedTuple

import torch
from torch.fx import Node

from .. import _core
from .._compiler import Options, _options
from .nodes import bodies_of, control_of, value_of
from .parts import FILTER_GRADIENT, INPUT_GRADIENT
from .table import aten


class Target(NamedTuple):
    """The arguments of `refold.compile`, and with a kernel's text the key of its code."""

    name: str
    arch: str | None
    options: tuple[tuple[str, str | int | bool], ...]


SETTINGS = {
    **dict.fromkeys([aten.addmm.default, aten.bmm.default, aten.mm.default], "matmul"),
    **dict.fromkeys([aten.convolution.default, INPUT_GRADIENT, FILTER_GRADIENT], "conv"),
}
"""Which of PyTorch's settings says whether an op may round its factors to TF32."""


def _find_settings(nodes: Iterable[Node]) -> set[str]:
    found = set()
    for node in nodes:
        if node.target in SETTINGS and value_of(node).dtype == torch.float32:
            found.add(SETTINGS[node.target])
        for body in bodies_of(control) if (control := control_of(node)) else ():
            found |= _find_settings(body.graph.nodes)
    return found


class Targets:
    """PyTorch's settings are read once, so that a backward pass follows its forward pass."""

    def __init__(self, options: Options) -> None:
        """Raises CompileError for a bad option."""
        self._options = dict(options)
        self._arch = str(self._options.pop("arch", ""))
        self._arch_is_for = _core.target_of(self._arch.encode()).name
        _options(None, self._options, self._arch_is_for, self._arch)
        # Dynamo traces again when the first setting changes, but not for the second. So the
        # second, which allows TF32 by default, can only forbid it.
        self._in_tf32 = set()
        if torch.backends.cuda.matmul.fp32_precision == "tf32":
            self._in_tf32.add("matmul")
            if torch.backends.cudnn.conv.fp32_precision == "tf32":
                self._in_tf32.add("conv")

    def __repr__(self) -> str:
        return f"Targets({self._options}, {self._arch!r}, {sorted(self._in_tf32)})"

    def choose(self, device: torch.device, nodes: Iterable[Node], training: bool) -> Target:
        """The user's options outrank what follows from PyTorch's state."""
        arch = self._arch if device.type == self._arch_is_for else None
        keys: dict[str, str | int | bool] = {"training": True} if training else {}
        if device.type == "cuda":
            arch = arch or _core.find_arch(*torch.cuda.get_device_capability(device))
            settings = _find_settings(nodes)
            keys |= {"device-asserts": True, "tf32": bool(settings) and settings <= self._in_tf32}
        return Target(device.type, arch or None, tuple(sorted((keys | self._options).items())))
