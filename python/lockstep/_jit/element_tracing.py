"""Runs a function of numbers once for all elements, where that gives what a call for each element would.

The function gets an `Element` for each argument, which holds a whole array but offers only what a number can do.
Everything else that it can reach is sealed, so that it can neither have a side effect nor draw a random number.
Whatever steps outside these limits raises, and has changed nothing.
"""

from __future__ import annotations

import builtins
import cmath
import dis
import functools
import inspect
import math
import operator
import types
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NoReturn

import numpy

from .. import _core
from .._core import ndarray, ufunc
from .._dtypes import result_type
from .._numpy.creation import asarray
from .._numpy.dispatch import equivalent_ufunc
from .._support.namespace import public_namespace

# The elementwise functions that are not ufuncs, with the numbers of positional arguments that they may get.
_FUNCTIONS = {
    "where": (3,), "clip": (1, 2, 3), "round": (1, 2), "around": (1, 2), "real": (1,), "imag": (1,), "angle": (1, 2),
    "isclose": (2, 3, 4), "nan_to_num": (1,), "fma": (3,), "sinc": (1,),
}  # fmt: skip
_WRITING_KEYWORDS = {"out", "where", "copy"}

_PURE_CALLABLES = {
    id(each)
    for each in (
        *(abs, complex, divmod, enumerate, float, int, len, max, min, pow, range, reversed, round, sum, tuple, zip),
        *(numpy.float32, numpy.float64, numpy.complex64, numpy.complex128),
        *(member for module in (math, cmath) for member in vars(module).values() if inspect.isbuiltin(member)),
    )
}
# These could catch a refusal, tell an `Element` from a number, or write where the real function would.
_REFUSED_INSTRUCTIONS = {
    "PUSH_EXC_INFO", "IS_OP", "MATCH_CLASS", "STORE_GLOBAL", "DELETE_GLOBAL", "STORE_ATTR", "DELETE_ATTR",
}  # fmt: skip

_WIDEST = {"b": bool, "i": numpy.int64, "u": numpy.int64, "f": numpy.float64, "c": numpy.complex128}


class NotElementwise(Exception):
    """The function does something that cannot be done for all elements at once."""


def _refuse(*arguments: object) -> NoReturn:
    raise NotElementwise


def _is_number(value: object) -> bool:
    """NumPy's narrow and unsigned integers are left out, since they would convert a Python integer to their type."""
    return type(value) in (bool, int, float, complex) or isinstance(value, numpy.inexact | numpy.int64 | numpy.bool)


class Trace:
    """One call of a function."""

    def __init__(self) -> None:
        # Masks of the elements for which 64-bit integers do not give what Python's integers give.
        self.mismatches: list[ndarray] = []

    def element(self, values: ndarray) -> Element:
        """The elements in the precision of the Python numbers that NumPy would pass."""
        if values.dtype == numpy.uint64:
            self.mismatches.append(values >= 2**63)
        return Element(self, asarray(values, _WIDEST[values.dtype.kind]))

    def seal(self, value: Any) -> Any:
        """What the function sees in place of a value from outside."""
        if _is_number(value) or value is None or type(value) is str or id(value) in _PURE_CALLABLES:
            return value
        if type(value) is ndarray and value._is_scalar and (value.dtype.kind in "bfc" or value.dtype == numpy.int64):
            return Element(self, value)
        return _Sealed(self, value)

    def operate(self, operation: Callable[..., Any], *operands: Any) -> Element:
        """One of Python's operators."""
        values = [unwrapped(each) for each in operands]
        if operation not in _EXACT_OPERATORS:
            kind = result_type(*values).kind
            if kind == "b" and operation is not operator.mul:
                raise NotElementwise  # True + True is 2 for Python's booleans, and True for NumPy's
            if kind == "i":
                values = self._checked_integers(operation, _core._as_arrays(values))
        return Element(self, operation(*values))

    def _checked_integers(self, operation: Callable[..., Any], values: list[ndarray]) -> list[ndarray]:
        if operation in (operator.truediv, operator.floordiv, operator.mod):
            if operation is not operator.truediv:
                self.mismatches.append((values[1] == 0) | (values[0] == -(2**63)))
            return values
        if operation in (operator.pow, operator.lshift, operator.rshift):
            self.mismatches.append(values[1] < 0)
            values = [values[0], _core.maximum(values[1], 0)]
        if operation is not operator.rshift:
            floats = [each.astype(float) for each in values]
            estimate = floats[0] * _core.exp2(floats[1]) if operation is operator.lshift else operation(*floats)
            self.mismatches.append(~(abs(estimate) < 2.0**62))
        return values


class Element:
    """Stands for each element of an array in turn."""

    __array_ufunc__ = None  # NumPy's scalars leave their operators to this class
    __array__ = __bool__ = __repr__ = _refuse

    def __init__(self, trace: Trace, values: ndarray) -> None:
        self._trace, self._values = trace, values

    @property
    def real(self) -> Element:
        return Element(self._trace, self._values.real)

    @property
    def imag(self) -> Element:
        return Element(self._trace, self._values.imag)

    def conjugate(self) -> Element:
        return Element(self._trace, self._values.conj())

    def __divmod__(self, other: Any) -> tuple[Element, ...]:
        return tuple(self._trace.operate(each, self, other) for each in (operator.floordiv, operator.mod))


def unwrapped(value: Any) -> Any:
    """The array behind an `Element`, or a number."""
    if isinstance(value, Element):
        return value._values
    return value if _is_number(value) else _refuse()


def _add_operator(name: str, has_reflection: bool) -> None:
    operation = getattr(operator, f"__{name}__")
    setattr(Element, f"__{name}__", lambda self, *other: self._trace.operate(operation, self, *other))
    if has_reflection:
        setattr(Element, f"__r{name}__", lambda self, other: self._trace.operate(operation, other, self))


for _name in ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "lshift", "rshift", "and", "or", "xor"):
    _add_operator(_name, has_reflection=True)
for _name in ("lt", "le", "eq", "ne", "gt", "ge", "neg", "pos", "abs", "invert"):
    _add_operator(_name, has_reflection=False)
setattr(Element, "__hash__", None)  # noqa: B010

_EXACT_OPERATORS = {
    getattr(operator, name) for name in ("lt", "le", "eq", "ne", "gt", "ge", "and_", "or_", "xor", "invert")
}


@functools.cache
def _elementwise_functions() -> dict[int, str]:
    """The names in `_FUNCTIONS`, by the identity of NumPy's function and of ours."""
    modules = (numpy, public_namespace())
    return {id(getattr(module, name)): name for name in _FUNCTIONS for module in modules if hasattr(module, name)}


@functools.lru_cache(maxsize=256)
def _names_used(code: types.CodeType, outer_variables: tuple[str, ...]) -> frozenset[str]:
    """The global names that the code may read, also in functions within it."""
    for each in dis.get_instructions(code):
        writes_outer = each.opname in ("STORE_DEREF", "DELETE_DEREF") and each.argval in outer_variables
        if writes_outer or each.opname in _REFUSED_INSTRUCTIONS:
            raise NotElementwise
    inner = [_names_used(each, outer_variables) for each in code.co_consts if isinstance(each, types.CodeType)]
    return frozenset(code.co_names).union(*inner)


class _Sealed:
    """A read-only view of a module, a function, a container or an object. What comes out of it is sealed too."""

    __array_ufunc__ = None
    __array__ = __bool__ = __repr__ = __eq__ = _refuse

    def __init__(self, trace: Trace, value: Any) -> None:
        # Mangled, so that they hide no attribute of the value.
        self.__trace, self.__value = trace, value

    def __getattr__(self, name: str) -> Any:
        found = inspect.getattr_static(self.__value, name)
        if hasattr(type(found), "__get__") and name not in getattr(self.__value, "__dict__", ()):
            # A property could do anything.
            is_method = inspect.isfunction(found) and not isinstance(self.__value, type)
            found = types.MethodType(found, self.__value) if is_method else _refuse()
        return self.__trace.seal(found)

    def __container(self) -> Any:
        return self.__value if type(self.__value) in (list, tuple, dict, ndarray, numpy.ndarray) else _refuse()

    def __len__(self) -> int:
        return len(self.__container())

    def __iter__(self) -> Iterator[Any]:
        return map(self.__trace.seal, self.__container())

    def __getitem__(self, key: Any) -> Any:
        return self.__trace.seal(self.__container()[key])

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        function, seal = self.__value, self.__trace.seal
        if isinstance(function, ufunc | numpy.ufunc):
            ours = function if isinstance(function, ufunc) else equivalent_ufunc(function)
            return self.__apply(ours if isinstance(ours, ufunc) else _refuse(), (function.nin,), args, kwargs)
        name = _elementwise_functions().get(id(function))
        if name:
            return self.__apply(getattr(public_namespace(), name), _FUNCTIONS[name], args, kwargs)
        if inspect.isfunction(function):
            return self.__sealed_copy(function)(*args, **kwargs)
        if inspect.ismethod(function):
            return seal(function.__func__)(seal(function.__self__), *args, **kwargs)
        if type(function) is functools.partial:
            keywords = self.__sealed_values(function.keywords) | kwargs
            return seal(function.func)(*map(seal, function.args), *args, **keywords)
        return _refuse() if isinstance(function, type) else self.__getattr__("__call__")(*args, **kwargs)

    def __apply(self, function: Any, counts: tuple[int, ...], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if len(args) not in counts or _WRITING_KEYWORDS & kwargs.keys():
            raise NotElementwise
        result = function(
            *(None if each is None else unwrapped(each) for each in args),
            **{key: None if each is None else unwrapped(each) for key, each in kwargs.items()},
        )
        if isinstance(result, tuple):
            return tuple(Element(self.__trace, each) for each in result) if isinstance(function, ufunc) else _refuse()
        return Element(self.__trace, result)

    def __sealed_values(self, named: Mapping[str, Any]) -> dict[str, Any]:
        return {name: self.__trace.seal(value) for name, value in named.items()}

    def __sealed_copy(self, function: types.FunctionType) -> types.FunctionType:
        seal, code = self.__trace.seal, function.__code__
        names = _names_used(code, code.co_freevars)
        scopes = (vars(builtins), function.__globals__)
        visible = {name: scope[name] for scope in scopes for name in names if name in scope}
        made = types.FunctionType(
            code,
            self.__sealed_values(visible) | {"__builtins__": {}},
            argdefs=tuple(map(seal, function.__defaults__ or ())),
            closure=tuple(types.CellType(seal(cell.cell_contents)) for cell in function.__closure__ or ()),
        )
        made.__kwdefaults__ = self.__sealed_values(function.__kwdefaults__ or {})
        return made
