"""The dumps name the line of the user's program at which each operation was recorded."""

import inspect
import re

import numpy as np
import pytest

import lockstep as ls


@pytest.fixture
def lines_in_dump(capfd):
    """Gives a function that reads an array, and returns the (operation, line) pairs of this file in the dump."""
    before = ls.get_dump(), ls.get_always_compile()
    ls.set_dump("ir")
    ls.set_always_compile(True)

    def read(result):
        result.get()
        found = re.findall(r" = (\w+)\(.*  # (.*):(\d+)$", capfd.readouterr().err, re.MULTILINE)
        assert {file for _, file, _ in found} <= {__file__}
        return {(name, int(line)) for name, _, line in found}

    yield read
    ls.set_dump(before[0])
    ls.set_always_compile(before[1])


def here():
    return inspect.currentframe().f_back.f_lineno


def start(size):
    return ls.asarray(np.arange(float(size)), device="cpu")


def test_each_operation_has_the_line_that_called_the_package(lines_in_dump):
    x, first = start(37), here()
    y = x * 2
    z = ls.roll(y, 1)
    total = np.sum(z)
    assert {("multiply", first + 1), ("shift", first + 2), ("sum", first + 3)} <= lines_in_dump(total)


def test_lines_survive_the_rolling_of_a_loop(lines_in_dump):
    x, first = start(41), here()
    for _ in range(200):
        x = x * 0.5
        x += 1
    assert lines_in_dump(x) == {("multiply", first + 2), ("add", first + 3)}


def test_iterations_match_whatever_their_lines(lines_in_dump):
    x = start(43)
    for _ in range(200):
        x = x * 0.5
        x = x * 0.5
    assert len(lines_in_dump(x)) == 1


def test_no_line_is_recorded_while_nothing_would_show_it(lines_in_dump):
    x = start(47)
    ls.set_dump("")
    if ls.get_profile():
        pytest.skip("the profiler is on")
    y = x * x / 5
    ls.set_dump("ir")
    assert not lines_in_dump(y)
