"""NumPy's keywords for the reductions."""

from __future__ import annotations

from typing import Any

from .. import _core
from .._core import ndarray
from .._support.typing import ArrayLike, DTypeLike, ShapeLike
from .creation import asarray
from .keywords import computing_type, convert_into, ddof_from, widened


def sum(
    a: ArrayLike,
    axis: ShapeLike | None = None,
    dtype: DTypeLike | None = None,
    out: ndarray | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: ArrayLike = True,
) -> ndarray:
    """The sum, as a fixed binary tree. Booleans and integers are summed in 64 bits."""
    return convert_into(_core._sum(a, axis, bool(keepdims), computing_type(a, dtype, out), where, initial), out)


def prod(
    a: ArrayLike,
    axis: ShapeLike | None = None,
    dtype: DTypeLike | None = None,
    out: ndarray | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: ArrayLike = True,
) -> ndarray:
    """The product, as a fixed binary tree. Booleans and integers are multiplied in 64 bits."""
    return convert_into(_core._prod(a, axis, bool(keepdims), computing_type(a, dtype, out), where, initial), out)


def min(
    a: ArrayLike,
    axis: ShapeLike | None = None,
    out: ndarray | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: ArrayLike = True,
) -> ndarray:
    """The least element. A NaN wins."""
    return convert_into(_core._min(a, axis, bool(keepdims), computing_type(a, None, out), where, initial), out)


def max(
    a: ArrayLike,
    axis: ShapeLike | None = None,
    out: ndarray | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: ArrayLike = True,
) -> ndarray:
    """The greatest element. A NaN wins."""
    return convert_into(_core._max(a, axis, bool(keepdims), computing_type(a, None, out), where, initial), out)


def argmin(a: ArrayLike, axis: int | None = None, out: ndarray | None = None, *, keepdims: bool = False) -> ndarray:
    """The first position of the least element, or of a NaN."""
    return _core._deliver(_core._argmin(a, axis, bool(keepdims)), out)


def argmax(a: ArrayLike, axis: int | None = None, out: ndarray | None = None, *, keepdims: bool = False) -> ndarray:
    """The first position of the greatest element, or of a NaN."""
    return _core._deliver(_core._argmax(a, axis, bool(keepdims)), out)


def any(
    a: ArrayLike,
    axis: ShapeLike | None = None,
    out: ndarray | None = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> ndarray:
    """Whether some element is not zero."""
    return _core._deliver(_core._any(a, axis, bool(keepdims), None, where), out)


def all(
    a: ArrayLike,
    axis: ShapeLike | None = None,
    out: ndarray | None = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> ndarray:
    """Whether no element is zero."""
    return _core._deliver(_core._all(a, axis, bool(keepdims), None, where), out)


def mean(
    a: ArrayLike,
    axis: ShapeLike | None = None,
    dtype: DTypeLike | None = None,
    out: ndarray | None = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> ndarray:
    """The arithmetic mean; of booleans and integers, float64."""
    terms = widened(a, out) if dtype is None else asarray(a, dtype)
    return convert_into(_core._mean(terms, axis, bool(keepdims), dtype, where), out)


def var(
    a: ArrayLike,
    axis: ShapeLike | None = None,
    dtype: DTypeLike | None = None,
    out: ndarray | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    mean: ArrayLike | None = None,
    correction: float | None = None,
) -> ndarray:
    """The variance. The divisor is the number of elements less `ddof`, whose other name is `correction`."""
    ddof = ddof_from("var", ddof, correction)
    return convert_into(_core._var(widened(a, out, dtype), axis, bool(keepdims), dtype, where, mean, ddof), out)


def std(
    a: ArrayLike,
    axis: ShapeLike | None = None,
    dtype: DTypeLike | None = None,
    out: ndarray | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    mean: ArrayLike | None = None,
    correction: float | None = None,
) -> ndarray:
    """The standard deviation: the square root of `var`."""
    a = widened(a, out, dtype)
    variance = var(a, axis, dtype, None, ddof, keepdims, where=where, mean=mean, correction=correction)
    return _core._deliver(_core.sqrt(variance), out)


amin, amax, product, alltrue, sometrue = min, max, prod, all, any


def ptp(a: ArrayLike, axis: ShapeLike | None = None, out: ndarray | None = None, keepdims: bool = False) -> ndarray:
    """The greatest element less the least."""
    return _core._deliver(_core._ptp(widened(a, out), axis, bool(keepdims)), out)


def average(
    a: ArrayLike,
    axis: ShapeLike | None = None,
    weights: ArrayLike | None = None,
    returned: bool = False,
    *,
    keepdims: bool = False,
) -> Any:
    """The weighted mean; if `returned`, also the sum of the weights. A sum of zero gives NaN or an infinity."""
    if weights is not None:
        both = _core._average(a, weights, axis, bool(keepdims))
        return both if returned else both[0]
    given = asarray(a)
    result = mean(given, axis, keepdims=keepdims)
    count = given.size / (result.size or 1)
    return (result, _core._full(result.shape, count, result.dtype, result.device)) if returned else result
