"""An array's shape, and its elements under another one."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy
from numpy.lib.array_utils import normalize_axis_tuple

from .. import _core
from .._core import ndarray
from .._support.typing import ArrayLike, ShapeLike
from .creation import asarray, is_fortran_order, order_for


def reshape(a: ArrayLike, /, shape: ShapeLike, order: str = "C", *, copy: bool | None = None) -> ndarray:
    """The elements under another shape: a view where one is possible. One extent may be -1."""
    if order == "C" and copy is None:
        return _core._reshape(a, shape)
    if order in ("K", "k"):
        raise ValueError("lockstep.reshape: order must be 'C', 'F' or 'A', not 'K'")
    given = asarray(a)
    is_fortran = is_fortran_order(order, given)
    if copy:
        given = asarray(given, order="F" if is_fortran else "C", copy=True)
    if is_fortran:
        made = _core._reshape(given.T, tuple(shape)[::-1] if numpy.iterable(shape) else shape).T
    else:
        made = _core._reshape(given, shape)
    if copy is False and made.size and not _core._may_share_memory(made, given):
        raise ValueError(f"lockstep.reshape: these elements cannot be viewed as shape {shape}; pass copy=None")
    return made


def ravel(a: ArrayLike, order: str = "C") -> ndarray:
    """The elements along one axis: a view if they lie side by side in that order."""
    given = a if type(a) is ndarray else asarray(a)
    return _core._ravel(given, order_for(order, given))


def transpose(a: ArrayLike, axes: Sequence[int] | None = None) -> ndarray:
    """A view with the axes in this order; by default, reversed."""
    return _core._transpose(a, axes)


permute_dims = transpose


def broadcast_to(array: ArrayLike, shape: ShapeLike) -> ndarray:
    """A read-only view whose elements repeat to fill the shape."""
    return _core._broadcast_to(array, shape)


def shape(a: Any) -> tuple[int, ...]:
    """The extent of each axis."""
    return a.shape if isinstance(a, ndarray) else numpy.shape(a)


def ndim(a: Any) -> int:
    """The number of axes."""
    return len(shape(a))


def size(a: Any, axis: ShapeLike | None = None) -> int:
    """The number of elements, in all or along some axes."""
    extents = shape(a)
    axes = range(len(extents)) if axis is None else normalize_axis_tuple(axis, len(extents))  # type: ignore[arg-type]
    counted = [extents[k] for k in axes]
    return math.prod(counted)
