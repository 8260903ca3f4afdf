"""CuPy's and NumPy's names that are about Python, and not about elements."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, TypeVar, overload

import numpy

from .. import _core
from .._device import Device, devices
from .._support.missing import not_supported

_Function = TypeVar("_Function", bound=Callable[..., Any])

_memos: list[dict[Any, Any]] = []


def errstate(**handling: Any) -> numpy.errstate:
    """NumPy's, for the host's arithmetic. Lockstep's never warns, so it refuses to be asked to raise."""
    for fault, action in handling.items():
        if action not in ("ignore", "warn", None):
            not_supported("errstate", f"{fault}={action!r}")
    return numpy.errstate(**handling)


@overload
def fuse(function: _Function, /, *, kernel_name: str | None = None) -> _Function: ...
@overload
def fuse(*, kernel_name: str | None = None) -> Callable[[_Function], _Function]: ...
def fuse(function: Any = None, /, *, kernel_name: str | None = None) -> Any:
    """CuPy's decorator. It leaves the function as it is, since Lockstep fuses all array code."""
    return fuse if function is None else function


def memoize(for_each_device: bool = False) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """A decorator that keeps a function's results until `clear_memo`."""

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        results: dict[Any, Any] = {}
        _memos.append(results)

        @functools.wraps(function)
        def remembering(*arguments: Any, **keywords: Any) -> Any:
            key = (Device() if for_each_device else None, arguments, frozenset(keywords.items()))
            if key not in results:
                results[key] = function(*arguments, **keywords)
            return results[key]

        return remembering

    return decorate


def clear_memo() -> None:
    """Forgets all that `memoize` has kept."""
    for results in _memos:
        results.clear()


def is_available() -> bool:
    """Whether there is a GPU. Arrays work without one too."""
    return any(each.properties["is_accelerator"] for each in devices())


def show_config() -> None:
    """Prints the versions, the devices, and why a back end is absent."""
    print(f"Lockstep {_core.__version__}, NumPy {numpy.__version__}, math mode {_core.get_math_mode()}")
    for each in devices():
        mark = "*" if each == Device() else " "
        print(f"{mark} {each!s:<10} {each.properties['name']} ({each.properties['architecture']})")
    for api, reason in _core._missing_backends().items():
        print(f"  {api:<10} absent: {reason}")
