"""NumPy's keywords for running totals."""

from __future__ import annotations

import math

from . import _core
from ._core import ndarray
from ._reductions import _into, _type_for
from ._typing import ArrayLike, DTypeLike

__all__ = ["cumprod", "cumproduct", "cumsum", "cumulative_prod", "cumulative_sum", "nancumprod", "nancumsum", "unwrap"]


def cumsum(
    a: ArrayLike, axis: int | None = None, dtype: DTypeLike | None = None, out: ndarray | None = None
) -> ndarray:
    """The running sum, in a fixed order whose error grows with the logarithm of the length."""
    return _into(_core._cumsum(a, axis, _type_for(a, dtype, out)), out)


def cumprod(
    a: ArrayLike, axis: int | None = None, dtype: DTypeLike | None = None, out: ndarray | None = None
) -> ndarray:
    """The running product, in a fixed order. Without an axis, `a` counts as flat."""
    return _into(_core._cumprod(a, axis, _type_for(a, dtype, out)), out)


def nancumsum(
    a: ArrayLike, axis: int | None = None, dtype: DTypeLike | None = None, out: ndarray | None = None
) -> ndarray:
    """The running sum, in which NaN counts as 0."""
    return _into(_core._nancumsum(a, axis, _type_for(a, dtype, out)), out)


def nancumprod(
    a: ArrayLike, axis: int | None = None, dtype: DTypeLike | None = None, out: ndarray | None = None
) -> ndarray:
    """The running product, in which NaN counts as 1."""
    return _into(_core._nancumprod(a, axis, _type_for(a, dtype, out)), out)


cumproduct = cumprod


def cumulative_sum(
    x: ArrayLike,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    out: ndarray | None = None,
    include_initial: bool = False,
) -> ndarray:
    """The running sum along an axis, which only a vector may leave out. It may start with 0."""
    return _into(_core._cumulative_sum(x, axis, _type_for(x, dtype, out), bool(include_initial)), out)


def cumulative_prod(
    x: ArrayLike,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    out: ndarray | None = None,
    include_initial: bool = False,
) -> ndarray:
    """The running product along an axis, which only a vector may leave out. It may start with 1."""
    return _into(_core._cumulative_prod(x, axis, _type_for(x, dtype, out), bool(include_initial)), out)


def unwrap(p: ArrayLike, discont: float | None = None, axis: int = -1, *, period: float = math.tau) -> ndarray:
    """Adds multiples of the period, so that no step is larger than `discont`: by default, half a period."""
    return _core._unwrap(p, discont, axis, period)
