"""One function's C++ while it is being written.

A Python variable has one C++ variable for each type that it takes. Where paths meet, each converts to the joined type.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import TypeAlias, TypeVar

from .operators import cast, truth
from .source import Refusal
from .values import Array, Leaf, Number, Origin, Tuple, Value, joined, leaves, map_leaves, text_literal, type_of

Block: TypeAlias = list["tuple[int, str] | Block"]  # C++ with its Python line, and places that are filled later
Variables: TypeAlias = dict[str, Value]
_Leaf = TypeVar("_Leaf", Number, Array)


@dataclass
class Edge:
    """A jump to where paths meet. Its conversions are known only once all those paths are."""

    variables: Variables
    line: int
    conversions: Block = field(default_factory=list)


@dataclass
class Effects:
    """What the whole kernel does that its launch must know."""

    written: set[Origin] = field(default_factory=set)
    shared_bytes: dict[Hashable, int] = field(default_factory=dict)
    local_bytes: dict[Hashable, int] = field(default_factory=dict)
    prints: bool = False


@dataclass(frozen=True)
class Options:
    """How the whole kernel is to be translated."""

    checks_divisors: bool
    arguments_alias: bool  # arrays of two types may share memory


def identifier(name: str, number: int) -> str:
    """The number keeps it apart from C++'s own words."""
    return f"{re.sub('[^0-9A-Za-z]+', '_', name).strip('_0123456789') or 'v'}_{number}"


class Body:
    def __init__(self, number: int, effects: Effects, options: Options) -> None:
        self.number = number  # of the function
        self.effects, self.options = effects, options
        self.variables: Variables | None = {}  # None where no path leads
        self.block: Block = []
        self.line = 0
        self.call: Hashable = None  # the call that is being translated
        self.target = "array"  # the name that the statement assigns to
        self._declared: dict[Hashable, tuple[str, str]] = {}
        self._numbers = itertools.count(1)

    def fresh(self, name: str) -> str:
        return identifier(name, next(self._numbers))

    def declare(self, key: Hashable, name: str, pattern: str) -> str:
        """A variable at the top of the function: the same one, however often a loop is translated again."""
        if key not in self._declared:
            unique = self.fresh(name)
            self._declared[key] = unique, pattern.format(unique)
        return self._declared[key][0]

    def emit(self, text: str) -> None:
        self.block.append((self.line, text))

    @contextmanager
    def apart(self) -> Iterator[Block]:
        """Collects what is emitted, for the caller to place."""
        outer, self.block = self.block, []
        try:
            yield self.block
        finally:
            self.block = outer

    def now(self, leaf: _Leaf) -> _Leaf:
        """Evaluates it here. All that reads memory or has an effect goes through this, which fixes their order."""
        name = self.fresh("t")
        self.emit(f"const {type_of(leaf)} {name} = {leaf.code};")
        return replace(leaf, code=name)

    def snapshot(self, value: Value) -> Value:
        """A copy that later assignments do not change."""
        return map_leaves(value, lambda leaf: self.now(leaf))  # type: ignore[type-var]

    def require(self, condition: Number, otherwise: str) -> None:
        """Ends the thread if it does not hold. The host's next wait raises the error."""
        if not condition.constant:
            self.emit(f"ls::check({condition.code}, {text_literal(otherwise)});")

    def divide_by(self, divisor: Value) -> None:
        if self.options.checks_divisors:
            self.require(truth(divisor), "ZeroDivisionError: division by zero")

    @contextmanager
    def writing(self, array: Array) -> Iterator[None]:
        if Origin("constant") in array.origins:
            raise Refusal("an array from outside the kernel is a constant", "pass it as an argument")
        self.effects.written |= array.origins
        if self.options.arguments_alias:
            self.emit("py::keep_order();")
        yield
        if self.options.arguments_alias:
            self.emit("py::keep_order();")

    def variable_for(self, name: str, value: Value) -> Value:
        """The value as it is once it has been assigned to the name."""
        places = itertools.count()

        def placed(leaf: Leaf) -> Leaf:
            kind = type_of(leaf)
            return replace(leaf, code=self.declare((name, next(places), kind), name, f"{kind} {{}}{{{{}}}};"))

        return map_leaves(value, placed)

    def copy(self, value: Value, to: Value) -> None:
        for source, target in zip(leaves(value), leaves(to), strict=False):  # a clash has no leaves
            if source.code != target.code:
                converted = cast(source, target.dtype) if isinstance(source, Number) else source
                self.emit(f"{target.code} = {converted.code};")

    def assign(self, name: str, value: Value) -> None:
        assert self.variables is not None
        if isinstance(value, Tuple):
            value = self.snapshot(value)  # as in `pair = pair[1], pair[0]`
        self.variables[name] = self.variable_for(name, value)
        self.copy(value, self.variables[name])

    def edge(self) -> list[Edge]:
        """The jump from here, or none if no path leads here."""
        if self.variables is None:
            return []
        edge = Edge(dict(self.variables), self.line)
        self.block.append(edge.conversions)
        return [edge]

    def join(self, paths: Sequence[Variables]) -> Variables:
        """A name that some paths lack has the type that the others give it."""
        names = dict.fromkeys(name for path in paths for name in path)
        return {
            name: self.variable_for(name, reduce(joined, (path[name] for path in paths if name in path)))
            for name in names
        }

    def convert(self, edges: Sequence[Edge], to: Variables) -> None:
        outer = self.block, self.line
        for edge in edges:
            self.block, self.line = edge.conversions, edge.line
            for name, value in edge.variables.items():
                self.copy(value, to[name])
        self.block, self.line = outer

    def meet(self, edges: Sequence[Edge]) -> None:
        """Goes on from where the edges lead."""
        self.variables = self.join([edge.variables for edge in edges]) if edges else None
        self.convert(edges, self.variables or {})

    def text(self) -> str:
        """Each statement is marked with its Python line, which the checker and failed assertions report."""
        lines, depth, expected = [], 1, 0
        for line, statement in _flattened(self.block):
            depth -= statement.startswith("}")
            lines += [f"#line {line}"] * (line != expected) + ["  " * depth + statement]
            depth, expected = depth + statement.endswith("{"), line + 1
        used = set(re.findall(r"\w+", "\n".join(lines)))
        return "\n".join([f"  {declaration}" for name, declaration in self._declared.values() if name in used] + lines)


def _flattened(block: Block) -> Iterator[tuple[int, str]]:
    for each in block:
        if isinstance(each, list):
            yield from _flattened(each)
        else:
            yield each
