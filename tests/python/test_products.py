"""Matrix products, contractions, covariance and convolution."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lockstep as ls
from support import (
    COMPLEXES,
    DTYPES,
    FLOATS,
    assert_like_numpy,
    assert_like_reference,
    assert_same_bits,
    noise,
    only_strict,
)

SHAPES = [
    ((7, 9), (9, 5)), ((9,), (9,)), ((9,), (9, 6)), ((6, 9), (9,)), ((3, 6, 9), (9, 5)), ((6, 9), (3, 9, 5)),
    ((2, 1, 6, 9), (3, 9, 5)), ((50, 3, 3), (50, 3, 3)), ((3, 3), (3, 2)), ((500, 3), (3, 3)), ((2, 4), (4, 200)), ((4, 1, 9), (4, 9, 1)), ((6, 1), (1, 7)), ((0, 9), (9, 5)),
    ((6, 0), (0, 5)), ((2, 6, 9), (9,)), ((131, 270), (270, 259)),
]  # fmt: skip


@pytest.mark.parametrize("dtype", DTYPES)
def test_matmul_of_each_type(device, mode, dtype):
    assert_like_numpy(lambda xp, a, b: a @ b, noise((3, 37, 19), dtype), noise((19, 41), dtype, 1), ulps=8, scale=10)


@pytest.mark.parametrize("dtype", ["f4", "c16", "i8"])
def test_matmul_of_each_shape(device, mode, dtype):
    for a, b in SHAPES:
        assert_like_numpy(lambda xp, a, b: a @ b, noise(a, dtype), noise(b, dtype, 1), ulps=8, scale=a[-1])


def test_matmul_of_views(device, mode):
    views = [
        lambda xp, a: a[0, :12, :12],
        lambda xp, a: a[1, 1:13, 3:15].T,
        lambda xp, a: a[::-1, :12, :12],
        lambda xp, a: a[:, ::-2, ::2],
        lambda xp, a: a[:, 0, :12][:, None],
        lambda xp, a: a[0, :12, 5],
        lambda xp, a: xp.broadcast_to(a[0, 0, :12], (12, 12)),
    ]
    for first in views:
        for second in views[:4] + views[5:]:
            assert_like_numpy(
                lambda xp, a, f=first, g=second: f(xp, a) @ g(xp, a), noise((2, 24, 24)), ulps=8, scale=12
            )


def test_a_transposed_operand_is_not_copied(compiled):
    a = ls.asarray(noise((40, 40)))
    ls.synchronize()
    ls.reset_stats()
    product = a.T @ a[:, 3:]
    ls.synchronize()
    assert (ls.stats().launches, product.shape) == (1, (40, 37))


@only_strict
@pytest.mark.parametrize("depth", [3, 21])
def test_strict_matmul_is_fma_in_k_order(device, mode, depth):
    a, b = noise((4, depth)), noise((depth, 6), seed=1)
    want = np.zeros((4, 6))
    for i, j, k in np.ndindex(4, 6, depth):
        want[i, j] = float(Fraction(a[i, k]) * Fraction(b[k, j]) + Fraction(want[i, j]))
    assert_same_bits(ls.asarray(a) @ ls.asarray(b), want)
    tiny = np.full((6, depth), 1e-200)
    assert_same_bits(ls.asarray(tiny) @ -tiny.T, np.full((6, 6), -0.0))


@only_strict
@pytest.mark.parametrize("dtype", FLOATS + COMPLEXES)
def test_strict_matmul_has_the_bits_of_the_reference(compiled, mode, dtype):
    assert_like_reference(lambda: ls.asarray(noise((270, 131), dtype)).T @ noise((270, 259), dtype, 1))
    # Enough tiles for the large ones of a GPU.
    assert_like_reference(lambda: ls.asarray(noise((24, 130, 11), dtype)) @ noise((24, 11, 133), dtype, 1))


def test_matmul_in_a_time_loop(compiled):
    def power_method(xp, a, x):
        for _ in range(40):
            x = a @ x
            x /= xp.linalg.norm(x)
        return x

    assert_like_numpy(power_method, abs(noise((30, 30))), np.ones(30), ulps=32)


@pytest.mark.parametrize("dtype", ["c16", "i2"])
def test_other_products(device, dtype):
    def products(xp, a, b):
        m = a[0]
        return [
            xp.dot(a, b), xp.dot(a, b[0]), xp.dot(m, m[0]), xp.dot(m[0, 0], m), xp.inner(a, m), xp.outer(m, b[0, 0]),
            xp.vdot(m, m.T), xp.vecdot(a, m), xp.vecdot(m, m[:, :1], axis=0), xp.matvec(a, m[0]), xp.vecmat(m[0], b),
            xp.tensordot(a, b, 0), xp.tensordot(a, b[0], 1), xp.tensordot(a, b, ([1, 2], [2, 1])), xp.tensordot(m, m),
            xp.tensordot(a, b, (2, 1)), xp.kron(a, m[:2]), xp.kron(m[0], m), xp.trace(m, 1), xp.trace(a, -1, 2, 1),
            xp.trace(m, 9), m.dot(b[0]), m.trace(), xp.linalg.trace(a, offset=1), xp.linalg.outer(m[0], m[1]),
            xp.linalg.multi_dot([m[0], b[0], m, b[1]]), xp.linalg.matrix_power(a[..., :5], 5),
            xp.linalg.matrix_power(a[..., :5], 0),
        ]  # fmt: skip

    assert_like_numpy(products, noise((2, 5, 6), dtype), noise((3, 6, 5), dtype, 1), ulps=64, scale=100)


def test_out_may_be_an_operand(device):
    def squared(xp, a):
        view = a[:]
        a @= a
        assert xp.dot(a, a, out=a) is a
        return view

    assert_like_numpy(squared, noise((6, 6), "i4"))


@st.composite
def equations(draw):
    extents = {letter: draw(st.sampled_from([1, 2, 3, 6])) for letter in "ijkLm"}
    terms = draw(st.lists(st.text("ijkLm", max_size=3), min_size=1, max_size=4))
    stacks = [draw(st.sampled_from([None, (), (2,), (3, 1)])) for _ in terms]
    shapes = [(*(stack or ()), *map(extents.get, term)) for term, stack in zip(terms, stacks, strict=True)]
    text = ",".join(term if stack is None else "..." + term for term, stack in zip(terms, stacks, strict=True))
    if draw(st.booleans()):
        letters = draw(st.permutations(sorted(set("".join(terms)))))
        text += "->" + "".join(letters[: draw(st.integers(0, 3))]) + "..."
    return text, shapes


@given(equations(), st.sampled_from(["i4", "i8", "?"]))
def test_einsum(device, equation, dtype):
    text, shapes = equation
    operands = [noise(shape, dtype, seed) for seed, shape in enumerate(shapes)]
    assert_like_numpy(lambda xp, *each: xp.einsum(text, *each), *operands)


def test_einsum_of_reals_sublists_and_views(device):
    def forms(xp, a, b):
        xp.einsum("ii->i", a)[:] = 2
        return xp.einsum(a, [0, 1], b, [..., 1, 27], [27, ..., 0]), xp.einsum("ij, kjl", a[:, :1], b), a

    assert_like_numpy(forms, noise((8, 8)), noise((3, 8, 9), "c8"), ulps=8, scale=10)


def test_einsum_avoids_a_huge_intermediate(device):
    x = ls.ones(300_000)
    assert ls.einsum("i,j,i,j", x, x, x, x).item() == 300_000.0**2


@pytest.mark.parametrize("mode", ["full", "same", "valid"])
@pytest.mark.parametrize("dtype", ["c16", "u1"])
def test_convolve_and_correlate(device, mode, dtype):
    for n, m in [(9, 4), (4, 9), (8, 3), (3, 8), (4, 4), (1, 2)]:
        a, v = noise(n, dtype), noise(m, dtype, 1)
        assert_like_numpy(lambda xp, a, v: (xp.convolve(a, v, mode), xp.correlate(a, v, mode)), a, v, ulps=4, scale=4)


def test_an_infinite_weight_does_not_meet_the_padding(compiled):
    assert_like_numpy(lambda xp, a, v: xp.convolve(a, v), np.arange(1.0, 40), np.array([1, np.inf, 2]))


@pytest.mark.parametrize("dtype", ["f4", "c16"])
def test_covariance(device, dtype):
    def statistics(xp, a, counts, weights):
        return [
            xp.cov(a), xp.cov(a[0]), xp.cov(a[0], a[1], bias=True), xp.cov(a.T, rowvar=False, ddof=3),
            xp.cov(a, fweights=counts), xp.cov(a, a[0], fweights=counts, aweights=weights), xp.corrcoef(a),
            xp.corrcoef(a[0], a[1]), xp.corrcoef(a[0]),
        ]  # fmt: skip

    assert_like_numpy(statistics, noise((4, 30), dtype), np.arange(30) % 4, abs(noise(30)), ulps=16, scale=1)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda a: a @ a, ValueError, r"matmul: shapes \(2, 3\) and \(2, 3\) are not aligned"),
        (lambda a: a @ 2, ValueError, "a single number is no matrix"),
        (lambda a: ls.ones((2, 2, 2)) @ ls.ones((3, 2, 2)), ValueError, "matmul"),
        (lambda a: ls.tensordot(a, a, (0, 1)), ValueError, "axis 0 has extent 2, and axis 1 has 3"),
        (lambda a: ls.tensordot(a, a, ([0, 0], [0, 1])), ValueError, "named twice"),
        (lambda a: ls.vecdot(a, a[:, :1]), ValueError, "does not broadcast"),
        (lambda a: ls.einsum("ij,jk", a), ValueError, "for 2 operands, but 1"),
        (lambda a: ls.einsum("ii", a), ValueError, "must have extent 2"),
        (lambda a: ls.einsum("i", a), ValueError, "does not fit operand 0"),
        (lambda a: ls.einsum("ij->k", a), ValueError, "must be in an operand"),
        (lambda a: ls.einsum("i1", a), ValueError, "no subscript"),
        (lambda a: ls.convolve(a, a), ValueError, "1-D arrays"),
        (lambda a: ls.convolve(a[0], a[0], "wide"), ValueError, "full, same, valid"),
        (lambda a: ls.cov(a, fweights=[1, -1, 1]).get(), ValueError, "element 1 of fweights is negative"),
    ],
)
def test_errors(call, error, message):
    with pytest.raises(error, match=message):
        call(ls.ones((2, 3)))
