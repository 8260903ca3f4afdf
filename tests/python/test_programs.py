"""Whole programs: random ones against NumPy, explicit loops, and an unchanged CuPy script."""

import json
import operator
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lockstep as ls
from support import assert_like_numpy, assert_same_bits

SIDE = 6
VARIABLES = st.integers(0, 2)
# All of one shape, so that any of them combine.
WINDOWS = st.tuples(*[st.sampled_from([slice(0, 4), slice(1, 5), slice(2, 6), slice(4, 0, -1)])] * 2)
OPERATORS = st.sampled_from([operator.add, operator.sub, operator.mul])
UPDATES = st.sampled_from([operator.iadd, operator.isub, operator.imul])
ROWS = st.lists(st.integers(-SIDE, SIDE - 1), min_size=SIDE, max_size=SIDE)


def rebind(xp, v, iteration, to, a, b, apply):
    v[to] = apply(v[a], v[b] * 0.5) + iteration


def alias(xp, v, iteration, to, a, transposed):
    v[to] = v[a].T if transposed else v[a][::-1]


def write(xp, v, iteration, to, where, a, source):
    v[to][where] = v[a][source] * 0.25


def update(xp, v, iteration, to, where, a, source, apply):
    v[to][where] = apply(v[to][where], v[a][source])


def choose(xp, v, iteration, to, a, b):
    v[to] = xp.where(v[a] > v[b], v[a] % 7, abs(v[b]) ** 0.5)


def centre(xp, v, iteration, to, a, axis):
    v[to] = v[a] - (abs(v[a]).max(axis=axis, keepdims=True) + 1)


def gather(xp, v, iteration, to, a, rows):
    v[to] = v[a][xp.asarray(rows)]


def mask(xp, v, iteration, to, a):
    v[to][v[a] < 0] = iteration


def element(xp, v, iteration, to, a, row):
    v[to][row, iteration % SIDE] = v[a][iteration % SIDE, row]


def read(xp, v, iteration, a):
    float(v[a][0, 0])


STEPS = st.one_of(
    st.tuples(st.just(rebind), VARIABLES, VARIABLES, VARIABLES, OPERATORS),
    st.tuples(st.just(alias), VARIABLES, VARIABLES, st.booleans()),
    st.tuples(st.just(write), VARIABLES, WINDOWS, VARIABLES, WINDOWS),
    st.tuples(st.just(update), VARIABLES, WINDOWS, VARIABLES, WINDOWS, UPDATES),
    st.tuples(st.just(choose), VARIABLES, VARIABLES, VARIABLES),
    st.tuples(st.just(centre), VARIABLES, VARIABLES, st.sampled_from([0, 1, None])),
    st.tuples(st.just(gather), VARIABLES, VARIABLES, ROWS),
    st.tuples(st.just(mask), VARIABLES, VARIABLES),
    st.tuples(st.just(element), VARIABLES, VARIABLES, st.integers(0, SIDE - 1)),
    st.tuples(st.just(read), VARIABLES),
)
PROGRAMS = st.lists(STEPS, min_size=2, max_size=8)


def check(steps, iterations, dtype):
    def program(xp, *start):
        variables = list(start)
        for iteration in range(iterations):
            for step, *arguments in steps:
                step(xp, variables, iteration, *arguments)
        return variables

    assert_like_numpy(program, *np.random.default_rng(0).normal(size=(3, SIDE, SIDE)).astype(dtype))


@given(steps=PROGRAMS, iterations=st.sampled_from([1, 3, 20]), dtype=st.sampled_from("fd"))
def test_random_programs(device, steps, iterations, dtype):
    check(steps, iterations, dtype)


@settings(max_examples=settings().max_examples // 5)
@given(steps=PROGRAMS, iterations=st.sampled_from([1, 12]))
def test_random_programs_compiled(compiled, steps, iterations):
    check(steps, iterations, "f")


def test_while_loop(device):
    def collatz(n, steps):
        return ls.where(n % 2 == 0, n // 2, 3 * n + 1), steps + 1

    _, steps = ls.while_loop(lambda n, steps: n != 1, collatz, (ls.asarray([1, 6, 27]), 0))
    assert steps.tolist() == [0, 8, 111]


def test_repeat_is_a_loop_or_numpys(device):
    assert ls.repeat(10, lambda a, b: (b, a + b), (ls.zeros(1, int), ls.ones(1, int)))[0].tolist() == [55]
    assert ls.repeat(3, lambda x: x * 2, state=ls.ones(2)).tolist() == [8, 8]
    assert_same_bits(ls.arange(3).repeat(2), np.arange(3).repeat(2))


def test_an_error_in_a_body_leaves_the_loop(device):
    with pytest.raises(ValueError, match="stands for every iteration"):
        ls.repeat(3, lambda x: x + float(x[0]), ls.ones(2))
    with pytest.raises(ZeroDivisionError):
        ls.while_loop(lambda x: x < 3, lambda x: 1 // 0, ls.ones(2))
    assert ls.ones(2).sum() == 2


def test_boris_fuses_and_drifts(compiled, capsys):
    source = (Path(__file__).parent / "programs/boris.py").read_text()
    ls.reset_stats()
    exec(source.replace("5_000_000", "100_000"), {})
    drift, energy = (float(line.split()[1]) for line in capsys.readouterr().out.splitlines())
    # E x B / B^2, less the last unfinished gyration; and the mean of m v^2 / 2 about that drift.
    phase = 1.602e-19 * 1e-2 / 9.109e-31 * 2000 * 1e-11
    assert drift == pytest.approx(-1e5 * (1 - np.sin(phase) / phase), rel=2e-3)
    assert energy == pytest.approx(9.109e-31 * 1e10 * (2 - np.cos(phase)), rel=1e-2)
    assert ls.stats().launches < 100


def test_a_reduction_stores_no_temporary(compiled):
    x = ls.eval(ls.linspace(0, 1, 2**20))
    ls.synchronize()
    ls.reset_stats()
    before = ls.stats().bytes_in_use
    total = ls.sum(ls.sin(x) ** 2 + ls.cos(x) ** 2)
    assert float(total) == pytest.approx(2**20)
    assert ls.stats().peak_bytes_in_use - before < x.nbytes // 8


def test_the_notebook_runs():
    cells = json.loads((Path(__file__).parents[2] / "examples/tour.ipynb").read_text())["cells"]
    exec("\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"), {})
