"""The calls of CUDA's runtime that scripts use to find and to wait for a device."""

from typing import TYPE_CHECKING, Any

from .._core import DeviceError
from .._device import Device, devices
from .._support.missing import missing_attribute

__all__ = [
    "CUDARuntimeError", "deviceSynchronize", "getDevice", "getDeviceCount", "getDeviceProperties", "memGetInfo",
    "setDevice",
]  # fmt: skip

CUDARuntimeError = DeviceError


def getDeviceCount() -> int:
    """How many numbers `Device` takes: one for each GPU, and without any, one for the CPU."""
    return max(1, sum(each.properties["is_accelerator"] for each in devices()))


def getDevice() -> int:
    """The number of the default device."""
    return Device().id


def setDevice(device: int) -> None:
    """Chooses the default device."""
    Device(device).use()


def getDeviceProperties(device: int) -> dict[str, Any]:
    """The name, the memory and the number of multiprocessors or cores, under CUDA's keys."""
    given = Device(device).properties
    return {
        "name": given["name"].encode(),
        "totalGlobalMem": given["memory_bytes"],
        "multiProcessorCount": given["compute_units"],
        "warpSize": given["warp_size"],
    }


def deviceSynchronize() -> None:
    """Computes every pending array, and waits for the default device."""
    Device().synchronize()


def memGetInfo() -> tuple[int, int]:
    """The free and the total bytes of the default device."""
    return Device().mem_info


if not TYPE_CHECKING:
    __getattr__ = missing_attribute(__name__)
