"""Filters over the neighbourhood of each element, as in scipy.ndimage and cupyx.scipy.ndimage.

`mode` is what lies beyond the edges: "reflect", "mirror", "nearest", "wrap", or "constant" for `cval`. `origin` moves
the window towards lower indices. `output` is an array to write or a dtype, by default that of the input.
"""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy

from . import _core
from ._core import ndarray
from ._support.missing import missing_attribute
from ._support.typing import ArrayLike, DTypeLike, OneOrMore

__all__ = [
    "convolve", "convolve1d", "correlate", "correlate1d", "gaussian_filter", "gaussian_filter1d",
    "gaussian_gradient_magnitude", "gaussian_laplace", "laplace", "maximum_filter", "maximum_filter1d", "median_filter",
    "minimum_filter", "minimum_filter1d", "percentile_filter", "prewitt", "rank_filter", "sobel", "uniform_filter",
    "uniform_filter1d",
]  # fmt: skip

Output: TypeAlias = "ndarray | DTypeLike | None"
Modes: TypeAlias = "OneOrMore[str]"
Axes: TypeAlias = "OneOrMore[int] | None"


def _filters(output: Output, mode: Modes, cval: float, origin: OneOrMore[int], axes: Axes) -> _core._Filters:
    # NumPy would take any other library's array for its dtype.
    if hasattr(output, "dtype") and not isinstance(output, ndarray | type):
        raise TypeError(
            "lockstep.ndimage: output must be a Lockstep array or a dtype, not a NumPy array or another kind"
        )
    dtype = output.dtype if isinstance(output, ndarray) else output
    return _core._Filters([mode] if isinstance(mode, str) else mode, cval, origin, dtype, axes)


def _into(output: Output, value: ndarray) -> ndarray:
    if not isinstance(output, ndarray):
        return value
    if output.shape != value.shape:
        raise ValueError(f"lockstep.ndimage: output has shape {output.shape}, but the input has {value.shape}")
    return _core._deliver(value, output)


def _radii(radius: Any) -> list[int]:
    """C++ takes a negative radius for None."""
    radii = list(radius) if numpy.iterable(radius) else [radius]
    if any(each is not None and each < 0 for each in radii):
        raise ValueError(f"lockstep.ndimage: the radius is {radius}, but cannot be negative")
    return [-1 if each is None else each for each in radii]


def _size(size: OneOrMore[int] | None, footprint: ArrayLike | None) -> OneOrMore[int]:
    if size is None and footprint is None:
        raise ValueError("lockstep.ndimage: the filter needs a size or a footprint")
    if size is not None and footprint is not None:
        warnings.warn("lockstep.ndimage: the size is ignored, because there is a footprint", stacklevel=3)
    return 1 if size is None else size


def correlate(
    input: ArrayLike,
    weights: ArrayLike,
    output: Output = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    origin: OneOrMore[int] = 0,
    *,
    axes: Axes = None,
) -> ndarray:
    """The sum of each neighbourhood times the weights, which are conjugated."""
    return _into(output, _filters(output, mode, cval, origin, axes).correlate(input, weights))


def convolve(
    input: ArrayLike,
    weights: ArrayLike,
    output: Output = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    origin: OneOrMore[int] = 0,
    *,
    axes: Axes = None,
) -> ndarray:
    """The sum of each neighbourhood times the reversed weights."""
    return _into(output, _filters(output, mode, cval, origin, axes).convolve(input, weights))


def correlate1d(
    input: ArrayLike,
    weights: ArrayLike,
    axis: int = -1,
    output: Output = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    origin: int = 0,
) -> ndarray:
    """`correlate` along one axis."""
    return _into(output, _filters(output, mode, cval, origin, None).correlate1d(input, weights, axis))


def convolve1d(
    input: ArrayLike,
    weights: ArrayLike,
    axis: int = -1,
    output: Output = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    origin: int = 0,
) -> ndarray:
    """`convolve` along one axis."""
    return _into(output, _filters(output, mode, cval, origin, None).convolve1d(input, weights, axis))


def gaussian_filter(
    input: ArrayLike,
    sigma: OneOrMore[float],
    order: OneOrMore[int] = 0,
    output: Output = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    truncate: float = 4.0,
    *,
    radius: OneOrMore[int | None] = None,
    axes: Axes = None,
) -> ndarray:
    """Convolves with a Gaussian, or its derivative of some order, out to `radius` or else `truncate` deviations."""
    return _into(
        output, _filters(output, mode, cval, 0, axes).gaussian_filter(input, sigma, order, truncate, _radii(radius))
    )


def gaussian_filter1d(
    input: ArrayLike,
    sigma: float,
    axis: int = -1,
    order: int = 0,
    output: Output = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    truncate: float = 4.0,
    *,
    radius: int | None = None,
) -> ndarray:
    """`gaussian_filter` along one axis."""
    return gaussian_filter(input, sigma, order, output, mode, cval, truncate, radius=radius, axes=axis)


def gaussian_laplace(
    input: ArrayLike,
    sigma: OneOrMore[float],
    output: Output = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    *,
    axes: Axes = None,
    truncate: float = 4.0,
    radius: OneOrMore[int | None] = None,
) -> ndarray:
    """The sum of the second derivatives of the smoothed input."""
    return _into(output, _filters(output, mode, cval, 0, axes).gaussian_laplace(input, sigma, truncate, _radii(radius)))


def gaussian_gradient_magnitude(
    input: ArrayLike,
    sigma: OneOrMore[float],
    output: Output = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    *,
    axes: Axes = None,
    truncate: float = 4.0,
    radius: OneOrMore[int | None] = None,
) -> ndarray:
    """The length of the gradient of the smoothed input."""
    return _into(
        output,
        _filters(output, mode, cval, 0, axes).gaussian_gradient_magnitude(input, sigma, truncate, _radii(radius)),
    )


def uniform_filter(
    input: ArrayLike,
    size: OneOrMore[int] = 3,
    output: Output = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    origin: OneOrMore[int] = 0,
    *,
    axes: Axes = None,
) -> ndarray:
    """The mean over a box."""
    return _into(output, _filters(output, mode, cval, origin, axes).uniform_filter(input, size))


def uniform_filter1d(
    input: ArrayLike,
    size: int,
    axis: int = -1,
    output: Output = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    origin: int = 0,
) -> ndarray:
    """`uniform_filter` along one axis."""
    return uniform_filter(input, size, output, mode, cval, origin, axes=axis)


def sobel(
    input: ArrayLike, axis: int = -1, output: Output = None, mode: Modes = "reflect", cval: float = 0.0
) -> ndarray:
    """The central difference along an axis, smoothed with 1 2 1 along the others."""
    return _into(output, _filters(output, mode, cval, 0, None).sobel(input, axis))


def prewitt(
    input: ArrayLike, axis: int = -1, output: Output = None, mode: Modes = "reflect", cval: float = 0.0
) -> ndarray:
    """The central difference along an axis, smoothed with 1 1 1 along the others."""
    return _into(output, _filters(output, mode, cval, 0, None).prewitt(input, axis))


def laplace(
    input: ArrayLike, output: Output = None, mode: Modes = "reflect", cval: float = 0.0, *, axes: Axes = None
) -> ndarray:
    """The sum of the second differences."""
    return _into(output, _filters(output, mode, cval, 0, axes).laplace(input))


def minimum_filter(
    input: ArrayLike,
    size: OneOrMore[int] | None = None,
    footprint: ArrayLike | None = None,
    output: Output = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    origin: OneOrMore[int] = 0,
    *,
    axes: Axes = None,
) -> ndarray:
    """The least neighbour. A NaN among them gives NaN."""
    return _into(
        output, _filters(output, mode, cval, origin, axes).minimum_filter(input, _size(size, footprint), footprint)
    )


def minimum_filter1d(
    input: ArrayLike,
    size: int,
    axis: int = -1,
    output: Output = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    origin: int = 0,
) -> ndarray:
    """`minimum_filter` along one axis."""
    return minimum_filter(input, size, None, output, mode, cval, origin, axes=axis)


def maximum_filter(
    input: ArrayLike,
    size: OneOrMore[int] | None = None,
    footprint: ArrayLike | None = None,
    output: Output = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    origin: OneOrMore[int] = 0,
    *,
    axes: Axes = None,
) -> ndarray:
    """The greatest neighbour. A NaN among them gives NaN."""
    return _into(
        output, _filters(output, mode, cval, origin, axes).maximum_filter(input, _size(size, footprint), footprint)
    )


def maximum_filter1d(
    input: ArrayLike,
    size: int,
    axis: int = -1,
    output: Output = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    origin: int = 0,
) -> ndarray:
    """`maximum_filter` along one axis."""
    return maximum_filter(input, size, None, output, mode, cval, origin, axes=axis)


def median_filter(
    input: ArrayLike,
    size: OneOrMore[int] | None = None,
    footprint: ArrayLike | None = None,
    output: Output = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    origin: OneOrMore[int] = 0,
    *,
    axes: Axes = None,
) -> ndarray:
    """The middle neighbour, or the upper of two. A NaN among them gives NaN."""
    return _into(
        output, _filters(output, mode, cval, origin, axes).median_filter(input, _size(size, footprint), footprint)
    )


def rank_filter(
    input: ArrayLike,
    rank: int,
    size: OneOrMore[int] | None = None,
    footprint: ArrayLike | None = None,
    output: Output = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    origin: OneOrMore[int] = 0,
    *,
    axes: Axes = None,
) -> ndarray:
    """The neighbour of this rank: 0 is the least, and -1 the greatest. A NaN among them gives NaN."""
    return _into(
        output, _filters(output, mode, cval, origin, axes).rank_filter(input, rank, _size(size, footprint), footprint)
    )


def percentile_filter(
    input: ArrayLike,
    percentile: float,
    size: OneOrMore[int] | None = None,
    footprint: ArrayLike | None = None,
    output: Output = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    origin: OneOrMore[int] = 0,
    *,
    axes: Axes = None,
) -> ndarray:
    """The neighbour at this percentile. A NaN among them gives NaN."""
    return _into(
        output,
        _filters(output, mode, cval, origin, axes).percentile_filter(
            input, percentile, _size(size, footprint), footprint
        ),
    )


if not TYPE_CHECKING:
    __getattr__ = missing_attribute(__name__)
