"""LOCKSTEP_CHECK=1: kernels run on the CPU, under the checker."""

import io
import os
import sys

from .. import _core
from .._device import set_default_device

_ASKED = os.environ.get("LOCKSTEP_CHECK", "")
IS_CHECKING = _ASKED == "1"


def start_if_asked() -> None:
    """Before any memory is allocated, since the checker must know it all."""
    if _ASKED not in ("", "0", "1"):
        raise ValueError(f"LOCKSTEP_CHECK is {_ASKED!r}; set it to 1 or 0")
    if IS_CHECKING:
        _core._load_checker()
        set_default_device("cpu")
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(line_buffering=True)  # the checker may end the process
