"""What the Array API standard lets a program ask about the library.

Pickles name this module, so it keeps its path.
"""

from __future__ import annotations

import types
from typing import Any

import numpy

from ._core import ndarray
from ._device import Device, devices
from ._support.extend import method
from ._support.namespace import public_namespace
from ._support.typing import DeviceLike, DType

__array_api_version__ = "2024.12"
_VERSIONS = ("2021.12", "2022.12", "2023.12", __array_api_version__)


@method
def __array_namespace__(self: ndarray, /, *, api_version: str | None = None) -> types.ModuleType:
    if api_version is not None and api_version not in _VERSIONS:
        raise ValueError(f"Lockstep follows these versions of the Array API standard: {_VERSIONS}, not {api_version!r}")
    return public_namespace()


class __array_namespace_info__:
    """The Array API's inspection namespace. Every device has the same types."""

    def capabilities(self) -> dict[str, Any]:
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": 32}

    def default_device(self) -> Device:
        return Device()

    def devices(self) -> list[Device]:
        return devices()

    def default_dtypes(self, *, device: DeviceLike | None = None) -> dict[str, DType]:
        Device(device)  # which must exist
        return dict(numpy.__array_namespace_info__().default_dtypes())  # type: ignore[arg-type]

    def dtypes(self, *, device: DeviceLike | None = None, kind: Any = None) -> dict[str, DType]:
        Device(device)
        return dict(numpy.__array_namespace_info__().dtypes(kind=kind))
