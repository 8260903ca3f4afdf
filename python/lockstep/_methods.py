"""The attributes and methods of ndarray that need not be quick.

Pickles name this module, so it keeps its path.
"""

from __future__ import annotations

import types
from collections.abc import Iterator
from typing import Any

import numpy

from . import _core, _loops
from ._core import _Order, ndarray
from ._indexing import flatiter
from ._numpy import creation, elementwise, indexing, products, reductions, scans, sorting, views
from ._numpy.keywords import require_cast
from ._support.extend import attribute, method
from ._support.signatures import with_signature
from ._support.typing import ArrayLike, DeviceLike, DTypeLike, HostArray

_core._hooks.empty = creation.empty

# Each is a method too, with the array as its first argument.
_PYTHON_FUNCTIONS = (
    _loops.repeat, elementwise.clip, indexing.put, indexing.take, products.dot, products.trace, reductions.all,
    reductions.any, reductions.argmax, reductions.argmin, reductions.max, reductions.mean, reductions.min,
    reductions.prod, reductions.ptp, reductions.std, reductions.sum, reductions.var, scans.cumprod, scans.cumsum,
    sorting.argpartition, sorting.argsort, sorting.searchsorted, views.ravel,
)  # fmt: skip
_NATIVE_FUNCTIONS = (_core.choose, _core.diagonal, _core.nonzero, _core.round, _core.swapaxes)

for _function in _PYTHON_FUNCTIONS:
    setattr(ndarray, _function.__name__, _function)
for _native in map(with_signature, _NATIVE_FUNCTIONS):
    setattr(ndarray, _native.__name__, _core._as_method(_native))


class Flags:
    """`a.flags`, whose entries are also read as `a.flags["C_CONTIGUOUS"]`."""

    c_contiguous: bool
    contiguous: bool
    f_contiguous: bool
    forc: bool
    owndata: bool
    writeable: bool

    def __init__(self, a: ndarray) -> None:
        in_c, in_fortran = _core._contiguity(a)
        vars(self).update(c_contiguous=in_c, contiguous=in_c, f_contiguous=in_fortran, forc=in_c or in_fortran)
        vars(self).update(owndata=a.base is None, writeable=_core._is_writable(a) and not a._is_scalar)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"the flag {name} cannot be set; lockstep.broadcast_to gives a read-only view")

    def __getitem__(self, name: str) -> bool:
        try:
            return bool(getattr(self, {"C": "c_contiguous", "F": "f_contiguous"}.get(name, name.lower())))
        except AttributeError:
            raise KeyError(name) from None

    def __repr__(self) -> str:
        return "\n".join(
            f"  {name} : {self[name]}" for name in ("C_CONTIGUOUS", "F_CONTIGUOUS", "OWNDATA", "WRITEABLE")
        )


@attribute
def flags(self: ndarray) -> Any:
    """Whether the elements are contiguous, its own, and writable."""
    return Flags(self)


@attribute
def base(self: ndarray) -> ndarray | None:
    """The array of which this is a view, or None."""
    return None if self._is_scalar else _core._base(self)


@attribute
def itemsize(self: ndarray) -> int:
    """The bytes of one element."""
    return self.dtype.itemsize


@attribute
def nbytes(self: ndarray) -> int:
    """The bytes of all elements."""
    return self.size * self.dtype.itemsize


@attribute
def strides(self: ndarray) -> tuple[int, ...]:
    """The bytes between neighbours along each axis."""
    steps, shape = _core._strides(self), self.shape
    if 1 in shape and self.size > 0:
        # An axis of one element has no neighbours. It gets the stride that it would have if it were longer.
        span = 1
        for axis in range(self.ndim) if creation.is_fortran_order("A", self) else reversed(range(self.ndim)):
            if shape[axis] == 1:
                steps[axis] = span
            span = abs(steps[axis]) * shape[axis] or span
    return tuple(each * self.dtype.itemsize for each in steps)


@attribute
def mT(self: ndarray) -> ndarray:
    """A view with the last two axes swapped."""
    return _core.matrix_transpose(self)


def _get_flat(self: ndarray) -> Any:
    """The elements in C order, to iterate over, to index and to write."""
    return flatiter(self)


def _set_flat(self: ndarray, value: ArrayLike) -> None:
    flatiter(self)[:] = value


setattr(ndarray, "flat", property(_get_flat, _set_flat))  # noqa: B010


@method
def get(
    self: ndarray, stream: object = None, order: str = "C", out: HostArray | None = None, blocking: bool = True
) -> HostArray:
    """A NumPy copy of the elements, which is complete when this returns, whatever `stream` and `blocking`."""
    host = _core._download(self, _Order.C if order == "C" else creation.order_for(order, self))
    if out is None:
        return host
    _require_alike("get", self, out)
    out[...] = host
    return out


@method
def set_(self: ndarray, arr: HostArray, stream: object = None) -> None:
    """Overwrites the elements with those of a NumPy array of the same shape and type."""
    _require_alike("set", self, arr)
    self[...] = arr


def _require_alike(call: str, a: ndarray, host: HostArray) -> None:
    if not isinstance(host, numpy.ndarray) or host.dtype != a.dtype:
        raise TypeError(f"ndarray.{call}: it needs a NumPy array of {a.dtype}")
    if host.shape != a.shape:
        raise ValueError(f"ndarray.{call}: it needs a NumPy array of shape {a.shape}, not {host.shape}")


@method
def item(self: ndarray, *index: Any) -> Any:
    """The only element, or the one at a flat or a full index, as a Python number. Waits for it."""
    if len(index) == 1 and not isinstance(index[0], tuple):
        return _core._item(self.reshape(-1)[index[0]])
    return _core._item(self[index[0] if len(index) == 1 else index] if index else self)


@method
def tolist(self: ndarray) -> Any:
    """The elements as nested lists of Python numbers."""
    return self.get().tolist()


@method
def tobytes(self: ndarray, order: Any = "C") -> bytes:
    """The elements' bytes."""
    return self.get(order="F" if creation.is_fortran_order(order, self) else "C").tobytes("A")


@method
def astype(
    self: ndarray, dtype: DTypeLike, order: str = "K", casting: str = "unsafe", subok: bool = True, copy: bool = True
) -> ndarray:
    """The elements as another type. A float that does not fit an integer type saturates, and NaN gives 0."""
    if casting != "unsafe":
        require_cast("astype", self.dtype, dtype, casting)
    if order == "K" or self._is_scalar:
        return creation.astype(self, dtype, copy=copy)
    return creation.asarray(self, numpy.dtype(dtype), order, copy=copy or None)


@method
def to_device(self: ndarray, device: DeviceLike, /, *, stream: object = None) -> ndarray:
    """The array itself if it is there already, and otherwise a copy."""
    if stream is not None:
        raise ValueError("ndarray.to_device: arrays compute in one queue of each device; pass stream=None")
    return self if self.device == device else creation.asarray(self, device=device)


@method
def reshape(self: ndarray, *shape: Any, order: str = "C", copy: bool | None = None) -> ndarray:
    """The elements under another shape: a view where one is possible. One extent may be -1."""
    return views.reshape(self, shape[0] if len(shape) == 1 else shape, order, copy=copy)


@method
def transpose(self: ndarray, *axes: Any) -> ndarray:
    """A view with the axes in this order; by default, reversed."""
    made = _core._transpose(self, axes[0] if len(axes) == 1 else axes or None)
    return self if self._is_scalar else made


@method
def squeeze(self: ndarray, axis: Any = None) -> ndarray:
    """A view without these axes of extent 1; by default, without all such."""
    made = _core.squeeze(self, axis)
    return self if self._is_scalar else made


@method
def copy_(self: ndarray, order: str = "C") -> ndarray:
    """New elements. The copy of a scalar is a scalar."""
    return +self if self._is_scalar else creation.copy(self, order)


@method
def flatten(self: ndarray, order: str = "C") -> ndarray:
    """A copy of the elements along one axis."""
    return _core._copy(views.ravel(self, order))


@method
def fill(self: ndarray, value: ArrayLike) -> None:
    """Sets every element."""
    self[...] = value


@method
def conj(self: ndarray) -> ndarray:
    """The complex conjugate."""
    return _core.conjugate(self) if self.dtype.kind == "c" else self


setattr(ndarray, "conjugate", conj)  # noqa: B010


@method
def compress(self: ndarray, condition: ArrayLike, axis: int | None = None, out: ndarray | None = None) -> ndarray:
    """The slices along the axis for which the condition holds."""
    return _core._deliver(sorting.compress(condition, self, axis), out)


@method
def sort(self: ndarray, axis: int = -1, **keywords: Any) -> None:
    """Sorts in place."""
    self[...] = sorting.sort(self, axis=axis, **keywords)


@method
def partition(self: ndarray, kth: Any, axis: int = -1) -> None:
    """Partitions in place."""
    self[...] = sorting.partition(self, kth, axis=axis)


@method
def __iter__(self: ndarray) -> Iterator[ndarray]:
    return map(self.__getitem__, range(len(self)))


@method
def __reversed__(self: ndarray) -> Iterator[ndarray]:
    return iter(self[::-1])


@method
def __contains__(self: ndarray, value: Any) -> bool:
    return bool(reductions.any(self == value))


@method
def __complex__(self: ndarray) -> complex:
    return complex(self.item())


@method
def __round__(self: ndarray, digits: int | None = None) -> Any:
    return round(self.item()) if digits is None else _core.round(self, digits)


@method
def __trunc__(self: ndarray) -> int:
    return int(self)


@method
def is_integer(self: ndarray) -> bool:
    """Whether a scalar is a whole number. Waits for it."""
    return float(self).is_integer()


# For annotations such as `ndarray[float]`.
setattr(ndarray, "__class_getitem__", classmethod(types.GenericAlias))  # noqa: B010


@method
def __hash__(self: ndarray) -> int:
    if not self._is_scalar:
        raise TypeError("unhashable type: 'lockstep.ndarray'")
    return hash(self.item())


@method
def __copy__(self: ndarray) -> ndarray:
    return +self if self._is_scalar else _core._copy(self, _Order.K)


@method
def __deepcopy__(self: ndarray, memo: object) -> ndarray:
    return __copy__(self)


@method
def __matmul__(self: ndarray, other: ArrayLike) -> ndarray:
    return _core._products.matmul(self, other)


@method
def __rmatmul__(self: ndarray, other: ArrayLike) -> ndarray:
    return products.matmul(other, self)


@method
def __imatmul__(self: ndarray, other: ArrayLike) -> ndarray:
    return _core._deliver(products.matmul(self, other), self)


@method
def __divmod__(self: ndarray, other: ArrayLike) -> tuple[ndarray, ndarray]:
    return self // other, self % other


@method
def __rdivmod__(self: ndarray, other: ArrayLike) -> tuple[ndarray, ndarray]:
    return _core.floor_divide(other, self), _core.remainder(other, self)
