from typing import final

version: str

@final
class Parameter:
    """One of a kernel's parameters."""

    @property
    def name(self) -> str: ...
    @property
    def dtype(self) -> str:
        """As in source, such as "f16". For a generic type, it is the first that `@specialize` lists."""
    @property
    def is_scalar(self) -> bool: ...
    @property
    def is_pointer(self) -> bool: ...
    @property
    def is_mut(self) -> bool: ...
    @property
    def is_optional(self) -> bool: ...
    @property
    def is_strided(self) -> bool: ...

@final
class Kernel:
    """A kernel or pipeline. Each method takes its parameters by position or name, and its constants by name."""

    def __call__(self, *args: object, **kwargs: object) -> None:
        """Runs it where the arrays are: on a GPU it is queued on the current stream, and on the CPU it has ended."""
    def prepare(self, *args: object, **kwargs: object) -> None:
        """Checks the arguments, and compiles every candidate that could take them. Nothing runs."""
    def choice(self, *args: object, **kwargs: object) -> str:
        """Names the candidate that a call would run, as far as tuning has got. Nothing runs."""
    @property
    def name(self) -> str: ...
    @property
    def doc(self) -> str:
        """The `///` comment before it."""
    @property
    def parameters(self) -> list[Parameter]: ...

def load(
    path: bytes,
    text: str | None,
    import_paths: list[str],
    arch: str | None,
    tune: bool,
    interpret: bool,
    debug: bool,
    fuse: bool,
) -> list[Kernel]: ...
