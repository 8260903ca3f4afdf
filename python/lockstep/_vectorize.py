"""A function of numbers as a function of arrays.

Pickles name this module, so it keeps its path.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from typing import Any

import numpy

from . import _core
from ._core import ndarray
from ._jit.element_tracing import NotElementwise, Trace, unwrapped
from ._numpy import creation
from ._numpy.creation import asarray, full
from ._numpy.shapes import broadcast_shapes
from ._support.typing import DTypeLike

# By position or by name.
_Arguments = dict[Any, Any]


def _call(function: Callable[..., Any], arguments: _Arguments) -> Any:
    positional = [each for key, each in arguments.items() if isinstance(key, int)]
    return function(*positional, **{key: each for key, each in arguments.items() if isinstance(key, str)})


def _as_tuple(results: Any) -> tuple[Any, ...]:
    return results if isinstance(results, tuple) else (results,)


def _on_host(result: Any) -> Any:
    if isinstance(result, tuple):
        return tuple(map(_on_host, result))
    if isinstance(result, numpy.float16):
        return numpy.float32(result)
    if isinstance(result, int | float | complex | numpy.generic) or type(result) is numpy.ndarray:
        return result
    return asarray(result).get()[()]


class vectorize:
    """NumPy's `vectorize`: the function is applied to each element alone. Without a function, it is a decorator.

    A function made of operators, ufuncs and `where` runs on the device, fused. Any other, such as one with an `if` on
    an element or with a side effect, is called on the host for each element.
    """

    def __init__(
        self,
        pyfunc: Callable[..., Any] | None = None,
        otypes: Iterable[DTypeLike] | None = None,
        doc: str | None = None,
        excluded: Iterable[int | str] | None = None,
        cache: bool = False,
        signature: str | None = None,
    ) -> None:
        self.otypes = None if otypes is None else [numpy.dtype(each) for each in otypes]
        self.excluded, self.cache, self.signature = set(excluded or ()), cache, signature
        self.__doc__ = doc
        self._adopt(pyfunc)

    def _adopt(self, pyfunc: Any) -> None:
        if pyfunc is not None and not callable(pyfunc):
            raise TypeError(f"lockstep.vectorize: it takes a function, not a {type(pyfunc).__name__}")
        self.pyfunc = pyfunc
        if pyfunc is not None:
            self.__name__ = getattr(pyfunc, "__name__", "vectorized")
            self.__doc__ = self.__doc__ or pyfunc.__doc__

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if self.pyfunc is None:
            self._adopt(*args, **kwargs)
            return self
        given: _Arguments = {**dict(enumerate(args)), **kwargs}
        keys = [key for key in given if key not in self.excluded]
        if not keys:
            return _call(self.pyfunc, given)
        arrays = dict(zip(keys, _core._as_arrays([given[key] for key in keys]), strict=True))
        with arrays[keys[0]].device:
            results = self._all_at_once(given, arrays) if self.signature is None else None
            results = results or self._one_by_one(given, arrays)
        return results[0] if len(results) == 1 else results

    def _all_at_once(self, given: _Arguments, arrays: dict[Any, ndarray]) -> tuple[ndarray, ...] | None:
        """None unless the function proves to be elementwise."""
        shape = broadcast_shapes(*(each.shape for each in arrays.values()))
        trace = Trace()
        try:
            traced = {key: trace.element(arrays[key]) if key in arrays else trace.seal(given[key]) for key in given}
            values = [asarray(unwrapped(each)) for each in _as_tuple(_call(trace.seal(self.pyfunc), traced))]
            types = self.otypes or self._result_types(given, arrays)
            if len(types) != len(values):
                raise NotElementwise
        except Exception:  # noqa: BLE001
            # If the mistake is the function's own, the calls for each element raise it again.
            return None
        results = tuple(
            value.astype(dtype) if value.shape == shape else full(shape, value, dtype)
            for value, dtype in zip(values, types, strict=True)
        )
        for value, result in zip(values, results, strict=True):
            if result.dtype.kind in "iu" and not numpy.can_cast(value.dtype, result.dtype):
                trace.mismatches.append(_core.trunc(value.real) != result)
        if trace.mismatches and functools.reduce(_core.logical_or, trace.mismatches).any():
            return None
        return results

    def _result_types(self, given: _Arguments, arrays: dict[Any, ndarray]) -> list[numpy.dtype[Any]]:
        """As in NumPy, those that the function gives for the arrays' own types."""
        empty = {key: creation.empty(0, each.dtype) for key, each in arrays.items()}
        return [asarray(each).dtype for each in _as_tuple(_call(self.pyfunc, given | empty))]

    def _one_by_one(self, given: _Arguments, arrays: dict[Any, ndarray]) -> tuple[ndarray, ...]:
        looped = numpy.vectorize(
            lambda *args, **kwargs: _on_host(self.pyfunc(*args, **kwargs)),
            self.otypes,
            excluded=self.excluded,
            cache=self.cache,
            signature=self.signature,
        )
        results = _call(looped, given | {key: each.get() for key, each in arrays.items()})
        return tuple(map(asarray, _as_tuple(results)))
