"""What a kernel's writer is told of the arguments, and what it hands to the compiler."""

import functools
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from .promotion import DType
from .values import spelling


class ArgumentKind(NamedTuple):
    """All that compiled code may assume of an argument. The items of a tuple follow it."""

    family: str  # "number", "array", "tuple" or "none"
    dtype: DType
    rank: int  # or the length of a tuple
    unit_stride: bool  # along the last axis
    writable: bool
    aliased: bool  # its memory may also be another argument's, which has another type
    tuple_type: type | None

    @property
    def parameter_type(self) -> str:
        element = spelling(self.dtype)
        if self.family == "number":
            return element
        return f"ls::mdspan<{element}, {self.rank}>" if self.rank else f"ls::span<{element}>"

    def value_of(self, parameter: str) -> str:
        """An array with no axes is a number, which the host need not wait for."""
        if self.family == "array" and self.rank == 0:
            return f"py::load({parameter}[0])"
        return f"py::with_unit_stride({parameter})" if self.unit_stride else parameter


class Parameter(NamedTuple):
    name: str
    written: bool


@dataclass(frozen=True)
class Generated:
    name: str
    source: str
    parameters: tuple[Parameter, ...]  # one for each number and array
    prints: bool = False
    function: str = "kernel"


@functools.cache
def headers(*names: str) -> str:
    """Their text. The checker leaves lines in the folder `lockstep` out of its reports."""
    folder = Path(__file__).parent / "headers"
    return "\n".join(f'#line 1 "lockstep/{name}.hpp"\n' + (folder / f"{name}.hpp").read_text() for name in names)
