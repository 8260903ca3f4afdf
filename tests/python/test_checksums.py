"""Checksums of results whose bits users rely on, so that any change to them is deliberate.

The inputs are made with integer arithmetic alone, so they depend on neither the C library nor NumPy's version.
"""

import math
import zlib

import numpy as np
import pytest

import lockstep as ls
from support import COMPLEXES, FLOATS, only_strict

INEXACT = FLOATS + COMPLEXES

# The CRC-32 of each result for float32, float64, complex64 and complex128. A dash means that the type is not taken.
TABLE = """
abs             f85fe07a  913c33a5  0bfb0fbf  7cd521c0
sign            aeedc9dc  dfd388e7  1a638c6f  378ea554
sqrt            a14f609d  34ed03c9  74b3081a  6adfaf24
reciprocal      2e610401  f148b439  ffcccd9a  e5ee9a1e
exp             896a29ae  3b2d9856  400ca332  3d9d384c
exp2            e3902b7a  2647396f  596b539a  b6bc73aa
expm1           6c971e53  d5d2a6b5  d7288cf8  76b8f3ae
log             4ac02729  6ec4fb3e  b71b54e4  ed0b1586
log2            778b180e  7b8be559  04cb91a3  0e5398e0
log10           09799e5e  f695dcd2  99770356  eef78cb9
log1p           1d4256f4  9f2cf6af  98992032  54b932c5
sinc            eb0ad38a  56ca8f55  1b7b88ab  99068c73
sin             fbddee99  25b07cab  4b7fcad1  d60286d4
cos             6c6a2ce8  44e89336  31874c8a  d473a07d
tan             d2271ce4  caa48dcc  250bdbac  730aaef5
asin            993a8994  c3cdafa7  500c904e  16f8cdef
acos            4e80d7cd  a4ab2f3e  4aa053f8  549fd638
atan            abe5fac1  2934529a  d45254f9  639cc4c4
sinh            5b19b171  70fcd4ea  5a9ccb8d  a7fae7f1
cosh            9228b048  6bc159e1  7e2872d3  427cf315
tanh            a0d02359  e5667ace  84f49163  4baa0b30
asinh           0e9f4bc9  619afa5a  c87f1c8e  efdaa487
acosh           25b4f570  c912812b  6a69d38a  38c1a884
atanh           0e55a7cc  76c44bbe  3eb677a0  e19c1e60
cbrt            686e63ec  7d532563  -         -
erf             697c9f37  4c461602  -         -
erfc            8cbff69b  aa5b37bc  -         -
i0              21ea859c  f3e85d0b  -         -
degrees         89d908ba  83fd6ef5  -         -
radians         d7f63f3b  01f35af8  -         -
multiply        dbd603da  77908e18  48604a31  8c4bbaa2
divide          6a39caab  fa7184e9  2b97302b  a56c30a7
pow             fcd49e5a  d7eb1a73  54e21dcf  97134244
atan2           800de5bd  b8fa62c9  -         -
hypot           1c48ecb7  87fb6f03  -         -
logaddexp       49a1d350  95105c0a  -         -
logaddexp2      26258214  88a43570  -         -
fmod            808e77bb  36401e68  -         -
remainder       589e65d9  15642c10  -         -
floor_divide    07af91a6  75d02361  -         -
sum             e1107ec5  46fec7d2  adbaf720  b5157ef9
mean            a9906e02  fcc33213  34481869  dc246e20
var             f73f4dba  463399fd  61b00645  ae0509dd
std             cd67b553  a0c12d00  70ec43f3  39648d9e
cumsum          5156e17d  ade29bde  6b9d03cf  b244c78b
prod            0b471ffb  2ccef3a3  1fccaae7  7b617836
cumprod         203d0847  b9c26c5e  35350f7d  69dabd21
prod.scaled     0b337c40  a9e48516  3a2d6331  f41f1dc9
cumprod.scaled  727c11a6  c9209e10  9e59797f  5346bf42
add.at          3e169fea  e0b60e51  72f1615c  091afd70
matmul          14479fb6  04ca8e97  fd69a4d1  95bf421a
matmul.stack    6df04f4b  1aa580af  19499309  8fe44089
vecdot          7855d601  5ad22db4  18aa052a  0c27378b
fft2            af28de8b  4adffe76  c779d7fd  0e12dee1
fft.64          9c2aa698  8c77da43  ad794914  4922abc7
fft.16384       3a767657  15659aff  e5ac0d3f  e0aa4833
fft.360         ff64f747  6466f4e8  6c6b73d1  acf63dde
fft.105         3d280dd9  67c54cca  d1c6dc5c  ae83b689
fft.671         d3933e53  e1978eea  ce5229ab  36285ac9
fft.1009        73897df1  04022c9f  c86ab22e  06faa07b
"""
PINNED = {name: dict(zip(INEXACT, row, strict=True)) for name, *row in map(str.split, TABLE.strip().splitlines())}


def random_words(count, seed):
    """SplitMix64."""
    x = (np.arange(1, count + 1, dtype=np.uint64) + np.uint64(seed << 32)) * np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ x >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ x >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return x ^ x >> np.uint64(31)


def paired(re, im):
    return np.stack([re, im], -1).view(np.result_type(re, np.complex64))[..., 0]


def floats(shape, dtype, seed, exponents=range(-8, 8)):
    """Random signs and fractions. An exponent just below the normal ones gives subnormals."""
    limits = np.finfo(dtype)
    if dtype.kind == "c":
        return paired(*(floats(shape, limits.dtype, seed + part, exponents) for part in (0, 1000)))
    count, word = math.prod(shape), np.dtype(f"u{dtype.itemsize}").type
    lowest = exponents.start + limits.maxexp - 1
    biased = (random_words(count, seed + 2000) % np.uint64(len(exponents))).astype(word) + word(lowest)
    exponent_field = word(2**limits.nexp - 1 << limits.nmant)
    bits = random_words(count, seed).astype(word) & ~exponent_field | biased << word(limits.nmant)
    return bits.view(dtype).reshape(shape)


def arguments(dtype):
    """Two arrays of moderate numbers, of numbers of any size, and of every pair of special values."""
    limits = np.finfo(dtype)
    sizes = [0, limits.smallest_subnormal, limits.smallest_normal, 0.5, 1, 2, 3, math.pi, limits.max, math.inf]
    special = np.array([*sizes, *(-float(each) for each in sizes), math.nan], limits.dtype)
    first, second = np.repeat(special, len(special)), np.tile(special, len(special))
    if dtype.kind == "c":
        first, second = paired(first, second), np.roll(paired(second, first), 50)
    any_exponent = range(1 - limits.maxexp, limits.maxexp)
    return [
        np.concatenate([floats((4000,), dtype, seed), floats((1000,), dtype, seed + 1, any_exponent), specials])
        for seed, specials in [(1, first), (3, second)]
    ]


def math_functions(dtype):
    x, y = map(ls.asarray, arguments(dtype))
    unary = "abs sign sqrt reciprocal exp exp2 expm1 log log2 log10 log1p sinc"
    unary += " sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh"
    binary = "multiply divide pow"
    if dtype in FLOATS:
        unary += " cbrt erf erfc i0 degrees radians"
        binary += " atan2 hypot logaddexp logaddexp2 fmod remainder floor_divide"
    results = {name: getattr(ls, name)(x) for name in unary.split()}
    return results | {name: getattr(ls, name)(x, y) for name in binary.split()}


def reductions(dtype):
    """Of a long vector, and along both axes of a table."""
    terms = floats((71, 1013), dtype, 5)
    near_one = 1 + floats(terms.shape, dtype, 6, range(-14, -8))
    # The running product stays in the range, but the products of some neighbours overflow or underflow.
    reach = np.finfo(dtype).maxexp * 5 // 8
    powers = np.array([math.ldexp(1, reach * each) for each in (-1, 0, 1, 1, 0, 0, -1, -1, 0, 0, 1, 0)], dtype)
    extreme = near_one.ravel()[:12_000] * np.tile(powers, 1000)

    def along_each_axis(function, table):
        return [function(ls.asarray(table), axis) for axis in (None, 0, 1)]

    cells, places = ls.array(terms[0, :100]), ls.asarray(random_words(terms.size, 7) % np.uint64(100)).astype(int)
    ls.add.at(cells, places, ls.asarray(terms).ravel())
    return {
        **{name: along_each_axis(getattr(ls, name), terms) for name in ["sum", "mean", "var", "std", "cumsum"]},
        **{name: along_each_axis(getattr(ls, name), near_one) for name in ["prod", "cumprod"]},
        "prod.scaled": ls.prod(ls.asarray(extreme)),
        "cumprod.scaled": ls.cumprod(ls.asarray(extreme)),
        "add.at": cells,
    }


def products_and_transforms(dtype):
    def array(*shape):
        return ls.asarray(floats(shape, dtype, sum(shape)))

    forward, inverse = (ls.fft.rfft, ls.fft.irfft) if dtype in FLOATS else (ls.fft.fft, ls.fft.ifft)
    results = {
        "matmul": array(70, 300) @ array(300, 45),
        "matmul.stack": array(50, 3, 3) @ array(50, 3, 2),
        "vecdot": ls.vecdot(array(3, 1000), array(1000)),
        "fft2": ls.fft.fft2(array(12, 20)),
    }
    # Powers of two, small primes, an odd length, larger primes, and a prime that needs Bluestein's convolution.
    for length in [64, 16384, 360, 105, 11 * 61, 1009]:
        spectrum = forward(array(2, length))
        results[f"fft.{length}"] = [spectrum, inverse(spectrum, length)]
    return results


def checksum(result):
    """Of an array or a list of them. The sign and payload of a NaN do not count."""
    arrays = result if isinstance(result, list) else [result]
    parts = [each.get().ravel().view(np.finfo(each.dtype).dtype) for each in arrays]
    canonical = [np.where(np.isnan(each), each.dtype.type(math.nan), each) for each in parts]
    return f"{zlib.crc32(b''.join(each.tobytes() for each in canonical)):08x}"


def assert_pinned(results, dtype):
    found = {name: checksum(result) for name, result in results.items()}
    changes = [
        f"{name}: {PINNED[name][dtype]} is now {now}" for name, now in found.items() if now != PINNED[name][dtype]
    ]
    assert not changes, (
        f"The bits of {dtype} results have changed ({'; '.join(changes)}). If that is deliberate and the same on every "
        "device, update the table in this file and record the change in CHANGELOG.md."
    )


@pytest.mark.parametrize("dtype", INEXACT, ids=str)
@pytest.mark.parametrize("results_for", [math_functions, reductions])
def test_array_operations(device, results_for, dtype):
    assert_pinned(results_for(dtype), dtype)


@pytest.mark.parametrize("dtype", INEXACT, ids=str)
@pytest.mark.parametrize("results_for", [math_functions, reductions])
def test_compiled_array_operations(compiled, results_for, dtype):
    assert_pinned(results_for(dtype), dtype)


@only_strict
@pytest.mark.parametrize("dtype", INEXACT, ids=str)
def test_strict_products_and_transforms(device, mode, dtype):
    assert_pinned(products_and_transforms(dtype), dtype)
