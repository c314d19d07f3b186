"""Runs `.tile` kernels on arrays: PyTorch's, CuPy's and JAX's on the GPU, and NumPy's on the CPU.

k = tilec.load("matmul.tile")
k.matmul(a, b, c)
"""

from tilec._module import Module, compile, load
from tilec._native import Kernel, Parameter
from tilec._native import version as __version__
from tilec.errors import ArgumentError, CompileError, Error, InternalError, KernelWarning, LaunchError

__all__ = [
    "ArgumentError",
    "CompileError",
    "Error",
    "InternalError",
    "Kernel",
    "KernelWarning",
    "LaunchError",
    "Module",
    "Parameter",
    "__version__",
    "compile",
    "load",
]
