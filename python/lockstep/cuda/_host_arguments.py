"""Copies of a launch's NumPy arrays on the device, which share memory wherever the arrays do."""

from __future__ import annotations

import ctypes
import itertools
from collections.abc import Sequence
from typing import Any

import numpy
from numpy.lib.array_utils import byte_bounds

from .. import _core
from .._core import ndarray
from .._numpy.creation import asarray
from .._support.typing import DeviceLike, HostArray
from ..lib.stride_tricks import as_strided

# The candidates that NumPy tries before it gives up. The stubs of some of its releases allow only 0 and -1.
_MOST_OVERLAP_WORK: Any = 10_000
_ALIGNMENT = 16  # of the widest element


def _overlap(a: HostArray, b: HostArray) -> bool:
    if not numpy.may_share_memory(a, b):
        return False
    try:
        return bool(numpy.shares_memory(a, b, max_work=_MOST_OVERLAP_WORK))
    except numpy.exceptions.TooHardError:
        return True


def _overlapping_groups(hosts: Sequence[HostArray]) -> list[list[HostArray]]:
    groups: list[list[HostArray]] = []
    for host in hosts:
        joined = [group for group in groups if any(_overlap(host, each) for each in group)]
        groups = [group for group in groups if not any(group is each for each in joined)]
        groups.append([*itertools.chain(*joined), host])
    return groups


def _copied_together(hosts: Sequence[HostArray], device: DeviceLike | None) -> list[ndarray]:
    """Views of one copy of all the memory that the arrays span."""
    for host in hosts:
        asarray(numpy.atleast_1d(host)[:0], device=device)  # raises for what no Lockstep array can stand for
    lows, highs = zip(*map(byte_bounds, hosts), strict=True)
    low, high = min(lows), max(highs)
    common = hosts[0].dtype if all(each.dtype == hosts[0].dtype for each in hosts) else numpy.dtype(numpy.uint8)
    start = low - low % _ALIGNMENT if common.itemsize == 1 else low
    offsets = [host.__array_interface__["data"][0] - start for host in hosts]
    for host, offset in zip(hosts, offsets, strict=True):
        if not host.dtype.isnative or any(each % host.itemsize for each in (offset, *host.strides)):
            raise ValueError(
                "two NumPy arrays of this launch overlap, and one is misaligned or byte-swapped; pass a copy of it"
            )

    span = numpy.frombuffer((ctypes.c_char * (high - low)).from_address(low), common)
    whole = asarray(numpy.pad(span, (low - start, 0)) if start < low else span, device=device)

    def view(host: HostArray, offset: int) -> ndarray:
        typed = whole[: whole.nbytes // host.itemsize * host.itemsize // whole.itemsize].view(host.dtype)
        return as_strided(typed[offset // host.itemsize :], host.shape, host.strides)

    return list(map(view, hosts, offsets))


def copies_by_id(hosts: Sequence[HostArray], device: DeviceLike | None) -> dict[int, ndarray]:
    """A copy is read-only if its array is."""
    copies = {}
    for group in _overlapping_groups(list({id(each): each for each in hosts}.values())):
        made = _copied_together(group, device) if len(group) > 1 else [asarray(group[0], device=device)]
        for host, copy in zip(group, made, strict=True):
            copies[id(host)] = copy if host.flags.writeable else _core._broadcast_to(copy, copy.shape)
    return copies
