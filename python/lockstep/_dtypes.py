"""Questions about element types, and NumPy 1's names for types and constants."""

import builtins
from typing import Any

import numpy
from numpy import (
    complex64,
    complex128,
    float64,
    floating,
    inf,
    nan,
)

from ._core import ndarray
from ._numpy.creation import asarray
from ._support.typing import DType

# NumPy 1's names, which CuPy keeps.
Inf = Infinity = infty = PINF = inf
NaN = NAN = nan
NINF, PZERO, NZERO = -inf, 0.0, -0.0
float_ = float64
cfloat = complex_ = complex128
singlecomplex = complex64


def _type_of(value: Any) -> Any:
    return value.dtype if isinstance(value, ndarray) else value


def result_type(*arrays_and_dtypes: Any) -> DType:
    """The type in which these arrays, types and numbers combine. Python's numbers are weak."""
    return numpy.result_type(*map(_type_of, arrays_and_dtypes))


def can_cast(from_: Any, to: Any, casting: Any = "safe") -> builtins.bool:
    """Whether the rule `casting` lets an array or a type become the type `to`."""
    return numpy.can_cast(_type_of(from_), to, casting)


def common_type(*arrays: Any) -> Any:
    """The float or complex scalar type that holds the elements of all these arrays."""
    return numpy.common_type(*(numpy.empty(0, each.dtype) for each in arrays))


def min_scalar_type(a: Any) -> DType:
    """The smallest type that holds a number; of an array with axes, its own type."""
    if isinstance(a, ndarray):
        return a.dtype if a.ndim else numpy.min_scalar_type(a.item())
    return numpy.min_scalar_type(a)


class finfo:
    """The limits of a floating-point type, or of an array's: NumPy's, but as Python's floats, as the Array API asks."""

    def __init__(self, type: Any, /) -> None:
        self._limits = numpy.finfo(_type_of(type))

    def __getattr__(self, name: str) -> Any:
        value = getattr(super().__getattribute__("_limits"), name)
        return float(value) if isinstance(value, floating) else value

    def __repr__(self) -> str:
        return repr(self._limits)


def iinfo(type: Any, /) -> Any:
    """The limits of an integer type, or of an array's."""
    return numpy.iinfo(_type_of(type))


def isscalar(element: object) -> builtins.bool:
    """Whether it is a number, or one of the immutable scalars that indexing and reductions give."""
    return element._is_scalar if isinstance(element, ndarray) else numpy.isscalar(element)


def iscomplexobj(x: Any) -> builtins.bool:
    """Whether the type is a complex one."""
    return (x.dtype if hasattr(x, "dtype") else asarray(x).dtype).kind == "c"


def isrealobj(x: Any) -> builtins.bool:
    """Whether the type is not a complex one."""
    return not iscomplexobj(x)
