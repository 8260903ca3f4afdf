"""Second names of ufuncs: NumPy's and the Array API's."""

from .. import _core

abs = _core.absolute
acos = _core.arccos
acosh = _core.arccosh
asin = _core.arcsin
asinh = _core.arcsinh
atan = _core.arctan
atan2 = _core.arctan2
atanh = _core.arctanh
around = round_ = _core.round
bitwise_invert = bitwise_not = _core.invert
bitwise_left_shift = _core.left_shift
bitwise_right_shift = _core.right_shift
conj = _core.conjugate
degrees = _core.rad2deg
fix = _core.trunc
mod = _core.remainder
pow = _core.power
radians = _core.deg2rad
true_divide = _core.divide
