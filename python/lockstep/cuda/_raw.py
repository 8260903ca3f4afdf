"""CuPy's `RawKernel` and `RawModule`."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy

from .._core import CompileError
from .._jit.generated import ArgumentKind, Generated, Parameter
from .._jit.promotion import part_of
from .._jit.values import spelling, text_literal
from .._support.missing import not_supported, require_among
from ._cuda_c import Unit, includes_complex, portable, without_comments
from ._launch import Launchable

_MISMATCH = re.compile(r"static.assert\w* failed.*?\[\[(.*?)\]\]")
_DEVICE_VARIABLE = re.compile(r"(?:^|[;{}])(?![^;{}=]*\bconst(?:expr)?\b)[^;{}()=]*\b__device__\b[^;{}()=]*[;=]")
_STATIC_VARIABLE = re.compile(
    r"[;{}](?![^;{}=]*\b(?:const|constexpr|__shared__|__constant__)\b)\s*static\b[^;{}()=]*[;=]"
)


def _has_state(code: str) -> bool:
    """Whether it has a variable that lasts from one launch to the next. Each compiled kernel gets one of its own."""
    code = re.sub(r"(?m)^\s*#.*", "", without_comments(code))
    return bool(_DEVICE_VARIABLE.search(code) or _STATIC_VARIABLE.search(code))


class _Words(tuple[numpy.uint64, ...]):
    """The bytes of a struct."""


def _by_value(given: Any) -> Any:
    """As in CuPy, a NumPy array of one element is that element, and a record is a struct."""
    if isinstance(given, numpy.ndarray) and given.size == 1:
        given = given.reshape(())[()]
    if isinstance(given, numpy.void):
        return _Words(numpy.frombuffer(given.tobytes() + bytes(-given.nbytes % 8), numpy.uint64))
    return given


class _Entry:
    """The function that a launch starts. The compiler compares each argument with its parameter."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.declared: list[str] = []
        self.parameters: list[Parameter] = []
        self.checks: list[str] = []
        self.passed: list[str] = []

    def require(self, condition: str, otherwise: str) -> str:
        return f"static_assert({condition}, {text_literal(f'[[{self.name}: {otherwise}]]')});"

    def add(self, kind: ArgumentKind, following: Iterator[ArgumentKind]) -> None:
        number = len(self.passed) + 1
        wanted = f"ls::detail::parameter_at<{number - 1}, cuda_c::lockstep_signature>::type"

        def require(condition: str, problem: str) -> None:
            self.checks.append(self.require(condition, f"argument {number} is {problem}"))

        def declare(each: ArgumentKind) -> str:
            self.declared.append(f"{each.parameter_type} argument_{len(self.parameters)}")
            self.parameters.append(Parameter(f"argument {number}", each.writable))
            return f"argument_{len(self.parameters) - 1}"

        if kind.family == "none":
            require(f"raw::pointee<{wanted}>::exists", "None, but the parameter is no pointer; pass a number")
            passed = "nullptr"
        elif kind.family == "number":
            require(
                f"raw::takes_number<{wanted}, {spelling(kind.dtype)}>()",
                f"a number of {kind.dtype}, which the parameter cannot hold; pass an array for a pointer, and an int for an integer",
            )
            passed = f"raw::from_number<{wanted}>({declare(kind)})"
        elif kind.family == "array":
            if kind.rank > 0:
                require(f"raw::pointee<{wanted}>::exists", "an array, but the parameter is no pointer; pass a number")
            require(
                f"raw::points_to<{wanted}, {spelling(part_of(kind.dtype))}>()",
                f"an array of {kind.dtype}, but the parameter points to another type; convert it with astype, or pass its bits with view",
            )
            if not kind.writable:
                require(
                    f"raw::pointee<{wanted}>::is_const || !raw::pointee<{wanted}>::exists",
                    "read-only, but the parameter does not point to const; pass a copy",
                )
            passed = f"raw::from_array<{wanted}>({declare(kind)})"
        elif kind.tuple_type is _Words:
            require(
                f"__is_class({wanted}) && (sizeof({wanted}) + 7) / 8 == {kind.rank}",
                "a record, but the parameter is no struct of its size; match the fields and the padding",
            )
            passed = f"raw::from_words<{wanted}>({', '.join(map(declare, itertools.islice(following, kind.rank)))})"
        else:
            raise TypeError(
                f"{self.name}: argument {number} is a tuple; pass its items, or a NumPy record for a struct"
            )
        self.passed.append(passed)

    def text(self) -> str:
        count = len(self.passed)
        enough = self.require(
            f"raw::parameter_count(cuda_c::lockstep_signature{{}}) == {count}",
            f"{count} arguments were given, which is not the number of its parameters",
        )
        call = f"cuda_c::lockstep_call({', '.join(self.passed)});"
        return "\n".join((enough, *self.checks, f"LS_FN void kernel({', '.join(self.declared)}) {{ {call} }}"))


class RawKernel(Launchable):
    """A `__global__` function in CUDA C, which runs on the CPU too. `options` may be `-D`, `-U` and hints about speed."""

    __module__ = "lockstep"

    def __init__(
        self,
        code: str,
        name: str,
        options: Sequence[str] = (),
        backend: str = "nvrtc",
        translate_cucomplex: bool = False,
        *,
        enable_cooperative_groups: bool = False,
        jitify: bool = False,
    ) -> None:
        super().__init__()
        if enable_cooperative_groups:
            not_supported("RawKernel", "a cooperative launch")
        require_among("RawKernel", "backend", backend, ("nvrtc", "nvcc"))
        if isinstance(options, str):
            raise TypeError(f"RawKernel: options is a tuple of strings; write options=({options!r},)")
        plain = re.fullmatch(r"(?:\w+::)*(\w+)\s*(?:<[\w\s,:<>*+()-]*>)?", name, re.ASCII)
        if not plain or not (re.search(rf"\b{plain[1]}\b", " ".join((code, *options))) or "##" in code):
            raise ValueError(f"RawKernel: the code has no function {name!r}; give the name of a __global__ function")
        self.code, self.name, self.options, self.backend = code, name, tuple(options), backend
        self.max_dynamic_shared_size_bytes = 48 << 10  # a launch may always take all that the device has
        # Inside the text, since the name may use its macros.
        access = (
            f"using lockstep_signature = decltype(ls::detail::signature_of(&{name}));\n"
            f"template <class... Lockstep_> LS_FN void lockstep_call(Lockstep_... lockstep_) {{ ({name})(lockstep_...); }}"
        )
        self._unit = Unit(f"{portable(code, plain[1])}\n{access}", self.options, includes_complex(code))

    def _generate(self, kinds: Sequence[ArgumentKind]) -> Generated:
        entry, remaining = _Entry(self.name), iter(kinds)
        for kind in remaining:
            entry.add(kind, remaining)
        source = f"{self._unit.source('raw')}\n{entry.text()}"
        if any(each.source != source for each in self._translations.values()) and _has_state(self.code):
            raise TypeError(
                f"{self.name} has a __device__ or static variable, which would start afresh for these new argument "
                "types; pass the same types and numbers of axes in each launch, or keep the value in an array"
            )
        return Generated(self.name, source, tuple(entry.parameters), self._unit.prints)

    def _adapted(self, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
        return tuple(map(_by_value, arguments))

    def __call__(
        self, grid: Any, block: Any, args: Sequence[Any], *, shared_mem: int = 0, stream: object = None
    ) -> None:
        """Launches `grid` blocks of `block` threads, each with `shared_mem` bytes for its `extern __shared__` array."""
        if not isinstance(args, tuple | list):
            raise TypeError(f"{self.name}: the arguments go in a tuple; for one, write (x,)")
        try:
            self[grid, block, stream, shared_mem](*args)
        except CompileError as error:
            first = next((line for line in str(error).splitlines() if "error" in line), "")
            mismatch = _MISMATCH.search(first)
            if mismatch:
                raise TypeError(mismatch[1]) from None
            raise

    def compile(self, log_stream: object = None) -> None:
        """Does nothing: the code depends on the arguments' types, so the first launch compiles it."""


class RawModule:
    """CUDA C with several kernels."""

    __module__ = "lockstep"

    def __init__(
        self,
        code: str | None = None,
        *,
        path: str | None = None,
        options: Sequence[str] = (),
        name_expressions: Sequence[str] | None = None,
        **keywords: Any,
    ) -> None:
        if code is None or path is not None:
            not_supported("RawModule", "loading a compiled module")
        self.code, self.options, self.name_expressions = code, options, name_expressions
        self._keywords = keywords
        self._kernels: dict[str, RawKernel] = {}

    def get_function(self, name: str) -> RawKernel:
        """The kernel of that name, which may be a template's, as in "scale<float>"."""
        if name not in self._kernels:
            if self._kernels and _has_state(self.code):
                not_supported("RawModule", "a static or __device__ variable in a module of several kernels")
            self._kernels[name] = RawKernel(self.code, name, self.options, **self._keywords)
        return self._kernels[name]

    def get_global(self, name: str) -> Any:
        """Not in Lockstep: pass an array as an argument."""
        not_supported("RawModule.get_global", "the host's access to a kernel's variable")

    def compile(self, log_stream: object = None) -> None:
        """Does nothing: each kernel is compiled at its first launch."""
