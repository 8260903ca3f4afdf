"""Rolls, borders and joins, as time loops use them."""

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


def once(function):
    def prepare(xp):
        u = field(xp)
        return lambda: function(xp, u)

    return prepare


def by_rolls(xp, u):
    return u + 0.1 * (xp.roll(u, 1, 0) + xp.roll(u, -1, 0) + xp.roll(u, 1, 1) + xp.roll(u, -1, 1) - 4 * u)


def by_borders(xp, u):
    wide = xp.pad(u, 1, "edge")
    return u + 0.1 * (wide[2:, 1:-1] + wide[:-2, 1:-1] + wide[1:-1, 2:] + wide[1:-1, :-2] - 4 * u)


compare(f"diffusion by roll, {SIDE}^2, {STEPS} steps", steps_of(by_rolls))
compare(f"diffusion by pad, {SIDE}^2, {STEPS} steps", steps_of(by_borders))
compare("roll", once(lambda xp, u: xp.roll(u, (3, 5), (0, 1))))
compare("pad with a constant", once(lambda xp, u: xp.pad(u, 2)))
compare("concatenate", once(lambda xp, u: xp.concatenate([u, u])))
compare("stack along the last axis", once(lambda xp, u: xp.stack([u, u], -1)))
compare("repeat", once(lambda xp, u: xp.repeat(u, 2, 1)))
compare("gradient", once(lambda xp, u: xp.gradient(u)))
compare("nanmean", once(lambda xp, u: xp.nanmean(u)))
compare("allclose", once(lambda xp, u: xp.allclose(u, u[::-1])))
