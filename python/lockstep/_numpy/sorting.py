"""NumPy's keywords for sorting, searching and selecting."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .. import _core
from .._core import ndarray
from .._support.missing import require_among
from .._support.typing import ArrayLike, ShapeLike
from .creation import asarray

_SORT_KINDS = (None, "quicksort", "mergesort", "heapsort", "stable")


def _lines(call: str, a: ArrayLike, axis: int | None, order: None) -> tuple[ArrayLike, int]:
    if order is not None:
        raise ValueError(f"lockstep.{call}: order= names fields, which no array here has; see lexsort")
    return (asarray(a).ravel(), 0) if axis is None else (a, axis)


def sort(
    a: ArrayLike,
    axis: int | None = -1,
    kind: str | None = None,
    order: None = None,
    *,
    stable: bool | None = None,
    descending: bool = False,
) -> ndarray:
    """A sorted copy. Every kind of sort is stable, and NaN comes last in either direction."""
    require_among("sort", "kind", kind, _SORT_KINDS)
    return _core._sort(*_lines("sort", a, axis, order), bool(descending))


def argsort(
    a: ArrayLike,
    axis: int | None = -1,
    kind: str | None = None,
    order: None = None,
    *,
    stable: bool | None = None,
    descending: bool = False,
) -> ndarray:
    """The positions of the elements in sorted order. Equal elements keep their order."""
    require_among("argsort", "kind", kind, _SORT_KINDS)
    return _core._argsort(*_lines("argsort", a, axis, order), bool(descending))


def partition(
    a: ArrayLike, kth: int | Sequence[int], axis: int | None = -1, kind: str = "introselect", order: None = None
) -> ndarray:
    """A copy with the elements at the positions `kth` where a sort puts them. It costs a sort."""
    require_among("partition", "kind", kind, ["introselect"])
    lines, along = _lines("partition", a, axis, order)
    return _core._partition(lines, kth, along)


def argpartition(
    a: ArrayLike, kth: int | Sequence[int], axis: int | None = -1, kind: str = "introselect", order: None = None
) -> ndarray:
    """The positions of the elements of `partition`. It costs a sort."""
    require_among("argpartition", "kind", kind, ["introselect"])
    lines, along = _lines("argpartition", a, axis, order)
    return _core._argpartition(lines, kth, along)


def msort(a: ArrayLike) -> ndarray:
    """Sorted along the first axis."""
    return sort(a, 0)


def lexsort(keys: Any, axis: int = -1) -> ndarray:
    """The positions that sort by the last key, then by the one before, and so on."""
    return _core._lexsort(list(keys), axis)


def searchsorted(a: ArrayLike, v: ArrayLike, side: str = "left", sorter: ArrayLike | None = None) -> ndarray:
    """Where each of `v` would be inserted in the sorted vector, or in the one that `sorter` sorts."""
    require_among("searchsorted", "side", side, ["left", "right"])
    return _core._searchsorted(a, v, side == "right", sorter)


def count_nonzero(a: ArrayLike, axis: ShapeLike | None = None, *, keepdims: bool = False) -> ndarray:
    """How many elements are not zero."""
    return _core._count_nonzero(a, axis, bool(keepdims))


def compress(condition: ArrayLike, a: ArrayLike, axis: int | None = None, out: ndarray | None = None) -> ndarray:
    """The slices along an axis for which the condition holds. Without an axis, `a` counts as flat."""
    return _core._deliver(_core._compress(condition, a, axis), out)


def place(arr: ndarray, mask: ArrayLike, vals: ArrayLike) -> None:
    """Writes the values, one after another and repeated as needed, to where the mask holds."""
    _core._place(arr, mask, vals)


def trim_zeros(filt: ArrayLike, trim: str = "fb", axis: ShapeLike | None = None) -> ndarray:
    """A view without the zeros at the front ('f'), at the back ('b') or at both."""
    ends = trim.lower()
    require_among("trim_zeros", "trim", ends, ["fb", "bf", "f", "b"])
    return _core._trim_zeros(filt, "f" in ends, "b" in ends, axis)


def packbits(a: ArrayLike, /, axis: int | None = None, bitorder: str = "big") -> ndarray:
    """A uint8 for each eight integers or booleans. The last is padded with zeros."""
    require_among("packbits", "bitorder", bitorder, ["big", "little"])
    return _core._packbits(a, axis, bitorder == "little")


def unpackbits(a: ArrayLike, /, axis: int | None = None, count: int | None = None, bitorder: str = "big") -> ndarray:
    """The bits of uint8: `count` of them or, if that is negative, all but so many."""
    require_among("unpackbits", "bitorder", bitorder, ["big", "little"])
    return _core._unpackbits(a, axis, count, bitorder == "little")
