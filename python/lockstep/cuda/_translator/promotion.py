"""Numba's rules for the type of a result."""

from typing import Any, TypeAlias

import numpy

DType: TypeAlias = numpy.dtype[Any]

BOOL, INT32, INT64, UINT32, UINT64 = map(numpy.dtype, ("bool", "int32", "int64", "uint32", "uint64"))
FLOAT32, FLOAT64, COMPLEX64, COMPLEX128 = map(numpy.dtype, ("float32", "float64", "complex64", "complex128"))


def is_whole(dtype: DType) -> bool:
    return dtype.kind in "biu"


def unified(a: DType, b: DType) -> DType:
    """Of a variable that may hold either, and of `min` and `max`."""
    return numpy.promote_types(a, b)


def _mixed(a: DType, b: DType) -> DType:
    """With a real or a complex number. Unlike NumPy, Numba does not take a float32 to hold a uint16."""
    return unified(*(UINT32 if each == numpy.uint16 else each for each in (a, b)))


def arithmetic(a: DType, b: DType) -> DType:
    """Integers compute in 64 bits, and are unsigned only if both are."""
    if is_whole(a) and is_whole(b):
        return UINT64 if a.kind == b.kind == "u" else INT64
    return _mixed(a, b)


def widened(a: DType) -> DType:
    """Of `-a`, `~a` and `a << n`."""
    return arithmetic(a, a)


def inexact(a: DType, b: DType) -> DType:
    """Of `a / b`, and of a math function."""
    return FLOAT64 if is_whole(a) and is_whole(b) else _mixed(a, b)


def bitwise(a: DType, b: DType) -> DType:
    return BOOL if a == b == BOOL else arithmetic(a, b)


def power(base: DType, exponent: DType) -> DType:
    """A whole exponent leaves a real's type alone."""
    return base if base.kind == "f" and is_whole(exponent) else arithmetic(base, exponent)


def part_of(dtype: DType) -> DType:
    """Of `.real`."""
    return {COMPLEX64: FLOAT32, COMPLEX128: FLOAT64}.get(dtype, dtype)
