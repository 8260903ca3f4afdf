"""Errors for what Lockstep does not have."""

import enum
import sys
from collections.abc import Callable, Collection
from typing import Any, NoReturn, TypeVar

_Choice = TypeVar("_Choice", bound=enum.Enum)

_HINTS = {
    "float16": "use float32",
    "half": "use float32",
}


def missing_attribute(module: str) -> Callable[[str], NoReturn]:
    """A module's `__getattr__`."""

    def refuse(name: str) -> NoReturn:
        hint = _HINTS.get(name, "docs/reference.md lists what is there")
        raise AttributeError(f"{module}.{name} is not in Lockstep yet; {hint}", name=name, obj=sys.modules[module])

    return refuse


def not_supported(call: str, what: str) -> NoReturn:
    """For an argument that NumPy takes and Lockstep does not."""
    raise NotImplementedError(f"lockstep.{call}: {what} is not in Lockstep yet")


def require_among(call: str, name: str, value: Any, choices: Collection[Any]) -> None:
    """For a keyword that chooses by name."""
    if value not in choices:
        raise ValueError(f"lockstep.{call}: {name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def enum_member(call: str, keyword: str, choices: type[_Choice], name: str) -> _Choice:
    """The member of an enumeration that a keyword's value names."""
    try:
        return choices[name]
    except KeyError:
        names = ", ".join(choices.__members__)
        raise ValueError(f"lockstep.{call}: {keyword} must be one of {names}, not {name!r}") from None
