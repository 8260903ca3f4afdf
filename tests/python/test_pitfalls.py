"""Kinds of fault that array libraries are known for. Each runs interpreted and compiled, against NumPy by bits."""

import numpy as np
import pytest

import lockstep as ls
from support import assert_like_numpy, assert_same_bits

CASES = []


def case(function):
    CASES.append(function)
    return function


@case
def update_that_reads_its_own_transpose(xp):
    m = xp.arange(16.0).reshape(4, 4) ** 2
    m -= m.T
    return m


@case
def overlapping_writes(xp):
    a, b, c = (xp.arange(6) * 10 for _ in range(3))
    a[1:] = a[:-1]
    b[2:] += b[:-2]
    c[::-1] = c
    return a, b, c


@case
def pending_reads_ignore_later_writes(xp):
    a = xp.arange(5.0)
    before, first, chosen = a + 1, a[0], a[[0, 1]]
    a[:2] = 9
    return before, first, chosen, a


@case
def view_that_outlives_its_base(xp):
    view = (xp.arange(500) * 5)[7:12]
    for _ in range(5):
        int(xp.full(500, 3).sum())
    return view


@case
def weak_python_and_strong_numpy_numbers(xp):
    single, small = xp.ones(2, xp.float32), xp.ones(2, xp.int8)
    return single * 0.1, single * np.float64(0.1), small + 1, small + np.int16(1), small * 0.5, np.float32(2) * small


@case
def constants_keep_every_bit(xp):
    return [xp.ones(1, xp.float32) * each for each in (1 / 3, np.inf, np.nan, 3e-45, -0.0, 10**30)]


@case
def narrow_integers_wrap_at_each_step(xp):
    return (xp.asarray([250], xp.uint8) + 10) // 2, (xp.asarray([127], xp.int8) + 1) > 0


@case
def integer_division_floors_and_never_traps(xp):
    a, b = xp.asarray([9, -9, 9, -9, -(2**31), 3], xp.int32), xp.asarray([4, 4, -4, -4, -1, 0], xp.int32)
    return a // b, a % b, *divmod(a, b)


@case
def remainder_of_a_tiny_negative(xp):
    return xp.asarray([-1e-10], xp.float32) % 32


@case
def products_are_not_contracted(xp):
    a, b = (xp.asarray([0.3, 1.1, 3e9], xp.float32) for _ in range(2))
    return a * a - b * b


@case
def subnormals_are_not_flushed(xp):
    tiny = xp.asarray([3e-41], xp.float32)
    return tiny + tiny, tiny != 0, xp.sqrt(tiny)


@case
def nan_among_extremes(xp):
    a = xp.asarray([2.0, np.nan, -np.inf, np.nan])
    return a.argmax(), a.argmin(), a.max(), xp.sort(a)


@case
def ties_across_blocks(xp):
    a = xp.zeros(200_000, xp.float32)
    a[[40_000, 190_000]] = 2
    return a.argmax(), a.argmin()


@case
def small_cells_beside_large_ones(xp):
    cells = xp.zeros(3, xp.float32)
    xp.add.at(cells, [0, 1, 1, 2, 2], xp.asarray([1e35, 2e-35, 2e-35, np.inf, 1], xp.float32))
    return cells


@case
def values_on_bin_edges(xp):
    return xp.histogram(xp.asarray([0.0, 0.3, 0.6, 0.7, 1.0]), bins=10, range=(0, 1))[0]


@case
def no_elements(xp):
    none = xp.ones((0, 4))
    return none * 2, none.sum(axis=0), none.prod(), xp.sort(none[:, 1]), none[[]]


@case
def integers_of_any_size_compare(xp):
    a = xp.asarray([0, 255], xp.uint8)
    return a < 300, a > -1, a == 2**70, a > -(2**70)


@case
def scalars_are_immutable(xp):
    a = xp.arange(3.0)
    a[0], a[2] = a[2], a[0]
    start = time = a.sum()
    time += 0.5
    return a, start, time


@case
def sixty_doublings(xp):
    a = xp.ones(2)
    for _ in range(60):
        a = a + a
    return a


@case
def stencil_with_a_boundary(xp):
    u = xp.zeros((9, 14), xp.float32)
    u[0] = 1
    for _ in range(200):
        u[1:-1, 1:-1] = 0.25 * (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2])
        u[:, -1] = u[:, -2]
    return u


@case
def loop_with_a_changing_number_and_snapshots(xp):
    x, kept = xp.arange(50, dtype=xp.float32), []
    for step in range(200):
        x = x * 0.9 + step * 0.1
        if step % 71 == 0:
            kept.append(x)
    return *kept, x


@pytest.mark.parametrize("program", CASES)
def test_as_users_run_it(device, program):
    assert_like_numpy(program)


@pytest.mark.parametrize("program", CASES)
def test_compiled(compiled, program):
    assert_like_numpy(program)


def test_very_long_and_very_wide_graphs(device):
    a = ls.zeros(3, int)
    for step in range(100_000):
        a = a + (step & 3)
    assert a.tolist() == [150_000] * 3
    assert sum(ls.asarray([k, 1]) for k in range(2000)).tolist() == [1999 * 1000, 2000]


def test_long_float_sums_do_not_stall(compiled):
    ones = ls.ones(36_000_000, ls.float32)
    got = ones.sum(), ones.cumsum()[-1], ones.reshape(-1, 2).sum(axis=0)
    assert_same_bits(got, (np.float32(3.6e7), np.float32(3.6e7), np.float32([1.8e7, 1.8e7])))


@pytest.mark.parametrize(
    ("mistake", "error", "words"),
    [
        (lambda: ls.broadcast_to(ls.arange(3), (2, 3)).fill(1), ValueError, "read-only"),
        (lambda: ls.ones(2, ls.uint8) + 256, OverflowError, "256 does not fit uint8"),
        (lambda: ls.ones(2, int) + 2**70, OverflowError, "does not fit 64 bits"),
        (lambda: ls.zeros(0).max(), ValueError, "no elements"),
        (lambda: ls.arange(5)[ls.asarray([0, 5])].get(), IndexError, "index 5"),
        (lambda: ls.ones(3) + ls.ones(4), ValueError, r"lockstep.add: shapes \(3,\) and \(4,\)"),
        (lambda: ls.ones(3).sum(axis=1), np.exceptions.AxisError, "no axis 1"),
        (lambda: ls.ones(3, int).__iadd__(0.5), TypeError, "float64"),
        (lambda: ls.zeros(2, np.float16), TypeError, "no dtype.*float16"),
        (lambda: ls.asarray(["a"]), TypeError, "no dtype"),
        (lambda: ls.asarray([[1], [2, 3]]), ValueError, "inhomogeneous"),
        (lambda: bool(ls.ones(2)), ValueError, "not one number"),
        (lambda: ls.eval(ls.arange(2**44)), MemoryError, "memory"),
        (lambda: ls.float16, AttributeError, "lockstep.float16 is not in Lockstep"),
    ],
)
def test_errors_have_numpys_types_and_leave_the_device_usable(device, mistake, error, words):
    with pytest.raises(error, match=words):
        mistake()
    assert ls.arange(4).sum() == 6
