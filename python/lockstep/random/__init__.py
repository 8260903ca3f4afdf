"""Random arrays that are the same on every device. The names are NumPy's and CuPy's; the numbers are not."""

from typing import TYPE_CHECKING as _TYPE_CHECKING

from .. import _core
from .._support.missing import missing_attribute as _missing_attribute
from ._generators import XORWOW, BitGenerator, Generator, MRG32k3a, Philox4x3210, RandomState, default_rng

__all__ = [
    "XORWOW",
    "BitGenerator",
    "Generator",
    "MRG32k3a",
    "Philox4x3210",
    "RandomState",
    "beta",
    "binomial",
    "bytes",
    "chisquare",
    "choice",
    "default_rng",
    "dirichlet",
    "exponential",
    "f",
    "gamma",
    "geometric",
    "get_random_state",
    "get_state",
    "gumbel",
    "hypergeometric",
    "laplace",
    "logistic",
    "lognormal",
    "logseries",
    "multinomial",
    "multivariate_normal",
    "negative_binomial",
    "noncentral_chisquare",
    "noncentral_f",
    "normal",
    "pareto",
    "permutation",
    "poisson",
    "power",
    "rand",
    "randint",
    "randn",
    "random",
    "random_integers",
    "random_sample",
    "ranf",
    "rayleigh",
    "reset_states",
    "sample",
    "seed",
    "set_random_state",
    "set_state",
    "shuffle",
    "standard_cauchy",
    "standard_exponential",
    "standard_gamma",
    "standard_normal",
    "standard_t",
    "triangular",
    "uniform",
    "vonmises",
    "wald",
    "weibull",
    "zipf",
]  # fmt: skip

# The functions of the old interface are this object's methods. It starts on the stream that C++ code shares.
_shared = RandomState(0)
_shared._stream = _core._RandomStream.shared()


def get_random_state() -> RandomState:
    """A `RandomState` on the stream that this module's functions draw from. All devices share it."""
    current = RandomState(0)
    current._stream = _shared._stream
    return current


def set_random_state(rs: RandomState) -> None:
    """Has this module's functions draw from the stream of `rs`."""
    if not isinstance(rs, RandomState):
        raise TypeError(f"lockstep.random.set_random_state: it takes a lockstep.random.RandomState, not {type(rs)}")
    _shared._stream = rs._stream


def reset_states() -> None:
    """Gives this module's functions a new stream, seeded by the operating system."""
    set_random_state(RandomState())


beta = _shared.beta
binomial = _shared.binomial
bytes = _shared.bytes
chisquare = _shared.chisquare
choice = _shared.choice
dirichlet = _shared.dirichlet
exponential = _shared.exponential
f = _shared.f
gamma = _shared.gamma
geometric = _shared.geometric
get_state = _shared.get_state
gumbel = _shared.gumbel
hypergeometric = _shared.hypergeometric
laplace = _shared.laplace
logistic = _shared.logistic
lognormal = _shared.lognormal
logseries = _shared.logseries
multinomial = _shared.multinomial
multivariate_normal = _shared.multivariate_normal
negative_binomial = _shared.negative_binomial
noncentral_chisquare = _shared.noncentral_chisquare
noncentral_f = _shared.noncentral_f
normal = _shared.normal
pareto = _shared.pareto
permutation = _shared.permutation
poisson = _shared.poisson
power = _shared.power
rand = _shared.rand
randint = _shared.randint
randn = _shared.randn
random = _shared.random
random_integers = _shared.random_integers
random_sample = _shared.random_sample
rayleigh = _shared.rayleigh
seed = _shared.seed
set_state = _shared.set_state
shuffle = _shared.shuffle
standard_cauchy = _shared.standard_cauchy
standard_exponential = _shared.standard_exponential
standard_gamma = _shared.standard_gamma
standard_normal = _shared.standard_normal
standard_t = _shared.standard_t
triangular = _shared.triangular
uniform = _shared.uniform
vonmises = _shared.vonmises
wald = _shared.wald
weibull = _shared.weibull
zipf = _shared.zipf
ranf = sample = random_sample

if not _TYPE_CHECKING:
    __getattr__ = _missing_attribute(__name__)
