"""Operators, ufuncs and reductions against NumPy."""

import operator

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import lockstep as ls
from support import COMPLEXES, DTYPES, FLOATS, INTEGERS, assert_close, assert_like_numpy, assert_same_bits

ORDERED = [np.dtype(bool), *INTEGERS, *FLOATS]
SHAPES = arrays.array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=4)
NUMBERS = st.booleans() | st.integers(-200, 300) | st.floats(width=32) | st.sampled_from([np.float32(1.5), np.int16(3)])


def assert_same_outcome(function, *inputs):
    """The same bits, or the same type of error."""
    try:
        with np.errstate(all="ignore"):
            function(np, *(np.array(each) for each in inputs))
    except (TypeError, ValueError, OverflowError) as error:
        with pytest.raises(next(k for k in (TypeError, OverflowError, ValueError) if isinstance(error, k))):
            function(ls, *(ls.array(each) for each in inputs))
    else:
        assert_like_numpy(function, *inputs)


@pytest.mark.parametrize(
    "name",
    [
        "add",
        "sub",
        "mul",
        "truediv",
        "floordiv",
        "mod",
        "and_",
        "or_",
        "xor",
        "lshift",
        "rshift",
        "lt",
        "le",
        "eq",
        "ne",
        "gt",
        "ge",
    ],
)
@given(data=st.data())
def test_operators_by_bits(device, name, data):
    shapes = data.draw(arrays.mutually_broadcastable_shapes(num_shapes=2, max_dims=3, min_side=0, max_side=3))
    a, b = (data.draw(arrays.arrays(st.sampled_from(ORDERED), shape)) for shape in shapes.input_shapes)
    number, apply = data.draw(NUMBERS), getattr(operator, name)
    assert_same_outcome(lambda xp, a, b: apply(a, b), a, b)
    assert_same_outcome(lambda xp, a: apply(a, number), a)
    assert_same_outcome(lambda xp, a: apply(number, a), a)
    if update := getattr(operator, "i" + name.rstrip("_"), None):
        assert_same_outcome(lambda xp, a, b: update(a, b), np.broadcast_to(a, shapes.result_shape), b)


@pytest.mark.parametrize(
    "name",
    ["negative", "absolute", "sqrt", "square", "floor", "ceil", "trunc", "rint", "sign", "isnan", "isinf", "signbit"],
)
@given(a=arrays.arrays(st.sampled_from([np.dtype(np.int32), np.dtype(np.uint64), *FLOATS]), SHAPES))
def test_exact_functions_by_bits(device, name, a):
    if name == "signbit":
        a = np.nan_to_num(a)  # the sign of a NaN is not promised
    assert_like_numpy(lambda xp, a: getattr(xp, name)(a), a)


@pytest.mark.parametrize(
    "name",
    [
        "exp",
        "expm1",
        "log",
        "log1p",
        "log2",
        "sin",
        "cos",
        "tan",
        "arcsin",
        "arctan",
        "sinh",
        "tanh",
        "arccosh",
        "cbrt",
    ],
)
@given(a=arrays.arrays(st.sampled_from(FLOATS), 8))
def test_transcendentals_within_a_bound(device, name, a):
    with np.errstate(all="ignore"):
        assert_close(getattr(ls, name)(a), getattr(np, name)(a.astype(np.longdouble)).astype(a.dtype), ulps=3)


@pytest.mark.parametrize("name", ["sum", "prod", "min", "max", "any", "all", "argmin", "argmax", "mean", "var", "std"])
@given(data=st.data(), keepdims=st.booleans())
def test_reductions(device, name, data, keepdims):
    shape = data.draw(arrays.array_shapes(max_dims=3, max_side=4))
    a = data.draw(arrays.arrays(int, shape, elements=st.integers(0, 2))).astype(data.draw(st.sampled_from(ORDERED)))
    one = st.none() | st.integers(-a.ndim, a.ndim - 1)
    axis = data.draw(one if name.startswith("arg") else one | arrays.valid_tuple_axes(a.ndim))
    bound = {"ulps": 16, "scale": 1} if name in ("var", "std") else {}
    assert_like_numpy(lambda xp, a: getattr(a, name)(axis=axis, keepdims=keepdims), a, **bound)


def test_keywords_of_reductions(device):
    def program(xp, a):
        odd, out = a % 2 == 1, xp.zeros(3)
        assert xp.sum(a, axis=0, out=out) is out
        return (
            *(out, a.sum(dtype=xp.int8), a.sum(1, initial=5, where=odd), a.prod(0, float), a.mean(1, xp.float32)),
            *(a.max(0, initial=70, where=odd), a[:0].min(0, initial=4), a.mean(where=odd), a.all(1, where=odd)),
            *(a.var(1, ddof=1), xp.var(a, where=odd, correction=1), a.std(0, keepdims=True)),
        )

    assert_like_numpy(program, np.array([[1, 100, 3], [61, 120, 7]]), ulps=2)


def test_keywords_of_ufuncs(device):
    def program(xp, a):
        wide, kept, single = xp.zeros((2, 4)), xp.full(4, 9.0), xp.zeros(4, xp.float32)
        assert xp.add(a, 1, wide) is wide
        xp.divide(1, a, out=kept, where=a != 0)
        xp.multiply(a, 0.1, out=(single,))
        cut = xp.multiply(a, 1.5, out=xp.zeros(4, int), casting="unsafe")
        return wide, kept, single, cut, xp.add(a, 2, dtype=xp.float32), xp.clip(a, 1, None), a.clip(max=2)

    assert_like_numpy(program, np.arange(4))
    with pytest.raises(TypeError, match="same_kind"):
        ls.add(ls.ones(2), 1, out=ls.zeros(2, int))
    with pytest.raises(TypeError, match="only a lockstep.ndarray"):
        ls.add(ls.ones(2), 1, out=np.zeros(2))


@pytest.mark.parametrize(
    "name", ["add", "multiply", "minimum", "maximum", "subtract", "bitwise_and", "bitwise_xor", "logical_or"]
)
@given(a=arrays.arrays(st.sampled_from(INTEGERS), arrays.array_shapes(min_dims=2, max_dims=3)), axis=st.integers(-2, 1))
def test_methods_of_ufuncs(device, name, a, axis):
    def program(xp, a):
        function = getattr(xp, name)
        return (
            *(function.reduce(a, axis), function.reduce(a, axis, keepdims=True, initial=1)),
            *(function.accumulate(a, axis), function.outer(a[0], a[:, 0])),
        )

    assert_like_numpy(program, a)


@pytest.mark.parametrize("name", ["add", "subtract", "multiply", "minimum", "maximum", "bitwise_or"])
def test_at_counts_repeated_indices(device, name):
    def program(xp, a):
        getattr(xp, name).at(a, ([0, 1, 0, 0], slice(1, None)), xp.asarray([[3], [1], [4], [-2]]))
        return a

    assert_like_numpy(program, np.arange(6).reshape(2, 3))


@pytest.mark.parametrize("dtype", DTYPES)
def test_creation(device, dtype):
    def program(xp):
        model = xp.ones((2, 3), dtype)
        return (
            *(model, xp.zeros((), dtype), xp.full((2, 2), [0, 1], dtype), xp.zeros_like(model, shape=4)),
            *(xp.full_like(model, 1), xp.array([[1, 0]], dtype, ndmin=3), xp.asarray(np.eye(2)[::-1], dtype)),
            *(xp.array([model[0], [0, 1, 0]], dtype), xp.asarray([model[0, 0], model[0, 1]]), model.astype(complex)),
        )

    assert_like_numpy(program)


def test_ranges(device):
    def program(xp):
        return (
            *(xp.arange(5), xp.arange(1, 2, 0.1), xp.arange(9, 0, -2, xp.int8), xp.linspace(0, 1, 7)),
            *(xp.linspace(1, 2, 4, endpoint=False, dtype=xp.float32), xp.linspace(0, 1, 5, retstep=True)[1]),
            *(xp.linspace(xp.asarray([0, 1]), [3, 9], 4, axis=1), xp.linspace(np.float64(0.1), 0.7, 6)),
        )

    assert_like_numpy(program)


@pytest.mark.parametrize("dtype", COMPLEXES)
def test_parts_of_complex_arrays_write_through(device, dtype):
    def program(xp, z):
        z.real *= 2
        z.imag[1:] += 1
        z.real[z.imag > 2] = -1
        part = z.imag
        part -= 0.5
        other = z + 1
        other.imag = 7
        own = (z + z).real
        own.sort()
        return z, part, other, own, z[0].real

    assert_like_numpy(program, np.array([1 + 1j, 2 + 2j, 3 - 1j], dtype))


def test_host_data_follows_the_device_of_the_other_operand():
    with ls.Device("cpu"):
        a = ls.arange(3, device="reference")
        results = (
            a + [1, 2, 3],
            np.ones(3) * a,
            ls.where([True, False, True], a, 0),
            a[[0, 1]],
            ls.array([a, [0, 0, 0]]),
        )
        assert all(each.device == "reference" for each in results)
        with pytest.raises(ValueError, match="one array is on"):
            a + ls.arange(3)
        assert_same_bits(a.to_device("cpu") + ls.arange(3), np.arange(3) * 2)
