"""Products with a short side are fused sums, with the same bits on every device."""

import numpy as np
import pytest

import lockstep as cp
from support import FLOATS, assert_close, assert_like_reference, noise, only_strict

SHAPES = [
    ((70, 300), (300,)),
    ((300,), (300, 45)),
    ((33, 301), (301, 3)),
    ((4, 130), (130, 50)),
    ((6, 20, 9), (6, 9, 2)),
    ((50, 3), (3, 40)),
]


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("order", "CF")
def test_they_match_numpy_and_the_reference_device(device, dtype, order):
    for left, right in SHAPES:
        a, b = np.asarray(noise(left, dtype), order=order), noise(right, dtype, 1)
        product = cp.asarray(a) @ cp.asarray(b)
        assert product.flags.c_contiguous
        assert_close(product, a @ b, 20, scale=10)
        assert_like_reference(lambda a=a, b=b: cp.asarray(a) @ cp.asarray(b))


def test_a_product_fuses_with_its_matrix(compiled):
    x = cp.asarray(noise(200))
    before = cp.stats().launches
    cp.asnumpy(abs(x[:, None] - x) @ x)
    assert cp.stats().launches - before == 1


@only_strict
def test_strict_mode_keeps_the_order_of_its_kernel(device, mode):
    a, b = cp.asarray(noise((20, 300))), cp.asarray(noise((300, 20), seed=1))
    assert (a @ b[:, 0]).tolist() == (a @ b)[:, 0].tolist()
