"""Powers with a formula of their own have the special values of `pow`, and its accuracy over the whole range."""

import numpy as np
import pytest

import lockstep as cp
from support import FLOATS, assert_like_reference, assert_same_bits

EXPONENTS = [3, 4, 5, 6, 7, 8, 12, -2, -3, -4, -5, -6, -7, -8, -12, -13, -14, 1.5, 2.5, 3.5, -0.5, -1.5, -2.5]


def arguments(dtype, exponent, count):
    """Any bits; numbers near 1; and those whose powers are about to overflow, or are subnormal."""
    rng, limits = np.random.default_rng(0), np.finfo(dtype)
    orders = [rng.uniform(-2, 2, count), rng.uniform(limits.maxexp - 6, limits.maxexp + 1, count)]
    orders.append(rng.uniform(limits.minexp - limits.nmant - 3, limits.minexp + 2 * limits.nmant, count))
    with np.errstate(all="ignore"):
        by_result = np.exp2(np.concatenate(orders) / exponent).astype(dtype)
    special = np.array([0, np.inf, np.nan, 1, limits.max, limits.tiny, limits.smallest_subnormal], dtype)
    return np.concatenate(
        [np.frombuffer(rng.bytes(count * dtype.itemsize), dtype), by_result, -by_result[::7], special, -special]
    )


def worst_error(dtype, exponent, count):
    """In units of the last place of the true value. Where that is no finite number but 0, the bits must be NumPy's."""
    x, limits = arguments(dtype, exponent, count), np.finfo(dtype)
    found = (cp.asarray(x) ** exponent).get()
    with np.errstate(all="ignore"):
        exact = np.power(x.astype(np.longdouble), np.longdouble(exponent))
        rounded = exact.astype(dtype)
    is_special = ~np.isfinite(rounded) | (abs(exact) < np.longdouble(limits.smallest_subnormal) / 4)
    assert_same_bits(found[is_special], rounded[is_special])
    exact, found = exact[~is_special], found[~is_special]
    unit = np.ldexp(np.longdouble(1), np.maximum(np.frexp(exact)[1] - 1, limits.minexp) - limits.nmant)
    return np.max(abs(found - exact) / unit)


@pytest.mark.skipif(np.finfo(np.longdouble).nmant < 63, reason="long double is no wider than double")
@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_the_error_is_small_over_the_whole_range(dtype):
    with cp.Device("reference"):
        for exponent in EXPONENTS:
            assert worst_error(dtype, exponent, 5000) < 1.75, exponent


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_a_result_that_a_float_can_hold_is_exact(device, dtype):
    for exponent in EXPONENTS:
        roots = [1, 2, 0.5, 4] if exponent < 0 else [1, 2, 0.5, 3] if exponent < 8 else [1, 2]
        found = cp.asarray([root**2 for root in roots], dtype) ** exponent
        assert found.tolist() == [float(root) ** (2 * exponent) for root in roots]
    assert cp.asarray([10], dtype) ** -2 == dtype.type(0.01)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_compiled_powers_have_the_same_bits(compiled, dtype):
    exponents = [3, 7, -2, -13, 2.5, -0.5, -1.5, -2.5]
    assert_like_reference(lambda: [cp.asarray(arguments(dtype, each, 200)) ** each for each in exponents])


def test_integers_keep_their_own_powers(device):
    assert (cp.arange(4) ** 3).tolist() == [0, 1, 8, 27]
    assert (cp.asarray([1, 4]) ** -1.5).tolist() == [1, 0.125]
