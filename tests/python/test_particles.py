"""Particles that are lost and born: one mask is counted once, and changing sizes compile nothing."""

import numpy as np

import lockstep as ls
from support import assert_like_numpy, noise


def step(xp, state, born):
    x, v, charge = state
    cell = (x * 16).astype(xp.int64)
    x = x + 0.05 * v + 1e-4 * xp.bincount(cell, charge, 16)[cell]
    alive = (x >= 0) & (x < 1)
    return [xp.concatenate([each[alive], new]) for each, new in zip((x, v, charge), born, strict=True)]


def particles(count, seed):
    return [np.random.default_rng(seed).random(count), noise(count, seed=seed), np.ones(count)]


def test_changing_sizes_compile_nothing_and_wait_once(compiled):
    ours, theirs = [ls.asarray(each) for each in particles(5000, 0)], particles(5000, 0)
    for number in range(1, 9):
        born = particles(200 + number, number)
        ls.reset_stats()
        ours, theirs = step(ls, ours, [ls.asarray(each) for each in born]), step(np, theirs, born)
        done = ls.stats()
        assert done.bytes_to_host == 16  # the size of the bincount, and one count
        assert number < 4 or done.compiles + done.disk_cache_hits == 0
    for got, want in zip(ours, theirs, strict=True):
        np.testing.assert_array_equal(got.get(), want)


def test_a_mask_that_changes_is_counted_again(device):
    def selections(xp, a):
        mask, found = a > 0, []
        for change in range(4):
            found += [a[mask].copy(), xp.flatnonzero(mask), xp.extract(mask[::2], a[::2]), a[1:][mask[1:]].copy()]
            found += [xp.nonzero(mask[:50])[0], xp.nonzero(mask[50:100])[0], xp.flatnonzero(~mask)]
            if change % 2:
                mask[:70] = change == 1
            else:
                mask &= a > change / 2 + 0.1
        return tuple(found)

    assert_like_numpy(selections, noise(300))


def test_a_mask_that_others_can_write_is_counted_each_time():
    with ls.Device("cpu"):
        host = np.zeros(9, bool)
        mask = ls.from_dlpack(host)
        assert len(ls.flatnonzero(mask)) == 0
        host[:4] = True
        assert len(ls.flatnonzero(mask)) == 4
