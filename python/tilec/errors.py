"""What tilec raises and warns of."""


class Error(Exception):
    """The base of all of tilec's exceptions."""


class CompileError(Error):
    """The source has errors. The message is the compiler's, with lines and carets."""


class ArgumentError(Error, TypeError, ValueError):
    """An argument has the wrong type, shape, strides or device, or a `@require` does not hold. Nothing has run."""


class LaunchError(Error, RuntimeError):
    """CUDA, the emulator or the interpreter reported an error, or something that they need is missing."""


class InternalError(Error, RuntimeError):
    """A bug in tilec."""


class KernelWarning(UserWarning):
    """A warning from the compiler or the interpreter."""
