"""The methods that `Generator` and `RandomState` share."""

from __future__ import annotations

import builtins
import operator
import warnings
from typing import Any, SupportsIndex, TypeAlias

import numpy

from .. import _core
from .._core import ndarray
from .._numpy.creation import asnumpy
from .._support.missing import require_among
from .._support.typing import ArrayLike, DTypeLike, ShapeLike

Size: TypeAlias = "ShapeLike | None"


def _size_for(out: ndarray | None, size: Size, dtype: DTypeLike) -> Size:
    if out is None:
        return size
    if out.dtype != numpy.dtype(dtype):
        raise TypeError(f"lockstep.random: out is {out.dtype}, but dtype is {numpy.dtype(dtype)}; pass dtype=out.dtype")
    if size is not None and tuple(numpy.atleast_1d(numpy.asarray(size))) != out.shape:
        raise ValueError(f"lockstep.random: out has shape {out.shape}, but size is {size}; leave the size out")
    return out.shape


def into(out: ndarray | None, value: ndarray) -> ndarray:
    """NumPy's `out=`."""
    return value if out is None else _core._deliver(value, out)


def _is_count(a: Any) -> bool:
    return hasattr(a, "__index__") and getattr(a, "ndim", 0) == 0


class Distributions:
    """Parameters broadcast to `size`. One that is out of range raises ValueError: at the call if it is a number, a list
    or a NumPy array, and if it is a Lockstep array, whenever the result is read.
    """

    # Without slots, a mistake such as `rng.state = saved` would pass and change nothing.
    __slots__ = ("__weakref__", "_stream")
    _stream: _core._RandomStream

    def random(self, size: Size = None, dtype: DTypeLike = float, out: ndarray | None = None) -> ndarray:
        """Uniform in [0, 1)."""
        return into(out, self._stream.random(_size_for(out, size, dtype), dtype))

    def standard_normal(self, size: Size = None, dtype: DTypeLike = float, out: ndarray | None = None) -> ndarray:
        """Normal, with mean 0 and standard deviation 1."""
        return into(out, self._stream.standard_normal(_size_for(out, size, dtype), dtype))

    def standard_exponential(
        self, size: Size = None, dtype: DTypeLike = float, method: str = "inv", out: ndarray | None = None
    ) -> ndarray:
        """Exponential, with mean 1. Both of NumPy's methods give the same numbers, by inversion."""
        require_among("random", "method", method, ("inv", "zig"))
        return into(out, self._stream.standard_exponential(_size_for(out, size, dtype), dtype))

    def standard_gamma(
        self, shape: ArrayLike, size: Size = None, dtype: DTypeLike = float, out: ndarray | None = None
    ) -> ndarray:
        """Gamma, with mean `shape`."""
        return into(out, self._stream.standard_gamma(shape, _size_for(out, size, dtype), dtype))

    def uniform(
        self, low: ArrayLike = 0.0, high: ArrayLike = 1.0, size: Size = None, dtype: DTypeLike = float
    ) -> ndarray:
        """Uniform in [low, high). It never rounds to `high`."""
        return self._stream.uniform(low, high, size, dtype)

    def normal(
        self, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, size: Size = None, dtype: DTypeLike = float
    ) -> ndarray:
        """Normal, with mean `loc` and standard deviation `scale`."""
        return self._stream.normal(loc, scale, size, dtype)

    def exponential(self, scale: ArrayLike = 1.0, size: Size = None, dtype: DTypeLike = float) -> ndarray:
        """Exponential, with mean `scale`."""
        return self._stream.exponential(scale, size, dtype)

    def gamma(self, shape: ArrayLike, scale: ArrayLike = 1.0, size: Size = None, dtype: DTypeLike = float) -> ndarray:
        """Gamma, with mean `shape * scale`."""
        return self._stream.gamma(shape, scale, size, dtype)

    def beta(self, a: ArrayLike, b: ArrayLike, size: Size = None, dtype: DTypeLike = float) -> ndarray:
        """Beta, with mean `a / (a + b)`."""
        return self._stream.beta(a, b, size, dtype)

    def chisquare(self, df: ArrayLike, size: Size = None, dtype: DTypeLike = float) -> ndarray:
        """Chi-square, with `df` degrees of freedom."""
        return self._stream.chisquare(df, size, dtype)

    def f(self, dfnum: ArrayLike, dfden: ArrayLike, size: Size = None, dtype: DTypeLike = float) -> ndarray:
        """Fisher's F: the ratio of two chi-square numbers, each over its degrees of freedom."""
        return self._stream.f(dfnum, dfden, size, dtype)

    def noncentral_chisquare(
        self, df: ArrayLike, nonc: ArrayLike, size: Size = None, dtype: DTypeLike = float
    ) -> ndarray:
        """Noncentral chi-square, with mean `df + nonc`."""
        return self._stream.noncentral_chisquare(df, nonc, size, dtype)

    def noncentral_f(
        self, dfnum: ArrayLike, dfden: ArrayLike, nonc: ArrayLike, size: Size = None, dtype: DTypeLike = float
    ) -> ndarray:
        """F, with a noncentral chi-square number in the numerator."""
        return self._stream.noncentral_f(dfnum, dfden, nonc, size, dtype)

    def gumbel(
        self, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, size: Size = None, dtype: DTypeLike = float
    ) -> ndarray:
        """Gumbel's distribution of maxima, with mode `loc`."""
        return self._stream.gumbel(loc, scale, size, dtype)

    def laplace(
        self, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, size: Size = None, dtype: DTypeLike = float
    ) -> ndarray:
        """Laplace's: exponential to both sides of `loc`."""
        return self._stream.laplace(loc, scale, size, dtype)

    def logistic(
        self, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, size: Size = None, dtype: DTypeLike = float
    ) -> ndarray:
        """Logistic, with mean `loc`."""
        return self._stream.logistic(loc, scale, size, dtype)

    def lognormal(
        self, mean: ArrayLike = 0.0, sigma: ArrayLike = 1.0, size: Size = None, dtype: DTypeLike = float
    ) -> ndarray:
        """`exp(normal(mean, sigma))`."""
        return self._stream.lognormal(mean, sigma, size, dtype)

    def pareto(self, a: ArrayLike, size: Size = None, dtype: DTypeLike = float) -> ndarray:
        """Pareto's second kind, or Lomax's, which starts at 0."""
        return self._stream.pareto(a, size, dtype)

    def power(self, a: ArrayLike, size: Size = None, dtype: DTypeLike = float) -> ndarray:
        """In [0, 1], with density `a * x**(a - 1)`."""
        return self._stream.power(a, size, dtype)

    def rayleigh(self, scale: ArrayLike = 1.0, size: Size = None, dtype: DTypeLike = float) -> ndarray:
        """Rayleigh's, with mode `scale`."""
        return self._stream.rayleigh(scale, size, dtype)

    def standard_cauchy(self, size: Size = None, dtype: DTypeLike = float) -> ndarray:
        """Cauchy's, with median 0 and half width 1."""
        return self._stream.standard_cauchy(size, dtype)

    def standard_t(self, df: ArrayLike, size: Size = None, dtype: DTypeLike = float) -> ndarray:
        """Student's t, with `df` degrees of freedom."""
        return self._stream.standard_t(df, size, dtype)

    def triangular(
        self, left: ArrayLike, mode: ArrayLike, right: ArrayLike, size: Size = None, dtype: DTypeLike = float
    ) -> ndarray:
        """Triangular from `left` to `right`, with its peak at `mode`."""
        return self._stream.triangular(left, mode, right, size, dtype)

    def vonmises(self, mu: ArrayLike, kappa: ArrayLike, size: Size = None, dtype: DTypeLike = float) -> ndarray:
        """Angles in [-pi, pi] around `mu`, with concentration `kappa`."""
        return self._stream.vonmises(mu, kappa, size, dtype)

    def wald(self, mean: ArrayLike, scale: ArrayLike, size: Size = None, dtype: DTypeLike = float) -> ndarray:
        """Wald's, or the inverse Gaussian."""
        return self._stream.wald(mean, scale, size, dtype)

    def weibull(self, a: ArrayLike, size: Size = None, dtype: DTypeLike = float) -> ndarray:
        """Weibull's, with shape `a` and scale 1."""
        return self._stream.weibull(a, size, dtype)

    def poisson(self, lam: ArrayLike = 1.0, size: Size = None, dtype: DTypeLike = int) -> ndarray:
        """Poisson's, with mean `lam`."""
        return self._stream.poisson(lam, size, dtype)

    def binomial(self, n: ArrayLike, p: ArrayLike, size: Size = None, dtype: DTypeLike = int) -> ndarray:
        """The successes in `n` trials of chance `p`."""
        return self._stream.binomial(n, p, size, dtype)

    def negative_binomial(self, n: ArrayLike, p: ArrayLike, size: Size = None, dtype: DTypeLike = int) -> ndarray:
        """The failures before success number `n`."""
        return self._stream.negative_binomial(n, p, size, dtype)

    def geometric(self, p: ArrayLike, size: Size = None, dtype: DTypeLike = int) -> ndarray:
        """The trials up to and with the first success."""
        return self._stream.geometric(p, size, dtype)

    def hypergeometric(
        self, ngood: ArrayLike, nbad: ArrayLike, nsample: ArrayLike, size: Size = None, dtype: DTypeLike = int
    ) -> ndarray:
        """The good ones among `nsample` that are taken without replacement."""
        return self._stream.hypergeometric(ngood, nbad, nsample, size, dtype)

    def logseries(self, p: ArrayLike, size: Size = None, dtype: DTypeLike = int) -> ndarray:
        """k from 1, with a chance proportional to `p**k / k`."""
        return self._stream.logseries(p, size, dtype)

    def zipf(self, a: ArrayLike, size: Size = None, dtype: DTypeLike = int) -> ndarray:
        """k from 1, with a chance proportional to `k**-a`."""
        return self._stream.zipf(a, size, dtype)

    def dirichlet(self, alpha: ArrayLike, size: Size = None, dtype: DTypeLike = float) -> ndarray:
        """Vectors that sum to 1, along a last axis after `size`."""
        return self._stream.dirichlet(alpha, size, dtype)

    def multinomial(self, n: ArrayLike, pvals: ArrayLike, size: Size = None, dtype: DTypeLike = int) -> ndarray:
        """How `n` trials fall among outcomes, along a last axis. The last outcome has the chance that is left."""
        return self._stream.multinomial(n, pvals, size, dtype)

    def multivariate_normal(
        self,
        mean: ArrayLike,
        cov: ArrayLike,
        size: Size = None,
        check_valid: str = "warn",
        tol: float = 1e-8,
        method: str = "cholesky",
        dtype: DTypeLike = float,
    ) -> ndarray:
        """Normal vectors, along a last axis after `size`. `cov` may be singular.

        To warn, the call must wait for `cov`; "raise" and "ignore" do not. Each of NumPy's methods gives the same
        numbers, from Cholesky's with pivots.
        """
        require_among("random", "check_valid", check_valid, ("warn", "raise", "ignore"))
        require_among("random", "method", method, ("cholesky", "eigh", "svd"))
        drawn = self._stream.multivariate_normal(mean, cov, size, dtype, tol if check_valid == "raise" else None)
        if check_valid == "warn":
            try:
                _core._RandomStream.seeded(0).multivariate_normal([0] * drawn.shape[-1], asnumpy(cov), 0, dtype, tol)
            except ValueError as problem:
                warnings.warn(str(problem), RuntimeWarning, stacklevel=2)
        return drawn

    def choice(
        self,
        a: ArrayLike,
        size: Size = None,
        replace: bool = True,
        p: ArrayLike | None = None,
        axis: int = 0,
        shuffle: bool = True,
    ) -> ndarray:
        """Slices of `a`, or numbers below it, with the chances `p`. Their order is random even without `shuffle`."""
        if _is_count(a):
            return self._stream.choose_number(operator.index(a), size, bool(replace), p)  # type: ignore[arg-type]
        return self._stream.choice(a, size, bool(replace), p, axis)

    def permutation(self, x: ArrayLike, axis: int = 0) -> ndarray:
        """The slices of `x`, or the numbers below it, in random order."""
        if _is_count(x):
            return self._stream.permute_numbers(operator.index(x))  # type: ignore[arg-type]
        return self._stream.permutation(x, axis)

    def shuffle(self, x: ndarray, axis: int = 0) -> None:
        """Puts the slices of `x` in random order, in place."""
        self._stream.shuffle(x, axis)

    def bytes(self, length: SupportsIndex) -> builtins.bytes:
        """Random bytes, on the host."""
        return self._stream.bytes(operator.index(length)).get().tobytes()
