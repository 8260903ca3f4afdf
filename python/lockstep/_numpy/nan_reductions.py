"""NumPy's keywords for the reductions that skip NaNs."""

from __future__ import annotations

from typing import Any

from .. import _core
from .._core import ndarray
from .._support.typing import ArrayLike, DTypeLike, ShapeLike
from .keywords import computing_type, convert_into, ddof_from, widened


def nansum(
    a: ArrayLike,
    axis: ShapeLike | None = None,
    dtype: DTypeLike | None = None,
    out: ndarray | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: ArrayLike = True,
) -> ndarray:
    """The sum of the elements that are not NaN."""
    return convert_into(_core._nansum(a, axis, bool(keepdims), computing_type(a, dtype, out), where, initial), out)


def nanprod(
    a: ArrayLike,
    axis: ShapeLike | None = None,
    dtype: DTypeLike | None = None,
    out: ndarray | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: ArrayLike = True,
) -> ndarray:
    """The product of the elements that are not NaN."""
    return convert_into(_core._nanprod(a, axis, bool(keepdims), computing_type(a, dtype, out), where, initial), out)


def nanmin(
    a: ArrayLike,
    axis: ShapeLike | None = None,
    out: ndarray | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: ArrayLike = True,
) -> ndarray:
    """The least element that is not NaN, or NaN if there is none."""
    return convert_into(_core._nanmin(a, axis, bool(keepdims), computing_type(a, None, out), where, initial), out)


def nanmax(
    a: ArrayLike,
    axis: ShapeLike | None = None,
    out: ndarray | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: ArrayLike = True,
) -> ndarray:
    """The greatest element that is not NaN, or NaN if there is none."""
    return convert_into(_core._nanmax(a, axis, bool(keepdims), computing_type(a, None, out), where, initial), out)


def nanargmin(a: ArrayLike, axis: int | None = None, out: ndarray | None = None, *, keepdims: bool = False) -> ndarray:
    """The first position of the least element that is not NaN. If there is none, reading the result raises."""
    return _core._deliver(_core._nanargmin(a, axis, bool(keepdims)), out)


def nanargmax(a: ArrayLike, axis: int | None = None, out: ndarray | None = None, *, keepdims: bool = False) -> ndarray:
    """The first position of the greatest element that is not NaN. If there is none, reading the result raises."""
    return _core._deliver(_core._nanargmax(a, axis, bool(keepdims)), out)


def nanmean(
    a: ArrayLike,
    axis: ShapeLike | None = None,
    dtype: DTypeLike | None = None,
    out: ndarray | None = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> ndarray:
    """The mean of the elements that are not NaN."""
    return _core._deliver(_core._nanmean(widened(a, out, dtype), axis, bool(keepdims), dtype, where), out)


def nanvar(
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
    """The variance of the elements that are not NaN. The divisor is their number less `ddof`, or `correction`."""
    ddof = ddof_from("nanvar", ddof, correction)
    return _core._deliver(_core._nanvar(widened(a, out, dtype), axis, bool(keepdims), dtype, where, mean, ddof), out)


def nanstd(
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
    """The square root of `nanvar`."""
    a = widened(a, out, dtype)
    variance = nanvar(a, axis, dtype, None, ddof, keepdims, where=where, mean=mean, correction=correction)
    return _core._deliver(_core.sqrt(variance), out)
