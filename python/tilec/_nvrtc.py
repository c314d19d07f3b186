"""Makes the NVRTC that pip installs, as it does for PyTorch and JAX, visible to the compiler."""

import contextlib
import ctypes
import functools
import importlib.util
from pathlib import Path


@functools.cache
def preload_nvrtc() -> None:
    """The compiler asks the loader for NVRTC by name, which finds one that is already loaded."""
    spec = importlib.util.find_spec("nvidia")
    for folder in (spec and spec.submodule_search_locations) or ():
        for library in sorted(Path(folder).glob("*/lib/libnvrtc*.so.*"), key=lambda path: "builtins" not in path.name):
            if ".alt." not in library.name:
                with contextlib.suppress(OSError):
                    ctypes.CDLL(str(library))
