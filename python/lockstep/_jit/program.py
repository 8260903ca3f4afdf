"""A kernel for one list of argument types, with the device functions and the tables that it uses."""

import functools
import inspect
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy

from .._core import ndarray
from . import signatures
from .body import Body, Effects, Options, identifier
from .divergence import with_divergence_tracked
from .expressions import DeviceCall, Expressions
from .generated import ArgumentKind, Generated, Parameter, headers
from .signatures import Signature
from .source import Refusal, Source
from .statements import RESULT, Statements
from .values import (
    NONE,
    Array,
    Clash,
    Leaf,
    Number,
    Origin,
    Static,
    Tuple,
    Value,
    describe,
    leaves,
    literal,
    map_leaves,
    spelling,
    text_literal,
    type_of,
)

_MOST_TABLE_BYTES = 64 << 10
_MOST_INLINED_TEXT = 4000  # characters of C++: some hundred operations, compared with which a call costs little


@dataclass(frozen=True)
class Function:
    """What `cuda.jit` was given."""

    source: Source
    signatures: tuple[Signature, ...]
    debug: bool = False


@dataclass(frozen=True)
class _Instance:
    """A function, translated for some argument types. It gives its result through references."""

    name: str
    result: Value


class Program:
    def __init__(self, options: Options) -> None:
        self.effects, self.options = Effects(), options
        self.definitions: list[str] = []
        self._instances: dict[tuple[Function, tuple[Value, ...]], _Instance] = {}
        self._tables: dict[tuple[str, bytes], str] = {}
        self._numba_functions: dict[object, Function] = {}
        self._active: list[Function] = []
        self._numbers = itertools.count(1)

    def device_function(self, held: object) -> DeviceCall | None:
        """Of `cuda.jit`, or of Numba's own `jit`, whose functions its kernels may call too."""
        plain = getattr(held, "py_func", None) if type(held).__module__.startswith("numba.") else None
        if inspect.isfunction(plain):
            return functools.partial(self._call, self._numba_functions.setdefault(plain, Function(Source(plain), ())))
        found = getattr(held, "__dict__", {}).get("_function")
        return functools.partial(self._call, found) if isinstance(found, Function) else None

    def constant(self, held: Any) -> Value:
        """A Python object from outside the kernel, as it is now."""
        if isinstance(held, int | float | complex | numpy.number | numpy.bool_):
            return literal(held)
        if isinstance(held, tuple):
            return Tuple(tuple(map(self.constant, held)), getattr(held, "_fields", ()))
        if isinstance(held, numpy.ndarray):
            return self._table(held) if held.ndim else self.constant(held[()])
        if isinstance(held, ndarray):
            raise Refusal("a kernel cannot take a device array from outside", "pass it as an argument")
        if isinstance(held, list | dict | set):
            raise Refusal(f"a kernel cannot use a {type(held).__name__}", "make it a tuple or a NumPy array")
        return Static(held)

    def _table(self, held: numpy.ndarray[Any, Any]) -> Array:
        if not 0 < held.nbytes <= _MOST_TABLE_BYTES:
            raise Refusal(
                f"an array from outside may have 1 to {_MOST_TABLE_BYTES} bytes, and this has {held.nbytes}",
                "pass it as an argument",
            )
        dtype = numpy.dtype(held.dtype.type)
        key = spelling(dtype), held.astype(dtype).tobytes()
        if key not in self._tables:
            self._tables[key] = identifier("constant_table", next(self._numbers))
            elements = ", ".join(literal(each).code for each in held.flat)
            self.definitions.append(f"LS_CONSTANT {key[0]} {self._tables[key]}[] = {{{elements}}};")
        code = f"py::table({self._tables[key]}, {', '.join(map(str, held.shape))})"
        return Array(code, dtype, held.ndim, frozenset({Origin("constant")}), held.shape)

    def _call(self, function: Function, body: Body, given: Sequence[Value], keywords: dict[str, Value]) -> Value:
        arguments = self.bind(function, given, keywords)
        instance = self.instance(function, arguments, is_kernel=False)
        result = body.variable_for(body.fresh("result"), instance.result)
        passed = (leaf.code for leaf in leaves(Tuple((*arguments.values(), result))))
        body.emit(f"{instance.name}({', '.join(passed)});")
        return result

    def bind(self, function: Function, given: Sequence[Value], keywords: dict[str, Value]) -> dict[str, Value]:
        """A value for each parameter."""
        name, wanted = function.source.name, inspect.signature(function.source.function, follow_wrapped=False)
        try:
            bound = wanted.bind(*given, **keywords).arguments
        except TypeError as mismatch:
            raise Refusal(f"{name}: {mismatch}", f"it takes ({', '.join(wanted.parameters)})") from None
        arguments: dict[str, Value] = {}
        for each in wanted.parameters.values():
            if each.kind == each.VAR_KEYWORD:
                raise Refusal(f"{name} cannot take **{each.name}", "name each parameter")
            if each.kind == each.VAR_POSITIONAL:
                arguments[each.name] = Tuple(bound.get(each.name, ()))
            else:
                arguments[each.name] = bound[each.name] if each.name in bound else self.constant(each.default)
        return arguments

    def instance(self, function: Function, arguments: dict[str, Value], is_kernel: bool) -> _Instance:
        types = {name: map_leaves(value, _type_alone) for name, value in arguments.items()}
        key = function, tuple(types.values())
        if function in self._active:
            raise Refusal(f"{function.source.name} calls itself, which a kernel cannot", "write it as a loop")
        if key not in self._instances:
            self._active.append(function)
            self._instances[key] = self._translate(function, types, is_kernel)
            self._active.pop()
        return self._instances[key]

    def _translate(self, function: Function, types: dict[str, Value], is_kernel: bool) -> _Instance:
        source, definition = function.source, function.source.parse()
        signature = signatures.choose(function.signatures, list(types.values())) if function.signatures else None
        body = Body(next(self._numbers), self.effects, self.options)
        expressions = Expressions(self, source, body)

        def returned(value: Value) -> Value:
            if is_kernel and value != NONE:
                raise Refusal(f"a kernel cannot return {describe(value)}", "write it to an array that is an argument")
            if any(isinstance(each, Array) and Origin("local", body.number) in each.origins for each in leaves(value)):
                raise Refusal("a local array ends with its function", "let the caller make it, and pass it in")
            return signature.result.convert(value) if signature and signature.result else value

        parameters: list[str] = []

        def parameter(leaf: Leaf, reference: str = "") -> Leaf:
            name = body.fresh("out" if reference else "in")
            parameters.append(f"{type_of(leaf)}{reference} {name}")
            return replace(leaf, code=name)

        with expressions.at(definition):
            for at, (name, value) in enumerate(types.items()):
                value = map_leaves(value, parameter)
                body.assign(name, signature.parameters[at].convert(value) if signature else value)
        exits = Statements(expressions, returned).function(definition)
        result = body.join([each.variables for each in exits]).get(RESULT, NONE)
        if isinstance(result, Clash):
            refusal = Refusal(f"it returns {describe(result)}", "return the same kind of value on every path")
            raise source.error(definition, refusal)
        body.convert(exits, {RESULT: map_leaves(result, lambda leaf: parameter(leaf, "&"))})

        name = identifier(f"py_{source.name}", body.number)
        place = f"#line {definition.lineno} {text_literal(source.file_name)}"
        text = body.text()
        mark = "LS_FN" if is_kernel or len(text) <= _MOST_INLINED_TEXT else "LOCKSTEP_APART"
        self.definitions.append(f"{place}\n{mark} void {name}({', '.join(parameters)}) {{\n{text}\n}}")
        return _Instance(name, result)


def _type_alone(leaf: Leaf) -> Leaf:
    """Calls that differ only in the values of numbers share one translation."""
    return replace(leaf, code="", constant=None) if isinstance(leaf, Number) else replace(leaf, code="")


def _received(kinds: Iterator[ArgumentKind], declared: list[str]) -> Value:
    """The next argument as the kernel's entry passes it on. Declares a parameter for each number and array."""
    kind, name = next(kinds), f"argument_{len(declared)}"
    if kind.family == "none":
        return NONE
    if kind.family == "tuple":
        return Tuple(
            tuple(_received(kinds, declared) for _ in range(kind.rank)), getattr(kind.tuple_type, "_fields", ())
        )
    origins = frozenset({Origin("parameter", len(declared))})
    declared.append(f"{kind.parameter_type} {name}")
    if kind.rank == 0:
        return Number(kind.value_of(name), kind.dtype)
    return Array(kind.value_of(name), kind.dtype, kind.rank, origins)


def translate(function: Function, kinds: Sequence[ArgumentKind]) -> Generated:
    options = Options(checks_divisors=function.debug, arguments_alias=any(kind.aliased for kind in kinds))
    program, remaining = Program(options), iter(kinds)
    declared: list[str] = []
    given = [_received(itertools.chain([first], remaining), declared) for first in remaining]
    try:
        arguments = program.bind(function, given, {})
        instance = program.instance(function, arguments, is_kernel=True)
    except Refusal as refusal:
        raise TypeError(str(refusal)) from None

    passed = [(name, leaf.code) for name, value in arguments.items() for leaf in leaves(value)]
    call = f"{instance.name}({', '.join(code for _, code in passed)});"
    entry = f'#line 1 "lockstep/entry"\nLS_FN void kernel({", ".join(declared)}) {{\n  {call}\n}}'
    written = program.effects.written
    before = headers("common", "warp", "functions", "integers", "arrays", "python")
    definitions = with_divergence_tracked("\n\n".join(program.definitions))
    return Generated(
        name=function.source.name,
        source=f"{before}\n\n{definitions}\n\n{entry}",
        parameters=tuple(Parameter(passed[at][0], Origin("parameter", at) in written) for at in range(len(declared))),
        prints=program.effects.prints,
    )
