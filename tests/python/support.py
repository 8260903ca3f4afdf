"""Comparisons with NumPy and with the reference device. A result is an array or a number, or a sequence of them."""

from pathlib import Path

import numpy as np
import pytest

import lockstep as ls

INTEGERS = [np.dtype(f"{kind}{size}") for kind in "iu" for size in (1, 2, 4, 8)]
FLOATS = [np.dtype(np.float32), np.dtype(np.float64)]
COMPLEXES = [np.dtype(np.complex64), np.dtype(np.complex128)]
DTYPES = [np.dtype(bool), *INTEGERS, *FLOATS, *COMPLEXES]


def _pairs(got, want):
    if isinstance(want, tuple | list) and isinstance(got, tuple | list):
        for each, wanted in zip(got, want, strict=True):
            yield from _pairs(each, wanted)
        return
    got, want = np.asarray(ls.asnumpy(got)), np.asarray(ls.asnumpy(want))
    assert (got.shape, got.dtype) == (want.shape, want.dtype)
    yield got, want


def _bits(a):
    parts = np.stack([a.real, a.imag]) if a.dtype.kind == "c" else a
    return (np.where(np.isnan(parts), np.nan, parts) if parts.dtype.kind == "f" else parts).tobytes()


def assert_same_bits(got, want):
    """The same shape, dtype and bits. All NaNs count as equal."""
    for a, b in _pairs(got, want):
        if _bits(a) != _bits(b):
            np.testing.assert_array_equal(a, b)
            raise AssertionError(f"the signs of zeros, or the NaN parts, differ:\n{a!r}\n{b!r}")


def assert_close(got, want, ulps, scale=0):
    """The same shape and dtype, and within `ulps` times the type's epsilon of `abs(want) + scale`."""
    for a, b in _pairs(got, want):
        if b.dtype.kind not in "fc":
            np.testing.assert_array_equal(a, b)
            continue
        limits = np.finfo(b.dtype)
        bound = ulps * float(limits.eps)
        np.testing.assert_allclose(a, b, rtol=bound, atol=bound * scale + ulps * float(limits.smallest_subnormal))


def assert_like_numpy(function, *arrays, ulps=None, scale=0):
    """`function(xp, *copies of the NumPy arrays)` gives the same with Lockstep as with NumPy: by bits, or within `ulps`."""
    with np.errstate(all="ignore"):
        want = function(np, *(np.array(each) for each in arrays))
    got = function(ls, *(ls.array(each) for each in arrays))
    if ulps is None:
        assert_same_bits(got, want)
    else:
        assert_close(got, want, ulps, scale)


def assert_like_reference(function):
    """`function()` gives the same bits on the default device as on the reference device."""
    with ls.Device("reference"):
        want = function()
    assert_same_bits(function(), want)


def count_launches(work):
    """What `work()` returns, and how many launches it takes to compute that."""
    ls.synchronize()
    before = ls.stats().launches
    result = work()
    ls.synchronize()
    return result, ls.stats().launches - before


def launches_of(work, *arrays):
    """How many launches `work(*copies of the NumPy arrays)` takes. Its results must have the reference device's bits."""
    with ls.Device("reference"):
        want = [ls.asnumpy(each) for each in work(*map(ls.asarray, arrays))]
    arrays = [ls.asarray(each) for each in arrays]
    results, launches = count_launches(lambda: work(*arrays))
    assert_same_bits(results, want)
    return launches


def noise(shape, dtype=np.float64, seed=0):
    """A NumPy array of normal numbers, of integers over their whole range, or of booleans that are mostly false."""
    rng, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind == "b":
        return np.asarray(rng.random(shape) < 0.2)
    if dtype.kind in "iu":
        return np.asarray(rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype))
    parts = rng.standard_normal(shape)
    return np.asarray(parts + 1j * rng.standard_normal(shape) if dtype.kind == "c" else parts, dtype)


def built(name):
    """The path of a file in the build folder. Skips the test if it is not there."""
    path = Path(ls.__file__).parents[2] / name
    if not path.exists():
        pytest.skip(f"{name} is not built")
    return str(path)


def mpi_settings():
    """The environment variables that let Open MPI start a job in any container."""
    return dict(each.split("=", 1) for each in (Path(__file__).parents[1] / "mpi/launch.env").read_text().split())


only_strict = pytest.mark.parametrize("mode", ["strict"], indirect=True)
