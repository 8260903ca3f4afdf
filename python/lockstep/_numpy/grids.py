"""Coordinates, special matrices and index arrays."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy

from .. import _core
from .._core import ndarray
from .._support.typing import ArrayLike, DeviceLike, DTypeLike, ShapeLike
from .creation import arange, asarray, is_fortran_order, linspace, ones
from .views import ndim as rank_of


def eye(
    N: int,
    M: int | None = None,
    k: int = 0,
    dtype: DTypeLike | None = None,
    order: str = "C",
    *,
    device: DeviceLike | None = None,
) -> ndarray:
    """A matrix with ones on diagonal `k`; square without `M`."""
    return asarray(_core._eye(N, M, k, numpy.dtype(dtype), device), order=order)


def identity(n: int, dtype: DTypeLike | None = None) -> ndarray:
    """The identity matrix."""
    return eye(n, dtype=dtype)


def tri(N: int, M: int | None = None, k: int = 0, dtype: DTypeLike | None = None) -> ndarray:
    """A matrix with ones on and below diagonal `k`; square without `M`."""
    return _core._tri(N, M, k, numpy.dtype(dtype), None)


def logspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: int = 50,
    endpoint: bool = True,
    base: ArrayLike = 10.0,
    dtype: DTypeLike | None = None,
    axis: int = 0,
) -> ndarray:
    """`num` numbers from `base ** start` to `base ** stop`, a constant factor apart."""
    if rank_of(base) > 0:
        start, stop, base = _core._broadcast_arrays([start, stop, base])
    return _core.moveaxis(asarray(_core.power(base, linspace(start, stop, num, endpoint)), dtype), 0, axis)


def geomspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: int = 50,
    endpoint: bool = True,
    dtype: DTypeLike | None = None,
    axis: int = 0,
) -> ndarray:
    """`num` numbers from `start` to `stop`, a constant factor apart."""
    if any(not isinstance(end, ndarray) and not numpy.all(end) for end in (start, stop)):
        raise ValueError("lockstep.geomspace: a geometric sequence cannot include 0")
    first, last = _core._as_arrays([start, stop])
    if dtype is not None:
        first = asarray(first, numpy.result_type(first.dtype, dtype))
    return _core.moveaxis(asarray(_core._geomspace(first, last, num, bool(endpoint)), dtype), 0, axis)


def meshgrid(*xi: ArrayLike, copy: bool = True, sparse: bool = False, indexing: str = "xy") -> tuple[ndarray, ...]:
    """A coordinate array for each vector. A copy is computed only where it is needed; a view that repeats is read-only."""
    if indexing not in ("xy", "ij"):
        raise ValueError(f"lockstep.meshgrid: indexing must be 'xy' or 'ij', not {indexing!r}")
    if copy:
        return tuple(_core._meshgrid(xi, indexing == "xy", bool(sparse)))
    vectors = _core._as_arrays(xi)
    lines = meshgrid(*vectors, sparse=True, indexing=indexing)
    views = [vector.reshape(line.shape) for vector, line in zip(vectors, lines, strict=True)]
    return tuple(views if sparse else _core._broadcast_arrays(views))


def indices(dimensions: Sequence[int], dtype: DTypeLike = int, sparse: bool = False) -> Any:
    """The array whose element [k, i0, i1, ...] is ik; if `sparse`, a tuple of arrays that broadcast to its rows."""
    if sparse:
        return meshgrid(*(arange(extent, dtype=dtype) for extent in dimensions), sparse=True, indexing="ij")
    return _core._indices(dimensions, dtype, None)


def ix_(*args: ArrayLike) -> tuple[ndarray, ...]:
    """Index arrays that select the cross product of these vectors of indices or of truth values."""
    vectors = _core._as_arrays(args)
    if any(each.ndim != 1 for each in vectors):
        raise ValueError(f"lockstep.ix_: it takes vectors, not shapes {[each.shape for each in vectors]}")
    chosen = (_core.flatnonzero(x) if x.dtype == bool or x.size == 0 else x for x in vectors)
    return meshgrid(*chosen, sparse=True, indexing="ij")


def diag_indices(n: int, ndim: int = 2) -> tuple[ndarray, ...]:
    """The indices of the main diagonal of an array with `ndim` extents of `n`."""
    return (arange(n),) * ndim


def diag_indices_from(arr: ndarray) -> tuple[ndarray, ...]:
    """The indices of the main diagonal of this array."""
    if arr.ndim < 2 or len(set(arr.shape)) > 1:
        raise ValueError(f"lockstep.diag_indices_from: it needs two or more equal extents, not {arr.shape}")
    return (arange(len(arr), device=arr.device),) * arr.ndim


def mask_indices(n: int, mask_func: Callable[[ndarray, int], ndarray], k: int = 0) -> tuple[ndarray, ...]:
    """The indices of the elements of a square matrix that a function such as `triu` keeps."""
    return _core.nonzero(mask_func(ones((n, n), int), k))


def tril_indices(n: int, k: int = 0, m: int | None = None) -> tuple[ndarray, ...]:
    """The indices on and below diagonal `k` of a matrix of `n` rows and `m` columns."""
    return _core.nonzero(tri(n, m, k, bool))


def triu_indices(n: int, k: int = 0, m: int | None = None) -> tuple[ndarray, ...]:
    """The indices on and above diagonal `k` of a matrix of `n` rows and `m` columns."""
    return _core.nonzero(~tri(n, m, k - 1, bool))


def _indices_from(
    indices_of: Callable[[int, int, int], tuple[ndarray, ...]], arr: ndarray, k: int
) -> tuple[ndarray, ...]:
    if arr.ndim != 2:
        raise ValueError(f"lockstep.{indices_of.__name__}_from: it needs a matrix, not shape {arr.shape}")
    with arr.device:
        return indices_of(arr.shape[0], k, arr.shape[1])


def tril_indices_from(arr: ndarray, k: int = 0) -> tuple[ndarray, ...]:
    """`tril_indices` for this matrix."""
    return _indices_from(tril_indices, asarray(arr), k)


def triu_indices_from(arr: ndarray, k: int = 0) -> tuple[ndarray, ...]:
    """`triu_indices` for this matrix."""
    return _indices_from(triu_indices, asarray(arr), k)


def _slowest_first(items: Any, order: str) -> list[Any]:
    listed = list(items) if numpy.iterable(items) and not isinstance(items, str) else [items]
    return listed[::-1] if is_fortran_order(order) else listed


def unravel_index(indices: ArrayLike, shape: ShapeLike, order: str = "C") -> tuple[ndarray, ...]:
    """For flat positions, an index for each axis. One that is out of range raises when the result is read."""
    return tuple(_slowest_first(_core._unravel_index(indices, _slowest_first(shape, order)), order))


def ravel_multi_index(
    multi_index: Sequence[ArrayLike], dims: ShapeLike, mode: str | Sequence[str] = "raise", order: str = "C"
) -> ndarray:
    """For an index along each axis, flat positions. One that is out of range raises when the result is read."""
    return _core._ravel_multi_index(*(_slowest_first(each, order) for each in (multi_index, dims, mode)))
