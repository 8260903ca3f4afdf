"""The traversal of statements. A loop is translated again until the types at its head no longer change."""

import ast
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from . import indexing, printing
from .body import Edge, Variables
from .expressions import DEVICE_FUNCTION, Expressions, Unassigned
from .operators import as_signed, binary, cast, truth
from .promotion import BOOL, INT64, WIDE
from .source import Refusal, TypingError
from .values import NONE, Array, Number, Static, Tuple, Value, describe, literal

RESULT = "return"  # the variable that holds it, which no Python name can be

_ABSENT: dict[type, tuple[str, str]] = {
    **dict.fromkeys((ast.FunctionDef, ast.ClassDef), ("hold a definition", DEVICE_FUNCTION)),
    **dict.fromkeys((ast.Import, ast.ImportFrom), ("import", "import at the top of the file")),
    **dict.fromkeys((ast.Global, ast.Nonlocal), ("change an outer variable", "write to an array that is an argument")),
    ast.Try: ("catch exceptions", "test the condition with if"),
    ast.Match: ("use match", "write if and elif"),
    ast.Delete: ("use del", "leave it out"),
    ast.With: ("use with", "leave it out"),
}


@dataclass
class _Loop:
    repeats: list[Edge] = field(default_factory=list)
    exits: list[Edge] = field(default_factory=list)


@dataclass(frozen=True)
class _Series:
    """What a for loop runs over: C++ counters, the test that they are in range, and the item that they give."""

    counters: tuple[str, ...]
    steps: tuple[str, ...]
    test: str
    item: Callable[[], Value]


class Statements:
    def __init__(self, expressions: Expressions, returned: Callable[[Value], Value]) -> None:
        """`returned` checks and converts what the function returns."""
        self.expressions, self.body = expressions, expressions.body
        self._returned = returned
        self._returns: list[Edge] = []
        self._loops: list[_Loop | None] = []  # None for a loop's else, which in C++ is still inside it
        self._heads: dict[ast.stmt, Variables] = {}  # so that an inner loop need not start over in each outer pass
        self._unassigned: list[TypingError] = []

    def function(self, definition: ast.FunctionDef) -> list[Edge]:
        """Gives the ways out, each with the variable RESULT."""
        self._block(definition.body)
        if self._unassigned:
            raise self._unassigned[0]
        if self.body.variables is not None:
            with self.expressions.at(definition):
                self._return(NONE)
        return self._returns

    def _block(self, statements: Sequence[ast.stmt]) -> None:
        for node in statements:
            if self.body.variables is None:
                return
            try:
                with self.expressions.at(node):
                    self._statement(node)
            except Unassigned as early:
                self._unassigned.append(early.error)

    def _statement(self, node: ast.stmt) -> None:
        value = self.expressions.value
        match node:
            case ast.Pass() | ast.AnnAssign(value=None):
                pass
            case ast.Expr(expression):
                value(expression)
            case ast.Assign(targets, expression):
                self._assignment(targets, expression)
            case ast.AnnAssign(target, _, ast.expr() as expression):
                self._assignment([target], expression)
            case ast.AugAssign():
                self._update(node)
            case ast.If(test, yes, no):
                self._if(self.expressions.test(test), lambda: self._block(yes), lambda: self._block(no))
            case ast.While(test):
                self._loop(node, "for (;;) {", lambda: self.expressions.test(test), lambda: None)
            case ast.For():
                self._for(node)
            case ast.Break():
                self._jump(self._innermost().exits, "break;")
            case ast.Continue():
                self._jump(self._innermost().repeats, "continue;")
            case ast.Return(result):
                self._return(value(result) if result else NONE)
            case ast.Assert(test, why):
                self._if(self.expressions.test(test), lambda: None, lambda: self._fail("", [why] if why else []))
            case ast.Raise(ast.Call(kind, arguments)):
                self._fail(f"{ast.unparse(kind)}: ", arguments[:1])
            case ast.Raise(kind):
                self._fail(ast.unparse(kind) if kind else "", [])
            case _:
                what, remedy = _ABSENT.get(type(node), ("have this kind of statement", "see docs/python-kernels.md"))
                raise Refusal(f"a kernel cannot {what}", remedy)

    def _assignment(self, targets: Sequence[ast.expr], expression: ast.expr) -> None:
        value = self._named(targets[0], expression)
        if len(targets) > 1:
            value = self.body.snapshot(value)
        for target in targets:
            self._assign(target, value)

    def _named(self, target: ast.expr, expression: ast.expr) -> Value:
        """A shared array is called after its variable, for the checker's reports."""
        match target, expression:
            case ast.Tuple(names), ast.Tuple(items) if len(names) == len(items):
                if not any(isinstance(each, ast.Starred) for each in items):
                    return Tuple(tuple(map(self._named, names, items)))
        self.body.target = target.id if isinstance(target, ast.Name) else "array"
        return self.expressions.value(expression)

    def _assign(self, target: ast.expr, value: Value) -> None:
        with self.expressions.at(target):
            match target:
                case ast.Name(name):
                    if isinstance(value, Static) and isinstance(value.held, printing.Text):
                        raise Refusal("a kernel cannot keep an f-string", "write it inside the print")
                    self.body.assign(name, value)
                case ast.Subscript(whole, index):
                    indexing.store(self.body, self.expressions.value(whole), self.expressions.indices(index), value)
                case ast.Tuple(targets) | ast.List(targets):
                    if isinstance(value, Array):
                        value = indexing.rows(self.body, value, len(targets))
                    items = self.expressions.unpacked(self.body.snapshot(value))
                    if len(items) != len(targets):
                        raise Refusal(f"{describe(value)} is unpacked into {len(targets)}", "give one name for each")
                    for each, item in zip(targets, items, strict=True):
                        self._assign(each, item)
                case _:
                    raise Refusal("a kernel cannot assign to this", "assign to a name, or to an array's element")

    def _update(self, node: ast.AugAssign) -> None:
        expressions, target = self.expressions, node.target
        if isinstance(target, ast.Subscript):
            whole, indices = expressions.value(target.value), expressions.indices(target.slice)
            before = indexing.subscript(self.body, whole, indices)
            indexing.store(
                self.body, whole, indices, expressions.binary(node.op, before, expressions.value(node.value))
            )
        else:
            self._assign(target, expressions.binary(node.op, expressions.value(target), expressions.value(node.value)))

    def _innermost(self) -> _Loop:
        if self._loops[-1] is None:
            raise Refusal("in a kernel, a loop's else cannot break or continue", "set a flag there, and test it after")
        return self._loops[-1]

    def _jump(self, edges: list[Edge], statement: str) -> None:
        edges += self.body.edge()
        self.body.emit(statement)
        self.body.variables = None

    def _return(self, value: Value) -> None:
        value = self._returned(value)
        self.body.variables = {}
        self.body.assign(RESULT, value)
        self._jump(self._returns, "return;")

    def _fail(self, kind: str, why: Sequence[ast.expr]) -> None:
        printing.fail(self.body, sum(map(printing.shown, self.expressions.values(why)), printing.plain(kind)))
        self.body.variables = None

    def _if(self, test: Number, yes: Callable[[], None], no: Callable[[], None]) -> None:
        """A side that a constant rules out is not translated, so it need not suit the arguments."""
        if test.constant is not None:
            return yes() if test.constant else no()
        body, edges = self.body, []
        before = body.variables or {}
        for opening, side in ((f"if ({test.code}) {{", yes), ("} else {", no)):
            body.variables = dict(before)
            body.emit(opening)
            side()
            edges += body.edge()
        body.emit("}")
        body.meet(edges)

    def _loop(
        self, node: ast.While | ast.For, opening: str, test: Callable[[], Number], begin: Callable[[], None]
    ) -> None:
        body = self.body
        entry = body.edge()
        head = body.join([self._heads.get(node, {}), entry[0].variables])
        returns, unassigned = len(self._returns), len(self._unassigned)
        while True:
            loop = _Loop()
            body.variables = dict(head)
            with body.apart() as iteration:
                self._iteration(loop, node, test, begin)
            widened = body.join([head, *(edge.variables for edge in loop.repeats)])
            if widened == head:
                break
            head = self._heads[node] = widened
            del self._returns[returns:], self._unassigned[unassigned:]
        body.convert(entry + loop.repeats, head)
        body.emit(opening)
        body.block.append(iteration)
        body.emit("}")
        body.meet(loop.exits)

    def _iteration(
        self, loop: _Loop, node: ast.While | ast.For, test: Callable[[], Number], begin: Callable[[], None]
    ) -> None:
        def finish() -> None:
            self._loops.append(None)
            self._block(node.orelse)
            self._loops.pop()
            self._jump(loop.exits, "break;")

        self._if(test(), lambda: None, finish)
        if self.body.variables is not None:
            begin()
        self._loops.append(loop)
        self._block(node.body)
        self._loops.pop()
        loop.repeats += self.body.edge()

    def _for(self, node: ast.For) -> None:
        series = self._series(node.iter)
        opening = f"for (int64_t {', '.join(series.counters)};; {', '.join(series.steps)}) {{"
        self._loop(node, opening, lambda: Number(series.test, BOOL), lambda: self._assign(node.target, series.item()))

    def _series(self, node: ast.expr) -> _Series:
        expressions = self.expressions
        with expressions.at(node):
            callee = expressions.value(node.func) if isinstance(node, ast.Call) else None
            match node:
                case ast.Call(_, arguments, []) if callee == Static(range):
                    return self._range(expressions.values(arguments))
                case ast.Call(_, [_, *_] as arguments, []) if callee == Static(zip):
                    return _zipped([self._series(each) for each in arguments])
                case ast.Call(_, [items], []) if callee == Static(enumerate):
                    return self._numbered(self._series(items), literal(0))
                case ast.Call(_, [items, start], []) | ast.Call(_, [items], [ast.keyword("start", start)]) if (
                    callee == Static(enumerate)
                ):
                    return self._numbered(self._series(items), expressions.value(start))
            whole = self.body.snapshot(expressions.value(node))
            if not isinstance(whole, Array | Tuple):
                raise Refusal(f"a kernel cannot loop over {describe(whole)}", "loop over a range, an array or a tuple")
            places = self._range([indexing.extent(whole, 0) if isinstance(whole, Array) else literal(len(whole.items))])
            return replace(places, item=lambda: indexing.subscript(self.body, whole, [places.item()]))

    def _numbered(self, items: _Series, start: Value) -> _Series:
        first, counts = self.body.now(as_signed(start)), self._range([literal(2**63 - 1)])
        return _zipped([replace(counts, item=lambda: binary(ast.Add, first, counts.item())), items])

    def _range(self, arguments: Sequence[Value]) -> _Series:
        if not 1 <= len(arguments) <= 3:
            raise Refusal("range takes one to three integers", "write range(start, stop, step)")
        given = [literal(0)] * (len(arguments) == 1) + [as_signed(each) for each in arguments]
        start, stop, step = (self.body.now(each) for each in (*given, literal(1))[:3])
        if step.constant == 0:
            raise Refusal("the step of a range cannot be 0", "give another step")
        if not step.positive:
            self.body.require(truth(step), "the step of a range cannot be 0")
        natural = start.is_natural and (step.is_natural or stop.is_natural or stop.constant == -1)
        counter = Number(self.body.fresh("k"), INT64, natural=True)
        k, is_wide = counter.code, WIDE in (start.dtype, stop.dtype, step.dtype)
        if not is_wide and step.constant in (1, -1):
            first, following, item = start.code, f"{k} + {step.code}", counter
            test = f"({k} {'<' if step.constant > 0 else '>'} {stop.code})"
        elif not is_wide and step.constant is None and start.is_natural and step.is_natural:
            first, following, item = start.code, f"py::add({k}, {step.code})", counter
            test = f"(uint64_t({k}) < uint64_t(ls::max({stop.code}, 0)))"  # also right if the sum passes 2**63
        elif not is_wide and step.constant is None:
            first, following, item = start.code, f"py::next_in_range({k}, {stop.code}, {step.code})", counter
            test = f"py::in_range({k}, {stop.code}, {step.code})"
        else:
            bounds = ", ".join(cast(each, WIDE).code for each in (start, stop, step))
            length = self.body.now(Number(f"py::range_length({bounds})", INT64))
            first, following, test = "0", f"{k} + 1", f"({k} < {length.code})"
            item = binary(ast.Add, start, binary(ast.Mult, counter, cast(step, WIDE if is_wide else INT64)))
        return _Series((f"{k} = {first}",), (f"{k} = {following}",), test, lambda: replace(item, natural=natural))


def _zipped(parts: Sequence[_Series]) -> _Series:
    return _Series(
        tuple(counter for part in parts for counter in part.counters),
        tuple(step for part in parts for step in part.steps),
        f"({' && '.join(part.test for part in parts)})",
        lambda: Tuple(tuple(part.item() for part in parts)),
    )
