"""The routines on arrays that span tiles and threads. Each is compared with a plain statement of what it means."""

from fractions import Fraction

import numpy as np
import pytest

import lockstep as ls
from support import COMPLEXES, DTYPES, FLOATS, assert_close, assert_like_numpy, assert_like_reference, assert_same_bits

NAN, INF = float("nan"), float("inf")


@pytest.fixture(autouse=True)
def several_threads():
    before = ls.get_thread_count()
    ls.set_thread_count(max(before, 3))
    yield
    ls.set_thread_count(before)


def noise(shape, dtype, seed=0):
    """Any bits for integers, and normal deviates otherwise."""
    rng, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind in "biu":
        return rng.random(shape) < 0.5 if dtype.kind == "b" else rng.integers(0, 2**64, shape, np.uint64).astype(dtype)
    return (rng.normal(size=shape) + (1j * rng.normal(size=shape) if dtype.kind == "c" else 0)).astype(dtype)


def sklansky(combine, a, axis):
    x = np.moveaxis(a, axis, 0).copy()
    for level in range((len(x) - 1).bit_length()):
        (later,) = np.nonzero(np.arange(len(x)) >> level & 1)
        x[later] = combine(x[(later >> level << level) - 1], x[later])
    return np.moveaxis(x, 0, axis)


SCANNED = [(300_007,), (3, 70_001), (50, 513), (700, 33), (2, 1025, 37), (20_001, 3), (5, 3000)]


@pytest.mark.parametrize("dtype", [np.float32, np.complex128])
@pytest.mark.parametrize("shape", SCANNED)
def test_sums_follow_sklanskys_order(device, dtype, shape):
    a = noise(shape, dtype)
    for axis in range(a.ndim):
        assert_same_bits(ls.cumsum(ls.asarray(a), axis), sklansky(np.add, a, axis))
    assert_same_bits(ls.cumsum(ls.asarray(a).ravel()[1:]), sklansky(np.add, a.ravel()[1:], 0))


@pytest.mark.parametrize("dtype", DTYPES)
def test_other_scans(device, dtype):
    a = noise((70_001, 2), dtype)
    exact = ["add", "multiply", "bitwise_and", "bitwise_or", "bitwise_xor"] if dtype.kind in "biu" else []
    for name in ["minimum", "maximum", *exact]:
        x = a | 1 if name == "multiply" and dtype.kind != "b" else a
        assert_like_numpy(lambda xp, x, name=name: getattr(xp, name).accumulate(x.ravel(), dtype=dtype), x)
    if not exact:
        factors = 1 + a[:, 0] / 1000
        assert_like_reference(lambda: ls.cumprod(ls.asarray(factors)))
        wide = np.cumprod(factors.astype(np.clongdouble if dtype.kind == "c" else np.longdouble))
        assert_close(ls.cumprod(ls.asarray(factors)), wide.astype(dtype), 1000)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", [(100_003,), (3, 7169), (9, 2048), (77, 129), (301, 5)])
def test_sorts(device, dtype, shape):
    a = noise(shape, dtype)
    a[..., ::3] = a[..., :1]
    if dtype in FLOATS:
        a[..., 1::7], a[..., 2::11], a[..., 4::13], a[..., 5::17] = -NAN, -0.0, 0.0, -INF
    assert_like_numpy(lambda xp, x: (xp.sort(x, stable=True), xp.argsort(x, stable=True)), a)
    falling = np.argsort(-a if dtype.kind in "fc" else ~a, stable=True)
    assert_same_bits(ls.argsort(ls.asarray(a), descending=True), falling)
    assert_same_bits(ls.sort(ls.asarray(a), descending=True), np.take_along_axis(a, falling, -1))


def test_a_sort_with_more_tiles_than_a_gpu_runs_at_once(device):
    if not device.properties["is_accelerator"]:
        pytest.skip("no tile waits for another on a CPU")
    a = noise(2**23 + 5, np.float32)
    assert_like_numpy(lambda xp, x: (xp.sort(x, stable=True), xp.argsort(x, stable=True)), a)


def test_a_sort_of_keys_that_share_bytes(device):
    a = noise((40, 500), np.int64) & 0xFF00FF0000
    assert_like_numpy(lambda xp, x: (xp.sort(x), xp.argsort(x, stable=True), xp.argsort(x & 0, stable=True)), a)
    a = (noise(300_000, np.uint8) % 4).astype(np.int64) * 0x0101010101010100 + noise(300_000, np.uint8, 1)
    assert_like_numpy(lambda xp, x: (xp.sort(x), xp.argsort(x, stable=True), xp.argsort(x[:999], stable=True)), a)


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.float32, np.int64, np.complex128])
@pytest.mark.parametrize("share", [0.001, 0.5, 1])
def test_selection(device, dtype, share):
    a, mask = noise(300_007, dtype), np.random.default_rng(1).random(300_007) < share
    assert_like_numpy(lambda xp, x, m: (x[m], x[3:][m[3:]], xp.flatnonzero(m[:2048]), xp.flatnonzero(m)), a, mask)


@pytest.mark.parametrize("dtype", COMPLEXES)
def test_selection_of_complex_numbers_that_begin_at_any_float(device, dtype):
    parts, mask = noise(2001, np.finfo(dtype).dtype), noise(1000, bool)
    assert_like_numpy(lambda xp, x, m: x[1:].view(dtype)[m], parts, mask)


@pytest.mark.parametrize("dtype", FLOATS)
def test_searches(device, dtype):
    a, table = noise(200_003, dtype), np.sort(noise(3001, dtype, 1))
    assert_like_numpy(lambda xp, x, t: (xp.searchsorted(t, x), xp.histogram(x, t), xp.histogram(x[1:], 99)), a, table)


# Few cells, which are summed in private; many; and so many that they are hashed.
SCATTERED = [(7, 100_003), (5000, 100_003), (300_000, 100_003), (400_000, 3000)]


def terms_for(cells, count, dtype):
    indices = np.random.default_rng(2).integers(0, cells, count // 3).repeat(3)
    return noise(cells, dtype), np.random.default_rng(3).permutation(indices), noise(len(indices), dtype, 1)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(("cells", "count"), SCATTERED)
def test_scatters_go_as_if_in_order(device, dtype, cells, count):
    old, indices, values = terms_for(cells, count, dtype)

    def scattered(xp, a, i, v, name):
        if name == "assign":
            a[i] = v
        else:
            getattr(xp, name).at(a, i, v)
        return a

    exact = ["add", "bitwise_and", "bitwise_or", "bitwise_xor"] if dtype.kind in "biu" else []
    for name in ["assign", "minimum", "maximum", *exact]:
        assert_like_numpy(lambda *given, name=name: scattered(*given, name), old, indices, values)
    assert_like_numpy(lambda xp, a, i, v: scattered(xp, a, i, v[0], "assign"), old, indices, values)
    factors = (values | True if exact else 1 + values / 1000, {"ulps": 1000} if dtype in COMPLEXES else {})
    assert_like_numpy(lambda *given: scattered(*given, "multiply"), old, indices, factors[0], **factors[1])
    assert_like_reference(lambda: scattered(ls, *map(ls.array, (old, indices, factors[0])), "multiply"))


def added(old, indices, values):
    cells = ls.array(old)
    ls.add.at(cells, ls.asarray(indices), ls.asarray(values))
    return cells


@pytest.mark.parametrize("dtype", FLOATS + COMPLEXES)
@pytest.mark.parametrize(("cells", "count"), SCATTERED)
def test_scatter_add_ignores_the_order(device, dtype, cells, count):
    old, indices, values = terms_for(cells, count, dtype)
    with ls.Device("reference"):
        backwards = added(old, indices[::-1], values[::-1]).get()
    assert_same_bits(added(old, indices, values), backwards)
    wide = old.astype(np.clongdouble if dtype.kind == "c" else np.longdouble)
    np.add.at(wide, indices, values.astype(wide.dtype))
    assert_close(backwards, wide.astype(dtype), 1, scale=1)


@pytest.mark.parametrize("dtype", FLOATS)
def test_scatter_add_rounds_once_at_every_scale(device, dtype):
    limits, rng = np.finfo(dtype), np.random.default_rng(0)
    exponents = np.linspace(limits.minexp - limits.nmant, limits.maxexp - 22, 300).astype(int)[:, None]
    terms = np.ldexp(rng.uniform(-1, 1, (300, 5)).round(3), exponents + rng.integers(0, 15, (300, 5))).astype(dtype)
    # float64 holds these sums of float32 exactly, and Fraction rounds correctly to float64.
    want = np.array([float(sum(Fraction(float(x)) for x in row)) for row in terms]).astype(dtype)
    assert_close(added(terms[:, 0], np.arange(300).repeat(4), terms[:, 1:].ravel()), want, 0)


@pytest.mark.parametrize("dtype", FLOATS)
def test_scatter_add_of_special_values(device, dtype):
    top = float(np.finfo(dtype).max)
    rows = [(-0.0, -0.0, -0.0), (-0.0, 0.0, -0.0), (1, -1, -0.0), (INF, 1, INF), (1, -INF, 2), (INF, 1, -INF)]
    rows += [(-INF, INF, 1), (NAN, 1, INF), (1, 2, NAN), (top, top, 0), (top, top, -top)]
    terms = np.array(rows, dtype)
    want = np.array([-0.0, 0, 0, INF, -INF, NAN, NAN, NAN, NAN, INF, top], dtype)
    assert_same_bits(added(terms[:, 0], np.arange(len(rows)).repeat(2), terms[:, 1:].ravel()), want)


@pytest.mark.parametrize("dtype", FLOATS + COMPLEXES)
@pytest.mark.parametrize("special", [[], [-0.0, 0.0], [INF, -INF, NAN]])
@pytest.mark.parametrize("spread", [0, 20, 100])
def test_scatter_add_of_many_terms_of_all_sizes(device, dtype, special, spread):
    """A GPU treats terms apart that are below the least old value, or multiples of the greatest one's unit."""
    rng, cells = np.random.default_rng(spread), 5003
    indices = rng.integers(0, cells - 100, 8 * cells)
    sizes = rng.integers(-spread, spread // 4 + 1, cells)
    values = np.ldexp(rng.uniform(-1, 1, indices.size) ** 3, sizes[indices]).astype(dtype)
    values[: 30 * len(special)] = special * 30
    for old in (np.full(cells, -0.0), np.full(cells, 0.3), np.ldexp(rng.uniform(1, 2, cells), sizes)):
        old[cells - len(special) :] = old[: len(special)] = special
        assert_like_reference(lambda old=old: added(old.astype(dtype), indices, values))


def test_routines_in_compiled_time_loops(compiled):
    def steps():
        x, grid = ls.asarray(noise(5000, np.float32)), ls.zeros(64, ls.float32)
        for _ in range(12):
            ls.add.at(grid, (abs(x) * 9).astype(ls.int32) % 64, x)
            x = ls.sort(x) * 0.5 + ls.cumsum(x) / 5000
        return x, grid, ls.histogram(x, 20), ls.quantile(x, [0.1, 0.5])

    assert_like_reference(steps)


@pytest.mark.parametrize("bytes_each", [7, 21])
def test_more_than_2_to_the_32_elements(device, bytes_each):
    n = 2**32 + 4099
    if not device.properties["is_accelerator"] or device.mem_info[0] < bytes_each * n:
        pytest.skip(f"it needs a GPU with {4 * bytes_each} GiB free")
    a = ls.zeros(n, ls.uint8)
    marks = ls.asarray([5, 2**31 + 1, 2**32 + 7, n - 1])
    ls.add.at(a, marks, ls.asarray([9, 3, 200, 4], ls.uint8))
    if bytes_each == 21:
        assert ls.argsort(a)[-5:].tolist() == [n - 2, 2**31 + 1, n - 1, 5, 2**32 + 7]
        return
    assert ls.flatnonzero(a).tolist() == marks.tolist()
    assert a[a > 3].tolist() == [9, 200, 4]
    assert ls.sort(a)[-5:].tolist() == [0, 3, 4, 9, 200]
    assert ls.cumsum(a, dtype=ls.uint8)[marks].tolist() == [9, 12, 212, 216]
    assert ls.histogram(a.astype(ls.float32), 2, (0, 255))[0].tolist() == [n - 1, 1]
    assert ls.bincount(a)[:5].tolist() == [n - 4, 0, 0, 1, 1]
    a[ls.asarray([7, 2**32 + 7, 7])] = ls.asarray([1, 2, 6], ls.uint8)  # the offsets agree in their low 32 bits
    assert a[a > 0].tolist() == [9, 6, 3, 2, 4]
