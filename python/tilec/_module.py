"""Loads a source file, and holds its kernels."""

import os
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from tilec import _native
from tilec._native import Kernel
from tilec._nvrtc import preload_nvrtc

Path = str | os.PathLike[str]


class Module:
    """The kernels and pipelines of one source file: `k.matmul`, or `k["lambda"]` for a name that Python reserves.

    It has no public attribute of its own, so that no kernel's name can clash with one.
    """

    def __init__(self, kernels: Iterable[Kernel]) -> None:
        vars(self).update((kernel.name, kernel) for kernel in kernels)

    def __getitem__(self, name: str) -> Kernel:
        kernels: dict[str, Kernel] = vars(self)
        return kernels[name]

    def __iter__(self) -> Iterator[Kernel]:
        return iter(vars(self).values())

    def __repr__(self) -> str:
        return f"<tilec.Module with {', '.join(vars(self)) or 'no kernels'}>"

    # Only for type checkers: having one at run time would slow every look-up.
    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Kernel: ...


def load(
    path: Path,
    *,
    import_paths: Iterable[Path] = (),
    arch: str | None = None,
    tune: bool = True,
    interpret: bool = False,
    debug: bool = False,
    fuse: bool = True,
) -> Module:
    """Reads and checks a `.tile` file, or a module of the standard library such as "std.kernels.matmul".

    Each kernel is compiled when it is first called, through the disk cache.

    Args:
        import_paths: where `import` looks, after the file's own folder.
        arch: forces an architecture, such as "sm_75". A newer GPU runs that code as PTX.
        tune: whether the first call with new sizes measures the `@autotune` candidates.
        interpret: runs CPU arrays on the reference interpreter, rather than the generated code on the emulator.
        debug: keeps `assert`s in generated code.
        fuse: whether a pipeline's calls are fused.
    """
    return _open(path, None, import_paths, arch, tune, interpret, debug, fuse)


def compile(
    source: str,
    *,
    name: Path = "<source>",
    import_paths: Iterable[Path] = (),
    arch: str | None = None,
    tune: bool = True,
    interpret: bool = False,
    debug: bool = False,
    fuse: bool = True,
) -> Module:
    """As `load`, for text. Errors and imports take it to be the file `name`."""
    return _open(name, source, import_paths, arch, tune, interpret, debug, fuse)


def _open(
    path: Path,
    text: str | None,
    imports: Iterable[Path],
    arch: str | None,
    tune: bool,
    interpret: bool,
    debug: bool,
    fuse: bool,
) -> Module:
    preload_nvrtc()
    # Absolute, because imports are found again at a kernel's first call, when the current folder may be another.
    folders = [os.path.abspath(each) for each in ([imports] if isinstance(imports, str | os.PathLike) else imports)]
    is_library = isinstance(path, str) and path.startswith("std.") and not path.endswith(".tile")
    source = os.fsencode(path if is_library else os.path.abspath(path))
    return Module(_native.load(source, text, folders, arch, tune, interpret, debug, fuse))
