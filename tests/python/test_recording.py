"""The quick paths of the recorder and of the binding do what NumPy does, and record no more than they need."""

import operator
import re
import threading
import weakref

import numpy as np
import pytest

import lockstep as ls
from support import assert_same_bits

TYPES = ["float32", "float64", "int8", "uint16", "int64", "bool", "complex128"]
BINARY = ["add", "sub", "mul", "and_", "xor", "lt", "ge", "eq", "maximum", "minimum"]
IN_PLACE = ["iadd", "isub", "imul", "ior"]
NUMBERS = [0, 1, -3, 127, 128, 70_000, 2**40, True, 0.5, -0.0, float("inf"), 2j]
REFUSALS = (TypeError, ValueError, OverflowError, IndexError)


def random_key(rng, shape):
    """Basic subscripts, of which an integer is at times out of range."""
    key = []
    for extent in shape[: rng.integers(len(shape) + 1)]:
        if rng.random() < 0.15:
            key.append(None)
        ranges = [slice(None), slice(None), slice(1, None), slice(None, -1), slice(None, None, -1), slice(0, 1)]
        key.append(int(rng.integers(-extent, extent + 1)) if rng.random() < 0.4 else ranges[rng.integers(len(ranges))])
    return (*key, ...) if rng.random() < 0.2 else tuple(key)


def statement(xp, rng, arrays):
    """Runs one random statement, which depends on the generator's state alone, and returns its result if it has one."""

    def pick(items):
        return items[rng.integers(len(items))]

    def view():
        a = pick(arrays)
        a = a.T if rng.random() < 0.25 else a
        return a[random_key(rng, a.shape)] if rng.random() < 0.6 else a

    def operand():
        return pick(NUMBERS) if rng.random() < 0.3 else view()

    kind = rng.integers(5)
    if kind == 0:
        target, value = pick(arrays), operand()
        key = random_key(rng, target.shape)
        # NumPy converts other values with a warning or without a check.
        if getattr(value, "dtype", None) == target.dtype or (type(value) is int and 0 <= value < 128):
            target[key] = value.copy() if xp is np and hasattr(value, "dtype") else value
        return None
    if kind == 1:
        getattr(operator, pick(IN_PLACE))(pick(arrays)[1:] if rng.random() < 0.5 else pick(arrays), operand())
        return None
    if kind == 2:
        return xp.where(view() != 0, view(), pick([0, 1, pick(arrays)]))
    name, a, b = pick(BINARY), view(), operand()
    function = getattr(operator, name, None) or getattr(xp, name)
    return function(a, b) if kind == 3 else function(b, a)


def outcomes(xp, seed):
    rng = np.random.default_rng(seed)
    types = rng.choice(TYPES, 2)
    shapes = [(3, 3), (3, 3), (3,), (3, 1), (2, 3, 3), (3, 3)]
    hosts = [rng.integers(0, 4, shape).astype(types[k // 5]) for k, shape in enumerate(shapes)]
    arrays = [xp.array(each, order="F" if rng.random() < 0.3 else "C") for each in hosts]
    results = []
    for k in range(40):
        try:
            results.append(statement(xp, np.random.default_rng([seed, k]), arrays))
        except REFUSALS:
            results.append("refused")
    return results + arrays


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("seed", range(40))
def test_random_statements_agree_with_numpy(device, seed):
    for k, (ours, theirs) in enumerate(zip(outcomes(ls, seed), outcomes(np, seed), strict=True)):
        if theirs is None or isinstance(theirs, str):
            assert ours is theirs, k
            continue
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape), k
        assert (ours.flags.c_contiguous, ours.flags.f_contiguous) == (
            theirs.flags.c_contiguous,
            theirs.flags.f_contiguous,
        ), k
        np.testing.assert_array_equal(ours.get(), theirs, err_msg=f"statement {k}")


def test_cached_layouts_outlive_a_purge_of_the_table():
    host = np.arange(24.0).reshape(2, 3, 4)
    a, long = ls.asarray(host, device="cpu"), ls.zeros(70_000, device="cpu")
    for _ in range(2):
        np.testing.assert_array_equal(
            (a[1] * a[0, 2] + a.T[1].T[0, :, None]).get(), host[1] * host[0, 2] + host[0, :, 1:2]
        )
        for stop in range(70_000):
            long[:stop]


def test_a_mask_that_is_updated_in_place_selects_anew(device):
    a = ls.arange(6.0)
    mask = a > 3
    chosen = a[mask] * 2
    mask |= a < 1
    with pytest.raises(ValueError, match="shape"):
        a[mask] = chosen
    mask[0], mask[1] = False, True
    assert a[mask].tolist() == [1, 4, 5]


def test_a_new_object_has_nothing_of_one_that_was_dropped():
    a = ls.ones(3)
    total = a.sum()
    reference = weakref.ref(total)
    del total
    made = a + 1
    assert reference() is None
    assert weakref.getweakrefcount(made) == 0
    assert made[1:].base is made


def test_threads_that_come_and_go_each_record_on_their_own():
    results = []

    def count(start):
        x = ls.full(5, float(start), device="cpu")
        for _ in range(50):
            x[1:] += 1
        results.append(x.tolist())

    for start in range(4):
        thread = threading.Thread(target=count, args=(start,))
        thread.start()
        thread.join()
    assert results == [[start] + [start + 50] * 4 for start in range(4)]


@pytest.fixture
def graph_of(capfd):
    """Gives a function that reads an array, and returns the text of its graph once loops have been rolled."""
    before = ls.get_dump(), ls.get_always_compile()

    def read(result):
        ls.set_dump("ir")
        ls.set_always_compile(True)
        result.get()
        ls.set_dump("")
        return re.search(r"after roll-loops\n(.*?)\n}", capfd.readouterr().err, re.DOTALL)[1]

    with ls.Device("cpu"):
        yield read
    ls.set_dump(before[0])
    ls.set_always_compile(before[1])


def test_a_join_does_not_copy_scalars(graph_of):
    x = ls.asarray(np.arange(5.0))
    assert graph_of(ls.stack([x.sum(), x.max()])).count("= astype") <= 1


def test_copyto_broadcasts_and_refuses_as_numpy_does(device):
    a = ls.zeros((2, 3))
    ls.copyto(a, ls.arange(3.0)[None, None])
    assert a.tolist() == [[0, 1, 2]] * 2
    with pytest.raises(ValueError, match="shape"):
        ls.copyto(a, ls.zeros(2))


def test_a_host_constant_does_not_hide_a_loop(graph_of):
    x, pull = ls.asarray(np.ones((7, 3))), np.array([0, 0, -9.8])
    for _ in range(100):
        x = x * [1.0, 0.5, 0.25] + pull
    assert "= loop(" in graph_of(x)


def test_a_host_constant_that_changes_is_read_anew(device):
    x, addend, order = ls.zeros(3), np.zeros(3), [0, 1, 2]
    expected = np.zeros(3)
    for step in range(100):
        if step % 4 == 3:
            addend[step % 3] += step
            order.append(order.pop(0))
        x, expected = (x + addend)[order], (expected + addend)[order]
    np.testing.assert_array_equal(x.get(), expected)
    for _ in range(3):
        assert (ls.zeros((2, 2), int) + np.zeros((2, 1), int)).dtype == int
        assert (ls.zeros((2, 2), int) + np.zeros((2, 1))).dtype == float
        assert (ls.zeros(1) + np.zeros((1, 2))).shape == (1, 2)
        with pytest.raises(IndexError):
            x[[0, 3]]


def test_the_pool_can_free_host_constants(device):
    pool, x = ls.get_default_memory_pool(), ls.asarray(np.zeros(4))
    pool.free_all_blocks()
    before = pool.used_bytes()
    for _ in range(3):
        (x + [1.0, 2.0, 3.0, 5.0]).get()
    pool.free_all_blocks()
    assert pool.used_bytes() == before


def test_a_list_of_cells_is_checked_at_every_use_and_follows_its_writes(device):
    field, cells = ls.arange(10.0), ls.asarray(np.arange(-3, 37) % 10 - 5)
    for _ in range(40):
        assert_same_bits(field[cells], np.arange(10.0)[np.arange(-3, 37) % 10 - 5])
    assert_same_bits(field[::-1][:6][cells], np.arange(10.0)[::-1][:6][np.arange(-3, 37) % 10 - 5])
    cells[1] = 10
    ls.synchronize()
    for _ in range(40):
        with pytest.raises(IndexError, match="10"):
            ls.asnumpy(field[cells])
    cells[1] = 9
    ls.synchronize()
    assert float(field[cells][1]) == 9
