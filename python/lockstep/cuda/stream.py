"""Streams and events."""

from __future__ import annotations

import contextlib
import sys
import threading
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any, ClassVar, Self

from .. import _core
from .._device import Device, default_device

__all__ = ["Event", "Stream", "default_stream", "event", "get_current_stream", "get_elapsed_time"]


class Event:
    """A point in the default device's work, and the time at which it was reached."""

    def __init__(self, block: bool = False, disable_timing: bool = False) -> None:
        self._point: _core._Event | None = None

    def record(self, stream: Stream | None = None) -> None:
        """Starts to compute every pending array, so that timings are honest, and marks the end of that work."""
        require_own(stream)
        self._point = _core._record(Device())

    def synchronize(self) -> None:
        """Waits until the point is reached."""
        if self._point is not None:
            self._point.wait()

    def wait(self, stream: Stream | None = None) -> None:
        """Holds back later work until the point."""
        require_own(stream)
        Stream.null.wait_event(self)

    def elapsed_time(self, evtend: Event) -> float:
        """The milliseconds from this event to a later one."""
        return get_elapsed_time(self, evtend)

    @property
    def done(self) -> bool:
        """Whether the point has been reached."""
        return self._point is None or self._point.done()


def get_elapsed_time(start_event: Event, end_event: Event) -> float:
    """The milliseconds between two events. Waits for both."""
    if start_event._point is None or end_event._point is None:
        raise ValueError("lockstep.cuda.get_elapsed_time: an event has not been recorded; call its record() first")
    return 1e3 * end_event._point.seconds_since(start_event._point)


class Stream:
    """Every stream stands for the one queue in which a device computes arrays, so all work keeps program order."""

    null: ClassVar[Stream]
    ptds: ClassVar[Stream]

    def __init__(self, null: bool = False, non_blocking: bool = False, ptds: bool = False) -> None:
        self.is_non_blocking = non_blocking

    @property
    def ptr(self) -> int:
        """The queue's cudaStream_t; 0 on a CPU."""
        return _core._native_stream(Device())

    @property
    def done(self) -> bool:
        """Starts to compute every pending array, and tells whether all work is done."""
        return self.record().done

    def synchronize(self) -> None:
        """Computes every pending array, and waits for it."""
        default_device().synchronize()

    @contextlib.contextmanager
    def auto_synchronize(self) -> Iterator[Self]:
        """Waits at the end of the `with` block."""
        yield self
        self.synchronize()

    def record(self, event: Event | None = None) -> Event:
        """Marks the end of the work so far."""
        event = Event() if event is None else event
        event.record(self)
        return event

    def wait_event(self, event: Event) -> None:
        """Holds back later work until the event."""
        if event._point is not None:
            _core._wait_for(Device(), event._point)

    def launch_host_func(self, callback: Callable[[Any], object], arg: Any) -> None:
        """Waits for the work so far, and then calls the function."""
        self.synchronize()
        callback(arg)

    def use(self) -> Stream:
        """Makes it this thread's current stream."""
        _current.streams[-1] = self
        return self

    def __enter__(self) -> Self:
        _current.streams.append(self)
        return self

    def __exit__(self, *exception: object) -> None:
        _current.streams.pop()


Stream.null, Stream.ptds = Stream(null=True), Stream(ptds=True)


def require_own(stream: object) -> None:
    """Work cannot be put into another library's stream, and waiting for that stream would not wait for it."""
    if not (stream is None or isinstance(stream, Stream) or isinstance(stream, int) and stream == 0):
        raise TypeError(
            f"a stream must be Lockstep's, not a {type(stream).__module__}.{type(stream).__name__}; "
            "make one with lockstep.cuda.stream(), and synchronize that"
        )


class _Current(threading.local):
    def __init__(self) -> None:
        self.streams = [Stream.null]


_current = _Current()


def get_current_stream() -> Stream:
    """The stream of this thread's innermost `with`."""
    return _current.streams[-1]


def default_stream() -> Stream:
    """Numba's name for `Stream.null`."""
    return Stream.null


def event(timing: bool = True) -> Event:
    """Numba's name for `Event()`."""
    return Event()


class _CallableModule(ModuleType):
    """`cuda.stream` is a module in CuPy, and in Numba the function that makes a stream."""

    def __call__(self) -> Stream:
        return Stream()


sys.modules[__name__].__class__ = _CallableModule
