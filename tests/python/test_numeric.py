"""Composed and complex functions of each element, the reductions that skip NaNs, and calculus, against NumPy."""

import numpy as np
import pytest
import scipy.special
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

import lockstep as ls
from support import COMPLEXES, FLOATS, INTEGERS, assert_close, assert_like_numpy, assert_like_reference

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore::DeprecationWarning")


def samples(dtype, count=150):
    """The corners of a type, ordinary numbers, and numbers of every size."""
    dtype, rng = np.dtype(dtype), np.random.default_rng(5)
    if dtype.kind == "c":
        parts = samples(np.finfo(dtype).dtype, count // 2)
        return np.stack(np.meshgrid(parts, parts), -1).view(dtype).ravel()
    if dtype.kind == "f":
        info = np.finfo(dtype)
        corners = [0, 0.5, 1, 1 + info.eps, 1 - info.epsneg, 2.5, 89, 710, info.tiny, info.smallest_subnormal, info.max]
        corners += [np.inf, np.nan]
        spread = np.ldexp(rng.uniform(-1, 1, count // 3), rng.integers(info.minexp - 20, info.maxexp, count // 3))
        return np.concatenate([corners, np.negative(corners), rng.normal(0, 2, count // 2), spread]).astype(dtype)
    info = np.iinfo(dtype)
    corners = np.array([info.min, info.max, 0, 1, 2, 12, 18], dtype)
    return np.concatenate([corners, -corners[3:], rng.integers(info.min, info.max, count // 3, dtype)])


EXACT = [
    "fabs", "fix", "deg2rad", "rad2deg", "spacing", "frexp", "modf", "isposinf", "isneginf", "isreal", "iscomplex",
    "nan_to_num", "reciprocal", "round",
]  # fmt: skip


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_exact_real_functions(device, dtype):
    x = samples(dtype)
    for name in EXACT:
        assert_like_numpy(lambda xp, a, name=name: getattr(xp, name)(a), x)
    for name in ("nextafter", "heaviside", "divmod", "isclose"):
        assert_like_numpy(lambda xp, a, name=name: getattr(xp, name)(a[:, None], a), x)
    assert_like_numpy(lambda xp, a: (xp.fmin(a[:, None], a) + 0, xp.fmax(a[:, None], a) + 0), x)
    assert_like_numpy(lambda xp, a: [xp.round(a, k) for k in (-2, 1, 5, 30)], x)
    assert_like_numpy(lambda xp, a: xp.nan_to_num(a, nan=2, posinf=3), x)
    assert_like_numpy(lambda xp, a: xp.isclose(a, a * 1.001, 0.001, 0, equal_nan=True), x)
    exponents = np.r_[-2300:2300:7, -(2**31), 2**31 - 1].astype("i4")
    assert_like_numpy(lambda xp, a, n: (xp.ldexp(a[:, None], n), xp.ldexp(a, 3)), x, exponents)


@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
def test_integer_functions(device, dtype):
    def functions(xp, a):
        pairs = a[:, None], a
        bits = [f.reduce(xp.stack([a, a[::-1], a | 5]), 0) for f in (xp.bitwise_and, xp.bitwise_or, xp.bitwise_xor)]
        rest = xp.bitwise_count(a), xp.reciprocal(a[a != 0]), xp.round(a // 2, -1), xp.bitwise_and.reduce(a[:0])
        return xp.gcd(*pairs), xp.lcm(*pairs), xp.divmod(*pairs), xp.fmin(*pairs), xp.gcd(a, 12), bits, rest

    assert_like_numpy(functions, samples(dtype))


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_rounded_real_functions(device, dtype):
    x = samples(dtype)
    assert_like_numpy(lambda xp, a: (xp.logaddexp(a[:, None], a), xp.logaddexp2(a[:, None], a)), x, ulps=2, scale=1)
    assert_like_numpy(lambda xp, a: (xp.sinc(a), xp.angle(a), xp.float_power(a[:, None], a)), x, ulps=3, scale=1e-15)
    wide = np.linspace(-90 if dtype == "f4" else -700, 25, 3000).astype(dtype)
    assert_close(ls.i0(ls.asarray(wide)), scipy.special.i0(wide.astype("f8")).astype(dtype), ulps=12)
    assert ls.i0(ls.asarray([0, np.inf, 800], dtype)).tolist() == [1, np.inf, np.inf]


COMPLEX_FUNCTIONS = [
    "sqrt", "exp", "log", "sin", "cos", "tan", "sinh", "cosh", "tanh", "arcsin", "arccos", "arctan", "arcsinh",
    "arccosh", "arctanh",
]  # fmt: skip


@pytest.mark.parametrize("dtype", COMPLEXES, ids=str)
@pytest.mark.parametrize("name", [*COMPLEX_FUNCTIONS, "log2", "log10"])
def test_complex_functions_follow_the_c_library(device, name, dtype):
    """Each part is within 8 epsilons of the modulus; infinities, NaNs and the signs of zeros are the same."""
    z = samples(dtype)
    want = getattr(np, name)(z.astype(np.clongdouble)).astype(dtype)
    got = getattr(ls, name)(ls.asarray(z)).get()
    info = np.finfo(dtype)
    size = np.fmin(np.fmax(abs(want.real), abs(want.imag)), info.max).astype("f8")
    # A subnormal sine brings a factor far past the largest number back into range.
    fair = ~((np.fmin(abs(z.real), abs(z.imag)) < info.tiny) & (abs(z) > 2 * np.log(info.max)) & (z.real * z.imag != 0))
    for ours, theirs in ((got.real, want.real), (got.imag, want.imag)):
        # With a NaN, and for an infinite angle, C leaves signs open.
        open_sign = np.isnan(z) | np.isnan(want) | (np.isinf(z) & (theirs == 0) & (name in ("tan", "tanh", "exp")))
        ours, theirs = np.where(open_sign, abs(ours), ours), np.where(open_sign, abs(theirs), theirs)
        close = abs(ours - theirs) <= 8 * (float(info.eps) * size + float(info.smallest_subnormal))
        same = (ours == theirs) | (np.isnan(ours) & np.isnan(theirs))
        signed = (theirs != 0) | (np.signbit(ours) == np.signbit(theirs))
        wrong = ~((close | same) & signed) & fair
        assert not wrong.any(), list(zip(z[wrong], got[wrong], want[wrong], strict=True))[:6]


@pytest.mark.parametrize("dtype", COMPLEXES, ids=str)
def test_complex_functions_near_zero(device, dtype):
    parts = np.array([-3, -0.7, -0.3, -1e-4, -1e-12, 1e-20, 1e-6, 0.2, 0.9, 2])
    z = (parts[:, None] + 1j * parts).astype(dtype)
    wide = z.astype(np.clongdouble)
    assert_close(ls.expm1(ls.asarray(z)), (2 * np.sinh(wide / 2) * np.exp(wide / 2)).astype(dtype), ulps=6)
    assert_close(ls.log1p(ls.asarray(z)), (2 * np.arctanh(wide / (2 + wide))).astype(dtype), ulps=6)
    assert_like_numpy(lambda xp, a: (xp.exp2(a), xp.sign(a), xp.angle(a, deg=True), xp.round(a, 1)), z, ulps=6)


CASES = """
xp.diff(a), xp.diff(a, 2, 0), xp.diff(a, 9), xp.diff(a > 0), xp.diff(a, 1, 1, prepend=0, append=a[:, :2])
xp.ediff1d(a), xp.ediff1d(a, to_begin=[1, 2], to_end=3)
xp.gradient(a), xp.gradient(a, 0.3, axis=-1), xp.gradient(a.astype('f4'), 0.1, 2, 3), xp.gradient(a.astype('i1'), axis=0)
xp.gradient(a, 0.7, edge_order=2), xp.gradient(a, xp.asarray(2.0), axis=1)
xp.gradient(a, [0, 1, 3], xp.asarray([0, 0.1, 0.5, 2]), axis=(0, 1)), xp.gradient(a, [5, 4, 1, 0], axis=1, edge_order=2)
xp.trapezoid(a), xp.trapezoid(a, dx=0.1, axis=0), xp.trapezoid(a, [0, 1, 3, 7], axis=1), xp.trapezoid(a, a * a)
xp.cross(a[..., :3], [1, 2, 3]), xp.cross(a, a[::-1, :1], axis=0), xp.cross(a, a[0, :, None, 2:], 0, -1, 1)
xp.ptp(a), xp.ptp(a, (0, 2), keepdims=True), xp.average(a, 1, returned=True), xp.average(a, weights=a * a)
xp.average(a, (2, 0), a[:, 0].T ** 2, True, keepdims=True), xp.average(a > 0, 0, [1, 2, 3])
xp.allclose(a, a + 1e-9), xp.allclose(a, 0), xp.isclose([1, 2], 2), xp.array_equal(a, a[0]), xp.array_equal(a, +a)
xp.array_equal([np.nan], [np.nan], True), xp.array_equiv(a, a[0, 0, :2]), xp.array_equiv([1, 1], [[1], [1]])
xp.real_if_close(a + 1e-15j), xp.real_if_close(a + 1e-9j), xp.iscomplexobj(a), xp.nan_to_num(a * complex(np.inf, 1))
xp.logical_xor.reduce(a > 0, (0, 1)), xp.bitwise_and.reduce(a > -9, 1), xp.bitwise_or.reduce(a > 9, None)
xp.nansum(a, 1, 'f4', initial=2, where=a > 0), xp.nanmean(a, where=a > 0), xp.nanstd(a.astype(int), 0, ddof=1)
"""


@pytest.mark.parametrize("case", CASES.strip().splitlines())
def test_calculus_and_comparisons(device, case):
    a = np.random.default_rng(2).normal(0, 9, (3, 4, 5))
    assert_like_numpy(eval(f"lambda xp, a: ({case})"), a, ulps=8, scale=30)


def test_a_missing_component_of_a_cross_product_is_zero(device):
    assert ls.cross([1, 2], [3, 5]).item() == -1
    assert ls.cross([1, 2], [3, 5, 7]).tolist() == np.cross([1, 2, 0], [3, 5, 7]).tolist()
    assert ls.cross([3, 5, 7], [1, 2]).tolist() == np.cross([3, 5, 7], [1, 2, 0]).tolist()


@given(st.data(), array_shapes(max_dims=3), st.sampled_from(["f4", "f8", "c16", "i2"]), st.booleans())
def test_reductions_skip_nans(device, data, shape, dtype, keepdims):
    numbers = st.integers(-3, 3)
    a = data.draw(arrays(dtype, shape, elements=numbers if dtype == "i2" else numbers | st.just(np.nan)))
    options = {"axis": data.draw(st.none() | st.integers(-1, a.ndim - 1)), "keepdims": keepdims}
    names = ["nansum", "nanprod", "nanmin", "nanmax", "nanmean", "nanvar", "nanstd"]
    if np.isnan(a).all(options["axis"]).any():
        with pytest.raises(ValueError, match="all elements to choose from are NaN"):
            ls.nanargmax(ls.asarray(a), **options).get()
    else:
        names += ["nanargmin", "nanargmax"]
    assert_like_numpy(lambda xp, x: [getattr(xp, name)(x, **options) for name in names], a, ulps=16, scale=1)


@pytest.mark.parametrize(
    "call",
    ["gcd(a, a)", "positive(a > 0)", "fabs(a * 1j)", "ldexp(a, a)", "bitwise_and.reduce(a)", "gradient(a, 1, 2)"],
)
def test_the_wrong_type_is_refused(call):
    with pytest.raises(TypeError, match=r"lockstep\."):
        eval(f"ls.{call}", {"ls": ls, "a": ls.ones(3)})


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_compiled_code_has_the_reference_bits(compiled, dtype):
    def functions():
        x, n = ls.asarray(samples(dtype)), ls.asarray(samples("i4"))
        z = ls.asarray(samples(np.result_type(dtype, 1j), 30))
        floats = ls.nextafter(x, -x), ls.ldexp(x, 70), *ls.frexp(x), ls.i0(x), ls.logaddexp(x, 1), ls.nanvar(x[26:99])
        integers = ls.gcd(n, 360), ls.bitwise_count(n), ls.bitwise_xor.reduce(n), ls.bitwise_and.reduce(n | 6)
        return floats, integers, [f(z) for f in (ls.expm1, ls.log1p, ls.sin, ls.arccos, ls.arctanh)]

    assert_like_reference(functions)
