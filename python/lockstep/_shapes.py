"""`broadcast`. Pickles name this module, so it keeps its path."""

from __future__ import annotations

import math

from ._numpy.shapes import broadcast_arrays
from ._support.typing import ArrayLike


class broadcast:
    """The shape that the arrays broadcast to, and as `values` their views of that shape."""

    def __init__(self, *arrays: ArrayLike) -> None:
        self.values = broadcast_arrays(*arrays)
        self.shape = self.values[0].shape if arrays else ()
        self.size = math.prod(self.shape)
        self.nd = self.ndim = len(self.shape)
        self.numiter = len(arrays)
