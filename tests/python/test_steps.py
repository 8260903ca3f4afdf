"""Loops whose host reads a number in every step, and what the profile says about them."""

import os
import signal
import subprocess
import sys

import numpy as np
import pytest

import lockstep as cp
from support import assert_same_bits

SOLVER = """
import lockstep as cp
for size in 64, 256, 4096:
    x = cp.eval(cp.arange(1.0, size + 1))
    total = x.sum()
    cp.eval(x / total)
for _ in range(40):
    x = cp.cumsum(x) * 0.5
cp.eval(x)
"""


def report_of(**variables):
    environment = {**os.environ, "LOCKSTEP_DEVICE": "cpu", "LOCKSTEP_ALWAYS_COMPILE": "1", **variables}
    command = [sys.executable, "-c", SOLVER]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stderr


def test_the_profile_has_one_row_for_a_kernel_and_says_why_it_is_apart():
    table = report_of(LOCKSTEP_PROFILE="1")
    assert "divide over (64,) to (4096,) float64 at <string>:6; a kernel of its own, because " in table
    assert "; the loop at <string>:8 is replayed, because " in table


def test_the_plan_has_source_lines():
    dump = report_of(LOCKSTEP_DUMP="plan")
    assert "divide at <string>:6\n    apart from the kernels before it, because " in dump
    assert any("loop replayed" in line and line.endswith(" at <string>:8") for line in dump.splitlines())


def relax(xp, p):
    old = p.copy()
    p[1:-1] = 0.5 * (old[2:] + old[:-2])
    return xp.max(abs(p - old))


def test_ctrl_c_leaves_a_loop_at_the_step_that_it_had_reached(compiled):
    start = np.arange(50.0) ** 2
    p, steps = cp.asarray(start), 0
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            while True:
                change = relax(cp, p)
                steps += 1
                if steps == 45:
                    signal.raise_signal(signal.SIGINT)
                assert change > 0
    finally:
        signal.signal(signal.SIGINT, before)
    for _ in range(steps):
        relax(np, start)
    assert_same_bits(p, start)
