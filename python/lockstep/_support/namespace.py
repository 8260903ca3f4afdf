"""The package's public names, for the protocols that look a function up by name or hand out the module."""

import inspect
from types import ModuleType

from .signatures import with_signature

_published: list[ModuleType] = []


def publish(package: ModuleType) -> None:
    """Once it has all its names. `help` and pickles then name its functions by the package, not by a private module."""
    _published.append(package)
    names = vars(package)
    for name, value in names.items():
        if name.startswith("_"):
            continue
        if not inspect.isfunction(value):
            names[name] = with_signature(value)
        elif value.__name__ == name and value.__module__.startswith("lockstep._"):
            value.__module__ = package.__name__


def public_namespace() -> ModuleType:
    """The module `lockstep`."""
    return _published[0]
