"""Successive `add.at` calls run as one routine, and gathers from two tables as one, with the bits of each alone."""

import numpy as np
import pytest

import lockstep as ls
from support import assert_like_reference, assert_same_bits

CELLS, TERMS = 5003, (1 << 18) + 77


def corners(dtype, shifts, change=None):
    """The old cells, and the indices and the weights for each shift."""
    rng = np.random.default_rng(len(shifts))
    cell = rng.integers(0, CELLS, TERMS, np.int32)
    old = rng.standard_normal(CELLS).astype(dtype)
    weights = [(rng.random(TERMS) * (rng.random(TERMS) - 0.2)).astype(dtype) for _ in shifts]
    for each in weights:
        each[1::97] *= dtype(1e-9)  # these lose bits, at a scale that depends on the sets before them
    indices = [(cell + shift) % CELLS for shift in shifts]
    if change:
        change(old, indices, weights)
    return old, indices, weights


def deposited(old, indices, weights):
    cells = ls.asarray(old)
    for index, weight in [(ls.asarray(i), ls.asarray(w)) for i, w in zip(indices, weights, strict=True)]:
        ls.add.at(cells, index, weight)
    return cells


def a_dense_beam(old, indices, weights):
    for index in indices:
        index[::7] = 11


def special_values(old, indices, weights):
    old[:3] = np.nan, np.inf, -0.0
    weights[1][5], weights[2][6], weights[3][7] = np.inf, np.nan, 1e30


def a_vacuum(old, indices, weights):
    old[:] = -0.0
    for index, weight in zip(indices, weights, strict=True):
        weight[index < 40] = -0.0
        weight[index > CELLS - 40] *= 1e-35
        index[(index > 100) & (index < 110)] -= CELLS - 10


def small_terms_that_the_sample_misses(old, indices, weights):
    weights[2][1::2] *= 1e-6


def unrelated_cells(old, indices, weights):
    np.random.default_rng(0).shuffle(indices[2])


@pytest.mark.parametrize(
    "change", [None, a_dense_beam, special_values, a_vacuum, small_terms_that_the_sample_misses, unrelated_cells]
)
def test_each_deposit_keeps_its_own_rounding(with_routines, change):
    given = corners(np.float32, (0, 1, 71, 72), change)
    assert_like_reference(lambda: deposited(*given))


@pytest.mark.parametrize("dtype, shifts", [(np.float64, (0, -1, 1)), (np.float32, (0, 1, 2, 3, 4, 5))])
def test_other_numbers_of_deposits(with_routines, dtype, shifts):
    given = corners(dtype, shifts)
    assert_like_reference(lambda: deposited(*given))


def test_only_the_deposit_with_a_bad_index_is_left_out(with_routines):
    old, indices, weights = corners(np.float32, (0, 1, 71, 72))
    indices[1][1234] = 1 << 30
    cells = deposited(old, indices, weights)
    with pytest.raises(IndexError):
        ls.asnumpy(cells)
    del indices[1], weights[1]
    with ls.Device("reference"):
        want = deposited(old, indices, weights)
    assert_same_bits(cells, want)


def dump_of(work, capfd):
    ls.synchronize()
    ls.set_dump("plan")
    try:
        kept = work()
        ls.synchronize()
    finally:
        ls.set_dump("")
    return kept, capfd.readouterr().err


def test_deposits_are_joined_unless_the_array_is_read_between_them(compiled, capfd):
    old, indices, weights = corners(np.float32, (0, 1, 2, 3))
    cells, *given = map(ls.asarray, (old, *indices, *weights))

    def work():
        for k in range(4):
            ls.add.at(cells, given[k], given[4 + k])
            if k == 0:
                early = cells * 2
        return early

    early, plan = dump_of(work, capfd)
    assert plan.count("  scatter") == 2
    with ls.Device("reference"):
        want = [deposited(old, indices[:1], weights[:1]) * 2, deposited(old, indices, weights)]
    assert_same_bits([early, cells], want)


def fields_and_cells():
    rng = np.random.default_rng(2)
    bits = rng.integers(-(1 << 31), 1 << 31, (3, 130, 131), np.int32)
    return [bits[0].view(np.float32), bits[1], bits[2].view(np.uint32)], rng.integers(-130, 129, (2, (1 << 20) + 3))


def test_tables_that_are_read_at_the_same_cells_are_packed(compiled, capfd):
    fields, (i, j) = fields_and_cells()
    given = [ls.asarray(each) for each in (*fields, i, j)]

    def read(a, b, c, i, j):
        return [c[i + 1, j], a[i, j], b[i, j], c[i, j], a[i, j + 1], b[i + 1, j]]

    got, plan = dump_of(lambda: read(*given), capfd)
    assert " 4 gather" in plan
    assert_same_bits(got, read(*fields, i, j))


def test_a_bad_index_is_reported_for_both_packed_tables(compiled):
    fields, (i, j) = fields_and_cells()
    i[77] = 130
    a, b, i, j = map(ls.asarray, (*fields[:2], i, j))
    for each in a[i, j], b[i, j]:
        with pytest.raises(IndexError):
            ls.asnumpy(each)


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_a_remainder_by_a_power_of_two_is_a_mask(compiled, capfd, dtype):
    limits = np.iinfo(dtype)
    numbers = np.random.default_rng(3).integers(limits.min, limits.max, 1 << 20, dtype)
    given = ls.asarray(numbers)
    for divisor in 512, 500, 1, 1 << 30, -512, limits.min:
        got, plan = dump_of(lambda divisor=divisor: given % divisor, capfd)
        assert ("remainder" not in plan) == (divisor in (512, 1, 1 << 30))
        assert_same_bits(got, numbers % divisor)
    for divisor in 512, 500, 64:  # without a dump, the first flush leaves a recipe for the others
        assert_same_bits(given % divisor, numbers % divisor)
