"""The Boris push and the heat equation, compared with each array library and compiler that is installed, at its best."""

import functools
import importlib
import importlib.util
import os
from collections.abc import Callable, Iterator
from typing import Any

import numpy

import lockstep
from timing import ON_GPU, PEER, measure, report

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # or JAX takes most of the GPU

F = numpy.float32
PARTICLES, PUSHES, SIDE, SWEEPS = 5_000_000, (2000 if ON_GPU else 200), 8192, (240 if ON_GPU else 24)
KICK, TURN, SCALED_TURN, DT, RATE = map(F, (0.005, 0.05, 0.1 / 1.0025, 0.1, 0.2))
State = tuple[Any, ...]
Work = Callable[[], State]


def push(x: Any, y: Any, vx: Any, vy: Any) -> State:
    vx = vx + KICK
    px, py = vx + vy * TURN, vy - vx * TURN
    vx, vy = vx + py * SCALED_TURN + KICK, vy - px * SCALED_TURN
    return x + vx * DT, y + vy * DT, vx, vy


def change(u: Any) -> Any:
    return (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] - u[1:-1, 1:-1] * F(4)) * RATE


def sweep(u: Any) -> State:
    u[1:-1, 1:-1] += change(u)
    return (u,)


def in_a_loop(step: Callable[..., State], steps: int, copy: Callable[[Any], Any], start: State) -> Work:
    """Each run goes on from the one before."""
    state = tuple(map(copy, start))

    def run() -> State:
        nonlocal state
        for _ in range(steps):
            state = step(*state)
        return state

    return run


def with_torch(step: Callable[..., State], steps: int, start: State) -> Iterator[tuple[str, Work]]:
    torch = importlib.import_module("torch")
    copy = functools.partial(torch.tensor, device="cuda" if ON_GPU else "cpu")
    yield "PyTorch", in_a_loop(step, steps, copy, start)
    yield "torch.compile", in_a_loop(torch.compile(step), steps, copy, start)


def with_jax(step: Callable[..., State], steps: int, start: State) -> Iterator[tuple[str, Work]]:
    jax = importlib.import_module("jax")
    copy = functools.partial(jax.device_put, device=jax.devices("gpu" if ON_GPU else "cpu")[0])

    def pure(_: int, state: State) -> State:
        return (state[0].at[1:-1, 1:-1].add(change(state[0])),) if step is sweep else step(*state)

    def looped(unroll: int) -> Work:
        whole = jax.jit(lambda *state: jax.lax.fori_loop(0, steps, pure, state, unroll=unroll))
        return in_a_loop(lambda *state: jax.block_until_ready(whole(*state)), 1, copy, start)

    yield "JAX", looped(1)
    if step is push:
        yield "JAX, unroll=20", looped(20)


def with_numba(step: Callable[..., State], steps: int, start: State) -> Iterator[tuple[str, Work]]:
    """Loops over the elements, on the CPU. Numba's kernels for a GPU are hand CUDA, which bench/arrays times."""
    numba = importlib.import_module("numba")
    one_push = numba.njit(push, inline="always")

    def pushes(x: Any, y: Any, vx: Any, vy: Any) -> State:
        for block in numba.prange((x.size + 511) // 512):
            own = slice(512 * block, 512 * (block + 1))
            a, b, c, d = x[own], y[own], vx[own], vy[own]
            for _ in range(steps):
                for i in range(a.size):
                    a[i], b[i], c[i], d[i] = one_push(a[i], b[i], c[i], d[i])
        return x, y, vx, vy

    def sweeps(old: Any, new: Any) -> State:
        for _ in range(steps):
            for i in numba.prange(1, SIDE - 1):
                for j in range(1, SIDE - 1):
                    around = old[i + 1, j] + old[i - 1, j] + old[i, j + 1] + old[i, j - 1]
                    new[i, j] = old[i, j] + (around - old[i, j] * F(4)) * RATE
            old, new = new, old
        return old, new

    loops: Any = pushes if step is push else sweeps
    yield "Numba", in_a_loop(numba.njit(loops, parallel=True), 1, numpy.array, start if step is push else start * 2)


def peers(step: Callable[..., State], steps: int, start: State) -> Iterator[tuple[str, Work]]:
    yield PEER.__name__, in_a_loop(step, steps, PEER.array, start)
    if ON_GPU and step is push:
        yield "cupy.fuse", in_a_loop(PEER.fuse(step), steps, PEER.array, start)
    for library, runs in {"torch": with_torch, "jax": with_jax, **({} if ON_GPU else {"numba": with_numba})}.items():
        if importlib.util.find_spec(library):
            yield from runs(step, steps, start)
        else:
            print(f"  {library} is not installed")


def first_array(state: State) -> Any:
    held = PEER.from_dlpack(state[0])
    return held.get() if ON_GPU else held


def race(name: str, step: Callable[..., State], steps: int, start: State) -> None:
    """Each result is checked after the same number of runs. Some peers fuse multiplies and adds; CuPy and NumPy do not."""
    repeats = 3 if ON_GPU else 1
    work = in_a_loop(step, steps, lockstep.array, start)
    ours = measure(lockstep, work, repeats)
    expected = work()[0].get()
    for peer, work in peers(step, steps, start):
        report(name, ours, f"{peer:<14}", measure(PEER, work, repeats))
        gap = numpy.abs(first_array(work()) - expected).max() / numpy.abs(expected).max()
        if not gap <= (0 if peer == PEER.__name__ else 1e-3):
            raise SystemExit(f"{name}: Lockstep and {peer} differ by {gap}")


rng = numpy.random.default_rng(1)
race(f"Boris, {PARTICLES} particles, {PUSHES} steps", push, PUSHES, tuple(rng.standard_normal((4, PARTICLES), F)))
race(f"Heat {SIDE}², {SWEEPS} steps", sweep, SWEEPS, (rng.random((SIDE, SIDE), F),))
