"""Views, joining, padding, grids and choosing, against NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, basic_indices

import lockstep as ls
from support import DTYPES, assert_like_numpy, assert_like_reference, assert_same_bits

CUBE = np.arange(60.0).reshape(3, 4, 5) ** 1.5

VIEWS = """
xp.moveaxis(a, (0, -1), (2, 0))
xp.rollaxis(a, 0, 3)
xp.rollaxis(a, 2, -2)
xp.swapaxes(a, 0, -1)
xp.matrix_transpose(a)
xp.expand_dims(a, (4, 0))
xp.squeeze(a[:1, :, 2:3])
xp.squeeze(a[:1, :, 2:3], 2)
xp.squeeze(a[1:2, 2:3, 3:4])
xp.flip(a)
xp.flip(a[:, ::2], (0, -1))
xp.flipud(a)
xp.fliplr(a)
xp.rot90(a)
xp.rot90(a, 2, (2, 0))
xp.rot90(a, -1, (1, 2))
xp.atleast_3d(a[0, 1])
xp.atleast_3d(a[0])
xp.atleast_2d(a[0, 1], a[1])[0]
xp.unstack(a, axis=1)[2]
xp.split(a, 2, 1)[1]
xp.split(a, [1, -1, 9], -1)[1]
xp.array_split(a, 3, 2)[2]
xp.hsplit(a[0, 0], [2])[1]
xp.vsplit(a, 3)[1]
xp.dsplit(a, [3])[0]
xp.lib.stride_tricks.as_strided(a[1], (2, 3), (80, -8))
xp.ascontiguousarray(a[1])
xp.asfortranarray(a.T)
a.view()
"""

COPIES = """
xp.concatenate([a, a[:, :1].astype('i4'), a[:, :0]], 1)
xp.concat((a, a[0]), axis=None)
xp.concatenate(a, dtype='f4')
xp.concatenate([a[0, 0], [1, 2]], out=xp.zeros(7, 'f4'))
xp.stack([a, -a], -2)
xp.stack([a[0, 0, 1], a[1, 1, 1]])
xp.vstack([a[0], a[1, 1]]), xp.hstack([a[0, 0], 3]), xp.hstack([a, a]), xp.dstack(a)
xp.column_stack([a[0, :, 0], a[1]])
xp.block([[a[0], a[1, :, :2]], [a[2, 0], 7, 8]])
xp.append(a, [1, 2]), xp.append(a, a[:1], 0)
xp.tile(a[0], (2, 1, 3)), xp.tile(a.T, 2), xp.tile(a, 0), xp.tile(a[0, 0, 1], ())
xp.repeat(a, 2), xp.repeat(a[::-1], 3, 1), a.repeat(0, 2), xp.repeat(a, [2, 0, 1], 0), xp.repeat(a[0, 0, 1], 2)
xp.resize(a.T, (7, 20)), xp.resize(a, 3), xp.resize(a[:0], 2)
xp.insert(a, 2, -1), xp.insert(a[0], -1, [1, 2, 3, 4], 1), xp.insert(a[0], [1], [[1], [2], [3], [4]], 1)
xp.insert(a, [3, 0, -2, 5], [1, 2, 3, 4], 2), xp.insert(a[0, 0], slice(1, 4), 0), xp.insert(a[0, 0], [], 0)
xp.delete(a, -1), xp.delete(a, [0, 0, -1], 2), xp.delete(a, slice(None, None, -2), 1), xp.delete(a, slice(1, 3), 1)
xp.delete(a, [True, False, True], 0), xp.delete(a, [], 0), xp.delete(a, slice(3, 1), 0)
xp.roll(a, 7), xp.roll(a, (1, -9), (0, 2)), xp.roll(a.T, (1, 1), 1), xp.roll(a, 2, (0, 1)), xp.roll(a[:0], 1, 0)
xp.pad(a[:0], 1, constant_values=3), xp.pad(a[0], (1, 2)), xp.pad(a[0], [[1], [2]], 'edge'), xp.pad(a, 0)
xp.pad(a[0], 2, lambda line, widths, axis, options: line[:widths[0]].fill(options['to']), to=5)
xp.diagonal(a), a.diagonal(1, 2, 0), xp.diagonal(a, -2, 1, 2), xp.diagonal(a, 9)
xp.diag(a[0], 1), xp.diag(a[0, 0], -2), xp.diagflat(a[0, :2, :2], 1)
xp.tril(a, 1), xp.triu(a, -1), xp.triu(a[0, 0]), xp.tril(a > 9)
xp.eye(3), xp.eye(2, 4, 1, 'i1'), xp.identity(2, bool), xp.tri(3, 4, -1), xp.eye(0)
xp.vander(a[0, 0]), xp.vander(xp.arange(3, dtype='i1'), 4, True), xp.vander(a[0, 0], 0)
xp.lib.stride_tricks.sliding_window_view(a, (2, 3), (0, 2)), xp.lib.stride_tricks.sliding_window_view(a[0, 0], 2)
xp.broadcast_arrays(a[:, :1], a[0], 1), xp.broadcast_shapes((2, 1), 3, ())
xp.meshgrid(a[0, 0], xp.arange(2), a[:, 0, 0]), xp.meshgrid(a[0, 0], [1, 2], indexing='ij', sparse=True)
xp.mgrid[0:3, -1:1:5j], xp.mgrid[1:7:2, :2], xp.mgrid[0:1:0.3], xp.mgrid[0:1:4j], xp.ogrid[0:1:0.3, 2:4]
xp.indices((2, 3)), xp.indices((2, 3), 'f4', True), xp.fromfunction(lambda i, j: i * 2 + j, (2, 3))
xp.r_[a[0, 0], 1, 2:5, 0:1:3j], xp.r_[a[0, 0].astype('f4'), 1.5], xp.r_['0,2', [1, 2], [3, 4]], xp.r_['1,2,0', [1], [2]]
xp.c_[a[0, :, 0], a[1]], a[xp.ix_([0, 2], [True, False, True, True], [4])]
xp.tril_indices(4, -1), xp.triu_indices(3, 1, 5), xp.triu_indices_from(a[0]), xp.tril_indices_from(a[0], 1)
xp.diag_indices(3, 3), xp.diag_indices_from(a[0, :, :4]), xp.mask_indices(3, xp.triu, 1)
xp.unravel_index([0, 17, 59], a.shape), xp.unravel_index(a.argmax(), a.shape, 'F')
xp.ravel_multi_index(([0, 2], [5, -1]), (3, 4), ('raise', 'wrap')), xp.ravel_multi_index([[9], [1]], (3, 4), 'clip', 'F')
xp.choose([0, 2, 1, 0, 1], [a, 1, a[0]]), xp.choose([-1, 5], [1, 2], mode='wrap'), xp.choose(a[0] > 9, a)
xp.select([a < 9, a < 99], [a, -1], 7), xp.select([a > 9], [a.astype('f4')])
xp.piecewise(a, [a < 9, a < 5], [lambda x: -x, 3, xp.sqrt]), xp.piecewise(a[0, 0], a[0, 0] > 2, [1])
xp.apply_along_axis(lambda v: v[:2, None] * v, 1, a), xp.apply_along_axis(xp.max, 0, a), xp.apply_over_axes(xp.max, a, [0, 2])
xp.vectorize(lambda x, y: x * y + 1)(a, 2), xp.vectorize(lambda x: x > 3, otypes='f')(a)
xp.asfortranarray(a).strides, xp.require(a.T, 'f4', ['C']).strides, xp.isfortran(a.T), xp.asarray_chkfinite(a)
"""

WRITES = """
xp.fill_diagonal(a[0], [1, 2, 3])
xp.fill_diagonal(a.reshape(20, 3), [1, 2], wrap=True)
xp.fill_diagonal(a[:, :3, 1:4], -1)
xp.copyto(a, a[0], where=a > 50)
xp.copyto(a[1], 2)
xp.copyto(a[1:], a[:-1])
xp.putmask(a, a > 50, [1, 2, 3, 4, 5, 6, 7])
xp.putmask(a[1], a[0] > 9, 0)
"""

MISTAKES = """
xp.concatenate([a, a[0]])
xp.concatenate([a, a[:, 1:]])
xp.concatenate([])
xp.concatenate([a, a], 3)
xp.concatenate([a], dtype=int)
xp.stack([a, a.T])
xp.squeeze(a, 0)
xp.expand_dims(a, 4)
xp.moveaxis(a, (0, 1), 2)
xp.flip(a, (1, 1))
xp.split(a, 2)
xp.array_split(a, 0)
xp.repeat(a, -1)
xp.tile(a, -1)
xp.roll(a, (1, 2, 3), (0, 1))
xp.pad(a, -1)
xp.pad(a, 1.5)
xp.pad(a, 1, 'edge', constant_values=1)
xp.pad(a[:0], 1, 'wrap')
xp.diag(a)
xp.fill_diagonal(a, 0)
xp.insert(a, 4, 0, 0)
xp.delete(a, 3, 0)
xp.block([a, [a]])
xp.eye(-1)
xp.geomspace(0, 1)
xp.copyto(a.astype(int), a)
xp.lib.stride_tricks.sliding_window_view(a, 4, 0)
xp.lib.stride_tricks.sliding_window_view(a, 2, 0).fill(0)
xp.unravel_index([60], a.shape)[0].tolist()
xp.ravel_multi_index([[3], [0]], (3, 4)).tolist()
xp.choose([2], [a, a]).tolist()
xp.select([a], [a])
xp.asarray_chkfinite([np.nan])
"""


def each_line(text):
    lines = text.strip().splitlines()
    return pytest.mark.parametrize("call", [eval(f"lambda xp, a: ({line})") for line in lines], ids=lines)


@each_line(VIEWS)
def test_a_view_aliases_as_numpys_does(device, call):
    def write_through(xp, a):
        view = call(xp, a)
        view[...] = -xp.arange(view.size).reshape(view.shape)
        a += 1
        return a, view

    assert_like_numpy(write_through, CUBE)


@each_line(COPIES)
def test_results_equal_numpys(device, call):
    assert_like_numpy(call, CUBE)


@each_line(WRITES)
def test_writes_equal_numpys(device, call):
    assert_like_numpy(lambda xp, a: call(xp, a) or a, CUBE)


@each_line(MISTAKES)
def test_a_mistake_raises_numpys_type(call):
    with pytest.raises((ValueError, TypeError, IndexError)) as numpys:
        call(np, CUBE.copy())
    with pytest.raises(numpys.type):
        call(ls, ls.asarray(CUBE))


@pytest.mark.parametrize(
    "call", ["roll(a, 0)", "tile(a, 1)", "repeat(a, 1)", "pad(a, 0)", "concatenate([a])", "resize(a, 4)"]
)
def test_a_copy_never_aliases(call):
    a = ls.arange(4)
    eval(f"ls.{call}")[...] = 9
    assert a.tolist() == [0, 1, 2, 3]


def test_spaced_numbers(device):
    def spaced(xp):
        ends = xp.asarray([1.0, 3.0])
        return (
            *(xp.logspace(-2, 3, 7, base=base) for base in (10, 2.0, ends)),
            xp.geomspace(-3, -1000, 6),
            xp.geomspace(1j, -8, 4, endpoint=False),
            xp.geomspace(ends, 50, 3, axis=1),
        )

    assert_like_numpy(spaced, ulps=8)
    assert ls.geomspace(0.3, 700, 5)[::4].tolist() == [0.3, 700]


def test_strides_cannot_leave_the_storage():
    with pytest.raises(ValueError, match="leaves the 6 elements"):
        ls.lib.stride_tricks.as_strided(ls.arange(6)[2:], (3,), (16,))


@given(basic_indices(CUBE.shape), basic_indices(CUBE.shape))
def test_shared_memory_is_found_exactly(first, second):
    a = ls.asarray(CUBE)
    for name in ("shares_memory", "may_share_memory"):
        assert getattr(ls, name)(a[first], a[second]) == getattr(np, name)(CUBE[first], CUBE[second])


PAD_OPTIONS = {
    "constant": "constant_values", "edge": None, "wrap": None, "reflect": "reflect_type", "symmetric": "reflect_type",
    "linear_ramp": "end_values", "minimum": "stat_length", "maximum": "stat_length", "mean": "stat_length",
    "median": "stat_length",
}  # fmt: skip


@pytest.mark.parametrize("mode", PAD_OPTIONS)
@given(st.data(), array_shapes(max_dims=3, max_side=4), st.sampled_from(["i2", "f4", "f8"]))
def test_pad(device, mode, data, shape, dtype):
    def pairs(low, high):
        return st.tuples(*[st.tuples(st.integers(low, high), st.integers(low, high))] * len(shape))

    widths, name = data.draw(pairs(0, 9)), PAD_OPTIONS[mode]
    choices = st.sampled_from(["even", "odd"]) if name == "reflect_type" else pairs(1, 5)
    options = {name: data.draw(choices)} if name and data.draw(st.booleans()) else {}
    a = (np.arange(np.prod(shape)) ** 2 % 23).astype(dtype).reshape(shape)
    ulps = 4 if mode in ("mean", "linear_ramp") else None
    assert_like_numpy(lambda xp, x: xp.pad(xp.flip(x), widths, mode, **options), a, ulps=ulps, scale=23)


@pytest.mark.parametrize("source", DTYPES, ids=str)
def test_reinterpret_keeps_the_bytes(device, source):
    a = (np.arange(96).reshape(2, 48) * 7 % 100).astype(source)
    assert_same_bits([ls.reinterpret(a, target) for target in DTYPES[1:]], [a.view(target) for target in DTYPES[1:]])


def diffuse(u, steps, shift=1):
    for _ in range(steps):
        u = u + 0.1 * (
            ls.roll(u, shift, 0) + ls.roll(u, -shift, 0) + ls.roll(u, shift, 1) + ls.roll(u, -shift, 1) - 4 * u
        )
    return u


def field(rows, columns):
    return ls.asarray(np.random.default_rng(1).random((rows, columns), np.float32))


def test_compiled_rolls_and_borders_have_the_reference_bits(compiled):
    def smooth():
        u = diffuse(field(37, 203), 40)
        for mode in ("constant", "reflect", "wrap"):
            wide = ls.pad(u, 1, mode)
            u = (wide[2:, 1:-1] + wide[:-2, 1:-1] + wide[1:-1, 2:] + wide[1:-1, :-2]) / 4
        return u, ls.roll(u * 1j, (3, -70), (0, 1)), ls.stack([u, -u], -1)

    assert_like_reference(smooth)


def test_a_step_of_rolls_is_one_kernel_for_every_shift_and_size(compiled):
    diffuse(field(64, 256), 1).get()
    u = field(96, 512)
    before = ls.stats()
    diffuse(u, 1, shift=5).get()
    after = ls.stats()
    assert (after.launches - before.launches, after.kernels_loaded - before.kernels_loaded) == (1, 0)
