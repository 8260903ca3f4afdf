"""Lets `inspect.signature` read the functions of the extension module."""

import ast
import functools
import re
from inspect import Parameter, Signature
from typing import Any


class Function(functools.partial[Any]):
    """Calls a bound function, at the speed of C."""

    __name__: str

    @property
    def __signature__(self) -> Signature:
        text, _, defaults = self.__dict__["__nb_signature__"][0]
        # A backslash and a number stand for a default.
        (definition,) = ast.parse(re.sub(r"\\=?(\d+)", r"\1", text) + ": ...").body
        assert isinstance(definition, ast.FunctionDef)
        given = definition.args
        without_default = len(given.posonlyargs) + len(given.args) - len(given.defaults)
        places = iter([*[None] * without_default, *given.defaults, *given.kw_defaults])

        def parameter(name: ast.arg, kind: Any) -> Parameter:
            place = None if kind in (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD) else next(places)
            default = defaults[place.value] if isinstance(place, ast.Constant) else Parameter.empty
            return Parameter(name.arg, kind, default=default)

        kinds: list[tuple[Any, Any]] = [
            (given.posonlyargs, Parameter.POSITIONAL_ONLY),
            (given.args, Parameter.POSITIONAL_OR_KEYWORD),
            ([given.vararg], Parameter.VAR_POSITIONAL),
            (given.kwonlyargs, Parameter.KEYWORD_ONLY),
            ([given.kwarg], Parameter.VAR_KEYWORD),
        ]
        return Signature([parameter(name, kind) for names, kind in kinds for name in names if name is not None])

    def __repr__(self) -> str:
        return f"<function {self.__name__}>"

    def __reduce__(self) -> str:
        return self.__name__


def add_signatures(namespace: dict[str, Any]) -> None:
    """Replaces each public bound function of a module."""
    for name, bound in namespace.items():
        if type(bound).__name__ == "nb_func" and not name.startswith("_"):
            namespace[name] = made = Function(bound)
            vars(made).update(__name__=name, __qualname__=name, __module__=namespace["__name__"], __doc__=bound.__doc__)
            vars(made)["__nb_signature__"] = bound.__nb_signature__
