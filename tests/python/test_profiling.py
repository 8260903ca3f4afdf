"""The variables that show what happened, as a user sets them, and `benchmark`."""

import os
import subprocess
import sys

import pytest

import lockstep as cp


def run(script, **variables):
    environment = {**os.environ, "LOCKSTEP_DEVICE": "cpu", "LOCKSTEP_ALWAYS_COMPILE": "1", **variables}
    command = [sys.executable, "-c", f"import lockstep as cp\n{script}"]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)


def test_the_profile_is_printed_at_exit():
    loop = "x = cp.arange(9.0)\nfor _ in range(30):\n  x = cp.sqrt(x)\n  float(x[8])"
    table = run(loop, LOCKSTEP_PROFILE="1").stderr
    assert "profile of cpu" in table and "sqrt over (9,) float64" in table
    assert "copies of 8 bytes from cpu to the host look like a loop" in table
    assert run(loop, LOCKSTEP_PROFILE="0").stderr == ""
    assert 'LOCKSTEP_PROFILE: "yes" is neither 0 nor 1' in run(loop, LOCKSTEP_PROFILE="yes").stderr


def test_the_dump_has_the_plan_and_the_source():
    dump = run("cp.eval(cp.sqrt(cp.arange(9.0)))", LOCKSTEP_DUMP="plan,source").stderr
    assert "kernel over (9,), 1 stored:" in dump and "// lockstep: source of" in dump and 'extern "C"' in dump


def test_the_verifier_names_the_operation_that_a_compiler_got_wrong(tmp_path):
    compiler = tmp_path / "c++"
    compiler.write_text('#!/bin/sh\nexec c++ "$@" -freciprocal-math -fno-signed-zeros -ffinite-math-only\n')
    compiler.chmod(0o755)
    script = "x = cp.asarray([1.0, 2.0, 3.0])\nprint(cp.sin(cp.isnan(cp.sqrt(x - 2) / x) + x).sum())"
    assert run(script, LOCKSTEP_VERIFY="reference").returncode == 0
    error = run(script, LOCKSTEP_VERIFY="reference", LOCKSTEP_CXX=str(compiler)).stderr
    assert "MismatchError: LOCKSTEP_VERIFY: isnan differs at element 0 of its bool result of shape (3,)" in error
    assert "cpu gives 0 and reference gives 1; 1 of 3 differ" in error


def test_ranges_reach_a_tool(tmp_path):
    stand_in = """#include <stdio.h>
        int nvtxRangePushA(const char* name) { return fprintf(stderr, "[%s ", name); }
        int nvtxRangePop(void) { return fprintf(stderr, "]"); }"""
    library = tmp_path / "libnvtx3interop.so.1"
    subprocess.run(["c++", "-xc", "-shared", "-fPIC", "-o", library, "-"], input=stand_in, text=True, check=True)
    script = "x = cp.eval(cp.arange(9.0))\ncp.set_profile(True)\nwith cp.named_range('step %s'):\n  y = -x"
    seen = run(script, NVTX_INJECTION64_PATH="a tool", LD_LIBRARY_PATH=str(tmp_path)).stderr
    assert seen.startswith("[step %s [negative over (9,) float64 at <string>:5 ]]")
    assert "[" not in run(script, LD_LIBRARY_PATH=str(tmp_path)).stderr


def test_benchmark_keeps_the_result_alive(compiled):
    x = cp.eval(cp.arange(100.0))
    result = cp.benchmark(cp.add, (x, x), n_repeat=3)
    assert len(result.seconds) == 3 and result.launches == 1 and 0 < result.min <= result.median <= result.max
    assert "in 3 runs" in repr(result)
    with pytest.raises(ZeroDivisionError):
        cp.benchmark(lambda: 1 / 0)


def test_benchmark_warns_of_dead_work():
    assert "return the arrays" in run("def f(): cp.arange(9.0) + 1\ncp.benchmark(f, n_repeat=2)").stderr
