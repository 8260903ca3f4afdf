"""NumPy's keywords for medians and quantiles."""

from __future__ import annotations

from .. import _core
from .._core import ndarray
from .._support.missing import require_among
from .._support.typing import ArrayLike, ShapeLike
from .keywords import widened


def _method(call: str, name: str) -> _core._QuantileMethod:
    require_among(call, "method", name, _core._QuantileMethod.__members__)
    return _core._QuantileMethod[name]


def median(
    a: ArrayLike,
    axis: ShapeLike | None = None,
    out: ndarray | None = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> ndarray:
    """The middle element, or the mean of the two. A NaN gives NaN. `a` is never overwritten."""
    return _core._deliver(_core._median(widened(a, out), axis, bool(keepdims)), out)


def nanmedian(
    a: ArrayLike,
    axis: ShapeLike | None = None,
    out: ndarray | None = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> ndarray:
    """The median of the elements that are not NaN."""
    return _core._deliver(_core._nanmedian(widened(a, out), axis, bool(keepdims)), out)


def quantile(
    a: ArrayLike,
    q: ArrayLike,
    axis: ShapeLike | None = None,
    out: ndarray | None = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: ArrayLike | None = None,
) -> ndarray:
    """The values below which the shares `q`, from 0 to 1, of the elements lie. The axes of `q` come first."""
    return _core._deliver(
        _core._quantile(widened(a, out), q, axis, bool(keepdims), _method("quantile", method), weights), out
    )


def nanquantile(
    a: ArrayLike,
    q: ArrayLike,
    axis: ShapeLike | None = None,
    out: ndarray | None = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: ArrayLike | None = None,
) -> ndarray:
    """The quantiles of the elements that are not NaN."""
    return _core._deliver(
        _core._nanquantile(widened(a, out), q, axis, bool(keepdims), _method("nanquantile", method), weights), out
    )


def percentile(
    a: ArrayLike,
    q: ArrayLike,
    axis: ShapeLike | None = None,
    out: ndarray | None = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: ArrayLike | None = None,
) -> ndarray:
    """`quantile`, with `q` from 0 to 100."""
    return _core._deliver(
        _core._percentile(widened(a, out), q, axis, bool(keepdims), _method("percentile", method), weights), out
    )


def nanpercentile(
    a: ArrayLike,
    q: ArrayLike,
    axis: ShapeLike | None = None,
    out: ndarray | None = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: ArrayLike | None = None,
) -> ndarray:
    """The percentiles of the elements that are not NaN."""
    return _core._deliver(
        _core._nanpercentile(widened(a, out), q, axis, bool(keepdims), _method("nanpercentile", method), weights), out
    )
