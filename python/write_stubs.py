"""Writes the type stubs of the extension module into a built package. Usage: write_stubs.py PACKAGE_FOLDER"""

import enum
import importlib
import inspect
import re
import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

TEMPLATE = (Path(__file__).parent / "core.pyi.in").read_text()
IMPORTS = TEMPLATE[TEMPLATE.index("import ") : TEMPLATE.index("class ")]
UNARY = ("neg", "pos", "abs", "invert")
COMPARISONS = ("lt", "le", "gt", "ge")
BINARY = ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "and", "or", "xor", "lshift", "rshift")


def definition(header: str, doc: str | None) -> str:
    if not doc:
        return f"{header}: ..."
    text = doc.replace("\\", "\\\\").replace('"', '\\"')
    return f"{header}:\n" + textwrap.indent(f'"""{text}"""', "    ")


def bound_function(function: Any, name: str) -> str:
    """From nanobind's signature, in which a backslash and a number stand for a default."""
    signature, doc, _ = function.__nb_signature__[0]
    signature = re.sub(r"\\=?\d+", "...", signature).replace("lockstep._core.", "")
    signature = re.sub(r"\b_[a-z]+\.(?=\w)", "", signature)
    signature = re.sub(r"\bobject\b", "Any", signature)
    signature = re.sub(r"(?<=: |> )tuple\b(?!\[)", "tuple[Any, ...]", signature)
    signature = re.sub(r"(?<=: |> )list\b(?!\[)", "list[Any]", signature)
    signature = re.sub(r"(?<=: |> )dict\b(?!\[)", "dict[Any, Any]", signature)
    signature = re.sub(r"(\*\*?\w+)(?=[,)])", r"\1: Any", signature)
    return definition(re.sub(r"^def \w*\(", f"def {name}(", signature), doc)


def python_function(function: Any, name: str) -> str:
    """From annotations that are kept as text. The first parameter becomes `self`."""
    signature = inspect.signature(function)
    first, *others = signature.parameters.values()
    parameters = [first.replace(name="self", annotation=first.empty)]
    parameters += [each if each.default is each.empty else each.replace(default=...) for each in others]
    text = str(signature.replace(parameters=parameters)).replace("Ellipsis", "...").replace("'", "")
    return definition(f"def {name}{text}", inspect.getdoc(function))


def members(kind: type) -> Iterator[str]:
    for name, member in vars(kind).items():
        if isinstance(member, property):
            if hasattr(member.fget, "__nb_signature__"):
                yield "@property\n" + bound_function(member.fget, name)
            else:
                yield "@property\n" + python_function(member.fget, name)
            if member.fset:
                yield f"@{name}.setter\ndef {name}(self, value: Any) -> None: ..."
        elif inspect.isfunction(member):
            yield python_function(member, name)
        elif type(member).__name__ == "nb_method":
            yield bound_function(member, name)
        elif type(member).__name__ == "nb_func":
            yield "@staticmethod\n" + bound_function(member, name)
        elif type(member).__name__ == "instancemethod":
            yield re.sub(r"\(\w+: [^,)]*", "(self", bound_function(member.__func__.func, name), count=1)


def operators() -> Iterator[str]:
    for name in UNARY:
        yield f"def __{name}__(self) -> ndarray: ..."
    for name in (*COMPARISONS, *(prefix + each for each in BINARY for prefix in ("", "r", "i"))):
        yield f"def __{name}__(self, other: ArrayLike, /) -> ndarray: ..."


def indented(*parts: str) -> str:
    return textwrap.indent("\n".join(parts or ["..."]), "    ")


def declarations(module: ModuleType, core: ModuleType) -> Iterator[str]:
    for name, value in vars(module).items():
        if name.startswith("__") or isinstance(value, ModuleType) or value is core.ndarray or value is core.ufunc:
            continue
        if hasattr(value, "__nb_signature__") and not isinstance(value, type):
            yield bound_function(value, name)
        elif isinstance(value, core.ufunc):
            yield f"{name}: {'ufunc' if value.nout == 1 else '_ufunc_of_two_results'}"
        elif isinstance(value, enum.EnumMeta):
            yield f"class {name}(enum.Enum):\n" + indented(*(f"{k} = ..." for k in value.__members__))
        elif isinstance(value, type) and issubclass(value, Exception):
            base = next(each for each in value.__mro__ if each.__module__ == "builtins")
            yield definition(f"class {name}({base.__name__})", value.__doc__)
        elif isinstance(value, type):
            yield f"class {name}:\n" + indented(*members(value))
        else:
            yield f"{name}: Any"


def main(package: Path) -> None:
    sys.path.insert(0, str(package.parent))
    sys.dont_write_bytecode = True
    core = importlib.import_module("lockstep._core")
    folder = package / "_core"
    folder.mkdir(exist_ok=True)
    for name, module in vars(core).items():
        if isinstance(module, ModuleType):
            head = IMPORTS + "from lockstep._core import ndarray, ufunc\n"
            (folder / f"{name}.pyi").write_text(head + "\n".join(declarations(module, core)) + "\n")
    text = TEMPLATE.replace("    ...  # ndarray", indented(*operators(), *members(core.ndarray)))
    text = text.replace("    ...  # ufunc", indented(*members(core.ufunc)))
    (folder / "__init__.pyi").write_text(text + "\n".join(declarations(core, core)) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
