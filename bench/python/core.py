"""The Boris push, a fused reduction, the cost of recording, and loops over small slices."""

import contextlib
import io
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy

import lockstep
from timing import ON_GPU, compare, seconds

BORIS = Path(__file__).parents[2] / "tests/python/programs/boris.py"
Work = Callable[[], object]


def boris(xp: Any) -> Work:
    """The whole script, with its draws and its two means. NumPy would take minutes, so a CPU gets fewer particles."""
    source = BORIS.read_text().replace("import lockstep as cp", "")
    if not ON_GPU:
        source = source.replace("5_000_000", "100_000").replace("cp.cuda.Stream.null.synchronize()", "")
    code = compile(source, BORIS, "exec")

    def work() -> None:
        with contextlib.redirect_stdout(io.StringIO()):
            exec(code, {"cp": xp})

    return work


def identity(xp: Any) -> Work:
    x = xp.random.default_rng(0).random(2**28 if ON_GPU else 2**26, dtype=xp.float32)
    return lambda: xp.sum(xp.sin(x) ** 2 + xp.cos(x) ** 2)


def recording() -> None:
    """The time for an operation, with the planning of its loop; on a CPU, also with what this thread computes."""
    x, y = lockstep.ones(1000, lockstep.float32), lockstep.ones(1000, lockstep.float32)
    names = {"x": x, "y": y, "sin": lockstep.sin, "numpy_half": numpy.float32(0.5)}
    counts = {"x = x * 0.5 + y": 2, "x = x * numpy_half": 1, "x += y": 1, "x = sin(x)": 1, "z = x[1:] < y[:-1]": 3}
    for statement, operations in counts.items():
        iterations = 200_000
        exec(f"def loop(x, y):\n for _ in range({iterations}): {statement}\n return x", names)
        times = []
        for _ in range(5):
            start = time.perf_counter()
            result = names["loop"](x, y)  # type: ignore[operator]
            times.append(time.perf_counter() - start)
            lockstep.eval(result).device.synchronize()
        print(f"{'recording ' + statement:<44} {min(times) / iterations / operations * 1e6:10.3f} us   target 0.4 us")


def small_slices(xp: Any) -> Work:
    def work() -> object:
        a = xp.zeros(10_016)
        for k in range(10_000):
            a[k + 1 : k + 17] += 0.5 * a[k : k + 16] - 0.001
        return a

    return work


def shrinking_slices(xp: Any) -> Work:
    def work() -> object:
        values = xp.linspace(0, 1, 10_001)
        for _ in range(10_000):
            values = 0.49 * values[:-1] + 0.51 * values[1:]
        return values

    return work


def cold(name: str, prepare: Callable[[Any], Work]) -> None:
    """The first run in the process, with an empty kernel cache."""
    lockstep.reset_stats()
    start = time.perf_counter()
    lockstep.eval(prepare(lockstep)()).device.synchronize()  # type: ignore[arg-type]
    ours, theirs = time.perf_counter() - start, seconds(numpy, prepare(numpy))
    print(
        f"{name + ', cold':<44} {ours * 1e3:10.3f} ms   numpy {theirs * 1e3:10.3f} ms   {ours / theirs:7.2f} of its time"
        f"   target 1.5; {lockstep.stats().compiles} compiles"
    )


if __name__ == "__main__":
    if not ON_GPU:
        cold("10,000 small slices", small_slices)
        cold("10,000 shrinking slices", shrinking_slices)
    recording()
    compare("boris.py", boris, "50x" if ON_GPU else "", repeats=3 if ON_GPU else 1)
    compare("sum(sin(x)**2 + cos(x)**2)", identity, "6x" if ON_GPU else "")
