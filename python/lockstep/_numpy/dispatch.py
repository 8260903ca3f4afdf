"""NumPy's ufuncs and functions, when they are called with a Lockstep array."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Iterable
from typing import Any

import numpy

from .._core import ndarray
from .._device import Device
from .._support.extend import method
from .._support.namespace import public_namespace
from .creation import asarray

# Arrays that are their numbers and nothing more. Any other type may give them a meaning, such as a mask or a unit.
_HOST_ARRAYS = (numpy.ndarray, numpy.memmap)
_KNOWN_ARRAYS = frozenset({ndarray, *_HOST_ARRAYS})
_PLAIN_INPUTS = _KNOWN_ARRAYS | {int, float, complex, numpy.int64, numpy.float32, numpy.float64, numpy.complex128}

_AS_IN_SCIPY = {"cbrt", "erf", "erfc", "exp2", "expm1", "log1p"}


@functools.lru_cache(maxsize=256)
def equivalent_ufunc(function: Any) -> Any:
    """Our ufunc with the same meaning, or None. A name proves nothing: anyone may call theirs `power`."""
    name = function.__name__
    modules = [numpy, sys.modules.get("scipy.special")] if name in _AS_IN_SCIPY else [numpy]
    is_known = any(getattr(each, name, None) is function for each in modules)
    return getattr(public_namespace(), name, None) if is_known else None


def _call_on_host(function: Callable[..., Any], arguments: Iterable[Any], keywords: dict[str, Any]) -> Any:
    def copied(value: Any) -> Any:
        if not isinstance(value, ndarray):
            return value
        return value.get()[()] if value._is_scalar else value.get()

    return function(*map(copied, arguments), **{name: copied(each) for name, each in keywords.items()})


def _call_with_outputs(call: Callable[..., Any], outputs: tuple[Any, ...], device: Device) -> Any:
    """Writes to NumPy arrays too, as in `host /= a.sum()`."""
    targets = tuple(asarray(each, device=device) if type(each) in _HOST_ARRAYS else each for each in outputs)
    results = [call(out=targets[0])] if len(targets) == 1 else list(call(out=targets))
    for k, each in enumerate(outputs):
        if type(each) in _HOST_ARRAYS:
            each[...] = results[k].get()
            results[k] = each
    return results[0] if len(results) == 1 else tuple(results)


@method
def __array_ufunc__(self: ndarray, function: Any, kind: str, *inputs: Any, **keywords: Any) -> Any:
    # Every `dt * a` comes this way if `dt` is one of NumPy's numbers.
    if kind == "__call__" and not keywords and _PLAIN_INPUTS.issuperset(map(type, inputs)):
        ours = equivalent_ufunc(function)
        if ours is not None:
            return ours(*inputs)
    outputs = keywords.get("out", ())
    unknown = [
        each
        for each in (*inputs, *outputs, keywords.get("where"))
        if type(each) not in _KNOWN_ARRAYS and hasattr(each, "__array_ufunc__")
    ]
    if unknown:
        # A subclass of NumPy's array hands the work to NumPy's own ufunc, which needs arrays on the host.
        written = inputs[:1] if kind == "at" else outputs
        if all(isinstance(each, numpy.ndarray) for each in unknown) and ndarray not in map(type, written):
            return _call_on_host(getattr(function, kind), inputs, keywords)
        return NotImplemented
    ours = equivalent_ufunc(function)
    if ours is None or not hasattr(ours, kind):
        name = function.__name__ + ("" if kind == "__call__" else f".{kind}")
        raise TypeError(f"the ufunc {name} cannot run on a Lockstep array; call it on a.get(), a copy on the host")
    if not outputs:
        return getattr(ours, kind)(*inputs, **keywords)
    return _call_with_outputs(lambda out: getattr(ours, kind)(*inputs, **keywords | {"out": out}), outputs, self.device)


def _is_numeric(value: Any) -> bool:
    return isinstance(value, ndarray) or numpy.asarray(value).dtype.kind in "biufc"


@method
def __array_function__(
    self: ndarray, function: Callable[..., Any], kinds: Any, arguments: Any, keywords: dict[str, Any]
) -> Any:
    ours: Any = public_namespace() if function.__module__.partition(".")[0] == "numpy" else None
    for name in (*function.__module__.split(".")[1:], function.__name__):
        ours = getattr(ours, name, None)
    if ours is None or ours is function or not _KNOWN_ARRAYS.issuperset(kinds):
        return NotImplemented
    if function is numpy.broadcast_arrays and not all(map(_is_numeric, arguments)):
        # Plotting code broadcasts its data with styles, which are strings or None.
        return _call_on_host(function, arguments, keywords)
    return ours(*arguments, **keywords)
