"""NumPy's keywords for histograms."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

import numpy

from .. import _core
from .._core import ndarray
from .._dtypes import result_type
from .._support.missing import require_among
from .._support.typing import ArrayLike
from .creation import asarray


def binning_for(call: str, bins: Any, limits: Any) -> tuple[Any, ...]:
    """The fields of C++'s `binning`."""
    if limits is not None:
        low, high = limits
        limits = float(low), float(high)
    if isinstance(bins, str):
        require_among(call, "a rule for the bins", bins, _core._BinRule.__members__)
        return 0, limits, _core._BinRule[bins], None
    return (0, None, None, bins) if _is_sequence(bins) else (operator.index(bins), limits, None, None)


def _as_wide_as(limits: Any, a: ArrayLike) -> ArrayLike:
    """A range of float64 numbers, unlike one of Python's, gives float32 samples edges of float64."""
    is_narrow = limits is not None and getattr(a, "dtype", None) == numpy.float32
    return _core._astype(a, float) if is_narrow and result_type(numpy.float32, *limits) == float else a


def _is_sequence(bins: Any) -> bool:
    return isinstance(bins, Sequence) or getattr(bins, "ndim", 0) > 0


def _binnings(call: str, bins: Sequence[Any], limits: Any, rank: int) -> list[tuple[Any, ...]]:
    limits = [None] * rank if limits is None else limits
    if len(bins) != rank or len(limits) != rank:
        raise ValueError(f"lockstep.{call}: bins and range need one entry for each of the {rank} coordinates")
    return [binning_for(call, *each) for each in zip(bins, limits, strict=True)]


def two_binnings(bins: Any, limits: Any) -> list[tuple[Any, ...]]:
    return _binnings("histogram2d", bins if _is_sequence(bins) and len(bins) <= 2 else [bins] * 2, limits, 2)


def points_and_binnings(sample: Any, bins: Any, limits: Any) -> tuple[list[Any], list[tuple[Any, ...]]]:
    if getattr(sample, "ndim", 0) == 2:
        coordinates = list(asarray(sample).T)
    else:
        coordinates = list(sample) if len(sample) and _is_sequence(sample[0]) else [sample]
    rank = len(coordinates)
    return coordinates, _binnings("histogramdd", bins if _is_sequence(bins) else [bins] * rank, limits, rank)


def histogram(
    a: ArrayLike, bins: Any = 10, range: Any = None, density: bool | None = None, weights: ArrayLike | None = None
) -> tuple[ndarray, ndarray]:
    """The counts in each bin, and the edges. `bins` is their number, their edges or the name of a rule."""
    return _core._histogram(_as_wide_as(range, a), binning_for("histogram", bins, range), weights, bool(density))


def histogram_bin_edges(a: ArrayLike, bins: Any = 10, range: Any = None, weights: ArrayLike | None = None) -> ndarray:
    """The edges that `histogram` would use."""
    if weights is not None:
        return histogram(a, bins, range, weights=weights)[1]
    return _core._histogram_bin_edges(_as_wide_as(range, a), binning_for("histogram_bin_edges", bins, range))


def histogramdd(
    sample: Any, bins: Any = 10, range: Any = None, density: bool | None = None, weights: ArrayLike | None = None
) -> tuple[ndarray, list[ndarray]]:
    """The counts of points, and each axis's edges. `sample` has a row for each point, or is a list of coordinates."""
    coordinates, each = points_and_binnings(sample, bins, range)
    return _core._histogramdd(coordinates, each, weights, bool(density), False)


def histogram2d(
    x: ArrayLike,
    y: ArrayLike,
    bins: Any = 10,
    range: Any = None,
    density: bool | None = None,
    weights: ArrayLike | None = None,
) -> tuple[ndarray, ...]:
    """The counts of the points (x, y), and the edges along x and along y. `bins` serves both, or is a pair."""
    counts, edges = _core._histogramdd([x, y], two_binnings(bins, range), weights, bool(density), True)
    return counts, *edges
