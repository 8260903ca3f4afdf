"""What release 0.1 has, every later one must have. The lists in release_0_1/ never shrink, and need not grow.

A line of a list is a scope, a colon and the names in it. Indented lines continue the one above.
"""

import importlib
import pickle
import re
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

import lockstep as ls
from support import assert_same_bits, built

RELEASE = Path(__file__).parent / "release_0_1"
HEADERS = Path(__file__).parents[2] / "include"


def recorded(file):
    lines = (RELEASE / file).read_text().replace("\n ", " ").splitlines()
    return [(scope, names.split()) for scope, names in (line.split(": ") for line in lines)]


def cpp_that_uses(scope, names, probe):
    kind, _, owner = scope.partition(" ")
    if kind == "header":
        return "".join(f"#include <{name}>\n" for name in names)
    if kind == "macro":
        return "".join(f"#ifndef {name}\n#error {name} is gone\n#endif\n" for name in names)
    uses = "".join(f"using {owner}::{name};\n" for name in names)
    return f"struct {probe} : {owner} {{\n{uses}}};\n" if kind == "class" else f"namespace {probe} {{\n{uses}}}\n"


def test_cpp_names():
    source = "".join(cpp_that_uses(*line, f"probe_{k}") for k, line in enumerate(recorded("cpp.txt")))
    command = [*ls.get_host_compiler().split(), "-std=c++20", "-fsyntax-only", "-I", HEADERS, "-x", "c++", "-"]
    ended = subprocess.run(command, input=source, capture_output=True, text=True, check=False)
    assert ended.returncode == 0, ended.stderr


@pytest.mark.parametrize("has_mpi", [False, True], ids=["lockstep", "lockstep.mpi"])
def test_python_names(has_mpi):
    if has_mpi:
        pytest.importorskip("lockstep.mpi", exc_type=ImportError)
    gone = []
    for scope, names in recorded("python.txt"):
        if scope.startswith("lockstep.mpi") == has_mpi:
            module, _, kind = scope.partition(" ")
            owner = getattr(importlib.import_module(module), kind) if kind else importlib.import_module(module)
            gone += [f"{scope}: {name}" for name in names if not hasattr(owner, name)]
    assert gone == []


@pytest.mark.parametrize(
    ("command", "flags"), recorded("command.txt"), ids=lambda each: each * isinstance(each, str) or ""
)
def test_command_flags(command, flags):
    usage = subprocess.check_output([built("bin/lockstep"), *command.split()[1:], "--help"], text=True)
    declared = re.findall(r"^ {2,10}((?:-?-?[a-zA-Z][\w-]*,? ?)+)", usage, re.MULTILINE)
    assert set(flags) <= set(re.findall(r"[\w-]+", " ".join(declared)))


def simulate(file, steps):
    run = SimpleNamespace(u=ls.zeros(3, ls.float32), total=ls.zeros(3).sum(), count=0, time=0.0, odd=False)
    run.rng, run.old_rng = ls.random.default_rng(1), ls.random.RandomState(2)
    taken = []
    for step in ls.Checkpoint(file, run, parameters="dt=0.1").steps(steps):
        taken.append(step)
        run.u += run.rng.standard_normal(3, ls.float32) * run.time
        run.total += run.old_rng.rand(4).sum()
        run.count, run.time, run.odd = run.count + 1, run.time + 0.1, not run.odd
    return (run.u, run.total, run.count, run.time, run.odd), taken


def test_its_checkpoint_resumes(device, tmp_path):
    """The file is `simulate` after 3 steps. Never write it anew."""
    file = shutil.copy(RELEASE / "checkpoint.npz", tmp_path)
    resumed, taken = simulate(file, 6)
    assert taken == [3, 4, 5]
    assert_same_bits(resumed, simulate(None, 6)[0])
    assert ls.load(tmp_path / "checkpoint.previous.npz")["lockstep/step"] == 3


def test_its_pickles_open(device):
    array, scalar, function, chosen = pickle.loads((RELEASE / "objects.pickle").read_bytes())
    assert_same_bits((array, scalar), (ls.arange(3, dtype=ls.int16), ls.asarray(2.5)))
    assert (array.device, function, chosen) == (device, ls.sin, "cpu")


@pytest.mark.parametrize(
    ("path", "function"),
    [("_reductions.mean", ls.mean), ("_grids.eye", ls.eye), ("_io.load", ls.load), ("cuda._jit.jit", ls.cuda.jit)],
)
def test_the_functions_that_its_pickles_name_are_found(path, function):
    module, _, name = f"lockstep.{path}".rpartition(".")
    assert pickle.loads(f"c{module}\n{name}\n.".encode()) is function


def test_its_pickle_of_a_name_for_kernels_opens_before_lockstep_is_imported():
    stored = b"clockstep.cuda._translator.intrinsics\nIntrinsic\n(Vgrid\ntR."
    script = f"import pickle; print(pickle.loads({stored!r}))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "cuda.grid\n"


PICKLED_CLASSES = """_grids._Grid _grids._Joiner _indexing.flatiter _interop.MemoryPointer _methods.Flags
    _namespace.__array_namespace_info__ _runs.Progress _sets.UniqueAllResult _sets.UniqueCountsResult
    _sets.UniqueInverseResult _shapes.broadcast _tables.Table _vectorize.vectorize cuda._devices.MemoryInfo"""


@pytest.mark.parametrize("path", PICKLED_CLASSES.split())
def test_the_classes_that_its_pickles_name_stay_in_their_modules(path):
    module, _, name = f"lockstep.{path}".rpartition(".")
    assert getattr(importlib.import_module(module), name).__module__ == module
