"""Registers a kernel as a PyTorch custom operator, which `torch.compile` and autograd can see."""

from collections.abc import Callable, Mapping
from typing import Any

import torch

from tilec._native import Kernel, Parameter
from tilec.errors import ArgumentError

__all__ = ["custom_op"]


def custom_op(
    name: str,
    kernel: Kernel,
    *,
    outputs: Mapping[str, Callable[..., torch.Tensor]] | None = None,
    constants: Mapping[str, object] | None = None,
) -> torch.library.CustomOpDef:
    """Defines the operator `name`, such as "mylib::matmul". Give it a gradient with its `register_autograd`.

    Args:
        outputs: the `mut` tensors that the operator allocates and returns. Each has a function that takes the
            operator's arguments and makes an empty tensor. The operator takes the kernel's other parameters, and
            changes those that are `mut` in place.
        constants: passed to the kernel by keyword.
    """
    allocators, fixed = dict(outputs or {}), dict(constants or {})
    writable = [parameter.name for parameter in kernel.parameters if parameter.is_mut]
    for output in allocators:
        if output not in writable:
            raise ArgumentError(f"{kernel.name}: the output `{output}` is not a `mut` parameter")
    inputs = [parameter for parameter in kernel.parameters if parameter.name not in allocators]

    def allocate(*args: Any) -> dict[str, torch.Tensor]:
        return {output: make(*args) for output, make in allocators.items()}

    def run(*args: Any) -> Any:
        results = allocate(*args)
        given = {
            parameter.name: _with_usable_strides(parameter, value)
            for parameter, value in zip(inputs, args, strict=False)
        }
        kernel(**given, **results, **fixed)
        return _returned(results)

    mutated = [parameter.name for parameter in inputs if parameter.is_mut]
    operator = torch.library.custom_op(name, run, mutates_args=mutated, schema=_schema(inputs, len(allocators)))
    operator.register_fake(lambda *args: _returned(allocate(*args)))
    return operator


def _returned(results: dict[str, torch.Tensor]) -> torch.Tensor | tuple[torch.Tensor, ...] | None:
    tensors = tuple(results.values())
    return tensors[0] if len(tensors) == 1 else tensors or None


def _with_usable_strides(parameter: Parameter, value: Any) -> Any:
    """Autograd hands over transposed and expanded gradients, so an input is copied where the kernel needs that."""
    if not isinstance(value, torch.Tensor) or parameter.is_mut or parameter.is_strided or value.ndim == 0:
        return value
    return value.contiguous() if parameter.is_pointer or value.stride(-1) != 1 else value


def _schema(inputs: list[Parameter], result_count: int) -> str:
    arguments = ", ".join(f"{_schema_type(each, index)} {each.name}" for index, each in enumerate(inputs))
    results = ", ".join(["Tensor"] * result_count)
    return f"({arguments}) -> {results if result_count == 1 else f'({results})'}"


def _schema_type(parameter: Parameter, index: int) -> str:
    if not parameter.is_scalar:
        return "Tensor" + (f"(a{index}!)" if parameter.is_mut else "") + ("?" if parameter.is_optional else "")
    if parameter.dtype == "bool":
        return "bool"
    return "SymInt" if parameter.dtype[0] in "iu" else "float"
