"""`mgrid`, `ogrid`, `r_` and `c_`. Pickles name this module, so it keeps its path."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy

from . import _core
from ._core import ndarray
from ._numpy.creation import arange, array, asarray, is_weak, linspace
from ._numpy.grids import meshgrid
from ._support.missing import not_supported


def _points(part: slice, spaced: Callable[[Any, Any, int], ndarray]) -> ndarray:
    """What a slice stands for: a range, or with an imaginary step that many points."""
    start = 0 if part.start is None else part.start
    if isinstance(part.step, complex | numpy.complexfloating):
        return spaced(start, part.stop, int(abs(complex(part.step))))
    return arange(start, part.stop, part.step)


class _Grid:
    """`mgrid[0:3, 0:1:5j]` has the coordinates of a grid as rows; `ogrid` gives arrays that broadcast to those."""

    def __init__(self, sparse: bool) -> None:
        self.sparse = sparse

    @staticmethod
    def _spaced(start: Any, stop: Any, count: int) -> ndarray:
        return _core.add(arange(count, dtype=float) * ((stop - start) / max(count - 1, 1)), start)

    def __getitem__(self, key: slice | Sequence[slice]) -> Any:
        if isinstance(key, slice):
            return _points(key, self._spaced)
        lines = []
        for part in key:
            if isinstance(part.step, complex | numpy.complexfloating):
                lines.append(_points(part, self._spaced))
            else:
                start, step = part.start or 0, 1 if part.step is None else part.step
                dtype = numpy.result_type(start, part.stop, step)
                lines.append(arange(math.ceil((part.stop - start) / step), dtype=dtype) * step + start)
        common = numpy.result_type(*(each.dtype for each in lines))
        grids = meshgrid(*(asarray(each, common) for each in lines), sparse=True, indexing="ij")
        if self.sparse:
            return grids
        return _core.choose(arange(len(grids)).reshape(-1, *[1] * len(grids)), grids, mode="clip")


mgrid, ogrid = _Grid(sparse=False), _Grid(sparse=True)


class _Joiner:
    """`r_[a, 0, 2:5]` joins arrays, numbers and ranges along the first axis, and `c_` as columns.

    A first item "axis,rank,place" says along which axis, to which rank to raise each part, and where its own axes go.
    """

    def __init__(self, axis: int, rank: int, place: int) -> None:
        self._settings = [axis, rank, place]

    def __getitem__(self, key: Any) -> ndarray:
        items, settings = list(key) if isinstance(key, tuple) else [key], self._settings
        if isinstance(items[0], str):
            if items[0] in ("r", "c"):
                not_supported("r_", "the matrix type")
            given = [int(each) for each in items.pop(0).split(",")]
            settings = given + settings[len(given) :]
        axis, rank, place = settings
        items = [_points(each, linspace) if isinstance(each, slice) else each for each in items]
        parts = _core._as_arrays(items)
        common = numpy.result_type(*(x if is_weak(x) else part.dtype for x, part in zip(items, parts, strict=True)))
        for k, part in enumerate(parts):
            added = max(rank - part.ndim, 0)
            before = place + added + 1 if place < 0 else min(place, added)
            parts[k] = array(part, common, copy=None).reshape((1,) * before + part.shape + (1,) * (added - before))
        return _core._concatenate(parts, axis)


r_, c_ = _Joiner(0, 1, -1), _Joiner(-1, 2, 0)
