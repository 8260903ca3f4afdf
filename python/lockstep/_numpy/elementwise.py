"""The functions of each element that are not ufuncs."""

from __future__ import annotations

from typing import Any

import numpy

from .. import _core
from .._core import ndarray
from .._dtypes import isscalar
from .._support.typing import ArrayLike, DTypeLike
from .creation import asarray
from .keywords import as_input, write_result


def where(condition: ArrayLike, x: ArrayLike | None = None, y: ArrayLike | None = None, /) -> Any:
    """`x` where the condition holds and `y` elsewhere; without them, `nonzero(condition)`."""
    if x is not None and y is not None:
        return _core._where(condition, x, y)
    if x is not None or y is not None:
        raise ValueError("lockstep.where: give both x and y, or neither")
    return _core.nonzero(condition)


def clip(
    a: ArrayLike,
    min: ArrayLike | None = None,
    max: ArrayLike | None = None,
    out: ndarray | None = None,
    *,
    a_min: ArrayLike | None = None,
    a_max: ArrayLike | None = None,
    where: ArrayLike = True,
    dtype: DTypeLike | None = None,
    casting: str = "same_kind",
) -> ndarray:
    """The elements, raised to the lower bound and then lowered to the upper. None is no bound."""
    if (a_min is not None and min is not None) or (a_max is not None and max is not None):
        raise ValueError("lockstep.clip: a bound is given twice")
    low, high = min if a_min is None else a_min, max if a_max is None else a_max
    result = a if isinstance(a, ndarray) else asarray(a)
    if dtype is not None:
        result = as_input("clip", result, dtype, casting)
        low, high = (None if end is None else as_input("clip", end, dtype, casting) for end in (low, high))
    if result.dtype.kind in "iu":
        limits = numpy.iinfo(result.dtype)
        low = None if type(low) is int and low <= limits.min else low
        high = None if type(high) is int and high >= limits.max else high
    if low is not None:
        result = _core.maximum(result, low)
    if high is not None:
        result = _core.minimum(result, high)
    return write_result("clip", +result if low is None and high is None else result, out, where, casting)


def nan_to_num(
    x: ArrayLike,
    copy: bool = True,
    nan: ArrayLike = 0.0,
    posinf: ArrayLike | None = None,
    neginf: ArrayLike | None = None,
) -> Any:
    """Replaces NaNs, and infinities, by default with the largest finite numbers. Without `copy`, in place."""
    result = _core._nan_to_num(x, nan, posinf, neginf)
    if copy or isscalar(x) or isinstance(x, list | tuple):
        return result
    if isinstance(x, numpy.ndarray):
        x[...] = result.get()
        return x
    return _core._deliver(result, x)
