"""A ufunc's keywords and methods.

Pickles name this module, so it keeps its path.
"""

from __future__ import annotations

import functools
from typing import Any, cast

import numpy
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from . import _core
from ._core import ndarray, ufunc
from ._dtypes import iscomplexobj, result_type
from ._numpy.creation import arange, asarray, full, is_weak
from ._numpy.elementwise import clip
from ._numpy.keywords import as_input, computing_type, convert_into, require_cast, widened, write_result
from ._numpy.shapes import concatenate
from ._numpy.sorting import argsort, searchsorted
from ._support.extend import member_of
from ._support.missing import not_supported
from ._support.typing import ArrayLike, DTypeLike, ShapeLike

_IDENTITIES = {
    "add": 0, "multiply": 1, "logical_and": True, "logical_or": False, "logical_xor": False, "bitwise_and": -1,
    "bitwise_or": 0, "bitwise_xor": 0, "hypot": 0, "gcd": 0, "logaddexp": -numpy.inf, "logaddexp2": -numpy.inf,
}  # fmt: skip
_REDUCTIONS = {
    "add": _core._sum, "multiply": _core._prod, "minimum": _core._min, "maximum": _core._max,
    "logical_and": _core._all, "logical_or": _core._any, "fmin": _core._nanmin, "fmax": _core._nanmax,
    "bitwise_and": _core._and_reduce, "bitwise_or": _core._or_reduce, "bitwise_xor": _core._xor_reduce,
    "logical_xor": _core._xor_reduce,
}  # fmt: skip
_ASSOCIATIVE = {*_IDENTITIES, *_REDUCTIONS, "lcm"}
_PREDICATES = {
    "equal", "not_equal", "less", "less_equal", "greater", "greater_equal", "isnan", "isinf", "isfinite", "signbit",
    "logical_and", "logical_or", "logical_xor", "logical_not",
}  # fmt: skip

_method = member_of(ufunc)


def _identity(self: ufunc) -> Any:
    """What `reduce` gives for no elements, or None."""
    return _IDENTITIES.get(self.__name__)


setattr(ufunc, "identity", property(_identity))  # noqa: B010


def _in_order(order: str | None, inputs: tuple[Any, ...], result: ndarray) -> ndarray:
    if order in ("A", "a"):
        arrays = [asarray(each) for each in inputs if not numpy.isscalar(each)]
        order = "F" if all(each.flags.f_contiguous for each in arrays) else "C"
    made = asarray(result, order=order)
    return made if result.ndim > 1 else result


def _input_type(name: str, inputs: tuple[Any, ...], dtype: DTypeLike) -> DTypeLike:
    """`dtype=` names the type of the result, which for the absolute value of a complex number is a float."""
    return numpy.result_type(dtype, 1j) if name == "absolute" and iscomplexobj(inputs[0]) else dtype


def _require_no_promotion(self: ufunc, inputs: tuple[Any, ...], casting: Any) -> None:
    """NumPy's ufunc of that name knows which operands would be converted."""
    types = [type(each) if type(each) in (int, float, complex) else asarray(each).dtype for each in inputs]
    in_numpy = getattr(numpy, self.__name__, None)
    if isinstance(in_numpy, numpy.ufunc):
        in_numpy.resolve_dtypes((*types, *[None] * self.nout), casting=casting)
    else:
        for each in _core._as_arrays(inputs):
            require_cast(self.__name__, each.dtype, self(*inputs).dtype, casting)


@_method
def _call(
    self: ufunc,
    *arguments: Any,
    out: Any = None,
    where: ArrayLike = True,
    dtype: DTypeLike | None = None,
    casting: str = "same_kind",
    order: str | None = "K",
    subok: bool = True,
) -> Any:
    name, inputs, outputs = self.__name__, arguments[: self.nin], arguments[self.nin :]
    if len(inputs) < self.nin or len(outputs) > self.nout or (outputs and out is not None):
        raise TypeError(f"lockstep.{name} takes {self.nin} inputs and at most {self.nout} outputs")
    if out is not None:
        outputs = out if isinstance(out, tuple) else (out,)
    if isinstance(dtype, type) and issubclass(dtype, numpy.dtype):
        dtype = cast(Any, dtype).type
    if dtype is None and casting not in ("safe", "same_kind", "unsafe"):
        _require_no_promotion(self, inputs, casting)
    if dtype is not None and name not in _PREDICATES:
        wanted = _input_type(name, inputs, dtype)
        typed = 1 if name == "ldexp" else self.nin  # an exponent stays an integer
        inputs = (*(as_input(name, each, wanted, casting) for each in inputs[:typed]), *inputs[typed:])
    if name == "power" and where is not True and not is_weak(inputs[1]):
        inputs = inputs[0], _core._where(asarray(where), inputs[1], False)  # one that is left out may be negative
    results: Any = self(*inputs)
    if order != "K":
        arrange = functools.partial(_in_order, order, inputs)
        results = arrange(results) if self.nout == 1 else tuple(map(arrange, results))
    if self.nout == 1:
        if dtype is not None and results.dtype != dtype:
            require_cast(name, results.dtype, dtype, casting)
            results = results.astype(dtype)
        return write_result(name, results, outputs[0] if outputs else None, where, casting)
    outputs += (None,) * (self.nout - len(outputs))
    return tuple(write_result(name, each, to, where, casting) for each, to in zip(results, outputs, strict=True))


@_method
def __repr__(self: ufunc) -> str:
    return f"<ufunc '{self.__name__}'>"


@_method
def __reduce__(self: ufunc) -> tuple[Any, ...]:
    return _named, (self.__name__,)


def _named(name: str) -> Any:
    return getattr(_core, name)


def _require_binary(self: ufunc, method: str) -> None:
    if (self.nin, self.nout) != (2, 1):
        raise ValueError(f"lockstep.{self.__name__}.{method}: only a ufunc of two inputs and one output has it")


def _combiner(name: str) -> _core._Combiner | None:
    """The logical ufuncs are the bitwise ones, once their operands are booleans."""
    return _core._Combiner.__members__.get(name.replace("logical", "bitwise"))


def _folded(self: ufunc, rows: ndarray) -> ndarray:
    """Over the first axis: as a binary tree where the order is free, and else from the left."""
    if self.__name__ not in _ASSOCIATIVE:
        return functools.reduce(self, rows[1:], +rows[0])
    left_over = []
    while len(rows) > 1:
        if len(rows) % 2:
            left_over.append(rows[-1])
        rows = self(rows[0:-1:2], rows[1::2])
    return functools.reduce(self, reversed(left_over), +rows[0])


@_method
def reduce(
    self: ufunc,
    array: ArrayLike,
    axis: ShapeLike | None = 0,
    dtype: DTypeLike | None = None,
    out: ndarray | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: ArrayLike = True,
) -> ndarray:
    """Combines the elements along the axes."""
    _require_binary(self, "reduce")
    name = self.__name__
    given = asarray(array, bool if name.startswith("logical") else dtype)
    if name not in _PREDICATES:
        given = asarray(widened(given, out, dtype))
    if given.ndim == 0 and axis == 0:
        axis = None
    if name == "logical_xor" and initial is not None:
        initial = asarray(initial, bool, device=given.device)  # the reduction is the bitwise one
    if name in _REDUCTIONS:
        return convert_into(
            _REDUCTIONS[name](given, axis, bool(keepdims), computing_type(given, dtype, out), where, initial), out
        )

    if name not in _PREDICATES and dtype is None:
        # `initial` and the identity need the result's type, which for `hypot` of integers is a float.
        nothing = given.reshape(-1)[:0]
        given = asarray(given, self(nothing, nothing).dtype)
    identity = _IDENTITIES.get(name, initial)
    if identity is None and where is not True:
        raise ValueError(f"lockstep.{name}.reduce: it has no identity, so where= needs initial=")
    neutral = None if identity is None else numpy.array(identity).astype(given.dtype)
    if neutral is not None and where is not True:
        mask = _core._broadcast_to(asarray(where, bool, device=given.device), given.shape)
        given = asarray(_core._where(mask, given, neutral))
    axes = tuple(range(given.ndim)) if axis is None else normalize_axis_tuple(axis, given.ndim)  # type: ignore[arg-type]
    if name not in _ASSOCIATIVE and (len(axes) > 1 or where is not True):
        raise ValueError(f"lockstep.{name}.reduce: its order matters, so it takes one axis and no where=")
    kept = [k for k in range(given.ndim) if k not in axes]
    extents = [given.shape[k] for k in kept]
    rows = given.transpose(*axes, *kept).reshape(int(numpy.prod([given.shape[k] for k in axes])), *extents)
    # One element is combined with the identity too, which makes `hypot` and `gcd` drop its sign.
    first = initial if initial is not None or len(rows) > 1 else neutral
    if first is not None:
        rows = concatenate([full((1, *extents), first, given.dtype, device=given.device), rows])
    if len(rows) == 0:
        raise ValueError(f"lockstep.{name}.reduce: there are no elements and it has no identity; pass initial=")
    result = _folded(self, rows)
    if keepdims:
        result = result.reshape([1 if k in axes else extent for k, extent in enumerate(given.shape)])
    return convert_into(result, out)


@_method
def accumulate(
    self: ufunc, array: ArrayLike, axis: int = 0, dtype: DTypeLike | None = None, out: ndarray | None = None
) -> ndarray:
    """Each element combined with all before it along the axis."""
    _require_binary(self, "accumulate")
    name = self.__name__
    given = asarray(array, bool if name.startswith("logical") else dtype)
    if given.ndim == 0:
        raise TypeError(f"lockstep.{name}.accumulate: a scalar has no axis to go along")
    if not name.startswith("logical"):
        dtype = computing_type(given, dtype, out)
        given = asarray(given, dtype)
    how = _combiner(name)
    if how is not None:
        return convert_into(_core._accumulate(how, given, axis, given.dtype if dtype is not None else None), out)
    given = given.swapaxes(0, normalize_axis_index(axis, given.ndim))
    rows = given.astype(self(given[:0], given[:0]).dtype)
    if name in _ASSOCIATIVE:
        for power in range((len(rows) - 1).bit_length() if len(rows) else 0):
            rows[2**power :] = self(rows[: -(2**power)], rows[2**power :])
    else:
        for k in range(1, len(rows)):
            rows[k] = self(rows[k - 1], rows[k])
    return convert_into(rows.swapaxes(0, axis), out)


@_method
def reduceat(
    self: ufunc,
    array: ArrayLike,
    indices: ArrayLike,
    axis: int = 0,
    dtype: DTypeLike | None = None,
    out: ndarray | None = None,
) -> ndarray:
    """The total from each index up to the next or, where the next is no greater, the element there alone."""
    name = self.__name__
    how = _combiner(name)
    if how is None:
        not_supported(f"{name}.reduceat", "a ufunc other than add, multiply, minimum, maximum, logical and bitwise")
    dtype = bool if "logical" in name else computing_type(array, dtype, out)
    return convert_into(_core._reduceat(how, array, indices, axis, dtype), out)


@_method
def outer(self: ufunc, a: ArrayLike, b: ArrayLike, /, **keywords: Any) -> ndarray:
    """The ufunc of every element of `a` with every element of `b`."""
    _require_binary(self, "outer")
    left, right = _core._as_arrays([a, b])
    return self(left[(..., *(None,) * right.ndim)], right, **keywords)


def _at_in_rounds(self: ufunc, a: ndarray, indices: Any, operands: list[ndarray]) -> None:
    """For any ufunc: round k updates each element that is named more than k times, in the order of the indices."""
    places = asarray(arange(a.size, device=a.device).reshape(a.shape)[indices])
    operands = [_core._broadcast_to(each, places.shape).reshape(-1) for each in operands]
    by_place = argsort(places, axis=None)
    places = places.reshape(-1)[by_place]
    rounds = arange(places.size, device=a.device) - searchsorted(places, places)
    by_round = argsort(rounds)
    places, terms = places[by_round], by_place[by_round]
    flat, start = a.flatten(), 0
    for count in _core.bincount(rounds).tolist():
        now = slice(start, start + count)
        start += count
        flat[places[now]] = self(flat[places[now]], *(each[terms[now]] for each in operands)).astype(a.dtype)
    a[...] = flat.reshape(a.shape)


def _rounds_after_each_term(name: str, a: ndarray, b: Any, kind: str) -> bool:
    """Whether converting the terms to the type of `a` gives other results than converting each partial result."""
    if a.dtype == bool:
        return kind != "b" and not name.startswith("logical")
    if a.dtype.kind in "fc" or kind != "f":
        return False
    # Unlike ours, NumPy's functions look at terms on the host without a wait for the device.
    return name == "multiply" or (name in ("add", "subtract") and bool(numpy.any(numpy.trunc(b) != b)))


@_method
def at(self: ufunc, a: ndarray, indices: Any, b: ArrayLike | None = None, /) -> None:
    """Updates `a[indices]` in place, and a repeated index counts each time."""
    name = self.__name__
    if not isinstance(a, ndarray):
        raise TypeError(f"lockstep.{name}.at: only a lockstep.ndarray can be written to, not a {type(a).__name__}")
    if self.nout != 1 or (b is None) != (self.nin == 1):
        raise ValueError(f"lockstep.{name}.at: it is for a ufunc of one output, and takes `b` if that has two inputs")
    if b is None:
        return _at_in_rounds(self, a, indices, [])
    if not numpy.isscalar(b) and type(b) is not numpy.ndarray:
        b = asarray(b, device=a.device)
    kind = result_type(b).kind
    if _rounds_after_each_term(name, a, b, kind):
        return _at_in_rounds(self, a, indices, [asarray(b, device=a.device)])
    if name == "subtract" and a.dtype.kind in "fc":
        name, b = "add", -asarray(b, numpy.result_type(a.dtype, asarray(b).dtype), device=a.device)
    elif name in ("add", "subtract") and a.dtype.kind in "iu" and (name == "subtract" or kind == "f"):
        # A term must wrap, where a float would saturate on its way to a narrow or an unsigned type.
        terms = asarray(b, device=a.device).astype(numpy.int64, copy=False)
        name, b = "add", -terms if name == "subtract" else terms
    elif name == "add" and a.dtype.kind == "u" and type(b) is int and b < 0:
        b = asarray(b, device=a.device)
    elif name in ("minimum", "maximum") and a.dtype.kind in "iu" and type(b) is not int:
        # A wider value that wrapped could win.
        limits, b = numpy.iinfo(a.dtype), asarray(b, device=a.device)
        b = clip(b, limits.min, limits.max) if b.dtype.kind in "iu" else b
    elif name in ("logical_and", "logical_or", "logical_xor") and a.dtype == bool:
        name, b = name.replace("logical", "bitwise"), asarray(b, bool, device=a.device)
    if name not in _core._Combiner.__members__:
        return _at_in_rounds(self, a, indices, [asarray(b, device=a.device)])
    return _core._update_at(_core._Combiner[name], a, indices, b)
