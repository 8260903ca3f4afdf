"""Numba's names for choosing and describing devices."""

from __future__ import annotations

from .._compatibility import show_config
from .._core import synchronize
from .._device import Device


class DeviceDescription:
    """What programs ask of a device to shape a launch. A CPU has the compute capability (0, 0)."""

    def __init__(self, device: Device) -> None:
        given, capability = device.properties, device.compute_capability
        self.id = device.id
        self.name: bytes = given["name"].encode()
        self.compute_capability = divmod(int(capability) if capability.isdigit() else 0, 10)
        self.MULTIPROCESSOR_COUNT: int = given["compute_units"]
        self.WARP_SIZE: int = given["warp_size"]
        self.MAX_THREADS_PER_BLOCK: int = given["max_block_threads"]
        self.MAX_SHARED_MEMORY_PER_BLOCK: int = given["max_shared_bytes"]
        self.MAX_BLOCK_DIM_X, self.MAX_BLOCK_DIM_Y, self.MAX_BLOCK_DIM_Z = given["max_block"]
        self.MAX_GRID_DIM_X, self.MAX_GRID_DIM_Y, self.MAX_GRID_DIM_Z = given["max_grid"]

    def __repr__(self) -> str:
        return f"<device {self.id}: {self.name.decode()}>"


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
