"""Whole programs in Numba's style, against NumPy."""

import math
import runpy
from pathlib import Path

import numpy as np
import pytest

import lockstep as ls
from lockstep import cuda
from lockstep.cuda import random
from support import assert_close, assert_same_bits, noise

pytestmark = pytest.mark.usefixtures("launching")

TILE = 16


def test_laplace_runs_as_written(capsys):
    runpy.run_path(str(Path(__file__).parent / "programs/laplace.py"))
    assert capsys.readouterr().out == "4.0 4.0 0.0\n"


def test_vector_add():
    @cuda.jit
    def add(x, y, out):
        for i in range(cuda.grid(1), out.size, cuda.gridsize(1)):
            out[i] = x[i] + y[i]

    x, y = noise((2, 10_000), np.float32)
    out = cuda.device_array_like(x)
    add[4, 64](cuda.to_device(x), cuda.to_device(y), out)
    assert_same_bits(out.copy_to_host(), x + y)


def test_mandelbrot():
    @cuda.jit(device=True)
    def escape_time(c, limit=30):
        z = 0j
        for iteration in range(limit):
            z = z * z + c
            if z.real**2 + z.imag**2 >= 4:
                return iteration
        return 255

    @cuda.jit
    def mandelbrot(image, corner, pixel):
        column, row = cuda.grid(2)
        height, width = image.shape
        if row < height and column < width:
            image[row, column] = escape_time(corner + complex(column * pixel, row * pixel))

    image = cuda.device_array((40, 60), np.uint8)
    mandelbrot[(4, 3), (16, 16)](image, -2 - 1j, 0.05)

    cy, cx = np.mgrid[:40, :60] * 0.05 + np.reshape([-1, -2], (2, 1, 1))
    x, y, want = 0 * cx, 0 * cy, np.full(cx.shape, 255, np.uint8)
    with np.errstate(all="ignore"):
        for iteration in range(30):
            x, y = x * x - y * y + cx, x * y + y * x + cy
            want[(want == 255) & (x * x + y * y >= 4)] = iteration
    assert len(np.unique(want)) > 20
    assert_same_bits(image, want)


def test_tiled_matmul():
    @cuda.jit
    def matmul(a, b, c):
        left = cuda.shared.array((TILE, TILE), np.float32)
        right = cuda.shared.array(shape=(TILE, TILE), dtype=b.dtype)
        column, row = cuda.grid(2)
        x, y = cuda.threadIdx.x, cuda.threadIdx.y
        total = np.float32(0)
        for start in range(0, a.shape[1], TILE):
            left[y, x] = a[row, start + x] if row < a.shape[0] and start + x < a.shape[1] else 0
            right[y, x] = b[start + y, column] if column < b.shape[1] and start + y < b.shape[0] else 0
            cuda.syncthreads()
            for k in range(TILE):
                total += left[y, k] * right[k, x]
            cuda.syncthreads()
        if row < c.shape[0] and column < c.shape[1]:
            c[row, column] = total

    a, b = noise((37, 50), np.float32), noise((50, 21), np.float32, seed=1)
    c = cuda.device_array((37, 21), np.float32)
    matmul[(2, 3), (TILE, TILE)](cuda.to_device(a), cuda.to_device(b), c)
    assert_same_bits(c, sum(np.outer(a[:, k], b[k]) for k in range(50)))


def test_reduction():
    @cuda.jit
    def block_sums(x, sums):
        of_warps = cuda.shared.array(0, x.dtype)
        i, thread = cuda.grid(1), cuda.threadIdx.x
        total = x[i] if i < len(x) else 0
        distance = 1
        while distance < cuda.warpsize:
            total += cuda.shfl_down_sync(0xFFFFFFFF, total, distance)
            distance *= 2
        if cuda.laneid == 0:
            of_warps[thread // cuda.warpsize] = total
        cuda.syncthreads()
        if thread == 0:
            sums[cuda.blockIdx.x] = (of_warps[0] + of_warps[1]) + (of_warps[2] + of_warps[3])

    x, sums = noise(1000), cuda.device_array(8)
    block_sums[8, 128, 0, 4 * 8](cuda.to_device(x), sums)
    want = np.pad(x, (0, 24))
    while want.size > 8:
        want = want[::2] + want[1::2]
    assert_same_bits(sums, want)


def test_reduce():
    add, largest = cuda.reduce(lambda a, b: a + b), cuda.reduce(lambda a, b: max(a, b))
    x, result = ls.asarray(noise(1001)), ls.zeros(2)
    assert add(x, init=2) == float(x.sum()) + 2
    assert add(x, size=0, init=2) == 2
    largest(x, res=result)
    assert result.tolist() == [float(x.max()), 0]


def test_histogram():
    @cuda.jit
    def histogram(x, low, high, counts):
        own = cuda.shared.array(32, np.int32)
        if cuda.threadIdx.x < own.size:
            own[cuda.threadIdx.x] = 0
        cuda.syncthreads()
        for i in range(cuda.grid(1), x.size, cuda.gridsize(1)):
            if not low <= x[i] < high:
                continue
            cuda.atomic.add(own, int((x[i] - low) / (high - low) * len(own)), 1)
        cuda.syncthreads()
        if cuda.threadIdx.x < own.size:
            cuda.atomic.add(counts, cuda.threadIdx.x, own[cuda.threadIdx.x])

    x, counts = noise(100_000), ls.zeros(32, int)
    histogram[16, 64](cuda.to_device(x), -2.0, 2.0, counts)
    assert_same_bits(counts, np.histogram(x, 32, (-2, 2))[0])


def xoroshiro_steps(states):
    """The published algorithm, on the host."""
    first, second = states.T.copy()
    while True:
        yield first + second
        second ^= first
        first, second = (first << 55 | first >> 9) ^ second ^ second << 14, second << 36 | second >> 28


def test_monte_carlo_pi():
    @cuda.jit
    def throw_darts(states, darts, hits):
        thread, inside = cuda.grid(1), 0
        for _ in range(darts):
            x = random.xoroshiro128p_uniform_float32(states, thread)
            y = random.xoroshiro128p_uniform_float32(states, thread)
            inside += x**2 + y**2 <= 1
        hits[thread] += inside

    states, hits = random.create_xoroshiro128p_states(1024, seed=1), ls.zeros(1024, int)
    uniform = (((bits >> 11) / 2**53).astype(np.float32) for bits in xoroshiro_steps(states.get()))
    for _ in range(2):
        throw_darts[16, 64](states, 500, hits)
    assert_same_bits(hits, sum(next(uniform) ** 2 + next(uniform) ** 2 <= 1 for _ in range(1000)))
    assert 4 * float(hits.mean()) / 1000 == pytest.approx(math.pi, abs=0.005)


def test_generators_are_numbas():
    """The values are those of Numba 0.68."""
    states = random.create_xoroshiro128p_states(1000, seed=42, subsequence_start=5)
    assert states[[0, 1, 999]].tolist() == [
        [9453079810665557108, 16242466236478186356],
        [2597645069605232943, 1167954634385444535],
        [3813689408687957402, 10501367149992721045],
    ]
    others = ls.zeros_like(states)
    random.init_xoroshiro128p_states(others, 42)
    assert_same_bits(others[5:], states[:-5])


def test_normal_numbers():
    @cuda.jit
    def draw(states, singles, doubles):
        i = cuda.grid(1)
        singles[i] = random.xoroshiro128p_normal_float32(states, i)
        doubles[i] = random.xoroshiro128p_normal_float64(states, i)

    states, singles, doubles = random.create_xoroshiro128p_states(256, 3), ls.empty(256, "f"), ls.empty(256)
    uniform = ((bits >> 11) / 2**53 for bits in xoroshiro_steps(states.get()))
    draw[1, 256](states, singles, doubles)
    for got in singles, doubles:
        u, v = (next(uniform).astype(got.dtype) for _ in range(2))
        assert_close(got, np.sqrt(-2 * np.log(u)) * np.cos(math.tau * v), ulps=8, scale=1)


def test_kernels_and_array_operations_take_turns():
    @cuda.jit
    def curvature(u, out):
        i = cuda.grid(1)
        if i < u.size:
            out[i] = u[i - 1] - 2 * u[i] + u[(i + 1) % u.size]

    want = noise(300)
    u, lap, history = cuda.to_device(want), cuda.device_array(300), []
    for _ in range(20):
        curvature.forall(u.size)(u, lap)
        history.append(lap[7] * 2)  # still pending when the next launch overwrites lap
        u += 0.1 * lap
    for got in history:
        step = np.roll(want, 1) - 2 * want + np.roll(want, -1)
        want += 0.1 * step
        assert float(got) == step[7] * 2
    assert_same_bits(u, want)
