/// NumPy's order of a sort, as an unsigned number: the zeros are equal, and NaN comes last. `flip` has the sign bit for
/// signed integers, and is inverted to descend, which leaves NaN last.
FUNCTION Bits sort_key(Bits element, Bits flip, bool is_float) {
  if (!is_float) return element ^ flip;
  const Bits magnitude = element & ~sign_bit(), negative = (Bits)0 - (element >> (8 * sizeof(Bits) - 1));
  const Bits key = sign_bit() + ((magnitude ^ negative) - negative);
  return magnitude > infinity_bits() ? (Bits)~(Bits)0 : (Bits)(key ^ flip);
}
