// An element has PARTS parts of type `Part`, whose bits are `Bits`. Only a complex one has two.
#include "routines/float_format.h"

typedef struct {
  Part part[PARTS];
} Element;

CONSTANT(part_count, PARTS);

/// As the arguments of a function from the table of operations.
#if PARTS == 2
#define PARTS_OF(element) (element).part[0], (element).part[1]
#else
#define PARTS_OF(element) (element).part[0]
#endif

FUNCTION Part real_of(Element a) { return a.part[0]; }
FUNCTION Part imaginary_of(Element a) { return a.part[PARTS - 1]; }

typedef union {
  Part number;
  Bits bits;
} part_or_bits;

FUNCTION Bits bits_of(Part number) {
  const part_or_bits both = {number};
  return both.bits;
}

FUNCTION Part from_bits(Bits bits) {
  part_or_bits both;
  both.bits = bits;
  return both.number;
}

#ifdef HAS_COMBINER
FUNCTION Element combine(Element a, Element b) {
  Element result;
  combine_parts(result.part, PARTS_OF(a), PARTS_OF(b));
  return result;
}
#endif
