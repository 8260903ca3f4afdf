"""CuPy's `ElementwiseKernel`."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy

from .. import _core
from .._core import ndarray
from .._jit.generated import ArgumentKind, Generated, Parameter
from .._jit.promotion import DType
from .._jit.values import KERNEL_TYPES, spelling
from .._numpy.creation import asarray, empty
from ._cuda_c import Unit, portable
from ._launch import Launchable, shared

_NUMBERS = (int, float, complex, numpy.number, numpy.bool_)


def c_name(dtype: DType) -> str:
    """As CuPy spells it, for the user's overloads and pointers."""
    return {"int64": "long long", "uint64": "unsigned long long"}.get(dtype.name) or spelling(dtype)


@dataclass(frozen=True)
class _Declaration:
    name: str
    type: str  # a dtype's name, or one letter that stands for any
    is_raw: bool

    @property
    def is_generic(self) -> bool:
        return len(self.type) == 1


def _declarations(text: str) -> tuple[_Declaration, ...]:
    def parsed(each: str) -> _Declaration:
        found = re.fullmatch(r"\s*(raw\s+)?([A-Za-z]\w*)\s+([A-Za-z_]\w*)\s*", each, re.ASCII)
        if not found:
            raise ValueError(f"ElementwiseKernel: {each.strip()!r} is no parameter; write 'float32 x' or 'raw T x'")
        raw, kind, name = found.groups()
        if name == "i":
            raise ValueError("ElementwiseKernel: 'i' is the element's number; give the parameter another name")
        if len(kind) > 1:
            kind = numpy.dtype(numpy.sctypeDict[kind]).name if kind in numpy.sctypeDict else kind
            if kind not in KERNEL_TYPES:
                raise TypeError(
                    f"ElementwiseKernel: there is no type {kind}; use one letter, or one of {', '.join(KERNEL_TYPES)}"
                )
        return _Declaration(name, kind, bool(raw))

    return tuple(map(parsed, text.split(","))) if text.strip() else ()


class ElementwiseKernel(Launchable):
    """CUDA C that runs once for each element of its broadcast arguments, on the CPU too.

    `in_params` and `out_params` are lists such as "float32 x, raw T y". In `operation`, `i` is the element's number and
    `_ind.size()` the count of them.
    """

    __module__ = "lockstep"

    def __init__(
        self,
        in_params: str,
        out_params: str,
        operation: str,
        name: str = "kernel",
        reduce_dims: bool = True,
        preamble: str = "",
        no_return: bool = False,
        return_tuple: bool = False,
        *,
        options: Sequence[str] = (),
        loop_prep: str = "",
        after_loop: str = "",
    ) -> None:
        super().__init__()
        if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
            raise ValueError(f"ElementwiseKernel: {name!r} cannot name a kernel; use letters, digits and _")
        self.in_params, self.out_params = _declarations(in_params), _declarations(out_params)
        self.params = self.in_params + self.out_params
        self.nin, self.nout, self.nargs = len(self.in_params), len(self.out_params), len(self.params)
        self.operation, self.preamble, self.reduce_dims = operation, preamble, reduce_dims
        self.no_return, self.return_tuple = no_return, return_tuple
        self.name = self.__name__ = name
        self._options, self._loop_prep, self._after_loop = tuple(options), loop_prep, after_loop
        self._known_types: dict[tuple[Any, ...], list[DType]] = {}

    def __call__(self, *args: Any, size: int | None = None, stream: object = None, block_size: int = 256) -> Any:
        """Takes the inputs, and the outputs too if they exist already. `size` is for a kernel whose arrays are all raw."""
        if block_size < 1:
            raise ValueError(f"{self.name}: block_size must be at least 1, not {block_size}")
        outputs, arguments = self._prepared(args, size)
        count = math.prod(arguments[-1])
        if count:
            self[-(-count // block_size), block_size, stream](*arguments)
        return None if self.no_return else outputs[0] if self.nout == 1 and not self.return_tuple else tuple(outputs)

    def _inspected(self, arguments: tuple[Any, ...]) -> Generated:
        return super()._inspected(self._prepared(arguments, None)[1] if arguments else ())

    def _prepared(self, args: tuple[Any, ...], size: int | None) -> tuple[list[ndarray], tuple[Any, ...]]:
        """The outputs, and the launch's arguments. The last of those is the shape that `_ind` indexes."""
        given = self.accepted(args)
        arrays = [each for each in given if isinstance(each, ndarray)]
        shape, types = self.shape_for(given, size), self.types_for(given)
        for declared, dtype in zip(self.params[len(given) :], types[len(given) :], strict=True):
            if declared.is_raw and size is None:
                raise ValueError(
                    f"{self.name}: the size of the raw output '{declared.name}' is unknown; pass the array"
                )
            given.append(empty(shape, dtype, device=arrays[0].device if arrays else None))

        outputs, dense = given[self.nin :], self.reduce_dims
        for at, (declared, each) in enumerate(zip(self.params, given, strict=True)):
            is_array = isinstance(each, ndarray)
            if at >= self.nin and (not is_array or not declared.is_raw and each.shape != shape):
                raise ValueError(f"{self.name}: the output '{declared.name}' must be an array of shape {shape}")
            if not is_array:
                given[at] = types[at].type(each)
            elif declared.is_raw and at < self.nin and each.dtype == bool:
                given[at] = each.astype(bool)  # C takes only 0 and 1, and shared memory may hold any byte
            elif not declared.is_raw and each.ndim > 0:
                given[at] = each if each.shape == shape else _core._broadcast_to(each, shape)
                dense = dense and (len(shape) == 1 or given[at].flags.c_contiguous)
        return outputs, (*given, (math.prod(shape),) if dense or not shape else shape)

    def accepted(self, args: tuple[Any, ...]) -> list[Any]:
        """Each as a Lockstep array or a number."""
        if len(args) not in (self.nin, self.nargs):
            raise TypeError(
                f"{self.name} takes {self.nin} arguments, or {self.nargs} with its outputs, not {len(args)}"
            )
        return [
            each if isinstance(each, (ndarray, *_NUMBERS)) else self._foreign(each, at) for at, each in enumerate(args)
        ]

    def _foreign(self, given: Any, place: int) -> ndarray:
        if isinstance(given, numpy.ndarray) and place < self.nin:
            return asarray(given)
        ours = shared(given)
        if not isinstance(ours, ndarray):
            raise TypeError(
                f"{self.name}: '{self.params[place].name}' cannot be a {type(given).__module__}.{type(given).__name__}; pass a Lockstep array"
            )
        return ours

    def shape_for(self, given: list[Any], size: int | None) -> tuple[int, ...]:
        """Of the loop."""
        shapes = {
            each.shape
            for declared, each in zip(self.params, given, strict=False)
            if isinstance(each, ndarray) and not declared.is_raw
        }
        if size is not None and (shapes or size < 0):
            raise ValueError(
                f"{self.name}: size={size} must be a count, and is only for a kernel whose arrays are all raw"
            )
        if size is None and not shapes:
            raise ValueError(f"{self.name}: no array says how many elements there are; give size=")
        return (size,) if size is not None else shapes.pop() if len(shapes) == 1 else numpy.broadcast_shapes(*shapes)

    def types_for(self, given: list[Any]) -> list[DType]:
        """Of each parameter. Arrays decide what a letter stands for, and numbers only if no array does."""
        key = tuple(each.dtype if isinstance(each, ndarray) else (type(each),) for each in given)
        if key in self._known_types:
            return self._known_types[key]
        meanings = {each.type: numpy.dtype(each.type) for each in self.params if not each.is_generic}
        for declared, each in sorted(
            zip(self.params, given, strict=False), key=lambda pair: not isinstance(pair[1], ndarray)
        ):
            own = each.dtype if isinstance(each, ndarray) else numpy.dtype(type(each))
            wanted = meanings.setdefault(declared.type, own)
            if wanted != own and isinstance(each, ndarray):
                raise TypeError(f"{self.name}: '{declared.name}' must be {wanted}, not {own}; convert it with astype")
        for each in self.params:
            if each.type not in meanings:
                raise TypeError(f"{self.name}: no input says what {each.type} is; pass the output '{each.name}' too")
        return self._known_types.setdefault(key, [meanings[each.type] for each in self.params])

    def _generate(self, kinds: Sequence[ArgumentKind]) -> Generated:
        rank = kinds[self.nargs].rank
        letters, declared, outside, inside = {}, [], [], []
        for at, (each, kind) in enumerate(zip(self.params, kinds, strict=False)):
            element, name, constant = c_name(kind.dtype), f"_argument_{at}", "const " * (at < self.nin)
            declared.append(f"{kind.parameter_type.replace(spelling(kind.dtype), element)} {name}")
            if each.is_generic:
                letters[each.type] = f"using {each.type} = {element};"
            view = kind.value_of(name) if kind.rank else f"ls::mdspan<{element}, 1>{{{name}.data(), {{1}}}}"
            array = f"elementwise::array<{constant}{element}, {max(kind.rank, 1)}>{{{view}}}"
            if kind.family == "number":
                outside.append(f"const {element} {each.name} = {name};")
            elif each.is_raw:
                outside.append(f"const auto {each.name} = {array};")
            else:
                if f"_raw_{each.name}" in self.operation:  # the whole array, as `_ind` indexes it
                    flat = f"_ind.over<{constant}{element}>({name}.data(), {int(kind.rank > 0)})"
                    outside.append(f"const auto _raw_{each.name} = {array if kind.rank == rank else flat};")
                if kind.rank == 0:
                    place = f"{name}[0]"
                else:
                    place = f"{array}[_ind.get()]" if kind.rank == rank else f"{name}.data()[i]"
                if constant and kind.dtype == bool:
                    place = f"py::load({place})"
                inside.append(f"{constant}{element}& {each.name} = {place};")
        extents = [f"_extent_{axis}" for axis in range(rank)]
        declared += [f"ptrdiff_t {each}" for each in extents]

        def users(text: str, part: str) -> str:
            return portable(text, f"{self.name}.{part}")

        text = [
            *letters.values(),
            users(self.preamble, "preamble"),
            f"LS_FN void lockstep_body({', '.join(declared)}) {{",
            f"elementwise::indexer<{rank}> _ind{{{', '.join(extents)}}};",
            *outside,
            users(self._loop_prep, "loop_prep"),
            "; if (ptrdiff_t i = ls::global_idx().x; i < _ind.size()) do {",  # a loop, for `continue`
            "_ind.set(i);",
            *inside,
            users(self.operation, "operation"),
            "; } while (false);",
            users(self._after_loop, "after_loop"),
            "; }",
        ]
        unit = Unit("\n".join(text), self._options, is_complex=True)
        parameters = [Parameter(each.name, at >= self.nin) for at, each in enumerate(self.params)]
        parameters += [Parameter(each, False) for each in extents]
        return Generated(self.name, unit.source("elementwise"), tuple(parameters), unit.prints, "cuda_c::lockstep_body")
