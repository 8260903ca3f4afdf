"""Textbook NumPy programs of kinds that bench/workloads lacks, compared with the same code on the peer."""

import functools
import sys
from collections.abc import Callable
from typing import Any

import numpy

import lockstep
from timing import ON_GPU, PEER, compare

Work = Callable[[], Any]


def noise(xp: Any, *shape: int) -> Any:
    return xp.asarray(numpy.random.default_rng(shape).random(shape))


def cavity(xp: Any, n: int) -> Work:
    """Flow under a moving lid: 20 steps, each with 50 Jacobi sweeps for the pressure."""
    h, nu = 2 / (n - 1), 0.1
    dt = 0.2 * h * h / nu

    def d_dx(f: Any) -> Any:
        return (f[1:-1, 2:] - f[1:-1, :-2]) / (2 * h)

    def d_dy(f: Any) -> Any:
        return (f[2:, 1:-1] - f[:-2, 1:-1]) / (2 * h)

    def around(f: Any) -> Any:
        return f[1:-1, 2:] + f[1:-1, :-2] + f[2:, 1:-1] + f[:-2, 1:-1]

    def run() -> Any:
        u, v, p, b = (xp.zeros((n, n)) for _ in range(4))
        for _ in range(20):
            un, vn = u.copy(), v.copy()
            b[1:-1, 1:-1] = (d_dx(u) + d_dy(v)) / dt - d_dx(u) ** 2 - 2 * d_dy(u) * d_dx(v) - d_dy(v) ** 2
            for _ in range(50):
                pn = p.copy()
                p[1:-1, 1:-1] = (around(pn) - h * h * b[1:-1, 1:-1]) / 4
                p[:, -1] = p[:, -2]
                p[0, :] = p[1, :]
                p[:, 0] = p[:, 1]
                p[-1, :] = 0
            for f, old, push in ((u, un, d_dx(p)), (v, vn, d_dy(p))):
                here = old[1:-1, 1:-1]
                carried = un[1:-1, 1:-1] * (here - old[1:-1, :-2]) + vn[1:-1, 1:-1] * (here - old[:-2, 1:-1])
                f[1:-1, 1:-1] = here + dt * (nu * (around(old) - 4 * here) / h**2 - carried / h - push)
                f[0, :] = f[-1, :] = f[:, 0] = f[:, -1] = 0
            u[-1, :] = 1
        return u

    return run


def ising(xp: Any, n: int) -> Work:
    """50 Metropolis sweeps over the two colours of a chequerboard, below the critical temperature."""
    i, j = xp.indices((n, n))
    colours = [(i + j) % 2 == each for each in (0, 1)]

    def run() -> Any:
        rng, spins, history = xp.random.default_rng(1), xp.ones((n, n), dtype=xp.int8), []
        for _ in range(50):
            for colour in colours:
                around = xp.roll(spins, 1, 0) + xp.roll(spins, -1, 0) + xp.roll(spins, 1, 1) + xp.roll(spins, -1, 1)
                flips = colour & (rng.random((n, n)) < xp.exp(-0.5 * 2 * (spins * around).astype(xp.float64)))
                spins[flips] *= -1
            history.append(spins.mean())
        return xp.stack(history)[25:].mean()

    return run


def k_means(xp: Any, n: int) -> Work:
    """Ten rounds of Lloyd's method, with 16 clusters in 8 dimensions."""
    points = noise(xp, n, 8)

    def run() -> Any:
        centres = points[:16]
        for _ in range(10):
            nearest = xp.argmin(((points[:, None, :] - centres[None, :, :]) ** 2).sum(axis=2), axis=1)
            centres = xp.stack([points[nearest == k].mean(axis=0) for k in range(16)])
        return centres

    return run


# The small size, the large ones for a CPU and a GPU, and how far the results may differ: the draws are not the peer's.
PROGRAMS = [
    (cavity, 41, 512, 2048, 1e-9),
    (ising, 64, 1024, 4096, 0.05),
    (k_means, 1000, 200_000, 4_000_000, 1e-9),
]


def main(chosen: list[str]) -> None:
    for program, small, on_cpu, on_gpu, tolerance in PROGRAMS:
        if chosen and program.__name__ not in chosen:
            continue
        for size in (small, on_gpu if ON_GPU else on_cpu):
            name, prepare = f"{program.__name__.replace('_', ' ')}, {size}", functools.partial(program, n=size)
            compare(name, prepare, "1x", repeats=5 if size == small else 2)
            ours, theirs = (prepare(xp)() for xp in (lockstep, PEER))
            if not numpy.allclose(ours.get(), theirs.get() if ON_GPU else theirs, rtol=tolerance, atol=1e-12):
                raise SystemExit(f"{name}: Lockstep and its peer disagree")


if __name__ == "__main__":
    main(sys.argv[1:])
