"""The protocols through which other libraries see an array, and Lockstep sees theirs.

Pickles name this module, so it keeps its path.
"""

from __future__ import annotations

import contextlib
import dataclasses
import sys
import warnings
from types import ModuleType
from typing import Any

import numpy

from . import _core
from ._core import ndarray
from ._device import Device
from ._numpy.creation import asarray
from ._support.extend import attribute, method
from ._support.host_libraries import refuse_lost_output
from ._support.namespace import public_namespace
from ._support.typing import DeviceLike, DTypeLike, HostArray

# DLPack's device types, and the one of each back end whose memory is not the host's.
_CPU, _CUDA, _CUDA_HOST, _OPENCL, _ROCM, _CUDA_MANAGED = 1, 2, 3, 4, 10, 13
_DEVICE_TYPES = {"cuda": _CUDA, "opencl": _OPENCL, "hip": _ROCM}
_SHAREABLE = (_CPU, _CUDA)
# Lockstep's own stream keeps order with this one by itself.
_LEGACY_STREAM = 1
_NO_STREAM = -1


def _device_type(device: Device) -> int:
    return _DEVICE_TYPES.get(str(device).partition(":")[0], _CPU)


def _is_cuda(device: Device) -> bool:
    """For what the protocols define only for CUDA: streams, and `__cuda_array_interface__`."""
    return _device_type(device) == _CUDA


def _device_for(kind: int, number: int) -> Device:
    if kind in (_CUDA, _CUDA_MANAGED):
        return Device(f"cuda:{number}")
    if kind in (_CPU, _CUDA_HOST):
        return Device("cpu") if Device().properties["is_accelerator"] else Device()
    raise BufferError(f"Lockstep has no back end for DLPack's device type {kind}; move the array to the CPU first")


@method
def __dlpack_device__(self: ndarray) -> tuple[int, int]:
    return _device_type(self.device), self.device.id


@method
def __dlpack__(
    self: ndarray,
    /,
    *,
    stream: int | None = None,
    max_version: tuple[int, int] | None = None,
    dl_device: tuple[int, int] | None = None,
    copy: bool | None = None,
) -> Any:
    moves = dl_device is not None and tuple(dl_device) != __dlpack_device__(self)
    if moves and copy is False:
        raise BufferError(f"the array is on {self.device}, so that device needs a copy; pass copy=None")
    lent = asarray(self, device=_device_for(*dl_device) if dl_device and moves else None, copy=copy or None)
    if _device_type(lent.device) not in _SHAREABLE:
        raise BufferError(f"the memory of {lent.device} cannot be shared with other libraries; copy it with .get()")
    if stream not in (None, _NO_STREAM) and not _is_cuda(lent.device):
        raise ValueError(f"an array on {lent.device} has no stream; pass stream=None")
    is_versioned = max_version is not None and max_version[0] >= 1
    capsule = _core._to_capsule(lent, __dlpack_device__(lent), is_versioned, lent is not self)
    if stream is not None and stream > _LEGACY_STREAM:
        _core._precede_stream(lent.device, stream)
    return capsule


@method
def toDlpack(self: ndarray) -> Any:
    """A DLPack capsule, as older CuPy code asks for it."""
    return __dlpack__(self)


def _stream_for(place: tuple[int, int]) -> int | None:
    return _core._native_stream(_device_for(*place)) if place[0] in (_CUDA, _CUDA_MANAGED) else None


def _capsule_of(x: Any, device: Device | None, copy: bool | None) -> Any:
    """Asks the producer for its array on `device`. If it cannot move the array, this gives it where it lies."""
    source = tuple(x.__dlpack_device__())
    wanted = None if device is None else (_CUDA, device.id) if _is_cuda(device) else (_CPU, 0)
    if wanted is not None and wanted != source:
        # The standard asks for BufferError, but producers refuse in many ways. Any other error comes again below.
        with contextlib.suppress(Exception):
            return x.__dlpack__(stream=_stream_for(wanted), max_version=(1, 0), dl_device=wanted, copy=copy)
        wanted = None
    try:
        return x.__dlpack__(stream=_stream_for(source), max_version=(1, 0), dl_device=wanted, copy=copy)
    except TypeError:  # from before DLPack 1.0
        return x.__dlpack__(stream=_stream_for(source))


def from_dlpack(x: Any, /, *, device: DeviceLike | None = None, copy: bool | None = None) -> ndarray:
    """Another library's array: by default without a copy, on the device where it lies.

    Operations on shared memory are not lazy: they are done at once on a CPU, and queued at once on a GPU.
    """
    if not isinstance(x, ndarray):
        _core._require_bare_numbers(x)
        capsule = _capsule_of(x, None if device is None else Device(device), copy) if hasattr(x, "__dlpack__") else x
        x = _core._from_capsule(capsule, _device_for)
    if copy is False and device is not None and x.device != device:
        raise BufferError(f"lockstep.from_dlpack: the array is on {x.device}, so {device} needs a copy; pass copy=None")
    # Even a copy that the producer made is shared memory, so it is copied into an array that can be lazy.
    return asarray(x, device=device, copy=copy or None)


fromDlpack = from_dlpack


@attribute
def __cuda_array_interface__(self: ndarray) -> dict[str, Any]:
    if not _is_cuda(self.device):
        raise AttributeError(f"an array on {self.device} has no __cuda_array_interface__")
    return {
        "version": 3,
        "shape": self.shape,
        "typestr": self.dtype.str,
        "descr": self.dtype.descr,
        "strides": None if self.flags.c_contiguous else self.strides,
        "data": (self.data.ptr, not self.flags.writeable),
        "stream": _core._native_stream(self.device),
    }


def _in_elements(strides: tuple[int, ...], dtype: numpy.dtype[Any]) -> list[int]:
    if any(each % dtype.itemsize for each in strides):
        raise ValueError(f"strides of {strides} bytes do not step over whole elements of {dtype}; pass a copy")
    return [each // dtype.itemsize for each in strides]


def view_of_cuda_array(x: Any) -> ndarray:
    """Another library's array, without a copy, on the GPU that holds it."""
    if hasattr(x, "__dlpack__"):
        return from_dlpack(x)
    interface = getattr(x, "__cuda_array_interface__", None)
    if interface is None:
        raise TypeError(f"a {type(x).__name__} has neither __dlpack__ nor __cuda_array_interface__; use cuda.to_device")
    if interface.get("mask") is not None:
        raise ValueError("lockstep.asarray: Lockstep has no masked arrays; pass the data and the mask apart")
    dtype, shape = numpy.dtype(interface["typestr"]), tuple(interface["shape"])
    address, is_read_only = interface["data"]
    if 0 in shape:  # it has no address
        device = Device() if _is_cuda(Device()) else Device("cuda")
    else:
        device = _core._cuda_device_of(address)
    dense = [int(numpy.prod(shape[k + 1 :])) for k in range(len(shape))]
    strides = _in_elements(interface["strides"], dtype) if interface.get("strides") else dense
    if (interface.get("stream") or 0) > _LEGACY_STREAM:
        _core._follow_stream(device, interface["stream"])
    return _core._from_address(address or 0, dtype, shape, strides, device, not is_read_only, x)


def _copy_of_cuda_array(x: Any) -> ndarray:
    """For `asarray`. The copy is in the queue when this returns."""
    return asarray(view_of_cuda_array(x), copy=True)


_core._hooks.copy_of_cuda_array = _copy_of_cuda_array


@dataclasses.dataclass(frozen=True)
class MemoryPointer:
    """`a.data`: where the first element lies. It keeps the array alive."""

    ptr: int
    array: ndarray = dataclasses.field(repr=False, compare=False)

    def __int__(self) -> int:
        return self.ptr


@attribute
def data(self: ndarray) -> Any:
    """The address of the first element, as `.ptr`. From now on the memory counts as shared."""
    held = asarray(self)
    return MemoryPointer(_core._address(held), held)


@method
def view(self: ndarray, dtype: DTypeLike | None = None) -> ndarray:
    """The same elements; or, with another type, the same bytes, which from now on count as shared memory."""
    if dtype is None or self.dtype == dtype:
        return self[...]
    wanted, shape, strides = numpy.dtype(dtype), list(self.shape), self.strides
    if wanted.itemsize != self.itemsize:
        if not shape or (shape[-1] > 1 and strides[-1] != self.itemsize) or shape[-1] * self.itemsize % wanted.itemsize:
            raise ValueError(f"ndarray.view: the last axis must be contiguous, and hold whole elements of {wanted}")
        shape[-1], strides = shape[-1] * self.itemsize // wanted.itemsize, (*strides[:-1], wanted.itemsize)
    place = self.data
    writable = _core._is_writable(self)
    return _core._from_address(place.ptr, wanted, shape, _in_elements(strides, wanted), self.device, writable, place)


@method
def __array__(self: ndarray, dtype: DTypeLike | None = None, copy: bool | None = None) -> HostArray:
    if copy is False:
        raise ValueError("a NumPy array of a Lockstep array is a copy; on a CPU, numpy.from_dlpack shares the elements")
    refuse_lost_output(sys._getframe().f_back)
    return numpy.asarray(_core._download(self, _core._Order.K), dtype)


def _restored(elements: HostArray, is_scalar: bool) -> ndarray:
    wanted = Device()
    try:
        restored = asarray(elements, device=wanted)
    except _core.DeviceError as unusable:
        # A pool's worker that raises while it unpickles its arguments dies, and the pool waits for it for ever.
        warnings.warn(f"a pickled array is loaded onto the CPU instead. {unusable}", RuntimeWarning, stacklevel=2)
        restored = asarray(elements, device="cpu")
    return restored[()] if is_scalar else restored


@method
def __reduce__(self: ndarray) -> tuple[Any, ...]:
    """It is loaded onto the default device, so that a pickle from a GPU opens anywhere."""
    return _restored, (self.get(order="K"), self._is_scalar)


def get_array_module(*args: object) -> ModuleType:
    """`lockstep` if any argument is one of its arrays, and else `numpy`."""
    return public_namespace() if any(isinstance(each, ndarray) for each in args) else numpy
