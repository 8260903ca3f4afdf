"""Indexing by functions, and lists of indices from the host."""

from __future__ import annotations

from typing import Any

import numpy

from .. import _core
from .._core import ndarray
from .._support.typing import ArrayLike
from .creation import asarray


def _host_indices(item: Any) -> tuple[Any, tuple[int, int] | None]:
    """A subscript that converts to an array of indices, with its lowest and highest index if the host has them."""
    if _core._holds_array(item):
        return item, None
    indices = numpy.asarray(item)
    if indices.size == 0 and not isinstance(item, numpy.ndarray):
        indices = indices.astype(numpy.int64)
    if indices.dtype.kind not in "biu":
        raise IndexError(
            f"a subscript must be an integer, a slice, ..., None or an array of integers or booleans, not {item!r}"
        )
    has_range = indices.dtype.kind != "b" and indices.size > 0
    ends = (int(indices.min()), int(indices.max())) if has_range else None
    # NumPy has dropped any mask or unit, which Lockstep's own conversion must see. A flat list of integers has neither.
    return indices if indices.size == 0 or (type(item) is list and indices.ndim == 1) else item, ends


_core._hooks.host_indices = _host_indices


def checked_indices(call: str, indices: Any, extent: int, mode: str) -> Any:
    indices, ends = _host_indices(indices)
    for end in ends or ():
        if mode == "raise" and not -extent <= end < extent:
            raise IndexError(f"lockstep.{call}: index {end} is outside an axis of {extent} elements")
    return indices


def _extent(a: ndarray, axis: int | None) -> int:
    return a.size if axis is None else a.shape[numpy.lib.array_utils.normalize_axis_index(axis, a.ndim)]


def take(
    a: ArrayLike, indices: ArrayLike, axis: int | None = None, out: ndarray | None = None, mode: str = "raise"
) -> ndarray:
    """The elements at these positions of an axis, or of the flat array. `mode` is 'raise', 'wrap' or 'clip'."""
    given = asarray(a)
    return _core._deliver(
        _core._take(given, checked_indices("take", indices, _extent(given, axis), mode), axis, mode), out
    )


def take_along_axis(a: ArrayLike, indices: ArrayLike, axis: int | None = -1) -> ndarray:
    """For each line along the axis, the elements at that line's own indices, such as `argsort` gives."""
    given = asarray(a) if axis is not None else asarray(a).ravel()
    indices = checked_indices("take_along_axis", indices, _extent(given, axis), "raise")
    return _core._take_along_axis(given, indices, axis or 0)


def put(a: ndarray, ind: ArrayLike, v: ArrayLike, mode: str = "raise") -> None:
    """Writes to the flat positions `ind`, repeating `v` as needed."""
    _core._put(a, checked_indices("put", ind, a.size, mode), asarray(v, a.dtype, device=a.device), mode)


def put_along_axis(arr: ndarray, indices: ArrayLike, values: ArrayLike, axis: int | None) -> None:
    """Writes what `take_along_axis` would read."""
    indices = checked_indices("put_along_axis", indices, _extent(arr, axis), "raise")
    if axis is None:
        return put(arr, indices, values)
    return _core._put_along_axis(arr, indices, values, axis)


def scatter_add(a: ndarray, slices: Any, value: ArrayLike) -> None:
    """`a[slices] += value`, but a repeated index counts each time. The bits are the same on every device."""
    _core._update_at(_core._Combiner.add, a, slices, value)
