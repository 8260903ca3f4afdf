"""Explicit loops."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from . import _core
from ._core import ndarray


def _on_lists(function: Callable[..., Any]) -> Callable[[list[ndarray]], list[Any]]:
    def call(state: list[ndarray]) -> list[Any]:
        return _as_list(function(*state))

    return call


def _as_list(state: Any) -> list[Any]:
    return list(state) if isinstance(state, tuple | list) else [state]


def _shaped_like(state: Any, results: list[ndarray]) -> Any:
    return tuple(results) if isinstance(state, tuple | list) else results[0]


def while_loop(condition: Callable[..., Any], body: Callable[..., Any], state: Any) -> Any:
    """Each element takes `state = body(*state)` for as long as its own `condition(*state)` holds, in one kernel.

    The state is an array or a tuple of them, broadcast to one shape. Each function is called once, on arrays that
    stand for every iteration: it may read other arrays and draw random numbers, but not read the state on the host.
    """
    return _shaped_like(state, _core._while_loop(_on_lists(condition), _on_lists(body), _as_list(state)))


def repeat(a: Any, repeats: Any, axis: Any = None, *, state: Any = None) -> Any:
    """`repeat(a, repeats, axis=None)` is NumPy's: each element, so many times.

    `repeat(iterations, body, state)` is `state = body(*state)`, `iterations` times, with the bits and the random numbers of the
    plain loop. `body` is called once; see `while_loop`.
    """
    if not callable(repeats):
        return _core._repeat(a, repeats, axis)
    state = axis if state is None else state
    if state is None:
        raise TypeError("lockstep.repeat: a loop needs its state, as in repeat(iterations, body, state)")
    return _shaped_like(state, _core._repeat_loop(operator.index(a), _on_lists(repeats), _as_list(state)))
