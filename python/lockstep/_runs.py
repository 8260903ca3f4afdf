"""For long runs: a progress bar, and checkpoints."""

from __future__ import annotations

import contextlib
import operator
import os
import sys
from collections.abc import Callable, Iterable, Iterator, MutableMapping
from typing import Any, Self

import numpy

from . import _core
from ._core import ndarray

__all__ = ["Checkpoint", "Progress"]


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
    of them. The loop must keep its variables there. It saves every `seconds`, on SIGUSR1 and after the last step; on
    Ctrl-C or SIGTERM it saves and lets the signal take its course. A file saved with other `parameters` is refused.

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
        self._is_checked = False
        self._run = _core._Checkpoint(os.fsencode(file or ""), self._values(), seconds, parameters, self._store())
        self._step = self._run.step()
        for name, value in self._run.take().items():
            if self._run.has_resumed():
                self._state[name] = _like(self._state[name], value)

    @property
    def step(self) -> int:
        """How many steps are done: at first 0, or those of the file."""
        return self._step

    def steps(self, count: int) -> Iterator[int]:
        """From `step` up to `count`. Calls `update` after each, and `finish` after the last."""
        self._run.check_count(operator.index(count))
        with self:
            for step in range(self._step, count):
                yield step
                self.update(step + 1)

    def due(self) -> bool:
        """Whether the timer has run out or a signal has come. From now until `finish`, signals are held back."""
        if not self._is_checked:  # now, and not at the first save
            self._values()
            self._is_checked = True
        return self._run.due()

    def save(self, steps_done: int) -> None:
        """Waits for the variables and saves them. heat.npz, which it replaces, becomes heat.previous.npz."""
        self._step = steps_done
        self._with_values(self._run.save)

    def update(self, steps_done: int) -> None:
        """Saves if that is due."""
        self._step = steps_done
        if self.due():
            self.save(steps_done)

    def finish(self) -> None:
        """Saves, unless the step of the last `update` is saved already, and lets signals through again."""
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

    def _with_values(self, act: Callable[[int], None]) -> None:
        with contextlib.suppress(AttributeError, OSError, ValueError):
            sys.stdout.flush()  # a signal may end the process
        self._run.put(self._values())
        try:
            act(self._step)
        finally:
            self._run.take()

    def _values(self) -> dict[str, Any]:
        values = {name: self._state[name] for name in self._kinds}
        for name, value in values.items():
            kind = type(value)
            # A Python number and an array of the same value give results of different types.
            if kind is not self._kinds[name]:
                raise TypeError(
                    f"the checkpoint's {name!r} began as {self._kinds[name].__name__} and is now {kind.__name__}; "
                    "begin it as what it becomes, such as 0.0 or lockstep.zeros(())"
                )
            if not (
                kind in (ndarray, float, int, bool) or isinstance(value, numpy.number) or hasattr(value, "_stream")
            ):
                raise TypeError(
                    f"a checkpoint holds Lockstep's arrays and generators, and numbers, but {name!r} is a "
                    f"{kind.__module__}.{kind.__name__}; convert it, or leave it out of `names`"
                )
        return {name: getattr(value, "_stream", value) for name, value in values.items()}


def _like(first: Any, saved: Any) -> Any:
    if isinstance(first, ndarray):
        return saved[()] if first._is_scalar and saved.ndim == 0 else saved
    return type(first)(saved.item() if isinstance(saved, ndarray) else saved)
