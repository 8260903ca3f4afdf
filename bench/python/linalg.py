"""Matmul, factorisations and FFT, compared with CuPy on a GPU and NumPy on a CPU."""

from collections.abc import Callable
from typing import Any

import numpy

import lockstep
from timing import ON_GPU, compare


def case(name: str, shape: tuple[int, ...], dtype: str, work: Callable[[Any, Any], object], target: str = "") -> None:
    """Times `work(xp, a)` on normal numbers."""
    host = numpy.random.default_rng(0).standard_normal(shape).astype(dtype)

    def prepare(xp: Any) -> Callable[[], object]:
        a = xp.asarray(host)
        return lambda: work(xp, a)

    extents = " x ".join(map(str, shape))
    compare(f"{name} {extents} {dtype}", prepare, target, repeats=20 if ON_GPU and target else 3)


def products_and_transforms(matmul_target: str, fft_target: str) -> None:
    case("matmul", (4096, 4096), "float32", lambda xp, a: a @ a, matmul_target)
    case("matmul", (2048, 2048), "float64", lambda xp, a: a @ a)
    case("rfft2", (4096, 4096), "float32", lambda xp, a: xp.fft.rfft2(a), fft_target)
    case("irfft2", (2048, 1025), "complex128", lambda xp, a: xp.fft.irfft2(a))
    case("fftn", (128, 128, 128), "complex128", lambda xp, a: xp.fft.fftn(a))
    for shape in [(1024,), (1 << 22,), (1_000_003,), (4000, 1000), (100_000, 16)]:
        case("fft", shape, "complex128", lambda xp, a: xp.fft.fft(a))
    case("rfft", (3**13,), "float64", lambda xp, a: xp.fft.rfft(a))


products_and_transforms(*(("0.95x", "0.95x") if ON_GPU else ("0.91x", "1x")))
case("matrix times vector", (4096, 4096), "float64", lambda xp, a: a @ a[0])
case("matmul", (1_000_000, 3, 3), "float64", lambda xp, a: a @ a)
case("matmul", (10_000, 16, 16), "float32", lambda xp, a: a @ a)
case("matmul", (512, 512), "int64", lambda xp, a: a @ a)
case("einsum ij,ij->i", (4_000_000, 3), "float64", lambda xp, a: xp.einsum("ij,ij->i", a, a))
case("convolve with 31", (4_000_000,), "float64", lambda xp, a: xp.convolve(a, a[:31]))
case("solve", (2048, 2048), "float64", lambda xp, a: xp.linalg.solve(a, a[0]))
case("inv", (100_000, 3, 3), "float64", lambda xp, a: xp.linalg.inv(a))
case("eigh", (512, 512), "float64", lambda xp, a: xp.linalg.eigh(a))
case("svd", (512, 512), "float64", lambda xp, a: xp.linalg.svd(a))

print("In strict mode:")
lockstep.set_math_mode("strict")
if ON_GPU:
    products_and_transforms("0.5x", "0.25x")
else:  # the FFT is the same as above
    case("matmul", (4096, 4096), "float32", lambda xp, a: a @ a)
