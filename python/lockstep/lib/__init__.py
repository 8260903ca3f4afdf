"""What NumPy keeps in `numpy.lib`."""

from . import stride_tricks as stride_tricks
