"""Times the same function of an array module on Lockstep and on its peer: CuPy on a GPU, and NumPy on a CPU.

LOCKSTEP_DEVICE chooses the device. Every library starts with an empty kernel cache, so that a first run is a cold one.
"""

import importlib
import os
import tempfile
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import lockstep

_caches = tempfile.TemporaryDirectory()
for library in ("LOCKSTEP", "CUPY", "TORCHINDUCTOR", "TRITON"):
    os.environ[f"{library}_CACHE_DIR"] = os.path.join(_caches.name, library)

ON_GPU = bool(lockstep.default_device().properties["is_accelerator"])
PEER: Any = importlib.import_module("cupy" if ON_GPU else "numpy")


def wait(xp: Any) -> None:
    """Until all that was asked of the module has been computed."""
    if xp is lockstep:
        lockstep.synchronize()
    elif ON_GPU:
        xp.cuda.Device().synchronize()


class Times(NamedTuple):
    cold: float
    warm: float


def measure(xp: Any, work: Callable[[], object], repeats: int = 5) -> Times:
    """The first run of `work`, and the best of the others. It must return its result, or that is never computed."""
    times = []
    for _ in range(repeats + 1):
        wait(xp)
        start = time.perf_counter()
        result = work()
        wait(xp)
        times.append(time.perf_counter() - start)
        del result
    return Times(times[0], min(times[1:]))


def seconds(xp: Any, work: Callable[[], object], repeats: int = 5) -> float:
    return measure(xp, work, repeats).warm


def report(name: str, ours: Times, peer: str, theirs: Times, target: str = "") -> None:
    print(
        f"{name:<44} {ours.warm * 1e3:10.3f} ms   {peer} {theirs.warm * 1e3:10.3f} ms   {theirs.warm / ours.warm:7.2f}x"
        f"   cold {ours.cold * 1e3:7.0f} and {theirs.cold * 1e3:6.0f} ms {theirs.cold / ours.cold:7.2f}x"
        + (f"   target {target}" if target else ""),
        flush=True,
    )


def compare(name: str, prepare: Callable[[Any], Callable[[], object]], target: str = "", repeats: int = 5) -> None:
    """`prepare(xp)` makes the inputs and returns the work. The ratios are the peer's times over ours."""
    ours, theirs = (measure(xp, prepare(xp), repeats) for xp in (lockstep, PEER))
    report(name, ours, PEER.__name__, theirs, target)


print(f"Lockstep on {lockstep.default_device().properties['name']}, compared with {PEER.__name__} {PEER.__version__}")
