"""Linear algebra, as in `numpy.linalg` and the Array API.

The last two axes are matrices, and the others a stack. A `LinAlgError` that depends on the values, such as for a
singular matrix, is raised when the result is read.
"""

from __future__ import annotations

import enum
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy
from numpy.linalg import LinAlgError

from . import _core
from ._core import _linalg as _native
from ._core import ndarray
from ._numpy import calculus, products
from ._numpy.creation import asarray
from ._numpy.keywords import widened_together
from ._numpy.products import matmul, tensordot, vecdot
from ._numpy.views import ndim
from ._support.missing import enum_member, missing_attribute
from ._support.typing import ArrayLike, DTypeLike, ShapeLike

__all__ = [
    "LinAlgError", "cholesky", "cond", "cross", "det", "diagonal", "eig", "eigh", "eigvals", "eigvalsh", "inv", "lstsq",
    "matmul", "matrix_norm", "matrix_power", "matrix_rank", "matrix_transpose", "multi_dot", "norm", "outer", "pinv",
    "qr", "slogdet", "solve", "svd", "svdvals", "tensordot", "tensorinv", "tensorsolve", "trace", "vecdot",
    "vector_norm",
]  # fmt: skip


class EigResult(NamedTuple):
    eigenvalues: ndarray
    eigenvectors: ndarray


class QRResult(NamedTuple):
    Q: ndarray
    R: ndarray


class SlogdetResult(NamedTuple):
    sign: ndarray
    logabsdet: ndarray


class SVDResult(NamedTuple):
    U: ndarray
    S: ndarray
    Vh: ndarray


def solve(a: ArrayLike, b: ArrayLike) -> ndarray:
    """The x of `a @ x == b`. `b` is one vector if it is 1-D, and otherwise a stack of matrices."""
    return _native.solve(a, b)


def inv(a: ArrayLike) -> ndarray:
    """The inverse of each matrix."""
    return _native.inv(a)


def det(a: ArrayLike) -> ndarray:
    """The determinant of each matrix."""
    return _native.det(a)


def slogdet(a: ArrayLike) -> SlogdetResult:
    """The sign of each determinant, and the logarithm of its absolute value."""
    return SlogdetResult(*_native.slogdet(a))


def cholesky(a: ArrayLike, /, *, upper: bool = False) -> ndarray:
    """The lower triangular L of `a == L @ L.conj().mT`, or its adjoint. It reads only that triangle of `a`."""
    return _native.cholesky(a, bool(upper))


def qr(a: ArrayLike, mode: str = "reduced") -> Any:
    """An orthonormal Q and an upper triangular R. `mode` is "reduced", "complete", "r" (R alone) or "raw"."""
    parts = _native.qr(a, enum_member("linalg.qr", "mode", _native.qr_mode, mode))
    return parts[0] if mode == "r" else tuple(parts) if mode == "raw" else QRResult(*parts)


def _is_upper(call: str, uplo: str) -> bool:
    if uplo.upper() not in ("L", "U"):
        raise ValueError(f"lockstep.linalg.{call}: UPLO must be 'L' or 'U', not {uplo!r}")
    return uplo.upper() == "U"


def eigh(a: ArrayLike, UPLO: str = "L") -> EigResult:
    """The rising eigenvalues of a Hermitian matrix, given by one triangle, and its eigenvectors as columns."""
    return EigResult(*_native.eigh(a, _is_upper("eigh", UPLO)))


def eigvalsh(a: ArrayLike, UPLO: str = "L") -> ndarray:
    """The rising eigenvalues of a Hermitian matrix, given by one triangle."""
    return _native.eigvalsh(a, _is_upper("eigvalsh", UPLO))


def eig(a: ArrayLike) -> EigResult:
    """The eigenvalues, and the eigenvectors as columns. Both are always complex."""
    return EigResult(*_native.eig(a))


def eigvals(a: ArrayLike) -> ndarray:
    """The eigenvalues, which are always complex."""
    return _native.eigvals(a)


def _completed(a: ArrayLike, hermitian: bool) -> ArrayLike:
    """The Hermitian matrices that the lower triangles stand for, for the general method."""
    if not hermitian:
        return a
    given = asarray(a)
    if given.ndim < 2 or given.shape[-1] != given.shape[-2]:
        raise LinAlgError(f"lockstep.linalg: Hermitian matrices are square, but the shape is {given.shape}")
    below = _core.tril(given, -1)
    return below + (below.conj().mT if given.dtype.kind == "c" else below.mT) + _core.triu(_core.tril(given.real))


def svd(a: ArrayLike, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False) -> Any:
    """U, the falling singular values S, and Vh; or S alone. With `hermitian`, only the lower triangle is read."""
    a = _completed(a, hermitian)
    return SVDResult(*_native.svd(a, bool(full_matrices))) if compute_uv else _native.svdvals(a)


def svdvals(x: ArrayLike, /) -> ndarray:
    """The falling singular values."""
    return _native.svdvals(x)


class _Unset(enum.Enum):
    unset = enum.auto()


def pinv(
    a: ArrayLike,
    rcond: ArrayLike | None = None,
    hermitian: bool = False,
    *,
    rtol: ArrayLike | _Unset | None = _Unset.unset,
) -> ndarray:
    """The pseudo-inverse. Singular values up to `rcond` times the largest count as zero; by default, 1e-15.

    `rtol` is the Array API's name for `rcond`, and `rtol=None` stands for max(M, N) eps. With `hermitian`, only the
    lower triangle is read.
    """
    if rtol is not _Unset.unset:
        if rcond is not None:
            raise ValueError("lockstep.linalg.pinv: pass rcond or rtol, not both")
        a, rcond = asarray(a), rtol
        if rtol is None:
            rcond = max(a.shape[-2:], default=0) * float(numpy.finfo(numpy.result_type(a.dtype, 1.0)).eps)
    return _native.pinv(_completed(a, hermitian), rcond)


def matrix_rank(
    A: ArrayLike, tol: ArrayLike | None = None, hermitian: bool = False, *, rtol: ArrayLike | None = None
) -> ndarray:
    """How many singular values exceed `tol`, or `rtol` times the largest. `hermitian` is as for `svd`."""
    return _native.matrix_rank(_completed(A, hermitian and ndim(A) > 1), rtol, tol)


def lstsq(a: ArrayLike, b: ArrayLike, rcond: float | None = None) -> tuple[ndarray, ...]:
    """The least x that minimises `norm(b - a @ x)`, the squared residuals, the rank, and the singular values."""
    return tuple(_native.lstsq(a, b, rcond))


def norm(
    x: ArrayLike, ord: float | str | None = None, axis: ShapeLike | None = None, keepdims: bool = False
) -> ndarray:
    """A vector norm over one axis, or a matrix norm over two. By default, the 2-norm of all elements."""
    return _native.norm(x, ord, axis, bool(keepdims))


def vector_norm(x: ArrayLike, /, *, axis: ShapeLike | None = None, keepdims: bool = False, ord: float = 2) -> ndarray:
    """The vector norm over any axes."""
    return _native.vector_norm(x, ord, axis, bool(keepdims))


def matrix_norm(x: ArrayLike, /, *, keepdims: bool = False, ord: float | str = "fro") -> ndarray:
    """The norm of each matrix. `ord` is 1, 2, inf, their negatives, "fro" or "nuc"."""
    return _native.matrix_norm(x, ord, bool(keepdims))


def cond(x: ArrayLike, p: float | str | None = None) -> ndarray:
    """The condition number of each matrix, by default in the 2-norm."""
    return _native.cond(x, 2 if p is None else p)


def matrix_power(a: ArrayLike, n: int) -> ndarray:
    """Each matrix to an integer power, by repeated squaring."""
    return _native.matrix_power(a, n)


def multi_dot(arrays: Sequence[ArrayLike], *, out: ndarray | None = None) -> ndarray:
    """The product of a chain of matrices, in the order that takes the fewest operations."""
    return _core._deliver(_native.multi_dot(widened_together(arrays, out)), out)


def tensorsolve(a: ArrayLike, b: ArrayLike, axes: Sequence[int] | None = None) -> ndarray:
    """The x of `tensordot(a, x, x.ndim) == b`, after these axes of `a` have gone to the end."""
    return _native.tensorsolve(a, b, () if axes is None else axes)


def tensorinv(a: ArrayLike, ind: int = 2) -> ndarray:
    """The inverse for `tensordot` over `ind` axes."""
    return _native.tensorinv(a, ind)


def cross(x1: ArrayLike, x2: ArrayLike, /, *, axis: int = -1) -> ndarray:
    """The cross product of 3-vectors that lie along an axis."""
    lengths = [asarray(each).shape[axis] for each in (x1, x2)]
    if lengths != [3, 3]:
        raise ValueError(f"lockstep.linalg.cross: the vectors must have 3 elements, not {lengths}")
    return calculus.cross(x1, x2, axis=axis)


def diagonal(x: ArrayLike, /, *, offset: int = 0) -> ndarray:
    """A diagonal of each matrix."""
    return _core.diagonal(x, offset, -2, -1)


def matrix_transpose(x: ArrayLike, /) -> ndarray:
    """A view with the last two axes swapped."""
    return _core.matrix_transpose(x)


def outer(x1: ArrayLike, x2: ArrayLike, /) -> ndarray:
    """The matrix of all products of two vectors."""
    shapes = [asarray(each).shape for each in (x1, x2)]
    if any(len(each) != 1 for each in shapes):
        raise ValueError(f"lockstep.linalg.outer: the arrays must be one-dimensional, not of shapes {shapes}")
    return products.outer(x1, x2)


def trace(x: ArrayLike, /, *, offset: int = 0, dtype: DTypeLike | None = None) -> ndarray:
    """The sum along a diagonal of each matrix."""
    return products.trace(x, offset, -2, -1, dtype)


if not TYPE_CHECKING:
    __getattr__ = missing_attribute(__name__)
