"""Polynomials and windows against NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lockstep as ls
from support import assert_close, assert_like_numpy, assert_same_bits

vectors = st.builds(
    np.array,
    st.lists(st.integers(-9, 9), min_size=1, max_size=6),
    st.sampled_from([np.int64, np.float32, np.float64, np.complex128]),
)


@pytest.mark.parametrize("length", [-1, 0, 1, 2, 7, 64])
def test_windows(device, length):
    def windows(xp):
        return xp.bartlett(length), xp.blackman(length), xp.hamming(length), xp.hanning(length), xp.kaiser(length, 8.6)

    assert_like_numpy(windows, ulps=16, scale=0.25)
    for each in windows(ls):
        assert_same_bits(each, each[::-1])


@given(vectors, vectors)
def test_arithmetic(device, a, b):
    def results(xp, a, b):
        sums = xp.polyadd(a, b), xp.polysub(a, b), xp.polymul(a, b), xp.polyval(a, b)
        return *sums, xp.polyder(a), xp.polyder(a, 3), xp.polyint(a), xp.polyint(a, 2, [3, 4]), xp.poly(a)

    assert_like_numpy(results, a, b, ulps=4)
    b[0] = 2
    assert_like_numpy(
        lambda xp, a, b: xp.polydiv(a, b), a.astype(np.result_type(a, b)), b.astype(np.result_type(a, b)), ulps=4
    )


def test_polyval_has_numpys_bits(device):
    p, x = np.random.default_rng(1).normal(size=(2, 30)).astype(np.float32)
    assert_like_numpy(lambda xp, p, x: (xp.polyval(p, x), xp.polyval(p.reshape(5, 6), x[:6])), p, x)


@pytest.mark.parametrize("p", [[1, -6, 11, -6], [0, 2.0, 0, 8, 0, 0], [1j, 2, 3], [3, 0], [0, 0], [5]])
def test_roots(device, p):
    got, want = ls.roots(p).get(), np.roots(p)
    assert got.dtype.kind == ("c" if np.iscomplex(want).any() else "f")
    assert_close(np.sort_complex(got.round(9)), np.sort_complex(want.round(9)), ulps=1)


def test_poly(device):
    for given_roots in ([1j, 2, -1j], [1j, 2], [[0, -1.0], [4, 1]]):
        assert_like_numpy(lambda xp, a: xp.poly(a), given_roots, ulps=64, scale=1)


@pytest.mark.parametrize("columns", [(), (2,)])
def test_polyfit(device, columns):
    rng = np.random.default_rng(2)
    x, y, w = np.linspace(-3, 40, 30), rng.normal(size=(30, *columns)), rng.uniform(1, 2, 30)

    def fits(xp, x, y, w):
        coefficients, residuals, rank, singular_values, rcond = xp.polyfit(x, y, 3, full=True)
        assert (int(rank), rcond) == (4, 30 * 2.0**-52)
        covariances = *xp.polyfit(x, y, 2, w=w, cov=True), *xp.polyfit(x, y, 1, cov="unscaled")
        return coefficients, residuals, singular_values, xp.polyfit(x, y, 0), *covariances

    assert_like_numpy(fits, x, y, w, ulps=2**16)
    with pytest.warns(np.exceptions.RankWarning):
        ls.polyfit(x[:3], y[:3], 4)
    with pytest.raises(TypeError, match="an element for each row"):
        ls.polyfit(x[1:], y, 1)


def test_poly1d(device):
    def results(xp):
        p, q = xp.poly1d([0, 1.0, -3, 2]), xp.poly1d([4, -1], r=True, variable="t")
        q[3] = 0.5
        made = [p + q, 1 - p, -p * q, 2 * p, p / 4, *(q / p), p**3, p(q), p - p, p.deriv(), q.integ(2, 1)]
        assert p == xp.poly1d([1, -3, 2]) != q
        facts = len(p), q.order, float(p[1]), float(p[7]), float(p(3)), str(q), repr(p)
        return [each.coeffs for each in made] + [p(xp.arange(3.0)), xp.sort(p.roots.real)], facts

    (got, facts), (want, wanted_facts) = results(ls), results(np)
    assert facts == wanted_facts
    assert_close(got, want, ulps=8)
