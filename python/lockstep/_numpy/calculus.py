"""NumPy's keywords for derivatives, integrals and the cross product."""

from __future__ import annotations

from typing import Any

from numpy.lib.array_utils import normalize_axis_tuple

from .. import _core
from .._core import ndarray
from .._support.typing import ArrayLike, ShapeLike
from .creation import asarray


def gradient(f: ArrayLike, *varargs: ArrayLike, axis: ShapeLike | None = None, edge_order: int = 1) -> Any:
    """The derivative along each axis. `varargs` are the distances between samples, or their coordinates."""
    given = asarray(f)
    axes = range(given.ndim) if axis is None else normalize_axis_tuple(axis, given.ndim)  # type: ignore[arg-type]
    spacings = varargs or (1.0,)
    if len(spacings) == 1 and getattr(spacings[0], "ndim", 0) == 0 and not isinstance(spacings[0], list | tuple):
        spacings *= len(axes)
    if len(spacings) != len(axes):
        raise TypeError(f"lockstep.gradient: {len(varargs)} spacings do not fit {len(axes)} axes")
    slopes = tuple(_core._gradient(given, k, each, edge_order) for k, each in zip(axes, spacings, strict=True))
    return slopes[0] if len(slopes) == 1 else slopes


def trapezoid(y: ArrayLike, x: ArrayLike | None = None, dx: ArrayLike = 1.0, axis: int = -1) -> ndarray:
    """The integral by the trapezoidal rule, over the coordinates `x` or in steps of `dx`."""
    return _core._trapezoid(y, x, dx, axis)


trapz = trapezoid


def cross(
    a: ArrayLike, b: ArrayLike, axisa: int = -1, axisb: int = -1, axisc: int = -1, axis: int | None = None
) -> ndarray:
    """The cross product of vectors of 3 components, or of 2 and a zero. `axis` stands for all three axes."""
    if axis is not None:
        axisa = axisb = axisc = axis
    first, second = _core._as_arrays([a, b])
    first, second = _core.moveaxis(first, axisa, -1), _core.moveaxis(second, axisb, -1)
    product = _core._cross(first, second, -1)
    return product if first.shape[-1] == second.shape[-1] == 2 else _core.moveaxis(product, -1, axisc)
