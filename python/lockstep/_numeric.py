"""NumPy's keywords for the reductions that skip NaNs, and for calculus."""

from __future__ import annotations

from typing import Any

import numpy
from numpy.lib.array_utils import normalize_axis_tuple

from . import _core
from ._core import ndarray
from ._creation import asarray
from ._reductions import _as_inexact, _extreme, _masked, _total, mean, var
from ._typing import ArrayLike, DTypeLike, ShapeLike

__all__ = [
    "average", "cross", "gradient", "iscomplexobj", "isrealobj", "nan_to_num", "nanargmax", "nanargmin", "nanmax",
    "nanmean", "nanmin", "nanprod", "nanstd", "nansum", "nanvar", "ptp", "trapezoid", "trapz",
]  # fmt: skip


def _for_type(a: ArrayLike, dtype: DTypeLike | None, out: ndarray | None, neutral: int) -> ArrayLike:
    """A conversion to integers would hide the NaNs."""
    return a if dtype is None and out is None else _masked(a, ~_core.isnan(a), neutral)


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
    terms = _masked(_for_type(a, dtype, out, 0), where, 0)
    return _total(_core._nansum, _core.add, terms, axis, dtype, out, keepdims, initial)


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
    factors = _masked(_for_type(a, dtype, out, 1), where, 1)
    return _total(_core._nanprod, _core.multiply, factors, axis, dtype, out, keepdims, initial)


def nanmin(
    a: ArrayLike,
    axis: ShapeLike | None = None,
    out: ndarray | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: ArrayLike = True,
) -> ndarray:
    """The least element that is not NaN, or NaN if there is none."""
    return _extreme(_core._nanmin, _core.fmin, a, axis, out, keepdims, initial, where)


def nanmax(
    a: ArrayLike,
    axis: ShapeLike | None = None,
    out: ndarray | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: ArrayLike = True,
) -> ndarray:
    """The greatest element that is not NaN, or NaN if there is none."""
    return _extreme(_core._nanmax, _core.fmax, a, axis, out, keepdims, initial, where)


def nanargmin(a: ArrayLike, axis: int | None = None, out: ndarray | None = None, *, keepdims: bool = False) -> ndarray:
    """The first position of the least element that is not NaN. If there is none, reading the result raises."""
    return _core._deliver(_core._nanargmin(a, axis, bool(keepdims)), out)


def nanargmax(a: ArrayLike, axis: int | None = None, out: ndarray | None = None, *, keepdims: bool = False) -> ndarray:
    """The first position of the greatest element that is not NaN. If there is none, reading the result raises."""
    return _core._deliver(_core._nanargmax(a, axis, bool(keepdims)), out)


def _samples(call: str, a: ArrayLike, dtype: DTypeLike | None, where: ArrayLike) -> ArrayLike:
    """The elements in a type at least as wide as `dtype`, with NaN for those that are left out."""
    if dtype is not None and not numpy.issubdtype(dtype, numpy.inexact):
        raise TypeError(f"lockstep.{call}: the dtype must be a floating one, not {numpy.dtype(dtype)}")
    given = asarray(a)
    return _masked(
        _as_inexact(given, None if dtype is None else numpy.result_type(given.dtype, dtype)), where, numpy.nan
    )


def _as_result(value: ndarray, dtype: DTypeLike | None, out: ndarray | None) -> ndarray:
    return _core._deliver(value if dtype is None else _core._astype(value, dtype), out)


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
    return _as_result(_core._nanmean(_samples("nanmean", a, dtype, where), axis, bool(keepdims)), dtype, out)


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
    if correction is not None and ddof != 0:
        raise ValueError("lockstep.nanvar: ddof and correction are the same thing; give one of them")
    samples, ddof = _samples("nanvar", a, dtype, where), correction or ddof
    if mean is None:
        result = _core._nanvar(samples, axis, bool(keepdims), ddof)
    else:
        present = ~_core.isnan(samples)
        result = var(samples, axis, ddof=ddof, keepdims=keepdims, where=present, mean=mean)
        result = _core._where(present.sum(axis, keepdims=keepdims) > ddof, result, numpy.nan)
    return _as_result(result, dtype, out)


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
    variance = nanvar(a, axis, dtype, None, ddof, keepdims, where=where, mean=mean, correction=correction)
    return _core._deliver(_core.sqrt(variance), out)


def ptp(a: ArrayLike, axis: ShapeLike | None = None, out: ndarray | None = None, keepdims: bool = False) -> ndarray:
    """The greatest element less the least."""
    return _core._deliver(_core._ptp(a, axis, bool(keepdims)), out)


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
    count = given.size / max(result.size, 1)
    return (result, _core._full(result.shape, count, result.dtype, result.device)) if returned else result


def gradient(f: ArrayLike, *varargs: ArrayLike, axis: ShapeLike | None = None, edge_order: int = 1) -> Any:
    """The derivative along each axis. `varargs` are the distances between samples, or their coordinates."""
    given = asarray(f)
    axes = range(given.ndim) if axis is None else normalize_axis_tuple(axis, given.ndim)  # type: ignore[arg-type]
    spacings = varargs or (1.0,)
    if len(spacings) == 1 and getattr(spacings[0], "ndim", 0) == 0 and not isinstance(spacings[0], list | tuple):
        spacings *= len(axes)
    if len(spacings) != len(axes):
        raise TypeError(f"lockstep.gradient: {len(varargs)} spacings do not fit {len(axes)} axes")
    slopes = tuple(_core._gradient(given, k, each, edge_order) for k, each in zip(axes, spacings, strict=True))
    return slopes[0] if len(slopes) == 1 else slopes


def trapezoid(y: ArrayLike, x: ArrayLike | None = None, dx: ArrayLike = 1.0, axis: int = -1) -> ndarray:
    """The integral by the trapezoidal rule, over the coordinates `x` or in steps of `dx`."""
    return _core._trapezoid(y, x, dx, axis)


trapz = trapezoid


def cross(
    a: ArrayLike, b: ArrayLike, axisa: int = -1, axisb: int = -1, axisc: int = -1, axis: int | None = None
) -> ndarray:
    """The cross product of vectors of 3 components, or of 2 and a zero. `axis` stands for all three axes."""
    if axis is not None:
        axisa = axisb = axisc = axis
    first, second = _core._as_arrays([a, b])
    first, second = _core.moveaxis(first, axisa, -1), _core.moveaxis(second, axisb, -1)
    product = _core._cross(first, second, -1)
    return product if first.shape[-1] == second.shape[-1] == 2 else _core.moveaxis(product, -1, axisc)


def nan_to_num(
    x: ArrayLike,
    copy: bool = True,
    nan: ArrayLike = 0.0,
    posinf: ArrayLike | None = None,
    neginf: ArrayLike | None = None,
) -> ndarray:
    """Replaces NaNs, and infinities, by default with the largest finite numbers. Without `copy`, in place."""
    in_place = not copy and isinstance(x, ndarray) and not x._is_scalar
    return _core._deliver(_core._nan_to_num(x, nan, posinf, neginf), x if in_place else None)


def iscomplexobj(x: Any) -> bool:
    """Whether the type is a complex one."""
    return (x.dtype if hasattr(x, "dtype") else asarray(x).dtype).kind == "c"


def isrealobj(x: Any) -> bool:
    """Whether the type is not a complex one."""
    return not iscomplexobj(x)
