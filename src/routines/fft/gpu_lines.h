// The `Number` and the `Line` of steps.h for a GPU, where a thread has one item.
#include "routines/fft/job.h"
#include "routines/gpu/elements.h"

CONSTANT(form, FORM);

FUNCTION Number number_of(Part x, Part y) {
  const Number made = {x, y};
  return made;
}

FUNCTION Number zero_number(void) { return number_of(0, 0); }
FUNCTION Number conjugate(Number a) { return number_of(a.x, -a.y); }
FUNCTION Number real_part(Number a) { return number_of(a.x, 0); }
FUNCTION Number turned(Number a, Part direction) { return number_of(a.y * -direction, a.x * direction); }

typedef Number Root;

typedef struct {
  IN_GLOBAL const Number* from;
  IN_GLOBAL Number* to;
  IN_GLOBAL const Number* factors;
  IN_GLOBAL const Number* roots;
  Index stride;
  Part scale;
} Line;

FUNCTION Number read_at(const Line* line, Index j) { return line->from[j * line->stride]; }
FUNCTION Number read_mirrored(const Line* line, Index j) { return read_at(line, j); }
FUNCTION void write_at(const Line* line, Index j, Number value) { line->to[j * line->stride] = value * line->scale; }
FUNCTION IN_GLOBAL const Root* roots_of(const Line* line) { return line->roots; }

FUNCTION Number times_factor(const Line* line, Number a, Index i) {
  const Number b = line->factors[i];
  return number_of(a.x * b.x - a.y * b.y, a.y * b.x + a.x * b.y);
}
