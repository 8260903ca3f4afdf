"""lockstep.random: fit to SciPy's distributions, the same bits everywhere, loops, errors and saved states."""

import copy
import hashlib
import itertools
import json
import pickle
from collections import Counter

import numpy as np
import pytest
from scipy import special, stats

import lockstep as ls
from lockstep.random import default_rng
from support import INTEGERS, assert_like_reference, assert_same_bits

SIZE = 20_000
UNLIKELY = 1e-5  # the seeds are fixed, and there are a few hundred tests of fit

# For each method: SciPy's distribution, and parameters that take each path.
CONTINUOUS = {
    "uniform": (lambda a, b: stats.uniform(a, b - a), [(-3, 5), (1e300, 1.5e300)]),
    "normal": (stats.norm, [(2, 3)]),
    "exponential": (lambda scale: stats.expon(0, scale), [(2.5,), (1e-200,)]),
    "standard_exponential": (stats.expon, [()]),
    "standard_cauchy": (stats.cauchy, [()]),
    "standard_gamma": (stats.gamma, [(0.3,), (4,)]),
    "gamma": (lambda k, scale: stats.gamma(k, 0, scale), [(0.02, 1), (0.999, 2), (1, 3), (7.5, 0.1), (1e5, 1)]),
    "standard_t": (stats.t, [(0.1,), (3,), (1e12,)]),
    "beta": (stats.beta, [(0.5, 0.5), (2, 5), (0.02, 3), (1e6, 2e6), (1, 1e15)]),
    "chisquare": (stats.chi2, [(0.5,), (30,)]),
    "f": (stats.f, [(3, 7), (0.2, 0.3), (1e6, 1e6)]),
    "noncentral_chisquare": (stats.ncx2, [(0.5, 2), (3, 0), (4, 1e4)]),
    "noncentral_f": (stats.ncf, [(3, 9, 2), (0.7, 4, 60)]),
    "gumbel": (stats.gumbel_r, [(1, 2)]),
    "laplace": (stats.laplace, [(1, 2)]),
    "logistic": (stats.logistic, [(1, 2)]),
    "lognormal": (lambda mean, sigma: stats.lognorm(sigma, 0, np.exp(mean)), [(1, 0.5), (0, 50)]),
    "pareto": (stats.lomax, [(0.1,), (1e15,)]),
    "power": (stats.powerlaw, [(0.05,), (1e6,)]),
    "rayleigh": (lambda scale: stats.rayleigh(0, scale), [(2,)]),
    "triangular": (lambda a, b, c: stats.triang((b - a) / (c - a), a, c - a), [(-1, 0, 3), (0, 0, 1), (0, 1, 1)]),
    "vonmises": (lambda mu, kappa: stats.vonmises(kappa, mu), [(0, 1e-12), (0, 0.7), (1, 40), (0, 1e18)]),
    "wald": (lambda mean, scale: stats.invgauss(mean / scale, 0, scale), [(1, 2), (1e9, 1e-3), (1, 1e4)]),
    "weibull": (stats.weibull_min, [(0.05,), (1e4,)]),
}
DISCRETE = {
    "poisson": (stats.poisson, [(1e-3,), (1.5,), (9.99,), (10,), (33.3,), (1e6,)]),
    "binomial": (
        stats.binom,
        [(1, 0.5), (19, 0.5), (20, 0.5), (1000, 0.01), (50, 0.93), (10**9, 0.3), (10**12, 3e-12)],
    ),
    "negative_binomial": (stats.nbinom, [(3, 0.4), (0.1, 0.01), (1e6, 0.5)]),
    "geometric": (stats.geom, [(0.9,), (0.2,), (1e-12,)]),
    "hypergeometric": (
        lambda good, bad, taken: stats.hypergeom(good + bad, good, taken),
        [(1, 1, 1), (7, 5, 3), (5, 7, 10), (30, 3, 31), (2, 10**6, 10**4), (3000, 2000, 2500)],
    ),
    "logseries": (stats.logser, [(0.1,), (0.99,)]),
    "zipf": (stats.zipf, [(8,), (2,)]),
}
FAMILIES = CONTINUOUS | DISCRETE
CASES = [(name, parameters) for name, (_, each) in FAMILIES.items() for parameters in each]


def fit_of_counts(counts, chances):
    chances = np.asarray(chances, float)
    assert not np.any(np.asarray(counts)[chances == 0])
    counts, chances = np.asarray(counts)[chances > 0], chances[chances > 0]
    return stats.chisquare(counts, chances / chances.sum() * counts.sum()).pvalue


def fit_of_integers(sample, cdf):
    """Chi-square, over cells that end at quantiles of the sample."""
    ends = np.unique(np.quantile(sample, np.linspace(0.002, 0.998, 60), method="lower"))
    ends = ends[ends < sample.max()] if len(ends) > 1 else ends
    counts = np.bincount(np.searchsorted(ends, sample), minlength=len(ends) + 1)
    return fit_of_counts(counts, np.diff([0, *cdf(ends), 1]))


def assert_fits(sample, name, parameters):
    expected = FAMILIES[name][0](*parameters)
    low, high = expected.support()
    assert sample.dtype == (np.int64 if name in DISCRETE else np.float64)
    assert low <= sample.min() and sample.max() <= high
    fit = fit_of_integers(sample, expected.cdf) if name in DISCRETE else stats.kstest(sample, expected.cdf).pvalue
    assert fit > UNLIKELY


# Fit. The devices agree by bits, so one of them is enough.


@pytest.fixture
def reference():
    with ls.Device("reference"):
        yield


@pytest.mark.parametrize(("name", "parameters"), CASES, ids=str)
def test_fit(reference, name, parameters):
    assert_fits(getattr(default_rng(1), name)(*parameters, size=SIZE).get(), name, parameters)


@pytest.mark.parametrize(
    ("name", "parameters", "mean", "variance"),
    [
        ("poisson", (1e15,), 10**15, 1e15),
        ("poisson", (9e18,), 9 * 10**18, 9e18),
        ("binomial", (2**62, 0.75), 3 * 2**60, 3 * 2.0**58),
        ("hypergeometric", (2**50, 2**50, 2**50), 2**49, 2.0**47),
        ("standard_gamma", (1e20,), 1e20, 1e20),
    ],
)
def test_huge_parameters_give_the_normal_limit(reference, name, parameters, mean, variance):
    sample = getattr(default_rng(2), name)(*parameters, size=SIZE).get()
    assert stats.kstest((sample - mean) / np.sqrt(variance), stats.norm.cdf).pvalue > UNLIKELY


def test_long_tails_and_tiny_shapes(reference):
    rng = default_rng(3)
    assert fit_of_integers(rng.binomial(2**62, 20 / 2**62, SIZE).get(), stats.poisson(20).cdf) > UNLIKELY
    tail = lambda k: special.zeta(1.05, k + 1.0)
    cdf = lambda k: (tail(0) - tail(k)) / (tail(0) - tail(2.0**63))
    assert fit_of_integers(rng.zipf(1.05, SIZE).get(), cdf) > UNLIKELY
    # Both gamma numbers underflow, but their ratio must not be NaN.
    sample = rng.beta(1e-8, 3e-8, SIZE).get()
    assert fit_of_counts([np.sum(sample < 0.5), np.sum(sample >= 0.5)], [3, 1]) > UNLIKELY
    assert np.all((sample >= 0) & (sample <= 1))
    corners = rng.dirichlet([1e-8, 0, 3e-8], SIZE).get()
    np.testing.assert_allclose(corners.sum(axis=1), 1)
    assert fit_of_counts(np.bincount(corners.argmax(axis=1)), [1, 0, 3]) > UNLIKELY


@pytest.mark.parametrize(
    ("name", "parameters", "only"),
    [
        ("poisson", (0,), 0),
        ("binomial", (0, 0.3), 0),
        ("binomial", (7, 0), 0),
        ("binomial", (2**62 + 1, 1), 2**62 + 1),
        ("negative_binomial", (3, 1), 0),
        ("geometric", (1,), 1),
        ("hypergeometric", (0, 0, 0), 0),
        ("hypergeometric", (4, 0, 3), 3),
        ("hypergeometric", (4, 5, 9), 4),
        ("logseries", (0,), 1),
        ("zipf", (np.inf,), 1),
        ("gamma", (0, 1), 0),
        ("weibull", (0,), 0),
        ("normal", (3, 0), 3),
        ("uniform", (3, 3), 3),
    ],
)
def test_degenerate_parameters(reference, name, parameters, only):
    for given in (parameters, [ls.asarray(each) for each in parameters]):
        assert getattr(default_rng(1), name)(*given, size=50).tolist() == [only] * 50


def test_single_precision(reference):
    rng = default_rng(4)
    for name, parameters in [("uniform", (2, 3)), ("normal", (1, 2)), ("exponential", (2,)), ("gamma", (2, 3))]:
        sample = getattr(rng, name)(*parameters, SIZE, np.float32).get()
        assert sample.dtype == np.float32
        assert_fits(sample.astype(float), name, parameters)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_uniform_never_reaches_high(device, dtype):
    step = float(np.finfo(dtype).eps)
    for high in (1 + 2 * step, ls.full(1000, 1 + 2 * step)):
        assert set(default_rng(1).uniform(1, high, 1000, dtype).tolist()) == {1, 1 + step}


# Parameters


@pytest.mark.parametrize("name", [name for name in FAMILIES if FAMILIES[name][1][0]])
def test_numbers_lists_and_arrays_give_the_same_bits(reference, name):
    rows = FAMILIES[name][1]
    columns = [[[value] for value in column] for column in zip(*rows, strict=True)]
    draw = lambda *parameters: getattr(default_rng(5), name)(*parameters, size=(len(rows), 40))
    mixed = draw(*map(ls.asarray, columns))
    assert_same_bits(draw(*columns), mixed)
    for k, parameters in enumerate(rows):
        assert_same_bits(mixed[k], draw(*parameters)[k])


def test_shapes_follow_the_parameters(device):
    rng = default_rng(1)
    assert rng.gamma(2.0).shape == rng.integers(5).shape == rng.choice(5).shape == ()
    assert rng.normal(np.zeros((2, 1)), ls.ones(3)).shape == (2, 3)
    assert rng.poisson([1, 2], (0, 2)).shape == (0, 2)
    assert rng.multinomial([3, 4], [0.5, 0.25, 0.25]).shape == (2, 3)
    with pytest.raises(ValueError, match=r"shape \(2, 3\) does not broadcast to the size \(3,\)"):
        rng.exponential(np.ones((2, 3)), 3)
    out = ls.zeros((2, 3), np.float32)
    assert default_rng(1).random(out=out, dtype=np.float32) is out
    assert_same_bits(out, default_rng(1).random((2, 3), np.float32))


BAD = [
    ("normal", (0, -1), "scale must not be negative"),
    ("gamma", (np.nan, 1), "shape must be finite"),
    ("beta", (1, 0), "b must be finite and positive"),
    ("poisson", (1e19,), "lam must lie in"),
    ("poisson", (np.nan,), "lam must lie in"),
    ("binomial", (-1, 0.5), "n must be a count"),
    ("binomial", (100, 1.5), r"p must lie in \[0, 1\]"),
    ("negative_binomial", (1e10, 1e-10), "fit int64"),
    ("hypergeometric", (3, 4, 8), "nsample must not exceed"),
    ("triangular", (0, 2, 1), "in this order"),
    ("zipf", (1,), "a must be above 1"),
    ("integers", (3, 3), "nothing to draw|a number from low"),
]


@pytest.mark.parametrize("device", ["reference", "cuda"], indirect=True)  # `test_other_errors` has the CPU
@pytest.mark.parametrize(("name", "parameters", "message"), BAD)
def test_bad_parameters(device, name, parameters, message):
    rng = default_rng(1)
    for on_host in (parameters, [[each, each] for each in parameters]):
        with pytest.raises(ValueError, match=message):
            getattr(rng, name)(*on_host)
    assert rng.bit_generator.state["draws"] == 0
    doubled = 2 * getattr(rng, name)(*(ls.asarray([each]) for each in parameters), size=3)
    with pytest.raises(ValueError, match=message):
        doubled.get()


def test_other_errors(device):
    rng = default_rng(1)
    for error, message, call in [
        (TypeError, "float32 or float64", lambda: rng.gamma(1, dtype=int)),
        (TypeError, "draws integers", lambda: rng.poisson(1, dtype=float)),
        (TypeError, "complex", lambda: rng.normal(1j)),
        (OverflowError, "not finite", lambda: rng.uniform(-1e308, 1e308)),
        (ValueError, "got -2 at element 1", lambda: rng.exponential([1, -2])),
        (ValueError, "see element 1", lambda: rng.exponential(ls.asarray([1, -2]))[0].get()),
        (ValueError, "out of bounds for uint8", lambda: rng.integers(257, dtype=np.uint8)),
        (ValueError, "out of bounds for uint8", lambda: rng.integers([-1], 5, dtype=np.uint8)),
        (ValueError, "out of bounds", lambda: rng.integers(-(2**63) - 1, 0)),
        (ValueError, "out of bounds", lambda: rng.integers(2**64 + 1, dtype=np.uint64)),
        (ValueError, "sum to 1", lambda: rng.choice(2, p=[0.5, 0.6])),
        (ValueError, "sum to 1", lambda: rng.choice(ls.ones(2), 5, p=ls.ones(2)).get()),
        (ValueError, "one probability for each", lambda: rng.choice(3, p=[0.5, 0.5])),
        (ValueError, "entries above 0", lambda: rng.choice(3, 2, False, [1, 0, 0])),
        (ValueError, "4 of 3", lambda: rng.choice(3, 4, replace=False)),
        (ValueError, "among 0", lambda: rng.choice([])),
        (ValueError, "at most 1", lambda: rng.multinomial(3, [0.7, 0.7, 0])),
        (ValueError, "semidefinite", lambda: rng.multivariate_normal([0, 0], [[1, 2], [2, 1]], check_valid="raise")),
        (ValueError, "negative", lambda: default_rng(-1)),
        (TypeError, "integer", lambda: default_rng(1.5)),
    ]:
        with pytest.raises(error, match=message):
            call()
    with pytest.warns(RuntimeWarning, match="symmetric"):
        rng.multivariate_normal([0, 0], ls.asarray([[1, 0], [0.5, 1]]))


# Integers, choices and vectors


@pytest.mark.parametrize("dtype", [np.dtype(bool), *INTEGERS], ids=str)
def test_integers_cover_each_type(reference, dtype):
    low, high = (0, 1) if dtype.kind == "b" else (int(np.iinfo(dtype).min), int(np.iinfo(dtype).max))
    sample = default_rng(6).integers(low, high + 1, SIZE, dtype).get()
    assert sample.dtype == dtype
    assert_same_bits(default_rng(6).integers(low, high, SIZE, dtype, endpoint=True), sample)
    assert_same_bits(default_rng(6).integers(ls.asarray(low, dtype), high + 1, SIZE, dtype), sample)
    assert_same_bits(default_rng(6).integers([low], np.array([high], dtype), SIZE, dtype, True), sample)
    cells = min(high - low + 1, 256)
    places = [(int(each) - low) * cells // (high - low + 1) for each in sample]
    assert fit_of_counts(np.bincount(places, minlength=cells), np.ones(cells)) > UNLIKELY
    if dtype.kind != "b":
        assert set(default_rng(6).integers(high - 2, high, 99, dtype, True).tolist()) == {high - 2, high - 1, high}


def test_integers_have_no_bias(reference):
    """For 3 * 2^62 values, a remainder would favour the first third, and a bare product each third one."""
    sample = default_rng(7).integers(3 << 62, size=SIZE, dtype=np.uint64).get()
    for cells in (sample >> 62, sample % 3):
        assert fit_of_counts(np.bincount(cells.astype(int)), np.ones(3)) > UNLIKELY


def test_choice(reference):
    rng, p = default_rng(8), np.array([0, 0.5, 0.1, 0, 0.4, 0])
    assert fit_of_counts(np.bincount(rng.choice(6, SIZE, p=p).get(), minlength=6), p) > UNLIKELY
    assert fit_of_counts(np.bincount(rng.choice(ls.arange(7), SIZE).get()), np.ones(7)) > UNLIKELY
    pairs = list(itertools.permutations(np.flatnonzero(p), 2))
    seen = Counter(tuple(rng.choice(6, 2, False, p).tolist()) for _ in range(1000))
    assert set(seen) == set(pairs)
    assert fit_of_counts([seen[each] for each in pairs], [p[i] * p[j] / (1 - p[i]) for i, j in pairs]) > UNLIKELY
    for population in (2000, 32_000, 10**15):
        chosen = rng.choice(population, (2, 1000), replace=False).get().ravel()
        assert len(set(chosen)) == 2000
        assert stats.kstest(chosen[:300], stats.uniform(0, population).cdf).pvalue > UNLIKELY
    table = np.arange(24).reshape(2, 4, 3)
    columns = rng.choice(table, (5, 6), axis=1).get()
    assert_same_bits(columns, table[:, columns[0, :, :, 0] // 3])


def test_permutations(reference):
    rng, table = default_rng(9), np.arange(40).reshape(4, 10)
    orders = Counter(map(tuple, rng.permuted(np.tile(np.arange(4), (5000, 1)), axis=1).tolist()))
    assert fit_of_counts([orders[each] for each in itertools.permutations(range(4))], np.ones(24)) > UNLIKELY
    order = default_rng(9).permutation(10).get()
    assert sorted(order) == list(range(10)) != list(order)
    assert_same_bits(default_rng(9).permutation(table, axis=1), table[:, order])
    whole = ls.asarray(table)
    default_rng(9).shuffle(whole[1:], axis=-1)
    assert_same_bits(whole, np.vstack([table[:1], table[1:, order]]))
    mixed = rng.permuted(table).get()
    assert sorted(mixed.ravel()) == list(range(40)) and sorted(mixed[0]) != list(range(10))
    assert fit_of_counts(np.bincount(np.frombuffer(rng.bytes(SIZE), np.uint8)), np.ones(256)) > UNLIKELY


def test_vectors(reference):
    rng, alpha, p = default_rng(10), np.array([0.3, 2, 5]), np.array([0.1, 0, 0.45, 0.05, 0.4])
    shares = rng.dirichlet(alpha, SIZE).get()
    for k, each in enumerate(alpha):
        assert_fits(shares[:, k], "beta", (each, alpha.sum() - each))
    counts = rng.multinomial(100, p, SIZE).get()
    assert np.all(counts.sum(axis=1) == 100) and not counts[:, 1].any()
    for cells in ([0], [2], [3], [4], [0, 4]):
        assert_fits(counts[:, cells].sum(axis=1), "binomial", (100, p[cells].sum()))

    scales = np.array([1e-9, 1, 1e9, 0])
    root = np.array([[1, 0], [0.6, 0.8], [-2, 1], [0, 0]])
    points = rng.multivariate_normal([0, 5, 0, 7], root @ root.T * np.outer(scales, scales), SIZE, "raise").get()
    assert np.all(points[:, 3] == 7)
    plain = (points[:, :3] - [0, 5, 0]) / scales[:3]
    for direction in ([1, 0, 0], [1, -1, 0], [1, 2, 3]):
        assert_fits(plain @ direction, "normal", (0, np.linalg.norm(direction @ root[:3])))
    np.testing.assert_allclose(plain @ [2.75, -1.25, 1], 0, atol=1e-12)


# Devices and loops


def test_each_device_gives_the_same_bits(compiled):
    def program():
        rng, some = default_rng(11), ls.asarray([[0.4], [30.0]])
        size = (2, 301)
        return [
            rng.poisson(some, size),
            rng.binomial(100, some / 31, size),
            rng.beta(some, 0.5, size),
            rng.hypergeometric(30, 20, 9, size),
            rng.vonmises(1, 2, size) + rng.zipf(1.5, size) + rng.exponential(2, size, np.float32),
            rng.integers(-5, 100, size, np.int8),
            rng.choice(5, size, p=[0.1, 0.2, 0.3, 0.4, 0]),
            rng.multivariate_normal([1, 2], [[2, 1], [1, 2]], 50),
        ]

    assert_like_reference(program)


LOOPED = {name: each[-1] for name, (_, each) in FAMILIES.items()} | {"integers": (3, 10), "choice": (7,)}


@pytest.mark.parametrize("name", LOOPED)
def test_draws_in_loops(reference, name):
    def draw(rng, size=50):
        return getattr(rng, name)(*LOOPED[name], size=size).astype(float)

    plain, explicit = default_rng(12), default_rng(12)
    steps = [draw(plain) for _ in range(3)]
    total = ls.repeat(3, lambda x: x + draw(explicit), ls.zeros(50))
    assert_same_bits([total, draw(explicit)], [steps[0] + steps[1] + steps[2], draw(plain)])

    rng = default_rng(12)
    body = lambda iteration, _, last: (iteration + 1, last, draw(rng, None))
    _, first, second = ls.while_loop(lambda iteration, *_: iteration < 2, body, (ls.zeros(50), 0.0, 0.0))
    assert_same_bits(first, steps[0])
    assert not np.array_equal(first.get(), second.get())
    assert rng.bit_generator.state["draws"] == 1


def test_rejection_inside_loops_is_independent_and_compiles(compiled):
    def program():
        rng = default_rng(13)
        # Generations of a branching process, with the parameter from the loop's state.
        step = lambda k, n: (k + 1, rng.poisson(n * 1.0) + rng.choice(2, p=[1, 0]))
        _, population = ls.while_loop(lambda k, n: k < 3, step, (0, ls.full(4000, 11)))
        inner = lambda x: ls.while_loop(lambda j, y: j < 2, lambda j, y: (j + 1, y + rng.gamma(0.5)), (0, x))[1]
        _, nested = ls.while_loop(lambda i, x: i < 3, lambda i, x: (i + 1, inner(x)), (0, ls.zeros(4000)))
        walk = ls.zeros(4000)
        for _ in range(40):
            walk = walk + rng.gamma(1.5, size=4000)
        return population, nested, walk

    assert_like_reference(program)
    population, nested, walk = (each.get() for each in program())
    assert abs(population.mean() - 11) < 0.4 and abs(population.var() - 33) < 4
    assert_fits(nested, "gamma", (3, 1))
    assert_fits(walk, "gamma", (60, 1))


def test_streams_do_not_repeat_past_32_bits(compiled):
    """Only the slices are computed."""
    size = 2**32 + 64
    first, second = (default_rng(1).random(size)[part] + 0 for part in (slice(64), slice(2**32, None)))
    assert_same_bits(first, default_rng(1).random(64))
    assert not np.any(first.get() == second.get())


# Seeds and states


def test_seeds(reference):
    first = lambda seed: float(default_rng(seed).random())
    seeds = [None, None, 0, 1, 2**64 - 1, 2**64, [1, 2], [2, 1], [1, 2, 0], np.random.SeedSequence(1)]
    assert len({first(seed) for seed in seeds}) == len(seeds)
    assert first(np.int32(1)) == first(ls.random.Philox4x3210(1)) == first(1)
    assert first(np.array([1, 2])) == first([1, 2])
    parent = default_rng(1)
    assert len({float(each.random()) for each in [*parent.spawn(2), *parent.spawn(2), parent]}) == 5


def test_old_interface(device):
    rng = default_rng(3)
    ls.random.seed(3)
    assert_same_bits(ls.random.rand(2, 3), rng.random((2, 3)))
    assert_same_bits(ls.random.randn(4, dtype=np.float32), rng.standard_normal(4, np.float32))
    saved = ls.random.get_state()
    assert_same_bits(ls.random.randint(1e6, size=5), rng.integers(10**6, size=5))
    assert_same_bits(ls.random.random_integers(6, size=9), rng.integers(1, 7, 9))
    ls.random.set_state(saved)
    before, own = ls.random.get_random_state(), ls.random.RandomState(8)
    ls.random.set_random_state(own)
    assert_same_bits(ls.random.normal(1, 2, 3), default_rng(8).normal(1, 2, 3))
    ls.random.set_random_state(before)
    assert (own.get_state()["draws"], ls.random.get_state()) == (1, saved)


def test_a_state_goes_on_where_it_was_saved(device):
    rng, old = default_rng(), ls.random.RandomState()
    rng.gamma(2, size=5), old.rand(3)
    restored = default_rng(0)
    restored.bit_generator.state = json.loads(json.dumps(rng.bit_generator.state))
    for original, twins in [(rng, [restored]), (old, [])]:
        twins += [pickle.loads(pickle.dumps(original)), copy.deepcopy(original)]
        following = original.poisson(20, 9)
        for each in twins:
            assert_same_bits(each.poisson(20, 9), following)
    state = rng.bit_generator.state
    for bad, message in [
        (state | {"version": 2}, "version 2"),
        (state | {"seed": -1}, "seed"),
        (state | {"draws": 2**64}, "draws"),
        (json.dumps(state)[:-1], "draws"),
        (np.random.Philox(1).state, "another library"),
    ]:
        with pytest.raises(ValueError, match=message):
            rng.bit_generator.state = bad
    assert rng.bit_generator.state == state


# What the first release saved, and what followed. These must never be edited.
SAVED = '{"bit_generator": "Philox4x32-10", "version": 1, "seed": 12345678901234567890, "draws": 7}'
PICKLED = (
    b"\x80\x04\x95\x88\x00\x00\x00\x00\x00\x00\x00\x8c\x0flockstep.random\x94\x8c\tGenerator\x94\x93\x94h\x00\x8c\x0cB"
    b"itGenerator\x94\x93\x94)\x81\x94}\x94(\x8c\rbit_generator\x94\x8c\rPhilox4x32"
    b"-10\x94\x8c\x07version\x94K\x01\x8c\x04seed\x94\x8a\t\xd2\n\x1f\xeb\x8c\xa9T\xab\x00\x8c\x05draws\x94K\x07ub\x85\x94"
    b"R\x94."
)
FOLLOWING = [
    [0.7720832183058556, 0.6053732794731645],
    [-1.5889724496360609, -0.8904914598173762],
    [872, 60],
    [2.1116754843133485, 0.07059430822303994],
    [0.0013971495549191613, 0.5970464105996861],
    [4, 288],
    [3, 631],
    [1, 4, 2, 3, 0],
]


def test_states_of_the_first_release(device):
    restored = default_rng()
    restored.bit_generator.state = SAVED
    for rng in (restored, pickle.loads(PICKLED)):
        drawn = [rng.random(2), rng.standard_normal(2), rng.integers(1000, size=2), rng.exponential(1, 2)]
        drawn += [rng.gamma(0.5, 1, 2), rng.poisson([3, 300]), rng.binomial([9, 900], 0.7), rng.permutation(5)]
        assert [each.tolist() for each in drawn] == FOLLOWING
    assert default_rng([1, 2]).spawn(1)[0].bit_generator.state["seed"] == 11583722582756352064


def test_every_distribution_keeps_its_numbers(reference):
    rng, digest = default_rng(14), hashlib.sha256()
    drawn = [getattr(rng, name)(*parameters, size=20) for name, parameters in CASES]
    drawn += [
        rng.dirichlet([0.5, 2], 9),
        rng.multinomial(99, [0.2, 0.3, 0.5], 9),
        rng.multivariate_normal([0, 1], [[1, 1], [1, 3]], 9),
    ]
    drawn += [rng.choice(n, 3, replace, p) for n, p in [(99, None), (4, [0.25] * 4)] for replace in (True, False)]
    for each in drawn:
        digest.update(each.get().tobytes())
    assert digest.hexdigest()[:16] == "2ad16fce5d3ef1c1"


def test_an_assigned_bit_generator_takes_over():
    rng = ls.random.default_rng(1)
    rng.bit_generator = bits = ls.random.Philox4x3210(2)
    assert_same_bits(rng.random(3), ls.random.default_rng(2).random(3))
    assert bits.state["draws"] == 1
    with pytest.raises(TypeError, match="BitGenerator"):
        rng.bit_generator = np.random.PCG64(2)


@pytest.mark.parametrize(
    ("make", "name"), [(ls.random.default_rng, "state"), (ls.random.RandomState, "state"), (ls.random.XORWOW, "seed")]
)
def test_an_assignment_that_would_change_nothing_is_refused(make, name):
    with pytest.raises(AttributeError, match=name):
        setattr(make(1), name, ls.random.BitGenerator(2).state)


def test_the_old_interface_warns_of_an_invalid_covariance():
    with pytest.warns(RuntimeWarning, match="positive"):
        ls.random.RandomState(1).multivariate_normal([0, 0], [[1, 2], [2, 1]])
