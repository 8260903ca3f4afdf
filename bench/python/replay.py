"""Small steps that fit no one kernel, where the host's share decides: `repeat` compared with the peer's plain loop."""

import time
from collections.abc import Callable
from typing import Any

import lockstep
from timing import compare

SIZE, STEPS = 64, 20_000

Step = Callable[[Any, Any], Any]


def normalise(xp: Any, x: Any) -> Any:
    """Two kernels."""
    return x / x.sum() + 0.5


def standardise(xp: Any, x: Any) -> Any:
    """Five kernels, since each reduction needs the one before."""
    x = x - x.mean()
    x = x / xp.sqrt((x * x).mean())
    x = x - x.min()
    return x / x.max()


def repeated(step: Step, steps: int, plain: bool = False) -> Callable[[Any], Callable[[], Any]]:
    def prepare(xp: Any) -> Callable[[], Any]:
        start = xp.linspace(1, 2, SIZE)

        def run() -> Any:
            if xp is lockstep and not plain:
                return xp.repeat(steps, lambda x: step(xp, x), start)
            x = start
            for _ in range(steps):
                x = step(xp, x)
            return x

        return run

    return prepare


def host_seconds(work: Callable[[], Any]) -> float:
    """Until the work is queued. It must be short, or the host would wait for room in the queue."""
    times = []
    for _ in range(20):
        lockstep.synchronize()
        start = time.perf_counter()
        lockstep.eval(work())
        times.append(time.perf_counter() - start)
    return min(times)


for each in (normalise, standardise):
    compare(f"{each.__name__}, {SIZE} elements, {STEPS} steps", repeated(each, STEPS), repeats=2)
    compare("the same as a plain loop", repeated(each, STEPS, plain=True), repeats=2)
print(f"The host's share of a step of standardise: {host_seconds(repeated(standardise, 1000)(lockstep)) * 1e3:.2f} µs")
