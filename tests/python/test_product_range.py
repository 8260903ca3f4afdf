"""`prod` and `cumprod` of floats whose partial products leave the range inside the tree."""

import itertools

import numpy as np
import pytest

import lockstep as ls
from support import COMPLEXES, FLOATS, assert_close, assert_like_numpy, assert_like_reference, assert_same_bits, noise

INEXACT = FLOATS + COMPLEXES


def times_power_of_two(a, exponents):
    if a.dtype.kind == "f":
        return np.ldexp(a, exponents)
    return (np.ldexp(a.real, exponents) + 1j * np.ldexp(a.imag, exponents)).astype(a.dtype)


def swinging(shape, dtype, axis):
    """Factors near 1, the exponents of a running product that swings over most of the range, and their factors."""
    near_one = 1 + noise(shape, dtype) / 4096
    reach = 0.8 * np.finfo(dtype).maxexp
    positions = np.indices(shape)
    running = (reach * np.sin(0.9 * positions[axis] + noise(shape) / 20)).astype(int)
    return near_one, running, times_power_of_two(near_one, np.diff(running, axis=axis, prepend=0))


def products(xp, a):
    return xp.prod(a), xp.cumprod(a)


@pytest.mark.parametrize("dtype", INEXACT)
def test_a_finite_running_product_is_numpys(device, dtype):
    large = 2.0 ** (np.finfo(dtype).maxexp * 2 // 3)
    for factors in (
        [0, 1, large, large],
        [1 / large, large**-0.5, 3 * large, large],
        [large, large**0.5, 3 / large, 1 / large],
        np.arange(60),
    ):
        assert_like_numpy(products, np.array(factors, dtype), ulps=4)


@pytest.mark.parametrize("dtype", FLOATS)
def test_subnormal_factors_and_partial_products_lose_no_bits(device, dtype):
    limits = np.finfo(dtype)
    least, root = limits.smallest_subnormal, np.sqrt(limits.smallest_subnormal)
    for factors in (
        [limits.max / 4, 3, 1.1 * root, 1.3 * root],
        [limits.max, 1, 3 * least, 0.3],
        [limits.max, 1, least],
    ):
        assert_like_numpy(products, np.array(factors, dtype), ulps=4)


@pytest.mark.parametrize("dtype", FLOATS)
def test_special_factors_are_numpys(device, dtype):
    large = 2.0 ** (np.finfo(dtype).maxexp * 5 // 8)
    values = [0.0, -0.0, -1.0, np.inf, -np.inf, np.nan, large, -1 / large]
    rows = np.array(list(itertools.product(values, repeat=4)), dtype)
    with np.errstate(all="ignore"):
        running = np.cumprod(rows, 1)
    overflows = np.isinf(running[:, 1:]) & np.isfinite(running[:, :-1]) & np.isfinite(rows[:, 1:])
    underflows = (running[:, 1:] == 0) & (running[:, :-1] != 0) & (rows[:, 1:] != 0)
    rows = rows[~(overflows | underflows).any(1)]
    assert_like_numpy(lambda xp, a: (a.prod(1), a.cumprod(1)), rows)


@pytest.mark.parametrize("dtype", FLOATS)
def test_a_product_outside_the_range_is_infinite_or_zero(device, dtype):
    limits = np.finfo(dtype)
    for factor, count in itertools.product([-limits.max, -limits.smallest_subnormal], [2, 3, 4, 5, 100_001]):
        assert_like_numpy(products, np.full(count, factor, dtype))


@pytest.mark.parametrize("dtype", INEXACT)
@pytest.mark.parametrize(("shape", "axis"), [((100_003,), 0), ((300, 7), 1), ((3, 700), 1), ((2, 130, 70), 1)])
def test_scaling_the_factors_changes_only_the_exponents(device, dtype, shape, axis):
    near_one, running, factors = swinging(shape, dtype, axis)
    plain, scaled = ls.asarray(near_one), ls.asarray(factors)
    ulps = 0 if dtype in FLOATS else 16  # the smaller part of a complex number may become subnormal
    assert_close(scaled.cumprod(axis), times_power_of_two(plain.cumprod(axis).get(), running), ulps)
    assert_close(scaled.prod(axis), times_power_of_two(plain.prod(axis).get(), running.take(-1, axis)), ulps)
    assert_like_reference(lambda: (ls.prod(ls.asarray(factors), axis), ls.cumprod(ls.asarray(factors), axis)))
    assert_like_numpy(lambda xp, a: (a.prod(axis), a.cumprod(axis)), factors, ulps=shape[axis])


@pytest.mark.parametrize("dtype", INEXACT)
def test_compiled_products_share_a_kernel_with_other_reductions(compiled, dtype):
    factors = swinging((300_007,), dtype, 0)[2]

    def reductions():
        a = ls.asarray(factors)
        return a.prod(), a.argmax(), a[:-7].reshape(-1, 20, 3).prod((0, 2)), a.sum()

    assert_like_reference(reductions)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("special", [1.0, -0.0, np.inf, np.nan])
@pytest.mark.parametrize("direction", [-1, 1])
def test_a_product_leaves_the_range_slowly_and_comes_back(device, dtype, special, direction):
    reach = 3 * np.finfo(dtype).maxexp
    steps = direction * np.repeat([1, -1, -1, 1], reach)
    near_one = (1 + noise(steps.shape, dtype) / 4096) * np.resize([1, -1, 1], steps.shape).astype(dtype)
    near_one[reach + 5] = special
    factors = np.ldexp(near_one, steps)
    with np.errstate(over="ignore"):
        expected = np.ldexp(ls.cumprod(ls.asarray(near_one)).get(), steps.cumsum())
    assert_same_bits(ls.cumprod(ls.asarray(factors)), expected)
    assert_same_bits(ls.prod(ls.asarray(factors)), expected[-1])
    for width in (2, 40):
        columns = ls.asarray(np.repeat(factors[:, None], width, 1))
        assert_same_bits(columns.cumprod(0)[:, -1], expected)
        assert_same_bits(columns.prod(0)[-1], expected[-1])


def test_millions_of_factors(device):
    near_one, running, factors = swinging((3_000_001,), np.dtype(np.float32), 0)
    assert_same_bits(ls.prod(ls.asarray(factors)), np.ldexp(ls.prod(ls.asarray(near_one)).get(), running[-1]))
    assert_like_numpy(products, np.arange(3_000_000, dtype=np.float32))


@pytest.mark.parametrize("dtype", COMPLEXES)
def test_a_tiny_imaginary_part_survives(device, dtype):
    large = 2.0 ** (np.finfo(dtype).maxexp - 8)
    assert_like_numpy(products, np.array([2, large + 1j / large, 0.5, 3], dtype))


def test_every_spelling(device):
    def spellings(xp, a, with_nan):
        return (
            *(xp.nanprod(with_nan), xp.nancumprod(with_nan), xp.cumulative_prod(a, include_initial=True)),
            *(xp.multiply.reduce(a), xp.multiply.accumulate(a), xp.multiply.reduceat(xp.tile(a, 2), [0, 4])),
            *(a.reshape(2, 2).prod(), xp.prod(with_nan, where=~xp.isnan(with_nan)), a[a > 0].prod()),
        )

    a = np.array([1e-200, 1e-100, 1e200, 1e200])
    assert_like_numpy(spellings, a, np.append(a, np.nan), ulps=4)


@pytest.mark.parametrize("initial", [0.0, 1e-200, np.inf, np.nan])
def test_initial_is_the_first_factor(device, initial):
    def from_initial(xp, a, with_nan):
        return (
            *(a.prod(initial=initial), a.prod(1, initial=initial, keepdims=True), a[:0].prod(initial=initial)),
            *(xp.multiply.reduce(a.T, initial=initial), xp.nanprod(with_nan, 1, initial=initial)),
            xp.prod(a[0, 0], initial=initial),
        )

    a = np.array([[1e200, 1e200, 1e-20], [2, 3, 4], [0, 1, 2]])
    assert_like_numpy(from_initial, a, np.insert(a, 0, np.nan, 1), ulps=4)


def test_determinants(device):
    for pivots, product in ([1e-200, 1e-100, 1e200, 1e200], 1e100), ([1e150, 1e150, 1e-160, 1e-160], 1e-20):
        assert_close(ls.linalg.det(ls.diag(ls.asarray(pivots))), np.float64(product), 4)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("components", [3, 7])
def test_a_time_loop_over_short_rows_stays_fused(compiled, dtype, components):
    factors = swinging((1000, components), dtype, 1)[2]

    def loop(xp, a):
        total = xp.zeros(len(a), dtype)
        for _ in range(200):
            a = a * -1.0001
            total = 0.5 * total + a.prod(1)
        return total

    assert_like_numpy(loop, factors, ulps=16)
    assert_like_reference(lambda: loop(ls, ls.asarray(factors)))
    ls.reset_stats()
    loop(ls, ls.asarray(factors)).get()
    assert ls.stats().launches < 50


def test_an_explicit_loop(device):
    factors = swinging((50, 7), np.dtype(np.float64), 1)[2]
    found = ls.repeat(9, lambda a: a * ls.sign(a.prod(1, keepdims=True)) * -1, ls.asarray(factors))
    assert_same_bits(found, -factors)
