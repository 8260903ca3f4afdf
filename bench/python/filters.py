"""Filters of a float32 image, compared with cupyx.scipy.ndimage or scipy.ndimage."""

import importlib
from collections.abc import Callable
from typing import Any

import numpy

import lockstep
from timing import ON_GPU, compare

SIDE = 4096 if ON_GPU else 1024
IMAGE = numpy.random.default_rng(1).random((SIDE, SIDE), numpy.float32)
PEER_FILTERS = importlib.import_module("cupyx.scipy.ndimage" if ON_GPU else "scipy.ndimage")
WORK: dict[str, Callable[[Any, Any], object]] = {
    "convolve 3 x 3": lambda filters, a: filters.convolve(a, a[:3, :3]),
    "convolve 5 x 5": lambda filters, a: filters.convolve(a, a[:5, :5]),
    "convolve 15 x 15": lambda filters, a: filters.convolve(a, a[:15, :15]),
    "gaussian_filter, sigma 2": lambda filters, a: filters.gaussian_filter(a, 2),
    "gaussian_filter, sigma 10": lambda filters, a: filters.gaussian_filter(a, 10),
    "uniform_filter 5": lambda filters, a: filters.uniform_filter(a, 5),
    "sobel": lambda filters, a: filters.sobel(a),
    "maximum_filter 7": lambda filters, a: filters.maximum_filter(a, 7),
    "median_filter 3": lambda filters, a: filters.median_filter(a, 3),
    "median_filter 5": lambda filters, a: filters.median_filter(a, 5),
    "median_filter 9": lambda filters, a: filters.median_filter(a, 9),
}

for name, work in WORK.items():

    def prepare(xp: Any, work: Callable[[Any, Any], object] = work) -> Callable[[], object]:
        filters, image = lockstep.ndimage if xp is lockstep else PEER_FILTERS, xp.asarray(IMAGE)
        return lambda: work(filters, image)

    compare(name, prepare, repeats=2)
