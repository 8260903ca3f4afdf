// Every math function of both types, for either processor.
#include <lockstep/math.hpp>

#include "math/function_list.hpp"

namespace {

template <class T>
void values_at(const T* pairs, long count, T* values) {
#define LS_UNARY(f) *values++ = lockstep::f(pairs[0]);
#define LS_BINARY(f) *values++ = lockstep::f(pairs[0], pairs[1]);
  for (; count > 0; --count, pairs += 2) {
    LS_EACH_UNARY_FUNCTION(LS_UNARY)
    LS_EACH_BINARY_FUNCTION(LS_BINARY)
  }
}

}  // namespace

/// For each pair of numbers of that size, the value of each function in the lists.
extern "C" void math_values(long bytes, const void* pairs, long count, void* values) {
  if (bytes == sizeof(float)) return values_at(static_cast<const float*>(pairs), count, static_cast<float*>(values));
  values_at(static_cast<const double*>(pairs), count, static_cast<double*>(values));
}
