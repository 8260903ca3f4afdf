"""lockstep.ndimage against SciPy."""

import numpy as np
import pytest
import scipy.ndimage
from hypothesis import given
from hypothesis import strategies as st

import lockstep as ls
from lockstep import ndimage
from support import assert_close, assert_like_reference, assert_same_bits

MODES = ["reflect", "mirror", "nearest", "wrap", "constant"]
TYPES = [np.uint8, np.int16, np.int64, np.float32, np.float64]


def noise(seed, shape, dtype=np.float64):
    values = np.random.default_rng(seed).uniform(0 if np.dtype(dtype).kind == "u" else -100, 100, shape)
    return (values + 1j * values[::-1] if np.dtype(dtype).kind == "c" else values).astype(dtype)


@st.composite
def images(draw, types=TYPES):
    shape = draw(st.lists(st.integers(2, 7), min_size=1, max_size=3))
    return noise(draw(st.integers(0, 99)), shape, draw(st.sampled_from(types)))


@st.composite
def windows(draw, rank):
    """Sizes on both sides of where a filter changes its method, and the keywords that place the window."""
    sizes = draw(st.lists(st.integers(1, {1: 9, 2: 9, 3: 5}[rank]), min_size=rank, max_size=rank))
    origin = [draw(st.integers(-(size // 2), (size - 1) // 2)) for size in sizes]
    return sizes, {"origin": origin, "mode": draw(st.sampled_from(MODES)), "cval": draw(st.sampled_from([0, 7]))}


def both(name, image, *arguments, **keywords):
    got = getattr(ndimage, name)(ls.asarray(image), *arguments, **keywords)
    return got, getattr(scipy.ndimage, name)(image, *arguments, **keywords)


@given(st.data(), images([*TYPES, np.complex64]), st.sampled_from(["correlate", "convolve"]))
def test_weighted_sums(device, data, image, name):
    sizes, where = data.draw(windows(image.ndim))
    # Whole weights make the sums of integers exact, wrapping and all.
    weights = noise(1, sizes, data.draw(st.sampled_from([np.int8, np.complex64])) if image.dtype.kind in "fc" else int)
    assert_close(*both(name, image, weights, **where), ulps=8, scale=100 * np.abs(weights).sum())


@given(st.data(), images(), st.sampled_from(["correlate1d", "convolve1d"]), st.sampled_from([1, 2, 5, 40]))
def test_weighted_sums_along_an_axis(device, data, image, name, size):
    axis, mode = data.draw(st.integers(-image.ndim, image.ndim - 1)), data.draw(st.sampled_from(MODES))
    origin = data.draw(st.integers(-(size // 2), (size - 1) // 2))
    assert_close(*both(name, image, noise(2, size), axis, np.float64, mode, -0.5, origin), ulps=8, scale=1e4 * size)


@given(
    images([np.float32, np.float64, np.complex128]),
    st.sampled_from(MODES),
    st.integers(0, 3),
    st.sampled_from([0, 0.7, 2, 6]),
)
def test_gaussians(device, image, mode, order, sigma):
    for name, arguments, keywords in [
        ("gaussian_filter", ([sigma, 1, 0.8][: image.ndim], order), {"cval": 3}),
        ("gaussian_filter", (sigma,), {"axes": (0,), "radius": 2}),
        ("gaussian_filter1d", (sigma + 1, 0, order), {"truncate": 2.5}),
        ("gaussian_laplace", (sigma + 1,), {}),
    ]:
        assert_close(*both(name, image, *arguments, mode=mode, **keywords), ulps=16, scale=1000)
    assert_close(*both("gaussian_gradient_magnitude", image.real, 1.5, mode=mode), ulps=16, scale=1000)


@given(st.data(), images())
def test_uniform(device, data, image):
    sizes, where = data.draw(windows(image.ndim))
    assert_close(*both("uniform_filter", image, sizes, **where), ulps=16, scale=100)
    assert_close(*both("uniform_filter1d", image, 50, 0, mode=where["mode"]), ulps=32, scale=100)


@given(images(), st.lists(st.sampled_from(MODES), min_size=3, max_size=3))
def test_derivatives_have_scipys_bits(device, image, modes):
    image = image.astype(float) if image.dtype == np.float32 else image
    for name, arguments in [("sobel", (0,)), ("prewitt", (-1,)), ("laplace", ())]:
        got, want = both(name, image, *arguments, mode=modes[: image.ndim], cval=2)
        assert_same_bits(got, want)


@pytest.mark.parametrize("device", ["reference", "cuda"], indirect=True)  # a CPU would compile for each window
@given(st.data(), images([*TYPES, bool]), st.booleans())
def test_ranks(device, data, image, with_holes):
    image = image if image.ndim > 1 else image[None]  # SciPy's own path for vectors ignores holes
    sizes, where = data.draw(windows(image.ndim))
    where["cval"] %= 2 if image.dtype == bool else 100
    footprint = (noise(3, sizes) > -60) | (not with_holes)
    footprint.flat[-1] = True
    where |= {"footprint": footprint} if with_holes else {"size": sizes}
    count = int(footprint.sum())
    for name, arguments in [
        ("minimum_filter", ()),
        ("maximum_filter", ()),
        ("median_filter", ()),
        ("rank_filter", (data.draw(st.integers(-count, count - 1)),)),
        ("percentile_filter", (data.draw(st.sampled_from([0, 20, -35.5, 100])),)),
    ]:
        assert_same_bits(*both(name, image, *arguments, **where))


@pytest.mark.parametrize("count", [*range(2, 19), 25, 27, 33, 49])
def test_each_rank_of_each_count(count):
    with ls.Device("reference"):
        rows = noise(count, (300, count), np.int8)
        ranked = [ndimage.rank_filter(rows, rank, (1, count))[:, count // 2] for rank in range(count)]
        assert_same_bits(ranked, list(np.sort(rows).T))


@pytest.mark.parametrize("size", [3, 11, 51])
def test_extreme_values(device, size):
    floats = np.random.default_rng(1).choice([-np.inf, np.inf, 1.7e308, -1.7e308, 5e-324, 1e-323, 0, 1], 200)
    whole = np.random.default_rng(1).choice([-(2**63), 2**63 - 1, 2**63 - 2, 0, -1], 200)
    for values in (floats, whole, whole.astype(np.uint64)):
        windows = np.lib.stride_tricks.sliding_window_view(np.pad(values, size // 2, "wrap"), size)
        assert_same_bits(ndimage.median_filter(values, size, mode="wrap"), np.sort(windows)[:, size // 2])
    floats[100] = np.nan
    assert np.flatnonzero(np.isnan(ndimage.median_filter(floats, size).get())).tolist() == [
        100 + k for k in range(-(size // 2), size // 2 + 1)
    ]


def test_details(device):
    image = noise(4, (6, 5, 4), np.uint8)
    assert_same_bits(*both("correlate", image, np.ones((2, 3)), axes=(0, 2), origin=(-1, 1), output=np.int32))
    assert_same_bits(*both("maximum_filter", image, (2, 3), axes=(2, 0), mode=["wrap", "constant"], cval=90))
    assert_same_bits(*both("minimum_filter1d", image, 60, 1, np.float32, "constant", -1.5))
    assert_same_bits(*both("maximum_filter1d", image[::-1, :, 1], 3, 0, origin=1))
    assert_same_bits(*both("correlate", np.array([1, np.nan, 3, 4]), [1, 0, 1]))
    assert_same_bits(*both("gaussian_filter", np.zeros((0, 3)), 1))
    assert np.abs(np.subtract(*map(ls.asnumpy, both("gaussian_filter", image, 1.3)), dtype=int)).max() <= 3

    given = ls.asarray(image)
    for unchanged in (ndimage.gaussian_filter(given, 0), ndimage.median_filter(given, 1)):
        unchanged[...] = 0  # must not be a view of the input
    assert ndimage.median_filter(given, 3, output=given) is given
    assert_same_bits(given, scipy.ndimage.median_filter(image, 3))


def test_errors():
    image = ls.ones((4, 4))
    for error, message, call in [
        (ValueError, "no mode 'edge'", lambda: ndimage.sobel(image, mode="edge")),
        (ValueError, "origin lies outside", lambda: ndimage.uniform_filter(image, 3, origin=2)),
        (ValueError, "does not fit 2 filtered axes", lambda: ndimage.convolve(image, [1, 2])),
        (ValueError, "cannot have 0 elements", lambda: ndimage.convolve1d(image, [])),
        (ValueError, "3 values for 2 axes", lambda: ndimage.gaussian_filter(image, [1, 2, 3])),
        (ValueError, "neither can be negative", lambda: ndimage.gaussian_filter(image, 1, -1)),
        (ValueError, "size or a footprint", lambda: ndimage.median_filter(image)),
        (ValueError, "chooses no neighbour", lambda: ndimage.minimum_filter(image, footprint=np.zeros((2, 2)))),
        (ValueError, "no rank 9", lambda: ndimage.rank_filter(image, 9, 3)),
        (ValueError, "output has shape", lambda: ndimage.laplace(image, ls.ones((2, 4, 4)))),
        (TypeError, "no rank", lambda: ndimage.median_filter(image * 1j, 3)),
        (TypeError, "result is complex", lambda: ndimage.laplace(image * 1j, float)),
        (np.exceptions.AxisError, "no axis 2", lambda: ndimage.sobel(image, 2)),
    ]:
        with pytest.raises(error, match=message):
            call()


FILTERS = {
    "convolve 3": (lambda a: ndimage.convolve(a, noise(5, (3, 3), np.float32)), 2),
    "convolve 31": (lambda a: ndimage.convolve(a, noise(5, (31, 31), np.float32)), 4),
    "gaussian": (lambda a: ndimage.gaussian_filter(a, (2, 30)), 5),
    "median 3": (lambda a: ndimage.median_filter(a, 3), 2),
    "median 5": (lambda a: ndimage.median_filter(a, 5), 2),
    "maximum in a ring": (
        lambda a: ndimage.maximum_filter(a, footprint=np.pad(np.zeros((5, 5)), 3, constant_values=1)),
        4,
    ),
    "median 11": (lambda a: ndimage.median_filter(a, 11), 6),
}


@pytest.mark.parametrize("name", FILTERS)
def test_compiled_filters_have_the_same_bits_and_few_kernels(compiled, name):
    run, most_launches = FILTERS[name]
    image = noise(6, (37, 53), np.float32)
    assert_like_reference(lambda: run(ls.asarray(image)))
    given = ls.asarray(image)
    before = ls.stats().launches
    run(given).get()
    assert ls.stats().launches - before <= most_launches


def test_a_large_window_takes_little_memory(compiled):
    image, weights = ls.asarray(noise(7, (128, 128))), ls.from_dlpack(ls.asarray(noise(8, (25, 25))))
    ls.synchronize()
    ls.reset_stats()
    before = ls.stats().bytes_in_use
    for _ in range(60):
        image = ndimage.convolve(image, weights) / 1e4
    image.get()
    assert ls.stats().peak_bytes_in_use - before < 80 * image.nbytes  # a GPU keeps partial sums
