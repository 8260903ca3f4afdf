"""The functions of Python, `math`, `cmath` and NumPy that a kernel may call."""

import ast
import cmath
import contextlib
import math
from collections.abc import Callable
from functools import partial, reduce
from typing import TypeAlias

import numpy

from . import promotion
from .body import Body
from .indexing import extent, subscript
from .operators import apply, binary, cast, clamped, compare, truth
from .printing import print_
from .promotion import BOOL, COMPLEX64, FLOAT64, INT32, INT64, WIDE, is_whole
from .source import Refusal
from .values import (
    Array,
    Number,
    Static,
    Tuple,
    Value,
    as_array,
    as_number,
    as_real,
    describe,
    items_of,
    literal,
    spelling,
)

# It takes the body and then the call's arguments, which are matched to its own signature.
Handler: TypeAlias = Callable[..., Value | None]


def float_function(pattern: str, *operands: Value, gives: promotion.DType | None = None) -> Number:
    dtype = reduce(promotion.inexact, (as_real(each).dtype for each in operands))
    return apply(pattern, promotion.inexact(dtype, dtype), *operands, gives=gives)


def of_one(pattern: str, gives: promotion.DType | None = None) -> Handler:
    return lambda body, x, /: float_function(pattern, x, gives=gives)


def _of_two(pattern: str) -> Handler:
    return lambda body, x, y, /: float_function(pattern, x, y)


def _as_complex(z: Value) -> Number:
    dtype = as_number(z).dtype
    return cast(z, promotion.unified(promotion.inexact(dtype, dtype), COMPLEX64))


def _of_complex(function: str) -> Handler:
    return lambda body, z, /: apply(f"{function}({{}})", _as_complex(z).dtype, z)


def _phase(body: Body, z: Value, /) -> Number:
    dtype = _as_complex(z).dtype
    return apply("ls::arg({})", dtype, z, gives=promotion.part_of(dtype))


def _abs(body: Body, x: Value, /) -> Number:
    x = cast(x, promotion.wrapped(as_number(x).dtype))
    if is_whole(x.dtype) and x.constant is not None:
        return cast(literal(abs(x.constant)), x.dtype)
    if x.dtype == WIDE:
        return Number(f"py::to_wide({x.code}.magnitude())", WIDE, natural=True)
    return Number(f"ls::abs({x.code})", promotion.part_of(x.dtype))


def _extreme(name: str, beats: type) -> Handler:
    def better(a: Value, b: Value) -> Number:
        a, b = as_real(a), as_real(b)
        dtype = promotion.wrapped(promotion.unified(a.dtype, b.dtype))
        second_wins = compare(beats, b, a).constant
        if second_wins is not None:
            return cast(b if second_wins else a, dtype)
        natural = is_whole(dtype) and (any if name == "max" else all)((a.is_natural, b.is_natural))
        return Number(apply(f"py::{name}({{}}, {{}})", dtype, a, b).code, dtype, natural=natural)

    def handler(body: Body, first: Value, /, *rest: Value) -> Number:
        if isinstance(first, Array) and not rest:
            body.require(truth(extent(first, 0)), f"{name} of an empty array")
            start = as_real(subscript(body, first, [literal(0)]))
            return _folded(body, first, start, better)
        if len(rest) == 1 and as_real(first).dtype.kind == as_real(rest[0]).dtype.kind == "f":
            return float_function(f"py::{name}_of_floats({{}}, {{}})", first, *rest)
        return as_real(reduce(better, (first, *rest) if rest else items_of(first) or [first]))

    return handler


def _folded(body: Body, array: Array, start: Number, step: Callable[[Value, Value], Number]) -> Number:
    """A loop over an array's elements."""
    counter = Number(body.fresh("k"), INT64, natural=True)
    with body.apart() as loading:
        element = as_number(subscript(body, array, [counter]))
    total = Number(body.fresh("total"), step(start, element).dtype)
    body.emit(f"{spelling(total.dtype)} {total.code} = {cast(start, total.dtype).code};")
    body.emit(f"for (int64_t {counter.code} = 0; {counter.code} < {extent(array, 0).code}; ++{counter.code}) {{")
    body.block.append(loading)
    body.emit(f"{total.code} = {step(total, element).code};")
    body.emit("}")
    return total


def _sum(body: Body, iterable: Value, /, start: Value | None = None) -> Number:
    first, add = as_number(start or literal(0)), partial(binary, ast.Add)
    if isinstance(iterable, Tuple):
        return reduce(add, iterable.items, first)
    return _folded(body, as_array(iterable), first, add)


def _ord(body: Body, c: Value, /) -> Number:
    if not (isinstance(c, Static) and isinstance(c.held, str | bytes) and len(c.held) == 1):
        raise Refusal(f"ord takes one character, not {describe(c)}", "write it out, as in ord('a')")
    return literal(ord(c.held))


def _int(body: Body, x: Value, /) -> Number:
    x = as_real(x)
    if x.dtype.kind == "f" and x.constant is not None and abs(x.constant) < 2**63:
        return literal(int(x.constant))
    return x if promotion.plain(x.dtype).kind in "iu" else cast(x, INT64)


def _float(body: Body, x: Value, /) -> Number:
    if isinstance(x, Static) and isinstance(x.held, str):
        with contextlib.suppress(ValueError):
            return literal(float(x.held))  # as in float("inf")
    return float_function("{}", x)


def _unchanged(x: Number) -> Number:
    """An integer that a rounding function leaves as it is."""
    return cast(x, promotion.signed(x.dtype))


def _rounding(name: str) -> Handler:
    def handler(body: Body, x: Value, /) -> Number:
        return _unchanged(as_real(x)) if is_whole(as_real(x).dtype) else float_function(f"ls::{name}({{}})", x)

    return handler


def _round(body: Body, number: Value, ndigits: Value | None = None) -> Number:
    x = as_real(number)
    if ndigits is None:
        return _unchanged(x) if is_whole(x.dtype) else cast(float_function("ls::rint({})", x), INT64)
    digits = clamped(ndigits).code
    if is_whole(x.dtype):
        return cast(Number(f"py::round_integer({cast(x, WIDE).code}, {digits})", WIDE), promotion.signed(x.dtype))
    return cast(Number(f"py::round_to({cast(x, FLOAT64).code}, {digits})", FLOAT64), x.dtype)


def _complex(body: Body, real: Value, imag: Value | None = None) -> Number:
    if imag is None:
        return _as_complex(real)
    dtype = promotion.unified(promotion.inexact(as_real(real).dtype, as_real(imag).dtype), COMPLEX64)
    return apply(f"{spelling(dtype)}({{}}, {{}})", promotion.part_of(dtype), real, imag, gives=dtype)


def _rect(body: Body, r: Value, phi: Value, /) -> Number:
    made = float_function("ls::polar({}, {})", r, phi)
    return Number(made.code, promotion.unified(made.dtype, COMPLEX64))


def _log(body: Body, x: Value, base: Value | None = None, /) -> Number:
    return float_function("ls::log({})", x) if base is None else float_function("(ls::log({}) / ls::log({}))", x, base)


def _parts(function: str, second: promotion.DType | None = None) -> Handler:
    """Of a function with two results."""
    return lambda body, x, /: Tuple(
        (float_function(f"{function}({{}}).first", x), float_function(f"{function}({{}}).second", x, gives=second))
    )


def _ldexp(body: Body, x: Value, i: Value, /) -> Number:
    x = float_function("{}", x)
    return Number(f"py::ldexp({x.code}, {clamped(i).code})", x.dtype)


def _of_either(name: str) -> Handler:
    """A function of NumPy's, which takes complex numbers too."""
    return lambda body, x, /: (_CMATH if as_number(x).dtype.kind == "c" else _MATH)[name](body, x)


def _numpys_extreme(name: str, of_floats: str) -> Handler:
    def handler(body: Body, x: Value, y: Value, /) -> Number:
        dtype = promotion.wrapped(promotion.unified(as_real(x).dtype, as_real(y).dtype))
        return apply(f"{f'py::{name}' if is_whole(dtype) else of_floats}({{}}, {{}})", dtype, x, y)

    return handler


def _divmod(body: Body, x: Value, y: Value, /) -> Tuple:
    body.divide_by(y)
    return Tuple((binary(ast.FloorDiv, x, y), binary(ast.Mod, x, y)))


def _len(body: Body, x: Value, /) -> Number:
    return literal(len(x.items)) if isinstance(x, Tuple) else extent(as_array(x), 0)


_SAME_NAME = [
    "acos", "acosh", "asin", "asinh", "atan", "atanh", "cbrt", "cos", "cosh", "erf", "erfc", "exp", "exp2",
    "expm1", "log10", "log1p", "log2", "sin", "sinh", "sqrt", "tan", "tanh",
]  # fmt: skip

_MATH: dict[str, Handler] = {
    **{name: of_one(f"ls::{name}({{}})") for name in _SAME_NAME},
    **{name: of_one(f"ls::{name}({{}})", gives=BOOL) for name in ("isfinite", "isinf", "isnan")},
    **{name: _of_two(f"ls::{name}({{}}, {{}})") for name in ("atan2", "fmod", "hypot", "pow")},
    **{name: _of_two(f"py::{name}({{}}, {{}})") for name in ("copysign", "nextafter", "remainder")},
    **{name: of_one(f"py::{name}({{}})") for name in ("gamma", "lgamma")},
    **{name: _rounding(name) for name in ("ceil", "floor", "trunc")},
    "frexp": _parts("py::frexp", INT32),
    "ldexp": _ldexp,
    "modf": _parts("py::modf"),
    "degrees": of_one(f"py::scaled({{}}, {180 / math.pi})"),
    "fabs": of_one("ls::abs({})"),
    "log": _log,
    "radians": of_one(f"py::scaled({{}}, {math.pi / 180})"),
}

_CMATH: dict[str, Handler] = {
    **{name: _of_complex(f"ls::{name}") for name in ("exp", "log", "sqrt")},
    **{name: _of_complex(f"py::{name}") for name in ("cos", "cosh", "sin", "sinh", "tan", "tanh")},
}

_NOT_NUMPYS = ("erf", "erfc", "fmod", "gamma", "lgamma", "pow", "remainder")

FUNCTIONS: dict[object, Handler] = {
    **{getattr(math, name): handler for name, handler in _MATH.items()},
    **{getattr(cmath, name): handler for name, handler in _CMATH.items()},
    **{getattr(numpy, name): handler for name, handler in _MATH.items() if name not in _NOT_NUMPYS},
    **{getattr(numpy, name): _of_either(name) for name in _CMATH},
    numpy.maximum: _numpys_extreme("max", "ls::maximum"),
    numpy.minimum: _numpys_extreme("min", "ls::minimum"),
    numpy.power: lambda body, x, y, /: binary(ast.Pow, x, y),
    numpy.rint: of_one("ls::rint({})"),
    cmath.phase: _phase,
    cmath.polar: lambda body, z, /: Tuple((_abs(body, _as_complex(z)), _phase(body, z))),
    cmath.rect: _rect,
    abs: _abs,
    numpy.abs: _abs,
    bool: lambda body, x, /: truth(x),
    complex: _complex,
    divmod: _divmod,
    float: _float,
    int: _int,
    len: _len,
    max: _extreme("max", ast.Gt),
    min: _extreme("min", ast.Lt),
    ord: _ord,
    pow: lambda body, x, y, /: binary(ast.Pow, x, y),
    print: print_,
    round: _round,
    sum: _sum,
}
