"""`@cuda.jit`."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence
from types import FunctionType
from typing import Any, NoReturn, overload

from .._jit import signatures
from .._jit.generated import ArgumentKind, Generated
from .._jit.program import Function, translate
from .._jit.source import Source
from .._support.missing import not_supported
from ._launch import Launchable

# Numba's options that are advice to its compiler. Here kernels are always optimised, inlined and cached.
_ADVICE = {"cache", "fastmath", "forceinline", "inline", "lineinfo", "max_registers", "opt"}
_FORALL_THREADS = 256


class Kernel(Launchable):
    """A function that `kernel[blocks, threads](...)` launches, and that other kernels may call."""

    def __init__(self, function: FunctionType, declared: Sequence[Any], device: bool, debug: bool = False) -> None:
        super().__init__()
        self._function = Function(Source(function), tuple(map(signatures.parse, declared)), debug)
        self._is_device_function = device
        self.py_func = function
        functools.update_wrapper(self, function, updated=())

    def _generate(self, kinds: Sequence[ArgumentKind]) -> Generated:
        if self._is_device_function:
            self()
        return translate(self._function, kinds)

    def __call__(self, *arguments: Any, **keywords: Any) -> NoReturn:
        name = self.py_func.__name__
        if self._is_device_function:
            raise TypeError(f"{name} is a device function; call it from a kernel, or call {name}.py_func in Python")
        raise TypeError(f"a kernel needs a grid; write {name}[blocks, threads](...), or {name}.forall(count)(...)")

    def forall(self, ntasks: int, tpb: int = 0, stream: object = 0, sharedmem: int = 0) -> Callable[..., None]:
        """A launch of at least `ntasks` threads, in blocks of `tpb`, or of 256."""
        if operator.index(ntasks) < 0:
            raise ValueError(f"forall: the number of threads cannot be {ntasks}")
        threads = tpb or _FORALL_THREADS
        return self[-(-ntasks // threads), threads, stream, sharedmem]

    def __repr__(self) -> str:
        return f"<{'device function' if self._is_device_function else 'kernel'} {self.py_func.__qualname__}>"


@overload
def jit(func_or_sig: Callable[..., Any], device: bool = False, **options: Any) -> Kernel: ...
@overload
def jit(
    func_or_sig: str | Sequence[Any] | None = None, device: bool = False, **options: Any
) -> Callable[[Callable[..., Any]], Kernel]: ...
def jit(func_or_sig: Any = None, device: bool = False, **options: Any) -> Any:
    """Makes a function a kernel, or with `device=True` a function that only kernels call.

    It is compiled at the first launch with each list of argument types. A signature, or a list of them, converts
    numbers and checks arrays. With `debug=True`, a division by zero is an error.
    """
    debug = bool(options.pop("debug", False))
    if options.pop("boundscheck", False):
        raise NotImplementedError("cuda.jit: as in Numba, a kernel has no boundscheck; run it with LOCKSTEP_CHECK=1")
    for name in options.keys() - _ADVICE:
        not_supported("cuda.jit", f"the option {name}")
    if isinstance(func_or_sig, FunctionType):
        return Kernel(func_or_sig, (), device, debug)
    declared = [] if func_or_sig is None else func_or_sig if isinstance(func_or_sig, list) else [func_or_sig]
    return lambda function: Kernel(function, declared, device, debug)
