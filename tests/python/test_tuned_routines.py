"""The quicker ways of single calls give the bits of the plain ones, on the host and with the GPUs' source."""

import numpy as np
import pytest

import lockstep as ls
from support import FLOATS, assert_like_numpy, assert_same_bits, noise

NAN, INF = float("nan"), float("inf")


def routines_of(function):
    """The names of what the function launches."""
    ls.synchronize()
    ls.reset_profile()
    ls.set_profile(True)
    try:
        ls.eval(function())
        return " ".join(each.name for each in ls.profile().entries)
    finally:
        ls.set_profile(False)
        ls.reset_profile()


def tree_sum(terms):
    """Along the first axis, in the order of a reduction."""
    while len(terms) > 1:
        pairs = len(terms) // 2 * 2
        terms = np.concatenate([terms[0:pairs:2] + terms[1:pairs:2], terms[pairs:]])
    return terms[0]


def with_specials(a, specials=(0.0, -0.0, INF, NAN)):
    a.flat[np.random.default_rng(a.size).integers(0, a.size, len(specials))] = specials
    return a


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(("length", "terms"), [(8, 8), (50, 9), (5003, 101), (3000, 21), (2500, 263)])
def test_convolve_has_the_order_of_a_sum(device, dtype, length, terms):
    signal = with_specials(noise(length, dtype))
    for weights in (
        noise(terms, dtype, 1),
        with_specials(noise(terms, dtype, 2), [0, INF]),
        np.full(terms, -0.0, dtype),
    ):
        with np.errstate(all="ignore"):
            products = [np.pad(abs(signal) * weight, (terms - 1 - k, k)) for k, weight in enumerate(weights)]
            full = tree_sum(np.array(products))
        for mode, skipped in ("full", 0), ("same", (terms - 1) // 2), ("valid", terms - 1):
            got = ls.convolve(abs(ls.asarray(signal)), ls.asarray(weights[::-1]), mode)
            assert_same_bits(got, full[skipped : skipped + len(got)])


@pytest.mark.parametrize(("shape", "window"), [((61, 130), (7, 7)), ((9, 20, 33), (3, 2, 5)), ((70, 3), (29, 1))])
def test_filters_have_the_order_of_a_sum(with_routines, shape, window):
    image, weights = with_specials(noise(shape)), with_specials(noise(window, seed=1), [0, -0.0])
    padded = np.pad(image, [(each // 2, (each - 1) // 2) for each in window], "symmetric")
    windows = np.lib.stride_tricks.sliding_window_view(padded, shape)
    with np.errstate(all="ignore"):
        want = tree_sum(
            np.array([windows[at] * weights[at] if weights[at] else np.zeros_like(image) for at in np.ndindex(window)])
        )
    got = ls.ndimage.correlate(ls.asarray(image.T).T, ls.asarray(weights))
    assert_same_bits(got, want)
    assert got.flags.c_contiguous


def test_large_windows_take_the_routine(compiled):
    image = ls.eval(ls.ones((200, 200)))
    assert "correlate" in routines_of(lambda: ls.convolve(image.ravel(), image[0, :101]))
    assert "correlate" in routines_of(lambda: ls.ndimage.convolve(image, image[:7, :7]))
    assert "correlate" in routines_of(lambda: ls.ndimage.gaussian_filter(image, 6))


@pytest.mark.parametrize("dtype", ["int8", "int64", "float32", "complex128"])
def test_isin(device, dtype):
    rng, dtype = np.random.default_rng(1), np.dtype(dtype)
    for members, count in (1, 9), (300, 2000), (70_000, 50_001):
        pool = rng.integers(-members, members + 1, members + count).astype(dtype)
        if dtype.kind in "fc":
            pool *= 1 + 1j * rng.integers(0, 2, len(pool)) if dtype.kind == "c" else 0.1
            pool[::7], pool[1:members:9], pool[members + 1 :: 9] = NAN, 0.0, -0.0
        assert_like_numpy(lambda xp, a, b: xp.isin(a[::-1], b), pool[members:], pool[:members])


SORTED = [(dtype, []) for dtype in ("int32", "uint32", "int64", "uint64")]
SORTED += [(dtype, each * 9) for dtype in FLOATS for each in ([0.0, INF, -INF, 1e-45], [0.0, -0.0], [NAN, -NAN])]


@pytest.mark.parametrize(("dtype", "specials"), SORTED)
def test_the_hosts_sort_is_stable_for_zeros_and_nans(dtype, specials):
    bits = f"u{np.dtype(dtype).itemsize}"
    for shape in (3, 129), (2, 5000), (300_001,):
        a = with_specials(noise(shape, dtype), specials)
        with ls.Device("cpu"):
            rising, falling = ls.sort(ls.asarray(a)), ls.sort(ls.asarray(a), descending=True)
        assert_same_bits(rising.get().view(bits), np.sort(a, kind="stable").view(bits))
        order = np.argsort(-a if a.dtype.kind == "f" else ~a, kind="stable")
        assert_same_bits(falling.get().view(bits), np.take_along_axis(a, order, -1).view(bits))


@pytest.mark.parametrize("population", [3001, 70_001])
def test_choices_and_permutations_follow_the_order_of_their_keys(device, population):
    with ls.Device("cpu"):
        order = ls.random.default_rng(5).permutation(population).get()
    assert_same_bits(ls.random.default_rng(5).permutation(population), order)
    for share in 15, 4, 2:
        count = population // share
        assert_same_bits(ls.random.default_rng(5).choice(population, count, replace=False), order[:count])


def test_rows_are_permuted_alike_on_every_device(device):
    def permuted():
        return ls.random.default_rng(5).permuted(ls.arange(3 * 60_000).reshape(3, -1), axis=1)

    with ls.Device("cpu"):
        want = permuted().get()
    assert_same_bits(permuted(), want)


@pytest.mark.parametrize(("dtype", "cells", "count"), [("float64", 3000, 40_000), ("complex128", 1_100_000, 530_001)])
def test_deposits_give_the_hosts_bits(with_routines, dtype, cells, count):
    """The first size has terms that are exact at a much greater scale than their cell's; the second is grouped."""
    rng = np.random.default_rng(1)
    indices = rng.integers(0, cells, count)
    values = (noise(count, dtype) * 2.0 ** -(indices % 90)).astype(dtype)
    values[::2] = rng.integers(-9, 9, count)[::2] * 2.0 ** -(indices[::2] % 90)

    def deposited():
        edges = ls.asarray(np.arange(9.0, cells))  # some terms lie outside
        return ls.histogram(ls.asarray(indices * 1.0), edges, weights=ls.asarray(values))[0]

    with ls.Device("cpu"):
        want = deposited().get()
    assert_same_bits(deposited(), want)


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
@pytest.mark.parametrize("reached", [(0, 9), (70_000, 90_000), (149_990, 150_000), (5, 150_000), (-9, 0)])
def test_threads_share_a_deposit_into_a_part_of_the_cells(dtype, reached):
    indices, values = np.random.default_rng(1).integers(*reached, 100_000), noise(100_000, dtype)
    before, totals = ls.get_thread_count(), []
    with ls.Device("cpu"):
        for threads in 1, 3:
            ls.set_thread_count(threads)
            bins = ls.arange(150_001, dtype=ls.float32)
            totals.append(ls.histogram(ls.asarray(indices, ls.float32), bins, weights=ls.asarray(values))[0].get())
    ls.set_thread_count(before)
    assert_same_bits(*totals)


def test_a_few_choices_are_the_first_different_draws(device):
    for population, count in (16, 1), (48_000, 3000), (2**40, 1500):
        draws = ls.random.default_rng(2).integers(0, population, 2 * count + 64).tolist()
        chosen = ls.random.default_rng(2).choice(population, count, replace=False)
        assert chosen.tolist() == list(dict.fromkeys(draws))[:count]


def test_singular_values_of_a_very_long_matrix(device):
    if not device.properties["is_accelerator"]:
        pytest.skip("only cuSOLVER has a limit")
    a = ls.random.default_rng(1).standard_normal((2**23, 2), ls.float64)
    for matrix in a, a.T:
        u, s, vh = ls.linalg.svd(matrix, full_matrices=False)
        assert ls.allclose(u * s @ vh, matrix)
        assert ls.allclose(ls.linalg.svdvals(matrix), s)
