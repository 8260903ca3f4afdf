"""The benchmark of single calls leaves out no public function without a reason, and its calls run."""

import importlib
import re
from pathlib import Path

import pytest

import lockstep


@pytest.fixture
def calls(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "bench/python")
    return importlib.import_module("calls")


def public_functions():
    owners = {"": lockstep, "rng.": lockstep.random.Generator}
    owners |= {f"{name}.": getattr(lockstep, name) for name in ("fft", "linalg", "ndimage", "random")}
    found = {}
    for prefix, owner in owners.items():
        for name in getattr(owner, "__all__", dir(owner)):
            value = getattr(owner, name)
            if callable(value) and not isinstance(value, type) and not name.startswith(("_", "get_", "set_")):
                found[prefix + name] = value
    return found


def test_every_function_has_a_call_or_a_reason(calls):
    functions = public_functions()
    called = {name for call in calls.CALLS for name in re.findall(r"([\w.]+)\(", call)}
    called |= {name.replace("rng.", "random.") for name in called}
    left_out = set(" ".join(calls.LEFT_OUT.values()).split())
    timed = [functions[name] for name in called & functions.keys()]
    missing = {name for name, function in functions.items() if not any(function is each for each in timed)}
    assert missing - left_out == set()
    assert left_out <= functions.keys() - called


def test_every_call_runs(calls):
    with lockstep.Device("reference"):
        names = importlib.import_module("functions").names_for(lockstep, 1024)
        for call in calls.CALLS:
            eval(compile(call, call, "exec"), names)
        lockstep.synchronize()
