"""The interpreter copies rolls and pads in runs. `reference` does too, so NumPy is the judge here."""

import numpy
import pytest

import lockstep


@pytest.mark.parametrize("dtype", ["int8", "float32", "complex128"])
def test_random_rolls_and_pads_of_views_match_numpy(dtype):
    draws = numpy.random.default_rng(5)
    for _ in range(150):
        shape = draws.choice([1, 2, 3, 7, 40], draws.integers(1, 4))
        host = draws.integers(-100, 100, shape).astype(dtype)
        steps = tuple(slice(None, None, int(each)) for each in draws.choice([1, -1, 2], len(shape)))
        ours, theirs = lockstep.asarray(host, device="reference")[steps].T, host[steps].T
        axes = tuple(int(each) for each in numpy.flatnonzero(draws.integers(0, 2, len(shape)))) or (0,)
        amounts = tuple(int(each) for each in draws.integers(-50, 50, len(axes)))
        assert numpy.array_equal(lockstep.roll(ours, amounts, axes).get(), numpy.roll(theirs, amounts, axes))
        widths = [tuple(int(each) for each in draws.integers(0, 6, 2)) for _ in shape]
        mode = str(draws.choice(["edge", "wrap", "reflect", "symmetric"]))
        assert numpy.array_equal(lockstep.pad(ours, widths, mode).get(), numpy.pad(theirs, widths, mode))
