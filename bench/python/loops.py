"""Time loops as NumPy's users write them, with vectors as rows and with masks, compared with the same code on the peer."""

from collections.abc import Callable
from typing import Any

import numpy

from timing import ON_GPU, compare

COUNT, SIDE, STEPS = (4_000_000, 2048, 200) if ON_GPU else (400_000, 512, 100)


def noise(xp: Any, *shape: int) -> Any:
    return xp.asarray(numpy.random.default_rng(1).random(shape))


def boris(xp: Any) -> Callable[[], Any]:
    start, kick, turn = noise(xp, COUNT, 3), xp.array([0.005, 0, 0]), xp.array([0, 0, 0.05])

    def run() -> Any:
        x, v = start, start
        for _ in range(STEPS):
            v = v + kick
            v = v + xp.cross(v + xp.cross(v, turn), 1.995 * turn) + kick
            x = x + 0.1 * v
        return x

    return run


def spins(xp: Any) -> Callable[[], Any]:
    start = noise(xp, SIDE, SIDE, 3)

    def run() -> Any:
        m = start
        for _ in range(STEPS):
            m = m - 0.01 * xp.cross(m, sum(xp.roll(m, shift, axis) for shift in (1, -1) for axis in (0, 1)))
            m /= xp.linalg.norm(m, axis=-1, keepdims=True)
        return m

    return run


def mandelbrot(xp: Any) -> Callable[[], Any]:
    c = xp.linspace(-2, 0.6, SIDE) + 1j * xp.linspace(-1.2, 1.2, SIDE)[:, None]

    def run() -> Any:
        z, counts = xp.zeros_like(c), xp.zeros(c.shape, int)
        for _ in range(STEPS):
            inside = abs(z) < 2
            z[inside] = z[inside] ** 2 + c[inside]
            counts[inside] += 1
        return counts

    return run


compare(f"Boris with cross, ({COUNT}, 3), {STEPS} steps", boris, repeats=2)
compare(f"Spins, ({SIDE}, {SIDE}, 3), {STEPS} steps", spins, repeats=2)
compare(f"Mandelbrot by masks, {SIDE}², {STEPS} steps", mandelbrot, repeats=2)
