"""How far a result lies from the reference evaluator's."""

import math
from typing import NamedTuple

import numpy as np

from ._arrays import Array, is_float

TOLERANCES = {
    **{"float64": 1e-10, "float32": 1e-4, "float16": 4e-3, "bfloat16": 3e-2},
    # Half a step, and a little for the error of what was rounded.
    **dict.fromkeys(["float8_e4m3fn", "float8_e4m3fnuz"], 7e-2),
    **dict.fromkeys(["float8_e5m2", "float8_e5m2fnuz"], 0.13),
    "float8_e8m0fnu": 0.34,
}


class Agreement(NamedTuple):
    """The largest error of a result, and where it is."""

    error: float
    tolerance: float
    position: tuple[int, ...]

    @property
    def holds(self) -> bool:
        return self.error <= self.tolerance


def compare(got: Array, *references: Array, tolerance: float | None = None) -> Agreement:
    """Measures each element of `got` against the nearest of the `references`.

    An error is relative to the reference's largest finite magnitude. It is infinite where an
    integer, an infinity or a NaN is not matched exactly. `tolerance` defaults to one that suits
    the type of `got`.
    """
    if tolerance is None:
        tolerance = TOLERANCES.get(got.dtype.name, 0.0)
    errors = np.full(got.shape, math.inf)
    for want in references:
        if want.shape != got.shape:
            raise ValueError(f"the result has shape {got.shape}, but the reference {want.shape}")
        errors = np.fmin(errors, _measure(got, want))
    if errors.size == 0:
        return Agreement(0.0, tolerance, ())
    position = tuple(int(i) for i in np.unravel_index(errors.argmax(), errors.shape))
    return Agreement(float(errors[position]), tolerance, position)


def _measure(got: Array, want: Array) -> Array:
    """The error of each element. NaN stands for an infinite one."""
    if not is_float(got.dtype):
        return np.where(got == want, 0.0, math.inf)
    got, want = got.astype(np.float64), want.astype(np.float64, copy=False)
    scale = np.max(np.abs(want), where=np.isfinite(want), initial=0.0)
    with np.errstate(all="ignore"):
        same = (got == want) | (np.isnan(got) & np.isnan(want))
        return np.where(same, 0.0, np.abs(got - want) / scale)
