"""Numba's explicit signatures, as text such as "void(float32[:, :], int32)" or as its own objects."""

import ast
from dataclasses import dataclass
from typing import Any

from .operators import cast
from .promotion import DType
from .source import Refusal
from .values import Array, Number, Value, describe, dtype_named


@dataclass(frozen=True)
class Declared:
    dtype: DType
    rank: int  # 0 for a number

    def accepts(self, value: Value) -> bool:
        if isinstance(value, Array):
            return (value.dtype, value.rank) == (self.dtype, self.rank)
        return isinstance(value, Number) and self.rank == 0 and (value.dtype.kind != "c" or self.dtype.kind == "c")

    def convert(self, value: Value) -> Value:
        if not self.accepts(value):
            raise Refusal(f"the signature has {self} here, not {describe(value)}", "change it, or leave it out")
        return cast(value, self.dtype) if self.rank == 0 else value

    def __str__(self) -> str:
        return f"{self.dtype}[{', '.join(':' * self.rank)}]" if self.rank else str(self.dtype)


@dataclass(frozen=True)
class Signature:
    parameters: tuple[Declared, ...]
    result: Declared | None


def _declared(given: Any) -> Declared:
    if isinstance(given, ast.Subscript):
        rank = len(given.slice.elts) if isinstance(given.slice, ast.Tuple) else 1
        return Declared(_declared(given.value).dtype, rank)
    if type(given).__name__ == "Array":
        return Declared(_declared(given.dtype).dtype, given.ndim)
    name = ast.unparse(given) if isinstance(given, ast.AST) else given
    dtype = dtype_named(_SHORT.get(name, name))
    if dtype is None:
        raise TypeError(f"cuda.jit: {name} is not a type that a signature can have; leave the signature out")
    return Declared(dtype, 0)


_SHORT = {"b1": "bool", "c8": "complex64", "c16": "complex128", "f4": "float32", "f8": "float64"} | {
    f"{letter}{size}": f"{name}{8 * size}" for letter, name in (("i", "int"), ("u", "uint")) for size in (1, 2, 4, 8)
}


def parse(given: Any) -> Signature:
    parameters: Any
    if isinstance(given, str):
        given = ast.parse(given.strip(), mode="eval").body
    if isinstance(given, ast.Call):
        result, parameters = None if ast.unparse(given.func) in ("void", "none") else given.func, given.args
    elif hasattr(given, "return_type"):
        result, parameters = None if str(given.return_type).lower() == "none" else given.return_type, given.args
    else:
        result, parameters = None, given if isinstance(given, tuple) else getattr(given, "elts", [given])
    return Signature(tuple(map(_declared, parameters)), None if result is None else _declared(result))


def choose(signatures: tuple[Signature, ...], arguments: list[Value]) -> Signature:
    """Of those that accept the arguments, the first that converts the fewest."""
    fitting = [
        each
        for each in signatures
        if len(each.parameters) == len(arguments) and all(map(Declared.accepts, each.parameters, arguments))
    ]
    if not fitting:
        wanted = " or ".join(f"({', '.join(map(str, each.parameters))})" for each in signatures)
        given = ", ".join(map(describe, arguments))
        raise Refusal(f"the signature is {wanted}, but the arguments are {given}", "convert them, or leave it out")
    dtypes = [getattr(each, "dtype", None) for each in arguments]
    return min(fitting, key=lambda each: sum(a.dtype != b for a, b in zip(each.parameters, dtypes, strict=True)))
