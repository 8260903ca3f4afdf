"""New arrays, and conversions."""

from __future__ import annotations

import operator
from typing import Any, SupportsIndex

import numpy

from .. import _core
from .._core import _Order, ndarray
from .._support.typing import ArrayLike, DeviceLike, DTypeLike, HostArray, ScalarLike, ShapeLike

_ORDERS = {"C": _Order.C, "F": _Order.F, "K": _Order.K}
_WEAK_TYPES = frozenset({bool, int, float, complex})


def order_for(order: str | None, model: ndarray | None = None, default: str = "C") -> _Order:
    """NumPy's `order=`. "A" is Fortran's if the model is in that order alone."""
    if type(order) is str and order in _ORDERS:
        return _ORDERS[order]
    letter = default if order is None else order.upper() if isinstance(order, str) else None
    if letter == "A":
        is_fortran = model is not None and _core._contiguity(model) == (False, True)
        return _Order.F if is_fortran else _Order.C
    if letter not in _ORDERS:
        raise ValueError(f"order must be 'C', 'F', 'A' or 'K', not {order!r}")
    return _ORDERS[letter]


def is_fortran_order(order: str | None, model: ndarray | None = None) -> bool:
    """Whether NumPy's `order=` asks for the first axis to be the fastest."""
    return order_for(order, model) is _Order.F


def _lies_in(order: str | None, a: ndarray) -> bool:
    """Whether `a` will do without a copy. Any array does for "A" and "K"."""
    letter = (order or "K").upper()
    return letter in "AK" or _core._contiguity(a)[letter == "F"]


def _require_no_subclass(call: str, value: object) -> None:
    """For `subok=True`, which asks to keep a subclass such as `numpy.matrix`, whose operators mean something else."""
    if isinstance(value, numpy.ndarray) and value.__array_priority__ > 0:
        raise TypeError(f"lockstep.{call}: the result cannot stay a {type(value).__name__}; use lockstep.asarray")


def asarray(
    a: Any,
    dtype: DTypeLike | None = None,
    order: str | None = None,
    *,
    device: DeviceLike | None = None,
    copy: bool | None = None,
    blocking: bool = True,
) -> ndarray:
    """`a` as an array: itself where that will do. Host data has been copied when this returns, whatever `blocking`."""
    is_array = type(a) is ndarray and not a._is_scalar
    if is_array and dtype is None and order is None and device is None and not copy:
        return a  # type: ignore[no-any-return]
    if is_array and (dtype is None or a.dtype == dtype) and (device is None or a.device == device):
        made: ndarray = a
    else:
        made = _core._asarray(a, dtype, device)
    must_copy = bool(copy) and made is a
    if must_copy or order is not None:
        is_converted = is_array and made is not a
        wanted = order_for(order, a if is_array else made, "K")
        if must_copy or not _lies_in(wanted.name if is_converted else order, made):
            made = _core._copy(made, wanted)
    if copy is False and made is not a:
        raise ValueError("lockstep: this array needs a copy; pass copy=None, or share host memory with from_dlpack")
    return made


def asanyarray(
    a: Any,
    dtype: DTypeLike | None = None,
    order: str | None = None,
    *,
    device: DeviceLike | None = None,
    copy: bool | None = None,
    blocking: bool = True,
) -> ndarray:
    """`asarray`. Lockstep has no subclasses, so one that NumPy would keep for its operators is refused."""
    if type(a) is not ndarray:
        _require_no_subclass("asanyarray", a)
    return asarray(a, dtype, order, device=device, copy=copy)


def array(
    obj: Any,
    dtype: DTypeLike | None = None,
    copy: bool | None = True,
    order: str | None = "K",
    subok: bool = False,
    ndmin: int = 0,
    *,
    device: DeviceLike | None = None,
    blocking: bool = True,
) -> ndarray:
    """A new array with the elements of `obj`. With `copy=None` it copies only where it must."""
    if subok:
        _require_no_subclass("array", obj)
    made = asarray(obj, dtype, order, device=device, copy=copy)
    return made[(None,) * (ndmin - made.ndim)] if ndmin > made.ndim else made


def asnumpy(a: Any, stream: object = None, order: str = "C", out: HostArray | None = None) -> HostArray:
    """A NumPy array with the elements of `a`. Waits for them."""
    if isinstance(a, ndarray):
        return a.get(stream, order, out)
    _core._require_bare_numbers(a)
    if out is None:
        return numpy.asarray(a, order=order)  # type: ignore[call-overload,no-any-return]
    out[...] = a
    return out


def copy(a: ArrayLike, order: str = "K") -> ndarray:
    """New elements, by default in the same order in memory."""
    if type(a) is ndarray and not a._is_scalar and order in ("C", "K"):
        return _core._copy(a, _ORDERS[order])
    return asarray(a, order=order, copy=True)


def astype(x: ArrayLike, dtype: DTypeLike, /, *, copy: bool = True, device: DeviceLike | None = None) -> ndarray:
    """The elements as another type. A float that does not fit an integer type saturates, and NaN gives 0."""
    if isinstance(x, ndarray) and device is None and (x._is_scalar or (copy and x.ndim > 0)):
        return _core._astype(x, numpy.dtype(dtype))
    return asarray(asarray(x), numpy.dtype(dtype), device=device, copy=copy or None)


def full(
    shape: ShapeLike,
    fill_value: ArrayLike,
    dtype: DTypeLike | None = None,
    order: str = "C",
    *,
    device: DeviceLike | None = None,
) -> ndarray:
    """An array whose elements are all `fill_value`, which is broadcast."""
    if type(fill_value) not in _WEAK_TYPES:
        fill_value = asarray(fill_value, device=device)
        device = fill_value.device
    made = _core._full(shape, fill_value, dtype, device)
    return _core._copy(made, _Order.F) if order != "C" and is_fortran_order(order) else made


def zeros(
    shape: ShapeLike, dtype: DTypeLike | None = None, order: str = "C", *, device: DeviceLike | None = None
) -> ndarray:
    """An array of zeros; float64 unless a type is given."""
    return full(shape, 0.0, dtype, order, device=device)


def ones(
    shape: ShapeLike, dtype: DTypeLike | None = None, order: str = "C", *, device: DeviceLike | None = None
) -> ndarray:
    """An array of ones; float64 unless a type is given."""
    return full(shape, 1.0, dtype, order, device=device)


def empty(
    shape: ShapeLike, dtype: DTypeLike | None = None, order: str = "C", *, device: DeviceLike | None = None
) -> ndarray:
    """An array to be filled. It reads as zeros, and costs nothing where it is overwritten whole."""
    return full(shape, 0.0, dtype, order, device=device)


def full_like(
    a: ArrayLike,
    fill_value: ArrayLike,
    dtype: DTypeLike | None = None,
    order: str = "K",
    subok: bool | None = None,
    shape: ShapeLike | None = None,
    *,
    device: DeviceLike | None = None,
) -> ndarray:
    """`full` with the shape, type, device and order in memory of `a`."""
    if type(a) is ndarray and order == "K" and type(fill_value) in _WEAK_TYPES:
        return _core._full_like(a, fill_value, dtype, shape, device)
    if subok:
        _require_no_subclass("full_like", a)
    model = a if isinstance(a, ndarray) else asarray(a)
    device = model.device if device is None else device
    value = fill_value if is_weak(fill_value) else asarray(fill_value, device=device)
    wanted = order_for(order, model, "K")
    if wanted is _Order.K:
        return _core._full_like(model, value, dtype, shape, device)
    shape, dtype = model.shape if shape is None else shape, model.dtype if dtype is None else dtype
    return full(shape, value, dtype, wanted.name, device=device)


def zeros_like(
    a: ArrayLike,
    dtype: DTypeLike | None = None,
    order: str = "K",
    subok: bool | None = None,
    shape: ShapeLike | None = None,
    *,
    device: DeviceLike | None = None,
) -> ndarray:
    """Zeros with the shape, type, device and order in memory of `a`."""
    return full_like(a, 0, dtype, order, subok, shape, device=device)


def ones_like(
    a: ArrayLike,
    dtype: DTypeLike | None = None,
    order: str = "K",
    subok: bool | None = None,
    shape: ShapeLike | None = None,
    *,
    device: DeviceLike | None = None,
) -> ndarray:
    """Ones with the shape, type, device and order in memory of `a`."""
    return full_like(a, 1, dtype, order, subok, shape, device=device)


empty_like = zeros_like


def arange(
    start: ScalarLike | None = None,
    stop: ScalarLike | None = None,
    step: ScalarLike | None = 1,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike | None = None,
) -> ndarray:
    """From `start` up to, but without, `stop`; with one argument, from 0 up to it."""
    if stop is None:
        start, stop = 0, start
    if stop is None:
        raise TypeError("lockstep.arange: it needs the number at which to stop")
    return _core._arange(0 if start is None else start, stop, 1 if step is None else step, dtype, device)


def linspace(
    start: Any,
    stop: Any,
    num: SupportsIndex = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: DTypeLike | None = None,
    axis: int = 0,
    *,
    device: DeviceLike | None = None,
) -> Any:
    """`num` evenly spaced numbers; with `retstep`, also their spacing. The ends may be arrays."""
    count = operator.index(num)
    steps = count - 1 if endpoint else count
    if type(start) in (int, float) and type(stop) in (int, float):
        made = _core._linspace(start, stop, count, float if dtype is None else dtype, bool(endpoint), device)
        return (made, (stop - start) / steps if steps > 0 else numpy.nan) if retstep else made

    if count < 0:
        raise ValueError(f"lockstep.linspace: the count is {count}, but cannot be negative")
    # The difference of two integers could wrap.
    start, stop = (end * 1.0 if is_weak(end) else _core.multiply(1.0, end) for end in (start, stop))
    distance = asarray(_core.subtract(stop, start), order="C", device=device)
    step = distance / steps if steps > 0 else distance * numpy.nan
    places = arange(count, dtype=distance.real.dtype, device=distance.device).reshape((-1,) + (1,) * distance.ndim)
    made = places * (step if steps > 0 else distance) + start
    if endpoint and count > 1:
        made[-1] = stop
    if dtype is not None:
        made = astype(_core.floor(made) if numpy.issubdtype(dtype, numpy.integer) else made, dtype)
    made = _core.moveaxis(made, 0, axis) if axis else made
    return (made, step) if retstep else made


def is_weak(value: object) -> bool:
    """Whether it is one of Python's own numbers, which take the type of the array that they meet."""
    return type(value) in _WEAK_TYPES
