"""Element types, and the arguments that DLPack cannot carry as they are."""

import sys
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _core

Array: TypeAlias = NDArray[Any]

NUMPY_TYPES: dict[str, np.dtype[Any]] = {
    "i1": np.dtype(np.bool_),
    **{f"f{bits}": np.dtype(f"float{bits}") for bits in (16, 32, 64)},
    **{f"i{bits}": np.dtype(f"int{bits}") for bits in (8, 16, 32, 64)},
    **{f"ui{bits}": np.dtype(f"uint{bits}") for bits in (8, 16, 32, 64)},
}
# The floats that NumPy lacks, by their names in ml_dtypes and in PyTorch.
EXTRA_FLOATS = {
    "bf16": "bfloat16",
    **{
        f"f8{kind}": f"float8_{kind.lower()}"
        for kind in ("E4M3FN", "E4M3FNUZ", "E5M2", "E5M2FNUZ", "E8M0FNU")
    },
}

# DLPack's numbers for a CUDA device, for the default stream, and for "do not wait".
DLPACK_CUDA, DEFAULT_STREAM, NO_STREAM = 2, 1, -1


class TensorType(NamedTuple):
    """The type of an input or an output. A dynamic extent is None, and a scalar has shape ()."""

    dtype: np.dtype[Any]
    shape: tuple[int | None, ...]


class DeviceArray:
    """A dense array in a GPU's memory. `torch.from_dlpack` and its like take it with no copy.

    The memory is freed in the order of the stream that computed it.
    """

    def __init__(self, tensor: _core.DeviceTensor) -> None:
        self._tensor = tensor
        self.dtype, self.shape = dtype_of(tensor.element), tuple(tensor.shape)

    def synchronize(self) -> None:
        """Waits until the array has been computed."""
        self._tensor.synchronize()

    def is_on(self, stream: int | None) -> bool:
        """Whether `stream` is the one that computed the array."""
        return (stream or DEFAULT_STREAM) == (self._tensor.stream or DEFAULT_STREAM)

    def __dlpack_device__(self) -> tuple[int, int]:
        return DLPACK_CUDA, self._tensor.gpu

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        if copy or dl_device not in (None, self.__dlpack_device__()):
            raise BufferError("a DeviceArray can only be shared where it lies")
        if stream != NO_STREAM and not self.is_on(stream):
            self.synchronize()
        return self._tensor.to_capsule()


def order_on(stream: int, values: tuple[Any, ...], noun: str = "input") -> tuple[Any, ...]:
    """Turns each array on a GPU into a DLPack capsule, whose owner makes `stream` wait for it."""

    def to_capsule(value: Any, index: int) -> Any:
        if not hasattr(value, "is_neg"):
            return value.__dlpack__(stream=stream or DEFAULT_STREAM)
        # PyTorch exports only from its current GPU, and nothing that requires a gradient.
        tensor = resolve_tensor(value, noun, index).detach()
        with sys.modules["torch"].cuda.device(tensor.device):
            return tensor.__dlpack__(stream=stream or DEFAULT_STREAM)

    return tuple(to_capsule(x, index) if _is_on_gpu(x) else x for index, x in enumerate(values))


def _is_on_gpu(value: Any) -> bool:
    if isinstance(value, np.ndarray) or not hasattr(value, "__dlpack_device__"):
        return False
    return bool(value.__dlpack_device__()[0] == DLPACK_CUDA)


def dtype_of(element: str) -> np.dtype[Any]:
    if element in NUMPY_TYPES:
        return NUMPY_TYPES[element]
    # Importing it takes longer than compiling most kernels.
    import ml_dtypes

    dtype: np.dtype[Any] = np.dtype(getattr(ml_dtypes, EXTRA_FLOATS[element]))
    return dtype


def is_extra_float(dtype: np.dtype[Any]) -> bool:
    return dtype.type.__name__ in EXTRA_FLOATS.values()


def is_float(dtype: np.dtype[Any]) -> bool:
    return dtype.kind == "f" or is_extra_float(dtype)


def as_tuple(results: Any) -> tuple[Any, ...]:
    return results if isinstance(results, tuple) else (results,)


def view_as(bits: Array, element: str) -> Array:
    return bits.view(dtype_of(element))


def count_spanned_bytes(tensor: Any) -> Any:
    """From the first element of one of PyTorch's tensors to the end of its last."""
    if tensor.is_contiguous():
        return tensor.numel() * tensor.itemsize
    steps = zip(tensor.shape, tensor.stride(), strict=True)
    return (1 + sum((size - 1) * step for size, step in steps)) * tensor.itemsize


def resolve_tensor(tensor: Any, noun: str, index: int) -> Any:
    """One of PyTorch's tensors with its values in its memory, which is all that DLPack shows."""
    name = f"{noun} {index}"
    if tensor.is_neg() or tensor._is_zerotensor():
        if noun == "output":
            raise ValueError(f"{name} is a lazy negation or a lazy zero, and cannot be written")
        return tensor.new_zeros(tensor.shape) if tensor._is_zerotensor() else tensor.resolve_neg()
    try:
        storage = tensor.untyped_storage()
        held = storage.nbytes() if storage.data_ptr() else 0
        needed = tensor.storage_offset() * tensor.itemsize + count_spanned_bytes(tensor)
    except RuntimeError:
        raise TypeError(f"{name} is no plain strided tensor, but a {_kind_of(tensor)}") from None
    if tensor.numel() and held < needed:
        raise ValueError(
            f"{name} needs {needed} bytes of storage, but has {held} on {tensor.device}"
        )
    return tensor


def _kind_of(tensor: Any) -> str:
    return f"{type(tensor).__name__} with the layout {tensor.layout} and no storage of its own"


def adapt_input(value: Any, element: str, index: int) -> Array:
    """Gives a scalar or an awkward NumPy array the form that the extension module reads."""
    name, dtype = f"input {index}", dtype_of(element)
    if type(value) in (bool, int, float):
        value = _from_number(value, dtype, name)
    elif isinstance(value, np.generic):
        value = np.asarray(value)
    _check_array(value, dtype, name)
    if value.dtype != dtype or not value.flags.aligned or min(value.strides, default=0) < 0:
        value = value.astype(dtype, order="C")
    return _to_bits(value)


def adapt_output(value: Any, element: str, index: int) -> Array:
    """As `adapt_input`, but refuses whatever would need a copy."""
    name, dtype = f"output {index}", dtype_of(element)
    _check_array(value, dtype, name)
    if not value.flags.writeable:
        raise ValueError(f"{name} is read-only")
    if value.dtype != dtype or not value.flags.c_contiguous:
        raise ValueError(f"{name} is not dense, row-major and in this machine's byte order")
    return _to_bits(value)


def _from_number(number: float, dtype: np.dtype[Any], name: str) -> Array:
    if not is_float(dtype) and not isinstance(number, bool if dtype.kind == "b" else int):
        raise TypeError(f"{name} must be {dtype}, but is the {type(number).__name__} {number}")
    try:
        return np.array(number, dtype)
    except OverflowError:
        raise ValueError(f"{name} must be {dtype}, which cannot hold {number}") from None


def _check_array(value: Any, dtype: np.dtype[Any], name: str) -> None:
    if type(value).__name__ == "PyCapsule":
        raise TypeError(f"{name} has the wrong element type: expected {dtype}")
    if not isinstance(value, np.ndarray):
        raise TypeError(
            f"{name} must be a NumPy array or offer {dtype} on the CPU through DLPack, "
            f"but is a {type(value).__name__} that does not"
        )
    if value.dtype not in (dtype, dtype.newbyteorder()):
        raise TypeError(
            f"{name} has the wrong element type: expected {dtype}, but got {value.dtype}"
        )


def _to_bits(array: Array) -> Array:
    return array.view(f"u{array.itemsize}") if is_extra_float(array.dtype) else array
