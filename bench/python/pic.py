"""Twenty steps of electrostatic particle-in-cell, from one source, and whether two runs are identical.

Then the same with a wall that absorbs particles and a source of new ones.
"""

from collections.abc import Callable
from typing import Any

import numpy

import lockstep
from timing import ON_GPU, PEER, compare

PARTICLES, GRID, STEPS = (1 << 24 if ON_GPU else 1 << 20), 512, 20
F = numpy.float32
DT = F(0.1)
RNG = numpy.random.default_rng(1)
START = [RNG.random(PARTICLES, F) * GRID for _ in "xy"] + [RNG.standard_normal(PARTICLES, F) for _ in "xy"]


def prepare(xp: Any, has_wall: bool = False) -> Callable[[], Any]:
    start = [xp.asarray(each) for each in START]
    born = [each[: PARTICLES // 1000] for each in start]
    kx = xp.fft.fftfreq(GRID).astype(F)[:, None] * F(2 * numpy.pi)
    ky = xp.fft.rfftfreq(GRID).astype(F) * F(2 * numpy.pi)
    k_squared = kx**2 + ky**2
    k_squared[0, 0] = numpy.inf
    green = 1 / k_squared

    def step(x: Any, y: Any, vx: Any, vy: Any) -> tuple[Any, ...]:
        fx, fy = xp.floor(x), xp.floor(y)
        i, j, wx, wy = fx.astype(xp.int32), fy.astype(xp.int32), x - fx, y - fy
        corners = [
            ((i + a) % GRID * GRID + (j + b) % GRID, (wx if a else 1 - wx) * (wy if b else 1 - wy))
            for a in (0, 1)
            for b in (0, 1)
        ]
        rho = xp.zeros(GRID * GRID, F)
        for cell, weight in corners:
            xp.add.at(rho, cell, weight)
        phi = xp.fft.rfft2(rho.reshape(GRID, GRID) * F(GRID * GRID / PARTICLES)) * green
        ex, ey = (xp.fft.irfft2(-1j * k * phi).ravel() for k in (kx, ky))
        vx = vx + DT * sum(ex[cell] * weight for cell, weight in corners)
        vy = vy + DT * sum(ey[cell] * weight for cell, weight in corners)
        return (x + vx * DT) % GRID, (y + vy * DT) % GRID, vx, vy

    def run() -> Any:
        state = tuple(start)
        for _ in range(STEPS):
            state = step(*state)
            if has_wall:
                alive = state[0] > 0.5
                state = tuple(xp.concatenate([each[alive], new]) for each, new in zip(state, born, strict=True))
        return state

    return run


def on_host(state: Any) -> Any:
    return numpy.stack([each if isinstance(each, numpy.ndarray) else each.get() for each in state])


compare(f"PIC, {PARTICLES} particles, {GRID}², {STEPS} steps", prepare, "6x" if ON_GPU else "", repeats=3)
compare("the same with particles lost and born", lambda xp: prepare(xp, has_wall=True), repeats=3)

ends, differing = {}, {}
for xp in (lockstep, PEER):
    run = prepare(xp)
    ends[xp] = on_host(run())
    differing[xp] = int((ends[xp].view(numpy.uint32) != on_host(run()).view(numpy.uint32)).any(axis=0).sum())
    print(f"  two runs of {xp.__name__} differ in {differing[xp]} particles")

gap = numpy.abs(ends[lockstep][2:] - ends[PEER][2:]).max()
print(f"  the velocities differ from those of {PEER.__name__} by at most {gap:.2g} of the thermal speed")
if differing[lockstep] or not gap < 1e-2:
    raise SystemExit("Lockstep's runs must be identical, and close to the peer's")
