"""Numba's names for making and moving arrays. Each device array is an ordinary Lockstep array."""

from __future__ import annotations

import contextlib
import operator
from collections.abc import Callable
from typing import Any, TypeVar

import numpy

from .._core import ndarray
from .._interop import view_of_cuda_array
from .._numpy.creation import array, asarray, empty
from .._support.extend import method
from .._support.missing import require_among
from .._support.typing import DTypeLike, HostArray, ShapeLike
from ..lib.stride_tricks import as_strided

_Array = TypeVar("_Array", ndarray, HostArray)


def to_device(obj: Any, stream: object = 0, copy: bool = True, to: ndarray | None = None) -> ndarray:
    """A copy on the default device with the same memory order, or one in `to`. A device array is not copied.

    With `copy=False`, only the shape, the type and the order are taken.
    """
    if to is not None:
        if copy:
            copy_to_device(to, obj)
        return to
    if is_cuda_array(obj):
        return asarray(obj) if isinstance(obj, ndarray) else as_cuda_array(obj)
    return array(obj) if copy else device_array_like(numpy.asanyarray(obj))


def _strided(
    shape: ShapeLike, dtype: DTypeLike, strides: ShapeLike, allocate: Callable[..., _Array], view: Callable[..., _Array]
) -> _Array:
    """A view of new memory."""
    extents, steps = (tuple(map(operator.index, numpy.array(each, ndmin=1))) for each in (shape, strides))
    itemsize = numpy.dtype(dtype).itemsize
    if len(steps) != len(extents) or any(step < 0 or step % itemsize for step in steps):
        raise ValueError(
            f"strides {steps} must be a multiple of {itemsize} bytes, not negative, for each axis of {extents}"
        )
    last = sum(max(extent - 1, 0) * step for extent, step in zip(extents, steps, strict=True))
    return view(allocate(last // itemsize + 1, dtype), extents, steps)


def _outermost_first(ary: Any) -> list[int]:
    """Its axes, in the order in which they lie in memory."""
    axes, strides = range(len(ary.shape)), getattr(ary, "strides", None)
    is_fortran = isinstance(ary, ndarray | numpy.ndarray) and ary.flags.f_contiguous and not ary.flags.c_contiguous
    if is_fortran:
        return list(reversed(axes))
    return sorted(axes, key=lambda axis: -abs(strides[axis])) if strides and all(strides) else list(axes)


def _in_order_of(ary: Any, make: Callable[[list[int]], _Array]) -> _Array:
    """`make` is given those axes, and makes an array that has them in C order."""
    axes = _outermost_first(ary)
    made = make(axes)
    return made if axes == sorted(axes) else made.transpose([axes.index(axis) for axis in range(len(axes))])


def device_array(
    shape: ShapeLike,
    dtype: DTypeLike = numpy.float64,
    strides: ShapeLike | None = None,
    order: str = "C",
    stream: object = 0,
) -> ndarray:
    """As `lockstep.empty`. `strides`, in bytes, go before `order`."""
    require_among("cuda.device_array", "order", order, ("C", "F"))
    return _strided(shape, dtype, strides, empty, as_strided) if strides else empty(shape, dtype, order)


def device_array_like(ary: Any, stream: object = 0) -> ndarray:
    """A new array on the default device, with the shape, the type and the memory order of this one."""
    return _in_order_of(ary, lambda axes: empty([ary.shape[axis] for axis in axes], ary.dtype))


def pinned_array(
    shape: ShapeLike, dtype: DTypeLike = numpy.float64, strides: ShapeLike | None = None, order: Any = "C"
) -> HostArray:
    """A plain NumPy array: copies pass through pinned memory of Lockstep's own."""
    if isinstance(strides, str):
        raise TypeError(f"the third argument is strides, as in Numba; write order={strides!r}")
    if strides:
        return _strided(shape, dtype, strides, numpy.empty, numpy.lib.stride_tricks.as_strided)
    return numpy.empty(shape, dtype, order)


def mapped_array(
    shape: ShapeLike,
    dtype: DTypeLike = numpy.float64,
    strides: ShapeLike | None = None,
    order: str = "C",
    stream: object = 0,
    portable: bool = False,
    wc: bool = False,
) -> HostArray:
    """As `pinned_array`. A launch copies it, and copies back what the kernel wrote."""
    return pinned_array(shape, dtype, strides, order)


def managed_array(
    shape: ShapeLike,
    dtype: DTypeLike = numpy.float64,
    strides: ShapeLike | None = None,
    order: str = "C",
    stream: object = 0,
    attach_global: bool = True,
) -> HostArray:
    """As `mapped_array`."""
    return pinned_array(shape, dtype, strides, order)


def pinned_array_like(ary: Any) -> HostArray:
    """As `pinned_array`, with the shape, the type and the memory order of this one."""
    return _in_order_of(ary, lambda axes: pinned_array([ary.shape[axis] for axis in axes], ary.dtype))


def mapped_array_like(ary: Any, stream: object = 0, portable: bool = False, wc: bool = False) -> HostArray:
    """As `pinned_array_like`."""
    return pinned_array_like(ary)


def pinned(*arylist: HostArray) -> contextlib.AbstractContextManager[None]:
    """Changes nothing, for the same reason."""
    return contextlib.nullcontext()


def is_cuda_array(obj: object) -> bool:
    """Whether it is Lockstep's, or another library's on a GPU."""
    return isinstance(obj, ndarray) or hasattr(obj, "__cuda_array_interface__")


def as_cuda_array(obj: Any, sync: bool = True) -> ndarray:
    """Another library's array, without a copy."""
    return view_of_cuda_array(obj)


@method
def copy_to_host(self: ndarray, ary: HostArray | None = None, stream: object = 0) -> HostArray:
    """As `get`, but a new array has the memory order of this one."""
    if ary is not None:
        return self.get(out=ary)
    return _in_order_of(self, lambda axes: self.transpose(axes).get())


@method
def copy_to_device(self: ndarray, ary: Any, stream: object = 0) -> None:
    """Overwrites the elements with those of an array of the same shape and type."""
    if (ary.shape, ary.dtype) != (self.shape, self.dtype):
        raise ValueError(f"copy_to_device: it needs {self.dtype} of shape {self.shape}, not {ary.dtype} of {ary.shape}")
    self[...] = ary
