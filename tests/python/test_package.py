"""The package's modules import by name, and never in a circle."""

import ast
import collections
import graphlib
import inspect
import pickle
import re
from pathlib import Path

import pytest

import lockstep as ls

SOURCES = Path(__file__).resolve().parents[2] / "python"
FILES = {
    ".".join(file.relative_to(SOURCES).with_suffix("").parts).removesuffix(".__init__"): file
    for file in (SOURCES / "lockstep").rglob("*.py")
}


def imports_of(module):
    """A module and a name for each import, also for one inside a function or under `if TYPE_CHECKING`."""
    package = FILES[module].relative_to(SOURCES).parent.parts
    for node in ast.walk(ast.parse(FILES[module].read_text())):
        if isinstance(node, ast.Import):
            yield from ((each.name, "") for each in node.names)
        elif isinstance(node, ast.ImportFrom):
            start = package[: len(package) + 1 - node.level] if node.level else ()
            source = ".".join(filter(None, (*start, node.module)))
            yield from ((source, each.name) for each in node.names)


def modules_used_by(module):
    known = {*FILES, "lockstep._core"}
    return {f"{source}.{name}" if f"{source}.{name}" in known else source for source, name in imports_of(module)}


def test_no_module_imports_with_a_star():
    assert [module for module in FILES if any(name == "*" for _, name in imports_of(module))] == []


def test_imports_form_no_cycle():
    graph = {module: modules_used_by(module) for module in FILES}
    assert "lockstep._numpy.creation" in graph["lockstep._numpy.views"]
    graphlib.TopologicalSorter(graph).prepare()


def test_the_parts_of_the_extension_form_no_cycle():
    """A part is a header with its source file."""
    graph = collections.defaultdict(set)
    for file in (SOURCES / "src").iterdir():
        graph[file.stem] |= set(re.findall(r'#include "(\w+)\.hpp"', file.read_text())) - {file.stem}
    assert "object" in graph["convert"]
    graphlib.TopologicalSorter(graph).prepare()


def test_the_extension_does_not_import_the_package():
    files = [each for each in (SOURCES / "src").iterdir() if each.name != "mpi_module.cpp"]
    calls = ('import_("lockstep', 'imported("lockstep')
    assert [each.name for each in files if any(call in each.read_text() for call in calls)] == []


def test_every_public_name_of_the_extension_is_exported():
    assert [name for name in vars(ls._core) if not name.startswith("_") and name not in vars(ls)] == []


def test_a_native_function_lists_all_its_parameters():
    for name in ls._core._parameters:
        text = getattr(ls._core, name).__nb_signature__[0][0]
        (definition,) = ast.parse(text.replace("\\=", "").replace("\\", "") + ": ...").body
        expected = [each.arg for each in ast.walk(definition) if isinstance(each, ast.arg)]
        assert list(inspect.signature(getattr(ls, name)).parameters) == expected
    assert str(inspect.signature(ls.unstack)) == "(x, *, axis=0)"


@pytest.mark.parametrize("function", [ls.sum, ls.zeros, ls.around, ls.fromfile, ls.repeat, ls.linalg.matmul])
def test_a_function_is_pickled_by_its_public_name(function):
    assert function.__module__ == "lockstep" and pickle.loads(pickle.dumps(function)) is function
