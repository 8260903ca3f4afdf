"""Indexing to read and to write, against NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import lockstep as ls
from support import assert_like_numpy, assert_same_bits

SHAPES = arrays.array_shapes(min_dims=1, max_dims=4, max_side=4)


def numbered(shape):
    return np.arange(np.prod(shape), dtype=np.float32).reshape(shape)


@st.composite
def mixed_keys(draw, shape):
    """Slices, integers, lists, arrays of integers and at most one mask."""
    length, key, axis = draw(st.integers(0, 3)), [], 0
    while axis < len(shape) and (not key or draw(st.booleans()) or draw(st.booleans())):
        position = st.integers(-shape[axis], shape[axis] - 1)
        positions = st.lists(position, min_size=length, max_size=length)
        columns = positions.map(lambda each: np.array(each, np.int32)[:, None])
        key.append(draw(st.slices(shape[axis]) | position | positions | columns | st.none()))
        axis += key[-1] is not None
    if axis < len(shape) and not any(isinstance(each, list | np.ndarray) for each in key):
        key.append(draw(arrays.arrays(bool, shape[axis : axis + draw(st.integers(1, 2))])))
    return tuple(key)


def on(xp, key):
    return tuple(xp.asarray(each) if isinstance(each, np.ndarray) else each for each in key)


@given(data=st.data(), shape=SHAPES)
def test_views_alias(device, data, shape):
    key = data.draw(arrays.basic_indices(shape, allow_newaxis=True))

    def program(xp, a):
        part = a[key]
        a += 100
        seen = +part
        part *= 2
        a[key] -= 1
        return a, part, seen

    assert_like_numpy(program, numbered(shape))


@given(data=st.data(), shape=SHAPES, on_host=st.booleans())
def test_arrays_as_subscripts(device, data, shape, on_host):
    key = data.draw(mixed_keys(shape))

    def program(xp, a):
        subscripts = key if on_host else on(xp, key)
        read, filled, updated = +a[subscripts], a.copy(), a.copy()
        filled[subscripts] = -1
        updated[subscripts] += 0.5
        a[subscripts] = xp.arange(read.size).reshape(read.shape)
        return read, filled, updated, a

    assert_like_numpy(program, numbered(shape))


@given(data=st.data(), size=st.integers(1, 12))
def test_overlapping_slices(device, data, size):
    length = data.draw(st.integers(0, size))
    first, second = (data.draw(st.integers(0, size - length)) for _ in range(2))
    step = data.draw(st.sampled_from([1, -1]))

    def program(xp, a, b):
        a[first : first + length] = a[second : second + length][::step]
        b[first : first + length] += b[second : second + length][::step]
        return a, b

    assert_like_numpy(program, numbered(size), numbered(size))


@pytest.mark.parametrize("key", [3, (0, -5), [0, 3], (slice(None), np.array([-5])), (0, 0, 0), 1.0, [0.5], "a", 2**70])
def test_what_the_host_can_check_fails_at_the_call(device, key):
    a = ls.zeros((3, 4))
    with pytest.raises(IndexError):
        a[key]
    with pytest.raises(IndexError):
        a[key] = 1


def test_a_faulting_write_changes_nothing_and_raises_once(device):
    a = ls.zeros(3)
    a[ls.asarray([0, 3])] = 1
    with pytest.raises(IndexError, match="index 3"):
        ls.synchronize()
    assert_same_bits(a, np.zeros(3))


def test_take_put_and_flat(device):
    def program(xp, a):
        order = xp.asarray([[2, 0], [1, 1]])
        read = a.take([5, 0]), xp.take(a, order, 1), a.take([7, -9], mode="wrap"), xp.take_along_axis(a, order, 1)
        flat = a.T.flat[1:4], a.T.flat[4], xp.asarray(list(a.T.flat))
        a.put([0, 9], [7], mode="clip")
        xp.put_along_axis(a, order[:, :1], -1, 1)
        a.T.flat[::2] = [8, 9]
        return *read, *flat, a

    assert_like_numpy(program, numbered((2, 3)))
    with pytest.raises(IndexError, match="lockstep.take: index 6"):
        ls.take(ls.zeros(6), [6])


def test_a_scalar_cannot_be_changed(device):
    number = ls.arange(3.0).sum()
    with pytest.raises(TypeError, match="immutable"):
        number[...] = 1
    for alias in (number.reshape(1), number[None], ls.asarray(number)):
        alias[...] = 9
    assert number == 3 and {number: 1}[3.0] == 1
    cell = same = ls.zeros(())
    cell += 2
    assert same == 2


def test_more_than_2_to_the_32_elements(compiled):
    if compiled.mem_info[0] < 40 * 2**30:
        pytest.skip("needs 40 GiB of free memory")
    count = 2**32 + 10
    a = ls.eval(ls.ones(count, ls.uint8))
    a[count - 3] = 9
    a[ls.asarray([2**32])] = 5
    assert (a.argmax(), a.sum(), a[::-1].argmax()) == (count - 3, count + 12, 2)
    assert a[ls.asarray([2**32, 0, -3])].tolist() == [5, 1, 9] and a.reshape(2, -1)[1, -3] == 9
    del a
    ls.get_default_memory_pool().free_all_blocks()


def test_a_lazy_integer_gives_a_view_as_any_integer_does(device):
    def program(xp, a):
        k = a[:, 0].argmax()
        row, column, copied = a[k], a[..., k], a[xp.asarray(k)]
        a[k][1] = -1
        for i in xp.arange(2):
            line = a[i, 1:]
            line += 100
        a[k] *= 2
        return a, row, column, copied, a[k, k], a[k, [0, 1]]

    assert_like_numpy(program, numbered((3, 4)))


def test_a_lazy_integer_is_not_waited_for_where_no_view_is_made(device):
    a = ls.arange(12.0).reshape(3, 4)
    k = a[:, 0].argmax()
    ls.reset_stats()
    results = a[k, k], a[k, ls.arange(2)], a[ls.asarray(k)]
    _, total = ls.repeat(3, lambda i, total: (i + 1, total + a[i + 0]), (0, ls.zeros(4)))
    assert ls.stats().bytes_to_host == 0
    assert [each.tolist() for each in results] == [10, [8, 9], [8, 9, 10, 11]]
    assert total.tolist() == [12, 15, 18, 21]


def test_a_range_that_does_not_fit_is_refused(device):
    with pytest.raises(OverflowError):
        ls.zeros(2, ls.uint8)[:] = range(255, 257)
