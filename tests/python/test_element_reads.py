"""Loops that read single elements on the host, which a CPU serves without a full flush."""

import operator
import random

import numpy
import pytest

import lockstep


@pytest.fixture(autouse=True)
def cpu_that_interprets():
    before = lockstep.get_always_compile()
    lockstep.set_always_compile(False)
    with lockstep.Device("cpu"):
        lockstep.synchronize()
        yield
    lockstep.set_always_compile(before)


def run_random_statements(xp, dtype, seed):
    """Reads, writes, copies and drops, with older elements and copies still held."""
    choose = random.Random(seed)
    special = [numpy.nan, -0.0, numpy.inf] if numpy.dtype(dtype).kind == "f" else [0, 127, 1]
    start = numpy.array([3, 1, 4, 1, 5, 9, 2, 6, 5, *special]).astype(dtype)
    arrays = [xp.array(start.reshape(3, 4)), xp.array(start.reshape(4, 3)).T]
    held, seen = [arrays[0][0, 0]] * 4, []
    for _ in range(400):
        which, at, k = choose.randrange(2), (choose.randrange(-3, 3), choose.randrange(4)), choose.randrange(4)
        match choose.randrange(9):
            case 0 | 1:
                held[k] = arrays[which][at]
            case 2:
                held[k] = choose.choice([operator.add, operator.mul, xp.maximum])(arrays[which][at], held[k - 1])
            case 3 | 4:
                arrays[which][at] = choose.choice([held[k], 7])
            case 5:
                arrays[which] = arrays[1 - which].copy()
            case 6:
                seen.append(bool(arrays[which][::-1][at] > held[k]))
            case 7:
                seen.append(arrays[which][at].item())
            case _:
                seen.append(held[k].item())
    return repr((seen, [each.tolist() for each in arrays]))


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint16", "int32", "uint64", "float32", "float64", "complex64"])
def test_random_statements_on_elements_match_the_reference(dtype):
    for seed in range(6):
        with lockstep.Device("reference"):
            expected = run_random_statements(lockstep, dtype, seed)
        assert run_random_statements(lockstep, dtype, seed) == expected


def test_reading_a_stored_element_leaves_other_work_pending():
    bounds, total = lockstep.asarray([0, 2, 5]), lockstep.asarray(numpy.ones(8))
    lockstep.reset_stats()
    for k in range(2):
        total[bounds[k] : bounds[k + 1]] += int(bounds[k + 1])
    assert [int(each) for each in bounds] == [0, 2, 5]
    assert lockstep.stats().launches == 0
    assert total.tolist() == [3, 3, 6, 6, 6, 1, 1, 1]


def test_elements_are_written_in_place_between_reads():
    table = lockstep.asarray(numpy.arange(100_000.0))
    lockstep.reset_stats()
    before = lockstep.stats().bytes_in_use
    for k in range(1, 50):
        table[k] = max(table[k], table[k - 1] + 2)
    assert float(table[49]) == 98
    assert lockstep.stats().peak_bytes_in_use - before < 1000


def test_an_element_of_a_spoiled_array_raises():
    picked = lockstep.arange(4)[lockstep.asarray([1, 2]) * 3]
    lockstep.synchronize()
    with pytest.raises(IndexError):
        int(picked[0])


def solve_triangular(xp, lower, right):
    lower, x = xp.array(lower), xp.array(right)
    for i in range(1, len(x)):
        x[i] = (x[i] - xp.sum(lower[i, :i] * x[:i])) % 7
    return x


def test_loops_are_found_again_after_a_stretch_that_has_none():
    draws = numpy.random.default_rng(3)
    lower, right = draws.integers(0, 9, (200, 200)), draws.integers(0, 9, 200)
    solutions = [solve_triangular(lockstep, lower, right) for _ in range(40)]
    expected = solve_triangular(numpy, lower, right).tolist()
    assert all(each.tolist() == expected for each in solutions)

    x = lockstep.ones(20_000)
    for _ in range(2):
        lockstep.reset_stats()
        for _ in range(3000):
            x = lockstep.sqrt(x + 1)
        lockstep.synchronize()
    assert lockstep.stats().operations_interpreted < 600
