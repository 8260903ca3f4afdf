"""Factorisations and what is built on them. Factors that are not unique are checked by what they must satisfy."""

import numpy as np
import pytest

import lockstep as ls
from support import COMPLEXES, FLOATS, assert_close, assert_like_numpy, assert_same_bits, noise, only_strict

each_type = pytest.mark.parametrize("dtype", FLOATS + COMPLEXES)
# A GPU has other functions for stacks of small matrices.
SQUARES = [(1, 1), (37, 37), (2, 3, 4, 4), (2, 35, 35), (0, 3, 3), (2, 0, 0)]
RECTANGLES = [(37, 20), (20, 37), (2, 3, 5, 3), (3, 3, 5), (2, 35, 33), (1, 4), (0, 3), (3, 0), (0, 3, 2)]


def adjoint(a):
    return a.conj().swapaxes(-1, -2)


def regular(shape, dtype):
    return (noise(shape, dtype) / np.sqrt(shape[-1] + 1.0) + 4 * np.eye(shape[-1])[::-1]).astype(dtype)


def on_host(arrays):
    return [each.get() for each in arrays]


def assert_orthonormal(columns):
    gram = adjoint(columns) @ columns
    assert_close(gram, np.broadcast_to(np.eye(gram.shape[-1], dtype=gram.dtype), gram.shape), 64, scale=1)


@each_type
def test_solve_inv_and_det(device, dtype):
    def solved(xp, a, b, vector):
        solve = xp.linalg.solve
        return solve(a, b), solve(a, vector), xp.linalg.inv(a), xp.linalg.det(a), *xp.linalg.slogdet(a)

    for shape in SQUARES:
        sides = noise((*shape[:-1], 3), dtype, 1), noise(shape[-1], dtype, 2)
        assert_like_numpy(solved, regular(shape, dtype), *sides, ulps=128, scale=1)


def test_solve_broadcasts_and_promotes(device):
    for a, b in [((4, 4), (3, 4, 2)), ((2, 1, 4, 4), (3, 4, 2)), ((3, 4, 4), (4, 0))]:
        assert_like_numpy(lambda xp, a, b: xp.linalg.solve(a, b), regular(a, "f4"), noise(b, "i1"), ulps=16, scale=100)


def test_a_stack_of_very_many_matrices(device):
    a = regular((70_000, 2, 2), "f8")
    assert_like_numpy(
        lambda xp, a: (xp.linalg.inv(a), xp.linalg.cholesky(a @ a.transpose(0, 2, 1))), a, ulps=256, scale=1
    )


def test_the_operand_is_kept(device):
    a = regular((5, 5), "f8")
    kept = ls.asarray(a).T.copy()
    results = [function(kept.T) for function in (ls.linalg.inv, ls.linalg.svdvals, ls.linalg.eigvalsh)]
    assert on_host(results)
    assert_same_bits(kept.T, a)


def test_determinants_at_the_edges(device):
    for a in [np.ones((3, 3)), np.ones((13, 13)), np.diag([1e200, 1e200, 1e-200, -1e-200]), np.array([[1, 2], [3, 4]])]:
        assert_like_numpy(lambda xp, a: (xp.linalg.det(a), *xp.linalg.slogdet(a)), a, ulps=4096, scale=1)


@each_type
def test_cholesky_and_eigh_read_one_triangle(device, dtype):
    for shape in SQUARES:
        root = regular(shape, dtype)
        a = root @ adjoint(root)
        for upper, part in [(False, np.tril(a)), (True, np.triu(a))]:
            assert_close(ls.linalg.cholesky(part, upper=upper), np.linalg.cholesky(a, upper=upper), 32, scale=4)
            values, vectors = on_host(ls.linalg.eigh(part, "LU"[upper]))
            assert_close([values, ls.linalg.eigvalsh(part, "LU"[upper])], 2 * [np.linalg.eigvalsh(a)], 64, scale=30)
            assert_close(vectors * values[..., None, :], a @ vectors, 64, scale=30)
            assert_orthonormal(vectors)


@each_type
def test_qr(device, dtype):
    for shape in RECTANGLES:
        a = noise(shape, dtype)
        for mode in ("reduced", "complete"):
            q, r = on_host(ls.linalg.qr(a, mode))
            assert_close(abs(r), abs(np.linalg.qr(a, mode).R), 256, scale=6)
            assert_close(q @ r, a, 32, scale=6)
            assert_orthonormal(q)
        assert_same_bits(ls.linalg.qr(a, "r"), ls.linalg.qr(a).R)
    assert_like_numpy(lambda xp, a: xp.linalg.qr(a, "raw"), noise((5, 3), dtype), ulps=32, scale=3)


@each_type
def test_svd(device, dtype):
    for a in [*(noise(shape, dtype) for shape in RECTANGLES), np.ones((2, 4, 3), dtype), np.zeros((2, 3, 3), dtype)]:
        for full in (False, True):
            u, s, vh = on_host(ls.linalg.svd(a, full))
            want, k = np.linalg.svd(a, full), min(a.shape[-2:])
            assert (u.shape, vh.shape) == (want.U.shape, want.Vh.shape)
            assert_close([s, ls.linalg.svdvals(a)], [want.S, want.S], 32, scale=12)
            assert_close(u[..., :k] * s[..., None, :] @ vh[..., :k, :], a, 32, scale=12)
            assert_orthonormal(u)
            assert_orthonormal(adjoint(vh))


@each_type
def test_eig(device, dtype):
    for shape in SQUARES:
        a = noise(shape, dtype)
        values, vectors = on_host(ls.linalg.eig(a))
        assert_close(vectors * values[..., None, :], a.astype(values.dtype) @ vectors, 64, scale=8)
        assert_close(np.linalg.norm(vectors, axis=-2), np.ones_like(values.real), 16)
        for found in (values, ls.linalg.eigvals(a).get()):
            assert_close(np.sort(abs(found)), np.sort(abs(np.linalg.eigvals(a))), 256, scale=8)


@pytest.mark.parametrize("dtype", ["f4", "c16"])
def test_least_squares_and_rank(device, dtype):
    def fitted(xp, a, b):
        la = xp.linalg
        return *la.lstsq(a, b, 1e-4), *la.lstsq(a, b[:, 0], 1e-4), la.pinv(a, rtol=1e-4), la.matrix_rank(a, tol=1e-3)

    deficient = noise((9, 2), dtype) @ noise((2, 4), dtype, 1)
    for a in [noise((9, 4), dtype), noise((4, 9), dtype), deficient]:
        assert_like_numpy(fitted, a, noise((len(a), 2), dtype, 2), ulps=64, scale=1)
    stack = np.stack([deficient, noise((9, 4), dtype), 0 * deficient])
    assert_like_numpy(lambda xp, a: (xp.linalg.matrix_rank(a), xp.linalg.pinv(a, rtol=None)), stack, ulps=64, scale=1)
    assert_like_numpy(lambda xp, a, rtol: xp.linalg.matrix_rank(a, rtol=rtol), stack, np.array([0.99, 1e-3, 0]))


@pytest.mark.parametrize("dtype", ["f4", "c16", "i2"])
def test_norms(device, dtype):
    def norms(xp, a):
        la = xp.linalg
        found = [la.norm(a), la.norm(a, keepdims=True), la.norm(a[:0]), la.vector_norm(a, axis=(0, 2), ord=1)]
        found += [la.norm(a, p, 1) for p in (None, 0, 1, 2, 3, -1.5, np.inf, -np.inf)]
        for p in ("fro", "nuc", 1, -1, 2, -2, np.inf, -np.inf):
            found += [la.norm(a, p, (2, 0), True), la.matrix_norm(a, ord=p)]
        return found

    assert_like_numpy(norms, noise((3, 4, 6), dtype), ulps=64)


def test_cond_powers_and_tensors(device):
    def results(xp, a, ones):
        la, tensor = xp.linalg, a.reshape(2, 3, 6)
        return [
            *(la.cond(a, p) for p in (None, -2, 1, "fro", -np.inf)), la.cond(ones, 1), la.matrix_power(a, -3),
            la.tensorinv(tensor), la.tensorsolve(tensor, ones[:2]), la.tensorsolve(a.reshape(6, 2, 3), ones[:2], (0,)),
        ]  # fmt: skip

    assert_like_numpy(results, regular((6, 6), "f8"), np.ones((3, 3)), ulps=32, scale=1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda a: ls.linalg.inv(a), r"linalg.inv: Singular matrix \(matrix 1 of the stack\)"),
        (lambda a: ls.linalg.solve(a, a[0, 0]), "linalg.solve: Singular matrix"),
        (lambda a: ls.linalg.cholesky(a), "not positive definite"),
        (lambda a: ls.linalg.svdvals(a / 0), "SVD did not converge"),
        (lambda a: ls.linalg.eigvals(a / 0), "infs or NaNs"),
    ],
)
def test_a_bad_matrix_raises_at_each_read(device, call, message):
    a = ls.asarray(np.stack([np.eye(3), np.ones((3, 3))]))
    result = call(a) + 1
    for _ in range(2):
        with pytest.raises(np.linalg.LinAlgError, match=message):
            result.get()
    assert ls.linalg.det(a).tolist() == [1, 0]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda a: ls.linalg.inv(a), ls.linalg.LinAlgError, r"shape \(2, 3\) must be square"),
        (lambda a: ls.linalg.qr(a[0]), ls.linalg.LinAlgError, "at least two-dimensional"),
        (lambda a: ls.linalg.solve(a[:, :2], a[0]), ValueError, "right sides with 2 rows"),
        (lambda a: ls.linalg.lstsq(a, a[0]), ls.linalg.LinAlgError, "Incompatible dimensions"),
        (lambda a: ls.linalg.norm(a, 3), ValueError, "Invalid norm order 3 for matrices"),
        (lambda a: ls.linalg.norm(a[0], "fro"), ValueError, "for vectors"),
        (lambda a: ls.linalg.norm(a, 1, (0, 2)), np.exceptions.AxisError, "no axis 2"),
        (lambda a: ls.linalg.qr(a, "thin"), ValueError, "reduced, complete, r, raw"),
        (lambda a: ls.linalg.eigh(a, "X"), ValueError, "UPLO"),
    ],
)
def test_errors(call, error, message):
    with pytest.raises(error, match=message):
        call(ls.ones((2, 3)))


@only_strict
def test_strict_mode_refuses_factorisations(device, mode):
    a = ls.asarray(np.eye(3))
    for function in (ls.linalg.inv, ls.linalg.det, ls.linalg.qr, ls.linalg.svd, ls.linalg.eigh, ls.linalg.cholesky):
        with pytest.raises(ValueError, match=f"linalg.{function.__name__}: strict mode .* round differently"):
            function(a)
    assert ls.linalg.norm(a, 1) == 1
