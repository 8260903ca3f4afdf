"""Follows a checkpoint's variables into the places where the program holds them under other names.

There is one rule. A place is saved if it holds a listed value or a view of one, or did so when the loop began, and on
resuming it is set when the loop begins. That is right whether or not the loop goes on to read it.
"""

from __future__ import annotations

import json
import weakref
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any

from .. import _core
from .._core import ndarray
from . import places, unlisted
from .places import STATE, Key, Path
from .unlisted import is_generator, is_number

_REMEDY = "keep the variables in an object or a dictionary and use them there, as in state.u = state.u + 1"


def _reference_to(value: Any) -> Callable[[], Any]:
    """Gives an array, a generator or a number back without keeping an array alive. Anything else becomes None."""
    if type(value) is ndarray:
        return weakref.ref(value)
    kept = value if is_number(value) or is_generator(value) else None
    return lambda: kept


def _is_same(a: Any, b: Any) -> bool:
    return a is b or (is_number(a) and type(a) is type(b) and bool(a == b))


def _is_cached(number: Any) -> bool:
    """Python has one object for each small integer, so unrelated variables may hold the same one."""
    return isinstance(number, int) and -5 <= number <= 256


def _overlap(a: Any, b: Any) -> bool:
    """Whether a change through one would show in the other."""
    if type(a) is ndarray and type(b) is ndarray:
        return a is b or bool(_core._may_share_memory(a, b))
    return is_generator(a) and is_generator(b) and a._stream is b._stream


@dataclass(frozen=True)
class _Start:
    """What a place held when the loop began."""

    value: Callable[[], Any]
    is_variable: bool  # an array, a generator or a number
    sources: list[str] = field(default_factory=list)  # the entries that it was, or was a view of
    is_view: bool = False


_NOTHING = _Start(lambda: None, is_variable=False)
_OTHER = _Start(lambda: None, is_variable=False)


class Bindings:
    """Is made before the entries of `state` are resumed. Every call is given their present values."""

    def __init__(self, state: Mapping[str, Any], entries: Mapping[str, Any], is_shared: bool) -> None:
        self.is_snapshot = places.is_snapshot(state)
        self._is_shared = is_shared  # by MPI processes, which can save no array of unknown partition
        self._first = {name: _reference_to(value) for name, value in entries.items()}
        self._first_sizes = {name: each.size for name, each in entries.items() if type(each) is ndarray}
        self._first_streams = {name: each._stream for name, each in entries.items() if is_generator(each)}
        self._resumed = self._first
        self._holders: dict[Path, tuple[type, int]] = {}
        self._empty_holders: list[Any] = []  # kept, so that their successors have other identities
        self._starts: dict[Path, _Start] = {}
        self._has_seen_start = self._has_stepped = False
        self._askers: set[Key] = set()
        self._saved: dict[str, Any] = {"places": [], "began": []}
        self._values: dict[Path, Any] = {}  # those of the saved places, until the first step is done
        self._restored: set[Path] = set()
        self._read_back: set[Path] = set()  # the places that the program itself has given a resumed entry
        self._namesakes: set[Key] = set()  # the entries that some place of the same name has held
        self._note(state, entries)
        self._read_back.clear()

    def resume(self, state: Mapping[str, Any], entries: Mapping[str, Any], text: str, arrays: list[ndarray]) -> None:
        """Takes what `describe` gave for the file, once the entries have their saved values."""
        self._resumed = {name: _reference_to(value) for name, value in entries.items()}
        if not text:
            return
        self._saved = json.loads(text)
        first = {name: each() for name, each in self._first.items()}
        reader = unlisted.Reader(entries, first, self._first_streams, arrays)
        for place in self._saved["places"]:
            path = place["path"] = tuple(place["path"])
            start = self._starts.get(path)
            self._values[path] = reader.read(place["value"], start.value() if start else None)
        if not self._saved["has_seen_start"]:
            self._restore(state, skipped=set())

    def _has_moved(self, state: Mapping[str, Any], entries: Mapping[str, Any]) -> bool:
        """Whether a step seems to be under way: an entry, or a place that held one, has been given something new."""
        if not all(_is_same(value, self._resumed[name]()) for name, value in entries.items()):
            return True
        return any(
            path not in self._restored
            and not _is_same(value, start.value())
            and not self._sources(path, value, entries)
            for path, start, value in self._followers(state)
            if not is_number(start.value()) or path[-1] in start.sources
        )

    def begin(self, state: Mapping[str, Any], entries: Mapping[str, Any]) -> None:
        """A loop begins here."""
        self._has_seen_start = True
        self._note(state, entries)
        self._restore(state, skipped=set())

    def may_begin(self, state: Mapping[str, Any], entries: Mapping[str, Any]) -> None:
        """The program asks for the step, as it does before a loop, but may also do within the first iteration."""
        callers = places.running_scopes().keys()
        if not callers <= self._askers and not self._has_moved(state, entries):
            self._has_seen_start = True
            self._note(state, entries)
            self._restore(state, skipped=set(self._restored))
        self._askers |= callers

    def check(self, state: Mapping[str, Any], entries: Mapping[str, Any], is_copy: bool) -> None:
        """After a step. `is_copy` tells that the program can no longer change the entries."""
        self._has_stepped = True
        if self._values:
            self._check_restored()
            self._values = {}
        for path, start, value in self._followers(state) if is_copy else ():
            name = path[-1]
            if name in start.sources and not start.is_view and not _is_same(value, entries[name]):
                raise ValueError(
                    f"the checkpoint's {name!r} is not the loop's: the loop rebinds a variable, and the dictionary "
                    f"that the checkpoint was given, such as locals() in a function, holds only a copy of it; {_REMEDY}"
                )

    def describe(
        self, state: Mapping[str, Any], entries: Mapping[str, Any], is_copy: bool
    ) -> tuple[str, list[ndarray]]:
        """The places to be saved, as text, and the arrays that it refers to."""
        writer = unlisted.Writer(entries, self._first_streams)
        rows = []
        is_copy = is_copy or any(
            not _is_same(value, start.value()) and not is_number(value) and self._stands_for(start, value, entries)
            for _, start, value in self._followers(state)
        )
        for path, value, kept in self._places_now(state, entries):
            start = self._starts.get(path)
            is_rebound = start is None or value is None or not _is_same(value, start.value())
            if self._is_saved(path, value, entries, is_rebound or path in self._restored, is_copy):
                described = writer.write(path, value, start.sources if start else [])
                rows.append({"path": path, "value": described, "kept": kept, "is_new": start is None})
                rows[-1]["stands_for"] = self._stands_for(start, value, entries) if start and is_rebound else []
        began = [path for path, start in self._starts.items() if start.sources]
        saved = {"places": rows, "began": began, "has_seen_start": self._has_seen_start}
        return json.dumps(saved) if rows else "", writer.arrays

    def _scopes(self, state: Mapping[str, Any], is_new_search: bool = False) -> dict[Key, Any]:
        known = [path[0] for path in self._holders if len(path) == 1]
        running = places.running_scopes(None if is_new_search else known)
        others = {name: scope for name, scope in running.items() if scope is not state}
        return others if self.is_snapshot else {STATE: state, **others}

    def _note(self, state: Mapping[str, Any], entries: Mapping[str, Any]) -> None:
        """Looks at what each place holds. One that has once held a listed value keeps that start."""
        scopes = self._scopes(state, is_new_search=True)
        known = {path[0] for path in self._holders} if self._has_stepped else ()
        listed = {id(each) for name in entries for each in self._versions(name, entries)}
        present = set(map(id, entries.values()))
        for around, holder, items in places.search(scopes):
            if around[0] in known:
                continue
            if not any(path[: len(around)] == around for path in self._restored) or around not in self._holders:
                self._holders[around] = type(holder), id(holder)
                if not items and type(holder) in (list, dict, SimpleNamespace):
                    self._empty_holders.append(holder)
            for key, value in items.items():
                path = (*around, key)
                if id(value) in present:
                    self._read_back.add(path)
                is_settled = path in self._starts and (self._starts[path].sources or path in self._restored)
                if is_settled or (holder is state and key in entries):
                    continue
                if not unlisted.is_variable(value):
                    self._starts[path] = _NOTHING if value is None else _OTHER
                    continue
                is_unrelated = is_number(value) and id(value) not in listed and key not in entries
                sources = [] if is_unrelated else self._sources(path, value, entries)
                if key in sources:
                    self._namesakes.add(key)
                is_itself = any(_is_same(value, each) for name in sources for each in self._versions(name, entries))
                self._starts[path] = _Start(_reference_to(value), True, sources, bool(sources) and not is_itself)

    def _versions(self, name: str, entries: Mapping[str, Any]) -> tuple[Any, Any]:
        return entries[name], self._first[name]()

    def _sources(self, path: Path, value: Any, entries: Mapping[str, Any]) -> list[str]:
        """The entries whose present or first value this is, or is a view of."""
        if not is_number(value):
            return [name for name in entries if any(_overlap(value, each) for each in self._versions(name, entries))]
        name = path[-1]
        if isinstance(name, str) and name in entries and any(_is_same(value, v) for v in self._versions(name, entries)):
            return [name]
        return [name for name in entries if any(value is each for each in self._versions(name, entries))]

    def _followers(self, state: Mapping[str, Any]) -> Iterator[tuple[Path, _Start, Any]]:
        """The places that began with a listed value, and what they hold now."""
        starts = {path: start for path, start in self._starts.items() if start.sources}
        on_the_way = dict.fromkeys(path[:end] for path in starts for end in range(1, len(path)))
        for around, _, items in places.revisit(self._scopes(state), on_the_way):
            for key, value in items.items():
                path = (*around, key)
                if path in starts:
                    yield path, starts[path], value

    def _places_now(self, state: Mapping[str, Any], entries: Mapping[str, Any]) -> Iterator[tuple[Path, Any, int]]:
        """Each place that a resumed run can set, its value, and how many of its holders are still the first objects."""
        kept: dict[Path, int] = {(): 0}
        holders = list(places.revisit(self._scopes(state), self._holders))
        first = {id(holder) for around, holder, _ in holders if self._holders[around] == (type(holder), id(holder))}
        for around, holder, items in holders:
            kind, identity = self._holders[around]
            if type(holder) is not kind or around[:-1] not in kept:
                continue
            is_first = len(around) == 1 or (id(holder) == identity and kept[around[:-1]] == len(around) - 1)
            kept[around] = kept[around[:-1]] + is_first
            for key, value in items.items():
                path = (*around, key)
                is_listed = holder is state and key in entries
                is_first_holder = id(value) in first or (type(value) is SimpleNamespace and id(vars(value)) in first)
                is_old = is_first_holder and path not in self._restored
                if (path in self._starts or isinstance(key, str)) and not is_listed and not is_old:
                    yield path, value, kept[around]

    def _is_saved(self, path: Path, value: Any, entries: Mapping[str, Any], is_rebound: bool, is_copy: bool) -> bool:
        start = self._starts.get(path, _OTHER)
        if not unlisted.is_variable(value) and not (value is None and start.sources):
            return not self._is_shared and self._is_new_container_of_views(path, value, entries)
        if is_number(start.value()) and path[-1] not in start.sources and start.sources:
            if not (is_rebound and self._is_renamed_number(start, value, entries, is_copy)):
                return type(value) is ndarray and not self._is_shared and bool(self._sources(path, value, entries))
        elif not start.sources and (is_number(value) or not self._sources(path, value, entries)):
            return False
        if start.sources and not is_rebound:
            return not self._is_shared and self._is_left_behind(start, value, entries)
        return not self._is_shared or self._is_saved_by_all(path, start, value, entries)

    def _is_new_container_of_views(self, path: Path, value: Any, entries: Mapping[str, Any]) -> bool:
        """Such as `(u, v)`, made by the loop. The first container need not have had a place for each item."""
        items = unlisted.plain_items(value)
        if not items or (path not in self._holders and self._starts.get(path) is _OTHER):
            return False
        if self._holders.get(path, (None,))[0] is type(value) and all((*path, key) in self._starts for key in items):
            return False
        return all(not is_number(each) and self._sources(path, each, entries) for each in items.values())

    def _is_left_behind(self, start: _Start, value: Any, entries: Mapping[str, Any]) -> bool:
        """Whether it is an entry's first array or stream, which the loop may have changed before rebinding the entry."""
        if is_number(value):
            return False
        sharing = {name: each for name, each in entries.items() if _overlap(value, each)}
        if is_generator(value):
            return not sharing
        if any(self._is_unchanged(name, entries) or _core._have_same_storage(value, a) for name, a in sharing.items()):
            return False
        return bool(_core._is_writable(value)) and any(value.size <= self._first_sizes[each] for each in start.sources)

    def _is_renamed_number(self, start: _Start, value: Any, entries: Mapping[str, Any], is_copy: bool) -> bool:
        """Numbers such as 0.0 are shared by unrelated variables, so one of another name needs more evidence.

        `is_copy` tells that the entries are known to be copies of other variables.
        """
        for name in start.sources:
            is_unnamed_copy = is_copy and name not in self._namesakes
            if value is entries[name] and (is_unnamed_copy or not _is_cached(value)):
                return True
            is_stale = name not in self._namesakes and self._is_unchanged(name, entries)
            if is_stale and (is_copy or not _is_cached(start.value())):
                return True
        return False

    def _stands_for(self, start: _Start, value: Any, entries: Mapping[str, Any]) -> list[str]:
        """The entries for which a rebound place may be the loop's real variable: they follow it, or stand still."""
        return [name for name in start.sources if _is_same(value, entries[name]) or self._is_unchanged(name, entries)]

    def _is_unchanged(self, name: str, entries: Mapping[str, Any]) -> bool:
        return _is_same(entries[name], self._first[name]())

    def _is_saved_by_all(self, path: Path, start: _Start, value: Any, entries: Mapping[str, Any]) -> bool:
        """With MPI, only other names for the entries, and views that the store refuses if they are partitioned."""
        if any(_is_same(value, each) for each in entries.values()):
            return start.is_variable
        if start.is_view:
            return any(_overlap(value, each) for each in entries.values())
        suspects = [name for name in start.sources if not is_number(value) or name == path[-1]]
        stale = [name for name in suspects if self._is_unchanged(name, entries)]
        if stale:
            raise ValueError(
                f"the loop rebinds {places.spelled(path)}, and the checkpoint's {stale[0]!r} holds only a copy of its "
                f"first value; {_REMEDY}"
            )
        return False

    def _restore(self, state: Mapping[str, Any], skipped: set[Path]) -> None:
        scopes = self._scopes(state)
        for place in self._saved["places"] if self._values else ():
            path = place["path"]
            holders = places.holders_on(scopes, path)
            is_known = path in self._starts or (place["is_new"] and path[:-1] in self._holders)
            if not holders or not is_known or path in skipped:
                continue
            self._restored.add(path)
            items = holders[-1][1]
            if path[-1] not in items or items[path[-1]] is not self._values[path]:
                places.assign([holder for holder, _ in holders], path, self._values[path], place["kept"])

    def _check_restored(self) -> None:
        """Refuses a program that seems to keep, in a place that has not been set, what the saved one had rebound."""
        began = set(map(tuple, self._saved["began"]))
        for place in self._saved["places"]:
            lost, names = place["path"], place["stands_for"]
            if not names or lost in self._restored:
                continue
            for path, start in self._starts.items():
                if not set(start.sources) & set(names) or ("entry" in place["value"] and path in self._read_back):
                    continue
                is_like_it = path[1:] == lost[1:] or (path[0] == lost[0] and not is_number(start.value()))
                if path == lost or (is_like_it and path not in began and lost[0] != STATE):
                    raise ValueError(
                        f"the run that was saved kept {names[0]!r} in {places.spelled(lost)} too, and this one has "
                        f"not resumed {places.spelled(path)}; resume with the program that saved it, or read the "
                        "variable from the checkpoint's dictionary before the loop"
                    )
