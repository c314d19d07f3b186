"""Calls the CUTLASS matmuls that CMakeLists.txt builds as PTX for older architectures."""

import ctypes
from functools import partial
from pathlib import Path

import torch

from contest import Call

_libraries: dict[str, ctypes.CDLL] = {}


def load_cutlass(folder: Path, arch: str) -> bool:
    """Says whether the folder has a library for that architecture."""
    path = folder.resolve() / f"libcutlass_{arch}.so"
    if path.exists():
        _libraries[arch] = ctypes.CDLL(str(path))
        _libraries[arch].cutlass_name.restype = ctypes.c_char_p
    return path.exists()


def cutlass_opponents(a: torch.Tensor, b: torch.Tensor) -> dict[str, Call]:
    """One for each tile shape of each library that was loaded, named like "CUTLASS 128x256 sm_75"."""
    opponents: dict[str, Call] = {}
    for arch, library in _libraries.items():
        for number in range(library.cutlass_count()):
            c = a.new_zeros(a.shape[0], b.shape[1])
            opponents[f"{library.cutlass_name(number).decode()} {arch}"] = partial(_multiply, library, number, a, b, c)
    return opponents


def _multiply(library: ctypes.CDLL, number: int, a: torch.Tensor, b: torch.Tensor, c: torch.Tensor) -> torch.Tensor:
    pointers = (ctypes.c_void_p(tensor.data_ptr()) for tensor in (a, b, c))
    stream = ctypes.c_void_p(torch.cuda.current_stream().cuda_stream)
    if not library.cutlass_launch(number, *pointers, *c.shape, a.shape[1], stream):
        raise RuntimeError("CUTLASS did not launch")
    return c
