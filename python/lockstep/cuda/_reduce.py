"""`@cuda.reduce`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .._core import ndarray
from .._numpy.creation import asarray, empty
from .._numpy.shapes import concatenate
from ._kernel import Kernel, jit
from ._kernel_names import grid
from .stream import require_own


def reduce(functor: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    """Makes a function of two numbers reduce a 1-D array, by the binary tree that `sum` follows. `init` joins last."""
    combine: Any = functor if isinstance(functor, Kernel) else jit(functor, device=True)

    def reduce_pairs(values: Any, pairs: Any) -> None:
        i = grid(1)
        if i < pairs.size:
            pairs[i] = combine(values[2 * i], values[2 * i + 1]) if 2 * i + 1 < values.size else values[2 * i]

    kernel = jit(reduce_pairs)

    def reduced(values: ndarray) -> ndarray:
        while values.size > 1:
            values, longer = empty((values.size + 1) // 2, values.dtype, device=values.device), values
            kernel.forall(values.size)(longer, values)
        return values

    def call(arr: Any, size: int | None = None, res: ndarray | None = None, init: Any = 0, stream: object = 0) -> Any:
        require_own(stream)
        values = asarray(arr)
        if values.ndim != 1:
            raise TypeError(f"cuda.reduce takes an array of one axis, not {values.ndim}; use ravel")
        total = reduced(concatenate([asarray([init], values.dtype, device=values.device), reduced(values[:size])]))
        if res is None:
            return total.get()[0]
        res[:1] = total
        return None

    return call
