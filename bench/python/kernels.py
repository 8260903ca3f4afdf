"""Kernels of `cuda.jit`, compared with the same in C++: those of bench/kernels, built by `lockstep run`.

LOCKSTEP_DEVICE chooses the device.
"""

import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numpy import float32, int32

import lockstep as ls
from lockstep import cuda

SIDE = 8192 if ls.default_device().properties["is_accelerator"] else 2048
COUNT, MATRIX, TILE, ROUNDS = SIDE * SIDE, SIDE // 8, 16, 5


@cuda.jit
def add(a: Any, b: Any, total: Any) -> None:
    i = cuda.grid(1)
    if i < total.size:
        total[i] = a[i] + b[i]


@cuda.jit
def laplacian(u: Any, interior: Any) -> None:
    x, y = cuda.grid(2)
    if y < interior.shape[0] and x < interior.shape[1]:
        interior[y, x] = u[y, x + 1] + u[y + 2, x + 1] + u[y + 1, x] + u[y + 1, x + 2] - float32(4) * u[y + 1, x + 1]


@cuda.jit
def mandelbrot(counts: Any, width: int, height: int, limit: int) -> None:
    column, row = cuda.grid(2)
    if column < width and row < height:
        cx = float32(-2.2) + (float32(column) + float32(0.5)) * (float32(3) / float32(width))
        cy = float32(-1.2) + (float32(row) + float32(0.5)) * (float32(2.4) / float32(height))
        x, y, count = float32(0), float32(0), int32(0)
        while count < limit and not x * x + y * y > float32(4):
            x, y = x * x - y * y + cx, float32(2) * x * y + cy
            count = int32(count + 1)  # as in C++; `count += 1` would make it an int64
        counts[row * width + column] = count


@cuda.jit
def block_sum(values: Any, sums: Any) -> None:
    per_warp = cuda.shared.array(8, float32)
    i, thread, offset = cuda.grid(1), cuda.threadIdx.x, cuda.warpsize // 2
    total = values[i] if i < values.size else float32(0)
    while offset > 0:
        total += cuda.shfl_down_sync(0xFFFFFFFF, total, offset)
        offset //= 2
    if cuda.laneid == 0:
        per_warp[thread // cuda.warpsize] = total
    cuda.syncthreads()
    if thread == 0:
        for warp in range(1, 256 // cuda.warpsize):
            total += per_warp[warp]
        sums[cuda.blockIdx.x] = total


@cuda.jit
def matmul(a: Any, b: Any, product: Any) -> None:
    a_tile, b_tile = cuda.shared.array((TILE, TILE), float32), cuda.shared.array((TILE, TILE), float32)
    x, y = cuda.threadIdx.x, cuda.threadIdx.y
    column, row = cuda.grid(2)
    total = float32(0)
    for start in range(0, a.shape[1], TILE):
        a_tile[y, x], b_tile[y, x] = a[row, start + x], b[start + y, column]
        cuda.syncthreads()
        for k in range(TILE):
            total += a_tile[y, k] * b_tile[k, x]
        cuda.syncthreads()
    product[row, column] = total


PEER = f"""
#include <lockstep/benchmark.hpp>
#include <cstdio>
#include "{Path(__file__).resolve().parents[1] / "kernels/workloads.hpp"}"
using namespace workloads;

int main() {{
  constexpr int side = {SIDE}, count = {COUNT}, half = side / 2, n = {MATRIX};
  const ls::queue q = ls::default_device().default_queue();
  ls::buffer<float> a{{q, count}}, b{{q, count}}, c{{q, count}}, inner{{q, (side - 2) * (side - 2)}};
  ls::buffer<int> counts{{q, half * half}};
  q.fill(a, 1.0f), q.fill(b, 1.0f);
  const auto time = [](auto work) {{ std::printf("%g\\n", ls::benchmark(work).min()); }};
  time([&] {{ q.launch<add>({{.grid = count / 256, .block = 256}}, a, b, c); }});
  time([&] {{ q.launch<laplacian>({{.grid = {{side / 128, side / 2}}, .block = {{128, 2}}}},
                                ls::shaped(a, side, side), ls::shaped(inner, side - 2, side - 2)); }});
  time([&] {{ q.launch<mandelbrot>({{.grid = {{half / 16, half / 16}}, .block = {{16, 16}}}}, counts, half, half, 100); }});
  time([&] {{ q.launch<block_sum>({{.grid = count / 4096, .block = 256}}, a, c); }});
  time([&] {{ q.launch<matmul>({{.grid = {{n / tile, n / tile}}, .block = {{tile, tile}}}}, a, b, c, n); }});
}}
"""


def workloads() -> dict[str, Callable[[], None]]:
    a, b, c = (ls.ones(COUNT, float32) for _ in range(3))
    u, interior = a.reshape(SIDE, SIDE), c[: (SIDE - 2) ** 2].reshape(SIDE - 2, SIDE - 2)
    half, matrices = SIDE // 2, [each[: MATRIX**2].reshape(MATRIX, MATRIX) for each in (a, b, c)]
    counts = ls.zeros(half * half, int32)
    return {
        "add": lambda: add[COUNT // 256, 256](a, b, c),
        "laplacian": lambda: laplacian[(SIDE // 128, SIDE // 2), (128, 2)](u, interior),
        "mandelbrot": lambda: mandelbrot[(half // 16, half // 16), (16, 16)](counts, half, half, int32(100)),
        "block_sum": lambda: block_sum[COUNT // 4096, 256](a, c),
        "matmul": lambda: matmul[(MATRIX // TILE, MATRIX // TILE), (TILE, TILE)](*matrices),
    }


def first_launch(work: Callable[[], None]) -> float:
    """Until it returns, which is after translating and compiling."""
    ls.synchronize()
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def peers_times(folder: Path) -> list[float]:
    (folder / "peer.cpp").write_text(PEER)
    command = Path(ls.__file__).parents[2] / "bin/lockstep"
    return [float(each) for each in subprocess.check_output([command, "run", folder / "peer.cpp"]).split()]


def warm_launch() -> float:
    """Of one small block with three arrays, in a Python loop, with the wait at its end."""
    a, launches = ls.ones(32, float32), 1000
    b, c = a + 1, a + 2

    def loop() -> None:
        for _ in range(launches):
            add[1, 32](a, b, c)

    return float(ls.benchmark(loop).min) / launches


def main(folder: Path) -> None:
    ls.set_cache_dir(str(folder))
    work = workloads()
    compiles = [first_launch(each) for each in work.values()]
    rounds = [(peers_times(folder), [ls.benchmark(each).min for each in work.values()]) for _ in range(ROUNDS)]
    print(f"Kernels on {ls.default_device().properties['name']}. Targets: 1.10x the time of C++, 1 s, 6 us")
    for at, name in enumerate(work):
        theirs, ours = (min(each[side][at] for each in rounds) for side in range(2))
        print(
            f"{name:<12} {ours * 1e3:8.3f} ms   C++ {theirs * 1e3:8.3f} ms   {ours / theirs:5.2f}x"
            f"   first launch {compiles[at]:.2f} s"
        )
    print(f"warm launch  {warm_launch() * 1e6:8.2f} us")


with tempfile.TemporaryDirectory() as scratch:
    main(Path(scratch))
