"""Rare keywords, and operands whose type differs from the result's."""

import numpy as np
import pytest

import lockstep as ls
from support import assert_like_numpy, assert_same_bits, noise

pytestmark = pytest.mark.usefixtures("device")


@pytest.mark.parametrize("name", ["sum", "nansum", "prod", "mean", "cumsum", "cumprod"])
def test_an_integer_out_does_not_truncate_the_terms(name):
    def compute(xp, a):
        out = xp.zeros(a.shape if name.startswith("cum") else (), np.int64)
        return getattr(xp, name)(a, out=out)

    assert_like_numpy(compute, np.array([0.75, 2.75, 3.75, 2.75]))


def test_out_widens_a_reduction_but_never_narrows_it():
    a = np.array([[200, 3], [100, 250]], np.uint8)
    assert_same_bits(ls.max(a, 0, out=ls.zeros(2, np.int8)), a.max(0).astype(np.int8))
    assert_like_numpy(lambda xp, a: xp.add.accumulate(a, out=xp.zeros((2, 2))), a)
    assert_like_numpy(lambda xp, a: xp.mean(a, out=xp.zeros(())), np.float32([2**24, 1]))


@pytest.mark.parametrize("name", ["var", "std", "nanvar", "nanstd"])
def test_variance_about_a_given_mean(name):
    a = noise((3, 5))
    a[1, 2] = np.nan
    assert_like_numpy(lambda xp, a, m: getattr(xp, name)(a, 1, ddof=1, mean=m), a, noise((3, 1)), ulps=8)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.uint64])
def test_linspace_between_integers_does_not_wrap(dtype):
    assert_like_numpy(lambda xp, a: xp.linspace(a, -100, 5), np.array([100, 20], dtype), ulps=2)


def test_orders_and_shapes():
    a = np.arange(12).reshape(3, 4)
    assert_like_numpy(lambda xp, a: xp.reshape(a, np.array([2, 6]), order="F"), a)
    assert_like_numpy(lambda xp, a: xp.ravel(xp.broadcast_to(a[0], (3, 4)), "K"), a)
    assert_like_numpy(lambda xp, a: xp.tensordot(a, a, np.array([[0], [0]])), a)
    assert ls.size(ls.zeros((2, 3, 4)), (0, -1)) == 8
    assert ls.add(a, 1, order="F").flags.f_contiguous


def test_keywords_of_elementwise_functions():
    a = np.array([1, 5, 9], np.int8)
    assert_like_numpy(lambda xp, a: xp.ldexp(a, 2, dtype=float), a)
    assert_like_numpy(lambda xp, a: xp.clip(a, 2, 6, dtype=np.float32), a)
    assert_like_numpy(lambda xp, a: xp.clip(a, 2.5, 6.5, out=a, casting="unsafe", where=a < 9), a)
    assert_like_numpy(lambda xp, a: xp.hypot.reduce(a, initial=2.5), a.astype(int), ulps=4)


@pytest.mark.parametrize(
    ("name", "dtype", "operands"),
    [
        ("subtract", np.uint64, [1]),
        ("subtract", np.uint16, [2.0]),
        ("add", np.uint32, [-1.0]),
        ("minimum", np.int32, [[2**40, 5]]),
        ("maximum", np.uint8, [[-1, 200]]),
        ("multiply", np.int32, [1.5]),
        ("divide", np.float64, [[[2], [3], [5], [7]]]),
        ("remainder", np.int64, [[[17], [3], [5], [3]]]),
        ("fmax", np.float32, [[np.nan, 50]]),
        ("negative", np.float64, []),
    ],
)
def test_at_of_any_ufunc(name, dtype, operands):
    def update(xp, a):
        getattr(xp, name).at(a, ([2, 0, 2, -1], slice(1, None)), *operands)
        getattr(xp, name).at(a, np.zeros(0, int), *[1 for _ in operands])
        return a

    assert_like_numpy(update, np.arange(11, 101, 10, dtype).reshape(3, 3))


@pytest.mark.parametrize("dtype", [np.float64, np.complex128])
def test_hermitian_reads_the_lower_triangle(dtype):
    a = noise((2, 3, 3), dtype)
    assert_like_numpy(lambda xp, a: xp.linalg.svd(a, compute_uv=False, hermitian=True), a, ulps=100, scale=1)
    assert_like_numpy(lambda xp, a: xp.linalg.pinv(a, hermitian=True), a, ulps=1000, scale=1)
    assert_same_bits(ls.linalg.matrix_rank(ls.tril(ls.ones((3, 3))), hermitian=True), np.int64(1))


def test_repeat_refuses_counts_whose_sum_wraps():
    with pytest.raises(ValueError, match="overflows"):
        ls.repeat([1, 2, 3, 4], [2**62] * 3 + [2**62 + 5])
