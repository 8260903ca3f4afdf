"""The Python that a kernel may use, against Python itself."""

import cmath
import collections
import itertools
import math
import os
import runpy

import numpy as np
import pytest

import lockstep as ls
import random_functions
from lockstep import cuda
from support import assert_close, assert_same_bits, noise

pytestmark = pytest.mark.usefixtures("launching")

Point = collections.namedtuple("Point", "x y")
OFFSETS = ((0, 1), (1, 0), (-1, -1))
WEIGHTS = np.array([[1, 2], [3, 4]], np.int16)


def assert_like_python(function, *arrays, ulps=None):
    """One thread leaves in its arguments what the plain function leaves in NumPy arrays."""
    got = [ls.array(each) for each in arrays]
    cuda.jit(function)[1, 1](*got)
    function(*arrays)
    assert_same_bits(got, arrays) if ulps is None else assert_close(got, arrays, ulps)


def test_random_functions(tmp_path):
    """LOCKSTEP_TEST_SEED chooses others."""
    path, count, inputs = tmp_path / "functions.py", 30, 64
    path.write_text(random_functions.module(int(os.environ.get("LOCKSTEP_TEST_SEED", "0")), count))
    module = runpy.run_path(str(path))
    rng = np.random.default_rng(0)
    arguments = [*rng.integers(-60, 60, (2, inputs)), rng.normal(0, 10, inputs), rng.integers(-20, 20, inputs) / 4]
    wholes, floats = ls.empty((count, inputs), int), ls.empty((count, inputs))
    module["run_all"][1, inputs](*map(cuda.to_device, arguments), wholes, floats)

    compared = 0
    for function, *results in zip(module["FUNCTIONS"], wholes.tolist(), floats.tolist(), strict=True):
        for whole, real, *given in zip(*results, *(each.tolist() for each in arguments), strict=True):
            try:
                want = function.py_func(*given)
            except ZeroDivisionError:
                continue
            assert (whole, real.hex()) == (want[0], want[1].hex()), f"{function} of {given} in {path}"
            compared += 1
    assert compared > count * inputs / 2


def test_indices_views_and_tuples():
    scale = 3

    def work(a, b, out):
        rows, columns = a.shape
        out[0], out[1] = a[-1, -2] + a[1][2], a.T[3, 1] * scale
        out[2] = a.size + a.ndim + len(a) + a[1:, ::-2].shape[1] + a.strides[0] + a[9:].size
        for k, (down, across) in enumerate(zip((0, 1, 2), a[::-1, 1])):
            out[3] += down * across - k
        for down, across in OFFSETS:
            out[4] += a[rows // 2 + down, columns // 2 + across] * WEIGHTS[down, across]
        row = a[2] if out[0] > 0 else a[0]
        row[1:-1][0] = 7
        b[0, :], b[1, :2] = 5, (8, 9)
        b[2] = a[1]
        b[2, 1:] = b[2, :-1]
        b[3, :-1] = b[3, 1:]
        b[4:] = a[:1]
        first, _, third = a[1:4, 0]
        out[5] = first - third + sum(a[0]) + max(a[1]) * min(a[:, 2]) + sum(a.shape, ord("a"))

    assert_like_python(work, noise((5, 4)), noise((5, 4), seed=1), np.zeros(6))


def test_a_variable_takes_the_type_that_holds_all_its_values():
    def work(x, out):
        total = 0
        for i in range(len(x)):
            if i > 0:
                total += x[i] - last  # noqa: F821
            last = x[i] / 2  # noqa: F841
        out[0] = total
        out[3], out[4], out[5] = float("-inf"), np.finfo(x.dtype).eps, np.iinfo(np.int8).min
        total = 2**60 + 1
        out[1] = total % 10
        for each in x:
            if each > 100:
                break
        else:
            out[2] = each

    assert_like_python(work, noise(6), np.zeros(6))


def test_device_functions():
    @cuda.jit(device=True)
    def twice(f, x, shift=None):
        return f(f(x)) if shift is None else f(x) + shift

    @cuda.jit("float32(float32)", device=True)
    def third(x):
        return x / 3

    @cuda.jit(device=True)
    def ends(a):
        a[1] = -1
        return a[0], a[-1]

    @cuda.jit
    def work(out, point):
        own = cuda.local.array(3, "int32")
        own[0], own[2] = point.x, point.y
        out[0], out[1] = ends(own)
        out[2], out[3], out[4] = own[1], twice(third, 1), twice(x=-4, f=abs, shift=0.5)

    out = ls.zeros(5)
    work[1, 1](out, Point(5, 6.9))
    assert out.tolist() == [5, 6, -1, float(np.float32(float(np.float32(1 / 3)) / 3)), 4.5]


def test_math_functions():
    def work(x, z, out, complexes):
        for i in range(len(x)):
            v, w, row = x[i], z[i], out[i]
            row[:5] = math.sin(v), math.exp(v), math.log(abs(v)), math.atan2(v, 2), abs(v) ** 1.7
            row[5:10] = math.erf(v), math.hypot(v, 3), math.degrees(v), math.log(v * v, 3), np.tanh(v)
            row[10:15] = v**-3, math.gamma(v * 9), math.gamma(i + 1), math.lgamma(v * 9 - 90), math.lgamma(v + 30)
            row[15:20] = abs(w), cmath.phase(w), np.maximum(v, 0), round(v, 2), 2**-2 + 2**70 // (2**64 - 1)
            complexes[i, :5] = cmath.exp(w), cmath.sqrt(w), 1 / w, w**3, w.conjugate()
            complexes[i, 5:] = cmath.sin(w), cmath.cos(w), cmath.tan(w), w**w, cmath.rect(v, 2)

    assert_like_python(work, noise(50), noise(50, complex), np.zeros((50, 20)), np.zeros((50, 10), complex), ulps=32)


def test_exact_functions_at_the_edges():
    def work(x, out):
        for i in range(len(x)):
            v = x[i]
            out[i, :2], out[i, 2:4] = math.frexp(v), math.modf(v)
            out[i, 4:] = math.ldexp(v, -1030), math.nextafter(v, 1), math.isfinite(v), math.ldexp(v / 2.0**90, 80)

    edges = [0.0, -0.0, 5e-324, -3e-310, 1, -2.75, 1e308, 1 / 3, math.inf, -math.inf, math.nan]
    assert_like_python(work, np.array(edges), np.zeros((len(edges), 8)))


def test_an_integer_has_no_negative_zero():
    def work(x):
        x[0] = int(x[0])

    assert_like_python(work, np.array([-0.5]))


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_a_complex_product_is_not_fused(dtype):
    @cuda.jit
    def multiply(a, b, out):
        i = cuda.grid(1)
        out[i] = a[i] * b[i]

    (a, b), out = noise((2, 256), dtype), ls.empty(256, dtype)
    multiply[1, 256](ls.asarray(a), ls.asarray(b), out)
    assert_same_bits((out.real, out.imag), (a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real))


def test_what_python_would_refuse_follows_numpy():
    @cuda.jit
    def work(n, x, out):
        zero, lowest = n[0], n[1]
        out[:6] = 7 // zero, 7 % zero, lowest // (zero - 1), lowest - 1, 1 << (zero + 64), 2 ** (zero - 1)
        out[6:] = int(x[0]), int(x[1]), np.uint8(zero + 300), np.int8(x[2]), np.uint64(lowest) > zero - 1, 1 / zero > 9

    out = ls.zeros(12, int)
    work[1, 1](ls.array([0, -(2**63)]), ls.array([np.nan, 1e30, -200.5]), out)
    assert out.tolist() == [0, 0, -(2**63), 2**63 - 1, 0, 0, 0, 2**63 - 1, 44, -128, 1, 1]


def test_types_are_promoted_as_in_numba():
    @cuda.jit
    def work(f, i, u, out):
        out[:6] = f * f, f * 2, f * 2.0, f**2, f * np.int16(3) * np.uint16(7), math.sqrt(f)
        out[6:] = i * i, u - np.uint8(4), u - 4, i / 7, -u, ~(i > 0)

    f, out = np.float32(0.1), ls.zeros(12)
    work[1, 1](f, np.int32(2**30), np.uint8(3), out)
    floats = [f * f, float(f) * 2, float(f) * 2, f * f, float(f * np.float32(3)) * 7, np.sqrt(f)]
    assert out.tolist() == [*map(float, floats), 2.0**60, 2.0**64, -1, 2**30 / 7, 253, 0]


def test_atomics():
    @cuda.jit
    def work(n, x, u):
        i = cuda.grid(1)
        cuda.atomic.sub(n, (0, 0), i)
        cuda.atomic.max(n, (0, 1), i)
        cuda.atomic.min(n, (0, -1), -i)
        cuda.atomic.or_(n[1], 0, 1 << i % 5)
        cuda.atomic.xor(n[1], 1, i + 1)
        if cuda.atomic.compare_and_swap(n[2], 0, 9) == 0:
            cuda.atomic.add(n[1], 2, 1)
        cuda.atomic.exch(n, (2, 1), 4)
        cuda.atomic.and_(n, (2, 2), ~(1 << i % 3))
        cuda.atomic.add(x, 0, 0.5)
        cuda.atomic.nanmax(x, 1, i if i % 2 == 0 else math.nan)
        cuda.atomic.inc(u, 0, 9)
        cuda.atomic.dec(u, 1, 9)

    n, x, u = ls.zeros((3, 3), np.int32), ls.zeros(2, np.float32), ls.zeros(2, np.uint32)
    n[2, 2] = 15
    work[8, 32](n, x, u)
    assert n.tolist() == [[-32640, 255, -255], [31, 256, 1], [9, 4, 8]]
    assert (x.tolist(), u.tolist()) == ([128, 254], [6, 4])


def test_nan_in_extremes_is_numbas():
    @cuda.jit
    def work(nan, out, cells):
        out[:] = max(nan, 1.0), min(nan, np.float32(1)), max(1.0, nan), max(nan, 1), min(nan, 1.0, 2.0), max(1, nan)
        for each in (nan, 4.0, nan):
            cuda.atomic.max(cells, 0, each), cuda.atomic.min(cells, 1, -each)
            cuda.atomic.max(cells, 2, each), cuda.atomic.nanmin(cells, 3, each)

    out, cells = ls.zeros(6), ls.array([0, 0, math.nan, math.nan])
    work[1, 1](math.nan, out, cells)
    assert_same_bits((out, cells), (np.array([1, 1, 1, math.nan, math.nan, 1]), np.array([4, -4, math.nan, 4])))


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_cmath_has_the_bits_of_the_array_functions(dtype):
    @cuda.jit
    def work(z, out):
        for i, w in enumerate(z):
            out[:5, i] = cmath.exp(w), cmath.log(w), cmath.sqrt(w), cmath.sin(w), cmath.cos(w)
            out[5:, i] = cmath.tan(w), cmath.sinh(w), cmath.cosh(w), cmath.tanh(w)

    limits = np.finfo(dtype)
    sizes = [
        0,
        limits.smallest_subnormal,
        1e-9,
        0.7,
        1,
        2.5,
        15,
        30,
        np.log(limits.max) + 0.2,
        limits.max,
        np.inf,
        np.nan,
    ]
    parts = [sign * float(each) for each in sizes for sign in (1, -1)]
    z = ls.asarray(np.array([*itertools.starmap(complex, itertools.product(parts, parts)), *noise(200, dtype)], dtype))
    out = ls.empty((9, len(z)), dtype)
    work[1, 1](z, out)
    functions = ls.exp, ls.log, ls.sqrt, ls.sin, ls.cos, ls.tan, ls.sinh, ls.cosh, ls.tanh
    assert_same_bits(list(out), [each(z) for each in functions])


def test_powers_and_polar_forms_at_infinity():
    def work(x, out):
        zero, big = x[0], x[1]
        out[:4] = cmath.rect(big, zero), cmath.rect(-big, zero), cmath.rect(zero, big), cmath.rect(big - big, zero)
        out[4:] = math.pow(-big, 0.5), float(-big) ** 0.5, float(-zero) ** 0.5

    with np.errstate(invalid="ignore"):
        assert_like_python(work, np.array([0, np.inf]), np.zeros(7, complex))


@pytest.mark.parametrize("shape", [(12,), (4, 4), (3, 4, 3)])
def test_a_slice_is_assigned_as_if_from_a_copy(shape):
    @cuda.jit
    def assign(target, source):
        target[:] = source

    rng = np.random.default_rng(0)

    def random_view(extents):
        axes = rng.permutation(len(shape))
        steps = [
            rng.choice([step for step in (1, -1, 1, -1, 2, -3) if abs(step) * (n - 1) < shape[axis]])
            for n, axis in zip(extents, axes)
        ]
        firsts = [rng.integers(shape[axis] - abs(step) * (n - 1)) for n, axis, step in zip(extents, axes, steps)]
        forward = tuple(
            slice(first, first + abs(step) * (n - 1) + 1, abs(step)) for first, n, step in zip(firsts, extents, steps)
        )
        return lambda a: a.transpose(axes.tolist())[forward][
            tuple(slice(None, None, int(np.sign(each))) for each in steps)
        ]

    for _ in range(150):
        extents = rng.integers(1, min(shape) + 1, len(shape)) if rng.random() < 0.5 else [min(shape)] * len(shape)
        target, source, host = random_view(extents), random_view(extents), np.arange(math.prod(shape)).reshape(shape)
        a = ls.array(host)
        assign[1, 1](target(a), source(a))
        target(host)[...] = source(host).copy()
        assert_same_bits(a, host)
    if a.ndim > 1:
        with pytest.raises(RuntimeError, match="assigned from memory that it overlaps"):
            assign[1, 1](a, ls.broadcast_to(a[0], shape))
            cuda.synchronize()


def test_slices_of_a_local_array_may_overlap():
    @cuda.jit
    def work(out):
        own = cuda.local.array(5, np.int64)
        own[:] = 0, 1, 2, 3, 4
        own[1:] = own[:0:-1]
        out[:] = own

    out = ls.zeros(5, int)
    work[1, 1](out)
    assert out.tolist() == [0, 4, 3, 2, 1]


def test_debug_makes_a_zero_divisor_an_error():
    def work(x):
        x[0] = 1 / x[1]

    x = ls.zeros(2)
    cuda.jit(work, debug=False)[1, 1](x)
    assert x[0] == math.inf
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        cuda.jit(work, debug=True)[1, 1](x)
        cuda.synchronize()


def test_shuffles_votes_and_bits():
    @cuda.jit
    def work(out):
        i, everyone = cuda.threadIdx.x, 0xFFFFFFFF
        row = out[:, i]
        row[:3] = (
            cuda.shfl_sync(everyone, i, 3),
            cuda.shfl_up_sync(-1, i / 2, 2) * 2,
            cuda.shfl_xor_sync(everyone, i, 5),
        )
        row[3:6] = cuda.all_sync(everyone, i < 40), cuda.any_sync(everyone, i == 40), cuda.eq_sync(everyone, i > 50)
        row[6:8] = cuda.ballot_sync(everyone, i % 4 == 0) & cuda.lanemask_lt(), cuda.match_any_sync(everyone, i // 8)
        row[8:11] = cuda.syncthreads_count(i > 9), cuda.syncthreads_and(i), cuda.syncthreads_or(i)
        row[11:15] = cuda.popc(i), cuda.clz(np.int32(i)), cuda.ffs(i), cuda.brev(np.uint32(i))
        cuda.syncwarp()
        if cuda.laneid < 4:
            row[15] = cuda.shfl_down_sync(0xF, i, i % 2 == 0)

    def want(i):
        lane, first = i % 32, i // 32 * 32
        yield from (first + 3, i - 2 * (lane >= 2), i ^ 5, first == 0, first == 32, first == 0)
        yield from (0x11111111 % 2**lane, 0xFF << lane // 8 * 8, 54, 0, 1)
        yield from (i.bit_count(), 32 - i.bit_length(), (i & -i).bit_length(), int(f"{i:032b}"[::-1], 2))
        yield (i | 1) * (lane < 4)

    out = ls.zeros((16, 64), int)
    work[1, 64](out)
    assert out.T.tolist() == [list(want(i)) for i in range(64)]


def test_print_reaches_sys_stdout_with_pythons_text(capsys):
    def work(x, n):
        for each in x:
            print("x =", each, n[0] > 0, (n[0], 2), sep="|")
            print(f'{{"{each:8.3f}"}} {n[0]:+05d} {n[0]:x} 100% é\\', end="??/\n")
        print(complex(x[0], -2.5), None)

    x = [1.0, 0.1, -1e-7, 1e16, 123456789.125, math.inf, math.nan]
    work(x, [255])
    want = capsys.readouterr().out
    cuda.jit(work)[1, 1](ls.array(x), ls.array([255]))
    assert capsys.readouterr().out == want


def test_a_failed_assertion_names_its_line():
    @cuda.jit
    def work(x):
        i = cuda.grid(1)
        assert x[i] < 40, f"x[{i}] is too large"

    with pytest.raises(RuntimeError, match=rf"language.py:{work.py_func.__code__.co_firstlineno + 3}.*x\[40\] is too"):
        work[1, 64](ls.arange(64) % 41)
        cuda.synchronize()
    work[1, 64](ls.arange(64) % 40)
    cuda.synchronize()


def test_enumerate_has_a_start_and_none_stands_on_either_side():
    def numbered(a, out):
        for i, x in enumerate(a, 1):
            out[i] = x
        for i, x in enumerate(a, start=-3):
            out[i] += x if None is not x else 0

    assert_like_python(numbered, np.arange(1.0, 4), np.zeros(8))
