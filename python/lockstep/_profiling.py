"""Timing lazy work, and naming it for NVIDIA's Nsight."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from . import _core


def benchmark(
    func: Callable[..., Any],
    args: Sequence[Any] = (),
    kwargs: Mapping[str, Any] | None = None,
    n_repeat: int | None = None,
    *,
    n_warmup: int = 2,
    seconds: float = 0.5,
) -> _core.BenchmarkResult:
    """Times `func(*args, **kwargs)`, and waits for every device after each call.

    What it returns is kept until then, so return the arrays that it makes: one that nothing holds is never computed.
    Without `n_repeat`, it runs for about `seconds`. Runs that compile a kernel do not count.
    """
    if n_repeat is not None and n_repeat < 1:
        raise ValueError(f"lockstep.benchmark: n_repeat is {n_repeat}; give at least 1, or None")
    call = functools.partial(func, *args, **(kwargs or {}))
    result: _core.BenchmarkResult = _core._benchmark(call, _core.synchronize, n_warmup, n_repeat or 0, seconds)
    return result


@contextlib.contextmanager
def named_range(name: str) -> Iterator[None]:
    """An NVTX range, as a `with` block or a decorator. The arrays that are made in it are launched in it."""
    _core._push_range(name)
    try:
        yield
    finally:
        _core._pop_range()
