"""Random distributions, compared with CuPy or NumPy."""

from collections.abc import Callable
from typing import Any

from timing import ON_GPU, compare

SIZE = 2**26 if ON_GPU else 2**22
WORK: dict[str, Callable[[Any, Any], object]] = {
    "standard_normal, float32": lambda xp, rng: rng.standard_normal(SIZE, xp.float32),
    "exponential": lambda xp, rng: rng.exponential(2.0, SIZE),
    "integers below 1000": lambda xp, rng: rng.integers(1000, size=SIZE),
    "gamma(2.5)": lambda xp, rng: rng.gamma(2.5, size=SIZE),
    "poisson(3)": lambda xp, rng: rng.poisson(3.0, SIZE),
    "poisson(300)": lambda xp, rng: rng.poisson(300.0, SIZE),
    "poisson, a mean for each element": lambda xp, rng: rng.poisson(xp.linspace(0, 100, SIZE)),
    "binomial(1000, 0.3)": lambda xp, rng: rng.binomial(1000, 0.3, SIZE),
    "choice of 1000, with p": lambda xp, rng: xp.random.choice(1000, SIZE // 256, p=xp.full(1000, 1e-3)),
    "permutation": lambda xp, rng: xp.random.permutation(SIZE),
}

for name, work in WORK.items():

    def prepare(xp: Any, work: Callable[[Any, Any], object] = work) -> Callable[[], object]:
        rng = xp.random.default_rng(1)
        return lambda: work(xp, rng)

    compare(name, prepare, repeats=3)
