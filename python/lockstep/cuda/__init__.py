"""CuPy's streams, events, devices and memory pools. They work on every device, so that a script runs without a GPU."""

from typing import TYPE_CHECKING as _TYPE_CHECKING

from .._compatibility import is_available
from .._device import Device
from .._missing import missing_attribute as _missing_attribute
from . import memory, runtime
from ._stream import Event, Stream, get_current_stream, get_elapsed_time
from .memory import MemoryPool, PinnedMemoryPool, set_allocator

__all__ = [
    "Device", "Event", "MemoryPool", "PinnedMemoryPool", "Stream", "get_current_stream", "get_device_id",
    "get_elapsed_time", "is_available", "memory", "runtime", "set_allocator",
]  # fmt: skip


def get_device_id() -> int:
    """The number of the default device."""
    return Device().id


if not _TYPE_CHECKING:
    __getattr__ = _missing_attribute(__name__)
