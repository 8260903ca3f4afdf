"""Conversions, arithmetic and comparisons of numbers, with Python's meanings and Numba's types."""

import ast
import contextlib
import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy

from . import promotion
from .promotion import BOOL, DIFFERENCE, FLOAT64, INT64, UINT64, WIDE, DType, has_sign_flag, is_whole
from .values import Number, Value, as_integer, as_number, as_real, literal, spelling


def _wrapped(number: int, dtype: DType) -> Number:
    bits = number % 2**64
    if not has_sign_flag(dtype):
        return literal(numpy.array(bits, UINT64).astype(dtype)[()])
    negative = number < 0 and bits != 0
    constant = None if negative and dtype == DIFFERENCE else bits - 2**64 * negative
    return Number(f"py::make_wide({bits:#x}UL, {str(negative).lower()})", dtype, constant, not negative)


def cast(value: Value, dtype: DType) -> Number:
    """As `astype` of an array: integers wrap, and a float saturates as an integer."""
    number = as_number(value) if dtype.kind in "bc" else as_real(value)
    source, name = number.dtype, spelling(dtype)
    if source == dtype:
        return number
    if dtype == BOOL:
        return truth(number)
    if is_whole(dtype) and not is_whole(source):
        return Number(f"py::saturate<{name}>({number.code})", dtype)
    if is_whole(dtype) and number.constant is not None:
        return _wrapped(number.constant, dtype)
    if dtype.kind == "c" and source.kind != "c":
        return Number(f"{name}({cast(number, promotion.part_of(dtype)).code})", dtype)
    if source == DIFFERENCE:
        return cast(Number(f"{number.code}.bits", UINT64), dtype)
    if source == WIDE:
        return Number(
            f"static_cast<{name}>({number.code}.bits)" if is_whole(dtype) else f"py::to_float<{name}>({number.code})",
            dtype,
        )
    if has_sign_flag(dtype):
        return Number(f"py::to_wide({number.code})", dtype, natural=number.is_natural)
    keeps_sign = is_whole(dtype) and number.is_natural and numpy.can_cast(source, dtype)
    return Number(f"static_cast<{name}>({number.code})", dtype, natural=keeps_sign)


def _int64_if_it_fits(number: Number) -> Number:
    """An int64 if that surely holds it, which is quicker than the type that any uint64 needs."""
    if number.dtype not in (UINT64, DIFFERENCE) or number.bits > 63:
        return number
    return replace(cast(number, INT64), natural=number.is_natural)


def _with_sign(number: Number, dtype: DType) -> Number:
    """As `cast`, for arithmetic, in which an unsigned difference is negative when combined with a signed integer."""
    if (number.dtype, dtype) == (DIFFERENCE, WIDE) and not number.is_natural:
        return Number(f"py::signed_difference({number.code})", WIDE)
    return cast(number, dtype)


def as_signed(value: Value) -> Number:
    """An integer as `value + 0` gives it."""
    number = _int64_if_it_fits(as_integer(value))
    return _with_sign(number, promotion.signed(number.dtype))


def clamped(value: Value) -> Number:
    """The int64 that is nearest to an integer."""
    number = as_signed(value)
    return number if number.dtype == INT64 else Number(f"py::clamped({number.code})", INT64, natural=number.natural)


def truth(value: Value) -> Number:
    number = as_number(value)
    if number.constant is not None:
        return literal(bool(number.constant))
    return number if number.dtype == BOOL else Number(f"({number.code} != {spelling(number.dtype)}{{}})", BOOL)


def apply(pattern: str, dtype: DType, *operands: Value, gives: DType | None = None) -> Number:
    """Fills in the operands, converted to `dtype`."""
    return Number(pattern.format(*(cast(each, dtype).code for each in operands)), dtype if gives is None else gives)


@dataclass(frozen=True)
class _Binary:
    takes: Callable[[Value], Number]
    result: Callable[[DType, DType], DType]
    fold: Callable[[int, int], Any]
    whole: str
    inexact: str = ""
    natural: Callable[[bool, bool], bool] = lambda a, b: False


def _shifted_left(a: DType, count: DType) -> DType:
    return promotion.sum_or_product(a, a)


def _shifted_right(a: DType, count: DType) -> DType:
    return promotion.widened(a)


_QUOTIENT, _REST = "py::divmod({}, {}).quotient", "py::divmod({}, {}).rest"

_BINARY: dict[type, _Binary] = {
    ast.Add: _Binary(as_number, promotion.sum_or_product, operator.add, "py::add({}, {})", "({} + {})", operator.and_),
    ast.Sub: _Binary(as_number, promotion.difference, operator.sub, "py::subtract({}, {})", "({} - {})"),
    ast.Mult: _Binary(
        as_number, promotion.sum_or_product, operator.mul, "py::multiply({}, {})", "({} * {})", operator.and_
    ),
    ast.Div: _Binary(as_number, promotion.inexact, operator.truediv, "", "({} / {})"),
    ast.FloorDiv: _Binary(
        as_real, promotion.arithmetic, lambda a, b: b and a // b, _QUOTIENT, _QUOTIENT, operator.and_
    ),
    ast.Mod: _Binary(as_real, promotion.arithmetic, lambda a, b: b and a % b, _REST, _REST, lambda a, b: b),
    ast.BitAnd: _Binary(as_integer, promotion.bitwise, operator.and_, "py::both({}, {})", natural=operator.and_),
    ast.BitOr: _Binary(as_integer, promotion.bitwise, operator.or_, "py::either({}, {})", natural=operator.and_),
    ast.BitXor: _Binary(as_integer, promotion.bitwise, operator.xor, "py::differ({}, {})", natural=operator.and_),
    ast.LShift: _Binary(as_integer, _shifted_left, lambda a, b: a << min(b % 2**64, 64), "py::shift_left({}, {})"),
    ast.RShift: _Binary(as_integer, _shifted_right, lambda a, b: a >> min(b % 2**64, 64), "py::shift_right({}, {})"),
}


_EXACT: dict[type, Callable[[int, int], int | float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Pow: operator.pow,
    ast.LShift: operator.lshift,
}
_LARGEST_EXACT_EXPONENT = 1024  # beyond it, no float holds the power


def exact(node: ast.expr) -> int | float | None:
    """The value of arithmetic on literal integers, as in `2**64 - 1`, whose steps need not fit 64 bits."""
    match node:
        case ast.Constant(int(number)) if not isinstance(number, bool):
            return number
        case ast.UnaryOp(ast.USub(), operand):
            a = exact(operand)
            return None if a is None else -a
        case ast.BinOp(left, op, right) if type(op) in _EXACT:
            a, b = exact(left), exact(right)
            if not isinstance(a, int) or not isinstance(b, int):
                return None
            if not isinstance(op, ast.Pow | ast.LShift) or abs(b) <= _LARGEST_EXACT_EXPONENT:
                with contextlib.suppress(ArithmeticError, ValueError):
                    return _EXACT[type(op)](a, b)
    return None


def _width_of(op: type, a: Number, b: Number) -> int:
    """Of an unsigned result."""
    if op in (ast.Add, ast.Sub):
        return min(max(a.bits, b.bits) + 1, 64)
    if op is ast.Mult:
        return min(a.bits + b.bits, 64)
    if op is ast.LShift:
        return min(a.bits + b.constant, 64) if b.constant is not None and b.constant >= 0 else 64
    first, second = (64 if each.dtype == DIFFERENCE else each.bits for each in (a, b))  # here it has wrapped
    if op in (ast.BitAnd, ast.Mod):
        return min(first, second)
    return max(first, second) if op in (ast.BitOr, ast.BitXor) else first


def binary(op: type, left: Value, right: Value) -> Number:
    """`op` is the class of an operator's node."""
    if op is ast.Pow:
        return power(as_number(left), as_number(right))
    rule = _BINARY[op]
    a, b = rule.takes(left), rule.takes(right)
    if rule.result(a.dtype, b.dtype) == WIDE:
        a, b = _int64_if_it_fits(a), _int64_if_it_fits(b)
    dtype = rule.result(a.dtype, b.dtype)
    width = _width_of(op, a, b) if dtype in (UINT64, DIFFERENCE) else 64
    a, b = _with_sign(a, dtype), _with_sign(b, dtype)
    if not is_whole(dtype):
        return apply(rule.inexact, dtype, a, b)
    if a.constant is not None and b.constant is not None:
        return replace(_wrapped(rule.fold(a.constant, b.constant), dtype), width=width)
    natural, positive = rule.natural(a.is_natural, b.is_natural), op is ast.Mult and a.positive and b.positive
    if dtype == WIDE and op in (ast.BitAnd, ast.RShift):  # its sign survives an overflow
        natural = a.is_natural or op is ast.BitAnd and b.is_natural
    return Number(rule.whole.format(a.code, b.code), dtype, natural=natural, width=width, positive=positive)


_MOST_FACTORS = 64  # beyond this, the roundings of repeated squaring add up to more than `pow` saves


def power(base: Number, exponent: Number) -> Number:
    dtype, constant = promotion.power(base.dtype, exponent.dtype), exponent.constant
    if is_whole(dtype) and constant is not None and constant < 0:
        dtype = FLOAT64
    if is_whole(dtype):
        if base.constant is not None and constant is not None:
            is_negative = base.constant < 0 and constant % 2 == 1
            return _wrapped(pow(base.constant, constant, 2**64) - 2**64 * is_negative, dtype)
        return apply("py::whole_power({}, {})", dtype, _with_sign(base, dtype), _with_sign(exponent, dtype))
    if constant is not None and (constant == 2 or is_whole(exponent.dtype) and abs(constant) <= _MOST_FACTORS):
        return apply(f"py::fixed_power<{int(constant.real)}>({{}})", dtype, base)
    if constant == 0.5:
        return apply("ls::sqrt({})" if dtype.kind == "c" else "py::half_power({})", dtype, base)
    if dtype.kind == "f" and is_whole(exponent.dtype):
        return Number(f"py::power_by_integer({cast(base, dtype).code}, {cast(exponent, WIDE).code})", dtype)
    return apply("py::complex_power({}, {})" if dtype.kind == "c" else "ls::pow({}, {})", dtype, base, exponent)


def unary(op: type, value: Value) -> Number:
    number = as_number(value)
    if op is ast.Not or op is ast.Invert and number.dtype == BOOL:
        test = truth(number)
        return Number(f"(!{test.code})", BOOL) if test.constant is None else literal(not test.constant)
    dtype = promotion.widened((as_integer(number) if op is ast.Invert else number).dtype)
    if op is ast.UAdd:
        return number if has_sign_flag(number.dtype) else cast(number, dtype)
    if not is_whole(dtype):
        return Number(f"(-{number.code})", dtype)
    start = _wrapped(-1 if op is ast.Invert else 0, DIFFERENCE if dtype == UINT64 else dtype)  # ~x is -1 - x
    result = binary(ast.Sub, start, number)
    # As in Numba and NumPy, a narrow integer wraps in its own width.
    is_narrow = number.dtype.kind in "iu" and number.dtype != dtype
    return replace(cast(cast(result, number.dtype), dtype), width=8 * number.dtype.itemsize) if is_narrow else result


_COMPARISONS: dict[type, tuple[str, Callable[[Any, Any], bool]]] = {
    ast.Eq: ("==", operator.eq),
    ast.NotEq: ("!=", operator.ne),
    ast.Lt: ("<", operator.lt),
    ast.LtE: ("<=", operator.le),
    ast.Gt: (">", operator.gt),
    ast.GtE: (">=", operator.ge),
}


def compare(op: type, left: Value, right: Value) -> Number:
    symbol, fold = _COMPARISONS[op]
    a, b = map(as_number if op in (ast.Eq, ast.NotEq) else as_real, (left, right))
    dtype = promotion.arithmetic(a.dtype, b.dtype)
    if is_whole(dtype) and a.constant is not None and b.constant is not None:
        return literal(fold(a.constant, b.constant))
    return apply(f"({{}} {symbol} {{}})", dtype, a, b, gives=BOOL)
