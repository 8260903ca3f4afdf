"""The names of `cuda` that have a meaning only in a kernel."""

import math
from dataclasses import replace
from typing import NoReturn

from .body import Body
from .indexing import element
from .library import Handler, float_function, of_one
from .operators import apply, cast, truth
from .promotion import BOOL, INT32, INT64, UINT32, DType, plain, unified
from .source import Refusal
from .values import (
    Array,
    Number,
    Origin,
    Tuple,
    Value,
    as_array,
    as_constant,
    as_dtype,
    as_integer,
    as_number,
    as_real,
    describe,
    items_of,
    literal,
    spelling,
)

_MOST_SHARED_BYTES = 48 << 10  # of fixed size, on every NVIDIA GPU
_MOST_LOCAL_BYTES = 128 << 10  # a thread's stack on the CPU must hold them all


class Intrinsic:
    """Stands for a name such as `cuda.grid` or `cuda.atomic.add`."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.__name__ = f"cuda.{path}"

    def __getattr__(self, name: str) -> "Intrinsic":
        path = f"{self.__dict__.get('path')}.{name}"
        if path not in FUNCTIONS and path not in VALUES:
            raise AttributeError(f"cuda.{path} is not in Lockstep; docs/python-kernels.md lists what is")
        return Intrinsic(path)

    def __call__(self, *arguments: object, **keywords: object) -> NoReturn:
        raise RuntimeError(f"{self!r} works only in a kernel; decorate the function with @cuda.jit, and launch it")

    def __repr__(self) -> str:
        return self.__name__


def _of_grid(function: str, axis: str) -> Number:
    return Number(f"ls::{function}().{axis}", INT64, natural=True, positive=function.endswith("_dim"))


def _along_axes(function: str) -> Handler:
    def handler(body: Body, ndim: Value) -> Value:
        count = as_constant(ndim, "the number of axes")
        if not 1 <= count <= 3:
            raise Refusal(f"a grid cannot have {count} axes", "give 1, 2 or 3")
        axes = tuple(_of_grid(function, axis) for axis in "xyz"[:count])
        return axes[0] if count == 1 else Tuple(axes)

    return handler


def _fixed_array(body: Body, space: str, shape: Value, dtype: Value) -> Array:
    extents = tuple(as_constant(each, f"the shape of a {space} array") for each in items_of(shape))
    if not extents or min(extents) < 1:
        raise Refusal(f"a {space} array cannot have the shape {extents}", "make each extent at least 1")
    elements, count = as_dtype(dtype), math.prod(extents)
    size = count * elements.itemsize
    if space == "shared":
        body.effects.shared_bytes[body.number, body.call] = size
        total = sum(body.effects.shared_bytes.values())
        if total > _MOST_SHARED_BYTES:
            raise Refusal(
                f"shared arrays take {total} bytes, and the limit is {_MOST_SHARED_BYTES}",
                "use smaller tiles, or cuda.shared.array(0, dtype) with the bytes given in the launch",
            )
    else:
        body.effects.local_bytes[body.number, body.call] = size
        total = sum(body.effects.local_bytes.values())
        if total > _MOST_LOCAL_BYTES:
            raise Refusal(
                f"local arrays take {total} bytes, and the limit is {_MOST_LOCAL_BYTES}",
                "give each thread a row of an array that is an argument",
            )
    declaration = f"{'LS_SHARED ' * (space == 'shared')}{spelling(elements)} {{}}[{count}];"
    storage = body.declare((body.call, declaration), body.target, declaration)
    code = f"{{{storage}, {{{', '.join(map(str, extents))}}}}}"
    return body.now(Array(code, elements, len(extents), frozenset({Origin(space, body.number)}), extents))


def _shared_array(body: Body, shape: Value, dtype: Value) -> Array:
    if [as_constant(each, "the shape of a shared array") for each in items_of(shape)] != [0]:
        return _fixed_array(body, "shared", shape, dtype)
    elements = as_dtype(dtype)
    return body.now(Array(f"py::launch_shared<{spelling(elements)}>()", elements, 1, frozenset({Origin("shared")})))


def _atomically(body: Body, function: str, kinds: str, ary: Value, idx: Value, *operands: Value) -> Number:
    array = as_array(ary)
    if array.dtype.kind not in kinds or array.dtype.itemsize < 4:
        names = {"i": "int32, int64", "u": "uint32, uint64", "f": "float32, float64"}
        raise Refusal(
            f"this atomic cannot change {describe(array)}", f"use one of {', '.join(names[k] for k in kinds)}"
        )
    arguments = (element(array, items_of(idx)), *(cast(each, array.dtype).code for each in operands))
    with body.writing(array):
        return body.now(Number(f"{function}({', '.join(arguments)})", array.dtype))


def _atomic(function: str, kinds: str = "iuf") -> Handler:
    return lambda body, ary, idx, val: _atomically(body, function, kinds, ary, idx, val)


def _lanes(mask: Value) -> str:
    return cast(as_integer(mask), UINT32).code


def _shuffle(kind: str) -> Handler:
    def handler(body: Body, mask: Value, value: Value, lane: Value, /) -> Number:
        number = as_real(value)
        typed = f"py::shuffle<py::shuffle_kind::{kind}, {spelling(number.dtype)}>"
        return body.now(
            Number(f"{typed}({_lanes(mask)}, {number.code}, {cast(as_integer(lane), INT32).code})", number.dtype)
        )

    return handler


def _vote(function: str, gives: DType = BOOL) -> Handler:
    return lambda body, mask, predicate: body.now(Number(f"{function}({_lanes(mask)}, {truth(predicate).code})", gives))


def _match_any(body: Body, mask: Value, value: Value) -> Number:
    bits = cast(value, plain(as_real(value).dtype))
    return body.now(Number(f"py::matching_lanes({_lanes(mask)}, {bits.code})", UINT32))


def _block_vote(pattern: str) -> Handler:
    return lambda body, predicate: body.now(Number(pattern.format(truth(predicate).code), INT32))


def _statement(text: str) -> Handler:
    return lambda body: body.emit(text)


def _of_bits(function: str, width: int = 7) -> Handler:
    def handler(body: Body, x: Value) -> Number:
        dtype = plain(as_integer(x).dtype)
        dtype = UINT32 if dtype == BOOL else dtype
        return replace(apply(f"static_cast<{spelling(dtype)}>({function}({{}}))", dtype, x), width=width)

    return handler


def _selp(body: Body, test: Value, a: Value, b: Value) -> Number:
    dtype = unified(as_number(a).dtype, as_number(b).dtype)
    return Number(f"({truth(test).code} ? {cast(a, dtype).code} : {cast(b, dtype).code})", dtype)


_TRIPLES = {"threadIdx": "thread_idx", "blockIdx": "block_idx", "blockDim": "block_dim", "gridDim": "grid_dim"}

VALUES: dict[str, Number] = {
    **{f"{name}.{axis}": _of_grid(ours, axis) for name, ours in _TRIPLES.items() for axis in "xyz"},
    "laneid": Number("int64_t{ls::lane_id() % 32}", INT64, natural=True),
    "warpsize": literal(32),
}

FUNCTIONS: dict[str, Handler] = {
    "grid": _along_axes("global_idx"),
    "gridsize": _along_axes("global_dim"),
    "shared.array": _shared_array,
    "local.array": lambda body, shape, dtype: _fixed_array(body, "local", shape, dtype),
    "const.array_like": lambda body, ndarray: as_array(ndarray),
    "syncthreads": _statement("ls::barrier();"),
    "syncthreads_count": _block_vote("py::block_count({})"),
    "syncthreads_and": _block_vote("py::block_count(!{}) == 0"),
    "syncthreads_or": _block_vote("py::block_count({}) != 0"),
    "threadfence": _statement("ls::memory_fence();"),
    "threadfence_block": _statement("ls::memory_fence();"),
    "threadfence_system": _statement("py::system_fence();"),
    "atomic.add": _atomic("ls::atomic_add"),
    "atomic.sub": _atomic("ls::atomic_sub"),
    "atomic.min": _atomic("py::atomic_min"),
    "atomic.max": _atomic("py::atomic_max"),
    "atomic.nanmin": _atomic("py::atomic_nanmin"),
    "atomic.nanmax": _atomic("py::atomic_nanmax"),
    "atomic.exch": _atomic("ls::atomic_exchange"),
    "atomic.and_": _atomic("ls::atomic_and", "iu"),
    "atomic.or_": _atomic("ls::atomic_or", "iu"),
    "atomic.xor": _atomic("ls::atomic_xor", "iu"),
    "atomic.inc": _atomic("py::atomic_inc", "u"),
    "atomic.dec": _atomic("py::atomic_dec", "u"),
    "atomic.cas": lambda body, ary, idx, old, val: _atomically(body, "ls::atomic_cas", "iuf", ary, idx, old, val),
    "atomic.compare_and_swap": lambda body, ary, old, val: FUNCTIONS["atomic.cas"](body, ary, literal(0), old, val),
    "syncwarp": lambda body, mask=None: body.emit(f"py::sync_lanes({_lanes(mask) if mask else ''});"),
    "shfl_sync": _shuffle("from_lane"),
    "shfl_up_sync": _shuffle("up"),
    "shfl_down_sync": _shuffle("down"),
    "shfl_xor_sync": _shuffle("butterfly"),
    "all_sync": _vote("py::all_lanes"),
    "any_sync": _vote("py::any_lane"),
    "eq_sync": _vote("py::lanes_agree"),
    "ballot_sync": _vote("py::ballot", gives=UINT32),
    "match_any_sync": _match_any,
    "activemask": lambda body: body.now(Number("__activemask()", UINT32)),
    "lanemask_lt": lambda body: Number("((1U << ls::lane_id() % 32) - 1)", UINT32),
    "popc": _of_bits("ls::popcount"),
    "clz": _of_bits("ls::countl_zero"),
    "ffs": _of_bits("py::first_set"),
    "brev": _of_bits("ls::bit_reverse", width=64),
    "cbrt": of_one("ls::cbrt({})"),
    "fma": lambda body, a, b, c: float_function("ls::fma({}, {}, {})", a, b, c),
    "selp": _selp,
}
