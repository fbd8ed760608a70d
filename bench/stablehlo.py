"""The functions that a formula calls, in JAX, and the way from there to linalg."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jaxlib.mlir.dialects import stablehlo
from jaxlib.mlir.passmanager import PassManager

from bench.formulas import Library

stablehlo.register_stablehlo_passes()

JAX = Library(
    jnp,
    jax.nn,
    jax.nn.logsumexp,
    count=lambda x, axis: jnp.arange(x.shape[axis]),
    product=partial(jnp.matmul, preferred_element_type=jnp.float32),
    to_index=lambda x: x.astype("int32"),
    cast_like=lambda x, like: x.astype(like.dtype),
    convolve=lambda x, w, stride: jax.lax.conv_general_dilated(
        x,
        jnp.asarray(w),
        (stride, stride),
        [(w.shape[-1] // 2,) * 2] * 2,
        preferred_element_type=jnp.float32,
    ).astype(x.dtype),
)


def to_linalg(function: Callable[..., Any], *arrays: Any) -> str:
    """Only the shapes and types of `arrays` matter."""
    module: Any = jax.jit(function, keep_unused=True).lower(*arrays).compiler_ir()
    passes = "func.func(chlo-legalize-to-stablehlo),stablehlo-legalize-to-linalg"
    with module.context:
        PassManager.parse(f"builtin.module({passes})").run(module.operation)
    return str(module)
