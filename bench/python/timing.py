"""Times the same function of an array module on Lockstep and on its peer: CuPy on a GPU, and NumPy on a CPU.

LOCKSTEP_DEVICE chooses the device.
"""

import importlib
import time
from collections.abc import Callable
from typing import Any

import lockstep

ON_GPU = bool(lockstep.default_device().properties["is_accelerator"])
PEER: Any = importlib.import_module("cupy" if ON_GPU else "numpy")


def wait(xp: Any) -> None:
    """Until all that was asked of the module has been computed."""
    if xp is lockstep:
        lockstep.synchronize()
    elif ON_GPU:
        xp.cuda.Device().synchronize()


def seconds(xp: Any, work: Callable[[], object], repeats: int = 5) -> float:
    """The best time of `work`, after one run to warm up. It must return its result, or that is never computed."""
    times = []
    for _ in range(repeats + 1):
        wait(xp)
        start = time.perf_counter()
        result = work()
        wait(xp)
        times.append(time.perf_counter() - start)
        del result
    return min(times[1:])


def compare(name: str, prepare: Callable[[Any], Callable[[], object]], target: str = "", repeats: int = 5) -> float:
    """`prepare(xp)` makes the inputs and returns the work. Prints a line, and returns the peer's time over ours."""
    ours, theirs = (seconds(xp, prepare(xp), repeats) for xp in (lockstep, PEER))
    print(
        f"{name:<44} {ours * 1e3:10.3f} ms   {PEER.__name__} {theirs * 1e3:10.3f} ms   {theirs / ours:7.2f}x"
        + (f"   target {target}" if target else ""),
        flush=True,
    )
    return theirs / ours


print(f"Lockstep on {lockstep.default_device().properties['name']}, beside {PEER.__name__} {PEER.__version__}")
