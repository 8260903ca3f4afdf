"""The ndarray as a Python object: attributes, text, pickles, files and NumPy's protocols."""

import copy
import inspect
import io
import math
import pickle

import numpy as np
import pytest

import lockstep as ls
from support import assert_like_numpy, assert_same_bits


def test_attributes(device):
    host = np.arange(24, dtype=np.int16).reshape(2, 3, 4)
    for view in (lambda a: a, lambda a: a.T, lambda a: a[:, ::-2], lambda a: a.mT, lambda a: a.copy("F")):
        ours, theirs = view(ls.asarray(host)), view(host)
        for name in ("shape", "ndim", "size", "dtype", "itemsize", "nbytes", "strides"):
            assert getattr(ours, name) == getattr(theirs, name)
        for name in ("C_CONTIGUOUS", "F_CONTIGUOUS", "WRITEABLE"):
            assert ours.flags[name] == theirs.flags[name]
        assert ours.tolist() == theirs.tolist() and ours.tobytes() == theirs.tobytes() and len(ours) == len(theirs)
        assert ours.item(5) == theirs.item(5) and ours.item(1, 1, 1) == theirs.item(1, 1, 1)


@pytest.mark.filterwarnings("ignore:Setting the shape")
def test_methods(device):
    def program(xp, a):
        flat = a.copy()
        flat.shape = (6,)
        flat[::-1].sort()
        return (
            *(flat, a.reshape(3, 2, order="F"), a.reshape((-1,)), a.transpose(1, 0), a.ravel("F"), a.T.ravel("K")),
            *(a.T.flatten(), a.swapaxes(0, 1), a[None].squeeze(), a.cumsum(1), a.argsort(), a.nonzero(), a.trace()),
            *(a.diagonal(), a.round(1), a.conj(), a.compress([False, True], 0), a @ a.T, a.dot(a.T), list(a)),
            *(list(reversed(a)), np.bool_(4 in a), np.bool_(9 in a)),
        )

    assert_like_numpy(program, np.array([[3.0, 0, 4], [1, 5, 2]]))


def test_copies_are_made_only_where_asked_for(device):
    a = ls.arange(6).reshape(2, 3)
    assert ls.asarray(a) is a and ls.asarray(a, int, "C") is a and a.astype(int, copy=False) is a
    for duplicate in (ls.array(a), a.copy(), a.astype(int), copy.copy(a), copy.deepcopy(a), +a, a.flatten()):
        duplicate[...] = -1
    assert a.sum() == 15
    with pytest.raises(ValueError, match="needs a copy"):
        ls.asarray(a, float, copy=False)
    with pytest.raises(ValueError, match="cannot be viewed"):
        ls.reshape(a.T, (6,), copy=False)


def test_host_memory_is_copied_before_the_call_returns(device):
    host = np.ones(100_000)
    a = ls.asarray(host)
    host[:] = 2
    back = a.get()
    a += 5
    assert back.sum() == 100_000 and a.sum() == 600_000


@pytest.mark.parametrize("shape", [(), (0, 2), (5,), (2, 3), (2000,), (3, 700), (40, 40, 7)])
@pytest.mark.parametrize("dtype", "?ifdD")
def test_prints_as_numpy_does(device, shape, dtype):
    host = np.asarray((np.arange(np.prod(shape)).reshape(shape) / 7).astype(dtype))
    a = ls.eval(ls.asarray(host))
    ls.reset_stats()
    assert (repr(a), str(a), f"{a}") == (repr(host), str(host), f"{host}")
    assert ls.stats().bytes_to_host <= 3 * 343 * host.itemsize
    with ls.printoptions(precision=2, edgeitems=1, threshold=4):
        assert repr(a) == repr(host)


def test_scalars_act_as_numbers(device):
    a = ls.arange(5)
    assert f"{a.mean():.2f} {a.max():03d}" == "2.00 004"
    assert "abcde"[a.argmax()] == "e" and list(range(a[2])) == [0, 1] and round(a.std()) == 1
    assert complex(a[1] * 1j) == 1j and int(a.mean()) == 2 and ls.zeros(a[3]).shape == (3,)


def test_pickles_and_files(device):
    a = ls.arange(6.0).reshape(2, 3).T
    assert_same_bits(pickle.loads(pickle.dumps([a, a.sum()])), [a, a.sum()])
    assert pickle.loads(pickle.dumps(ls.sin)) is ls.sin and pickle.loads(pickle.dumps(device)) == device
    for write, read in [
        (ls.save, ls.load),
        (ls.savetxt, ls.loadtxt),
        (lambda file, a: ls.savez(file, name=a), lambda file: ls.load(file)["name"]),
    ]:
        file = io.BytesIO()
        write(file, a)
        file.seek(0)
        loaded = read(file)
        assert isinstance(loaded, ls.ndarray)
        assert_same_bits(loaded, a)


def test_numpys_functions_stay_on_the_device(device):
    a = ls.arange(4.0)
    ls.reset_stats()
    results = np.sqrt(a), np.ones(4) + a, np.add.reduce(a), np.concatenate([a, a]), np.mean(a), np.linalg.norm(a)
    np.multiply(a, 2, out=a)
    assert all(isinstance(each, ls.ndarray) for each in results) and ls.stats().bytes_to_host == 0
    assert_same_bits(np.asarray(a), np.arange(4.0) * 2)
    with pytest.raises(TypeError, match="no implementation found for 'numpy.busday_count'|busday_count"):
        np.busday_count(a, a)


def test_every_function_has_a_signature_and_a_docstring():
    assert str(inspect.signature(ls.tril)) == "(m, k=0)" and pickle.loads(pickle.dumps(ls.tril)) is ls.tril
    for name, value in vars(ls).items():
        if callable(value) and not name.startswith("_") and not isinstance(value, type):
            assert value.__doc__, name
            if not isinstance(value, ls.ufunc) and value.__module__.startswith("lockstep"):
                inspect.signature(value, follow_wrapped=False)


def test_none_equals_no_element(device):
    a = ls.asarray([[0, 1], [2, 3]], ls.uint8)
    for name in ("equal", "not_equal"):
        for operands in ((a, None), (None, a), (a / 0, None), (None, None)):
            want = getattr(np, name)(*(each if each is None else each.get() for each in operands))
            assert_same_bits([getattr(ls, name)(*operands), getattr(np, name)(*operands)], [want, want])
    out = ls.zeros((2, 2), bool)
    assert ls.not_equal(a, None, out=out, where=a > 1).tolist() == [[False, False], [True, True]]
    with pytest.raises(TypeError, match="not None"):
        ls.less(a, None)


def test_assertions(device):
    ls.testing.assert_allclose(ls.ones(2) + 1e-9, [1, 1])
    with pytest.raises(AssertionError):
        ls.testing.assert_array_equal(ls.ones(2), ls.zeros(2))


def test_array_api_namespace(device):
    info = ls.__array_namespace_info__()
    assert ls.ones(1).__array_namespace__() is ls and info.default_device() == device and device in info.devices()
    assert len(info.dtypes()) == 13 and ls.result_type(ls.ones(1, ls.float32), 1.0, ls.int8) == ls.float32
    assert ls.ones((1,) * info.capabilities()["max dimensions"]).sum() == 1


@pytest.mark.parametrize("read", [ls.loadtxt, ls.genfromtxt])
def test_a_table_from_a_spreadsheet_keeps_its_first_number(read, tmp_path):
    (tmp_path / "table.csv").write_bytes(b"\xef\xbb\xbf1.5,2\r\n3,4\r\n")
    assert read(tmp_path / "table.csv", delimiter=",").tolist() == [[1.5, 2], [3, 4]]


def test_scalars_behave_as_numbers(device):
    n = ls.arange(3).max()
    assert ([0] * n, n * (1,), math.trunc(n / 3), (n / 2).is_integer()) == ([0, 0], (1, 1), 0, True)
    for kept in (n.copy(), n.T, n.transpose(), n.squeeze(), n.astype(float, order="C")):
        later = kept
        later += 1
        assert kept == 2


@pytest.mark.filterwarnings("ignore:Setting the shape")
def test_a_contiguous_copy_of_a_part_leaves_the_array_alone(device):
    def program(xp, z):
        copies = xp.ascontiguousarray(z.real), xp.asarray(z.imag, order="C"), z.real.ravel()
        for each in copies:
            each[0] = -1
        part = z.imag
        part.shape = (2, 2)
        part[1] += 10
        return *copies, part, z, z.flat == 0

    assert_like_numpy(program, np.arange(4) * (1 + 2j))


def test_a_numpy_array_is_updated_in_place(device):
    host = same = np.arange(4.0)
    host += ls.ones(4)
    host /= ls.ones(2).sum()
    np.negative(ls.ones(4), out=host, where=[True, False, False, False], order="C")
    assert host is same and host.tolist() == [-1, 1, 1.5, 2]


def test_the_base_of_a_view_is_the_array_itself():
    a = ls.ones((2, 3), complex)
    assert all(view.base is a for view in (a[1:][0], a.T, a.reshape(-1), a.imag, ls.flip(a), a.ravel()[::2]))
    row = a[0]
    a.shape = (6,)
    assert a.base is None and row.base is a
    del a
    assert row.base is row.base and row.base.size == 6
