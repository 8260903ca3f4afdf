"""Seeds, saved states, and the two kinds of generator."""

from __future__ import annotations

import json
import operator
from collections.abc import Iterator
from typing import Any

import numpy

from .. import _core
from .._core import ndarray
from .._numpy.creation import asnumpy
from .._support.typing import ArrayLike, DTypeLike
from ._distributions import Distributions, Size, into

# Pickles name the classes in this module, so those names must stay.
_PUBLIC = "lockstep.random"
_Stream = _core._RandomStream


def _words(seed: Any) -> Iterator[int]:
    if not isinstance(seed, int) and numpy.iterable(seed) and not isinstance(seed, str):
        for each in seed:
            yield from _words(each)
        return
    number = operator.index(seed)
    if number < 0:
        raise ValueError(f"lockstep.random: a seed cannot be negative, as {number} is")
    for shift in range(0, max(number.bit_length(), 1), 64):
        yield number >> shift & 2**64 - 1


def _seeded(seed: Any) -> _Stream:
    if seed is None:
        return _Stream.seeded(None)
    if hasattr(seed, "generate_state"):  # NumPy's SeedSequence
        seed = seed.generate_state(1, numpy.uint64)
    words = list(_words(asnumpy(seed) if isinstance(seed, ndarray) else seed))
    return _Stream.seeded(words[0] if len(words) == 1 else _Stream.mix_seeds(words))


def _state_of(stream: _Stream) -> dict[str, Any]:
    return dict(json.loads(stream.state()))


def _restore(stream: _Stream, state: dict[str, Any] | str) -> None:
    stream.set_state(state if isinstance(state, str) else json.dumps(state, default=lambda each: each.tolist()))


class BitGenerator:
    """A stream of Philox4x32-10. The seed is None, an integer, a sequence of them, or NumPy's SeedSequence."""

    __module__ = _PUBLIC
    __slots__ = ("__weakref__", "_stream")

    def __init__(self, seed: Any = None) -> None:
        self._stream = _seeded(seed)

    @property
    def state(self) -> dict[str, Any]:
        """Plain data that this release and every later one can go on from. Its JSON is what C++ saves and takes."""
        return _state_of(self._stream)

    @state.setter
    def state(self, saved: dict[str, Any] | str) -> None:
        _restore(self._stream, saved)

    def random_raw(self, size: Size = None) -> ndarray:
        """Random uint64."""
        return self._stream.integers(0, 2**64 - 1, size, numpy.uint64, True)

    def spawn(self, n_children: int) -> list[BitGenerator]:
        """Independent streams. This counts as a draw."""
        children = [type(self)(0) for _ in range(n_children)]
        for child, stream in zip(children, self._stream.spawn(n_children), strict=True):
            child._stream = stream
        return children

    def __getstate__(self) -> dict[str, Any]:
        return self.state

    def __setstate__(self, saved: dict[str, Any]) -> None:
        self._stream = _Stream.seeded(0)
        self.state = saved


class Philox4x3210(BitGenerator):
    """CuPy's name for the algorithm of `BitGenerator`."""

    __module__ = _PUBLIC
    __slots__ = ()


class XORWOW(BitGenerator):
    """Lets a CuPy script that names this algorithm run. The numbers still come from Philox4x32-10."""

    __module__ = _PUBLIC
    __slots__ = ()


class MRG32k3a(BitGenerator):
    """Lets a CuPy script that names this algorithm run. The numbers still come from Philox4x32-10."""

    __module__ = _PUBLIC
    __slots__ = ()


class Generator(Distributions):
    """Draws arrays on the default device, or on that of their parameters. Each call is one draw of its stream."""

    __module__ = _PUBLIC
    __slots__ = ("_bit_generator",)

    def __init__(self, bit_generator: BitGenerator) -> None:
        self.bit_generator = bit_generator

    @property
    def bit_generator(self) -> BitGenerator:
        """The source of the numbers. After another is assigned, they come from that one."""
        return self._bit_generator

    @bit_generator.setter
    def bit_generator(self, bit_generator: BitGenerator) -> None:
        if not isinstance(bit_generator, BitGenerator):
            raise TypeError(
                f"lockstep.random.Generator: it takes a lockstep.random.BitGenerator, not {type(bit_generator)}; "
                "use default_rng(seed)"
            )
        self._bit_generator = bit_generator
        self._stream = bit_generator._stream

    def integers(
        self,
        low: ArrayLike,
        high: ArrayLike | None = None,
        size: Size = None,
        dtype: DTypeLike = numpy.int64,
        endpoint: bool = False,
    ) -> ndarray:
        """Equally likely from `low` up to `high`, which `endpoint` includes; with one bound, from 0 up to that."""
        if high is None:
            low, high = 0, low
        return self._stream.integers(low, high, size, dtype, bool(endpoint))

    def permuted(self, x: ArrayLike, *, axis: int | None = None, out: ndarray | None = None) -> ndarray:
        """Each line along the axis in a random order of its own. Without an axis, all elements mix."""
        return into(out, self._stream.permuted(x, axis))

    def spawn(self, n_children: int) -> list[Generator]:
        """Independent generators. This counts as a draw."""
        return [Generator(each) for each in self.bit_generator.spawn(n_children)]

    def __reduce__(self) -> tuple[type[Generator], tuple[BitGenerator]]:
        return Generator, (self.bit_generator,)

    def __repr__(self) -> str:
        return f"Generator({self.bit_generator.state['bit_generator']})"


def default_rng(seed: Any = None) -> Generator:
    """A generator. The seed is as for `BitGenerator`, or one of those, or a `Generator`, which is returned."""
    if isinstance(seed, Generator):
        return seed
    return Generator(seed if isinstance(seed, BitGenerator) else BitGenerator(seed))


class RandomState(Distributions):
    """NumPy's old interface. For one seed it gives the numbers of `Generator`."""

    __module__ = _PUBLIC
    __slots__ = ()

    def __init__(self, seed: Any = None) -> None:
        self._stream = seed._stream if isinstance(seed, BitGenerator) else _seeded(seed)

    def seed(self, seed: Any = None) -> None:
        """Starts the stream anew."""
        self._stream.set_state(_seeded(seed).state())

    def get_state(self) -> dict[str, Any]:
        """As `BitGenerator.state`."""
        return _state_of(self._stream)

    def set_state(self, state: dict[str, Any] | str) -> None:
        """Goes on from what `get_state` gave."""
        _restore(self._stream, state)

    def rand(self, *size: int, dtype: DTypeLike = float) -> ndarray:
        """Uniform in [0, 1), with an argument for each extent."""
        return self._stream.random(size, dtype)

    def randn(self, *size: int, dtype: DTypeLike = float) -> ndarray:
        """Standard normal, with an argument for each extent."""
        return self._stream.standard_normal(size, dtype)

    def randint(
        self, low: ArrayLike, high: ArrayLike | None = None, size: Size = None, dtype: DTypeLike = int
    ) -> ndarray:
        """Equally likely from `low` up to, but without, `high`; with one bound, from 0 up to that."""
        if high is None:
            low, high = 0, low
        return self._stream.integers(low, high, size, dtype, False)

    def random_integers(self, low: ArrayLike, high: ArrayLike | None = None, size: Size = None) -> ndarray:
        """Equally likely from `low` to `high`, both included; with one bound, from 1 to that."""
        if high is None:
            low, high = 1, low
        return self._stream.integers(low, high, size, int, True)

    def tomaxint(self, size: Size = None) -> ndarray:
        """Any int64 that is not negative."""
        return self.randint(2**63, size=size)

    random_sample = Distributions.random

    __getstate__ = get_state

    def __setstate__(self, saved: dict[str, Any]) -> None:
        self._stream = _Stream.seeded(0)
        self.set_state(saved)
