"""Includes and calls point down the table of folders in docs/architecture.md, and never go round in a circle."""

import functools
import graphlib
import re
import subprocess
from collections import defaultdict
from pathlib import Path

import pytest

import lockstep

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(lockstep._core.__file__).parents[2]
TABLE = (ROOT / "docs/architecture.md").read_text().partition("\n## ")[0]
LAYERS = re.findall(r"^\| `([\w/]+)/` \|", TABLE, re.MULTILINE)


@functools.cache
def includes_of(folder):
    """Each file of the folder, with each file of ours that it includes."""
    found = []
    for file in (ROOT / folder).rglob("*"):
        if file.suffix in (".cpp", ".hpp", ".h", ".cu", ".cuh"):
            for name in re.findall(r'^#include ["<](.*?)[">]', file.read_text(), re.MULTILINE):
                places = [each / name for each in (file.parent, ROOT / "src", ROOT / "include")]
                if header := next(filter(Path.is_file, places), None):
                    found.append((file.relative_to(ROOT), header.resolve().relative_to(ROOT)))
    return found


def sources_by_object():
    """CMake compiles FOLDER/FILE to FOLDER/CMakeFiles/TARGET.dir/FILE.o. It keeps the objects of deleted files."""
    objects = [each for top in ("CMakeFiles", "src", "cli") for each in (BUILD / top).rglob("*.cpp.o")]
    sources = {str(each): re.sub(r"CMakeFiles/\w+\.dir/|\.o$", "", str(each.relative_to(BUILD))) for each in objects}
    return {each: Path(source) for each, source in sources.items() if (ROOT / source).is_file()}


@pytest.fixture(scope="module")
def calls():
    """Each source file, a symbol of ours that it leaves to the linker, and the source files that define it."""
    sources = sources_by_object()
    if not sources:
        pytest.skip("the package was installed without its build folder")
    command = ["nm", "--extern-only", "--no-sort", "--portability", "--print-file-name", *sources]
    listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    used, defined = [], defaultdict(list)
    for line in (each for each in listing.splitlines() if "8lockstep" in each):  # as the namespace is mangled
        file, _, entry = line.rpartition(": ")
        symbol, kind = entry.split()[:2]
        if kind == "U":
            used.append((sources[file], symbol))
        else:
            defined[symbol].append(sources[file])
    return [(file, symbol, defined[symbol]) for file, symbol in used if symbol in defined]


def demangled(lines):
    return subprocess.run(["c++filt"], input="\n".join(lines), capture_output=True, text=True, check=True).stdout


def is_at_or_below(folder, file):
    allowed = LAYERS[LAYERS.index(folder) :] if folder in LAYERS else [folder, "include"]
    return any(map(file.is_relative_to, allowed))


def cycle_in(arrows):
    graph = graphlib.TopologicalSorter()
    for source, target in arrows:
        if source != target:
            graph.add(target, source)
    try:
        graph.prepare()
    except graphlib.CycleError as cycle:
        return " -> ".join(map(str, cycle.args[1]))
    return None


def test_every_folder_of_src_has_a_row():
    assert {f"src/{each.name}" for each in (ROOT / "src").iterdir() if each.is_dir()} <= set(LAYERS)


@pytest.mark.parametrize("folder", [*LAYERS, "python", "examples"])
def test_includes_point_down(folder):
    includes = includes_of(folder)
    assert includes
    upward = [f"{file} includes {header}" for file, header in includes if not is_at_or_below(folder, header)]
    assert not upward, "\n".join(upward)


def test_calls_point_down(calls):
    assert calls
    upward = [
        f"{file} uses {symbol} of {definers[0]}"
        for folder in LAYERS
        for file, symbol, definers in calls
        if file.is_relative_to(folder) and not any(is_at_or_below(folder, each) for each in definers)
    ]
    assert not upward, demangled(upward)


@pytest.mark.parametrize("folder", ["src", "include", "python/src", "cli"])
def test_includes_form_no_circle(folder):
    assert cycle_in(includes_of(folder)) is None


def test_the_folders_of_the_runtime_depend_one_way(calls):
    arrows = includes_of("src/runtime") + [(file, definers[0]) for file, _, definers in calls if len(definers) == 1]
    within = [arrow for arrow in arrows if all(file.is_relative_to("src/runtime") for file in arrow)]
    assert cycle_in((source.parent, target.parent) for source, target in within) is None
