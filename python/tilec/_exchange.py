"""Exports an array that lacks DLPack's C exchange API, and finds its library's current stream."""

import sys
from typing import Any

_CUDA_DEVICE_TYPES = (2, 13)  # Device and managed memory.
_DEFAULT_STREAM = 1  # Both DLPack and the driver take this for CUDA's legacy default stream.


def export(array: Any, chosen_stream: int | None) -> tuple[object, int, bool]:
    """Gives a capsule, the stream on which the array is ready, and whether the caller must wait for the kernel.

    `chosen_stream` is the one that an earlier argument picked, if any did.
    """
    if not hasattr(array, "__dlpack__"):
        raise TypeError(f"{type(array).__name__} does not support DLPack")
    if _is_instance(array, "torch", "Tensor"):
        array = array.detach()
    device_type, device = array.__dlpack_device__()
    if device_type not in _CUDA_DEVICE_TYPES:
        return _capsule(array, None), 0, False
    own = _current_stream(array, device)
    stream = (own if chosen_stream is None else chosen_stream) or _DEFAULT_STREAM
    # A library on another stream could otherwise read the result, or reuse the memory, too early.
    must_wait = own is None or (own or _DEFAULT_STREAM) != stream
    return _capsule(array, stream), stream, must_wait


def _is_instance(array: Any, library: str, name: str) -> bool:
    return library in sys.modules and isinstance(array, getattr(sys.modules[library], name))


def _current_stream(array: Any, device: int) -> int | None:
    """None for a library that does not tell, such as JAX."""
    if _is_instance(array, "torch", "Tensor"):
        return int(sys.modules["torch"].cuda.current_stream(device).cuda_stream)
    if _is_instance(array, "cupy", "ndarray"):
        return int(sys.modules["cupy"].cuda.get_current_stream(device).ptr)
    return None


def _capsule(array: Any, stream: int | None) -> object:
    try:
        return array.__dlpack__(stream=stream, max_version=(1, 0))
    except TypeError:  # From before DLPack 1.
        return array.__dlpack__(stream=stream)
