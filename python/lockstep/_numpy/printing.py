"""Arrays as text, exactly as NumPy prints them. Only the elements that are shown leave the device."""

from __future__ import annotations

from typing import Any

import numpy
from numpy import get_printoptions

from .. import _core
from .._core import ndarray
from .._support.extend import method
from .creation import asnumpy


def _shown(a: Any, threshold: int | None = None, edgeitems: int | None = None) -> Any:
    """A NumPy array that prints like `a`: the ends of each axis, under the full shape."""
    options = get_printoptions()
    edge = options["edgeitems"] if edgeitems is None else edgeitems
    if (
        not isinstance(a, ndarray)
        or a.ndim == 0
        or a.size <= (options["threshold"] if threshold is None else threshold)
    ):
        return asnumpy(a)
    # One element more than is shown, so that NumPy abridges the axis too.
    ends = [range(n) if n <= 2 * edge else [*range(edge + 1), *range(n - edge, n)] for n in a.shape]
    abridged = type("array", (numpy.ndarray,), {"shape": a.shape, "size": a.size})
    return a[numpy.ix_(*ends)].get().view(abridged)


def array2string(a: Any, *arguments: Any, **keywords: Any) -> str:
    """NumPy's `array2string`."""
    return str(
        numpy.array2string(_shown(a, keywords.get("threshold"), keywords.get("edgeitems")), *arguments, **keywords)
    )


def array_repr(arr: Any, *arguments: Any, **keywords: Any) -> str:
    """`repr`, with NumPy's options for width and precision."""
    return numpy.array_repr(_shown(arr), *arguments, **keywords)


def array_str(a: Any, *arguments: Any, **keywords: Any) -> str:
    """`str`, with NumPy's options for width and precision."""
    return numpy.array_str(_shown(a), *arguments, **keywords)


def _number(x: Any) -> Any:
    return asnumpy(x)[()]


def format_float_positional(x: Any, *arguments: Any, **keywords: Any) -> str:
    """A number without an exponent, with NumPy's options."""
    return numpy.format_float_positional(_number(x), *arguments, **keywords)


def format_float_scientific(x: Any, *arguments: Any, **keywords: Any) -> str:
    """A number with an exponent, with NumPy's options."""
    return numpy.format_float_scientific(_number(x), *arguments, **keywords)


@method
def __repr__(self: ndarray) -> str:
    # A worker of multiprocessing that cannot send a result asks for its repr, and the pool hangs if that fails too.
    try:
        _core._preview_error(self)  # the program must still hear of it, when a debugger has shown it
        return array_repr(self)
    except Exception as problem:  # noqa: BLE001
        return f"<an array that cannot be read: {type(problem).__name__}: {problem}>"


@method
def __str__(self: ndarray) -> str:
    return array_str(self)


@method
def __format__(self: ndarray, specification: str) -> str:
    return format(self.get(), specification) if specification or self.ndim == 0 else str(self)
