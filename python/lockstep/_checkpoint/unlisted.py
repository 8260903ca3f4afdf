"""How a checkpoint's file describes a value that is not listed: by the entry that it is or views, or else in full."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from types import SimpleNamespace
from typing import Any

import numpy

from .. import _core, random
from .._core import ndarray
from . import places

_CONTAINERS: dict[str, Any] = {each.__name__: each for each in (tuple, list, dict, SimpleNamespace)}


def is_number(value: Any) -> bool:
    return type(value) in (float, int, bool) or issubclass(type(value), numpy.number)


def is_generator(value: Any) -> bool:
    return issubclass(type(value), random.Generator | random.RandomState | random.BitGenerator)


def is_variable(value: Any) -> bool:
    """Whether a checkpoint can hold it."""
    return type(value) is ndarray or is_number(value) or is_generator(value)


def plain_items(value: Any) -> places.Items:
    """All the items of a container that a description can make again, or else nothing."""
    if type(value) not in _CONTAINERS.values():
        return {}
    items = places.items_of(value)
    return items if len(items) == len(vars(value) if type(value) is SimpleNamespace else value) else {}


def generator_on(stream: _core._RandomStream, model: Any, known: Iterable[Any]) -> Any:
    """A generator of the type of `model` that draws from `stream`: a known one if there is such."""
    for each in (model, *known):
        if type(each) is type(model) and each._stream is stream:
            return each
    made = object.__new__(type(model))
    getattr(made, "__dict__", {}).update(getattr(model, "__dict__", {}))
    if isinstance(model, random.Generator):
        random.Generator.__init__(made, generator_on(stream, model.bit_generator, ()))
    else:
        made._stream = stream
    return made


def _bytes_spanned(a: ndarray) -> range:
    reaches = [(extent - 1) * stride for extent, stride in zip(a.shape, a.strides, strict=True)]
    first = a.data.ptr + sum(each for each in reaches if each < 0)
    return range(first, a.data.ptr + sum(each for each in reaches if each > 0) + a.itemsize)


class Writer:
    """Gives each description as a dictionary for JSON. The arrays that they refer to gather in `arrays`."""

    def __init__(self, entries: Mapping[str, Any], first_streams: Mapping[str, _core._RandomStream]) -> None:
        self._entries, self._first_streams = entries, first_streams
        self._numbers: dict[int, int] = {}  # of the arrays and the streams, by identity
        self.arrays: list[ndarray] = []

    def write(self, path: places.Path, value: Any, sources: list[str]) -> dict[str, Any]:
        for name in sources if is_number(value) else self._entries:
            if self._entries[name] is value:
                return {"entry": name}
        if type(value) is ndarray:
            return self._array(path, value)
        if is_generator(value):
            return self._generator(value)
        items = plain_items(value)
        if items:
            described = [(key, self.write((*path, key), item, [])) for key, item in items.items()]
            return {"container": type(value).__name__, "items": described}
        if isinstance(value, numpy.number):
            return {"bytes": value.tobytes().hex(), "dtype": value.dtype.str}
        return {"number": value}

    def _array(self, path: places.Path, value: ndarray) -> dict[str, Any]:
        saved: dict[Any, Any] = dict(self._entries)
        saved.update(enumerate(self.arrays))
        viewed = {key: a for key, a in saved.items() if type(a) is ndarray and _core._may_share_memory(a, value)}
        if viewed and not any(_core._have_same_storage(each, value) for each in viewed.values()):
            return self._shared_memory(path, value, viewed)
        if id(value) not in self._numbers:
            self._numbers[id(value)] = len(self.arrays)
            self.arrays.append(value)
        return {"array": self._numbers[id(value)], "is_scalar": value._is_scalar}

    def _shared_memory(self, path: places.Path, value: ndarray, viewed: dict[Any, ndarray]) -> dict[str, Any]:
        """An array over the bytes of a saved one, as `view(dtype)` makes."""
        inner = _bytes_spanned(value)
        for name, each in viewed.items():
            outer = _bytes_spanned(each)
            if outer.start <= inner.start and inner.stop <= outer.stop:
                layout = {"shape": value.shape, "strides": value.strides, "offset": value.data.ptr - each.data.ptr}
                return {"bytes_of": name, "dtype": value.dtype.str, "is_writable": _core._is_writable(value)} | layout
        raise ValueError(
            f"{places.spelled(path)} overlaps an array of the checkpoint through shared memory, as a view of another "
            "dtype does, and reaches beyond it; list the array that holds all of the elements"
        )

    def _generator(self, value: Any) -> dict[str, Any]:
        stream, described = value._stream, {"generator": type(value).__name__}
        for name, each in self._entries.items():
            if is_generator(each) and each._stream is stream:
                return described | {"stream_of": name}
        home = next((name for name, each in self._first_streams.items() if each is stream), None)
        number = self._numbers.setdefault(id(stream), len(self._numbers))
        return described | {"state": stream.state(), "home": home, "stream": number}


class Reader:
    """Makes the values again from their descriptions."""

    def __init__(
        self,
        entries: Mapping[str, Any],
        first: Mapping[str, Any],
        first_streams: Mapping[str, _core._RandomStream],
        arrays: list[ndarray],
    ) -> None:
        self._entries, self._first_streams, self._arrays = entries, first_streams, arrays
        self._generators = [each for each in (*entries.values(), *first.values()) if is_generator(each)]
        self._streams: dict[int, _core._RandomStream] = {}

    def read(self, described: Mapping[str, Any], before: Any) -> Any:
        """`before` is what the place holds so far."""
        if "entry" in described:
            return self._entries[described["entry"]]
        if "array" in described:
            found = self._arrays[described["array"]]
            return found[()] if described["is_scalar"] else found
        if "bytes_of" in described:
            return self._shared_memory(described)
        if "generator" in described:
            return self._generator(described, before)
        if "container" in described:
            items = {key: self.read(item, None) for key, item in described["items"]}
            kind = _CONTAINERS[described["container"]]
            return kind(**items) if kind is SimpleNamespace else kind(items if kind is dict else items.values())
        if "bytes" in described:
            return numpy.frombuffer(bytes.fromhex(described["bytes"]), described["dtype"])[0]
        return described["number"]

    def _shared_memory(self, described: Mapping[str, Any]) -> ndarray:
        key, dtype = described["bytes_of"], numpy.dtype(described["dtype"])
        base = self._arrays[key] if isinstance(key, int) else self._entries[key]
        strides = [each // dtype.itemsize for each in described["strides"]]
        memory = base.data
        address = memory.ptr + described["offset"]
        made: ndarray = _core._from_address(
            address, dtype, described["shape"], strides, base.device, described["is_writable"], memory
        )
        inner, outer = _bytes_spanned(made), _bytes_spanned(base)
        if inner.start < outer.start or inner.stop > outer.stop:
            raise ValueError("the checkpoint is from another run: a view does not lie within its array")
        return made

    def _generator(self, described: Mapping[str, Any], before: Any) -> Any:
        if "stream_of" in described:
            stream = self._entries[described["stream_of"]]._stream
        else:
            stream = self._streams.setdefault(described["stream"], _core._RandomStream.seeded(0))
            stream = self._first_streams.get(described["home"], stream)
            stream.set_state(described["state"])
        kind = described["generator"]
        model = next((each for each in (before, *self._generators) if type(each).__name__ == kind), None)
        if model is None:
            model = random.default_rng(0) if kind == "Generator" else getattr(random, kind)(0)
        self._generators.append(generator_on(stream, model, self._generators))
        return self._generators[-1]
