"""NumPy's keywords for arrays as sets."""

from __future__ import annotations

import itertools
from typing import Any

from .. import _core
from .._core import ndarray
from .._sets import UniqueAllResult, UniqueCountsResult, UniqueInverseResult
from .._support.missing import require_among
from .._support.typing import ArrayLike
from .creation import asarray


def unique(
    ar: ArrayLike,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
) -> Any:
    """The distinct elements, or slices along an axis, always sorted.

    If asked, also where each first occurs, which of them each element is, and how often each occurs.
    """
    given = asarray(ar)
    if axis is not None and not (given.ndim == 1 and axis in (0, -1)):
        values, *rest = _core._unique_slices(given, axis)
    elif return_index or return_inverse:
        values, *rest = _core._unique_all(given, bool(equal_nan))
    else:
        return (_core._unique_counts if return_counts else _core._unique)(given, bool(equal_nan))
    wanted = list(itertools.compress(rest, (return_index, return_inverse, return_counts)))
    return (values, *wanted) if wanted else values


def unique_all(x: ArrayLike, /) -> UniqueAllResult:
    """All four results of `unique`. No two NaNs are equal."""
    return UniqueAllResult(*_core._unique_all(x, False))


def unique_counts(x: ArrayLike, /) -> UniqueCountsResult:
    """The distinct elements, and how often each occurs. No two NaNs are equal."""
    return UniqueCountsResult(*_core._unique_counts(x, False))


def unique_inverse(x: ArrayLike, /) -> UniqueInverseResult:
    """The distinct elements, and which of them each element is. No two NaNs are equal."""
    return UniqueInverseResult(*unique(x, return_inverse=True, equal_nan=False))


def unique_values(x: ArrayLike, /) -> ndarray:
    """The distinct elements, sorted. No two NaNs are equal."""
    return _core._unique(x, False)


def isin(
    element: ArrayLike,
    test_elements: ArrayLike,
    assume_unique: bool = False,
    invert: bool = False,
    *,
    kind: str | None = None,
) -> ndarray:
    """Whether each element is among the test elements. `assume_unique` and `kind` are hints that change nothing."""
    require_among("isin", "kind", kind, [None, "sort", "table"])
    found = _core._isin(element, test_elements)
    return ~found if invert else found


def in1d(ar1: ArrayLike, ar2: ArrayLike, assume_unique: bool = False, invert: bool = False) -> ndarray:
    """`isin`, with a flat result."""
    return isin(ar1, ar2, assume_unique, invert).ravel()


def intersect1d(ar1: ArrayLike, ar2: ArrayLike, assume_unique: bool = False, return_indices: bool = False) -> Any:
    """The sorted values that are in both arrays and, if asked, where they first occur in each."""
    return (_core._intersect1d_with_indices if return_indices else _core._intersect1d)(ar1, ar2)


def setxor1d(ar1: ArrayLike, ar2: ArrayLike, assume_unique: bool = False) -> ndarray:
    """The sorted values that are in just one of the arrays."""
    return _core._setxor1d(ar1, ar2)
