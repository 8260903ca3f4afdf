"""CuPy's `ReductionKernel`, as three elementwise kernels: one maps, one reduces a few levels of the tree, one ends."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy
from numpy.lib.array_utils import normalize_axis_tuple

from .. import _core
from .._core import ndarray
from .._jit.promotion import DType
from .._jit.values import KERNEL_TYPES
from .._numpy.creation import empty
from .._support.missing import not_supported
from ._elementwise import ElementwiseKernel, c_name
from .stream import require_own

_FAN = 16  # the elements that one thread reduces
_POSITIONS = re.compile(r"\b(?:_in_ind|_out_ind|_raw_\w+|_[ijJ])\b")  # what CuPy tells a map of where it is
_C_TYPES = {
    **{spelled: name for name, spelled in KERNEL_TYPES.items()},
    "int": "int32",
    "unsigned": "uint32",
    "unsigned int": "uint32",
    "long": "int64",
    "long long": "int64",
    "unsigned long long": "uint64",
    "complex<float>": "complex64",
    "complex<double>": "complex128",
}


class _Steps(NamedTuple):
    dtype: DType  # of the partial results
    map: ElementwiseKernel
    reduce: ElementwiseKernel
    finish: ElementwiseKernel
    whole_inputs: list[int]  # the numbers and raw arrays that the last two use


class ReductionKernel:
    """Maps each element, joins pairs `a` and `b` by the binary tree that `sum` follows, and maps the result `a`."""

    __module__ = "lockstep"

    def __init__(
        self,
        in_params: str,
        out_params: str,
        map_expr: str,
        reduce_expr: str,
        post_map_expr: str,
        identity: object,
        name: str = "reduce_kernel",
        reduce_type: str | None = None,
        reduce_dims: bool = True,
        preamble: str = "",
        options: Sequence[str] = (),
    ) -> None:
        self._whole = ElementwiseKernel(in_params, out_params, "", name)  # for its rules about arguments
        if self._whole.nout != 1:
            not_supported("ReductionKernel", "any number of outputs but one")
        self.map_expr, self.reduce_expr, self.post_map_expr = map_expr, reduce_expr, post_map_expr
        self.identity, self.name, self.preamble, self.options = identity, name, preamble, options
        self.reduce_type = (
            self._whole.out_params[0].type if reduce_type is None else _C_TYPES.get(reduce_type, reduce_type)
        )
        self._reduce_dims, self._map_has_positions = reduce_dims, bool(_POSITIONS.search(map_expr))
        self._steps: dict[tuple[tuple[DType, ...], tuple[bool, ...]], _Steps] = {}

    def __call__(
        self, *args: Any, out: ndarray | None = None, axis: Any = None, keepdims: bool = False, stream: object = None
    ) -> ndarray:
        """Takes the inputs, which are broadcast, and the output too if it exists already."""
        require_own(stream)
        whole = self._whole
        given = whole.accepted(args if out is None else (*args, out))
        inputs, types = given[: whole.nin], tuple(whole.types_for(given))
        shape, device = whole.shape_for(inputs, None), next(each.device for each in inputs if isinstance(each, ndarray))
        key = types, tuple(isinstance(each, ndarray) for each in inputs)
        steps = self._steps.get(key) or self._steps.setdefault(key, self._steps_for(*key))

        axes = sorted(normalize_axis_tuple(range(len(shape)) if axis is None else axis, len(shape)))
        kept = [at for at in range(len(shape)) if at not in axes]
        rows, length = (math.prod(shape[at] for at in part) for part in (kept, axes))
        if length == 0 and self.identity is None:
            raise ValueError(f"{self.name}: there is nothing to reduce, and the kernel has no identity")
        left = tuple(1 if at in axes else extent for at, extent in enumerate(shape) if keepdims or at in kept)
        result: ndarray = given[-1] if len(given) > whole.nin else empty(left, types[-1], device=device)
        if result.shape != left:
            raise ValueError(f"{self.name}: the output must have the shape {left}, not {result.shape}")

        mapped = empty(shape, steps.dtype, device=device)
        if self._map_has_positions:  # CuPy counts them with the reduced axes first
            turned = [
                _core._broadcast_to(each, shape).transpose(axes + kept) if is_array and not declared.is_raw else each
                for each, is_array, declared in zip(inputs, key[1], whole.in_params, strict=True)
            ]
            steps.map(*turned, rows, mapped.transpose(axes + kept))
        else:
            steps.map(*inputs, mapped)
        partial, others = mapped.transpose(kept + axes), [inputs[at] for at in steps.whole_inputs]
        count, fewer = length, 0
        while fewer != 1:
            fewer = max(1, -(-count // _FAN))
            joined = empty(rows * fewer, steps.dtype, device=device)
            partial, count = steps.reduce(*others, partial.ravel(), count, fewer, joined), fewer
        steps.finish(*others, partial.reshape(left), rows * length, result)
        return result

    def _steps_for(self, types: tuple[DType, ...], are_arrays: tuple[bool, ...]) -> _Steps:
        meanings = {each.type: dtype for each, dtype in zip(self._whole.params, types, strict=True)}
        if self.reduce_type not in meanings and self.reduce_type not in KERNEL_TYPES:
            not_supported("ReductionKernel", f"reduce_type={self.reduce_type!r}, which is no number,")
        dtype = numpy.dtype(meanings.get(self.reduce_type, self.reduce_type))
        letters = "".join(f"using {letter} = {c_name(each)}; " for letter, each in meanings.items() if len(letter) == 1)
        letters += f"using _type_reduce = {c_name(dtype)}; "
        *inputs, output = (
            f"{'raw ' * each.is_raw}{own} {each.name}" for each, own in zip(self._whole.params, types, strict=True)
        )

        used = set(re.findall(r"\w+", f"{self.reduce_expr} {self.post_map_expr} {self.identity}")) - {"a", "b"}
        whole_inputs = [
            at
            for at, each in enumerate(self._whole.in_params)
            if each.name in used and (each.is_raw or not are_arrays[at])
        ]
        others = [inputs[at] for at in whole_inputs]

        def kernel(takes: Sequence[str], gives: str, operation: str) -> ElementwiseKernel:
            return ElementwiseKernel(
                ", ".join(takes),
                gives,
                operation,
                self.name,
                self._reduce_dims,
                letters + self.preamble,
                options=self.options,
            )

        identity = "" if self.identity is None else self.identity
        # As in CuPy, the result starts from the identity, which shows if that is none: 0 for the `max` of negative numbers.
        result = (
            "_all[0]" if self.identity is None else "_fewer == 1 && _count > 0 ? _join(_identity, _all[0]) : _all[0]"
        )
        some_levels = f"""_type_reduce _all[{_FAN}];
            const auto _join = [&](_type_reduce a, _type_reduce b) -> _type_reduce {{ return ({self.reduce_expr}); }};
            const ptrdiff_t _first = i % _fewer * {_FAN}, _count = min(_length - _first, {_FAN});
            const _type_reduce _identity = _all[0] = _type_reduce({identity});
            for (int _k = 0; _k < {_FAN}; ++_k) if (_k < _count) _all[_k] = _parts[i / _fewer * _length + _first + _k];
            for (int _gap = 1; _gap < {_FAN}; _gap *= 2)
              for (int _k = _gap; _k < {_FAN}; _k += 2 * _gap) if (_k < _count) _all[_k - _gap] = _join(_all[_k - _gap], _all[_k]);
            _joined = {result}"""
        mapping = f"_mapped = ({self.map_expr})"
        if self._map_has_positions:
            inputs.append("int64 _outputs")
            mapping = f"""const auto& _in_ind = _ind; const elementwise::indexer<1> _out_ind{{_outputs}};
                const ptrdiff_t _j = i, _J = i / _outputs, _i = i % _outputs; {mapping}"""
        sizes = "const elementwise::indexer<1> _in_ind{_inputs}; const auto& _out_ind = _ind; const ptrdiff_t _i = i;"
        return _Steps(
            dtype,
            kernel(inputs, f"{dtype} _mapped", mapping),
            kernel([*others, f"raw {dtype} _parts", "int64 _length", "int64 _fewer"], f"{dtype} _joined", some_levels),
            kernel([*others, f"{dtype} a", "int64 _inputs"], output, f"{sizes} {self.post_map_expr}"),
            whole_inputs,
        )
