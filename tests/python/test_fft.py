"""Fourier transforms."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lockstep as ls
from support import COMPLEXES, FLOATS, assert_like_numpy, assert_like_reference, assert_same_bits, noise, only_strict

# Each radix, each path through a line, and Bluestein's.
LENGTHS = [*range(1, 20), 30, 32, 61, 64, 67, 77, 128, 134, 243, 625, 1000, 1009, 4096]


def assert_accurate(got, want, dtype):
    """The error's norm is within the bound of docs/fft.md. `want` is in extended precision."""
    assert got.shape == want.shape
    assert np.linalg.norm(got.get() - want) <= 4 * np.finfo(dtype).eps * np.linalg.norm(want)


@pytest.mark.parametrize("dtype", COMPLEXES)
def test_accuracy_for_each_length(device, mode, dtype):
    for n in [*LENGTHS, 100_003, 3 << 16]:
        z = noise(n, dtype)
        exact, half = z.astype(np.clongdouble), slice(n // 2 + 1)
        assert_accurate(ls.fft.fft(z), np.fft.fft(exact), dtype)
        assert_accurate(ls.fft.ifft(z), np.fft.ifft(exact), dtype)
        assert_accurate(ls.fft.rfft(z.real), np.fft.rfft(exact.real), dtype)
        assert_accurate(ls.fft.irfft(z[half], n), np.fft.irfft(exact[half], n), dtype)


@only_strict
@pytest.mark.parametrize("dtype", FLOATS)
def test_strict_has_the_bits_of_the_reference(compiled, mode, dtype):
    def transforms():
        for shape in [*((n, 11) for n in LENGTHS), *((2, n) for n in LENGTHS), (1, 1 << 18), (30_000, 3)]:
            x = ls.asarray(noise(shape, dtype))
            spectrum = ls.fft.rfft2(x)
            yield from (spectrum, ls.fft.irfft2(spectrum, shape, norm="forward"))

    assert_like_reference(lambda: list(transforms()))


@only_strict
def test_neither_layout_nor_threads_change_the_bits(device, mode):
    z, before = ls.asarray(noise((1 << 16, 2), "c8")), ls.get_thread_count()
    want = ls.fft.fft(z, axis=0).get()
    ls.set_thread_count(3)
    try:
        assert_same_bits([ls.fft.fft(z, axis=0), ls.fft.fft(z.T).T], [want, want])
    finally:
        ls.set_thread_count(before)


@st.composite
def calls(draw):
    shape = draw(st.lists(st.sampled_from([1, 2, 3, 4, 6, 9]), min_size=1, max_size=4))
    name = draw(st.sampled_from(["fftn", "ifftn", "rfftn", "irfftn", "fft", "ifft", "rfft", "irfft", "hfft", "ihfft"]))
    axes = draw(
        st.lists(st.integers(-len(shape), len(shape) - 1), min_size=1, max_size=4, unique_by=lambda k: k % len(shape))
    )
    axes = axes if name.endswith("n") else axes[:1]
    lengths = [draw(st.integers(1, 10)) for _ in axes]
    if shape[axes[-1]] > 1 and draw(st.booleans()):
        lengths = None
    where = (lengths, axes) if name.endswith("n") else (lengths and lengths[0], axes[0])
    dtype = draw(st.sampled_from(["f4", "f8"] if name in ("rfft", "rfftn", "ihfft") else ["f8", "c8", "c16"]))
    return name, noise(shape, dtype), (*where, draw(st.sampled_from([None, "ortho", "forward"])))


@given(calls())
def test_keywords(device, mode, call):
    name, a, arguments = call
    assert_like_numpy(lambda xp, a: getattr(xp.fft, name)(a, *arguments), a, ulps=8, scale=4 * np.sqrt(a.size))


def test_special_inputs(device, mode):
    def transforms(xp, a, z):
        fft = xp.fft
        return [
            fft.rfft(a.ravel()[1:9]), fft.rfft2(a[::-1, 1:]), fft.fft2(a > 0), fft.fftn(z), fft.irfftn(z), fft.irfft2(z),
            fft.ifft2(z, (4, -1)), fft.fftn(a, axes=(0, 0)), fft.rfft(a[:0]), fft.irfft(z[:0]), fft.fft(a[:, :0], 3), z,
        ]  # fmt: skip

    assert_like_numpy(transforms, noise((6, 9)), noise((2, 4, 3, 6, 5), "c16"), ulps=8, scale=30)


def test_a_spectral_time_loop(compiled, mode):
    def advect(xp, u):
        turn = xp.exp(0.3j * xp.fft.rfftfreq(16)) * xp.exp(0.2j * xp.fft.fftfreq(12))[:, None]
        for _ in range(30):
            u = xp.fft.irfft2(xp.fft.rfft2(u) * turn)
        return u

    assert_like_numpy(advect, noise((12, 16)), ulps=256, scale=1)


def test_a_plan_made_in_a_loop_body_serves_outside_it(device):
    def halve(u):
        return ls.fft.irfft(ls.fft.rfft(u) * 0.5)

    u = ls.asarray(noise(94))
    assert_same_bits(ls.repeat(2, halve, u), halve(halve(u)))


def test_memory_is_bounded_over_many_lengths(device):
    """Each length has tables of about 8 MiB, and all transforms are pending until the end."""
    x = ls.ones(70_100, ls.complex128)
    ls.synchronize()
    before, most, totals = ls.stats().bytes_in_use, 0, []
    for n in range(70_001, 70_100):
        totals.append(ls.fft.fft(x[:n])[0].real)
        most = max(most, ls.stats().bytes_in_use - before)
    assert [round(float(each)) for each in totals] == list(range(70_001, 70_100))
    del totals
    assert most < 400 << 20 and ls.stats().bytes_in_use - before < 260 << 20


def test_frequencies_and_shifts(device):
    def helpers(xp, a):
        fft = xp.fft
        frequencies = [function(n, 0.3) for function in (fft.fftfreq, fft.rfftfreq) for n in (1, 6, 7)]
        return [*frequencies, fft.fftshift(a), fft.ifftshift(a), fft.fftshift(a, 0), fft.ifftshift(a, (-1,))]

    assert_like_numpy(helpers, noise((5, 4, 3)))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda a: ls.fft.fft(a, 0), ValueError, r"fft.fft: invalid number of data points \(0\)"),
        (lambda a: ls.fft.irfft(a[:, :1]), ValueError, "invalid number of data points"),
        (lambda a: ls.fft.rfft(a * 1j), TypeError, "real numbers, not complex128"),
        (lambda a: ls.fft.fft(a, axis=2), IndexError, "no axis 2"),
        (lambda a: ls.fft.fftn(a, (2, 2), (0,)), ValueError, "2 lengths"),
        (lambda a: ls.fft.fft(a, norm="none"), ValueError, "backward, ortho, forward"),
    ],
)
def test_errors(call, error, message):
    with pytest.raises(error, match=message):
        call(ls.ones((2, 3)))
