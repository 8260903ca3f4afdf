"""The traversal of expressions. Each gives a value, and emits what must happen before that value is used."""

from __future__ import annotations

import ast
import inspect
import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, Protocol, TypeAlias

import numpy

from . import indexing, intrinsics, library, operators, printing
from .body import Body
from .indexing import Index, Slice
from .intrinsics import Intrinsic
from .library import Handler
from .source import Refusal, Source, TypingError
from .values import (
    NONE,
    Array,
    Clash,
    Number,
    Static,
    Tuple,
    Value,
    as_dtype,
    as_number,
    describe,
    dtype_named,
    items_of,
    joined,
    literal,
)

FIXED_SIZE = "write a tuple, or cuda.local.array(shape, dtype)"
DEVICE_FUNCTION = "define it outside, with @cuda.jit(device=True)"
_ABSENT: dict[type, tuple[str, str]] = {
    **dict.fromkeys((ast.List, ast.ListComp), ("make a list", FIXED_SIZE)),
    **dict.fromkeys((ast.Dict, ast.DictComp), ("make a dict", FIXED_SIZE)),
    **dict.fromkeys((ast.Set, ast.SetComp), ("make a set", FIXED_SIZE)),
    ast.GeneratorExp: ("have a generator", "write a for loop"),
    ast.Lambda: ("have a lambda", DEVICE_FUNCTION),
    ast.NamedExpr: ("use :=", "assign in a statement of its own"),
    ast.Yield: ("yield", "write each result to an array"),
}


class Unassigned(Exception):
    """A variable was read that has no type yet. In a loop, a later statement may still give it one."""

    def __init__(self, error: TypingError) -> None:
        self.error = error


# Emits a call with these positional and keyword arguments into the body, and gives its result.
DeviceCall: TypeAlias = Callable[[Body, Sequence[Value], dict[str, Value]], Value]


class Environment(Protocol):
    """What the Python objects outside a function stand for in a kernel."""

    def constant(self, held: Any) -> Value: ...

    def device_function(self, held: object) -> DeviceCall | None: ...


class Expressions:
    def __init__(self, environment: Environment, source: Source, body: Body) -> None:
        self.environment, self.source, self.body = environment, source, body

    @contextmanager
    def at(self, node: ast.expr | ast.stmt) -> Iterator[None]:
        """What is emitted or refused inside belongs to this node."""
        outer, self.body.line = self.body.line, node.lineno
        try:
            yield
        except Refusal as refusal:
            raise self.source.error(node, refusal) from None
        finally:
            self.body.line = outer

    def value(self, node: ast.expr) -> Value:
        with self.at(node):
            return self._value(node)

    def test(self, node: ast.expr) -> Number:
        """Its truth, for which the operands of `and` and `or` need no common type."""
        with self.at(node):
            if isinstance(node, ast.BoolOp):
                return as_number(self._short_circuit(type(node.op), [partial(self.test, each) for each in node.values]))
            value = self._value(node)
            return literal(bool(value.held)) if isinstance(value, Static) else operators.truth(value)

    def indices(self, node: ast.expr) -> list[Index]:
        def bound(part: ast.expr | None) -> Value | None:
            value = NONE if part is None else self.value(part)
            return None if value == NONE else value

        if isinstance(node, ast.Slice):
            return [Slice(bound(node.lower), bound(node.upper), bound(node.step))]
        if isinstance(node, ast.Tuple) and any(isinstance(each, ast.Slice) for each in node.elts):
            return [index for each in node.elts for index in self.indices(each)]
        return list(items_of(self.value(node)))

    def unpacked(self, value: Value) -> tuple[Value, ...]:
        if not isinstance(value, Tuple):
            raise Refusal(f"{describe(value)} cannot be unpacked", "unpack a tuple, or index each element")
        return value.items

    def values(self, nodes: Sequence[ast.expr]) -> list[Value]:
        found: list[Value] = []
        for each in nodes:
            found += self.unpacked(self.value(each.value)) if isinstance(each, ast.Starred) else [self.value(each)]
        return found

    def _value(self, node: ast.expr) -> Value:
        exact = operators.exact(node) if isinstance(node, ast.UnaryOp | ast.BinOp) else None
        if exact is not None:
            return literal(exact)
        match node:
            case ast.Constant(constant):
                return self.environment.constant(constant)
            case ast.Name(name):
                return self._variable(node) if self.source.is_local(name) else self._outer(self.source.outer(name))
            case ast.Tuple(items):
                return Tuple(tuple(self.values(items)))
            case ast.Attribute(whole, name):
                return self._attribute(self.value(whole), name)
            case ast.Subscript(whole, index):
                return indexing.subscript(self.body, self.value(whole), self.indices(index))
            case ast.UnaryOp(ast.Not(), operand):
                return operators.unary(ast.Not, self.test(operand))
            case ast.UnaryOp(op, operand):
                return operators.unary(type(op), self.value(operand))
            case ast.BinOp(left, op, right):
                return self.binary(op, self.value(left), self.value(right))
            case ast.BoolOp(op, operands):
                return self._short_circuit(type(op), [partial(self.value, each) for each in operands])
            case ast.Compare():
                return self._chain(node)
            case ast.IfExp(test, yes, no):
                return self._choose(self.test(test), partial(self.value, yes), partial(self.value, no))
            case ast.Call():
                return self._call(node)
            case ast.JoinedStr(parts):
                return Static(sum((printing.shown(self.value(each)) for each in parts), printing.Text()))
            case ast.FormattedValue(shown, _, form):
                return Static(printing.formatted(self.value(shown), self._format(form)))
        what, remedy = _ABSENT.get(type(node), ("have this kind of expression", "see docs/python-kernels.md"))
        raise Refusal(f"a kernel cannot {what}", remedy)

    def binary(self, op: ast.operator, left: Value, right: Value) -> Value:
        if isinstance(op, ast.MatMult):
            raise Refusal("a kernel has no @", "write a loop over the elements")
        if isinstance(op, ast.Add) and isinstance(left, Tuple) and isinstance(right, Tuple):
            return Tuple(left.items + right.items)
        if isinstance(op, ast.Div | ast.FloorDiv | ast.Mod):
            self.body.divide_by(right)
        return operators.binary(type(op), left, right)

    def _format(self, form: ast.expr | None) -> str:
        text = printing.shown(self.value(form)) if form else printing.Text()
        if text.values:
            raise Refusal("a format cannot vary in a kernel", "write it out, as in {x:8.3f}")
        return text.pattern

    def _variable(self, node: ast.Name) -> Value:
        value = (self.body.variables or {}).get(node.id)
        if value is None:
            refusal = Refusal(f"'{node.id}' is read before anything is assigned to it", "give it a value first")
            raise Unassigned(self.source.error(node, refusal))
        if isinstance(value, Clash):
            raise Refusal(
                f"'{node.id}' has two types here: {value.first} on one path, and {value.second} on another",
                "give it the same kind of value on each path, or use two names",
            )
        return value

    def _outer(self, held: object) -> Value:
        if isinstance(held, Intrinsic) and held.path in intrinsics.VALUES:
            return intrinsics.VALUES[held.path]
        return self.environment.constant(held)

    def _attribute(self, whole: Value, name: str) -> Value:
        match whole:
            case Array():
                return indexing.array_attribute(self.body, whole, name)
            case Number() if name == "conjugate":
                conjugate = replace(whole, code=f"ls::conj({whole.code})", constant=None)
                return Static(_Method(conjugate if whole.dtype.kind == "c" else whole))
            case Number():
                return indexing.number_attribute(whole, name)
            case Tuple(items, fields) if name in fields:
                return items[fields.index(name)]
            case Static(held):
                try:
                    return self._outer(getattr(held, name))
                except AttributeError as missing:
                    problem, _, remedy = str(missing).partition("; ")
                    raise Refusal(problem, remedy or "check the spelling") from None
        raise Refusal(f"{describe(whole)} has no '{name}'", "index it, or unpack it")

    def _choose(self, test: Number, yes: Callable[[], Value], no: Callable[[], Value]) -> Value:
        """Only the side that is chosen is evaluated."""
        if test.constant is not None:
            return yes() if test.constant else no()
        body = self.body
        with body.apart() as before_yes:
            first = yes()
        with body.apart() as before_no:
            second = no()
        common = joined(first, second)
        if isinstance(common, Clash):
            raise Refusal(f"this is either {common.first} or {common.second}", "give both sides the same kind of value")
        if isinstance(common, Number) and not before_yes and not before_no:
            a, b = (operators.cast(each, common.dtype).code for each in (first, second))
            if b == "false" or a == "true":
                return replace(common, code=f"({test.code} && {a})" if b == "false" else f"({test.code} || {b})")
            return replace(common, code=f"({test.code} ? {a} : {b})")
        chosen = body.variable_for(body.fresh("chosen"), common)
        for opening, before, value in ((f"if ({test.code}) {{", before_yes, first), ("} else {", before_no, second)):
            body.emit(opening)
            body.block.append(before)
            body.copy(value, chosen)
        body.emit("}")
        return chosen

    def _short_circuit(self, op: type, operands: Sequence[Callable[[], Value]]) -> Value:
        first = operands[0]()
        if len(operands) == 1:
            return first
        test, rest = operators.truth(first), partial(self._short_circuit, op, operands[1:])
        kept = literal(op is ast.Or) if test == first else first
        return self._choose(test, rest, lambda: kept) if op is ast.And else self._choose(test, lambda: kept, rest)

    def _chain(self, node: ast.Compare) -> Value:
        left = self.value(node.left)

        def link(op: ast.cmpop, operand: ast.expr) -> Value:
            nonlocal left
            before, left = left, self.value(operand)
            return self._compare(type(op), before, left)

        links = [partial(link, op, operand) for op, operand in zip(node.ops, node.comparators, strict=True)]
        return self._short_circuit(ast.And, links)

    def _compare(self, op: type, left: Value, right: Value) -> Value:
        if op in (ast.NotEq, ast.IsNot, ast.NotIn) and not (isinstance(left, Number) and isinstance(right, Number)):
            opposite = {ast.NotEq: ast.Eq, ast.IsNot: ast.Is, ast.NotIn: ast.In}[op]
            return operators.unary(ast.Not, self._compare(opposite, left, right))
        if op is ast.In and isinstance(right, Tuple):
            tests = [partial(self._compare, ast.Eq, left, each) for each in right.items]
            return self._short_circuit(ast.Or, tests) if tests else literal(False)
        if op in (ast.In, ast.NotIn):
            raise Refusal(f"a kernel cannot search {describe(right)}", "search a tuple, or write a loop")
        if op in (ast.Is, ast.Eq) and (isinstance(left, Static) or isinstance(right, Static)):
            return literal(isinstance(left, Static) and isinstance(right, Static) and bool(left.held == right.held))
        if op in (ast.Is, ast.IsNot):
            raise Refusal("in a kernel, 'is' compares only with None", "write == or !=")
        if op is ast.Eq and isinstance(left, Tuple) and isinstance(right, Tuple):
            tests = [partial(self._compare, ast.Eq, a, b) for a, b in zip(left.items, right.items, strict=False)]
            same_length = literal(len(left.items) == len(right.items))
            return self._short_circuit(ast.And, [lambda: same_length, *tests])
        return operators.compare(op, left, right)

    def _call(self, node: ast.Call) -> Value:
        callee = self.value(node.func)
        name = ast.unparse(node.func)
        held = callee.held if isinstance(callee, Static) else None
        function = self.environment.device_function(held)
        handler = None if function else _handler_for(held, name)
        arguments = self.values(node.args)
        if any(each.arg is None for each in node.keywords):
            raise Refusal("a kernel cannot pass **keywords", "name each argument")
        keywords = {str(each.arg): self.value(each.value) for each in node.keywords}
        if function:
            try:
                return function(self.body, arguments, keywords)
            except TypingError as error:
                raise TypingError(f"{error}\n  called from {self.source.path}:{node.lineno}") from None
        assert handler is not None
        try:
            inspect.signature(handler).bind(self.body, *arguments, **keywords)
        except TypeError as mismatch:
            wanted = [each for each in inspect.signature(handler).parameters if each != "body"]
            raise Refusal(f"{name}: {mismatch}", f"in a kernel it is {name}({', '.join(wanted)})") from None
        self.body.call = node
        return handler(self.body, *arguments, **keywords) or NONE


class _Method:
    """A method without arguments, whose result is known when it is looked up."""

    def __init__(self, result: Value) -> None:
        self.result = result


def _limits(describe_type: Any, dtype: Value) -> Static:
    try:
        return Static(describe_type(as_dtype(dtype)))
    except ValueError:
        raise Refusal(f"this has no limits for {as_dtype(dtype)}", "use finfo for floats, iinfo for integers") from None


def _handler_for(held: object, name: str) -> Handler:
    if held is numpy.finfo or held is numpy.iinfo:
        return lambda body, dtype: _limits(held, dtype)
    if isinstance(held, _Method):
        return lambda body: held.result
    if isinstance(held, Intrinsic) and held.path in intrinsics.FUNCTIONS:
        return intrinsics.FUNCTIONS[held.path]
    handler = next((handler for function, handler in library.FUNCTIONS.items() if function is held), None)
    if handler:
        return handler
    dtype = None if isinstance(held, str) else dtype_named(held)
    if dtype is not None:
        return lambda body, x, /: operators.cast(x, dtype)
    if any(held is each for each in (range, enumerate, zip)):
        raise Refusal(f"a kernel has {name} only at the head of a for loop", f"write: for x in {name}(...)")
    if any(held is each for each in (list, dict, set, numpy.array, numpy.empty, numpy.ones, numpy.zeros)):
        raise Refusal(f"a kernel cannot call {name}, which allocates memory", FIXED_SIZE)
    if isinstance(getattr(held, "__self__", None), random.Random | numpy.random.RandomState | numpy.random.Generator):
        raise Refusal(f"a kernel cannot call {name}", "give each thread a generator of lockstep.cuda.random")
    if inspect.isfunction(held) and not str(held.__module__).startswith(("numpy", "lockstep")):
        raise Refusal(f"a kernel cannot call the plain function {name}", "decorate it with @cuda.jit(device=True)")
    raise Refusal(
        f"a kernel cannot call {name}", "write it as a device function; docs/python-kernels.md lists the calls"
    )
