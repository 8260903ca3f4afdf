"""Scans, sorts, searches, sets, histograms and quantiles, against NumPy. test_order_routines.py has the long arrays."""

import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import lockstep as ls
from support import COMPLEXES, DTYPES, FLOATS, INTEGERS, assert_close, assert_like_numpy, assert_same_bits

NAN, INF = float("nan"), float("inf")
ORDERED = INTEGERS + FLOATS
SHAPES = hnp.array_shapes(min_dims=1, max_dims=3, min_side=0, max_side=6)
VECTORS = st.integers(0, 30)
COMBINERS = ["add", "multiply", "minimum", "maximum", "logical_and", "logical_or", "logical_xor"]


@st.composite
def arrays(draw, dtypes=DTYPES, shapes=SHAPES, special=(-0.0, NAN, INF, -INF)):
    """With many ties, and sums and products that are exact."""
    dtype = draw(st.sampled_from(dtypes))
    parts = st.sampled_from([0.0, 1.0, -1.0, 2.0, 0.5, *special])
    if dtype.kind in "iu":
        elements = st.integers(0, 4) | hnp.from_dtype(dtype)
    else:
        elements = {"b": st.booleans(), "f": parts, "c": st.builds(complex, parts, parts)}[dtype.kind]
    return draw(hnp.arrays(dtype, shapes, elements=elements, fill=st.nothing()))


def axis_of(a):
    return st.integers(-a.ndim, a.ndim - 1)


def assert_equal_to_numpy(function, *operands):
    """Where the sign of a zero is left open."""
    with warnings.catch_warnings(action="ignore"):
        assert_like_numpy(function, *operands, ulps=0)


@given(a=arrays(), data=st.data())
def test_sorts_are_stable(device, a, data):
    axis = data.draw(st.none() | axis_of(a))
    assert_like_numpy(lambda xp, x: (xp.sort(x, axis, stable=True), xp.argsort(x.T, axis, stable=True)), a)
    assert_like_numpy(lambda xp, x: xp.lexsort((x, x[::-1], x != 0), axis or 0), a)
    assert_equal_to_numpy(lambda xp, x: xp.sort_complex(x[~xp.isnan(x)]), a)


def test_a_descending_sort_is_stable_and_leaves_nan_last(device):
    a = ls.asarray([0.0, NAN, 2.0, -0.0, -INF, 2.0])
    assert ls.argsort(a, descending=True).tolist() == [2, 5, 0, 3, 4, 1]
    assert_same_bits(ls.sort(a, descending=True), np.array([2, 2, 0.0, -0.0, -INF, NAN]))
    assert ls.sort(ls.asarray([1j, NAN, 1, 2j]), descending=True).tolist()[:3] == [1, 2j, 1j]


def test_partition(device):
    a = np.random.default_rng(0).permutation(40).reshape(4, 10)
    assert_like_numpy(lambda xp, x: (xp.partition(x, 3)[:, 3], xp.argpartition(x, [1, -1], 0)[1::2]), a)


@given(a=arrays(special=()), name=st.sampled_from(COMBINERS), data=st.data())
def test_accumulate_and_reduceat(device, a, name, data):
    axis = data.draw(axis_of(a))
    assert_equal_to_numpy(lambda xp, x: getattr(xp, name).accumulate(x, axis), a)
    if a.shape[axis]:
        starts = np.array(data.draw(st.lists(st.integers(0, a.shape[axis] - 1), max_size=5)), int)
        assert_equal_to_numpy(lambda xp, x, i: getattr(xp, name).reduceat(x, i, axis), a, starts)


@given(a=arrays([np.dtype(bool), *ORDERED]), data=st.data())
def test_running_totals(device, a, data):
    axis = data.draw(axis_of(a))
    assert_like_numpy(lambda xp, x: (x.cumsum(), xp.nancumsum(x, axis), xp.nancumprod(x, axis), x.cumprod(axis)), a)
    assert_like_numpy(lambda xp, x: xp.cumulative_sum(x, axis=axis, include_initial=True), a)
    assert_like_numpy(lambda xp, x: xp.cumulative_prod(x, axis=axis, dtype=x.dtype, include_initial=True), a)


def test_unwrap(device):
    phases = np.random.default_rng(0).uniform(-20, 20, (5, 7))
    assert_like_numpy(lambda xp, p: (xp.unwrap(p), xp.unwrap(p, 5.0, 0)), phases, ulps=4, scale=100)
    for period in (4, 5, 4.0):
        assert_like_numpy(lambda xp, p, period=period: xp.unwrap(p, period=period), phases.astype(int))


@given(a=arrays(), data=st.data())
def test_selection(device, a, data):
    axis = data.draw(axis_of(a))
    counts = data.draw(hnp.arrays(np.int8, a.shape[axis], elements=st.integers(0, 3)))
    assert_like_numpy(lambda xp, x: (*xp.where(x), xp.flatnonzero(x.T), xp.argwhere(x), xp.count_nonzero(x, axis)), a)
    assert_like_numpy(lambda xp, x, c: (xp.compress(c, x, axis), xp.extract(x.T, x), xp.repeat(x, c, axis)), a, counts)
    assert_like_numpy(lambda xp, x: [xp.trim_zeros(x.ravel(), ends) for ends in ("f", "b", "fb")], a)

    def placed(xp, x):
        xp.place(x.T, x == 0, xp.asarray([3, 0, 5], dtype=x.dtype))
        return x

    assert_like_numpy(placed, a)


def test_trim_zeros_of_a_matrix(device):
    assert ls.trim_zeros(ls.asarray([[0, 0, 2, 0], [0, 1, 0, 0], [0, 0, 0, 0]])).tolist() == [[0, 2], [1, 0]]


@given(table=arrays(shapes=VECTORS), values=arrays(), side=st.sampled_from(["left", "right"]))
def test_searchsorted(device, table, values, side):
    table = table.astype(np.result_type(table, values))
    assert_like_numpy(lambda xp, t, v: xp.searchsorted(xp.sort(t), v, side), table, values)
    assert_like_numpy(lambda xp, t: xp.searchsorted(t, 1, side, xp.argsort(t)), table)


@given(a=arrays(FLOATS), edges=arrays(FLOATS, VECTORS, (INF,)), right=st.booleans(), step=st.sampled_from([1, -1]))
def test_digitize(device, a, edges, right, step):
    assert_like_numpy(lambda xp, x, e: xp.digitize(x, e, right), a, np.sort(edges)[::step])


@pytest.mark.parametrize("keywords", [{}, {"left": -5, "right": 7}, {"period": 2.5}])
@pytest.mark.parametrize("points", [1, 9])
def test_interp(device, keywords, points):
    rng = np.random.default_rng(0)
    knots, heights = np.sort(rng.uniform(0, 4, points)), rng.normal(size=points)
    x = np.concatenate([rng.uniform(-1, 5, 50), knots, [NAN] * (points > 1)])
    for fp in (heights, heights + 1j * knots, np.where(heights > 0, INF, heights)):
        assert_like_numpy(lambda xp, *all_three: xp.interp(*all_three, **keywords), x, knots, fp, ulps=2, scale=4)


@given(a=arrays([np.dtype(bool), *ORDERED]), equal_nan=st.booleans(), data=st.data())
def test_unique(device, a, equal_nan, data):
    assert_equal_to_numpy(lambda xp, x: xp.unique(x, True, True, True, equal_nan=equal_nan), a)
    assert_equal_to_numpy(lambda xp, x: (xp.unique(x), xp.unique(x, return_counts=True), xp.unique_counts(x)), a)
    assert_equal_to_numpy(lambda xp, x: (xp.unique_all(x), xp.sort(xp.unique_values(x))), a)
    assert_same_bits(ls.unique_inverse(a), ls.unique_all(a)[::2])
    axis = data.draw(axis_of(a))
    assert_equal_to_numpy(lambda xp, x: xp.unique(x, True, True, True, axis), np.nan_to_num(a))


@given(data=st.data(), dtype=st.sampled_from(DTYPES))
def test_sets(device, data, dtype):
    a, b = (data.draw(arrays([dtype], special=() if dtype in COMPLEXES else (NAN, INF))) for _ in range(2))
    assert_equal_to_numpy(lambda xp, x, y: (xp.isin(x, y), xp.isin(x, y, invert=True), xp.union1d(x, y)), a, b)
    assert_equal_to_numpy(lambda xp, x, y: (xp.setdiff1d(x, y), xp.setxor1d(x, y), xp.intersect1d(x, y)), a, b)
    assert_equal_to_numpy(lambda xp, x, y: xp.intersect1d(x, y, return_indices=True), a, b)
    assert_same_bits(ls.in1d(a, b), np.isin(a, b).ravel())


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int16])
@pytest.mark.parametrize("bins", [1, 10, 4001, "auto", "fd", "doane", "scott", "rice", "sturges", "sqrt"])
def test_histogram_with_values_on_the_edges(device, dtype, bins):
    a = (np.random.default_rng(0).normal(size=500) * 9).astype(dtype)
    for limits in (None, (-7, 11.3)):
        edges = np.histogram_bin_edges(a, bins, limits).astype(dtype)
        both = a if isinstance(bins, str) else np.concatenate([a, edges, np.nextafter(edges[1:], -INF).astype(dtype)])
        assert_like_numpy(lambda xp, x, limits=limits: xp.histogram(x, bins, limits), both)


@given(a=arrays(ORDERED), edges=arrays(ORDERED, st.integers(1, 9), (INF, -INF)))
def test_histogram_with_given_edges(device, a, edges):
    assert_like_numpy(lambda xp, x, e: xp.histogram(x, e), a, np.sort(edges))


@pytest.mark.parametrize("density", [False, True])
@pytest.mark.parametrize("weight_type", [None, np.int64, np.float64])
def test_weights_and_densities(device, density, weight_type):
    rng = np.random.default_rng(0)
    points, weights = rng.normal(size=(300, 3)), rng.integers(1, 9, 300).astype(weight_type)

    def histograms(xp, p, w):
        keywords = {"density": density, "weights": w if weight_type else None}
        return (
            xp.histogram(p[:, 0], 7, (-1, 1), **keywords),
            xp.histogram2d(p[:, 0], p[:, 1], [3, [-1, 0, 2]], **keywords),
            xp.histogram2d(p[:, 0], p[:, 1], [-1, 0, 0.5, 2], **keywords),
            xp.histogramdd(p, (2, 3, 4), [None, (0, 1), (-2, 2)], **keywords),
            xp.histogramdd([p[:, 0], p[:, 2]], **keywords),
            xp.bincount((abs(p[:, 0]) * 5).astype(xp.uint8), keywords["weights"], 30),
        )

    assert_like_numpy(histograms, points, weights)


def test_histograms_of_nothing_and_of_one_value(device):
    assert_like_numpy(lambda xp, a: (xp.histogram(a[:0]), xp.histogram(a), xp.bincount(a[:0], None, 2)), np.full(3, 4))


@pytest.mark.parametrize("method", list(ls._core._QuantileMethod.__members__))
@pytest.mark.parametrize("dtype", [np.float32, np.int32])
def test_quantiles(device, method, dtype):
    a = (np.random.default_rng(0).normal(size=(4, 3, 5)) * 99).astype(dtype)
    q = np.array([0, 0.1, 0.125, 0.25, 0.5, 0.7, 0.99, 1])
    holes = np.where(a > 90, NAN, a.astype(float))
    for axis in (None, 0, (2, 1)):
        keywords = {"axis": axis, "method": method, "keepdims": axis == 0}
        assert_like_numpy(lambda xp, x, k=keywords: (xp.quantile(x, q, **k), xp.percentile(x, 30, **k)), a)
        assert_like_numpy(lambda xp, x, k=keywords: (xp.quantile(x, q, **k), xp.nanpercentile(x, q * 100, **k)), holes)


def test_weighted_quantiles(device):
    rng = np.random.default_rng(0)
    a, weights = rng.normal(size=(3, 8)), rng.integers(0, 4, (3, 8))
    a[1, 2] = NAN
    for function in ("quantile", "nanquantile"):
        assert_like_numpy(
            lambda xp, x, w, f=function: getattr(xp, f)(x, [0, 0.3, 1], 1, method="inverted_cdf", weights=w), a, weights
        )
    assert_like_numpy(lambda xp, x, w: xp.percentile(x, 40, 1, method="inverted_cdf", weights=w), a, weights[0])


@given(a=arrays(ORDERED, hnp.array_shapes(max_side=6)), keep=st.booleans(), data=st.data())
def test_median(device, a, keep, data):
    axis = data.draw(st.none() | hnp.valid_tuple_axes(a.ndim, min_size=1))
    assert_equal_to_numpy(lambda xp, x: (xp.median(x, axis, keepdims=keep), xp.nanmedian(x, axis, keepdims=keep)), a)


def test_the_median_of_nothing_is_nan(device):
    assert_close(ls.median(ls.zeros((2, 0)), 1), np.full(2, NAN), 0)


@given(
    a=arrays([np.dtype(np.uint8)], hnp.array_shapes(max_side=11)),
    order=st.sampled_from(["big", "little"]),
    data=st.data(),
)
def test_bits(device, a, order, data):
    axis, count = data.draw(st.none() | axis_of(a)), data.draw(st.none() | st.integers(-7, 30))
    assert_like_numpy(lambda xp, x: (xp.packbits(x, axis, order), xp.unpackbits(x, axis, count, order)), a)


@pytest.mark.parametrize(
    ("mistake", "error", "words"),
    [
        (lambda a: ls.sort(a, 1), IndexError, "no axis 1"),
        (lambda a: ls.sort(a, kind="bubble"), ValueError, "'bubble'"),
        (lambda a: ls.partition(a, 3), ValueError, "kth is 3"),
        (lambda a: ls.lexsort([a, a[1:]]), ValueError, "one shape"),
        (lambda a: ls.cumulative_sum(a[None]), ValueError, "needs an axis"),
        (lambda a: ls.bitwise_or.accumulate(a * 1.0), TypeError, "not float64"),
        (lambda a: ls.add.reduceat(a, [0, 3]), IndexError, "outside an axis of 3"),
        (lambda a: ls.nonzero(a[0]), ValueError, "no indices"),
        (lambda a: ls.compress([0, 0, 0, 1], a, 0), IndexError, "element 3 of only 3"),
        (lambda a: ls.repeat(a, a), ValueError, "negative"),
        (lambda a: ls.searchsorted(a, 1, sorter=a), ValueError, "outside the array"),
        (lambda a: ls.digitize(a, a), ValueError, "only rise"),
        (lambda a: ls.interp(a, a, a[1:]), ValueError, "3 and 2"),
        (lambda a: ls.bincount(a), ValueError, "negative"),
        (lambda a: ls.bincount(a * 1.0), TypeError, "not float64"),
        (lambda a: ls.histogram(a, a)[0], ValueError, "must rise"),
        (lambda a: ls.histogram(a, 0), ValueError, "at least one bin"),
        (lambda a: ls.histogram(a / 0)[0], ValueError, "no finite range|too narrow"),
        (lambda a: ls.histogram(a, 9, (1, 1 + 1e-15))[0], ValueError, "too narrow"),
        (lambda a: ls.histogram(a, range=(2, 1)), ValueError, "must be finite and rise"),
        (lambda a: ls.quantile(a, 1.5), ValueError, "from 0 to 1"),
        (lambda a: ls.percentile(a, a), ValueError, "from 0 to 100"),
        (lambda a: ls.quantile(a, 0.5, weights=a), ValueError, "only the method inverted_cdf"),
    ],
)
def test_mistakes_are_named(device, mistake, error, words):
    with pytest.raises(error, match=words):
        mistake(ls.asarray([2, -1, 1])).get()
