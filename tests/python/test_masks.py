"""What a mask selects is not counted until its size is needed, and nobody can tell."""

import random

import numpy as np
import pytest

import lockstep as cp


def random_program(xp, seed):
    """Selects, computes, overwrites and assigns in any order, so selections outlive their sources and masks."""
    choose, rng = random.Random(seed), np.random.default_rng(seed)
    shape = choose.choice([(50,), (20, 3), (6, 7, 2)])
    covered = shape[: choose.randint(1, len(shape))]
    arrays = [xp.asarray(rng.integers(-9, 9, shape).astype(choose.choice("fdi"))) for _ in range(3)]
    masks = [xp.asarray(rng.random(covered) < choose.choice([0, 0.3, 0.7, 1])) for _ in range(2)]
    masks.append(masks[0][::-1])
    selections, seen = [arrays[0][masks[0]]], []
    for _ in range(25):
        a, mask = choose.choice(arrays), choose.choice([masks[0], *masks])
        s, t = choose.choice(selections[-3:]), choose.choice(selections[-3:])
        try:
            match choose.randrange(13):
                case 0 | 1:
                    selections.append(choose.choice([a, a[::-1], a + 1])[mask])
                case 2:
                    form = choose.randrange(3)
                    selections.append(s + t if form == 0 else 2 * s if form == 1 else abs(s) - t**2 % 5)
                case 3:
                    selections.append(xp.where(s > t, s, xp.asarray(3, dtype=s.dtype)))
                case 4:
                    s -= t
                case 5 | 6:
                    a[mask] = s
                case 7:
                    a[mask] *= -1
                case 8:
                    a += 1
                case 9:
                    mask[choose.randrange(len(mask))] ^= True
                case 10:
                    mask[mask] = a[(..., *[0] * (a.ndim - mask.ndim))][mask] > -5
                case 11:
                    selections.append(s * xp.arange(shape[-1], dtype=s.dtype))
                case 12:
                    seen.append(np.array(s.shape))
        except (ValueError, TypeError):
            seen.append(np.array(-1))
    return [*arrays, *masks, *selections, *seen]


def test_random_programs_match_numpy(device):
    for seed in range(300):
        for found, expected in zip(random_program(cp, seed), random_program(np, seed), strict=True):
            np.testing.assert_array_equal(cp.asnumpy(found), expected, f"seed {seed}", strict=True)


def mandelbrot(xp, steps):
    c = xp.linspace(-2, 0.5, 300) + 0.25j * xp.arange(5)[:, None]
    z, counts = xp.zeros_like(c), xp.zeros(c.shape, dtype=int)
    for _ in range(steps):
        inside = z.real**2 + z.imag**2 < 4
        z[inside] = z[inside] ** 2 + c[inside]
        counts[inside] += 1
    return counts


def test_a_loop_of_masked_updates_runs_in_one_kernel(compiled):
    before = cp.stats()
    counts = cp.asnumpy(mandelbrot(cp, 200))
    after = cp.stats()
    assert after.launches - before.launches < 20
    assert np.mean(counts == mandelbrot(np, 200)) > 0.99  # NumPy fuses complex products


def test_a_kernel_that_writes_a_mask_makes_it_another(launching):
    a, mask = cp.arange(4.0), cp.asarray([True, False, False, False])
    first = a[mask]
    cp.ElementwiseKernel("float64 x", "bool y", "y = x == 3", "choose_last")(a, mask)
    a[mask] = first - 1
    assert a.tolist() == [0, 1, 2, -1]


def test_a_selection_from_outside_may_be_used_in_an_explicit_loop(device):
    a = cp.arange(6.0)
    odd = a[a % 2 == 1]
    assert cp.repeat(3, lambda x: x + odd * 2, cp.zeros(3)).tolist() == [6, 18, 30]


def test_kept_selections_do_not_keep_every_source(device):
    frame_bytes, before = 1 << 18, cp.stats().bytes_in_use
    hits = []
    for k in range(100):
        frame = cp.asarray(np.arange(frame_bytes // 8) + k)
        hits.append(frame[frame % 10_000 == 0] - k)
    assert cp.stats().bytes_in_use - before < 25 * frame_bytes
    assert hits[3].tolist() == [9997, 19997, 29997]


def test_waiting_for_the_device_leaves_no_selection_to_do(compiled):
    a = cp.arange(1000.0)
    selected = a[a > 10]
    compiled.synchronize()
    before = cp.stats().launches
    assert selected.shape == (989,)
    assert cp.asnumpy(selected)[0] == 11
    assert cp.stats().launches == before


def test_operations_on_a_selection_store_nothing_of_its_sources_size(device):
    a = cp.asarray(np.arange(1 << 15))
    before, few = cp.stats().bytes_in_use, a[a < 2]
    scaled = [few * k + 1 for k in range(100)]
    windows = cp.lib.stride_tricks.sliding_window_view(a + 1, 100)[a[:-99] < 1]
    assert a.max() > 0  # computes all that is held
    assert cp.stats().bytes_in_use - before < a.nbytes
    assert scaled[7].tolist() == [1, 8] and scaled[99].tolist() == [1, 100]
    assert windows.tolist() == [list(range(1, 101))]


def test_a_sum_of_selections_does_not_keep_every_source(device):
    frame_bytes, before = 1 << 18, cp.stats().bytes_in_use
    region = cp.arange(frame_bytes // 8) == 5
    total = 0
    for k in range(20):
        total += cp.asarray(np.full(frame_bytes // 8, k))[region]
    assert region.any()
    assert cp.stats().bytes_in_use - before < 10 * frame_bytes
    assert total.tolist() == [190]


def test_an_operation_that_waits_has_its_operands_and_its_errors_at_once(device):
    a, row = cp.arange(6, dtype=cp.uint8).reshape(3, 2), cp.asarray([100, 254])
    selected = a[a[:, 0] > 0]
    with pytest.raises(OverflowError):
        selected + 300
    with pytest.raises(TypeError, match="cannot be written"):
        selected += 0.5
    shifted = selected + row
    selected += row.astype(cp.uint16)
    row[:] = 0
    assert shifted.tolist() == [[102, 257], [104, 259]]
    assert selected.dtype == cp.uint8 and selected.tolist() == [[102, 1], [104, 3]]


def test_an_operation_that_waits_keeps_its_math_mode(compiled):
    host, before = np.random.default_rng(0).random(1000), cp.get_math_mode()
    a = cp.asarray(host)
    selected = a[a > 0.5]
    result = selected * selected - 0.3
    try:
        cp.set_math_mode("fast")
        found = result.get()
    finally:
        cp.set_math_mode(before)
    np.testing.assert_array_equal(found, host[host > 0.5] ** 2 - 0.3)
