"""Numba's kernels, and CuPy's streams, events, devices and memory pools. They work on every device, GPU or not."""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING as _TYPE_CHECKING

from .. import _device as device
from .._core import synchronize
from .._device import Device
from .._jit.source import TypingError
from .._numpy.compatibility import is_available
from .._support.checking import start_if_asked as _start_checker_if_asked
from .._support.missing import missing_attribute as _missing_attribute
from . import memory, nvtx, runtime, stream
from ._arrays import (
    as_cuda_array,
    device_array,
    device_array_like,
    is_cuda_array,
    managed_array,
    mapped_array,
    mapped_array_like,
    pinned,
    pinned_array,
    pinned_array_like,
    to_device,
)
from ._devices import (
    close,
    defer_cleanup,
    detect,
    get_current_device,
    get_current_device as current_context,
    gpus,
    list_devices,
    select_device,
)
from ._kernel import Kernel, jit
from ._kernel_names import (
    activemask as activemask,
    all_sync as all_sync,
    any_sync as any_sync,
    atomic as atomic,
    ballot_sync as ballot_sync,
    blockDim as blockDim,
    blockIdx as blockIdx,
    brev as brev,
    cbrt as cbrt,
    clz as clz,
    const as const,
    eq_sync as eq_sync,
    ffs as ffs,
    fma as fma,
    grid as grid,
    gridDim as gridDim,
    gridsize as gridsize,
    laneid as laneid,
    lanemask_lt as lanemask_lt,
    local as local,
    match_any_sync as match_any_sync,
    popc as popc,
    selp as selp,
    shared as shared,
    shfl_down_sync as shfl_down_sync,
    shfl_sync as shfl_sync,
    shfl_up_sync as shfl_up_sync,
    shfl_xor_sync as shfl_xor_sync,
    syncthreads as syncthreads,
    syncthreads_and as syncthreads_and,
    syncthreads_count as syncthreads_count,
    syncthreads_or as syncthreads_or,
    syncwarp as syncwarp,
    threadfence as threadfence,
    threadfence_block as threadfence_block,
    threadfence_system as threadfence_system,
    threadIdx as threadIdx,
    warpsize as warpsize,
)
from ._launch import PerformanceWarning
from ._reduce import reduce
from .memory import MemoryPool, PinnedMemoryPool, set_allocator, set_pinned_memory_allocator
from .stream import (
    Event,
    Stream,
    default_stream,
    event,
    get_current_stream,
    get_elapsed_time,
    get_elapsed_time as event_elapsed_time,
)

__all__ = [
    "Device", "Event", "Kernel", "MemoryPool", "PerformanceWarning", "PinnedMemoryPool", "Stream", "TypingError",
    "as_cuda_array", "close", "current_context", "default_stream", "defer_cleanup", "detect", "device", "device_array",
    "device_array_like", "event", "event_elapsed_time", "get_current_device", "get_current_stream", "get_device_id",
    "get_elapsed_time", "gpus", "is_available", "is_cuda_array", "jit", "list_devices", "managed_array", "mapped_array",
    "mapped_array_like", "memory", "nvtx", "pinned", "pinned_array", "pinned_array_like", "random", "reduce", "runtime",
    "select_device", "set_allocator", "set_pinned_memory_allocator", "stream", "synchronize", "to_device",
]  # fmt: skip


def get_device_id() -> int:
    """The number of the default device."""
    return Device().id


_start_checker_if_asked()

if _TYPE_CHECKING:
    from . import random
else:

    def __getattr__(name: str) -> object:
        # Only on demand, since its device functions read their source.
        return _import_module(f"{__name__}.random") if name == "random" else _missing_attribute(__name__)(name)
