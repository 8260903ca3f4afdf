"""The memory pool of the default device."""

from __future__ import annotations

from typing import NoReturn

from .. import _core
from .._core import OutOfMemoryError
from .._device import Device
from .._support.missing import not_supported

__all__ = [
    "MemoryPool", "OutOfMemoryError", "PinnedMemoryPool", "get_default_memory_pool", "get_default_pinned_memory_pool",
    "set_allocator", "set_pinned_memory_allocator",
]  # fmt: skip


class MemoryPool:
    """Each device has one pool, for which every instance stands. An array that is still pending takes no memory."""

    def used_bytes(self) -> int:
        """The bytes in live arrays."""
        return int(_core._memory(Device())["in_use"])

    def total_bytes(self) -> int:
        """The bytes that the pool has taken from the device."""
        return int(_core._memory(Device())["held"])

    def free_bytes(self) -> int:
        """The bytes that are kept for reuse."""
        return self.total_bytes() - self.used_bytes()

    def free_all_blocks(self, stream: object = None) -> None:
        """Waits for queued work, and gives the memory that is kept for reuse back to the device."""
        _core._release_memory(Device())

    def set_limit(self, size: int | None = None, fraction: float | None = None) -> None:
        """Caps the pool, in bytes or as a share of the device's memory. 0 is no cap."""
        if fraction is not None and size is None and 0 <= fraction <= 1:
            size = int(fraction * Device().properties["memory_bytes"])
        elif size is None or size < 0 or fraction is not None:
            raise ValueError("MemoryPool.set_limit: give either a size of 0 or more, or a fraction from 0 to 1")
        _core._set_memory_limit(Device(), size)

    def get_limit(self) -> int:
        """The cap in bytes; 0 if there is none."""
        return int(_core._memory(Device())["limit"])

    def malloc(self, size: int) -> NoReturn:
        """Only a name to give to `set_allocator`."""
        not_supported("cuda.MemoryPool.malloc", "memory outside an array")


class PinnedMemoryPool:
    """The host memory through which copies pass."""

    def free_all_blocks(self) -> None:
        """Gives back what is kept for reuse, on the host and on the device."""
        _core._release_memory(Device())

    def n_free_blocks(self) -> int:
        """Always 0: no array lies in this memory, so it keeps no blocks for them."""
        return 0

    def malloc(self, size: int) -> NoReturn:
        """Only a name to give to `set_pinned_memory_allocator`."""
        not_supported("cuda.PinnedMemoryPool.malloc", "memory outside an array")


def get_default_memory_pool() -> MemoryPool:
    """The pool of whichever device is the default one."""
    return MemoryPool()


def get_default_pinned_memory_pool() -> PinnedMemoryPool:
    """The pool of pinned host memory."""
    return PinnedMemoryPool()


def set_allocator(allocator: object = None) -> None:
    """Accepts a `MemoryPool`'s `malloc`, which is in use already, or None, which leaves it in use."""
    if allocator is not None and not isinstance(getattr(allocator, "__self__", None), MemoryPool):
        not_supported("cuda.set_allocator", "an allocator other than the device's pool")


def set_pinned_memory_allocator(allocator: object = None) -> None:
    """Accepts a `PinnedMemoryPool`'s `malloc`, which is in use already, or None, which leaves it in use."""
    if allocator is not None and not isinstance(getattr(allocator, "__self__", None), PinnedMemoryPool):
        not_supported("cuda.set_pinned_memory_allocator", "an allocator other than the device's pool")
