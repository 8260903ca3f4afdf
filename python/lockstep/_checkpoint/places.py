"""Reads and sets the calling program's variables, attributes and items, by paths that stay the same from run to run."""

from __future__ import annotations

import collections
import contextlib
import copy
import ctypes
import inspect
import itertools
import sys
from collections.abc import Iterable, Iterator, Mapping, MutableMapping
from types import FrameType, FunctionType, MemberDescriptorType, MethodType, ModuleType
from typing import Any

Key = str | int
# The name of a scope, a variable in it, and then attributes and items.
Path = tuple[Key, ...]
Items = dict[Key, Any]

# The scope of the dictionary or the object that the checkpoint was given.
STATE = "state"
# How far the program is searched: its innermost calls, the containers below a variable, and the items of one and of all.
_FRAMES, _LEVELS, _MOST_ITEMS, _MOST_PLACES = 3, 4, 1000, 50_000
# A longer list of numbers is data, and holds no variables.
_MOST_NUMBERS = 16
# An object that has two paths is searched under both, since the loop may rebind one of them.
_PATHS_PER_OBJECT = 2


def _program_frames() -> Iterator[FrameType]:
    frame = inspect.currentframe()
    while frame is not None:
        if str(frame.f_globals.get("__package__")).partition(".")[0] != "lockstep":
            yield frame
        frame = frame.f_back


def _is_function(frame: FrameType) -> bool:
    return bool(frame.f_code.co_flags & inspect.CO_OPTIMIZED)


def is_snapshot(state: Mapping[str, Any]) -> bool:
    """Whether `state` is a running function's `locals()`, which Python before 3.13 renews whenever a frame is read."""
    frames = filter(_is_function, itertools.islice(_program_frames(), _FRAMES))
    return any(_locals_of(frame) is state for frame in frames)


def _locals_of(frame: FrameType) -> Mapping[str, Any]:
    snapshot: Mapping[str, Any] = frame.f_locals
    # Before Python 3.13 the frame keeps this snapshot, and so would keep arrays that the function has dropped.
    if isinstance(snapshot, dict) and sys.getrefcount(snapshot) == 3:
        variables = dict(snapshot)
        snapshot.clear()
        return variables
    return snapshot


def _set_local(frame: FrameType, name: str, value: Any) -> None:
    frame.f_locals[name] = value
    if sys.version_info < (3, 13):
        ctypes.pythonapi.PyFrame_LocalsToFast(ctypes.py_object(frame), ctypes.c_int(0))
        _locals_of(frame)  # empties the snapshot


def running_scopes(wanted: Iterable[Key] | None = None) -> dict[Key, Any]:
    """The frames and namespaces of the innermost calls, or those that are `wanted` among all calls."""
    scopes: dict[Key, Any] = {}
    for frame in itertools.islice(_program_frames(), _FRAMES if wanted is None else None):
        if _is_function(frame):
            scopes.setdefault(f"{frame.f_code.co_qualname}()", frame)
        elif frame.f_locals is not frame.f_globals:
            scopes.setdefault(frame.f_code.co_qualname, frame.f_locals)
        scopes.setdefault(f"module {frame.f_globals.get('__name__', '')}", frame.f_globals)
    return scopes if wanted is None else {name: scopes[name] for name in wanted if name in scopes}


def _slots_of(kind: type) -> dict[str, MemberDescriptorType]:
    declared = (vars(each) for each in kind.__mro__ if "__slots__" in vars(each))
    return {name: slot for each in declared for name, slot in each.items() if type(slot) is MemberDescriptorType}


def _attributes_of(holder: Any) -> Any:
    """Its `__dict__`, without running a class's own `__getattr__`."""
    try:
        return vars(holder) if issubclass(type(holder), type) else object.__getattribute__(holder, "__dict__")
    except AttributeError:
        return {}


def _cells_of(function: FunctionType) -> dict[str, Any]:
    return dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))


def _pairs_in(holder: Any) -> Iterator[tuple[Any, Any]]:
    kind = type(holder)
    if kind is FrameType:
        yield from _locals_of(holder).items()
    elif issubclass(kind, dict):
        yield from dict.items(holder)
    elif issubclass(kind, list | tuple | collections.deque):
        yield from enumerate(holder)
    elif kind is MethodType:
        yield "self", holder.__self__
    elif kind is FunctionType:
        for name, cell in _cells_of(holder).items():
            with contextlib.suppress(ValueError):  # an empty cell
                yield name, cell.cell_contents
    else:
        yield from _attributes_of(holder).items()
        for name, slot in _slots_of(kind).items():
            with contextlib.suppress(AttributeError):  # an empty slot
                yield name, slot.__get__(holder)


def items_of(holder: Any, is_scope: bool = False) -> Items:
    pairs = list(itertools.islice(_pairs_in(holder), None if is_scope else _MOST_ITEMS))
    return {key: item for key, item in pairs if type(key) is int or (type(key) is str and not key.startswith("__"))}


def _is_searched(value: Any, level: int) -> bool:
    """A class or a module is searched only where a variable names it, and never a library's."""
    kind = type(value)
    if kind in (int, float, bool, str, bytes, type(None), FrameType):
        return False
    if kind in (list, tuple) and len(value) > _MOST_NUMBERS:
        return not all(type(each) in (int, float, str) for each in value[:_MOST_ITEMS])
    if issubclass(kind, ModuleType):
        names = _attributes_of(value)
        return level == 0 and "__path__" not in names and names.get("__name__") not in sys.stdlib_module_names
    if issubclass(kind, type):
        return level == 0
    return str(kind.__module__).partition(".")[0] not in ("lockstep", "numpy")


def search(scopes: Mapping[Key, Any]) -> Iterator[tuple[Path, Any, Items]]:
    """The scopes and the containers within them, nearest first, each with its path and its items."""
    roots = set(map(id, scopes.values()))
    visits: collections.Counter[int] = collections.Counter()
    waiting: collections.deque[tuple[Path, Any]] = collections.deque(((name,), each) for name, each in scopes.items())
    places = 0
    while waiting and places < _MOST_PLACES:
        path, holder = waiting.popleft()
        items = items_of(holder, len(path) == 1)
        places += len(items)
        yield path, holder, items
        for key, item in items.items() if len(path) <= _LEVELS else ():
            if not _is_searched(item, len(path) - 1) or id(item) in roots or id(_attributes_of(item)) in roots:
                continue
            if visits[id(item)] < _PATHS_PER_OBJECT:
                visits[id(item)] += 1
                waiting.append(((*path, key), item))


def revisit(scopes: Mapping[Key, Any], paths: Iterable[Path]) -> Iterator[tuple[Path, Any, Items]]:
    """Like `search`, for whatever is now at the paths. Each must come after the path of its holder."""
    found: dict[Path, Items] = {(): dict(scopes)}
    for path in paths:
        around = found.get(path[:-1], {})
        if path[-1] in around:
            found[path] = items_of(around[path[-1]], len(path) == 1)
            yield path, around[path[-1]], found[path]


def holders_on(scopes: Mapping[Key, Any], path: Path) -> list[tuple[Any, Items]]:
    """The scope and each container on the way to a place, with their items. Empty if one of them is missing."""
    found = [(holder, items) for _, holder, items in revisit(scopes, (path[:end] for end in range(1, len(path))))]
    return found if len(found) == len(path) - 1 else []


def _with_item(holder: Any, key: Any, value: Any) -> Any:
    """Sets the item and returns the holder, or a new one if it is immutable."""
    kind = type(holder)
    if kind is FrameType:
        _set_local(holder, key, value)
    elif issubclass(kind, tuple):
        return tuple.__new__(kind, (*holder[:key], value, *holder[key + 1 :]))
    elif kind is MethodType:
        return MethodType(holder.__func__, value)
    elif issubclass(kind, MutableMapping | list | collections.deque):
        holder[key] = value
    elif kind is FunctionType:
        _cells_of(holder)[key].cell_contents = value
    elif issubclass(kind, type) or key in _slots_of(kind):
        (type if issubclass(kind, type) else object).__setattr__(holder, key, value)
    else:
        _attributes_of(holder)[key] = value
    return holder


def assign(holders: list[Any], path: Path, value: Any, kept: int) -> None:
    """Sets a place. Only the first `kept` holders are changed: the others give way to copies."""
    for level in reversed(range(len(holders))):
        holder = holders[level]
        changed = _with_item(holder if level < kept else copy.copy(holder), path[level + 1], value)
        if changed is holder:
            return
        value = changed


def spelled(path: Path) -> str:
    """For a message."""
    steps = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in path[2:])
    return f"'{path[1]}{steps}' of {path[0]}"
