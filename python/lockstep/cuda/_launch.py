"""What every kind of kernel shares: its translations, and arguments from other libraries.

A launch with Lockstep arrays and numbers of types that the kernel has seen does not come here.
"""

from __future__ import annotations

import collections
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy

from .. import _core
from .._core import ndarray
from .._device import Device
from .._jit.generated import ArgumentKind, Generated
from .._jit.source import TypingError
from ._arrays import as_cuda_array, is_cuda_array
from ._host_arguments import copies_by_id
from .stream import require_own

_COPIES_BEFORE_WARNING = 3  # from one line, which is then taken to be in a loop
_DEFAULT_ARCHITECTURE = 80


class PerformanceWarning(UserWarning):
    """A kernel is launched in a way that is much slower than need be."""

    __module__ = "lockstep.cuda"


def _flattened(arguments: tuple[Any, ...]) -> Iterator[Any]:
    for each in arguments:
        if isinstance(each, tuple):
            yield from _flattened(each)
        elif each is not None:
            yield each


def _mapped(arguments: tuple[Any, ...], change: Callable[[Any], Any]) -> tuple[Any, ...]:
    items = (_mapped(each, change) if isinstance(each, tuple) else change(each) for each in arguments)
    return tuple.__new__(type(arguments), items)


def shared(given: Any) -> Any:
    """Another library's array as ours, without a copy. NumPy's stay as they are."""
    if given is None or isinstance(given, ndarray | numpy.ndarray | numpy.number | numpy.bool_ | int | float | complex):
        return given
    _core._require_bare_numbers(given)
    if hasattr(given, "__dlpack__") or is_cuda_array(given):
        return as_cuda_array(given)
    remedy = "make it an array with cuda.to_device" if isinstance(given, list | range) else "pass its parts"
    raise TypeError(f"a kernel takes arrays, numbers and tuples of them, not a {type(given).__name__}; {remedy}")


def _on_device(arguments: tuple[Any, ...]) -> tuple[Any, ...]:
    arguments = _mapped(arguments, shared)
    device = next((each.device for each in _flattened(arguments) if isinstance(each, ndarray)), None)
    copies = copies_by_id([each for each in _flattened(arguments) if isinstance(each, numpy.ndarray)], device)
    return _mapped(arguments, lambda each: copies.get(id(each), each))


class Launchable(_core._Dispatcher):
    """`self[blocks, threads](...)` launches what `_generate` writes for the kinds of those arguments."""

    def __init__(self) -> None:
        super().__init__()
        self._translations: dict[tuple[Any, ...], Generated] = {}
        self._copying_lines: collections.Counter[tuple[str, int]] = collections.Counter()

    def _generate(self, kinds: Sequence[ArgumentKind]) -> Generated:
        raise NotImplementedError

    def _generated(self, kinds: tuple[Any, ...]) -> Generated:
        if kinds not in self._translations:
            try:
                self._translations[kinds] = self._generate([ArgumentKind(*each) for each in kinds])
            except TypingError as error:
                raise error.with_traceback(None) from None  # the translator's frames would bury the user's line
        return self._translations[kinds]

    _check_stream = staticmethod(require_own)

    def _adapted(self, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
        """For a kind of kernel that reads some foreign arguments in its own way."""
        return arguments

    def _launch_foreign(self, launch: Callable[..., None], given: tuple[Any, ...]) -> None:
        given = self._adapted(given)
        arguments = _on_device(given)
        generated = self._generated(_core._argument_kinds(arguments))
        copied = [
            (parameter, host, copy)
            for parameter, host, copy in zip(
                generated.parameters, _flattened(given), _flattened(arguments), strict=True
            )
            if isinstance(host, numpy.ndarray)
        ]
        if copied:
            self._note_copies(generated.name)
        launch(*arguments)
        for parameter, host, copy in copied:
            if parameter.written:
                host[...] = copy.get()

    def _note_copies(self, name: str) -> None:
        caller, level = sys._getframe(), 1
        while caller.f_back and caller.f_globals.get("__package__") == __package__:
            caller, level = caller.f_back, level + 1
        line = caller.f_code.co_filename, caller.f_lineno
        self._copying_lines[line] += 1
        if self._copying_lines[line] == _COPIES_BEFORE_WARNING:
            advice = "copy them once with cuda.to_device, and fetch the result with copy_to_host"
            warnings.warn(f"each launch of {name} copies NumPy arrays; {advice}", PerformanceWarning, stacklevel=level)

    def _inspected(self, arguments: tuple[Any, ...]) -> Generated:
        if arguments:
            return self._generated(_core._argument_kinds(_on_device(self._adapted(arguments))))
        if not self._translations:
            raise ValueError("the code depends on the arguments' types; launch the kernel first, or give its arguments")
        return next(reversed(self._translations.values()))

    def inspect_source(self, *arguments: Any) -> str:
        """The C++ for these arguments; without any, for the types that it met last."""
        return self._inspected(arguments).source

    def inspect_ptx(self, *arguments: Any, cc: tuple[int, int] | None = None) -> str:
        """The PTX for these arguments; without any, for the types that it met last. It needs NVRTC, but no GPU.

        `cc` is a compute capability such as (9, 0): by default the default device's, and (8, 0) if that is no GPU.
        """
        if cc is not None:
            architecture = 10 * cc[0] + cc[1]
        else:
            own = Device().compute_capability
            architecture = int(own) if own.isdigit() else _DEFAULT_ARCHITECTURE
        return _core._ptx_of(self._inspected(arguments), architecture)
