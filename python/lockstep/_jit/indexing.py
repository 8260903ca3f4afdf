"""Elements, views and attributes of arrays, tuples and numbers."""

import ast
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import TypeAlias

from . import promotion
from .body import Body
from .operators import binary, cast, clamped, truth
from .promotion import BOOL, INT64
from .source import Refusal
from .values import (
    Array,
    Leaf,
    Number,
    Static,
    Tuple,
    Value,
    as_constant,
    as_integer,
    describe,
    joined,
    leaves,
    literal,
    map_leaves,
    may_overlap,
    spelling,
)


@dataclass(frozen=True)
class Slice:
    start: Value | None
    stop: Value | None
    step: Value | None


Index: TypeAlias = Value | Slice


def extent(array: Array, axis: int) -> Number:
    if array.shape is not None:
        return literal(array.shape[axis])
    return Number(f"{array.code}.extent({axis})", INT64, natural=True)


def _position(index: Value, length: Number) -> str:
    """A negative index counts from the end."""
    if isinstance(index, Array):
        raise Refusal("a kernel cannot index with an array", "write a loop over its elements")
    number = as_integer(index)
    code = cast(number, INT64).code
    return code if number.is_natural else f"py::from_end({code}, {length.code})"


def _selects_one(array: Array, indices: Sequence[Index]) -> bool:
    if len(indices) > array.rank:
        raise Refusal(f"{len(indices)} indices are too many for {describe(array)}", f"give {array.rank}")
    return len(indices) == array.rank and not any(isinstance(each, Slice) for each in indices)


def element(array: Array, indices: Sequence[Index]) -> str:
    """A C++ reference."""
    if not _selects_one(array, indices):
        raise Refusal(f"one element of {describe(array)} is needed here", "give an integer for each axis")
    numbers = (each for each in indices if not isinstance(each, Slice))
    return f"{array.code}({', '.join(_position(each, extent(array, axis)) for axis, each in enumerate(numbers))})"


def store(body: Body, target: Value, indices: Sequence[Index], value: Value) -> None:
    if isinstance(target, Number):
        raise Refusal(f"{describe(target)} has no elements", "if this was an array with no axes, pass its reshape(1)")
    if not isinstance(target, Array):
        raise Refusal(f"{describe(target)} has no elements that can change", "use cuda.local.array(shape, dtype)")
    with body.writing(target):
        if _selects_one(target, indices):
            body.emit(f"{element(target, indices)} = {cast(value, target.dtype).code};")
        else:
            _assign_all(body, _view(body, target, indices), value)


def _assign_all(body: Body, target: Array, value: Value) -> None:
    if isinstance(value, Tuple) and target.rank == 1:
        listed = ", ".join(cast(each, target.dtype).code for each in value.items)
        items = body.fresh("items")
        body.emit(f"ls::small_array<{spelling(target.dtype)}, {len(value.items)}> {items}{{{{{listed}}}}};")
        value = Array(f"py::table({items}.data(), {len(value.items)})", target.dtype, 1, frozenset())
    if not isinstance(value, Array):
        body.emit(f"py::fill({target.code}, {cast(value, target.dtype).code});")
    elif (value.dtype, value.rank) == (target.dtype, target.rank):
        body.emit(f"py::{'assign' if may_overlap(target, value) else 'assign_apart'}({target.code}, {value.code});")
    else:
        raise Refusal(f"{describe(value)} cannot be assigned to {describe(target)}", "write a loop over the elements")


def _view(body: Body, array: Array, indices: Sequence[Index]) -> Array:
    axis = 0
    for index in indices:
        if isinstance(index, Slice):
            parts = (index.start, index.stop, index.step)
            bounds = ["py::none{}" if each is None else clamped(each).code for each in parts]
            if index.step is not None:
                body.require(truth(index.step), "the step of a slice cannot be 0")
            view = replace(array, code=f"py::slice({array.code}, {axis}, {', '.join(bounds)})", shape=None)
            axis += 1
        else:
            code = f"{array.code}.slice({axis}, {_position(index, extent(array, axis))})"
            shape = array.shape and array.shape[:axis] + array.shape[axis + 1 :]
            view = replace(array, code=code, rank=array.rank - 1, shape=shape)
        array = body.now(view)
    return array


def _is_numbers(value: Value) -> bool:
    return all(map(_is_numbers, value.items)) if isinstance(value, Tuple) else isinstance(value, Number)


def _item(body: Body, whole: Tuple, index: Index) -> Value:
    items = whole.items
    if isinstance(index, Slice):
        parts = (index.start, index.stop, index.step)
        bounds = slice(*(None if each is None else as_constant(each, "a slice of a tuple") for each in parts))
        if bounds.step == 0:
            raise Refusal("a slice's step cannot be 0", "give another step")
        return Tuple(items[bounds])
    constant = as_integer(index).constant
    if constant is not None and -len(items) <= constant < len(items):
        return items[int(constant)]
    if constant is not None or not items:
        raise Refusal(f"the index is outside {describe(whole)}", "check the number of items, or the array's axes")
    common = reduce(joined, items)
    if not _is_numbers(common):
        raise Refusal(
            "only a tuple of numbers, or of equal tuples of them, takes an index that varies",
            "index it with a constant",
        )
    position, columns = _position(index, literal(len(items))), zip(*map(leaves, items), strict=True)

    def picked(leaf: Leaf) -> Leaf:
        listed = ", ".join(cast(each, leaf.dtype).code for each in next(columns))
        table = f"ls::small_array<{spelling(leaf.dtype)}, {len(items)}>{{{{{listed}}}}}"
        return body.now(replace(leaf, code=f"{table}[{position}]"))  # type: ignore[type-var]

    return map_leaves(common, picked)


def subscript(body: Body, whole: Value, indices: Sequence[Index]) -> Value:
    if isinstance(whole, Tuple) and len(indices) == 1:
        return _item(body, whole, indices[0])
    if not isinstance(whole, Array):
        raise Refusal(f"{describe(whole)} cannot be indexed like this", "index an array, or a tuple with one integer")
    if not _selects_one(whole, indices):
        return _view(body, whole, indices)
    place = element(whole, indices)
    return body.now(Number(f"py::load({place})" if whole.dtype == BOOL else place, whole.dtype))


def rows(body: Body, array: Array, count: int) -> Tuple:
    """For unpacking."""
    length = extent(array, 0).code
    body.emit(f'ls::check({length} == {count}, "{{}} elements are unpacked into {count}", {length});')
    return Tuple(tuple(subscript(body, array, [literal(at)]) for at in range(count)))


def array_attribute(body: Body, array: Array, name: str) -> Value:
    shape = tuple(extent(array, axis) for axis in range(array.rank))
    match name:
        case "shape":
            return Tuple(shape)
        case "size":
            return reduce(lambda a, b: binary(ast.Mult, a, b), shape)
        case "ndim":
            return literal(array.rank)
        case "dtype":
            return Static(array.dtype)
        case "itemsize":
            return literal(array.dtype.itemsize)
        case "strides":
            return Tuple(
                tuple(
                    Number(f"({array.code}.stride({axis}) * {array.dtype.itemsize})", INT64)
                    for axis in range(array.rank)
                )
            )
        case "T":
            return body.now(replace(array, code=f"{array.code}.transposed()", shape=array.shape and array.shape[::-1]))
    raise Refusal(
        f"in a kernel, an array has no '{name}'",
        "it has shape, size, ndim, dtype, strides, itemsize and T; write a loop",
    )


def number_attribute(number: Number, name: str) -> Number:
    if name not in ("real", "imag"):
        raise Refusal(f"in a kernel, {describe(number)} has no '{name}'", "it has real, imag and conjugate()")
    if number.dtype.kind == "c":
        return Number(f"{number.code}.{name}()", promotion.part_of(number.dtype))
    return number if name == "real" else cast(literal(0), number.dtype)
