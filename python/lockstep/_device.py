"""Devices.

Pickles name this module, so it keeps its path.
"""

from __future__ import annotations

import threading
from typing import Any, Self

import numpy

from . import _core


class _Entered(threading.local):
    def __init__(self) -> None:
        self.outer: list[Device | None] = []


_entered = _Entered()


class Device:
    """A device by its name ("cpu", "cuda:1", "reference") or, as in CuPy, by its number; None is the default device.

    A number counts GPUs. Where the default device is no GPU, that device is number 0, so that a CuPy script runs.
    `with device:` makes it this thread's default device until the block ends.
    """

    __slots__ = ("_name",)

    def __init__(self, device: Device | str | int | None = None) -> None:
        if isinstance(device, int | numpy.integer):
            default = _core._device_id(None)
            device = default if device == 0 and not default.startswith("cuda") else f"cuda:{device}"
        self._name: str = _core._device_id(device)

    @property
    def id(self) -> int:
        """The number of a GPU; 0 for any other device."""
        return int(self._name.partition(":")[2] or 0)

    @property
    def properties(self) -> dict[str, Any]:
        """Its vendor's name for it, its back end, architecture, compute units, memory and the limits of a launch."""
        return _core._device_properties(self)

    @property
    def compute_capability(self) -> str:
        """As in "90"; of any other device than a GPU, its architecture."""
        return str(self.properties["architecture"]).removeprefix("sm_")

    @property
    def mem_info(self) -> tuple[int, int]:
        """The free and the total bytes."""
        return _core._memory(self)["free"], self.properties["memory_bytes"]

    def use(self) -> Self:
        """Makes it the default device."""
        set_default_device(self)
        return self

    def synchronize(self) -> None:
        """Computes this thread's pending arrays on the device, and waits for them."""
        _core._synchronize(self)

    def __enter__(self) -> Self:
        _entered.outer.append(_core._exchange_thread_device(self))
        return self

    def __exit__(self, *exception: object) -> None:
        _core._exchange_thread_device(_entered.outer.pop())

    def __eq__(self, other: object) -> bool:
        return self._name == str(other) or self._name == f"{other}:0" if isinstance(other, Device | str) else False

    def __hash__(self) -> int:
        return hash(self._name)

    def __int__(self) -> int:
        return self.id

    def __str__(self) -> str:
        return self._name

    def __repr__(self) -> str:
        return f"Device({self._name!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return Device, (self._name,)


def devices(api: str | None = None) -> list[Device]:
    """Every device that can be the default one, the best first; or those of one back end, such as "opencl"."""
    return _core._devices() if api is None else _core._devices_of(api)


def default_device() -> Device:
    """The device of this thread's `with` block, else of `set_default_device` or LOCKSTEP_DEVICE, else the best one."""
    return _core._default_device()


def set_default_device(device: Device | str) -> None:
    """Where new arrays are made from now on, in every thread. Inside `with device:`, only until that block ends."""
    _core._set_default_device(device)


_core._hooks.device = Device
