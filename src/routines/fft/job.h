// A transform is a list of steps, each from one line of complex numbers to another. A step's items are independent, so
// any schedule gives the same bits.

/// Lengths with a larger prime factor go through Bluestein's convolution.
CONSTANT(largest_radix, 61);

// A step's form is one of these two, or the radix of a pass.
CONSTANT(modulation, -1);
CONSTANT(folding, -2);
/// The form of code that reads the radix from the step.
CONSTANT(any_odd_radix, 0);

typedef struct {
  i64 form;
  i64 direction;  ///< the sign of the exponent
  i64 in_length, out_length;
  i64 items;
  i64 span;          ///< of a pass: the length of the transforms that it joins
  i64 table, roots;  ///< positions in the table of factors
} fft_step;

/// One step on a GPU, for an array of shape (outer, length, inner).
typedef struct {
  IN_GLOBAL const void* factors;
  IN_GLOBAL const void* from;
  IN_GLOBAL void* to;
  i64 inner, threads;
  u64 scale_bits;  ///< of the float that multiplies what the step writes
  fft_step now;
} fft_job;
