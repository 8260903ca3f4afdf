"""`ndarray.flat`. Pickles name this module, so it keeps its path."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy

from ._core import ndarray
from ._numpy.creation import arange
from ._numpy.indexing import put
from ._support.typing import ArrayLike


class flatiter:
    """`a.flat`: the elements in C order, to iterate over, to index and to write."""

    def __init__(self, base: ndarray) -> None:
        self.base = base
        self.index = 0

    def __len__(self) -> int:
        return self.base.size

    def __iter__(self) -> Iterator[ndarray]:
        return self

    def __next__(self) -> ndarray:
        if self.index >= len(self):
            raise StopIteration
        self.index += 1
        return self.base[numpy.unravel_index(self.index - 1, self.base.shape)]

    def __getitem__(self, key: Any) -> ndarray:
        return +self.base.reshape(-1)[key]

    def __setitem__(self, key: Any, value: ArrayLike) -> None:
        # Indices on the device go straight to the write, which then checks them and writes nothing if one is wrong.
        are_positions = isinstance(key, ndarray) and key.dtype.kind in "iu"
        put(self.base, key if are_positions else arange(len(self), device=self.base.device)[key], value)

    def __eq__(self, other: object) -> Any:
        return self.copy() == other

    def __ne__(self, other: object) -> Any:
        return self.copy() != other

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return self.copy().__array__(dtype, copy)

    def copy(self) -> ndarray:
        """The elements as a new array of one axis."""
        return self.base.flatten()
