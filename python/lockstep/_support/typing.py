"""The names that annotations and the stubs use."""

from collections.abc import Sequence
from typing import Any, SupportsIndex, TypeAlias, TypeVar

import numpy
import numpy.typing

from .._core import ndarray
from .._device import Device

_T = TypeVar("_T")

HostArray: TypeAlias = numpy.typing.NDArray[Any]
DType: TypeAlias = numpy.dtype[Any]
DTypeLike: TypeAlias = numpy.typing.DTypeLike
ScalarLike: TypeAlias = complex | numpy.generic | ndarray
ArrayLike: TypeAlias = ScalarLike | HostArray | Sequence[Any]
ShapeLike: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
DeviceLike: TypeAlias = Device | str
OneOrMore: TypeAlias = _T | Sequence[_T]
