"""Files compared with NumPy's or CuPy's, and what a progress bar and a checkpoint add to a step."""

import os
import tempfile
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy

import lockstep
from timing import compare, seconds

FIELD = numpy.random.default_rng(1).random((4096, 4096), numpy.float32)
TABLE = FIELD.reshape(-1, 8)[:100_000].astype(float)
STEPS = 200_000
WORK: dict[str, tuple[Any, Callable[[Any, Any], object]]] = {
    "save, 64 MiB": (FIELD, lambda xp, a: xp.save("a.npy", a)),
    "load": (FIELD, lambda xp, a: xp.load("a.npy")),
    "savez": (FIELD, lambda xp, a: xp.savez("a.npz", a=a)),
    "load of that": (FIELD, lambda xp, a: xp.load("a.npz")["a"]),
    "write_table or savetxt, 800,000 numbers": (
        TABLE,
        lambda xp, a: getattr(xp, "write_table", xp.savetxt)("a.txt", a),
    ),
    "read_table or loadtxt": (TABLE, lambda xp, a: getattr(xp, "read_table", xp.loadtxt)("a.txt")),
}


def time_loop(watched: bool) -> lockstep.ndarray:
    x = lockstep.zeros(1000)
    bar, run = lockstep.Progress(STEPS), lockstep.Checkpoint("run.npz", {"x": x})
    for step in range(STEPS):
        x += 1
        if watched:
            run.update(step + 1)
            bar.update(step + 1)
    return x


with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    for name, (values, work) in WORK.items():

        def prepare(xp: Any, values: Any = values, work: Callable[[Any, Any], object] = work) -> Callable[[], object]:
            a = xp.asarray(values)
            return lambda: work(xp, a)

        compare(name, prepare, repeats=3)
    plain, watched = (seconds(lockstep, partial(time_loop, each)) / STEPS for each in (False, True))
    print(f"a step of x += 1: {plain * 1e6:.2f} us, and {watched * 1e6:.2f} us with a bar and a checkpoint")
