"""A function's syntax tree and the names around it, and errors that point into it."""

import ast
import builtins
import inspect
from pathlib import PurePath
from types import FunctionType

from .._core import CompileError
from .._support.checking import IS_CHECKING


class TypingError(CompileError):
    """A kernel uses something that cannot be compiled. The message shows the line, and says what to write."""

    __module__ = "lockstep.cuda"


class Refusal(Exception):
    """A `TypingError` that does not know its place yet."""

    def __init__(self, problem: str, remedy: str) -> None:
        super().__init__(f"{problem}; {remedy}")
        self.problem, self.remedy = problem, remedy


class Source:
    """It is read when the function is decorated, since the file may change afterwards."""

    def __init__(self, function: FunctionType) -> None:
        if not isinstance(function, FunctionType):
            raise TypeError(f"cuda.jit takes a function written in Python, not {function!r}")
        self.function = function
        self.name = function.__name__
        self.path = function.__code__.co_filename
        code = function.__code__
        self._is_lambda = code.co_name == "<lambda>"
        try:
            # A lambda's own lines need not be a whole statement.
            self._lines, self._first = (
                (inspect.findsource(code)[0], 1) if self._is_lambda else inspect.getsourcelines(code)
            )
        except OSError:
            raise TypingError(
                f"cuda.jit cannot read the source of {self.name}; define it in a file, or in a notebook's cell "
                "that does not begin with %%time"
            ) from None

    @property
    def file_name(self) -> str:
        """Without its folder, so that the compiled kernel is found again from anywhere. The checker needs it all."""
        return self.path if IS_CHECKING else PurePath(self.path).name

    def parse(self) -> ast.FunctionDef:
        """With the file's own lines and columns."""
        if self._is_lambda:
            return self._parse_lambda()
        indented = self._lines[0][0].isspace()
        tree: ast.AST = ast.parse("if True:\n" * indented + "".join(self._lines))
        ast.increment_lineno(tree, self._first - 1 - indented)
        definition = next(each for each in ast.walk(tree) if isinstance(each, ast.FunctionDef | ast.AsyncFunctionDef))
        if isinstance(definition, ast.AsyncFunctionDef):
            raise self.error(definition, Refusal("a kernel cannot be async", "write a plain def"))
        return definition

    def _parse_lambda(self) -> ast.FunctionDef:
        """It is the innermost of those whose body holds all the function's instructions."""
        code = self.function.__code__
        starts = [(line, column) for line, last, column, end in code.co_positions() if (line, column) != (last, end)]
        fitting = [
            each
            for each in ast.walk(ast.parse("".join(self._lines)))
            if isinstance(each, ast.Lambda) and each.lineno == code.co_firstlineno
            if all((each.lineno, each.col_offset) <= at < (each.end_lineno, each.end_col_offset) for at in starts)
        ]
        if not fitting or len(fitting) > 1 and not starts:
            raise TypingError(f"{self.path}:{code.co_firstlineno}: cuda.jit cannot find this lambda; write a def")
        found = fitting[-1]
        (definition,) = ast.parse("def function(): pass").body  # the constructor's fields vary with Python's version
        assert isinstance(definition, ast.FunctionDef)
        definition.name, definition.args = "lambda", found.args
        definition.body = [ast.copy_location(ast.Return(found.body), found)]
        return ast.copy_location(definition, found)

    def is_local(self, name: str) -> bool:
        code = self.function.__code__
        return name in code.co_varnames or name in code.co_cellvars

    def outer(self, name: str) -> object:
        """What a name that is not local stands for now."""
        try:
            captured = self.function.__code__.co_freevars
            if name in captured:
                return (self.function.__closure__ or ())[captured.index(name)].cell_contents
            return self.function.__globals__[name] if name in self.function.__globals__ else getattr(builtins, name)
        except (AttributeError, ValueError):
            raise Refusal(f"the name '{name}' is not defined", "define it before the first launch") from None

    def error(self, node: ast.expr | ast.stmt, refusal: Refusal) -> TypingError:
        line = self._lines[node.lineno - self._first].rstrip().encode()  # columns count bytes
        end = node.end_col_offset if node.end_lineno == node.lineno else None
        before, marked = line[: node.col_offset].decode().lstrip(), line[node.col_offset : end].decode()
        return TypingError(
            f"{self.path}:{node.lineno}: in {self.name}: {refusal.problem}\n"
            f"    {line.decode().lstrip()}\n"
            f"    {' ' * len(before)}{'^' * len(marked)}\n"
            f"  remedy: {refusal.remedy}"
        )
