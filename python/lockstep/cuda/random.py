"""Numba's random numbers for kernels: xoroshiro128+, with the same stream for the same seed."""

from __future__ import annotations

import functools
import math
import operator
from typing import Any

import numpy
from numpy import float32, uint64

from .._core import ndarray
from .._numpy.creation import asarray
from .._support.typing import HostArray
from ._kernel import jit

__all__ = [
    "create_xoroshiro128p_states", "init_xoroshiro128p_states", "xoroshiro128p_next", "xoroshiro128p_normal_float32",
    "xoroshiro128p_normal_float64", "xoroshiro128p_uniform_float32", "xoroshiro128p_uniform_float64",
]  # fmt: skip

_JUMP = 0xD86B048B86AA9922_BEAC0467EBA5FACB  # the polynomial of 2**64 steps
_BELOW_ONE = float32(1 - 2**-24)


@jit(device=True)
def _stepped(first: Any, second: Any) -> tuple[Any, Any]:
    second = second ^ first
    return (first << 55 | first >> 9) ^ second ^ second << 14, second << 36 | second >> 28


@jit(device=True)
def xoroshiro128p_next(states: Any, index: int) -> Any:
    """The next 64 bits of generator `index`."""
    first, second = states[index, 0], states[index, 1]
    states[index, 0], states[index, 1] = _stepped(first, second)
    return first + second


@jit(device=True)
def xoroshiro128p_uniform_float64(states: Any, index: int) -> Any:
    """In [0, 1)."""
    return (xoroshiro128p_next(states, index) >> 11) * (1 / 2**53)


@jit(device=True)
def xoroshiro128p_uniform_float32(states: Any, index: int) -> Any:
    """In [0, 1)."""
    return min(float32(xoroshiro128p_uniform_float64(states, index)), _BELOW_ONE)


@jit(device=True)
def xoroshiro128p_normal_float64(states: Any, index: int) -> Any:
    """With mean 0 and variance 1. It takes two steps."""
    radius = math.sqrt(-2 * math.log(xoroshiro128p_uniform_float64(states, index)))
    return radius * math.cos(math.tau * xoroshiro128p_uniform_float64(states, index))


@jit(device=True)
def xoroshiro128p_normal_float32(states: Any, index: int) -> Any:
    """With mean 0 and variance 1. It takes two steps."""
    radius = math.sqrt(float32(-2) * math.log(xoroshiro128p_uniform_float32(states, index)))
    return radius * math.cos(float32(math.tau) * xoroshiro128p_uniform_float32(states, index))


def _mapped(images: HostArray, states: HostArray) -> HostArray:
    """A step is linear in the bits, so any number of steps is known by what it makes of each of the 128."""
    tables = numpy.zeros((16, 1, 2), uint64)
    for bit in range(8):
        tables = numpy.concatenate([tables, tables ^ images[bit::8, None]], axis=1)
    octets = states.astype("<u8").view(numpy.uint8)
    return functools.reduce(operator.xor, (table.take(octets[:, at], axis=0) for at, table in enumerate(tables)))


@functools.cache
def _jumps(doublings: int) -> HostArray:
    """The images of the 128 bits after 2**doublings jumps."""
    if doublings > 0:
        return _mapped(_jumps(doublings - 1), _jumps(doublings - 1))
    states = numpy.array([[(1 << bit) % 2**64, 1 << bit >> 64] for bit in range(128)], uint64)
    total = numpy.zeros_like(states)
    for power in range(128):
        total ^= states * (_JUMP >> power & 1)
        states = numpy.stack(_stepped.py_func(*states.T), axis=1)
    return total


def _start(seed: int) -> HostArray:
    """By SplitMix64."""
    word = (operator.index(seed) + 0x9E3779B97F4A7C15) % 2**64
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        word = (word ^ word >> shift) * factor % 2**64
    return numpy.full((1, 2), word, uint64)


def _host_states(count: int, seed: int, skipped: int) -> HostArray:
    if count < 0 or skipped < 0:
        raise ValueError(f"the number of generators and subsequence_start cannot be negative: {count} and {skipped}")
    states = _start(seed)
    for bit in range(skipped.bit_length()):
        states = _mapped(_jumps(bit), states) if skipped >> bit & 1 else states
    for doublings in range((count - 1).bit_length()):
        states = numpy.concatenate([states, _mapped(_jumps(doublings), states[: count - len(states)])])
    return states[:count]


def create_xoroshiro128p_states(n: int, seed: int, subsequence_start: int = 0, stream: object = 0) -> ndarray:
    """`n` generators that lie 2**64 steps apart, as an array of uint64 with the shape (n, 2)."""
    return asarray(_host_states(operator.index(n), seed, operator.index(subsequence_start)))


def init_xoroshiro128p_states(states: ndarray, seed: int, subsequence_start: int = 0, stream: object = 0) -> None:
    """Starts existing generators anew."""
    states.copy_to_device(_host_states(len(states), seed, operator.index(subsequence_start)))
