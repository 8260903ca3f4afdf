"""Numba's rules for the type of a result, with two types of our own where Numba's would lose an integer's bits."""

from typing import Any, TypeAlias

import numpy

DType: TypeAlias = numpy.dtype[Any]

BOOL, INT32, INT64, UINT32, UINT64 = map(numpy.dtype, ("bool", "int32", "int64", "uint32", "uint64"))
FLOAT32, FLOAT64, COMPLEX64, COMPLEX128 = map(numpy.dtype, ("float32", "float64", "complex64", "complex128"))

# Both are `py::wide` in C++, and no array has them.
# What a uint64 and a signed integer give together: 64 bits and a sign. Numba takes an int64 or a float64.
WIDE: DType = numpy.dtype([("bits", UINT64), ("negative", BOOL)])
# A difference of unsigned integers. It is a uint64 that wraps, but in arithmetic with a signed integer it has its sign.
DIFFERENCE: DType = numpy.dtype([("wrapped", UINT64), ("negative", BOOL)])


def has_sign_flag(dtype: DType) -> bool:
    return dtype in (WIDE, DIFFERENCE)


def is_whole(dtype: DType) -> bool:
    return dtype.kind in "biu" or has_sign_flag(dtype)


def plain(dtype: DType) -> DType:
    """The type that Numba's arithmetic gives instead."""
    return {WIDE: INT64, DIFFERENCE: UINT64}.get(dtype, dtype)


def wrapped(dtype: DType) -> DType:
    """Of a number whose value counts as it is, as in a comparison."""
    return UINT64 if dtype == DIFFERENCE else dtype


def unified(a: DType, b: DType) -> DType:
    """Of a variable that may hold either, and of `min` and `max`."""
    common = numpy.promote_types(plain(a), plain(b))
    if not (is_whole(a) and is_whole(b)):
        return common
    if WIDE in (a, b) or common.kind == "f":
        return WIDE
    return DIFFERENCE if DIFFERENCE in (a, b) else common


def _mixed(a: DType, b: DType) -> DType:
    """With a float or a complex number. Unlike NumPy, Numba does not take a float32 to hold a uint16."""
    return unified(*(UINT32 if each == numpy.uint16 else each for each in (a, b)))


def arithmetic(a: DType, b: DType) -> DType:
    """Integers compute in 64 bits, and are unsigned only if both are."""
    if not (is_whole(a) and is_whole(b)):
        return _mixed(a, b)
    if plain(a).kind == plain(b).kind == "u":
        return UINT64
    return WIDE if {a, b} & {UINT64, WIDE, DIFFERENCE} else INT64


def sum_or_product(a: DType, b: DType) -> DType:
    dtype = arithmetic(a, b)
    return DIFFERENCE if dtype == UINT64 and DIFFERENCE in (a, b) else dtype


def difference(a: DType, b: DType) -> DType:
    dtype = arithmetic(a, b)
    return DIFFERENCE if dtype == UINT64 else dtype


def signed(a: DType) -> DType:
    """That holds every value of an integer type, and negative ones too."""
    return arithmetic(a, INT64)


def widened(a: DType) -> DType:
    """Of `-a`, `~a` and `a << n`."""
    return arithmetic(a, a)


def inexact(a: DType, b: DType) -> DType:
    """Of `a / b`, and of a math function."""
    return FLOAT64 if is_whole(a) and is_whole(b) else _mixed(a, b)


def bitwise(a: DType, b: DType) -> DType:
    return BOOL if a == b == BOOL else arithmetic(a, b)


def power(base: DType, exponent: DType) -> DType:
    """A whole exponent leaves a float's type alone."""
    return base if base.kind == "f" and is_whole(exponent) else arithmetic(base, exponent)


def part_of(dtype: DType) -> DType:
    """Of `.real`."""
    return {COMPLEX64: FLOAT32, COMPLEX128: FLOAT64}.get(dtype, dtype)
