"""Rolls and borders, as time loops use them."""

from timing import ON_GPU, compare

SIDE = 8192 if ON_GPU else 2048
STEPS = 10


def field(xp):
    return xp.sin(xp.arange(SIDE * SIDE, dtype=xp.float32)).reshape(SIDE, SIDE)


def steps_of(step):
    def prepare(xp):
        start = field(xp)

        def work():
            u = start
            for _ in range(STEPS):
                u = step(xp, u)
            return u

        return work

    return prepare


def by_rolls(xp, u):
    return u + 0.1 * (xp.roll(u, 1, 0) + xp.roll(u, -1, 0) + xp.roll(u, 1, 1) + xp.roll(u, -1, 1) - 4 * u)


def by_borders(xp, u):
    wide = xp.pad(u, 1, "edge")
    return u + 0.1 * (wide[2:, 1:-1] + wide[:-2, 1:-1] + wide[1:-1, 2:] + wide[1:-1, :-2] - 4 * u)


compare(f"diffusion by roll, {SIDE}^2, {STEPS} steps", steps_of(by_rolls))
compare(f"diffusion by pad, {SIDE}^2, {STEPS} steps", steps_of(by_borders))
