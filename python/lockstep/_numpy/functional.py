"""Functions that take a function."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy
from numpy.lib.array_utils import normalize_axis_index

from .. import _core
from .._core import ndarray
from .._support.typing import ArrayLike, DTypeLike
from .creation import arange, asarray, zeros_like
from .grids import meshgrid
from .shapes import stack
from .views import ndim


def fromfunction(function: Callable[..., Any], shape: Sequence[int], *, dtype: DTypeLike = float, **kwargs: Any) -> Any:
    """The function of one coordinate array for each axis."""
    lines = [arange(extent, dtype=dtype) for extent in shape]
    return function(*meshgrid(*lines, indexing="ij"), **kwargs)


def piecewise(x: ArrayLike, condlist: Any, funclist: Sequence[Any], *args: Any, **kw: Any) -> ndarray:
    """Where condition k holds, number or function k. The last condition that holds wins; one more piece is the rest."""
    given = asarray(x)
    is_list = isinstance(condlist, list | tuple) or ndim(condlist) > 0
    is_single = not is_list or (given.ndim > 0 and ndim(condlist[0]) == 0)
    conditions = [asarray(each, bool, device=given.device) for each in ([condlist] if is_single else condlist)]
    if len(funclist) == len(conditions) + 1:
        conditions.append(~functools.reduce(_core.logical_or, conditions))
    if len(funclist) != len(conditions):
        raise ValueError(f"lockstep.piecewise: {len(conditions)} conditions need as many pieces, or one more")
    result = zeros_like(given)
    for condition, piece in zip(conditions, funclist, strict=True):
        if not callable(piece):
            result[condition] = piece
            continue
        chosen = given[condition]
        if chosen.size > 0:
            result[condition] = piece(chosen, *args, **kw)
    return result


def apply_along_axis(func1d: Callable[..., Any], axis: int, arr: ArrayLike, *args: Any, **kwargs: Any) -> ndarray:
    """The function of each line along the axis, whose place the axes of its results take. It is called once a line."""
    given = asarray(arr)
    axis = normalize_axis_index(axis, given.ndim)
    lines = _core.moveaxis(given, axis, -1)
    others = lines.shape[:-1]
    if 0 in others:
        raise ValueError(f"lockstep.apply_along_axis: shape {given.shape} has no lines along axis {axis}")
    # Copies, since the function may return the same array each time.
    results = [
        asarray(func1d(lines[index], *args, **kwargs), device=given.device, copy=True)
        for index in numpy.ndindex(others)
    ]
    joined = stack(results, dtype=results[0].dtype, casting="unsafe").reshape(others + results[0].shape)
    return _core.moveaxis(joined, range(len(others), joined.ndim), range(axis, axis + results[0].ndim))


def apply_over_axes(func: Callable[[ndarray, int], ndarray], a: ArrayLike, axes: int | Iterable[int]) -> ndarray:
    """`func(a, axis)` for each of the axes in turn, each kept with extent 1."""
    result = asarray(a)
    rank = result.ndim
    for axis in axes if isinstance(axes, Iterable) else [axes]:
        result = func(result, normalize_axis_index(axis, rank))
        if result.ndim == rank - 1:
            result = _core.expand_dims(result, axis)
        if result.ndim != rank:
            raise ValueError(f"lockstep.apply_over_axes: the function must return {rank} or {rank - 1} axes")
    return result
