"""The fixtures that all Python tests share."""

import contextlib
import os

import hypothesis
import pytest

import lockstep

hypothesis.settings.register_profile(
    "lockstep",
    max_examples=int(os.environ.get("LOCKSTEP_TEST_EXAMPLES", "50")),
    deadline=None,
    database=None,
    derandomize="LOCKSTEP_TEST_EXAMPLES" not in os.environ,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("lockstep")
# For `make test-long`.
hypothesis.settings.register_profile("long", hypothesis.settings(), max_examples=2 * hypothesis.settings().max_examples)
pytest.register_assert_rewrite("support")

GPU = os.environ.get("LOCKSTEP_TEST_GPU") or "cuda"

# PoCL takes ten times as long over a kernel as the other compilers, and otherwise compiles each twice.
OPENCL = ["opencl"] if os.environ.get("LOCKSTEP_TEST_OPENCL") == "all" else []
os.environ.setdefault("POCL_WORK_GROUP_SPECIALIZATION", "0")
# JAX would take most of the GPU's memory from the tests that run beside it.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


def _available(name):
    try:
        return lockstep.Device(name)
    except lockstep.DeviceError as reason:
        if os.environ.get("LOCKSTEP_TEST_REQUIRE_GPU") and name == GPU:
            raise
        pytest.skip(str(reason))


@contextlib.contextmanager
def _as_default(name):
    """For every thread that the test starts, which `with device:` is not."""
    chosen, before = _available(name), lockstep.default_device()
    lockstep.set_default_device(chosen)
    yield chosen
    lockstep.set_default_device(before)


@pytest.fixture(params=["reference", "cpu", GPU, *OPENCL])
def device(request):
    """Runs the test with each device as the default one. The CPU interprets small work, as it does for users."""
    with _as_default(request.param) as chosen:
        yield chosen


@pytest.fixture(params=["cpu", GPU, *OPENCL])
def compiled(request):
    """Runs the test on each device that generates code, and has the CPU compile even the smallest work."""
    before = lockstep.get_always_compile()
    with _as_default(request.param) as chosen:
        lockstep.set_always_compile(True)
        yield chosen
    lockstep.set_always_compile(before)


@pytest.fixture(params=["cpu", GPU, "opencl"])
def with_routines(request):
    """Runs the test with the host's routines and with the GPUs', which OpenCL has even where there is no GPU."""
    with _as_default(request.param) as chosen:
        yield chosen


@pytest.fixture(params=["cpu", "cuda"])
def launching(request):
    """Runs the test on each device that kernels are written for."""
    with _as_default(request.param) as chosen:
        yield chosen


@pytest.fixture(params=["reproducible", "strict"])
def mode(request):
    """Runs the test with the libraries' matmul and FFT, and with our fixed-order ones."""
    before = lockstep.get_math_mode()
    lockstep.set_math_mode(request.param)
    yield request.param
    lockstep.set_math_mode(before)


@pytest.fixture
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", os.path.dirname(os.path.dirname(lockstep.__file__)))
    monkeypatch.chdir(tmp_path)
