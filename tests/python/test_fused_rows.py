"""Reductions along rows that feed the same rows are stages of one kernel."""

import os
import random

import numpy as np
import pytest

import lockstep as ls
from support import assert_like_reference, launches_of, noise

FIRST_SEED = int(os.environ.get("LOCKSTEP_TEST_SEED", "0"))
PROGRAMS = int(os.environ.get("LOCKSTEP_TEST_PROGRAMS", "10"))


def softmax(x):
    weights = ls.exp(x - x.max(axis=-1, keepdims=True))
    return [weights / weights.sum(axis=-1, keepdims=True)]


def standardise(x):
    return [(x - x.mean(axis=1, keepdims=True)) / ls.sqrt(x.var(axis=1, keepdims=True) + 1e-5)]


@pytest.mark.parametrize("shape", [(700, 100), (300, 2500)])
@pytest.mark.parametrize("work", [softmax, standardise])
def test_a_normalised_row_takes_one_launch(compiled, work, shape):
    assert launches_of(work, noise(shape, np.float32)) == 1


def test_a_test_of_a_sum_needs_no_launch_of_its_own(compiled):
    assert launches_of(lambda x: [ls.sqrt(ls.sum(x * x)) / ls.max(x) < 3], noise(1000)) == 1


def random_program(seed):
    """Most steps stay in their row. Some look at other rows, and so must end the kernel."""
    choose = random.Random(seed)
    rows = choose.choice([(301,), (17, 19), (1,)])
    row = choose.choice([(64,), (100,), (257,), (9, 31), (1025,), (3000,)])
    axes = tuple(range(len(rows), len(rows) + len(row)))
    dtype = choose.choice(["f4", "f8", "c8", "i4"])
    arrays, results = [ls.asarray(noise(rows + row, dtype, seed))], []
    for _ in range(choose.randint(1, 4)):
        a, b = arrays[-1], choose.choice(arrays)
        total = choose.choice([ls.sum, ls.sum, ls.max, ls.prod])(a, axis=axes, keepdims=True)
        if choose.random() < 0.3:
            results.append(total * 2)
        match choose.randrange(8):
            case 0:
                total = total[::-1]
            case 1:
                b = ls.roll(b, 1, choose.choice([0, -1]))
            case 2:
                b = b[..., ::-1]
            case 3:
                total = total + a.argmax(axis=-1).sum().astype(a.dtype)
        arrays.append(b - total if choose.random() < 0.6 else b * total + a)
        if choose.random() < 0.3:
            arrays = arrays[-1:]
    return [arrays[-1], choose.choice(arrays), *results]


@pytest.mark.parametrize("seed", range(FIRST_SEED, FIRST_SEED + PROGRAMS))
def test_random_programs_match_the_reference(compiled, seed):
    assert_like_reference(lambda: random_program(seed))
