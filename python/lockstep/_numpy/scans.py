"""NumPy's keywords for running totals."""

from __future__ import annotations

import math

from .. import _core
from .._core import ndarray
from .._support.typing import ArrayLike, DTypeLike
from .keywords import computing_type, convert_into


def cumsum(
    a: ArrayLike, axis: int | None = None, dtype: DTypeLike | None = None, out: ndarray | None = None
) -> ndarray:
    """The running sum, in a fixed order whose error grows with the logarithm of the length."""
    return convert_into(_core._cumsum(a, axis, computing_type(a, dtype, out)), out)


def cumprod(
    a: ArrayLike, axis: int | None = None, dtype: DTypeLike | None = None, out: ndarray | None = None
) -> ndarray:
    """The running product, in a fixed order. Without an axis, `a` counts as flat."""
    return convert_into(_core._cumprod(a, axis, computing_type(a, dtype, out)), out)


def nancumsum(
    a: ArrayLike, axis: int | None = None, dtype: DTypeLike | None = None, out: ndarray | None = None
) -> ndarray:
    """The running sum, in which NaN counts as 0."""
    return convert_into(_core._nancumsum(a, axis, computing_type(a, dtype, out)), out)


def nancumprod(
    a: ArrayLike, axis: int | None = None, dtype: DTypeLike | None = None, out: ndarray | None = None
) -> ndarray:
    """The running product, in which NaN counts as 1."""
    return convert_into(_core._nancumprod(a, axis, computing_type(a, dtype, out)), out)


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
    return convert_into(_core._cumulative_sum(x, axis, computing_type(x, dtype, out), bool(include_initial)), out)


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
    return convert_into(_core._cumulative_prod(x, axis, computing_type(x, dtype, out), bool(include_initial)), out)


def unwrap(p: ArrayLike, discont: float | None = None, axis: int = -1, *, period: float = math.tau) -> ndarray:
    """Adds multiples of the period, so that no step is larger than `discont`: by default, half a period."""
    return _core._unwrap(p, discont, axis, period)
