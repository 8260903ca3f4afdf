// What portable source may use of an `Element`, as members of a class template. gpu/elements.h has the same for a GPU.

using Part = part_of<Element>;
using Bits = unsigned_like<Part>;

CONSTANT(part_count, is_complex<Element> ? 2 : 1);

FUNCTION Part real_of(Element a) { return plain(a).re; }
FUNCTION Part imaginary_of(Element a) { return plain(a).im; }
FUNCTION Bits bits_of(Part number) { return std::bit_cast<Bits>(number); }
FUNCTION Part from_bits(Bits bits) { return std::bit_cast<Part>(bits); }

#include "routines/float_format.h"
