"""NumPy's `out=`, `dtype=`, `casting=` and `where=`, for the functions that share them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy

from .. import _core
from .._core import ndarray
from .._support.typing import ArrayLike, DTypeLike
from .creation import asarray, is_weak


def computing_type(a: ArrayLike, dtype: DTypeLike | None, out: ndarray | None) -> DTypeLike | None:
    """The type to compute in. `out` may widen it, but a narrower `out` gets only the result converted."""
    return numpy.result_type(asarray(a).dtype, out.dtype) if dtype is None and out is not None else dtype


def widened(a: ArrayLike, out: ndarray | None, dtype: DTypeLike | None = None) -> ArrayLike:
    """`a` in the type to which `out` widens the computation, unless a `dtype` decides that."""
    return a if out is None or dtype is not None else asarray(a, computing_type(a, None, out))


def convert_into(result: ndarray, out: ndarray | None) -> ndarray:
    """As in NumPy, a reduction's `out` may have any type."""
    return result if out is None else _core._deliver(_core._astype(result, out.dtype), out)


def widened_together(operands: Sequence[ArrayLike], out: ndarray | None) -> Sequence[ArrayLike]:
    """The operands in the type to which `out` widens the computation."""
    return operands if out is None else [widened(each, out) for each in _core._as_arrays(operands)]


def require_cast(call: str, source: Any, target: Any, casting: Any) -> None:
    if source is not target and not numpy.can_cast(source, target, casting):
        raise TypeError(f"lockstep.{call}: {source} cannot become {numpy.dtype(target)} with casting={casting!r}")


def as_input(call: str, value: Any, dtype: DTypeLike, casting: str) -> Any:
    """An operand as `dtype`, if `casting` allows that."""
    if is_weak(value) and numpy.result_type(value, dtype) == dtype:
        return numpy.dtype(dtype).type(value)
    given = asarray(value)
    require_cast(call, given.dtype, dtype, casting)
    return asarray(given, dtype)


def write_result(call: str, result: ndarray, out: ndarray | None, where: ArrayLike, casting: str) -> ndarray:
    """As a ufunc writes `out`: broadcast, and only where `where` holds."""
    if where is not True:
        mask = asarray(where, device=result.device)
        require_cast(call, mask.dtype, bool, "safe")
    if out is None:
        return result if where is True else _core._where(mask, result, result.dtype.type(0))
    if not isinstance(out, ndarray):
        return _core._deliver(result, out)
    require_cast(call, result.dtype, out.dtype, casting)
    result = _core._broadcast_to(asarray(result, out.dtype), out.shape)
    return _core._deliver(result if where is True else _core._where(mask, result, out), out)


def ddof_from(call: str, ddof: float, correction: float | None) -> float:
    """`correction` is the Array API's name for it."""
    if correction is not None and ddof != 0:
        raise ValueError(f"lockstep.{call}: ddof and correction are the same thing; give one of them")
    return ddof if correction is None else correction
