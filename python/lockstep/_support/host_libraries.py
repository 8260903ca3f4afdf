"""What libraries that compute on the host need of an array, beyond the standard protocols."""

from __future__ import annotations

import types

from .._core import ndarray
from .extend import method
from .typing import HostArray

_NDIMAGE_OUTPUTS = ("output", "distances", "indices")


@method
def to_numpy(self: ndarray) -> HostArray:
    """A NumPy copy of the elements. Matplotlib asks for this, and without it would take a matrix for a list of rows."""
    return self.get()


def refuse_lost_output(caller: types.FrameType | None) -> None:
    """For `__array__`. `scipy.ndimage` writes to a NumPy copy of its output array, or reads only its dtype.

    No protocol tells an array that it is an output, so this looks at the arguments of the SciPy function that asks.
    """
    while caller is not None and caller.f_globals.get("__name__", "").startswith("scipy.ndimage."):
        code = caller.f_code
        for name in code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]:
            if name in _NDIMAGE_OUTPUTS and isinstance(caller.f_locals.get(name), ndarray):
                raise TypeError(
                    f"scipy.ndimage cannot write to the Lockstep array given as {name}=; "
                    "use lockstep.ndimage, or assign the result with a[...] = ..."
                )
        caller = caller.f_back
