"""CuPy's streams, events, devices and memory pools. They work on every device, so that a script runs without a GPU."""

from typing import TYPE_CHECKING as _TYPE_CHECKING

from .. import _device as device
from .._compatibility import is_available
from .._device import Device
from .._missing import missing_attribute as _missing_attribute
from . import memory, nvtx, runtime, stream
from .memory import MemoryPool, PinnedMemoryPool, set_allocator, set_pinned_memory_allocator
from .stream import Event, Stream, get_current_stream, get_elapsed_time

__all__ = [
    "Device", "Event", "MemoryPool", "PinnedMemoryPool", "Stream", "device", "get_current_stream", "get_device_id",
    "get_elapsed_time", "is_available", "memory", "nvtx", "runtime", "set_allocator",
    "set_pinned_memory_allocator", "stream",
]  # fmt: skip


def get_device_id() -> int:
    """The number of the default device."""
    return Device().id


if not _TYPE_CHECKING:
    __getattr__ = _missing_attribute(__name__)
