"""Results lie in memory as NumPy's do, so that the same reshapes are views. Their bits do not depend on it."""

import copy
import itertools
import pickle

import numpy as np
import pytest

import lockstep as ls
from support import assert_close, assert_same_bits, noise

LAYOUTS = {
    "transposed": ((4, 6), lambda xp, a: a.T),
    "transposed, with gaps and reversed": ((8, 6), lambda xp, a: a.T[::-1, ::2]),
    "with an axis of one element": ((4, 1, 6, 2), lambda xp, a: a.T),
    "long": ((3, 70), lambda xp, a: a.T),
    "broadcast": ((6,), lambda xp, a: xp.broadcast_to(a, (4, 6))),
    **{
        f"axes {order}": ((4, 2, 6), lambda xp, a, order=order: a.transpose(order))
        for order in itertools.permutations(range(3))
    },
}

RESULTS = [
    "a + 1", "-a", "xp.sin(a)", "a > 0", "a.astype('i1') > 1000", "a * a.astype('f4')", "a + a[0]", "a[..., :1] * a",
    "a + xp.ones(a.shape)", "xp.where(a > 0, a, 0)", "a.clip(0, 1)", "2 ** abs(a).astype(int)", "(a + 1j).imag",
    "xp.add(a, 1, order='F')", "xp.add(a, 1, order='C')", "xp.add(a, 1, order='A')",
    "xp.zeros_like(a)", "xp.full_like(a, a[0])", "xp.ones_like(a, shape=[2 * n - 1 for n in a.shape])",
    "xp.ones_like(a, order='A')", "xp.ones_like(a, order='C')", "xp.ones_like(a, order='F')",
    "xp.copy(a)", "a.copy()", "a.copy('K')", "a.copy('A')", "copy.copy(a)", "xp.array(a)", "xp.asfortranarray(a)",
    "xp.asarray(a, order='A')", "a.astype('f4')", "a.astype('f4', order='A')", "a.astype('f8', order='C')",
    "a.ravel()", "a.ravel('F')", "a.reshape(-1)", "a.reshape(2, -1, order='F')",
    "a.reshape(a.shape[::-1], order='F', copy=True)",
    "xp.roll(a, 1, 0)", "xp.pad(a, 1, constant_values=[(k, k) for k in range(a.ndim)])", "xp.pad(a, 1, 'maximum')",
    "xp.sort(a, 0)", "xp.diff(a)", "xp.gradient(a, axis=0)", "xp.nextafter(a, 0)", "xp.gcd(a.astype(int) + 0, 6)",
    "a.cumsum(0)", "a.sum(0)", "a.mean(1, keepdims=True)", "a.max(-1)", "a.argmax(0)", "(a > 0).sum((0, -1))",
    "xp.array([a, a])", "xp.vectorize(lambda x: x + 1)(a + 0)", "xp.select([a > 0], [a])", "xp.linalg.inv(a[..., :2, :2] / 8 + xp.eye(2)) if a.ndim == 2 else a",
]  # fmt: skip
FLATTENINGS = ["a.ravel('K')", "a.ravel('A')", "(a * 2).ravel('K')", "a.flatten('K')", "a.reshape(-1, order='A')"]


def strides_that_matter(a):
    return [stride for stride, extent in zip(a.strides, a.shape, strict=True) if extent > 1]


@pytest.mark.parametrize("expression", RESULTS + FLATTENINGS)
def test_results_lie_as_in_numpy(device, expression):
    for name, (shape, view) in LAYOUTS.items():
        theirs, ours = view(np, noise(shape)), view(ls, ls.asarray(noise(shape)))
        want, got = (eval(expression, {"xp": xp, "a": a, "copy": copy}) for xp, a in ((np, theirs), (ls, ours)))
        assert_close(got, want, 16, scale=4)
        assert strides_that_matter(got) == strides_that_matter(want), name
        assert ls.shares_memory(got, ours) == np.shares_memory(want, theirs), name
        if expression in RESULTS:
            assert_same_bits(got, eval(expression, {"xp": ls, "a": ours.copy(), "copy": copy}))


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_joined_arrays_lie_as_in_numpy(device, axis):
    host = np.asfortranarray(noise((3, 4)))
    for join in lambda xp, a: xp.stack([a, a], axis), lambda xp, a: xp.concatenate([a, a], axis % 2):
        want, got = join(np, host), join(ls, ls.asarray(host))
        assert_same_bits(got, want)
        assert got.strides == want.strides


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_the_order_survives_every_move(device, order):
    host = noise((2, 3, 4)).transpose(order)
    a = ls.asarray(host)
    other = "cpu" if device == "reference" else "reference"
    for moved in a, a.to_device(other), np.asarray(a), a.get(order="K"), pickle.loads(pickle.dumps(a)):
        assert_same_bits(moved, host)
        assert moved.strides == host.strides or (moved.flags.c_contiguous and not host.flags.forc)
    assert a.strides == a.to_device(other).strides == np.asarray(a).strides == host.strides
    assert a.base is None and (a + 1).flags.owndata
    assert a.get().flags.c_contiguous


def test_an_axis_of_one_element_has_the_stride_of_a_longer_one():
    for shape, order in itertools.product([(1, 3), (3, 1), (2, 1, 3), (1, 1)], "CF"):
        want = np.ones(shape, order=order)
        assert ls.ones(shape, order=order).strides == (want.copy() if want.flags.c_contiguous else want).strides


def test_a_raw_kernel_sees_the_layout_of_the_model(launching):
    source = 'extern "C" __global__ void twice(const double* x, double* y) { y[threadIdx.x] = 2 * x[threadIdx.x]; }'
    x = ls.asarray(np.asfortranarray(noise((2, 3)))) + 1
    y = ls.empty_like(x)
    ls.RawKernel(source, "twice")((1,), (6,), (x, y))
    assert_same_bits(y, 2 * x)


def heat(u, steps):
    for _ in range(steps):
        u[1:-1, 1:-1] += 0.1 * (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] - 4 * u[1:-1, 1:-1])
    return u


def waves(u, steps):
    for _ in range(steps):
        u = u + 0.1 * (ls.roll(u, 1, 0) + ls.roll(u, -1, 1) - 2 * u)
    return u


def pendulums(x, steps):
    v = ls.zeros_like(x)
    for _ in range(steps):
        v -= 0.01 * ls.sin(x)
        x = x + 0.01 * v
        v[x > 1] *= -1
    return x


def pendulums_in_both_orders(x, steps):
    v = ls.zeros(x.shape)
    for _ in range(steps):
        v -= 0.01 * ls.sin(x)
        x += 0.01 * v
    return x


def heat_with_a_coefficient_in_the_other_order(c, steps):
    u, rate = ls.ones(c.shape), 0.1 * ls.cos(c[1:-1, 1:-1])
    for _ in range(steps):
        u[1:-1, 1:-1] += rate * (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] - 3 * u[1:-1, 1:-1])
        u[0] = u[1]
    c[...] = u
    return c


def repeated(x, steps):
    pull = x * 0.5
    return ls.repeat(steps, lambda x: x + 0.01 * (ls.sin(x) - pull), x)


@pytest.mark.parametrize(
    "loop", [heat, waves, pendulums, pendulums_in_both_orders, heat_with_a_coefficient_in_the_other_order, repeated]
)
def test_a_time_loop_in_fortran_order_has_the_same_bits_and_launches(compiled, loop):
    def run(order):
        start = ls.eval(ls.asarray(noise((700, 700)), order=order))
        ls.reset_stats()
        result = ls.eval(loop(start, 48))
        return result, ls.stats().launches

    (in_c, launches_in_c), (in_fortran, launches) = run("C"), run("F")
    assert_same_bits(in_fortran, in_c)
    assert in_fortran.flags.f_contiguous
    assert launches <= launches_in_c + 3


@pytest.mark.parametrize("shape", [(301, 150), (1030, 257), (40, 7, 33), (3, 130, 150), (20, 9000)])
@pytest.mark.parametrize("dtype", [np.uint8, np.float32, np.complex128])
def test_large_transposed_arrays_are_read_whole(compiled, shape, dtype):
    def read(a, b):
        return a.copy(), a + b, a[::-2, 1:] * b[::2, 1:], a.sum(), (a * b).sum((-2, -1)), b.mT.copy(), a[abs(b) > 1]

    host, other = noise(shape, dtype), ls.asarray(noise(shape, dtype, 1))
    assert_same_bits(read(ls.asarray(np.asfortranarray(host)), other), read(ls.asarray(host), other))
    assert_same_bits(other.mT.copy(), other.get().mT)
