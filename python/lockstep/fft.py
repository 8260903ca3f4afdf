"""Discrete Fourier transforms of any length, as in `numpy.fft` and the Array API.

A length, `n` or `s`, crops the input or pads it with zeros. `norm` tells which direction divides by the length:
"backward", the default, "forward", or "ortho" for both by its square root.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Protocol, TypeVar

from . import _core
from ._core import _fft as _native
from ._core import ndarray
from ._support.missing import enum_member, missing_attribute
from ._support.typing import ArrayLike, DeviceLike, DTypeLike, ShapeLike

__all__ = [
    "fft", "fft2", "fftfreq", "fftn", "fftshift", "hfft", "ifft", "ifft2", "ifftn", "ifftshift", "ihfft", "irfft",
    "irfft2", "irfftn", "rfft", "rfft2", "rfftfreq", "rfftn",
]  # fmt: skip

_Function = TypeVar("_Function", bound=Callable[..., ndarray])
_BACKWARD = _native.norm.backward


class _OverAxis(Protocol):
    def __call__(
        self, a: ArrayLike, n: int | None = None, axis: int = -1, norm: str | None = None, out: ndarray | None = None
    ) -> ndarray: ...


class _OverAxes(Protocol):
    def __call__(
        self,
        a: ArrayLike,
        s: ShapeLike | None = None,
        axes: ShapeLike | None = ...,
        norm: str | None = None,
        out: ndarray | None = None,
    ) -> ndarray: ...


def _named(function: _Function, name: str, doc: str) -> _Function:
    function.__name__ = function.__qualname__ = name
    function.__doc__ = doc
    return function


def _scaling(name: str, norm: str | None) -> _native.norm:
    return _BACKWARD if norm is None else enum_member(f"fft.{name}", "norm", _native.norm, norm)


def _over_axis(name: str, doc: str) -> _OverAxis:
    native = getattr(_native, name)

    def transform(
        a: ArrayLike, n: int | None = None, axis: int = -1, norm: str | None = None, out: ndarray | None = None
    ) -> ndarray:
        return _core._deliver(native(a, n, axis, _scaling(name, norm)), out)

    return _named(transform, name, doc)


def _over_axes(name: str, default: ShapeLike | None, doc: str) -> _OverAxes:
    native = getattr(_native, name)

    def transform(
        a: ArrayLike,
        s: ShapeLike | None = None,
        axes: ShapeLike | None = default,
        norm: str | None = None,
        out: ndarray | None = None,
    ) -> ndarray:
        return _core._deliver(native(a, s, axes, _scaling(name, norm)), out)

    return _named(transform, name, doc)


fft = _over_axis("fft", "The transform along one axis.")
ifft = _over_axis("ifft", "The inverse of `fft`.")
rfft = _over_axis("rfft", "The transform of real numbers: the n // 2 + 1 frequencies that are not negative.")
irfft = _over_axis(
    "irfft", "The inverse of `rfft`. `n` is the result's length, by default 2 (m - 1) for m frequencies."
)
hfft = _over_axis("hfft", "The real spectrum, of length `n`, of a Hermitian signal that is given by its first half.")
ihfft = _over_axis("ihfft", "The inverse of `hfft`.")

fft2 = _over_axes("fft2", (-2, -1), "The transform over two axes.")
ifft2 = _over_axes("ifft2", (-2, -1), "The inverse of `fft2`.")
rfft2 = _over_axes("rfft2", (-2, -1), "The transform of real numbers over two axes, of which the last is halved.")
irfft2 = _over_axes("irfft2", (-2, -1), "The inverse of `rfft2`. `s` has the result's lengths.")

fftn = _over_axes("fftn", None, "The transform over any axes; by default, all.")
ifftn = _over_axes("ifftn", None, "The inverse of `fftn`.")
rfftn = _over_axes("rfftn", None, "The transform of real numbers over any axes, of which the last is halved.")
irfftn = _over_axes("irfftn", None, "The inverse of `rfftn`. `s` has the result's lengths.")


def fftfreq(n: int, d: float = 1.0, device: DeviceLike | None = None, *, dtype: DTypeLike | None = None) -> ndarray:
    """The frequencies of `fft`, for `n` samples that lie `d` apart."""
    return _native.fftfreq(n, float(d), dtype, device)


def rfftfreq(n: int, d: float = 1.0, device: DeviceLike | None = None, *, dtype: DTypeLike | None = None) -> ndarray:
    """The frequencies of `rfft`, for `n` samples that lie `d` apart."""
    return _native.rfftfreq(n, float(d), dtype, device)


def fftshift(x: ArrayLike, axes: ShapeLike | None = None) -> ndarray:
    """Moves frequency zero to the middle of these axes; by default, of all."""
    return _native.fftshift(x, axes)


def ifftshift(x: ArrayLike, axes: ShapeLike | None = None) -> ndarray:
    """The inverse of `fftshift`."""
    return _native.ifftshift(x, axes)


if not TYPE_CHECKING:
    __getattr__ = missing_attribute(__name__)
