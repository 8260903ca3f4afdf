"""For long runs: a progress bar, and checkpoints."""

from __future__ import annotations

import contextlib
import operator
import os
import sys
from collections.abc import Callable, Iterable, Iterator, MutableMapping
from typing import Any, Self, TypeVar

from . import _core, random
from ._checkpoint.bindings import Bindings
from ._checkpoint.unlisted import generator_on, is_variable
from ._core import ndarray

# The entry for the stream of the functions of `lockstep.random`, which `set_random_state` replaces.
_MODULE_STREAM = "lockstep.random"
# The note for a `Generator` that is still the first object, but has been assigned another `bit_generator`.
_REASSIGNED = "reassigned"
# The entry whose note describes the other places where the program holds its variables.
_UNLISTED = "lockstep.unlisted"

_Answer = TypeVar("_Answer")


class Progress:
    """Shows the steps that the device has really done, their rate and the time left, on standard error.

    for step in Progress(1000, "heat"): ...
    """

    def __init__(self, steps: int, label: str = "") -> None:
        self._steps = steps
        self._bar: _core._Progress | None = _core._Progress(operator.index(steps), label)

    def update(self, steps_done: int) -> None:
        """Says how far the program has come. It neither waits nor starts any work, so call it every step."""
        if self._bar is not None:
            self._bar.update(steps_done)

    def finish(self) -> None:
        """Waits for the device, and ends the bar with the time taken."""
        bar, self._bar = self._bar, None
        if bar is not None:
            bar.finish()

    def __iter__(self) -> Iterator[int]:
        with self:
            for step in range(self._steps):
                yield step
                self.update(step + 1)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        if kind is None:
            self.finish()
        self._bar = None


class Checkpoint:
    """Saves a run's variables between steps, and resumes from the file if it exists, with the same bits.

    `state` is a dictionary, or an object with attributes, of arrays, numbers and random generators; `names` picks some
    of them. Their other names and views are resumed too, when the loop begins. `locals()` in a function is only a copy,
    so it is refused once the loop rebinds one of them.
    It saves every `seconds`, on SIGUSR1 and after the last step; on Ctrl-C or SIGTERM it saves and lets the signal take
    its course. A file saved with other `parameters` is refused.

        run = Checkpoint("heat.npz", globals(), ["u", "rng"])
        for step in run.steps(100_000): ...
    """

    def __init__(
        self,
        file: str | os.PathLike[str] | None,
        state: Any,
        names: Iterable[str] | None = None,
        *,
        seconds: float = 600,
        parameters: str = "",
    ) -> None:
        self._state: MutableMapping[str, Any] = state if isinstance(state, MutableMapping) else vars(state)
        chosen = self._state if names is None else names.split() if isinstance(names, str) else names
        self._kinds = {name: type(self._state[name]) for name in chosen}
        first, store = self._values(), self._store()
        self._bindings = Bindings(self._state, self._entries(), is_shared=store is not None) if file else None
        self._generators = {
            name: (each, each._stream) for name, each in self._entries().items() if isinstance(each, random.Generator)
        }
        optional = [_MODULE_STREAM, _UNLISTED]
        self._run = _core._Checkpoint(os.fsencode(file or ""), _storable(first), optional, seconds, parameters, store)
        if self._run.has_resumed():
            self._adopt(self._run.resumed(first))
            self._ask(Bindings.resume, self._run.note(_UNLISTED), self._run.unlisted())
        self._run.drop_arrays()
        self._is_before_loop = True
        self._step = self._first_step = self._run.step()
        self._next_check = 0
        self._unfinished_step: int | None = None

    @property
    def step(self) -> int:
        """How many steps are done: at first 0, or those of the file."""
        if self._is_before_loop:
            self._ask(Bindings.may_begin)
        return self._step

    def steps(self, count: int) -> Iterator[int]:
        """From `step` up to `count`. Calls `update` after each, and `finish` after the last."""
        self._run.check_count(operator.index(count))
        self._ask(Bindings.begin)
        self._is_before_loop = False
        with self:
            for step in range(self._step, count):
                self._unfinished_step = step
                yield step
                self.update(step + 1)

    def due(self) -> bool:
        """Whether the timer has run out or a signal has come. From now until `finish`, signals are held back."""
        if self._next_check == 0:
            self._check()
        return self._run.due()

    def save(self, steps_done: int) -> None:
        """Waits for the variables and saves them. heat.npz, which it replaces, becomes heat.previous.npz."""
        self._step = steps_done
        self._with_values(self._run.save)

    def update(self, steps_done: int) -> None:
        """Saves if that is due."""
        self._step = steps_done
        if steps_done >= self._next_check:
            self._check()
        if self._run.due():
            self.save(steps_done)

    def finish(self) -> None:
        """Saves, unless that is done already or `steps` was left in the middle of a step. Lets signals through again."""
        if self._step == self._unfinished_step:
            self._run.release_signals()
        else:
            self._with_values(self._run.finish)

    def __enter__(self) -> Self:
        self._run.due()
        return self

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        try:
            if kind is None:
                self.finish()
        finally:
            self._run.release_signals()

    def _store(self) -> Any:
        """How the file is reached: None for a process alone."""
        return None

    def _adopt(self, resumed: dict[str, Any]) -> None:
        random._shared._stream = resumed.pop(_MODULE_STREAM)
        first = self._entries()
        for name, value in resumed.items():
            if self._run.note(name) == _REASSIGNED:
                first[name].bit_generator = generator_on(value, first[name].bit_generator, ())
                value = first[name]
            elif isinstance(value, _core._RandomStream):
                value = generator_on(value, first[name], first.values())
            elif self._kinds[name] is int and self._run.note(name):
                value = int(self._run.note(name), 16)
            elif not isinstance(first[name], ndarray):
                value = self._kinds[name](value.item() if isinstance(value, ndarray) else value)
            self._state[name] = value

    def _check(self) -> None:
        """Refuses early what a save would refuse: after the first step, and then ever less often."""
        if self._next_check == 0:
            self._with_values(lambda step: self._run.check())
        else:
            self._checked_values()
        self._next_check = self._step + max(self._step - self._first_step, 1)

    def _with_values(self, act: Callable[[int], None]) -> None:
        with contextlib.suppress(AttributeError, OSError, ValueError):
            sys.stdout.flush()  # a signal may end the process
        values = self._checked_values()
        unlisted, arrays = self._ask(Bindings.describe, self._is_copy()) or ("", [])
        self._run.put(_storable(values))
        self._run.put_unlisted(arrays)
        self._run.set_note(_UNLISTED, unlisted)
        for name, value in values.items():
            if _is_long(value):
                self._run.set_note(name, hex(value))
        for name, (generator, stream) in self._generators.items():
            if self._state[name] is generator and generator._stream is not stream:
                self._run.set_note(name, _REASSIGNED)
        try:
            act(self._step)
        finally:
            self._run.drop_arrays()

    def _checked_values(self) -> dict[str, Any]:
        self._is_before_loop = False
        values = self._values()
        self._ask(Bindings.check, self._is_copy())
        return values

    def _is_copy(self) -> bool:
        """Whether the program can no longer change the dictionary."""
        is_reachable = sys.getrefcount(self._state) > 2  # beyond the attribute and the argument
        return not is_reachable or (self._bindings is not None and self._bindings.is_snapshot)

    def _ask(self, method: Callable[..., _Answer], *arguments: Any) -> _Answer | None:
        """Calls a method of the bindings, if there is a file."""
        if self._bindings is None:
            return None
        entries = self._entries()
        try:
            return method(self._bindings, self._state, entries, *arguments)
        finally:
            if self._bindings.is_snapshot:
                self._state.update(entries)

    def _entries(self) -> dict[str, Any]:
        return {name: self._state[name] for name in self._kinds}

    def _values(self) -> dict[str, Any]:
        values = self._entries()
        for name, value in values.items():
            kind = type(value)
            # A Python number and an array of the same value give results of different types.
            if kind is not self._kinds[name]:
                raise TypeError(
                    f"the checkpoint's {name!r} began as {self._kinds[name].__name__} and is now {kind.__name__}; "
                    "begin it as what it becomes, such as 0.0 or lockstep.zeros(())"
                )
            if not is_variable(value):
                raise TypeError(
                    f"a checkpoint holds Lockstep's arrays and generators, and numbers, but {name!r} is a "
                    f"{kind.__module__}.{kind.__name__}; convert it, or leave it out of `names`"
                )
        values[_MODULE_STREAM] = random._shared
        return {name: getattr(value, "_stream", value) for name, value in values.items()} | {_UNLISTED: None}


def _is_long(value: Any) -> bool:
    return type(value) is int and not -(2**63) <= value < 2**63


def _storable(values: dict[str, Any]) -> dict[str, Any]:
    """An integer beyond 64 bits is stored as the nearest one within them, and in full as a note."""
    return {name: max(min(each, 2**63 - 1), -(2**63)) if _is_long(each) else each for name, each in values.items()}
