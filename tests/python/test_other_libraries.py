"""Lockstep's arrays in other libraries' hands, and theirs in NumPy's functions together with ours."""

import io
import os
import subprocess
import sys

import numpy as np
import pytest

import lockstep as ls
from support import assert_same_bits, noise

pytestmark = pytest.mark.usefixtures("device")


class Foreign:
    def __array_ufunc__(self, *arguments, **keywords):
        return "theirs"

    __array_function__ = __array_ufunc__


def test_numpy_asks_a_type_that_we_do_not_know():
    x, theirs = ls.ones(2), Foreign()
    results = np.add(x, theirs), np.sin(x, out=theirs), np.sin(x, out=x, where=theirs), np.concatenate([x, theirs])
    assert results == ("theirs",) * 4


def test_a_mask_survives_numpy():
    x, masked = ls.ones(2), np.ma.array([1.0, -9999.0], mask=[False, True])
    assert np.multiply(x, masked).tolist() == np.multiply(masked, x).tolist() == [1, None]
    for lossy in (
        lambda: np.add(x, masked, out=x),
        lambda: np.add.at(x, [0, 1], masked),
        lambda: np.dot(x, masked),
        lambda: np.copyto(x, masked),
    ):
        with pytest.raises(TypeError, match="NotImplemented|no implementation"):
            lossy()
    assert x.tolist() == [1, 1]


def test_a_subclass_survives_numpy():
    class Tagged(np.ndarray):
        pass

    out = np.zeros(2).view(Tagged)
    assert type(np.add(ls.ones(2), out)) is Tagged
    assert np.add(ls.ones(2), 2, out=out) is out and out.tolist() == [3, 3]


def test_astropy_keeps_its_units():
    units = pytest.importorskip("astropy.units")
    x = ls.ones(2)
    assert ((3 * units.m) * x).unit == np.multiply(x, 3 * units.m).unit == units.m
    assert np.add(x, np.ones(2) * units.km / units.m).to_value(units.one).tolist() == [1001, 1001]
    with pytest.raises(units.UnitsError):
        np.add(x, 3 * units.m)


def test_pint_keeps_its_units():
    metres = pytest.importorskip("pint").UnitRegistry().Quantity(np.array([1.0, 2.0]), "m")
    product = np.multiply(ls.full(2, 3.0), metres)
    assert (product.units, product.magnitude.tolist()) == (metres.units, [3, 6])


def test_pandas():
    pandas = pytest.importorskip("pandas")
    matrix, series = noise((4, 2)), pandas.Series([1.0, 2.0], index=["a", "b"])
    assert pandas.DataFrame(ls.asarray(matrix)).equals(pandas.DataFrame(matrix))
    assert pandas.Series(ls.asarray(matrix[0])).equals(pandas.Series(matrix[0]))
    assert np.add(ls.ones(2), series).equals(series + 1)


@pytest.mark.parametrize(
    "use",
    [
        lambda a, m: ls.pad(a, 1, constant_values=m),
        lambda a, m: ls.pad(a, [m]),
        lambda a, m: ls.split(a, m),
        lambda a, m: ls.take(a, m),
        lambda a, m: ls.take(a, [m, m]),
        lambda a, m: ls.delete(a, m),
        lambda a, m: ls.add.at(a, [0, 1], m),
        lambda a, m: ls.vectorize(lambda x: x)(m),
        lambda a, m: ls.vectorize(lambda x: m, signature="()->(n)")(a),
    ],
)
def test_no_argument_loses_its_mask_on_the_host(use):
    with pytest.raises(TypeError, match="(?i)mask"):
        use(ls.arange(4), np.ma.array([1, 2], mask=[False, True]))


def test_numpy_arrays_as_outputs(tmp_path):
    mapped, plain = np.memmap(tmp_path / "mapped", float, "w+", shape=2), np.zeros(2)
    results = np.divmod(ls.asarray([7.0, 9.0]), 4, out=(mapped, plain))
    assert results[0] is mapped and results[1] is plain
    assert_same_bits(np.add(mapped, ls.asarray(plain)), np.array([4.0, 3.0]))


@pytest.mark.parametrize(
    "call",
    [
        "boxplot(matrix)",
        "violinplot(matrix)",
        "hist(matrix)",
        "hist(y, range=(y.min(), y.max()), weights=x)",
        "bar(x, y, yerr=y / 4)",
        "barh(x, y, left=y[0])",
        "plot(x, matrix)",
        "scatter(x, y, c=y)",
        "errorbar(x, y, y / 4)",
        "stackplot(x, matrix.T)",
        "imshow(matrix)",
        "contour(matrix)",
    ],
)
def test_matplotlib_draws_the_same_picture(call):
    figures = pytest.importorskip("matplotlib.figure")

    def picture(xp):
        figure, pixels = figures.Figure(figsize=(2, 2), dpi=50), io.BytesIO()
        data = {"x": xp.arange(8.0), "y": xp.asarray(abs(noise(8))), "matrix": xp.asarray(noise((8, 3)))}
        axes = figure.add_axes((0, 0, 1, 1))
        axes.set_axis_off()
        eval(f"axes.{call}", {"axes": axes, **data})
        figure.savefig(pixels, format="raw")
        return pixels.getvalue()

    assert picture(ls) == picture(np)


SCIPY = """
import numpy as np, pytest, lockstep as ls
from scipy import ndimage, stats

x, y = np.random.default_rng(0).random((2, 12))
for test in (stats.pearsonr, stats.spearmanr, stats.ttest_ind, stats.f_oneway):
    got, want = test(ls.asarray(x), ls.asarray(y)), test(x, y)
    np.testing.assert_allclose([float(each) for each in got], [float(each) for each in want], rtol=1e-12)
with pytest.warns(stats.ConstantInputWarning):
    assert np.isnan(float(stats.pearsonr(ls.ones(12), ls.asarray(y)).statistic))

image = ls.asarray(x)
np.testing.assert_array_equal(np.asarray(ndimage.uniform_filter(image, output=np.float64)), ndimage.uniform_filter(x))
for writes in (
    lambda out: ndimage.uniform_filter1d(image, 3, output=out),
    lambda out: ndimage.gaussian_filter(image, 1, 0, out),
    lambda out: ndimage.binary_erosion(image > 0.5, output=out),
    lambda out: ndimage.label(image > 0.5, output=out),
    lambda out: ndimage.distance_transform_edt(image > 0.5, distances=out),
):
    with pytest.raises(TypeError, match="cannot write to the Lockstep array"):
        writes(ls.zeros(12))
"""


@pytest.mark.parametrize("array_api", [False, True])
def test_scipy(device, array_api):
    pytest.importorskip("scipy")
    if str(device) == "reference":
        pytest.skip("one device without a GPU is enough for a new process")
    environment = {name: value for name, value in os.environ.items() if name != "SCIPY_ARRAY_API"}
    environment |= {"LOCKSTEP_DEVICE": str(device)} | ({"SCIPY_ARRAY_API": "1"} if array_api else {})
    subprocess.run([sys.executable, "-c", SCIPY], env=environment, timeout=300, check=True)
