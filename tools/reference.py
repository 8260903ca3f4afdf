"""Prints docs/reference.md from the headers, the Python package and the command. Its argument is that command."""

import ast
import importlib
import re
import subprocess
import sys
import textwrap
import types
from collections.abc import Iterable, Iterator
from pathlib import Path

lockstep = importlib.import_module("lockstep")

ROOT = Path(__file__).resolve().parents[1]
HEADERS = ROOT / "include"
PAGE = """# Reference

An index of [C++](#c), [Python](#python), [the command](#the-command) and the [environment](#environment).
`make reference` writes it from the code, and a test fails while it is out of date.

## C++

These are in the namespace `lockstep`, and each header describes its own. A program includes `<lockstep/array.hpp>`,
`kernel.hpp`, `io.hpp` or `mpi.hpp`, which bring the others that they need.

| Header in `lockstep/` | Names |
| --- | --- |
{cpp}

The [kernels'](kernels.md#reference) macros are {macros}.

## Python

`help` describes each name.

{python}

## The command

`--help` describes each flag.

| Command | Flags |
| --- | --- |
{commands}

## Environment

[Settings](runtime.md#settings) describes each variable.

{variables}"""
PYTHON_PAGES = {
    "lockstep": "python.md",
    "lockstep.cuda": "python-kernels.md",
    "lockstep.cuda.memory": "python.md#devices-timing-and-memory",
    "lockstep.cuda.nvtx": "profiling.md#nsight",
    "lockstep.cuda.random": "python-kernels.md#the-language",
    "lockstep.cuda.runtime": "python.md#devices-timing-and-memory",
    "lockstep.cuda.stream": "python.md#devices-timing-and-memory",
    "lockstep.fft": "fft.md",
    "lockstep.lib.stride_tricks": "shapes.md",
    "lockstep.linalg": "linalg.md",
    "lockstep.mpi": "mpi.md",
    "lockstep.ndimage": "ndimage.md",
    "lockstep.random": "random.md",
    "lockstep.testing": "python.md",
}
COMMAND_PAGES = {"ptx": "inspector.md", "compat": "compat.md", "bench": "profiling.md#lockstep-bench"}


def listing(names: Iterable[str]) -> str:
    return " ".join(f"`{name}`" for name in sorted(set(names), key=lambda name: (name.lower(), name)))


def headers() -> list[Path]:
    """Those in detail/ too, since some of them define a public name."""
    return sorted(HEADERS.rglob("*.hpp"))


def preprocessed() -> dict[Path, str]:
    """Each header with its macros expanded, and without its comments."""
    texts = dict.fromkeys(headers(), "")
    source = "".join(f'#include "{each}"\n' for each in texts if "detail" not in each.relative_to(HEADERS).parts)
    command = [*lockstep.get_host_compiler().split(), "-std=c++20", "-E", "-x", "c++", f"-I{HEADERS}", "-"]
    output = subprocess.run(command, input=source, capture_output=True, text=True, check=True).stdout
    for file, text in re.findall(r'^# \d+ "(.*)".*\n((?:(?!# \d).*\n)*)', output, re.MULTILINE):
        if Path(file) in texts:
            texts[Path(file)] += text
    return texts


def names_in(declaration: str) -> list[str]:
    """`declaration` runs up to its first `;` or `{`. Operators, specialisations and members have no name here."""
    if re.search(r"\boperator\b|^\s*(static_assert\b|template\s*<>)", declaration):
        return []
    declaration = re.sub(r"\[\[.*?\]\]|\b(decltype|__attribute__)\b|\balignas\(.*\)", "", declaration)
    while re.search(r"\b\s*<[^<>]*>", declaration):
        declaration = re.sub(r"\b\s*<[^<>]*>", " ", declaration)
    found = (
        re.findall(r"\b(?:class|struct|using|concept) +([\w:]+)", declaration)[:1]
        or re.findall(r"([\w:]+)\(", declaration.partition("=")[0])[:1]
        or re.findall(r"([\w:]+)\s*=", declaration)
        or re.findall(r"^(?:\s*inline constexpr \w+)?\s(\w+)$", declaration)
    )
    return [name for name in found if "::" not in name]


def declared_names(text: str) -> Iterator[str]:
    """What `text` declares outside classes and outside `detail`, as it is written after `ls::`."""
    scopes: list[str | None] = []  # None is a class, a function or an initialiser
    text = re.sub(r'"(?:\\.|[^"\\\n])*"|\'(?:\\.|[^\'\\])\'|^#.*', "", text, flags=re.MULTILINE)
    for words, mark in re.findall(r"([^;{}]*)([;{}])", text):
        namespaces = [each for each in scopes if each is not None]
        opened = re.fullmatch(r"\s*namespace ([\w:]+)\s*", words)
        is_forward = mark == ";" and re.search(r"\b(class|struct) \w+$", words)
        # After a default argument `= {}`, the rest of the parameters begins with a comma or a parenthesis.
        is_rest = words.lstrip().startswith((",", ")"))
        path = "::".join(namespaces).split("::")
        is_public = namespaces == scopes and path[0] == "lockstep" and "detail" not in path
        if is_public and not (opened or is_forward or is_rest):
            yield from ("::".join([*path[1:], name]) for name in names_in(words))
        if mark == "{":
            scopes.append(opened[1] if opened else None)
        elif mark == "}":
            scopes.pop()


def cpp_rows() -> Iterator[str]:
    for header, text in preprocessed().items():
        names = list(declared_names(text))
        if names:
            name = header.relative_to(HEADERS / "lockstep")
            yield f"| [`{name}`](../include/lockstep/{name}) | {listing(names)} |"


def macros() -> set[str]:
    text = "".join(each.read_text() for each in headers())
    return set(re.findall(r"#define (LS_(?!DETAIL|AMD)\w+)", text)) - set(re.findall(r"#undef (\w+)", text))


def python_names(module: str) -> list[str]:
    if module == "lockstep.mpi":  # it cannot be imported without MPI
        source = (ROOT / "python/lockstep/mpi.py").read_text()
        return list(ast.literal_eval(re.findall(r"__all__ = (\[.*?\])", source, re.DOTALL)[0]))
    members = vars(importlib.import_module(module))
    if "__all__" in members and module != "lockstep.cuda":  # whose list leaves out what only a kernel can call
        return list(members["__all__"])
    return [name for name, value in members.items() if name[0] != "_" and not isinstance(value, types.ModuleType)]


def python_sections() -> Iterator[str]:
    for module, page in PYTHON_PAGES.items():
        yield f"**[`{module}`]({page})**: {listing(python_names(module))}"
        if module == "lockstep":
            members = (name for name in dir(lockstep.ndarray) if name[0] != "_")
            yield f"**[`lockstep.ndarray`]({page})**: {listing(members)}"


def command_rows(program: str, *words: str) -> Iterator[str]:
    usage = subprocess.run([program, *words, "--help"], capture_output=True, text=True, check=True).stdout
    spellings = ",".join(re.findall(r"^ {2,10}(-[\w-]+(?:, *-[\w-]+)?)", usage, re.MULTILINE))
    flags = set(re.findall(r"[\w-]+", spellings)) - {"-h", "--help"}
    subcommands = re.findall(r"^  (\w+) ", usage.lower().partition("subcommands:")[2], re.MULTILINE)
    if flags or not subcommands:
        page = COMMAND_PAGES.get(words[0] if words else "", "command.md")
        yield f"| [`{' '.join(['lockstep', *words])}`]({page}) | {listing(flags)} |"
    for subcommand in subcommands:
        yield from command_rows(program, *words, subcommand)


def variables() -> set[str]:
    """Those of our own that the library, the command or the Python package reads."""
    files = (each for folder in ("src", "cli", "python") for each in (ROOT / folder).rglob("*.[ch]pp"))
    text = "".join(each.read_text() for each in [*files, *(ROOT / "python").rglob("*.py")])
    return set(re.findall(r'(?:environment\(|environ\.get\(|read\([^"]*|setting : \{)"(LOCKSTEP_\w+)"', text))


def page(program: str) -> str:
    def wrapped(text: str) -> str:
        return textwrap.fill(text, 130, break_long_words=False, break_on_hyphens=False)

    return PAGE.format(
        cpp="\n".join(cpp_rows()),
        macros=listing(macros()),
        python="\n\n".join(map(wrapped, python_sections())),
        commands="\n".join(command_rows(program)),
        variables=wrapped(listing(variables())),
    )


if __name__ == "__main__":
    print(page(sys.argv[1]))
