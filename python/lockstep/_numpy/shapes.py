"""NumPy's keywords for joining, splitting, padding and other changes of shape."""

from __future__ import annotations

import contextlib
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy
from numpy.lib.array_utils import normalize_axis_index

from .. import _core
from .._core import ndarray
from .._interop import from_dlpack
from .._support.typing import ArrayLike, DTypeLike, ShapeLike
from .creation import array, asarray
from .indexing import checked_indices
from .keywords import as_input, require_cast, write_result
from .views import ndim, ravel


def _is_integer(value: object) -> bool:
    return isinstance(value, int | numpy.integer) and not isinstance(value, bool)


def _on_host(value: Any) -> Any:
    """Numbers for NumPy to arrange. What is no plain host data goes through `asarray`, which refuses masks and units."""
    if isinstance(value, list | tuple):
        return [_on_host(each) for each in value]
    is_plain = value is None or numpy.isscalar(value) or type(value) is numpy.ndarray
    return value if is_plain else asarray(value).get()


def _parts(
    call: str, arrays: Iterable[ArrayLike], dtype: DTypeLike | None, casting: str, out: Any = None
) -> list[ndarray]:
    if out is not None and dtype is not None:
        raise TypeError(f"lockstep.{call}: give out or dtype, not both")
    parts = _core._as_arrays(list(arrays))
    if dtype is None and out is None and casting == "same_kind":
        return parts
    common = out.dtype if out is not None else numpy.result_type(*(x.dtype for x in parts)) if dtype is None else dtype
    for each in parts:
        require_cast(call, each.dtype, common, casting)
    return [asarray(each, common) for each in parts]


def concatenate(
    arrays: Iterable[ArrayLike],
    /,
    axis: int | None = 0,
    out: ndarray | None = None,
    *,
    dtype: DTypeLike | None = None,
    casting: str = "same_kind",
) -> ndarray:
    """Joins the arrays along an axis that they have. Without one, each counts as flat."""
    return _core._deliver(_core._concatenate(_parts("concatenate", arrays, dtype, casting, out), axis), out)


def stack(
    arrays: Iterable[ArrayLike],
    axis: int = 0,
    out: ndarray | None = None,
    *,
    dtype: DTypeLike | None = None,
    casting: str = "same_kind",
) -> ndarray:
    """Joins arrays of one shape along a new axis."""
    return _core._deliver(_core._stack(_parts("stack", arrays, dtype, casting, out), axis), out)


def vstack(tup: Iterable[ArrayLike], *, dtype: DTypeLike | None = None, casting: str = "same_kind") -> ndarray:
    """Joins along the first axis; a vector is a row."""
    return _core._vstack(_parts("vstack", tup, dtype, casting))


def hstack(tup: Iterable[ArrayLike], *, dtype: DTypeLike | None = None, casting: str = "same_kind") -> ndarray:
    """Joins along the second axis, or vectors along their only one."""
    return _core._hstack(_parts("hstack", tup, dtype, casting))


concat, row_stack = concatenate, vstack


def _depth_and_rank(blocks: Any, outer: int = 0) -> tuple[int, int]:
    if isinstance(blocks, tuple):
        raise TypeError("lockstep.block: blocks are arranged by lists, not by tuples")
    if not isinstance(blocks, list):
        return 0, ndim(blocks)
    if outer == 32:
        raise ValueError(
            "lockstep.block: an array has at most 32 axes, and these lists are nested deeper; see whether one holds itself"
        )
    inner = [_depth_and_rank(each, outer + 1) for each in blocks]
    if len({depth for depth, _ in inner}) != 1:
        raise ValueError("lockstep.block: no list may be empty, and all must be nested equally deep")
    return inner[0][0] + 1, max(rank for _, rank in inner)


def block(arrays: Any) -> ndarray:
    """Joins nested lists of blocks: the innermost along the last axis, the next along the one before, and so on."""
    depth, rank = _depth_and_rank(arrays)

    def join(blocks: Any, level: int) -> ndarray:
        parts = _core._as_arrays([join(each, level - 1) for each in blocks] if level > 1 else blocks)
        return concatenate([array(each, copy=None, ndmin=max(depth, rank)) for each in parts], -level)

    return join(arrays, depth) if depth else array(arrays)


def array_split(ary: ArrayLike, indices_or_sections: Any, axis: int = 0) -> list[ndarray]:
    """Views of so many nearly equal parts, or of the parts between these positions."""
    if ndim(indices_or_sections) == 0:
        return _core._array_split(ary, int(indices_or_sections), axis)
    return _core._split_at(ary, numpy.asarray(_on_host(indices_or_sections)).tolist(), axis)


def split(ary: ArrayLike, indices_or_sections: Any, axis: int = 0) -> list[ndarray]:
    """Views of so many equal parts, or of the parts between these positions."""
    if ndim(indices_or_sections) == 0:
        return _core._split(ary, int(indices_or_sections), axis)
    return array_split(ary, indices_or_sections, axis)


def _split_of_rank(call: str, least: int, ary: ArrayLike, parts: Any, axis: int) -> list[ndarray]:
    rank = ndim(ary)
    if rank < least:
        raise ValueError(f"lockstep.{call}: the array has {rank} axes, and needs at least {least}")
    return split(ary, parts, min(axis, rank - 1))


def vsplit(ary: ArrayLike, indices_or_sections: Any) -> list[ndarray]:
    """`split` along the first axis."""
    return _split_of_rank("vsplit", 2, ary, indices_or_sections, 0)


def hsplit(ary: ArrayLike, indices_or_sections: Any) -> list[ndarray]:
    """`split` along the second axis, or a vector's only one."""
    return _split_of_rank("hsplit", 1, ary, indices_or_sections, 1)


def dsplit(ary: ArrayLike, indices_or_sections: Any) -> list[ndarray]:
    """`split` along the third axis."""
    return _split_of_rank("dsplit", 3, ary, indices_or_sections, 2)


def _along(a: ArrayLike, axis: int | None) -> tuple[ndarray, int]:
    given = asarray(a)
    return (ravel(given), 0) if axis is None else (given, normalize_axis_index(axis, given.ndim))


def insert(arr: ArrayLike, obj: Any, values: ArrayLike, axis: int | None = None) -> ndarray:
    """A copy with the values before these positions. Without an axis, the array counts as flat."""
    given, axis = _along(arr, axis)
    new = array(values, given.dtype, copy=None, ndmin=given.ndim, device=given.device)
    if isinstance(obj, slice):
        obj = numpy.arange(*obj.indices(given.shape[axis]))
    if obj is True or obj is False:
        raise ValueError("lockstep.insert: a mask must be a vector, not a single boolean")
    if ndim(obj) == 0:
        return _core._insert_at(given, operator.index(obj), _core.moveaxis(new, 0, axis), axis)
    positions = asarray(obj, device=given.device)
    if positions.dtype == bool:
        positions = _core.flatnonzero(positions)
    if positions.shape == (1,):
        return _core._insert_at(given, operator.index(positions[0]), new, axis)
    return _core._insert(given, positions, new, axis)


def delete(arr: ArrayLike, obj: Any, axis: int | None = None) -> ndarray:
    """A copy without the slices at these positions. Without an axis, the array counts as flat."""
    given, axis = _along(arr, axis)
    length = given.shape[axis]
    if isinstance(obj, slice):
        dropped = range(length)[obj][:: -1 if (obj.step or 1) < 0 else 1] or range(0)
        return _core._delete_range(given, dropped.start, dropped.stop, dropped.step, axis)
    positions = checked_indices("delete", obj, length, "raise")
    if _is_integer(obj):
        return _core._delete_range(given, obj % length, obj % length + 1, 1, axis)
    return _core._delete(given, positions, axis)


def _for_both_ends(value: Any, rank: int) -> list[Any]:
    """The entries for the start and the end of each axis in turn, from any of NumPy's short forms."""
    if type(value) in (int, float):
        return [value, value]
    return list(numpy.broadcast_to(_on_host(value), (rank, 2)).ravel().tolist())


def _pad_by_function(a: ndarray, widths: list[int], function: Callable[..., object], keywords: Any) -> ndarray:
    padded = _core._pad(a, widths, _core._PadMode.constant, [])
    for axis in range(a.ndim):
        lines = _core.moveaxis(padded, axis, -1)
        for index in numpy.ndindex(lines.shape[:-1]):
            function(lines[index], tuple((widths * a.ndim)[2 * axis : 2 * axis + 2]), axis, keywords)
    return padded


_PAD_KEYWORDS = {
    "constant": "constant_values", "linear_ramp": "end_values", "reflect": "reflect_type", "symmetric": "reflect_type",
    "edge": "", "wrap": "", "empty": "", **dict.fromkeys(("minimum", "maximum", "mean", "median"), "stat_length"),
}  # fmt: skip
_PAD_MODES = {**_core._PadMode.__members__, "empty": _core._PadMode.constant}


def pad(array: ArrayLike, pad_width: Any, mode: str | Callable[..., object] = "constant", **kwargs: Any) -> ndarray:
    """A copy with borders. The modes and their keywords are NumPy's."""
    given = asarray(array)
    if isinstance(pad_width, dict):
        named = {normalize_axis_index(axis, given.ndim): width for axis, width in pad_width.items()}
        pad_width = [_for_both_ends(named.get(axis, 0), 1) for axis in range(given.ndim)]
    widths = _for_both_ends(pad_width, given.ndim)
    if callable(mode):
        return _pad_by_function(given, widths, mode, kwargs)
    if mode not in _PAD_KEYWORDS:
        raise ValueError(f"lockstep.pad: there is no mode {mode!r}; choose among {', '.join(_PAD_KEYWORDS)}")
    value = kwargs.pop(_PAD_KEYWORDS[mode], None)
    if kwargs:
        raise ValueError(f"lockstep.pad: mode {mode!r} does not take {', '.join(kwargs)}")
    if _PAD_KEYWORDS[mode] == "reflect_type":
        if value not in (None, "even", "odd"):
            raise ValueError(f"lockstep.pad: reflect_type must be 'even' or 'odd', not {value!r}")
        mode, value = mode + "_odd" * (value == "odd"), None
    values = [] if value is None else _for_both_ends(value, given.ndim)
    return _core._pad(given, widths, _PAD_MODES[mode], values)


def rot90(m: ArrayLike, k: int = 1, axes: Sequence[int] = (0, 1)) -> ndarray:
    """A view that is turned by `k` quarters, from the first of the axes towards the second."""
    first, second = axes
    return _core._rot90(m, k % 4, first, second)


def _at_least(rank: int, arrays: Sequence[ArrayLike]) -> Any:
    if len(arrays) == 1:
        return _core._atleast(arrays[0], rank)
    return tuple(_core._atleast(each, rank) for each in arrays)


def atleast_1d(*arys: ArrayLike) -> Any:
    """Views with at least one axis."""
    return _at_least(1, arys)


def atleast_2d(*arys: ArrayLike) -> Any:
    """Views with at least two axes; a vector becomes a row."""
    return _at_least(2, arys)


def atleast_3d(*arys: ArrayLike) -> Any:
    """Views with at least three axes: (n,) becomes (1, n, 1), and (m, n) becomes (m, n, 1)."""
    return _at_least(3, arys)


def broadcast_shapes(*args: ShapeLike) -> tuple[int, ...]:
    """The shape that all of these broadcast to."""
    return _core._broadcast_shapes(args)


def broadcast_arrays(*args: ArrayLike, subok: bool = False) -> tuple[ndarray, ...]:
    """Views of one shape. Those whose elements repeat are read-only."""
    return tuple(asarray(each) for each in _core._broadcast_arrays(args))


def ascontiguousarray(a: ArrayLike, dtype: DTypeLike | None = None) -> ndarray:
    """`a` itself if its elements lie side by side in C order, and otherwise such a copy."""
    if type(a) is ndarray and dtype is None and a.ndim > 0 and _core._contiguity(a)[0]:
        return a
    return array(a, dtype, None, "C", ndmin=1)


def asfortranarray(a: ArrayLike, dtype: DTypeLike | None = None) -> ndarray:
    """`a` itself if its elements lie side by side in Fortran order, and otherwise such a copy."""
    return array(a, dtype, None, "F", ndmin=1)


def isfortran(a: ndarray) -> bool:
    """Whether the elements lie in Fortran order, and not also in C order."""
    return bool(a.flags.f_contiguous and not a.flags.c_contiguous)


def asfarray(a: ArrayLike, dtype: DTypeLike = float) -> ndarray:
    """`a` as this type, or as float64 if that is not a floating one."""
    return asarray(a, dtype if numpy.issubdtype(dtype, numpy.inexact) else float)


def asarray_chkfinite(a: ArrayLike, dtype: DTypeLike | None = None, order: str | None = None) -> ndarray:
    """`asarray`, which also waits to see that all elements are finite."""
    made = asarray(a, dtype, order)
    if not _core.isfinite(made).all():
        raise ValueError("lockstep.asarray_chkfinite: the array holds an infinity or a NaN")
    return made


def require(a: ArrayLike, dtype: DTypeLike | None = None, requirements: Iterable[str] | None = None) -> ndarray:
    """`a` or a copy that is as required: C or F contiguous, Writeable, or the Owner of its data. All are Aligned."""
    wanted = {each[0].upper() for each in requirements or ()}
    if not wanted <= set("CFWOAE") or wanted >= set("CF"):
        raise ValueError(f"lockstep.require: no array can be {requirements}")
    order = "F" if "F" in wanted else "C" if "C" in wanted else None
    made = asarray(a, dtype, order)
    lacking = ("W" in wanted and not made.flags.writeable) or ("O" in wanted and not made.flags.owndata)
    return asarray(made, order=order, copy=True) if lacking else made


def copyto(dst: ndarray, src: ArrayLike, casting: str = "same_kind", where: ArrayLike | None = True) -> None:
    """`dst[...] = src`, only where `where` holds."""
    are_alike = type(dst) is ndarray and type(src) is ndarray and src.dtype is dst.dtype and src.device is dst.device
    if are_alike and where is True and casting == "same_kind":
        dst[...] = src
        return
    value = asarray(as_input("copyto", src, dst.dtype, casting), device=dst.device)
    while value.ndim > dst.ndim and len(value) == 1:
        value = value[0]
    write_result("copyto", value, dst, True if where is None else where, casting)


def _borrowed(a: Any) -> ndarray | None:
    """An array over the same memory, or None if `a` has none that a Lockstep array could share."""
    if isinstance(a, numpy.ndarray):
        with contextlib.suppress(BufferError, ValueError):
            return from_dlpack(a)
    return a if isinstance(a, ndarray) else None


def _overlap(a: Any, b: Any, exact: bool) -> bool:
    if not isinstance(a, ndarray) and not isinstance(b, ndarray):
        return numpy.shares_memory(a, b) if exact else numpy.may_share_memory(a, b)
    first, second = _borrowed(a), _borrowed(b)
    if first is None or second is None:
        return False
    return (_core._shares_memory if exact else _core._may_share_memory)(first, second)


def may_share_memory(a: Any, b: Any, max_work: int | None = None) -> bool:
    """Whether the ranges of memory that the two span overlap."""
    return _overlap(a, b, exact=max_work not in (None, 0))


def shares_memory(a: Any, b: Any, max_work: int | None = None) -> bool:
    """Whether the two have an element in common. The answer is exact unless `max_work` is 0."""
    return _overlap(a, b, exact=max_work != 0)
