"""The heat equation in slices, beside the same code on the peer, and on a CPU beside a loop compiled by Numba."""

from collections.abc import Callable
from typing import Any

import numba
import numpy

import lockstep
from timing import ON_GPU, PEER, compare, seconds

SIDE, STEPS = 8192, (240 if ON_GPU else 24)
F = numpy.float32
START = numpy.random.default_rng(1).random((SIDE, SIDE), F)


def prepare(xp: Any) -> Callable[[], Any]:
    u = xp.array(START)

    def run() -> Any:
        for _ in range(STEPS):
            u[1:-1, 1:-1] += 0.2 * (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] - 4 * u[1:-1, 1:-1])
        return u

    return run


def loops(old: Any, new: Any) -> Any:
    for _ in range(STEPS):
        for i in numba.prange(1, SIDE - 1):
            for j in range(1, SIDE - 1):
                around = old[i + 1, j] + old[i - 1, j] + old[i, j + 1] + old[i, j - 1]
                new[i, j] = old[i, j] + F(0.2) * (around - F(4) * old[i, j])
        old, new = new, old
    return old


name = f"Heat {SIDE}², {STEPS} steps"
compare(name, prepare, repeats=1)
if ON_GPU:
    expected = prepare(PEER)().get()
else:
    compiled, buffers = numba.njit(parallel=True)(loops), (START.copy(), START.copy())
    expected = compiled(*buffers).copy()
    ours, theirs = seconds(lockstep, prepare(lockstep)), seconds(PEER, lambda: compiled(*buffers))
    print(f"{name:<44} {ours * 1e3:10.3f} ms   numba {theirs * 1e3:10.3f} ms   {theirs / ours:7.2f}x   target 2x")
if not numpy.array_equal(prepare(lockstep)().get(), expected):
    raise SystemExit("Lockstep and its peer disagree")
