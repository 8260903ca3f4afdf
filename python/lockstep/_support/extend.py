"""Decorators that add members to the extension's types.

The stubs copy their annotations as text, so a module that uses them needs `from __future__ import annotations`.
"""

from collections.abc import Callable
from typing import Any, TypeVar

from .._core import ndarray

_Function = TypeVar("_Function", bound=Callable[..., Any])


def member_of(kind: type) -> Callable[[_Function], _Function]:
    """Adds the function as a method. A trailing _ is dropped from a name such as `sort_`."""

    def add(function: _Function) -> _Function:
        name = function.__name__
        setattr(kind, name if name.endswith("__") else name.removesuffix("_"), function)
        return function

    return add


method = member_of(ndarray)


def attribute(function: _Function) -> _Function:
    """Adds the function as a read-only attribute of ndarray."""
    setattr(ndarray, function.__name__, property(function))
    return function
