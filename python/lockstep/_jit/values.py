"""What an expression can be. Its `code` is C++ that has no effect and reads no memory, so it may be repeated or moved."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy

from . import promotion
from .promotion import DType
from .source import Refusal

KERNEL_TYPES = {
    "bool": "bool",
    **{f"{sign}int{bits}": f"{sign}int{bits}_t" for sign in ("", "u") for bits in (8, 16, 32, 64)},
    "float32": "float",
    "float64": "double",
    "complex64": "ls::complex<float>",
    "complex128": "ls::complex<double>",
}


@dataclass(frozen=True)
class Number:
    code: str
    dtype: DType
    constant: Any = None  # a Python number, if it is known while translating
    natural: bool = False  # not negative unless a sum or a product overflowed: as an index, it needs no wrapping
    width: int = 64  # of a uint64 or a difference that came from narrower integers: the bits of its magnitude
    positive: bool = False  # a size of the grid, or a product of them: as a step, it needs no test for 0

    @property
    def is_natural(self) -> bool:
        return self.natural or self.dtype.kind in "bu"

    @property
    def bits(self) -> int:
        """That its magnitude may need."""
        return min(self.width, 8 * self.dtype.itemsize)


@dataclass(frozen=True)
class Origin:
    """Whose memory an array is."""

    space: str  # "parameter", "constant", "shared" or "local"
    owner: int = 0  # the number of the parameter, or of the function that has the array; 0 for the launch's shared one


@dataclass(frozen=True)
class Array:
    code: str
    dtype: DType
    rank: int
    origins: frozenset[Origin]
    shape: tuple[int, ...] | None = None  # if it is known while translating


def may_overlap(a: Array, b: Array) -> bool:
    """Any two arguments may be views of one array."""
    both_arguments = all(any(each.space == "parameter" for each in array.origins) for array in (a, b))
    return both_arguments or bool(a.origins & b.origins)


@dataclass(frozen=True)
class Tuple:
    """It exists only here: in C++ each item is a variable of its own."""

    items: tuple[Value, ...]
    fields: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Static:
    """What exists only while translating: a module, a function, a dtype, a string, None."""

    held: Any

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Static) or type(self.held) is not type(other.held):
            return False
        return self.held is other.held or isinstance(self.held, str | numpy.dtype) and self.held == other.held

    def __hash__(self) -> int:
        return hash(type(self.held))


@dataclass(frozen=True)
class Clash:
    """A variable whose type depends on the path taken. That is a mistake only if it is read."""

    first: str
    second: str


Leaf: TypeAlias = Number | Array
Value: TypeAlias = Number | Array | Tuple | Static | Clash
NONE = Static(None)


def spelling(dtype: DType) -> str:
    if promotion.has_sign_flag(dtype):
        return "py::wide"
    if dtype.name not in KERNEL_TYPES:
        raise Refusal(f"a kernel has no type {dtype}", f"use one of {', '.join(KERNEL_TYPES)}")
    return KERNEL_TYPES[dtype.name]


def type_of(leaf: Leaf) -> str:
    """In C++."""
    return spelling(leaf.dtype) if isinstance(leaf, Number) else f"ls::mdspan<{spelling(leaf.dtype)}, {leaf.rank}>"


def describe(value: Value) -> str:
    match value:
        case Number():
            dtype = promotion.plain(value.dtype)
            return f"{'an' if dtype.kind == 'i' else 'a'} {dtype}"
        case Array():
            return f"a {value.rank}-D array of {value.dtype}"
        case Tuple():
            return f"a tuple of {len(value.items)}"
        case Static(held):
            return getattr(held, "__name__", None) or repr(held)
    return f"{value.first} or {value.second}"


def leaves(value: Value) -> Iterator[Leaf]:
    if isinstance(value, Tuple):
        for item in value.items:
            yield from leaves(item)
    elif isinstance(value, Number | Array):
        yield value


def map_leaves(value: Value, change: Callable[[Leaf], Value]) -> Value:
    if isinstance(value, Tuple):
        return replace(value, items=tuple(map_leaves(item, change) for item in value.items))
    return change(value) if isinstance(value, Number | Array) else value


def joined(a: Value, b: Value) -> Value:
    """What is true of both. Its code means nothing."""
    if isinstance(a, Number) and isinstance(b, Number):
        dtype = promotion.unified(a.dtype, b.dtype)
        whole = promotion.is_whole(dtype)
        constant = a.constant if whole and a.constant == b.constant else None
        width = a.bits if a.bits == b.bits else 64  # so that a loop's types settle at once
        return Number(
            "", dtype, constant, whole and a.is_natural and b.is_natural, width, whole and a.positive and b.positive
        )
    if isinstance(a, Array) and isinstance(b, Array) and (a.dtype, a.rank) == (b.dtype, b.rank):
        return Array("", a.dtype, a.rank, a.origins | b.origins, a.shape if a.shape == b.shape else None)
    if isinstance(a, Tuple) and isinstance(b, Tuple) and len(a.items) == len(b.items):
        items = tuple(map(joined, a.items, b.items))
        return next((each for each in items if isinstance(each, Clash)), Tuple(items, a.fields))
    if isinstance(a, Clash) or a == b:
        return a
    return b if isinstance(b, Clash) else Clash(describe(a), describe(b))


def literal(given: Any) -> Number:
    """Of a Python or NumPy number."""
    if isinstance(given, int) and not -(2**63) <= given < 2**64:
        raise Refusal("this integer does not fit 64 bits", "write it as a float")
    if isinstance(given, int) and not isinstance(given, bool):
        given = numpy.int64(given) if given < 2**63 else numpy.uint64(given)
    held = numpy.asarray(given)
    dtype, number, name = held.dtype, held.item(), spelling(held.dtype)
    if dtype.kind == "b":
        code = str(number).lower()
    elif dtype.kind == "c":
        code = f"{name}({_float(number.real)}, {_float(number.imag)})"
    elif dtype == promotion.FLOAT64:
        code = _float(number)
    elif dtype == promotion.INT64 and 0 <= number:
        code = f"{number}L"
    else:
        code = f"{name}({_float(number) if dtype.kind == 'f' else _whole(number)})"
    whole = promotion.is_whole(dtype)
    return Number(code, dtype, number, whole and number >= 0, positive=whole and number > 0)


def _whole(number: int) -> str:
    return f"{number}" if abs(number) < 2**31 else f"{number % 2**64:#x}UL"


def _float(number: float) -> str:
    size = "py::nan()" if math.isnan(number) else "py::infinity()" if math.isinf(number) else repr(abs(number))
    return f"(-{size})" if math.copysign(1, number) < 0 else size


def text_literal(text: str) -> str:
    """A C++ string with the same bytes."""
    kept = (chr(b) if 32 <= b < 127 and chr(b) not in '"\\?' else f"\\{b:03o}" for b in text.encode(errors="replace"))
    return f'"{"".join(kept)}"'


def as_number(value: Value) -> Number:
    if isinstance(value, Number):
        return value
    remedy = "work on one element at a time, as in a[i]" if isinstance(value, Array | Tuple) else "give a number"
    raise Refusal(f"a number is needed here, not {describe(value)}", remedy)


def as_real(value: Value) -> Number:
    number = as_number(value)
    if number.dtype.kind == "c":
        raise Refusal(f"a real number is needed here, not {describe(value)}", "take z.real, z.imag or abs(z)")
    return number


def as_integer(value: Value) -> Number:
    number = as_real(value)
    if not promotion.is_whole(number.dtype):
        raise Refusal(f"an integer is needed here, not {describe(value)}", "write int(x), or divide with //")
    return number


def as_constant(value: Value, what: str) -> int:
    constant = as_integer(value).constant
    if constant is None:
        raise Refusal(f"{what} must be known when the kernel is compiled", "write a number, or a global that holds one")
    return int(constant)


def as_array(value: Value) -> Array:
    if not isinstance(value, Array):
        raise Refusal(f"an array is needed here, not {describe(value)}", "pass one as an argument of the kernel")
    return value


def dtype_named(held: object) -> DType | None:
    """The type that `np.float32`, `a.dtype`, `"float32"` or Numba's `float32` stands for."""
    if type(held).__module__.startswith("numba."):
        held = getattr(held, "name", None)
    if isinstance(held, str):
        held = numpy.sctypeDict.get({"boolean": "bool"}.get(held, held))
    is_type = isinstance(held, type) and (issubclass(held, numpy.generic) or held in (bool, int, float, complex))
    return numpy.dtype(held) if is_type or isinstance(held, numpy.dtype) else None  # type: ignore[call-overload]


def as_dtype(value: Value) -> DType:
    dtype = dtype_named(value.held) if isinstance(value, Static) else None
    if dtype is None:
        raise Refusal(f"a type is needed here, not {describe(value)}", "write np.float32 or its like, or a.dtype")
    return dtype


def items_of(value: Value) -> tuple[Value, ...]:
    """Of an index or a shape, which may be one number."""
    return value.items if isinstance(value, Tuple) else (value,)
