"""Numba's names for choosing and describing devices."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import NamedTuple

from .._core import synchronize
from .._device import Device
from .._numpy.compatibility import show_config
from .runtime import getDeviceCount


class MemoryInfo(NamedTuple):
    free: int
    total: int


class DeviceDescription:
    """What programs ask of a device to shape a launch. A CPU has the compute capability (0, 0)."""

    def __init__(self, device: Device) -> None:
        given, capability = device.properties, device.compute_capability
        self._device, self.id = device, device.id
        self.name: bytes = given["name"].encode()
        self.compute_capability = divmod(int(capability) if capability.isdigit() else 0, 10)
        self.MULTIPROCESSOR_COUNT: int = given["compute_units"]
        self.WARP_SIZE: int = given["warp_size"]
        self.MAX_THREADS_PER_BLOCK: int = given["max_block_threads"]
        self.MAX_SHARED_MEMORY_PER_BLOCK: int = given["max_shared_bytes"]
        self.MAX_BLOCK_DIM_X, self.MAX_BLOCK_DIM_Y, self.MAX_BLOCK_DIM_Z = given["max_block"]
        self.MAX_GRID_DIM_X, self.MAX_GRID_DIM_Y, self.MAX_GRID_DIM_Z = given["max_grid"]

    def get_memory_info(self) -> MemoryInfo:
        """In bytes."""
        return MemoryInfo(*self._device.mem_info)

    def __enter__(self) -> None:
        self._device.__enter__()

    def __exit__(self, *exception: object) -> None:
        self._device.__exit__()

    def __repr__(self) -> str:
        return f"<device {self.id}: {self.name.decode()}>"


def list_devices() -> list[DeviceDescription]:
    """The GPUs, or the default device if that is none."""
    count = getDeviceCount() if Device().properties["is_accelerator"] else 1
    return [DeviceDescription(Device(number)) for number in range(count)]


class _Gpus:
    """`list_devices`, which looks for them only when it is used."""

    def __getitem__(self, number: int) -> DeviceDescription:
        return list_devices()[number]

    def __iter__(self) -> Iterator[DeviceDescription]:
        return iter(list_devices())

    def __len__(self) -> int:
        return len(list_devices())

    def __repr__(self) -> str:
        return ", ".join(map(repr, self))


gpus = _Gpus()


def defer_cleanup() -> contextlib.AbstractContextManager[None]:
    """Changes nothing: freed memory goes to a pool, which never waits."""
    return contextlib.nullcontext()


def get_current_device() -> DeviceDescription:
    """The default device."""
    return DeviceDescription(Device())


def select_device(device_id: int) -> DeviceDescription:
    """Makes it the default device."""
    return DeviceDescription(Device(device_id).use())


def detect() -> bool:
    """Prints the devices. There is always one that runs kernels."""
    show_config()
    return True


def close() -> None:
    """Waits for all work. Arrays stay valid."""
    synchronize()
