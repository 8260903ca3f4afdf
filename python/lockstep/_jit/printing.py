"""`print` and assertions, with Python's text for each number."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from .body import Body
from .operators import cast
from .promotion import DIFFERENCE, FLOAT64, INT64, UINT64, WIDE, is_whole
from .source import Refusal
from .values import Number, Static, Tuple, Value, as_integer, as_real, describe, text_literal

# What Python's formats and the host's have in common.
_FORMAT = re.compile(r"(?:[ 0*_.-]?[<>^])?[+ -]?0?\d{0,3}(?:(?P<float>(?:\.\d{1,2})?[eEfFgG])|[dxXob]?)")


@dataclass(frozen=True)
class Text:
    """A format of `ls::print`, and the code of its values."""

    pattern: str = ""
    values: tuple[str, ...] = ()

    def __add__(self, other: "Text") -> "Text":
        return Text(self.pattern + other.pattern, self.values + other.values)

    def arguments(self) -> str:
        return ", ".join((text_literal(self.pattern), *self.values))


def plain(text: str) -> Text:
    return Text(text.replace("{", "{{").replace("}", "}}").replace("\0", ""))


def _between(separator: Text, parts: Sequence[Value]) -> Text:
    return sum(((separator if at else Text()) + shown(each) for at, each in enumerate(parts)), Text())


def shown(value: Value) -> Text:
    """As `str` gives it."""
    match value:
        case Static(Text() as text):
            return text
        case Static(held):
            return plain(str(held))
        case Tuple(items):
            return plain("(") + _between(plain(", "), items) + plain(",)" if len(items) == 1 else ")")
        case Number(code, dtype) if dtype.kind == "b":
            return Text("{}", (f'{code} ? "True" : "False"',))
        case Number(code, dtype) if dtype.kind == "f":
            return Text("{}{}", (f"py::unsigned_nan({code})", f"py::point({code})"))
        case Number(code, dtype) if dtype.kind == "c":
            return Text("({}{:+}j)", (f"py::unsigned_nan({code}.real())", f"py::unsigned_nan({code}.imag())"))
        case Number(code, dtype) if dtype == WIDE:
            return Text("{}{}", (f'{code}.negative ? "-" : ""', f"{code}.magnitude()"))
        case Number(code, dtype) if dtype == DIFFERENCE:
            return shown(cast(value, UINT64))
        case Number(code):
            return Text("{}", (code,))
    raise Refusal(f"a kernel cannot print {describe(value)}", "print its elements")


def formatted(value: Value, form: str) -> Text:
    """A field of an f-string."""
    if not form:
        return shown(value)
    known = _FORMAT.fullmatch(form)
    if known is None or not known["float"] and not is_whole(as_real(value).dtype):
        raise Refusal(f"a kernel has no format '{form}' for {describe(value)}", "write one such as 8.3f, .2e, 5d or x")
    if known["float"]:
        form = form if re.match(r".?[<>^]|[+ -]?0", form) else f">{form}"  # the host would put inf on the left
        return Text(f"{{:{form}}}", (f"py::unsigned_nan({cast(value, FLOAT64).code})",))
    number = as_integer(value)
    if number.dtype == WIDE:
        return _formatted_wide(number, form)
    if number.dtype == DIFFERENCE:
        number = cast(number, UINT64)
    return Text(f"{{:{form}}}", ((cast(number, INT64) if number.dtype.kind == "b" else number).code,))


def _formatted_wide(number: Number, form: str) -> Text:
    """The host formats an int64 or a uint64, and no type that holds both."""
    if not number.is_natural:
        raise Refusal(
            f"the format '{form}' needs to know whether this mix of a uint64 and a signed integer is signed",
            "convert it with np.int64 or np.uint64",
        )
    return formatted(cast(number, UINT64), form)


def print_(body: Body, *values: Value, sep: Value = Static(" "), end: Value = Static("\n")) -> None:  # noqa: B008
    body.effects.prints = True
    body.emit(f"ls::print({(_between(shown(sep), values) + shown(end)).arguments()});")


def fail(body: Body, why: Text) -> None:
    """Ends the thread. The host's next wait raises the error."""
    body.emit(f"ls::check(false, {why.arguments()});")
