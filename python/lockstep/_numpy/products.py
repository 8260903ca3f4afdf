"""NumPy's keywords for sums of products."""

from __future__ import annotations

import operator
import string
from collections.abc import Sequence
from typing import Any

from .. import _core
from .._core import _products as _native
from .._core import ndarray
from .._support.missing import enum_member
from .._support.typing import ArrayLike, DTypeLike
from .creation import asarray
from .keywords import as_input, computing_type, convert_into, widened_together


def _typed(call: str, dtype: DTypeLike | None, *operands: ArrayLike) -> Sequence[ArrayLike]:
    if dtype is None:
        return operands
    return [as_input(call, each, dtype, "same_kind") for each in _core._as_arrays(operands)]


def matmul(x1: ArrayLike, x2: ArrayLike, /, out: ndarray | None = None, *, dtype: DTypeLike | None = None) -> ndarray:
    """`x1 @ x2`. The last two axes are matrices and the others broadcast; a 1-D operand is a vector."""
    if out is None and dtype is None:
        return _native.matmul(x1, x2)
    return _core._deliver(_native.matmul(*_typed("matmul", dtype, x1, x2)), out)


def matvec(x1: ArrayLike, x2: ArrayLike, /, out: ndarray | None = None, *, dtype: DTypeLike | None = None) -> ndarray:
    """Stacks of matrices times stacks of vectors."""
    return _core._deliver(_native.matvec(*_typed("matvec", dtype, x1, x2)), out)


def vecmat(x1: ArrayLike, x2: ArrayLike, /, out: ndarray | None = None, *, dtype: DTypeLike | None = None) -> ndarray:
    """Stacks of vectors, conjugated, times stacks of matrices."""
    return _core._deliver(_native.vecmat(*_typed("vecmat", dtype, x1, x2)), out)


def vecdot(
    x1: ArrayLike, x2: ArrayLike, /, out: ndarray | None = None, *, axis: int = -1, dtype: DTypeLike | None = None
) -> ndarray:
    """The sum of `conj(x1) * x2` along an axis of each. The other axes broadcast."""
    a, b = _typed("vecdot", dtype, x1, x2)
    return _core._deliver(_native.vecdot(a, b, axis), out)


def dot(a: ArrayLike, b: ArrayLike, out: ndarray | None = None) -> ndarray:
    """The sum of products over the last axis of `a` and the last but one of `b`, or its only one."""
    if out is None:
        return _native.dot(a, b)
    return _core._deliver(_native.dot(*widened_together((a, b), out)), out)


def vdot(a: ArrayLike, b: ArrayLike, /) -> ndarray:
    """The sum of `conj(a) * b`, both flattened."""
    return _native.vdot(a, b)


def inner(a: ArrayLike, b: ArrayLike, /) -> ndarray:
    """The sum of products over the last axis of each."""
    return _native.inner(a, b)


def outer(a: ArrayLike, b: ArrayLike, out: ndarray | None = None) -> ndarray:
    """The matrix of all products of the two, flattened."""
    return _core._deliver(_native.outer(a, b), out)


def kron(a: ArrayLike, b: ArrayLike) -> ndarray:
    """The Kronecker product: blocks of `b`, each times an element of `a`."""
    return _native.kron(a, b)


def tensordot(a: ArrayLike, b: ArrayLike, axes: Any = 2) -> ndarray:
    """The sum of products over the last `axes` axes of `a` and the first of `b`, or over a pair of lists of axes."""
    if not isinstance(axes, Sequence) and getattr(axes, "ndim", 0) == 0:
        return _native.tensordot(a, b, axes)
    of_a, of_b = axes
    return _native.tensordot_over(a, b, of_a, of_b)


def _spelled(sublist: Sequence[Any]) -> str:
    letters = string.ascii_uppercase + string.ascii_lowercase
    if any(each is not ... and operator.index(each) not in range(len(letters)) for each in sublist):
        raise ValueError(f"lockstep.einsum: the subscripts {sublist} must lie in [0, {len(letters)})")
    return "".join("..." if each is ... else letters[each] for each in sublist)


def einsum(
    *operands: Any, out: ndarray | None = None, dtype: DTypeLike | None = None, optimize: Any = False
) -> ndarray:
    """Einstein's summation: `einsum("ij,jk->ik", a, b)`, or `einsum(a, [0, 1], b, [1, 2], [0, 2])`.

    Whatever `optimize` says, it contracts pairs in a greedy order.
    """
    if operands and isinstance(operands[0], str):
        subscripts, arrays = operands[0], operands[1:]
    else:
        arrays = operands[:-1:2]
        subscripts = ",".join(map(_spelled, operands[1::2]))
        if len(operands) % 2:
            subscripts += "->" + _spelled(operands[-1])
    typed = widened_together(arrays, out) if dtype is None else _typed("einsum", dtype, *arrays)
    return _core._deliver(_native.einsum(subscripts, typed), out)


def trace(
    a: ArrayLike,
    offset: int = 0,
    axis1: int = 0,
    axis2: int = 1,
    dtype: DTypeLike | None = None,
    out: ndarray | None = None,
) -> ndarray:
    """The sum along a diagonal, which is above the main one for a positive offset."""
    dtype = computing_type(a, dtype, out)
    total = _native.trace(a if dtype is None else asarray(a, dtype), offset, axis1, axis2)
    return convert_into(total if dtype is None else _core._astype(total, dtype), out)


def convolve(a: ArrayLike, v: ArrayLike, mode: str = "full") -> ndarray:
    """The convolution of two 1-D arrays, summed directly. `mode` is "full", "same" or "valid"."""
    return _native.convolve(a, v, enum_member("convolve", "mode", _native.overlap, mode))


def correlate(a: ArrayLike, v: ArrayLike, mode: str = "valid") -> ndarray:
    """The sums of `a[n + k] * conj(v[n])` for two 1-D arrays. `mode` is "full", "same" or "valid"."""
    return _native.correlate(a, v, enum_member("correlate", "mode", _native.overlap, mode))


def cov(
    m: ArrayLike,
    y: ArrayLike | None = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: int | None = None,
    fweights: ArrayLike | None = None,
    aweights: ArrayLike | None = None,
    *,
    dtype: DTypeLike | None = None,
) -> ndarray:
    """The covariance matrix of variables in rows, or in columns, with optional frequencies and weights."""
    return _native.cov(m, y, bool(rowvar), float(not bias) if ddof is None else ddof, fweights, aweights, dtype)


def corrcoef(
    x: ArrayLike, y: ArrayLike | None = None, rowvar: bool = True, *, dtype: DTypeLike | None = None
) -> ndarray:
    """Pearson's correlation coefficients of variables in rows, or in columns."""
    return _native.corrcoef(x, y, bool(rowvar), 1, None, None, dtype)
