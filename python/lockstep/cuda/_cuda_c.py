"""A user's CUDA C, as text that the compilers of both devices take. Every line keeps its number."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy

from .._jit.divergence import LITERAL, STRING, with_divergence_tracked
from .._jit.generated import headers
from .._jit.values import text_literal

_COMMENT_OR_LITERAL = re.compile(rf"(?P<comment>//(?:\\\n|[^\n])*|/\*.*?\*/)|{LITERAL}", re.DOTALL)

_RENAMED = {"__global__": "LOCKSTEP_GLOBAL", "__launch_bounds__": "LOCKSTEP_LAUNCH_BOUNDS"}
_COMPLEX_HEADERS = {"cupy/complex.cuh", "cuComplex.h", "thrust/complex.h"}
_BUILT_IN_HEADERS = {
    *(spelled for name in ("assert", "float", "limits", "math", "stddef", "stdint", "stdio", "stdlib", "string") for spelled in (f"{name}.h", f"c{name}")),
    "cuda.h", "cuda_runtime.h", "cuda_runtime_api.h", "device_launch_parameters.h", "math_constants.h", "vector_types.h",
}  # fmt: skip

_FLOAT, _DOUBLE = numpy.finfo(numpy.float32), numpy.finfo(numpy.float64)
# The macros of those headers. A text gets the ones that it uses and does not define.
_CONSTANTS = {
    **{name: "float(py::infinity())" for name in ("INFINITY", "CUDART_INF_F", "HUGE_VALF")},
    **{name: "py::infinity()" for name in ("CUDART_INF", "HUGE_VAL")},
    **{name: "float(py::nan())" for name in ("NAN", "CUDART_NAN_F")},
    "CUDART_NAN": "py::nan()",
    "CUDART_PI": "py::pi",
    "CUDART_PI_F": "float(py::pi)",
    "M_PI": "py::pi",
    "M_PI_2": "(py::pi / 2)",
    "M_PI_4": "(py::pi / 4)",
    "M_1_PI": "(1 / py::pi)",
    "M_2_PI": "(2 / py::pi)",
    "M_2_SQRTPI": "1.1283791670955126",
    "M_LOG2E": "1.4426950408889634",
    "M_LOG10E": "0.4342944819032518",
    "M_E": repr(numpy.e),
    "M_LN2": "0.6931471805599453",
    "M_LN10": "2.302585092994046",
    "M_SQRT2": repr(2**0.5),
    "M_SQRT1_2": repr(0.5**0.5),
    **{
        f"{prefix}_{name}": f"{float(value)!r}{suffix}"
        for prefix, limits, suffix in (("FLT", _FLOAT, "F"), ("DBL", _DOUBLE, ""))
        for name, value in (("MAX", limits.max), ("MIN", limits.tiny), ("EPSILON", limits.eps))
    },
    **{
        name: value
        for prefixes, bits, suffix in ((("INT", "INT32"), 32, ""), (("LONG", "INT64"), 64, "L"), (("LLONG",), 64, "LL"))
        for prefix in prefixes
        for name, value in (
            (f"{prefix}_MAX", f"{2 ** (bits - 1) - 1}{suffix}"),
            (f"{prefix}_MIN", f"(-{2 ** (bits - 1) - 1}{suffix} - 1)"),
            (f"U{prefix}_MAX", f"{2**bits - 1}U{suffix}"),
        )
    },
}

# NVRTC's options that tune or report, that allow less exact results, or that ask for what is so already.
_HINT = re.compile(
    r"-[IO].*|--?(?:arch|gpu-architecture|std|include-path|maxrregcount|fmad|prec-div|prec-sqrt|use_fast_math|ftz=false"
    r"|G|device-debug|lineinfo|generate-line-info|dopt|w|disable-warnings|diag-[\w-]+|restrict|rdc|relocatable-device-code"
    r"|dc|dlto|default-device|device-as-default-execution-space|device-int128|extra-device-vectorization"
    r"|expt-relaxed-constexpr|(?:expt-)?extended-lambda|Xptxas|ptxas-options|v|dlcm|pch|minimal|split-compile"
    r"|Xcompiler|ccbin|gencode|allow-unsupported-compiler)(?:[= ].*)?"
)

_CONVERSION = re.compile(
    r"%(?P<flags>[-+ #0]*)(?P<width>\d*)(?P<precision>\.\d*)?(?P<size>hh|h|ll|l|z|j|t)?(?P<kind>.?)"
)


def _with_lines_of(original: str, text: str) -> str:
    return text + "\n" * (original.count("\n") - text.count("\n"))


def _in_code(pattern: str, change: Callable[[re.Match[str]], str], text: str) -> str:
    """`re.sub`, but nothing begins inside a literal."""
    either = re.compile(rf"(?P<found>{pattern})|{_COMMENT_OR_LITERAL.pattern}", re.MULTILINE)
    return either.sub(lambda each: change(each) if each["found"] else each[0], text)


def _include(found: re.Match[str]) -> str:
    if found["header"] in _BUILT_IN_HEADERS | _COMPLEX_HEADERS or found["header"].startswith("lockstep/"):
        return ""
    return "#error " + text_literal(f"{found['header']} is not in Lockstep; put what you need of it in the source")


def _printf(found: re.Match[str]) -> str:
    """The host formats the text, so that it is the same on every device and reaches a notebook."""
    conversions = []

    def field(each: re.Match[str]) -> str:
        kind, flags = each["kind"], each["flags"]
        if kind == "%":
            return "%"
        if not kind or kind not in "diuxXocsfFeEgG":
            raise NotImplementedError(f"printf: '{each[0]}' is not in Lockstep; write a format such as %d, %8.3f or %s")
        whole = "d" if kind in "di" else "u"
        wide = each["size"] not in (None, "h", "hh")
        conversions.append(kind if kind in "cs" else "f" if kind in "fFeEgG" else whole.upper() if wide else whole)
        side = "<" if "-" in flags else "" if "0" in flags or each["precision"] and kind in "diuxXo" else ">"
        sign = next((sign for sign in "+ " if sign in flags and conversions[-1] in "dDf"), "")
        prefix, zeros = "#" * ("#" in flags), "0" * ("0" in flags and not side)
        width, precision = each["width"], each["precision"] or ""
        if precision and conversions[-1] not in "fs":  # the least number of digits
            zeros, width, precision = "0", precision[1:], ""
        precision = ".0" if precision == "." else precision
        return f"{{:{side}{sign}{prefix}{zeros}{width}{precision}{'' if kind in 'diu' else kind}}}"

    pieces = re.findall(STRING, found["format"])
    form = " ".join(_CONVERSION.sub(field, each.replace("{", "{{").replace("}", "}}")) for each in pieces)
    return _with_lines_of(found[0], f"cuda_c::print_converted<{', '.join(map(repr, conversions))}>({form}")


def _is_in_function(before: str) -> bool:
    opened: list[bool] = []
    for brace in re.finditer(
        r"(?P<outer>(?:\bnamespace\b[\w\s:]*|\bextern\s*)\{)|[{}]", _COMMENT_OR_LITERAL.sub("", before)
    ):
        opened = opened[:-1] if brace[0] == "}" else [*opened, not brace["outer"]]
    return any(opened)


def _launch_shared(found: re.Match[str]) -> str:
    """A CPU has the memory at an address that only the launch knows."""
    element = " ".join(
        re.sub(r"\b(?:__shared__|(?:__align__|alignas)\s*\((?:[^()]|\([^()]*\))*\))", "", found["type"]).split()
    )
    memory = f"cuda_c::launch_shared<{element}>"
    declared = (
        f"{element}* const {found['name']} = {memory}{{}}"
        if _is_in_function(found.string[: found.start()])
        else f"constexpr {memory} {found['name']}{{}}"
    )
    return _with_lines_of(found[0], f"LOCKSTEP_EITHER(({' '.join(found[0].split())}), ({declared}))")


def _outermost(found: re.Match[str]) -> str:
    """`::sqrtf` and `std::sqrt`. Types and intrinsics are outside our namespace on a GPU, and no user's name hides them."""
    name = found["name"]
    if name is None:
        return found[0]
    return name if re.fullmatch(r"__\w+|make_\w+\d|\w+_t", name) else f"cuda_c::{name}"


def _one_by_one(options: Sequence[str]) -> list[str]:
    """An option's value may be an item of its own."""
    joined: list[str] = []
    for each in map(str.strip, options):
        joined = [*joined[:-1], f"{joined[-1]} {each}".strip()] if joined and each[:1] != "-" else [*joined, each]
    return joined


def macros_of(options: Sequence[str]) -> list[str]:
    """The directives for `-D` and `-U`. Raises for any other option that would change a result."""
    directives = []
    for option in _one_by_one(options):
        defined = re.fullmatch(r"(?:-D|--define-macro[= ])\s*(\w+(?:\([^)]*\))?)(?:=(.*))?", option)
        undefined = re.fullmatch(r"(?:-U|--undefine-macro[= ])\s*(\w+)", option)
        if defined:
            directives.append(f"#define {defined[1]} {'1' if defined[2] is None else defined[2]}")
        elif undefined:
            directives.append(f"#undef {undefined[1]}")
        elif option and not _HINT.fullmatch(option):
            raise NotImplementedError(f"the compiler option {option} is not in Lockstep; leave it out")
    return directives


def without_comments(code: str) -> str:
    return _COMMENT_OR_LITERAL.sub(lambda each: _with_lines_of(each[0], " ") if each["comment"] else each[0], code)


def portable(code: str, file: str) -> str:
    """With its lines counted from 1, in a file of that name."""
    text = without_comments(code.removeprefix("\ufeff").replace("\r\n", "\n"))
    text = _in_code(r"\bdecltype\([^()]*\)::|(?<![\w>:])(?:std)?::(?!printf\b)(?P<name>\w+)", _outermost, text)
    text = _in_code(r"\b(?:__global__|__launch_bounds__)\b", lambda each: _RENAMED[each[0]], text)
    text = _in_code(r'\bextern\s*"C"', lambda each: _with_lines_of(each[0], 'extern "C++"'), text)
    text = _in_code(r'^[ \t]*#[ \t]*include[ \t]*[<"](?P<header>[^>"\n]*)[>"]', _include, text)
    text = _in_code(rf"(?:(?:\bstd)?::)?\bprintf\s*\(\s*(?P<format>{STRING}(?:\s*{STRING})*)", _printf, text)
    text = _in_code(
        r"(?:\bextern\b(?=[^;{\"]*\b__shared__\b)|\b__shared__\s+extern\b)(?P<type>[^;{\[]*?)\b(?P<name>\w+)\s*\[\s*\]",
        _launch_shared,
        text,
    )
    return f'#line 1 {text_literal(file)}\n{text}\n\n#line 1 "lockstep/entry"'


@dataclass(frozen=True)
class Unit:
    """Portable text, and what must stand around it."""

    text: str
    options: Sequence[str]
    is_complex: bool = False

    @property
    def prints(self) -> bool:
        return "cuda_c::print_converted<" in self.text

    def source(self, header: str) -> str:
        """The text is in the namespace `cuda_c`, and none of its macros outlives it."""
        text = "\n".join((*macros_of(self.options), self.text))
        defined = dict.fromkeys(re.findall(r"^[ \t]*#[ \t]*define[ \t]+(\w+)", text, re.MULTILINE))
        words = set(re.findall(r"\w+", text)) - set(re.findall(r"\b(?:float|double|int)\s+(\w+)\s*=", text))
        constants = [f"#define {name} {value}" for name, value in _CONSTANTS.items() if name in words]
        if "NDEBUG" in defined:
            constants += ["#undef assert", "#define assert(condition) void()"]
        before = headers("common", "warp", "functions", "cuda_c", "c_math", *["complex"] * self.is_complex, header)
        inside = "\n".join((*constants, "namespace {", "namespace cuda_c {", with_divergence_tracked(text), "}", "}"))
        return "\n".join((before, inside, *(f"#undef {name}" for name in defined)))


def includes_complex(code: str) -> bool:
    return any(header in code for header in _COMPLEX_HEADERS)
