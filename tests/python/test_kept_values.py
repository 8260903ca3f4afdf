"""Values that a program keeps from every iteration are rows of one history, so the loop stays whole."""

import numpy as np
import pytest

import lockstep as ls
from support import assert_like_numpy, assert_like_reference, assert_same_bits, count_launches, noise


def orbit(xp, x, steps=60):
    v, positions, signs, turns = xp.zeros_like(x), [], [], []
    for _ in range(steps):
        v = v - 0.125 * x
        x = x + 0.125 * v
        positions.append(x)
        signs.append(v > x)
        turns.append(x + 1j * v)
    return positions, signs, turns


def test_a_loop_that_keeps_its_values_is_one_kernel(compiled):
    start = noise((3, 7))
    x = ls.array(start)
    got, launches = count_launches(lambda: orbit(ls, x, 40))
    assert launches <= 6  # the loop, and the arrays that it starts from
    assert_same_bits(got, orbit(np, start, 40))


@pytest.mark.parametrize("steps", [5, 60, 700])
def test_kept_values_join_along_any_axis(compiled, steps):
    def joined(xp, x):
        positions, signs, turns = orbit(xp, x, steps)
        return (
            xp.stack(positions),
            xp.stack(signs[::-1], axis=-1),
            xp.concatenate(turns[::2] + turns[:3], axis=1),
            xp.stack([each.imag for each in turns]),
            xp.vstack([each[1:].T for each in positions]),
        )

    assert_like_numpy(joined, noise((3, 7)))


def test_rows_are_arrays_of_their_own(compiled):
    def changed(xp, x):
        positions, _, _ = orbit(xp, x)
        positions[7][1] = 5  # while they are pending
        later, _, _ = orbit(xp, positions[9] * positions[10], 20)
        restarted, _, _ = orbit(xp, positions[11], 20)
        before = xp.stack(positions)
        positions[20] += 1
        positions[21][0] = 3
        return before, positions, later, restarted, xp.stack(positions)

    assert_like_numpy(changed, noise(5))


def test_values_kept_by_an_outer_loop_and_beside_other_temporaries(compiled):
    def program():
        u, sums, some = ls.array(noise(37, np.float32)), [], []
        for step in range(30):
            for _ in range(13):
                u = u * 0.75 + ls.roll(u, 1) * 0.125
            square = u * u
            sums.append(ls.sum(square))
            if step in (4, 17):
                some.append(square)
        return sums, some, sum(sums)

    assert_like_reference(program)


def test_only_the_rows_after_a_failed_check_are_spoiled(compiled):
    table, index, kept = ls.arange(50.0), ls.zeros(2, ls.int64), []
    for _ in range(60):
        kept.append(table[index] * 2)
        index = index + 1
    everything = ls.stack(kept)
    assert_same_bits(ls.stack(kept[:50])[:, 0], 2 * np.arange(50.0))
    with pytest.raises(IndexError):
        ls.asnumpy(everything)
    for each in kept[50:]:
        with pytest.raises(IndexError):
            ls.asnumpy(each)


def test_a_row_that_numpy_can_write_is_stacked_as_it_was(compiled):
    if str(compiled) != "cpu":
        pytest.skip("NumPy sees only the host's memory")
    rows = orbit(ls, ls.array(noise(64)))[0]
    ls.synchronize()
    row = rows[30]
    del rows  # so that the row is lent where it lies
    lent = np.from_dlpack(row)
    before = lent.copy()
    stacked = ls.concatenate([row[k : k + 1] for k in range(64)])
    lent[:] = 0
    assert_same_bits(stacked, before)


def test_stacking_hundreds_of_kept_scalars_takes_a_few_launches(compiled):
    x, sums = ls.array(noise(9)), []
    for _ in range(600):
        x = x * 0.5 + 1
        sums.append(x[3])
    stacked, launches = count_launches(lambda: ls.stack(sums))
    assert launches <= 20
    assert_same_bits(stacked, np.array([float(each) for each in sums]))
