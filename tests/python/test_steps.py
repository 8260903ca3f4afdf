"""Loops whose host reads a number in every step, and what the profile says about them."""

import os
import pickle
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import lockstep as cp
from lockstep import cuda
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


@cuda.jit
def add_reversed(source, target):
    i = cuda.grid(1)
    if i < len(target):
        target[i] += source[len(source) - 1 - i]


@pytest.mark.parametrize("written", [0, 1])
def test_a_kernel_writes_only_one_of_two_arrays_that_share_memory(launching, written):
    start = np.arange(64.0)
    original = cp.asarray(start)
    both = original, cp.eval(original.copy())
    add_reversed[1, 64](both[1 - written], both[written])
    assert_same_bits(both[written], start + start[::-1])
    assert_same_bits(both[1 - written], start)


def in_another_thread(a):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(lambda: cp.asnumpy(a + 0)).result()


@pytest.mark.parametrize("read", [cp.copy, lambda a: pickle.loads(pickle.dumps(a)), in_another_thread])
def test_an_array_that_no_step_has_read_keeps_its_value_when_its_sources_change(compiled, read):
    def last_residual(xp):
        x = xp.asarray(np.arange(10_000.0))
        for _ in range(8):
            old = x
            residual = 1 - old
            x = old + 0.25 * residual
            float(xp.max(x))
        old[:5] = x[:5] = -1
        return residual

    assert_same_bits(read(last_residual(cp)), last_residual(np))


def test_a_repeated_step_still_checks_its_indices(compiled):
    table, at = cp.asarray(np.arange(20.0)), cp.asarray(np.zeros((2, 2), int))
    for step in range(1, 20):
        at = at + 1
        assert float(table[at].max()) == step
    with pytest.raises(IndexError, match="20"):
        float(table[at + 1].max())
    assert float(table[at - 1].max()) == 18


@pytest.mark.skipif(sys.platform != "linux", reason="the unit of ru_maxrss differs between systems")
def test_steps_that_never_repeat_do_not_keep_all_their_plans():
    script = """
import resource
import lockstep as cp
whole = cp.eval(cp.arange(2000.0))
for size in range(100, 1300):
    x = whole[:size]
    for k in range(40):
        x = cp.sort(x) if k * k % 41 > 20 else cp.cumsum(x)
    float(x[0])
    if size in (700, 1299):
        print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""
    environment = {**os.environ, "LOCKSTEP_DEVICE": "cpu", "LOCKSTEP_ALWAYS_COMPILE": "1"}
    ended = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True, check=True)
    halfway, at_the_end = map(int, ended.stdout.split())
    assert at_the_end - halfway < 12 * 1024
