"""Lets `inspect.signature` read the public functions of the extension module."""

import functools
from inspect import Parameter, Signature
from typing import Any

from .. import _core


def _parameter(name: str, is_keyword_only: bool, default: Any = Parameter.empty) -> Parameter:
    return Parameter(
        name, Parameter.KEYWORD_ONLY if is_keyword_only else Parameter.POSITIONAL_OR_KEYWORD, default=default
    )


class Function(functools.partial[Any]):
    """Calls a function of the extension, at the speed of C."""

    __name__: str

    @property
    def __signature__(self) -> Signature:
        return Signature([_parameter(*row) for row in _core._parameters[self.__name__]])

    def __repr__(self) -> str:
        return f"<function {self.__name__}>"

    def __reduce__(self) -> str:
        return self.__name__


def _wrapped(name: str) -> Function:
    native = getattr(_core, name)
    function = Function(native)
    vars(function).update(__name__=name, __qualname__=name, __module__="lockstep", __doc__=native.__doc__)
    return function


_WRAPPERS = {id(getattr(_core, name)): _wrapped(name) for name in _core._parameters}


def with_signature(value: Any) -> Any:
    """The wrapper of a public function of the extension, and anything else as it is."""
    return _WRAPPERS.get(id(value), value)
