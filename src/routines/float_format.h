// The binary format of the floats that are as wide as `Bits`.

CONSTANT(precision, sizeof(Bits) == 8 ? 53 : 24);
CONSTANT(top_exponent, sizeof(Bits) == 8 ? 2047 : 255);  // biased; that of infinities

FUNCTION Bits sign_bit(void) { return (Bits)((Bits)1 << (8 * sizeof(Bits) - 1)); }
FUNCTION Bits infinity_bits(void) { return (Bits)((u64)top_exponent << (precision - 1)); }
FUNCTION Bits nan_bits(void) { return infinity_bits() | infinity_bits() >> 1; }
