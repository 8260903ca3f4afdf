"""The results of the Array API's `unique_*`. Pickles name this module, so it keeps its path."""

from __future__ import annotations

from typing import NamedTuple

from ._core import ndarray


class UniqueAllResult(NamedTuple):
    values: ndarray
    indices: ndarray
    inverse_indices: ndarray
    counts: ndarray


class UniqueCountsResult(NamedTuple):
    values: ndarray
    counts: ndarray


class UniqueInverseResult(NamedTuple):
    values: ndarray
    inverse_indices: ndarray
