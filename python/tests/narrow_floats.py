"""Arrays of the float types that NumPy lacks, and of f16 in the same form, for kernels to read and write."""

import ctypes

import numpy as np

_DLPACK_CODES = {"f16": 2, "bf16": 4, "f8e4m3": 10}
_CODE_OFFSET = 20  # In a DLTensor, after the pointer, the device and the rank.
_pointer_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class Narrow:
    """`bits` is what a kernel sees, and `values` what that means."""

    def __init__(self, dtype: str, bits: np.ndarray) -> None:
        self.dtype, self.bits = dtype, bits

    @classmethod
    def of(cls, dtype: str, values: np.ndarray) -> "Narrow":
        """Near `values`: `bf16` is cut short rather than rounded."""
        if dtype == "f16":
            return cls(dtype, values.astype(np.float16).view(np.uint16))
        return cls(dtype, (values.astype(np.float32).view(np.uint32) >> 16).astype(np.uint16))

    @property
    def values(self) -> np.ndarray:
        if self.dtype == "f16":
            return self.bits.view(np.float16).astype(np.float64)
        if self.dtype == "bf16":
            return (self.bits.astype(np.uint32) << 16).view(np.float32).astype(np.float64)
        exponent, fraction = (self.bits >> 3 & 15).astype(int), (self.bits & 7) / 8
        size = np.where(exponent == 0, fraction * 2.0**-6, (1 + fraction) * 2.0 ** (exponent - 7))
        return np.where(self.bits < 128, size, -size)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.bits.__dlpack_device__()

    def __dlpack__(self, stream: None = None) -> object:
        capsule = self.bits.__dlpack__()
        code = ctypes.c_uint8.from_address(_pointer_of(capsule, b"dltensor") + _CODE_OFFSET)
        code.value = _DLPACK_CODES[self.dtype]
        return capsule
