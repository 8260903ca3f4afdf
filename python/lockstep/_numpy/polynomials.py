"""Polynomials as vectors of coefficients, the highest power first, and as `poly1d` objects."""

from __future__ import annotations

import operator
import warnings
from collections.abc import Iterator
from typing import Any

import numpy
from numpy.exceptions import RankWarning

from .. import _core
from .._core import ndarray
from .._support.typing import ArrayLike, HostArray
from .creation import asarray, ones_like, zeros_like
from .sorting import trim_zeros
from .views import ndim


def _plain(p: Any) -> Any:
    return p._given if isinstance(p, poly1d) else p


def _trimmed(p: Any) -> Any:
    return p.coeffs if isinstance(p, poly1d) else p


def _like(result: ndarray, *operands: Any) -> Any:
    return poly1d(result) if any(isinstance(each, poly1d) for each in operands) else result


def polyval(p: Any, x: Any) -> Any:
    """The value of `p` at `x`, by Horner's rule. If `x` is a `poly1d`, their composition."""
    if not isinstance(x, poly1d):
        return _core._polyval(_plain(p), x)
    value = poly1d(0)
    for each in asarray(_plain(p)):
        value = value * x + each
    return value


def polyadd(a1: Any, a2: Any) -> Any:
    """The sum of two polynomials."""
    return _like(_core._polyadd(_plain(a1), _plain(a2)), a1, a2)


def polysub(a1: Any, a2: Any) -> Any:
    """The difference of two polynomials."""
    return _like(_core._polysub(_plain(a1), _plain(a2)), a1, a2)


def polymul(a1: Any, a2: Any) -> Any:
    """The product of two polynomials, without their leading zeros."""
    return _like(_core._polymul(_plain(a1), _plain(a2)), a1, a2)


def polydiv(u: Any, v: Any) -> tuple[Any, Any]:
    """The quotient and the remainder."""
    quotient, rest = _core._polydiv(_trimmed(u), _trimmed(v))
    return _like(quotient, u, v), _like(rest, u, v)


def polyder(p: Any, m: int = 1) -> Any:
    """The derivative of order `m`."""
    return _like(_core._polyder(_plain(p), m), p)


def polyint(p: Any, m: int = 1, k: ArrayLike | None = None) -> Any:
    """The integral of order `m`, with the constants `k`: one for each integration, or one for all."""
    return _like(_core._polyint(_plain(p), m, k), p)


def poly(seq_of_zeros: ArrayLike) -> ndarray:
    """The coefficients of the polynomial with these roots; of a square matrix, its characteristic polynomial."""
    return _core._poly(seq_of_zeros)


def roots(p: Any) -> ndarray:
    """The roots, in no particular order: real if `p` is and all of them are."""
    return _core._roots(_plain(p))


def polyfit(
    x: ArrayLike,
    y: ArrayLike,
    deg: int,
    rcond: float | None = None,
    full: bool = False,
    w: ArrayLike | None = None,
    cov: bool | str = False,
) -> Any:
    """The least-squares polynomial through the points, with weights `w` on the unsquared residuals.

    With `full`, also the residuals, the rank, the singular values and `rcond`; or else with `cov`, which may be
    "unscaled", also the covariance of the coefficients.
    """
    parts, bound = _core._polyfit(x, y, deg, rcond, w, bool(cov) and not full, cov != "unscaled")
    if full:
        return *parts, bound
    if int(parts[2]) != deg + 1:
        warnings.warn("lockstep.polyfit: the fit is poorly conditioned; lower the degree", RankWarning, stacklevel=2)
    return (parts[0], parts[4]) if cov else parts[0]


class poly1d:
    """A polynomial with arithmetic, from its coefficients or, with `r`, from its roots. Calling it evaluates it."""

    __module__ = "lockstep"
    __array_ufunc__ = None  # an array leaves arithmetic with it to the methods below

    def __init__(self, c_or_r: Any, r: bool = False, variable: str | None = None) -> None:
        self.variable: str = variable or (c_or_r.variable if isinstance(c_or_r, poly1d) else "x")
        given = asarray(poly(c_or_r) if r else _plain(c_or_r))
        if given.ndim > 1:
            raise ValueError(f"lockstep.poly1d: the coefficients must be a vector, but have shape {given.shape}")
        self._given = given.reshape(-1)

    @property
    def coeffs(self) -> ndarray:
        """Without leading zeros, so it waits for them."""
        trimmed: ndarray = trim_zeros(self._given, "f")
        self._given = trimmed if trimmed.size else zeros_like(trimmed, shape=1)
        return self._given

    @property
    def order(self) -> int:
        """The degree."""
        return self.coeffs.size - 1

    @property
    def roots(self) -> ndarray:
        """See `lockstep.roots`."""
        return roots(self)

    c = coef = coefficients = coeffs
    o = order
    r = roots

    def deriv(self, m: int = 1) -> poly1d:
        """The derivative of order `m`."""
        return poly1d(polyder(self, m))

    def integ(self, m: int = 1, k: ArrayLike = 0) -> poly1d:
        """The integral of order `m`, with the constants `k`."""
        return poly1d(polyint(self, m, k))

    def get(self, stream: object = None) -> numpy.poly1d:
        """NumPy's `poly1d` with these coefficients."""
        return numpy.poly1d(self._given.get(stream), variable=self.variable)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> HostArray:
        return numpy.asarray(self.get().coeffs, dtype)

    def __call__(self, x: Any) -> Any:
        return polyval(self, x)

    def __len__(self) -> int:
        return self.order

    def __iter__(self) -> Iterator[ndarray]:
        return iter(self.coeffs)

    def __getitem__(self, power: int) -> ndarray:
        return self._given[-1 - power] if 0 <= power < self._given.size else zeros_like(self._given, shape=())

    def __setitem__(self, power: int, value: ArrayLike) -> None:
        if power < 0:
            raise ValueError(f"lockstep.poly1d: there is no power {power}")
        self._given = _core._polyadd(self._given, zeros_like(self._given, shape=power + 1))
        self._given[-1 - power] = value

    def __pos__(self) -> poly1d:
        return self

    def __neg__(self) -> poly1d:
        return poly1d(-self._given)

    def __add__(self, other: Any) -> poly1d:
        return poly1d(polyadd(self, other))

    def __sub__(self, other: Any) -> poly1d:
        return poly1d(polysub(self, other))

    def __rsub__(self, other: Any) -> poly1d:
        return poly1d(polysub(other, self))

    def __mul__(self, other: Any) -> poly1d:
        return poly1d(self._given * other if ndim(_plain(other)) == 0 else polymul(self, other))

    __radd__ = __add__
    __rmul__ = __mul__

    def __truediv__(self, other: Any) -> Any:
        return poly1d(self._given / other) if ndim(_plain(other)) == 0 else polydiv(self, other)

    def __rtruediv__(self, other: Any) -> Any:
        return poly1d(other / self.coeffs) if ndim(other) == 0 else polydiv(other, self)

    def __pow__(self, power: int) -> poly1d:
        if operator.index(power) < 0:
            raise ValueError(f"lockstep.poly1d: the power is {power}, but cannot be negative")
        result = poly1d(ones_like(self._given, int, shape=1))
        for _ in range(power):
            result *= self
        return result

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, poly1d):
            return NotImplemented
        return self.order == other.order and bool((self._given == other._given).all())

    def __repr__(self) -> str:
        return repr(self.get())

    def __str__(self) -> str:
        return str(self.get())
