"""NumPy's assertions, for arrays on any device."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy.testing

from ._numpy.io import with_host_arrays
from ._support.missing import missing_attribute

__all__ = [
    "assert_allclose", "assert_almost_equal", "assert_array_almost_equal", "assert_array_almost_equal_nulp",
    "assert_array_equal", "assert_array_less", "assert_array_list_equal", "assert_array_max_ulp", "assert_equal",
]  # fmt: skip

assert_allclose = with_host_arrays(numpy.testing.assert_allclose)
assert_almost_equal = with_host_arrays(numpy.testing.assert_almost_equal)
assert_array_almost_equal = with_host_arrays(numpy.testing.assert_array_almost_equal)
assert_array_almost_equal_nulp = with_host_arrays(numpy.testing.assert_array_almost_equal_nulp)
assert_array_equal = with_host_arrays(numpy.testing.assert_array_equal)
assert_array_less = with_host_arrays(numpy.testing.assert_array_less)
assert_array_max_ulp = with_host_arrays(numpy.testing.assert_array_max_ulp)
assert_equal = with_host_arrays(numpy.testing.assert_equal)


def assert_array_list_equal(
    xlist: Sequence[Any], ylist: Sequence[Any], err_msg: str = "", verbose: bool = True
) -> None:
    """The lists are equally long, and their arrays are equal in pairs."""
    if len(xlist) != len(ylist):
        raise AssertionError(f"one list has {len(xlist)} arrays and the other {len(ylist)}")
    for x, y in zip(xlist, ylist, strict=True):
        assert_array_equal(x, y, err_msg, verbose)


if not TYPE_CHECKING:
    __getattr__ = missing_attribute(__name__)
