"""Views whose elements may overlap. Unlike NumPy's, they cannot leave their memory, or be written where they overlap."""

from __future__ import annotations

from collections.abc import Sequence

from .. import _core
from .._core import ndarray
from .._numpy.creation import asarray
from .._support.missing import not_supported
from .._support.typing import ArrayLike, ShapeLike

__all__ = ["as_strided", "sliding_window_view"]


def as_strided(
    x: ArrayLike,
    shape: ShapeLike | None = None,
    strides: Sequence[int] | None = None,
    subok: bool = False,
    writeable: bool = True,
) -> ndarray:
    """A view with this shape and these strides, in bytes."""
    given = asarray(x)
    if strides is None:
        strides = given.strides if shape is None else _core._full(shape, 0, given.dtype, given.device).strides
    if any(each % given.itemsize for each in strides):
        raise ValueError(f"lockstep.as_strided: strides {strides} are not all multiples of {given.itemsize} bytes")
    made = _core._as_strided(
        given, given.shape if shape is None else shape, [each // given.itemsize for each in strides]
    )
    return made if writeable else _core._broadcast_to(made, made.shape)


def sliding_window_view(
    x: ArrayLike,
    window_shape: ShapeLike,
    axis: ShapeLike | None = None,
    *,
    subok: bool = False,
    writeable: bool = False,
) -> ndarray:
    """Every window of this shape along these axes, as new last axes."""
    if writeable:
        not_supported("sliding_window_view", "writeable=True")
    return _core._sliding_window_view(x, window_shape, axis)
